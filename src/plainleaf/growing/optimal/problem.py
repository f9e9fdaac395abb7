"""A node's rows, set out for the search: ranked in each column, and grouped by rank."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, Indices2D, Ints
from plainleaf.compiled import kernel
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind

# The kinds of column. Above the last level, MANY_LEVELS are cut in one fixed order.
NUMBER, FEW_LEVELS, MANY_LEVELS = range(3)

# The search scales the root's RSS and weight to 1. A tree's cost is its RSS plus LEAF_COST for
# each leaf, so that the smaller of two equal trees wins; costs within SAME_COST are tied.
LEAF_COST = 1e-10
SAME_COST = 1e-11
LEAST_WEIGHT = 1e-14  # anything less is rounding error, and must not be divided by


@dataclass(frozen=True, eq=False)
class Ranked:
    """The training rows, with the columns in the order of their names."""

    position: list[int]  # of each column among the predictors
    kind: Ints
    ranks: Indices  # rows by columns; -1 is a missing number, and a missing level is a level
    y: Floats
    w: Floats
    min_leaf: int


class Problem(NamedTuple):
    """Bin j holds column j's missing values; its ranks have the bins from first_bin[j] on."""

    kind: Ints
    first_bin: Ints  # each begins a block
    width: Ints  # how many ranks these rows have in each column
    block_bits: int
    bins: Indices2D  # rows by columns
    first_member: Indices  # by bin: where its rows begin in `members`
    members: Indices
    y: Floats  # less its mean
    w: Floats
    min_leaf: int


def rank_columns(data: Dataset, position: list[int], min_leaf: int, few_levels: int) -> Ranked:
    w = data.weight_or_ones / data.weight_or_ones.sum()
    y = data.y - np.median(data.y)
    y -= (w * y).sum()
    y /= np.sqrt((w * y * y).sum()) or 1.0
    kind = np.full(len(position), NUMBER, np.int64)
    ranks = np.empty((len(data), len(position)), np.int32)
    for column, j in enumerate(position):
        if data.predictors[j].kind is not Kind.CATEGORICAL:
            ranks[:, column] = _number_ranks(data.x[:, j], min_leaf)
            continue
        levels, codes = np.unique(data.x[:, j], return_inverse=True)
        few = len(levels) <= few_levels
        kind[column] = FEW_LEVELS if few else MANY_LEVELS
        ranks[:, column] = codes if few else ranks_by_mean(codes, y, w)
    return Ranked(position, kind, ranks, y, w, min_leaf)


def _number_ranks(values: Floats, min_leaf: int) -> Ints:
    present = ~np.isnan(values)
    _, own, counts = np.unique(values[present], return_inverse=True, return_counts=True)
    # A cut too near either end for any node is not a cut at all, which tightens every bound.
    below, least = np.cumsum(counts) - counts, min_leaf - (len(values) - len(own))
    is_cut = (below >= least) & (len(own) - below >= least)
    ranks = np.full(len(values), -1)
    ranks[present] = np.cumsum(is_cut)[own]
    return ranks


def ranks_by_mean(codes: Ints | Indices, y: Floats, w: Floats) -> Ints:
    """Means are rounded, so that equal ones stay equal in any row order."""
    means = np.bincount(codes, w * y) / np.maximum(np.bincount(codes, w), LEAST_WEIGHT)
    return np.argsort(np.argsort(means.round(9), kind="stable"))[codes]


def rows_left(problem: Problem, column: int, rank: int, missing_left: bool) -> Bools:
    """`rank` counts the ranks that go left; for FEW_LEVELS it has a bit for each that does."""
    own = problem.bins[:, column] - problem.first_bin[column]
    if problem.kind[column] == FEW_LEVELS:
        return np.asarray((rank >> own) & 1 == 1)
    return np.where(own < 0, missing_left, own < rank)


@kernel
def assign_bins(
    ranks: Indices2D,
    block_bits: int,
    renamed: Indices,
    first_bin: Ints,
    width: Ints,
    bins: Indices2D,
) -> int:
    """Give a bin to each rank that these rows have. Returns the end of the last block."""
    rows, columns = ranks.shape
    end, block = columns, 1 << block_bits
    for column in range(columns):
        first_bin[column] = end = (end + block - 1) // block * block
        renamed[:] = 0
        for row in range(rows):
            renamed[ranks[row, column] + 1] = 1
        for slot in range(1, len(renamed)):
            is_present = int(renamed[slot])
            renamed[slot] = end
            end += is_present
        renamed[0], width[column] = column, end - first_bin[column]
        for row in range(rows):
            bins[row, column] = renamed[ranks[row, column] + 1]
    return int(end + block - 1) // block * block


@kernel
def list_members(bins: Indices2D, first_member: Indices, members: Indices) -> None:
    """A counting sort of the rows by bin."""
    rows, columns = bins.shape
    for row in range(rows):
        for column in range(columns):
            first_member[bins[row, column]] += 1
    for slot in range(1, len(first_member)):
        first_member[slot] += first_member[slot - 1]
    for row in range(rows - 1, -1, -1):
        for column in range(columns):
            first_member[bins[row, column]] -= 1
            members[first_member[bins[row, column]]] = row
