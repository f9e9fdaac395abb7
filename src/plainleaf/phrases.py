"""Small pieces of sentences, shared by every message and printout."""

from collections.abc import Sequence


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def in_words(items: Sequence[str], most: int = 6) -> str:
    """`a`, `a and b`, `a, b and c`, or the first few `and 7 more`."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def in_quotes(text: str | None) -> str:
    """A user's text in quotes, cut short if it is long."""
    return repr(text if text is None or len(text) <= 60 else text[:57] + "...")


def listed(names: Sequence[str], most: int = 12) -> str:
    """A user's names, each in quotes: `'a', 'b' and 'c'`."""
    return in_words([in_quotes(name) for name in names], most)
