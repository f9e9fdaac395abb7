"""Columns side by side in one float64 matrix, with as little copying as possible."""

from collections.abc import Sequence

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.data.containers import Table
from plainleaf.threads import parts, run_all, thread_count

_VALUES_IN_CACHE = 1 << 17


def side_by_side(columns: Sequence[Floats], x: Floats) -> Floats:
    """The columns in `x`, where some may stand in place already, or else a view of them."""
    if x.size > _VALUES_IN_CACHE and (view := _shared_block(columns)) is not None:
        return view
    elsewhere = [j for j, column in enumerate(columns) if column.base is not x]
    run_all(
        lambda j: np.copyto(x[:, j], columns[j]),
        elsewhere,
        thread_count(len(x) * len(elsewhere) / 4),
    )
    return x if len(columns) == x.shape[1] else x[:, : len(columns)]


def empty_matrix(rows: int, columns: int) -> Floats:
    """Its memory costs nothing until it is written."""
    return np.empty((rows, columns), order="F")


def refuse_infinity(table: Table, names: Sequence[str], x: Floats) -> None:
    if (index := first_infinity(x)) is not None:
        row, name = index[0], names[index[1]]
        raise table.error_at(
            name,
            row,
            "the value is infinite. Replace infinity with a number, or leave the cell empty.",
        )


def first_infinity(x: Floats) -> tuple[int, ...] | None:
    """The index of the first infinite value, row by row."""
    if x.size <= _VALUES_IN_CACHE:
        found = bool(np.count_nonzero(np.isinf(x)))
    else:
        lines = x.T if x.flags.f_contiguous else x
        flat = lines.reshape(-1) if lines.flags.c_contiguous else lines
        threads = thread_count(x.size / 8)
        shares = [flat[part] for part in parts(len(flat), threads)]
        found = any(run_all(_has_infinity, shares, threads))
    return tuple(np.argwhere(np.isinf(x))[0].tolist()) if found else None


def _has_infinity(x: Floats) -> bool:
    pieces = parts(len(x), 1 + x.size // _VALUES_IN_CACHE)  # so that the mask stays in cache
    return any(np.isinf(x[piece]).any() for piece in pieces)


def _shared_block(columns: Sequence[Floats]) -> Floats | None:
    """A view, if the columns already lie together in one array, as those of pandas often do."""
    first = columns[0]
    if len(columns) == 1 or first.base is None:
        return None
    step = columns[1].ctypes.data - first.ctypes.data
    for position, column in enumerate(columns):
        in_step = column.ctypes.data == first.ctypes.data + position * step
        if not in_step or column.base is not first.base or column.strides != first.strides:
            return None
    view = np.lib.stride_tricks.as_strided(
        first, (len(first), len(columns)), (first.strides[0], step)
    )
    return view if view.flags.forc else None
