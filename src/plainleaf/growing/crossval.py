"""Cross-validation of every size in a pruning sequence, for any search and any kind of leaf."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.growing.folds import Fold, FoldPlan
from plainleaf.growing.pruning import PruningSequence, collapse_alphas
from plainleaf.threads import run_all
from plainleaf.tree.losses import TIE_TOLERANCE, Loss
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
class Lifetimes:
    """By node of a fold's tree: the positions in the sequence at which it appears, and splits."""

    appears_at: Indices
    splits_at: Indices

    @staticmethod
    def of(
        splits: Splits, stats: NodeStats, sequence: PruningSequence, share: float
    ) -> "Lifetimes":
        """`share` is the fold's part of the whole weight."""
        # Each size stands for the geometric mean of the alphas between which it is the best.
        roots = np.sqrt(sequence.alpha)
        typical = np.append(np.inf, roots[1:] * roots[:-1]) * (1 + TIE_TOLERANCE)
        alpha = collapse_alphas(splits, stats)
        order = np.argsort(alpha)  # searching for values in order is several times as fast
        splits_at = np.empty(len(alpha), np.int32)
        splits_at[order] = np.searchsorted(-typical * share, -alpha[order], side="right")
        appears_at = splits_at[splits.parent]
        appears_at[0] = 0
        return Lifetimes(appears_at, splits_at)

    def stand_ins(self, position: int) -> Indices:
        """By leaf node of the whole tree, the node that is its leaf at this position."""
        # In preorder, that is the last remaining leaf at or before it.
        nodes, appears_at, splits_at = self._ever_leaves
        leaves = nodes[(appears_at <= position) & (position < splits_at)]
        return np.repeat(leaves, np.diff(leaves[1:], prepend=0, append=len(self.splits_at)))

    @cached_property
    def _ever_leaves(self) -> tuple[Indices, Ints, Ints]:
        """The nodes that are leaves at some position, with when they appear and split."""
        nodes = np.flatnonzero(self.appears_at < self.splits_at).astype(np.int32)
        return nodes, self.appears_at[nodes].astype(np.intp), self.splits_at[nodes].astype(np.intp)

    def by_size(self, amount: Floats, sizes: int) -> Floats:
        """By position in the sequence, the sum of `amount` over the nodes that are leaves there."""

        nodes, appears_at, splits_at = self._ever_leaves

        def running(terms: Floats) -> Floats:
            entering = np.bincount(appears_at, terms, sizes + 1)
            leaving = np.bincount(splits_at, terms, sizes + 1)
            # From the largest tree back, so that small errors are not differences of large ones.
            return np.cumsum((leaving - entering)[:0:-1])[::-1]

        amount = amount[nodes]
        infinite = np.isinf(amount)  # a zero rate met a claim, which only credibility=0 allows
        totals = running(np.where(infinite, 0, amount))
        return np.where(running(infinite * 1.0) > 0, np.inf, totals) if infinite.any() else totals


@dataclass(frozen=True, eq=False)
class _ScoredFold:
    """One fold's tree, kept so that its predictions can be read at whichever size is chosen."""

    tree: Unpruned
    rows: Ints  # held out
    leaves: Indices  # by held-out row
    lifetimes: Lifetimes

    def predictions(self, position: int) -> Floats:
        return self.tree.predict(self.rows, self.lifetimes.stand_ins(position)[self.leaves])


class CrossValidation:
    """See `sizing.Validation`. Errors are scaled to the whole data, however much was tested."""

    def __init__(
        self,
        grow: Callable[[Bools], Unpruned],
        data: Dataset,
        loss: Loss,
        sequence: PruningSequence,
        plan: FoldPlan,
        threads: int,
    ) -> None:
        """`grow` makes a tree from the rows marked."""
        total_weight = data.weight_or_ones.sum()

        def score(fold: Fold) -> tuple[_ScoredFold, list[Floats]]:
            tree, rows = grow(fold.train), fold.test
            share = tree.stats.weight[0] / total_weight
            lifetimes = Lifetimes.of(tree.splits, tree.stats, sequence, share)
            leaves = find_leaves(tree.splits, data.x[rows], threads=1)
            sums = tree.error_sums(data, rows, leaves)
            by_size = [lifetimes.by_size(amount, len(sequence.alpha)) for amount in sums.T]
            return _ScoredFold(tree, rows, leaves, lifetimes), by_size

        scored = run_all(score, plan.folds, threads)
        self._folds, self.fold_count = [fold for fold, _ in scored], len(scored)
        self._loss, self._rows = loss, len(data)
        self._tested = tested = np.concatenate([fold.test for fold in plan.folds])
        self._y, self._weight = data.y[tested], data.weight_or_ones[tested]
        self._scale = total_weight / self._weight.sum()
        self.independent_count = int(np.count_nonzero(np.bincount(tested)))
        repeats = len(tested) / self.independent_count
        self._independent_units: Ints | None = tested if repeats > 1 else None
        if plan.groups is not None:
            self._independent_units = plan.groups[tested]
            self.independent_count = int(np.count_nonzero(np.bincount(plan.groups[tested])))
        error, weighted, squared = np.sum([totals for _, totals in scored], axis=0)
        mean = error / self._weight.sum()
        with np.errstate(invalid="ignore"):  # an infinite error has no standard error
            variance = squared - 2 * mean * weighted + mean * mean * np.square(self._weight).sum()
            self.standard_error: Floats = np.sqrt(np.maximum(variance, 0) * repeats) * self._scale
        self.error: Floats = error * self._scale

    def held_out(self, position: int) -> Floats:
        """Each row's prediction from a tree of this size that did not see it; NaN if untested."""
        predictions = np.full(self._rows, np.nan)
        predictions[self._tested] = self._predictions(position)
        return predictions

    def paired_with(self, other: int) -> Callable[[int], float]:
        others_errors, total_weight = self._errors_at(other), self._weight.sum()

        def standard_error(position: int) -> float:
            gaps = self._errors_at(position) - others_errors
            return self._spread(gaps - self._weight @ gaps / total_weight) * float(self._scale)

        return standard_error

    def foresight(self, position: int) -> float:
        root = self._predictions(0)
        products = (self._y - root) * (self._predictions(position) - root)
        return float(self._weight @ products) / (self._spread(products) or 1.0)

    def _spread(self, terms: Floats) -> float:
        """The standard error of the weighted sum of terms whose mean is 0."""
        terms = self._weight * terms
        if self._independent_units is not None:
            terms = np.bincount(self._independent_units, terms).astype(float)
        return float(np.sqrt(terms @ terms))

    def _predictions(self, position: int) -> Floats:
        return np.concatenate([fold.predictions(position) for fold in self._folds])

    def _errors_at(self, position: int) -> Floats:
        return self._loss.deviances(self._y, self._predictions(position))
