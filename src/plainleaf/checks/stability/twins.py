"""Other predictors that could stand in for a split, because they part its rows nearly alike."""

import numpy as np

from plainleaf.arrays import Bools, Floats
from plainleaf.checks.stability.sample import Sample
from plainleaf.data.predictors import Kind

TWIN_MISSES = 0.15  # rows sent the other way, as a share of the split's smaller side
_MOST_ROWS = 4000


def misses_by_predictor(sample: Sample, node: int) -> tuple[Floats, float]:
    """The least share of the node's rows that each predictor must send the other way; and the
    share that a twin may."""
    rows, left = sample.rows_at(node), len(sample.rows_at(node + 1))
    sides = rows[:left], rows[left:]
    if not all(map(len, sides)):
        return np.ones(len(sample.data.predictors)), 0.0
    kept = np.concatenate([sample.thinned(own, _MOST_ROWS // 2) for own in sides])
    is_left = np.arange(len(kept)) < min(left, _MOST_ROWS // 2)
    share = np.where(is_left, left / is_left.sum(), (len(rows) - left) / (~is_left).sum()) / len(
        rows
    )
    misses = [
        _least_misses(sample.data.x[kept, j], is_left, share, own.kind is not Kind.CATEGORICAL)
        for j, own in enumerate(sample.data.predictors)
    ]
    return np.array(misses), TWIN_MISSES * min(map(len, sides)) / len(rows)


def _least_misses(values: Floats, is_left: Bools, share: Floats, has_order: bool) -> float:
    distinct, position = np.unique(values, return_inverse=True)
    left, right = (np.bincount(position, share * side) for side in (is_left, ~is_left))
    if not has_order:
        return float(np.minimum(left, right).sum())
    of_missing = 0.0
    if np.isnan(distinct[-1]):  # missing values may go either way
        of_missing, left, right = min(left[-1], right[-1]), left[:-1], right[:-1]
    lead = np.append(0, np.cumsum(left - right))
    return float(of_missing + max(min(left.sum() - lead.max(), right.sum() + lead.min()), 0))
