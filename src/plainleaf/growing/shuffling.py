"""Shuffling rows by their contents, so that their order does not matter."""

import numpy as np

from plainleaf.arrays import Array, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import in_name_order
from plainleaf.growing.greedy.guard import MANY_LEVELS
from plainleaf.growing.row_hash import row_hashes, scrambled


def shuffled_ranks(data: Dataset, seed: int) -> Ints:
    """A seeded permutation of the rows that depends only on what they hold.

    It ignores the order of rows and columns, and the response's and weights' scale and offset.
    """
    by_name = in_name_order(data.predictors)
    # Columns with many levels only break ties, so adding an id column leaves the folds alone.
    many = [j for j in by_name if len(data.predictors[j].levels) > MANY_LEVELS]
    hashes = row_hashes(data.x, [j for j in by_name if j not in set(many)])
    order = np.argsort(hashes)
    if (hashes[order[1:]] == hashes[order[:-1]]).any():
        # The response breaks ties, in a direction that turns with its sign.
        y = data.y / (np.abs(data.y).max() or 1)
        lean = (y - y.mean()) @ (hashes / 2.0**64 - hashes[order[0]] / 2.0**64)
        response = -data.y if lean < -1e-9 * np.ptp(y) else data.y
        ties = [
            own
            for own in (row_hashes(data.x, many) if many else None, data.weight)
            if own is not None
        ]
        order = np.lexsort((*ties, response, _narrowed(hashes, order)))
    ranks = np.empty(len(data), np.int64)
    start = scrambled(np.array([seed % 2**64], np.uint64))
    ranks[order] = np.argsort(scrambled(np.arange(len(data), dtype=np.uint64) + start))
    return ranks


def _narrowed(hashes: Array, order: Ints) -> Array:
    """Their ranks, in the smallest type that holds them, which sorts the fastest."""
    in_order = hashes[order]
    rising = np.append(0, np.cumsum(in_order[1:] != in_order[:-1]))
    ranks = np.empty(len(hashes), np.min_scalar_type(rising[-1]))
    ranks[order] = rising
    return ranks
