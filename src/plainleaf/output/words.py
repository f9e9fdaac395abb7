"""Small pieces of sentences."""

from collections.abc import Sequence


def in_words(names: Sequence[str], most: int = 6) -> str:
    """`a`, `a and b`, `a, b and c`, or the first few `and 7 more`."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
