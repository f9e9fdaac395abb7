"""A slope's overrun: how far past the data it runs before it levels off.

A slope that is dying away at the edge of the data (diminishing returns) should stop there. One
that is still going should go on. A parabola in each number, all fitted at once, tells them apart.
"""

import numpy as np

from plainleaf.arrays import Floats, Ints
from plainleaf.growing.linear.leaf_design import LeafDesign

# In standard deviations of the predictor.
LEAST_OVERRUN = 0.25
MOST_OVERRUN = 10.0
# A parabola turns sooner than real curves do, so the slope runs on for a multiple of that way.
_STRETCH = 8.0
_OWN_DOUBT = 10.0
_MOST_EARNED = 2.0
_MOST_ROWS = 20_000


def measure_overrun(design: LeafDesign, rows: Ints) -> Floats:
    """Each column's overrun below, and then above."""
    rows, graded = rows[:_MOST_ROWS], design.graded
    z = design.z[rows]
    slope, bend, bend_error = _parabolas(z, design.y[rows], design.w[rows], np.flatnonzero(graded))
    edges = np.array([z.min(axis=0), z.max(axis=0)])[:, graded]
    sign = np.sign(slope)
    remaining = np.maximum(sign * (slope + 2 * bend * edges), 0)
    # The bend against the slope, going outward, is taken at one standard error worse than seen.
    against = np.maximum(sign * bend * [[1], [-1]], 0) + bend_error
    to_turn = remaining / np.maximum(2 * against, 1e-12)
    overrun = np.ones((2, len(graded)))  # an indicator is never clipped
    overrun[:, graded] = LEAST_OVERRUN + _STRETCH * to_turn
    return overrun


def leaf_overrun(overrun: Floats, slopes: Floats, variance: Floats, mean_error: float) -> Floats:
    """The overrun in a leaf whose mean has this standard error.

    Whatever the whole data does, a leaf that is quiet and wide enough to show a bend, and that was
    not split for one, has earned some overrun of its own.
    """
    to_turn = np.abs(slopes) * variance / max(2 * mean_error, 1e-12)
    earned = np.minimum(to_turn / _OWN_DOUBT, _MOST_EARNED)
    return np.clip(overrun, earned, MOST_OVERRUN)


def _parabolas(z: Floats, y: Floats, w: Floats, graded: Ints) -> tuple[Floats, Floats, Floats]:
    """The coefficients of z and of its square, and the latter's robust standard error."""
    w = w / w.mean()
    table = np.column_stack([z[:, graded] ** 2, z, y])
    table = (table - w @ table / len(w)) * np.sqrt(w)[:, None]
    terms, response, count = table[:, :-1], table[:, -1], len(graded)
    inverse = np.linalg.inv(terms.T @ terms + np.eye(terms.shape[1]))
    fitted = inverse @ (terms.T @ response)
    influence = (terms @ inverse[:, :count]) * (response - terms @ fitted)[:, None]
    variance = np.square(influence).sum(axis=0) * len(w) / max(len(w) - terms.shape[1], 1)
    return fitted[count:][graded], fitted[:count], np.sqrt(variance)
