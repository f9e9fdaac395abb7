"""What a tree says about each pair of predictors. Its shape is a description, not evidence."""

import math
from dataclasses import dataclass
from itertools import islice

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.checks.interactions.patterns import Pattern, patterns_of
from plainleaf.checks.interactions.strength import Strength, pair_strengths
from plainleaf.data.encoding import encode, numeric_column
from plainleaf.data.predictors import in_name_order
from plainleaf.data.tables import Table
from plainleaf.errors import PlainleafError
from plainleaf.tree.regions import Constraint, Region, leaf_regions
from plainleaf.tree.tree import Tree

PATTERNS_KEPT = 4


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
            "H2 and branch patterns are read from constant leaves, and this tree has linear ones:"
            " read its equations, where a slope that differs between leaves is an interaction."
            " To test for interactions in the data, use find_interactions."
        )
    value = tree.loss.link.of(tree.value)
    value = np.where(np.isfinite(value), value, np.nan)
    regions, at_leaves = list(leaf_regions(tree.splits, tree.predictors)), value[tree.splits.leaves]
    blank = np.isnan(at_leaves)
    measured = table is not None and not blank.any()
    if table is not None and measured:
        x, weight, weighted_by = _rows_of(tree, table)
    else:
        # A point in each leaf is enough to tell which pairs are additive.
        x, weight, weighted_by = _points_in(regions, tree), np.ones(len(regions)), ()
        size = np.abs(at_leaves[~blank]).max(initial=0) or 1.0
        at_leaves[blank] = size * np.random.default_rng(0).random(blank.sum())
    pairs = []
    for pair, strength in pair_strengths(tree, regions, at_leaves, x, weight).items():
        a, b = in_name_order(tree.predictors, pair)
        found = tuple(islice(patterns_of(tree.splits, value, a, b), PATTERNS_KEPT + 1))
        if found or not blank.any():
            kept, has_more = found[:PATTERNS_KEPT], len(found) > PATTERNS_KEPT
            pairs.append(TreePair(a, b, strength if measured else None, kept, has_more))
    pairs.sort(key=lambda pair: _rank(tree, pair))
    blank_leaf = int(blank.argmax()) + 1 if blank.any() else None
    return TreePairs(tuple(pairs), len(x) if measured else 0, weighted_by, blank_leaf)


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
        raise PlainleafError("H2 needs data with at least one row of positive weight.")
    return x[weight > 0], weight[weight > 0], tuple(names)


def _points_in(regions: list[Region], tree: Tree) -> Floats:
    def admitted(constraint: Constraint) -> float:
        if constraint.only_missing:
            return math.nan
        if constraint.levels:
            return max(constraint.levels)
        return min(constraint.high, math.nextafter(constraint.low, math.inf))

    x = np.zeros((len(regions), len(tree.predictors)))
    for leaf, region in enumerate(regions):
        x[leaf, list(region)] = [admitted(constraint) for constraint in region.values()]
    return x
