"""The additive model's terms: whose effects it has, how finely, and where they may jump."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from plainleaf.arrays import Floats, Ints
from plainleaf.checks.interactions.additive import Additive
from plainleaf.checks.interactions.binned_columns import BinnedColumn
from plainleaf.tree.losses import Loss
from plainleaf.tree.regions import Constraint

_MOST_PIECES = 16
_MOST_EFFECTS = 50
_MOST_CELLS = 50_000_000  # in a design matrix, which bounds the rows used


@dataclass(frozen=True, eq=False)
class Plan:
    y: Floats
    weight: Floats
    loss: Loss
    groups: Ints | None
    jumps: dict[BinnedColumn, list[float]] = field(default_factory=dict)  # by each predictor in it
    pieces: int = 1  # of a number's broken line

    def _terms(self, rows: slice) -> Iterator[Floats]:
        for column, jumps in self.jumps.items():
            yield from column.effect_terms(rows, self.pieces, jumps)

    @property
    def size(self) -> int:
        return sum(column.term_count(self.pieces, jumps) for column, jumps in self.jumps.items())

    def affordable(self, rows: int) -> slice:
        return slice(min(rows, _MOST_CELLS // self.size))

    def fit(self, rows: slice, *more: Floats) -> Additive:
        y = self.y[rows]
        terms = np.fromiter(chain(self._terms(rows), more), (float, len(y)), self.size + len(more))
        groups = None if self.groups is None else self.groups[rows]
        return Additive(terms, y, self.weight[rows], self.loss, groups)

    def with_strongest(
        self, columns: list[BinnedColumn], rows: slice, budget: int, size: int
    ) -> "Plan":
        """Every predictor if `budget` terms allow, or else those that alone explain the most."""
        weight = self.weight[rows]
        score = weight * (self.y[rows] - np.average(self.y[rows], weights=weight))
        chosen: list[BinnedColumn] = []
        for column in sorted(columns, key=lambda own: -own.explained(rows, score, weight)):
            terms = len(column.distinct) if column.predictor.has_levels else 2
            if not chosen or (terms <= budget and len(chosen) < _MOST_EFFECTS):
                chosen.append(column)
                budget -= terms
        numbers = sum(not column.predictor.has_levels for column in chosen)
        pieces = min(2 + budget // (2 * numbers or 1), round((size / 2) ** (1 / 3)), _MOST_PIECES)
        return replace(self, jumps={c: [] for c in columns if c in chosen}, pieces=max(pieces, 1))

    def with_jumps(self, rows: slice) -> "Plan":
        """With the steps that the separate effects seem to have in these rows."""
        score, count = self.fit(rows).score, min(self.pieces // 4, 3)
        jumps = {own: own.find_jumps(rows, score, self.pieces, count) for own in self.jumps}
        return replace(self, jumps=jumps)

    def with_cuts(self, conditions: dict[BinnedColumn, Constraint]) -> "Plan":
        """With the effects of a pair to be tested, free to jump at its cuts."""
        jumps = dict(self.jumps)
        for column, condition in conditions.items():
            cuts = [condition.low] if math.isfinite(condition.low) else []
            jumps[column] = jumps.get(column, []) + cuts
        return replace(self, jumps=jumps)
