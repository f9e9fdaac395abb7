"""Cells, and the sheets of tables that formulas look things up in."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter

from plainleaf.data.files.limits import MAX_CELL_CHARACTERS
from plainleaf.data.files.workbook_writing import text_cell

LARGEST = 9.99e307  # stands in for infinity, which a cell cannot hold
_CUT_SHORT = " ... (too long for a cell)"
_WIDTHS = (10, 60)  # of a column, in characters
_ROWS_MEASURED = 200


def cell(sheet: Any, value: Any) -> Any:
    """Text stays text, whatever it starts with, and a number keeps all of its digits."""
    if isinstance(value, str):
        if len(value) > MAX_CELL_CHARACTERS:
            value = value[: MAX_CELL_CHARACTERS - len(_CUT_SHORT)] + _CUT_SHORT
        return text_cell(sheet, value)
    if not isinstance(value, float):
        return value
    if value != value:
        return None
    number = WriteOnlyCell(sheet, repr(min(max(float(value), -LARGEST), LARGEST)))
    number.data_type = "n"
    return number


def heading(sheet: Any, text: str, colour: str = "E7ECF0") -> Any:
    title = cell(sheet, text)
    title.font, title.fill = Font(bold=True), PatternFill("solid", start_color=colour)
    return title


def fit_width(sheet: Any, position: int, values: Iterable[Any]) -> None:
    longest = max(len(value) for value in values if isinstance(value, str))
    width = min(max(longest + 2, _WIDTHS[0]), _WIDTHS[1])
    sheet.column_dimensions[get_column_letter(position)].width = width


class Lookup:
    """A sheet of titled columns, which may differ in length."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.columns: list[tuple[str, Sequence[Any]]] = []

    def add(self, title: str, values: Sequence[Any]) -> str:
        """Returns the range that holds the values, as a formula names it."""
        self.columns.append((title, values))
        letter = get_column_letter(len(self.columns))
        return f"{self.title}!${letter}$2:${letter}${len(values) + 1}"

    def add_cells(self, title: str, values: Sequence[Any]) -> list[str]:
        """Returns each value's own cell."""
        self.columns.append((title, values))
        letter = get_column_letter(len(self.columns))
        return [f"{self.title}!${letter}${row + 2}" for row in range(len(values))]

    @property
    def size(self) -> int:
        return sum(len(values) for _, values in self.columns)

    def write(self, sheet: Any) -> None:
        sheet.freeze_panes = "A2"
        for position, (title, values) in enumerate(self.columns, start=1):
            fit_width(sheet, position, [title, *values[:_ROWS_MEASURED]])
        sheet.append([heading(sheet, title) for title, _ in self.columns])
        for row in zip_longest(*(values for _, values in self.columns)):
            sheet.append([cell(sheet, value) for value in row])
