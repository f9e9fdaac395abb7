"""Cross-validation of every size in a pruning sequence."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, Ints
from plainleaf.compiled import kernel, runnable
from plainleaf.data.dataset import Dataset
from plainleaf.growing.grown import Grown
from plainleaf.growing.leaf_values import node_values
from plainleaf.growing.pruning import PruningSequence, collapse_alphas
from plainleaf.threads import run_all
from plainleaf.tree.losses import TIE_TOLERANCE, unit_deviance
from plainleaf.tree.options import Options
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.statistics import about_values


@dataclass(frozen=True, eq=False)
class _Fold:
    """One fold's tree, kept so that its predictions can be read at whichever size is chosen."""

    rows: Ints
    leaf: Indices
    value: Floats
    appears_at: Indices  # by node: the first position in the sequence that has it
    splits_at: Indices

    def predictions(self, position: int) -> Floats:
        # In preorder, a row's leaf is the last remaining leaf at or before its full tree's leaf.
        leaves = np.flatnonzero((self.appears_at <= position) & (position < self.splits_at))
        return self.value[leaves[np.searchsorted(leaves, self.leaf, side="right") - 1]]


@dataclass(frozen=True, eq=False)
class CrossValidation:
    error: Floats  # held-out deviance, by position in the sequence
    standard_error: Floats
    folds: list[_Fold]

    def held_out(self, position: int) -> Floats:
        """Each row's prediction from the tree of this size that did not see it."""
        predictions = np.empty(sum(len(fold.rows) for fold in self.folds))
        for fold in self.folds:
            predictions[fold.rows] = fold.predictions(position)
        return predictions


def size_choices(error: Floats, standard_error: Floats) -> tuple[int, int]:
    """The positions that the minimum and the one-standard-error rules pick."""
    by_min = int(np.argmax(error <= error.min() * (1 + TIE_TOLERANCE)))
    reach = (error[by_min] + np.nan_to_num(standard_error[by_min])) * (1 + TIE_TOLERANCE)
    return by_min, int(np.argmax(error <= reach))


def cross_validate(
    grow: Callable[[Bools], Grown],
    data: Dataset,
    options: Options,
    sequence: PruningSequence,
    fold_of_row: Ints,
    threads: int,
) -> CrossValidation:
    """`grow` makes a tree from the rows marked."""
    # Each size stands for the geometric mean of the alphas between which it is the best.
    roots = np.sqrt(sequence.alpha)
    typical = np.append(np.inf, roots[1:] * roots[:-1]) * (1 + TIE_TOLERANCE)
    weight, sizes = data.weight_or_ones, len(typical)
    total_weight = weight.sum()

    def score(number: int) -> tuple[_Fold, Floats]:
        grown = grow(fold_of_row != number)
        splits, rows = grown.splits, np.flatnonzero(fold_of_row == number)
        value = node_values(grown, data.predictors, options)
        alpha = collapse_alphas(splits, about_values(grown.stats, splits, grown.loss, value))
        share = grown.stats.weight[0] / total_weight
        splits_at = np.searchsorted(-typical * share, -alpha, side="right").astype(np.int32)
        appears_at = splits_at[splits.parent]
        appears_at[0] = 0
        leaf = find_leaves(splits, data.x[rows], threads=1)
        sums = np.zeros((len(splits), 3))
        add_errors = runnable(_add_errors, 4 * len(rows) * len(splits).bit_length())
        add_errors(grown.loss.power, splits.parent, value, leaf, data.y[rows], weight[rows], sums)
        totals = np.array([_while_leaf(lane, appears_at, splits_at, sizes) for lane in sums.T])
        return _Fold(rows, leaf, value, appears_at, splits_at), totals

    scored = run_all(score, range(fold_of_row.max() + 1), threads)
    error, weighted, squared = np.sum([totals for _, totals in scored], axis=0)
    mean = error / total_weight
    with np.errstate(invalid="ignore"):  # an infinite error has no standard error
        variance = squared - 2 * mean * weighted + mean * mean * np.square(weight).sum()
        standard_error = np.sqrt(np.maximum(variance, 0))
    return CrossValidation(error, standard_error, [fold for fold, _ in scored])


def _while_leaf(amount: Floats, appears_at: Indices, splits_at: Indices, sizes: int) -> Floats:
    """By position in the sequence, the sum of `amount` over the nodes that are leaves there."""

    def running(terms: Floats) -> Floats:
        terms = np.where(appears_at < splits_at, terms, 0)
        entering, leaving = (np.bincount(at, terms, sizes + 1) for at in (appears_at, splits_at))
        # From the largest tree back, so that small errors are not differences of large ones.
        return np.cumsum((leaving - entering)[:0:-1])[::-1]

    infinite = np.isinf(amount)  # a zero rate met a claim, which only credibility=0 allows
    totals = running(np.where(infinite, 0, amount))
    return np.where(running(infinite * 1.0) > 0, np.inf, totals) if infinite.any() else totals


@kernel
def _add_errors(
    power: float, parent: Indices, value: Floats, leaf: Indices, y: Floats, w: Floats, sums: Floats
) -> None:
    """For each node, sum w * e, w * w * e and (w * e)^2 over the held-out rows that pass it."""
    for row in range(len(y)):
        node = leaf[row]
        while node >= 0:
            error = w[row] * unit_deviance(power, y[row], value[node])
            sums[node, 0] += error
            sums[node, 1] += error * w[row]
            sums[node, 2] += error * error
            node = parent[node]
