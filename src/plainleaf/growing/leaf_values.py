"""What nodes predict: their means, after credibility, monotone rules and balance."""

import numpy as np

from plainleaf.arrays import Floats, Indices
from plainleaf.compiled import kernel, runnable
from plainleaf.data.predictors import Predictor
from plainleaf.tree.options import Options
from plainleaf.tree.splits import Splits
from plainleaf.tree.statistics import NodeStats, about_values
from plainleaf.tree.tree import Tree


def balanced(tree: Tree) -> Tree:
    """Scale the values so that they give the training total again, which credibility had moved."""
    own, stats, leaves = tree.provenance, tree.evidence.stats, tree.splits.leaves
    if not (own.prior_weight and own.options and own.options.balance and stats):
        return tree
    value = tree.value / own.cap_load
    factor = stats.weight[0] * stats.mean[0] / (stats.weight[leaves] @ value[leaves])
    if abs(factor - 1) < 1e-14:
        return tree
    stats = about_values(stats, tree.splits, tree.loss, value * factor, before=value)
    tree = tree.with_provenance(balance=float(own.balance * factor))
    return tree.with_values(tree.value * factor).with_evidence(stats=stats)


def node_values(
    splits: Splits,
    stats: NodeStats,
    prior: float,
    predictors: tuple[Predictor, ...],
    options: Options,
) -> Floats:
    """`prior` is the weight, at the root's mean, that credibility mixes into every node."""
    value = stats.mean.copy()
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
