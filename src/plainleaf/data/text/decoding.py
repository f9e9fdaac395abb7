"""Bytes to text."""

import math
import os
from contextlib import suppress
from pathlib import Path

from plainleaf.atomic import PathLike
from plainleaf.errors import PlainleafError

MAX_TEXT_BYTES = 2**31
NOT_TEXT = "it is not text in UTF-8, UTF-16 or Windows-1252"


def encoding_of(raw: bytes) -> str | None:
    with suppress(UnicodeDecodeError):  # the usual case, spared a slow import
        raw.decode()
        return "utf_8"
    from charset_normalizer import from_bytes

    # All of `raw` must decode, but only one character is scored for looking like prose: tables do
    # not, and the score would reject a column of "£5" or take a UTF-8 "−3" for Windows-1252.
    best = from_bytes(
        raw,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    return None if best is None else best.encoding


def read_text(path: PathLike) -> str:
    """A whole file of rules, or a model."""
    try:
        with Path(path).expanduser().open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_TEXT_BYTES:
                raise PlainleafError(f"{path} is over the limit of {MAX_TEXT_BYTES:,} bytes.")
            raw = file.read()
    except OSError as error:
        raise PlainleafError(f"Cannot read {path}: {error.strerror}.") from error
    if (encoding := encoding_of(raw)) is None:
        raise PlainleafError(f"Cannot read {path}: {NOT_TEXT}. Save it as UTF-8.")
    return raw.decode(encoding).removeprefix("\ufeff")
