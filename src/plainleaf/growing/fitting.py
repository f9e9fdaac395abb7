"""From a data set and options to a tree: check, grow, cross-validate, prune."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Protocol

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices
from plainleaf.data.dataset import Dataset
from plainleaf.growing import cautions
from plainleaf.growing.constant_leaves import ConstantSearch
from plainleaf.growing.crossval import CrossValidation, Unpruned
from plainleaf.growing.fitted import Fitted, Progress
from plainleaf.growing.folds import FoldPlan, plan_folds
from plainleaf.growing.greedy.grower import Grower
from plainleaf.growing.leaf_values import balanced
from plainleaf.growing.poisson_cells import position_by_poisson_law
from plainleaf.growing.preparation import capped, with_excess_spread
from plainleaf.growing.pruning import PruningSequence
from plainleaf.growing.requirements import check_fit, leak_notices
from plainleaf.growing.shuffling import shuffled_ranks
from plainleaf.growing.sizing import choose_size
from plainleaf.threads import thread_count
from plainleaf.tree.options import Options
from plainleaf.tree.tree import Tree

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


def fit_tree(
    data: Dataset,
    options: Options,
    plan: FoldPlan | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    compares: bool = True,
) -> Fitted:
    """A tree with its statistics. Ranges, the line and intervals are for the caller to add.

    Rows with an offset must come through `as_corrections`. Unless `compares` is off, a thorough
    tree is tested against the greedy one.
    """
    check_fit(data, options)
    if not options.is_cross_validated or len(data) == 1:
        plan = None
    elif plan is None:
        plan = plan_folds(data, options)
    limited = capped(data, options.cap)
    is_plain = options.leaves == "constant" and options.search != "thorough"
    fit = _fit_in_safe_units if is_plain else partial(_fit_in_own_order, compares)
    fitted = fit(limited, options, plan, threads, progress)
    tree = _with_cautions(fitted, limited, options, plan)
    if options.cap is not None:
        tree = with_excess_spread(tree, data, limited)
    held_out, factor = fitted.held_out, tree.provenance.balance * tree.provenance.cap_load
    if held_out is not None and factor != 1:
        held_out = held_out * factor
    return Fitted(tree, fitted.leaf_of_row, held_out, plan.groups if plan else data.groups)


def _with_cautions(fitted: Fitted, data: Dataset, options: Options, plan: FoldPlan | None) -> Tree:
    tree = fitted.tree
    assert tree.evidence.stats
    return tree.with_provenance(
        notices=(
            *tree.provenance.notices,
            *cautions.column_notices(tree, data),
            *cautions.alpha_notices(options, tree.evidence.stats.deviance[0]),
        ),
        remarks=(
            *tree.provenance.remarks,
            *([plan.remark] if plan and plan.remark else []),
            *cautions.guard_remarks(tree, data, options),
            *cautions.dominant_row_remarks(tree, data, fitted.leaf_of_row),
        ),
    )


def _fit_in_own_order(
    compares: bool,
    data: Dataset,
    options: Options,
    plan: FoldPlan | None,
    threads: int | None,
    progress: Progress | None,
) -> Fitted:
    """For a search that samples the first rows: they go in an order set by what they hold."""
    place = shuffled_ranks(data, options.seed)
    order = np.argsort(place)
    fit = _fit if options.leaves == "linear" else _fit_in_safe_units
    if options.search == "thorough" and compares:
        from plainleaf.growing.thorough.rivalry import fit_thoroughly

        fit = partial(fit_thoroughly, fit)
    fitted = fit(data.take(order), options, plan and plan.reordered(order), threads, progress)
    held_out = None if fitted.held_out is None else fitted.held_out[place]
    return Fitted(fitted.tree, fitted.leaf_of_row[place], held_out)


def _fit_in_safe_units(
    data: Dataset,
    options: Options,
    plan: FoldPlan | None,
    threads: int | None,
    progress: Progress | None,
) -> Fitted:
    """Scaling by a power of two is exact, and keeps squares from overflowing or vanishing."""
    y_scale = w_scale = 1.0
    if options.fitted_loss.is_squared:
        y_scale, w_scale = _scale_of(data.y), _scale_of(data.weight)
    if y_scale == w_scale == 1:
        return _fit(data, options, plan, threads, progress)
    unit = y_scale * w_scale * y_scale
    scaled = replace(data, y=data.y / y_scale, weight=data.weight_or_ones / w_scale)
    prune = options.prune
    if not isinstance(prune, str):
        prune = min(prune / y_scale / w_scale / y_scale, 1e300)
    fitted = _fit(scaled, replace(options, prune=prune), plan, threads, progress)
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
    plan: FoldPlan | None,
    threads: int | None,
    progress: Progress | None,
) -> Fitted:
    trees = 1 + (len(plan.folds) if plan else 0)
    grower = Grower(data, options, threads, trees)
    notices = (*leak_notices(grower), *data.notices)

    def report(share: float) -> None:
        if progress:
            progress(share, trees)

    search, trees_grown = _search(grower, trees > 1, report), count(2)

    def grow_fold(among: Bools) -> Unpruned:
        tree = search.grow_fold(among)
        report(next(trees_grown))
        return tree

    def assembled(splitting: Bools | None) -> Fitted:
        tree, leaf_of_row = search.finished(splitting)
        tree = replace(tree, roles=data.roles, loss=options.fitted_loss).with_provenance(
            options=options, rows_left_out=data.rows_left_out, notices=notices
        )
        return Fitted(balanced(tree), leaf_of_row)

    rule, is_constant = options.size_rule, options.leaves == "constant"
    if rule == "none" and is_constant and not options.monotone:
        return assembled(None)
    sequence, validation, held_out = search.sequence(), None, None
    if plan:
        # Only the kernels of constant leaves run side by side well enough to share small jobs.
        effort = 10_000 if options.search == "thorough" else 30 if is_constant else 1
        fold_threads = thread_count(data.x.size * effort, threads)
        validation = CrossValidation(
            grow_fold, search.data, options.fitted_loss, sequence, plan, fold_threads
        )
    if options.cp is not None:
        rule = options.cp * sequence.baseline
    elif not isinstance(rule, str):
        rule = search.own_alpha(rule)
    pruning = choose_size(sequence, rule, validation)
    is_independent = plan and plan.groups is None and data.time is None
    if pruning.rule == "paired" and options.fitted_loss.counts_events and is_independent:
        position = position_by_poisson_law(data, sequence)
        if position > pruning.chosen:
            pruning = replace(pruning, chosen=position, rule="poisson")
    fitted = assembled(sequence.splitting(pruning.chosen))
    tree = fitted.tree.with_provenance(pruning=pruning)
    if is_constant and pruning.chosen == 0 and pruning.by_min:
        larger = assembled(sequence.splitting(pruning.by_min)).tree
        tree = replace(tree, min_rule_tree=larger.with_provenance(notices=(), remarks=()))
    if validation:
        held_out = search.in_users_units(validation.held_out(pruning.chosen))
    return Fitted(tree, fitted.leaf_of_row, held_out)


def _search(grower: Grower, is_validated: bool, report: Callable[[float], None]) -> Search:
    if grower.options.leaves == "linear":
        from plainleaf.growing.linear import LinearSearch

        return LinearSearch(grower.data, grower.options, is_validated, report)
    return ConstantSearch(grower, is_validated, report)
