"""Predictions, and the quick check that goes with every call."""

from typing import Any, NamedTuple

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.data.dataset import Dataset
from plainleaf.data.encoding import encode, numeric_column
from plainleaf.data.tables import Table, as_table
from plainleaf.data.training import evaluation_set
from plainleaf.errors import PlainleafError
from plainleaf.growing.requirements import check_target
from plainleaf.tree.routing import Watch, find_leaves
from plainleaf.tree.tree import Tree


def table_for(tree: Tree, data: Any) -> Table:
    """`data` as a table; a bare array's columns are taken to be the tree's predictors."""
    return as_table(data, [predictor.name for predictor in tree.predictors])


def labelled_rows(tree: Tree, data: Any, target: Any = None) -> Dataset:
    """Rows with a target, encoded for this tree."""
    rows = evaluation_set(table_for(tree, data), tree.predictors, tree.roles, target=target)
    check_target(rows, tree.loss)
    return rows


def exposure_of(tree: Tree, table: Table, rates: bool, given: Any = None) -> Floats | None:
    """What turns the tree's rates into totals, or None if rates are wanted or there are none."""
    name = tree.roles.exposure
    if name is None and given is not None:
        raise PlainleafError("This model was fitted without exposure, so it cannot use one.")
    if name is None or rates:
        return None
    if given is None and table.find(name) is None:
        raise PlainleafError(
            f"The data lacks the exposure column {name!r}, which turns rates into totals. Add it,"
            " or ask for rates with rates=True (--rates)."
        )
    return numeric_column(table, name if given is None else given, "exposure")


class Predictions(NamedTuple):
    values: Floats
    rows_outside: int  # beyond a training range, or with a new level
    outside_by_predictor: dict[str, int]


def predict(tree: Tree, data: Any, rates: bool = False, exposure: Any = None) -> Predictions:
    scale = None
    if tree.roles.exposure is not None or exposure is not None:
        data = table_for(tree, data)
        scale = exposure_of(tree, data, rates, exposure)
    # Routing watches finite bounds, so infinity needs no pass of its own.
    x = encode(data, tree.predictors, allow_infinity=True)
    watch = Watch(*tree.finite_bounds, np.zeros(len(x), bool), np.zeros(x.shape[1], bool))
    leaf_of_row = find_leaves(tree.splits, x, watch=watch)
    rows_outside, by_predictor = _count_outside(tree, data, x, watch)
    tree.require_values(leaf_of_row)
    values = tree.values_at(x, leaf_of_row)
    return Predictions(values if scale is None else values * scale, rows_outside, by_predictor)


def _count_outside(tree: Tree, data: Any, x: Floats, watch: Watch) -> tuple[int, dict[str, int]]:
    by_predictor = tree.evidence.ranges.unseen_levels if tree.evidence.ranges else ()
    unseen = {j: codes for j, codes in enumerate(by_predictor) if codes}
    for j, codes in unseen.items():
        watch.rows[np.isin(x[:, j], codes)] = True
    rows = watch.rows.nonzero()[0]
    if not len(rows):
        return 0, {}
    suspects = x[rows]
    if np.isinf(suspects).any():
        encode(data, tree.predictors)  # raises the error that names the cell
    outside = (suspects < watch.low) | (suspects > watch.high)
    for j, codes in unseen.items():
        outside[:, j] |= np.isin(suspects[:, j], codes)
    counts = zip(tree.predictors, outside.sum(axis=0).tolist(), strict=True)
    return len(rows), {predictor.name: count for predictor, count in counts if count}
