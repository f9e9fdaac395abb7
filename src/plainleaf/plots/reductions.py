"""The statistics behind figures: what to fold away, and rows reduced to bins."""

import heapq
import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, Ints
from plainleaf.checks.drift.leaf_tests import measure_drift
from plainleaf.data.dataset import Dataset
from plainleaf.summary.measures import complete_stats, leaf_deviances
from plainleaf.tree.tree import Tree

Span = tuple[float, float]


def unfolded(
    tree: Tree, most: int, top: int = 0, deepest: float = math.inf, first: Collection[int] = ()
) -> list[int]:
    """In preorder, the nodes under `top` to show if there is room for `most` ends.

    The branches in `first` open first, then those whose subtrees explain the most.
    """
    splits, stats = tree.splits, tree.evidence.stats
    gain = stats.gain if stats and np.isfinite(stats.gain).all() else splits.is_leaf
    so_far = np.append(0, np.cumsum(gain))
    worth, right, depth = so_far[splits.end] - so_far[:-1], splits.right, splits.depth
    shown, waiting = [top], [(False, 0.0, top)]
    while waiting and len(shown) < 2 * most - 1:
        node = heapq.heappop(waiting)[-1]
        if not splits.is_leaf[node] and depth[node] - depth[top] < deepest:
            for child in (node + 1, int(right[node])):
                shown.append(child)
                heapq.heappush(waiting, (child not in first, -worth[child], child))
    return sorted(shown)


def ranked_predictors(tree: Tree) -> list[int]:
    """Most important first; by their number of splits where the gains are not known."""
    branches, width = tree.splits.branches, len(tree.predictors)
    stats = tree.evidence.stats
    gain = np.nan_to_num(stats.gain[branches]) if stats else np.zeros(len(branches))
    tested = tree.splits.predictor[branches]
    gains, counts = np.bincount(tested, gain, width), np.bincount(tested, minlength=width)
    return sorted(range(width), key=lambda j: (-gains[j], -counts[j], tree.predictors[j].name))


@dataclass(frozen=True, eq=False)
class ResponseHistograms:
    """The response in each of some nodes, over the same bins."""

    edges: Floats
    weight: Floats  # nodes by bins
    rows_beyond: int  # in the far tails, which would flatten the rest


def node_histograms(
    tree: Tree, data: Dataset, leaf_of_row: Indices, ends: list[int]
) -> ResponseHistograms:
    """`ends` are in preorder and share out one subtree."""
    inside = (leaf_of_row >= ends[0]) & (leaf_of_row < tree.splits.end[ends[-1]])
    y, weight = data.y[inside], data.weight_or_ones[inside]
    low, high = bulk_span(y)
    bins = min(max(round(2.5 * len(y) ** (1 / 3)), 8), 40)
    slot = _bin_of(y, (low, high), bins)
    end = np.searchsorted(ends, leaf_of_row[inside], "right") - 1
    table = np.bincount((end * bins + slot)[slot >= 0], weight[slot >= 0], len(ends) * bins)
    edges = np.linspace(low, high, bins + 1)
    return ResponseHistograms(edges, table.reshape(-1, bins).astype(float), int((slot < 0).sum()))


def bulk_span(values: Floats) -> Span:
    """The values' range, less any tail so long that the rest could not be seen."""
    if not len(values):
        return 0.0, 1.0
    least, low, high, greatest = np.quantile(values, [0, 0.01, 0.99, 1]).tolist()
    margin = (high - low) / 2 or math.inf
    return widened(max(least, low - margin), min(greatest, high + margin))


def widened(low: float, high: float, share: float = 0.0) -> Span:
    """With a share of its length added at each end. A single point gets some length too."""
    flat = high - low <= 1e-13 * abs(high)
    margin = (abs(high) / 10 or 1.0) if flat else share * (high - low)
    return low - margin, high + margin


def grid_counts(x: Floats, y: Floats, across: Span, up: Span, shape: tuple[int, int]) -> Ints:
    """How many points fall in each cell of a grid, indexed [x, y]."""
    column, row = _bin_of(x, across, shape[0]), _bin_of(y, up, shape[1])
    cell = (column * shape[1] + row)[(column >= 0) & (row >= 0)]
    return np.bincount(cell, minlength=shape[0] * shape[1]).reshape(shape)


def _bin_of(values: Floats, span: Span, bins: int) -> Ints:
    """-1 for a value that is missing or outside the span."""
    inside: Bools = (span[0] <= values) & (values <= span[1])
    position = (np.where(inside, values, span[0]) - span[0]) / (span[1] - span[0]) * bins
    return np.where(inside, np.minimum(position.astype(np.int64), bins - 1), -1)


@dataclass(frozen=True, eq=False)
class BinnedMeans:
    x: Floats
    mean: Floats
    standard_error: Floats


def binned_means(x: Floats, y: Floats, weight: Floats, most: int = 16) -> BinnedMeans:
    """Weighted means of `y` in bins of `x` with about as many rows each. No bin is a lone row."""
    present = ~np.isnan(x)
    x, y, weight = x[present], y[present], weight[present]
    shares = np.linspace(0, 1, min(max(len(x) // 10, 2), most) + 1)[1:-1]
    slot = np.searchsorted(np.unique(np.quantile(x, shares)) if len(x) else [], x)
    several = np.bincount(slot) > 1
    total = np.where(several, np.bincount(slot, weight), np.nan)
    mean = np.bincount(slot, weight * y) / total
    error = np.sqrt(np.bincount(slot, np.square(weight * (y - mean[slot])))) / total
    centre = np.bincount(slot, weight * x) / total
    return BinnedMeans(centre[several], mean[several], error[several])


@dataclass(frozen=True, eq=False)
class LeafMeans:
    """One entry a leaf, per unit of weight. NaN where it has no rows, or there is no interval."""

    predicted: Floats
    actual: Floats
    lower: Floats
    upper: Floats
    weight: Floats
    drifted: Bools


def leaf_means(tree: Tree, data: Dataset | None) -> LeafMeans:
    """Without data, from the tree's own record of its training rows."""
    if data is None:
        stats, leaves = complete_stats(tree, "Actual against predicted"), tree.splits.leaves
        none, no = np.full(len(leaves), np.nan), np.zeros(len(leaves), bool)
        value, mean, weight = tree.value[leaves], stats.mean[leaves], stats.weight[leaves]
        return LeafMeans(value, mean, none, none, weight, no)
    drift = measure_drift(tree, data)
    with np.errstate(invalid="ignore"):
        due, actual = drift.expected / drift.weight, drift.actual / drift.weight
        gaps = np.array([drift.lower, drift.upper])
        lower, upper = due * gaps if tree.loss.link.is_log else due + gaps
    own = slice(-1)  # the last entry is for all rows
    return LeafMeans(
        due[own], actual[own], lower[own], upper[own], drift.weight[own], drift.drifted[own]
    )


def training_errors(tree: Tree, data: Dataset | None) -> tuple[float, float]:
    """The tree's and the line's training deviance, over a single leaf's. NaN where unknown."""
    line, stats = tree.evidence.line, tree.evidence.stats
    root = stats.deviance[0] if stats else math.nan
    if not 0 < root < math.inf:
        return math.nan, math.nan
    own = math.nan
    if line and tree.loss.is_squared:
        own = line.dispersion * (line.rows - line.rank)
    elif line and data:
        own = float(tree.loss.deviances(data.y, line.predict(data.x)) @ data.weight_or_ones)
    return float(leaf_deviances(tree).sum() / root), float(own / root)
