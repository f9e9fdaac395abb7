"""A node's equation: its parent's slopes, moved as far as its own rows justify.

The change in slopes has a Gaussian prior, which makes it a ridge fit to the parent's residuals.
The prior's strength is not tuned: fits at several strengths are averaged by marginal likelihood.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Floats, Ints
from plainleaf.growing.linear.leaf_design import LeafDesign
from plainleaf.growing.linear.slope_limits import leaf_overrun

# In rows' worth of belief in the parent's slopes. The weakest are for data without noise.
_STRENGTHS = np.array([1e-7, 1e-3, 0.3, 1, 3, 10, 30, 100, 300, 2e3, 2e4])[:, None]
# A child is expected to resemble its parent, so a weak strength must earn this much evidence.
_DOUBTS = np.array([30, 25, 6, 2.5, 0.7, 0, 0, 0, 0, 0, 0])
_INDICATOR_VARIANCE = 0.25
# Effects tend to scale together, so most of the freedom goes to the slopes that are already large.
_BY_SIZE = 0.8
_SPLIT_ON = 5  # and more to the predictor that was split on, since that is how a curve is followed
# The smallest terms are left out until they add up to this share of the residual variance.
_NEGLIGIBLE = 0.01
EXACT = 1e-6  # a fit with less noise than this, in standard deviations of y, is exact


@dataclass(frozen=True, eq=False)
class Fit:
    """An equation in the design's units. It passes through its rows' means."""

    centre: Floats
    variance: Floats
    limits: Floats  # where each slope levels off: below, and then above
    mean: float
    slopes: Floats  # all of them, for children to start from
    kept: Floats  # the same, with 0 for those left out of the equation
    noise: float  # the residuals' standard deviation
    rss: float

    def predict(self, z: Floats, floor: float) -> Floats:
        totals: Floats = self.mean + (z.clip(*self.limits) - self.centre) @ self.kept
        return np.maximum(totals, floor)

    def residuals(self, z: Floats, y: Floats) -> Floats:
        return y - z @ self.slopes - (self.mean - self.centre @ self.slopes)


def freedoms(design: LeafDesign, parent: Fit | None, split_on: int = -1) -> Floats:
    """The prior standard deviation of the change in each slope, at a strength of 1."""
    # Between the node's own spread and the whole data's, which is 1.
    spread = np.sqrt(np.maximum(parent.variance, 1e-3)) if parent else 1.0
    variance = np.where(design.graded, spread, _INDICATOR_VARIANCE)
    share = np.ones(len(variance))
    if parent and (size := parent.slopes**2 * variance).any():
        share = 1 - _BY_SIZE + _BY_SIZE * size / size.mean()
    share = np.where(design.predictor == split_on, np.maximum(share, 1) * _SPLIT_ON, share)
    return np.sqrt(share / variance)


def fit_groups(
    design: LeafDesign, groups: Sequence[Ints], parent: Fit | None, freedom: Floats, overrun: Floats
) -> tuple[list[Fit], float]:
    """An equation for each group of the parent's rows, and the evidence for having them.

    The evidence is twice the log of the Bayes factor against keeping the parent's equation.
    """
    rows = sum(map(len, groups))
    unit = sum(design.w[group].sum() for group in groups) / rows
    paths = [_Path(design, group, parent, freedom, unit) for group in groups]
    before = max(sum(path.before for path in paths), 1e-300)
    remaining = np.maximum(sum(path.remaining for path in paths) / before, 1e-14)
    evidence = -(rows - len(groups)) * np.log(remaining) - sum(path.cost for path in paths)
    evidence -= _DOUBTS if parent else 0
    belief = np.exp((evidence - evidence.max()) / 2)
    belief /= belief.sum()
    return [path.fit(design, belief, overrun) for path in paths], float(belief @ evidence)


class _Path:
    """One group's ridge fit at every strength, from one eigendecomposition."""

    def __init__(
        self, design: LeafDesign, rows: Ints, parent: Fit | None, freedom: Floats, unit: float
    ) -> None:
        z, self.y, self.w = design.z.take(rows, axis=0), design.y[rows], design.w[rows]
        self.weight = self.w.sum()
        self.centre, self.mean = self.w @ z / self.weight, self.w @ self.y / self.weight
        residuals = parent.residuals(z, self.y) if parent else self.y - self.mean
        self.before = self.w @ residuals**2 / unit
        residuals -= self.w @ residuals / self.weight
        self.z = np.subtract(z, self.centre, order="F")  # by column, where extremes are quick
        weighted = self.z * (self.w / unit)[:, None] if design.is_weighted else self.z
        gram = weighted.T @ self.z
        self.variance = gram.diagonal() * unit / self.weight

        sizes, axes = np.linalg.eigh(gram * freedom * freedom[:, None])
        sizes = np.maximum(sizes, 0)
        pull = (residuals @ weighted * freedom) @ axes
        steps = pull / (sizes + _STRENGTHS)
        self.slopes = steps @ axes.T * freedom + (parent.slopes if parent else 0)
        self.remaining = self.w @ residuals**2 / unit - steps @ pull  # with the penalty
        self.cost = np.log1p(sizes / _STRENGTHS).sum(axis=1) + math.log1p(len(rows) / 3)

    def fit(self, design: LeafDesign, belief: Floats, overrun: Floats) -> Fit:
        slopes = belief @ self.slopes
        noise = math.sqrt(self.w @ (self.y - self.mean - self.z @ slopes) ** 2 / self.weight)
        kept = _without_negligible(design, slopes, self.variance, noise)
        errors = self.y - np.maximum(self.mean + self.z @ kept, design.floor)
        overrun = leaf_overrun(overrun, slopes, self.variance, noise / math.sqrt(len(self.y)))
        limits = self.centre + np.array([self.z.min(0) - overrun[0], self.z.max(0) + overrun[1]])
        limits = np.where(design.graded, limits.clip(*design.stops), limits)
        rss = float(self.w @ errors**2)
        return Fit(self.centre, self.variance, limits, self.mean, slopes, kept, noise, rss)


def _without_negligible(
    design: LeafDesign, slopes: Floats, variance: Floats, noise: float
) -> Floats:
    # Judged on no less than the whole data's spread, so that a narrow leaf keeps its slopes.
    spread = np.maximum(variance, np.where(design.graded, 1, _INDICATOR_VARIANCE / 5))
    effects = np.bincount(design.predictor, slopes**2 * spread, len(design.by_name))[design.by_name]
    order = np.argsort(effects, kind="stable")
    kept = np.empty(len(order), bool)
    kept[np.array(design.by_name, int)[order]] = (
        np.cumsum(effects[order]) > _NEGLIGIBLE * max(noise, EXACT) ** 2
    )
    return slopes * kept[design.predictor]
