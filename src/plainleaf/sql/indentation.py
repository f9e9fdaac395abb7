"""Laying expressions out over lines."""

from collections.abc import Iterable, Sequence

# Stands for a line break until the end, so that indenting leaves one inside a quoted name alone.
# No name or level can hold it.
BREAK = "\0"
_LONGEST_CHAIN = 50


def case(branches: Iterable[tuple[str, str]], otherwise: str | None = None, of: str = "") -> str:
    """A flat CASE, one branch a line. With no branch, just `otherwise`."""
    lines = [f"WHEN {test} THEN {result}" for test, result in branches]
    if not lines:
        return otherwise or "NULL"
    if otherwise:
        lines.append(f"ELSE {otherwise}")
    return BREAK.join([f"CASE {of}".rstrip(), *lines]).replace(BREAK, f"{BREAK}  ") + f"{BREAK}END"


def joined(operator: str, tests: Sequence[str]) -> str:
    """Tests joined by AND or OR. Brackets keep a long chain within engines' limits on depth."""
    if len(tests) <= _LONGEST_CHAIN:
        return operator.join(tests)
    parts = (tests[k : k + _LONGEST_CHAIN] for k in range(0, len(tests), _LONGEST_CHAIN))
    return operator.join(f"({operator.join(part)})" for part in parts)


def indented(expression: str, spaces: int) -> str:
    """The finished text of an expression that starts this far into its line."""
    return expression.replace(BREAK, "\n" + " " * spaces)
