"""The shape of a tree: parallel arrays over its nodes, in preorder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, UInt32s, UInt64s
from plainleaf.compiled import kernel, runnable
from plainleaf.tree.losses import TIE_TOLERANCE

LEAF = -1
_FLAGGED_LEVELS = 61  # see `Splits.left_flags`


class Tests(NamedTuple):
    """What each node asks, in a form that kernels accept."""

    column: UInt32s  # the predictor, but 0 at a leaf
    children: UInt32s  # at 2 * node, the right child, then the left; a leaf is its own child
    predictor: Indices
    right: Indices
    cut: Floats
    missing_left: Bools
    fallback_left: Bools
    level_start: Indices
    level_code: Indices
    level_left: Bools


@dataclass(frozen=True)
class Split:
    """One node's test, for building a tree by hand or reading one node by node."""

    predictor: int
    cut: float = np.nan
    levels: Mapping[int, bool] = field(default_factory=dict)  # level code -> goes left
    missing_left: bool | None = None  # None: never seen here, so it takes the fallback
    fallback_left: bool = True


@dataclass(frozen=True, eq=False)
class Splits:
    """A node's left child is the next node. The order implies the rest of the shape."""

    predictor: Indices  # LEAF at a leaf
    cut: Floats  # x <= cut goes left; inf splits on missingness; NaN splits on levels; -inf: leaf
    missing_left: Bools
    missing_seen: Bools  # False: training had no missing value here, so it takes the fallback
    fallback_left: Bools  # the heavier child: takes whatever the node never saw
    level_start: Indices  # a node's levels are level_code[level_start[node]:level_start[node + 1]]
    level_code: Indices  # ascending within a node
    level_left: Bools

    @staticmethod
    def from_preorder(nodes: Sequence[Split | None]) -> "Splits":
        """Build from each node's split, with None for a leaf."""
        tests = [node or Split(LEAF, -np.inf, fallback_left=False) for node in nodes]
        levels = [pair for test in tests for pair in sorted(test.levels.items())]
        missing = [t.fallback_left if t.missing_left is None else t.missing_left for t in tests]
        return Splits(
            predictor=np.array([test.predictor for test in tests], np.int32),
            cut=np.array([test.cut for test in tests], float),
            missing_left=np.array(missing, bool),
            missing_seen=np.array([test.missing_left is not None for test in tests], bool),
            fallback_left=np.array([test.fallback_left for test in tests], bool),
            level_start=starts([len(test.levels) for test in tests]),
            level_code=np.array([code for code, _ in levels], np.int32),
            level_left=np.array([left for _, left in levels], bool),
        )

    def __len__(self) -> int:
        return len(self.predictor)

    def at(self, node: int) -> Split:
        """The test at a node that is not a leaf."""
        own = slice(self.level_start[node], self.level_start[node + 1])
        return Split(
            int(self.predictor[node]),
            float(self.cut[node]),
            dict(zip(self.level_code[own].tolist(), self.level_left[own].tolist(), strict=True)),
            bool(self.missing_left[node]) if self.missing_seen[node] else None,
            bool(self.fallback_left[node]),
        )

    @cached_property
    def is_leaf(self) -> Bools:
        return np.equal(self.predictor, LEAF)

    @cached_property
    def leaves(self) -> Indices:
        """The leaves' nodes, left to right."""
        return np.flatnonzero(self.is_leaf).astype(np.int32)

    @cached_property
    def branches(self) -> Indices:
        """The nodes that split."""
        return np.flatnonzero(~self.is_leaf).astype(np.int32)

    @cached_property
    def leaf_number(self) -> Indices:
        """Leaves count from 1, left to right. A branch has the number of its first leaf."""
        return (np.cumsum(self.is_leaf) + ~self.is_leaf).astype(np.int32)

    @cached_property
    def _links(self) -> Indices:
        links = np.empty((4, len(self)), np.int32)
        runnable(_link, 2 * len(self))(self.is_leaf, *links)
        return links

    @property
    def right(self) -> Indices:
        """A leaf points to itself."""
        return np.asarray(self._links[0])

    @property
    def end(self) -> Indices:
        """A node's subtree is the nodes from it up to, and not including, its `end`."""
        return np.asarray(self._links[1])

    @property
    def parent(self) -> Indices:
        """-1 at the root."""
        return np.asarray(self._links[2])

    @property
    def depth(self) -> Indices:
        return np.asarray(self._links[3])

    @cached_property
    def height(self) -> int:
        return int(self.depth.max())

    @cached_property
    def used(self) -> frozenset[int]:
        """The predictors that some node tests."""
        return frozenset(np.flatnonzero(np.bincount(self.predictor + 1)[1:]).tolist())

    @cached_property
    def tests(self) -> Tests:
        children = np.empty(2 * len(self), np.uint32)
        children[::2], children[1::2] = self.right, np.arange(len(self)) + ~self.is_leaf
        column = np.maximum(self.predictor, 0).astype(np.uint32)
        return Tests(column, children, *(getattr(self, name) for name in Tests._fields[2:]))

    @cached_property
    def left_flags(self) -> UInt64s:
        """By node, bit 0 is set if a missing value goes left, and bit code + 2 if that level does.

        The top bit stands for every later level. Empty if some node names one of those.
        """
        if not self.tests_levels or self.level_code.max(initial=0) >= _FLAGGED_LEVELS:
            return np.zeros(0, np.uint64)
        flags = np.where(np.isnan(self.cut) & self.fallback_left, ~np.uint64(1), np.uint64(0))
        node = np.repeat(np.arange(len(self)), np.diff(self.level_start))
        differs = self.level_left != self.fallback_left[node]
        bits = np.uint64(1) << (self.level_code[differs] + 2).astype(np.uint64)
        np.bitwise_xor.at(flags, node[differs], bits)
        flags |= self.missing_left
        return flags

    @cached_property
    def tests_levels(self) -> bool:
        return bool(np.isnan(self.cut).any())

    def path_to(self, node: int) -> list[int]:
        """The nodes from the root down to `node`."""
        path, parent = [int(node)], self.parent
        while path[-1]:
            path.append(int(parent[path[-1]]))
        return path[::-1]

    def kept_by(self, splitting: Bools) -> Bools:
        """The nodes that remain if only those marked split. Marks must include their ancestors."""
        kept: Bools = splitting[self.parent]
        kept[0] = True
        return kept

    def pruned(self, splitting: Bools) -> "Splits":
        """The subtree in which only the marked nodes split."""
        kept = self.kept_by(splitting)
        level_counts = np.diff(self.level_start)
        levels_kept = np.repeat(splitting, level_counts)
        return Splits(
            predictor=np.where(splitting, self.predictor, np.int32(LEAF))[kept],
            cut=np.where(splitting, self.cut, -np.inf)[kept],
            missing_left=(self.missing_left & splitting)[kept],
            missing_seen=(self.missing_seen & splitting)[kept],
            fallback_left=(self.fallback_left & splitting)[kept],
            level_start=starts((level_counts * splitting)[kept]),
            level_code=self.level_code[levels_kept],
            level_left=self.level_left[levels_kept],
        )

    def falling_back_to_heavier(self, weight: Floats) -> "Splits":
        """Send what a node never saw to its heavier child; left if they weigh the same."""
        left_weight = np.append(weight[1:], 0.0)
        heavier = ~self.is_leaf & ~(left_weight < weight[self.right] * (1 - TIE_TOLERANCE))
        missing_left = np.where(self.missing_seen, self.missing_left, heavier)
        return replace(self, fallback_left=heavier, missing_left=missing_left)


def starts(counts: Sequence[int] | Indices) -> Indices:
    """Where each group begins if groups of these sizes lie end to end, then where all end."""
    return np.concatenate(([0], np.cumsum(counts))).astype(np.int32)


@kernel
def _link(is_leaf: Bools, right: Indices, end: Indices, parent: Indices, depth: Indices) -> None:
    for node in range(len(is_leaf) - 1, -1, -1):
        right[node] = node if is_leaf[node] else end[node + 1]
        end[node] = node + 1 if is_leaf[node] else end[right[node]]
    parent[0], depth[0] = -1, 0
    for node in range(len(is_leaf)):
        if not is_leaf[node]:
            parent[node + 1] = parent[right[node]] = node
            depth[node + 1] = depth[right[node]] = depth[node] + 1
