"""Weighted least squares and log-link GLMs, solved from Gram matrices."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from plainleaf.arrays import Bools, Floats
from plainleaf.regression.design import Design, Moments
from plainleaf.tree.losses import Loss

# A term is collinear if earlier terms leave less than this share of its variance unexplained.
COLLINEAR = 1e-10
# Below this share, the normal equations have lost digits that a second pass wins back.
_WORTH_REFINING = 1e-5
_SETTLED = 1e-10  # a step's squared length, in standard errors
_MOST_PASSES = 100
_DIRECT_SIZE = 32


@dataclass(frozen=True, eq=False)
class Solution:
    """A fit in the design's scaled units. `coefficients` starts with the intercept."""

    coefficients: Floats
    kept: Bools  # by term; False if it is collinear with earlier ones
    root: Floats  # root.T @ root is the inverse of the terms' centred Gram matrix
    means: Floats  # of the terms, under the weights of this Gram matrix
    weight: float
    explained: float  # the weighted squares of the residuals that the last step removed
    unexplained: float

    @property
    def rank(self) -> int:
        return 1 + int(np.count_nonzero(self.kept))


def whitener(correlations: Floats, least: float = COLLINEAR) -> Floats:
    """The inverse of the Cholesky factor, with a row of zeros for each collinear column.

    It halves the matrix until LAPACK can take a piece, so nearly all the work is matrix products.
    """
    size = len(correlations)
    if size <= 1:
        return (correlations > least) / np.sqrt(np.maximum(correlations, least))
    if size <= _DIRECT_SIZE:
        try:
            factor = np.linalg.cholesky(correlations)
            if factor.diagonal().min() ** 2 > least:
                return np.linalg.inv(factor.T).T  # upper triangular, so nothing is pivoted
        except np.linalg.LinAlgError:
            pass
    half, out = size // 2, np.zeros((size, size))
    out[:half, :half] = first = whitener(correlations[:half, :half], least)
    shared = correlations[half:, :half] @ first.T
    out[half:, half:] = second = whitener(correlations[half:, half:] - shared @ shared.T, least)
    out[half:, :half] = -second @ (shared @ first)
    return out


def correlations_of(gram: Floats) -> tuple[Floats, Floats]:
    """Of the columns after the intercept: correlations, and one over each centred length."""
    centred = gram[1:, 1:] - gram[1:, :1] * (gram[0, 1:] / gram[0, 0])
    squares = centred.diagonal()
    varies = squares > 1e-14 * gram.diagonal()[1:] + 1e-300
    inverse_length = varies / np.sqrt(np.maximum(squares, 1e-300))
    return centred * inverse_length * inverse_length[:, None], inverse_length


def solve(moments: Moments, loss: Loss) -> Solution | None:
    """Under a log link the response is scaled to a mean of 1. None if the fit does not settle."""
    design, first = moments.design, _step(moments.gram, 0.0)
    if loss.link.is_log:
        return _newton(moments, first, loss.power)
    inflation = np.square(first.root.diagonal()) * moments.gram.diagonal()[1:-1]
    is_close_fit = first.unexplained < _WORTH_REFINING * first.explained
    if is_close_fit or inflation.max(initial=0) * _WORTH_REFINING > 1:
        gram, _ = design.gram(design.least_squares, first.coefficients)
        return _step(gram, first.coefficients, first.kept)
    return first


def mean_response(moments: Moments) -> float:
    design, gram = moments.design, moments.gram
    return float(design.y_centre + gram[0, -1] / gram[0, 0] / design.y_scale)


def _step(gram: Floats, start: Floats | float, kept: Bools | None = None) -> Solution:
    """Regress the residuals on the terms, and add the answer to the coefficients so far."""
    weight, means = gram[0, 0], gram[0, 1:-1] / gram[0, 0]
    correlations, inverse_length = correlations_of(gram[:-1, :-1])
    if kept is None:
        root = whitener(correlations) * inverse_length
    else:  # a level whose rate tends to zero loses weight, and must not then count as collinear
        root = whitener(correlations * kept * kept[:, None], 1e-15) * inverse_length
    projected = root @ (gram[1:-1, -1] - means * gram[0, -1])
    step = np.empty(len(gram) - 1)
    step[1:] = projected @ root
    step[0] = gram[0, -1] / weight - means @ step[1:]
    explained = projected @ projected + gram[0, -1] ** 2 / weight
    unexplained = max(gram[-1, -1] - explained, 0.0)
    return Solution(start + step, root.diagonal() != 0, root, means, weight, explained, unexplained)


def _newton(moments: Moments, first: Solution, power: float) -> Solution | None:
    """Newton's method with step halving. From a constant rate, its first step is least squares."""
    design, mean = moments.design, mean_response(moments)
    best = np.zeros(len(first.coefficients))
    trial = first.coefficients / design.y_scale / mean
    trial[0] += design.y_centre / mean - 1
    weight = np.array([first.weight])
    highest = _likelihood(power, weight, weight, weight, np.zeros(1))
    last_gain = np.inf
    for _ in range(_MOST_PASSES):
        gram, likelihood = design.gram(partial(_working, design, mean, power, True), trial)
        if not (likelihood >= highest - 1e-11 * abs(highest) and np.isfinite(gram).all()):
            trial = (best + trial) / 2
            continue
        best, highest = trial, likelihood
        solution = _step(gram, best, first.kept)
        trial = solution.coefficients
        noise = min(solution.unexplained / len(design.data), first.weight)
        negligible = _SETTLED * noise + 1e-13 * first.weight
        if solution.explained <= negligible:
            if power == 1:
                return solution
            # Standard errors come from the expected information, which is Poisson's observed one.
            gram, _ = design.gram(partial(_working, design, mean, power, False), trial)
            return _step(gram, trial, first.kept)
        # A rate that tends to zero falls by a factor of e a step, so take several at once.
        if 0.35 < solution.explained / last_gain < 0.38 and solution.explained > 1e4 * negligible:
            trial = best + 8 * (trial - best)
        last_gain = solution.explained
    return None


def _working(
    design: Design, mean: float, power: float, observed: bool, rows: slice, link: Floats | None
) -> tuple[Floats, Floats, float]:
    """Each row's information and working residual, and the block's log-likelihood."""
    assert link is not None
    with np.errstate(all="ignore"):  # a step that overflows is halved
        y, rate = design.data.y[rows] / mean, np.exp(np.maximum(link, -500))
        weight = design.weights(rows)
        weight = np.ones(len(y)) if weight is None else weight
        tilted = weight if power == 1 else weight * np.exp((1 - power) * np.maximum(link, -500))
        actual, expected = tilted * y, tilted * rate
        information = expected
        if observed and power != 1:
            information = (2 - power) * expected + (power - 1) * actual
        residual = (actual - expected) / np.maximum(information, 1e-300)
        return information, residual, _likelihood(power, weight, actual, expected, link)


def _likelihood(
    power: float, weight: Floats, actual: Floats, expected: Floats, link: Floats
) -> float:
    if power == 1:
        return float(actual @ link - expected.sum())
    if power == 2:
        return float(-actual.sum() - weight @ link)
    return float(actual.sum() / (1 - power) - expected.sum() / (2 - power))
