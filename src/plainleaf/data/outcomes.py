"""Everything about the rows but their predictors, and which rows that leaves usable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from plainleaf.arrays import Bools, Floats, Ints
from plainleaf.data.containers import Table
from plainleaf.data.dataset import Dataset, Roles
from plainleaf.data.predictors import Predictor, Spelling
from plainleaf.data.roles import RoleColumn, role_column
from plainleaf.errors import PlainleafError
from plainleaf.numbers import exact
from plainleaf.phrases import counted

Orders = Mapping[str, Sequence[Any] | None]  # declared categories, with their order if any
LEAVE_OUT_UNEXPOSED = (
    "Correct the exposure, or leave such rows out with --no-exposure leave_out "
    '(no_exposure="leave_out" in Python).'
)


@dataclass(frozen=True, eq=False)
class Outcomes:
    without_predictors: Dataset
    kept: Bools
    columns: dict[str, str]  # the role of each column of the table that has one

    @property
    def rows(self) -> Ints | None:
        """The usable rows, if any is not."""
        return self.without_predictors.source_rows

    def usable(self, values: Floats) -> Floats:
        return values if self.rows is None else values[self.rows]

    def dataset(
        self, predictors: tuple[Predictor, ...], x: Floats, notices: tuple[str, ...] = ()
    ) -> Dataset:
        rest = self.without_predictors
        return replace(rest, predictors=predictors, x=x, notices=rest.notices + notices)


def read_outcomes(
    table: Table,
    target: Any,
    weights: Any,
    exposure: Any,
    *,
    no_exposure: str = "refuse",
    orders: Orders | None = None,
    trained: Spelling | None = None,
    **other_roles: Any,
) -> Outcomes:
    """`trained` is how a model's target was spelled. `other_roles`: offset, groups, forward_by."""
    if not len(table):
        raise PlainleafError("The data has no rows.")
    if target is None:
        raise PlainleafError("Give a target: the name of a column, or one number a row.")
    if no_exposure not in ("refuse", "leave_out"):
        raise PlainleafError(f"no_exposure must be 'refuse' or 'leave_out', not {no_exposure!r}.")
    given = {"target": target, "weights": weights, "exposure": exposure} | other_roles
    found = {
        role: role_column(table, each, role) for role, each in given.items() if each is not None
    }
    names = {role: _name(table, column, given[role]) for role, column in found.items()}
    for role, name in names.items():
        if role != "target" and name == names["target"]:
            raise PlainleafError(f"{name!r} cannot be both the target and the {role} column.")

    response = found["target"].numbers(trained)
    values = {"target": response.floats}
    kept, notices = _usable_rows(found, values, names["target"], no_exposure)
    if "offset" in found:
        values["offset"] = found["offset"].complete_numbers(kept)
    if "groups" in found:
        values["groups"] = found["groups"].group_codes(kept)
    if "forward_by" in found:
        values["time"] = found["forward_by"].times(kept, (orders or {}).get(names["forward_by"]))
    rows = np.flatnonzero(kept) if notices else None
    values = {
        role: np.ascontiguousarray(each if rows is None else each[rows])
        for role, each in values.items()
    }
    y, weight, amount = values["target"], values.get("weights"), values.get("exposure")
    if amount is not None:
        y, weight = y / amount, amount if weight is None else weight * amount
    without_predictors = Dataset(
        predictors=(),
        x=np.empty((len(y), 0)),
        y=y,
        weight=weight,
        exposure=amount,
        roles=Roles(**names, target_percent=response.spelling.percent),
        source_rows=rows,
        rows_left_out=len(table) - len(y),
        notices=(*table.notices, *notices),
        offset=values.get("offset"),
        groups=values["groups"].astype(np.int64) if "groups" in values else None,
        time=values.get("time"),
    )
    return Outcomes(
        without_predictors,
        kept,
        {each.name: role for role, each in found.items() if each.table is table},
    )


def _name(table: Table, column: RoleColumn, given: Any) -> str:
    if column.table is table:
        return column.name
    name = column.role
    if column.role == "target":
        own = next(iter(getattr(given, "columns", ())), None) or getattr(given, "name", None)
        name = own if own and isinstance(own, str) else Roles.target
    while name in table.names:
        name += "_"
    return name


def _usable_rows(
    found: dict[str, RoleColumn], values: dict[str, Floats], target: str, no_exposure: str
) -> tuple[Bools, list[str]]:
    """The rows to keep, and notices about the others. Adds weights and exposure to `values`."""
    y = values["target"]
    kept = has_target = ~np.isnan(y)
    if not kept.any():
        raise PlainleafError(f"No usable rows: the target {target!r} is missing in every row.")
    counts, lost = [np.count_nonzero(~kept), 0, 0, 0], 0.0
    for role in ("weights", "exposure"):
        if role not in found:
            continue
        values[role] = found[role].complete_numbers(has_target)
        zero = kept & (values[role] == 0)
        kept = kept & ~zero
        if role == "weights":
            counts[1] = np.count_nonzero(zero)
        else:
            claims = zero & (y != 0)
            if claims.any() and no_exposure == "refuse":
                raise _claim_without_exposure(found[role], claims, y, target)
            counts[2:] = np.count_nonzero(zero & ~claims), np.count_nonzero(claims)
            lost = y[claims].sum()
        if not kept.any():
            raise PlainleafError(
                f"No usable rows: all values of the {role} ({found[role].name!r}) are zero."
            )
    return kept, left_out_notices(target, counts, lost)


def left_out_notices(target: str, counts: Sequence[Any], lost: float) -> list[str]:
    reasons = (
        f"with no value of {target!r}",
        "with zero weight",
        "with zero exposure and zero target",
        f"with zero exposure, where {target!r} adds up to {lost:,.12g}",
    )
    return [
        f"Left out {counted(n, 'row')} {why}." for why, n in zip(reasons, counts, strict=True) if n
    ]


def _claim_without_exposure(
    exposure: RoleColumn, claims: Bools, y: Floats, target: str
) -> PlainleafError:
    row = int(claims.argmax())
    return exposure.table.error_at(
        exposure.name,
        row,
        f"the exposure is zero, but {target!r} is {exact(y[row])}. The data has "
        f"{counted(int(claims.sum()), 'such row')}. {LEAVE_OUT_UNEXPOSED}",
    )
