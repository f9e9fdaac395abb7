"""Rows ordered and sampled by what they hold, so that their positions do not matter."""

import numpy as np

from plainleaf.arrays import Array, Floats
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import in_name_order
from plainleaf.growing.row_hash import row_hashes, scrambled
from plainleaf.threads import parts, run_all, thread_count

FEW_ROWS = 8000  # up to here, every row is used
_SAMPLE_ROWS = 4000
_SAMPLE_ONE_IN = 64
_SAMPLE_COLUMNS = 12  # enough to tell rows apart


def in_own_order(data: Dataset) -> Dataset:
    """Few rows are sorted, so that sums over them round alike however they were given."""
    if len(data) > FEW_ROWS:
        return data
    keys = row_hashes(data.x, in_name_order(data.predictors))
    for outcome in (data.y, data.weight_or_ones):
        keys = scrambled(keys ^ outcome.view(np.uint64))
    return data.take(keys.argsort())


def sample_of(x: Floats, columns: list[int], threads: int | None = None) -> Floats:
    """Some thousands of the rows, picked by their values in `columns`; or else all of them."""
    if len(x) <= FEW_ROWS:
        return x
    # Two columns of fine numbers are enough, and quicker.
    has_fractions = (x[:: len(x) // 100, columns[:2]] % 1 > 0).any()
    for count in (2, _SAMPLE_COLUMNS) if has_fractions else (_SAMPLE_COLUMNS,):
        if (rows := _fair_sample(x, columns[:count], threads)) is not None:
            return x[rows]
    return x


def _fair_sample(x: Floats, columns: list[int], threads: int | None) -> Array | None:
    share = max(_SAMPLE_ROWS / len(x), 1 / _SAMPLE_ONE_IN)
    most = np.uint64(share * 2.0**64)

    def pick(rows: slice) -> tuple[Array, Array]:
        keys = row_hashes(x, columns, rows.start, rows.stop)
        picked = np.flatnonzero(keys < most)
        return picked + rows.start, keys[picked]

    picks = run_all(pick, parts(len(x), 1 + len(x) // 50_000), thread_count(x.size // 4, threads))
    rows, keys = (np.concatenate(part) for part in zip(*picks, strict=True))
    keys.sort()
    # Equal rows are picked together or not at all, so where there are many the sample is unfair.
    distinct = np.count_nonzero(keys[1:] != keys[:-1])
    return rows if 2 * distinct > max(len(rows), share * len(x)) else None
