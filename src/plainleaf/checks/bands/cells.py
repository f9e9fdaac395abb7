"""Rows added up by their value of one predictor, in the order along which bands are cut."""

from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats, Ints
from plainleaf.tree.losses import TIE_TOLERANCE, Loss


@dataclass(frozen=True)
class Demands:
    """What every band must satisfy."""

    rows: float = 1
    exposure: float = 0
    direction: int = 0  # 1 if values must rise from band to band, and -1 if they must fall

    def are_met(self, rows: Floats, exposure: Floats) -> Bools:
        slack = 1 - TIE_TOLERANCE
        return (rows >= self.rows * slack) & (exposure >= self.exposure * slack)


@dataclass(frozen=True, eq=False)
class Cells:
    """Running sums over the cells. Edge k lies before cell k, so a band is a pair of edges."""

    rows: Floats  # one an edge, from 0
    exposure: Floats
    weight: Floats
    total: Floats  # of weight x target
    loss: Loss

    @staticmethod
    def of(cell_of_row: Ints, y: Floats, weight: Floats, exposure: Floats, loss: Loss) -> "Cells":
        """Cells are numbered from 0, and none is empty."""
        if loss.is_squared:  # so that a large mean costs the running sums no digits
            y = y - np.average(y, weights=weight)
        amounts = (np.ones(len(y)), exposure, weight, weight * y)
        rows, exposure, weight, total = (
            np.append(0.0, np.bincount(cell_of_row, own).cumsum()) for own in amounts
        )
        return Cells(rows, exposure, weight, total, loss)

    def __len__(self) -> int:
        return len(self.rows) - 1

    def means(self, start: Ints | int, stop: Ints | int) -> Floats:
        with np.errstate(all="ignore"):  # a weight may be lost beside far greater ones
            weight = self.weight[stop] - self.weight[start]
            return np.asarray((self.total[stop] - self.total[start]) / weight)

    def gains(self, start: Ints | int, stop: Ints | int, demands: Demands) -> Floats:
        """How much each band lowers the deviance by having its own mean; -inf if not allowed."""
        means, weight = self.means(start, stop), self.weight[stop] - self.weight[start]
        overall = np.full(len(means), self.total[-1] / self.weight[-1])
        with np.errstate(invalid="ignore"):
            gains = weight * self.loss.deviances(means, overall)
        sizes = (own[stop] - own[start] for own in (self.rows, self.exposure))
        return np.where(demands.are_met(*sizes) & np.isfinite(gains), gains, -np.inf)
