"""Branch and bound over one node's splits: what every depth shares.

As a cut moves right, its left side only gains rows, so the least cost possible there can only
rise; the right side's can only fall. So no cut between two that have been tried costs less than
the first's left floor plus the second's right floor, and a run of cuts is halved until that bound
rules it out.
"""

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.compiled import inline_kernel
from plainleaf.growing.greedy.candidates import candidate_key
from plainleaf.growing.optimal.problem import FEW_LEVELS, LEAF_COST, SAME_COST, Problem

# The fields of `best`. FLOOR is the least cost without min_leaf; a WINNER of -1 is no split.
COST, FLOOR, WINNER, RIVAL, TIES = range(5)

# Untried splits: the column, whether missing values go left, the ranks that lie just outside the
# run, and the left floor of the first of those and the right floor of the second.
Run = tuple[float, float, float, float, float, float]


def unsplit(problem: Problem) -> Floats:
    """`best`, before any split is tried."""
    cost = (problem.w * problem.y * problem.y).sum() + LEAF_COST
    return np.array([cost, cost, -1, -1, 0])


def all_runs(problem: Problem) -> list[Run]:
    runs: list[Run] = []
    has_missing = np.diff(problem.first_member[: len(problem.kind) + 1]).tolist()
    for column, width in enumerate(problem.width.tolist()):
        stop = 1 << (width - 1) if problem.kind[column] == FEW_LEVELS else width
        runs.append((column, True, 0, stop, LEAF_COST, LEAF_COST))
        if has_missing[column]:  # its last cut sets the missing values apart
            runs.append((column, False, 0, stop + 1, LEAF_COST, LEAF_COST))
    return runs


@inline_kernel
def is_open(run: Run, best: Floats) -> bool:
    """Whether a split in the run could be the best, or tie with it."""
    return bool(run[3] - run[2] > 1 and run[4] + run[5] <= best[COST] + SAME_COST)


@inline_kernel
def middle(run: Run) -> tuple[int, int, bool]:
    return int(run[0]), int(run[2] + run[3]) >> 1, bool(run[1])


@inline_kernel
def halves(problem: Problem, run: Run, left_floor: float, right_floor: float) -> tuple[Run, Run]:
    """What remains once the middle is tried, with the more promising half last."""
    column, missing_left, low, high, low_floor, high_floor = run
    if problem.kind[int(column)] == FEW_LEVELS:  # sets of levels are not nested: all are tried
        left_floor = right_floor = LEAF_COST
    rank = float(middle(run)[1])
    lower = (column, missing_left, low, rank, low_floor, right_floor)
    upper = (column, missing_left, rank, high, left_floor, high_floor)
    return (upper, lower) if low_floor + right_floor <= left_floor + high_floor else (lower, upper)


@inline_kernel
def enter(best: Floats, split: tuple[int, int, bool], cost: float, floor: float) -> None:
    """Keep the two least keys among the splits that tie for the least cost."""
    key = candidate_key(split[0], split[1], split[2])
    best[FLOOR] = min(best[FLOOR], floor)
    if cost < best[COST] - SAME_COST:
        best[COST], best[WINNER], best[RIVAL], best[TIES] = cost, key, -1, 0
    elif cost <= best[COST] + SAME_COST and best[WINNER] >= 0:
        loser = max(key, best[WINNER])
        best[WINNER] = min(key, best[WINNER])
        best[RIVAL] = loser if best[RIVAL] < 0 else min(loser, best[RIVAL])
        best[TIES] += 1
