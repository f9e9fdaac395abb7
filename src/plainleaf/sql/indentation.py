"""Laying expressions out over lines."""

from collections.abc import Iterable

# Stands for a line break until the end, so that indenting leaves one inside a quoted name alone.
# No name or level can hold it.
BREAK = "\0"


def case(branches: Iterable[tuple[str, str]], otherwise: str | None = None, of: str = "") -> str:
    """A flat CASE, one branch a line. With no branch, just `otherwise`."""
    lines = [f"WHEN {test} THEN {result}" for test, result in branches]
    if not lines:
        return otherwise or "NULL"
    if otherwise:
        lines.append(f"ELSE {otherwise}")
    return BREAK.join([f"CASE {of}".rstrip(), *lines]).replace(BREAK, f"{BREAK}  ") + f"{BREAK}END"


def indented(expression: str, spaces: int) -> str:
    """The finished text of an expression that starts this far into its line."""
    return expression.replace(BREAK, "\n" + " " * spaces)
