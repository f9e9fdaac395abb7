"""Where the training rows lay: in all, and in each leaf. A range is not a region."""

from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats, Floats2D, Indices, Matrix
from plainleaf.compiled import kernel, kernel_matrix, runnable
from plainleaf.data.dataset import Dataset
from plainleaf.threads import parts, run_all, thread_count
from plainleaf.tree.splits import Splits

_LONG_COLUMN, _LONG_ROW = 2000, 128


@dataclass(frozen=True, eq=False)
class Ranges:
    """One entry a predictor. Bounds are inside the range.

    NaN is a bound that is not known. A column that was always missing has low inf and high -inf.
    """

    low: Floats
    high: Floats
    missing: Floats  # how many training rows were missing; NaN if not known
    unseen_levels: tuple[tuple[int, ...], ...]  # codes of levels that are named but had no row


@dataclass(frozen=True, eq=False)
class LeafRanges:
    """Each leaf's own range on the predictors of its path that do not have levels.

    The entries of `node` are start[node]:start[node + 1]. With no value, low is inf, high -inf.
    """

    start: Indices
    predictor: Indices
    low: Floats
    high: Floats


def column_extremes(x: Floats, threads: int | None = None) -> tuple[Floats, Floats, Floats]:
    """Each column's least value, greatest value and count of missing values."""
    if x.flags.f_contiguous and len(x) > _LONG_COLUMN:  # NumPy's own loops run on vectors there
        low, high = np.fmin.reduce(x, initial=np.inf), np.fmax.reduce(x, initial=-np.inf)
        missing = [np.count_nonzero(np.isnan(column)) for column in x.T]
        return low + 0.0, high + 0.0, np.array(missing, float)
    if x.flags.c_contiguous and len(x) > _LONG_COLUMN and x.shape[1] < _LONG_ROW:
        # Several rows side by side make a loop that is long enough to run on vectors.
        fold = _LONG_ROW // x.shape[1] + 1
        whole = len(x) // fold * fold
        wide = column_extremes(x[:whole].reshape(-1, fold * x.shape[1]), threads)
        rest = column_extremes(x[whole:], 1)
        low, high, counts = (
            np.vstack([a.reshape(fold, -1), b]) for a, b in zip(wide, rest, strict=True)
        )
        return low.min(axis=0), high.max(axis=0), counts.sum(axis=0)
    scan, matrix = runnable(_scan_extremes, x.size), kernel_matrix(x)

    def extremes(rows: slice) -> Floats:
        found = np.repeat([[np.inf], [-np.inf], [0.0]], x.shape[1], axis=1)
        scan(matrix, rows.start, rows.stop, *found)
        return found

    threads = thread_count(x.size, threads)
    found = np.array(run_all(extremes, parts(len(x), threads), threads))
    return found[:, 0].min(axis=0) + 0.0, found[:, 1].max(axis=0) + 0.0, found[:, 2].sum(axis=0)


def measure_ranges(data: Dataset, threads: int | None = None) -> Ranges:
    unseen = []
    for predictor, values in zip(data.predictors, data.x.T, strict=True):
        is_seen = np.zeros(len(predictor.levels), bool)
        for rows in (values[:: 1 + len(values) // 4096], values):  # a sample usually has them all
            if not is_seen.all():
                is_seen[rows[rows >= 0].astype(int)] = True
        unseen.append(tuple(np.flatnonzero(~is_seen).tolist()))
    return Ranges(*column_extremes(data.x, threads), tuple(unseen))


def measure_leaf_ranges(
    splits: Splits, data: Dataset, leaf_of_row: Indices, threads: int | None = None
) -> LeafRanges:
    numeric = np.array([not predictor.has_levels for predictor in data.predictors], bool)
    start = np.zeros(len(splits) + 1, np.int32)
    most = np.minimum(splits.depth[splits.leaves], len(splits.used)).sum()
    predictor = np.empty(most, np.int32)
    scratch = np.empty((2, len(numeric)), np.int32)
    list_paths = runnable(_list_path_predictors, most + 3 * len(splits))
    list_paths(splits.predictor, splits.depth, numeric, start, predictor, *scratch)
    predictor = predictor[: start[-1]]
    widen = runnable(_widen_leaf_ranges, len(data) * len(predictor) / len(splits.leaves))
    matrix = kernel_matrix(data.x)

    def bounds_of(rows: slice) -> Floats:
        bounds = np.full((len(predictor), 2), np.inf)  # low and minus high, side by side
        widen(matrix, rows.start, rows.stop, leaf_of_row, start, predictor, bounds)
        return bounds

    # Each thread needs bounds of its own, which pays only while they are small beside the data.
    threads = min(thread_count(data.x.size, threads), 1 + data.x.size // (8 * len(predictor) + 1))
    bounds, *others = run_all(bounds_of, parts(len(data), threads), threads)
    for other in others:
        np.minimum(bounds, other, out=bounds)
    np.subtract(0.0, bounds[:, 1], out=bounds[:, 1])
    bounds += 0.0  # -0.0 and 0.0 are one value, whichever came first
    return LeafRanges(start, predictor, bounds[:, 0], bounds[:, 1])


@kernel
def _scan_extremes(
    x: Matrix, first: int, stop: int, low: Floats, high: Floats, missing: Floats
) -> None:
    for row in range(first, stop):
        for column in range(x.shape[1]):
            value = x[np.uint32(row), column]
            low[column] = value if value < low[column] else low[column]
            high[column] = value if value > high[column] else high[column]
            missing[column] += value != value


@kernel
def _list_path_predictors(
    tested: Indices,
    depth: Indices,
    numeric: Bools,
    start: Indices,
    listed: Indices,
    path: Indices,
    first_depth: Indices,
) -> None:
    length = 0
    for node in range(len(tested)):
        while length and first_depth[length - 1] >= depth[node]:
            length -= 1
        start[node + 1] = start[node]
        if tested[node] < 0:
            for step in range(length):
                listed[start[node] + step] = path[step]
            start[node + 1] += length
        elif numeric[tested[node]]:
            is_new = True
            for step in range(length):
                is_new &= path[step] != tested[node]
            if is_new:
                path[length], first_depth[length] = tested[node], depth[node]
                length += 1


@kernel
def _widen_leaf_ranges(
    x: Matrix,
    first: int,
    stop: int,
    leaf_of_row: Indices,
    start: Indices,
    predictor: Indices,
    bounds: Floats2D,
) -> None:
    for row in range(np.uint32(first), np.uint32(stop)):
        leaf = np.uint32(leaf_of_row[row])
        for slot in range(np.uint32(start[leaf]), np.uint32(start[leaf + 1])):
            value = x[row, np.uint32(predictor[slot])]
            bounds[slot, 0] = value if value < bounds[slot, 0] else bounds[slot, 0]
            bounds[slot, 1] = -value if -value < bounds[slot, 1] else bounds[slot, 1]
