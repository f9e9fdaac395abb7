"""Figures that follow from a tree's own statistics."""

import numpy as np

from plainleaf.arrays import Bools, Floats
from plainleaf.errors import PlainleafError
from plainleaf.growing.pruning import weakest_link_sequence
from plainleaf.tree.provenance import Pruning
from plainleaf.tree.statistics import NodeStats, about_values
from plainleaf.tree.tree import Tree


def node_stats(tree: Tree) -> NodeStats:
    """The tree's statistics, all NaN if it has none."""
    return tree.evidence.stats or NodeStats(*np.full((5, len(tree.splits)), np.nan))


def complete_stats(tree: Tree, wanted: str) -> NodeStats:
    """The tree's statistics, or an error that says what is lacking for the `wanted` result."""
    stats = node_stats(tree)
    total(stats.deviance[tree.splits.leaves], wanted)
    return stats


def total(by_leaf: Floats, wanted: str) -> float:
    if np.isnan(by_leaf).any():
        raise PlainleafError(
            f"{wanted} needs the training responses, and this tree does not have them, so its RSS"
            " is unknown. Give it the training data. In typed rules you can instead list each"
            " leaf's responses, -> mean(3, 7, 8), or state its figures, -> 6 (n = 3, RSS = 14)."
        )
    return float(by_leaf.sum())


def leaf_deviances(tree: Tree) -> Floats:
    """NaN where unknown."""
    if tree.leaf_model.is_linear and tree.evidence.leaf_rss is not None:
        return tree.evidence.leaf_rss
    return node_stats(tree).deviance[tree.splits.leaves]


@np.errstate(all="ignore")
def deviance_about_mean(tree: Tree) -> float:
    """The root's deviance is about its value, which the balance can move off its mean."""
    stats = node_stats(tree)
    value = tree.value[:1] / tree.provenance.cap_load
    moved = tree.loss.deviances(stats.mean[:1], value)[0] * stats.weight[0]
    return float(stats.deviance[0] - (moved if moved > 0 else 0))


def leaf_rss(tree: Tree) -> Floats:
    return leaf_deviances(tree) if tree.evidence.leaf_rss is None else tree.evidence.leaf_rss


def credibilities(tree: Tree) -> Floats:
    """By node, the share of its value that is its own mean and not the root's."""
    if not tree.provenance.prior_weight:
        return np.ones(len(tree.splits))
    weight = node_stats(tree).weight
    return weight / (weight + tree.provenance.prior_weight)


def credible_values(tree: Tree) -> Floats:
    """By node, its own mean blended with the root's by credibility."""
    own, mean = credibilities(tree), node_stats(tree).mean
    blended: Floats = own * mean + (1 - own) * mean[0]
    return blended


def values_before_balance(tree: Tree) -> Floats:
    """By node, its value before the balance and the cap's load multiplied it."""
    return tree.value / (tree.provenance.balance * tree.provenance.cap_load)


def is_held(tree: Tree) -> Bools:
    """By node, whether a monotone rule moved its value."""
    if not (tree.provenance.options and tree.provenance.options.monotone):
        return np.zeros(len(tree.splits), bool)
    free = credible_values(tree)
    held: Bools = np.abs(values_before_balance(tree) - free) > 1e-12 * np.abs(free)
    return held


def pruning_of(tree: Tree) -> Pruning:
    if tree.provenance.pruning:
        return tree.provenance.pruning
    stats, scaled = complete_stats(tree, "The pruning table"), tree.value / tree.provenance.cap_load
    stats = about_values(stats, tree.splits, tree.loss, values_before_balance(tree), before=scaled)
    sequence = weakest_link_sequence(tree.splits, stats)
    return sequence.summary(len(sequence.leaves) - 1, "none")


def alphas_of(tree: Tree, pruning: Pruning) -> Floats:
    complete_stats(tree, "The pruning table")
    return pruning.cp * np.where(pruning.cp > 0, deviance_about_mean(tree), 0)


def gains_by_predictor(tree: Tree) -> Floats:
    """How much each predictor's splits, and its terms in equations, lower the training deviance."""
    branches = tree.splits.branches
    gain = np.maximum(complete_stats(tree, "Importance").gain[branches], 0)
    gains = np.bincount(tree.splits.predictor[branches], gain, len(tree.predictors)).astype(float)
    gains += tree.leaf_model.gains or 0.0
    return gains
