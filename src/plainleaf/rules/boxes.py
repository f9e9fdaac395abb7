"""Each rule as a box: the values that it admits, one constraint a predictor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from plainleaf.rules.rule_columns import NEW, RuleColumns
from plainleaf.rules.statements import Condition, Rule
from plainleaf.rules.tokens import error_on
from plainleaf.tree.regions import Constraint, Region


@dataclass(frozen=True, eq=False)
class Box:
    """Its constraints admit a missing value or a new level only where the rule says so."""

    rule: Rule
    sides: Region
    cuts: set[tuple[int, float]]  # every cut that the rule writes, merged away or not
    refuses_missing: set[int]  # the predictors of which it says `is not missing`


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
    known: dict[Condition, Constraint] = {}  # the conditions near a tree's root recur in each rule
    boxes = []
    for rule in rules:
        box = Box(rule, {}, set(), set())
        for condition in rule.conditions:
            j = columns[condition.name].index
            if (side := known.get(condition)) is None:
                side = known[condition] = columns[condition.name].constraint(
                    condition, rule, named[j]
                )
            box.sides[j] = _both(box.sides[j], side) if j in box.sides else side
            box.cuts.update(((j, side.low), (j, side.high)))
            if condition.missing is False:
                box.refuses_missing.add(j)
        for name, case in rule.also:
            j = columns[name].index if name in columns else -1
            box.sides[j] = _with_fallback(box.sides.get(j), name, case, rule)
        for j, side in box.sides.items():
            if side.only_missing and not side.missing:
                conflict = f"no value of {list(columns)[j]!r} meets all of its conditions"
                raise error_on(rule.line, f"this leaf is unreachable: {conflict}.")
        boxes.append(box)
    return boxes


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
