"""From boxes to a tree's splits, checking on the way that the boxes leave no gap."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from plainleaf.arrays import Bools, Ints
from plainleaf.data.predictors import Predictor
from plainleaf.rules.boxes import Box
from plainleaf.rules.dividing import BY_FALLBACK, BoxTable
from plainleaf.rules.faults import Faults
from plainleaf.rules.nesting import Nest, nesting_of
from plainleaf.rules.rule_columns import NEW
from plainleaf.rules.statements import LeafLines, Rule, RuleSet
from plainleaf.tree.regions import Constraint, Region
from plainleaf.tree.splits import Split, Splits


@dataclass(frozen=True, eq=False)
class Built:
    splits: Splits
    rules: list[Rule]  # one a leaf, left to right
    is_open: Bools  # by node: the rules do not say where its fallback goes, so for now it is left
    lines: list[LeafLines]  # by node
    remarks: tuple[str, ...]


def build(
    boxes: Sequence[Box],
    predictors: Sequence[Predictor],
    named: Sequence[frozenset[int]],
    rule_set: RuleSet,
) -> Built:
    whole = [
        Constraint(levels=codes | {NEW} if predictor.has_levels else None)
        for predictor, codes in zip(predictors, named, strict=True)
    ]
    table, faults = BoxTable([box.sides for box in boxes]), Faults(predictors, whole)
    root, order, remarks = nesting_of(boxes, table, rule_set.depths)
    nodes: list[Split | None] = []
    is_open = []
    waiting: list[tuple[Nest, Ints, Region]] = [(root, np.array(order), {})]
    while waiting:
        nest, group, region = waiting.pop()
        if nest.size == 1:
            faults.require_filled(boxes[group[0]], region)
            nodes.append(None)
            is_open.append(False)
            continue
        if not nest.children:
            raise faults.among([boxes[index] for index in group], region)
        j, left_size = nest.predictor, nest.children[0].size
        groups = group[:left_size], group[left_size:]
        split, sides, undecided = _split(table, j, groups, region.get(j, whole[j]))
        if predictors[j].has_levels and _covers_other_levels(boxes, group, j):
            others = dict.fromkeys(range(NEW, len(predictors[j].levels)), split.fallback_left)
            split = replace(split, levels=others | dict(split.levels))
        nodes.append(split)
        is_open.append(undecided)
        waiting += [(nest.children[k], groups[k], {**region, j: sides[k]}) for k in (1, 0)]
    rules = [boxes[index].rule for index in order]
    splits = Splits.from_preorder(nodes)
    lines = _leaf_lines(splits, rules)
    built = Built(splits, rules, np.array(is_open), lines, remarks)
    return _with_marked_fallbacks(built, np.array([own in rule_set.fallbacks for own in lines]))


def _covers_other_levels(boxes: Sequence[Box], group: Ints, j: int) -> bool:
    """Whether a rule such as `g != a` takes the levels that no rule names, with no fallback."""
    return any(
        all(NEW in (step.side.levels or ()) for step in boxes[index].steps if step.predictor == j)
        for index in group.tolist()
    )


def _leaf_lines(splits: Splits, rules: list[Rule]) -> list[LeafLines]:
    lines = [(rules[number - 1].line,) * 2 for number in splits.leaf_number.tolist()]
    for node in splits.branches[::-1].tolist():
        below = (*lines[node + 1], *lines[splits.right[node]])
        lines[node] = min(below), max(below)
    return lines


def _with_marked_fallbacks(built: Built, is_marked: Bools) -> Built:
    splits, left_is_marked = built.splits, np.append(is_marked[1:], False)
    is_settled = built.is_open & (left_is_marked | is_marked[splits.right])
    splits = with_fallbacks(splits, np.where(is_settled, left_is_marked, splits.fallback_left))
    return replace(built, splits=splits, is_open=built.is_open & ~is_settled)


def with_fallbacks(splits: Splits, fallback_left: Bools) -> Splits:
    missing_left = np.where(splits.missing_seen, splits.missing_left, fallback_left)
    return replace(splits, fallback_left=fallback_left, missing_left=missing_left)


def _split(
    table: BoxTable, j: int, groups: Sequence[Ints], span: Constraint
) -> tuple[Split, list[Constraint], bool]:
    """The split, what each side must cover of `span`, and whether its fallback is open."""
    (_, high, left_claims), (low, _, right_claims) = (table.columns(j, own) for own in groups)
    claims = (left_claims.max(), right_claims.max())
    missing_left = bool(claims[0]) if any(claims) else None
    missing = [span.missing and missing_left in (None, left) for left in (True, False)]
    fallback = missing_left if max(claims) == BY_FALLBACK else None
    cut, levels = math.nan, {}
    if span.levels is None:
        cut = math.inf if low.min() == math.inf else float(high.max())
        sides = [
            Constraint(span.low, min(cut, span.high), missing=missing[0]),
            Constraint(max(cut, span.low), span.high, missing=missing[1]),
        ]
    else:
        taken, others = (frozenset().union(*table.level_sets(j, own)) for own in groups)
        new_left = NEW in taken if NEW in taken | others else fallback
        fallback = new_left
        levels = {code: code in taken for code in span.levels - {NEW}}
        sides = [
            Constraint(
                levels=frozenset(c for c in span.levels if levels.get(c, new_left) != side),
                missing=admitted,
            )
            for side, admitted in zip((False, True), missing, strict=True)
        ]
    seen = None if max(claims) == BY_FALLBACK and missing_left == fallback else missing_left
    return Split(j, cut, levels, seen, fallback is not False), sides, fallback is None
