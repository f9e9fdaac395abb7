"""From a data set and options to a tree: check, grow, cross-validate, prune."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.growing.crossval import cross_validate, size_choices
from plainleaf.growing.folds import deal_folds
from plainleaf.growing.greedy.grower import Grower
from plainleaf.growing.grown import Grown
from plainleaf.growing.leaf_values import node_values, prior_weight
from plainleaf.growing.pruning import weakest_link_sequence
from plainleaf.growing.requirements import check_fit, guard_notices, leak_notices
from plainleaf.threads import thread_count
from plainleaf.tree.kept_evidence import Evidence
from plainleaf.tree.leaf_models import ConstantLeaves
from plainleaf.tree.options import Options
from plainleaf.tree.provenance import Provenance, Pruning
from plainleaf.tree.statistics import about_values
from plainleaf.tree.tree import Tree

Progress = Callable[[int, int], None]  # trees grown so far, and in all

# Responses and weights within 2 to the plus or minus this can be squared twice in a double.
_SAFE_EXPONENT = 60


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
    if options.leaves == "linear":
        from plainleaf.growing.linear import fit_linear_leaves

        return Fitted(*fit_linear_leaves(data, options, fold_of_row, threads))
    y_scale = w_scale = 1.0
    if options.loss == "squared":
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
    rule = options.size_rule
    validating = rule in ("1se", "min") and len(data) > 1
    if validating and fold_of_row is None:
        fold_of_row = deal_folds(data, options.folds, options.seed)
    folds = int(fold_of_row.max()) + 1 if validating and fold_of_row is not None else 0
    grower = Grower(data, options, threads, trees=1 + folds)
    notices = (*leak_notices(grower), *data.notices)
    finished: list[None] = []

    def grow(among: Bools | None = None) -> Grown:
        own_threads = threads if among is None else 1  # folds run side by side
        if options.search == "optimal":
            from plainleaf.growing.optimal import grow_optimal

            grown = grow_optimal(grower, among, own_threads)
        else:
            grown = grower.grow(among, own_threads, last_use=not validating)
        finished.append(None)
        if progress:
            progress(len(finished), 1 + folds)
        return grown

    def finish(grown: Grown, pruning: Pruning | None = None) -> Tree:
        value = node_values(grown, data.predictors, options)
        return Tree(
            data.predictors,
            grown.splits,
            ConstantLeaves(value),
            data.roles,
            grown.loss,
            Evidence(about_values(grown.stats, grown.splits, grown.loss, value)),
            Provenance(
                prior_weight=prior_weight(grown, options),
                ties=grown.ties,
                pruning=pruning,
                options=options,
                rows_left_out=data.rows_left_out,
                notices=notices,
                remarks=(*grown.remarks, *guard_notices(data, options, grown.splits)),
            ),
        )

    grown = grow()
    tree, held_out = finish(grown), None
    if rule == "none" and not options.monotone:
        return Fitted(tree, grown.leaf_of_row())

    assert tree.evidence.stats
    larger = None
    sequence = weakest_link_sequence(grown.splits, tree.evidence.stats)
    if validating and fold_of_row is not None:
        fold_threads = thread_count(data.x.size * 30, threads)
        validation = cross_validate(grow, data, options, sequence, fold_of_row, fold_threads)
        by_min, by_1se = size_choices(validation.error, validation.standard_error)
        root = sequence.deviance[0] or 1.0
        pruning = replace(
            sequence.summary(by_min if rule == "min" else by_1se, str(rule)),
            cv_error=validation.error / root,
            cv_se=validation.standard_error / root,
            folds=folds,
            by_min=by_min,
            by_1se=by_1se,
        )
        if pruning.chosen == 0 < by_min:
            larger = finish(grown.pruned(sequence.splitting(by_min)))
            larger = larger.with_provenance(notices=(), remarks=())
        held_out = validation.held_out(pruning.chosen)
    elif isinstance(rule, str):  # only splits that a monotone rule has made useless are dropped
        pruning = sequence.summary(sequence.position_for(0), "none")
    else:
        pruning = sequence.summary(sequence.position_for(rule), "alpha")
    grown = grown.pruned(sequence.splitting(pruning.chosen))
    return Fitted(
        replace(finish(grown, pruning), min_rule_tree=larger), grown.leaf_of_row(), held_out
    )
