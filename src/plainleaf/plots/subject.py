"""What a figure is drawn from: a tree, perhaps its rows, and the names that the user gave."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from plainleaf.arrays import Floats, Indices
from plainleaf.data.dataset import Dataset
from plainleaf.data.encoding import encode
from plainleaf.data.tables import Table
from plainleaf.errors import PlainleafError
from plainleaf.phrases import listed
from plainleaf.plots import slices
from plainleaf.plots.canvas import Frame
from plainleaf.prediction import table_for
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree

if TYPE_CHECKING:
    from plainleaf.checks.score.score_record import Scorecard
    from plainleaf.checks.stability.results import Stability


@dataclass(frozen=True, eq=False)
class Subject:
    tree: Tree
    data: Dataset | None = None
    table: Table | None = None  # what `data` was read from, with all its columns
    target: Any = None  # as the user gave it
    frame: Frame = field(default_factory=Frame)
    split_notes: Mapping[int, str] = field(default_factory=dict)  # by node, counted from 0
    scorecard: "Scorecard | None" = None  # of `table`, if it has been worked out already
    stability: "Stability | None" = None  # likewise

    @property
    def always_binned(self) -> bool:
        """A page is passed on, so no mark in its figures may be a single row."""
        return self.frame.on_page

    @cached_property
    def leaf_of_row(self) -> Indices | None:
        return None if self.data is None else find_leaves(self.tree.splits, self.data.x)

    @cached_property
    def typical_row(self) -> Floats:
        return slices.typical_row(self.tree, self.data)

    @cached_property
    def fills_other_leaves(self) -> bool:
        """Whether some leaf is known to have had another number of rows in training."""
        stats, leaves = self.tree.evidence.stats, self.tree.splits.leaves
        if stats is None or self.leaf_of_row is None:
            return False
        counts = np.bincount(self.leaf_of_row, minlength=len(stats.n))
        return bool((np.abs(counts - stats.n)[leaves] > 0).any())

    @cached_property
    def has_training_rows(self) -> bool:
        """Whether the leaves' values were worked out from these very rows."""
        tree, data, stats = self.tree, self.data, self.tree.evidence.stats
        if not data or stats is None or stats.n[0] != len(data) or self.fills_other_leaves:
            return False
        leaves = tree.splits.leaves
        if tree.provenance.origin == "typed":  # stated values owe nothing to the rows
            return np.allclose(tree.value[leaves], stats.mean[leaves], atol=0, equal_nan=True)
        gap = abs(np.average(data.y, weights=data.weight) - stats.mean[0])
        return bool(tree.provenance.rows_capped or gap <= 1e-9 * np.abs(data.y).max())

    @property
    def has_noisy_rows(self) -> bool:
        """Whether single rows say too little to draw: they are rates, or mostly zeros."""
        loss = self.tree.loss
        return self.tree.has_rates or (loss.link.is_log and loss.family.allows_zero)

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

    def one_row(self, row: Any, also_needed: Collection[int] = ()) -> Floats:
        """A user's row, encoded as `predict` would. Predictors that play no part may be absent."""
        table = table_for(self.tree, np.atleast_2d(row) if isinstance(row, np.ndarray) else row)
        if len(table) != 1:
            raise PlainleafError(f"row takes one row, such as row={{'x': 95}}, not {len(table):,}.")
        encoded: Floats = encode(table, self.tree.predictors, {*self.tree.used, *also_needed})[0]
        return encoded

    def held_at(self, at: Any, row: Any, free: Collection[int]) -> Floats:
        """What a slice holds the other predictors at: the row's values, or typical ones."""
        if row is None:
            return self.row_at({} if at is None else at)
        if at is not None:
            raise PlainleafError("Give row or at, not both: each fixes the other predictors.")
        return self.one_row(row, free)

    def require_showable(self, name: str) -> None:
        """A figure that is passed on names only levels that the tree's rules could name."""
        used = {self.tree.predictors[j].name for j in self.tree.used}
        if self.always_binned and name not in used:
            raise PlainleafError(f"The tree does not use {name!r}, so its levels are not shown.")
