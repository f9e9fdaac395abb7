"""A regression's design matrix, which is never built whole: blocks of it feed one Gram matrix.

Numbers are dense columns. Levels and missing values are indicators, of which a row lists only
those that are 1, so a factor costs the same however many levels it has.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Floats, Floats2D, Indices, Indices2D, Matrix
from plainleaf.compiled import kernel, kernel_matrix, runnable
from plainleaf.data.dataset import Dataset
from plainleaf.regression.products import WIDE, block_rows, cross_products
from plainleaf.threads import parts, run_all, thread_count
from plainleaf.tree.line import MISSING, VALUE
from plainleaf.tree.ranges import Ranges

_TILE_ROWS = 64
_MOST_PARTS = 8
_MOST_WAYS = 20_000
# A mean this many variances from the provisional centre costs three digits, so it is redone.
_FAR_OFF_CENTRE = 1e3

# From a block's rows and linear predictor: its weights, its residuals, and a figure to add up.
Working = Callable[[slice, Floats | None], tuple[Floats | None, Floats, float]]


@dataclass(frozen=True, eq=False)
class Scaling:
    """Column `predictor[k]` becomes (x - centre[k]) * scale[k], or fill[k] where it is missing."""

    predictor: Indices
    centre: Floats
    scale: Floats
    fill: Floats

    def write(self, x: Floats, first: int, out: Floats) -> None:
        """Fill `out`, which is columns by rows, from the rows that start at `first`."""
        scale_block = runnable(_scale_block, out.size)
        scale_block(
            kernel_matrix(x), first, self.predictor, self.centre, self.scale, self.fill, out
        )


class Combinations(NamedTuple):
    """Where indicators combine in few ways, rows are added up by way before they are multiplied."""

    of_row: Indices
    ends: Indices  # by way, as `_list_active` gives them by row
    active: Indices


@dataclass(frozen=True, eq=False)
class Design:
    """The terms are the intercept, then `numbers`, then the indicators."""

    data: Dataset
    numbers: Scaling
    indicators: Indices  # rows of (predictor, level)
    references: Indices  # likewise, each factor's first level, which the intercept stands for
    coded: Indices  # rows of (predictor, its start in `slots`, its count of levels)
    slots: Indices  # for each coded predictor: the indicator of missing, then of each level; or -1
    y_centre: float
    y_scale: float
    weight_scale: float
    threads: int | None
    combinations: "Combinations | None" = None

    @property
    def terms(self) -> Indices:
        """Rows of (predictor, level), after the intercept."""
        values = np.full((len(self.numbers.predictor), 2), VALUE, np.int32)
        values[:, 0] = self.numbers.predictor
        return np.concatenate([values, self.indicators])

    def weights(self, rows: slice) -> Floats | None:
        return None if self.data.weight is None else self.data.weight[rows] * self.weight_scale

    def least_squares(
        self, rows: slice, fitted: Floats | None
    ) -> tuple[Floats | None, Floats, float]:
        y = (self.data.y[rows] - self.y_centre) * self.y_scale
        return self.weights(rows), y if fitted is None else y - fitted, 0.0

    def gram(self, working: Working, coefficients: Floats | None = None) -> tuple[Floats, float]:
        """The weighted cross-products of the terms and, last, the residual; and `working`'s sum."""
        x, dense = self.data.x, len(self.numbers.predictor) + 2
        # The parts depend on the data alone, so that the sums do not depend on the threads.
        count = 1 if dense > WIDE else min(_MOST_PARTS, 1 + x.size // 500_000)
        sums = run_all(
            lambda rows: self._sums(rows, working, coefficients),
            parts(len(x), count),
            thread_count(x.size, self.threads),
        )
        gram = sum((part for part, _ in sums[1:]), sums[0][0])
        if len(self.indicators):
            gram[:dense, dense:] = gram[dense:, :dense].T
            gram[dense:, dense:] += np.tril(gram[dense:, dense:], -1).T
            order = [*range(dense - 1), *range(dense, len(gram)), dense - 1]
            gram = gram[order][:, order]
        return gram, sum(total for _, total in sums)

    def _sums(
        self, part: slice, working: Working, coefficients: Floats | None
    ) -> tuple[Floats, float]:
        dense = len(self.numbers.predictor) + 2
        most = min(block_rows(dense), part.stop - part.start)
        gram, total = np.zeros((dense + len(self.indicators),) * 2), 0.0
        space, x = np.empty(dense * most), kernel_matrix(self.data.x)
        ends, active = np.zeros(most + 1, np.int32), np.empty(most * len(self.coded), np.int32)
        ways, effects = (
            self.combinations,
            None if coefficients is None else coefficients[dense - 1 :],
        )
        by_way = np.zeros((len(ways.ends) - 1 if ways else 0, dense))
        if ways and effects is not None:
            effects, of_terms = np.zeros(len(by_way)), effects
            runnable(_add_effects, len(ways.active))(ways.ends, ways.active, of_terms, effects)
        for first in range(part.start, part.stop, most):
            count = min(most, part.stop - first)
            block, rows = space[: dense * count].reshape(dense, count), slice(first, first + count)
            block[0] = 1
            self.numbers.write(x, first, block[1:-1])
            is_listed = len(self.indicators) and not ways
            if is_listed:
                list_active = runnable(_list_active, len(active))
                list_active(x, first, self.coded, self.slots, ends[: count + 1], active)
            fitted = None
            if coefficients is not None and effects is not None:
                fitted = coefficients[: dense - 1] @ block[:-1]
                if ways:
                    fitted += effects.take(ways.of_row[rows])
                elif is_listed:
                    runnable(_add_effects, ends[count])(ends, active, effects, fitted)
            weights, block[-1], subtotal = working(rows, fitted)
            if weights is not None:
                block *= np.sqrt(weights)
            gram[:dense, :dense] += cross_products(block)
            if ways:
                runnable(_add_by_way, block.size)(ways.of_row[rows], block, by_way)
            elif is_listed:
                steps = int(ends[count]) * (dense + len(self.coded))
                runnable(_add_indicators, steps)(ends, active, block, gram)
            total += subtotal
        if ways:
            block = np.ascontiguousarray(by_way.T / np.sqrt(np.maximum(by_way[:, 0], 1e-300)))
            steps = len(ways.active) * (dense + len(self.coded))
            runnable(_add_indicators, steps)(ways.ends, ways.active, block, gram)
        return gram, total


@dataclass(frozen=True, eq=False)
class Moments:
    """A design with its least-squares Gram matrix. Missing numbers are filled with their means."""

    design: Design
    gram: Floats
    means: Floats  # of the numbers, in their own units


def term_count(data: Dataset, ranges: Ranges, j: int) -> int:
    """How many terms a predictor brings."""
    levels = len(data.predictors[j].levels) - len(ranges.unseen_levels[j])
    own = max(levels - 1, 0) if data.predictors[j].has_levels else ranges.low[j] < ranges.high[j]
    return int(own) + int(0 < ranges.missing[j] < len(data))


def measure_moments(
    data: Dataset, ranges: Ranges, columns: Sequence[int], threads: int | None = None
) -> Moments:
    """One pass over the rows; two if a mean turns out to lie far from where it was expected."""
    design = _design(data, ranges, columns, threads)
    design = replace(design, combinations=_combinations(design))
    moments = _filled_with_means(design)
    gram, numbers = moments.gram, design.numbers
    off_centre = np.square(gram[0]) / gram[0, 0]
    is_far = off_centre > _FAR_OFF_CENTRE * (gram.diagonal() - off_centre)
    if not (is_far[-1] or is_far[1 : len(numbers.predictor) + 1].any()):
        return moments
    y_mean = design.y_centre + gram[0, -1] / gram[0, 0] / design.y_scale
    centred = replace(numbers, centre=moments.means)
    return _filled_with_means(replace(design, numbers=centred, y_centre=y_mean))


def _filled_with_means(design: Design) -> Moments:
    """Missing numbers enter as 0. Adding mean * indicator to their terms refills them."""
    gram, _ = design.gram(design.least_squares)
    numbers, count = design.numbers, len(design.numbers.predictor)
    present = np.full(count, gram[0, 0])
    predictor, level = design.indicators.T
    own, flags = np.nonzero((numbers.predictor[:, None] == predictor) & (level == MISSING))
    flags = flags + 1 + count
    present[own] -= gram[0, flags]
    means = numbers.centre + gram[0, 1 : count + 1] / np.maximum(present, 1e-300) / numbers.scale
    fill = (means - numbers.centre) * numbers.scale  # of the mean as it is stored, rounded
    gram[1 + own] += fill[own, None] * gram[flags]
    gram[:, 1 + own] += fill[own] * gram[:, flags]
    return Moments(replace(design, numbers=replace(numbers, fill=fill)), gram, means)


def _design(data: Dataset, ranges: Ranges, columns: Sequence[int], threads: int | None) -> Design:
    varies, missing = (ranges.low < ranges.high).tolist(), ranges.missing.tolist()
    numeric, references, coded = [], [], []
    indicators, slots = list[tuple[int, int]](), list[int]()
    for j in columns:
        predictor, unseen = data.predictors[j], set(ranges.unseen_levels[j])
        if varies[j] and not predictor.has_levels:
            numeric.append(j)
        if not (predictor.levels or missing[j]):
            continue
        seen = [code for code in range(len(predictor.levels)) if code not in unseen]
        references += [(j, code) for code in seen[:1]]
        own = [-1] * (1 + len(predictor.levels))
        for level in [*seen[1:], MISSING] if 0 < missing[j] < len(data) else seen[1:]:
            own[level + 1] = len(indicators)
            indicators.append((j, level))
        coded.append((j, len(slots), len(predictor.levels)))
        slots += own
    low, high = np.empty((2, len(numeric) + 1))
    low[:-1], high[:-1] = ranges.low[numeric], ranges.high[numeric]
    low[-1], high[-1] = data.y.min(), data.y.max()
    # The point of the range nearest to zero removes any huge offset, and cannot overflow.
    centre = np.minimum(np.maximum(low, 0), high)
    scale = _inverse_power_of_two(np.maximum(high - centre, centre - low))
    return Design(
        data,
        Scaling(np.array(numeric, np.int32), centre[:-1], scale[:-1], np.zeros(len(numeric))),
        np.array(indicators, np.int32).reshape(-1, 2),
        np.array(references, np.int32).reshape(-1, 2),
        np.array(coded, np.int32).reshape(-1, 3),
        np.array(slots, np.int32),
        centre[-1],
        scale[-1],
        1.0 if data.weight is None else float(_inverse_power_of_two(data.weight.max())),
        threads,
    )


def _combinations(design: Design) -> Combinations | None:
    """Each coded predictor has a digit: 0 if it is missing, then one for each level."""
    x, coded = design.data.x, design.coded
    digits = (np.maximum(coded[:, 2], 1) + 1).tolist()
    ways = math.prod(digits)
    if not len(design.indicators) or ways > min(len(x) // 8, _MOST_WAYS):
        return None
    of_row = np.zeros(len(x), np.int32)
    runnable(_number_ways, len(x) * len(coded))(kernel_matrix(x), coded, of_row)
    examples = np.zeros((ways, x.shape[1]))
    every = np.indices(digits).reshape(len(digits), -1).T
    examples[:, coded[:, 0]] = np.where(every == 0, np.nan, every - 1)
    ends, active = np.zeros(ways + 1, np.int32), np.empty(ways * len(coded), np.int32)
    list_active = runnable(_list_active, len(active))
    list_active(kernel_matrix(examples), 0, coded, design.slots, ends, active)
    return Combinations(of_row, ends, active)


def _inverse_power_of_two(size: Floats) -> Floats:
    """Scaling by a power of two is exact, and keeps squares from overflowing or vanishing."""
    scale: Floats = np.ldexp(1.0, np.minimum(-np.frexp(size)[1], 1000))
    return scale


@kernel
def _scale_block(
    x: Matrix,
    first: int,
    predictor: Indices,
    centre: Floats,
    scale: Floats,
    fill: Floats,
    out: Floats2D,
) -> None:
    """Transposes a few rows at a time, so that both sides stay in the fastest cache."""
    for tile in range(0, out.shape[1], _TILE_ROWS):
        stop = min(tile + _TILE_ROWS, out.shape[1])
        for k in range(len(predictor)):
            column, shift, factor, filler = np.uint64(predictor[k]), centre[k], scale[k], fill[k]
            for row in range(np.uint64(tile), np.uint64(stop)):
                value = x[np.uint64(first) + np.uint64(row), column]
                out[k, row] = (value - shift) * factor if value == value else filler


@kernel
def _list_active(
    x: Matrix, first: int, coded: Indices2D, slots: Indices, ends: Indices, active: Indices
) -> None:
    """A row's indicators that are 1 are active[ends[row]:ends[row + 1]], in ascending order."""
    count = 0
    for row in range(len(ends) - 1):
        for k in range(len(coded)):
            value = x[np.uint32(first + row), np.uint32(coded[k, 0])]
            if coded[k, 2]:
                slot = slots[np.uint32(coded[k, 1] + (int(value) + 1 if value == value else 0))]
            else:
                slot = slots[np.uint32(coded[k, 1])] | -int(value == value)
            active[np.uint32(count)] = slot
            count += int(slot >= 0)
        ends[row + 1] = count


@kernel
def _number_ways(x: Matrix, coded: Indices2D, ways: Indices) -> None:
    for start in range(0, len(ways), 16 * _TILE_ROWS):
        own = ways[start : start + 16 * _TILE_ROWS]
        for k in range(len(coded)):
            values, levels = x[start:, coded[k, 0]], coded[k, 2]
            for row in range(len(own)):
                code = (values[row] if levels else 0.0) if values[row] == values[row] else -1.0
                own[row] = own[row] * (max(levels, 1) + 1) + np.int32(code) + 1


@kernel
def _add_by_way(ways: Indices, block: Floats2D, sums: Floats2D) -> None:
    for row in range(len(ways)):
        way, root = np.uint32(ways[row]), block[0, row]
        for k in range(len(block)):
            sums[way, k] += root * block[k, row]


@kernel
def _add_effects(ends: Indices, active: Indices, effects: Floats, fitted: Floats) -> None:
    for row in range(len(fitted)):
        for position in range(ends[row], ends[row + 1]):
            fitted[row] += effects[np.uint32(active[np.uint32(position)])]


@kernel
def _add_indicators(ends: Indices, active: Indices, block: Floats2D, gram: Floats2D) -> None:
    """The lower triangle of the indicators' rows. block[0] is the root of each row's weight."""
    dense = len(block)
    for row in range(block.shape[1]):
        root, first = block[0, row], np.uint32(ends[row])
        for position in range(first, np.uint32(ends[row + 1])):
            term = np.uint32(dense + active[position])
            for k in range(dense):
                gram[term, k] += root * block[k, row]
            for other in range(first, np.uint32(position + 1)):
                gram[term, np.uint32(dense + active[other])] += root * root
