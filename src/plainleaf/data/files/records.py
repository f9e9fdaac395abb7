"""Delimited text as rows of cells, by Python's forgiving reader."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from plainleaf.data.files.layout import HEAD_ROWS, Row, filled
from plainleaf.data.files.limits import MAX_LINE_BYTES
from plainleaf.data.messages import reading_option
from plainleaf.data.text.numerals import numeral
from plainleaf.errors import PlainleafError

# A tie goes to the earlier one: cells often hold commas, and seldom tabs.
_DELIMITERS = "\t;|,"
_NO_DELIMITER = "\x1f"
_PADDED_QUOTE = re.compile(' +"')
_SPACED_NAMES = re.compile(r'"[^"]*"( "[^"]*")+[\r\n]')  # as R's write.table starts
_QUOTED = r'"(?:[^"]++|"")*+"'
# A quote opens a cell only at the cell's start; elsewhere it is text, as in: 5" pipe.
_IN_A_CELL = rf"[^{_DELIMITERS}\r\n]"
_WHOLE_ROWS = re.compile(
    rf'(?:(?:[^"\r\n]++|(?<={_IN_A_CELL})"|{_QUOTED})*+(?:\r\n?|\n))*+'.encode()
)


@dataclass(frozen=True)
class CsvDialect:
    delimiter: str | None  # None in a file of one column
    padded: bool = False  # spaces stand between a delimiter and an opening quote

    @property
    def separator(self) -> str:
        return self.delimiter or _NO_DELIMITER

    def rows(self, text: str, first_line: int, file: str, most: int | None = None) -> list[Row]:
        try:
            return list(islice(self._parsed(text, first_line, file), most))
        except PlainleafError:
            # The strict reader catches a quote that swallows rows, but also "a" ,b.
            spaces = rf" +(?=[{re.escape(self.separator)}\r\n]|$)"
            tidy = re.sub(rf"({_QUOTED})(?:{spaces})?", r"\1", text)
            return list(islice(self._parsed(tidy, first_line, file), most))

    def _parsed(self, text: str, first_line: int, file: str) -> Iterator[Row]:
        reader = _reader(io.StringIO(text, newline=""), self.separator, self.padded, strict=True)
        line = first_line
        try:
            for cells in reader:
                yield Row(line, cells)
                line = first_line + reader.line_num
        except csv.Error as error:
            raise PlainleafError(
                f"{file}, line {line:,}: a quoted cell is not closed properly ({error}). "
                f'Write a quote inside a cell as "", or check {reading_option("delimiter")}.'
            ) from None


def find_dialect(text: str, delimiter: str | None) -> CsvDialect:
    """The delimiter that gives the most rows one and the same number of cells."""
    lines = list(islice(io.StringIO(text[: 1 << 20], newline=""), HEAD_ROWS))
    if delimiter is None and _SPACED_NAMES.match(text):
        delimiter = " "
    if delimiter is None:
        scores = {each: _agreement(lines, each) for each in _DELIMITERS}
        best = max(scores, key=lambda each: scores[each])
        delimiter = best if scores[best] else None
    if delimiter is None and len(lines) > 1 and lines[1].startswith("1 "):
        delimiter = " " if _agreement(lines[1:], " ") == len(lines) - 1 > 1 else None  # R, unquoted
    rows = _reader(lines, delimiter or _NO_DELIMITER)
    padded = any(_PADDED_QUOTE.match(cell) for cells in rows for cell in cells)
    return CsvDialect(delimiter, padded or delimiter == " ")


def _reader(
    lines: Iterable[str], delimiter: str, padded: bool = False, strict: bool = False
) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_BYTES))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=strict)


def _agreement(lines: Sequence[str], delimiter: str) -> int:
    if not any(delimiter in line for line in lines):
        return 0
    rows = [cells for cells in _reader(lines, delimiter, padded=True) if filled(cells)]
    split = [cells for cells in rows if len(cells) > 1]
    if not split:
        return 0
    if len(rows[0]) == 1 and all(numeral(delimiter.join(cells).strip()) for cells in split):
        return 0  # one column of numbers such as 1,5
    count = Counter(map(len, split)).most_common(1)[0][1]
    return count if len(rows[0]) > 1 or count > 1 else 0


def whole_records(blocks: Iterable[bytes], file: str) -> Iterator[bytes]:
    """The same bytes, cut only where a row ends."""
    rest = b""
    for block in blocks:
        block = rest + block
        end = _last_row_end(block)
        rest = block[end:]
        if len(rest) > MAX_LINE_BYTES:
            raise PlainleafError(
                f"Cannot read {file}: a line is longer than the limit of "
                f"{MAX_LINE_BYTES >> 20} MB, or a quote is never closed."
            )
        if end:
            yield block[:end]
    if rest:
        yield rest


def _last_row_end(block: bytes) -> int:
    end = block.rfind(b"\n" if b"\n" in block else b"\r") + 1
    if b'"' not in block or block.count(b'"', 0, end) % 2 == 0:
        return end
    rows = _WHOLE_ROWS.match(block, 0, end)
    return rows.end() if rows else 0
