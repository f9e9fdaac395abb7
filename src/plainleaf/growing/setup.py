"""From a user's table and arguments to what a fit starts with: rows, options and their folds."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from plainleaf.data.dataset import Dataset
from plainleaf.data.tables import Table
from plainleaf.data.training import Names, training_set
from plainleaf.growing.folds import FoldPlan
from plainleaf.growing.own_folds import are_own_folds, own_plan
from plainleaf.growing.requirements import refuse_unused_exposure
from plainleaf.tree.options import Options, whole_number


class Prepared(NamedTuple):
    rows: Dataset
    options: Options
    plan: FoldPlan | None  # only if the user made the folds


def without_fold_column(exclude: Names | None, folds: Any) -> Names | None:
    """`exclude`, with the column of fold labels added if there is one."""
    if not isinstance(folds, str):
        return exclude
    return [*([exclude] if isinstance(exclude, str) else exclude or ()), folds]


def prepared(table: Table, columns: Mapping[str, Any], given: Mapping[str, Any]) -> Prepared:
    """`columns` are the arguments of `training_set`, and `given` those of `Options`."""
    rows, plan = training_set(table, **columns), None
    if are_own_folds(given.get("folds")):
        plan = own_plan(table, rows, given["folds"], whole_number("seed", given["seed"], 0))
        given = {**given, "folds": max(len(plan.folds), 2)}
    options = Options(**given, own_folds=plan is not None).checked()
    if columns.get("predictors") is None:
        refuse_unused_exposure(rows, options)
    return Prepared(rows, options, plan)
