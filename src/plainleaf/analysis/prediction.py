"""Predictions, and the quick check that goes with every call."""

from typing import Any

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.data.dataset import Dataset
from plainleaf.data.encoding import encode, numeric_column
from plainleaf.data.tables import Table, as_table
from plainleaf.data.training import evaluation_set
from plainleaf.errors import PlainleafError
from plainleaf.growing.checks import check_target
from plainleaf.tree.ranges import column_extremes
from plainleaf.tree.routing import find_leaves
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


def predict(tree: Tree, data: Any, rates: bool, exposure: Any) -> tuple[Floats, Floats]:
    """The predictions, and the encoded rows."""
    scale = None
    if tree.roles.exposure is not None or exposure is not None:
        data = table_for(tree, data)
        scale = exposure_of(tree, data, rates, exposure)
    x = encode(data, tree.predictors)
    leaf_of_row = find_leaves(tree.splits, x)
    tree.require_values(leaf_of_row)
    values = tree.values_at(x, leaf_of_row)
    return values if scale is None else values * scale, x


def rows_outside(tree: Tree, x: Floats) -> tuple[int, dict[str, int]]:
    """How many rows lie beyond a range or have a new level, in all and by predictor."""
    if tree.ranges is None:
        return 0, {}
    low, high, _ = column_extremes(x)
    suspects = (low < tree.ranges.low) | (high > tree.ranges.high)
    outside, counts = np.zeros(len(x), bool), {}
    for j, unseen in enumerate(tree.ranges.unseen_levels):
        if suspects[j] or unseen:
            values = x[:, j]
            beyond = (values < tree.ranges.low[j]) | (values > tree.ranges.high[j])
            if unseen:
                beyond |= np.isin(values, unseen)
            if count := int(beyond.sum()):
                counts[tree.predictors[j].name] = count
                outside |= beyond
    return int(outside.sum()), counts
