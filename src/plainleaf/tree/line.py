"""The comparison line that is kept with a tree."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, Matrix
from plainleaf.compiled import kernel, kernel_matrix, runnable
from plainleaf.threads import parts, run_all, thread_count

VALUE = -2  # in `level`: the term is the predictor's value
MISSING = -1  # the term is 1 where the predictor is missing


@dataclass(frozen=True, eq=False)
class Line:
    """Least squares, or a log-link GLM, on the tree's predictors. Arrays have one entry a term.

    To predict, start from `base`. A VALUE term adds effect * (x - centre) unless x is missing, a
    MISSING term adds its effect if x is missing, and a level's term adds its effect if x is that
    level. With `log_link`, take exp of the sum. Effects are centred, so whatever training never
    had counts as the training average.
    """

    log_link: bool
    base: float
    predictor: Indices
    level: Indices  # VALUE, MISSING, or a level's code
    centre: Floats  # a value's training mean; 0 for other terms
    effect: Floats
    # The same fit as a textbook states it: uncentred, and each level against the factor's first.
    intercept: float
    intercept_error: float
    coefficient: Floats  # NaN: collinear with earlier terms, and dropped
    standard_error: Floats  # 0 for a factor's first level
    rows: int
    rank: int  # the coefficients estimated, with the intercept
    dispersion: float  # Pearson's; under least squares, the residual variance
    sum_of_squares: Floats  # each term's about its mean, weighted
    # Where the line gives no figure: (a predictor, *those that nearly determine it).
    needs: tuple[tuple[int, ...], ...] = ()
    floor: float = 0.0  # a rate under this only tends to zero, as for a level without claims

    def predict(self, x: Floats) -> Floats:
        """As `evaluate`, but NaN where the figure would mislead."""
        out = self.evaluate(x)
        if self.floor:
            out[out < self.floor] = np.nan
        for needed, *partners in self.needs:
            rows = np.flatnonzero(self._is_unknown(x[:, needed], needed))
            if partners:  # with all of them unknown, the average is a fair stand-in
                unknown = [self._is_unknown(x[rows, j], j) for j in partners]
                rows = rows[~np.all(unknown, axis=0)]
            out[rows] = np.nan
        return out

    def _is_unknown(self, values: Floats, predictor: int) -> Bools:
        """Missing, or a level that the line has no term for."""
        levels = self.level[(self.predictor == predictor) & (self.level >= 0)]
        return ~np.isin(values, levels) if len(levels) else np.isnan(values)

    def evaluate(self, x: Floats) -> Floats:
        """For encoded rows; a rate, with exposure. Infinite or NaN past what a double holds."""
        out, matrix = np.empty(len(x)), kernel_matrix(x)
        add_terms = runnable(_add_terms, x.size)

        def predict_part(rows: slice) -> None:
            add_terms(matrix, rows.start, self.base, *self._tables, out[rows])
            if self.log_link:
                with np.errstate(all="ignore"):
                    np.exp(out[rows], out=out[rows])

        threads = thread_count(x.size)
        run_all(predict_part, parts(len(x), threads), threads)
        return out

    @cached_property
    def _tables(self) -> tuple[Floats, Floats, Floats, Indices, Floats]:
        """By predictor: centre, slope, effect if missing, and where its levels' effects start."""
        width = self.predictor.max(initial=-1) + 1
        centre, slope, if_missing = np.zeros((3, width))
        is_value, is_missing, is_level = self.level == VALUE, self.level == MISSING, self.level >= 0
        centre[self.predictor[is_value]] = self.centre[is_value]
        slope[self.predictor[is_value]] = self.effect[is_value]
        if_missing[self.predictor[is_missing]] = self.effect[is_missing]
        counts = np.zeros(width + 1, np.int32)
        np.maximum.at(counts, self.predictor[is_level] + 1, self.level[is_level] + 1)
        start = np.cumsum(counts, dtype=np.int32)
        by_level = np.zeros(start[-1])
        by_level[start[self.predictor[is_level]] + self.level[is_level]] = self.effect[is_level]
        return centre, slope, if_missing, start, by_level


@kernel
def _add_terms(
    x: Matrix,
    first: int,
    base: float,
    centre: Floats,
    slope: Floats,
    if_missing: Floats,
    start: Indices,
    by_level: Floats,
    out: Floats,
) -> None:
    for row in range(len(out)):
        total = base
        for column in range(len(slope)):
            value = x[np.uint32(first + row), column]
            levels = start[column + 1] - start[column]
            if levels and 0 <= value < levels:
                total += by_level[start[column] + int(value)]
            else:
                term = slope[column] * (value - centre[column])
                total += term if value == value else if_missing[column]
        out[row] = total
