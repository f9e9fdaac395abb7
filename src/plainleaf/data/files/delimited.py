"""Delimited text, a block at a time.

Polars reads each large block whose rows are regular. Python's reader takes every other block, and
is the one that tolerates or reports an irregular row.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from plainleaf.arrays import Ints
from plainleaf.data.files.batches import FileTable, LargeText, SmallText
from plainleaf.data.files.layout import HEAD_ROWS, Row, filled, find_layout, without_last
from plainleaf.data.files.read_options import ReadOptions
from plainleaf.data.files.records import find_dialect, whole_records
from plainleaf.data.files.sources import Source, utf8_blocks
from plainleaf.data.frames import nameless
from plainleaf.data.messages import reading_option
from plainleaf.errors import PlainleafError
from plainleaf.phrases import counted, in_quotes

if TYPE_CHECKING:
    import polars as pl

SMALL_BYTES = 100_000  # Python reads this much in less time than Polars takes to import

_END_OF_FILE = b"\r\n\x1a"  # old Windows programs end a file with Ctrl-Z
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n|$)")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[\r\n]')


@dataclass(frozen=True)
class _Block:
    text: bytes
    is_last: bool
    share_read: float | None


class DelimitedFile:
    """Reads the header at once; the rows come from `batches`."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self._blocks = _with_last_marked(
            whole_records(utf8_blocks(source, options.encoding), source.name), source
        )
        first = next(self._blocks)
        head_rows = HEAD_ROWS + (options.header_row or 0) + (options.skip_first or 0)
        text = _first_lines(first.text, head_rows)
        if "\0" in text[:100].partition("\n")[0]:
            raise PlainleafError(
                f"Cannot read {source.name}: it is not CSV, xlsx or Parquet. If it is UTF-16 text "
                f"with no byte-order mark, give {reading_option('encoding', 'utf-16-le')}."
            )
        declared = _SEPARATOR_LINE.match(text)
        self.dialect = find_dialect(text, options.delimiter or (declared and declared[1]))
        head = self.dialect.rows(text, 1, source.name, head_rows + 1)[bool(declared) :]
        layout = find_layout(head[:head_rows], options, source.name)
        source.notices += layout.notices
        self.names, self.head = layout.names, head[layout.start :]
        self.first_line = self.head[0].line if self.head else 1 + len(first.text)
        start = _line_start(first.text, self.first_line) if self.head else len(first.text)
        self._blocks = chain([replace(first, text=first.text[start:])], self._blocks)
        self._named = max(j + 1 for j, n in enumerate(self.names) if not n.startswith("Unnamed: "))
        self._ragged_rows = 0

    def batches(self) -> Iterator[FileTable]:
        line = self.first_line
        for block in self._blocks:
            text = block.text.rstrip(_END_OF_FILE) if block.is_last else block.text
            skip_last = self.options.skip_last if block.is_last else None
            table: FileTable
            if not skip_last and (frame := self._regular_rows(text)) is not None:
                table = LargeText(frame)
                lines = starting_lines(frame, line, has_quotes=b'"' in text)
                table.lines, line = lines[:-1], int(lines[-1])
            else:
                rows = self.dialect.rows(text.decode(), line, self.source.name)
                rows = self._rectangular(without_last(rows, skip_last))
                table = SmallText(self.names, [row.cells for row in rows])
                table.lines = [row.line for row in rows]
                line += text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n")
            if len(text) > SMALL_BYTES and isinstance(table, SmallText):
                table = joined([table])
            table.delimiter, table.share_read = self.dialect.delimiter, block.share_read
            if block.is_last and self._ragged_rows:
                done = "Padded" if self.options.ragged == "pad" else "Skipped"
                self.source.notices.append(f"{done} {counted(self._ragged_rows, 'ragged row')}.")
            table.is_last = block.is_last
            yield table

    def _regular_rows(self, text: bytes) -> "pl.DataFrame | None":
        if len(text) <= SMALL_BYTES or self.dialect.padded or b"\n" not in text:
            return None
        import polars as pl

        separator = self.dialect.separator
        schema = dict.fromkeys(self.names, pl.String)
        try:
            frame = pl.read_csv(text, has_header=False, separator=separator, schema=schema)
        except (pl.exceptions.PolarsError, OSError):
            return None
        # Polars pads a short row or a blank line in silence; too few delimiters give it away.
        if frame.to_series(-1).has_nulls():
            count = text.count(separator.encode())
            if b'"' in text:
                count -= int(_occurrences(frame, separator).sum())
            if count != len(frame) * (frame.width - 1):
                return None
        if b'""' not in text:
            return frame
        return pl.DataFrame({each.name: nameless(each).replace("", None) for each in frame})

    def _rectangular(self, rows: list[Row]) -> list[Row]:
        """Every row at the header's width. Empty cells beyond the named columns do not count."""
        width, kept = len(self.names), []
        for row in rows:
            if len(row.cells) == width:
                kept.append(row)
                continue
            if width > 1 and len(row.cells) <= 1 and not filled(row.cells):
                continue  # a blank line; in a file of one column, that is a missing value
            too_long = bool(filled(row.cells[width:]))
            if too_long or (len(row.cells) < self._named and filled(row.cells)):
                self._ragged_rows += 1
                if self.options.ragged == "skip":
                    continue
                if too_long or self.options.ragged != "pad":
                    raise self._ragged(row, too_long)
            kept.append(Row(row.line, [*row.cells, *[""] * width][:width]))
        return kept

    def _ragged(self, row: Row, too_long: bool) -> PlainleafError:
        remedy = (
            f"Put quotes around a cell that holds {self.dialect.separator!r}, check "
            f"{reading_option('delimiter')} and {reading_option('header_row')}"
            if too_long
            else f"Fill short rows with missing values by {reading_option('ragged', 'pad')}, "
            f"drop notes below the table with {reading_option('skip_last')}"
        )
        return PlainleafError(
            f"{self.source.name}, line {row.line:,}: a ragged row, with "
            f"{counted(len(row.cells), 'cell')} where the header has {len(self.names):,}: "
            f"{in_quotes(self.dialect.separator.join(row.cells))}. "
            f"{remedy}, or leave such rows out with {reading_option('ragged', 'skip')}."
        )


def joined(batches: list[FileTable]) -> LargeText:
    import polars as pl

    whole = LargeText(pl.concat([batch.verbatim() for batch in batches]))
    whole.lines = np.concatenate([np.asarray(batch.lines, dtype=np.int64) for batch in batches])
    whole.delimiter = batches[0].delimiter
    return whole


def starting_lines(frame: "pl.DataFrame", first: int, has_quotes: bool) -> Ints:
    """The line on which each row starts, and then the line after the last row."""
    lines = np.arange(first, first + len(frame) + 1)
    if has_quotes:
        lines[1:] += np.cumsum(_occurrences(frame, "\n"))
    return lines


def _occurrences(frame: "pl.DataFrame", character: str) -> Ints:
    """How often each row has a character inside its cells."""
    counts = np.zeros(len(frame), dtype=np.int64)
    for column in frame:
        if not column.dtype.is_numeric():
            found = nameless(column).str.count_matches(character, literal=True)
            counts += found.fill_null(0).to_numpy()
    return counts


def _with_last_marked(texts: Iterator[bytes], source: Source) -> Iterator[_Block]:
    """A short last block joins the one before, so that the file's last rows are seen together."""
    current, share = next(texts, b""), source.share_read
    for following in texts:
        if len(following) <= SMALL_BYTES or len(current) <= SMALL_BYTES:
            current += following
        else:
            yield _Block(current, False, share)
            current = following
        share = source.share_read
    yield _Block(current, True, share)


def _line_start(text: bytes, line: int) -> int:
    start = 0
    for match, _ in zip(_LINE.finditer(text), range(line - 1), strict=False):
        start = match.end()
    return start


def _first_lines(text: bytes, rows: int) -> str:
    """Text that holds at least this many whole rows, or all there are."""
    end = _line_start(text, rows + 2)
    return (text if b'"' in text[:end] else text[:end]).decode()
