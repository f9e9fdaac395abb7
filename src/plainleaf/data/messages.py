"""Pieces of messages. One message serves Python and the command line, so it names both options."""

from collections.abc import Sequence


def reading_option(name: str, value: object = None) -> str:
    """`--skip-last 1 (skip_last=1 in plainleaf.read)`."""
    typed, passed = ("", "") if value is None else (f" {value!r}", repr(value))
    return f"--{name.replace('_', '-')}{typed} ({name}={passed} in plainleaf.read)"


def fit_option(name: str) -> str:
    return f"--{name} ({name}= in Python)"


def quoted(text: str | None) -> str:
    return repr(text if text is None or len(text) <= 60 else text[:57] + "...")


def listed(names: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(map(quoted, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
