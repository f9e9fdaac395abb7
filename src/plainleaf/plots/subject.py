"""What a figure is drawn from: a tree, perhaps its rows, and the names that the user gave."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from plainleaf.arrays import Floats, Indices
from plainleaf.data.dataset import Dataset
from plainleaf.data.encoding import encode
from plainleaf.errors import PlainleafError
from plainleaf.phrases import listed
from plainleaf.plots import slices
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree


@dataclass(frozen=True, eq=False)
class Subject:
    tree: Tree
    data: Dataset | None = None
    always_binned: bool = False  # the figure will be passed on, so no mark may be a row

    @cached_property
    def leaf_of_row(self) -> Indices | None:
        return None if self.data is None else find_leaves(self.tree.splits, self.data.x)

    @cached_property
    def typical_row(self) -> Floats:
        return slices.typical_row(self.tree, self.data)

    def position(self, name: object) -> int:
        names = [predictor.name for predictor in self.tree.predictors]
        if str(name) not in names:
            raise PlainleafError(f"The model has no predictor {name!r}. It has {listed(names)}.")
        return names.index(str(name))

    def row_at(self, at: Any) -> Floats:
        """The typical row, with the values in `at` in place of its own."""
        if not isinstance(at, Mapping):
            raise PlainleafError('at takes one value for each name, such as at={"z": 3}.')
        row, given = self.typical_row.copy(), [self.position(name) for name in at]
        if given:
            predictors = [self.tree.predictors[j] for j in given]
            row[given] = encode({str(name): [value] for name, value in at.items()}, predictors)[0]
        return row
