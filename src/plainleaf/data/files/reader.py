"""The one reader of files, for Python and the command line."""

from collections.abc import Iterator
from typing import Any

from plainleaf.atomic import PathLike
from plainleaf.data.files.batches import FileTable
from plainleaf.data.files.delimited import DelimitedFile
from plainleaf.data.files.layout import refuse_totals_row
from plainleaf.data.files.parquet import parquet_batches
from plainleaf.data.files.read_options import ReadOptions, checked_options
from plainleaf.data.files.sources import Source, opened
from plainleaf.data.messages import reading_option
from plainleaf.errors import PlainleafError
from plainleaf.phrases import counted


def read(path: PathLike, **options: Any) -> FileTable:
    """Read a CSV, TSV, xlsx or Parquet file, gzipped or not; "-" is standard input.

    Pass the result as `data` anywhere. A plain path does the same with no options, and whatever
    the file leaves in doubt raises an error that names the option to give here:

    sheet: a workbook's sheet, by name or by number from 1.
    encoding: for text that is not UTF-8, UTF-16 or Windows-1252.
    delimiter: the character between cells.
    header_row: the line of the column names, from 1; 0 if there are none.
    skip_first, skip_last: rows to leave out under the header (units) and at the end (totals).
    ragged: "pad" fills short rows with missing values; "skip" leaves out short and long ones.
    rename_duplicates: True reads columns x, x as x, x_2.
    decimal: "." or ",".
    percent: "points" reads 12% as 12, and "fraction" as 0.12.
    date_order: "dmy", "mdy" or "ymd".
    first_year: the earliest year that two digits may mean.
    missing: further marks of a missing value, such as [-999, "unknown"].
    numeric: columns to read as numbers although they have leading zeros.
    """
    [table] = _tables(path, checked_options(options), whole=True)
    return table


def read_batches(path: PathLike, **options: Any) -> Iterator[FileTable]:
    """As `read`, in one or more batches of bounded size. A workbook comes in one piece."""
    return _tables(path, checked_options(options), whole=False)


def _tables(path: PathLike, options: ReadOptions, whole: bool) -> Iterator[FileTable]:
    with opened(path) as source:
        is_parquet = source.starts_with(b"PAR1\x15") or str(path).lower().endswith(".parquet")
        rows_before = 0
        settled: dict[tuple[str, str], str] = {}
        if is_parquet:
            _refuse_options(options, source, "sheet", "header_row", "skip_first", "skip_last")
        for table in (
            parquet_batches(source, whole) if is_parquet else _parts(source, options, whole)
        ):
            table.read_with(options)
            table.first_row = rows_before
            if table.is_last and options.skip_last:
                source.notices.append(f"Skipped the last {counted(options.skip_last, 'row')}.")
            elif table.is_last and options.skip_last is None and not is_parquet:
                refuse_totals_row(table, source.name)
            table.settled = settled
            table.notices, source.notices = tuple(source.notices), []
            rows_before += len(table)
            yield table


def _parts(source: Source, options: ReadOptions, whole: bool) -> Iterator[FileTable]:
    if source.starts_with(b"PK\x03\x04"):
        from plainleaf.data.files.workbook import read_sheet

        yield read_sheet(source, options)
        return
    if source.starts_with(b"\xd0\xcf\x11\xe0"):
        raise PlainleafError(
            f"Cannot read {source.name}: it is an old xls workbook, or has a password. "
            "Save it as xlsx or CSV, without one."
        )
    _refuse_options(options, source, "sheet")
    yield from DelimitedFile(source, options).batches(whole)


def _refuse_options(options: ReadOptions, source: Source, *names: str) -> None:
    for name in names:
        if getattr(options, name):
            raise PlainleafError(
                f"{reading_option(name)} does not apply to a file such as {source.name}."
            )
