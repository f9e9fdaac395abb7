"""A tree as a function of one or two predictors, with the others held still."""

import math
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import NEW_LEVEL, Kind, Predictor
from plainleaf.errors import PlainleafError
from plainleaf.plots.reductions import Span, widened
from plainleaf.tree.regions import Constraint, Region, child_region, region_of
from plainleaf.tree.routing import find_leaves, goes_left
from plainleaf.tree.tree import Tree

MOST_CELLS = 1000
_GRID_POINTS = 240
_LARGEST = 1e305  # leaves room for an axis's margins within a double


@dataclass(frozen=True, eq=False)
class Slice:
    row: Floats  # what the other predictors are held at
    where: Region  # all the values of the others that give the same cells
    cells: dict[int, Region]  # by node: leaves or, past MOST_CELLS, whole branches
    forks: dict[int, Region]  # the nodes that split on a free predictor, nearest the root first

    def holds(self, x: Floats) -> Bools:
        """Which rows lie in this slice."""
        held = np.ones(len(x), bool)
        for j, constraint in self.where.items():
            held &= constraint.admits(x[:, j])
        return held


def slice_through(tree: Tree, row: Floats, free: Collection[int]) -> Slice:
    """Cells that only a missing value of a free predictor would reach are left out."""
    splits = tree.splits
    where: Region = {}
    cells: dict[int, Region] = {}
    forks: dict[int, Region] = {}
    waiting = deque[tuple[int, Region]]([(0, {})])
    while waiting:
        node, region = waiting.popleft()
        if splits.is_leaf[node] or len(cells) + len(waiting) + 1 >= MOST_CELLS:
            cells[node] = region
            continue
        split, children = splits.at(node), {True: node + 1, False: int(splits.right[node])}
        if split.predictor in free:
            forks[node] = region
            for left, child in children.items():
                narrower = child_region(region, split, left, tree.predictors)
                if not narrower[split.predictor].only_missing:
                    waiting.append((child, narrower))
        else:
            left = goes_left(splits.tests, node, row[split.predictor])
            where = child_region(where, split, left, tree.predictors)
            waiting.appendleft((children[left], region))
    return Slice(row, where, cells, forks)


def branch_slices(
    tree: Tree, free: int, most: int, data: Dataset | None, leaf_of_row: Indices | None
) -> list[Slice]:
    """Slices through the heaviest leaves. Those under a split on `free` count double."""
    splits, usual = tree.splits, typical_row(tree, data)
    tested = np.flatnonzero(splits.predictor == free)
    entered = np.bincount(tested, minlength=len(splits) + 1)
    under = np.cumsum(entered - np.bincount(splits.end[tested], minlength=len(splits) + 1)) > 0
    stats = tree.evidence.stats
    weight = np.nan_to_num(stats.weight) if stats else np.ones(len(splits))
    waiting = splits.leaves[np.argsort(-(weight * (1 + under[:-1]))[splits.leaves], kind="stable")]
    waiting = np.append(waiting[under[waiting]][:1], waiting)  # the first curve is to have a step
    slices: list[Slice] = []
    while len(waiting) and len(slices) < most:
        leaf, waiting = int(waiting[0]), waiting[1:]
        region = region_of(splits, tree.predictors, leaf)
        if region.get(free, Constraint()).only_missing:
            continue
        own = None if data is None or leaf_of_row is None else data.take(leaf_of_row == leaf)
        row = typical_row(tree, own) if own else _amid_leaf(tree, leaf, usual)
        for j, constraint in region.items():
            if not constraint.admits(row[j : j + 1])[0]:
                row[j] = _value_in(constraint)
        slices.append(slice_through(tree, row, [free]))
        shown = np.zeros(len(splits), bool)
        for node in slices[-1].cells:
            shown[node : splits.end[node]] = True
        waiting = waiting[~shown[waiting]]
    return slices


def typical_row(tree: Tree, data: Dataset | None) -> Floats:
    """Medians and commonest levels; without data, the middle of each range."""
    if data is not None:
        return np.array([_typical(p, data.x[:, j]) for j, p in enumerate(tree.predictors)])
    row = np.zeros(len(tree.predictors))
    for j, predictor in enumerate(tree.predictors):
        if predictor.has_levels:
            unseen = set(tree.evidence.ranges.unseen_levels[j] if tree.evidence.ranges else ())
            seen = (code for code in range(len(predictor.levels)) if code not in unseen)
            row[j] = next(seen, NEW_LEVEL)
        else:
            row[j] = _round_middle(predictor, *known_span(tree, j))
    return row


def _typical(predictor: Predictor, values: Floats) -> float:
    values = values[~np.isnan(values)]
    if not len(values):
        return math.nan
    if predictor.has_levels:
        return float(np.bincount(values.astype(int) + 1).argmax() - 1)
    low, median, high = np.quantile(values, [0.1, 0.5, 0.9], method="lower").tolist()
    return _round_within(predictor, median, low, high)


def _round_middle(predictor: Predictor, low: float, high: float) -> float:
    return _round_within(predictor, low / 2 + high / 2, low, high)


def _round_within(predictor: Predictor, value: float, low: float, high: float) -> float:
    """To no more digits than a person would type."""
    if predictor.kind is not Kind.NUMERIC:
        return math.floor(value)
    digits = 1 - math.floor(math.log10(high / 2 - low / 2 or 1))
    return min(max(round(value, digits), low), high)


def _amid_leaf(tree: Tree, leaf: int, usual: Floats) -> Floats:
    row = usual.copy()
    if own := tree.evidence.leaf_ranges:
        for slot in range(own.start[leaf], own.start[leaf + 1]):
            j, low, high = own.predictor[slot], float(own.low[slot]), float(own.high[slot])
            if low <= high:
                row[j] = _round_middle(tree.predictors[j], low, high)
    return row


def _value_in(constraint: Constraint) -> float:
    if constraint.only_missing:
        return math.nan
    if constraint.levels is not None:
        return max(constraint.levels)
    if math.isfinite(constraint.high):
        return constraint.high
    return math.nextafter(constraint.low, math.inf) if math.isfinite(constraint.low) else 0.0


def data_edges(tree: Tree, j: int) -> Span:
    """Where a predictor's training values end; NaN where that is not known."""
    ranges = tree.evidence.ranges
    edges = np.array([ranges.low[j], ranges.high[j]] if ranges else [math.nan, math.nan])
    low, high = np.where(np.isfinite(edges), edges, math.nan).tolist()
    return low, high


def known_span(tree: Tree, j: int) -> Span:
    """The training range. Where an end is not known, a stretch beyond the last cut stands in."""
    edges = data_edges(tree, j)
    marks = np.append(tree.splits.cut[tree.splits.predictor == j], edges)
    marks = marks[np.isfinite(marks)]
    low, high = (float(marks.min()), float(marks.max())) if len(marks) else (0.0, 0.0)
    low, high = np.where(np.isnan(edges), widened(low, high, 0.5), (low, high)).tolist()
    return low, high


def drawable_span(tree: Tree, j: int) -> Span:
    span = known_span(tree, j)
    if max(map(abs, span)) > _LARGEST:
        name = tree.predictors[j].name
        raise PlainleafError(f"{name!r} has values past {_LARGEST:g}, too large to draw.")
    return span


def span_around_cuts(tree: Tree, j: int) -> Span:
    """The known span, less a long tail without cuts that would squeeze them into a corner."""
    low, high = drawable_span(tree, j)
    cuts = tree.splits.cut[tree.splits.predictor == j]
    cuts = cuts[np.isfinite(cuts)]
    if len(cuts):
        low, high = min(low, cuts.min()), max(high, cuts.max())
        margin = 4 * min(cuts.max() - low, high - cuts.min()) or math.inf
        low, high = max(low, cuts.min() - margin), min(high, cuts.max() + margin)
    return low, high


def carried_past(span: Span) -> Span:
    """The span and some way beyond it. What was never negative is not carried below zero."""
    low, high = widened(*span, 0.25)
    return (max(low, -0.02 * high) if span[0] >= 0 else low), high


@dataclass(frozen=True, eq=False)
class Curve:
    x: Floats
    tree: Floats
    line: Floats | None
    cuts: Floats  # nearest the root first


def curve_of(tree: Tree, through: Slice, free: int, span: Span) -> Curve:
    """The model's own predictions, taken at each cut and just past it so that steps are upright."""
    cuts = tree.splits.cut[list(through.forks)]
    cuts = cuts[(span[0] < cuts) & (cuts < span[1])]
    x = np.unique([*np.linspace(*span, _GRID_POINTS), *cuts, *np.nextafter(cuts, np.inf)])
    rows = np.tile(through.row, (len(x), 1))
    rows[:, free] = x
    line = tree.evidence.line.predict(rows) if tree.evidence.line else None
    return Curve(x, tree.values_at(rows, find_leaves(tree.splits, rows)), line, cuts)
