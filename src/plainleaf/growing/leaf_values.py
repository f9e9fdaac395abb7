"""What nodes predict: their means, after credibility and monotone rules."""

import numpy as np

from plainleaf.arrays import Floats, Indices
from plainleaf.compiled import kernel, runnable
from plainleaf.data.predictors import Predictor
from plainleaf.growing.grown import Grown
from plainleaf.tree.options import Options


def prior_weight(grown: Grown, options: Options) -> float:
    """The weight, at the root's mean, that credibility mixes into every node.

    `credibility` counts claims: at 1, a node gains the weight that yields one claim on average.
    """
    default = grown.loss.family.credibility
    credibility = default if options.credibility is None else options.credibility
    if not credibility:
        return 0.0
    weight, mean = grown.stats.weight[0], grown.stats.mean[0]
    claims = weight * mean if grown.loss.counts_events else np.count_nonzero(grown.y)
    return float(credibility * weight / claims) if claims else 0.0


def node_values(grown: Grown, predictors: tuple[Predictor, ...], options: Options) -> Floats:
    splits, stats = grown.splits, grown.stats
    value, prior = stats.mean.copy(), prior_weight(grown, options)
    if prior:
        value = (stats.weight * stats.mean + prior * stats.mean[0]) / (stats.weight + prior)
    if options.monotone:
        directions = [options.monotone.get(predictor.name, 0) for predictor in predictors]
        direction = np.array([*directions, 0.0])[splits.predictor]
        direction[splits.cut == np.inf] = 0  # "is missing" has no order
        bounds = np.repeat([[-np.inf], [np.inf]], len(splits), axis=1)
        runnable(_hold_order, 5 * len(splits))(splits.right, direction, value, *bounds)
    return value


@kernel
def _hold_order(
    right_child: Indices, direction: Floats, value: Floats, low: Floats, high: Floats
) -> None:
    """Clip values from the top down, so that the tree and every pruning of it is monotone.

    Below a split on a monotone predictor, all of one side stays under a bound, and all of the
    other stays over it.
    """
    for node in range(len(value)):
        value[node] = min(max(value[node], low[node]), high[node])
        left, right = node + 1, right_child[node]
        if right == node:
            continue
        low[left] = low[right] = low[node]
        high[left] = high[right] = high[node]
        if direction[node]:
            lower, upper = (left, right) if direction[node] > 0 else (right, left)
            between = (value[left] + value[right]) / 2
            high[lower] = low[upper] = min(max(between, low[node]), high[node])
