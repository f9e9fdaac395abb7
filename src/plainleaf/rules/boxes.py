"""Each rule as a box: the values that it admits, one constraint a predictor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from plainleaf.rules.rule_columns import NEW, RuleColumns
from plainleaf.rules.statements import Condition, Rule
from plainleaf.rules.tokens import error_on
from plainleaf.tree.regions import Constraint, Region


class Step(NamedTuple):
    """One condition as it is written."""

    predictor: int
    side: Constraint
    refuses_missing: bool  # it is `is not missing`

    def is_open(self, above: Region) -> bool:
        """Whether the splits above have yet to settle it."""
        span = above.get(self.predictor)
        if span is None or (self.refuses_missing and span.missing):
            return True
        return part_outside(ordinary_part(span), self.side) is not None


@dataclass(frozen=True, eq=False)
class Box:
    """Its constraints admit a missing value or a new level only where the rule says so."""

    rule: Rule
    sides: Region
    steps: list[Step]

    def may_come_next(self, above: Region) -> list[int]:
        """The predictors that the next split may test, going by the order of the conditions."""
        possible, met = [], set()
        for step in self.steps:
            j = step.predictor
            if step.is_open(above):
                possible.append(j)
                # A predictor's first condition may stand for later ones too, merged into it.
                if j in met or j not in above:
                    break
            met.add(j)
        return possible

    def next_condition(self, j: int, above: Region) -> Constraint:
        """The first condition on a predictor that the splits above have not settled."""
        own = (step.side for step in self.steps if step.predictor == j and step.is_open(above))
        return next(own, self.sides[j])


def named_levels(rules: Sequence[Rule], columns: RuleColumns) -> list[frozenset[int]]:
    """By predictor, the levels that the rules must cover. Any other goes where a new one does."""
    named = [set[int]() for _ in columns]
    first_use = {own: rule for rule in rules[::-1] for own in rule.conditions}
    for condition, rule in first_use.items():
        column = columns[condition.name]
        if column.predictor.has_levels:
            listed = column.constraint(condition._replace(negated=False), rule, frozenset())
            named[column.index] |= listed.levels or set()
    return [frozenset(codes - {NEW}) for codes in named]


def boxes_of(rules: list[Rule], columns: RuleColumns, named: list[frozenset[int]]) -> list[Box]:
    known: dict[Condition, Step] = {}  # the conditions near a tree's root recur in each rule
    boxes = []
    for rule in rules:
        box = Box(rule, {}, [])
        for condition in rule.conditions:
            if (step := known.get(condition)) is None:
                column = columns[condition.name]
                side = column.constraint(condition, rule, named[column.index])
                step = known[condition] = Step(column.index, side, condition.missing is False)
            j = step.predictor
            if j in box.sides and _is_interval(box.steps[-1], step):
                step = step._replace(side=_both(box.steps.pop().side, step.side))
            box.sides[j] = _both(box.sides[j], step.side) if j in box.sides else step.side
            box.steps.append(step)
        for name, case in rule.also:
            j = columns[name].index if name in columns else -1
            box.sides[j] = _with_fallback(box.sides.get(j), name, case, rule)
        for j, side in box.sides.items():
            if side.only_missing and not side.missing:
                conflict = f"no value of {list(columns)[j]!r} meets all of its conditions"
                raise error_on(rule.line, f"this leaf is unreachable, because {conflict}.")
        boxes.append(box)
    return boxes


def _is_interval(first: Step, second: Step) -> bool:
    """`x > 1 and x <= 2` is how people write `1 < x <= 2`, so it says nothing about order."""
    is_lower = first.side.low > -math.inf and first.side.high == math.inf
    is_upper = second.side.low == -math.inf and second.side.high < math.inf
    return first.predictor == second.predictor and is_lower and is_upper


def _both(one: Constraint, other: Constraint) -> Constraint:
    levels = None if one.levels is None or other.levels is None else one.levels & other.levels
    low, high = max(one.low, other.low), min(one.high, other.high)
    return Constraint(low, high, levels, one.missing and other.missing)


def _with_fallback(side: Constraint | None, name: str, case: str, rule: Rule) -> Constraint:
    if side is None:
        raise error_on(rule.line, f"[also ...] names {name!r}, which this rule does not test.")
    if case == "missing":
        return side if side.missing else Constraint(side.low, side.high, side.levels, True, True)
    if side.levels is None:
        raise error_on(rule.line, f"{name!r} has no levels, so it cannot be new.")
    return replace(side, levels=side.levels | {NEW})


def ordinary_part(span: Constraint) -> Constraint:
    """Without missing values and new levels, unless that leaves nothing."""
    levels = None if span.levels is None else span.levels - {NEW}
    ordinary = replace(span, levels=levels, missing=False)
    return span if ordinary.only_missing else ordinary


def part_outside(span: Constraint, side: Constraint) -> Constraint | None:
    """Some of the values in `span`, other than missing ones, that `side` does not admit."""
    if span.levels is not None:
        rest = span.levels - (side.levels or set())
        return Constraint(levels=rest) if rest else None
    if span.only_missing or (side.low <= span.low and span.high <= side.high):
        return None
    if side.low > span.low:
        return Constraint(span.low, min(side.low, span.high))
    return Constraint(max(side.high, span.low), span.high)
