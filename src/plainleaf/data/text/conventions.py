"""Which decimal mark or date order a column uses, when its cells allow more than one.

An option wins. Then come the column's own cells, training, and the rest of the file.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from plainleaf.data.columns import Labels
from plainleaf.data.containers import Table
from plainleaf.data.messages import reading_option
from plainleaf.data.predictors import Spelling
from plainleaf.data.text.dates import DATE_ORDERS, MAY_START_WITH_YEAR, written_date
from plainleaf.data.text.numerals import numeral
from plainleaf.errors import PlainleafError
from plainleaf.phrases import in_quotes

Readings = Mapping[str, Sequence[object]]  # by convention, a value or None for each label

_MEANINGS = {
    ".": "a decimal point",
    ",": "a decimal comma",
    "dmy": "the day first",
    "mdy": "the month first",
    "ymd": "the year first",
}


@dataclass(frozen=True)
class Cells:
    """A column of text, with what a message needs to point at one of its cells."""

    table: Table
    name: str
    column: Labels

    def error(self, labels: Sequence[int], problem: str) -> PlainleafError:
        """`problem` follows the first cell that holds one of these labels."""
        row = self.column.first_row(labels)
        cell = in_quotes(self.column.labels[self.column.codes[row]])
        return self.table.error_at(self.name, row, f"{cell} {problem}")


def settled(table: Table, name: str, option: str) -> str | None:
    """The convention that an option or an earlier batch of the same file has fixed."""
    return getattr(table.spelling, option) or table.settled.get((name, option))


def choose(
    cells: Cells, option: str, readings: Readings, hint: Callable[[int], str | None]
) -> str | None:
    """The convention to read by, or None if it makes no difference.

    `hint` is asked, with the position of a label, only if that label could be read two ways.
    """
    by_label = list(zip(*readings.values(), strict=True))
    doubtful = [k for k, each in enumerate(by_label) if each.count(each[0]) < len(each)]
    if not doubtful:
        return None
    unread = {way: [k for k in doubtful if each[k] is None] for way, each in readings.items()}
    possible = [way for way in readings if not unread[way]]
    way = settled(cells.table, cells.name, option)
    if way is None and not possible:
        way = min(unread, key=lambda each: len(unread[each]))
    if way is None:
        differing = (k for k in doubtful if len({readings[each][k] for each in possible}) > 1)
        label = next(differing, None)
        if label is None and len(possible) > 1:
            return None
        way = possible[0] if label is None else hint(label)
        if way not in possible:
            assert label is not None
            ways = " or ".join(f"{_shown(readings[each][label])} ({each!r})" for each in possible)
            raise cells.error([label], f"could be {ways}. Say which with {reading_option(option)}.")
    if unread[way]:
        raise cells.error(
            unread[way],
            f"cannot be read with {_MEANINGS[way]}, as the rest of this column is. "
            f"Correct the cell, or check {reading_option(option)}.",
        )
    cells.table.settled[cells.name, option] = way
    return way


def decimal_hint(table: Table, mark: str, trained: Spelling) -> str | None:
    """The decimal mark, for a column whose every `mark` has three digits after it."""
    shown = _shown_by_file(table, "decimal", decimal_marks_shown)
    usual = {",": ".", ";": ","}.get(table.delimiter or "")
    if trained.decimal and shown and (usual in (None, trained.decimal) or usual not in shown):
        return trained.decimal  # other columns overrule it only with the delimiter on their side
    if mark == "." and table.delimiter == ",":
        return None if "," in shown else "."
    if shown:
        return min(shown) if len(shown) == 1 else None
    if mark == "," and table.delimiter == ";" and trained.decimal == ".":
        return None  # semicolons usually go with decimal commas, whatever training had
    return trained.decimal or ("." if mark == "." and table.delimiter is None else None)


def date_order_hint(table: Table) -> str | None:
    shown = _shown_by_file(table, "date_order", _date_orders_shown)
    return min(shown) if len(shown) == 1 else None


def decimal_marks_shown(cells: Sequence[str]) -> set[str]:
    numerals = filter(None, map(numeral, cells))
    return {"." if point else "," for point, comma, _ in numerals if not (point and comma)}


def _date_orders_shown(cells: Sequence[str]) -> set[str]:
    sure = (cell for cell in cells if not MAY_START_WITH_YEAR.match(cell))
    dates = (each.moments[:2] for each in map(written_date, sure) if each)
    return {DATE_ORDERS[0 if dmy else 1] for dmy, mdy in dates if bool(dmy) != bool(mdy)}


def _shown_by_file(
    table: Table, option: str, shown_by: Callable[[Sequence[str]], set[str]]
) -> set[str]:
    """The conventions that the first rows of any column leave no doubt about."""
    if option not in table.shown:
        columns = (table.first_cells(name) for name in table.names)
        table.shown[option] = set().union(*map(shown_by, columns))
    return table.shown[option]


def _shown(value: object) -> str:
    return str(value).removesuffix(" 00:00:00")
