"""The grammar of rules text: one rule or one directive a line."""

import re
from collections.abc import Callable
from typing import Any

from plainleaf.data.files.read_options import CHOICES
from plainleaf.data.predictors import Kind, Predictor, Spelling
from plainleaf.errors import PlainleafError
from plainleaf.rules.statements import Bound, Condition, Rule, RuleSet, Value
from plainleaf.rules.tokens import END, Tokens, error_on
from plainleaf.rules.value_grammar import read_value
from plainleaf.tree.losses import FAMILIES, Loss

MAX_LINES = 2_000_000
_DEEPEST_BRACKETS = 50
_COMPARISONS = frozenset({"<", "<=", ">", ">="})
_LABEL = re.compile(r"\s*(?:leaf|rule|region|[lr]) ?[0-9]+\s*:", re.IGNORECASE)
_ROLES = ("target", "weights", "exposure")
_DIRECTIVES = ("training", *_ROLES, "loss", "predictors", "column")


def parse(text: str) -> RuleSet:
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"), maxsplit=MAX_LINES)
    if len(lines) > MAX_LINES:
        raise PlainleafError(f"The rules are over the limit of {MAX_LINES:,} lines.")
    rule_set, stated = RuleSet(), set[str]()
    for number, line in enumerate(lines, start=1):
        tokens = Tokens(number, line)
        if label := _LABEL.match(line):
            tokens.at = len(Tokens(number, label[0]).written)
        elif tokens.peek(1) == ":":
            _read_directive(tokens, rule_set, stated)
            continue
        if tokens.written:
            rule_set.rules.append(_read_rule(tokens))
    if not rule_set.rules:
        raise PlainleafError("There are no rules. Write one leaf a line, such as: x <= 45 -> 15")
    if "exposure" in rule_set.roles and not rule_set.loss.link.is_log:
        raise PlainleafError("`exposure:` needs a line such as `loss: poisson`.")
    return rule_set


def _read_rule(tokens: Tokens) -> Rule:
    tokens.take("if")
    conditions = [] if tokens.take("all") else _read_conditions(tokens)
    has_value = tokens.take("->")
    value = read_value(tokens) if has_value else Value()
    also: list[tuple[str, str]] = []
    if tokens.take("[", "also"):
        also = [each for own in tokens.listed(lambda: _read_fallback(tokens), "]") for each in own]
    if tokens.peek() != END:
        raise tokens.unexpected("the end of the line" if has_value else "'and' or '->'")
    return Rule(tokens.line, tokens.text, conditions, value, tuple(also))


def _read_fallback(tokens: Tokens) -> list[tuple[str, str]]:
    """`g is missing or new`."""
    name, cases = tokens.name(), list[tuple[str, str]]()
    tokens.expect("is")
    while not cases or tokens.take("or"):
        cases.append((name, tokens.expect_one(("missing", "new"), "'missing' or 'new'")))
    return cases


def _read_conditions(tokens: Tokens, depth: int = 0) -> list[Condition]:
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
                    "`or` joins levels or missing values of one column, in brackets beside `and`:"
                    " (x <= 3 or x is missing). Otherwise write one rule for each leaf.",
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
    conditions = _read_conditions(tokens, depth + 1)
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
        return Condition(name, levels=_read_levels(tokens), negated=negated)
    if (negated := tokens.take("is", "not") or tokens.take("!=")) or tokens.take_one(("is", "=")):
        return Condition(name, levels=(tokens.level(),), negated=negated)
    raise tokens.unexpected("a test such as <=, >, =, in or is")


def _read_levels(tokens: Tokens) -> tuple[str, ...]:
    tokens.expect("{")
    return tuple(tokens.listed(tokens.level, "}"))


def _read_directive(tokens: Tokens, rule_set: RuleSet, stated: set[str]) -> None:
    directive = tokens.expect_one(_DIRECTIVES, f"one of {', '.join(_DIRECTIVES)} before the colon")
    if directive in stated - {"training", "column"}:
        raise error_on(tokens.line, f"`{directive}:` is given twice.")
    stated.add(directive)
    tokens.expect(":")
    if directive == "training":
        rule_set.training.append(Rule(tokens.line, tokens.text, _read_conditions(tokens)))
    elif directive == "predictors":
        rule_set.order = tokens.listed(tokens.name, END)
    elif directive == "column":
        for column in _read_columns(tokens):
            if rule_set.declared.setdefault(column.name, column) is not column:
                raise error_on(tokens.line, f"the column {column.name!r} is declared twice.")
    elif directive == "loss":
        rule_set.loss = _read_loss(tokens)
    else:
        rule_set.roles[directive] = tokens.name()
    if tokens.peek() != END:
        raise tokens.unexpected("the end of the line")


def _read_loss(tokens: Tokens) -> Loss:
    name = tokens.expect_one(FAMILIES, "squared, poisson, gamma or tweedie")
    if FAMILIES[name].power is not None:
        return Loss.named(name)
    power = tokens.number("a power between 1 and 2")
    if not 1 < power < 2:
        raise tokens.error("the power must lie between 1 and 2.", tokens.at - 1)
    return Loss(name, power)


def _read_columns(tokens: Tokens) -> list[Predictor]:
    """`size is ordered {S, M, L}`, then how its text is read: `, missing {"-999"}`."""
    names = tokens.listed(tokens.name, "is")
    kind = tokens.expect_one(set(Kind), f"one of {', '.join(Kind)}")
    has_levels = kind == Kind.ORDERED or (kind == Kind.CATEGORICAL and tokens.peek() == "{")
    levels = _read_levels(tokens) if has_levels else ()
    if len(set(levels)) < len(levels):
        raise error_on(tokens.line, "a level is listed twice.")
    readers: dict[str, Callable[[], Any]] = {
        "missing": lambda: _read_levels(tokens),
        "first_year": lambda: int(tokens.number("a year")),
    }
    spelling = {}
    while tokens.take(","):
        option = tokens.expect_one(vars(Spelling()), "a reading option such as decimal or missing")
        at, spelling[option] = tokens.at, readers.get(option, tokens.level)()
        if option in CHOICES and spelling[option] not in CHOICES[option]:
            raise tokens.error(f"{option} must be one of {CHOICES[option]}.", at)
    return [Predictor(name, Kind(kind), levels, Spelling(**spelling)) for name in names]
