"""The bounds of a prediction interval for a count, whose variance is mean + extra * mean^2."""

import math

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.compiled import kernel, runnable

TAIL = 0.05
_NORMAL_TAIL = 1.6448536269514722
_LONGEST_SUM = 200.0  # above this mean, a quantile is approximated
_VERY_SKEWED = 0.3  # above this `extra`, the cube root of a count is far from normal


def count_bounds(means: Floats, extra: Floats) -> tuple[Floats, Floats]:
    """Negative binomial quantiles, widened if need be to hold the mean."""
    lower, upper = np.empty((2, len(means)))
    runnable(_fill_count_bounds, 5 * len(means))(means, extra, lower, upper)
    return lower, upper


@kernel
def _fill_count_bounds(means: Floats, extras: Floats, lower: Floats, upper: Floats) -> None:
    for row in range(len(means)):
        mean, extra = means[row], max(extras[row], 1e-12)
        if mean <= _LONGEST_SUM:
            low, high = _summed_quantiles(mean, extra)
        elif extra > _VERY_SKEWED:
            # Poisson's share of the variance is slight by now, so the shape no longer changes.
            low, high = _summed_quantiles(_LONGEST_SUM, extra)
            low, high = np.rint(low * mean / _LONGEST_SUM), np.rint(high * mean / _LONGEST_SUM)
        else:
            low = _gamma_quantile(mean, extra, -_NORMAL_TAIL)
            high = _gamma_quantile(mean, extra, _NORMAL_TAIL)
        lower[row], upper[row] = min(low, np.floor(mean)), max(high, np.ceil(mean))


@kernel
def _summed_quantiles(mean: float, extra: float) -> tuple[float, float]:
    chance = math.exp(-math.log1p(extra * mean) / extra)
    total, odds, count, low = chance, mean / (1 + extra * mean), 0.0, 0.0
    while total < 1 - TAIL:
        chance *= odds * (1 + extra * count) / (count + 1)
        count += 1
        low = count if total < TAIL else low
        total += chance
    return low, count


@kernel
def _gamma_quantile(mean: float, extra: float, z: float) -> float:
    """Wilson and Hilferty's: the cube root of a gamma variable is nearly normal."""
    ninth = (1 / mean + extra) / 9
    return float(np.rint(mean * max(1 - ninth + z * math.sqrt(ninth), 0.0) ** 3))
