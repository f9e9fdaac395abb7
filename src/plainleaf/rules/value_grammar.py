"""The grammar of what follows a rule's arrow: a number, a list of responses, or an equation."""

import math

from plainleaf.rules.statements import LevelTerm, SlopeTerm, Value
from plainleaf.rules.tokens import Tokens


def read_value(tokens: Tokens) -> Value:
    if tokens.take("mean"):
        tokens.expect("(")
        if tokens.peek() == ")":
            raise tokens.unexpected("at least one response")
        return Value(responses=tuple(tokens.listed(tokens.number, ")")))
    if not tokens.take("max", "("):
        return _read_sum(tokens, -math.inf)
    floor = tokens.number("the least value that the leaf may predict")
    tokens.expect(",")
    value = _read_sum(tokens, floor)
    tokens.expect(")")
    return value


def _read_sum(tokens: Tokens, floor: float) -> Value:
    constant, terms = tokens.number("a number or mean(...)"), list[SlopeTerm | LevelTerm]()
    while sign := tokens.take_one(("+", "-")):
        factor, start = -1.0 if sign == "-" else 1.0, tokens.at
        if tokens.numeral():
            tokens.at = start
            factor *= tokens.number()
            tokens.expect("*")
        term = _read_input(tokens, factor)
        if term.centre is term.low is term.high is None and tokens.take("{"):
            amounts = tokens.listed(lambda: _read_amount(tokens), "}")
            if len(dict(amounts)) < len(amounts):
                raise tokens.error("this term lists a level twice.", start)
            terms.append(LevelTerm(term.name, {level: factor * n for level, n in amounts}))
        else:
            terms.append(term)
    return Value(constant if terms else max(constant, floor), (), tuple(terms), floor)


def _read_amount(tokens: Tokens) -> tuple[str | None, float]:
    level = None if tokens.take("missing") else tokens.level()
    tokens.expect(":")
    return level, tokens.number()


def _read_input(tokens: Tokens, slope: float) -> SlopeTerm:
    """`x`, `clip(x, 1, 10)`, or either less a centre, in brackets."""
    centred, low, high, centre = tokens.take("("), None, None, None
    clipped = tokens.take("clip", "(")
    name = tokens.name()
    if clipped:
        low, high = _read_limit(tokens, "-", "inf"), _read_limit(tokens, "inf")
        tokens.expect(")")
    if centred:
        centre = _read_numeral(tokens) if tokens.take("-") else repr(-tokens.number("'-' or '+'"))
        tokens.expect(")")
    return SlopeTerm(name, slope, centre, low, high)


def _read_limit(tokens: Tokens, *unlimited: str) -> str | None:
    tokens.expect(",")
    return None if tokens.take(*unlimited) else _read_numeral(tokens)


def _read_numeral(tokens: Tokens) -> str:
    text = tokens.numeral()
    if text is None:
        raise tokens.unexpected("a number or a date")
    return text
