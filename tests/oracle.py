"""Slow, obvious answers to check the real ones against. None uses plainleaf's arithmetic."""

import itertools

import numpy as np
from sklearn.metrics import mean_tweedie_deviance

from plainleaf.data.predictors import Kind


def deviance(y, w, power=0):
    mean = np.average(y, weights=w)
    if power == 0:
        return float(w @ (y - mean) ** 2)
    if mean == 0:
        return 0.0
    return mean_tweedie_deviance(y, np.full(len(y), mean), sample_weight=w, power=power) * w.sum()


def partitions(values, predictor):
    """Every way to split on one column, as masks of the rows that go left, lowest cut first."""
    missing = np.isnan(values)
    distinct = np.unique(values[~missing])
    if predictor.kind is Kind.CATEGORICAL:
        groups = [values == level for level in distinct] + [missing] * int(missing.any())
        for size in range(1, len(groups)):
            for chosen in itertools.combinations(groups[1:], size):
                yield np.any(chosen, axis=0)
        return
    for value in distinct[:-1]:
        if missing.any():
            yield (values <= value) | missing
        yield values <= value
    if missing.any() and len(distinct):
        yield ~missing


def best_splits(data, rows, min_leaf, power=0, min_weight=0):
    """The best gain among these rows, and each (predictor, mask) that has it, in tie order."""
    y, w = data.y[rows], data.weight_or_ones[rows]
    whole, found = deviance(y, w, power), []
    for j, predictor in sorted(enumerate(data.predictors), key=lambda pair: pair[1].name):
        for left in partitions(data.x[rows, j], predictor):
            sides = (left, ~left)
            if all(side.sum() >= min_leaf and w[side].sum() >= min_weight for side in sides):
                found.append((whole - sum(deviance(y[s], w[s], power) for s in sides), j, left))
    best = max((gain for gain, _, _ in found), default=0)
    if best <= 1e-11 * whole or np.ptp(y) == 0:
        return 0, []
    return best, [(j, left) for gain, j, left in found if gain >= best * (1 - 1e-9)]


def subtrees(splits, node=0):
    """Every pruning of a tree, as lists of its leaves."""
    yield [node]
    if not splits.is_leaf[node]:
        halves = subtrees(splits, node + 1), subtrees(splits, splits.right[node])
        yield from (left + right for left, right in itertools.product(*halves))
