"""Each value's 16-bit code: a coarse rank that the grower sorts and buckets in its place.

Codes never fall as values rise, so different codes mean different values, in that order. Values
that share a code are compared in full whenever it matters, which keeps the search exact.
"""

from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Array, Bools, Floats, Floats2D, Indices, Ints, Matrix, UInt16s2D
from plainleaf.compiled import inline_kernel, kernel, kernel_matrix, runnable
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind, in_name_order
from plainleaf.threads import parts, run_all, thread_count

MISSING = 65535
# Codes rise in straight lines between these quantiles, which are close where tails may be long.
_QUANTILES = np.array([0, 0.008, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.992, 1])
_SEGMENTS = len(_QUANTILES) - 1
_SEGMENT_CODES = np.floor(np.diff(_QUANTILES) * (MISSING - 1))
_SAMPLE = 512
_WIDEST_WHOLE_RANGE = 4096
_BLOCK_VALUES = 32_768


class Columns(NamedTuple):
    """The predictors in the order of their names, which is the order that ties go by."""

    position: Indices  # in the data set
    origin: Floats  # where equal codes mean equal values, value = origin + code; otherwise NaN
    levels: Ints  # the count of unordered levels; 0 for a predictor that is cut like a number
    values: Floats  # the data set's matrix, flat
    row_step: int
    column_step: int


def code_columns(data: Dataset, threads: int | None) -> tuple[Columns, Array]:
    """The columns' description, and their codes as predictors by rows."""
    rows, width = data.x.shape
    position = np.array(in_name_order(data.predictors), np.int32)
    levels = np.array(
        [len(p.levels) * (p.kind is Kind.CATEGORICAL) for p in data.predictors], np.int64
    )[position]
    x = kernel_matrix(data.x)
    knots, origin = _plan(x[:: max(1, rows // _SAMPLE)].T[position])
    origin[levels > 0] = 0
    with np.errstate(all="ignore"):
        slopes = np.nan_to_num(_SEGMENT_CODES / np.diff(knots), posinf=0, neginf=0)  # -0.0 too

    codes = np.empty((width, rows), np.uint16)
    fill = runnable(_fill_codes, 3 * x.size)
    threads = thread_count(x.size, threads)
    block = min(max(64, _BLOCK_VALUES // width), 1024)  # rows in cache while columns take turns
    pending = np.arange(width)
    while len(pending):
        refuted = np.zeros(width, bool)  # the sample held small whole numbers; the column did not
        plan = (x, position, pending, knots, slopes, origin, codes, refuted)
        jobs = [(part.start, part.stop, *plan, np.empty(block)) for part in parts(rows, threads)]
        run_all(lambda job: fill(*job), jobs, threads)
        origin[refuted] = np.nan
        pending = np.flatnonzero(refuted)
    steps = (width, 1) if x.flags.c_contiguous else (1, rows)
    return Columns(position, origin, levels, x.ravel("K"), *steps), codes


def _plan(sample: Floats) -> tuple[Floats, Floats]:
    """From each column's sample: its quantiles, and an origin if it looks like small integers."""
    sample.sort(axis=1)
    last = np.maximum((sample == sample).sum(axis=1, keepdims=True) - 1, 0)
    knots = np.take_along_axis(sample, np.rint(last * _QUANTILES).astype(int), axis=1)
    knots[np.isnan(knots)] = 0
    low, high = knots[:, 0], knots[:, -1]
    small = (high <= low + _WIDEST_WHOLE_RANGE) & (np.abs(low) < 2.0**50)
    whole = ~(sample > np.floor(sample)).any(axis=1)
    return knots, np.where(small & whole, low - MISSING // 2, np.nan)


@inline_kernel
def value_of(columns: Columns, column: int, row: int) -> float:
    place = int(row) * columns.row_step + int(columns.position[column]) * columns.column_step
    return float(columns.values[place])


@kernel
def _fill_codes(
    first: int,
    stop: int,
    x: Matrix,
    position: Indices,
    pending: Ints,
    knots: Floats2D,
    slopes: Floats2D,
    origin: Floats,
    codes: UInt16s2D,
    refuted: Bools,
    spare: Floats,
) -> None:
    for start in range(first, stop, len(spare)):
        end = min(start + len(spare), stop)
        for column in pending:
            # A contiguous copy lets the loops below run on vectors.
            strided, out = x[start:end, position[column]], codes[column, start:end]
            values = spare[: end - start]
            for row in range(len(values)):
                values[row] = strided[row]
            if np.isnan(origin[column]):
                _interpolate(values, knots[column], slopes[column], out)
            elif not _count_from(values, origin[column], out):
                refuted[column] = True


@kernel
def _interpolate(values: Floats, knots: Floats, slopes: Floats, out: Array) -> None:
    """Spread codes evenly over the rows: each segment between quantiles adds a clipped ramp."""
    for row in range(len(values)):
        value, code = values[row], 0.0
        for segment in range(_SEGMENTS):
            ramp = (value - knots[segment]) * slopes[segment]
            ramp = ramp if ramp > 0 else 0.0
            code += ramp if ramp < _SEGMENT_CODES[segment] else _SEGMENT_CODES[segment]
        out[row] = np.int32(code if value == value else float(MISSING))


@kernel
def _count_from(values: Floats, origin: float, out: Array) -> bool:
    """Code whole numbers by their distance from the origin. False if one does not fit."""
    misfits = 0
    for row in range(len(values)):
        value = values[row]
        distance = value - origin
        distance = distance if distance < MISSING else float(MISSING)
        code = np.floor(distance if distance > 0 else 0.0)
        misfits += int((value == value) & ((origin + code != value) | (code == MISSING)))
        out[row] = np.int32(code)
    return misfits == 0
