"""A fitted scikit-learn tree as a Tree that sends every row to the same leaf."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from plainleaf.arrays import Bools, Ints
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.errors import PlainleafError
from plainleaf.scikit.categories import Categories, with_levels
from plainleaf.tree.float32_cuts import float64_cuts
from plainleaf.tree.kept_evidence import Evidence
from plainleaf.tree.leaf_models import ConstantLeaves
from plainleaf.tree.losses import Loss
from plainleaf.tree.provenance import Provenance
from plainleaf.tree.splits import LEAF, Splits
from plainleaf.tree.statistics import NodeStats
from plainleaf.tree.tree import Tree

# What turns a node's impurity, times its weight, into its deviance.
_DEVIANCE_PER_IMPURITY = {"squared_error": 1.0, "friedman_mse": 1.0, "poisson": 2.0}
_ADVICE = {
    "best_estimator_": "Pass its best_estimator_.",
    "steps": "Pass its last step, pipeline[-1], with data that the earlier steps have transformed.",
    "estimators_": "An ensemble is many trees; each of its estimators_ can be imported alone.",
    "model_": "Its model_ is a plainleaf model already.",
}


def require_fitted_tree(estimator: Any) -> None:
    """Refuse anything but a fitted regression tree with one output."""
    kind = type(estimator).__name__
    if all(base.__name__ != "DecisionTreeRegressor" for base in type(estimator).__mro__):
        advice = next((text for mark, text in _ADVICE.items() if hasattr(estimator, mark)), "")
        raise PlainleafError(
            f"from_sklearn takes a fitted DecisionTreeRegressor, not {kind}. {advice}".rstrip()
        )
    if not hasattr(estimator, "tree_"):
        raise PlainleafError(f"This {kind} is not fitted. Call its fit method first.")
    if estimator.n_outputs_ != 1:
        raise PlainleafError(
            f"This {kind} predicts {estimator.n_outputs_} targets; a plainleaf tree predicts one."
        )


def converted_tree(
    estimator: Any, predictors: Sequence[Predictor], categories: dict[int, Categories]
) -> Tree:
    """The tree, with the statistics that scikit-learn kept."""
    source = estimator.tree_
    order = _preorder(source.children_left.tolist(), source.children_right.tolist())
    splits, value = _splits(source, order, predictors), source.value[order, 0, 0]
    lacks_cut = ~(splits.cut > -np.inf) & ~np.isin(splits.predictor, [LEAF, *categories])
    if not np.isfinite(value).all() or lacks_cut.any():
        raise PlainleafError("This scikit-learn tree has a node without a value or without a cut.")
    if categories:
        splits = with_levels(splits, source, order, categories)
    is_poisson = estimator.criterion == "poisson"
    leaf_rss = np.full(len(splits.leaves), np.nan) if is_poisson else None
    return Tree(
        tuple(predictors),
        splits,
        ConstantLeaves(value),
        loss=Loss.named("poisson" if is_poisson else "squared"),
        evidence=Evidence(_stats(estimator, order, splits), leaf_rss),
        provenance=Provenance("imported", remarks=_remarks(estimator)),
    )


def _preorder(left: list[int], right: list[int]) -> Ints:
    """scikit-learn numbers nodes in the order grown, which max_leaf_nodes makes best first."""
    order, waiting = [], [0]
    while waiting:
        order.append(node := waiting.pop())
        if left[node] >= 0:
            waiting += (right[node], left[node])
    return np.array(order)


def _splits(source: Any, order: Ints, predictors: Sequence[Predictor]) -> Splits:
    is_leaf = source.children_left[order] < 0
    tested = np.where(is_leaf, LEAF, source.feature[order]).astype(np.int32)
    thresholds = source.threshold[order]
    is_boolean = np.array([predictor.kind is Kind.BOOLEAN for predictor in predictors])[tested]
    missing_left = source.missing_go_to_left[order].astype(bool) & ~is_leaf
    return Splits(
        predictor=tested,
        cut=np.select([is_leaf, is_boolean], [-np.inf, thresholds], float64_cuts(thresholds)),
        missing_left=missing_left,
        missing_seen=_shows_missing(source)[order] & ~is_leaf,
        fallback_left=missing_left,
        level_start=np.zeros(len(order) + 1, np.int32),
        level_code=np.zeros(0, np.int32),
        level_left=np.zeros(0, bool),
    )


def _shows_missing(source: Any) -> Bools:
    """Nodes that must have seen missing values: the rest send them to the child with more rows."""
    rows = source.n_node_samples
    by_default = rows[source.children_left] > rows[source.children_right]
    shown: Bools = (source.missing_go_to_left != by_default) | (source.threshold == np.inf)
    return shown


def _stats(estimator: Any, order: Ints, splits: Splits) -> NodeStats:
    source = estimator.tree_
    weight, unknown = source.weighted_n_node_samples[order], np.full(len(order), np.nan)
    mean = deviance = unknown
    if _values_are_means(estimator):
        mean = source.value[order, 0, 0]
        scale = _DEVIANCE_PER_IMPURITY[estimator.criterion]
        deviance = scale * weight * np.maximum(source.impurity[order], 0)
    gain, branches = np.zeros(len(order)), splits.branches
    gain[branches] = deviance[branches] - deviance[branches + 1] - deviance[splits.right[branches]]
    return NodeStats(source.n_node_samples[order].astype(float), weight, mean, deviance, gain)


def _values_are_means(estimator: Any) -> bool:
    return estimator.criterion in _DEVIANCE_PER_IMPURITY and not np.any(estimator.monotonic_cst)


def _remarks(estimator: Any) -> tuple[str, ...]:
    cuts = (
        "scikit-learn rounds inputs to float32 before it compares them, and this tree does the"
        " same. So a number within about one part in ten million of a cut counts as the cut itself."
    )
    if _values_are_means(estimator):
        return (cuts,)
    why = "a monotonic constraint" if np.any(estimator.monotonic_cst) else estimator.criterion
    return cuts, f"The values are scikit-learn's, fitted under {why}, and need not be means."
