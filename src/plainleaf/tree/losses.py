"""The losses, and the gain of a split under them.

All are Tweedie deviances, told apart by their power: 0 is squared error, 1 Poisson, 2 gamma. For
each, the best constant is the weighted mean, and a split lowers the deviance by
`sum over sides of weight * unit_deviance(side's mean, node's mean)`.
"""

import math
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats
from plainleaf.compiled import inline_kernel, kernel, runnable
from plainleaf.numbers import exact

# Quantities within this relative distance are equal: gains, alphas, errors and weights.
TIE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Link:
    """The scale on which separate effects add up."""

    is_log: bool
    name: str
    scale_name: str
    on_scale: str  # follows a word such as "additive"
    gap_name: str  # of an actual figure against an expected one

    def of(self, value: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(value) if self.is_log else value

    def corrected(self, offset: Floats, correction: Floats) -> Floats:
        return offset * correction if self.is_log else offset + correction

    def correction_text(self, number: str) -> str:
        """`x 1.25`, `+ 3.5` or `- 3.5`."""
        if self.is_log:
            return f"x {number}"
        return f"- {number[1:]}" if number.startswith("-") else f"+ {number}"


IDENTITY = Link(False, "identity", "response", "", "difference")
LOG = Link(True, "log", "log", " on the log scale", "ratio")


@dataclass(frozen=True)
class Family:
    """What there is to know about a loss. To add one, add it to FAMILIES."""

    power: float | None  # None: the user gives one between 1 and 2
    link: Link
    title: str  # as it starts a sentence
    word: str  # as it stands within one
    credibility: float = 0.0  # the default, in claims
    allows_negative: bool = False
    allows_zero: bool = True
    counts_events: bool = False


FAMILIES = {
    "squared": Family(0.0, IDENTITY, "Regression", "squared error", allows_negative=True),
    "poisson": Family(1.0, LOG, "Poisson", "Poisson", credibility=1.0, counts_events=True),
    "gamma": Family(2.0, LOG, "Gamma", "gamma", allows_zero=False),
    "tweedie": Family(None, LOG, "Tweedie", "Tweedie", credibility=1.0),
}
LOSS_NAMES = tuple(FAMILIES)


@dataclass(frozen=True)
class Loss:
    name: str = "squared"
    power: float = 0.0

    @staticmethod
    def named(name: str, power: float | None = None) -> "Loss":
        return Loss(name, power or FAMILIES[name].power or 0.0)

    @property
    def family(self) -> Family:
        return FAMILIES[self.name]

    @property
    def link(self) -> Link:
        return self.family.link

    @property
    def is_squared(self) -> bool:
        """Whether the deviance is the RSS. For whether effects add or multiply, ask `link`."""
        return self.power == 0

    @property
    def counts_events(self) -> bool:
        return self.family.counts_events

    @property
    def stated_power(self) -> float | None:
        """The power as an option gives it: only Tweedie takes one."""
        return self.power if self.family.power is None else None

    @property
    def title(self) -> str:
        if self.stated_power is None:
            return self.family.title
        return f"{self.family.title} (power {exact(self.power)})"

    @property
    def total_name(self) -> str:
        """What the rows' losses add up to."""
        return "RSS" if self.is_squared else "deviance"

    @property
    def sum_name(self) -> str:
        """What the rows' targets add up to."""
        return "claims" if self.counts_events else "total"

    @property
    def line_name(self) -> str:
        return "a log-link GLM" if self.link.is_log else "least squares"

    def refuses(self, y: Floats) -> Bools:
        """The targets that this loss cannot score."""
        if self.family.allows_negative:
            return np.zeros(len(y), bool)
        return y < 0 if self.family.allows_zero else y <= 0

    @property
    def valid_targets(self) -> str:
        """In words, for the message about a target that it refuses."""
        if self.family.allows_zero:
            return "values of 0 or more"
        return "values above 0: keep only the rows with a claim that cost something"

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
    if y == 0 and power == 1:  # most rows of a claims file
        return 2 * predicted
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
