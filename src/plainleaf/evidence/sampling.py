"""Rows ordered and sampled by what they hold, so that their positions do not matter."""

import numpy as np

from plainleaf.arrays import Array, Floats, Indices
from plainleaf.compiled import kernel, kernel_matrix, runnable
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import in_name_order
from plainleaf.threads import parts, run_all, thread_count

FEW_ROWS = 8000  # up to here, every row is used
_SAMPLE_ROWS = 4000
_SAMPLE_ONE_IN = 64
_SAMPLE_COLUMNS = 12  # enough to tell rows apart
_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


def in_own_order(data: Dataset) -> Dataset:
    """Few rows are sorted, so that sums over them round alike however they were given."""
    if len(data) > FEW_ROWS:
        return data
    by_name = in_name_order(data.predictors)
    keys = _digests(data.x, 0, len(data), np.array(by_name, np.int32))
    for outcome in (data.y, data.weight):
        if outcome is not None:
            keys = (keys ^ (keys >> _HALF) ^ outcome.view(np.uint64)) * _ODD
    order = keys.argsort()
    weight = None if data.weight is None else data.weight[order]
    return Dataset(data.predictors, data.x.take(order, axis=0), data.y[order], weight)


def sample_of(x: Floats, columns: list[int], threads: int | None = None) -> Floats:
    """Some thousands of the rows, picked by their values in `columns`; or else all of them."""
    if len(x) <= FEW_ROWS:
        return x
    share = max(_SAMPLE_ROWS / len(x), 1 / _SAMPLE_ONE_IN)
    read, most = np.array(columns[:_SAMPLE_COLUMNS], np.int32), np.uint64(share * 2.0**64)

    def pick(rows: slice) -> tuple[Array, Array]:
        keys = _digests(x, rows.start, rows.stop, read)
        picked = np.flatnonzero(keys < most)
        return picked + rows.start, keys[picked]

    picks = run_all(pick, parts(len(x), 1 + len(x) // 50_000), thread_count(x.size // 4, threads))
    rows, keys = (np.concatenate(part) for part in zip(*picks, strict=True))
    keys.sort()
    # Equal rows are picked together or not at all, so where there are many the sample is unfair.
    distinct = np.count_nonzero(keys[1:] != keys[:-1])
    return x[rows] if 2 * distinct > max(len(rows), share * len(x)) else x


def _digests(x: Floats, first: int, stop: int, columns: Indices) -> Array:
    out = np.empty(stop - first, np.uint64)
    bits = kernel_matrix(x).view(np.uint64)
    runnable(_digest, len(out) * len(columns))(bits, first, columns, out)
    return out


@kernel
def _digest(bits: Array, first: int, columns: Indices, out: Array) -> None:
    for row in range(len(out)):
        key = _ODD
        for k in range(len(columns)):
            key ^= bits[np.uint32(first + row), np.uint32(columns[k])]
            key = (key ^ (key >> _HALF)) * _ODD
        out[row] = (key ^ (key >> _HALF)) * _ODD
