"""The exact weakest-link sequence, in one pass from the leaves up."""

from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, Ints
from plainleaf.compiled import kernel, runnable
from plainleaf.tree.losses import TIE_TOLERANCE
from plainleaf.tree.provenance import Pruning
from plainleaf.tree.splits import Splits
from plainleaf.tree.statistics import NodeStats

_NONE = -1


@dataclass(frozen=True, eq=False)
class PruningSequence:
    """Nested subtrees, from the root alone to the whole tree."""

    joins_at: Ints  # by node: the first position at which it splits; past the last for a leaf
    leaves: Ints
    alpha: Floats  # the least at which each subtree is the best
    deviance: Floats
    baseline: float  # the deviance about the overall mean, to which errors are relative

    def splitting(self, position: int) -> Bools:
        return self.joins_at <= position

    def position_for(self, alpha: float) -> int:
        """The smallest subtree that is best at this alpha."""
        return int(np.argmax(self.alpha <= alpha * (1 + TIE_TOLERANCE)))

    def summary(self, chosen: int, rule: str) -> Pruning:
        root = self.baseline
        if not 0 < root < np.inf:
            return Pruning(self.leaves, self.alpha * 0, np.ones(len(self.leaves)), chosen, rule)
        return Pruning(self.leaves, self.alpha / root, self.deviance / root, chosen, rule)


def tie_ranks(numbers: Floats) -> Ints:
    """0 for the greatest numbers, 1 for the next, and so on; near-equal numbers share a rank."""
    order = np.argsort(-numbers)
    falling = numbers[order]
    ranks = np.zeros(len(numbers), np.int64)
    ranks[order[1:]] = np.cumsum(falling[1:] < falling[:-1] * (1 - TIE_TOLERANCE))
    return ranks


def collapse_alphas(splits: Splits, stats: NodeStats) -> Floats:
    """The alpha from which each node no longer splits. It never rises down a path; 0 at leaves."""
    alpha = np.zeros(len(splits))
    gain, cost = stats.gain.copy(), np.ones(len(splits))
    links = np.full((3, len(splits)), _NONE, np.int32)
    runnable(_weakest_links, 15 * len(splits))(splits.right, alpha, gain, cost, *links)
    return alpha


def weakest_link_sequence(splits: Splits, stats: NodeStats) -> PruningSequence:
    branches = splits.branches
    alpha = collapse_alphas(splits, stats)[branches]
    step = tie_ranks(alpha)
    steps = step.max(initial=-1) + 1
    alphas = np.zeros(steps + 1)
    np.maximum.at(alphas, step, alpha)
    joins_at = np.full(len(splits), steps + 1)
    joins_at[branches] = step + 1
    leaves = np.cumsum(np.append(1, np.bincount(step)))
    # Summed from the whole tree back, so that a small deviance is not a difference of large ones.
    gains = np.append(np.bincount(step, stats.gain[branches]), stats.deviance[splits.leaves].sum())
    deviance = np.cumsum(gains[::-1])[::-1]
    return PruningSequence(joins_at, leaves, alphas, deviance, deviance[0])


@kernel
def _meld(one: int, other: int, alpha: Floats, first: Indices, second: Indices) -> int:
    """Merge two skew heaps that keep the greatest alpha on top."""
    if one == _NONE or other == _NONE:
        return max(one, other)
    if alpha[other] > alpha[one]:
        one, other = other, one
    top = one
    while other != _NONE:
        rest, second[one] = int(second[one]), first[one]
        if rest == _NONE or alpha[other] > alpha[rest]:
            rest, other = other, rest
        first[one] = rest
        one = rest
    return top


@kernel
def _weakest_links(
    right_child: Indices,
    alpha: Floats,
    gain: Floats,
    cost: Floats,
    heap: Indices,
    first: Indices,
    second: Indices,
) -> None:
    """A node collapses at its gain per split, counting the splits below that would outlast it."""
    for node in range(len(alpha) - 1, -1, -1):
        right = right_child[node]
        if right == node:
            continue
        top = _meld(heap[node + 1], heap[right], alpha, first, second)
        while top != _NONE and alpha[top] > gain[node] / cost[node]:
            gain[node] += gain[top]
            cost[node] += cost[top]
            top = _meld(first[top], second[top], alpha, first, second)
        alpha[node] = gain[node] / cost[node]
        first[node], heap[node] = top, node
    alpha[0] = max(alpha[0], 0.0)
    for node in range(len(alpha)):
        if right_child[node] != node:
            for child in (node + 1, int(np.int64(right_child[node]))):
                alpha[child] = min(max(alpha[child], 0.0), alpha[node])
