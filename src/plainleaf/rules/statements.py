"""What a rules text says, before its names and levels are tied to predictors."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from plainleaf.data.predictors import Predictor
from plainleaf.errors import PlainleafError
from plainleaf.rules.tokens import Tokens, error_on
from plainleaf.tree.losses import Loss

LeafLines = tuple[int, int]  # a node, by the first and the last line of the leaves below it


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
class Figures:
    """What the text states about a node's training rows. NaN: not stated."""

    n: float = math.nan
    weight: float = math.nan
    mean: float = math.nan
    deviance: float = math.nan  # the RSS, under squared error


NO_FIGURES = Figures()


@dataclass(frozen=True)
class Rule:
    """A leaf's rule, or a `training:` line."""

    line: int
    text: str
    conditions: list[Condition]
    value: Value = Value()
    also: tuple[tuple[str, str], ...] = ()  # the fallbacks it takes: (name, "missing" or "new")
    figures: Figures = NO_FIGURES
    label: str = ""
    is_training: bool = False

    def error_at(self, word: str, problem: str) -> PlainleafError:
        """An error that points at a word of the line."""
        tokens = Tokens(self.line, self.text)
        words = [token.strip("\"'`“”") for token in tokens.written]
        if word not in words:  # in a nested tree, the condition is on an earlier line
            return error_on(self.line, problem)
        return tokens.error(problem, words.index(word))


@dataclass
class RuleSet:
    rules: list[Rule] = field(default_factory=list)
    training: list[Rule] = field(default_factory=list)
    order: list[str] = field(default_factory=list)  # from `predictors:`
    declared: dict[str, Predictor] = field(default_factory=dict)  # from `column:`
    roles: dict[str, str] = field(default_factory=dict)
    loss: Loss = field(default_factory=Loss)
    depths: list[float] = field(default_factory=list)  # from `depths:`
    is_float32: bool = False  # from `precision:`
    branches: dict[LeafLines, Rule] = field(default_factory=dict)  # of a pasted tree
    fallbacks: set[LeafLines] = field(default_factory=set)  # pasted nodes that take the fallback
    remarks: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    directives: set[str] = field(default_factory=set)  # those that have been read
