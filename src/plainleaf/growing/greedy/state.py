"""What the growing kernels work on. They allocate nothing, so all of it is made here."""

import math
from collections.abc import Callable
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from plainleaf.arrays import (
    Array,
    Bools,
    Dimensions,
    Floats,
    Floats2D,
    Floats3D,
    Indices,
    Ints,
    Ints2D,
    UInt8s,
    UInt16s2D,
)
from plainleaf.compiled import inline_kernel

# The lanes of a bucket: its rows, and the sums of w, w * r and w * r * r over their residuals r.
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
        ("column", "i4"),
        ("rival_column", "i4"),
        ("ties", "i4"),
        ("levels", "i4"),
        ("missing", "i4"),
    ]
)
Records: TypeAlias = Annotated[Array, Dimensions(1, dtype=RECORD)]


class Rows(NamedTuple):
    """The training rows, rearranged as the tree grows so that each node's lie side by side."""

    codes: UInt16s2D
    source: Indices  # each one's row in the data set
    y: Floats
    w: Floats


class Limits(NamedTuple):
    power: float
    max_depth: int
    min_leaf: int
    min_weight: float
    direction: Floats  # by column: 1 if predictions must rise with it, -1 if fall, 0 if free
    guarded: Bools  # by column: its many levels must beat chance
    is_weighted: bool
    sorted_rows: int  # nodes up to this size are sorted outright; larger ones use buckets


class Node(NamedTuple):
    """A node being searched. A row's residual is (y - centre) - offset."""

    start: int
    end: int
    weight: float
    centre: float
    offset: float
    squares: float
    power: float
    min_leaf: int
    min_weight: float


class Side(NamedTuple):
    """Totals over some of a node's rows."""

    rows: float
    weight: float
    excess: float


def lanes(tables: int, buckets: int, make: Callable[[int], Floats] = np.empty) -> Floats:
    """Tables of buckets, aligned so that no bucket straddles two cache lines."""
    space = make(4 * (tables * buckets + 1))
    skip = -space.__array_interface__["data"][0] % 32 // 8
    return space[skip : skip - 4].reshape(tables, buckets, 4)


class Histograms(NamedTuple):
    """The buckets of the node being searched. A code's bucket is (code - first) >> shift."""

    buckets: Floats3D  # column, bucket, lane; bucket number `used` holds the missing values
    first: Ints
    shift: Ints
    used: Ints

    @staticmethod
    def for_shape(width: int, rows: int) -> "Histograms":
        most = min(max(2**18 // max(width, 1), 256), bucket_count(rows))
        return Histograms(lanes(width, most + 1), *np.empty((3, width), np.int64))


class Scratch(NamedTuple):
    """One thread's working space. Only the part that a node needs is ever touched."""

    best: Floats
    order: Ints2D  # column, entry: the sorted entries of a small branch
    entries: Ints
    spare: Floats
    counts: Indices
    is_open: UInt8s  # by bucket
    level_sums: Floats2D  # level, lane; all zero between uses
    level_left: UInt8s
    goes_left: UInt8s  # by place
    came_from: Indices  # by new place
    moved_to: Indices  # by old place, in a sorted branch

    @staticmethod
    def for_shape(levels_by_column: Ints, rows: int, sorted_rows: int) -> "Scratch":
        width, levels = len(levels_by_column), levels_by_column.max()
        room, sorted_rows = max(rows, levels) + 2, min(rows, sorted_rows)
        return Scratch(
            best=np.empty(5),
            order=np.empty((width, sorted_rows), np.int64),
            entries=np.empty(room, np.int64),
            spare=np.empty(room),
            counts=np.empty(512, np.int32),
            is_open=np.empty(bucket_count(rows) + 1, np.uint8),
            level_sums=lanes(1, levels + 1, np.zeros)[0],
            level_left=np.empty(levels + 1, np.uint8),
            goes_left=np.empty(rows, np.uint8),
            came_from=np.empty(rows, np.int32),
            moved_to=np.empty(sorted_rows, np.int32),
        )


@inline_kernel
def bucket_count(rows: int) -> int:
    """A bucket's bound is loose by about sqrt(rows) / buckets standard errors, so this many keep
    most buckets shut even on pure noise."""
    return min(max(int(3 * math.sqrt(rows)), 4), 4096)


@inline_kernel
def residual(node: Node, y: float) -> float:
    return (y - node.centre) - node.offset


@inline_kernel
def joined(one: Side, other: Side) -> Side:
    return Side(one.rows + other.rows, one.weight + other.weight, one.excess + other.excess)


@inline_kernel
def side_of(buckets: Floats, bucket: int) -> Side:
    return Side(buckets[bucket, COUNT], buckets[bucket, WEIGHT], buckets[bucket, EXCESS])
