"""The type of a column of text: judged from all its cells in training, and kept afterwards."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from plainleaf.data.columns import Column, Labels, Origin, Values, from_moments
from plainleaf.data.containers import Table
from plainleaf.data.levels import tidied
from plainleaf.data.messages import fit_option, reading_option
from plainleaf.data.predictors import Kind, Predictor, Spelling
from plainleaf.data.text.conventions import Cells, choose, date_order_hint
from plainleaf.data.text.dates import DATE_ORDERS, MAY_START_WITH_YEAR, Written, written_date
from plainleaf.data.text.number_columns import as_numbers, in_percent_points, numbers_in_bulk
from plainleaf.data.text.numerals import (
    LEADING_ZERO,
    SPREADSHEET_ERROR,
    is_missing_mark,
    numeral,
)

_BOOLEANS = {"true": 1.0, "false": 0.0}
_ANSWERS = _BOOLEANS | {"yes": 1.0, "no": 0.0, "1": 1.0, "0": 0.0, "1.0": 1.0, "0.0": 0.0}
_WITH_UNIT = re.compile(r"-?[0-9][0-9.,]* ?([^\W\d]|°)[^\d\s]{0,9}")
_COMPACT_DATE = re.compile(r"(\d{4})(\d\d)(\d\d)")
_UNLIKE_MOST = "though most of this column is"
_IF_MISSING = f"Correct the cell or, if it means no value, name it in {reading_option('missing')}."
_IF_NOT_A_MEASURE = (
    f"To use the column as categories, name it in {fit_option('categorical')}; "
    f"to leave it out, in {fit_option('exclude')}."
)


def typed_column(table: Table, name: str) -> Column:
    """A column in the type that all of its cells together suggest."""
    if name in table.numeric:
        return column_like(table, name, None)
    if bulk := numbers_in_bulk(table, name, None):
        return bulk
    column = table.column(name)
    if isinstance(column, Values):
        return _with_percent(column, table.spelling.percent)
    if column.origin is not Origin.CELLS:
        return column

    cells = Cells(table, name, _unpadded(column))
    labels = cells.column.labels
    present = [k for k, label in enumerate(labels) if not is_missing_mark(label)]
    if not present:
        return cells.column if labels else Values(cells.column.by_row([]))
    if all(labels[k].lower() in _BOOLEANS for k in present):
        return _as_booleans(cells)
    numerals = [numeral(label) for label in labels]
    if _mostly(cells, present, numerals) and not _are_codes(cells.column, numerals):
        _refuse_strays(cells, numerals, f"is not a number, {_UNLIKE_MOST}", _IF_NOT_A_MEASURE)
        return _with_percent(as_numbers(cells, numerals, None), table.spelling.percent)
    dates = [written_date(label, table.spelling.first_year) for label in labels]
    if any(dates) and _mostly(cells, present, dates):
        _refuse_strays(cells, dates, f"is not a date, {_UNLIKE_MOST}", _IF_NOT_A_MEASURE)
        return _as_dates(cells, dates, Spelling())
    _refuse_measures_with_units(cells, present)
    return _as_levels(cells.column)


def column_like(
    table: Table,
    name: str,
    predictor: Predictor | None,
    why: str = "as it must be",
    if_words: str = "",
) -> Values:
    """A column read as `predictor` was in training; with None, as numbers that are new to us."""
    trained = predictor.spelling if predictor else None
    spelling, kind = trained or Spelling(), predictor.kind if predictor else Kind.NUMERIC
    if kind is Kind.NUMERIC and (bulk := numbers_in_bulk(table, name, trained)):
        return bulk.without(spelling.missing)
    column = table.column(name).without(spelling.missing)
    percent = table.spelling.percent or spelling.percent
    wants_dates = kind in (Kind.DATE, Kind.DATETIME)
    if isinstance(column, Values):
        if not wants_dates or column.kind is Kind.DATETIME:
            return _with_percent(column, percent)
        column = column.labelled()  # 20240131 is a date; any other number gets its message

    cells = Cells(table, name, _unpadded(column))
    labels = cells.column.labels
    if wants_dates:
        first_year = table.spelling.first_year or spelling.first_year
        dates = [written_date(_uncompacted(label), first_year) for label in labels]
        _refuse_strays(cells, dates, f"is not a date, {why}")
        return _as_dates(cells, dates, spelling)
    if kind is Kind.BOOLEAN:
        answers = [label.lower() in _ANSWERS for label in labels]
        _refuse_strays(cells, answers, f"is not true or false, {why}")
        return _as_booleans(cells)
    if any(label.lower() in _BOOLEANS for label in labels[:20]) and all(
        label.lower() in _BOOLEANS or is_missing_mark(label) for label in labels
    ):
        return _as_booleans(cells)
    numerals = [numeral(label) for label in labels]
    if words := _strays(cells, numerals):
        advice = if_words if if_words and len(words) > sum(map(bool, numerals)) else _IF_MISSING
        raise cells.error(words, f"is not a number, {why}. {advice}")
    return _with_percent(as_numbers(cells, numerals, trained), percent)


def category_labels(table: Table, name: str) -> Labels:
    """A column that the user has declared to be categories."""
    column = table.labels(name)
    return _as_levels(column.stripped()) if column.origin is Origin.CELLS else column


def _unpadded(column: Labels) -> Labels:
    """Excel's accounting formats pad every number with a space, and write zero as a padded dash."""
    dashes = {label for label in column.labels if label.endswith("-   ") and label.strip() == "-"}
    if dashes and all(label.endswith((" ", ")")) or not label for label in column.labels):
        column = replace(column, labels=["0" if own in dashes else own for own in column.labels])
    return column.stripped()


def _with_percent(column: Values, reading: str | None) -> Values:
    if column.spelling.percent == "fraction" and reading == "points":
        return in_percent_points(column)
    return column


def _mostly(cells: Cells, present: Sequence[int], parsed: Sequence[object]) -> bool:
    """Whether most rows, or nearly all distinct cells, were parsed. #DIV/0! counts for no side."""
    labels = cells.column.labels
    read = [k for k in present if parsed[k]]
    text = [k for k in present if not parsed[k] and not SPREADSHEET_ERROR.fullmatch(labels[k])]
    if any("." in labels[k] for k in read):  # among decimals, SAS's missing values A to Z and _
        text = [k for k in text if not re.fullmatch("[A-Z_]", labels[k])]
    if not text or not read:
        return not text
    counts = cells.column.counts
    return bool(counts[read].sum() > counts[text].sum()) or len(read) >= max(10, 4 * len(text))


def _are_codes(column: Labels, numerals: Sequence[object]) -> bool:
    """007 is a code, and 50-, 55-, 60- are bands, not an accountant's negative numbers.

    A leading zero is a mere slip among decimals, or where most short numbers go without one.
    """
    counted = zip(column.labels, column.counts.tolist(), numerals, strict=True)
    numbers = {label: rows for label, rows, each in counted if each}
    if numbers and all(text[:-1].isdecimal() and text[-1] == "-" for text in numbers):
        return True
    padded = [text for text in numbers if LEADING_ZERO.match(text) and ":" not in text]
    if not padded:
        return False
    padded_rows = sum(numbers[text] for text in padded)
    if not all(text.isdecimal() for text in numbers):
        return 2 * padded_rows >= sum(numbers.values())
    width = max(map(len, padded))
    return padded_rows >= sum(rows for text, rows in numbers.items() if len(text) < width)


def _strays(cells: Cells, parsed: Sequence[object]) -> list[int]:
    labels = cells.column.labels
    return [k for k, each in enumerate(parsed) if not each and not is_missing_mark(labels[k])]


def _refuse_strays(cells: Cells, parsed: Sequence[object], problem: str, advice: str = "") -> None:
    if strays := _strays(cells, parsed):
        raise cells.error(strays, f"{problem}. {_IF_MISSING} {advice}".rstrip())


def _refuse_measures_with_units(cells: Cells, present: Sequence[int]) -> None:
    """Many weights such as "12.5 kg" are not categories, though "36 months" and "60 months" are."""
    labels = [cells.column.labels[k] for k in present]
    varied = len(labels) >= 10 or len(labels) > max(4, len(cells.column.codes) / 2)
    if varied and all(map(_WITH_UNIT.fullmatch, labels)):
        units = {label.lstrip("-0123456789., ") for label in labels}
        if len(units) == 1:
            raise cells.error(
                present,
                f"is a number with a unit. Remove {units.pop()!r} from the cells. "
                + _IF_NOT_A_MEASURE,
            )


def _as_levels(column: Labels) -> Labels:
    """NA is a level among words, such as Namibia among countries, but not among numeric codes."""
    marks = [label for label in column.labels if is_missing_mark(label)]
    others = [label for label in column.labels if not is_missing_mark(label)]
    if others and all(map(numeral, others)):
        column = column.without(marks)
        return replace(column, labels=[tidied(label) for label in column.labels])
    return column


def _as_booleans(cells: Cells) -> Values:
    values = (_ANSWERS.get(label.lower(), math.nan) for label in cells.column.labels)
    return Values(cells.column.by_row(values), Kind.BOOLEAN)


def _uncompacted(label: str) -> str:
    compact = _COMPACT_DATE.fullmatch(label)
    return "-".join(compact.groups()) if compact else label


def _as_dates(cells: Cells, dates: Sequence[Written | None], trained: Spelling) -> Values:
    readings = {
        order: [each and each.moments[position] for each in dates]
        for position, order in enumerate(DATE_ORDERS)
    }
    told = cells.table.spelling.date_order or trained.date_order
    if told != "ymd" and not any(map(MAY_START_WITH_YEAR.match, cells.column.labels)):
        del readings["ymd"]

    def hint(label: int) -> str | None:
        written = dates[label]
        dotted = "dmy" if written and written.dotted else None
        return dotted or trained.date_order or date_order_hint(cells.table)

    order = choose(cells, "date_order", readings, hint)
    moments = readings[order or "dmy"]
    first_year = cells.table.spelling.first_year or trained.first_year
    short = [k for k, each in enumerate(dates) if each and each.short_year]
    # Spreadsheets and C libraries agree on the century of every other two-digit year.
    disputed = [k for k in short if (moment := moments[k]) and 2030 <= moment.year < 2070]
    if disputed and first_year is None:
        raise cells.error(
            disputed,
            "could be in either century. Give the earliest year that two digits may mean "
            f"with {reading_option('first_year')}.",
        )
    if short and first_year is None:
        cells.table.remarks[cells.name] = (
            f"{cells.name!r} has two-digit years, which were read as 1970 to 2029: "
            f"{cells.column.labels[short[0]]!r} is {moments[short[0]]:%Y-%m-%d}. "
            f"For older dates, such as births, give {reading_option('first_year')}."
        )
    distinct = from_moments(moments)
    assert distinct.wall_clock is not None
    return Values(
        cells.column.by_row(distinct.floats),
        Kind.DATETIME,
        wall_clock=cells.column.by_row(distinct.wall_clock),
        spelling=Spelling(date_order=order, first_year=first_year if short else None),
    )
