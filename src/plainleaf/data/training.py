"""A user's table as a Dataset: which columns are predictors, and of what kind."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.data.columns import Column, Labels, Origin, Values, text_of
from plainleaf.data.containers import ArrayTable, Table
from plainleaf.data.dataset import Dataset, Roles
from plainleaf.data.encoding import encode, in_units_of
from plainleaf.data.files.batches import FileTable
from plainleaf.data.levels import ERASED_BY_PANDAS, level_codes, levels_in, lookalikes
from plainleaf.data.matrix import empty_matrix, refuse_infinity, side_by_side
from plainleaf.data.messages import fit_option
from plainleaf.data.outcomes import Outcomes, read_outcomes
from plainleaf.data.predictors import MAX_LEVELS, NEW_LEVEL, Kind, Predictor, Spelling
from plainleaf.data.roles import role_column
from plainleaf.data.tables import as_table
from plainleaf.data.text.cells import category_labels, typed_column
from plainleaf.data.text.dates import written_date
from plainleaf.data.text.numerals import numeral
from plainleaf.errors import PlainleafError
from plainleaf.phrases import listed

Names = str | Iterable[str]

_ROW_INDEX = re.compile(r"\s*|Unnamed: \d+(\.\d+)?|rownames|level_0|\.\.\.1|__index_level_\d+__")
_IDENTIFIER_LEVELS = 50
_IDENTIFIER_SHARE = 0.7  # levels over rows, from which most rows have a level to themselves


def training_set(
    data: Any,
    target: Any,
    *,
    predictors: Names | None = None,
    exclude: Names | None = None,
    categorical: Names | Mapping[str, Sequence[Any] | None] | None = None,
    weights: Any = None,
    exposure: Any = None,
    offset: Any = None,
    groups: Any = None,
    forward_by: Any = None,
    no_exposure: str = "refuse",
) -> Dataset:
    """The rows and columns to learn from. What is left out by default is told in `notices`."""
    table = as_table(data)
    orders = declared_categories(table, categorical)
    other_roles = {"offset": offset, "groups": groups, "forward_by": forward_by}
    outcomes = read_outcomes(
        table, target, weights, exposure, no_exposure=no_exposure, orders=orders, **other_roles
    )
    names, notices = _candidates(table, outcomes, predictors, exclude, orders)

    if not orders and (x := table.matrix(names)) is not None:
        refuse_infinity(table, names, x)
        return outcomes.dataset(_numeric_predictors(tuple(names)), outcomes.usable(x))

    def typed(name: str) -> Column:
        return category_labels(table, name) if name in orders else typed_column(table, name)

    columns: dict[Predictor, Floats] = {}
    x = empty_matrix(len(table), len(names))
    for name, column in zip(names, table.convert_each(typed, names), strict=True):
        if isinstance(column, Values):
            predictor, values = _measured(table, name, column)
        else:
            predictor = _factor(name, column, outcomes, orders.get(name))
            by_default = predictors is None and name not in orders
            if by_default and _identifies_rows(predictor, column.take(outcomes.rows)):
                notices.append(
                    f"Left out {name!r}: its {len(predictor.levels):,} different values "
                    f"identify rows. To use it, name it in {fit_option('categorical')}."
                )
                continue
            values = _coded(table, predictor, column, outcomes, x[:, len(columns)])
            predictor = replace(predictor, spelling=_spelling_of_levels(table, predictor, values))
            notices += _doubts(predictor, column.origin is Origin.TEXT and name not in orders)
        if marks := table.spelling.missing:
            predictor = replace(predictor, spelling=replace(predictor.spelling, missing=marks))
        if isinstance(column, Values) and column.is_duration:
            notices.append(f"{name!r} holds durations or times of day, which are counted in hours.")
        columns[predictor] = values
    notices += [table.remarks[name] for name in names if name in table.remarks]
    if not columns:
        raise PlainleafError(" ".join(["No column is left to predict from.", *notices]))
    x = side_by_side(list(columns.values()), x)
    refuse_infinity(table, [predictor.name for predictor in columns], x)
    return outcomes.dataset(tuple(columns), outcomes.usable(x), tuple(notices))


def evaluation_set(
    data: Any, predictors: Sequence[Predictor], roles: Roles, *, target: Any = None
) -> Dataset:
    """Rows that have a target, encoded for an existing model.

    Without the model's weights column every row weighs the same. Rows with no exposure are left
    out. Notices say so.
    """
    table = as_table(data)
    weights = roles.weights and table.find(roles.weights)
    notices: tuple[str, ...] = ()
    if roles.weights and not weights:
        notices = (f"The data has no weights column {roles.weights!r}: every row weighs the same.",)
    if isinstance(table, FileTable) and predictors and not table.spelling.missing:
        table = copy(table)  # the marks that training had apply to the target too
        table.spelling = replace(table.spelling, missing=predictors[0].spelling.missing)
    target = roles.target if target is None else target
    groups = roles.groups and table.find(roles.groups)
    outcomes = read_outcomes(
        table,
        target,
        weights,
        roles.exposure,
        no_exposure="leave_out",
        offset=roles.offset,
        trained=Spelling(percent=roles.target_percent),
        groups=groups,
    )
    rows = outcomes.dataset(tuple(predictors), outcomes.usable(encode(table, predictors)), notices)
    if roles.forward_by:
        orders = {each.name: each.levels for each in predictors if each.kind is Kind.ORDERED}
        with suppress(PlainleafError):  # rows can be scored without being put in order
            column = role_column(table, roles.forward_by, "forward_by")
            time = outcomes.usable(column.times(outcomes.kept, orders.get(roles.forward_by)))
            rows = replace(rows, time=time, roles=replace(rows.roles, forward_by=column.name))
    return rows


def resolved_names(table: Table, names: Names) -> list[str]:
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return list(dict.fromkeys(table.require(str(name)) for name in (names if several else [names])))


def declared_categories(
    table: Table, categorical: Names | Mapping[str, Sequence[Any] | None] | None
) -> dict[str, Sequence[Any] | None]:
    """The columns to treat as categories, each with its levels if it is ordered."""
    if isinstance(categorical, Mapping):
        return {table.require(str(name)): levels for name, levels in categorical.items()}
    return {} if categorical is None else dict.fromkeys(resolved_names(table, categorical))


def _candidates(
    table: Table,
    outcomes: Outcomes,
    predictors: Names | None,
    exclude: Names | None,
    declared: Iterable[str],
) -> tuple[list[str], list[str]]:
    excluded = set() if exclude is None else set(resolved_names(table, exclude))
    chosen = [] if predictors is None else resolved_names(table, predictors)
    for name in (*chosen, *declared):
        if outcomes.columns.get(name) == "target":
            raise PlainleafError(f"{name!r} is the target, so it cannot also be a predictor.")
    notices = []
    if predictors is None:
        for name in table.names:
            if name in outcomes.columns or name in excluded:
                continue
            if not _ROW_INDEX.fullmatch(name) or name in declared:
                chosen.append(name)
            elif not _is_empty(table, name):
                notices.append(
                    f"Left out {repr(name) if name.strip() else 'the column with no name'}, as a "
                    f"saved row index. To use it, name it in {fit_option('predictors')}."
                )
    names = [name for name in chosen if name not in excluded]
    if isinstance(table, ArrayTable) and len(names) == len(table.names):
        names = list(table.names)  # the same array will come back, and is matched by position
    if not names:
        raise PlainleafError(" ".join(["No column is left to predict from.", *notices]))
    return names, notices


def _is_empty(table: Table, name: str) -> bool:
    if any(table.cells(name, [0, len(table) - 1])):
        return False
    return not any(label.strip() for label in table.labels(name).labels)


@lru_cache(maxsize=8)
def _numeric_predictors(names: tuple[str, ...]) -> tuple[Predictor, ...]:
    return tuple(map(Predictor, names))


def _measured(table: Table, name: str, column: Values) -> tuple[Predictor, Floats]:
    if column.integers is not None:
        _refuse_merged_integers(table, name, column)
    kind = Kind.DATE if column.kind is Kind.DATETIME and column.all_midnight else column.kind
    was_empty = bool(np.isnan(column.floats[0]) and np.isnan(column.floats).all())
    predictor = Predictor(name, kind, spelling=column.spelling, was_empty=was_empty)
    return predictor, in_units_of(kind, column)


def _refuse_merged_integers(table: Table, name: str, column: Values) -> None:
    assert column.integers is not None
    rows = np.flatnonzero(~np.isnan(column.floats))
    rows = rows[np.argsort(column.floats[rows], kind="stable")]
    floats, integers = column.floats[rows], column.integers[rows]
    merged = np.flatnonzero((floats[1:] == floats[:-1]) & (integers[1:] != integers[:-1]))
    if len(merged):
        first = merged[0]
        raise table.error_at(
            name,
            int(rows[first + 1]),
            f"{integers[first + 1]} is "
            f"too large to tell from {integers[first]}, as only 15 digits are kept. Subtract a "
            "constant from the column, or name it in "
            f"{fit_option('categorical')} or {fit_option('exclude')}.",
        )


def _factor(
    name: str, column: Labels, outcomes: Outcomes, order: Sequence[Any] | None
) -> Predictor:
    if order is None and column.origin is not Origin.ORDERED:
        return Predictor(name, Kind.CATEGORICAL, levels_in(column.take(outcomes.rows)))
    levels = tuple(str(text_of(level)) for level in (column.labels if order is None else order))
    if isinstance(order, str | set) or len(set(levels)) < len(levels):
        raise PlainleafError(f"The order of {name!r} must be a list that gives each level once.")
    return Predictor(name, Kind.ORDERED, levels)


def _spelling_of_levels(table: Table, predictor: Predictor, codes: Floats) -> Spelling:
    """What it takes to read the same file alike later, whichever reader has dealt with its NA."""
    marks = ERASED_BY_PANDAS.intersection(predictor.levels)
    if len(marks) == 1 and not np.isnan(codes).any():
        return Spelling(blank_level=min(marks))
    if table.erases_marks and not marks and table.index is None and np.isnan(codes).any():
        return Spelling(missing=("NA",))
    return Spelling()


def _identifies_rows(predictor: Predictor, column: Labels) -> bool:
    count = len(predictor.levels)
    if predictor.kind is Kind.ORDERED or count < _IDENTIFIER_LEVELS:
        return False
    return bool(count >= _IDENTIFIER_SHARE * column.counts.sum())


def _doubts(predictor: Predictor, is_plain_text: bool) -> Iterator[str]:
    name, levels = predictor.name, predictor.levels
    if alike := lookalikes(levels):
        yield (
            f"{name!r} has categories that look alike, such as {listed(alike)}. "
            "They are kept apart, so correct the spelling if they mean the same."
        )
    if not is_plain_text:
        return
    for kind, parse in (("numbers", numeral), ("dates", written_date)):
        others = [level for level in levels if not parse(level.strip())]
        if 2 * len(others) < len(levels):
            beside = f", beside {listed(others, 3)}" if others else ""
            yield (
                f"{name!r} holds {kind} as text{beside}, "
                f"and is used as categories. Convert it to {kind}, or confirm this with "
                f"{fit_option('categorical')}."
            )


def refuse_many_levels(predictor: Predictor) -> None:
    if len(predictor.levels) > MAX_LEVELS:
        raise PlainleafError(
            f"Column {predictor.name!r} has {len(predictor.levels):,} levels; the limit is "
            f"{MAX_LEVELS:,}. Group them, or leave the column out with {fit_option('exclude')}."
        )


def _coded(
    table: Table, predictor: Predictor, column: Labels, outcomes: Outcomes, out: Floats
) -> Floats:
    name, levels = predictor.name, predictor.levels
    refuse_many_levels(predictor)
    codes = level_codes(table, name, column, levels, out)
    if predictor.kind is Kind.ORDERED and (new := outcomes.usable(codes) == NEW_LEVEL).any():
        row = int(new.argmax() if outcomes.rows is None else outcomes.rows[new.argmax()])
        raise table.error_at(
            name,
            row,
            f"{table.cell(name, row)!r} is not among "
            f"the levels given in `categorical`: {listed(levels)}.",
        )
    return codes
