"""The local search. It regrows each branch under other first splits, and keeps what is better."""

import math
from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Bools, Indices
from plainleaf.compiled import runnable
from plainleaf.growing.thorough import kernels
from plainleaf.growing.thorough.clock import Clock
from plainleaf.growing.thorough.kernels import AS_IT_IS, EVERY_COLUMN, OWN_COLUMN
from plainleaf.growing.thorough.state import GUIDED_WEIGHT, Nodes, Problem, Scratch
from plainleaf.tree.splits import LEAF

BEST_COLUMNS, HALVED_COLUMNS = 5, 3  # tried at the top of a branch: at their best cut, and median
FINALISTS = 2
WIDEST_BRANCH = 32  # leaves; above that, a tree keeps the top that a smaller one had
_POLISHES = 4
_BETTER = 1e-7


class Branch(NamedTuple):
    """A tree in preorder, on binned columns."""

    column: Indices
    sides: Bools  # by node and code: goes left
    merit: float = -math.inf

    @property
    def leaves(self) -> int:
        return (len(self.column) + 1) // 2

    def end_of(self, node: int) -> int:
        """The node after the last of this one's subtree."""
        open_ends = np.cumsum(np.where(self.column[node:] == LEAF, -1, 1))
        return node + int(np.argmax(open_ends < 0)) + 1

    def part(self, start: int, end: int) -> "Branch":
        return Branch(self.column[start:end], self.sides[start:end])

    def joined(self, *others: "Branch") -> "Branch":
        parts = (self, *others)
        return Branch(
            np.concatenate([own.column for own in parts]),
            np.concatenate([own.sides for own in parts]),
        )


class Improver:
    def __init__(self, problem: Problem, most_leaves: int, clock: Clock) -> None:
        self._problem, self._most, self._clock = problem, most_leaves, clock
        room = _with_spare(most_leaves)
        self._nodes, self._scratch = Nodes.empty(2 * room, problem), Scratch.empty(room, problem)
        self._state = problem, self._nodes, self._scratch
        steps = 1000 * problem.codes.size
        self._settle, self._extend = (
            runnable(kernels.settle, steps),
            runnable(kernels.extend, steps),
        )
        self._trim, self._offer = runnable(kernels.trim, steps), runnable(kernels.offer, steps)
        self._leaf = Branch(np.array([LEAF], np.int32), self._nodes.sides[:1].copy())

    def best_tree(self, depth: int) -> Branch:
        rows, tree = np.arange(len(self._problem.lanes), dtype=np.int32), self._leaf
        stages = [WIDEST_BRANCH // 2, self._most] if self._most > WIDEST_BRANCH else [self._most]
        for stage, leaves in enumerate(stages):
            tree = self._polished(self._grown(tree, rows, leaves, depth), rows, leaves, depth)
            self._clock.report((stage + 0.3) / len(stages))
            swept = self._polished(self._swept(tree, rows, leaves, depth), rows, leaves, depth)
            tree = max(tree, swept, key=lambda own: own.merit)
            self._clock.report((stage + 1) / len(stages))
        return tree

    def _swept(self, tree: Branch, rows: Indices, leaves: int, depth: int) -> Branch:
        """The best of many branches on these rows, with each of its sides then improved in turn."""
        if min(leaves, depth + 1) < 3 or self._clock.has_run_out():
            return tree
        if leaves <= WIDEST_BRANCH:
            tree = self._settled(tree, rows, AS_IT_IS)
            rivals = [self._grown(top, rows, leaves, depth) for top in self._first_splits(rows)]
            for rival in sorted(rivals, key=lambda own: -round(own.merit, 7))[:FINALISTS]:
                rival = self._polished(rival, rows, leaves, depth, 1)
                tree = rival if rival.merit > tree.merit + _BETTER else tree
        if tree.leaves == 1:
            return tree
        goes_left, middle = tree.sides[0, self._problem.codes[tree.column[0], rows]], tree.end_of(1)
        sides = (tree.part(1, middle), goes_left), (tree.part(middle, len(tree.column)), ~goes_left)
        below = [self._swept(side, rows[own], side.leaves, depth - 1) for side, own in sides]
        return tree.part(0, 1).joined(*below)

    def _first_splits(self, rows: Indices) -> list[Branch]:
        """The best columns' best cuts; and medians, which may gain nothing until the next split."""
        nodes, searched, offers = self._nodes, self._scratch.searched, []
        self._settled(self._leaf, rows, AS_IT_IS)
        for column in range(len(searched)):
            searched[:] = np.arange(len(searched)) == column
            self._offer(*self._state, 0, 1)
            if nodes.gain[0] > -math.inf:
                offers.append((-round(nodes.gain[0], 7), column, nodes.sides[0].copy()))
        searched[:] = True
        tops = [(column, sides) for _, column, sides in sorted(offers)[:BEST_COLUMNS]]
        # The columns come in the order of their use to the guide.
        for column in np.flatnonzero(~self._problem.columns.is_unordered)[:HALVED_COLUMNS].tolist():
            codes, weight = (
                self._problem.codes[column, rows],
                self._problem.lanes[rows, GUIDED_WEIGHT],
            )
            running = np.bincount(codes, weight, nodes.sides.shape[1]).cumsum()
            median = np.abs(running - running[-1] / 2).argmin()
            tops.append((column, np.arange(len(running)) <= median))
        leaves = self._leaf, self._leaf
        return [
            Branch(np.array([column], np.int32), sides[None]).joined(*leaves)
            for column, sides in tops
        ]

    def _grown(self, start: Branch, rows: Indices, leaves: int, depth: int) -> Branch:
        """Grown past its size, cut back, and with each cut slid to its best place."""
        if self._settled(start, rows, AS_IT_IS).merit == -math.inf:
            return start._replace(merit=-math.inf)
        size, _ = self._extend(*self._state, len(start.column), 2 * _with_spare(leaves) - 1, depth)
        grown = self._current(*self._trim(*self._state, size, 2 * leaves - 1))
        return max(grown, self._settled(grown, rows, OWN_COLUMN), key=lambda own: own.merit)

    def _polished(
        self, tree: Branch, rows: Indices, leaves: int, depth: int, turns: int = _POLISHES
    ) -> Branch:
        """Take turns at replacing splits, and at moving leaves to where they are worth more."""
        tree = self._settled(tree, rows, AS_IT_IS)
        for _ in range(turns):
            if self._clock.has_run_out():
                break
            revisited = self._settled(tree, rows, EVERY_COLUMN)
            regrown = self._grown(revisited, rows, leaves, depth)
            better = max(revisited, regrown, key=lambda own: own.merit)
            if not better.merit > tree.merit + _BETTER:
                break
            tree = better
        return tree

    def _settled(self, tree: Branch, rows: Indices, revisit: int) -> Branch:
        size = len(tree.column)
        self._nodes.column[:size], self._nodes.sides[:size] = tree.column, tree.sides
        self._scratch.rows[: len(rows)] = rows
        return self._current(size, self._settle(*self._state, size, len(rows), revisit))

    def _current(self, size: int, merit: float) -> Branch:
        return Branch(self._nodes.column[:size].copy(), self._nodes.sides[:size].copy(), merit)


def _with_spare(leaves: int) -> int:
    return leaves + leaves // 3 + 1
