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
_MICROSECONDS = (86_400e6, 60e6, 1e6, 1.0)  # a day, a minute, a second, and the finest


def place_cuts(
    below: Floats, above: Floats, tested: Indices, predictors: Sequence[Predictor]
) -> Floats:
    """Cuts with below <= cut < above that read well. Infinity and NaN pass through."""
    cuts = np.empty(len(below))
    below, above = np.array(below, float), np.array(above, float)
    runnable(_fill_cuts, 10 * len(cuts))(below, above, cuts)
    for index in np.flatnonzero(np.isnan(cuts) & ~np.isnan(below)):
        cuts[index] = _extreme_cut(float(below[index]), float(above[index]))
    for position, predictor in enumerate(predictors):
        if predictor.kind in (Kind.DATE, Kind.DATETIME):
            own = (tested == position) & np.isfinite(cuts)
            units = _MICROSECONDS if predictor.kind is Kind.DATETIME else (1.0,)
            floors = [np.floor(cuts[own] / unit) * unit for unit in units]
            inside = [(below[own] <= floor) & (floor < above[own]) for floor in floors]
            cuts[own] = np.select(inside, floors, below[own])
    return cuts + 0.0


def _extreme_cut(below: float, above: float) -> float:
    """For sizes at which arithmetic cannot round to decimals, round through text."""
    middle = below / 2 + above / 2
    for digits in range(_LEAST_DIGITS, 18):
        cut = float(f"{middle:.{digits}g}")
        if below <= cut < above and abs(cut - middle) <= above / 100 - below / 100:
            return cut
    return below


@kernel
def _to_decimals(number: float, decimals: int) -> float:
    # Both operands are exact, so the result is the double nearest to the decimal number.
    scale = 10.0 ** abs(decimals)
    return float(
        np.rint(number * scale) / scale if decimals >= 0 else np.rint(number / scale) * scale
    )


@kernel
def _fill_cuts(belows: Floats, aboves: Floats, cuts: Floats) -> None:
    for index in range(len(cuts)):
        below, above = belows[index], aboves[index]
        if not below < above:
            cuts[index] = below
            continue
        size = max(abs(below), abs(above))
        whole_digits = math.floor(math.log10(size)) + 1
        if not -_EXACT_POWERS <= _SHORT_DIGITS - whole_digits <= _EXACT_POWERS:
            cuts[index] = np.nan
            continue
        middle = (below + above) / 2
        cut = _to_decimals(middle, _SHORT_DIGITS - whole_digits)
        if abs(cut - middle) > 4e-16 * size or not below < cut < above:
            decimals = max(_LEAST_DIGITS - whole_digits, 2 - math.floor(math.log10(above - below)))
            cut = _to_decimals(middle, decimals) if decimals <= _EXACT_POWERS else np.nan
        if cut == cut and not below <= cut < above:
            cut = middle if middle < above else below
        cuts[index] = cut
