"""Rows put into bins, and each bin's mean with its confidence interval."""

from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Floats, Ints
from plainleaf.checks.score.scores import CONFIDENCE, Actuals

_TAIL = (1 - CONFIDENCE) / 2


@dataclass(frozen=True, eq=False)
class BinMeans:
    """One entry a bin. NaN where there is too little to go on."""

    n: Ints
    weight: Floats
    mean: Floats
    lower: Floats
    upper: Floats


def equal_bins(values: Floats, weight: Floats, bins: int) -> Ints:
    """Each row's bin, in the order of `values`, with about the same weight in each.

    Rows with the same value stay together, so there may be fewer bins.
    """
    distinct, step = np.unique(values, return_inverse=True)
    if len(distinct) <= bins:
        return step.astype(np.int64)
    by_step = np.bincount(step, weight)
    middle = (np.cumsum(by_step) - by_step / 2) / by_step.sum()
    _, bin_of_step = np.unique(np.minimum(np.floor(middle * bins), bins - 1), return_inverse=True)
    return bin_of_step.astype(np.int64)[step]


def weighted_means(values: Floats, weight: Floats, bin_of_row: Ints) -> Floats:
    return np.asarray(np.bincount(bin_of_row, weight * values) / np.bincount(bin_of_row, weight))


def bin_means(actuals: Actuals, bin_of_row: Ints) -> BinMeans:
    """Bins are numbered from 0, and none is empty."""
    from scipy import special

    weight = np.bincount(bin_of_row, actuals.weight).astype(float)
    mean = weighted_means(actuals.y, actuals.weight, bin_of_row)
    influence = actuals.weight * (actuals.y - mean[bin_of_row]) / weight[bin_of_row]
    with np.errstate(all="ignore"):
        error, units = _standard_errors(actuals, bin_of_row, influence)
        if actuals.loss.link.is_log:
            lower, upper = _positive_interval(actuals, weight, mean, error)
        else:
            margin = special.stdtrit(units - 1.0, 1 - _TAIL) * error
            lower, upper = mean - margin, mean + margin
    return BinMeans(np.bincount(bin_of_row).astype(np.int64), weight, mean, lower, upper)


def _standard_errors(actuals: Actuals, bin_of_row: Ints, influence: Floats) -> tuple[Floats, Ints]:
    """From the scatter of each bin's own rows, or groups; and how many of those it has."""
    bin_of_unit = bin_of_row
    if actuals.groups is not None:
        pairs = bin_of_row * actuals.independent_units + actuals.groups
        distinct, unit = np.unique(pairs, return_inverse=True)
        bin_of_unit = distinct // actuals.independent_units
        influence = np.bincount(unit, influence).astype(float)
    units = np.bincount(bin_of_unit).astype(np.int64)
    variance = np.bincount(bin_of_unit, np.square(influence)) * units / (units - 1)
    return np.where(units > 1, np.sqrt(variance), np.nan), units


def _positive_interval(
    actuals: Actuals, weight: Floats, mean: Floats, error: Floats
) -> tuple[Floats, Floats]:
    """The exact interval of a Poisson count, for the count that would be as precise as the mean.

    It is skewed as claims are, and never goes below zero.
    """
    from scipy import special

    events = np.square(mean / error)
    if actuals.are_counts:  # they vary at least as much as Poisson counts do
        events = np.fmin(events, weight * mean)
    lower = mean * special.gammaincinv(events, _TAIL) / events
    upper = mean * special.gammaincinv(events + 1, 1 - _TAIL) / events
    if actuals.are_counts:
        lower, upper = np.where(mean, lower, 0), np.where(mean, upper, -np.log(_TAIL) / weight)
    return lower, upper
