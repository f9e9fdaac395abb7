"""The Score sheet: the user's rows, if there are any, and then rows that are ready to be filled."""

from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any

import numpy as np
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import PatternFill
from openpyxl.utils import get_column_letter

from plainleaf.arrays import Floats
from plainleaf.checks.support.verdicts import Support
from plainleaf.data.encoding import encode
from plainleaf.data.predictors import NEW_LEVEL, Kind, Predictor
from plainleaf.data.tables import Table
from plainleaf.excel.cells import cell, fit_width, heading
from plainleaf.excel.readings import serial
from plainleaf.excel.score_layout import RESULTS, ROW, Layout

# Levels are kept as text, or a spreadsheet would turn a typed 007 into 7, and 1-2 into a date.
_FORMATS = {
    Kind.DATE: "yyyy-mm-dd",
    Kind.DATETIME: "yyyy-mm-dd hh:mm:ss",
    Kind.ORDERED: "@",
    Kind.CATEGORICAL: "@",
}
_INPUT_COLOUR, _ALARM_COLOUR = "FFF4CC", "F8D7DA"
_WIDEST = {Kind.DATE: "2024-12-31", Kind.DATETIME: "2024-12-31 23:59:59"}


def given_rows(table: Table, inputs: list[Predictor]) -> Iterator[tuple[Any, ...]]:
    """The rows as the model reads them, so that no local way of writing is left to guess at."""
    x = encode(table, inputs)
    columns = (_values(table, own, x[:, j]) for j, own in enumerate(inputs))
    return zip(*columns, strict=True)


def write_score_sheet(
    sheet: Any, layout: Layout, rows: Iterator[tuple[Any, ...]], given: int, spare: int
) -> None:
    formats = [_FORMATS.get(own.kind) for own in layout.inputs]
    _lay_out(sheet, layout, formats, given + spare)
    titles = [heading(sheet, own.name, _INPUT_COLOUR) for own in layout.inputs]
    sheet.append([*titles, *(heading(sheet, title) for title, _ in layout.formulas)])
    usual = ["=" + formula for _, formula in layout.formulas]
    if_blank = [*usual[: len(RESULTS)], "=" + layout.status_if_blank, *usual[len(RESULTS) + 1 :]]
    empty = (None,) * len(formats)
    for number, row in enumerate(chain(rows, repeat(empty, spare)), start=2):
        cells = [cell(sheet, value) for value in row]
        for own, number_format in zip(cells, formats, strict=True):
            if number_format and own is not None:
                own.number_format = number_format
        formulas, here = if_blank if row == empty and number < given + 2 else usual, str(number)
        sheet.append([*cells, *(formula.replace(ROW, here) for formula in formulas)])


def _values(table: Table, predictor: Predictor, encoded: Floats) -> list[Any]:
    values: list[Any] = [None] * len(encoded)
    for row, value in enumerate(encoded.tolist()):
        if value != value:
            continue
        if predictor.has_levels:
            values[row] = predictor.text(value)
        elif predictor.kind in (Kind.DATE, Kind.DATETIME):
            values[row] = serial(predictor, value)
        else:
            values[row] = bool(value) if predictor.kind is Kind.BOOLEAN else value
    if predictor.has_levels and len(new := np.flatnonzero(encoded == NEW_LEVEL)):
        texts = table.cells(table.require(predictor.name), new)
        for row, text in zip(new.tolist(), texts, strict=True):
            values[row] = text
    return values


def _lay_out(sheet: Any, layout: Layout, formats: list[str | None], rows: int) -> None:
    sheet.freeze_panes, width = "A2", len(layout.inputs)
    for position, (own, number_format) in enumerate(zip(layout.inputs, formats, strict=True), 1):
        fit_width(sheet, position, [own.name, _WIDEST.get(own.kind), *own.levels])
        if number_format:
            sheet.column_dimensions[get_column_letter(position)].number_format = number_format
    for position, (title, _) in enumerate(layout.formulas[: len(RESULTS)], start=width + 1):
        fit_width(sheet, position, [title, Support.NEW_CATEGORY.value + "  "])
    support, first, last = (
        get_column_letter(width + own)
        for own in (len(RESULTS), len(RESULTS) + 1, len(layout.formulas))
    )
    sheet.column_dimensions.group(first, last, hidden=True)
    quiet = ("", Support.INSIDE, Support.OUTSIDE_LEAF, Support.UNKNOWN)
    is_alarm = ",".join(f'${support}2<>"{word}"' for word in quiet)
    rule = FormulaRule([f"AND({is_alarm})"], fill=PatternFill(bgColor=_ALARM_COLOUR))
    sheet.conditional_formatting.add(f"{support}2:{support}{rows + 1}", rule)
