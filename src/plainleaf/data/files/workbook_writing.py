"""Rows as an xlsx sheet, in which text stays text."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from plainleaf.data.columns import Values, text_of
from plainleaf.data.files.batches import FileTable, PolarsTable
from plainleaf.data.files.limits import MAX_CELL_CHARACTERS, MAX_SHEET_COLUMNS, MAX_SHEET_ROWS
from plainleaf.data.files.workbook import Percentage, Sheet
from plainleaf.data.predictors import Kind
from plainleaf.data.text.cells import typed_column
from plainleaf.errors import PlainleafError

if TYPE_CHECKING:
    import polars as pl

_LONGEST_INTEGER = 15  # digits; a spreadsheet rounds longer ones, such as card numbers
_FIRST_MONTH = (1900, 3)  # spreadsheets have no earlier dates, or disagree about them
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_BARE_NUMBER = re.compile(rf"\s*-?(\d{{1,{_LONGEST_INTEGER}}}|\d*[.,][\d.,]+([eE][-+]?\d+)?)\s*")


@contextmanager
def sheet_writer(path: Path) -> Iterator["SheetWriter"]:
    writer = SheetWriter(path)
    try:
        yield writer
    finally:
        with suppress(Exception):  # or openpyxl complains of the open sheet when Python exits
            writer.sheet.close()


class SheetWriter:
    def __init__(self, path: Path) -> None:
        self._path, self._book = path, Workbook(write_only=True)
        self.sheet = self._book.create_sheet("Predictions")
        self._rows = 0

    def add(self, table: FileTable, added: "pl.DataFrame") -> None:
        names = [*table.names, *added.columns]
        if max(self._rows, 1) + len(table) > MAX_SHEET_ROWS or len(names) > MAX_SHEET_COLUMNS:
            raise PlainleafError(
                f"An xlsx sheet holds at most {MAX_SHEET_ROWS - 1:,} rows and "
                f"{MAX_SHEET_COLUMNS:,} columns. Write CSV or Parquet."
            )
        rows = zip(*_columns(table), *(column.to_list() for column in added), strict=True)
        for row in rows if self._rows else [tuple(names), *rows]:
            self._rows += 1
            self.sheet.append(list(map(self._cell, row, names)))

    def finish(self) -> list[str]:
        self._book.save(self._path)
        return []

    def _cell(self, value: Any, name: str) -> Any:
        if value is None or value != value or value == "":
            return None
        if isinstance(value, float) and math.isfinite(value):
            cell = WriteOnlyCell(self.sheet, repr(value))  # openpyxl itself keeps only 16 digits
            cell.data_type = "n"
            if isinstance(value, Percentage):
                cell.number_format = "0.00%"
            return cell
        if isinstance(value, int | Decimal) and abs(value) < 10**_LONGEST_INTEGER:
            return value
        is_early = isinstance(value, date) and (value.year, value.month) < _FIRST_MONTH
        if isinstance(value, date | time | timedelta) and not (
            is_early or getattr(value, "tzinfo", None)
        ):
            return value
        text = str(text_of(value))
        if len(_escaped(text)) > MAX_CELL_CHARACTERS:
            raise PlainleafError(
                f"Column {name!r}, row {self._rows - 1:,}: xlsx cannot hold "
                f"over {MAX_CELL_CHARACTERS:,} characters in a cell. Write CSV or Parquet."
            )
        return text_cell(self.sheet, text)


def text_cell(sheet: Any, text: str) -> Any:
    """A cell that holds exactly this text, even if it starts with = or has control characters."""
    cell = WriteOnlyCell(sheet, _escaped(text))
    cell.data_type = "s"
    return cell


def _escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _columns(table: FileTable) -> list[list[Any]]:
    if isinstance(table, Sheet):
        return list(map(table.values, range(len(table.names))))
    columns = [column.to_list() for column in table.verbatim()]
    if not isinstance(table, PolarsTable):
        return [_with_numbers(table, *pair) for pair in zip(table.names, columns, strict=True)]
    return columns


def _with_numbers(table: FileTable, name: str, cells: list[Any]) -> list[Any]:
    """Text that is beyond doubt a number becomes one, so that the sheet can calculate with it."""
    try:
        column = typed_column(table, name)
    except PlainleafError:
        return cells
    if not isinstance(column, Values) or column.kind is not Kind.NUMERIC:
        return cells
    return [
        number if number == number and _BARE_NUMBER.fullmatch(cell) else cell
        for cell, number in zip(cells, column.floats.tolist(), strict=True)
    ]
