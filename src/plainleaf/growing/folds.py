"""Dealing rows into folds by their contents, so that their order does not matter."""

import numpy as np

from plainleaf.arrays import Array, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import in_name_order
from plainleaf.growing.greedy.grower import MANY_LEVELS


def shuffled_ranks(data: Dataset, seed: int) -> Ints:
    """A seeded permutation of the rows that depends only on what they hold.

    It ignores the order of rows and columns, and the response's and weights' scale and offset.
    """
    by_name = in_name_order(data.predictors)
    # Columns with many levels only break ties, so adding an id column leaves the folds alone.
    many = [j for j in by_name if len(data.predictors[j].levels) > MANY_LEVELS]
    digest = _digest(data, [j for j in by_name if j not in set(many)])
    order = np.argsort(digest)
    if (digest[order[1:]] == digest[order[:-1]]).any():
        # The response breaks ties, in a direction that turns with its sign.
        y = data.y / (np.abs(data.y).max() or 1)
        lean = (y - y.mean()) @ (digest / 2.0**64 - digest[order[0]] / 2.0**64)
        response = -data.y if lean < -1e-9 * np.ptp(y) else data.y
        order = np.lexsort((_digest(data, many), data.weight_or_ones, response, digest))
    ranks = np.empty(len(data), np.int64)
    ranks[order] = np.argsort(_mix(np.arange(len(data), dtype=np.uint64) + _mix_seed(seed)))
    return ranks


def deal_folds(data: Dataset, folds: int, seed: int) -> Ints:
    """Each row's fold. With fewer rows than folds, each row is a fold."""
    return shuffled_ranks(data, seed) % min(folds, len(data))


def _digest(data: Dataset, columns: list[int]) -> Array:
    digest = np.zeros(len(data), np.uint64)
    for column in columns:
        values = np.nan_to_num(data.x[:, column] + 0.0, copy=False, nan=np.inf)
        digest = _mix(digest ^ values.view(np.uint64))
    return digest


def _mix_seed(seed: int) -> Array:
    return _mix(np.array([seed % 2**64], np.uint64))


def _mix(bits: Array) -> Array:
    """The SplitMix64 step. Unlike NumPy's generators, it is the same in every version."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits
