"""Best-first growth of a tree with an equation at every node."""

import heapq
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from plainleaf.arrays import Floats, Indices, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.growing.linear.leaf_design import LeafDesign
from plainleaf.growing.linear.ridge import EXACT, Fit, fit_groups, freedoms
from plainleaf.growing.linear.slope_limits import measure_overrun
from plainleaf.growing.linear.split_search import best_split
from plainleaf.tree.options import Options
from plainleaf.tree.regions import Constraint
from plainleaf.tree.splits import Split, Splits
from plainleaf.tree.statistics import NodeStats

# Where cross-validation is to choose the size, growth stops at this many leaves, and at a split
# with less evidence than this. The evidence is free of scale, so quiet regions get their splits.
MOST_LEAVES = 64
_LEAST_EVIDENCE = 4.0


@dataclass(frozen=True, eq=False)
class LinearTree:
    """See `crossval.Unpruned`. All figures are in the design's units."""

    splits: Splits
    stats: NodeStats
    fits: list[Fit]  # by node
    design: LeafDesign

    def predict(self, rows: Ints, nodes: Indices) -> Floats:
        out = np.empty(len(rows))
        for node in np.unique(nodes).tolist():
            out[nodes == node] = self._predict_at(node, rows[nodes == node])
        return out

    def error_sums(self, data: Dataset, rows: Ints, leaves: Indices) -> Floats:
        sums, weight = np.empty((len(self.splits), 3)), data.weight_or_ones
        for node, end in enumerate(self.splits.end.tolist()):
            own = rows[(node <= leaves) & (leaves < end)]
            errors = weight[own] * (data.y[own] - self._predict_at(node, own)) ** 2
            sums[node] = errors.sum(), errors @ weight[own], errors @ errors
        return sums

    def _predict_at(self, node: int, rows: Ints) -> Floats:
        z = self.design.z.take(rows, axis=0)
        return self.fits[node].predict(z, self.design.floor)


@dataclass(eq=False)
class _Node:
    rows: Ints
    fit: Fit
    depth: int
    split: Split | None = None
    children: list["_Node"] = field(default_factory=list)


def smallest_leaf(options: Options, rows: int) -> int:
    """An equation needs more rows than a mean does, so "auto" rises with their square root."""
    least = options.smallest_leaf(rows)
    return max(least, int(0.6 * math.sqrt(rows))) if options.min_leaf == "auto" else least


def grow(
    design: LeafDesign,
    rows: Ints,
    options: Options,
    cautious: bool,
    report: Callable[[float], None],
) -> LinearTree:
    """A tree on these rows, which must be in rising order. `report` hears the share done."""
    overrun, min_leaf = measure_overrun(design, rows), smallest_leaf(options, len(rows))
    most_leaves = options.max_leaves or (MOST_LEAVES if cautious else math.inf)
    deepest = math.inf if options.max_depth is None else options.max_depth
    waiting: list[tuple[float, int, _Node, Split, list[_Node]]] = []
    turn = itertools.count()

    def offer(node: _Node) -> None:
        if node.depth >= deepest or len(node.rows) < 2 * min_leaf or node.fit.noise <= EXACT:
            return
        if not (found := best_split(design, node.rows, node.fit, options, min_leaf)):
            return
        split, chance = found
        children, evidence = _divide(design, node, split, overrun)
        gain = node.fit.rss - sum(child.fit.rss for child in children)
        if not cautious or evidence - chance > _LEAST_EVIDENCE:
            # Rounded, so that gains which differ by rounding alone go by their turn.
            heapq.heappush(waiting, (-float(f"{gain:.8e}"), next(turn), node, split, children))

    root = _root(design, rows, overrun)
    fresh, leaves = [root], 1
    while leaves < most_leaves:
        for node in fresh:
            offer(node)
        if not waiting:
            break
        _, _, node, split, fresh = heapq.heappop(waiting)
        node.split, node.children, leaves = split, fresh, leaves + 1
        report(leaves / min(most_leaves, 2 ** min(deepest, 40), len(rows) / min_leaf))
    return _in_preorder(design, root)


def with_equations(design: LeafDesign, rows: Ints, splits: Splits) -> LinearTree:
    """For splits that another search has found."""
    overrun = measure_overrun(design, rows)
    root = _root(design, rows, overrun)
    waiting = [root]
    for number in range(len(splits)):
        node = waiting.pop()
        if not splits.is_leaf[number]:
            node.split = splits.at(number)
            node.children, _ = _divide(design, node, node.split, overrun)
            waiting += reversed(node.children)
    return _in_preorder(design, root)


def _root(design: LeafDesign, rows: Ints, overrun: Floats) -> _Node:
    (fit,), _ = fit_groups(design, [rows], None, freedoms(design, None), overrun)
    return _Node(rows, fit, 0)


def _divide(
    design: LeafDesign, node: _Node, split: Split, overrun: Floats
) -> tuple[list[_Node], float]:
    left_side = Constraint().narrowed(split, True, design.data.predictors[split.predictor])
    left = left_side.admits(design.data.x[node.rows, split.predictor])
    groups = [node.rows[left], node.rows[~left]]
    freedom = freedoms(design, node.fit, split.predictor)
    fits, evidence = fit_groups(design, groups, node.fit, freedom, overrun)
    return [_Node(*pair, node.depth + 1) for pair in zip(groups, fits, strict=True)], evidence


def _in_preorder(design: LeafDesign, root: _Node) -> LinearTree:
    nodes, waiting = [], [root]
    while waiting:
        nodes.append(waiting.pop())
        waiting += reversed(nodes[-1].children)
    weight = np.array([design.w[node.rows].sum() for node in nodes])
    splits = Splits.from_preorder([node.split for node in nodes]).falling_back_to_heavier(weight)
    rss, branches = np.array([node.fit.rss for node in nodes]), splits.branches
    gain, unknown = np.zeros(len(rss)), np.full(len(rss), np.nan)
    gain[branches] = rss[branches] - rss[branches + 1] - rss[splits.right[branches]]
    stats = NodeStats(unknown, weight, unknown, rss, gain)
    return LinearTree(splits, stats, [node.fit for node in nodes], design)
