"""The verdicts of many rows, counted and put in words."""

from typing import TYPE_CHECKING, Any

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.checks.support.reasons import unknown_bounds, why_no_intervals
from plainleaf.checks.support.verdicts import ALARMS, TIERS, Support, chance_of_alarm
from plainleaf.evidence.intervals import COVERAGE
from plainleaf.numbers import percent
from plainleaf.phrases import counted
from plainleaf.tree.tree import Tree
from plainleaf.wording.model_kinds import words_for
from plainleaf.wording.notation import written_name

if TYPE_CHECKING:
    import polars as pl


class AuditSummary:
    """Counts of verdicts, added up a batch at a time."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._rows = dict.fromkeys(TIERS, 0)
        self._exposure = dict.fromkeys(TIERS, 0.0)
        self._without_interval = 0
        self._has_totals = False

    def add(self, frame: "pl.DataFrame", exposure: Floats | None = None) -> None:
        """`frame` is an audit, and `exposure` is its rows', if its predictions are totals."""
        for tier in TIERS:
            has_tier = (frame["support"] == tier.value).to_numpy()
            self._rows[tier] += int(np.count_nonzero(has_tier))
            self._exposure[tier] += 0.0 if exposure is None else float(exposure[has_tier].sum())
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
        roles = self._tree.roles
        return {
            "rows": self.rows,
            "support": {tier.value: count for tier, count in self._rows.items()},
            "alarms": self.alarms,
            "alarm_share": self.alarms / self.rows if self.rows else None,
            "alarm_share_by_chance": chance,
            "alarm_share_of_exposure": alarmed_exposure / exposure if exposure else None,
            "without_interval": self._without_interval,
            "predictions": kind if roles.exposure and not roles.offset else "values",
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
            (tier.value, f"{count:,}", percent(count / self.rows), _meaning(tier))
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
            return f"There are no intervals: {why_no_intervals(self._tree)}."
        words = f"the columns lower and upper give a {percent(COVERAGE)} prediction interval"
        if self._tree.evidence.intervals.counts:
            words += " (or more, since counts are whole numbers)"
        if self._without_interval:
            rows = counted(self._without_interval, "row")
            words += f". It is left blank on {rows}, and the reason column says why"
        return f"Intervals: {words}."

    def _unit_lines(self) -> list[str]:
        roles, words = self._tree.roles, words_for(self._tree)
        if roles.offset is not None:
            return [words.meaning]
        if roles.exposure is None:
            return []
        name = written_name(roles.exposure)
        if self._has_totals:
            return [
                f"Predictions are totals: {words.value} x {name}. So are the line and interval."
            ]
        unit = "claim" if words.kind == "severity" else f"unit of {name}"
        return [f"Predictions, the line and the interval are for one {unit}."]


def _meaning(tier: Support) -> str:
    return f"alarm: {tier.meaning}" if tier.is_alarm else tier.meaning
