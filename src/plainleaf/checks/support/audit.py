"""The audit: each row's prediction with its support, and a summary of many rows."""

from typing import Any

import numpy as np
import polars as pl

from plainleaf.arrays import Floats
from plainleaf.checks.support.reasons import Judged, reasons, unknown_bounds
from plainleaf.checks.support.verdicts import ALARMS, TIERS, Support, chance_of_alarm, judge
from plainleaf.data.encoding import encode
from plainleaf.data.tables import Table
from plainleaf.evidence.intervals import COVERAGE, LEAST_ROWS, interval_bounds
from plainleaf.numbers import percent
from plainleaf.phrases import counted
from plainleaf.prediction import exposure_of
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree
from plainleaf.wording.notation import written_name
from plainleaf.wording.result_tables import Frame

_MEANINGS = {
    Support.BEYOND_RANGE: "alarm: a number lies outside its training range",
    Support.NEW_CATEGORY: "alarm: a level that training never had",
    Support.NEW_MISSING: "alarm: missing where training never was",
    Support.UNUSUAL_COMBINATION: "alarm: in every range, but jointly far from the training rows",
    Support.OUTSIDE_LEAF: "note: within the training data, but outside the leaf's own rows",
    Support.INSIDE: "",
    Support.UNKNOWN: "there are no training ranges to judge by",
}
_WITHHELD = (
    "",
    " No interval: held-out errors do not speak for such a row.",
    " No interval: this exposure is far from those in training.",
)


def audit_table(tree: Tree, table: Table, rates: bool = False) -> Frame:
    """One row for each of the table's. A figure that is withheld is null."""
    exposure = exposure_of(tree, table, rates)
    x = encode(table, tree.predictors)
    leaf_of_row = find_leaves(tree.splits, x)
    tree.require_values(leaf_of_row, table.first_row + 1)
    verdicts = judge(tree, x, leaf_of_row)
    judged = Judged(tree, table, x, leaf_of_row, verdicts)
    rate = tree.values_at(x, leaf_of_row)
    prediction = _totals(rate, exposure)
    line = lower = upper = None
    if tree.evidence.line:
        line = _totals(tree.evidence.line.predict(x), exposure)
    if tree.evidence.intervals:
        lower, upper = interval_bounds(tree, leaf_of_row, prediction, exposure)
        withheld = np.isnan(lower) * np.uint8(2)
        alarmed = np.flatnonzero(verdicts.on_used)
        withheld[alarmed], lower[alarmed], upper[alarmed] = 1, np.nan, np.nan
        reason = reasons(judged, _WITHHELD, withheld)
    else:
        reason = reasons(judged, (f" No interval: {_why_no_intervals(tree)}.",))
    columns = {
        "prediction": prediction,
        "leaf": tree.splits.leaf_number.astype(np.int64).take(leaf_of_row),
        "support": pl.Series([tier.value for tier in TIERS]).gather(verdicts.tier.view(np.uint32)),
        "reason": reason,
        "line": _figures(line, len(x)),
        "lower": _figures(lower, len(x)),
        "upper": _figures(upper, len(x)),
    }
    return Frame(columns | ({"rate": rate} if tree.roles.exposure else {}))


def _totals(rates: Floats, exposure: Floats | None) -> Floats:
    with np.errstate(all="ignore"):
        return rates if exposure is None else rates * exposure


def _figures(values: Floats | None, rows: int) -> pl.Series:
    if values is None:
        return pl.Series(dtype=pl.Float64).clear(rows)
    values[np.isinf(values)] = np.nan
    return pl.Series(values, nan_to_null=True)


def _why_no_intervals(tree: Tree) -> str:
    pruning = tree.provenance.pruning
    if tree.provenance.origin != "fitted" or not (pruning and pruning.folds):
        return "the model was made without cross-validation"
    if tree.evidence.stats and tree.evidence.stats.n[0] < LEAST_ROWS:
        return f"the model has under {LEAST_ROWS} training rows"
    return "the held-out errors are too large to measure"


class AuditSummary:
    """Counts of verdicts, added up a batch at a time."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._rows = dict.fromkeys(TIERS, 0)
        self._exposure = dict.fromkeys(TIERS, 0.0)
        self._without_interval = 0
        self._has_totals = False

    def add(self, frame: pl.DataFrame, exposure: Floats | None = None) -> None:
        """`frame` is an audit, and `exposure` is its rows', if its predictions are totals."""
        amounts = pl.lit(0.0) if exposure is None else pl.Series(exposure, dtype=pl.Float64)
        rows = frame.select("support").with_columns(exposure=amounts)
        for tier, count, total in rows.group_by("support").agg(pl.len(), pl.sum("exposure")).rows():
            self._rows[Support(tier)] += count
            self._exposure[Support(tier)] += total
        self._without_interval += frame["lower"].null_count()
        is_scaled = "rate" in frame.columns and not frame["rate"].equals(frame["prediction"])
        self._has_totals |= exposure is not None or is_scaled

    @property
    def rows(self) -> int:
        return sum(self._rows.values())

    @property
    def alarms(self) -> int:
        return sum(self._rows[tier] for tier in ALARMS)

    @property
    def passes_strict(self) -> bool:
        """No row raises an alarm or is unknown."""
        return not self.alarms and not self._rows[Support.UNKNOWN]

    def to_dict(self) -> dict[str, Any]:
        exposure, chance = sum(self._exposure.values()), chance_of_alarm(self._tree)
        alarmed_exposure = sum(self._exposure[tier] for tier in ALARMS)
        kind = "totals" if self._has_totals else "rates"
        return {
            "rows": self.rows,
            "support": {tier.value: count for tier, count in self._rows.items()},
            "alarms": self.alarms,
            "alarm_share": self.alarms / self.rows if self.rows else None,
            "alarm_share_by_chance": chance,
            "alarm_share_of_exposure": alarmed_exposure / exposure if exposure else None,
            "without_interval": self._without_interval,
            "predictions": kind if self._tree.roles.exposure else "values",
            "passes_strict": self.passes_strict,
        }

    def lines(self) -> list[str]:
        if not self.rows:
            return [self.headline()]
        tiers = self.tiers()
        names, digits = (max(len(tier[k]) for tier in tiers) for k in (0, 1))
        return [
            self.headline(),
            *(
                f"  {name:<{names}}  {count:>{digits}}  {share:>6}  {meaning}".rstrip()
                for name, count, share, meaning in tiers
            ),
            *self.caveats(),
            self._interval_line(),
            *self._unit_lines(),
        ]

    def headline(self) -> str:
        if not self.rows:
            return "There are no rows to judge."
        if self._rows[Support.UNKNOWN] == self.rows:
            return f"Support: unknown for {counted(self.rows, 'row')}."
        figures = self.to_dict()
        shares = percent(figures["alarm_share"])
        if figures["alarm_share_of_exposure"] is not None:
            shares += f" of rows, {percent(figures['alarm_share_of_exposure'])} of exposure"
        return f"Support: alarms on {self.alarms:,} of {counted(self.rows, 'row')} ({shares})."

    def tiers(self) -> list[tuple[str, str, str, str]]:
        """Each tier that has rows: its name, count, share and meaning."""
        return [
            (tier.value, f"{count:,}", percent(count / self.rows), _MEANINGS[tier])
            for tier, count in self._rows.items()
            if count
        ]

    def caveats(self) -> list[str]:
        tree, chance, lines = self._tree, chance_of_alarm(self._tree), []
        if chance is not None and tree.evidence.stats:
            columns = counted(len(tree.predictors), "predictor")
            training = f"{columns} and {counted(int(tree.evidence.stats.n[0]), 'training row')}"
            lines.append(
                f"By chance alone, expect alarms on up to about {percent(chance)} of rows like the"
                f" training data, with {training}. That share grows with the number of columns."
            )
        if gaps := unknown_bounds(tree):
            lines.append(f"Not stated in the rules, so not checked: {gaps}.")
        return lines

    def _interval_line(self) -> str:
        if self._tree.evidence.intervals is None:
            return f"There are no intervals: {_why_no_intervals(self._tree)}."
        words = f"lower and upper bound a {percent(COVERAGE)} prediction interval"
        if self._tree.evidence.intervals.counts:
            words += " (at least that: counts come in whole numbers)"
        if self._without_interval:
            rows = counted(self._without_interval, "row")
            words += f"; it is withheld on {rows} that nothing backs"
        return f"Intervals: {words}."

    def _unit_lines(self) -> list[str]:
        if (exposure := self._tree.roles.exposure) is None:
            return []
        name = written_name(exposure)
        if self._has_totals:
            return [f"Predictions are totals: rate x {name}. So are the line and the interval."]
        return [f"Predictions are rates per unit of {name}. The interval is for one such unit."]
