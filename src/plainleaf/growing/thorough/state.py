"""What the kernels of the thorough search work on.

Each row is a few numbers, its lanes. A leaf's merit depends only on the sums of its rows' lanes,
so one search serves constant leaves under every loss, and linear leaves.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from plainleaf.arrays import Bools, Bools2D, Dimensions, Floats, Floats2D, Indices, UInt8s

Codes: TypeAlias = Annotated[UInt8s, Dimensions(2)]

BLOCK = 4  # lanes are added this many at a time
# Lanes of constant leaves: weight and weight times response, of real rows and of guided ones.
WEIGHT, TOTAL, GUIDED_WEIGHT, GUIDED_TOTAL = range(4)


class Columns(NamedTuple):
    bins: Indices  # by column; the code after the last bin means missing
    is_unordered: Bools
    direction: Floats  # of a monotone rule, or 0


class Rules(NamedTuple):
    """How a leaf is judged."""

    count_lane: int  # adds up to the number of real rows...
    min_leaf: int
    row_count: float = 1.0  # ...each of which counts as this much
    min_weight: float = 0.0
    power: float = 0.0  # of the loss
    prior_weight: float = 0.0  # credibility mixes this much weight into each leaf...
    prior_total: float = 0.0  # ...at the overall mean
    leaf_cost: float = 0.0
    terms: int = 0  # of a linear leaf's equation, with its intercept; 0 for constant leaves
    ridge: float = 0.0


class Problem(NamedTuple):
    codes: Codes  # columns by rows
    lanes: Floats2D  # rows by lanes
    columns: Columns
    rules: Rules


class Nodes(NamedTuple):
    """A tree in preorder, with room to grow."""

    column: Indices  # LEAF at a leaf
    sides: Bools2D  # by node and code: goes left. At a leaf, that of the split on offer
    offered: Indices  # at a leaf, the column of its best split
    gain: Floats  # and what that split would add
    start: Indices  # the node's rows are Scratch.rows[start:end]
    end: Indices
    depth: Indices
    right: Indices
    merit: Floats  # as a leaf
    sums: Floats2D

    @staticmethod
    def empty(size: int, problem: Problem) -> "Nodes":
        column, offered, start, end, depth, right = np.zeros((6, size), np.int32)
        sides = np.zeros((size, problem.columns.bins.max(initial=0) + 1), bool)
        gain, merit = np.zeros((2, size))
        sums = np.zeros((size, problem.lanes.shape[1]))
        return Nodes(column, sides, offered, gain, start, end, depth, right, merit, sums)


class Scratch(NamedTuple):
    rows: Indices
    spare: Indices
    left_leaf: Indices  # by row of a node: the leaf that it would reach if sent left
    right_leaf: Indices
    table: Floats2D  # blocks of lanes, by code and leaf
    running: Floats2D  # lanes, by leaf
    order: Indices  # of codes
    keys: Floats
    factor: Floats
    searched: Bools  # by column

    @staticmethod
    def empty(size: int, problem: Problem) -> "Scratch":
        rows, width = problem.lanes.shape
        codes = int(problem.columns.bins.max(initial=0)) + 1
        order, spare, left_leaf, right_leaf = np.zeros((4, rows), np.int32)
        return Scratch(
            order,
            spare,
            left_leaf,
            right_leaf,
            np.zeros((codes * size * width // BLOCK, BLOCK)),
            np.zeros((size, width)),
            np.zeros(codes, np.int32),
            np.zeros(codes),
            np.zeros(width),
            np.ones(len(problem.codes), bool),
        )
