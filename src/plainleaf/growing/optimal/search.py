"""The best first split of a set of rows, at depths 1 to 3, against a deadline."""

import heapq
import math
import time
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from plainleaf.arrays import Bools, Floats, Ints
from plainleaf.compiled import runnable
from plainleaf.growing.greedy.candidates import read_key
from plainleaf.growing.optimal import bounds, shallow
from plainleaf.growing.optimal.bounds import COST, FLOOR, RIVAL, TIES, WINNER
from plainleaf.growing.optimal.problem import (
    FEW_LEVELS,
    MANY_LEVELS,
    Problem,
    Ranked,
    assign_bins,
    list_members,
    ranks_by_mean,
    rows_left,
)
from plainleaf.threads import run_all, thread_count

_QUOTA = 2_000_000  # kernel steps between looks at the clock


@dataclass(frozen=True, eq=False)
class Division:
    column: int
    left: Bools  # one a row of the node


@dataclass(frozen=True, eq=False)
class Answer:
    best: Floats
    winner: Division | None  # None: a leaf is best
    rival: Division | None
    below: tuple["Answer", ...] = ()  # the two sides' answers, where they are known already

    @property
    def ties(self) -> int:
        return int(self.best[TIES])


class Search:
    """`finished` turns false once the time limit has cut any search short."""

    def __init__(self, ranked: Ranked, depth: int, seconds: float, threads: int | None) -> None:
        self.ranked, self.finished = ranked, True
        self._threads = thread_count(30 * ranked.ranks.size, threads)
        subsets = 2.0 ** ranked.ranks.max(axis=0)[ranked.kind == FEW_LEVELS]
        steps = 20 * (ranked.ranks.size + subsets.sum()) ** depth / 2 ** (depth - 1)
        self._assign = runnable(assign_bins, steps / 4)
        self._list = runnable(list_members, steps / 4)
        self._advance = runnable(shallow.advance, steps)
        self.solve(np.zeros(1, np.int64), 1)  # so that compiling is not counted
        self._deadline = time.monotonic() + seconds

    def solve(self, rows: Ints, depth: int, try_first: Answer | None = None) -> Answer:
        """`try_first` answers a similar question: a good split early rules out more."""
        problem = self._pose(rows, depth)
        if depth == 3:
            return self._solve_deep(rows, problem)
        best, runs = bounds.unsplit(problem), bounds.all_runs(problem)
        if try_first and (likely := try_first.winner):
            runs.sort(key=lambda run: run[0] == likely.column)
        sides, stack = shallow.Sides.for_problem(problem, depth), shallow.stack_of(runs)
        height = len(runs)
        while height := self._advance(problem, sides, best, stack, height, _QUOTA):
            if depth > 1 and self._out_of_time():  # the last level is always finished
                break
        return _answer(problem, best)

    def _solve_deep(self, rows: Ints, problem: Problem) -> Answer:
        """Runs are taken lowest bound first, so that an early stop has looked everywhere."""
        best = bounds.unsplit(problem)
        floors: dict[tuple[int, int, bool], list[float]] = {}
        latest: dict[int, list[Answer]] = {}
        below: list[Answer] = []

        def attempt(split: tuple[int, int, bool]) -> None:
            left, winner = rows_left(problem, *split), best[WINNER]
            jobs = zip_longest((rows[left], rows[~left]), latest.get(split[0], below))
            sides = run_all(lambda job: self.solve(job[0], 2, job[1]), jobs, self._threads)
            allowed = problem.min_leaf <= left.sum() <= len(rows) - problem.min_leaf
            cost = sum(side.best[COST] for side in sides) if allowed else math.inf
            latest[split[0]], floors[split] = sides, [side.best[FLOOR] for side in sides]
            bounds.enter(best, split, cost, sum(floors[split]))
            if best[WINNER] != winner:
                below[:] = sides

        # The greedy root goes first. Its key holds here too, as the root's levels are in order.
        if (greedy := self.solve(rows, 1).best[WINNER]) >= 0:
            attempt(read_key(greedy))
        waiting = [(0.0, run) for run in bounds.all_runs(problem)]
        heapq.heapify(waiting)
        while waiting:
            _, run = heapq.heappop(waiting)
            if not bounds.is_open(run, best):
                continue
            if self._out_of_time():
                break
            if (split := bounds.middle(run)) not in floors:
                attempt(split)
            for half in bounds.halves(problem, run, *floors[split]):
                heapq.heappush(waiting, (half[4] + half[5], half))
        return replace(_answer(problem, best), below=tuple(below))

    def _out_of_time(self) -> bool:
        if time.monotonic() >= self._deadline:
            self.finished = False
        return not self.finished

    def _pose(self, rows: Ints, depth: int) -> Problem:
        kind, ranks = self.ranked.kind, self.ranked.ranks.take(rows, axis=0)
        y, w = self.ranked.y[rows], self.ranked.w[rows]
        if depth == 1:
            for column in np.flatnonzero(kind == MANY_LEVELS):
                ranks[:, column] = ranks_by_mean(ranks[:, column], y, w)
        renamed = np.empty(ranks.max(initial=0) + 2, np.int32)
        block_bits = min(len(rows), len(renamed)).bit_length() * 2 // 5
        (first_bin, width), bins = np.empty((2, len(kind)), np.int64), np.empty_like(ranks)
        end = self._assign(ranks, block_bits, renamed, first_bin, width, bins)
        first_member, members = np.zeros(end + 1, np.int32), np.empty(bins.size, np.int32)
        self._list(bins, first_member, members)
        y -= (w * y).sum() / w.sum()
        grouped = (bins, first_member, members)
        return Problem(kind, first_bin, width, block_bits, *grouped, y, w, self.ranked.min_leaf)


def _answer(problem: Problem, best: Floats) -> Answer:
    def division(key: float) -> Division | None:
        split = read_key(key)
        return None if key < 0 else Division(split[0], rows_left(problem, *split))

    return Answer(best, division(best[WINNER]), division(best[RIVAL]))
