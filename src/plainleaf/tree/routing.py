"""How a row finds its leaf."""

import numpy as np

from plainleaf.arrays import Floats, Indices
from plainleaf.compiled import inline_kernel, kernel, kernel_matrix, runnable
from plainleaf.threads import parts, run_all, thread_count
from plainleaf.tree.splits import Splits, Tests

_BLOCK = 256


@inline_kernel
def goes_left(tests: Tests, node: int, value: float) -> bool:
    cut = tests.cut[node]
    if value == value and cut == cut:
        return bool(value <= cut)
    if value != value:
        return bool(tests.missing_left[node])
    slot = level_slot(tests, node, value)
    return bool(tests.fallback_left[node] if slot < 0 else tests.level_left[slot])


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


def find_leaves(splits: Splits, x: Floats, threads: int | None = None) -> Indices:
    """The node of the leaf that each row of encoded values reaches."""
    nodes = np.zeros(len(x), np.int32)
    if len(splits) == 1:
        return nodes
    descend = runnable(_descend, 2 * len(x) * len(splits).bit_length())
    tests, matrix = splits.tests, kernel_matrix(x)

    def route(rows: slice) -> None:
        descend(tests, matrix, rows.start, rows.stop, nodes, np.empty(_BLOCK, np.int32))

    threads = thread_count(10 * len(x), threads)
    run_all(route, parts(len(x), threads), threads)
    return nodes


@kernel
def _descend(
    tests: Tests, x: Floats, first: int, stop: int, nodes: Indices, moving: Indices
) -> None:
    """Advance a block of rows a level at a time: their steps overlap, and none is a branch."""
    for start in range(first, stop, _BLOCK):
        count = min(_BLOCK, stop - start)
        for slot in range(count):
            moving[slot] = start + slot
        while count:
            still_moving = 0
            for slot in range(count):
                row = np.uint32(moving[slot])  # unsigned, so that Numba does not test for x[-1]
                node = np.uint32(nodes[row])
                left = goes_left(tests, int(node), x[row, np.uint32(tests.predictor[node])])
                right = tests.right[node]
                child = np.uint32(right + int(left) * (int(node) + 1 - right))
                nodes[row] = child
                moving[np.uint32(still_moving)] = row
                still_moving += int(tests.predictor[child] >= 0)
            count = still_moving
