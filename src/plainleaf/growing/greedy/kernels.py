"""Growing one node, and one branch: summarise, search, divide, rearrange.

A large node is searched through histograms. Once a branch is small, each column is sorted once,
and its order is kept up as the rows divide. Both ways offer the same candidates to one judge.
"""

import numpy as np

from plainleaf.arrays import Array, Floats, Indices, Ints, Ints2D
from plainleaf.compiled import inline_kernel, kernel
from plainleaf.growing.greedy.buckets import (
    CutGap,
    bucket_of,
    build_histograms,
    offer_edges,
    offer_inner_cuts,
    values_around,
)
from plainleaf.growing.greedy.candidates import (
    RIVAL,
    TIES,
    WINNER,
    barred_gain,
    candidate_key,
    clear,
    offer,
    read_key,
    scan_sorted,
)
from plainleaf.growing.greedy.codes import MISSING, Columns, value_of
from plainleaf.growing.greedy.level_sets import forget, offer_level_sets, order_levels
from plainleaf.growing.greedy.sorting import sort_entries, sort_pairs
from plainleaf.growing.greedy.state import (
    COUNT,
    MISSING_KEY,
    MISSING_LEFT,
    MISSING_RIGHT,
    NO_MISSING,
    PLACE_BITS,
    Histograms,
    Limits,
    Node,
    Records,
    Rows,
    Scratch,
    Side,
    joined,
    residual,
)

UNSORTED = -1  # in place of the start of a sorted branch
_ALWAYS_SORT = 256  # rows
_LEVELS_THAT_REPAY_A_SORT = 4


@inline_kernel
def may_split(limits: Limits, size: int, depth: int) -> bool:
    return size >= 2 * limits.min_leaf and depth < limits.max_depth


@kernel
def summarise(rows: Rows, limits: Limits, start: int, end: int) -> Node:
    """Centre on one of the node's own responses, so that no offset costs precision."""
    y, w = rows.y[start:end], rows.w[start:end]
    centre, offset, weight, spread = y[0], 0.0, 0.0, 0.0
    for _ in range(2):
        centre += offset
        weight = excess = squares = 0.0
        for place in range(len(y)):
            weight += w[place]
            excess += w[place] * (y[place] - centre)
            squares += w[place] * (y[place] - centre) * (y[place] - centre)
        offset = excess / weight
        spread = squares - excess * offset
        if spread >= 1e-4 * squares:  # otherwise the first response was an outlier: centre again
            break
    return Node(
        start, end, weight, centre, offset, spread, limits.power, limits.min_leaf, limits.min_weight
    )


@kernel
def search_edges(
    columns: Columns,
    rows: Rows,
    limits: Limits,
    histograms: Histograms,
    scratch: Scratch,
    node: Node,
    first: int,
    stop: int,
) -> None:
    """Offer the level sets and the bucket edges of the columns first:stop."""
    build_histograms(histograms, columns, rows, node, first, stop)
    for column in range(first, stop):
        levels = int(columns.levels[column])
        if levels:
            offer_level_sets(rows, scratch, node, column, levels, limits.guarded[column])
        else:
            offer_edges(scratch.best, histograms, node, column, limits.direction[column])


@kernel
def _sort_branch(columns: Columns, rows: Rows, scratch: Scratch, node: Node) -> None:
    for column in range(len(columns.levels)):
        if not columns.levels[column]:
            codes = rows.codes[column, node.start : node.end]
            entries = scratch.order[column, : len(codes)]
            for place in range(len(codes)):
                entries[place] = int(codes[place]) << 32 | place
            sort_entries(entries, columns, column, rows.source[node.start : node.end], scratch)


@inline_kernel
def _search_sorted(
    columns: Columns, rows: Rows, limits: Limits, scratch: Scratch, node: Node, base: int
) -> None:
    best, y, w = scratch.best, rows.y[node.start : node.end], rows.w[node.start : node.end]
    for column in range(len(columns.levels)):
        levels = int(columns.levels[column])
        if levels:
            offer_level_sets(rows, scratch, node, column, levels, limits.guarded[column])
            continue
        entries = scratch.order[column, node.start - base : node.end - base]
        present, missing = len(entries), Side(0.0, 0.0, 0.0)
        while present and entries[present - 1] >> 32 == MISSING_KEY:
            present -= 1
            place = entries[present] & PLACE_BITS
            missing = joined(missing, Side(1.0, w[place], w[place] * residual(node, y[place])))
        if missing.rows:
            offer(best, node, missing, 0.0, candidate_key(column, present, False))
        if not present or entries[0] >> 32 == entries[present - 1] >> 32:
            continue
        for missing_left in range(2 if missing.rows else 1):
            before = missing if missing_left else Side(0.0, 0.0, 0.0)
            key = candidate_key(column, 0, missing_left == 1)
            scan_sorted(best, node, y, w, entries[:present], before, limits.direction[column], key)


@inline_kernel
def _gap_at(
    columns: Columns,
    rows: Rows,
    histograms: Histograms,
    scratch: Scratch,
    node: Node,
    base: int,
    column: int,
    rank: int,
) -> CutGap:
    """The gap that leaves `rank` values on the left. Only an unsorted node needs its codes."""
    if columns.levels[column]:
        return CutGap(np.nan, np.nan, 0, 0)
    if base == UNSORTED:
        return values_around(histograms, columns, rows, scratch, node, column, rank)
    entries = scratch.order[column, node.start - base : node.end - base]
    if entries[rank] >> 32 == MISSING_KEY:
        return CutGap(np.inf, np.inf, 0, 0)
    below = rows.source[node.start + (entries[rank - 1] & PLACE_BITS)]
    above = rows.source[node.start + (entries[rank] & PLACE_BITS)]
    return CutGap(value_of(columns, column, below), value_of(columns, column, above), 0, 0)


@kernel
def divide(
    columns: Columns,
    rows: Rows,
    histograms: Histograms,
    scratch: Scratch,
    node: Node,
    base: int,
    records: Records,
    level_sides: Indices,
) -> int:
    """Record the best split in records[0], and work out each row's new place.

    Returns how many rows go left.
    """
    record, size = records[0], node.end - node.start
    record["ties"] = scratch.best[TIES]
    if scratch.best[TIES]:
        column, rank, _ = read_key(scratch.best[RIVAL])
        rival = _gap_at(columns, rows, histograms, scratch, node, base, column, rank)
        record["rival_column"] = column
        record["rival_below"], record["rival_above"] = rival.below, rival.above
    column, rank, missing_left = read_key(scratch.best[WINNER])
    gap = _gap_at(columns, rows, histograms, scratch, node, base, column, rank)
    record["column"], record["below"], record["above"] = column, gap.below, gap.above
    goes_left, levels = scratch.goes_left[:size], int(columns.levels[column])
    if levels:
        _mark_levels(rows, scratch, node, column, levels, rank, records, level_sides)
    elif base == UNSORTED:
        codes = rows.codes[column, node.start : node.end]
        for place in range(size):
            goes_left[place] = missing_left if codes[place] == MISSING else codes[place] <= gap.code
        if gap.code == gap.next_code:  # the cut parts values that share a code
            for place in range(size):
                if codes[place] == gap.code:
                    row = rows.source[node.start + place]
                    goes_left[place] = value_of(columns, column, row) <= gap.below
        seen = histograms.buckets[column, histograms.used[column], COUNT] > 0
        record["missing"] = _missing_side(seen, missing_left)
    else:
        entries = scratch.order[column, node.start - base : node.end - base]
        for index in range(size):
            is_missing = entries[index] >> 32 == MISSING_KEY
            goes_left[entries[index] & PLACE_BITS] = (index < rank) | is_missing & missing_left
        record["missing"] = _missing_side(entries[size - 1] >> 32 == MISSING_KEY, missing_left)
    return _assign_places(scratch, size, base != UNSORTED)


@inline_kernel
def _missing_side(seen: bool, missing_left: bool) -> int:
    return (MISSING_LEFT if missing_left else MISSING_RIGHT) if seen else NO_MISSING


@kernel
def _mark_levels(
    rows: Rows,
    scratch: Scratch,
    node: Node,
    column: int,
    levels: int,
    rank: int,
    records: Array,
    level_sides: Indices,
) -> None:
    """Mark the rows' sides, and list the node's levels as 2 * code + goes left, ascending."""
    present = scratch.entries[: order_levels(rows, scratch, node, column, levels)]
    forget(scratch, present)
    for index in range(len(present)):
        scratch.level_left[present[index]] = index < rank
        scratch.spare[index] = present[index]
    sort_pairs(scratch.spare[: len(present)], present)
    seen = present[len(present) - 1] == levels
    records[0]["missing"] = _missing_side(seen, scratch.level_left[levels] == 1)
    records[0]["levels"] = len(present) - int(seen)
    for index in range(len(present) - int(seen)):
        level_sides[index] = 2 * present[index] + scratch.level_left[present[index]]
    codes = rows.codes[column, node.start : node.end]
    for place in range(len(codes)):
        scratch.goes_left[place] = scratch.level_left[bucket_of(codes[place], 0, 0, levels)]


@inline_kernel
def _assign_places(scratch: Scratch, size: int, is_sorted: bool) -> int:
    goes_left, left_size = scratch.goes_left, 0
    for place in range(size):
        left_size += int(goes_left[place])
    left, right = 0, left_size
    for place in range(size):
        side = int(goes_left[place])
        new_place = right + side * (left - right)  # arithmetic, as a branch would be a coin toss
        scratch.came_from[np.uint32(new_place)] = place
        if is_sorted:
            scratch.moved_to[place] = new_place
        left += side
        right += 1 - side
    return left_size


@inline_kernel
def _permute(values: Array, came_from: Indices, spare: Array) -> None:
    for place in range(len(values)):
        spare[place] = values[np.uint32(came_from[place])]
    for place in range(len(values)):
        values[place] = spare[place]


@kernel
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


@inline_kernel
def _rearrange_sorted(entries: Ints, scratch: Scratch, left_size: int) -> None:
    """Divide sorted entries between the children, keeping their order."""
    waiting, moved_to = scratch.entries, scratch.moved_to
    left = right = 0
    for index in range(len(entries)):
        place = entries[index] & PLACE_BITS
        new_place = moved_to[place]
        entry = entries[index] - place + new_place
        entries[np.uint32(left)], waiting[np.uint32(right)] = entry, entry
        left += int(new_place < left_size)
        right += int(new_place >= left_size)
    for index in range(right):
        entries[np.uint32(left + index)] = waiting[index] - left_size


@kernel
def grow_branch(
    columns: Columns,
    rows: Rows,
    limits: Limits,
    histograms: Histograms,
    scratch: Scratch,
    stack: Ints2D,
    height: int,
    records: Records,
    level_sides: Indices,
    quota: int,
) -> tuple[int, int, int]:
    """Grow the stacked nodes (start, end, depth) in preorder, until done or `quota` is recorded.

    A sorted branch is always finished. Returns the stack's height and the counts recorded.
    """
    width = len(columns.levels)
    recorded = listed = sorted_end = 0
    base = UNSORTED
    while height:
        start, end, depth = stack[height - 1, 0], stack[height - 1, 1], stack[height - 1, 2]
        if start >= sorted_end:
            base = UNSORTED
            if max(recorded, listed) >= quota:
                break
        height -= 1
        record, size = records[recorded], end - start
        record["start"], record["column"], record["ties"] = start, -1, 0
        record["levels"], record["missing"], record["barred_gain"] = 0, NO_MISSING, 0
        recorded += 1
        if not may_split(limits, size, depth):
            continue
        node = summarise(rows, limits, start, end)
        if node.squares <= 0:
            continue

        repays = size <= _ALWAYS_SORT or limits.max_depth - depth >= _LEVELS_THAT_REPAY_A_SORT
        if base == UNSORTED and size <= limits.sorted_rows and repays:
            base, sorted_end = start, end
            _sort_branch(columns, rows, scratch, node)
        clear(scratch.best, node)
        if base == UNSORTED:
            # Every edge comes first: the higher the best gain, the fewer buckets need opening.
            search_edges(columns, rows, limits, histograms, scratch, node, 0, width)
            for column in range(width):
                direction = limits.direction[column]
                offer_inner_cuts(histograms, columns, rows, scratch, node, column, direction)
        else:
            _search_sorted(columns, rows, limits, scratch, node, base)
        record["barred_gain"] = barred_gain(scratch.best)
        if scratch.best[WINNER] < 0:
            continue

        left_size = divide(
            columns, rows, histograms, scratch, node, base,
            records[recorded - 1 :], level_sides[listed:],
        )  # fmt: skip
        listed += record["levels"]
        goes_on = may_split(limits, max(left_size, size - left_size), depth + 1)
        move_outcomes(rows, limits, node, scratch.came_from, scratch.spare)
        for column in range(width if goes_on else 0):
            if base == UNSORTED or columns.levels[column]:
                move_codes(rows, node, scratch.came_from, scratch.spare, column, column + 1)
            else:
                _rearrange_sorted(
                    scratch.order[column, node.start - base : node.end - base], scratch, left_size
                )
        stack[height, 0], stack[height, 2] = start + left_size, depth + 1
        stack[height + 1, 0], stack[height + 1, 1] = start, start + left_size
        stack[height + 1, 2] = depth + 1
        height += 2
    return height, recorded, listed
