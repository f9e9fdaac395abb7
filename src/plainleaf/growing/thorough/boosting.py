"""Gradient boosting with small trees, stopped when held-out rows no longer gain."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from plainleaf.arrays import Bools, Floats, UInt8s
from plainleaf.compiled import inline_kernel, kernel, runnable
from plainleaf.growing.row_hash import scrambled
from plainleaf.growing.thorough.clock import Clock
from plainleaf.growing.thorough.kernels import divide, extend, settle
from plainleaf.growing.thorough.sample import Sample
from plainleaf.growing.thorough.state import (
    BLOCK,
    GUIDED_TOTAL,
    GUIDED_WEIGHT,
    TOTAL,
    WEIGHT,
    Nodes,
    Problem,
    Rules,
    Scratch,
)
from plainleaf.tree.splits import LEAF

RATE = 0.1
LEAVES = 8
MOST_ROUNDS = 300
_ROUNDS_A_LOOK = 10
_PATIENCE = 3  # looks without a new lowest error
_ROW_SHARE, _COLUMN_SHARE = 0.6, 0.6
_LEAST_WEIGHT = 3
_PRIOR_WEIGHT = 1.0
_LARGEST_STEP = 2.0  # on the log scale, where Newton's step can be wild


class _Task(NamedTuple):
    power: float
    rate: float
    y: Floats
    w: Floats
    is_training: Bools
    score: Floats  # on the scale of the link; for the real rows, and then the made-up ones
    gains: Floats  # by column


@dataclass(frozen=True, eq=False)
class Boosted:
    predicted: Floats  # for every row of the codes
    gains: Floats  # by column


def boost(sample: Sample, codes: UInt8s, held_out: Bools, seed: int, clock: Clock) -> Boosted:
    """`codes` holds the sample's rows, and then others that are only predicted."""
    rules = Rules(WEIGHT, _LEAST_WEIGHT, prior_weight=_PRIOR_WEIGHT)
    problem = Problem(codes, np.zeros((codes.shape[1], BLOCK)), sample.columns, rules)
    nodes, scratch = Nodes.empty(2 * LEAVES - 1, problem), Scratch.empty(2, problem)
    score, gains = np.zeros(codes.shape[1]), np.zeros(len(codes))
    task = _Task(sample.loss.power, RATE, sample.y, sample.w, ~held_out, score, gains)
    run, tested = runnable(_add_trees, 1000 * codes.size), np.flatnonzero(held_out)

    def response(scores: Floats) -> Floats:
        return np.exp(scores) if sample.loss.link.is_log else scores.copy()

    lowest, best, waited = math.inf, response(score), 0
    for first in range(0, MOST_ROUNDS, _ROUNDS_A_LOOK):
        if waited >= _PATIENCE or clock.has_run_out():
            break
        run(problem, nodes, scratch, task, seed + first, _ROUNDS_A_LOOK)
        waited += 1
        if (error := sample.error(response(score[tested]), tested)) < lowest:
            lowest, best, waited = error, response(score), 0
    return Boosted(best, gains)


@kernel
def _add_trees(
    problem: Problem, nodes: Nodes, scratch: Scratch, task: _Task, seed: int, count: int
) -> None:
    for turn in range(seed, seed + count):
        draw = np.uint64(turn) << np.uint64(32)
        for column in range(len(scratch.searched)):
            scratch.searched[column] = _is_drawn(~draw - np.uint64(column), _COLUMN_SHARE)
        scratch.searched[turn % len(scratch.searched)] = True
        rows = _fill_gradients(problem, scratch, task, draw)
        nodes.column[0] = LEAF
        settle(problem, nodes, scratch, 1, rows, 0)
        size, _ = extend(problem, nodes, scratch, 1, len(nodes.column), len(nodes.column))
        _add_tree(problem, nodes, scratch, task, size)


@inline_kernel
def _is_drawn(key: Any, share: float) -> bool:
    return bool(scrambled(key) >> np.uint64(48) < np.uint64(share * 2**16))


@kernel
def _fill_gradients(problem: Problem, scratch: Scratch, task: _Task, draw: np.uint64) -> int:
    """Draw rows for the next tree, and give each its weight and its weighted residual."""
    rows = 0
    for row in range(len(task.y)):
        scratch.rows[rows] = row
        rows += int(task.is_training[row] & _is_drawn(draw + np.uint64(row), _ROW_SHARE))
    for row in scratch.rows[:rows]:
        weight, residual = task.w[row], task.y[row] - task.score[row]
        if task.power:
            weight *= math.exp(task.score[row] * (2 - task.power))
            residual = task.y[row] * math.exp(-task.score[row]) - 1
        lanes = problem.lanes[row]
        lanes[WEIGHT] = lanes[GUIDED_WEIGHT] = weight
        lanes[TOTAL] = lanes[GUIDED_TOTAL] = weight * residual
    return rows


@kernel
def _add_tree(problem: Problem, nodes: Nodes, scratch: Scratch, task: _Task, size: int) -> None:
    for row in range(len(task.score)):
        scratch.rows[row] = row
    nodes.end[0] = len(task.score)
    for node in range(size):
        if nodes.column[node] != LEAF:
            right = nodes.right[node]
            gain = nodes.merit[node + 1] + nodes.merit[right] - nodes.merit[node]
            task.gains[nodes.column[node]] += gain
            divide(problem, nodes, scratch, node, right)
            continue
        step = nodes.sums[node, TOTAL] / (nodes.sums[node, WEIGHT] + _PRIOR_WEIGHT)
        step = task.rate * (min(step, _LARGEST_STEP) if task.power else step)
        for row in scratch.rows[nodes.start[node] : nodes.end[node]]:
            task.score[np.uint32(row)] += step
