"""Actual against expected, by leaf, on rows that the tree was not fitted to.

A leaf's new rows are set against its training rows as two samples, so the uncertainty of the
tree's own value counts too. The test is the likelihood ratio under the model's loss.
"""

import math
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Array, Bools, Floats, Indices
from plainleaf.checks.support.verdicts import judge
from plainleaf.data.dataset import Dataset
from plainleaf.errors import PlainleafError
from plainleaf.evidence.intervals import are_whole
from plainleaf.tree.losses import Loss
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree

CONFIDENCE = 0.95
_POOLED_ROWS = 10  # a leaf's dispersion is mixed with this many rows' worth of the whole tree's
_WIDEST_LOG_RATIO = 50.0
_HALVINGS = 45


@dataclass(frozen=True, eq=False)
class Drift:
    """One entry a leaf, and then one for all rows. NaN where there is nothing to go on."""

    n: Array
    weight: Floats  # with exposure, the (weighted) exposure
    actual: Floats  # totals
    expected: Floats
    gap: Floats  # actual over expected; under squared error, their difference per unit of weight
    lower: Floats
    upper: Floats
    p_value: Floats
    drifted: Bools  # by Holm's rule, so that 5% is the chance of any false mark among the leaves
    outside: Floats  # the share of the weight that raises an alarm
    counts_training_error: bool


def measure_drift(tree: Tree, data: Dataset) -> Drift:
    if not len(data):
        raise PlainleafError("The data has no rows with a target.")
    leaf_of_row = find_leaves(tree.splits, data.x)
    tree.require_values(leaf_of_row)
    expected, weight = tree.values_at(data.x, leaf_of_row), data.weight_or_ones
    group = tree.splits.leaf_number[leaf_of_row] - 1

    def totals(amounts: Array | None) -> Floats:
        by_leaf = np.bincount(group, amounts, tree.n_leaves)
        return np.append(by_leaf, by_leaf.sum())

    n, total_weight = totals(None), totals(weight)
    outside = totals(weight * judge(tree, data.x, leaf_of_row).is_alarm)
    with np.errstate(all="ignore"):  # a leaf without rows is NaN throughout
        actual, due = totals(weight * data.y), totals(weight * expected)
        # In units of the typical error, so that no square overflows or vanishes.
        size = 1.0 if tree.loss.link.is_log else (np.abs(data.y - expected).max() or 1.0)
        excess = totals(weight * (data.y - expected)) / total_weight
        scatter = (data.y - expected - excess[group]) / size
        noise, freedom = _dispersion(tree, data, group, scatter, (actual / total_weight)[:-1])
        share = total_weight / _training_weight(tree, data)
        test: _Difference | _Ratio
        if not tree.loss.link.is_log:
            test = _Difference(excess, size * np.sqrt(noise * (1 + share) / total_weight))
        else:
            information = total_weight * (due / total_weight) ** (2 - tree.loss.power) / noise
            test = _Ratio(tree.loss, actual / due, information, share)
        gap, lower, upper, p_value = _judged(test, freedom)
        outside /= total_weight if tree.evidence.ranges else np.nan
    drifted = np.append(_holm(p_value[:-1]), p_value[-1] < 1 - CONFIDENCE)
    is_measured = bool(tree.evidence.stats and tree.evidence.stats.weight[0] > 0)
    return Drift(
        n, total_weight, actual, due, gap, lower, upper, p_value, drifted, outside, is_measured
    )


def _training_weight(tree: Tree, data: Dataset) -> Floats:
    """What stands behind each value. A value that was only stated is taken as exact."""
    stats, nodes = tree.evidence.stats, np.append(tree.splits.leaves, 0)
    if stats is None:
        return np.full(len(nodes), np.inf)
    weight = stats.weight[nodes] + tree.provenance.prior_weight
    if tree.roles.weights and data.exposure is None:
        # Weights may come in other units, or not at all, so match them on their mean.
        weight = weight * data.weight_or_ones.mean() / (stats.weight[0] / stats.n[0])
    return np.where(weight > 0, weight, np.inf)


def _dispersion(
    tree: Tree, data: Dataset, group: Indices, scatter: Floats, mean: Floats
) -> tuple[Floats, Floats]:
    """Pearson's, about each leaf's new mean so that drift does not inflate it; and its freedom."""
    power, weight = tree.loss.power, data.weight_or_ones
    unit = mean**power  # a leaf of nothing but zeros says nothing about the dispersion
    squares = np.where(
        unit > 0, np.bincount(group, weight * np.square(scatter), len(mean)) / unit, 0
    )
    freedom = np.maximum(np.bincount(group, minlength=len(mean)) - 1, 0) * (unit > 0)
    pooled, borrowed = squares.sum() / freedom.sum(), min(_POOLED_ROWS, freedom.sum())
    noise = (squares + borrowed * pooled) / (freedom + borrowed)
    # The variance of a total is the sum of its leaves' variances.
    leaf_weight = np.bincount(group, weight, len(mean))
    overall = (leaf_weight @ np.nan_to_num(mean)) / leaf_weight.sum()
    variance = np.nansum(noise * leaf_weight * unit) / leaf_weight.sum()
    noise = np.append(noise, variance / overall**power)
    freedom = np.append(np.minimum(freedom + borrowed, freedom.sum()), freedom.sum())
    totals = data.y * (1 if data.exposure is None else data.exposure)
    if tree.loss.counts_events and not tree.roles.weights and are_whole(totals):
        # Counts vary at least as much as Poisson's do, and that much is known without an estimate.
        return np.fmax(noise, 1), np.where(noise > 1, freedom, np.inf)
    return noise, freedom


@dataclass(frozen=True)
class _Difference:
    gap: Floats
    standard_error: Floats

    def score(self) -> Floats:
        return np.where(
            self.gap == 0, 0 * self.standard_error, np.abs(self.gap) / self.standard_error
        )

    def bound(self, score: Floats, side: int) -> Floats:
        return self.gap + side * score * self.standard_error


@dataclass(frozen=True)
class _Ratio:
    loss: Loss
    gap: Floats
    information: Floats  # the new rows' about the log of the ratio, if it is 1
    share: Floats  # their weight over the training rows'

    def score(self, ratio: Floats | float = 1.0) -> Floats:
        """The root of the deviance that it costs to say that the true ratio is `ratio`."""
        power, share = self.loss.power, np.maximum(self.share, 1e-9)
        tilt, ones = ratio ** (2 - power), np.ones(len(self.gap))
        common = (1 + share * tilt * self.gap / ratio) / (1 + share * tilt)
        old, new = self.loss.deviances(ones, common), self.loss.deviances(self.gap / ratio, common)
        score: Floats = np.sqrt(np.maximum(self.information * (old / share + tilt * new), 0))
        return score

    def bound(self, score: Floats, side: int) -> Floats:
        near = np.maximum(np.log(self.gap), -_WIDEST_LOG_RATIO)
        far = np.full(len(near), side * _WIDEST_LOG_RATIO)
        is_open = self.score(np.exp(far)) <= score
        for _ in range(_HALVINGS):
            middle = (near + far) / 2
            is_within = self.score(np.exp(middle)) <= score
            near, far = np.where(is_within, middle, near), np.where(is_within, far, middle)
        bound = np.where(is_open, math.inf if side > 0 else 0, np.exp(near))
        return np.where(np.isnan(self.score() + score), np.nan, bound)


def _judged(test: _Difference | _Ratio, freedom: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    from scipy import special

    critical = special.stdtrit(freedom, (1 + CONFIDENCE) / 2)
    p_value = 2 * special.stdtr(freedom, -test.score())
    p_value[np.isposinf(test.gap)] = 0  # claims, where the model allows none
    return test.gap, test.bound(critical, -1), test.bound(critical, 1), p_value


def _holm(p_values: Floats) -> Bools:
    order = np.argsort(p_values)[: np.count_nonzero(p_values == p_values)]
    passes = p_values[order] * np.arange(len(order), 0, -1) < 1 - CONFIDENCE
    marked = np.zeros(len(p_values), bool)
    marked[order] = np.logical_and.accumulate(passes)
    return marked
