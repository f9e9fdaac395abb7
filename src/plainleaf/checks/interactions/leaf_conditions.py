"""The leaves' regions, held by predictor instead of by leaf, which suits a very large tree."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plainleaf.arrays import Bools, Floats, Ints
from plainleaf.tree.regions import Constraint
from plainleaf.tree.tree import Tree


@dataclass(frozen=True, eq=False)
class LeafConditions:
    """What each leaf asks of one predictor, in bins that no split divides."""

    has_levels: bool
    tops: Floats  # the greatest value in each bin; one more bin follows, for missing values
    constraints: list[Constraint]  # the first is free, for leaves with no split on the predictor
    of_leaf: Ints  # positions in `constraints`

    @cached_property
    def on_path(self) -> Bools:
        return self.of_leaf > 0

    @cached_property
    def runs(self) -> tuple[Ints, Ints, Ints]:
        """Each run of bins that a leaf on the path admits: its leaf (ascending), first and stop."""
        owner, first, stop = self._runs_by_constraint()
        starts = np.searchsorted(owner, np.arange(len(self.constraints) + 1))
        counts = np.diff(starts)[self.of_leaf] * self.on_path
        leaf = np.repeat(np.arange(len(counts)), counts)
        run = starts[self.of_leaf[leaf]] + np.arange(len(leaf)) - (counts.cumsum() - counts)[leaf]
        return leaf, first[run], stop[run]

    def _runs_by_constraint(self) -> Ints:
        if self.has_levels:
            values = np.append(self.tops, np.nan)
            edges = [np.diff(own.admits(values), prepend=0, append=0) for own in self.constraints]
            owner, edge = np.nonzero(edges)
            return np.array([owner[::2], edge[::2], edge[1::2]])
        runs = np.empty((3, len(self.constraints), 2), np.int64)  # of values, then of missing
        runs[0] = np.arange(len(self.constraints))[:, np.newaxis]
        runs[1, :, 0] = np.searchsorted(self.tops, [c.low for c in self.constraints], "right")
        runs[2, :, 0] = np.searchsorted(self.tops, [c.high for c in self.constraints], "right")
        runs[1, :, 1] = len(self.tops)
        runs[2, :, 1] = [len(self.tops) + own.missing for own in self.constraints]
        return runs[:, runs[1] < runs[2]]

    def value_in_each_leaf(self) -> Floats:
        return np.array([_admitted_value(own) for own in self.constraints])[self.of_leaf]


def leaf_conditions(tree: Tree, j: int) -> LeafConditions:
    splits, predictor = tree.splits, tree.predictors[j]
    nodes = np.flatnonzero(splits.predictor == j)
    constraints, of_node = [Constraint()], np.zeros(len(splits), np.int64)
    for node, right, end in np.column_stack(
        [nodes, splits.right[nodes], splits.end[nodes]]
    ).tolist():
        before, split = constraints[of_node[node]], splits.at(node)
        of_node[node + 1 : right], of_node[right:end] = len(constraints), len(constraints) + 1
        constraints += [before.narrowed(split, left, predictor) for left in (True, False)]
    if predictor.has_levels:
        tops = np.arange(-1.0, len(predictor.levels))
    else:
        tops = np.unique(np.append(splits.cut[nodes], np.inf))
    return LeafConditions(predictor.has_levels, tops, constraints, of_node[splits.leaves])


def _admitted_value(constraint: Constraint) -> float:
    if constraint.only_missing:
        return math.nan
    if constraint.levels:
        return max(constraint.levels)
    return min(constraint.high, math.nextafter(constraint.low, math.inf))
