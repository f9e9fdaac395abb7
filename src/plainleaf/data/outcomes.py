"""The target, weights and exposure, and the rows that they leave usable."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from plainleaf.arrays import Bools, Floats, Ints
from plainleaf.data.containers import Table
from plainleaf.data.dataset import Dataset, Roles
from plainleaf.data.encoding import refuse_missing_or_negative, role_source, role_values
from plainleaf.data.predictors import Predictor
from plainleaf.errors import PlainleafError
from plainleaf.numbers import exact
from plainleaf.phrases import counted


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A Dataset's fields apart from its predictors."""

    y: Floats
    weight: Floats | None
    exposure: Floats | None
    roles: Roles
    columns: dict[str, str]  # the role of each column of the table that has one
    rows: Ints | None  # the usable rows, if any is not
    rows_left_out: int
    notices: tuple[str, ...]

    def usable(self, values: Floats) -> Floats:
        return values if self.rows is None else values[self.rows]

    def dataset(
        self, predictors: tuple[Predictor, ...], x: Floats, notices: tuple[str, ...] = ()
    ) -> Dataset:
        return Dataset(
            predictors,
            x,
            self.y,
            self.weight,
            self.exposure,
            self.roles,
            self.rows,
            self.rows_left_out,
            self.notices + notices,
        )


@dataclass(frozen=True, eq=False)
class _Role:
    table: Table
    column: str
    values: Floats


def read_outcomes(table: Table, target: Any, weights: Any, exposure: Any) -> Outcomes:
    if not len(table):
        raise PlainleafError("The data has no rows.")
    if target is None:
        raise PlainleafError("Give a target: the name of a column, or one number a row.")
    given = {"target": target, "weights": weights, "exposure": exposure}
    found = {role: _read(table, each, role) for role, each in given.items() if each is not None}
    names = {role: _name(table, each, role) for role, each in found.items()}
    if list(names.values()).count(names["target"]) > 1:
        raise PlainleafError(f"{names['target']!r} cannot be the target and weights or exposure.")

    kept, notices = _usable_rows(found, names["target"])
    rows = np.flatnonzero(kept) if notices else None
    values = {
        role: np.ascontiguousarray(each.values if rows is None else each.values[rows])
        for role, each in found.items()
    }
    y, weight, amount = values["target"], values.get("weights"), values.get("exposure")
    if amount is not None:
        y, weight = y / amount, amount if weight is None else weight * amount
    columns = {each.column: role for role, each in found.items() if each.table is table}
    left_out = len(table) - len(y)
    return Outcomes(
        y, weight, amount, Roles(**names), columns, rows, left_out, (*table.notices, *notices)
    )


def _read(table: Table, given: Any, role: str) -> _Role:
    source, column = role_source(table, given, role)
    found = _Role(source, column, role_values(source, column, role))
    # frame["price"] beside a frame that still holds it means that column, not a second one.
    name = getattr(given, "name", None)
    if source is not table and isinstance(name, str) and name in table.names:
        own = getattr(table.column(name), "floats", None)
        if own is not None and np.array_equal(own, found.values, equal_nan=True):
            return _Role(table, name, found.values)
    return found


def _name(table: Table, found: _Role, role: str) -> str:
    if found.table is table:
        return found.column
    name = Roles.target if role == "target" else role
    while name in table.names:
        name += "_"
    return name


def _usable_rows(found: dict[str, _Role], target: str) -> tuple[Bools, list[str]]:
    y = found["target"].values
    kept = has_target = ~np.isnan(y)
    left_out = {f"with no value of {target!r}": len(y) - np.count_nonzero(kept)}
    if not kept.any():
        raise PlainleafError(f"No usable rows: the target {target!r} is missing in every row.")
    for role, reason in (("weights", "zero weight"), ("exposure", "zero exposure and zero target")):
        if role not in found:
            continue
        each = found[role]
        refuse_missing_or_negative(each.table, each.column, role, each.values, has_target)
        zero = kept & (each.values == 0)
        if role == "exposure" and (wrong := zero & (y != 0)).any():
            row = int(wrong.argmax())
            raise each.table.error_at(
                each.column,
                row,
                f"the exposure is "
                f"zero, but {target!r} is {exact(y[row])}. Correct the row or remove it.",
            )
        kept = kept & ~zero
        left_out[f"with {reason}"] = np.count_nonzero(zero)
        if not kept.any():
            raise PlainleafError(
                f"No usable rows: all values of the {role} ({each.column!r}) are zero."
            )
    return kept, [f"Left out {counted(int(n), 'row')} {why}." for why, n in left_out.items() if n]
