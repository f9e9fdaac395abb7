"""The search: for each pair, the two conditions under which the additive model fits worst."""

import math
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats
from plainleaf.checks.interactions.additive import Additive
from plainleaf.checks.interactions.binned_columns import BinnedColumn
from plainleaf.tree.regions import Constraint

SHORTLIST = 300  # pairs searched in full; of more, those that look best on a coarse grid
_ALTERNATIONS = 2
_SMALL_TABLE = 6  # degrees of freedom; past this, the best corner is the sharper test
_FEWEST_IN_CELL = 4

# A cell's sums: its rows, working weight, score, and squared score.
_ROWS, _WEIGHT, _SCORE, _SQUARES = range(4)


@dataclass(frozen=True, eq=False)
class PairCandidate:
    columns: tuple[BinnedColumn, BinnedColumn]
    conditions: tuple[Constraint, Constraint]
    choices: tuple[float, float]  # how many conditions each was picked from
    promise: float  # a chi-squared figure, less what so many choices give by chance

    def indicators(self, rows: slice) -> list[Floats]:
        pairs = zip(self.columns, self.conditions, strict=True)
        return [condition.admits(column.values[rows]).astype(float) for column, condition in pairs]

    def trend_term(self, rows: slice) -> Floats:
        """The product, with each number itself in place of its condition."""
        sides = zip(self.columns, self.indicators(rows), strict=True)
        first, second = (own.trend(rows) if own.has_trend else side for own, side in sides)
        return first * second

    @property
    def trend_choices(self) -> float:
        sides = zip(self.columns, self.choices, strict=True)
        return math.prod(choices for column, choices in sides if not column.has_trend)

    def table_terms(self, rows: slice) -> Floats | None:
        """A term for each cell, if the two predictors make a small and well-filled table."""
        a, b = self.columns
        down, across = (len(own.distinct) + own.has_missing for own in self.columns)
        if (down - 1) * (across - 1) > _SMALL_TABLE:
            return None
        cell = a.bins[rows] * (len(b.tops) + 1) + b.bins[rows]
        cells, counts = np.unique(cell, return_counts=True)
        return 1.0 * (cell == cells[:, np.newaxis]) if counts.min() >= _FEWEST_IN_CELL else None

    def whole_interaction(self, rows: slice) -> Floats:
        """Terms for this corner, and for the rough shape of any other interplay of the pair."""
        if (cells := self.table_terms(rows)) is not None:
            return cells
        sides = zip(self.indicators(rows), self.columns, strict=True)
        first, second = ([indicator, *column.coarse(rows)] for indicator, column in sides)
        return np.array([a * b for a in first for b in second])


def find_candidates(
    columns: list[BinnedColumn], rows: slice, model: Additive
) -> list[PairCandidate]:
    """At most one a pair, the most promising first."""
    if model.is_exact:
        return []
    score = model.score
    lanes = [None, np.square(model.root), score, np.square(score)]
    fewest = np.clip(len(score) // 25, 3, 20)
    found = []
    for a, b in _shortlist(columns, rows, score):
        shape = len(a.tops) + 1, len(b.tops) + 1
        cell = a.bins[rows] * shape[1] + b.bins[rows]
        cells = np.array([np.bincount(cell, lane, shape[0] * shape[1]) for lane in lanes], float)
        corners = _best_corners(cells.reshape(-1, *shape), a, b, fewest)
        candidates = [_candidate(a, b, *corner) for corner in corners if corner[0] > 0]
        if candidates:
            found.append(max(candidates, key=_rounded_promise))
    return sorted(found, key=_rounded_promise, reverse=True)


def _rounded_promise(candidate: PairCandidate) -> float:
    return float(f"{candidate.promise:.9g}")


def _candidate(
    a: BinnedColumn, b: BinnedColumn, chi_squared: float, first: Bools, second: Bools
) -> PairCandidate:
    choices = a.choices(first), b.choices(second)
    promise = chi_squared - 2 * math.log(choices[0] * choices[1])
    return PairCandidate((a, b), (a.condition(first), b.condition(second)), choices, promise)


def _shortlist(
    columns: list[BinnedColumn], rows: slice, score: Floats
) -> list[tuple[BinnedColumn, BinnedColumn]]:
    first, second = np.triu_indices(len(columns), 1)
    if len(first) > SHORTLIST:
        terms = [np.array(column.coarse(rows), np.float32) for column in columns]
        starts = np.cumsum([0, *map(len, terms)])[:-1]
        matrix = np.concatenate(terms)
        matrix -= matrix.mean(axis=1, keepdims=True)
        matrix /= np.maximum(matrix.std(axis=1, keepdims=True), 1e-3)
        scaled = (score / np.abs(score).max()).astype(np.float32)
        products = np.abs((matrix * scaled) @ matrix.T)
        largest = np.maximum.reduceat(np.maximum.reduceat(products, starts), starts, axis=1)
        kept = np.sort(np.argsort(-largest[first, second], kind="stable")[:SHORTLIST])
        first, second = first[kept], second[kept]
    return [(columns[a], columns[b]) for a, b in zip(first, second, strict=True)]


def _best_corners(
    cells: Floats, a: BinnedColumn, b: BinnedColumn, fewest: int
) -> list[tuple[float, Bools, Bools]]:
    """The best with single levels; and for factors, the best with sets of levels.

    Levels have no order, so each is given one by its contrast across the other's best side.
    """
    sides, unordered = [a.sides, b.sides], [k for k in (0, 1) if not (a, b)[k].has_order]
    simplest = _best_of(cells, sides, fewest)
    if not unordered:
        return [simplest]
    best = _best_of(cells, sides, 1)
    for k in unordered * _ALTERNATIONS:
        by_level, other = cells.swapaxes(1, 1 + k), best[1:][1 - k]
        inside, outside = by_level @ other, by_level @ ~other
        # The score of each level's own step, shrunk by the weight of a few rows.
        share = inside[_WEIGHT] / np.maximum(inside[_WEIGHT] + outside[_WEIGHT], 1e-300)
        step = (1 - share) * inside[_SCORE] - share * outside[_SCORE]
        step /= share * outside[_WEIGHT] + 1 / cells[_ROWS].sum()
        rank = np.argsort(np.argsort(step, kind="stable"))
        sides[k] = rank > np.arange(len(rank) - 1)[:, np.newaxis]
        best = _best_of(cells, sides, fewest)
    return [simplest, best]


def _best_of(cells: Floats, sides: list[Bools], fewest: int) -> tuple[float, Bools, Bools]:
    """The pair of sides whose four corners' mean residuals are furthest from additive."""
    dispersion = cells[_SQUARES].sum() / cells[_WEIGHT].sum()
    contrast, variance, allowed = 0.0, 0.0, np.True_
    with np.errstate(all="ignore"):
        for first, first_sign in ((sides[0], 1), (~sides[0], -1)):
            strips = first @ cells
            for second, sign in ((sides[1], first_sign), (~sides[1], -first_sign)):
                rows, weight, score, squares = strips @ second.T
                contrast = contrast + sign * score / weight
                variance = variance + np.maximum(squares / weight, dispersion) / weight
                allowed = allowed & (rows >= fewest) & (weight > 1e-12)
        promise = np.where(allowed, np.square(contrast) / variance, 0.0)
    i, j = np.argwhere(promise >= promise.max() * (1 - 1e-9))[0]
    return float(promise[i, j]), sides[0][i], sides[1][j]
