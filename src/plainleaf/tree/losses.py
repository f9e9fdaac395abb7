"""The losses, and the gain of a split under them.

All are Tweedie deviances, told apart by their power: 0 is squared error, 1 Poisson, 2 gamma. For
each, the best constant is the weighted mean, and a split lowers the deviance by
`sum over sides of weight * unit_deviance(side's mean, node's mean)`.
"""

import math
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.compiled import inline_kernel, kernel, runnable

# Quantities within this relative distance are equal: gains, alphas, errors and weights.
TIE_TOLERANCE = 1e-9

POWERS = {"squared": 0.0, "poisson": 1.0, "gamma": 2.0}


@dataclass(frozen=True)
class Loss:
    name: str = "squared"
    power: float = 0.0

    @property
    def is_squared(self) -> bool:
        return self.power == 0

    @property
    def stated_power(self) -> float | None:
        """The power as an option gives it: only Tweedie takes one."""
        return self.power if self.name == "tweedie" else None

    @property
    def total_name(self) -> str:
        return "RSS" if self.is_squared else "deviance"

    def deviances(self, y: Floats, predicted: Floats) -> Floats:
        """Each row's unit deviance; multiply by its weight and add up for the deviance."""
        if self.is_squared:
            return np.square(y - predicted)
        out = np.empty(len(y))
        fill = runnable(_fill_deviances, 2 * len(y))
        fill(self.power, np.array(y, float), np.array(predicted, float), out)
        return out


@kernel
def unit_deviance(power: float, y: float, predicted: float) -> float:
    if power == 0:
        return (y - predicted) * (y - predicted)
    if y == predicted:
        return 0.0
    if predicted <= 0 or (y <= 0 and power == 2):
        return math.inf
    # Written in the ratio, whose rounding cancels between the terms when y is near the prediction.
    ratio = y / predicted
    if ratio <= 0:
        return float(2 * predicted ** (2 - power) / (2 - power))
    log_ratio = math.log(ratio)
    if power == 1:
        return 2 * predicted * (ratio * log_ratio - (ratio - 1))
    if power == 2:
        return 2 * (ratio - 1 - log_ratio)
    rest = 2 - power
    shape = (math.expm1(rest * log_ratio) - rest * (ratio - 1)) / (rest * (rest - 1))
    return float(2 * predicted**rest * shape)


@inline_kernel
def split_gain(power: float, mean: float, weight: float, left: float, excess: float) -> float:
    """How much a split lowers the deviance of a node with this mean and weight.

    `left` is the weight sent left, and `excess` is the sum of weight * (y - mean) over it.
    """
    right = weight - left
    if left <= 0 or right <= 0:
        return 0.0
    if power == 0:
        return excess / left * excess + excess / right * excess
    return _side_gain(power, mean, left, excess) + _side_gain(power, mean, right, -excess)


@kernel
def _side_gain(power: float, mean: float, weight: float, excess: float) -> float:
    side_mean = mean + excess / weight
    if side_mean < TIE_TOLERANCE * mean:  # a side of zeros, but for rounding
        side_mean = TIE_TOLERANCE * mean if power == 2 else 0.0
    return weight * unit_deviance(power, side_mean, mean)


@kernel
def _fill_deviances(power: float, y: Floats, predicted: Floats, out: Floats) -> None:
    for row in range(len(y)):
        out[row] = unit_deviance(power, y[row], predicted[row])
