"""The grammar of a leaf: its value, then any label, figures and fallbacks."""

import re

from plainleaf.rules.statements import Figures, Rule, Value
from plainleaf.rules.tokens import END, Tokens
from plainleaf.rules.value_grammar import read_value

LABEL = re.compile(r"(?:leaf|rule|region|[lr])[ _]?[0-9]{1,9}\b", re.IGNORECASE)
_FIGURES = {
    "n": "n",
    "weight": "weight",
    "exposure": "weight",
    "mean": "mean",
    "rss": "deviance",
    "deviance": "deviance",
}
_CLOSING = {"(": ")", "[": "]"}


def read_leaf(tokens: Tokens, has_arrow: bool) -> Rule:
    """A rule without its conditions: `R1: 5.1 (n = 90, RSS = 42) [also x is missing]`."""
    label, value = _read_label(tokens), Value()
    if label:
        tokens.take_one((":", "=", "->"))
    is_only_described = label and tokens.peek() in (END, "else", "}", ",", *_CLOSING)
    if has_arrow and not is_only_described:
        value = read_value(tokens)
    figures: dict[str, float] = {}
    also: list[tuple[str, str]] = []

    def read_detail() -> None:
        nonlocal label
        if tokens.take("label", "="):
            label = tokens.level()
        elif found := _read_label(tokens):
            label = found
        else:
            _read_figure(tokens, figures)

    while True:
        if tokens.take("[", "also"):
            also += [case for own in tokens.listed(lambda: _read_also(tokens), "]") for case in own]
        elif opening := tokens.take_one(_CLOSING):
            tokens.listed(read_detail, _CLOSING[opening])
        elif has_arrow and (tokens.take(",") or tokens.peek() in _FIGURES):
            read_detail()
        else:
            break
    if figures and value.responses:
        raise tokens.error("the listed responses give this leaf's n and RSS; do not state them.", 0)
    return Rule(tokens.line, tokens.text, [], value, tuple(also), Figures(**figures), label)


def _read_label(tokens: Tokens) -> str:
    """`R1` or `Region 1`, if one comes next."""
    for count in (1, 2):
        if LABEL.fullmatch(text := " ".join(tokens.written[tokens.at : tokens.at + count])):
            tokens.at += len(text.split())
            return text
    return ""


def _read_figure(tokens: Tokens, figures: dict[str, float]) -> None:
    start, name = tokens.at, _FIGURES[tokens.expect_one(_FIGURES, "a figure such as n = 20")]
    tokens.expect_one(("=", ":"), "'='")
    number, word = tokens.number(), tokens.written[start]
    if name in figures:
        raise tokens.error(f"{word} is given twice.", start)
    if name == "n" and not number.is_integer():
        raise tokens.error("n counts rows, so it must be a whole number.", start)
    if name != "mean" and number < 0:
        raise tokens.error(f"{word} cannot be negative.", start)
    figures[name] = number


def _read_also(tokens: Tokens) -> list[tuple[str, str]]:
    """`g is missing or new`."""
    name, cases = tokens.name(), list[tuple[str, str]]()
    tokens.expect("is")
    while not cases or tokens.take("or"):
        cases.append((name, tokens.expect_one(("missing", "new"), "'missing' or 'new'")))
    return cases
