"""A user's own kind of table, with our columns added."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from plainleaf.data.columns import Values
from plainleaf.data.containers import Table
from plainleaf.data.files.batches import PolarsTable
from plainleaf.data.files.writing import free_names
from plainleaf.data.frames import FrameTable
from plainleaf.data.predictors import Kind
from plainleaf.data.tables import as_table
from plainleaf.data.text.cells import typed_column
from plainleaf.errors import PlainleafError


def with_columns(data: Any, added: pl.DataFrame) -> Any:
    """A new pandas, Polars or Arrow table or dict, as `data` is; for other data, a Polars frame.

    Rows are matched by position. An added column whose name is taken gets a prefix.
    """
    table = as_table(data)
    added = added.rename(free_names(added.columns, table.names))
    if isinstance(data, Mapping):
        return {**data, **{column.name: column.to_numpy() for column in added}}
    if not isinstance(table, FrameTable | PolarsTable):
        return pl.DataFrame({name: _series(table, name) for name in table.names}).hstack(added)
    frame: Any = table.frame
    if isinstance(frame, pl.DataFrame):
        return frame.hstack(added).lazy() if isinstance(data, pl.LazyFrame) else frame.hstack(added)
    if table.index is not None:
        return frame.assign(**{column.name: column.to_numpy() for column in added})
    for column in added:
        frame = frame.append_column(column.name, column.to_arrow())
    return frame


def _series(table: Table, name: str) -> pl.Series:
    """Numbers and booleans as such, and anything else as its text."""
    try:
        column = typed_column(table, name)
    except PlainleafError:
        column = None
    if isinstance(column, Values) and column.kind is not Kind.DATETIME and column.integers is None:
        numbers = pl.Series(column.floats, nan_to_null=True)
        return numbers.cast(pl.Boolean) if column.kind is Kind.BOOLEAN else numbers
    return pl.Series(table.cells(name, range(len(table))), dtype=pl.String)
