"""The last level: the greatest gain of one split, read from a node's histogram.

Each search gives two gains. `allowed` honours min_leaf. `free` ignores it, because only without
min_leaf is it certain that more rows cannot have a lower RSS, which is what the bounds rest on.
"""

from typing import NamedTuple

from plainleaf.arrays import Floats, Ints
from plainleaf.compiled import inline_kernel, kernel
from plainleaf.growing.optimal.problem import FEW_LEVELS, LEAST_WEIGHT, NUMBER, Problem
from plainleaf.tree.losses import split_gain

# The lanes of a histogram. EXCESS sums weight * y, and ABOVE only its positive terms.
COUNT, WEIGHT, EXCESS, ABOVE = range(4)

Sums = tuple[float, float, float]  # count, weight and excess
Gains = tuple[float, float]  # allowed and free


class SearchNode(NamedTuple):
    rows: float
    weight: float
    mean: float
    min_leaf: int


@kernel
def best_gains(
    problem: Problem, node: SearchNode, bins: Floats, blocks: Floats, order: Ints, means: Floats
) -> Gains:
    gains = (0.0, 0.0)
    # The edges of blocks come first: they set a bar that spares looking inside nearly all.
    for inside in range(2):
        for column in range(len(problem.kind)):
            first, width = int(problem.first_bin[column]), int(problem.width[column])
            if problem.kind[column] == NUMBER:
                span = (first, first + width, problem.block_bits)
                gains = _cut_number(node, bins, blocks, span, (0.0, 0.0, 0.0), inside, gains)
                if bins[column, COUNT]:
                    missing = _joined((0.0, 0.0, 0.0), bins, column, 1.0)
                    gains = _cut_number(node, bins, blocks, span, missing, inside, gains)
            elif not inside:
                present = _order_by_mean(bins, first, width, order, means)
                few = problem.kind[column] == FEW_LEVELS
                gains = _cut_levels(node, bins, order[:present], few, gains)
    return gains


@inline_kernel
def _joined(sums: Sums, table: Floats, slot: int, sign: float) -> Sums:
    return (
        sums[COUNT] + sign * table[slot, COUNT],
        sums[WEIGHT] + sign * table[slot, WEIGHT],
        sums[EXCESS] + sign * table[slot, EXCESS],
    )


@inline_kernel
def _offer(node: SearchNode, left: Sums, gains: Gains) -> Gains:
    count, weight, excess = left
    allowed, free = gains
    excess -= node.mean * weight
    if excess * excess * node.weight > allowed * weight * (node.weight - weight):
        fewest = min(count, node.rows - count)
        if fewest > 0 and min(weight, node.weight - weight) > LEAST_WEIGHT:
            gain = split_gain(0.0, node.mean, node.weight, weight, excess)
            return max(allowed, gain if fewest >= node.min_leaf else 0.0), max(free, gain)
    return gains


@inline_kernel
def _cut_number(
    node: SearchNode,
    bins: Floats,
    blocks: Floats,
    span: tuple[int, int, int],
    left: Sums,
    inside: int,
    gains: Gains,
) -> Gains:
    first, stop, bits = span
    for block in range(first >> bits, (stop + (1 << bits) - 1) >> bits):
        if not inside:
            gains = _offer(node, _joined(left, blocks, block, 1.0), gains)
        elif _may_beat(node, left, blocks, block, gains[0]):
            part = left
            for slot in range(block << bits, min((block + 1) << bits, stop)):
                part = _joined(part, bins, slot, 1.0)
                gains = _offer(node, part, gains)
        left = _joined(left, blocks, block, 1.0)
    return gains


@inline_kernel
def _may_beat(node: SearchNode, left: Sums, blocks: Floats, block: int, bar: float) -> bool:
    """Whether a cut in the block could, by taking just its high rows or just its low ones."""
    weight, before = blocks[block, WEIGHT], left[WEIGHT]
    most = left[EXCESS] - node.mean * before + blocks[block, ABOVE]
    least = most + blocks[block, EXCESS] - 2 * blocks[block, ABOVE]
    reach = max(most + max(-node.mean, 0.0) * weight, max(node.mean, 0.0) * weight - least)
    balance = min(
        before * (node.weight - before), (before + weight) * (node.weight - before - weight)
    )
    return bool(blocks[block, COUNT] > 0 and reach * reach * node.weight > bar * balance)


@kernel
def _cut_levels(node: SearchNode, bins: Floats, order: Ints, few: bool, gains: Gains) -> Gains:
    own, left = (gains[0], 0.0), (0.0, 0.0, 0.0)
    for slot in order:
        left = _joined(left, bins, slot, 1.0)
        own = _offer(node, left, own)
    if few and own[1] > own[0]:
        # min_leaf rules out the best cut by mean, so the best allowed set may be any. Walk
        # through them in Gray code, which changes one level a step.
        left = (0.0, 0.0, 0.0)
        for step in range(1, 1 << (len(order) - 1)):
            level = 0
            while not (step >> level) & 1:
                level += 1
            left = _joined(left, bins, order[level], -1.0 if (step >> level) & 2 else 1.0)
            own = _offer(node, left, own)
    return own[0], max(own[1], gains[1])


@kernel
def _order_by_mean(bins: Floats, first: int, width: int, order: Ints, means: Floats) -> int:
    """List the bins that have rows by rising mean (Shell's sort), and count them."""
    present = 0
    for slot in range(first, first + width):
        order[present] = slot
        means[present] = bins[slot, EXCESS] / max(bins[slot, WEIGHT], LEAST_WEIGHT)
        present += int(bins[slot, COUNT] > 0)
    gap = present
    while gap > 1:
        gap = gap // 3 | 1
        for index in range(gap, present):
            place, mean, moved = index, means[index], order[index]
            while place >= gap and means[place - gap] > mean:
                means[place], order[place] = means[place - gap], order[place - gap]
                place -= gap
            means[place], order[place] = mean, moved
    return present
