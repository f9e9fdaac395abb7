"""One sheet of an xlsx workbook."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from io import BytesIO
from itertools import islice
from typing import TYPE_CHECKING, Any, BinaryIO

from plainleaf.data.columns import Column, Labels, Origin, from_objects, text_of
from plainleaf.data.files.batches import FileTable
from plainleaf.data.files.layout import HEAD_ROWS, Row, filled, find_layout, without_last
from plainleaf.data.files.limits import MAX_SHEET_CELLS, MAX_SHEET_ROWS, MAX_WORKBOOK_BYTES
from plainleaf.data.files.read_options import ReadOptions
from plainleaf.data.files.sources import Source
from plainleaf.data.messages import reading_option
from plainleaf.data.predictors import Spelling
from plainleaf.data.text.numerals import is_missing_mark
from plainleaf.errors import PlainleafError
from plainleaf.phrases import in_quotes, listed

if TYPE_CHECKING:
    import polars as pl

_NO_RESULT = re.compile(rb"(?:</f>|<f [^>]*/>)(?:<v ?/>|<v></v>)?</c>")
_LITERAL_IN_FORMAT = re.compile(r'"[^"]*"|\\.')
_ZERO_PADDED_FORMAT = re.compile(r"00+")


class Percentage(float):
    """A number that the sheet shows times 100."""


class UnsavedFormula(str):
    """A formula whose result was never saved."""


class Sheet(FileTable):
    def __init__(self, names: Sequence[str], rows: Sequence[Row]) -> None:
        super().__init__(names, len(rows))
        self.lines = [row.line for row in rows]
        self.values = [
            [row.cells[j] if j < len(row.cells) else None for row in rows]
            for j in range(len(names))
        ]

    def _column_at(self, position: int) -> Column:
        name, cells = self.names[position], self.values[position]
        types = set(map(type, cells))
        if UnsavedFormula in types:
            row = next(row for row, cell in enumerate(cells) if isinstance(cell, UnsavedFormula))
            raise self.error_at(
                name,
                row,
                f"the formula {in_quotes(cells[row])} has no saved result. "
                "Open the workbook in a spreadsheet program and save it again.",
            )
        if types & {time, timedelta}:
            cells = list(map(text_of, cells))
        # Numbers beside mere marks need no reading as text, where 1.234 might be in doubt.
        texts = {cell.strip() for cell in cells if isinstance(cell, str)} - {*self.spelling.missing}
        if types - {str, type(None)} and all(map(is_missing_mark, texts)):
            cells = [None if isinstance(cell, str) else cell for cell in cells]
        column = from_objects(name, cells)
        if isinstance(column, Labels):
            return replace(column, origin=Origin.CELLS, percentages=Percentage in types)
        percent = "fraction" if Percentage in types else None
        return replace(column, spelling=Spelling(percent=percent))

    def cells(self, name: str, rows: Any) -> list[str | None]:
        values = self.values[self.position(name)]
        return [text_of(values[row]) for row in rows]

    def first_cells(self, name: str) -> list[str]:
        values = self.values[self.position(name)]
        return [cell.strip() for cell in values[:HEAD_ROWS] if isinstance(cell, str)]

    def place(self, name: str, row: int) -> str:
        from openpyxl.utils import get_column_letter

        assert self.lines is not None
        letter = get_column_letter(self.position(name) + 1)
        return f"row {row + 1:,} (cell {letter}{self.lines[row]})"

    def verbatim(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(dict(zip(self.names, map(_series, self.values), strict=True)))


def _series(cells: list[Any]) -> "pl.Series":
    import polars as pl

    types = set(map(type, cells)) - {type(None)}
    if types == {int} and all(abs(cell or 0) < 2**63 for cell in cells):
        return pl.Series(cells, dtype=pl.Int64)
    if types and types <= {int, float, Percentage} and types != {int}:
        return pl.Series(
            [None if cell is None else float(cell) for cell in cells], dtype=pl.Float64
        )
    if types == {datetime} and all(cell is None or cell.time() == time() for cell in cells):
        return pl.Series([cell and cell.date() for cell in cells])
    if types in ({bool}, {datetime}, {date}):
        return pl.Series(cells)
    return pl.Series([text_of(cell) for cell in cells], dtype=pl.String)


def read_sheet(source: Source, options: ReadOptions) -> Sheet:
    file = source.seekable()
    with (
        _as_workbook(source.name),
        file if isinstance(file, BytesIO) else file.open("rb") as stream,
    ):
        may_lack_results = _inspect(stream, source.name)
        with closing(_open(stream, results=True)) as book:
            title = _chosen_sheet(book, options.sheet, source)
            rows = list(_rows(book[title], source.name))
            if may_lack_results:
                with closing(_open(stream, results=False)) as formulas:
                    rows = list(_rows(book[title], source.name, formulas[title]))
    while rows and not rows[-1].cells:
        rows.pop()
    width = max((len(row.cells) for row in rows), default=0)
    _refuse_size(len(rows) * width, source.name)
    first = next((position for position, row in enumerate(rows) if row.cells), 0)
    head = rows[: first + HEAD_ROWS + (options.header_row or 0) + (options.skip_first or 0)]
    texts = [Row(row.line, list(map(text_of, row.cells))) for row in head]
    layout = find_layout(texts, options, f"sheet {title!r} of {source.name}", width)
    source.notices += layout.notices
    body = without_last(rows[layout.start :], options.skip_last)
    while body and not body[-1].cells:
        body.pop()
    return Sheet(layout.names, body)


@contextmanager
def _as_workbook(file: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
            yield
    except (PlainleafError, MemoryError):
        raise
    except Exception as error:  # a damaged file surfaces in openpyxl as any error at all
        raise PlainleafError(
            f"Cannot read {file}: it is a zip archive, but not a sound xlsx workbook ({error}). "
            "Unpack it, or save it again as xlsx or CSV."
        ) from error


def _inspect(stream: BinaryIO, file: str) -> bool:
    """Refuse a workbook that unpacks to too much; say if a formula may have no saved result."""
    with zipfile.ZipFile(stream) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > MAX_WORKBOOK_BYTES:
            raise PlainleafError(
                f"Cannot read {file}: it unpacks to {size >> 20:,} MB; the limit is "
                f"{MAX_WORKBOOK_BYTES >> 20:,} MB. Save the sheet as CSV."
            )
        sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        return any(_NO_RESULT.search(archive.read(name)) for name in sheets)


def _open(stream: BinaryIO, results: bool) -> Any:
    from openpyxl import load_workbook

    book = load_workbook(stream, read_only=True, data_only=results, keep_links=False)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs save a size smaller than the data
    return book


def _chosen_sheet(book: Any, asked: str | int | None, source: Source) -> str:
    titles: list[str] = [sheet.title for sheet in book.worksheets]
    if asked is not None:
        by_key = {str(number): title for number, title in enumerate(titles, 1)}
        by_key |= {title.strip().casefold(): title for title in titles}
        if (title := by_key.get(str(asked).strip().casefold())) is None:
            raise PlainleafError(
                f"{source.name} has no sheet {asked!r}. Its sheets are {listed(titles)}."
            )
        return title
    widths = {
        sheet.title: max(map(len, map(filled, islice(sheet.values, HEAD_ROWS))), default=0)
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    }
    # The first sheet with a table on it: a cover note fills one column.
    chosen: str = max(widths, key=lambda title: min(widths[title], 2))
    if others := [title for title, width in widths.items() if width and title != chosen]:
        source.notices.append(
            f"Read sheet {chosen!r}. To read another ({listed(others)}), "
            f"give {reading_option('sheet')}."
        )
    return chosen


def _rows(sheet: Any, file: str, formulas: Any = None) -> Iterator[Row]:
    formula_rows = iter(formulas.values) if formulas else None
    count = 0
    for line, cells in enumerate(islice(sheet.iter_rows(), MAX_SHEET_ROWS), 1):
        count += len(cells)
        _refuse_size(count, file)
        values = list(map(_value, cells))
        for position, formula in enumerate(next(formula_rows) if formula_rows else ()):
            # An empty result that was saved is typed as text.
            if values[position] is None and formula and cells[position].data_type == "n":
                values[position] = UnsavedFormula(getattr(formula, "text", formula))
        while values and values[-1] in (None, ""):
            values.pop()
        yield Row(line, values)


def _value(cell: Any) -> Any:
    value = cell.value
    if type(value) not in (int, float) or (style := cell.number_format) == "General":
        return value
    if "%" in _LITERAL_IN_FORMAT.sub("", style):
        return Percentage(value)
    if isinstance(value, int) and value >= 0 and _ZERO_PADDED_FORMAT.fullmatch(style):
        return str(value).zfill(len(style))  # a code, shown as 00501
    return value


def _refuse_size(cells: int, file: str) -> None:
    if cells > MAX_SHEET_CELLS:
        raise PlainleafError(
            f"Cannot read {file}: the sheet spans more than the limit of {MAX_SHEET_CELLS:,} "
            "cells. Delete stray cells far from the table, or save it as CSV."
        )
