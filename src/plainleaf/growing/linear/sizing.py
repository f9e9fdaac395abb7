"""The weakest-link sequence of a tree of equations, and its cross-validation."""

from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Floats, Ints
from plainleaf.growing.linear.growth import LinearTree, grow
from plainleaf.growing.linear.leaf_design import LeafDesign
from plainleaf.growing.pruning import PruningSequence, collapse_alphas, weakest_link_sequence
from plainleaf.threads import run_all, thread_count
from plainleaf.tree.losses import TIE_TOLERANCE
from plainleaf.tree.options import Options
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.statistics import NodeStats

FOLD_ROWS = 20_000  # a fold's tree is grown on no more rows than this


@dataclass(frozen=True, eq=False)
class Fold:
    """One fold's tree, and the rows it did not see."""

    tree: LinearTree
    rows: Ints  # in leaf order, so that a node's are rows[first[node]:first[end[node]]]
    first: Ints
    splits_at: Ints  # by node: the first position in the sequence at which it splits

    def predictions(self, design: LeafDesign, node: int) -> tuple[Ints, Floats]:
        rows = self.rows[self.first[node] : self.first[self.tree.splits.end[node]]]
        return rows, self.tree.fits[node].predict(design.z.take(rows, axis=0), design.floor)


def sequence_of(tree: LinearTree) -> PruningSequence:
    return weakest_link_sequence(tree.splits, _stats(tree))


def grow_folds(
    design: LeafDesign,
    options: Options,
    sequence: PruningSequence,
    fold_of_row: Ints,
    threads: int | None,
) -> list[Fold]:
    # Each size stands for the geometric mean of the alphas between which it is the best.
    roots = np.sqrt(sequence.alpha)
    typical = np.append(np.inf, roots[1:] * roots[:-1]) * (1 + TIE_TOLERANCE)

    def grow_fold(number: int) -> Fold:
        tree = grow(design, np.flatnonzero(fold_of_row != number)[:FOLD_ROWS], options, True)
        alpha = collapse_alphas(tree.splits, _stats(tree)) * design.w.sum() / tree.weight[0]
        rows = np.flatnonzero(fold_of_row == number)
        leaf = find_leaves(tree.splits, design.data.x[rows], threads=1)
        order = np.argsort(leaf, kind="stable")
        first = np.searchsorted(leaf[order], np.arange(len(tree.splits) + 1))
        return Fold(tree, rows[order], first, np.searchsorted(-typical, -alpha, side="right"))

    return run_all(grow_fold, range(fold_of_row.max() + 1), thread_count(design.z.size, threads))


def fold_errors(design: LeafDesign, folds: list[Fold], sizes: int) -> tuple[Floats, Floats]:
    """By position in the sequence, the held-out RSS and its standard error."""
    totals = np.zeros((sizes + 1, 3))
    for fold in folds:
        splits = fold.tree.splits
        sums = np.empty((len(splits), 3))
        for node in range(len(splits)):
            rows, predicted = fold.predictions(design, node)
            errors = design.w[rows] * (design.y[rows] - predicted) ** 2
            sums[node] = errors.sum(), errors @ design.w[rows], errors @ errors
        nodes = splits.branches
        totals[0] += sums[0]
        changes = sums[nodes + 1] + sums[splits.right[nodes]] - sums[nodes]
        np.add.at(totals, fold.splits_at[nodes], changes)
    error, weighted, squared = np.maximum(np.cumsum(totals[:-1], axis=0), 0).T
    mean = error / design.w.sum()
    variance = squared - 2 * mean * weighted + mean * mean * (design.w @ design.w)
    return error, np.sqrt(np.maximum(variance, 0))


def held_out(design: LeafDesign, folds: list[Fold], position: int) -> Floats:
    """Each row's prediction from the tree of this size that did not see it."""
    out = np.empty(len(design.y))
    for fold in folds:
        splitting = fold.splits_at <= position
        for node in np.flatnonzero(fold.tree.splits.kept_by(splitting) & ~splitting).tolist():
            rows, out_of_fold = fold.predictions(design, node)
            out[rows] = out_of_fold
    return design.y_origin + design.y_scale * out


def _stats(tree: LinearTree) -> NodeStats:
    """What pruning reads: each node's RSS about its equation, and each split's gain."""
    rss, nodes = np.array([fit.rss for fit in tree.fits]), tree.splits.branches
    gain, unknown = np.zeros(len(rss)), np.full(len(rss), np.nan)
    gain[nodes] = rss[nodes] - rss[nodes + 1] - rss[tree.splits.right[nodes]]
    return NodeStats(unknown, tree.weight, unknown, rss, gain)
