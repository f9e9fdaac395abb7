"""The equations of linear leaves. Their numbers are exact: the printed equation is the model.

    total = intercept
    total += slope * ((clip(x, low, high) - centre) / unit)    for each of `slopes`, in order
    total += the amount listed for the row's level             for each of `offsets`, in order
    prediction = max(floor, total)

Whatever is not listed adds 0: a missing number, which so stands in as its centre, or a new level.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Floats, Floats2D, Indices, Matrix
from plainleaf.compiled import inline_kernel, kernel, kernel_matrix, runnable
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.threads import parts, run_all, thread_count
from plainleaf.tree.splits import starts

_MICROSECONDS_A_DAY = 86_400e6


def unit_of(predictor: Predictor) -> float:
    """What a slope is per, in encoded units: dates and times go by the day."""
    return _MICROSECONDS_A_DAY if predictor.kind is Kind.DATETIME else 1.0


@dataclass(frozen=True)
class Slope:
    """A term in a number, a date or a time. It levels off below `low` and above `high`."""

    predictor: int
    slope: float
    centre: float = 0.0
    low: float = -math.inf
    high: float = math.inf
    unit: float = 1.0  # see `unit_of`

    def amount(self, value: float) -> float:
        """What the term adds at this encoded value."""
        return _sloped(self.slope, self.centre, self.low, self.high, self.unit, value)


@dataclass(frozen=True)
class Offsets:
    """Amounts for a predictor's levels (0 and 1 for a boolean), and for a missing value.

    For a number, a date or a time, only `missing` applies.
    """

    predictor: int
    levels: tuple[int, ...] = ()
    amounts: tuple[float, ...] = ()
    missing: float = 0.0

    def amount(self, value: float) -> float:
        """What the term adds at this encoded value."""
        if value != value:
            return self.missing
        return self.amounts[self.levels.index(int(value))] if value in self.levels else 0.0


@dataclass(frozen=True)
class Equation:
    intercept: float
    slopes: tuple[Slope, ...] = ()
    offsets: tuple[Offsets, ...] = ()
    floor: float = -math.inf

    @property
    def terms(self) -> tuple[Slope | Offsets, ...]:
        """In the order in which they are added."""
        return (*self.slopes, *self.offsets)


class EquationTables(NamedTuple):
    """Every node's equation as rows of numbers, for the kernel."""

    ends: Floats  # by node: the intercept and the floor
    slope_start: Indices
    slopes: Floats  # rows of a Slope's fields
    offset_start: Indices
    offsets: Floats  # rows of (predictor, level, amount); a level of NaN means missing

    @staticmethod
    def of(equations: Sequence[Equation]) -> "EquationTables":
        slopes = [
            [(s.predictor, s.slope, s.centre, s.low, s.high, s.unit) for s in own.slopes]
            for own in equations
        ]
        offsets = [[row for term in own.offsets for row in _rows_of(term)] for own in equations]
        return EquationTables(
            np.array([(own.intercept, own.floor) for own in equations], float),
            starts([len(own) for own in slopes]),
            np.array([row for own in slopes for row in own], float).reshape(-1, 6),
            starts([len(own) for own in offsets]),
            np.array([row for own in offsets for row in own], float).reshape(-1, 3),
        )

    def evaluate(self, x: Floats, leaf_of_row: Indices) -> Floats:
        steps = len(x) * (1 + 2 * (len(self.slopes) + len(self.offsets)) / len(self.ends))
        evaluate, matrix, out = runnable(_evaluate, 2 * steps), kernel_matrix(x), np.empty(len(x))
        nodes, threads = np.array(leaf_of_row, np.int32), thread_count(steps)

        def fill(rows: slice) -> None:
            evaluate(*self, matrix, nodes, rows.start, rows.stop, out)

        run_all(fill, parts(len(x), threads), threads)
        return out


def _rows_of(term: Offsets) -> list[tuple[int, float, float]]:
    amounts = [*zip(term.levels, term.amounts, strict=True), (math.nan, term.missing)]
    return [(term.predictor, level, amount) for level, amount in amounts if amount]


@inline_kernel
def _sloped(
    slope: float, centre: float, low: float, high: float, unit: float, value: float
) -> float:
    return slope * ((min(max(value, low), high) - centre) / unit) if value == value else 0.0


@kernel
def _evaluate(
    ends: Floats2D,
    slope_start: Indices,
    slopes: Floats2D,
    offset_start: Indices,
    offsets: Floats2D,
    x: Matrix,
    leaf_of_row: Indices,
    first: int,
    stop: int,
    out: Floats,
) -> None:
    for row in range(first, stop):
        node = leaf_of_row[row]
        total, floor = ends[node, 0], ends[node, 1]
        for slot in range(slope_start[node], slope_start[node + 1]):
            term = slopes[slot]
            total += _sloped(term[1], term[2], term[3], term[4], term[5], x[row, int(term[0])])
        for slot in range(offset_start[node], offset_start[node + 1]):
            value, level = x[row, int(offsets[slot, 0])], offsets[slot, 1]
            applies = (value == level) | ((value != value) & (level != level))
            total += offsets[slot, 2] * applies
        out[row] = floor if total < floor else total
