"""A column that plays a role, such as the target, given by name or as one value a row."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from plainleaf.arrays import Bools, Floats
from plainleaf.data.columns import Column, Labels, Origin, Values, number_or_nan, text_of
from plainleaf.data.containers import DictTable, Table, is_sequence, library_of
from plainleaf.data.files.batches import FileTable
from plainleaf.data.levels import level_codes, levels_in
from plainleaf.data.matrix import refuse_infinity
from plainleaf.data.predictors import NEW_LEVEL, Kind, Predictor, Spelling
from plainleaf.data.text.cells import category_labels, column_like, typed_column
from plainleaf.errors import PlainleafError
from plainleaf.numbers import exact
from plainleaf.phrases import counted

_NO_CLASSIFICATION = (
    "plainleaf predicts numbers: classification is not supported. To predict a share, "
    "write the target as 0 and 1."
)


@dataclass(frozen=True)
class RoleColumn:
    role: str
    table: Table  # values given apart from the data make a table of their own
    name: str

    def numbers(self, trained: Spelling | None = None) -> Values:
        """One finite number or NaN a row."""
        if self.role in ("weights", "exposure"):
            trained = Spelling(percent="fraction")  # 50% is a half, in text as in a workbook
        like = None if trained is None else Predictor(self.name, spelling=trained)
        advice = _NO_CLASSIFICATION if self.role == "target" else ""
        column = column_like(self.table, self.name, like, f"as the {self.role} must be", advice)
        if column.kind is Kind.DATETIME:
            raise PlainleafError(f"The {self.role} must be numbers, but {self.name!r} holds dates.")
        refuse_infinity(self.table, [self.name], column.floats[:, np.newaxis])
        return column

    def complete_numbers(self, needed: Bools) -> Floats:
        """Weights, exposure or an offset. Only an offset may be negative."""
        values = self.numbers().floats
        self._refuse(np.isnan(values) & needed, "the value is missing")
        if self.role != "offset" and (negative := values < 0).any():
            self._refuse(negative, f"the value is negative ({exact(values[negative.argmax()])})")
        return values

    def group_codes(self, needed: Bools) -> Floats:
        """Numbers sort by value even as text, so that a file and a frame give the same codes."""
        column = category_labels(self.table, self.name)
        levels = levels_in(column.take(np.flatnonzero(needed)))
        by_value = np.argsort([number_or_nan(level) for level in levels], kind="stable")
        codes = level_codes(self.table, self.name, column, [levels[k] for k in by_value])
        self._refuse(np.isnan(codes) & needed, "the label is missing")
        return codes

    def times(self, needed: Bools, order: Sequence[Any] | None) -> Floats:
        """Numbers, dates, or positions among ordered categories."""
        column = typed_column(self.table, self.name)
        if order is None and isinstance(column, Labels) and column.origin is Origin.ORDERED:
            order = column.labels
        if order is not None:
            levels = [str(text_of(level)) for level in order]
            values = level_codes(self.table, self.name, column.labelled(), levels)
            self._refuse((values == NEW_LEVEL) & needed, "the value is not in the order given")
        elif isinstance(column, Values):
            values = column.floats
        else:
            why = "and forward_by needs numbers, dates or ordered categories"
            values = column_like(self.table, self.name, Predictor("", Kind.DATETIME), why).floats
        self._refuse(np.isnan(values) & needed, "the value is missing")
        return values

    def _refuse(self, wrong: Bools, problem: str) -> None:
        if wrong.any():
            wanted = "zero or more" if self.role in ("weights", "exposure") else "a value"
            advice = f"As `{self.role}`, this column needs {wanted} in every row."
            raise self.table.error_at(self.name, int(wrong.argmax()), f"{problem}. {advice}")


def role_column(table: Table, given: Any, role: str) -> RoleColumn:
    if not is_sequence(given):
        if hasattr(given, "__array__") and not np.isscalar(given):
            return role_column(table, np.atleast_1d(np.asarray(given)), role)
        return RoleColumn(role, table, table.require(str(given), f"{role} column"))
    if len(given) != len(table):
        raise PlainleafError(
            f"`{role}` has {counted(len(given), 'value')}, but the data has "
            f"{counted(len(table), 'row')}. Give a column name, or one value a row."
        )
    index = table.index
    if isinstance(table, FileTable) and library_of(given) == "pandas":
        index = sys.modules["pandas"].RangeIndex(len(table))  # as read_csv would number the rows
    apart = DictTable({role: given}, index)
    # frame["price"] beside a frame that still holds it means that column, not a second one.
    name = getattr(given, "name", None)
    if (
        isinstance(name, str)
        and name in table.names
        and _same(table.column(name), apart.column(role))
    ):
        return RoleColumn(role, table, name)
    return RoleColumn(role, apart, role)


def _same(first: Column, second: Column) -> bool:
    if isinstance(first, Values) and isinstance(second, Values):
        return np.array_equal(first.floats, second.floats, equal_nan=True)
    return first.labelled().texts() == second.labelled().texts()
