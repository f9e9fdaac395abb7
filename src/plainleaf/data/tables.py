"""Whatever a user passes as data, as a Table."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from plainleaf.data.containers import ArrayTable, DictTable, Table, is_sequence, library_of
from plainleaf.data.files.reader import read
from plainleaf.data.frames import FrameTable
from plainleaf.errors import PlainleafError
from plainleaf.phrases import counted

MAX_SPARSE_CELLS = 250_000_000  # 2 GB

__all__ = ["Table", "as_table", "read"]


def as_table(data: Any, names: Sequence[str] | None = None) -> Table:
    """`data` as a Table. `names` names the columns of a bare array, in place of x0, x1, ..."""
    if isinstance(data, np.ndarray):
        if data.dtype.names:
            return DictTable({name: data[name] for name in data.dtype.names})
        return ArrayTable(np.asarray(data) if isinstance(data, np.matrix) else data, names)
    if isinstance(data, ArrayTable) and names is not None:
        return ArrayTable(data.array, names)
    if isinstance(data, Table):
        return data
    if isinstance(data, Mapping) and library_of(data) != "scipy":  # one sparse format is a dict
        return DictTable(data)
    if isinstance(data, str | os.PathLike):
        return read(data)
    if isinstance(data, list | tuple):
        return _from_rows(data, names)
    return _from_library(data, names)


def _from_rows(rows: Sequence[Any], names: Sequence[str] | None) -> Table:
    if rows and all(isinstance(row, Mapping) for row in rows):
        keys = dict.fromkeys(key for row in rows for key in row)
        return DictTable({key: [row.get(key) for row in rows] for key in keys})
    if not all(map(is_sequence, rows)):
        raise PlainleafError(
            "A list of data needs one list or dict a row, such as [[1, 2], [3, 4]]. "
            'For a single column, write {"x": [1, 2, 3]}.'
        )
    # Objects, so that a column of text does not turn the numbers beside it into text.
    cells = np.empty((len(rows), len(rows[0] if rows else names or ())), dtype=object)
    for position, row in enumerate(rows):
        if len(row) != cells.shape[1]:
            raise PlainleafError(
                f"Row {position + 1:,} has {counted(len(row), 'value')}, "
                f"but row 1 has {cells.shape[1]:,}."
            )
        cells[position] = np.fromiter(row, dtype=object)
    return ArrayTable(cells, names)


def _from_library(data: Any, names: Sequence[str] | None) -> Table:
    library = library_of(data)
    if library == "polars" and hasattr(data, "collect"):
        return _fetched(data)
    if library in ("pandas", "polars", "pyarrow") and hasattr(data, "columns"):
        return FrameTable(data)
    if library == "pandas" and hasattr(data, "index") and data.index.inferred_type == "string":
        return DictTable(data.to_dict())  # one row, such as frame.iloc[0]
    if library in ("pandas", "polars") and getattr(data, "name", None):
        return DictTable({data.name: data})
    if hasattr(data, "toarray"):
        if math.prod(data.shape) > MAX_SPARSE_CELLS:
            raise PlainleafError(
                f"Sparse data is filled in, and the limit is {MAX_SPARSE_CELLS:,} cells. "
                "Pass categories as they are: a tree needs no one-hot columns."
            )
        return ArrayTable(data.toarray(), names)
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        return _fetched(data)
    if hasattr(data, "__array__"):
        return ArrayTable(np.asarray(data), names)
    raise PlainleafError(
        f"Cannot use {type(data).__name__} as data. Pass a path, a pandas, Polars or Arrow table, "
        "a dict of columns, a list of rows or a two-dimensional array."
    )


def _fetched(query: Any) -> Table:
    """A lazy frame, or a stream of Arrow batches such as a DuckDB relation."""
    import polars as pl

    try:
        return FrameTable(
            query.collect() if isinstance(query, pl.LazyFrame) else pl.DataFrame(query)
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise PlainleafError(f"The query for the data failed: {cause}") from error
