"""Bands of one predictor: finding them, and telling which one a value falls in."""

import math
from dataclasses import dataclass, replace

import numpy as np

from plainleaf.arrays import Floats, Ints
from plainleaf.checks.bands.cells import Cells, Demands
from plainleaf.checks.score.bin_means import weighted_means
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.growing.cuts import place_cuts
from plainleaf.tree.losses import Loss
from plainleaf.tree.regions import Constraint

NO_BAND = -1


@dataclass(frozen=True, eq=False)
class Banding:
    """Bands count from 0. A value that training gave no band has NO_BAND."""

    predictor: Predictor
    cuts: Floats  # for a number: each band takes the values up to and including its cut
    of_level: Ints  # for a predictor with levels: by level, then one for a new level
    of_missing: int = NO_BAND

    @property
    def count(self) -> int:
        return max(len(self.cuts), int(self.of_level.max()), self.of_missing) + 1

    def of(self, values: Floats) -> Ints:
        is_missing = np.isnan(values)
        if self.predictor.has_levels:
            bands = self.of_level[np.where(is_missing, -1, values).astype(int)]
        else:
            bands = np.searchsorted(self.cuts, values)
        return np.where(is_missing, self.of_missing, bands)

    def constraint(self, band: int) -> Constraint:
        missing = band == self.of_missing
        if self.predictor.has_levels:
            levels = frozenset(np.flatnonzero(self.of_level == band).tolist())
            return Constraint(levels=levels, missing=missing)
        ends = [-math.inf, *self.cuts.tolist(), math.inf, math.inf]
        return Constraint(ends[band], ends[band + 1], missing=missing)


class Sample:
    """Rows with one predictor, ready to be banded. Those with a missing value are kept apart."""

    def __init__(self, rows: Dataset, exposure: Floats, loss: Loss) -> None:
        self.rows, self.exposure, self.loss = rows, exposure, loss
        self._predictor, x, weight = rows.predictors[0], rows.x[:, 0], rows.weight_or_ones
        present = ~np.isnan(x)
        y, absent = rows.y[present], ~present
        self._values, cell_of_row = np.unique(x[present], return_inverse=True)
        if self._predictor.kind is Kind.CATEGORICAL:  # the best groups are neighbours by mean
            order = np.argsort(weighted_means(y, weight[present], cell_of_row), kind="stable")
            self._values, cell_of_row = self._values[order], np.argsort(order)[cell_of_row]
        self.cells = Cells.of(cell_of_row, y, weight[present], exposure[present], loss)
        self._missing_size = np.array([absent.sum(), exposure[absent].sum()])
        if absent.any():
            shift = np.average(y, weights=weight[present]) - self.cells.means(0, len(self.cells))
            self._missing_mean = np.average(rows.y[absent], weights=weight[absent]) - shift

    def banding(self, edges: Ints, demands: Demands) -> Banding:
        """Missing values get a further band or, if they are too few, join the nearest in value."""
        predictor, values, inner = self._predictor, self._values, edges[1:-1]
        banding = Banding(predictor, np.zeros(0), np.full(len(predictor.levels) + 1, NO_BAND))
        if predictor.has_levels:
            band_of_cell = np.searchsorted(inner, np.arange(len(values)), side="right")
            banding.of_level[values.astype(int)] = band_of_cell
            if predictor.kind is Kind.ORDERED:  # a level without rows goes with the one below it
                banding.of_level[:-1] = np.maximum.accumulate(banding.of_level[:-1].clip(0))
        else:
            tested = np.zeros(len(inner), np.int32)
            cuts = place_cuts(values[inner - 1], values[inner], tested, [predictor])
            banding = replace(banding, cuts=cuts)
        if not self._missing_size[0]:
            return banding
        if demands.are_met(*self._missing_size):
            return replace(banding, of_missing=len(edges) - 1)
        distances = np.abs(self.cells.means(edges[:-1], edges[1:]) - self._missing_mean)
        return replace(banding, of_missing=int(distances.argmin()))
