"""The lines that are not rules, such as `target: price`."""

import re
from collections.abc import Callable
from typing import Any

from plainleaf.data.files.read_options import CHOICES
from plainleaf.data.predictors import Kind, Predictor, Spelling
from plainleaf.rules.condition_grammar import read_conditions, read_levels
from plainleaf.rules.statements import Rule, RuleSet
from plainleaf.rules.tokens import END, Tokens, error_on
from plainleaf.tree.losses import FAMILIES, Loss

ROLES = ("target", "weights", "exposure", "offset")
_NAMES = ("training", *ROLES, "loss", "predictors", "column", "depths", "precision")
DIRECTIVE = re.compile(rf"\s*(?:{'|'.join(_NAMES)})\s*:")


def read_directive(tokens: Tokens, rule_set: RuleSet) -> None:
    directive = tokens.expect_one(_NAMES, f"one of {', '.join(_NAMES)} before the colon")
    if directive in rule_set.directives - {"training", "column"}:
        raise error_on(tokens.line, f"`{directive}:` is given twice. Keep one of the two lines.")
    rule_set.directives.add(directive)
    tokens.expect(":")
    if directive == "training":
        conditions = read_conditions(tokens)
        rule_set.training.append(Rule(tokens.line, tokens.text, conditions, is_training=True))
    elif directive == "predictors":
        rule_set.order = tokens.listed(tokens.name, END)
    elif directive == "column":
        for column in _read_columns(tokens):
            if rule_set.declared.setdefault(column.name, column) is not column:
                raise error_on(tokens.line, f"the column {column.name!r} is declared twice.")
    elif directive == "depths":
        rule_set.depths = tokens.listed(tokens.number, END)
    elif directive == "precision":
        tokens.expect("float32")
        rule_set.is_float32 = True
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
    levels = read_levels(tokens) if has_levels else ()
    if len(set(levels)) < len(levels):
        raise error_on(tokens.line, "a level is listed twice.")
    readers: dict[str, Callable[[], Any]] = {
        "missing": lambda: read_levels(tokens),
        "first_year": lambda: int(tokens.number("a year")),
    }
    spelling = {}
    while tokens.take(","):
        option = tokens.expect_one(vars(Spelling()), "a reading option such as decimal or missing")
        at, spelling[option] = tokens.at, readers.get(option, tokens.level)()
        if option in CHOICES and spelling[option] not in CHOICES[option]:
            raise tokens.error(f"{option} must be one of {CHOICES[option]}.", at)
    return [Predictor(name, Kind(kind), levels, Spelling(**spelling)) for name in names]
