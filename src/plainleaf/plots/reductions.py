"""The statistics behind figures: what to fold away, and rows reduced to bins."""

import heapq
import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats, Ints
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
    """Most important first; nearest the root first, where the gains are not known."""
    branches, width = tree.splits.branches, len(tree.predictors)
    stats = tree.evidence.stats
    gain = np.nan_to_num(stats.gain[branches]) if stats else np.zeros(len(branches))
    tested = tree.splits.predictor[branches]
    gains, depths = np.bincount(tested, gain, width), np.full(width, math.inf)
    np.minimum.at(depths, tested, tree.splits.depth[branches])
    return sorted(range(width), key=lambda j: (-gains[j], depths[j], tree.predictors[j].name))


def bulk_span(values: Floats) -> Span:
    """The values' range, less any tail so long that the rest could not be seen."""
    if not len(values):
        return 0.0, 1.0
    least, low, high, greatest = np.quantile(values, [0, 0.01, 0.99, 1]).tolist()
    margin = (high - low) / 2 or math.inf
    return widened(max(least, low - margin), min(greatest, high + margin))


def crowded_span(values: Floats) -> Span | None:
    """Where all but a few of the values lie, if there are enough different ones to tell."""
    values = np.sort(values[~np.isnan(values)])
    if len(values) < 12:
        return None
    few = max(len(values) // 50, min(len(values) // 12, 3))
    low, high = float(values[few]), float(values[-1 - few])
    return widened(low, high, 0.1) if low < high else None


def widened(low: float, high: float, share: float = 0.0) -> Span:
    """With a share of its length added at each end. A single point gets some length too."""
    flat = high - low <= 1e-13 * abs(high)
    margin = (abs(high) / 10 or 1.0) if flat else share * (high - low)
    return low - margin, high + margin


def grid_counts(
    x: Floats,
    y: Floats,
    across: Span,
    up: Span,
    shape: tuple[int, int],
    amounts: Floats | None = None,
) -> Floats:
    """How many points fall in each cell of a grid, or their total amount. Indexed [x, y]."""
    column, row = _bin_of(x, across, shape[0]), _bin_of(y, up, shape[1])
    inside = (column >= 0) & (row >= 0)
    cell, amounts = (column * shape[1] + row)[inside], None if amounts is None else amounts[inside]
    return np.bincount(cell, amounts, shape[0] * shape[1]).reshape(shape).astype(float)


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


def binned_means(
    x: Floats, y: Floats, weight: Floats, most: int = 16, follow_tails: bool = False
) -> BinnedMeans:
    """Weighted means of `y` in bins of `x` with about as many rows each. No bin is a lone row.

    `follow_tails` also cuts the range evenly, so that a long tail is more than one bin.
    """
    present = ~np.isnan(x + y)
    x, y, weight = x[present], y[present], weight[present]
    shares = np.linspace(0, 1, min(max(len(x) // 10, 2), most) + 1)[1:-1]
    edges = np.quantile(x, shares) if len(x) else np.empty(0)
    if follow_tails and len(x) > 1000:
        edges = np.append(edges, x.min() + shares * (x.max() - x.min()))
    slot = np.searchsorted(np.unique(edges), x)
    several = np.bincount(slot) >= (5 if len(x) > 1000 else 2)
    total = np.where(several, np.bincount(slot, weight), np.nan)
    mean = np.bincount(slot, weight * y) / total
    error = np.sqrt(np.bincount(slot, np.square(weight * (y - mean[slot])))) / total
    centre = np.bincount(slot, weight * x) / total
    return BinnedMeans(centre[several], mean[several], error[several])
