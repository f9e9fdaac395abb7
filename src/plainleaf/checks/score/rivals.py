"""From a user's table: what happened, and what the tree and each of its rivals predicted."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.checks.score.scores import Actuals
from plainleaf.data.dataset import Dataset
from plainleaf.data.encoding import numeric_column
from plainleaf.data.roles import role_column
from plainleaf.data.tables import Table
from plainleaf.data.training import evaluation_set
from plainleaf.errors import PlainleafError
from plainleaf.evidence.intervals import are_whole
from plainleaf.growing.requirements import check_target
from plainleaf.pricing.overall import overall_value
from plainleaf.tree.corrections import as_corrections
from plainleaf.tree.losses import Loss
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree

TREE, LINE, CONSTANT = "tree", "line", "constant"


@dataclass(frozen=True, eq=False)
class Contest:
    rows: Dataset
    actuals: Actuals
    predictions: dict[str, Floats]  # by model, the tree first; on the scale of `actuals.y`
    notices: tuple[str, ...]


def actuals_of(rows: Dataset, loss: Loss) -> Actuals:
    weight = rows.weight_or_ones
    groups = None if rows.groups is None else np.unique(rows.groups, return_inverse=True)[1]
    totals = rows.y if rows.exposure is None else rows.y * rows.exposure
    are_counts = loss.counts_events and not rows.roles.weights and are_whole(totals)
    return Actuals(rows.y, weight, loss, groups, are_counts)


def contest_on(tree: Tree, table: Table, against: Any, target: Any) -> Contest:
    # Not restated as corrections: errors are measured on the target's own scale.
    rows = evaluation_set(table, tree.predictors, tree.roles, target=target)
    check_target(rows, tree.loss)
    actuals, notices = actuals_of(rows, tree.loss), list(rows.notices)
    if tree.roles.groups and rows.groups is None:
        notices.append(
            f"The data has no groups column {tree.roles.groups!r}, so the intervals take every row"
            " as independent. They may be too narrow."
        )
    leaf_of_row = find_leaves(tree.splits, rows.x)
    tree.require_values(leaf_of_row)
    values = {TREE: tree.values_at(rows.x, leaf_of_row)}
    if tree.evidence.line:
        values[LINE] = tree.evidence.line.evaluate(rows.x)
    constant = overall_value(tree)
    if math.isnan(constant):
        notices.append("The model does not know its training mean, so the constant is fitted here.")
        constant = _own_mean(tree, rows)
    values[CONSTANT] = np.full(len(rows), constant)

    predictions = {name: _with_offset(tree, rows, own) for name, own in values.items()}
    for name, given in named_rivals(against).items():
        if name in (TREE, LINE, CONSTANT):
            raise PlainleafError(
                f"The scorecard already has a model called {name!r}. Rename that column."
            )
        predictions[name] = _per_exposure(rows, _their_predictions(table, rows, given))
    return Contest(rows, actuals, predictions, tuple(notices))


def _own_mean(tree: Tree, rows: Dataset) -> float:
    restated = as_corrections(rows, tree.loss)
    return float(np.average(restated.y, weights=restated.weight))


def _with_offset(tree: Tree, rows: Dataset, values: Floats) -> Floats:
    if rows.offset is None:
        return values
    return _per_exposure(rows, tree.loss.link.corrected(rows.offset, values))


def _per_exposure(rows: Dataset, totals: Floats) -> Floats:
    return totals if rows.exposure is None else totals / rows.exposure


def named_rivals(against: Any) -> dict[str, Any]:
    """Each rival's name, with the column or the values that hold its predictions."""
    if isinstance(against, Mapping):
        return {str(name): given for name, given in against.items()}
    if against is None:
        return {}
    is_one = isinstance(against, str) or not isinstance(against, Iterable)
    names = [against] if is_one else list(against)
    if not all(isinstance(name, str) for name in names):
        raise PlainleafError(
            "`against` takes the names of columns that hold predictions. To give the predictions"
            ' themselves, name them: against={"glm": values}.'
        )
    return {name: name for name in names}


def _their_predictions(table: Table, rows: Dataset, given: Any) -> Floats:
    column = role_column(table, given, "prediction")
    values = numeric_column(column.table, column.name, "prediction")
    values = values if rows.source_rows is None else values[rows.source_rows]
    if np.isnan(values).any():
        raise column.table.error_at(
            column.name,
            rows.row_number(int(np.isnan(values).argmax())) - 1,
            "the prediction is missing. Models can be compared only on the same rows, so fill it"
            " in or remove the row.",
        )
    return values
