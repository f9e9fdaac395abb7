"""Choosing the number of bands by cross-validation."""

from dataclasses import replace

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.checks.bands.banding import Banding, Sample
from plainleaf.checks.bands.cells import Demands
from plainleaf.checks.bands.search import quick_partitions
from plainleaf.checks.score.scores import Actuals, Estimate, mean_deviance, standard_error
from plainleaf.data.dataset import Dataset
from plainleaf.growing.folds import Fold, FoldPlan
from plainleaf.tree.losses import TIE_TOLERANCE, Loss

MOST_TRIED = 20


def validated_count(sample: Sample, demands: Demands, plan: FoldPlan) -> int:
    """The fewest bands whose held-out deviance is within one standard error of the lowest."""
    rows, tested = sample.rows, np.concatenate([fold.test for fold in plan.folds])
    groups = None if plan.groups is None else np.unique(plan.groups[tested], return_inverse=True)[1]
    actuals = Actuals(rows.y[tested], rows.weight_or_ones[tested], sample.loss, groups)
    by_fold = [_held_out_predictions(sample, demands, fold) for fold in plan.folds]

    def deviance(size: int) -> Estimate:
        predicted = [own[min(size, len(own)) - 1] for own in by_fold]
        return mean_deviance(actuals, np.concatenate(predicted))

    errors = [deviance(size).value for size in range(1, max(map(len, by_fold)) + 1)]
    lowest = int(np.argmin(errors)) + 1
    best = deviance(lowest)
    for size in (np.flatnonzero(np.isfinite(errors[: lowest - 1])) + 1).tolist():
        allowed = standard_error(actuals, deviance(size).influence - best.influence)
        if errors[size - 1] <= (best.value + allowed) * (1 + TIE_TOLERANCE):
            return int(size)
    return lowest


def _held_out_predictions(whole: Sample, demands: Demands, fold: Fold) -> list[Floats]:
    """For one band, then for two, and so on."""
    train, values = whole.rows.take(fold.train), whole.rows.x[fold.test, 0]
    share = len(train) / len(whole.rows)
    demands = replace(demands, rows=demands.rows * share, exposure=demands.exposure * share)
    bandings: list[Banding] = []
    if not np.isnan(train.x).all():
        sample = Sample(train, whole.exposure[fold.train], whole.loss)
        found = quick_partitions(sample.cells, demands, MOST_TRIED)
        bandings = [sample.banding(edges, demands) for edges in found]
    predictor = _BandMeans(train, whole.loss)
    return [predictor.at(own, values) for own in bandings] or [np.full(len(values), predictor.mean)]


class _BandMeans:
    """What some training rows predict for each band."""

    def __init__(self, train: Dataset, loss: Loss) -> None:
        weight = train.weight_or_ones
        self.mean = float(np.average(train.y, weights=weight))
        self._distinct, cell = np.unique(train.x[:, 0], return_inverse=True)
        self._weight = np.bincount(cell, weight)
        self._excess = np.bincount(cell, weight * (train.y - self.mean))
        # One claim's worth of the overall mean keeps a band without claims from predicting zero.
        self._prior = loss.family.credibility * weight.sum() / max(np.count_nonzero(train.y), 1)

    def at(self, banding: Banding, values: Floats) -> Floats:
        """A value without a band gets the overall mean."""
        band = banding.of(self._distinct)
        excess = np.bincount(band, self._excess) / (np.bincount(band, self._weight) + self._prior)
        return np.asarray(self.mean + np.append(excess, 0.0)[banding.of(values)])
