"""Node statistics as a hand calculation has them: in exact fractions, where the inputs allow."""

import math
from fractions import Fraction
from functools import lru_cache

import numpy as np

from plainleaf.arrays import Indices
from plainleaf.data.dataset import Dataset
from plainleaf.numbers import is_short
from plainleaf.tree.losses import Loss
from plainleaf.tree.splits import Splits
from plainleaf.tree.statistics import NodeStats, measure

Number = Fraction | float

EXACT_ROWS = 300


@lru_cache(maxsize=4 * EXACT_ROWS)
def as_written(number: float) -> Number:
    """The decimal that a short number was typed as, so that 0.1 is 1/10. Any other is kept."""
    is_moderate = number == 0 or 1e-12 <= abs(number) < 1e12
    return Fraction(repr(float(number))) if is_short(number) and is_moderate else number


def allows_fractions(rows: Dataset, loss: Loss) -> bool:
    if len(rows) > EXACT_ROWS or not loss.is_squared:
        return False
    numbers = [*rows.y.tolist(), *rows.weight_or_ones.tolist()]
    return all(isinstance(as_written(number), Fraction) for number in numbers)


def node_sums(
    splits: Splits, loss: Loss, rows: Dataset, leaf_of_row: Indices, in_fractions: bool
) -> NodeStats:
    """Deviances are about the means. In fractions, the arrays hold Fraction objects."""
    if not in_fractions:
        return measure(splits, loss, rows, leaf_of_row)
    sums = np.full((len(splits), 4), Fraction(0), object)
    for node, y, w in zip(leaf_of_row, rows.y.tolist(), rows.weight_or_ones.tolist(), strict=True):
        y, w = as_written(y), as_written(w)
        sums[node] += (1, w, w * y, w * y * y)
    branches = splits.branches
    for node in branches[::-1]:
        sums[node] = sums[node + 1] + sums[splits.right[node]]
    n, weight, total, squares = sums.T
    mean = np.array([t / w if w else math.nan for t, w in zip(total, weight, strict=True)], object)
    rss, gain = squares - total * np.where(n > 0, mean, 0), np.full(len(n), Fraction(0), object)
    gain[branches] = rss[branches] - rss[branches + 1] - rss[splits.right[branches]]
    return NodeStats(n.astype(float), weight, mean, rss, gain)
