"""What a tree says about each pair of predictors. Its shape is a description, not evidence."""

import math
from dataclasses import dataclass
from itertools import islice

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.checks.interactions.leaf_conditions import LeafConditions, leaf_conditions
from plainleaf.checks.interactions.patterns import Pattern, patterns_of
from plainleaf.checks.interactions.strength import Pair, Strength, pair_strengths, pairs_on_a_path
from plainleaf.data.encoding import encode, numeric_column
from plainleaf.data.predictors import in_name_order
from plainleaf.data.tables import Table
from plainleaf.errors import PlainleafError
from plainleaf.tree.tree import Tree

PATTERNS_KEPT = 4
_FEW_POINTS = 1000


@dataclass(frozen=True)
class TreePair:
    a: int  # the one whose name sorts first
    b: int
    strength: Strength | None
    patterns: tuple[Pattern, ...]  # from the root down
    has_more: bool


@dataclass(frozen=True)
class TreePairs:
    pairs: tuple[TreePair, ...]  # strongest first
    rows: int  # that H^2 was measured on; 0 if it was not
    weighted_by: tuple[str, ...]
    blank_leaf: int | None  # the number of a leaf that has no value (or no logarithm)


def pairs_in_tree(tree: Tree, table: Table | None) -> TreePairs:
    """Under a loss with a log link, effects are the logarithms of the tree's values."""
    if tree.leaf_model.is_linear:
        raise PlainleafError(
            "This tree has linear leaves, so read its interactions from the equations: a slope that"
            " differs from leaf to leaf is one. To test for interactions in the data, use"
            " find_interactions."
        )
    value = tree.loss.link.of(tree.value)
    value = np.where(np.isfinite(value), value, np.nan)
    conditions = {j: leaf_conditions(tree, j) for j in tree.splits.used}
    at_leaves = value[tree.splits.leaves]
    blank, rows, weighted_by = np.isnan(at_leaves), 0, tuple[str, ...]()
    if table is None or blank.any():
        strengths = _not_additive(tree, conditions, at_leaves)
    else:
        x, weight, weighted_by = _rows_of(tree, table)
        rows, on_a_path = len(x), pairs_on_a_path(conditions, len(x) + len(tree.splits))
        strengths = pair_strengths(tree.splits, conditions, on_a_path, at_leaves, x, weight)
    pairs = []
    for pair, strength in strengths.items():
        a, b = in_name_order(tree.predictors, pair)
        found = tuple(islice(patterns_of(tree.splits, value, a, b), PATTERNS_KEPT + 1))
        if found or not blank.any():
            kept, has_more = found[:PATTERNS_KEPT], len(found) > PATTERNS_KEPT
            pairs.append(TreePair(a, b, strength if rows else None, kept, has_more))
    pairs.sort(key=lambda pair: _rank(tree, pair))
    blank_leaf = int(blank.argmax()) + 1 if blank.any() else None
    return TreePairs(tuple(pairs), rows, weighted_by, blank_leaf)


def _rank(tree: Tree, pair: TreePair) -> tuple[float, str, str]:
    height = min((tree.splits.depth[p.node] for p in pair.patterns), default=math.inf)
    first = -float(f"{pair.strength.h2:.9g}") if pair.strength else height
    return first, tree.predictors[pair.a].name, tree.predictors[pair.b].name


def _rows_of(tree: Tree, table: Table) -> tuple[Floats, Floats, tuple[str, ...]]:
    """The encoded rows that have weight, their weights, and the columns that those came from."""
    x, weight, names = encode(table, tree.predictors, tree.used), np.ones(len(table)), []
    for role, name in (("weights", tree.roles.weights), ("exposure", tree.roles.exposure)):
        if name and table.find(name):
            weight *= numeric_column(table, name, role)
            names.append(name)
    if not weight.any():
        raise PlainleafError("To measure interactions, the data needs a row with a weight above 0.")
    return x[weight > 0], weight[weight > 0], tuple(names)


def _not_additive(
    tree: Tree, conditions: dict[int, LeafConditions], value: Floats
) -> dict[Pair, Strength]:
    """Without data, a point in each leaf is enough to tell which pairs are additive."""
    pairs = pairs_on_a_path(conditions, tree.n_leaves + len(tree.splits))
    blank = np.isnan(value)
    size = np.abs(value[~blank]).max(initial=0) or 1.0
    value = np.where(blank, size * np.random.default_rng(0).random(len(value)), value)
    points = np.zeros((tree.n_leaves, len(tree.predictors)))
    for j, own in conditions.items():
        points[:, j] = own.value_in_each_leaf()

    def among(pairs: list[Pair], x: Floats) -> dict[Pair, Strength]:
        return pair_strengths(tree.splits, conditions, pairs, value, x, np.ones(len(x)))

    if len(points) <= _FEW_POINTS:
        return among(pairs, points)
    # A pair that fails to add up on a few points needs no more of them.
    found = among(pairs, points[:: 1 + len(points) // _FEW_POINTS])
    return found | among([pair for pair in pairs if pair not in found], points)
