"""A column of text as numbers."""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from plainleaf.data.columns import Values, may_be_rounded
from plainleaf.data.containers import Table
from plainleaf.data.messages import reading_option
from plainleaf.data.predictors import Spelling
from plainleaf.data.text.conventions import (
    Cells,
    choose,
    decimal_hint,
    decimal_marks_shown,
    settled,
)
from plainleaf.data.text.numerals import IN_HOURS, Numeral, is_missing_mark, numeral


def as_numbers(
    cells: Cells, numerals: Sequence[Numeral | None], trained: Spelling | None
) -> Values:
    """`numerals` has an entry for each label, None if missing. `trained` is None in training."""
    readings = {
        ".": [each and each.with_point for each in numerals],
        ",": [each and each.with_comma for each in numerals],
    }

    def hint(label: int) -> str | None:
        text = cells.column.labels[label]
        if "," in text and _commas_group_thousands(cells.column.labels):
            return "."
        return decimal_hint(cells.table, "," if "," in text else ".", trained or Spelling())

    decimal = choose(cells, "decimal", readings, hint)
    texts = readings[decimal or "."]
    percent = _percent_reading(cells, numerals, trained)
    values = [float(text or math.nan) for text in texts]
    if percent == "fraction":
        for k, each in enumerate(numerals):
            if each and each.unit == "%":
                values[k] = _shifted(values[k], -2)
    floats = cells.column.by_row(values)
    if cells.column.percentages:
        percent = "fraction"
    integers = None
    if may_be_rounded(floats):
        whole = [
            int(t) if t and t.lstrip("-").isdecimal() else v
            for t, v in zip(texts, values, strict=True)
        ]
        integers = np.array([*whole, None], dtype=object)[cells.column.codes]
    is_duration = any(each and each.unit == IN_HOURS for each in numerals)
    spelling = Spelling(decimal=decimal, percent=percent)
    return Values(floats, integers=integers, spelling=spelling, is_duration=is_duration)


def numbers_in_bulk(table: Table, name: str, trained: Spelling | None) -> Values | None:
    """What as_numbers would give, without a visit to each cell, if the column is plain enough."""
    if not table.reads_in_bulk or table.spelling.missing:
        return None
    first = table.first_cells(name)
    if not all(numeral(cell) or is_missing_mark(cell) for cell in first[:10]):
        return None
    mark = next((mark for mark in ",." if any(mark in cell for cell in first)), None)
    if mark is not None:
        known = settled(table, name, "decimal") or "".join(decimal_marks_shown(first))
        if mark != (known or decimal_hint(table, mark, trained or Spelling())):
            return None
    floats = table.plain_numbers(name, mark)
    if floats is None and mark is None and table.delimiter == ",":  # whole numbers at the top only
        mark = settled(table, name, "decimal") or decimal_hint(table, ".", trained or Spelling())
        floats = table.plain_numbers(name, mark) if mark == "." else None
        if floats is not None and not (floats > np.floor(floats)).any():
            return None  # then something else was amiss, such as the code 007
    if floats is None or may_be_rounded(floats):
        return None
    if mark is not None:
        table.settled[name, "decimal"] = mark
    return Values(floats, spelling=Spelling(decimal=mark))


def in_percent_points(column: Values) -> Values:
    """A spreadsheet's percentages, which it stores as fractions, as it shows them."""
    floats = np.array([_shifted(value, 2) for value in column.floats.tolist()])
    return replace(column, floats=floats, spelling=Spelling(percent="points"))


def _shifted(value: float, places: int) -> float:
    """`value` times a power of ten, without the noise of 0.07 * 100."""
    return float(Decimal(repr(value)).scaleb(places))


def _commas_group_thousands(labels: Sequence[str]) -> bool:
    """Dollars do not have three decimals, and nothing writes 950 beside 1,200 to mean 1.2."""
    if any(sign in label for label in labels for sign in "$£"):
        return True
    padded = any("," in label and label.endswith("0") for label in labels)
    return padded and any(len(label) == 3 and label.isdecimal() for label in labels)


def _percent_reading(
    cells: Cells, numerals: Sequence[Numeral | None], trained: Spelling | None
) -> str | None:
    """How to read the column's percent signs, if it has any. Mixed units are refused."""
    units: dict[str, list[int]] = {}
    for k, each in enumerate(numerals):
        if each and (each.unit or float(each.with_point or each.with_comma or 0)):
            units.setdefault(each.unit, []).append(k)
    signs = [unit for unit in units if unit]
    if len(signs) > 1:
        raise cells.error(
            units[signs[1]], f"is in other units than the {signs[0]} above it. Use one unit."
        )
    if signs != ["%"]:
        return None
    if cells.table.spelling.percent:
        return cells.table.spelling.percent
    reading = "points" if trained is None else trained.percent
    if reading is None or ("" in units and trained is None):
        others = "other cells of this column have" if trained is None else "training had"
        raise cells.error(
            units["%"],
            f"has a percent sign and {others} none. Say whether 12% means 12 ('points') or "
            f"0.12 ('fraction') with {reading_option('percent')}.",
        )
    return reading
