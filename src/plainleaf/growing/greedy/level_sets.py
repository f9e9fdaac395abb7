"""The search over a categorical predictor: order the levels by mean, then cut that order.

Missing values count as one more level, numbered after the last.
"""

import math

import numpy as np

from plainleaf.arrays import Ints
from plainleaf.compiled import kernel
from plainleaf.growing.greedy.buckets import Tally, bucket_of, fill_buckets
from plainleaf.growing.greedy.candidates import candidate_key, gain_of, judge, pearson
from plainleaf.growing.greedy.sorting import sort_pairs
from plainleaf.growing.greedy.state import (
    COUNT,
    EXCESS,
    WEIGHT,
    Node,
    Rows,
    Scratch,
    Side,
    joined,
    side_of,
)


@kernel
def order_levels(rows: Rows, scratch: Scratch, node: Node, column: int, levels: int) -> int:
    """List the node's levels in `entries` by rising mean, and count them. Call `forget` after."""
    codes, sums = rows.codes[column, node.start : node.end], scratch.level_sums
    fill_buckets((Tally(codes, sums, 0, 0, levels),), rows, node)

    # Find the levels that are present by the shorter walk: over the levels, or over the rows.
    present, count = scratch.entries, 0
    by_rows = len(codes) < levels
    for step in range(len(codes) if by_rows else levels + 1):
        level = int(bucket_of(codes[step], 0, 0, levels)) if by_rows else step
        present[count] = level
        count += int(sums[level, COUNT] > 0)
        sums[level, COUNT] = -abs(sums[level, COUNT])  # marks it as listed

    # Means are rounded far below their spread, so that equal ones stay equal in any row order.
    grain = 2.0**30 / math.sqrt(node.squares / node.weight)
    for index in range(count):
        level = present[index]
        sums[level, COUNT] *= -1
        scratch.spare[index] = np.rint(sums[level, EXCESS] / sums[level, WEIGHT] * grain)
    sort_pairs(scratch.spare[:count], present[:count])
    return count


@kernel
def forget(scratch: Scratch, present: Ints) -> None:
    for level in present:
        for lane in range(4):
            scratch.level_sums[level, lane] = 0


@kernel
def offer_level_sets(
    rows: Rows, scratch: Scratch, node: Node, column: int, levels: int, guarded: bool
) -> None:
    present = scratch.entries[: order_levels(rows, scratch, node, column, levels)]
    # Levels that mean nothing still differ, by one row's variance for each beyond the first.
    chance = (len(present) - 1) * pearson(node) / (node.end - node.start - 1) if guarded else 0.0
    left = Side(0.0, 0.0, 0.0)
    for rank in range(1, len(present)):
        left = joined(left, side_of(scratch.level_sums, present[rank - 1]))
        gain = gain_of(node, left.weight, left.excess) - chance
        judge(scratch.best, node, left, gain, candidate_key(column, rank, True))
    forget(scratch, present)
