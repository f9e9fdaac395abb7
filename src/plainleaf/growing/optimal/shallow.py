"""The search at depths 1 and 2, as a kernel.

Each side of the split being tried has a histogram over every column. To try the next split, only
the rows that change sides are moved.
"""

import math
from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Floats, Floats2D, Floats3D, Ints
from plainleaf.compiled import add_lanes, inline_kernel, kernel
from plainleaf.growing.optimal.bounds import Run, enter, halves, is_open, middle
from plainleaf.growing.optimal.problem import FEW_LEVELS, LEAF_COST, LEAST_WEIGHT, NUMBER, Problem
from plainleaf.growing.optimal.stumps import SearchNode, best_gains

LEFT, RIGHT = 0, 1
_MOST_HALVINGS = 33


class Sides(NamedTuple):
    split: Ints  # the column, rank and missing side by which the rows are now divided
    totals: Floats2D  # by side: count, weight, excess and squares
    bins: Floats3D  # by side, a histogram; empty at depth 1
    blocks: Floats3D
    order: Ints  # room to sort levels
    means: Floats

    @staticmethod
    def for_problem(problem: Problem, depth: int) -> "Sides":
        bins = (len(problem.first_member) - 1) * (depth - 1)
        levels = problem.width[problem.kind != NUMBER].max(initial=0)
        return Sides(
            np.full(3, -1, np.int64),
            np.empty((2, 4)),
            np.empty((2, bins, 4)),
            np.empty((2, bins >> problem.block_bits, 4)),
            np.empty(levels, np.int64),
            np.empty(levels),
        )


def stack_of(runs: list[Run]) -> Floats:
    """The last run is taken first."""
    stack = np.empty((len(runs) + _MOST_HALVINGS, 6))
    stack[: len(runs)] = np.reshape(runs, (-1, 6))
    return stack


@kernel
def advance(
    problem: Problem, sides: Sides, best: Floats, stack: Floats2D, height: int, quota: int
) -> int:
    """Work through the stack of runs for about `quota` steps. Returns its height."""
    while height and quota > 0:
        height -= 1
        top = stack[height]
        run = (top[0], top[1], top[2], top[3], top[4], top[5])
        if not is_open(run, best):
            continue
        split = middle(run)
        quota -= _divide(problem, sides, split) * len(problem.kind) + sides.bins.shape[1] // 4
        left_cost, left_floor = _side_costs(problem, sides, LEFT)
        right_cost, right_floor = _side_costs(problem, sides, RIGHT)
        enter(best, split, left_cost + right_cost, left_floor + right_floor)
        for half in halves(problem, run, left_floor, right_floor):
            for field in range(6):
                stack[height, field] = half[field]
            height += 1
    return height


@kernel
def _side_costs(problem: Problem, sides: Sides, side: int) -> tuple[float, float]:
    """The least cost of a side, with and without min_leaf."""
    totals = sides.totals[side]
    mean = totals[2] / max(totals[1], LEAST_WEIGHT)
    cost = floor = totals[3] - totals[2] * mean + LEAF_COST
    if sides.bins.shape[1] and cost > 2 * LEAF_COST:
        node = SearchNode(totals[0], totals[1], mean, problem.min_leaf)
        bins, blocks = sides.bins[side], sides.blocks[side]
        allowed, free = best_gains(problem, node, bins, blocks, sides.order, sides.means)
        cost, floor = cost - max(allowed - LEAF_COST, 0.0), cost - max(free - LEAF_COST, 0.0)
    return cost if totals[0] >= problem.min_leaf else math.inf, floor


@kernel
def _divide(problem: Problem, sides: Sides, split: tuple[int, int, bool]) -> int:
    """Bring the histograms to this split. Returns how many rows that moved."""
    column, rank, missing_left = split
    first, width, was = int(problem.first_bin[column]), int(problem.width[column]), sides.split
    is_set, fresh = problem.kind[column] == FEW_LEVELS, was[0] != column
    if fresh:  # starting from nothing also sheds the rounding errors of earlier moves
        sides.totals[:], sides.bins[:], sides.blocks[:] = 0.0, 0.0, 0.0
    moved, old = 0, int(was[1])
    low, high = (0, width) if fresh or is_set else (min(rank, old), max(rank, old))
    for own in range(low, high):
        if fresh or not is_set or ((rank ^ old) >> own) & 1:
            left = (rank >> own) & 1 == 1 if is_set else own < rank
            moved += _send(problem, sides, first + own, LEFT if left else RIGHT, fresh)
    if fresh or was[2] != missing_left:
        moved += _send(problem, sides, column, LEFT if missing_left else RIGHT, fresh)
    was[0], was[1], was[2] = column, rank, missing_left
    return moved


@inline_kernel
def _send(problem: Problem, sides: Sides, group: int, side: int, fresh: bool) -> int:
    members = problem.members[problem.first_member[group] : problem.first_member[group + 1]]
    for row in members:
        _count_row(problem, sides, row, side, 1.0)
        if not fresh:
            _count_row(problem, sides, row, 1 - side, -1.0)
    return len(members)


@inline_kernel
def _count_row(problem: Problem, sides: Sides, row: int, side: int, sign: float) -> None:
    y, weight = problem.y[row], sign * problem.w[row]
    excess, above = weight * y, weight * max(y, 0.0)
    add_lanes(sides.totals, side, sign, weight, excess, excess * y)
    if sides.bins.shape[1]:
        bins, blocks = sides.bins[side], sides.blocks[side]
        for slot in problem.bins[row]:
            add_lanes(bins, slot, sign, weight, excess, above)
            add_lanes(blocks, slot >> problem.block_bits, sign, weight, excess, above)
