"""Which rows the back-test's models learn from, and which they are scored on."""

from dataclasses import replace

import numpy as np

from plainleaf.arrays import Bools, Ints
from plainleaf.errors import PlainleafError
from plainleaf.growing.folds import Fold, FoldPlan

_EDGE_ROUNDS = 3
_FEWEST_TO_LEARN = 10


def among_rows(plan: FoldPlan, rows: Ints) -> FoldPlan:
    """The same plan for `data.take(rows)`."""
    folds = []
    for fold in plan.folds:
        is_tested = np.zeros(fold.rows, bool)
        is_tested[fold.test] = True
        test, train = np.flatnonzero(is_tested[rows]), fold.train[rows]
        if len(test) and train.any():
            folds.append(Fold(len(rows), test, train))
    if not folds:
        raise PlainleafError("The folds are too small to leave any rows in the back-test's sample.")
    groups = None if plan.groups is None else plan.groups[rows]
    return replace(plan, folds=tuple(folds), groups=groups)


def edge_rounds(plan: FoldPlan, edge: Bools) -> list[Fold]:
    """Folds that test rows at the edge, and learn from none of them.

    One is enough, unless it would learn from a tested row's own group, or from its future. Then
    the plan's folds are merged into a few, and the edge is taken out of each.
    """
    shares_groups = plan.groups is not None and np.isin(plan.groups[edge], plan.groups[~edge]).any()
    withholds_rows = any(fold.train.sum() + len(fold.test) < fold.rows for fold in plan.folds)
    if not (shares_groups or withholds_rows):
        return [Fold(len(edge), np.flatnonzero(edge))]
    rounds = []
    for part in np.array_split(range(len(plan.folds)), min(_EDGE_ROUNDS, len(plan.folds))):
        folds = [plan.folds[k] for k in part]
        train = ~edge & np.all([fold.train for fold in folds], axis=0)
        test = np.unique(np.concatenate([fold.test for fold in folds]))
        if edge[test].any() and train.sum() >= _FEWEST_TO_LEARN:
            rounds.append(Fold(len(edge), test[edge[test]], train))
    return rounds
