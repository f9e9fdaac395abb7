"""How far each split stands out from the best that its search would find in pure noise."""

import math
from dataclasses import dataclass, replace

import numpy as np

from plainleaf.arrays import Floats, Indices
from plainleaf.checks.stability.sample import Sample
from plainleaf.data.predictors import Kind
from plainleaf.evidence.dispersion import are_plain_counts
from plainleaf.regression.line_fit import fit_line

_TYPICAL_SCORE = 3.0  # about what the best of some hundred cuts scores in noise
_HIGHEST_SCORE = 30.0


@dataclass(frozen=True)
class Choices:
    """What the search at one node had to choose from."""

    cuts: float  # on numbers and ordered levels, as so many independent tries
    factors: tuple[int, ...]  # how many levels of each reach the node

    def chance_of(self, score: float) -> float:
        """The chance that, in noise, some split scores this much."""
        tries = self.cuts * _beyond(score) + sum(_by_levels(score, own) for own in self.factors)
        return -math.expm1(-tries)

    def score_with_chance(self, chance: float) -> float:
        """The score that noise reaches this often."""
        low, high = 0.0, 2 * _HIGHEST_SCORE
        for _ in range(20):
            middle = (low + high) / 2
            low, high = (middle, high) if self.chance_of(middle) > chance else (low, middle)
        return high


@dataclass(frozen=True)
class Standing:
    score: float  # the split's step in standard errors, restated as a normal deviate
    choices: Choices

    @property
    def p_value(self) -> float:
        return self.choices.chance_of(self.score)


@np.errstate(all="ignore")  # a side without rows, or without scatter, gives NaN or infinity
def split_standings(sample: Sample) -> dict[int, Standing]:
    """By node."""
    tree, data = sample.tree, sample.data
    least = sample.options.smallest_leaf(len(data))
    least_noise = float(are_plain_counts(tree, data))
    if not tree.loss.link.is_log:  # so that no square overflows or vanishes
        y = data.y - np.median(data.y)
        data = replace(data, y=y / (np.abs(y).max() or 1))
    standings, scaled = {}, replace(sample, data=replace(data, weight=data.weight_or_ones))
    for node in tree.splits.branches.tolist():
        sides = sample.rows_at(node + 1), sample.rows_at(int(tree.splits.right[node]))
        if not all(map(len, sides)):
            score = 0.0
        elif tree.leaf_model.is_linear:
            score = _score_of_lines(scaled, *sides)
        else:
            score = _score_of_means(scaled, sides, least_noise)
        choices = _choices(sample, sample.rows_at(node), max(min(least, *map(len, sides)), 1))
        standings[node] = Standing(min(score, _HIGHEST_SCORE) if score > 0 else 0.0, choices)
    return standings


def _score_of_means(sample: Sample, sides: tuple[Indices, Indices], least_noise: float) -> float:
    """The root of the gain over the noise: the pooled noise, or the smaller side's if greater."""
    loss = sample.tree.loss
    weight, mean, variance, units = np.array([_side(sample, rows) for rows in sides]).T
    gain = weight @ loss.deviances(mean, np.full(2, weight @ mean / weight.sum()))
    expected = weight * mean**loss.power
    own_noise = np.where(expected > 0, variance / expected, 0)
    noise = max(variance.sum() / expected.sum(), own_noise @ weight[::-1] / weight.sum())
    if least_noise > noise:
        return float(np.sqrt(gain / least_noise))
    freedom = units.sum() - 2  # Wallace's approximation turns Student's t into a normal deviate
    return float(np.sqrt((freedom - 0.5) * np.log1p(gain / noise / freedom)))


def _side(sample: Sample, rows: Indices) -> tuple[float, float, float, int]:
    """The weight, the mean, the variance of the total, and the count of independent units."""
    weight, y = sample.data.weight_or_ones[rows], sample.data.y[rows]
    mean = weight @ y / weight.sum()
    errors = weight * (y - mean)
    if sample.groups is not None:
        errors = np.bincount(np.unique(sample.groups[rows], return_inverse=True)[1], errors)
    units = len(errors)
    return weight.sum(), mean, errors @ errors * units / max(units - 1, 1), units


def _score_of_lines(sample: Sample, left: Indices, right: Indices) -> float:
    """Chow's test of one line against two, as a normal deviate."""
    squares, freedom = np.zeros((2, 3))
    for k, rows in enumerate((np.append(left, right), left, right)):
        line = fit_line(sample.data.take(rows), sample.tree.loss)
        if line is not None and line.rows > line.rank:
            freedom[k] = line.rows - line.rank
            squares[k] = line.dispersion * freedom[k]
    terms = freedom[0] - freedom[1:].sum()
    if terms < 1 or not freedom[1:].any():
        return 0.0
    chi_squared = (freedom[1:].sum() + terms / 2 - 1) * np.log(squares[0] / squares[1:].sum())
    if sample.groups is not None:  # at worst, a group's rows say no more than one of them
        chi_squared *= len(np.unique(sample.groups[np.append(left, right)])) / (
            len(left) + len(right)
        )
    return _as_deviate(chi_squared, terms)


def _choices(sample: Sample, rows: Indices, least: int) -> Choices:
    cuts, factors = 0.0, []
    for j, predictor in enumerate(sample.data.predictors):
        values = np.sort(sample.data.x[rows, j])
        below = np.flatnonzero((values[:-1] != values[1:]) & ~np.isnan(values[:-1])) + 1
        if predictor.kind is not Kind.CATEGORICAL:
            cuts += _independent_tries(
                below[(below >= least) & (below <= len(rows) - least)] / len(rows)
            )
        elif len(below):
            factors.append(len(below) + 1)
    return Choices(cuts, tuple(factors))


def _independent_tries(shares: Floats) -> float:
    """How many tries the cuts that send these shares left are worth. Near cuts score alike.

    A score runs along the log odds of the share as an Ornstein-Uhlenbeck process. This counts its
    clumps of high values, with Siegmund's correction for looking only at certain places.
    """
    if not len(shares):
        return 0.0
    steps = _TYPICAL_SCORE * np.sqrt(np.diff(np.log(shares / (1 - shares))))
    clumps = np.square(steps) / 2 * np.exp(-0.583 * steps)
    return 1 + float(np.where(steps < 3.4, clumps, 1).sum())


def _by_levels(score: float, levels: int) -> float:
    """The chance that the best way to part a factor's levels scores this much, in noise."""
    every_way = 2.0 ** min(levels - 1, 500) - 1
    captured = 0.64 + 0.36 / math.sqrt(levels - 1)  # of the variance between the levels
    overall = math.erfc(_as_deviate(score**2 / captured, levels - 1) / math.sqrt(2)) / 2
    return min(
        every_way * _beyond(score), 1.0 if levels == 2 else -math.log1p(-min(overall, 0.999))
    )


def _beyond(score: float) -> float:
    return math.erfc(score / math.sqrt(2))


def _as_deviate(chi_squared: float, freedom: float) -> float:
    """Wilson and Hilferty's: the cube root of a chi-squared variable is nearly normal."""
    ninth = 2 / (9 * freedom)
    return float((np.cbrt(chi_squared / freedom) - 1 + ninth) / math.sqrt(ninth))
