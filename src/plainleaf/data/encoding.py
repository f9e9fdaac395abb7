"""New data, encoded as an existing model's predictors were."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from plainleaf.arrays import Bools, Floats
from plainleaf.data.columns import Values
from plainleaf.data.containers import DictTable, Table, holds_floats, is_sequence
from plainleaf.data.frames import as_array_if_alike
from plainleaf.data.levels import level_codes
from plainleaf.data.matrix import first_infinity, side_by_side
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.data.tables import as_table
from plainleaf.data.text.cells import column_like
from plainleaf.errors import PlainleafError
from plainleaf.numbers import exact
from plainleaf.phrases import counted, listed


def encode(
    data: Any,
    predictors: Sequence[Predictor],
    needed: Collection[int] | None = None,
    *,
    allow_infinity: bool = False,
) -> Floats:
    """Rows by predictors. Those not in `needed` are NaN where they are absent or unreadable."""
    array = as_array_if_alike(data, predictors)
    if _is_encoded(array, predictors) and (allow_infinity or first_infinity(array) is None):
        return np.asarray(array, dtype=np.float64)
    table = as_table(data, [predictor.name for predictor in predictors])
    names = _matching_names(table, predictors)
    asked = range(len(predictors)) if needed is None else needed
    required = {position for position in asked if not predictors[position].was_empty}
    absent = [predictors[j].name for j in sorted(required) if names[j] is None]
    if absent:
        raise PlainleafError(
            f"The data lacks {counted(len(absent), 'column')} that the model needs: "
            f"{listed(absent, most=50)}. {table.hint_for(absent)}"
        )

    def encoded(position: int) -> Floats:
        try:
            if (name := names[position]) is not None:
                return _encode_column(table, name, predictors[position])
        except PlainleafError:
            if position in required:
                raise
        return np.full(len(table), np.nan)

    x = side_by_side(table.convert_each(encoded, range(len(names))), len(table))
    if not allow_infinity:
        refuse_infinity(table, [name or "" for name in names], x)
    return x


def numeric_column(data: Any, name_or_array: Any, role: str) -> Floats:
    """The target, weights or exposure, as one finite number or NaN a row.

    Weights and exposure may be neither missing nor negative.
    """
    table, name = role_source(as_table(data), name_or_array, role)
    values = role_values(table, name, role)
    if role in ("weights", "exposure"):
        refuse_missing_or_negative(table, name, role, values)
    return values


def role_source(table: Table, name_or_array: Any, role: str) -> tuple[Table, str]:
    """The table and column that hold a role. An array makes a table of its own."""
    if not is_sequence(name_or_array):
        if hasattr(name_or_array, "__array__") and not np.isscalar(name_or_array):
            return role_source(table, np.atleast_1d(np.asarray(name_or_array)), role)
        return table, table.require(str(name_or_array), f"{role} column")
    if len(name_or_array) != len(table):
        raise PlainleafError(
            f"`{role}` has {counted(len(name_or_array), 'value')}, but the data has "
            f"{counted(len(table), 'row')}. Give a column name, or one value a row."
        )
    return DictTable({role: name_or_array}), role


def role_values(table: Table, name: str, role: str) -> Floats:
    column = column_like(table, name, None, f"as the {role} must be")
    if column.kind is Kind.DATETIME:
        raise PlainleafError(f"The {role} must be numbers, but {name!r} holds dates.")
    refuse_infinity(table, [name], column.floats[:, np.newaxis])
    return column.floats


def refuse_missing_or_negative(
    table: Table, name: str, role: str, values: Floats, among: Bools | None = None
) -> None:
    """Missing values count only `among` some rows; a negative one is wrong anywhere."""
    wrong = ~(values >= 0) if among is None else (values < 0) | (np.isnan(values) & among)
    if wrong.any():
        row = int(wrong.argmax())
        found = "missing" if np.isnan(values[row]) else f"negative ({exact(values[row])})"
        raise table.error_at(
            name, row, f"the value is {found}. The {role} must be zero or more in every row."
        )


def refuse_infinity(table: Table, names: Sequence[str], x: Floats) -> None:
    if (index := first_infinity(x)) is not None:
        row, name = index[0], names[index[1]]
        raise table.error_at(
            name,
            row,
            "the value is infinite. Replace infinity with a number, or leave the cell empty.",
        )


def in_units_of(kind: Kind, column: Values) -> Floats:
    return column.days if kind is Kind.DATE else column.floats


def _is_encoded(data: Any, predictors: Sequence[Predictor]) -> bool:
    if not holds_floats(data) or data.shape[1:] != (len(predictors),):
        return False
    numeric = Kind.NUMERIC
    return all(
        predictor.kind is numeric and not predictor.spelling.missing for predictor in predictors
    )


def _matching_names(table: Table, predictors: Sequence[Predictor]) -> list[str | None]:
    """Each predictor's column. One named exactly as a predictor stands in for no other."""
    own = {predictor.name for predictor in predictors}
    found = [table.find(predictor.name) for predictor in predictors]
    return [
        None if name != predictor.name and name in own else name
        for name, predictor in zip(found, predictors, strict=True)
    ]


def _encode_column(table: Table, name: str, predictor: Predictor) -> Floats:
    if predictor.has_levels:
        return level_codes(
            table, name, table.labels(name).without(predictor.spelling.missing), predictor.levels
        )
    column = column_like(table, name, predictor, "as this column was in training")
    if column.kind is Kind.DATETIME and predictor.kind in (Kind.NUMERIC, Kind.BOOLEAN):
        wrong = ~np.isnan(column.floats)
    elif predictor.kind is Kind.BOOLEAN:
        wrong = ~np.isnan(column.floats) & (column.floats != 0) & (column.floats != 1)
    else:
        return in_units_of(predictor.kind, column)
    if wrong.any():
        row = int(wrong.argmax())
        held = "numbers" if predictor.kind is Kind.NUMERIC else "true or false"
        raise table.error_at(
            name, row, f"found {table.cell(name, row)}, but in training this column held {held}."
        )
    return column.floats
