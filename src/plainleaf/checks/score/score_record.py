"""What `Model.score` returns."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from plainleaf.wording.document import as_plain_data
from plainleaf.wording.results import Result


@dataclass(frozen=True, eq=False)
class Scorecard(Result):
    """A tree and its rivals, scored on the same rows. `card["rmse"]` is a column of `table`.

    In `lift`, `double_lift` and `by`, a row is a bin. Its `actual` (with `lower` and `upper`) and
    `expected` are means per unit of `weight`.
    """

    table: pl.DataFrame  # a row a model
    differences: pl.DataFrame  # each rival's measures less the tree's, with 95% intervals
    lift: pl.DataFrame
    double_lift: dict[str, pl.DataFrame]  # by rival
    by: dict[str, pl.DataFrame]  # by column
    rows: int
    groups: int | None  # how many, if the intervals go by group
    notices: tuple[str, ...]

    def __getitem__(self, name: str) -> Any:
        return self.table[name] if name in self.table.columns else super().__getitem__(name)

    def to_dict(self) -> Any:
        """The figures as plain lists and dicts. What is unknown is None."""
        tables = {
            "table": self.table.to_dicts(),
            "differences": self.differences.to_dicts(),
            "lift": self.lift.to_dicts(),
            "double_lift": {name: own.to_dicts() for name, own in self.double_lift.items()},
            "by": {name: own.to_dicts() for name, own in self.by.items()},
        }
        counts = {"rows": self.rows, "groups": self.groups, "notices": self.notices}
        return as_plain_data(tables | counts)
