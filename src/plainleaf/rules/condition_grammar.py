"""The grammar of conditions: `1 < x <= 2 and g in {a, b}`."""

from plainleaf.errors import PlainleafError
from plainleaf.rules.statements import Bound, Condition
from plainleaf.rules.tokens import Tokens

_DEEPEST_BRACKETS = 50
_COMPARISONS = frozenset({"<", "<=", ">", ">="})
_CLOSING = {"{": "}", "(": ")", "[": "]"}


def read_conditions(tokens: Tokens, depth: int = 0) -> list[Condition]:
    conditions: list[Condition] = []
    while not conditions or tokens.take_one(("and", ",")):
        if tokens.meant[tokens.at - 1] == ",":
            tokens.take("and")
        conditions += _read_group(tokens, depth)
        while tokens.peek() == "or":
            at = tokens.at
            tokens.at += 1
            name = conditions[0].name
            other = [Condition(name, present=False, missing=True)]
            other = other if tokens.take("missing") else _read_group(tokens, depth)
            either = _either(conditions[0], other[0]) if len(conditions + other) == 2 else None
            if either is None or tokens.peek() in ("and", ","):
                raise tokens.error(
                    "`or` joins only the levels or missing values of one column, and needs brackets"
                    " if the rule also has `and`: (x <= 3 or x is missing) and z > 1. For anything"
                    " else, write a separate rule for each case.",
                    at,
                )
            conditions = [either]
    return conditions


def _read_group(tokens: Tokens, depth: int) -> list[Condition]:
    if tokens.peek() != "(":
        return [_read_condition(tokens)]
    if depth == _DEEPEST_BRACKETS:
        raise tokens.error(f"brackets may be nested at most {_DEEPEST_BRACKETS} deep.")
    tokens.at += 1
    conditions = read_conditions(tokens, depth + 1)
    tokens.expect(")")
    return conditions


def _either(one: Condition, other: Condition) -> Condition | None:
    if one.name != other.name:
        return None
    if not (one.present and other.present):
        return (one if one.present else other)._replace(missing=True)
    if one.levels is None or other.levels is None or one.negated or other.negated:
        return None
    return one._replace(levels=one.levels + other.levels, missing=one.missing or other.missing)


def _read_condition(tokens: Tokens) -> Condition:
    start, numeral = tokens.at, tokens.numeral()
    first = numeral or tokens.name("a condition such as x <= 3")
    sign = tokens.take_one(_COMPARISONS)
    if sign is None and numeral:
        hint = " Write numbers without commas." if tokens.meant[start - 1] == "," else ""
        raise PlainleafError(f"{tokens.unexpected('<, <=, > or >=')}{hint}")
    if sign is None:
        return _read_membership(tokens, first)
    second = None if numeral else tokens.numeral()
    if second is None:
        second = tokens.name("a column's name" if numeral else "a number")
        if numeral or tokens.peek() in _COMPARISONS:
            return _read_name_second(tokens, Bound(first, len(sign) == 1), sign[0], second)
    bound = Bound(second, len(sign) == 1)
    return Condition(first, None, bound) if sign[0] == "<" else Condition(first, bound)


def _read_name_second(tokens: Tokens, first: Bound, direction: str, name: str) -> Condition:
    """The rest of `3 < x` or `1.5 < x <= 2.5`."""
    last = None
    if sign := tokens.take_one((direction, f"{direction}=")):
        last = Bound(tokens.numeral() or tokens.name("a number"), len(sign) == 1)
    return Condition(name, first, last) if direction == "<" else Condition(name, last, first)


def _read_membership(tokens: Tokens, name: str) -> Condition:
    if tokens.take("is", "not", "missing"):
        return Condition(name, missing=False)
    if tokens.take("is", "missing"):
        return Condition(name, present=False, missing=True)
    if (negated := tokens.take("not", "in")) or tokens.take("in"):
        return Condition(name, levels=read_levels(tokens), negated=negated)
    if (negated := tokens.take("is", "not") or tokens.take("!=")) or tokens.take_one(("is", "=")):
        return Condition(name, levels=(tokens.level(),), negated=negated)
    raise tokens.unexpected("a test such as <=, >, =, in or is")


def read_levels(tokens: Tokens) -> tuple[str, ...]:
    opening = tokens.expect_one(_CLOSING, "a set of levels such as {a, b}")
    return tuple(tokens.listed(tokens.level, _CLOSING[opening]))
