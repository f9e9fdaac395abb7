"""The one encoded form of a user's data."""

from dataclasses import dataclass, field, replace

import numpy as np

from plainleaf.arrays import Array, Floats, Ints
from plainleaf.data.predictors import Predictor

_PER_ROW = ("x", "y", "weight", "exposure", "offset", "groups", "time")
_PER_CELL = ("count", "squares", "deviance")


@dataclass(frozen=True)
class Roles:
    """The columns that are not predictors. One given as an array is named after its role."""

    target: str = "y"
    weights: str | None = None
    exposure: str | None = None
    offset: str | None = None
    groups: str | None = None
    forward_by: str | None = None
    target_percent: str | None = field(default=None, compare=False)  # as in Spelling


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows that have a target and a positive weight. The arrays may be the user's: never write.

    With exposure, `y` is the target per unit of exposure and `weight` is the row's weight times
    its exposure, so that every weighted mean is a rate.
    """

    predictors: tuple[Predictor, ...]
    x: Floats  # rows by predictors, in any memory layout
    y: Floats
    weight: Floats | None = None
    exposure: Floats | None = None
    roles: Roles = Roles()
    source_rows: Ints | None = None  # each row's position in the input, if any was left out
    rows_left_out: int = 0
    notices: tuple[str, ...] = ()  # one sentence for each kind of row or column left out
    offset: Floats | None = None  # another model's prediction of the target itself, as given
    groups: Ints | None = None  # numbered from 0 by sorted label; `take` may leave gaps
    time: Floats | None = None  # the order of the rows, from `forward_by`
    # An entry may be a cell of rows with the same x. It has their mean `y` and total `weight`.
    count: Floats | None = None  # the rows in each cell
    squares: Floats | None = None  # their weighted sum of squares about the cell's mean
    deviance: Floats | None = None  # their deviance about it

    def __len__(self) -> int:
        return len(self.y)

    @property
    def rows(self) -> int:
        """How many rows the entries stand for."""
        return len(self) if self.count is None else int(self.count.sum())

    @property
    def weight_or_ones(self) -> Floats:
        return np.ones(len(self)) if self.weight is None else self.weight

    def row_number(self, row: int) -> int:
        """The row's number in the user's input, counting data rows from 1."""
        return 1 + int(row if self.source_rows is None else self.source_rows[row])

    def take(self, rows: Array) -> "Dataset":
        """The rows picked by a mask or by positions."""
        source_rows = np.arange(len(self)) if self.source_rows is None else self.source_rows
        per_row = {name: getattr(self, name) for name in _PER_ROW + _PER_CELL}
        taken = {name: values[rows] for name, values in per_row.items() if values is not None}
        return replace(self, **taken, source_rows=source_rows[rows])
