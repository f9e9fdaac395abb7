"""Pieces of messages. One message serves Python and the command line, so it names both options."""


def reading_option(name: str, value: object = None) -> str:
    """`--skip-last 1 (skip_last=1 in plainleaf.read)`."""
    typed, passed = ("", "") if value is None else (f" {value!r}", repr(value))
    return f"--{name.replace('_', '-')}{typed} ({name}={passed} in plainleaf.read)"


def fit_option(name: str) -> str:
    return f"--{name} ({name}= in Python)"
