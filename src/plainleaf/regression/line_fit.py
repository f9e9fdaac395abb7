"""The comparison line: least squares, or a log-link GLM, on the tree's own predictors."""

import math
from enum import StrEnum

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Predictor, in_name_order
from plainleaf.regression.design import Moments, measure_moments, term_count
from plainleaf.regression.solver import Solution, mean_response, solve
from plainleaf.tree.line import Line
from plainleaf.tree.losses import Loss
from plainleaf.tree.ranges import Ranges, measure_ranges

MOST_LEVELS = 250
MOST_TERMS = 1000
_QUICK_TERMS = 300  # up to this, even a fit that never settles costs little


class NoLine(StrEnum):
    """Why there is no line, as the remark that is kept with the tree."""

    TOO_WIDE = f"There is no comparison line: it would have over {MOST_TERMS:,} terms."
    TOO_FEW_ROWS = "There is no comparison line: it has more terms than the rows can determine."
    ALL_ZERO = "There is no comparison line: the response is always zero, and has no logarithm."
    UNSETTLED = "There is no comparison line: its fit did not converge."
    OUT_OF_SCALE = "There is no comparison line: its slopes are too large or small to hold."


def fit_line(data: Dataset, loss: Loss, threads: int | None = None) -> Line | None:
    """The line for these rows, or None if there is none to be had."""
    ranges = measure_ranges(data, threads)
    columns = line_columns(data, ranges)
    if columns is None:
        return None
    with np.errstate(all="ignore"):
        line = line_from(measure_moments(data, ranges, columns, threads), loss)
    return line if isinstance(line, Line) else None


def regress(matrix: Floats, y: Floats, weight: Floats | None, loss: Loss) -> Line | None:
    """A line on a ready design matrix, which needs no intercept. Earlier columns are kept first."""
    columns = tuple(Predictor(f"{j:09}") for j in range(matrix.shape[1]))
    return fit_line(Dataset(columns, matrix, y, weight), loss)


def line_columns(data: Dataset, ranges: Ranges) -> list[int] | None:
    """The line's predictors, by name. Factors that would make it too large are left out."""
    predictors = data.predictors
    columns = in_name_order(predictors)
    columns = [j for j in columns if len(predictors[j].levels) <= MOST_LEVELS]
    if sum(len(predictors[j].levels) + 2 for j in columns) <= MOST_TERMS:
        return columns
    terms = {j: term_count(data, ranges, j) for j in columns}
    factors = sorted((j for j in columns if predictors[j].has_levels), key=terms.__getitem__)
    total = sum(terms.values())
    while total > MOST_TERMS and factors:
        total -= terms.pop(factors.pop())
    return list(terms) if total <= MOST_TERMS else None


def line_from(moments: Moments, loss: Loss) -> Line | NoLine:
    rows, terms = len(moments.design.data), len(moments.gram) - 1
    if loss.link.is_log and not mean_response(moments) > 0:
        return NoLine.ALL_ZERO
    if loss.link.is_log and terms > _QUICK_TERMS and terms > _glm_capacity(moments.design.data):
        return NoLine.TOO_FEW_ROWS
    solution = solve(moments, loss)
    if solution is None:
        return NoLine.UNSETTLED
    if terms > rows and solution.rank >= rows:
        return NoLine.TOO_FEW_ROWS
    line = _in_own_units(moments, solution, loss)
    slopes = solution.coefficients[1:]
    vanished = (np.abs(slopes) > 1e-12) & (np.abs(line.coefficient[: terms - 1]) < 1e-307)
    if vanished.any() or not math.isfinite(line.base + line.effect.sum() + line.centre.sum()):
        return NoLine.OUT_OF_SCALE
    return line


def _glm_capacity(data: Dataset) -> float:
    """With more terms than this, a GLM creeps toward a rate of 0 for rows without claims.

    It takes one term to fit a row with claims, and about half a term to set apart one without.
    """
    return 0.8 * (len(data) + int(np.count_nonzero(data.y))) / 2


def _in_own_units(moments: Moments, solution: Solution, loss: Loss) -> Line:
    design, gram = moments.design, moments.gram
    numbers, count, rows = design.numbers, len(moments.means), len(design.data)
    terms = np.concatenate([design.terms, design.references])
    fitted = len(solution.kept)  # the references come after these
    noise = solution.unexplained / (rows - solution.rank) if rows > solution.rank else math.nan
    if not loss.link.is_log:
        unit, origin = 1 / design.y_scale, design.y_centre
        dispersion, deviation = noise * unit / design.weight_scale * unit, math.sqrt(noise)
    else:
        mean = np.float64(mean_response(moments))
        unit, origin = 1.0, math.log(mean)
        dispersion = noise * mean ** (2 - loss.power) / design.weight_scale
        # As is usual, Poisson's errors take the dispersion to be 1.
        deviation = math.sqrt(design.weight_scale / mean if loss.counts_events else noise)

    centre, slope, error, squares, mean_term = np.zeros((5, len(terms)))
    scale = np.ones(len(terms))
    centre[:count], scale[:count] = moments.means, numbers.scale
    slope[:fitted] = solution.coefficients[1:]
    error[:fitted] = deviation * np.sqrt(np.square(solution.root).sum(axis=0))
    mean_term[:fitted] = gram[0, 1:-1] / gram[0, 0]
    squares[:fitted] = gram.diagonal()[1:-1] - mean_term[:fitted] * gram[0, 1:-1]
    mean_term[:count] = numbers.fill
    at_zero = np.zeros(fitted)
    at_zero[:count] = -numbers.centre * numbers.scale
    intercept_part = solution.root @ (at_zero - solution.means)

    coefficient = slope * scale * unit
    effect, base = coefficient.copy(), solution.coefficients[0] + slope[:count] @ numbers.fill
    if len(design.references):
        in_factor = np.isin(terms[:, 0], design.references[:, 0])
        average = np.bincount(terms[:, 0], slope * mean_term * in_factor)
        effect -= average[terms[:, 0]] * unit
        base += average.sum()
    error *= scale * unit
    coefficient[:fitted][~solution.kept] = error[:fitted][~solution.kept] = np.nan
    return Line(
        log_link=loss.link.is_log,
        base=float(origin + base * unit),
        predictor=terms[:, 0].copy(),
        level=terms[:, 1].copy(),
        centre=centre,
        effect=effect,
        intercept=float(origin + (solution.coefficients[0] + slope[:fitted] @ at_zero) * unit),
        intercept_error=float(
            deviation * np.sqrt(1 / solution.weight + intercept_part @ intercept_part) * unit
        ),
        coefficient=coefficient,
        standard_error=error,
        rows=rows,
        rank=solution.rank,
        dispersion=float(dispersion),
        sum_of_squares=squares / scale / design.weight_scale / scale,
    )
