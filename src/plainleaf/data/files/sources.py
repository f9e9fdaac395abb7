"""A path, archive or standard input as bytes, and those bytes as blocks of UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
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
from plainleaf.data.text.decoding import encoding_of
from plainleaf.errors import PlainleafError
from plainleaf.phrases import listed

BLOCK_BYTES = 4 << 20
ZIP = rb"PK\x03\x04"
_COMPRESSIONS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY&SY": bz2, rb"\xfd7zXZ": lzma}


@dataclass
class Source:
    name: str  # for messages
    stream: Any  # unpacked
    raw: io.BufferedReader
    path: Path | None  # set if `stream` is simply this file, so that it can be opened again
    size: int | None
    notices: list[str] = field(default_factory=list)

    @property
    def share_read(self) -> float | None:
        return self.raw.tell() / self.size if self.size else None

    def starts_with(self, pattern: bytes) -> bool:
        return re.match(pattern, self.stream.peek(64), re.DOTALL) is not None

    def seekable(self) -> Path | io.BytesIO:
        """For the formats that keep their index at the end."""
        return self.path or io.BytesIO(self.stream.read())


@contextmanager
def opened(path: PathLike) -> Iterator[Source]:
    name = "standard input" if path == "-" else os.fspath(path)
    try:
        with ExitStack() as stack:
            file = None if path == "-" else Path(path).expanduser()
            raw: Any = stack.enter_context(file.open("rb")) if file else sys.stdin.buffer
            remember_input(path, "data")
            if not hasattr(raw, "peek"):
                raw = io.BufferedReader(io.BytesIO(raw.read()))
            file = file if file and file.is_file() else None
            source = Source(name, raw, raw, file, file.stat().st_size if file else None)
            if source.starts_with(ZIP):
                _unzip(source, stack)
            for magic, library in _COMPRESSIONS.items():
                if source.starts_with(magic):
                    source.stream, source.path = (
                        stack.enter_context(library.open(source.stream)),
                        None,
                    )
            yield source
    except (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError) as error:
        raise PlainleafError(
            f"Cannot read {name}: the packed data is damaged ({error})."
        ) from error
    except OSError as error:
        raise PlainleafError(f"Cannot read {name}: {error.strerror or error}.") from error


def _unzip(source: Source, stack: ExitStack) -> None:
    """Go on with the archive's one file. A workbook, which is an archive too, stays whole."""
    from zipfile import BadZipFile, ZipFile

    @stack.push
    def explain(_kind: object, error: BaseException | None, _trace: object) -> None:
        if isinstance(error, BadZipFile):  # a wrong checksum shows only at the end
            raise PlainleafError(f"Cannot read {source.name}: the zip data is damaged ({error}).")

    file = source.stream if source.path else io.BufferedReader(io.BytesIO(source.stream.read()))
    archive = stack.enter_context(ZipFile(file))
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(__MACOSX|\.)", name)]
    if {"[Content_Types].xml", "mimetype"} & set(names):
        file.seek(0)
        source.stream = file
        return
    if len(names) != 1:
        raise PlainleafError(
            f"{source.name} holds {listed(names) or 'no files'}. Unpack it, and give one file."
        )
    try:
        source.stream, source.path = archive.open(names[0]), None
    except RuntimeError as error:  # a password, or a rare method of packing
        raise PlainleafError(f"Cannot read {source.name}: {error}. Unpack it first.") from error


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
        raise PlainleafError(
            f"Cannot read {source.name}: it is not all {encoding} text. Save it as UTF-8, or name "
            f"its encoding with {reading_option('encoding')}."
        ) from error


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
        raise unknown_kind(source)
    if encoding == "cp1252":
        source.notices.append(
            f"Read {Path(source.name).name} as Windows-1252. If letters look wrong, give "
            f"{reading_option('encoding')}."
        )
    return encoding


def unknown_kind(source: Source) -> PlainleafError:
    return PlainleafError(
        f"Cannot read {source.name}: it is not a kind of file that plainleaf knows. Save it as "
        f"CSV, xlsx or Parquet. If it is CSV already, give its {reading_option('encoding')}."
    )
