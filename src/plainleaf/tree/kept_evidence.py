"""How the training rows and the held-out errors were spread."""

from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Joint:
    """What is needed to judge whether a row is jointly far from the training rows.

    With z = (x[predictor] - centre) * scale, a row's leverage is (1 + |whitener @ z|^2) / rows.
    """

    predictor: Indices
    centre: Floats
    scale: Floats  # one over the standard deviation
    whitener: Floats  # the inverse of the correlations' Cholesky factor
    rows: int
    limit: float  # the training rows' 99th percentile of leverage, and a margin for rounding
    chance: float  # the share of new rows, drawn as the training rows were, that would pass it

    def faults(self, nodes: int, predictors: int) -> list[str]:
        """What is inconsistent, in a record read from a file."""
        width = self.predictor.size
        sound = (
            self.predictor.shape == self.centre.shape == self.scale.shape == (width,)
            and self.whitener.shape == (width, width)
            and width >= 2
            and ((self.predictor >= 0) & (self.predictor < predictors)).all()
            and all(np.isfinite(part).all() for part in (self.centre, self.scale, self.whitener))
            and self.rows > 0
            and self.limit > 0
            and 0 <= self.chance <= 1
        )
        return [] if sound else ["its joint check does not match its predictors"]


@dataclass(frozen=True, eq=False)
class Intervals:
    """What is needed to give each leaf a prediction interval.

    Counts have a negative binomial interval, with variance mean + noise * mean^2. Otherwise a
    row's spread is noise * sqrt(exposure), and its bounds lie `below` and `above` its prediction
    in units of that spread. Those multiples are kept for bands of rows that are alike in noise.
    """

    counts: bool
    noise: Floats  # one a node
    band_edges: Floats  # ascending; one fewer than the bands
    below: Floats  # inf: the bound is zero
    above: Floats
    never_negative: bool
    least_exposure: float  # the exposures that the held-out rows speak for
    most_exposure: float

    def faults(self, nodes: int, predictors: int) -> list[str]:
        """What is inconsistent, in a record read from a file."""
        sound = (
            self.noise.shape == (nodes,)
            and self.band_edges.ndim == 1
            and self.below.shape == self.above.shape == (self.band_edges.size + 1,)
            and all((part >= 0).all() for part in (self.noise, self.below, self.above))
        )
        return [] if sound else ["its intervals do not match its leaves"]
