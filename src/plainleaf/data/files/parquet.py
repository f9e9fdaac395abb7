"""Parquet files."""

import json
from collections.abc import Iterator
from typing import Any

from plainleaf.data.files.batches import PolarsTable
from plainleaf.data.files.limits import MAX_COLUMNS
from plainleaf.data.files.sources import Source
from plainleaf.errors import PlainleafError
from plainleaf.phrases import listed

BATCH_CELLS = 2_500_000


def parquet_batches(source: Source, whole: bool) -> Iterator[PolarsTable]:
    import polars as pl

    file = source.seekable()
    try:
        scan = pl.scan_parquet(file, glob=False, hive_partitioning=False)
        width = len(scan.collect_schema())
        if width > MAX_COLUMNS:
            raise PlainleafError(
                f"Cannot read {source.name}: it has {width:,} columns; "
                f"the limit is {MAX_COLUMNS:,}."
            )
        if whole and (ordered := _ordered_in_pandas(pl.read_parquet_metadata(file))):
            source.notices.append(
                f"The order of the levels of {listed(ordered)} is not read from Parquet. To use "
                "it, pass pandas.read_parquet(path) as the data, or give it in `categorical`."
            )
        length = scan.select(pl.len()).collect().item()
        step = max(length if whole else BATCH_CELLS // max(width, 1), 1)
        for start in range(0, length or 1, step):
            table = PolarsTable(scan.slice(start, step).collect())
            table.is_last = start + step >= length
            table.share_read = 1.0 if table.is_last else (start + step) / length
            yield table
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise PlainleafError(f"Cannot read {source.name} as Parquet: {cause}") from error


def _ordered_in_pandas(metadata: dict[str, Any]) -> list[str]:
    try:
        columns = json.loads(metadata["pandas"])["columns"]
        return [each["name"] for each in columns if (each["metadata"] or {}).get("ordered")]
    except (KeyError, TypeError, ValueError):
        return []
