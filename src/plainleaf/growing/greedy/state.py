"""What the growing kernels work on. They allocate nothing, so all of it is made here."""

import math
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from plainleaf.arrays import (
    Array,
    Dimensions,
    Floats,
    Floats2D,
    Floats3D,
    Indices,
    Ints,
    UInt8s,
    UInt16s2D,
)
from plainleaf.compiled import inline_kernel, kernel

# The lanes of a bucket or a tally: its rows, and the sums of w, w * r and w * r * r over their
# residuals r.
COUNT, WEIGHT, EXCESS, SQUARES = range(4)

# A sorted entry is key << 32 | the row's place in its node. Equal keys mean equal values.
PLACE_BITS = 0xFFFFFFFF
MISSING_KEY = 0x7FFFFFFF

NO_MISSING, MISSING_LEFT, MISSING_RIGHT = range(3)

# A grown node. `below` and `above` are the values on either side of its cut.
RECORD = np.dtype(
    [
        ("below", "f8"),
        ("above", "f8"),
        ("rival_below", "f8"),
        ("rival_above", "f8"),
        ("barred_gain", "f8"),
        ("start", "i4"),
        ("depth", "i4"),
        ("column", "i4"),  # by name order; -1 at a leaf
        ("rival_column", "i4"),
        ("ties", "i4"),
        ("first_side", "i4"),  # where its levels begin among the sides
        ("levels", "i4"),
        ("missing", "i4"),
    ]
)
Records: TypeAlias = Annotated[Array, Dimensions(1, dtype=RECORD)]


class Rows(NamedTuple):
    """The training rows, rearranged as the tree grows so that each node's lie side by side.

    A row may be a cell, which stands for several rows with the same predictors.
    """

    codes: UInt16s2D  # of the wide columns
    source: Indices  # each one's row in the bins
    y: Floats
    w: Floats
    cells: Floats2D  # by source: the lanes of each cell, about its y. Empty if there are no cells


class Limits(NamedTuple):
    power: float
    max_depth: int
    min_leaf: int
    min_weight: float
    is_weighted: bool
    ranked_rows: int  # a branch of up to this size ranks its wide columns, and tallies them too


class Span(NamedTuple):
    """A node that waits to be grown."""

    start: int
    end: int
    depth: int
    rows: int  # more than end - start, if those are cells


class Node(NamedTuple):
    """A node being searched. A row's residual is (y - centre) - offset."""

    start: int
    end: int
    rows: float
    weight: float
    centre: float
    offset: float
    squares: float
    per_variance: float  # one over the loss's variance function, at the node's mean
    power: float
    min_leaf: int
    min_weight: float


class Side(NamedTuple):
    """Totals over some of a node's rows."""

    rows: float
    weight: float
    excess: float


class Gap(NamedTuple):
    """The values on either side of a cut: NaN for a set of levels, infinity for "is missing"."""

    below: float
    above: float


def lane_tables(tables: int, rows: int, dtype: type = np.float64) -> Array:
    """Tables of lanes, aligned so that no row straddles two cache lines."""
    space: Array = np.empty(4 * (tables * rows + 1), dtype)
    skip = -space.__array_interface__["data"][0] % 32 // 8
    return space[skip : skip - 4].reshape(tables, rows, 4)


class Histograms(NamedTuple):
    """The buckets of the node being searched. A code's bucket is (code - first) >> shift."""

    buckets: Floats3D  # column, bucket, lane; bucket number `used` holds the missing values
    first: Ints
    shift: Ints
    used: Ints

    @staticmethod
    def for_shape(width: int, rows: int) -> "Histograms":
        most = min(max(2**18 // max(width, 1), 256), bucket_count(rows))
        return Histograms(lane_tables(width, most + 1), *np.empty((3, width), np.int64))


class Scratch(NamedTuple):
    """One thread's working space. Only the part that a node needs is ever touched."""

    best: Floats
    entries: Ints
    spare: Floats
    counts: Indices
    is_open: UInt8s  # by bucket
    goes_left: UInt8s  # by place
    came_from: Indices  # by new place

    @staticmethod
    def for_shape(rows: int, levels: int) -> "Scratch":
        room = max(rows, levels) + 2
        return Scratch(
            best=np.empty(5),
            entries=np.empty(room, np.int64),
            spare=np.empty(room),
            counts=np.empty(512, np.int32),
            is_open=np.empty(bucket_count(rows) + 1, np.uint8),
            goes_left=np.empty(rows, np.uint8),
            came_from=np.empty(rows, np.int32),
        )


@inline_kernel
def bucket_count(rows: int) -> int:
    """A bucket's bound is loose by about sqrt(rows) / buckets standard errors, so this many keep
    most buckets shut even on pure noise."""
    return min(max(int(3 * math.sqrt(rows)), 4), 4096)


@inline_kernel
def node_with(
    limits: Limits, start: int, end: int, totals: Side, centre: float, squares: float
) -> Node:
    """From the totals of its rows about `centre`."""
    offset, power = totals.excess / totals.weight, limits.power
    spread, mean = squares - totals.excess * offset, centre + offset
    per_variance = 1.0 if power == 0 else _per_variance(power, mean)
    return Node(
        start, end, totals.rows, totals.weight, centre, offset, spread, per_variance,
        power, limits.min_leaf, limits.min_weight,
    )  # fmt: skip


@kernel
def _per_variance(power: float, mean: float) -> float:
    return 1 / mean if power == 1 else math.exp(-power * math.log(mean))


@inline_kernel
def residual(node: Node, y: float) -> float:
    return (y - node.centre) - node.offset


@inline_kernel
def joined(one: Side, other: Side) -> Side:
    return Side(one.rows + other.rows, one.weight + other.weight, one.excess + other.excess)


@inline_kernel
def side_of(buckets: Floats, bucket: int) -> Side:
    return Side(buckets[bucket, COUNT], buckets[bucket, WEIGHT], buckets[bucket, EXCESS])


@inline_kernel
def missing_side(seen: bool, goes_left: bool) -> int:
    return (MISSING_LEFT if goes_left else MISSING_RIGHT) if seen else NO_MISSING
