"""Values that lie far from all the others, such as 999999999 for "unknown".

One of them would hold its predictor's slope at 0. So a slope is fitted to the main stretch of the
values, unless the line through that stretch does reach the far rows' responses.
"""

import math
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind
from plainleaf.tree.gaps import LEAST_VALUES, gaps_in

_FEWEST_VALUES = 6  # in which to look for a gap
_MOST_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class WildValues:
    """Far rows that could fill a leaf stay in, and the slope stops at the edge of the gap.

    Fewer could not be split off, and would bend some leaf's equation, so they are set aside.
    """

    stretch: Floats  # by predictor: the lowest, and then the highest, value that is not wild
    stops: Floats  # likewise, but infinite where the far rows are set aside
    set_aside: dict[int, Bools]  # by predictor, the rows


def find_wild_values(data: Dataset, leaf_rows: int) -> WildValues:
    endless = np.repeat([[-math.inf], [math.inf]], len(data.predictors), axis=1)
    main, stretch, stops = endless.copy(), endless.copy(), endless
    numbers = [
        j for j, p in enumerate(data.predictors) if not p.has_levels and p.kind is not Kind.BOOLEAN
    ]
    for j in numbers:
        main[:, j] = _main_stretch(data.x[:, j])
    set_aside: dict[int, Bools] = {}
    for side, j in np.argwhere(np.isfinite(main)).tolist():
        far = data.x[:, j] > main[1, j] if side else data.x[:, j] < main[0, j]
        if _line_reaches(data, numbers, main, j, far):
            continue
        stretch[side, j] = main[side, j]
        if far.sum() < leaf_rows:
            set_aside[j] = set_aside.get(j, False) | far
        else:
            stops[side, j] = main[side, j]
    if 2 * np.any([*set_aside.values()], axis=0).sum() > len(data):  # too many to do without
        return WildValues(stretch, stretch, {})
    return WildValues(stretch, stops, set_aside)


def _main_stretch(values: Floats) -> tuple[float, float]:
    """The ends of the stretch between gaps that has most distinct values; infinite if no gap."""
    values = values[~np.isnan(values)]
    if len(values) < _FEWEST_VALUES:
        return -math.inf, math.inf
    # Repeats add no distances. A gap that a few rows leave by chance is forgiven by the line.
    below, above = gaps_in(np.resize(values, max(len(values), LEAST_VALUES)))
    main = np.bincount(np.searchsorted(below, np.unique(values))).argmax() if len(below) else 0
    return [-math.inf, *above][main], [*below, math.inf][main]


@np.errstate(all="ignore")  # a value too wild to square is not reached
def _line_reaches(data: Dataset, numbers: list[int], main: Floats, j: int, far: Bools) -> bool:
    """Whether the other rows' slope, carried across the gap, explains most of the far rows."""

    def terms(rows: Bools) -> tuple[Floats, Floats, Floats]:
        first = np.flatnonzero(rows)[:_MOST_ROWS]
        x = data.x[first]
        return x.clip(*main)[:, numbers], data.y[first], (x - x.clip(*main))[:, j]

    x, y, _ = terms(data.x[:, j].clip(*main[:, j]) == data.x[:, j])
    centre = np.nansum(x, axis=0) / np.maximum(np.sum(x == x, axis=0), 1)
    x = np.nan_to_num(x - centre)
    scale = np.maximum(np.abs(x).max(axis=0), 1e-300)
    slopes = np.linalg.lstsq(x / scale, np.nan_to_num(y - y.mean()), rcond=1e-8)[0] / scale
    far_x, far_y, beyond = terms(far)
    missed = far_y - y.mean() - np.nan_to_num(far_x - centre) @ slopes
    carried = slopes[numbers.index(j)] * beyond
    return bool(np.abs(missed - carried).sum() < np.abs(missed).sum() / 2)
