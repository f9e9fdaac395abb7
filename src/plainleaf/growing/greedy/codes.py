"""Each value's 16-bit code, which the grower works with in its place.

Codes never fall as values rise. In a narrow column, which has few distinct values, each value has
a code of its own. In a wide one the code is a coarse rank, and values that share one are compared
in full whenever it matters, which keeps the search exact.
"""

from typing import NamedTuple

import numpy as np

from plainleaf.arrays import (
    Array,
    Bools,
    Floats,
    Floats2D,
    Indices,
    Ints,
    Matrix,
    MatrixBits,
    UInt16s,
    UInt16s2D,
    UInt64s,
)
from plainleaf.compiled import inline_kernel, kernel, kernel_matrix, runnable
from plainleaf.threads import parts, run_all, thread_count

MISSING = 65535
# Codes rise in straight lines between these quantiles, which are close where tails may be long.
_QUANTILES = np.array([0, 0.008, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.992, 1])
_SEGMENTS = len(_QUANTILES) - 1
_SEGMENT_CODES = np.floor(np.diff(_QUANTILES) * (MISSING - 1))
_SAMPLE = 512
_BLOCK_VALUES = 32_768
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


class Columns(NamedTuple):
    """Some of the predictors."""

    position: Indices  # in the data set
    name_rank: Indices  # among all the predictors, in the order of their names: ties go by it
    is_factor: Bools  # its levels have no order
    is_guarded: Bools  # its levels must beat chance
    direction: Floats  # 1 if predictions must rise with it, -1 if fall, 0 if free
    values: Floats  # the data set's matrix, flat
    row_step: int
    column_step: int

    def take(self, picked: Array) -> "Columns":
        by_column = self._fields[:5]
        return self._replace(**{name: getattr(self, name)[picked] for name in by_column})


class Codes(NamedTuple):
    by_column: UInt16s2D  # predictors by rows
    is_narrow: Bools


@inline_kernel
def value_of(columns: Columns, column: int, row: int) -> float:
    place = int(row) * columns.row_step + int(columns.position[column]) * columns.column_step
    return float(columns.values[np.uint64(place)])


@kernel
def code_range(codes: UInt16s) -> tuple[int, int]:
    """The least and greatest code of a value that is not missing; (0, 0) if there is none."""
    low, past_high = np.uint16(MISSING), np.uint16(0)
    for place in range(len(codes)):
        low = min(low, codes[place])
        past_high = max(past_high, np.uint16(codes[place] + 1))  # MISSING wraps round to 0
    return (int(np.int64(low)), int(np.int64(past_high)) - 1) if past_high else (0, 0)


def code_columns(
    x: Floats, has_levels: Bools, most_values: int, most_listed: int, threads: int | None
) -> Codes:
    """Levels are narrow, and so are whole numbers that span up to `most_values`, and any others
    that take up to `most_listed` values."""
    (rows, width), x = x.shape, kernel_matrix(x)
    sample = np.array(x[:: max(1, rows // _SAMPLE)].T, order="C")
    sample.sort(axis=1)
    knots = _quantiles(sample)
    origin = np.where(has_levels, 0, _origins(sample, knots, most_values))
    with np.errstate(all="ignore"):
        slopes = np.nan_to_num(_SEGMENT_CODES / np.diff(knots), posinf=0, neginf=0)  # -0.0 too

    codes, is_listed = np.empty((width, rows), np.uint16), np.zeros(width, bool)
    may_be_listed = _may_be_few(sample, rows, most_listed)
    fill, threads = runnable(_fill_codes, 3 * x.size), thread_count(x.size, threads)
    block = min(max(64, _BLOCK_VALUES // width), 1024)  # rows in cache while columns take turns
    pending = np.ones(width, bool)
    while pending.any():
        tried = np.flatnonzero(pending & may_be_listed & np.isnan(origin))
        is_listed[tried] = run_all(
            lambda j: _list_values(x, j, most_listed, codes[j]), tried.tolist(), threads
        )
        refuted = np.zeros(width, bool)  # the sample held small whole numbers; the column did not
        plan = (x, np.flatnonzero(pending & ~is_listed), knots, slopes, origin, codes, refuted)
        jobs = [(part.start, part.stop, *plan, np.empty(block)) for part in parts(rows, threads)]
        run_all(lambda job: fill(*job), jobs, threads)
        origin[refuted], pending = np.nan, refuted
    return Codes(codes, is_listed | ~np.isnan(origin))


def _quantiles(sample: Floats) -> Floats:
    last = np.maximum((sample == sample).sum(axis=1, keepdims=True) - 1, 0)
    knots = np.take_along_axis(sample, np.rint(last * _QUANTILES).astype(int), axis=1)
    knots[np.isnan(knots)] = 0
    return knots


def _origins(sample: Floats, knots: Floats, most_values: int) -> Floats:
    """What to subtract from a column that looks like small whole numbers; otherwise NaN."""
    low, high = knots[:, 0], knots[:, -1]
    small = (high < low + most_values) & (np.abs(low) < 2.0**50)
    whole = ~(sample > np.floor(sample)).any(axis=1)
    return np.where(small & whole, low - MISSING // 2, np.nan)


def _may_be_few(sample: Floats, rows: int, most: int) -> Bools:
    """Among so few values, the sample would hold many pairs that are equal."""
    repeats = np.count_nonzero(~(sample[:, 1:] > sample[:, :-1]), axis=1)
    may_be: Bools = (most >= min(rows, MISSING - 1)) | (8 * most * repeats > sample.shape[1] ** 2)
    return may_be


def _list_values(x: Floats, column: int, most: int, codes: UInt16s) -> bool:
    """Code a column by the rank of each distinct value, unless there are over `most` of them."""
    slots, found = np.zeros(4 << most.bit_length(), np.uint16), np.empty(most + 1, np.uint64)
    number = runnable(_number_values, 5 * len(x))
    count = number(x.view(np.uint64), column, slots, found, codes)
    if count < 0:
        return False
    values, ranks = np.unique(found[1 : count + 1].view(np.float64), return_inverse=True)
    new_codes = np.where(np.isnan(values[ranks]), MISSING, ranks).astype(np.uint16)
    runnable(_renumber, len(codes))(new_codes, codes)
    return True


@kernel
def _number_values(
    bits: MatrixBits, column: int, slots: UInt16s, found: UInt64s, numbers: UInt16s
) -> int:
    """Number the column's values from 1 as they are met, in a hash table. -1 if `found` fills."""
    count, mask = 0, np.uint64(len(slots) - 1)
    for row in range(len(numbers)):
        own = bits[row, np.uint32(column)]
        slot = ((own ^ own >> np.uint64(32)) * _HASH_FACTOR) >> np.uint64(40) & mask
        while slots[slot] and found[slots[slot]] != own:
            slot = (slot + np.uint64(1)) & mask
        if not slots[slot]:
            count += 1
            if count == len(found):
                return -1
            slots[slot], found[count] = count, own
        numbers[row] = slots[slot]
    return count


@kernel
def _renumber(ranks: UInt16s, numbers: UInt16s) -> None:
    for row in range(len(numbers)):
        numbers[row] = ranks[np.uint32(numbers[row] - 1)]


@kernel
def _fill_codes(
    first: int,
    stop: int,
    x: Matrix,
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
            strided, out = x[start:end, column], codes[column, start:end]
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
