"""Growing a tree best first, and replacing its splits while those below them stay."""

import math

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices
from plainleaf.compiled import add_lanes, inline_kernel, kernel
from plainleaf.growing.thorough.merit import fewest, merit_of, merit_of_mean
from plainleaf.growing.thorough.state import (
    BLOCK,
    GUIDED_TOTAL,
    GUIDED_WEIGHT,
    TOTAL,
    WEIGHT,
    Nodes,
    Problem,
    Scratch,
)
from plainleaf.tree.splits import LEAF

AS_IT_IS, OWN_COLUMN, EVERY_COLUMN = range(3)  # how far `settle` revisits each split
_BETTER = 1e-10  # merits are scaled so that the root's deviance is about 1


@kernel
def settle(
    problem: Problem, nodes: Nodes, scratch: Scratch, size: int, rows: int, revisit: int
) -> float:
    """Send the first `rows` of `scratch.rows` down the tree, and return its merit.

    On the way, each split may be moved along its column (OWN_COLUMN) or replaced (EVERY_COLUMN).
    """
    link(nodes, size)
    nodes.start[0], nodes.end[0], nodes.depth[0] = 0, rows, 0
    for node in range(size):
        if nodes.column[node] == LEAF:
            _measure(problem, nodes, scratch, node)
            continue
        if revisit:
            _revisit(problem, nodes, scratch, node, revisit)
        divide(problem, nodes, scratch, node, nodes.right[node])
    return _add_up(problem, nodes, scratch, size)


@kernel
def extend(
    problem: Problem, nodes: Nodes, scratch: Scratch, size: int, most: int, deepest: int
) -> tuple[int, float]:
    """Grow a settled tree best first, up to `most` nodes. Returns its size and its merit."""
    for node in range(size):
        if nodes.column[node] == LEAF and size < most:
            offer(problem, nodes, scratch, node, deepest)
    while size < most:
        best, best_gain = -1, 0.0
        for node in range(size):
            if nodes.column[node] == LEAF and nodes.gain[node] > best_gain + _BETTER:
                best, best_gain = node, nodes.gain[node]
        if best < 0:
            break
        for node in range(size - 1, best, -1):
            _copy_node(nodes, node, node + 2)
        size += 2
        nodes.column[best] = nodes.offered[best]
        divide(problem, nodes, scratch, best, best + 2)
        for child in range(best + 1, best + 3):
            nodes.column[child] = LEAF
            _measure(problem, nodes, scratch, child)
            if size < most:
                offer(problem, nodes, scratch, child, deepest)
    link(nodes, size)
    return size, _add_up(problem, nodes, scratch, size)


@kernel
def link(nodes: Nodes, size: int) -> None:
    for node in range(size - 1, -1, -1):
        nodes.right[node] = node if nodes.column[node] == LEAF else _last(nodes, node + 1) + 1


@inline_kernel
def _last(nodes: Nodes, node: int) -> int:
    while nodes.column[node] != LEAF:
        node = int(nodes.right[node])
    return node


@kernel
def _copy_node(nodes: Nodes, node: int, to: int) -> None:
    nodes.column[to], nodes.offered[to] = nodes.column[node], nodes.offered[node]
    nodes.start[to], nodes.end[to] = nodes.start[node], nodes.end[node]
    nodes.gain[to], nodes.merit[to] = nodes.gain[node], nodes.merit[node]
    nodes.depth[to] = nodes.depth[node]
    for code in range(nodes.sides.shape[1]):
        nodes.sides[to, code] = nodes.sides[node, code]
    for lane in range(nodes.sums.shape[1]):
        nodes.sums[to, lane] = nodes.sums[node, lane]


@kernel
def trim(
    problem: Problem, nodes: Nodes, scratch: Scratch, size: int, most: int
) -> tuple[int, float]:
    """Undo the weakest lowest split, until at most `most` nodes remain and none does harm."""
    while size > 1:
        weakest, least = 0, math.inf
        for node in range(size - 2):
            is_lowest = nodes.column[node + 1] == LEAF and nodes.column[node + 2] == LEAF
            if nodes.column[node] != LEAF and is_lowest:
                gain = nodes.merit[node + 1] + nodes.merit[node + 2] - nodes.merit[node]
                if gain < least - _BETTER:
                    weakest, least = node, gain
        if size <= most and least > _BETTER:
            break
        nodes.column[weakest] = LEAF
        for node in range(weakest + 3, size):
            _copy_node(nodes, node, node - 2)
        size -= 2
    link(nodes, size)
    return size, _add_up(problem, nodes, scratch, size)


@kernel
def divide(problem: Problem, nodes: Nodes, scratch: Scratch, node: int, right: int) -> None:
    rows = scratch.rows[nodes.start[node] : nodes.end[node]]
    codes, sides = problem.codes[nodes.column[node]], nodes.sides[node]
    lefts = rights = 0
    for place in range(len(rows)):
        row = rows[place]
        goes_left = int(sides[codes[np.uint32(row)]])
        rows[np.uint32(lefts)] = scratch.spare[np.uint32(rights)] = row
        lefts += goes_left
        rights += 1 - goes_left
    for place in range(rights):
        rows[lefts + place] = scratch.spare[place]
    nodes.start[node + 1], nodes.end[right] = nodes.start[node], nodes.end[node]
    nodes.end[node + 1] = nodes.start[right] = nodes.start[node] + lefts
    nodes.depth[node + 1] = nodes.depth[right] = nodes.depth[node] + 1


@kernel
def _measure(problem: Problem, nodes: Nodes, scratch: Scratch, node: int) -> None:
    sums, lanes = nodes.sums[node], problem.lanes
    for lane in range(0, len(sums), BLOCK):
        a = b = c = d = 0.0
        for row in scratch.rows[nodes.start[node] : nodes.end[node]]:
            own = lanes[np.uint32(row)]
            a, b, c, d = a + own[lane], b + own[lane + 1], c + own[lane + 2], d + own[lane + 3]
        sums[lane], sums[lane + 1], sums[lane + 2], sums[lane + 3] = a, b, c, d
    nodes.merit[node] = merit_of(problem.rules, sums, scratch.factor)


@kernel
def _add_up(problem: Problem, nodes: Nodes, scratch: Scratch, size: int) -> float:
    total = 0.0
    for node in range(size - 1, -1, -1):
        if nodes.column[node] == LEAF:
            total += nodes.merit[node]
            continue
        left, right = nodes.sums[node + 1], nodes.sums[nodes.right[node]]
        for lane in range(len(left)):
            nodes.sums[node, lane] = left[lane] + right[lane]
        nodes.merit[node] = merit_of(problem.rules, nodes.sums[node], scratch.factor)
        rise = right[TOTAL] * left[WEIGHT] - left[TOTAL] * right[WEIGHT]
        if problem.columns.direction[nodes.column[node]] * rise < 0:
            total = -math.inf
    return total


@inline_kernel
def _tally(problem: Problem, scratch: Scratch, row: int, slot: int, blocks: int) -> None:
    own = problem.lanes[np.uint32(row)]
    for block in range(blocks):
        lane = np.uint32(BLOCK * block)
        add_lanes(
            scratch.table,
            np.uint32(slot * blocks + block),
            own[lane],
            own[lane + np.uint32(1)],
            own[lane + np.uint32(2)],
            own[lane + np.uint32(3)],
        )


@inline_kernel
def _clear(scratch: Scratch, blocks: int) -> None:
    for block in range(blocks):
        for lane in range(BLOCK):
            scratch.table[np.uint32(block), lane] = 0


@kernel
def offer(problem: Problem, nodes: Nodes, scratch: Scratch, node: int, deepest: int) -> None:
    """Find a leaf's best split among the columns searched, without making it."""
    nodes.gain[node] = -math.inf
    rules, blocks = problem.rules, problem.lanes.shape[1] // BLOCK
    if nodes.depth[node] >= deepest or nodes.sums[node, rules.count_lane] < 2 * fewest(rules):
        return
    rows = scratch.rows[nodes.start[node] : nodes.end[node]]
    for column in range(len(problem.codes)):
        if not scratch.searched[column]:
            continue
        codes, missing = problem.codes[column], problem.columns.bins[column]
        _clear(scratch, (missing + 1) * blocks)
        if blocks == 1:
            for row in rows:
                _tally(problem, scratch, row, codes[np.uint32(row)], 1)
        else:
            for row in rows:
                _tally(problem, scratch, row, codes[np.uint32(row)], blocks)
        present = _list_codes(problem, scratch, column, 1, 1)
        for _ in range(_orders(problem, scratch, column, present)):
            order = scratch.order[:present]
            merit, lefts = _best_cut(problem, scratch, nodes.sums[node], order, column)
            if merit - nodes.merit[node] > nodes.gain[node] + _BETTER:
                nodes.gain[node], nodes.offered[node] = merit - nodes.merit[node], column
                _mark(problem, column, order, lefts, nodes.sides[node])
            _put_last_first(order)


@kernel
def _best_cut(
    problem: Problem, scratch: Scratch, whole: Floats, order: Indices, column: int
) -> tuple[float, int]:
    rules, direction = problem.rules, problem.columns.direction[column]
    best, lefts, blocks = -math.inf, 0, len(whole) // BLOCK
    if rules.terms:
        left, right = scratch.running[0], scratch.running[1]
        left[:] = 0
        for place in range(len(order) - 1):
            for block in range(blocks):
                for lane in range(BLOCK):
                    left[BLOCK * block + lane] += scratch.table[order[place] * blocks + block, lane]
            for lane in range(len(whole)):
                right[lane] = whole[lane] - left[lane]
            merit = merit_of(rules, left, scratch.factor) + merit_of(rules, right, scratch.factor)
            if merit > best + _BETTER:
                best, lefts = merit, place + 1
        return best, lefts
    count = weight = total = guided_weight = guided_total = 0.0
    all_count, all_weight, all_total = whole[rules.count_lane], whole[WEIGHT], whole[TOTAL]
    all_guided_weight, all_guided_total = whole[GUIDED_WEIGHT], whole[GUIDED_TOTAL]
    for place in range(len(order) - 1):
        first = np.uint32(order[place] * blocks)
        sums = scratch.table[first]
        count += scratch.table[np.uint32(first + blocks - 1), 0]
        weight += sums[WEIGHT]
        total += sums[TOTAL]
        guided_weight += sums[GUIDED_WEIGHT]
        guided_total += sums[GUIDED_TOTAL]
        if min(count, all_count - count) < fewest(rules):
            continue
        if min(weight, all_weight - weight) <= rules.min_weight:
            continue
        merit = merit_of_mean(rules, weight, total, guided_weight, guided_total)
        merit += merit_of_mean(
            rules,
            all_weight - weight,
            all_total - total,
            all_guided_weight - guided_weight,
            all_guided_total - guided_total,
        )
        if merit > best + _BETTER and direction * (all_total * weight - total * all_weight) >= 0:
            best, lefts = merit, place + 1
    return best, lefts


@kernel
def _list_codes(problem: Problem, scratch: Scratch, column: int, slots: int, lefts: int) -> int:
    present, blocks = 0, problem.lanes.shape[1] // BLOCK
    is_unordered = problem.columns.is_unordered[column]
    for code in range(problem.columns.bins[column] + 1):
        weight = total = 0.0
        for slot in range(code * slots, code * slots + lefts):
            weight += scratch.table[np.uint32(slot * blocks), GUIDED_WEIGHT]
            total += scratch.table[np.uint32(slot * blocks), GUIDED_TOTAL]
        if weight <= 0:
            continue
        place = present
        if is_unordered:
            while place and scratch.keys[place - 1] > total / weight + _BETTER:
                scratch.keys[place], scratch.order[place] = (
                    scratch.keys[place - 1],
                    scratch.order[place - 1],
                )
                place -= 1
            scratch.keys[place] = total / weight
        scratch.order[place] = code
        present += 1
    return present


@inline_kernel
def _orders(problem: Problem, scratch: Scratch, column: int, present: int) -> int:
    if present < 2:
        return 0
    has_missing = scratch.order[present - 1] == problem.columns.bins[column]
    return 2 if has_missing and not problem.columns.is_unordered[column] else 1


@inline_kernel
def _put_last_first(order: Indices) -> None:
    last = order[len(order) - 1]
    for place in range(len(order) - 1, 0, -1):
        order[place] = order[place - 1]
    order[0] = last


@kernel
def _mark(problem: Problem, column: int, order: Indices, lefts: int, sides: Bools) -> None:
    sides[:] = False
    for code in order[:lefts]:
        sides[code] = True
    if not problem.columns.is_unordered[column] and order[lefts - 1] < problem.columns.bins[column]:
        sides[: order[lefts - 1]] = True


@inline_kernel
def leaf_of(problem: Problem, nodes: Nodes, node: int, row: int) -> int:
    while nodes.column[np.uint32(node)] != LEAF:
        at = np.uint32(node)
        goes_left = nodes.sides[at, problem.codes[np.uint32(nodes.column[at]), np.uint32(row)]]
        node = node + 1 if goes_left else int(nodes.right[at])
    return node


@kernel
def _revisit(problem: Problem, nodes: Nodes, scratch: Scratch, node: int, how: int) -> None:
    """Give a node the split that suits its two subtrees best, as they stand.

    Each row has a leaf waiting on either side, so tallies by code and leaf price every cut.
    """
    rows = scratch.rows[nodes.start[node] : nodes.end[node]]
    right, blocks = int(nodes.right[node]), problem.lanes.shape[1] // BLOCK
    leaves = lefts = 0
    for below in range(node + 1, _last(nodes, node) + 1):
        if nodes.column[below] == LEAF:
            nodes.offered[below] = leaves
            leaves += 1
            lefts += int(below < right)
    for place in range(len(rows)):
        scratch.left_leaf[place] = nodes.offered[leaf_of(problem, nodes, node + 1, rows[place])]
        scratch.right_leaf[place] = nodes.offered[leaf_of(problem, nodes, right, rows[place])]
    best, own = -math.inf, nodes.column[node]
    for turn in range(len(problem.codes) if how == EVERY_COLUMN else 1):
        column = (own + turn) % len(problem.codes)
        codes = problem.codes[column]
        _clear(scratch, (problem.columns.bins[column] + 1) * leaves * blocks)
        for place in range(len(rows)):
            row = rows[place]
            first = int(codes[np.uint32(row)]) * leaves
            _tally(problem, scratch, row, first + scratch.left_leaf[place], blocks)
            _tally(problem, scratch, row, first + scratch.right_leaf[place], blocks)
        present = _list_codes(problem, scratch, column, leaves, lefts)
        order = scratch.order[:present]
        if turn == 0:
            _send_all_right(problem, scratch, order, leaves, lefts)
            for code in order:
                if nodes.sides[node, code]:
                    _send_left(problem, scratch, code, leaves, lefts)
            best = _merit_now(problem, scratch, leaves)
        for _ in range(_orders(problem, scratch, column, present)):
            _send_all_right(problem, scratch, order, leaves, lefts)
            for place in range(present - 1):
                _send_left(problem, scratch, order[place], leaves, lefts)
                merit = _merit_now(problem, scratch, leaves)
                if merit > best + _BETTER:
                    best, nodes.column[node] = merit, column
                    _mark(problem, column, order, place + 1, nodes.sides[node])
            _put_last_first(order)


@inline_kernel
def _move(scratch: Scratch, slot: int, leaf: int, sign: float) -> None:
    blocks = scratch.running.shape[1] // BLOCK
    for block in range(blocks):
        for lane in range(BLOCK):
            scratch.running[np.uint32(leaf), np.uint32(BLOCK * block + lane)] += (
                sign * scratch.table[np.uint32(slot * blocks + block), lane]
            )


@kernel
def _send_all_right(
    problem: Problem, scratch: Scratch, order: Indices, leaves: int, lefts: int
) -> None:
    scratch.running[:leaves] = 0
    for code in order:
        for leaf in range(lefts, leaves):
            _move(scratch, code * leaves + leaf, leaf, 1.0)


@inline_kernel
def _send_left(problem: Problem, scratch: Scratch, code: int, leaves: int, lefts: int) -> None:
    for leaf in range(leaves):
        _move(scratch, code * leaves + leaf, leaf, 1.0 if leaf < lefts else -1.0)


@inline_kernel
def _merit_now(problem: Problem, scratch: Scratch, leaves: int) -> float:
    for leaf in range(leaves):
        if scratch.running[leaf, problem.rules.count_lane] < fewest(problem.rules):
            return -math.inf
    total = 0.0
    for leaf in range(leaves):
        total += merit_of(problem.rules, scratch.running[leaf], scratch.factor)
    return total
