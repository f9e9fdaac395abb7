"""Bytes to text."""

import math

from plainleaf.errors import PlainleafError

NOT_TEXT = "it is not text in UTF-8, UTF-16 or Windows-1252"


def encoding_of(raw: bytes) -> str | None:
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


def decoded(raw: bytes) -> str:
    """A whole small file, such as one of rules."""
    encoding = encoding_of(raw)
    if encoding is None:
        raise PlainleafError(f"{NOT_TEXT}. Save it as UTF-8.")
    return raw.decode(encoding).removeprefix("\ufeff")
