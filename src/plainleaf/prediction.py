"""Predictions, and the quick check that goes with every call."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.data.encoding import encode, numeric_column
from plainleaf.data.predictors import NEW_LEVEL
from plainleaf.data.roles import role_column
from plainleaf.data.tables import Table, as_table
from plainleaf.data.training import evaluation_set
from plainleaf.errors import PlainleafError
from plainleaf.growing.requirements import check_target
from plainleaf.numbers import exact
from plainleaf.tree.corrections import as_corrections
from plainleaf.tree.losses import Link
from plainleaf.tree.routing import Watch, find_leaves, takes_fallback
from plainleaf.tree.tree import Tree
from plainleaf.wording.text_columns import distinct_keys

_FAR_EXPOSURE = 2  # times the greatest in training


def table_for(tree: Tree, data: Any) -> Table:
    """`data` as a table; a bare array's columns are taken to be the tree's predictors."""
    return as_table(data, [predictor.name for predictor in tree.predictors])


def labelled_rows(tree: Tree, data: Any, target: Any = None) -> Dataset:
    """Rows with a target, encoded for this tree, and restated as corrections to any offset."""
    rows = evaluation_set(table_for(tree, data), tree.predictors, tree.roles, target=target)
    check_target(rows, tree.loss)
    return as_corrections(rows, tree.loss)


def exposure_of(tree: Tree, table: Table, rates: bool, given: Any = None) -> Floats | None:
    """What turns the tree's rates into totals, or None if nothing does."""
    name = tree.roles.exposure
    if name is None and given is not None:
        raise PlainleafError("This model was fitted without exposure, so it cannot use one.")
    if name is None or rates or tree.roles.offset is not None:
        return None
    if given is None and table.find(name) is None:
        raise PlainleafError(
            f"The data lacks the exposure column {name!r}, which turns rates into totals. Add it,"
            " or ask for rates with rates=True (--rates)."
        )
    return numeric_column(table, name if given is None else given, "exposure")


def exposure_limit(tree: Tree) -> float:
    """An exposure above this raises an alarm: most likely it is in another unit."""
    known = tree.evidence.exposure_range
    return np.inf if known is None else _FAR_EXPOSURE * known[1]


@dataclass(frozen=True, eq=False)
class Scaling:
    """What turns the values of a tree, or of its line, into predictions for some rows."""

    link: Link
    exposure: Floats | None = None  # multiplies a rate
    offset: Floats | None = None  # is corrected; it is a total already
    divisor: Floats | None = None  # the exposure, where a corrected offset is wanted as a rate

    def predictions(self, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            if self.offset is None:
                return values if self.exposure is None else values * self.exposure
            totals = self.link.corrected(self.offset, values)
            return totals if self.divisor is None else totals / self.divisor


def scaling_for(
    tree: Tree, table: Table, rates: bool = False, exposure: Any = None, offset: Any = None
) -> Scaling:
    """`exposure` and `offset` are columns or values to use in place of the model's own columns."""
    link, roles = tree.loss.link, tree.roles
    multiplier = exposure_of(tree, table, rates, exposure)
    if roles.offset is None:
        if offset is not None:
            raise PlainleafError("This model was fitted without an offset, so it cannot use one.")
        return Scaling(link, exposure=multiplier)
    if offset is None and table.find(roles.offset) is None:
        raise PlainleafError(
            f"The data lacks the offset column {roles.offset!r}, which holds the predictions that"
            " this tree corrects. Add it, or give the values with offset=."
        )
    source = roles.offset if offset is None else offset
    offsets = _checked(table, source, "offset", 0 if link.is_log else -np.inf)
    if not rates or roles.exposure is None:
        return Scaling(link, offset=offsets)
    source = roles.exposure if exposure is None else exposure
    divisor = _checked(table, source, "exposure", np.finfo(float).tiny)
    return Scaling(link, offset=offsets, divisor=divisor)


def _checked(table: Table, name_or_values: Any, role: str, least: float) -> Floats:
    column = role_column(table, name_or_values, role)
    values = column.complete_numbers(np.ones(len(table), bool))
    if len(wrong := np.flatnonzero(values < least)):
        row = int(wrong[0])
        needed = "above 0 to give a rate" if least > 0 else "0 or more under this loss"
        message = f"the value is {exact(values[row])}. The {role} must be {needed}."
        raise column.table.error_at(column.name, row, message)
    return values


class Doubt(Enum):
    """Why a prediction is an assumption. These are the alarms that cost `predict` nothing."""

    BEYOND_RANGE = auto()
    IN_GAP = auto()
    NEW_LEVEL = auto()
    NEW_MISSING = auto()
    NO_RULE = auto()  # a tree without training data routed the row by convention
    FAR_EXPOSURE = auto()


class Predictions(NamedTuple):
    values: Floats
    rows_outside: int  # with any doubt
    doubts: dict[tuple[str, Doubt], int]  # rows, by column and cause


def predict(
    tree: Tree, data: Any, rates: bool = False, exposure: Any = None, offset: Any = None
) -> Predictions:
    scaling = None
    if any(own is not None for own in (tree.roles.exposure, tree.roles.offset, exposure, offset)):
        data = table_for(tree, data)
        scaling = scaling_for(tree, data, rates, exposure, offset)
    # Routing watches finite bounds, so infinity needs no pass of its own.
    x = encode(data, tree.predictors, allow_infinity=True)
    ranges = tree.evidence.ranges
    had_missing = ranges.missing > 0 if ranges else np.zeros(x.shape[1], bool)
    watch = Watch(*tree.finite_bounds, np.zeros(len(x), bool), ~had_missing)
    leaf_of_row = find_leaves(tree.splits, x, watch=watch)
    suspects = watch.rows.nonzero()[0]
    if len(suspects) and np.isinf(x[suspects]).any():
        encode(data, tree.predictors)  # raises the error that names the cell
    tree.require_values(leaf_of_row)
    values = tree.values_at(x, leaf_of_row)

    found = [
        (tree.predictors[j].name, doubt, rows)
        for j, doubt, rows in _doubted_rows(tree, x, leaf_of_row, suspects)
    ]
    if scaling:
        values = scaling.predictions(values)
        if scaling.exposure is not None:
            far = np.flatnonzero(scaling.exposure > exposure_limit(tree))
            found.append((str(tree.roles.exposure), Doubt.FAR_EXPOSURE, far))
    return _with_doubts(values, [own for own in found if len(own[2])])


def _with_doubts(values: Floats, found: list[tuple[str, Doubt, Ints]]) -> Predictions:
    if not found:
        return Predictions(values, 0, {})
    is_doubted, doubts = np.zeros(len(values), bool), Counter[tuple[str, Doubt]]()
    for name, doubt, rows in found:
        is_doubted[rows] = True
        doubts[name, doubt] += len(rows)
    return Predictions(values, int(np.count_nonzero(is_doubted)), doubts)


def _doubted_rows(
    tree: Tree, x: Floats, leaf_of_row: Indices, suspects: Ints
) -> Iterator[tuple[int, Doubt, Ints]]:
    """Rows by predictor and cause. `suspects` broke a bound, or have an unexpected blank."""
    ranges, gaps = tree.evidence.ranges, tree.evidence.gaps
    if ranges and len(suspects):
        values = x[suspects]
        outside = (values < ranges.low) | (values > ranges.high)
        for j in np.flatnonzero(outside.any(axis=0)).tolist():
            doubt = Doubt.NEW_LEVEL if tree.predictors[j].has_levels else Doubt.BEYOND_RANGE
            yield j, doubt, suspects[outside[:, j]]
        blank = np.isnan(values) & (ranges.missing == 0)
        for j in np.flatnonzero(blank.any(axis=0)).tolist():
            yield j, Doubt.NEW_MISSING, suspects[blank[:, j]]
    for j, codes in enumerate(ranges.unseen_levels if ranges else ()):
        if codes and ranges:
            within = [
                code for code in codes if not code < ranges.low[j] and not code > ranges.high[j]
            ]
            yield j, Doubt.NEW_LEVEL, np.flatnonzero(np.isin(x[:, j], within))
    if gaps:
        for j, low, high in zip(gaps.predictor.tolist(), gaps.low, gaps.high, strict=True):
            yield j, Doubt.IN_GAP, np.flatnonzero((low < x[:, j]) & (x[:, j] < high))
    if tree.evidence.leaf_ranges is None and not tree.provenance.factors:
        for j in sorted(tree.splits.used):
            rows = np.arange(len(x)) if tree.predictors[j].has_levels else suspects
            yield j, Doubt.NO_RULE, rows[_by_convention(tree, j, x[rows, j], leaf_of_row[rows])]


def _by_convention(tree: Tree, j: int, values: Floats, leaf_of_row: Indices) -> Bools:
    """Whether some test of predictor `j` on each row's path does not cover the row's value."""
    splits, levels = tree.splits, len(tree.predictors[j].levels)
    # Rows are alike if they share a leaf and one of these. Any number that is present will do.
    kinds = [NEW_LEVEL, *range(levels), np.nan]
    kind = np.where(np.isnan(values), levels + 1, values + 1 if levels else 0).astype(np.int64)
    keys, which = distinct_keys(leaf_of_row * np.int64(len(kinds)) + kind)

    def is_uncovered(key: int) -> bool:
        leaf, own = divmod(key, len(kinds))
        tests = (node for node in splits.path_to(leaf)[:-1] if splits.predictor[node] == j)
        return any(takes_fallback(splits, node, kinds[own]) for node in tests)

    return np.array([is_uncovered(key) for key in keys.tolist()], bool).take(which)
