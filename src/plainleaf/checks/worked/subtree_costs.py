"""Pruning by hand: the weakest-link steps, and what each subtree costs at a given alpha."""

import math
from itertools import product

import numpy as np

from plainleaf.arrays import Bools
from plainleaf.checks.worked.exact_sums import Number
from plainleaf.checks.worked.records import PruningStep, Subtree
from plainleaf.growing.pruning import weakest_link_sequence
from plainleaf.tree.losses import TIE_TOLERANCE
from plainleaf.tree.splits import Splits
from plainleaf.tree.statistics import NodeStats

_MOST_STEPS = 25
_MOST_SUBTREES = 26  # as many as a full tree of depth 3 has


class SubtreeCosts:
    def __init__(self, splits: Splits, sums: NodeStats) -> None:
        """`sums` may hold fractions."""
        self.splits, self.sums = splits, sums
        floats = NodeStats(*(own.astype(float) for own in vars(sums).values()))
        self.sequence = weakest_link_sequence(splits, floats)
        self.n_steps = len(self.sequence.leaves) - 1

    def steps(self) -> tuple[PruningStep, ...]:
        """The last of the steps that lead from the tree to its root."""
        splits, sequence, steps = self.splits, self.sequence, []
        for position in range(min(self.n_steps, _MOST_STEPS), 0, -1):
            joining = sequence.joins_at == position
            tops = np.flatnonzero(joining & ~np.append(False, joining[splits.parent[1:]])) + 1
            before = self._rss(sequence.splitting(position))
            rise = sum(self.sums.gain[joining].tolist())
            fewer, more = sequence.leaves[position - 1 : position + 1].tolist()
            nodes, alpha = tuple(tops.tolist()), rise / (more - fewer)
            steps.append(PruningStep(nodes, more, fewer, before, before + rise, alpha))
        return tuple(steps)

    def at(self, alpha: Number) -> tuple[tuple[Subtree, ...], bool]:
        """Subtrees, the largest first, and whether they are all that there are.

        Of too many, those on the weakest-link sequence that are near the best.
        """
        position = self.sequence.position_for(float(alpha))
        best, every = self.sequence.splitting(position), self._every_subtree()
        near = range(max(position - 5, 0), min(position + 5, self.n_steps) + 1)
        listed = every or [self.sequence.splitting(own) for own in near]
        least = self._rss(best) + alpha * (int(best.sum()) + 1)

        def subtree(splitting: Bools) -> Subtree:
            rss, leaves = self._rss(splitting), int(splitting.sum()) + 1
            cut_off = np.flatnonzero(self._ends(splitting) & ~self.splits.is_leaf) + 1
            cost = rss + alpha * leaves
            verdict = "tie" if math.isclose(cost, least, rel_tol=TIE_TOLERANCE) else ""
            verdict = "winner" if np.array_equal(splitting, best) else verdict
            return Subtree(tuple(cut_off.tolist()), leaves, rss, cost, verdict)

        subtrees = sorted(map(subtree, listed), key=lambda own: (-own.leaves, own.rss))
        return tuple(subtrees), bool(every)

    def _ends(self, splitting: Bools) -> Bools:
        return self.splits.kept_by(splitting) & ~splitting

    def _rss(self, splitting: Bools) -> Number:
        rss: Number = sum(self.sums.deviance[self._ends(splitting)].tolist())
        return rss

    def _every_subtree(self) -> list[Bools]:
        """Each as the nodes that split in it; none if there are too many."""
        splits = self.splits
        ways: dict[int, list[tuple[int, ...]]] = {node: [()] for node in splits.leaves.tolist()}
        for node in splits.branches[::-1].tolist():
            pairs = product(ways[node + 1], ways[int(splits.right[node])])
            ways[node] = [(), *((node, *left, *right) for left, right in pairs)]
            if len(ways[node]) > _MOST_SUBTREES:
                return []
        return [np.isin(np.arange(len(splits)), nodes) for nodes in ways[0]]
