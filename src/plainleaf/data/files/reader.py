"""The one reader of files, for Python and the command line."""

from collections.abc import Generator, Iterable, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

from plainleaf.atomic import PathLike
from plainleaf.data.files.batches import FileTable, PolarsTable
from plainleaf.data.files.delimited import DelimitedFile
from plainleaf.data.files.read_options import ReadOptions, checked_options
from plainleaf.data.files.sources import ZIP, opened
from plainleaf.data.files.totals import without_totals
from plainleaf.data.messages import reading_option
from plainleaf.errors import PlainleafError
from plainleaf.phrases import counted

_FIRST_BYTES = {
    "workbook": ZIP + rb"|\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1\x15",
    "Feather": rb"ARROW1\0",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "Stata": rb"<stata_dta>|[h-s][\x01\x02]\x01",
    "SPSS": rb"\$FL[23]@",
}


def read(path: PathLike, **options: Any) -> FileTable:
    """Read delimited text, a workbook, or a Parquet, Feather, SAS, Stata or SPSS file.

    It may be packed by gzip, bzip2, xz or zip. A folder is Parquet; "-" is standard input.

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


def read_batches(path: PathLike, **options: Any) -> Generator[FileTable, None, None]:
    """As `read`, in one or more batches of bounded size. A workbook comes in one piece."""
    return _tables(path, checked_options(options), whole=False)


def _tables(path: PathLike, options: ReadOptions, whole: bool) -> Generator[FileTable, None, None]:
    rows_before = 0
    settled: dict[tuple[str, str], str] = {}
    for table in _parts(path, options, whole):
        table.spelling, table.first_row = options.spelling, rows_before
        table.numeric = frozenset(map(table.require, options.numeric))
        if table.is_last and options.skip_last:
            table.notices += (f"Skipped the last {counted(options.skip_last, 'row')}.",)
        if table.is_last and options.skip_last != 0 and not isinstance(table, PolarsTable):
            file = "standard input" if path == "-" else str(path)
            table = without_totals(table, file, ends_in_data=options.skip_last is not None)
        table.settled, table.remarks = settled, {}
        rows_before += len(table)
        yield table


def _parts(path: PathLike, options: ReadOptions, whole: bool) -> Iterator[FileTable]:
    if path and (folder := Path(path).expanduser()).is_dir():
        yield from _typed(folder, str(path), "Parquet", options, whole)
        return
    with opened(path) as source:
        form = next(
            (form for form, magic in _FIRST_BYTES.items() if source.starts_with(magic)), None
        )
        tables: Iterable[FileTable]
        if form == "workbook":
            from plainleaf.data.files.workbook import read_sheet

            tables = [read_sheet(source, options)]
        elif form or source.name.lower().endswith(".parquet"):
            tables = _typed(source.seekable(), source.name, form or "Parquet", options, whole)
        else:
            _refuse_options(options, source.name, "sheet")
            tables = DelimitedFile(source, options).batches(whole)
        for table in tables:
            table.notices, source.notices = (*source.notices, *table.notices), []
            yield table


def _typed(
    file: Path | BytesIO, name: str, form: str, options: ReadOptions, whole: bool
) -> Iterator[FileTable]:
    from plainleaf.data.files.typed_files import typed_batches

    _refuse_options(options, name, "sheet", "header_row", "skip_first", "skip_last")
    return typed_batches(file, name, form, whole)


def _refuse_options(options: ReadOptions, file: str, *names: str) -> None:
    for name in names:
        if getattr(options, name):
            raise PlainleafError(f"{reading_option(name)} does not apply to a file such as {file}.")
