"""Rows of a file as tables, which keep their cells as the file had them."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from plainleaf.arrays import Array, Bools
from plainleaf.data.columns import Column, Origin, from_strings, text_of
from plainleaf.data.containers import Table
from plainleaf.data.files.layout import Row
from plainleaf.data.series import from_polars, nameless
from plainleaf.threads import thread_count

if TYPE_CHECKING:
    import polars as pl

_FIRST_CELLS = 200


class FileTable(Table):
    """A whole file, or one batch of its rows."""

    lines: Array | Sequence[int] | None = None  # the line on which each row starts
    scan: "pl.LazyFrame | None" = None  # the whole file, if Polars can read it by itself
    is_last = True
    share_read: float | None = None  # of the file, with this batch; None if its size is unknown

    @abstractmethod
    def verbatim(self) -> "pl.DataFrame":
        """Every cell as it was read, for writing out again."""

    @abstractmethod
    def _keep(self, rows: Array) -> None: ...

    def take(self, kept: Bools) -> "FileTable":
        table, rows = copy(self), np.flatnonzero(kept)
        table._keep(rows)
        table.lines, table._length = np.asarray(self.lines)[rows], len(rows)
        return table

    def column(self, name: str) -> Column:
        column = super().column(name).without(self.spelling.missing)
        return column.without(["NA"]) if self.erases_marks else column

    def first_cells(self, name: str) -> list[str]:
        cells = self.cells(name, range(min(len(self), _FIRST_CELLS)))
        return [cell.strip() for cell in cells if cell]

    def place(self, name: str, row: int) -> str:
        line = "" if self.lines is None else f" (line {self.lines[row]:,})"
        return super().place(name, row) + line


class SmallText(FileTable):
    """Cells held in lists, which spares a small job the import of Polars."""

    def __init__(self, names: Sequence[str], rows: Sequence[Row]) -> None:
        super().__init__(names, len(rows))
        self.rows = [row.cells for row in rows]
        self.lines = [row.line for row in rows]

    def _keep(self, rows: Array) -> None:
        self.rows = [self.rows[row] for row in rows]

    def values(self, position: int) -> list[Any]:
        return [cells[position] if cells[position] != "" else None for cells in self.rows]

    def _column_at(self, position: int) -> Column:
        return from_strings(self.values(position), Origin.CELLS)

    def cells(self, name: str, rows: Array | Sequence[int]) -> list[str | None]:
        position = self.position(name)
        return [text_of(self.rows[row][position]) or None for row in rows]

    def verbatim(self) -> "pl.DataFrame":
        import polars as pl

        columns = {name: self.values(j) for j, name in enumerate(self.names)}
        return pl.DataFrame(columns, schema=dict.fromkeys(self.names, pl.String))


class PolarsTable(FileTable):
    """A file whose columns have their types already."""

    def __init__(self, frame: "pl.DataFrame") -> None:
        super().__init__(frame.columns, len(frame))
        self.frame = frame
        self.threads = thread_count(frame.height * frame.width)

    def _keep(self, rows: Array) -> None:
        self.frame = self.frame[rows]

    def _column_at(self, position: int) -> Column:
        return from_polars(self.names[position], self.frame.to_series(position))

    def cells(self, name: str, rows: Array | Sequence[int]) -> list[str | None]:
        series = nameless(self.frame.to_series(self.position(name))).gather(
            np.asarray(rows, dtype=np.int64)
        )
        return [text_of(cell) if cell == cell else None for cell in series.to_list()]

    def verbatim(self) -> "pl.DataFrame":
        return self.frame
