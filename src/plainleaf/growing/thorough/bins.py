"""Each predictor as a small number of bins, which is all that the search sees of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats, Ints, UInt8s
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.growing.cuts import place_cuts
from plainleaf.tree.splits import Split

MOST_BINS = 254  # a code is one byte, and one code is for missing values
_PRIOR_ROWS = 5  # steadies the means by which a very large factor's levels are grouped


@dataclass(frozen=True, eq=False)
class Bins:
    """One predictor's bins. Codes count from 0, and `count` itself stands for missing."""

    predictor: int
    count: int
    edges: Floats  # of ordered values: the highest in each bin but the last
    next_values: Floats  # and the lowest in the bin after it
    of_level: Ints | None = None  # of a factor: each level's bin

    def codes(self, values: Floats) -> UInt8s:
        is_missing = np.isnan(values)
        if self.of_level is None:
            codes = np.searchsorted(self.edges, values)
        else:
            codes = self.of_level[np.where(is_missing, 0, values).astype(np.intp)]
        return np.where(is_missing, self.count, codes).astype(np.uint8)

    def split(
        self, sides: Bools, values: Floats, predictors: Sequence[Predictor]
    ) -> tuple[Split, bool]:
        """The test on raw values that parts a node's `values` as the marked codes do.

        Also whether it has the sides the other way round, as "is missing" always goes right.
        """
        present = values[~np.isnan(values)]
        missing_left = bool(sides[self.count]) if len(present) < len(values) else None
        goes_left = sides[self.codes(present)]
        if self.of_level is not None:
            seen = np.flatnonzero(np.bincount(present.astype(np.intp)))
            levels = dict(zip(seen.tolist(), sides[self.of_level[seen]].tolist(), strict=True))
            return Split(self.predictor, levels=levels, missing_left=missing_left), False
        if goes_left.all() or not goes_left.any():
            return Split(self.predictor, np.inf, missing_left=False), not goes_left.any()
        edge = np.flatnonzero(sides[: self.count])[-1:]
        above = np.minimum(self.next_values[edge], present[~goes_left].min())
        cut = place_cuts(self.edges[edge], above, np.array([self.predictor], np.int32), predictors)
        return Split(self.predictor, float(cut[0]), missing_left=missing_left), False


def bins_of(data: Dataset, j: int, count: int, known_cuts: Floats) -> Bins:
    """About `count` bins of equal rows, with more edges at cuts that are known to be good."""
    if data.predictors[j].kind is Kind.CATEGORICAL:
        return _bins_of_levels(data, j)
    values = np.sort(data.x[:, j])
    values = values[: np.count_nonzero(values == values)]
    edges = distinct = np.unique(values)
    if len(distinct) > count:
        known = values[np.searchsorted(values, known_cuts[: MOST_BINS - count], "right") - 1]
        edges = np.union1d(values[np.arange(1, count) * len(values) // count], known)
    edges = edges[edges < distinct.max(initial=-np.inf)]
    return Bins(j, len(edges) + 1, edges, distinct[np.searchsorted(distinct, edges, "right")])


def _bins_of_levels(data: Dataset, j: int) -> Bins:
    levels = max(len(data.predictors[j].levels), 1)
    if levels <= MOST_BINS:
        return Bins(j, levels, np.zeros(0), np.zeros(0), np.arange(levels))
    present = ~np.isnan(data.x[:, j])
    level, w = data.x[present, j].astype(np.intp), data.weight_or_ones[present]
    excess = w * (data.y[present] - np.average(data.y, weights=data.weight_or_ones))
    weight = np.bincount(level, w, levels) + _PRIOR_ROWS * data.weight_or_ones.mean()
    rank = np.argsort(np.argsort(np.bincount(level, excess, levels) / weight, kind="stable"))
    return Bins(j, MOST_BINS, np.zeros(0), np.zeros(0), rank * MOST_BINS // levels)
