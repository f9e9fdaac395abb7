"""The audit: each row's prediction, with its support, the line's answer and an interval."""

from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from plainleaf.arrays import Floats, Indices, Ints
from plainleaf.checks.support.audit_summary import AuditSummary as AuditSummary
from plainleaf.checks.support.reasons import Judged, reasons, why_no_intervals
from plainleaf.checks.support.verdicts import TIERS, Verdicts, judge
from plainleaf.data.encoding import encode
from plainleaf.data.roles import role_column
from plainleaf.data.tables import Table
from plainleaf.evidence.intervals import interval_bounds
from plainleaf.prediction import Scaling, scaling_for, table_for
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree
from plainleaf.wording.text_columns import TextColumn

if TYPE_CHECKING:
    import polars as pl

_NO_LINE = " The line has no sound answer for this row; model.line() says why."
_ALARMED = " No interval: the training data cannot show how far off such a prediction may be."
_ODD_EXPOSURE = " No interval: this exposure is far from those in training."


@dataclass(frozen=True, eq=False)
class Audit:
    """One entry a row. A figure that is withheld is NaN; None, if it is for every row."""

    scaling: Scaling
    value: Floats  # the tree's own: a rate with exposure, a correction with an offset
    prediction: Floats
    leaf: Ints
    verdicts: Verdicts
    reason: TextColumn
    line: Floats | None
    lower: Floats | None
    upper: Floats | None


def audit_rows(
    tree: Tree, table: Table, rates: bool = False, exposure: Any = None, offset: Any = None
) -> Audit:
    scaling, x = scaling_for(tree, table, rates, exposure, offset), encode(table, tree.predictors)
    leaf_of_row = find_leaves(tree.splits, x)
    tree.require_values(leaf_of_row, table.first_row + 1)
    verdicts = judge(tree, x, leaf_of_row, exposure=scaling.exposure)
    value = tree.values_at(x, leaf_of_row)
    prediction = scaling.predictions(value)
    line = lower = upper = None
    notes, ending = {}, ""
    if tree.evidence.line:
        line = scaling.predictions(tree.evidence.line.predict(x))
        notes[_NO_LINE] = np.flatnonzero(~np.isfinite(line))
        line[notes[_NO_LINE]] = np.nan
    if tree.evidence.intervals:
        lower, upper = _bounds(tree, table, scaling, leaf_of_row, prediction)
        notes[_ODD_EXPOSURE] = np.flatnonzero(np.isnan(lower) & ~verdicts.on_used)
        notes[_ALARMED] = alarmed = np.flatnonzero(verdicts.on_used)
        lower[alarmed] = upper[alarmed] = np.nan
        lower[np.isinf(lower)] = upper[np.isinf(upper)] = np.nan
    else:
        ending = f" No interval: {why_no_intervals(tree)}."
    reason = reasons(Judged(tree, table, x, leaf_of_row, scaling.exposure, verdicts), notes, ending)
    leaf = tree.splits.leaf_number.astype(np.int64).take(leaf_of_row)
    return Audit(scaling, value, prediction, leaf, verdicts, reason, line, lower, upper)


def _bounds(
    tree: Tree, table: Table, scaling: Scaling, leaf_of_row: Indices, prediction: Floats
) -> tuple[Floats, Floats]:
    def known(name: str, role: str) -> Floats:
        if table.find(name) is None:
            return np.full(len(table), np.nan)
        return role_column(table, name, role).numbers().floats

    exposure, offset, weight = scaling.exposure, scaling.offset, None
    if offset is not None and scaling.divisor is not None:
        offset = offset / scaling.divisor
    elif offset is not None and tree.roles.exposure:
        exposure = known(tree.roles.exposure, "exposure")
    if tree.roles.weights and tree.evidence.intervals_by_weight:
        weight = known(tree.roles.weights, "weights")
    return interval_bounds(tree, leaf_of_row, prediction, exposure, weight, offset)


def audit_table(
    tree: Tree, table: Table, rates: bool = False, exposure: Any = None, offset: Any = None
) -> "pl.DataFrame":
    """One row for each of the table's. A figure that is withheld is null."""
    import polars as pl

    from plainleaf.wording.result_tables import Frame

    def figures(values: Floats | None) -> pl.Series:
        if values is None:
            return pl.Series(dtype=pl.Float64).clear(len(audit.leaf))
        return pl.Series(values, nan_to_null=True)

    audit = audit_rows(tree, table, rates, exposure, offset)
    tiers = pl.Series([tier.value for tier in TIERS])
    columns = {
        "prediction": audit.prediction,
        "leaf": audit.leaf,
        "support": tiers.gather(audit.verdicts.tier.view(np.uint32)),
        "reason": audit.reason.to_series(),
        "line": figures(audit.line),
        "lower": figures(audit.lower),
        "upper": figures(audit.upper),
    }
    if tree.roles.offset is not None:
        columns["correction"] = audit.value
    elif tree.roles.exposure is not None:
        columns["rate"] = audit.value
    return Frame(columns)


def augmented(
    tree: Tree, data: Any, rates: bool = False, exposure: Any = None, offset: Any = None
) -> Any:
    """The user's own kind of frame, with the audit's columns added."""
    from plainleaf.data.augmenting import with_columns

    table = table_for(tree, data)
    is_path = isinstance(data, str | PathLike)  # which should not be read a second time
    audit = audit_table(tree, table, rates, exposure, offset)
    return with_columns(table if is_path else data, audit)
