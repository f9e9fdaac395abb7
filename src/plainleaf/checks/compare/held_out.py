"""A fitted tree against its line, on training rows that each was fitted without."""

from dataclasses import dataclass, replace

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.checks.score.rivals import actuals_of
from plainleaf.checks.score.scores import estimates, paired_difference, share_explained
from plainleaf.data.dataset import Dataset
from plainleaf.errors import PlainleafError
from plainleaf.growing.fitting import fit_tree
from plainleaf.growing.folds import FoldPlan, plan_folds
from plainleaf.growing.preparation import capped
from plainleaf.regression.line_fit import fit_line
from plainleaf.tree.options import Options
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree

_FEWEST_ROWS = 10


@dataclass(frozen=True)
class HeldOutScores:
    tree_explained: float  # shares of the deviance
    line_explained: float
    better: str | None  # "tree" or "line", if the gap is more than chance


def tree_against_line(tree: Tree, rows: Dataset) -> HeldOutScores:
    """Both are fitted again on the same folds. `rows` are restated as corrections to any offset."""
    options = _options_to_refit(tree)
    if len(rows) < _FEWEST_ROWS:
        raise PlainleafError(f"With under {_FEWEST_ROWS} rows, there are too few to hold out.")
    lacks_groups = tree.roles.groups and rows.groups is None
    if lacks_groups or (tree.roles.forward_by and rows.time is None):
        name = tree.roles.groups if lacks_groups else tree.roles.forward_by
        raise PlainleafError(f"The rows lack the column {name!r}, which decides the folds.")
    plan = plan_folds(rows, options)
    # As in the fit itself, or one large loss would decide between the two.
    rows, options = capped(rows, options.cap), replace(options, cap=None)
    by_line = _line_predictions(rows, options, plan)
    by_tree = _tree_predictions(rows, options, plan)
    tested = np.concatenate([fold.test for fold in plan.folds])  # forward folds skip the first rows
    actuals = actuals_of(replace(rows, groups=plan.groups).take(tested), tree.loss)
    ours, theirs = (estimates(actuals, own[tested])["deviance"] for own in (by_tree, by_line))
    gap = paired_difference(actuals, theirs, ours)
    if not np.isfinite(gap.lower):
        raise PlainleafError("The error on held-out rows is infinite, so there is no comparison.")
    better = "tree" if gap.lower > 0 else "line" if gap.upper < 0 else None
    shares = (share_explained(actuals, own.value) for own in (ours, theirs))
    return HeldOutScores(next(shares), next(shares), better)


def _options_to_refit(tree: Tree) -> Options:
    options = tree.provenance.options
    if tree.provenance.origin != "fitted" or options is None:
        raise PlainleafError("This tree was not fitted here, so it cannot be fitted again.")
    if options.own_folds:
        raise PlainleafError("This tree was fitted with your own folds, which it does not keep.")
    if options.search != "greedy":
        raise PlainleafError(f"The {options.search} search is too slow to repeat on every fold.")
    if tree.provenance.pruning and tree.provenance.pruning.rule == "afterwards":
        return replace(options, max_leaves=tree.n_leaves, prune="none", cp=None)
    return options


def _tree_predictions(rows: Dataset, options: Options, plan: FoldPlan) -> Floats:
    if options.is_cross_validated:
        held_out = fit_tree(rows, options, plan).held_out
        assert held_out is not None
        return held_out
    predicted = np.empty(len(rows))
    for fold in plan.folds:
        tree, x = fit_tree(rows.take(fold.train), options).tree, rows.x[fold.test]
        predicted[fold.test] = tree.values_at(x, find_leaves(tree.splits, x))
    return predicted


def _line_predictions(rows: Dataset, options: Options, plan: FoldPlan) -> Floats:
    predicted = np.empty(len(rows))
    for fold in plan.folds:
        if (line := fit_line(rows.take(fold.train), options.fitted_loss)) is None:
            raise PlainleafError("The line could not be fitted once some rows were held out.")
        predicted[fold.test] = line.evaluate(rows.x[fold.test])
    return predicted
