"""Which engine, if any, a user's data calls for. Small data costs no import here."""

import os
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from plainleaf.data.containers import library_of
from plainleaf.data.files.reader import read, read_batches
from plainleaf.engines.engine import Engine
from plainleaf.tree.options import whole_number

_SMALL_FILE = 4 << 20  # bytes
_FEWEST_ROWS = 1000


def opened(data: Any, max_rows: int | None = None, **reading: Any) -> Any:
    """An engine, if the data may be too large for memory. Otherwise the data, read if a path."""
    if max_rows is not None:
        max_rows = whole_number("max_rows", max_rows, _FEWEST_ROWS)
    if isinstance(data, str | os.PathLike):
        data = _from_path(data, max_rows, reading)
    elif not isinstance(data, Engine):
        data = _from_library(data)
    if isinstance(data, Engine) and max_rows:
        data.stated_rows = max_rows
    return data


def _from_library(data: Any) -> Any:
    library, kind = library_of(data), type(data).__name__
    if kind == "DuckDBPyRelation" or (library, kind) == ("pyspark", "DataFrame"):
        from plainleaf.engines.databases import DuckDBEngine, SparkEngine

        return SparkEngine(data) if library == "pyspark" else DuckDBEngine(data)
    if (library, kind) == ("polars", "LazyFrame"):
        from plainleaf.engines.batches import LazyEngine

        return LazyEngine(data)
    return data


def _from_path(path: Any, max_rows: int | None, reading: dict[str, Any]) -> Any:
    whole, batches = partial(read, path, **reading), partial(read_batches, path, **reading)
    file = Path(path).expanduser()
    is_large = file.is_file() and (max_rows or file.stat().st_size > _SMALL_FILE)
    if not is_large and not file.is_dir():  # a pipe too, which can be read only once
        return whole()
    from plainleaf.engines.batches import MEMORY_VALUES, LazyEngine, TextEngine

    with closing(batches()) as tables:
        head = next(tables)
    rows = len(head) / (head.share_read or 1)
    if rows <= (max_rows or MEMORY_VALUES / len(head.names)):
        return head if head.is_last else whole()
    if head.scan is not None and not head.spelling.missing:
        return LazyEngine(head.scan)
    return TextEngine(head, batches, whole)
