"""A thorough fit, with the greedy fit beside it: for a size to aim at, and for comparison."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Floats, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.growing.cautions import COMPARISON
from plainleaf.growing.fitted import Fitted, Progress
from plainleaf.growing.folds import Fold, FoldPlan, plan_folds
from plainleaf.growing.thorough import CUT_SHORT
from plainleaf.numbers import percent
from plainleaf.phrases import counted
from plainleaf.threads import available_cores, run_all
from plainleaf.tree.options import MOST_THOROUGH_LEAVES, Options
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree

Fit = Callable[[Dataset, Options, FoldPlan | None, int | None, Progress | None], Fitted]

_FOLDS, _FEWEST_ROWS, _ENOUGH_TESTED = 5, 20, 500
_LEAST_BUDGET = {"constant": 16, "linear": 8}  # leaves, where cross-validation is to prune
_BENEFIT_OF_DOUBT = {"constant": 1.0, "linear": 0.0}  # in standard errors
_SEARCHING_SHARE = 0.8  # of the time limit
_TOO_FEW = f"A thorough search needs {_FEWEST_ROWS} rows or groups, so this is the greedy tree."
_LOST = "This is the greedy tree, which did better than the thorough search on held-out rows."
_METHOD = (
    "The splits come from a thorough search. It made a smoother model of these rows, and looked"
    " for the tree that is closest to it. All counts and values are from the real rows alone."
)


def fit_thoroughly(
    fit: Fit,
    data: Dataset,
    options: Options,
    plan: FoldPlan | None,
    threads: int | None,
    progress: Progress | None,
) -> Fitted:
    """`fit` makes one tree, by whichever search its options name."""
    workers = threads or available_cores()
    groups = plan.groups if plan else data.groups
    if len(data) < _FEWEST_ROWS or (groups is not None and len(np.unique(groups)) < _FEWEST_ROWS):
        fitted, remarks = fit(data, _greedy(options), plan, threads, progress), [_TOO_FEW]
    else:
        race = partial(_validated, plan=plan) if plan else _sized
        ours, greedy, comparison = race(fit, data, options, workers=workers, progress=progress)
        fitted, remarks = ours, [_METHOD, comparison]
        if ours.tree.n_leaves == MOST_THOROUGH_LEAVES != options.max_leaves:
            remarks[0] += f" The search stops at {MOST_THOROUGH_LEAVES} leaves."
        if greedy:
            fitted, remarks = (
                greedy,
                [_LOST, comparison, *({CUT_SHORT} & {*ours.tree.provenance.remarks})],
            )
    remarks += fitted.tree.provenance.remarks
    return replace(
        fitted, tree=fitted.tree.with_provenance(options=options, remarks=tuple(remarks))
    )


class _Race(NamedTuple):
    thorough: Fitted
    greedy: Fitted | None  # only if it won
    comparison: str


def _validated(
    fit: Fit,
    data: Dataset,
    options: Options,
    plan: FoldPlan,
    workers: int,
    progress: Progress | None,
) -> _Race:
    greedy = fit(data, _greedy(options), plan, workers, None)
    own = _timed(options, 1 + -(-len(plan.folds) // workers))
    if options.max_leaves is None and options.max_depth is None:
        assert greedy.tree.provenance.pruning
        pruning = greedy.tree.provenance.pruning
        best = int(pruning.leaves[max(pruning.by_min or 0, pruning.chosen)])
        budget = min(max(best + best // 4, _LEAST_BUDGET[options.leaves]), MOST_THOROUGH_LEAVES)
        own = replace(own, max_leaves=budget, prune=options.size_rule)
    fitted = fit(replace(data, groups=plan.groups), own, plan, workers, progress)
    assert fitted.held_out is not None and greedy.held_out is not None
    tested = np.flatnonzero(~np.isnan(fitted.held_out))
    predicted = fitted.held_out[tested], greedy.held_out[tested]
    verdict, lost = _verdict(data, options, tested, plan.groups, *predicted, greedy.tree.n_leaves)
    how = f"{COMPARISON} in cross-validation, with the whole search repeated in each fold."
    return _Race(fitted, greedy if lost else None, f"{how} Its {verdict}")


def _sized(
    fit: Fit, data: Dataset, options: Options, workers: int, progress: Progress | None
) -> _Race:
    """The tree, and meanwhile the same search without some rows, to test it on them."""
    plan = plan_folds(data, replace(options, folds=_FOLDS))
    data = replace(data, groups=plan.groups)
    folds = plan.folds[::-1][: -(-_ENOUGH_TESTED * _FOLDS // len(data))]
    own = _timed(options, -(-(1 + len(folds)) // workers))

    def job(fold: Fold | None) -> list[Fitted]:
        if fold is None:
            return [fit(data, own, None, 1, progress)]
        train = data.take(fold.train)
        return [fit(train, each, None, 1, None) for each in (own, _greedy(options))]

    [fitted], *rivals = run_all(job, [None, *folds], workers)
    ours, theirs = np.hstack(
        [
            [_predicted(each.tree, data.x[fold.test]) for each in pair]
            for fold, pair in zip(folds, rivals, strict=True)
        ]
    )
    tested = np.concatenate([fold.test for fold in folds])
    leaves = rivals[0][1].tree.n_leaves
    verdict, lost = _verdict(data, options, tested, plan.groups, ours, theirs, leaves)
    repeats = "once" if len(folds) == 1 else f"{len(folds)} times"
    held_out = counted(len(folds[0].test), "row")
    how = f"{COMPARISON} by repeating it {repeats}, with {held_out} held out."
    greedy = fit(data, _greedy(options), None, workers, None) if lost else None
    return _Race(fitted, greedy, f"{how} Its {verdict}")


def _greedy(options: Options) -> Options:
    return replace(options, search="greedy", time_limit=None)


def _timed(options: Options, turns: int) -> Options:
    """With the time for one search, when so many must follow one another."""
    if options.time_limit is None:
        return options
    return replace(options, time_limit=options.time_limit * _SEARCHING_SHARE / turns)


def _predicted(tree: Tree, x: Floats) -> Floats:
    return tree.values_at(x, find_leaves(tree.splits, x, threads=1))


@np.errstate(all="ignore")
def _verdict(
    data: Dataset,
    options: Options,
    tested: Ints,
    groups: Ints | None,
    ours: Floats,
    theirs: Floats,
    leaves: int,
) -> tuple[str, bool]:
    """The comparison in words, and whether the greedy tree did so much better as to be kept."""
    loss, y, weight = options.fitted_loss, data.y[tested], data.weight_or_ones[tested]
    unit, weight = np.abs(y).max() or 1.0, weight / weight.max()  # so that no square overflows
    ours, theirs = (weight * loss.deviances(y / unit, own / unit) for own in (ours, theirs))
    rival = f"that of a greedy tree with {counted(leaves, 'leaf', 'leaves')}"
    measure = "RMSE" if loss.is_squared else "deviance"
    ratio = (ours.sum() / theirs.sum()) ** (0.5 if loss.is_squared else 1)
    if np.isclose(ours.sum(), theirs.sum(), 1e-9, 0):
        return f"{measure} was the same as {rival}.", False
    side = "below" if ratio < 1 else "above"
    if not 0 < ratio < np.inf:
        return f"{measure} was {side} {rival}.", bool(ratio > 1)
    gaps = ours - theirs
    scatter = gaps - gaps.sum() * weight / weight.sum()
    scatter = scatter if groups is None else np.bincount(groups[tested], scatter)
    score = gaps.sum() / np.sqrt(scatter @ scatter)
    chance = "is more than chance explains" if abs(score) > 2 else "could be chance"
    words = f"{measure} was {percent(abs(ratio - 1))} {side} {rival}. That gap {chance}."
    return words, bool(score > _BENEFIT_OF_DOUBT[options.leaves])
