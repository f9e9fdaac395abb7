"""What a rules text says, before its names and levels are tied to predictors."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from plainleaf.data.predictors import Predictor
from plainleaf.errors import PlainleafError
from plainleaf.rules.tokens import Tokens
from plainleaf.tree.losses import Loss


class Bound(NamedTuple):
    text: str  # a number, a date, or an ordered level
    strict: bool


class Condition(NamedTuple):
    """With neither bounds nor levels, it is only about missing values."""

    name: str
    lower: Bound | None = None
    upper: Bound | None = None
    levels: tuple[str, ...] | None = None
    negated: bool = False  # every level but these
    present: bool = True  # False: `is missing`, and nothing else
    missing: bool | None = None  # None: not stated


class SlopeTerm(NamedTuple):
    name: str
    slope: float
    centre: str | None = None
    low: str | None = None
    high: str | None = None


class LevelTerm(NamedTuple):
    name: str
    amounts: dict[str | None, float]  # None stands for a missing value


@dataclass(frozen=True)
class Value:
    """What follows the arrow."""

    constant: float = math.nan
    responses: tuple[float, ...] = ()
    terms: tuple[SlopeTerm | LevelTerm, ...] = ()
    floor: float = -math.inf


@dataclass(frozen=True)
class Rule:
    """A leaf's rule, or a `training:` line."""

    line: int
    text: str
    conditions: list[Condition]
    value: Value = Value()
    also: tuple[tuple[str, str], ...] = ()  # the fallbacks it takes: (name, "missing" or "new")

    def error_at(self, word: str, problem: str) -> PlainleafError:
        """An error that points at a word of the line."""
        tokens = Tokens(self.line, self.text)
        words = [token.strip("\"'`“”") for token in tokens.written]
        return tokens.error(problem, words.index(word) if word in words else 0)


@dataclass
class RuleSet:
    rules: list[Rule] = field(default_factory=list)
    training: list[Rule] = field(default_factory=list)
    order: list[str] = field(default_factory=list)  # from `predictors:`
    declared: dict[str, Predictor] = field(default_factory=dict)  # from `column:`
    roles: dict[str, str] = field(default_factory=dict)
    loss: Loss = field(default_factory=Loss)
