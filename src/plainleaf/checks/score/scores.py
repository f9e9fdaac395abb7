"""Measures of predictions against what happened, with their sampling error.

Each measure comes with every row's influence on it: how far the row moves it, to first order. The
variance of a measure, or of the difference between two models' measures, is then the sum of the
squared influences. Rows of one group are added up first, since they are not independent.
"""

import math
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Floats, Ints
from plainleaf.tree.losses import Loss

CONFIDENCE = 0.95
_ROUNDING = 1e-12  # relative


@dataclass(frozen=True, eq=False)
class Actuals:
    """What happened. With exposure, `y` is a rate and `weight` includes the exposure."""

    y: Floats
    weight: Floats
    loss: Loss
    groups: Ints | None = None  # numbered from 0, without gaps
    are_counts: bool = False  # weight x y is a whole number of events in every row

    @property
    def mean(self) -> float:
        return float(np.average(self.y, weights=self.weight))

    @property
    def independent_units(self) -> int:
        return len(self.y) if self.groups is None else int(self.groups.max()) + 1


@dataclass(frozen=True, eq=False)
class Estimate:
    value: float  # NaN where the measure has no meaning
    influence: Floats


@dataclass(frozen=True)
class Difference:
    """A rival's measure less the tree's, with its confidence interval."""

    difference: float
    lower: float
    upper: float


def estimates(actuals: Actuals, predicted: Floats) -> dict[str, Estimate]:
    """The measures on which two models can be compared."""
    error = actuals.y - predicted
    with np.errstate(all="ignore"):
        return {
            "rmse": _root_mean_square(actuals, error),
            "mae": _mean(actuals, np.abs(error)),
            "deviance": mean_deviance(actuals, predicted),
            "gini": _gini(actuals, predicted),
        }


@np.errstate(invalid="ignore")  # a deviance may be infinite, and then has no interval
def mean_deviance(actuals: Actuals, predicted: Floats) -> Estimate:
    return _mean(actuals, actuals.loss.deviances(actuals.y, predicted))


def share_explained(actuals: Actuals, deviance: float) -> float:
    """One less the deviance over that of these rows' own mean: R squared, under squared error."""
    about_mean = actuals.loss.deviances(actuals.y, np.full(len(actuals.y), actuals.mean))
    total = float(np.average(about_mean, weights=actuals.weight))
    return 1 - deviance / total if total > 0 and np.ptp(actuals.y) > 0 else math.nan


def actual_over_expected(actuals: Actuals, predicted: Floats) -> float:
    expected = float(np.average(predicted, weights=actuals.weight))
    return actuals.mean / expected if expected else math.nan


def paired_difference(actuals: Actuals, rival: Estimate, tree: Estimate) -> Difference:
    """Both models are scored on the same rows, so the noise that they share cancels."""
    from scipy import special

    difference, units = rival.value - tree.value, actuals.independent_units
    if units < 2 or not math.isfinite(difference):
        return Difference(difference, math.nan, math.nan)
    error = standard_error(actuals, rival.influence - tree.influence)
    margin = float(special.stdtrit(units - 1, (1 + CONFIDENCE) / 2)) * error
    return Difference(difference, difference - margin, difference + margin)


def standard_error(actuals: Actuals, influence: Floats) -> float:
    if actuals.groups is not None:
        influence = np.bincount(actuals.groups, influence).astype(float)
    return _length(influence) * math.sqrt(len(influence) / max(len(influence) - 1, 1))


def ranks(values: Floats) -> Ints:
    """Each value's place among the distinct values, from 0.

    A total divided by its exposure gives back the rate only to within rounding, which must not
    split a tie.
    """
    distinct, place = np.unique(values, return_inverse=True)
    is_new = ~np.isclose(distinct[:-1], distinct[1:], rtol=_ROUNDING, atol=0)
    return np.append(0, np.cumsum(is_new))[place]


def _length(vector: Floats) -> float:
    """Scaled first, so that no square overflows or vanishes."""
    size = float(np.abs(vector).max())
    return size * float(np.linalg.norm(vector / size)) if size else 0.0


def _mean(actuals: Actuals, amounts: Floats) -> Estimate:
    share = actuals.weight / actuals.weight.sum()
    mean = float(share @ amounts)
    return Estimate(mean, share * (amounts - mean))


def _root_mean_square(actuals: Actuals, error: Floats) -> Estimate:
    size = float(np.abs(error).max())
    if not size:
        return Estimate(0.0, error)
    square = _mean(actuals, np.square(error / size))
    root = math.sqrt(square.value)
    return Estimate(size * root, size * square.influence / (2 * root))


def _gini(actuals: Actuals, predicted: Floats) -> Estimate:
    """Twice the area between the diagonal and the Lorenz curve, with rows in predicted order.

    Rows with the same prediction form one straight piece, so their order cannot matter.
    """
    if actuals.y.min() < 0 or not actuals.mean:
        return Estimate(math.nan, np.zeros(len(predicted)))
    step = ranks(predicted)
    if not step.any():
        return Estimate(0.0, np.zeros(len(predicted)))
    weight = actuals.weight / actuals.weight.sum()
    amount = weight * actuals.y / actuals.mean

    def share_below(shares: Floats) -> Floats:
        by_step = np.bincount(step, shares)
        return np.asarray(np.cumsum(by_step) - by_step / 2)[step]

    weight_below, amount_above = share_below(weight), 1 - share_below(amount)
    area = float(amount @ weight_below)
    influence = amount * (weight_below - area) + weight * (amount_above - area)
    return Estimate(2 * area - 1, 2 * influence)
