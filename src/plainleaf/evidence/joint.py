"""The joint check: how far a row lies from the training rows, allowing for their correlations."""

import math
from dataclasses import replace

import numpy as np

from plainleaf.arrays import Floats, Indices, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import in_name_order
from plainleaf.regression.design import Moments, Scaling
from plainleaf.regression.products import WIDE, block_rows, transformed
from plainleaf.regression.solver import correlations_of, whitener
from plainleaf.threads import parts, run_all, thread_count
from plainleaf.tree.kept_evidence import Joint
from plainleaf.tree.ranges import Ranges
from plainleaf.tree.splits import Splits

MOST_COLUMNS = 500
PERCENTILE = 0.99
# Added to each variance, so that a row which breaks an exact relation among the columns is very
# far, and one that keeps it but for rounding is not.
_RIDGE = 1e-10
_MARGIN = 1 + 1e-7  # rows that tie with the percentile are not above it
_VALUES_PER_SOLVE = 1_000_000


def _most_columns(data: Dataset) -> int:
    # With more columns than half the rows, nearly every new row is far from all of them.
    return min(MOST_COLUMNS, len(data) // 2)


def may_be_wide(data: Dataset) -> bool:
    return len(data.predictors) > _most_columns(data)


def joint_columns(splits: Splits | None, data: Dataset, ranges: Ranges) -> list[int]:
    """The numbers that vary, by name; in wide data, only those that the tree uses first."""
    varies = (ranges.low < ranges.high).tolist()
    columns = [j for j, own in enumerate(data.predictors) if varies[j] and not own.has_levels]
    if len(columns) > (most := _most_columns(data)):
        assert splits
        numeric = set(columns)
        tested = splits.predictor[np.argsort(splits.depth, kind="stable")].tolist()
        columns = [j for j in dict.fromkeys(tested) if j in numeric][:most]
    return in_name_order(data.predictors, columns)


def measure_joint(moments: Moments, columns: list[int], sample: Floats) -> Joint | None:
    """The limit is read from `sample`, which is training rows."""
    numbers, gram = moments.design.numbers, moments.gram
    position = {j: k for k, j in enumerate(numbers.predictor.tolist())}
    own = np.array([position[j] for j in columns])
    terms = np.concatenate([[0], own + 1])
    correlations, inverse_length = correlations_of(gram[terms][:, terms])
    np.fill_diagonal(correlations, 1 + _RIDGE)
    scale = inverse_length * math.sqrt(gram[0, 0]) * numbers.scale[own]
    rows, root = len(moments.design.data), whitener(correlations, _RIDGE / 100)
    joint = Joint(numbers.predictor[own], moments.means[own], scale, root, rows, 0.0, 0.0)
    leverage = _upper_bounds(joint, sample)
    if np.isnan(sample.min()):
        # Only the highest matter, so the rest are made exact only if the highest fall among them.
        cutoff = _percentile(leverage, 0.9)
        _make_exact(joint, sample, leverage, cutoff)
        if _percentile(leverage) < cutoff * (1 + _percentile(leverage)):
            _make_exact(joint, sample, leverage, 0)
    limit = _percentile(leverage) * _MARGIN
    # Had a training row been new, its leverage would have been h / (1 - h).
    chance = np.count_nonzero(leverage > limit / (1 + limit)) / len(leverage)
    is_sound = math.isfinite(limit + scale.max() + joint.centre.sum())
    return replace(joint, limit=limit, chance=chance) if is_sound else None


def leverages(joint: Joint, x: Floats) -> Floats:
    """Each row's leverage on the values it has; or an upper bound, if that is within the limit."""
    leverage = _upper_bounds(joint, x)
    _make_exact(joint, x, leverage, joint.limit)
    return leverage


def _percentile(leverage: Floats, share: float = PERCENTILE) -> float:
    """A training row's own leverage, so that at least this share of them are not above it."""
    rank = math.ceil(share * (len(leverage) - 1))
    return float(np.partition(leverage, rank)[rank])


def _upper_bounds(joint: Joint, x: Floats) -> Floats:
    """Leverages with missing values at their means. They are exact where none is missing."""
    out, scaling, width = np.empty(len(x)), _scaling(joint, 0.0), len(joint.predictor)
    step = block_rows(width)

    def measure(part: slice) -> None:
        space = np.empty(width * min(step, len(x)))
        for first in range(part.start, part.stop, step):
            stop = min(first + step, part.stop)
            block = space[: width * (stop - first)].reshape(-1, stop - first)
            scaling.write(x, first, block)
            out[first:stop] = _leverage(joint, block)

    threads = thread_count(x.size) if width <= WIDE else 1
    run_all(measure, parts(len(x), threads), threads)
    return out


def _make_exact(joint: Joint, x: Floats, leverage: Floats, above: float) -> None:
    for rows in _pieces(np.flatnonzero(leverage > above), x.shape[1]):
        piece = x[rows]
        if np.isnan(piece.min()):
            leverage[rows] = _leverage(joint, _completed(joint, piece))


def most_unusual(joint: Joint, x: Floats) -> Indices:
    """By row: the value least to be expected given the rest, and the one most at odds with it."""
    precision = joint.whitener.T @ joint.whitener
    out = np.empty((len(x), 2), np.int32)
    for rows in _pieces(np.arange(len(x)), x.shape[1]):
        z, each = _completed(joint, x[rows]).T, np.arange(len(rows))
        is_missing = np.isnan(x[rows][:, joint.predictor])
        surprise = transformed(precision, z.T).T / np.sqrt(precision.diagonal())
        first = np.where(is_missing, -1, np.abs(surprise).round(6)).argmax(axis=1)
        pull = precision[first] * z * np.sign(surprise[each, first])[:, None]
        pull[is_missing] = pull[each, first] = -np.inf
        second = np.where(pull.max(axis=1) > -np.inf, pull.argmax(axis=1), first)
        out[rows] = joint.predictor[np.column_stack([first, second])]
    return out


def _scaling(joint: Joint, fill: float) -> Scaling:
    return Scaling(joint.predictor, joint.centre, joint.scale, np.full(len(joint.scale), fill))


def _leverage(joint: Joint, z: Floats) -> Floats:
    with np.errstate(all="ignore"):  # a row that overflows is beyond a range anyway
        white = transformed(joint.whitener, z)
        leverage: Floats = (1 + np.einsum("ij,ij->j", white, white)) / joint.rows
    return leverage


def _pieces(rows: Ints, values_a_row: int) -> list[Ints]:
    step = 1 + _VALUES_PER_SOLVE // values_a_row
    return [rows[first : first + step] for first in range(0, len(rows), step)]


def _completed(joint: Joint, x: Floats) -> Floats:
    """Scaled columns by rows, with each missing value set to the likeliest given the rest.

    That leaves the leverage of the values present. A plain mean would make a row look unusual
    for a value that it does not have.
    """
    z = np.empty((len(joint.predictor), len(x)))
    _scaling(joint, np.nan).write(x, 0, z)
    is_missing = np.isnan(z)
    counts = is_missing.sum(axis=0)
    if not counts.any():
        return z
    z[is_missing] = 0
    precision = joint.whitener.T @ joint.whitener
    precision[np.diag_indices(len(z))] *= 1 + 1e-15
    with np.errstate(all="ignore"):
        pull = transformed(precision, z)
        for count in np.flatnonzero(np.bincount(counts)[1:]) + 1:
            for rows in _pieces(np.flatnonzero(counts == count), int(count * count)):
                gaps = np.nonzero(is_missing[:, rows].T)[1].reshape(-1, count)
                own = precision[gaps[:, :, None], gaps[:, None, :]]
                wanted = -pull[gaps, rows[:, None]]
                z[gaps, rows[:, None]] = np.linalg.solve(own, wanted[:, :, None])[:, :, 0]
    return z
