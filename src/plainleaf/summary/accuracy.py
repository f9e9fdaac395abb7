"""How well a tree fits its training rows, and the rows that cross-validation held out."""

import math
from dataclasses import dataclass

from plainleaf.summary import measures
from plainleaf.tree.tree import Tree


@dataclass(frozen=True)
class Accuracy:
    """NaN where unknown. The RMSE is weighted, and is given under squared error only."""

    rmse: float
    explained: float  # R squared, or the share of the deviance; against the overall mean
    cv_rmse: float
    cv_explained: float


def accuracy_of(tree: Tree) -> Accuracy:
    stats, pruning = measures.node_stats(tree), tree.provenance.pruning
    weight, about_mean = float(stats.weight[0]), measures.deviance_about_mean(tree)
    training, held_out = float(measures.leaf_deviances(tree).sum()), math.nan
    if pruning and pruning.cv_error is not None:
        held_out = float(pruning.cv_error[pruning.chosen] * about_mean)

    def rmse(deviance: float) -> float:
        return math.sqrt(deviance / weight) if tree.loss.is_squared and weight > 0 else math.nan

    def explained(deviance: float) -> float:
        return 1 - deviance / about_mean if 0 < about_mean < math.inf else math.nan

    return Accuracy(rmse(training), explained(training), rmse(held_out), explained(held_out))
