"""The predictors that rules speak of: their kinds, their levels, and their values as numbers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from plainleaf.data.columns import DAY, from_moments
from plainleaf.data.predictors import MAX_LEVELS, NEW_LEVEL, Kind, Predictor
from plainleaf.errors import PlainleafError
from plainleaf.phrases import in_quotes
from plainleaf.rules.statements import Bound, Condition, LevelTerm, Rule, RuleSet, SlopeTerm
from plainleaf.rules.tokens import MOMENT, NUMBER, error_on
from plainleaf.tree.float32_cuts import float64_cuts
from plainleaf.tree.regions import Constraint
from plainleaf.wording.notation import usual_order, written_name

TRUTH = {"false": 0, "true": 1}
NEW = int(NEW_LEVEL)


@dataclass
class Usage:
    """How the text uses one name. Each bound and level comes with the first line to have it."""

    bounds: dict[str, Rule] = field(default_factory=dict)
    levels: dict[str, Rule] = field(default_factory=dict)
    is_sloped: bool = False
    is_float32: bool = False

    def note(self, use: Condition | SlopeTerm | LevelTerm, rule: Rule) -> None:
        if isinstance(use, Condition):
            bounds = [bound.text for bound in (use.lower, use.upper) if bound]
            levels = list(use.levels or ())
        elif isinstance(use, SlopeTerm):
            bounds, levels = [text for text in (use.centre, use.low, use.high) if text], []
            self.is_sloped = True
        else:
            bounds, levels = [], [level for level in use.amounts if level is not None]
        for text in bounds:
            self.bounds.setdefault(text, rule)
        for level in levels:
            self.levels.setdefault(level, rule)

    @property
    def kind(self) -> Kind | None:
        """None if the text does not show it."""
        if any(not (NUMBER.fullmatch(text) or MOMENT.fullmatch(text)) for text in self.bounds):
            return Kind.ORDERED
        if lengths := [len(text) for text in self.bounds if MOMENT.fullmatch(text)]:
            return Kind.DATE if max(lengths) == len("2024-01-31") else Kind.DATETIME
        if self.bounds or (self.is_sloped and not self.levels):
            return Kind.NUMERIC
        if self.levels:
            is_truth = all(level.lower() in TRUTH for level in self.levels)
            return Kind.BOOLEAN if is_truth else Kind.CATEGORICAL
        return None


def usages(rule_set: RuleSet) -> dict[str, Usage]:
    """Every name in the text, in the order in which a bare array would hold its columns."""
    found: dict[str, Usage] = {}
    seen = set[Condition]()
    for rule in (*rule_set.rules, *rule_set.training):
        fresh = [condition for condition in rule.conditions if condition not in seen]
        seen.update(fresh)
        for use in (*fresh, *rule.value.terms):
            found.setdefault(use.name, Usage()).note(use, rule)
    ranged = dict.fromkeys(own.name for rule in rule_set.training for own in rule.conditions)
    names = usual_order(ranged if len(ranged) == len(found) else found)
    return {
        name: replace(found.get(name, Usage()), is_float32=rule_set.is_float32)
        for name in (*rule_set.order, *names, *rule_set.declared)
    }


class RuleColumn:
    """A predictor, with the means to read the rules' words about it."""

    def __init__(
        self, index: int, name: str, usage: Usage, known: Predictor | None, spelled: dict[str, str]
    ) -> None:
        """`known` is the predictor as it was declared, or as the data has it. `spelled` gives the
        data's spelling of levels that the rules spell otherwise."""
        known = known or Predictor(name, usage.kind or Kind.NUMERIC)
        if known.kind is Kind.ORDERED and not known.levels:
            word = next(text for text in usage.bounds if not NUMBER.fullmatch(text))
            raise usage.bounds[word].error_at(
                word,
                f"expected a number, but found {in_quotes(word)}. To compare levels, give their"
                f" order in a line such as `column: {written_name(name)} is ordered {{S, M, L}}`.",
            )
        levels = known.levels
        if known.kind is Kind.CATEGORICAL:
            levels = tuple(sorted({*levels, *(spelled.get(own, own) for own in usage.levels)}))
        if len(levels) > MAX_LEVELS:
            raise PlainleafError(f"{name!r} has more levels than the limit of {MAX_LEVELS:,}.")
        is_float32 = usage.is_float32 and known.kind is Kind.NUMERIC
        self.index = index
        self.predictor = replace(known, name=name, levels=levels, is_float32=is_float32)
        self._codes = {level: code for code, level in enumerate(levels)}
        self._codes |= {typed: self._codes[level] for typed, level in spelled.items()}

    def code(self, level: str, rule: Rule) -> int:
        name, kind = self.predictor.name, self.predictor.kind
        code = TRUTH.get(level.lower()) if kind is Kind.BOOLEAN else self._codes.get(level)
        if code is not None:
            return code
        if self.predictor.has_levels or kind is Kind.BOOLEAN:
            problem = f"{in_quotes(level)} is not among the levels of {name!r}."
        else:
            problem = f"{name!r} is {kind}, so test it with <= and >, not against levels."
        raise rule.error_at(level, problem)

    def number(self, text: str, rule: Rule) -> float:
        """A bound, in the predictor's encoded units."""
        name, kind = self.predictor.name, self.predictor.kind
        if kind is Kind.ORDERED:
            return self.code(text, rule)
        if kind is Kind.NUMERIC and NUMBER.fullmatch(text):
            return float(text) + 0.0
        if kind not in (Kind.DATE, Kind.DATETIME):
            problem = f"{name!r} is {kind}, so it cannot be compared with {in_quotes(text)}."
            raise rule.error_at(text, problem)
        try:
            moment = datetime.fromisoformat(text if MOMENT.fullmatch(text) else "")
        except ValueError:
            wanted = f"expected a date such as 2024-01-31 for {name!r}"
            raise rule.error_at(text, f"{wanted}, but found {in_quotes(text)}.") from None
        microseconds = float(from_moments([moment]).floats[0])
        return microseconds // DAY if kind is Kind.DATE else microseconds

    def beside(self, value: float, direction: int) -> float:
        """The next value that the predictor can take, upward (1) or downward (-1)."""
        nearest = math.nextafter(value, direction * math.inf)
        if self.predictor.kind is Kind.NUMERIC or abs(nearest - value) > 1:
            return nearest
        return value + direction

    def constraint(self, condition: Condition, rule: Rule, named: frozenset[int]) -> Constraint:
        """What a condition admits. `named` is the levels against which `not in` is taken."""
        missing, has_levels = bool(condition.missing), self.predictor.has_levels
        if not condition.present:
            return Constraint(levels=frozenset()) if has_levels else Constraint(low=math.inf)
        if condition.levels is None:
            if has_levels and not (condition.lower or condition.upper):
                return Constraint(levels=named | {NEW}, missing=missing)
            low = self._cut(condition.lower, False, rule) if condition.lower else -math.inf
            high = self._cut(condition.upper, True, rule) if condition.upper else math.inf
            if not has_levels:
                return Constraint(low, high, missing=missing)
            codes = frozenset(c for c in range(len(self.predictor.levels)) if low < c <= high)
            return Constraint(levels=codes, missing=missing)
        codes = frozenset(self.code(level, rule) for level in condition.levels)
        if self.predictor.kind is Kind.BOOLEAN:
            codes = frozenset({0, 1}) - codes if condition.negated else codes
            low, high = -math.inf if 0 in codes else 0.5, math.inf if 1 in codes else 0.5
            return Constraint(low, high, missing=missing)
        if not has_levels:
            raise error_on(rule.line, f"the set of levels of {self.predictor.name!r} is empty.")
        codes = (named | {NEW}) - codes if condition.negated else codes
        return Constraint(levels=codes, missing=missing)

    def _cut(self, bound: Bound, is_upper: bool, rule: Rule) -> float:
        """Every test becomes `x <= cut`: `x < 3` is `x <=` the value just below 3."""
        value = self.number(bound.text, rule)
        if self.predictor.is_float32 and not rule.is_training:
            if abs(value) >= float(np.finfo(np.float32).max):
                raise rule.error_at(bound.text, "this number is too large for float32.")
            last = np.float32(value)
            if bound.strict == is_upper:
                last = np.nextafter(last, np.float32(-np.inf))
            return float(float64_cuts(np.array([last], float))[0])
        if bound.strict != is_upper:
            return value
        cut = self.beside(value, -1)
        is_time = self.predictor.kind in (Kind.DATE, Kind.DATETIME)
        if math.isinf(cut) or (is_time and bound.text.startswith("0001-01-01")):
            raise rule.error_at(
                bound.text, "no value can be below this one, so nothing would go left."
            )
        return cut


# By name, in the order of the tree's predictors.
RuleColumns = Mapping[str, RuleColumn]
