"""Actual against expected, by leaf, on rows that the tree was not fitted to.

A leaf's new rows are set against its training rows as two samples, so the uncertainty of the
tree's own value counts too. The test is the likelihood ratio under the model's loss.
"""

import math
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Array, Bools, Floats
from plainleaf.checks.support.verdicts import judge
from plainleaf.data.dataset import Dataset
from plainleaf.errors import PlainleafError
from plainleaf.evidence.dispersion import (
    are_plain_counts,
    measure_dispersion,
    training_dispersion,
    weighted_by_totals,
)
from plainleaf.growing.folds import related_rows
from plainleaf.tree.kept_evidence import Dispersion
from plainleaf.tree.losses import Loss
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree

CONFIDENCE = 0.95
_WIDEST_LOG_RATIO = 50.0
_HALVINGS = 45
_CHANCE_SCORE, _CLEAR_SCORE = 3, 7  # a split's step, in standard errors


@dataclass(frozen=True, eq=False)
class Drift:
    """One entry a leaf, and then one for all rows. NaN where there is nothing to go on."""

    n: Array
    weight: Floats  # the (weighted) exposure, or the offsets that the values multiply
    actual: Floats  # totals
    expected: Floats
    gap: Floats  # actual over expected; under squared error, their difference per unit of weight
    lower: Floats
    upper: Floats
    p_value: Floats
    drifted: Bools  # by Holm's rule, so that 5% is the chance of any false mark among the leaves
    outside: Floats  # the share of the weight that raises an alarm
    counts_training_error: bool


@dataclass(frozen=True, eq=False)
class LeafTotals:
    """One entry a leaf, and then one for all rows."""

    n: Floats
    weight: Floats  # as `weighted_by_totals` gives it
    fitted_weight: Floats  # as a fit would take it
    actual: Floats
    expected: Floats
    excess: Floats  # their difference, added up row by row
    offset: Floats

    @staticmethod
    def of(tree: Tree, leaf: Array, *amounts: Array | None) -> "LeafTotals":
        return LeafTotals(*(_totals(tree, leaf, own) for own in amounts))


def _totals(tree: Tree, leaf: Array, amounts: Array | None) -> Floats:
    by_leaf = np.bincount(leaf, amounts, tree.n_leaves)
    return np.append(by_leaf, by_leaf.sum())


@dataclass(frozen=True)
class _Noise:
    """Deviations per unit of weight, over what the loss expects. They add up as squares."""

    shared: Floats  # of the training rows and the new rows alike
    extra: Floats  # of the new rows alone, as when they hold a very large loss
    freedom: Floats


def measure_drift(tree: Tree, data: Dataset, whole: LeafTotals | None = None) -> Drift:
    """`data` is not capped. With an offset, it is the rows restated as corrections.

    If it is only a sample, `whole` has the totals of all the rows.
    """
    if not len(data):
        raise PlainleafError("The data has no rows with a target.")
    leaf_of_row = find_leaves(tree.splits, data.x)
    tree.require_values(leaf_of_row)
    leaf, value = tree.splits.leaf_number[leaf_of_row] - 1, tree.values_at(data.x, leaf_of_row)
    rows = weighted_by_totals(data, tree.loss)
    verdicts = judge(
        tree, data.x, leaf_of_row, exposure=None if tree.roles.offset else data.exposure
    )
    w, fitted = rows.weight_or_ones, data.weight_or_ones
    with np.errstate(all="ignore"):  # a leaf without rows is NaN throughout
        offset = None if data.offset is None else fitted * data.offset
        amounts = w * rows.y, w * value, w * (rows.y - value), offset
        totals = whole or LeafTotals.of(tree, leaf, None, w, fitted, *amounts)
        weight, actual, due = totals.weight, totals.actual, totals.expected
        unit = _weight_unit(tree, data)
        new = measure_dispersion(
            tree, rows, leaf_of_row, related_rows(data, tree.provenance.options)
        )
        noise = _noise(training_dispersion(tree), new, unit, are_plain_counts(tree, data))
        share = totals.fitted_weight / (_training_weight(tree) * unit)
        share *= _flattery(tree, noise.shared / math.sqrt(unit))
        if factors := tree.provenance.factors:  # a tariff knows its rows only as a whole
            growth = totals.fitted_weight[-1] / factors.training_weight
            share = np.full(len(share), growth if growth > 1 else 1.0)
        test: _Difference | _Ratio
        if tree.loss.link.is_log:
            test = _Ratio.of(tree.loss, actual / due, due / weight, weight, share, noise)
        else:
            error = np.hypot(noise.shared * np.sqrt(1 + share), noise.extra) / np.sqrt(weight)
            test = _Difference(totals.excess / weight, error)
            if data.offset is not None:
                actual, due = actual + totals.offset, due + totals.offset
        gap, lower, upper, p_value = _judged(test, noise.freedom)
        outside = _totals(tree, leaf, w * verdicts.is_alarm)
        outside /= _totals(tree, leaf, w) if tree.evidence.ranges else np.nan
    # Beside several leaves the total is a second look at the same rows, so it has half the level.
    drifted = np.append(_holm(p_value[:-1]), p_value[-1] * min(tree.n_leaves, 2) < 1 - CONFIDENCE)
    is_measured = bool(share[-1] > 0)
    figures = gap, lower, upper, p_value, drifted, outside
    return Drift(totals.n.astype(np.int64), weight, actual, due, *figures, is_measured)


def _training_weight(tree: Tree) -> Floats:
    """What stands behind each value. A value that was only stated is taken as exact."""
    stats, nodes = tree.evidence.stats, np.append(tree.splits.leaves, 0)
    if stats is None:
        return np.full(len(nodes), np.inf)
    return np.where(stats.weight[nodes] > 0, stats.weight[nodes], np.inf)


def _flattery(tree: Tree, noise: Floats) -> Floats:
    """How many times its usual variance each value's error has, since the search chose its leaf.

    The best of p predictors gains about 2 log p variances by luck. That matters only to a split
    that barely stood out, and then mostly to its smaller side.
    """
    stats, splits = tree.evidence.stats, tree.splits
    if stats is None or tree.n_leaves == 1:
        return np.ones(len(noise))
    parent = splits.parent[splits.leaves]
    score = np.sqrt(stats.gain[parent]) / noise[:-1]
    is_marginal = np.clip((_CLEAR_SCORE - score) / (_CLEAR_SCORE - _CHANCE_SCORE), 0, 1)
    other_side = 1 - stats.weight[splits.leaves] / stats.weight[parent]
    luck = 2 * math.log(len(tree.predictors)) * is_marginal * other_side
    return np.append(1 + np.nan_to_num(luck), 1.0)


def _weight_unit(tree: Tree, data: Dataset) -> float:
    """One unit of training weight, in the new rows' units.

    Weights may come in other units, or not at all, so they are matched on their mean. Exposure
    keeps its units.
    """
    stats, has_exposure = tree.evidence.stats, data.exposure is not None and data.roles.weights
    if not tree.roles.weights or has_exposure or stats is None or not stats.weight[0] > 0:
        return 1.0
    return float(data.weight_or_ones.mean() / (stats.weight[0] / stats.n[0]))


def _noise(old: Dispersion | None, new: Dispersion, unit: float, are_counts: bool) -> _Noise:
    """Neither sample is trusted to be calmer than the other: it may only lack its large losses."""
    shared, freedom = new.size, new.freedom
    if old is not None:
        old_size = old.size * math.sqrt(unit)
        new_share = new.freedom / (new.freedom + old.freedom)
        pooled = np.hypot(old_size * np.sqrt(1 - new_share), new.size * np.sqrt(new_share))
        shared = np.where(np.isnan(old_size), new.size, np.fmax(old_size, pooled))
        freedom = np.maximum(old.freedom, new.freedom)
    if are_counts:
        # Counts vary at least as much as Poisson's do, and that much is known without an estimate.
        shared, freedom = np.fmax(shared, 1), np.where(shared > 1, freedom, np.inf)
    extra = np.where(new.size > shared, new.size * np.sqrt(1 - np.square(shared / new.size)), 0)
    return _Noise(shared, extra, freedom)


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
    extra_variance: Floats  # of the gap, from noise that only the new rows have

    @staticmethod
    def of(
        loss: Loss, gap: Floats, mean: Floats, weight: Floats, share: Floats, noise: _Noise
    ) -> "_Ratio":
        precision = weight * mean ** (2 - loss.power)
        extra_variance = np.square(noise.extra) * gap**loss.power / precision
        return _Ratio(loss, gap, precision / np.square(noise.shared), share, extra_variance)

    def score(self, ratio: Floats | float = 1.0) -> Floats:
        """The root of the deviance that it costs to say that the true ratio is `ratio`."""
        power, share = self.loss.power, np.maximum(self.share, 1e-9)
        tilt, ones = ratio ** (2 - power), np.ones(len(self.gap))
        common = (1 + share * tilt * self.gap / ratio) / (1 + share * tilt)
        old, new = self.loss.deviances(ones, common), self.loss.deviances(self.gap / ratio, common)
        cost = np.maximum(self.information * (old / share + tilt * new), 0)
        # The extra noise is added on the scale of totals, where one large loss scores about 1.
        extra = np.where(self.gap == ratio, 0, self.extra_variance / np.square(self.gap - ratio))
        score: Floats = 1 / np.sqrt(1 / cost + extra)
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
