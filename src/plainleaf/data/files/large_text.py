"""Large delimited text, read and held by Polars."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from plainleaf.arrays import Array, Floats, Ints
from plainleaf.data.columns import Column, Origin
from plainleaf.data.files.batches import FileTable
from plainleaf.data.series import nameless, polars_labels
from plainleaf.data.text.conventions import decimal_marks_shown
from plainleaf.data.text.numerals import LEADING_ZERO, MISSING_MARKS, PLAIN, is_missing_mark
from plainleaf.threads import thread_count


@dataclass(frozen=True)
class Block:
    """Some rows. Their text is kept, since a column parsed as numbers may be wanted as written."""

    parsed: pl.DataFrame
    text: bytes = b""
    separator: str = ","
    decimal: str = "."

    @cached_property
    def strings(self) -> pl.DataFrame:
        schema = dict.fromkeys(self.parsed.columns, pl.String)
        return pl.read_csv(self.text, has_header=False, separator=self.separator, schema=schema)

    def cells(self, position: int) -> pl.Series:
        is_text = self.parsed.dtypes[position] == pl.String
        cells = nameless((self.parsed if is_text else self.strings).to_series(position))
        return cells.replace("", None) if b'""' in self.text else cells

    def numbers(self, position: int, decimal: str | None) -> pl.Series | None:
        """The column, if each cell is missing or holds only digits, a sign and this mark."""
        parsed = nameless(self.parsed.to_series(position))
        if parsed.dtype.is_integer() or (parsed.dtype.is_float() and decimal == self.decimal):
            return parsed.cast(pl.Float64)
        text = self.cells(position)
        if decimal == ",":
            if text.str.contains(".", literal=True).any():
                return None
            text = text.str.replace(",", ".", literal=True)
        numbers = text.cast(pl.Float64 if decimal else pl.Int64, strict=False)
        if numbers.null_count() > text.null_count():
            unread = text.filter(numbers.is_null()).drop_nulls().str.strip_chars()
            if not unread.str.to_lowercase().is_in(list(MISSING_MARKS)).all():
                return None
        if 2 * text.str.contains(f"^{LEADING_ZERO.pattern}").sum() > (
            len(text) / 2 if decimal else 0
        ):
            return None  # perhaps codes
        return numbers.cast(pl.Float64)


class LargeText(FileTable):
    reads_in_bulk = True

    def __init__(self, blocks: list[Block], lines: Ints) -> None:
        super().__init__(blocks[0].parsed.columns, len(lines))
        self.blocks, self.lines = blocks, lines
        self.threads = thread_count(len(self) * len(self.names))

    def _keep(self, rows: Array) -> None:
        self.blocks = [Block(self.verbatim()[rows])]

    def _text_at(self, position: int) -> pl.Series:
        return pl.concat([block.cells(position) for block in self.blocks])

    def _column_at(self, position: int) -> Column:
        return polars_labels(self._text_at(position), Origin.CELLS)

    def cells(self, name: str, rows: Array | Sequence[int]) -> list[str | None]:
        starts = np.cumsum([0, *(len(block.parsed) for block in self.blocks)])
        owners = (np.searchsorted(starts, rows, side="right") - 1).tolist()
        text = {k: self.blocks[k].cells(self.position(name)) for k in set(owners)}
        return [text[k][int(row - starts[k])] for k, row in zip(owners, rows, strict=True)]

    def plain_numbers(self, name: str, decimal: str | None) -> Floats | None:
        parts = []
        for block in self.blocks:
            if (part := block.numbers(self.position(name), decimal)) is None:
                return None
            parts.append(part)
        numbers = pl.concat(parts)
        return numbers.to_numpy() if numbers.null_count() < len(numbers) else None

    def verbatim(self) -> pl.DataFrame:
        return pl.DataFrame({name: self._text_at(j) for j, name in enumerate(self.names)})


class BlockReader:
    """Columns that are plain numbers in the `head` rows are parsed on the way in, for speed."""

    def __init__(self, names: Sequence[str], head: Sequence[Sequence[str]], separator: str) -> None:
        self._separator = separator
        self._as_text = dict.fromkeys(names, pl.String)
        self._types: dict[str, type[pl.DataType]] = dict(self._as_text)
        self._missing: dict[str, str] = {}
        marks = decimal_marks_shown([cell for cells in head for cell in cells])
        self._decimal = "," if marks == {","} else "."
        for name, cells in zip(names, zip(*head, strict=False), strict=False):
            numbers = [cell for cell in cells if not is_missing_mark(cell)]
            if numbers and all(
                PLAIN.fullmatch(n.replace(self._decimal, ".")) and not LEADING_ZERO.match(n)
                for n in numbers
            ):
                self._types[name] = pl.Float64 if self._decimal in "".join(numbers) else pl.Int64
                if mark := next((cell for cell in cells if cell and is_missing_mark(cell)), None):
                    self._missing[name] = mark

    def regular_rows(self, text: bytes, first_line: int) -> LargeText | None:
        """The rows, or None if any needs the care of Python's reader."""
        frame = self._with_numbers(text) if self._may_parse_numbers(text) else None
        try:
            if frame is None:
                frame = pl.read_csv(
                    text, has_header=False, separator=self._separator, schema=self._as_text
                )
        except (pl.exceptions.PolarsError, OSError):
            return None
        # Polars pads a short row or a blank line in silence; too few delimiters give it away.
        if frame.to_series(-1).has_nulls():
            count = text.count(self._separator.encode())
            if b'"' in text:
                count -= int(_occurrences(frame, self._separator).sum())
            if count != len(frame) * (frame.width - 1):
                return None
        lines = np.arange(first_line, first_line + len(frame))
        if b'"' in text:
            lines[1:] += np.cumsum(_occurrences(frame, "\n"))[:-1]
        return LargeText([Block(frame, text, self._separator, self._decimal)], lines)

    def _may_parse_numbers(self, text: bytes) -> bool:
        """Parsing would turn the code 007 into 7, and take 1.234 for 1,234."""
        if self._types == self._as_text or (self._decimal == "," and b"." in text):
            return False
        if pl.Int64 not in self._types.values():
            return True
        raw = np.frombuffer(text, dtype=np.uint8)
        before, zero, after = raw[:-2], raw[1:-1], raw[2:]
        starts_cell = (
            (before == ord(self._separator)) | (before == ord("\n")) | (before == ord('"'))
        )
        padded = starts_cell & (zero == ord("0")) & (after >= ord("0")) & (after <= ord("9"))
        return not (padded.any() or (text[:1] == b"0" and text[1:2].isdigit()))

    def _with_numbers(self, text: bytes) -> pl.DataFrame | None:
        try:
            return pl.read_csv(
                text,
                has_header=False,
                separator=self._separator,
                schema=self._types,
                null_values=self._missing or None,
                decimal_comma=self._decimal == ",",
            )
        except (pl.exceptions.PolarsError, OSError):
            return None


def joined(batches: Sequence[FileTable], lines: Ints) -> LargeText:
    blocks = []
    for batch in batches:
        blocks += batch.blocks if isinstance(batch, LargeText) else [Block(batch.verbatim())]
    return LargeText(blocks, lines)


def _occurrences(frame: pl.DataFrame, character: str) -> Ints:
    """How often each row has a character inside its cells."""
    counts = np.zeros(len(frame), dtype=np.int64)
    for column in frame:
        if column.dtype == pl.String:
            found = nameless(column).str.count_matches(character, literal=True)
            counts += found.fill_null(0).to_numpy()
    return counts
