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

from plainleaf.data.files.batches import FileTable, SmallText
from plainleaf.data.files.forks import polars_has_threads
from plainleaf.data.files.layout import HEAD_ROWS, Row, filled, find_layout, is_number, without_last
from plainleaf.data.files.read_options import ReadOptions
from plainleaf.data.files.records import find_dialect, whole_records
from plainleaf.data.files.sources import Source, unknown_kind, utf8_blocks
from plainleaf.data.messages import reading_option
from plainleaf.errors import PlainleafError
from plainleaf.phrases import counted, in_quotes

if TYPE_CHECKING:
    from plainleaf.data.files.large_text import BlockReader

SMALL_BYTES = 100_000  # Python reads this much in less time than Polars takes to import

_END_OF_FILE = b"\r\n\x1a"  # old Windows programs end a file with Ctrl-Z
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n|$)")
_JSON = re.compile(r'\s*\[?\s*\{\s*"')
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[\r\n]')


@dataclass(frozen=True)
class _Bytes:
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
        if "\0" in text[:100].partition("\n")[0] or _JSON.match(text):
            raise unknown_kind(source)
        declared = _SEPARATOR_LINE.match(text)
        self.dialect = find_dialect(text, options.delimiter or (declared and declared[1]))
        head = self.dialect.rows(text, 1, source.name, head_rows + 1)[bool(declared) :]
        if not options.header_row and self._has_row_names(head, text):
            head[0] = Row(head[0].line, ["", *head[0].cells])
        self._quotes_words = _quotes_words(head, text)
        layout = find_layout(head[:head_rows], options, source.name)
        source.notices += layout.notices
        self.names, self._head = layout.names, head[layout.start :]
        self._first_line = self._head[0].line if self._head else 1 + len(first.text)
        start = _line_start(first.text, self._first_line) if self._head else len(first.text)
        self._blocks = chain([replace(first, text=first.text[start:])], self._blocks)
        self._named = max(j + 1 for j, n in enumerate(self.names) if not n.startswith("Unnamed: "))
        self._ragged_rows = 0
        self._polars: BlockReader | None = None

    def _has_row_names(self, head: list[Row], text: str) -> bool:
        """R's write.table leaves the column of row names out of the header."""
        header, *rows = [row.cells for row in head if row.cells] or [[]]
        is_quoted = text.startswith('"') and '\n"' in text
        return (
            (is_quoted or (self.dialect.separator in "\t " and len(header) > 1))
            and {len(cells) for cells in rows} == {len(header) + 1}
            and len({cells[0] for cells in rows}) == len(rows)
            and any(cells[-1] for cells in rows)
            and any(map(is_number, rows[0]))
        )

    def batches(self, whole: bool) -> Iterator[FileTable]:
        """The rows block by block or, if `whole`, in one table."""
        line, tables = self._first_line, []
        for block in self._blocks:
            table = self._table(block, line, whole)
            table.delimiter, table.share_read = self.dialect.delimiter, block.share_read
            table.is_last = block.is_last
            table.erases_marks = self._quotes_words and b'"NA"' not in block.text
            if block.is_last and self._ragged_rows:
                done = "Padded" if self.options.ragged == "pad" else "Skipped"
                self.source.notices.append(f"{done} {counted(self._ragged_rows, 'ragged row')}.")
            line += _line_count(block.text)
            if whole:
                tables.append(table)
            else:
                yield table
        if whole:
            yield tables[0] if len(tables) == 1 else _joined(tables)

    def _table(self, block: _Bytes, line: int, whole: bool) -> FileTable:
        text = block.text.rstrip(_END_OF_FILE) if block.is_last else block.text
        skip_last = self.options.skip_last if block.is_last else None
        if self._quotes_words and b'"NA"' in text:  # a level, so the bare ones must go now
            mark = re.escape(self.dialect.separator)
            cell = rf'("(?:[^"]++|"")*+")|(?<![^\n{mark}])NA(?![^\r\n{mark}])'
            text = re.sub(cell.encode(), lambda match: match[1] or b'""', text)
        is_large = len(text) > SMALL_BYTES and polars_has_threads()
        if is_large and not skip_last and not self.dialect.padded and b"\n" in text:
            if self._polars is None:
                from plainleaf.data.files.large_text import BlockReader

                # Batches are written out again as text, so parsing their numbers would be waste.
                head = [row.cells for row in self._head] if whole else []
                self._polars = BlockReader(self.names, head, self.dialect.separator)
            if (regular := self._polars.regular_rows(text, line)) is not None:
                return regular
        rows = self.dialect.rows(text.decode(), line, self.source.name)
        table = SmallText(self.names, self._rectangular(without_last(rows, skip_last)))
        return _joined([table]) if is_large else table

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
            f"{self.source.name}, line {row.line:,}: a ragged row. It has "
            f"{counted(len(row.cells), 'cell')} where the header has {len(self.names):,}: "
            f"{in_quotes(self.dialect.separator.join(row.cells))}. "
            f"{remedy}, or leave such rows out with {reading_option('ragged', 'skip')}."
        )


def _joined(tables: list[FileTable]) -> FileTable:
    whole: FileTable
    lines = np.concatenate([np.asarray(table.lines, dtype=np.int64) for table in tables])
    if polars_has_threads():
        from plainleaf.data.files.large_text import joined

        whole = joined(tables, lines)
    else:
        rows = [cells for table in tables if isinstance(table, SmallText) for cells in table.rows]
        whole = SmallText(tables[0].names, list(map(Row, lines, rows)))
    whole.delimiter, whole.erases_marks = tables[0].delimiter, tables[0].erases_marks
    return whole


def _quotes_words(head: list[Row], text: str) -> bool:
    """R quotes every word, so that a bare NA is a missing value and not Namibia."""
    words = {cell for row in head for cell in row.cells if cell.isalpha()} - {
        "NA",
        "TRUE",
        "FALSE",
        "NaN",
        "Inf",
    }
    return bool(words) and all(f'"{word}"' in text for word in words)


def _line_count(text: bytes) -> int:
    raw = np.frombuffer(text, dtype=np.uint8)
    ends = raw == ord("\n")
    if b"\r" in text:
        ends |= (raw == ord("\r")) & ~np.append(ends[1:], False)
    return int(np.count_nonzero(ends))


def _with_last_marked(texts: Iterator[bytes], source: Source) -> Iterator[_Bytes]:
    """A short last block joins the one before, so that the file's last rows are seen together."""
    current, share = next(texts, b""), source.share_read
    for following in texts:
        if len(following) <= SMALL_BYTES or len(current) <= SMALL_BYTES:
            current += following
        else:
            yield _Bytes(current, False, share)
            current = following
        share = source.share_read
    yield _Bytes(current, True, share)


def _line_start(text: bytes, line: int) -> int:
    start = 0
    for match, _ in zip(_LINE.finditer(text), range(line - 1), strict=False):
        start = match.end()
    return start


def _first_lines(text: bytes, rows: int) -> str:
    """Text that holds at least this many whole rows, or all there are."""
    end = _line_start(text, rows + 2)
    return (text if b'"' in text[:end] else text[:end]).decode()
