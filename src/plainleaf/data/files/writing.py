"""Rows written out again with columns added: a batch at a time, and whole or not at all."""

import gzip
import io
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Protocol

from plainleaf.atomic import replacing
from plainleaf.data.columns import text_of
from plainleaf.data.containers import loosely
from plainleaf.data.files.batches import FileTable
from plainleaf.data.series import nameless
from plainleaf.errors import PlainleafError
from plainleaf.phrases import counted

if TYPE_CHECKING:
    import polars as pl


_READ_ONLY = {".xls", ".xlsm", ".xlsb", ".ods", ".feather", ".arrow", ".zip", ".bz2", ".xz"} | {
    ".dta",
    ".sav",
    ".xpt",
    ".sas7bdat",
}
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_SIGNED_NUMBER = r"^\s*[-+]([$€£¥ ]*[\d.,'\s]*([eE][-+]?\d+)?[%$€£¥\s]*|-|(?i:inf|infinity))$"


class Writer(Protocol):
    def add(self, table: FileTable, added: "pl.DataFrame") -> None: ...

    def finish(self) -> list[str]:
        """Complete the output, and say what had to be changed."""


def free_names(ours: Iterable[str], theirs: Iterable[str]) -> dict[str, str]:
    """New names for those of our columns that clash, even if only as a spreadsheet sees them."""
    taken, renamed = set(map(loosely, theirs)), {}
    for name in ours:
        free = name
        while loosely(free) in taken:
            free = "plainleaf_" + free
        if free != name:
            renamed[name] = free
    return renamed


@contextmanager
def writer_for(path: str | None, as_json: bool = False) -> Iterator[Writer]:
    """The format follows the path's ending. With no path, CSV or JSON goes to standard output."""
    if path is None:
        yield _Json(_print) if as_json else _Csv(_print, ",")
        return
    name = path.lower()
    ending = Path(name.removesuffix(".gz")).suffix
    is_text = ending not in (".parquet", ".pq", ".xlsx")
    if ending in _READ_ONLY or (name.endswith(".gz") and not is_text):
        raise PlainleafError(
            f"Cannot write {path}: end the name with .csv, .csv.gz, .tsv, .json, .parquet or .xlsx."
        )
    with replacing(path, "data") as scratch:
        if is_text:
            stream = gzip.open(scratch, "wb", 4) if name.endswith(".gz") else scratch.open("wb")  # noqa: SIM115
            with stream:
                delimiter = "\t" if ending == ".tsv" else ","
                yield _Json(stream.write) if ending == ".json" else _Csv(stream.write, delimiter)
        elif ending == ".xlsx":
            from plainleaf.data.files.workbook_writing import sheet_writer

            with sheet_writer(scratch) as writer:
                yield writer
        else:
            with TemporaryDirectory(dir=scratch.parent, prefix=scratch.stem) as folder:
                yield _Parquet(scratch, Path(folder))


def _print(data: bytes) -> None:
    rest = memoryview(data)
    while rest:  # unbuffered output may take only a part
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


@contextmanager
def _writing_as(kind: str) -> Iterator[None]:
    import polars as pl

    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise PlainleafError(f"Cannot write the rows as {kind}: {cause}.") from error


def _printable(table: FileTable) -> "pl.DataFrame":
    """Bytes in hexadecimal, and durations as we read them."""
    import polars as pl

    columns = {}
    for column in table.verbatim():
        columns[column.name] = column
        if column.dtype == pl.Binary:
            columns[column.name] = nameless(column).bin.encode("hex")
        elif column.dtype == pl.Duration:
            columns[column.name] = pl.Series(list(map(text_of, column)), dtype=pl.String)
    return pl.DataFrame(columns)


def _without_doubtful_commas(table: FileTable, frame: "pl.DataFrame") -> "pl.DataFrame":
    """Beside decimal commas, 1.234 and 1,234 would be read otherwise in a comma-separated file."""
    import polars as pl

    columns = []
    for column in frame:
        if table.settled.get((column.name, "decimal")) == "," and column.dtype == pl.String:
            clear = nameless(column).str.replace(r"^(\D*\d{1,3})\.(\d{3}\D*)$", "${1}${2}")
            column = clear.str.replace(r"^(\D*\d{1,3},\d{3})(\D*)$", "${1}0${2}").alias(column.name)
        columns.append(column)
    return pl.DataFrame({column.name: column for column in columns})


class _Csv:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""

    def __init__(self, write: Callable[[bytes], object], delimiter: str) -> None:
        self._write, self._delimiter = write, delimiter
        self._started, self._guarded = False, 0

    def add(self, table: FileTable, added: "pl.DataFrame") -> None:
        import polars as pl

        frame = _without_doubtful_commas(table, _printable(table)).hstack(added)
        if not self._started:
            self._started = True
            self._write_rows(pl.DataFrame([[name or None] for name in frame.columns]))
        self._write_rows(frame)

    def finish(self) -> list[str]:
        notice = (
            f"Put an apostrophe before {counted(self._guarded, 'cell')} that a spreadsheet would "
            "run as a formula. Parquet and xlsx output keep such text as it is."
        )
        return [notice] if self._guarded else []

    def _write_rows(self, frame: "pl.DataFrame") -> None:
        import polars as pl

        text = io.BytesIO()
        with _writing_as("CSV (Parquet holds any column)"):
            guarded = pl.DataFrame({str(j): self._guard(nameless(c)) for j, c in enumerate(frame)})
            guarded.write_csv(text, include_header=False, separator=self._delimiter)
        self._write(text.getvalue())

    def _guard(self, column: "pl.Series") -> "pl.Series":
        import polars as pl

        if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
            return column
        text = column.cast(pl.String)
        suspects = text.str.contains(_FORMULA).arg_true()
        risky = suspects.filter(~text.gather(suspects).str.contains(_SIGNED_NUMBER))
        self._guarded += len(risky)
        return text.clone().scatter(risky, "'" + text.gather(risky)) if len(risky) else text


class _Json:
    """One array, with an object a row."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write, self._started = write, False

    def add(self, table: FileTable, added: "pl.DataFrame") -> None:
        with _writing_as("JSON"):
            lines = _printable(table).hstack(added).write_ndjson().encode().rstrip(b"\n")
        if lines:
            self._write((b",\n" if self._started else b"[\n") + lines.replace(b"\n", b",\n"))
            self._started = True

    def finish(self) -> list[str]:
        self._write(b"\n]\n" if self._started else b"[]\n")
        return []


class _Parquet:
    """Polars cannot append to a file, so batches wait on disk and are then streamed into one."""

    def __init__(self, path: Path, folder: Path) -> None:
        self._path, self._folder = path, folder
        self._parts: list[Path] = []

    def add(self, table: FileTable, added: "pl.DataFrame") -> None:
        self._parts.append(self._folder / f"{len(self._parts)}.parquet")
        with _writing_as("Parquet"):
            table.verbatim().hstack(added).write_parquet(self._parts[-1], compression="lz4")

    def finish(self) -> list[str]:
        import polars as pl

        with _writing_as("Parquet"):
            parts = pl.scan_parquet(self._parts, glob=False, hive_partitioning=False)
            parts.sink_parquet(self._path)
        return []
