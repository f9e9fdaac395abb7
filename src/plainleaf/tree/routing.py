"""How a row finds its leaf."""

from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Array, Bools, Floats, Indices, Matrix, UInt32s2D, UInt64s
from plainleaf.compiled import inline_kernel, kernel, kernel_matrix, runnable
from plainleaf.threads import parts, run_all, thread_count
from plainleaf.tree.splits import Splits, Tests

_BLOCK = 64
_STEPS_BETWEEN_SWEEPS = 4  # a sweep drops the rows that have reached a leaf


@inline_kernel
def goes_left(tests: Tests, node: int, value: float) -> bool:
    if value != value or tests.cut[node] == tests.cut[node]:
        return _left_of_cut(tests, node, value, True)
    slot = level_slot(tests, node, value)
    return bool(tests.fallback_left[node] if slot < 0 else tests.level_left[slot])


@inline_kernel
def _left_of_cut(tests: Tests, node: int, value: float, may_be_missing: bool) -> bool:
    # No `and` or `or`: a branch here would be a coin toss.
    is_missing = may_be_missing & (value != value)
    return bool((value <= tests.cut[node]) | (is_missing & tests.missing_left[node]))


@inline_kernel
def level_slot(tests: Tests, node: int, code: float) -> int:
    """Where the node lists this level, or -1 if it never saw it."""
    first = int(tests.level_start[node])
    count = int(tests.level_start[node + 1]) - first
    while count > 1:
        half = count >> 1
        first += half * int(tests.level_code[first + half] <= code)
        count -= half
    return first if count == 1 and tests.level_code[first] == code else -1


def takes_fallback(splits: Splits, node: int, value: float) -> bool:
    """Whether the node never saw this level, or a missing value, in training."""
    if value != value:
        return not splits.missing_seen[node]
    return bool(np.isnan(splits.cut[node])) and level_slot(splits.tests, node, value) < 0


class Watch(NamedTuple):
    """Bounds to check rows against while they are in cache for routing, and what was found."""

    low: Floats  # by predictor
    high: Floats
    rows: Bools  # by row: it breaks some bound
    missing: Bools  # by predictor: whether a missing value marks its row

    @staticmethod
    def nothing() -> "Watch":
        return Watch(np.empty(0), np.empty(0), np.empty(0, bool), np.empty(0, bool))


def find_leaves(
    splits: Splits, x: Floats, threads: int | None = None, watch: Watch | None = None
) -> Indices:
    """The node of the leaf that each row of encoded values reaches."""
    nodes = np.empty(len(x), np.int32)
    descend = runnable(_descend, len(x) * (3 * len(splits).bit_length() + x.shape[1] / 2))
    shape = (splits.tests, splits.left_flags, splits.height, splits.tests_levels)
    fixed = (*shape, kernel_matrix(x), watch or Watch.nothing(), nodes)

    def route(rows: slice) -> None:
        descend(*fixed, rows.start, rows.stop, np.empty((2, _BLOCK), np.uint32))

    threads = thread_count(10 * len(x), threads)
    run_all(route, parts(len(x), threads), threads)
    return nodes


@kernel
def _descend(
    tests: Tests,
    flags: UInt64s,
    height: int,
    has_levels: bool,
    x: Matrix,
    watch: Watch,
    nodes: Indices,
    first: int,
    stop: int,
    spare: UInt32s2D,
) -> None:
    """Advance a block of rows a level at a time, so that their steps overlap in the processor.

    Indices are unsigned, which spares Numba's test for counting from the end.
    """
    row_at, node_at = spare[0], spare[1]
    for start in range(first, stop, _BLOCK):
        count, steps_left = min(_BLOCK, stop - start), height
        complete = _check_bounds(x, watch, start, start + count)
        for slot in range(count):
            row_at[slot], node_at[slot] = start + slot, 0
        while count:
            for _ in range(min(steps_left, _STEPS_BETWEEN_SWEEPS)):
                # With constant flags, the compiler strips from each loop what it does not need.
                if len(flags):
                    _step_by_flags(tests, flags, x, row_at, node_at[:count])
                elif has_levels:
                    _step(tests, x, row_at, node_at[:count], True, True)
                elif complete:
                    _step(tests, x, row_at, node_at[:count], False, False)
                else:
                    _step(tests, x, row_at, node_at[:count], False, True)
            steps_left -= _STEPS_BETWEEN_SWEEPS
            moving = 0
            for slot in range(count):
                row, node = row_at[slot], node_at[slot]
                nodes[row] = node
                if steps_left > 0:
                    row_at[np.uint32(moving)], node_at[np.uint32(moving)] = row, node
                    moving += int(tests.predictor[node] >= 0)
            count = moving


@inline_kernel
def _step(
    tests: Tests, x: Floats, row_at: Array, node_at: Array, levels: bool, missing: bool
) -> None:
    for slot in range(len(node_at)):
        node = node_at[slot]
        value = x[row_at[slot], tests.column[node]]
        left = (
            goes_left(tests, node, value) if levels else _left_of_cut(tests, node, value, missing)
        )
        node_at[slot] = tests.children[np.uint32(2 * node + left)]


@inline_kernel
def _step_by_flags(tests: Tests, flags: UInt64s, x: Floats, row_at: Array, node_at: Array) -> None:
    """`goes_left` without a branch. A test of levels has no cut, and one of numbers no levels."""
    # Were these constants, the compiler would turn each limit back into a branch.
    lowest, highest = max(-1.0, -len(flags)), min(61.0, 61.0 * len(flags))
    for slot in range(len(node_at)):
        node = node_at[slot]
        value = x[row_at[slot], tests.column[node]]
        code = value if value > lowest else lowest
        code = code if code < highest else highest
        bit = np.uint64((int(code) + 2) * int(value == value))
        left = np.uint64(value <= tests.cut[node]) | (flags[node] >> bit & np.uint64(1))
        node_at[slot] = tests.children[np.uint32(2 * node + np.uint32(left))]


@inline_kernel
def _check_bounds(x: Floats, watch: Watch, start: int, end: int) -> bool:
    """Mark the rows that break a bound. True if these rows are known to be complete."""
    complete = len(watch.low) > 0
    for column in range(len(watch.low)):
        values, low, high = x[start:end, column], watch.low[column], watch.high[column]
        within = 0
        for index in range(len(values)):
            within += int((low <= values[index]) & (values[index] <= high))
        for index in range(len(values) if within < len(values) else 0):
            value = values[index]
            is_missing = value != value
            marked = (value < low) | (value > high) | (is_missing & watch.missing[column])
            watch.rows[start + index] |= marked
            complete &= not is_missing
    return complete
