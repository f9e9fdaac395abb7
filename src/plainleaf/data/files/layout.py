"""Where the table lies among a file's rows: titles above it, units under the header, totals."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from plainleaf.data.containers import Table
from plainleaf.data.files.limits import MAX_COLUMNS
from plainleaf.data.files.read_options import ReadOptions
from plainleaf.data.messages import reading_option
from plainleaf.data.text.cells import column_like
from plainleaf.data.text.numerals import is_missing_mark, numeral
from plainleaf.errors import PlainleafError
from plainleaf.phrases import counted, in_quotes

HEAD_ROWS = 100  # the layout is judged from this many rows

_TOTAL = re.compile(
    r"((grand|sub|overall) ?)?(totals?|sum|summe|gesamt|totale|totaal|average|mean)\b:?.{0,20}",
    re.IGNORECASE,
)


class Row(NamedTuple):
    line: int  # where it starts in the file or sheet, from 1
    cells: Sequence[Any]


@dataclass(frozen=True)
class Layout:
    names: list[str]
    start: int  # how many of the file's rows come before the data
    notices: list[str]


def filled(cells: Sequence[Any]) -> list[str]:
    return [text for cell in cells if cell is not None and (text := str(cell).strip())]


def find_layout(head: Sequence[Row], options: ReadOptions, file: str, width: int = 0) -> Layout:
    """The header among the first rows. The table is at least `width` columns wide."""
    used = [position for position, row in enumerate(head) if filled(row.cells)]
    if not used:
        raise PlainleafError(f"Cannot read {file}: it is empty.")
    notices = []
    if options.header_row == 0:
        width = max(width, len(head[used[0]].cells))
        names, start = [f"x{position}" for position in range(width)], used[0]
    else:
        header = _header_position(head, used, options.header_row, file)
        cells = [*head[header].cells, *[None] * (width - len(head[header].cells))]
        names, start = _names(cells, head[header].line, options, file), header + 1
        if options.header_row is None and (above := used.index(header)):
            notices.append(
                f"Took line {head[header].line} as the header and skipped {counted(above, 'row')} "
                f"above it. To choose another, give {reading_option('header_row')}."
            )
    if len(names) > MAX_COLUMNS:
        raise PlainleafError(
            f"Cannot read {file}: it has {len(names):,} columns; the limit is {MAX_COLUMNS:,}."
        )
    below = [position for position in used if position >= start]
    if options.skip_first is None:
        _refuse_units_row([head[position] for position in below[:20]], names, file)
    elif skipped := below[: options.skip_first]:
        start = skipped[-1] + 1
        notices.append(f"Skipped {counted(len(skipped), 'row')} under the header.")
    return Layout(names, start, notices)


def without_last(rows: list[Row], count: int | None) -> list[Row]:
    """All but the last `count` rows that hold anything."""
    end = len(rows)
    while count and end:
        end -= 1
        count -= bool(filled(rows[end].cells))
    return rows[:end]


def _is_number(cell: Any) -> bool:
    return cell is not None and numeral(str(cell).strip()) is not None


def _header_position(head: Sequence[Row], used: list[int], line: int | None, file: str) -> int:
    """The fullest row above the first row of numbers, since titles and notes fill few cells."""
    if line is not None:
        position = next((each for each in used if head[each].line == line), None)
        if position is None:
            raise PlainleafError(
                f"Line {line:,} of {file} is empty or absent, so it cannot be the header. "
                f"Check {reading_option('header_row')}."
            )
        return position

    counts = {position: len(filled(head[position].cells)) for position in used}
    usual = sorted(counts.values())[len(counts) * 3 // 4]
    has_first_column = any(filled(row.cells[:1]) for row in head)

    def fullness(position: int) -> int:
        cells = head[position].cells
        over_an_index = has_first_column and not filled(cells[:1]) and counts[position] == usual - 1
        return min(counts[position] + over_an_index, usual)

    has_numbers = (each for each in used if any(map(_is_number, head[each].cells)))
    first_data = next((each for each in has_numbers if 2 * fullness(each) > usual), len(head))
    above = [each for each in used if each < first_data and fullness(each) >= min(usual, 2)]
    if above and 2 * fullness(best := max(above, key=fullness)) >= usual:
        return best
    position = first_data if first_data < len(head) else used[0]
    cells = filled(head[position].cells)
    are_years = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)
    are_positions = len(cells) > 1 and cells == [str(each) for each in range(len(cells))]
    if all(map(_is_number, cells)) and not are_years and not are_positions:
        raise PlainleafError(
            f"{file} seems to have no header: line {head[position].line} holds only numbers. "
            f"Give {reading_option('header_row', 0)} to name the columns x0, x1, ..., "
            "or else the header's line."
        )
    return position


def _names(cells: Sequence[Any], line: int, options: ReadOptions, file: str) -> list[str]:
    names = [
        "".join(filled([cell])) or (f"Unnamed: {position}" if position else "")
        for position, cell in enumerate(cells)
    ]
    first: dict[str, int] = {}
    repeats: Counter[str] = Counter()
    taken = set(names)
    for position, name in enumerate(names):
        if first.setdefault(name, position) == position:
            continue
        if not options.rename_duplicates:
            raise PlainleafError(
                f"{file}, line {line}: columns {first[name] + 1} and {position + 1} have the "
                f"duplicate name {in_quotes(name)}. Rename one, or have them numbered with "
                "--rename-duplicates (rename_duplicates=True in plainleaf.read)."
            )
        while names[position] in taken:
            repeats[name] += 1
            names[position] = f"{name}_{repeats[name] + 1}"
        taken.add(names[position])
    return names


def _refuse_units_row(rows: Sequence[Row], names: Sequence[str], file: str) -> None:
    """A first row with no number, and with words above columns of numbers."""
    if len(rows) < 2 or any(map(_is_number, rows[0].cells)):
        return
    for position, name in enumerate(names):
        top, *rest = [
            [
                cell
                for cell in filled(row.cells[position : position + 1])
                if not is_missing_mark(cell)
            ]
            for row in rows
        ]
        below = [cell for cells in rest for cell in cells]
        if top and below and all(map(_is_number, below)):
            raise PlainleafError(
                f"{file}, line {rows[0].line}: this looks like a row of units or a second header, "
                f"with {in_quotes(top[0])} above the numbers in column {in_quotes(name)}. "
                f"Leave it out with {reading_option('skip_first', 1)}, keep it with 0, or name "
                f"the real header with {reading_option('header_row')}."
            )


def refuse_totals_row(table: Table, file: str) -> None:
    """Look for totals among the last rows that hold anything; footnotes may follow them."""
    rows = range(max(0, len(table) - 12), len(table))
    by_row = zip(*(table.cells(name, rows) for name in table.names), strict=True)
    tail = [(row, cells) for row, cells in zip(rows, by_row, strict=True) if filled(cells)]
    for position, (row, cells) in enumerate(tail):
        above = [cells for _, cells in tail[:position]]
        remaining = len(tail) - position
        if above and remaining <= 5 and _is_totals_row(table, row, cells, above, remaining == 1):
            name = next(n for n, cell in zip(table.names, cells, strict=True) if filled([cell]))
            raise PlainleafError(
                f"{file}, {table.place(name, row)}: this looks like a totals row "
                f"({in_quotes(filled(cells)[0])} in column {in_quotes(name)}). Leave it out with "
                f"{reading_option('skip_last', remaining)}, or keep it with 0."
            )


def _is_totals_row(
    table: Table, row: int, cells: Sequence[str | None], above: list[Any], is_last: bool
) -> bool:
    numbers = [n for n, cell in zip(table.names, cells, strict=True) if _is_number(cell)]
    first = filled(cells)[0]
    labelled = _TOTAL.fullmatch(first) and not any(first in filled(each) for each in above)
    if not numbers or not (labelled or is_last):
        return False
    has_gap = any(
        not filled([cell]) and all(filled([each[position]]) for each in above)
        for position, cell in enumerate(cells)
    )
    if labelled:
        if first.rstrip(":").isalpha() and has_gap:
            return True
        if table.first_row:  # the rows that it would add up have gone by
            return first.lower().startswith(("total", "grand total"))
        return any(_addends(table, name, row, or_mean=True) for name in numbers)
    # With no label, only an unlikely coincidence counts: 1, 2, 3 is not a total.
    if not any(map(_may_be_sum, cells, zip(*above, strict=True))):
        return False
    if has_gap and not filled(cells[:1]):
        return any(_addends(table, name, row) >= 4 for name in numbers)
    return len(numbers) > 1 and all(_addends(table, name, row) >= 5 for name in numbers)


def _may_be_sum(cell: str | None, above: Sequence[str | None]) -> bool:
    """A quick test on the last few rows, which spares most files the sum of whole columns."""
    try:
        values = [float(each) for each in filled([cell, *above])]
    except ValueError:
        return _is_number(cell)
    return _is_number(cell) and (min(values) < 0 or values[0] >= 0.999 * sum(values[1:]))


def _addends(table: Table, name: str, row: int, or_mean: bool = False) -> int:
    """How many non-zero cells above add up to this one; 0 if they do not."""
    try:
        values = column_like(table, name, None).floats
    except PlainleafError:
        return 0
    above = values[:row][np.isfinite(values[:row])]
    if not len(above):
        return 0
    with np.errstate(over="ignore", invalid="ignore"):
        results = [above.sum(), above.mean()] if or_mean else [above.sum()]
        matches = np.isclose(results, values[row], rtol=1e-3 if or_mean else 1e-9, atol=0)
    return int(np.count_nonzero(above)) if matches.any() else 0
