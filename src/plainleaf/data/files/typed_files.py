"""Files whose columns have their types already: Parquet, Feather, SAS, Stata and SPSS."""

import json
import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl

from plainleaf.atomic import remember_input
from plainleaf.data.files.batches import PolarsTable
from plainleaf.data.files.forks import polars_has_threads
from plainleaf.data.files.limits import refuse_width
from plainleaf.data.messages import fit_option
from plainleaf.errors import PlainleafError
from plainleaf.phrases import listed

BATCH_CELLS = 2_500_000


def typed_batches(file: Path | BytesIO, name: str, form: str, whole: bool) -> Iterator[PolarsTable]:
    if not polars_has_threads():
        raise PlainleafError(
            f"Cannot read {name} in a forked process, where Polars would hang. Read it before "
            'forking, or start the process with multiprocessing.get_context("spawn").'
        )
    try:
        scan, notices = _scan(file, name, form)
        width, length = len(scan.collect_schema()), scan.select(pl.len()).collect().item()
        refuse_width(width, name)
        step = max(length if whole else BATCH_CELLS // max(width, 1), 1)
        for start in range(0, length or 1, step):
            table = PolarsTable(scan.slice(start, step).collect())
            table.scan, table.is_last = scan, start + step >= length
            table.share_read = 1.0 if table.is_last else (start + step) / length
            table.notices = tuple(notices) if whole else ()
            yield table
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise PlainleafError(f"Cannot read {name} as {form}: {cause}") from error


def _scan(file: Path | BytesIO, name: str, form: str) -> tuple[pl.LazyFrame, list[str]]:
    if form == "Feather":
        return pl.scan_ipc(file, glob=False, hive_partitioning=False), []
    if form != "Parquet":
        return _statistical(file, name, form)
    if isinstance(file, Path) and file.is_dir():
        parts = _parquet_files(file)
        return _scan_folder(parts), _lost_orders(parts[0])
    return pl.scan_parquet(file, glob=False, hive_partitioning=False), _lost_orders(file)


def _scan_folder(parts: list[Path]) -> pl.LazyFrame:
    """Folders such as zone=7 give a column. If one is zone=007, it holds codes and not numbers."""
    scan = pl.scan_parquet(parts, glob=False, hive_partitioning=True)
    pairs = {name.partition("=")[::2] for path in parts for name in path.parts[:-1] if "=" in name}
    if codes := {key for key, value in pairs if re.fullmatch("0[0-9]+", value)}:
        types = scan.collect_schema()
        keys = [key for key in types if key in dict(pairs)]
        schema = {key: pl.String() if key in codes else types[key] for key in keys}
        scan = pl.scan_parquet(parts, glob=False, hive_partitioning=True, hive_schema=schema)
    return scan


def _parquet_files(folder: Path) -> list[Path]:
    """Names that start with _ or . are the writer's own notes and scratch files."""
    parts = [
        path
        for path in sorted(folder.rglob("*.parquet"))
        if path.is_file() and not any(part[0] in "_." for part in path.relative_to(folder).parts)
    ]
    if not parts:
        raise PlainleafError(f"Cannot read {folder}: it is a folder with no .parquet files.")
    for path in parts:
        remember_input(path, "data")
    return parts


def _lost_orders(file: Path | BytesIO) -> list[str]:
    try:
        columns = json.loads(pl.read_parquet_metadata(file)["pandas"])["columns"]
        ordered = [each["name"] for each in columns if (each["metadata"] or {}).get("ordered")]
    except (KeyError, TypeError, ValueError):
        return []
    notice = (
        f"The order of the levels of {listed(ordered)} is not read from Parquet. To use it, "
        f"pass pandas.read_parquet(path) as the data, or give it in {fit_option('categorical')}."
    )
    return [notice] if ordered else []


def _statistical(file: Path | BytesIO, name: str, form: str) -> tuple[pl.LazyFrame, list[str]]:
    """A column whose every value has a label becomes categories."""
    try:
        import pyreadstat
    except ImportError:
        raise PlainleafError(
            f"To read {name}, a {form} file, run: pip install 'plainleaf[stats]'"
        ) from None
    reader: Any = {
        "SAS": pyreadstat.read_sas7bdat,
        "SAS transport": pyreadstat.read_xport,
        "Stata": pyreadstat.read_dta,
        "SPSS": pyreadstat.read_sav,
    }[form]
    try:
        frame, about = reader(file, output_format="polars")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise PlainleafError(f"Cannot read {name} as {form}: {error}.") from error
    notices = []
    for column, labels in about.variable_value_labels.items():
        values = frame[column].drop_nulls().unique().sort().to_list()
        used = {value: labels[value] for value in values if value in labels}
        if used and len(used) == len(values):
            is_ordered = about.variable_measure.get(column) == "ordinal"
            kind = pl.Enum(list(dict.fromkeys(used.values()))) if is_ordered else pl.Categorical()
            frame = frame.with_columns(
                frame[column].replace_strict(used, return_dtype=pl.String).cast(kind)
            )
        elif used:
            notices.append(
                f"Only some values of {column!r} have labels ({listed(list(used.values()), 4)}), "
                "so it keeps its codes. Declare any that mean a missing value with --missing."
            )
    return frame.lazy(), notices
