"""New data, encoded as an existing model's predictors were."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.data.columns import Values
from plainleaf.data.containers import Table, holds_floats
from plainleaf.data.frames import as_array_if_alike
from plainleaf.data.levels import level_codes
from plainleaf.data.matrix import empty_matrix, first_infinity, refuse_infinity, side_by_side
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.data.roles import role_column
from plainleaf.data.tables import as_table
from plainleaf.data.text.cells import column_like
from plainleaf.errors import PlainleafError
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

    x = empty_matrix(len(table), len(names))

    def encoded(position: int) -> Floats:
        try:
            if (name := names[position]) is not None:
                return _encode_column(table, name, predictors[position], x[:, position])
        except PlainleafError:
            if position in required:
                raise
        return np.full(len(table), np.nan)

    x = side_by_side(table.convert_each(encoded, range(len(names))), x)
    if not allow_infinity:
        refuse_infinity(table, [name or "" for name in names], x)
    return x


def numeric_column(data: Any, name_or_array: Any, role: str) -> Floats:
    """The target, weights, exposure or offset. Only the target may be missing."""
    table = as_table(data)
    column = role_column(table, name_or_array, role)
    if role in ("weights", "exposure", "offset"):
        return column.complete_numbers(np.ones(len(table), dtype=bool))
    return column.numbers().floats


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


def _encode_column(table: Table, name: str, predictor: Predictor, out: Floats) -> Floats:
    if predictor.has_levels:
        labels = table.labels(name).without(predictor.spelling.missing)
        codes = level_codes(table, name, labels, predictor.levels, out)
        level = predictor.spelling.blank_level
        if level in predictor.levels and table.erases_marks and level not in labels.labels:
            codes[np.isnan(codes)] = predictor.levels.index(level)
        return codes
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
