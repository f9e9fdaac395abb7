"""pandas, Polars and Arrow data frames as tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from plainleaf.data.columns import Column
from plainleaf.data.containers import Table, library_of
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.data.series import CONVERTERS
from plainleaf.threads import thread_count

_LIGHT_WORK = 4  # a cell costs so little to convert that only many are worth a thread
_SMALL_FRAME = 500_000  # cells


class FrameTable(Table):
    """A pandas or Polars data frame, or an Arrow table or record batch."""

    def __init__(self, frame: Any) -> None:
        self.frame, self.library = frame, library_of(frame)
        self._keys = list(frame.column_names if self.library == "pyarrow" else frame.columns)
        super().__init__(self._keys, len(frame))
        self.erases_marks = self.library == "pandas"
        self.index = getattr(frame, "index", None)
        self.threads = thread_count(len(frame) * len(self._keys) / _LIGHT_WORK)

    def _column_at(self, position: int) -> Column:
        return CONVERTERS[self.library](self.names[position], self.frame[self._keys[position]])


def as_array_if_alike(data: Any, predictors: Sequence[Predictor]) -> Any:
    """A small frame of just these numeric columns, as an array; anything else as it is.

    Fetching its columns one by one would take longer than the whole prediction.
    """
    library = library_of(data) if type(data).__name__ == "DataFrame" else None
    if library not in ("pandas", "polars") or len(data) * len(predictors) > _SMALL_FRAME:
        return data
    names = [predictor.name for predictor in predictors if predictor.kind is Kind.NUMERIC]
    if len(names) < len(predictors) or np.asarray(data.columns, object).tolist() != names:
        return data
    if library == "polars" and not all(kind.is_numeric() for kind in set(data.dtypes)):
        return data  # it would turn dates into numbers
    cells = data.to_numpy()
    return np.asarray(cells, float) if cells.dtype.kind in "fiu" else data
