"""Very wide gaps in a column of numbers, such as the one that a wild value leaves.

Sort the distances between neighbouring values. The widest few are gaps if each is at least
`WIDTH` times all the narrower ones together, which is the stretch that the data really covers.
"""

from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind
from plainleaf.tree.ranges import Ranges

WIDTH = 5
MOST_GAPS = 10  # in one column
LEAST_VALUES = 20  # with fewer, wide gaps come by chance
_SCREENED_ROWS = 512
_SCREENED_ONE_IN = 64
_MANY_VALUES = 10_000


@dataclass(frozen=True, eq=False)
class Gaps:
    """Very wide stretches of a number's range: no training value lay between low and high."""

    predictor: Indices  # one entry a gap, in order of predictor and then of low
    low: Floats
    high: Floats


def measure_gaps(data: Dataset, ranges: Ranges) -> Gaps | None:
    """Only the columns in which a sample of the rows leaves room for a gap are read in full."""
    found = [(j, *gaps_in(data.x[:, j])) for j in _suspects(data, ranges)]
    if not any(len(low) for _, low, _ in found):
        return None
    columns, lows, highs = zip(*found, strict=True)
    predictor = np.repeat(np.array(columns, np.int32), [len(low) for low in lows])
    return Gaps(predictor, np.concatenate(lows), np.concatenate(highs))


@np.errstate(over="ignore")
def gaps_in(values: Floats) -> tuple[Floats, Floats]:
    """The values just below and just above each gap, ascending. Missing values are ignored."""
    values = _thinned(np.ascontiguousarray(values))
    ordered = np.sort(values[~np.isnan(values)]) + 0.0
    if len(ordered) < LEAST_VALUES:
        return np.zeros(0), np.zeros(0)
    distances = np.diff(ordered)
    widths = np.sort(distances[distances > 0])
    # Most of the distances must be narrow ones, or the column is only a few scattered values.
    first = max(len(widths) - MOST_GAPS, (len(widths) + 1) // 2)
    wide = widths[first:][_dwarf_the_narrower(widths)[first:]]
    below = np.flatnonzero(distances >= wide[0]) if len(wide) else np.zeros(0, int)
    return ordered[below], ordered[below + 1]


def _thinned(values: Floats) -> Floats:
    """Where a sample shows the middle to be densely filled, that sample can stand for it."""
    if len(values) < _MANY_VALUES:
        return values
    sample = np.sort(values[:: len(values) // 1000])
    middle = sample[20 : np.count_nonzero(sample == sample) - 20]
    if len(middle) < 500 or not np.diff(middle).max() < (middle[-1] - middle[0]) / 4:
        return values
    return np.concatenate([middle, values[(values < middle[0]) | (values > middle[-1])]])


def _dwarf_the_narrower(widths: Floats) -> Bools:
    """Along the last axis, which ascends."""
    narrower = np.zeros(widths.shape)
    np.cumsum(widths[..., :-1], axis=-1, out=narrower[..., 1:])
    return (narrower > 0) & (widths >= WIDTH * narrower)


@np.errstate(over="ignore", invalid="ignore")
def _suspects(data: Dataset, ranges: Ranges) -> list[int]:
    """A gap among all rows is at least as wide among a few of them and the two extremes."""
    spans = (ranges.high - ranges.low).tolist()
    columns = [
        j
        for j, own in enumerate(data.predictors)
        if not own.has_levels and own.kind is not Kind.BOOLEAN and spans[j] > 0
    ]
    step = min(1 + len(data) // _SCREENED_ROWS, _SCREENED_ONE_IN)
    sample = np.vstack([data.x[::step], ranges.low, ranges.high]).T[columns]
    sample = np.sort(np.fmax(sample, ranges.low[columns, None]))  # missing counts as the lowest
    widths = np.sort(np.diff(sample))
    has_room = _dwarf_the_narrower(widths)[:, -MOST_GAPS:].any(axis=1)
    # A sample that shows only the extremes may have missed a rare value beside one of them.
    # Two codes that are one apart, such as 0 and 1, are taken to have nothing between them.
    shows_only_ends = (widths[:, -2] == 0) & (widths[:, -1] != 1)
    return [columns[k] for k in np.flatnonzero(has_room | shows_only_ends)]
