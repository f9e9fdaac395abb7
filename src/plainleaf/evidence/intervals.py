"""90% prediction intervals, from the errors that cross-validation made on rows it had not seen."""

import math

import numpy as np

from plainleaf.arrays import Floats, Indices
from plainleaf.compiled import kernel, runnable
from plainleaf.data.dataset import Dataset
from plainleaf.tree.kept_evidence import Intervals
from plainleaf.tree.tree import Tree

COVERAGE = 0.9
LEAST_ROWS = 10  # fewer held-out errors cannot place a tail of 5%
_TAIL = 0.05
_NORMAL_TAIL = 1.6448536269514722
_POOLED_ROWS = 10  # a leaf's noise is mixed with this many rows' worth of the whole tree's
_BAND_ROWS = 300
_MOST_BANDS = 20
_EXPOSURE_REACH = 2  # how far past the training exposures an interval is still given
_SMALL_COUNT = 20  # above this mean, counts are as good as continuous
_CAP_DEVIATIONS = 4
_CAPPING_ROUNDS = 3
_LONGEST_SUM = 200  # above this mean, a count's quantile is approximated


def measure_intervals(
    tree: Tree, data: Dataset, leaf_of_row: Indices, held_out: Floats
) -> Intervals | None:
    """Every row counts once, whatever its weight: the interval is for one more such row."""
    if len(data) < LEAST_ROWS:
        return None
    exposure = np.ones(len(data)) if data.exposure is None else data.exposure
    totals, expected = data.y * exposure, held_out * exposure
    if _are_counts(tree, data, totals, expected):
        noise = _overdispersion(len(tree.splits), leaf_of_row, totals, expected)
        return Intervals(True, noise, np.zeros(0), np.zeros(1), np.zeros(1), True, 0.0, math.inf)

    errors = (data.y - held_out) * np.sqrt(exposure)
    noise, own_noise = _noise(tree, leaf_of_row, np.abs(errors))
    if not np.isfinite(noise).all():
        return None
    scores = np.divide(errors, own_noise, out=np.zeros(len(data)), where=own_noise > 0)
    keys = _band_keys(tree, noise, leaf_of_row, exposure)
    edges = _band_edges(keys)
    band_of_row, bounds = np.searchsorted(edges, keys), []
    for band in range(len(edges) + 1):
        inside = band_of_row == band
        low, high = np.quantile(scores[inside], [_TAIL, 1 - _TAIL], method="weibull")
        often_zero = tree.loss.link.is_log and np.mean(data.y[inside] == 0) > _TAIL
        bounds.append((math.inf if often_zero else max(-low, 0), max(high, 0)))
    below, above = np.array(bounds, float).T
    least, most = exposure.min() / _EXPOSURE_REACH, exposure.max() * _EXPOSURE_REACH
    never_negative = bool(data.y.min() >= 0)
    return Intervals(False, noise, edges, below, above, never_negative, float(least), float(most))


def interval_bounds(
    tree: Tree, leaf_of_row: Indices, prediction: Floats, exposure: Floats | None
) -> tuple[Floats, Floats]:
    """Bounds for totals, or without `exposure` for one unit of it. NaN where nothing backs them."""
    kept = tree.evidence.intervals
    if kept is None:
        return np.full(len(prediction), np.nan), np.full(len(prediction), np.nan)
    if exposure is None and not tree.leaf_model.is_linear and len(leaf_of_row) > len(tree.splits):
        lower, upper = interval_bounds(
            tree, np.arange(len(tree.value), dtype=np.int32), tree.value, None
        )
        return lower.take(leaf_of_row), upper.take(leaf_of_row)
    noise = kept.noise.take(leaf_of_row)
    if kept.counts:
        lower, upper = np.empty((2, len(prediction)))
        runnable(_count_bounds, 5 * len(prediction))(prediction, noise, lower, upper)
        return lower, upper
    units = np.ones(len(prediction)) if exposure is None else exposure
    with np.errstate(all="ignore"):
        band = np.searchsorted(kept.band_edges, _band_keys(tree, kept.noise, leaf_of_row, units))
        error_size = noise * np.sqrt(units)
        lower = prediction - np.where(error_size > 0, kept.below[band] * error_size, 0)
        upper = prediction + kept.above[band] * error_size
    if kept.never_negative:
        lower = np.maximum(lower, np.minimum(prediction, 0))
    unbacked = (units > kept.most_exposure) | ((units > 0) & (units < kept.least_exposure))
    lower[unbacked] = upper[unbacked] = np.nan
    return lower, upper


def are_whole(totals: Floats) -> bool:
    """But for the rounding of rate times exposure."""
    return bool(np.allclose(totals, totals.round(), rtol=1e-12, atol=0))


def _are_counts(tree: Tree, data: Dataset, totals: Floats, expected: Floats) -> bool:
    """Whole numbers that scatter at least about as much as Poisson counts do."""
    if not tree.loss.counts_events or not are_whole(totals):
        return False
    is_coarse = data.exposure is not None or totals.mean() < _SMALL_COUNT
    return bool(is_coarse and 2 * np.square(totals - expected).sum() > expected.sum())


def _overdispersion(nodes: int, leaf_of_row: Indices, totals: Floats, expected: Floats) -> Floats:
    """By node, the variance beyond Poisson's, over the squared mean.

    A row that its fold's tree sent across a cut can be wildly off, and would widen the interval
    of all the others. So errors are capped by what the estimate so far allows.
    """
    squares = np.bincount(leaf_of_row, np.square(expected), nodes)
    rows, errors = np.bincount(leaf_of_row, minlength=nodes), np.abs(totals - expected)
    for _ in range(_CAPPING_ROUNDS):
        excess = np.bincount(leaf_of_row, np.square(errors) - expected, nodes)
        own = np.divide(excess, squares, out=np.zeros(nodes), where=squares > 0)
        pooled = excess.sum() / (squares.sum() or 1)
        noise: Floats = np.fmax((rows * own + _POOLED_ROWS * pooled) / (rows + _POOLED_ROWS), 0)
        deviation = np.sqrt(expected * (1 + noise[leaf_of_row] * expected))
        errors = np.minimum(errors, _CAP_DEVIATIONS * (deviation + 1))
    return noise


def _noise(tree: Tree, leaf_of_row: Indices, sizes: Floats) -> tuple[Floats, Floats]:
    """The mean size of the errors by node; and by row, as it would be without that row."""
    nodes, value = len(tree.splits), tree.value
    typical = value ** (tree.loss.power / 2)  # how the loss expects noise to grow with the mean
    rows = np.bincount(leaf_of_row, minlength=nodes)
    pooled = typical * (sizes.sum() / (rows @ typical or 1))
    sums = np.bincount(leaf_of_row, sizes, nodes) + _POOLED_ROWS * pooled
    rows += _POOLED_ROWS
    return sums / rows, (sums[leaf_of_row] - sizes) / (rows[leaf_of_row] - 1)


def _band_keys(tree: Tree, noise: Floats, leaf_of_row: Indices, exposure: Floats) -> Floats:
    """Rows that are alike in this have errors of a like shape: skewed, say, or mostly zero."""
    if tree.loss.link.is_log:
        noise = np.divide(noise, tree.value, out=np.zeros(len(noise)), where=tree.value > 0)
    keys: Floats = noise.take(leaf_of_row) / np.sqrt(exposure)
    return keys


def _band_edges(keys: Floats) -> Floats:
    """Edges between distinct keys, with enough rows in every band to place its tails."""
    ordered, least = np.sort(keys), max(_BAND_ROWS, len(keys) // _MOST_BANDS)
    edges, end = [], 0
    while end + 2 * least <= len(keys):
        end = int(np.searchsorted(ordered, ordered[end + least - 1] * (1 + 1e-9), side="right"))
        if end + least <= len(keys):
            edges.append(ordered[end - 1] / 2 + ordered[end] / 2)
    return np.array(edges, float)


@kernel
def _count_bounds(means: Floats, noise: Floats, lower: Floats, upper: Floats) -> None:
    """Negative binomial quantiles, widened if need be to hold the mean."""
    for row in range(len(means)):
        mean, extra = means[row], max(noise[row], 1e-12)
        if mean <= _LONGEST_SUM:
            low, high = _summed_quantiles(mean, extra)
        else:
            low = _gamma_quantile(mean, extra, -_NORMAL_TAIL)
            high = _gamma_quantile(mean, extra, _NORMAL_TAIL)
        lower[row], upper[row] = min(low, np.floor(mean)), max(high, np.ceil(mean))


@kernel
def _summed_quantiles(mean: float, extra: float) -> tuple[float, float]:
    chance = math.exp(-math.log1p(extra * mean) / extra)
    total, odds, count, low = chance, mean / (1 + extra * mean), 0.0, 0.0
    while total < 1 - _TAIL:
        chance *= odds * (1 + extra * count) / (count + 1)
        count += 1
        low = count if total < _TAIL else low
        total += chance
    return low, count


@kernel
def _gamma_quantile(mean: float, extra: float, z: float) -> float:
    """Wilson and Hilferty's: the cube root of a gamma variable is nearly normal."""
    ninth = (1 / mean + extra) / 9
    return float(np.rint(mean * max(1 - ninth + z * math.sqrt(ninth), 0.0) ** 3))
