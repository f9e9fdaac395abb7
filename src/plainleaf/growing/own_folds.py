"""Folds that the user gives: a label for each row, a scikit-learn splitter, or its pairs."""

from collections.abc import Iterable, Sized
from dataclasses import replace
from typing import Any

import numpy as np

from plainleaf.arrays import Array, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.data.roles import role_column
from plainleaf.data.tables import Table
from plainleaf.errors import PlainleafError
from plainleaf.growing.folds import Fold, FoldPlan, folds_of_groups
from plainleaf.growing.shuffling import shuffled_ranks
from plainleaf.tree.options import Options

MOST_FOLD_LABELS = 200  # more than this are names of groups, such as policy numbers


def are_own_folds(folds: Any) -> bool:
    """Whether `folds` is more than a count."""
    return isinstance(folds, Iterable) or hasattr(folds, "split")


def own_plan(table: Table, data: Dataset, folds: Any, seed: int) -> FoldPlan:
    """`folds` speaks of the rows of `table`, of which `data` may have left some out."""
    if data.time is not None:
        raise PlainleafError("forward_by makes the folds, so folds can only give their number.")
    kept = np.arange(len(table)) if data.source_rows is None else data.source_rows
    if hasattr(folds, "split") and not isinstance(folds, str):
        plan = _from_pairs(_pairs_of(folds, data, kept, len(table)), kept, len(table))
    else:
        folds = folds if isinstance(folds, Sized) else list(folds)
        first = next(iter(folds), None)
        if isinstance(first, tuple | list) and len(first) == 2:
            plan = _from_pairs(folds, kept, len(table))
        else:
            plan = _from_labels(table, data, kept, folds, seed)
    if data.groups is None:
        return plan
    for fold in plan.folds:
        if np.isin(data.groups[fold.test], data.groups[fold.train]).any():
            raise PlainleafError(
                f"These folds put rows of one group in {data.roles.groups!r} on both sides. Give"
                " folds a number, or a splitter that keeps groups whole, such as GroupKFold."
            )
    return replace(plan, groups=data.groups)


def _from_labels(table: Table, data: Dataset, kept: Ints, folds: Any, seed: int) -> FoldPlan:
    is_kept = np.zeros(len(table), bool)
    is_kept[kept] = True
    codes = role_column(table, folds, "folds").group_codes(is_kept)[kept]
    distinct, labels = np.unique(codes, return_inverse=True)
    if len(distinct) < 2:
        raise PlainleafError("folds needs at least two different labels.")
    if len(distinct) <= MOST_FOLD_LABELS:
        return FoldPlan.labelled(labels)
    return replace(
        folds_of_groups(labels, shuffled_ranks(data, seed), Options.folds),
        remark=(
            f"folds has {len(distinct):,} different labels, too many to grow a tree for each. They"
            f" were taken as groups, and dealt whole into {Options.folds} folds."
        ),
    )


def _pairs_of(splitter: Any, data: Dataset, kept: Ints, rows: int) -> list[Any]:
    def for_every_row(values: Array) -> Array:
        filled = np.full(rows, values[0])
        filled[kept] = values
        return filled

    target = data.y if data.exposure is None else np.round(data.y * data.exposure, 9)
    groups = None if data.groups is None else for_every_row(data.groups)
    try:
        return list(splitter.split(np.zeros((rows, 1)), for_every_row(target), groups))
    except ValueError as error:
        raise PlainleafError(
            f"{type(splitter).__name__} could not split the rows: {error}"
        ) from error


def _from_pairs(pairs: Iterable[Any], kept: Ints, rows: int) -> FoldPlan:
    folds = []
    for number, pair in enumerate(pairs, 1):
        train, test = np.zeros((2, rows), bool)
        try:
            train[np.asarray(pair[0])] = test[np.asarray(pair[1])] = True
        except (IndexError, TypeError) as error:
            raise PlainleafError(
                f"Fold {number} must be two lists of row positions from 0 to {rows - 1:,}: the"
                " rows to train on, and the rows to test on."
            ) from error
        train, test = train[kept], test[kept]
        if (train & test).any():
            raise PlainleafError(f"Fold {number} tests on a row that it also trains on.")
        if train.any() and test.any():
            folds.append(Fold(len(kept), np.flatnonzero(test), train))
    if not folds:
        raise PlainleafError("No fold has both rows to train on and rows to test on.")
    return FoldPlan(tuple(folds))
