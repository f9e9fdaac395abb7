"""A path, gzip file or standard input as bytes, and those bytes as blocks of UTF-8."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from plainleaf.atomic import PathLike, remember_input
from plainleaf.data.files.limits import MAX_LINE_BYTES
from plainleaf.data.messages import reading_option
from plainleaf.data.text.decoding import NOT_TEXT, encoding_of
from plainleaf.errors import PlainleafError

BLOCK_BYTES = 4 << 20
STANDARD_INPUT = "-"


@dataclass
class Source:
    name: str  # for messages
    stream: io.BufferedReader | gzip.GzipFile  # unpacked
    raw: io.BufferedReader
    path: Path | None  # set if `stream` is simply this file, so that it can be opened again
    size: int | None
    notices: list[str] = field(default_factory=list)

    @property
    def share_read(self) -> float | None:
        return self.raw.tell() / self.size if self.size else None

    def starts_with(self, magic: bytes) -> bool:
        return self.stream.peek(len(magic)).startswith(magic)

    def seekable(self) -> Path | io.BytesIO:
        """For the formats that keep their index at the end."""
        return self.path or io.BytesIO(self.stream.read())


@contextmanager
def opened(path: PathLike) -> Iterator[Source]:
    from_input = path == STANDARD_INPUT
    name = "standard input" if from_input else os.fspath(path)
    try:
        with ExitStack() as stack:
            file = None if from_input else Path(path).expanduser()
            raw: Any = stack.enter_context(file.open("rb")) if file else sys.stdin.buffer
            remember_input(path, "data")
            if not hasattr(raw, "peek"):
                raw = io.BufferedReader(io.BytesIO(raw.read()))
            file = file if file and file.is_file() else None
            source = Source(name, raw, raw, file, file.stat().st_size if file else None)
            if source.starts_with(b"\x1f\x8b"):
                source.stream, source.path = stack.enter_context(gzip.GzipFile(fileobj=raw)), None
            yield source
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise PlainleafError(f"Cannot read {name}: the gzip data is damaged ({error}).") from error
    except OSError as error:
        raise PlainleafError(f"Cannot read {name}: {error.strerror or error}.") from error


def utf8_blocks(source: Source, encoding: str | None) -> Iterator[bytes]:
    """The text in blocks of about BLOCK_BYTES. ASCII is the same in every candidate encoding."""
    decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
    mark = codecs.BOM_UTF8
    try:
        for block in _raw_blocks(source):
            if decoder is None and not block.isascii():
                encoding = _announced_encoding(block, source)
                decoder = codecs.getincrementaldecoder(encoding)()
            yield (decoder.decode(block).encode() if decoder else block).removeprefix(mark)
            mark = b""
        if decoder:
            decoder.decode(b"", final=True)
    except UnicodeError as error:
        raise _undecodable(source, f"it is not all {encoding}") from error


def _raw_blocks(source: Source) -> Iterator[bytes]:
    stream = source.stream
    while block := stream.read(BLOCK_BYTES):
        block += stream.readline(MAX_LINE_BYTES)  # so that a block ends with a whole character
        if len(block) % 2 and source.starts_with(b"\0"):
            block += stream.read(1)  # the other half of a UTF-16 line end
        yield block


def _announced_encoding(block: bytes, source: Source) -> str:
    encoding = encoding_of(block)
    if encoding is None:
        raise _undecodable(source, NOT_TEXT)
    if encoding == "cp1252":
        source.notices.append(
            f"Read {Path(source.name).name} as Windows-1252. If letters look wrong, give "
            f"{reading_option('encoding')}."
        )
    return encoding


def _undecodable(source: Source, cause: str) -> PlainleafError:
    return PlainleafError(
        f"Cannot read {source.name}: {cause}. Name its encoding with {reading_option('encoding')}."
    )
