"""Cuts that give the answers of scikit-learn, which rounds its inputs to float32."""

import math

import numpy as np

from plainleaf.arrays import Floats


def float64_cuts(thresholds: Floats) -> Floats:
    """The cuts c for which x <= c exactly when float32(x) <= threshold, as scikit-learn tests."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
        below = np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest)
        halfway = (below.astype(float) + np.nextafter(below, np.inf)) / 2
    # Halfway itself rounds to whichever neighbour is even.
    rounds_down = halfway.astype(np.float32) == below
    return np.asarray(np.where(rounds_down, halfway, np.nextafter(halfway, -np.inf)))


def float32_neighbours(cut: float) -> tuple[float, float] | None:
    """If rounding to float32 changes sides exactly at the cut: its two results, as they print."""
    with np.errstate(over="ignore"):
        below, above = np.float32(cut), np.float32(math.nextafter(cut, math.inf))
    is_boundary = -math.inf < below < above < math.inf
    return (float(str(below)), float(str(above))) if is_boundary else None
