"""90% prediction intervals, from the errors that cross-validation made on rows it had not seen."""

import math
from dataclasses import dataclass, replace

import numpy as np

from plainleaf.arrays import Floats, Indices
from plainleaf.data.dataset import Dataset
from plainleaf.evidence.count_bounds import TAIL, count_bounds
from plainleaf.tree.kept_evidence import Intervals
from plainleaf.tree.tree import Tree

COVERAGE = 0.9
LEAST_ROWS = 10  # fewer held-out errors cannot place a tail of 5%
_POOLED_ROWS = 10  # a leaf's noise is mixed with this many rows' worth of the whole tree's
_BAND_ROWS = 300
_MOST_BANDS = 20
_EXPOSURE_FACTOR = 2  # how far past the training exposures an interval is still given
_SMALL_COUNT = 20  # above this mean, counts are as good as continuous
_CAP_DEVIATIONS = 4
_CAPPING_ROUNDS = 3
_WEIGHT_POWERS = np.arange(21) / 40  # from weights that say nothing of noise, to precisions


@dataclass(frozen=True, eq=False)
class _Rows:
    """What the width of a row's interval depends on."""

    leaf: Indices
    exposure: Floats
    weight: Floats | None
    offset: Floats | None

    def error_scale(self, tree: Tree, weight_power: float) -> Floats:
        """How many times its leaf's noise a row's error in the total is expected to be."""
        scale: Floats = np.sqrt(self.exposure)
        if self.offset is not None and tree.loss.link.is_log:
            rate = self.offset / np.where(self.exposure > 0, self.exposure, 1)
            scale = scale * rate ** (tree.loss.power / 2)
        return scale if self.weight is None else scale / self.weight**weight_power

    def band_keys(self, tree: Tree, noise: Floats, error_scale: Floats) -> Floats:
        """Rows that are alike in this have errors of a like shape: skewed, say, or mostly zero."""
        if not tree.loss.link.is_log:
            return noise.take(self.leaf) * error_scale
        noise = np.divide(noise, tree.value, out=np.zeros(len(noise)), where=tree.value > 0)
        base = self.exposure if self.offset is None else self.offset
        return noise.take(self.leaf) * error_scale / base


@np.errstate(all="ignore")  # whatever overflows is found not to be finite
def measure_intervals(
    tree: Tree, data: Dataset, leaf_of_row: Indices, held_out: Floats
) -> tuple[Intervals | None, Intervals | None]:
    """For one more row like these: of unknown weight, and (if that tells more) of known weight.

    `data` is the rows as given, and `held_out` their cross-validated values, NaN where untested.
    """
    tested = ~np.isnan(held_out)
    if not tested.all():
        data, leaf_of_row, held_out = data.take(tested), leaf_of_row[tested], held_out[tested]
    if len(data) < LEAST_ROWS:
        return None, None
    exposure = np.ones(len(data)) if data.exposure is None else data.exposure
    totals, expected = data.y * exposure, held_out * exposure
    if data.offset is not None:
        expected = tree.loss.link.corrected(data.offset, held_out)
    if _are_counts(tree, data, totals, expected):
        noise = _overdispersion(len(tree.splits), leaf_of_row, totals, expected)
        no_bands = np.zeros(0), np.zeros(1), np.zeros(1)
        return Intervals(True, noise, *no_bands, True, 0.0, math.inf), None

    rows = _Rows(leaf_of_row, exposure, None, data.offset)
    any_weight = _from_errors(tree, rows, totals, totals - expected, 0.0)
    if any_weight is None or not data.roles.weights:
        return any_weight, None
    rows = replace(rows, weight=data.weight_or_ones / exposure)
    power = _weight_power(tree, rows, totals, totals - expected)
    return any_weight, _from_errors(tree, rows, totals, totals - expected, power) if power else None


def interval_bounds(
    tree: Tree,
    leaf_of_row: Indices,
    prediction: Floats,
    exposure: Floats | None,
    weight: Floats | None = None,
    offset: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Bounds for totals, or without `exposure` for one unit of it. NaN where nothing backs them.

    `offset` is on the scale of `prediction`. A weight that is missing or 0 counts as unknown.
    """
    kept, by_weight = tree.evidence.intervals, tree.evidence.intervals_by_weight
    if kept is None:
        return np.full(len(prediction), np.nan), np.full(len(prediction), np.nan)
    is_by_leaf = exposure is None and offset is None and not tree.leaf_model.is_linear
    units = np.ones(len(prediction)) if exposure is None else exposure
    rows = _Rows(leaf_of_row, units, None, offset)
    if is_by_leaf and len(leaf_of_row) > len(tree.splits):
        nodes = _Rows(
            np.arange(len(tree.value), dtype=np.int32), units[: len(tree.value)], None, None
        )
        lower, upper = (own.take(leaf_of_row) for own in _bounds(tree, kept, nodes, tree.value))
    else:
        lower, upper = _bounds(tree, kept, rows, prediction)
    if by_weight is None or weight is None:
        return lower, upper
    own_lower, own_upper = _bounds(tree, by_weight, replace(rows, weight=weight), prediction)
    return np.where(weight > 0, own_lower, lower), np.where(weight > 0, own_upper, upper)


@np.errstate(all="ignore")
def _bounds(tree: Tree, kept: Intervals, rows: _Rows, prediction: Floats) -> tuple[Floats, Floats]:
    if kept.counts:
        return count_bounds(prediction, kept.noise.take(rows.leaf))
    scale = rows.error_scale(tree, kept.weight_power)
    band = np.searchsorted(kept.band_edges, rows.band_keys(tree, kept.noise, scale))
    error_size = kept.noise.take(rows.leaf) * scale
    lower = prediction - np.where(error_size > 0, kept.below[band] * error_size, 0)
    upper = prediction + kept.above[band] * error_size
    if kept.never_negative:
        lower = np.maximum(lower, np.minimum(prediction, 0))
    units = rows.exposure
    unbacked = (units > kept.most_exposure) | ((units > 0) & (units < kept.least_exposure))
    lower[unbacked] = upper[unbacked] = np.nan
    return lower, upper


def _from_errors(
    tree: Tree, rows: _Rows, totals: Floats, errors: Floats, weight_power: float
) -> Intervals | None:
    scale = rows.error_scale(tree, weight_power)
    noise, own_noise = _noise(tree, rows.leaf, np.abs(errors / scale))
    if not np.isfinite(noise).all():
        return None
    scores = np.divide(errors / scale, own_noise, out=np.zeros(len(errors)), where=own_noise > 0)
    keys = rows.band_keys(tree, noise, scale)
    edges = _band_edges(keys)
    band_of_row, bounds = np.searchsorted(edges, keys), []
    for band in range(len(edges) + 1):
        inside = band_of_row == band
        low, high = _tails(scores[inside])
        often_zero = tree.loss.link.is_log and np.mean(totals[inside] == 0) > TAIL
        bounds.append((math.inf if often_zero else max(-low, 0), max(high, 0)))
    below, above = np.array(bounds, float).T
    return Intervals(
        counts=False,
        noise=noise,
        band_edges=edges,
        below=below,
        above=above,
        never_negative=bool(totals.min() >= 0),
        least_exposure=float(rows.exposure.min() / _EXPOSURE_FACTOR),
        most_exposure=float(rows.exposure.max() * _EXPOSURE_FACTOR),
        weight_power=weight_power,
    )


def _tails(scores: Floats) -> Floats:
    """A new score is as likely to fall in any of the n + 1 spaces that n scores leave."""
    places = np.array([TAIL, 1 - TAIL]) * (len(scores) + 1) - 1
    return np.asarray(np.interp(places, np.arange(len(scores)), np.sort(scores)))


def _weight_power(tree: Tree, rows: _Rows, totals: Floats, errors: Floats) -> float:
    """The power of the weight that best evens out the errors within each leaf.

    It is a half for precisions, and 0 for weights that only say how much a row matters.
    """
    assert rows.weight is not None
    # Among many zeros, the typical error is the mean itself, and only squares show the noise.
    order = 2 if np.mean(totals == 0) > TAIL else 1
    sizes = np.abs(errors / rows.error_scale(tree, 0))
    sizes = (sizes / (sizes.max() or 1)) ** order
    log_weight = np.log(rows.weight / rows.weight.max())
    counts, log_weights = np.bincount(rows.leaf), np.bincount(rows.leaf, log_weight)
    step, likelihoods = np.exp(order * _WEIGHT_POWERS[1] * log_weight), []
    for power in _WEIGHT_POWERS:
        sums = np.bincount(rows.leaf, sizes)
        is_noisy = sums > 0
        gain = power * log_weights[is_noisy].sum()
        likelihoods.append(gain - counts[is_noisy] @ np.log(sums[is_noisy]) / order)
        sizes *= step
    best = int(np.argmax(likelihoods))
    return float(_WEIGHT_POWERS[best]) if likelihoods[best] > likelihoods[0] + 1 else 0.0


def are_whole(totals: Floats) -> bool:
    """But for the rounding of rate times exposure."""
    return bool(np.allclose(totals, totals.round(), rtol=1e-12, atol=0))


def _are_counts(tree: Tree, data: Dataset, totals: Floats, expected: Floats) -> bool:
    """Whole numbers that scatter at least about as much as Poisson counts do."""
    if not tree.loss.counts_events or not are_whole(totals):
        return False
    is_coarse = data.exposure is not None or data.offset is not None or totals.mean() < _SMALL_COUNT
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


def _band_edges(keys: Floats) -> Floats:
    """Edges between distinct keys, with enough rows in every band to place its tails."""
    ordered, least = np.sort(keys), max(_BAND_ROWS, len(keys) // _MOST_BANDS)
    edges, end = [], 0
    while end + 2 * least <= len(keys):
        end = int(np.searchsorted(ordered, ordered[end + least - 1] * (1 + 1e-9), side="right"))
        if end + least <= len(keys):
            edges.append(ordered[end - 1] / 2 + ordered[end] / 2)
    return np.array(edges, float)
