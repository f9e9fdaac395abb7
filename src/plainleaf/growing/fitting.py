"""From a data set and options to a tree: check, grow, cross-validate, prune."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from typing import Protocol

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.growing.constant_leaves import ConstantSearch
from plainleaf.growing.crossval import Unpruned, cross_validate
from plainleaf.growing.folds import deal_folds, shuffled_ranks
from plainleaf.growing.greedy.grower import Grower
from plainleaf.growing.pruning import PruningSequence
from plainleaf.growing.requirements import check_fit, guard_notices, leak_notices
from plainleaf.growing.sizing import choose_size
from plainleaf.threads import thread_count
from plainleaf.tree.options import Options
from plainleaf.tree.tree import Tree

Progress = Callable[[int, int], None]  # trees grown so far, and in all

# Responses and weights within 2 to the plus or minus this can be squared twice in a double.
_SAFE_EXPONENT = 60


class Search(Protocol):
    """A way to grow trees on one data set. Choosing the size is the same for all of them."""

    data: Dataset  # the rows, in the units that the search works in

    def sequence(self) -> PruningSequence:
        """Of the tree grown on all rows."""

    def grow_fold(self, among: Bools) -> Unpruned: ...

    def own_alpha(self, alpha: float) -> float: ...

    def in_users_units(self, predictions: Floats) -> Floats: ...

    def finished(self, splitting: Bools | None) -> tuple[Tree, Indices]:
        """The tree in which only the marked nodes split, or all do; and each row's leaf."""


@dataclass(frozen=True, eq=False)
class Fitted:
    tree: Tree
    leaf_of_row: Indices
    held_out: Floats | None = None  # each row's cross-validated prediction, at the chosen size


def fit_tree(
    data: Dataset,
    options: Options,
    fold_of_row: Ints | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Fitted:
    """A tree with its statistics. Ranges, the line and intervals are for the caller to add."""
    check_fit(data, options)
    if not options.is_cross_validated or len(data) == 1:
        fold_of_row = None
    elif fold_of_row is None:
        fold_of_row = deal_folds(data, options.folds, options.seed)
    if options.leaves == "linear":
        # That search samples the first rows, so they go in an order set by what they hold.
        place = shuffled_ranks(data, options.seed)
        order = np.argsort(place)
        folds = None if fold_of_row is None else fold_of_row[order]
        fitted = _fit(data.take(order), options, folds, threads, progress)
        held_out = None if fitted.held_out is None else fitted.held_out[place]
        return Fitted(fitted.tree, fitted.leaf_of_row[place], held_out)
    y_scale = w_scale = 1.0
    if options.fitted_loss.is_squared:
        y_scale, w_scale = _scale_of(data.y), _scale_of(data.weight)
    if y_scale == w_scale == 1:
        return _fit(data, options, fold_of_row, threads, progress)
    # Scaling by a power of two is exact, and keeps sums of squares from overflowing or vanishing.
    unit = y_scale * w_scale * y_scale
    scaled = replace(data, y=data.y / y_scale, weight=data.weight_or_ones / w_scale)
    prune = options.prune
    if not isinstance(prune, str):
        prune = min(prune / y_scale / w_scale / y_scale, 1e300)
    fitted = _fit(scaled, replace(options, prune=prune), fold_of_row, threads, progress)
    tree = _rescaled(fitted.tree, y_scale, w_scale, unit).with_provenance(options=options)
    held_out = None if fitted.held_out is None else fitted.held_out * y_scale
    return Fitted(tree, fitted.leaf_of_row, held_out)


def _scale_of(values: Floats | None) -> float:
    exponent = 0 if values is None else math.frexp(max(values.max(), -values.min()))[1]
    return 1.0 if abs(exponent) < _SAFE_EXPONENT else math.ldexp(1, exponent - 1)


def _rescaled(tree: Tree, y_scale: float, w_scale: float, unit: float) -> Tree:
    assert tree.evidence.stats
    stats = tree.evidence.stats
    with np.errstate(all="ignore"):  # an RSS beyond what a double holds is reported as infinite
        deviance, gain = (np.where(a == 0, 0, a * unit) for a in (stats.deviance, stats.gain))
        stats = replace(stats, weight=stats.weight * w_scale, mean=stats.mean * y_scale)
    if tree.min_rule_tree:
        tree = replace(tree, min_rule_tree=_rescaled(tree.min_rule_tree, y_scale, w_scale, unit))
    stats = replace(stats, deviance=deviance, gain=gain)
    return tree.with_values(tree.value * y_scale).with_evidence(stats=stats)


def _fit(
    data: Dataset,
    options: Options,
    fold_of_row: Ints | None,
    threads: int | None,
    progress: Progress | None,
) -> Fitted:
    trees = 1 if fold_of_row is None else int(fold_of_row.max()) + 2
    grower = Grower(data, options, threads, trees)
    notices = (*leak_notices(grower), *data.notices)
    search, trees_grown = _search(grower, is_validated=trees > 1), count(2)

    def grow_fold(among: Bools) -> Unpruned:
        tree = search.grow_fold(among)
        if progress:
            progress(next(trees_grown), trees)
        return tree

    def assembled(splitting: Bools | None) -> Fitted:
        tree, leaf_of_row = search.finished(splitting)
        tree = replace(tree, roles=data.roles, loss=options.fitted_loss).with_provenance(
            options=options,
            rows_left_out=data.rows_left_out,
            notices=notices,
            remarks=(*tree.provenance.remarks, *guard_notices(data, options, tree.splits)),
        )
        return Fitted(tree, leaf_of_row)

    rule, is_constant = options.size_rule, options.leaves == "constant"
    if rule == "none" and is_constant and not options.monotone:
        return assembled(None)
    sequence, validation, held_out = search.sequence(), None, None
    if fold_of_row is not None:
        # Only the kernels of constant leaves run side by side well enough to share small jobs.
        fold_threads = thread_count(data.x.size * (30 if is_constant else 1), threads)
        validation = cross_validate(grow_fold, search.data, sequence, fold_of_row, fold_threads)
    rule = rule if isinstance(rule, str) else search.own_alpha(rule)
    pruning = choose_size(sequence, rule, validation)
    fitted = assembled(sequence.splitting(pruning.chosen))
    tree = fitted.tree.with_provenance(pruning=pruning)
    if is_constant and pruning.chosen == 0 and pruning.by_min:
        larger = assembled(sequence.splitting(pruning.by_min)).tree
        tree = replace(tree, min_rule_tree=larger.with_provenance(notices=(), remarks=()))
    if validation:
        held_out = search.in_users_units(validation.held_out(pruning.chosen))
    return Fitted(tree, fitted.leaf_of_row, held_out)


def _search(grower: Grower, is_validated: bool) -> Search:
    if grower.options.leaves == "linear":
        from plainleaf.growing.linear import LinearSearch

        return LinearSearch(grower.data, grower.options, is_validated)
    return ConstantSearch(grower, is_validated)
