"""The short cut for a large, clean CSV file: its numbers are parsed as it is read.

Anything out of the ordinary gives None, and the file is then read as text like any other.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from plainleaf.arrays import Array
from plainleaf.data.files.batches import LargeText
from plainleaf.data.files.delimited import SMALL_BYTES, DelimitedFile, starting_lines
from plainleaf.data.files.read_options import ReadOptions
from plainleaf.data.text.conventions import decimal_marks_shown
from plainleaf.data.text.numerals import PLAIN
from plainleaf.errors import PlainleafError
from plainleaf.threads import parts, run_all, thread_count

if TYPE_CHECKING:
    import polars as pl

_BYTES_IN_CACHE = 1 << 18
_QUOTE, _LEADING_ZERO = "quote", "leading zero"


def read_plain(file: DelimitedFile) -> LargeText | None:
    path, size = file.source.path, file.source.size or 0
    if not path or size <= SMALL_BYTES or file.options != ReadOptions() or file.dialect.padded:
        return None
    if file.source.notices or any(len(row.cells) != len(file.names) for row in file.head):
        return None
    import polars as pl

    schema = dict(zip(file.names, _column_types(file), strict=True))
    version = _version(path)

    def read(**how: Any) -> "pl.DataFrame":
        separator, skipped = file.dialect.separator, file.first_line - 1
        return pl.read_csv(
            path, has_header=False, separator=separator, skip_lines=skipped, glob=False, **how
        )

    def as_text(name: str) -> "pl.Series":
        if not path.is_file() or _version(path) != version:
            raise PlainleafError(
                f"{file.source.name} has changed since it was read. Read it again."
            )
        return read(infer_schema=False, columns=[file.names.index(name)]).to_series()

    if set(schema.values()) <= {pl.String}:
        return None
    found = _search(path, size, file.dialect.separator)
    if _LEADING_ZERO in found:
        return None
    try:
        frame = read(schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if not len(frame) or frame.to_series(-1).has_nulls():  # perhaps a short row or a blank line
        return None
    table = LargeText(frame)
    table.lines = starting_lines(frame, file.first_line, _QUOTE in found)
    table.delimiter, table.as_text = file.dialect.delimiter, as_text
    return table


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def _column_types(file: DelimitedFile) -> list["type[pl.DataType]"]:
    import polars as pl

    rows = (row.cells for row in file.head)
    columns = [[cell for cell in cells if cell] for cells in zip(*rows, strict=True)]
    shown = [decimal_marks_shown(cells) for cells in columns]
    point_is_default = file.dialect.delimiter == "," and "," not in set().union(*shown)

    def column_type(cells: list[str], marks: set[str]) -> "type[pl.DataType]":
        if not cells or not all(map(PLAIN.fullmatch, cells)):
            return pl.String
        if all(cell.lstrip("-").isdecimal() for cell in cells):
            return pl.Int64
        return pl.Float64 if marks or point_is_default else pl.String

    return list(map(column_type, columns, shown))


def _search(path: Path, size: int, separator: str) -> set[str]:
    """Which of a quote and a leading zero the file may have."""

    def search(part: slice) -> set[str]:
        found: set[str] = set()
        with path.open("rb", buffering=0) as stream:
            for offset in range(part.start, part.stop, _BYTES_IN_CACHE):
                stream.seek(offset)
                text = stream.read(_BYTES_IN_CACHE + 3)
                if b'"' in text:
                    found.add(_QUOTE)
                if _has_leading_zero(np.frombuffer(text, dtype=np.uint8), separator):
                    return {_LEADING_ZERO}
        return found

    threads = thread_count(size / 8)
    return set().union(*run_all(search, parts(size, threads), threads))


def _has_leading_zero(text: Array, separator: str) -> bool:
    """Whether any cell may start like 007, which parsing would turn into 7."""
    before, zero, after = text[:-2], text[1:-1], text[2:]
    at_start = before <= ord(",")  # also line ends, spaces and quotes; no digit, point or minus
    if separator > ",":
        at_start |= before == ord(separator)
    found = at_start & (zero == ord("0")) & (after >= ord("0"))
    if not found.any():
        return False
    found &= (before != ord("+")) & (after <= ord("9"))  # not the exponent of 1e+05
    # Nor the hour of 2024-01-31 08:30. One that the piece's end cuts off is in the next piece too.
    following = np.flatnonzero(found) + 3
    cut_off = len(text) > _BYTES_IN_CACHE + 2
    following = following[following < len(text)] if cut_off else following
    return bool((np.take(text, following, mode="clip") != ord(":")).any())
