"""How names and levels are written in a rule, so that they read back as they were."""

import json
import re
from collections.abc import Iterable

KEYWORDS = frozenset(
    {"all", "and", "or", "not", "in", "is", "if", "then", "missing", "true", "false"}
)
BARE_NAME = re.compile(r"[^\W\d][\w.]*")
BARE_LEVEL = re.compile(r"\w[\w.]*")


def quoted(text: str) -> str:
    """A JSON string, with whatever cannot be seen written as an escape."""
    return json.dumps(text, ensure_ascii=not text.isprintable())


def written_name(name: str) -> str:
    return name if BARE_NAME.fullmatch(name) and name.lower() not in KEYWORDS else quoted(name)


def written_level(level: str) -> str:
    return level if BARE_LEVEL.fullmatch(level) and level.lower() not in KEYWORDS else quoted(level)


def usual_order(names: Iterable[str]) -> list[str]:
    """Names in the order in which they were met, unless they are an array's: x0, x1, ..."""
    met = list(dict.fromkeys(names))
    if all(re.fullmatch("x[0-9]{1,9}", name) for name in met):
        return sorted(met, key=lambda name: int(name[1:]))
    return met
