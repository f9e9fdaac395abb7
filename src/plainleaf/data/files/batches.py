"""Rows of a file as tables, which keep their cells as the file had them."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from plainleaf.arrays import Array, Floats
from plainleaf.data.columns import Column, Labels, Origin, Values, from_strings, text_of
from plainleaf.data.containers import Table
from plainleaf.data.files.read_options import ReadOptions
from plainleaf.data.frames import from_series, nameless, polars_labels
from plainleaf.data.predictors import Spelling
from plainleaf.data.text.numerals import LEADING_ZERO, MISSING_MARKS
from plainleaf.threads import thread_count

if TYPE_CHECKING:
    import polars as pl

_FIRST_CELLS = 200


class FileTable(Table):
    """A whole file, or one batch of its rows."""

    lines: Array | Sequence[int] | None = None  # the line on which each row starts
    is_last = True
    share_read: float | None = None  # of the file, with this batch; None if its size is unknown

    def read_with(self, options: ReadOptions) -> None:
        self.spelling = options.spelling
        self.numeric = frozenset(map(self.require, options.numeric))

    @abstractmethod
    def verbatim(self) -> "pl.DataFrame":
        """Every cell as it was read, for writing out again."""

    def column(self, name: str) -> Column:
        return super().column(name).without(self.spelling.missing)

    def first_cells(self, name: str) -> list[str]:
        cells = self.cells(name, range(min(len(self), _FIRST_CELLS)))
        return [cell.strip() for cell in cells if cell]

    def place(self, name: str, row: int) -> str:
        line = "" if self.lines is None else f" (line {self.lines[row]:,})"
        return super().place(name, row) + line


class SmallText(FileTable):
    """Delimited text held in lists, which spares a small job the import of Polars."""

    def __init__(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        super().__init__(names, len(rows))
        self._rows = rows

    def _column_at(self, position: int) -> Column:
        return from_strings((row[position] or None for row in self._rows), Origin.CELLS)

    def cells(self, name: str, rows: Array | Sequence[int]) -> list[str | None]:
        position = self.position(name)
        return [self._rows[row][position] or None for row in rows]

    def verbatim(self) -> "pl.DataFrame":
        import polars as pl

        columns = {n: [row[j] or None for row in self._rows] for j, n in enumerate(self.names)}
        return pl.DataFrame(columns, schema=dict.fromkeys(self.names, pl.String))


class PolarsTable(FileTable):
    """Parquet, whose columns have their types already."""

    def __init__(self, frame: "pl.DataFrame") -> None:
        super().__init__(frame.columns, len(frame))
        self.frame = frame
        self.threads = thread_count(frame.height * frame.width)

    def _column_at(self, position: int) -> Column:
        return self._converted(self.frame.to_series(position))

    def _series(self, name: str) -> "pl.Series":
        return nameless(self.frame.to_series(self.position(name)))

    def _converted(self, series: "pl.Series") -> Column:
        return from_series(series.name, series)

    def cells(self, name: str, rows: Array | Sequence[int]) -> list[str | None]:
        series = self._series(name).gather(np.asarray(rows, dtype=np.int64))
        return [text_of(cell) if cell == cell else None for cell in series.to_list()]

    def verbatim(self) -> "pl.DataFrame":
        return self.frame


class LargeText(PolarsTable):
    """Delimited text held by Polars.

    Columns of plain numbers may have been parsed on the way in. `as_text` then reads one of them
    again, for the rare use that must tell 1.10 from 1.1.
    """

    as_text: Callable[[str], "pl.Series"]

    def _converted(self, series: "pl.Series") -> Column:
        if series.dtype.is_float():
            return Values(series.to_numpy(), spelling=Spelling(decimal="."))
        if series.dtype.is_integer():
            return super()._converted(series)
        return polars_labels(series, Origin.CELLS)

    def labels(self, name: str) -> Labels:
        if self.reads_in_bulk(name):
            return super().labels(name)
        text = polars_labels(self.as_text(self.require(name)), Origin.CELLS)
        return text.without(self.spelling.missing)

    def reads_in_bulk(self, name: str) -> bool:
        return not self._series(name).dtype.is_numeric()

    def plain_numbers(self, name: str, decimal: str | None) -> Floats | None:
        import polars as pl

        text = self._series(name)
        if decimal == ",":
            if text.str.contains(".", literal=True).any():
                return None
            text = text.str.replace(",", ".", literal=True)
        numbers = text.cast(pl.Float64 if decimal else pl.Int64, strict=False)
        if numbers.null_count() == len(numbers) or self.spelling.missing:
            return None
        if numbers.null_count() > text.null_count():
            unread = text.filter(numbers.is_null()).drop_nulls().str.strip_chars()
            if not unread.str.to_lowercase().is_in(list(MISSING_MARKS)).all():
                return None
        if text.str.contains(f"^{LEADING_ZERO.pattern}").any():
            return None
        return numbers.cast(pl.Float64).to_numpy()
