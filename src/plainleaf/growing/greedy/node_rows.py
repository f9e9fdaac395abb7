"""A node's rows: their totals, and their division between its children."""

import numpy as np

from plainleaf.arrays import Array, Floats, Indices
from plainleaf.compiled import inline_kernel, kernel
from plainleaf.growing.greedy.state import (
    COUNT,
    EXCESS,
    SQUARES,
    Limits,
    Node,
    Rows,
    Scratch,
    Side,
    node_with,
)

_LEAST_SQUARES = 1e-280  # less would leave no room to scale them


@inline_kernel
def may_split(limits: Limits, rows: int, depth: int) -> bool:
    return rows >= 2 * limits.min_leaf and depth < limits.max_depth


@inline_kernel
def varies(node: Node) -> bool:
    return _LEAST_SQUARES < node.squares < np.inf


@inline_kernel
def sums_at(rows: Rows, place: np.uint32, centre: float) -> tuple[float, float, float, float]:
    """The lanes of one row or cell, about `centre`."""
    weight, deviation = rows.w[place], rows.y[place] - centre
    count, excess, squares = 1.0, weight * deviation, weight * deviation * deviation
    if len(rows.cells):
        cell = rows.cells[np.uint32(rows.source[place])]
        count, excess = cell[COUNT], excess + cell[EXCESS]
        squares += cell[SQUARES] + 2 * deviation * cell[EXCESS]
    return count, weight, excess, squares


@kernel
def summarise(rows: Rows, limits: Limits, start: int, end: int) -> Node:
    """Centre on one of the node's own responses, so that no offset costs precision."""
    centre, offset, count, weight, spread = rows.y[start], 0.0, 0.0, 0.0, 0.0
    for _ in range(2):
        count = weight = excess = squares = 0.0
        for place in range(start, end):
            own = sums_at(rows, np.uint32(place), centre)
            count, weight = count + own[0], weight + own[1]
            excess, squares = excess + own[2], squares + own[3]
        offset = excess / weight
        spread, mean = squares - excess * offset, centre + offset
        centre, offset = mean, offset - (mean - centre)
        if spread >= 1e-4 * squares:  # otherwise the first response was an outlier: centre again
            break
    totals = Side(count, weight, weight * offset)
    return node_with(limits, start, end, totals, centre, spread + totals.excess * offset)


@inline_kernel
def assign_places(scratch: Scratch, size: int) -> int:
    """From `goes_left`, work out `came_from`. Returns how many go left."""
    goes_left, left_size = scratch.goes_left, 0
    for place in range(size):
        left_size += int(goes_left[place])
    left, right = 0, left_size
    for place in range(size):
        side = int(goes_left[place])
        new_place = right + side * (left - right)  # arithmetic, as a branch would be a coin toss
        scratch.came_from[np.uint32(new_place)] = place
        left += side
        right += 1 - side
    return left_size


@inline_kernel
def _permute(values: Array, came_from: Indices, spare: Array) -> None:
    for place in range(len(values)):
        spare[place] = values[np.uint32(came_from[place])]
    for place in range(len(values)):
        values[place] = spare[place]


@inline_kernel
def move_outcomes(
    rows: Rows, limits: Limits, node: Node, came_from: Indices, spare: Floats
) -> None:
    """Move all but the codes to the rows' new places. Weights that are all 1 need no moving."""
    _permute(rows.source[node.start : node.end], came_from, spare.view(np.int32))
    _permute(rows.y[node.start : node.end], came_from, spare)
    if limits.is_weighted:
        _permute(rows.w[node.start : node.end], came_from, spare)


@kernel
def move_codes(
    rows: Rows, node: Node, came_from: Indices, spare: Floats, first: int, stop: int
) -> None:
    for column in range(first, stop):
        _permute(rows.codes[column, node.start : node.end], came_from, spare.view(np.uint16))
