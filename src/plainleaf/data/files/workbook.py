"""One sheet of a workbook: xlsx, xls, xlsb or ods.

calamine reads the values. It does not tell a cell's format, so openpyxl adds that for xlsx.
"""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import date, datetime
from io import BytesIO
from typing import TYPE_CHECKING, Any

import python_calamine as calamine

from plainleaf.data.columns import EXACT_INTEGERS, Column, Labels, Origin, from_objects, text_of
from plainleaf.data.files.batches import SmallText
from plainleaf.data.files.layout import HEAD_ROWS, Row, filled, find_layout, without_last
from plainleaf.data.files.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from plainleaf.data.files.read_options import ReadOptions
from plainleaf.data.files.sources import Source
from plainleaf.data.messages import reading_option
from plainleaf.data.predictors import Spelling
from plainleaf.data.text.numerals import is_missing_mark
from plainleaf.errors import PlainleafError
from plainleaf.phrases import in_quotes, listed

if TYPE_CHECKING:
    import polars as pl

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>')
_NEEDS_FORMATS = re.compile(
    rb"(?:</f>|<f [^>]*/>)(?:<v ?/>|<v></v>)?</c>"  # a formula with no saved result
    rb'|numFmtId="(?:9|10)"|formatCode="(?:[^"]*%|00)'
)
_MERGED_IN_ODS = re.compile(rb'number-rows-spanned="(?![01]")')
_LITERAL_IN_FORMAT = re.compile(r'"[^"]*"|\\.')


class Percentage(float):
    """A number that the sheet shows times 100."""


class UnsavedFormula(str):
    """A formula whose result was never saved."""


class Sheet(SmallText):
    def _column_at(self, position: int) -> Column:
        name, cells = self.names[position], self.values(position)
        types = set(map(type, cells))
        if UnsavedFormula in types:
            row = next(row for row, cell in enumerate(cells) if isinstance(cell, UnsavedFormula))
            raise self.error_at(
                name,
                row,
                f"the formula {in_quotes(cells[row])} has no saved result. "
                "Open the workbook in a spreadsheet program and save it again.",
            )
        # Numbers beside mere marks need no reading as text, where 1.234 might be in doubt.
        texts = {cell.strip() for cell in cells if isinstance(cell, str)} - {*self.spelling.missing}
        if types - {str, type(None)} and all(map(is_missing_mark, texts)):
            cells = [None if isinstance(cell, str) else cell for cell in cells]
        column = from_objects(name, cells)
        if isinstance(column, Labels):
            return replace(column, origin=Origin.CELLS, percentages=Percentage in types)
        return replace(
            column, spelling=Spelling(percent="fraction" if Percentage in types else None)
        )

    def first_cells(self, name: str) -> list[str]:
        cells = (row[self.position(name)] for row in self.rows[:HEAD_ROWS])
        return [cell.strip() for cell in cells if isinstance(cell, str)]

    def place(self, name: str, row: int) -> str:
        from openpyxl.utils import get_column_letter

        assert self.lines is not None
        return (
            f"row {row + 1:,} (cell {get_column_letter(self.position(name) + 1)}{self.lines[row]})"
        )

    def verbatim(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame({name: _series(self.values(j)) for j, name in enumerate(self.names)})


def _series(cells: list[Any]) -> "pl.Series":
    import polars as pl

    types = set(map(type, cells)) - {type(None)}
    if types in ({int}, {bool}, {date}, {datetime}):
        return pl.Series(cells)
    if types and types <= {int, float, Percentage}:
        return pl.Series(
            [cell if cell is None else float(cell) for cell in cells], dtype=pl.Float64
        )
    return pl.Series([text_of(cell) for cell in cells], dtype=pl.String)


def read_sheet(source: Source, options: ReadOptions) -> Sheet:
    file = BytesIO(source.stream.read())
    with _as_workbook(source.name):
        needs_formats, is_ods = _inspect(file, source)
        file.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(file)
        title = _chosen_sheet(book, options.sheet, source)
        sheet = book.get_sheet_by_name(title, load_merged_cells=not is_ods)
        cells = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        grid = [list(map(_value, row)) for row in cells]
        if needs_formats:
            _add_formats(grid, file, title)
        merged = [] if is_ods else sheet.merged_cell_ranges
    rows = [Row(line, cells) for line, cells in enumerate(grid, 1)]
    first = next((position for position, row in enumerate(rows) if filled(row.cells)), 0)
    head = rows[: first + HEAD_ROWS + (options.header_row or 0) + (options.skip_first or 0)]
    texts = [Row(row.line, list(map(text_of, row.cells))) for row in head]
    layout = find_layout(texts, options, f"sheet {title!r} of {source.name}")
    source.notices += layout.notices
    for (top, left), (bottom, right) in merged:
        is_note = top == bottom and right - left + 1 >= len(layout.names)
        if layout.start <= top < len(grid) and left < len(layout.names) and not is_note:
            for row in grid[top : bottom + 1]:
                row[left : right + 1] = [grid[top][left]] * len(row[left : right + 1])
    body = without_last(rows[layout.start :], options.skip_last)
    while body and not filled(body[-1].cells):
        body.pop()
    return Sheet(layout.names, body)


@contextmanager
def _as_workbook(file: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
            yield
    except (PlainleafError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # damage surfaces as any error at all, even a Rust panic
        raise PlainleafError(
            f"Cannot read {file} as a workbook ({error}). It may be damaged or have a password. "
            "Save it again as xlsx or CSV."
        ) from error


def _inspect(file: BytesIO, source: Source) -> tuple[bool, bool]:
    """Refuse a workbook that is too large. Say whether formats matter in it, and if it is ods."""
    if not file.getvalue().startswith(b"PK"):
        return False, False
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > MAX_WORKBOOK_BYTES:
            raise PlainleafError(
                f"Cannot read {source.name}: it unpacks to {size >> 20:,} MB; the limit is "
                f"{MAX_WORKBOOK_BYTES >> 20:,} MB. Save the sheet as CSV."
            )
        needs_formats = False
        for name in archive.namelist():
            if name == "content.xml" and _MERGED_IN_ODS.search(archive.read(name)):
                raise PlainleafError(
                    f"{source.name} has merged rows, which are read only from Excel files. "
                    "Save it as xlsx."
                )
            if re.fullmatch(r"xl/(styles|worksheets/[^/]*)\.xml", name):
                _refuse_span(xml := archive.read(name), source.name)
                needs_formats |= bool(_NEEDS_FORMATS.search(xml))
        return needs_formats, "content.xml" in archive.namelist()


def _refuse_span(xml: bytes, file: str) -> None:
    """calamine holds the whole rectangle, however empty it is."""
    rows, letters = 0, set()
    for cell in _FILLED_CELL.finditer(xml):
        rows = max(rows, int(cell[2]))
        letters.add(cell[1])
    columns = max(
        (sum((c - ord("A") + 1) * 26**k for k, c in enumerate(each[::-1])) for each in letters),
        default=0,
    )
    if rows * columns > MAX_SHEET_CELLS:
        raise PlainleafError(
            f"Cannot read {file}: a sheet spans more than the limit of {MAX_SHEET_CELLS:,} "
            "cells. Delete stray cells far from the table, or save it as CSV."
        )


def _chosen_sheet(book: calamine.CalamineWorkbook, asked: str | int | None, source: Source) -> str:
    sheets = [each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
    titles = [sheet.name for sheet in sheets]
    if asked is not None:
        by_key = {str(number): title for number, title in enumerate(titles, 1)}
        by_key |= {title.strip().casefold(): title for title in titles}
        if (title := by_key.get(str(asked).strip().casefold())) is None:
            raise PlainleafError(
                f"{source.name} has no sheet {asked!r}. Its sheets are {listed(titles)}."
            )
        return title
    widths = {}
    for sheet in sheets:
        if sheet.visible == calamine.SheetVisibleEnum.Visible:
            head = book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                nrows=HEAD_ROWS
            )
            widths[sheet.name] = max((len(filled(cells)) for cells in head), default=0)
    # The first sheet with a table on it: a cover note fills one column.
    chosen = max(widths, key=lambda title: min(widths[title], 2))
    if others := [title for title, width in widths.items() if width and title != chosen]:
        source.notices.append(
            f"Read sheet {chosen!r}. To read another ({listed(others)}), "
            f"give {reading_option('sheet')}."
        )
    return chosen


def _value(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_INTEGERS:
        return int(cell)
    return cell.value if isinstance(cell, calamine.CellError) else cell


def _add_formats(grid: list[list[Any]], file: BytesIO, title: str) -> None:
    from openpyxl import load_workbook

    with closing(load_workbook(file, read_only=True, keep_links=False)) as book:
        book[title].reset_dimensions()  # some programs save a size smaller than the data
        for position, cells in enumerate(book[title].iter_rows()):
            for j, cell in enumerate(cells):
                if cell.value is None:
                    continue
                if position >= len(grid) or j >= len(grid[0]):  # only unsaved formulas lie there
                    grid += [[] for _ in range(position + 1 - len(grid))]
                    width = max(j + 1, len(grid[0]))
                    for row in grid:
                        row += [None] * (width - len(row))
                grid[position][j] = _formatted(grid[position][j], cell)


def _formatted(value: Any, cell: Any) -> Any:
    if value is None and cell.data_type == "f":
        return UnsavedFormula(getattr(cell.value, "text", cell.value))
    if type(value) not in (int, float):
        return value
    if "%" in _LITERAL_IN_FORMAT.sub("", cell.number_format):
        return Percentage(value)
    if isinstance(value, int) and value >= 0 and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))  # a code, shown as 00501
    return value
