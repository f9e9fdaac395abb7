"""Choosing the cut between two neighbouring training values."""

import math
from collections.abc import Sequence

import numpy as np

from plainleaf.arrays import Floats, Indices
from plainleaf.compiled import kernel, runnable
from plainleaf.data.predictors import Kind, Predictor

_SHORT_DIGITS = 12  # a midpoint with no more digits than this is kept as it is
_LEAST_DIGITS = 6  # a longer one is shortened to this many, or to a hundredth of its gap
_EXACT_POWERS = 22  # of ten, as doubles
_POWERS_OF_TEN = np.array([float(10**power) for power in range(_EXACT_POWERS + 1)])
_TOO_LARGE_TO_ROUND = 8e307  # a gap or a rounded midpoint could overflow
_MICROSECONDS = (86_400e6, 60e6, 1e6, 1.0)  # a day, a minute, a second, and the finest


def place_cuts(
    below: Floats, above: Floats, tested: Indices, predictors: Sequence[Predictor]
) -> Floats:
    """Cuts with below <= cut < above that read well. Infinity and NaN pass through."""
    cuts = np.empty(len(below))
    below, above = np.array(below, float), np.array(above, float)
    runnable(_fill_cuts, 10 * len(cuts))(below, above, cuts)
    for index in np.flatnonzero(np.isnan(cuts) & ~np.isnan(below)):
        cuts[index] = _cut_between(float(below[index]), float(above[index]), uncompiled=True)
    for position, predictor in enumerate(predictors):
        if predictor.kind in (Kind.DATE, Kind.DATETIME):
            own = (tested == position) & np.isfinite(cuts)
            units = _MICROSECONDS if predictor.kind is Kind.DATETIME else (1.0,)
            floors = [np.floor(cuts[own] / unit) * unit for unit in units]
            inside = [(below[own] <= floor) & (floor < above[own]) for floor in floors]
            cuts[own] = np.select(inside, floors, below[own])
    return cuts + 0.0


@kernel
def _to_decimals(number: float, decimals: int, uncompiled: bool) -> float:
    """The double nearest to the rounded decimal number, or NaN if only Python can find it."""
    if abs(decimals) > _EXACT_POWERS:
        return round(number, decimals) if uncompiled else math.nan
    scale = _POWERS_OF_TEN[abs(decimals)]
    return float(
        np.rint(number * scale) / scale if decimals >= 0 else np.rint(number / scale) * scale
    )


@kernel
def _cut_between(below: float, above: float, uncompiled: bool) -> float:
    if not below < above:
        return below
    size, middle = max(abs(below), abs(above)), below / 2 + above / 2
    cut = middle
    if size < _TOO_LARGE_TO_ROUND:
        whole_digits = math.floor(math.log10(size)) + 1
        cut = _to_decimals(middle, _SHORT_DIGITS - whole_digits, uncompiled)
        if abs(cut - middle) > 4e-16 * size or cut <= below or cut >= above:
            decimals = max(_LEAST_DIGITS - whole_digits, 2 - math.floor(math.log10(above - below)))
            cut = _to_decimals(middle, decimals, uncompiled)
    if cut < below or cut >= above:
        return middle if below <= middle < above else below
    return cut


@kernel
def _fill_cuts(below: Floats, above: Floats, cuts: Floats) -> None:
    for index in range(len(cuts)):
        cuts[index] = _cut_between(below[index], above[index], False)
