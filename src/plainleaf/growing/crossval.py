"""Cross-validation of every size in a pruning sequence, for any search and any kind of leaf."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.growing.pruning import PruningSequence, collapse_alphas
from plainleaf.threads import run_all
from plainleaf.tree.losses import TIE_TOLERANCE
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.splits import Splits
from plainleaf.tree.statistics import NodeStats


class Unpruned(Protocol):
    """A tree as grown, which can predict at every node, since any of them may become a leaf."""

    @property
    def splits(self) -> Splits: ...

    @property
    def stats(self) -> NodeStats:
        """Weights, with deviances and gains about what the nodes predict."""

    def predict(self, rows: Ints, nodes: Indices) -> Floats:
        """For rows of the data set, each at the node given."""

    def error_sums(self, data: Dataset, rows: Ints, leaves: Indices) -> Floats:
        """By node, the sums of w * e, w * w * e and (w * e)^2 over the rows that pass it."""


@dataclass(frozen=True, eq=False)
class _ScoredFold:
    """One fold's tree, kept so that its predictions can be read at whichever size is chosen."""

    tree: Unpruned
    rows: Ints  # held out
    leaves: Indices  # by held-out row
    appears_at: Indices  # by node: the first position in the sequence that has it
    splits_at: Indices

    def predictions(self, position: int) -> Floats:
        # In preorder, a row's leaf is the last remaining leaf at or before its full tree's leaf.
        is_leaf = (self.appears_at <= position) & (position < self.splits_at)
        nodes = np.arange(len(is_leaf), dtype=np.int32)
        return self.tree.predict(self.rows, np.maximum.accumulate(nodes * is_leaf)[self.leaves])

    def by_size(self, amount: Floats, sizes: int) -> Floats:
        """By position in the sequence, the sum of `amount` over the nodes that are leaves there."""

        def running(terms: Floats) -> Floats:
            terms = np.where(self.appears_at < self.splits_at, terms, 0)
            entering = np.bincount(self.appears_at, terms, sizes + 1)
            leaving = np.bincount(self.splits_at, terms, sizes + 1)
            # From the largest tree back, so that small errors are not differences of large ones.
            return np.cumsum((leaving - entering)[:0:-1])[::-1]

        infinite = np.isinf(amount)  # a zero rate met a claim, which only credibility=0 allows
        totals = running(np.where(infinite, 0, amount))
        return np.where(running(infinite * 1.0) > 0, np.inf, totals) if infinite.any() else totals


@dataclass(frozen=True, eq=False)
class CrossValidation:
    error: Floats  # held-out deviance, by position in the sequence
    standard_error: Floats
    folds: list[_ScoredFold]

    def held_out(self, position: int) -> Floats:
        """Each row's prediction from the tree of this size that did not see it."""
        predictions = np.empty(sum(len(fold.rows) for fold in self.folds))
        for fold in self.folds:
            predictions[fold.rows] = fold.predictions(position)
        return predictions


def cross_validate(
    grow: Callable[[Bools], Unpruned],
    data: Dataset,
    sequence: PruningSequence,
    fold_of_row: Ints,
    threads: int,
) -> CrossValidation:
    """`grow` makes a tree from the rows marked."""
    # Each size stands for the geometric mean of the alphas between which it is the best.
    roots = np.sqrt(sequence.alpha)
    typical = np.append(np.inf, roots[1:] * roots[:-1]) * (1 + TIE_TOLERANCE)
    weight = data.weight_or_ones
    total_weight = weight.sum()

    def score(number: int) -> tuple[_ScoredFold, list[Floats]]:
        tree, rows = grow(fold_of_row != number), np.flatnonzero(fold_of_row == number)
        alpha, share = collapse_alphas(tree.splits, tree.stats), tree.stats.weight[0] / total_weight
        splits_at = np.searchsorted(-typical * share, -alpha, side="right").astype(np.int32)
        appears_at = splits_at[tree.splits.parent]
        appears_at[0] = 0
        leaves = find_leaves(tree.splits, data.x[rows], threads=1)
        fold = _ScoredFold(tree, rows, leaves, appears_at, splits_at)
        sums = tree.error_sums(data, rows, leaves)
        return fold, [fold.by_size(amount, len(typical)) for amount in sums.T]

    scored = run_all(score, range(fold_of_row.max() + 1), threads)
    error, weighted, squared = np.sum([totals for _, totals in scored], axis=0)
    mean = error / total_weight
    with np.errstate(invalid="ignore"):  # an infinite error has no standard error
        variance = squared - 2 * mean * weighted + mean * mean * np.square(weight).sum()
        standard_error = np.sqrt(np.maximum(variance, 0))
    return CrossValidation(error, standard_error, [fold for fold, _ in scored])
