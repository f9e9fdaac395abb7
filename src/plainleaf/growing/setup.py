"""From a user's table and arguments to what a fit starts with: rows, options and their folds."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from plainleaf.data.dataset import Dataset
from plainleaf.data.roles import role_column
from plainleaf.data.tables import Table
from plainleaf.data.training import Names, training_set
from plainleaf.errors import PlainleafError
from plainleaf.growing.column_names import names_individuals
from plainleaf.growing.folds import FoldPlan
from plainleaf.growing.own_folds import are_own_folds, own_plan
from plainleaf.growing.related import groups_of_ids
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


def under_column_names(table: Table, monotone: Any) -> Any:
    """`monotone`, with names as the table spells them. Anything else is for `Options` to judge."""
    if not isinstance(monotone, Mapping):
        return monotone
    return {table.require(str(name)): sign for name, sign in monotone.items()}


def prepared(table: Table, columns: Mapping[str, Any], given: Mapping[str, Any]) -> Prepared:
    """`columns` are the arguments of `training_set`, and `given` those of `Options`."""
    rows, plan = training_set(table, **columns), None
    if are_own_folds(given.get("folds")):
        plan = own_plan(table, rows, given["folds"], whole_number("seed", given["seed"], 0))
        given = {**given, "folds": max(len(plan.folds), 2)}
    options = Options(**given, own_folds=plan is not None).checked()
    are_folds_free = plan is None and rows.groups is None and rows.time is None
    if are_folds_free and options.find_groups and options.is_cross_validated:
        rows = _grouped_by_unused_id(table, rows)
    if columns.get("predictors") is None:
        refuse_unused_exposure(rows, options)
    return Prepared(rows, options, plan)


def _grouped_by_unused_id(table: Table, rows: Dataset) -> Dataset:
    """A policy number says whose row it is, even when it is rightly kept out of the tree."""
    used = {*vars(rows.roles).values(), *(predictor.name for predictor in rows.predictors)}
    for name in sorted(filter(names_individuals, set(table.names) - used)):
        with suppress(PlainleafError):  # a problem in a column that is not used never stops a run
            needed = np.zeros(len(table), bool)
            needed[kept := slice(None) if rows.source_rows is None else rows.source_rows] = True
            codes = role_column(table, name, "groups").group_codes(needed)[kept]
            if (groups := groups_of_ids(codes)) is not None:
                return replace(rows, groups=groups, roles=replace(rows.roles, groups=name))
    return rows
