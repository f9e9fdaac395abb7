"""Where the predictions changed: by region from the trees alone, or by row from data."""

import heapq
import math
from dataclasses import dataclass
from itertools import count

import numpy as np

from plainleaf.arrays import Floats, Indices
from plainleaf.checks.diff.pair import Pair, is_met
from plainleaf.data.encoding import encode, numeric_column
from plainleaf.data.tables import Table
from plainleaf.errors import PlainleafError
from plainleaf.prediction import predict
from plainleaf.tree.regions import Region, child_region
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree

MOST_MOVES = 5
_MOST_STEPS = 200_000
_RELATIVE_EDGES = np.array([-0.5, -0.25, -0.1, -0.05, 0.05, 0.1, 0.25, 0.5, 1.0])
_ROUND_NUMBERS = (1, 2, 5)


@dataclass(frozen=True)
class Move:
    """A leaf of the old tree and a leaf of the new one that share some inputs."""

    old_node: int
    new_node: int
    old: float
    new: float
    region: Region | None = None  # what they share
    rows: int = 0  # with data, `old` and `new` are these rows' mean predictions


def are_ratios_meaningful(old: Floats, new: Floats) -> bool:
    return bool((old > 0).all() and (new >= 0).all())


def size_of_change(old: Floats, new: Floats, by_ratio: bool) -> Floats:
    """Halving is as large a change as doubling."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.abs(np.log(new / old) if by_ratio else new - old))


def largest_by_region(pair: Pair) -> tuple[list[Move], bool]:
    """The regions that differ most, and whether that was judged by ratio.

    A best-first search through the two trees at once, since together they may make millions.
    """
    old, new = pair.old.tree, pair.new.tree
    (old_low, old_high), (new_low, new_high) = _value_ranges(old), _value_ranges(new)
    by_ratio = are_ratios_meaningful(old_low[:1], new_low[:1])
    turn, moves = count(), list[Move]()
    waiting: list[tuple[float, int, int, int, Region]] = []

    def offer(ours: int, theirs: int, region: Region) -> None:
        before, after = np.array(
            [[old_low[ours], old_high[ours]], [new_high[theirs], new_low[theirs]]]
        )
        if (most := size_of_change(before, after, by_ratio).max()) > 0:
            heapq.heappush(waiting, (-most, -next(turn), ours, theirs, region))

    offer(0, 0, {})
    while waiting and len(moves) < MOST_MOVES and next(turn) < _MOST_STEPS:
        *_, ours, theirs, region = heapq.heappop(waiting)
        if old.splits.is_leaf[ours] and new.splits.is_leaf[theirs]:
            moves.append(Move(ours, theirs, old.value[ours], new.value[theirs], region))
            continue
        is_olds_turn = new.splits.is_leaf[theirs] or (
            not old.splits.is_leaf[ours] and old.splits.depth[ours] <= new.splits.depth[theirs]
        )
        side, node = (pair.old, ours) if is_olds_turn else (pair.new, theirs)
        split = side.split(node)
        for child, left in ((int(side.tree.splits.right[node]), False), (node + 1, True)):
            narrower = child_region(region, split, left, pair.predictors)
            if is_met(narrower[split.predictor]):
                offer(*((child, theirs) if is_olds_turn else (ours, child)), narrower)
    return moves, by_ratio


def _value_ranges(tree: Tree) -> tuple[Floats, Floats]:
    """By node, the lowest and the highest leaf under it."""
    low, high, right = tree.value.copy(), tree.value.copy(), tree.splits.right
    for node in tree.splits.branches[::-1].tolist():
        low[node] = np.fmin(low[node + 1], low[right[node]])
        high[node] = np.fmax(high[node + 1], high[right[node]])
    return low, high


@dataclass(frozen=True, eq=False)
class Dislocation:
    """One entry a row."""

    old: Floats
    new: Floats
    old_node: Indices
    new_node: Indices
    exposure: Floats | None

    @staticmethod
    def of(old: Tree, new: Tree, table: Table, rates: bool) -> "Dislocation":
        if not len(table):
            raise PlainleafError("The data has no rows.")
        (before, old_node), (after, new_node) = (
            _scored(tree, table, rates, age) for tree, age in ((old, "old"), (new, "new"))
        )
        name = new.roles.exposure or old.roles.exposure
        exposure = numeric_column(table, name, "exposure") if name and table.find(name) else None
        return Dislocation(before, after, old_node, new_node, exposure)

    @property
    def is_priced(self) -> np.ndarray:
        """Rows without exposure are 0 under both models, and have no change to measure."""
        if self.exposure is None:
            return ~np.isnan(self.old + self.new)
        return np.asarray((self.exposure > 0) & ~np.isnan(self.old + self.new))

    @property
    def by_ratio(self) -> bool:
        return are_ratios_meaningful(self.old[self.is_priced], self.new[self.is_priced])

    def shares_by_size(self) -> tuple[Floats, Floats, Floats | None]:
        """The edges between sizes of change, and in each size the rows and the exposure."""
        old, new = self.old[self.is_priced], self.new[self.is_priced]
        change, edges = new - old, _round_edges(new - old)
        if self.by_ratio:
            change, edges = change / old, _RELATIVE_EDGES
        # A change of exactly 25% is not "over 25%", whichever way it goes, and despite rounding.
        size = np.searchsorted(edges, change * (1 - 1e-12))
        rows = np.bincount(size, minlength=len(edges) + 1).astype(float)
        if self.exposure is None:
            return edges, rows, None
        return (
            edges,
            rows,
            np.bincount(size, self.exposure[self.is_priced], len(rows)).astype(float),
        )

    def largest_moves(self) -> list[Move]:
        """Rows that share both of their leaves move together, so they are listed once."""
        rows = np.flatnonzero(self.is_priced)
        keys = self.old_node[rows].astype(np.int64) << 32 | self.new_node[rows]
        _, first, pair, counts = np.unique(keys, True, True, True)
        old, new = (np.bincount(pair, own[rows]) / counts for own in (self.old, self.new))
        size, first = size_of_change(old, new, self.by_ratio), rows[first]
        return [
            Move(
                int(self.old_node[first[k]]),
                int(self.new_node[first[k]]),
                old[k],
                new[k],
                None,
                int(counts[k]),
            )
            for k in np.argsort(-size, kind="stable")[:MOST_MOVES].tolist()
            if size[k] > 0
        ]


def _scored(tree: Tree, table: Table, rates: bool, age: str) -> tuple[Floats, Indices]:
    try:
        values = predict(tree, table, rates).values
        return values, find_leaves(tree.splits, encode(table, tree.predictors))
    except PlainleafError as error:
        raise PlainleafError(f"For the {age} model: {error}") from error


def _round_edges(change: Floats) -> Floats:
    """Round numbers on both sides of zero, the last just under the largest change."""
    largest = np.abs(change).max(initial=0) or 1.0
    top = math.floor(math.log10(largest))
    sizes = [float(f"{own}e{power}") for power in range(top - 2, top + 1) for own in _ROUND_NUMBERS]
    kept = np.array([own for own in sizes if own < largest][-4:])
    return np.concatenate([-kept[::-1], kept])
