"""Each row's target, weight and status in SQL, as `data.outcomes` works them out in memory."""

from dataclasses import dataclass

import polars as pl

from plainleaf.data.dataset import Roles
from plainleaf.data.outcomes import LEAVE_OUT_UNEXPOSED, left_out_notices
from plainleaf.data.predictors import Predictor, Spelling
from plainleaf.engines.engine import Engine, Steps, double
from plainleaf.errors import PlainleafError
from plainleaf.tree.losses import Loss

USABLE, NO_TARGET, ZERO_WEIGHT, ZERO_EXPOSURE, UNEXPOSED_CLAIM, FIRST_FAULT = range(6)
IS_USABLE = f"status = {USABLE}"
_LARGEST = double(1.7976931348623157e308)
_NUMBERS = {"target": "t", "weights": "u", "exposure": "e", "offset": "o"}


@dataclass(frozen=True)
class RowTerms:
    """Adds the columns t, u, e and o for the target, weights, exposure and offset; and `status`."""

    engine: Engine
    roles: Roles
    loss: Loss
    no_exposure: str
    labels: tuple[str, ...]  # other columns that every usable row must fill

    @staticmethod
    def reading(
        engine: Engine, roles: Roles, loss: Loss, no_exposure: str, labels: tuple[str, ...]
    ) -> "RowTerms":
        """Also tells the engine how these columns are read from text."""
        for names, percent in (
            ((roles.target, roles.offset), roles.target_percent or "points"),
            ((roles.weights, roles.exposure), "fraction"),
        ):
            spelling = Spelling(percent=percent)
            engine.read_as(Predictor(name, spelling=spelling) for name in names if name)
        return RowTerms(engine, roles, loss, no_exposure, labels)

    @property
    def steps(self) -> Steps:
        numbers = {
            short: f"CAST({self.engine.alias(name)} AS DOUBLE)"
            for role, short in _NUMBERS.items()
            if (name := getattr(self.roles, role))
        }
        raw = {f"raw_{short}": sql for short, sql in numbers.items()}
        cases = " ".join(f"WHEN {test} THEN {status}" for test, status, _ in self._checks())
        status = f"CASE {cases} ELSE {USABLE} END"
        # Blanking the other rows keeps logarithms and divisions from failing on them.
        usable = {short: f"CASE WHEN {IS_USABLE} THEN raw_{short} END" for short in numbers}
        return [raw, {"status": status, "one": double(1)}, usable]

    @property
    def sums(self) -> dict[str, str]:
        """What `usable` needs."""
        return {"n": "one", "target_sum": "raw_t"} if self.roles.exposure else {"n": "one"}

    def usable(self, totals: pl.DataFrame) -> tuple[pl.DataFrame, int, list[str]]:
        """Of totals by status: those of usable rows, how many rows are left out, and why."""
        self.refuse_faults(totals["status"])
        rows = dict(totals.group_by("status").agg(pl.sum("n")).iter_rows())
        lost = 0.0
        if UNEXPOSED_CLAIM in rows:
            lost = float(totals.filter(status=UNEXPOSED_CLAIM)["target_sum"].sum())
        counts = [int(rows.get(status, 0)) for status in range(NO_TARGET, FIRST_FAULT)]
        notices = [*self.engine.notices, *left_out_notices(self.roles.target, counts, lost)]
        if USABLE not in rows:
            raise PlainleafError(" ".join(["The data has no usable rows.", *notices]))
        return totals.filter(status=USABLE), sum(counts), notices

    def refuse_faults(self, statuses: pl.Series) -> None:
        found = set(statuses.unique())
        for _, status, message in self._checks():
            if message and status in found:
                raise PlainleafError(message)

    def _checks(self) -> list[tuple[str, int, str]]:
        """The first test that holds gives a row its status. A message makes that a fault."""
        roles, loss = self.roles, self.loss
        checks = [("raw_t IS NULL", NO_TARGET, "")]

        def fault(test: str, name: str | None, problem: str) -> None:
            message = f"Column {name!r} {problem} Correct those rows, or filter them out."
            checks.append((test, FIRST_FAULT + len(checks), message))

        fault(f"ABS(raw_t) > {_LARGEST}", roles.target, "is infinite in some rows.")
        for name, x in ((roles.weights, "raw_u"), (roles.exposure, "raw_e")):
            if name:
                fault(f"{x} IS NULL", name, "is missing in some rows.")
                fault(f"{x} < 0 OR {x} > {_LARGEST}", name, "is negative or infinite in some rows.")
        if roles.weights:
            checks.append(("raw_u = 0", ZERO_WEIGHT, ""))
        if roles.exposure:
            refusal = (
                f"In some rows the exposure {roles.exposure!r} is zero, but {roles.target!r} is "
                f"not. {LEAVE_OUT_UNEXPOSED}"
            )
            checks.append(("raw_e = 0 AND raw_t = 0", ZERO_EXPOSURE, ""))
            checks.append(("raw_e = 0", UNEXPOSED_CLAIM, refusal * (self.no_exposure == "refuse")))
        if roles.offset:
            unknown = f"raw_o IS NULL OR ABS(raw_o) > {_LARGEST}"
            fault(unknown, roles.offset, "is missing or infinite in some rows.")
            if loss.link.is_log:
                fault("raw_o <= 0", roles.offset, "must be above 0, but in some rows is not.")
        if not loss.family.allows_negative:
            needs = f'has values that loss="{loss.name}" cannot use. It needs {loss.valid_targets}.'
            fault("raw_t < 0" if loss.family.allows_zero else "raw_t <= 0", roles.target, needs)
        for name in self.labels:
            fault(f"{self.engine.alias(name)} IS NULL", name, "is missing in some rows.")
        return checks


def product(*factors: str | None) -> str:
    """Of those factors that there are."""
    return " * ".join(sorted(filter(None, factors))) or "one"


def unit_deviance(loss: Loss, y: str, mean: str) -> str:
    """As `losses.unit_deviance`, for a mean above zero."""
    if loss.is_squared:
        return f"(({y} - {mean}) * ({y} - {mean}))"
    ratio, rest = f"({y} / {mean})", 2 - loss.power
    if loss.power == 2:
        return f"(2 * ({ratio} - 1 - LN({ratio})))"
    if loss.power == 1:
        return f"(2 * (CASE WHEN {y} > 0 THEN {y} * LN({ratio}) ELSE 0 END - {y} + {mean}))"
    shape = f"(POWER({ratio}, {double(rest)}) - 1 - {double(rest)} * ({ratio} - 1))"
    return f"({double(2 / (rest * (rest - 1)))} * POWER({mean}, {double(rest)}) * {shape})"
