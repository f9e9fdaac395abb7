"""Friedman's H^2 for a tree's pairs of predictors, exactly, from its leaves.

Partial dependence on a and b is a sum of boxes, one a leaf: the leaf's value, times the share of
rows that meet its other conditions, wherever a and b meet its own. Only leaves with both on their
path can make that differ from the sum of the two one-way dependences.
"""

from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats, Floats2D, Indices, Ints, Ints2D
from plainleaf.checks.interactions.leaf_conditions import LeafConditions
from plainleaf.compiled import kernel, runnable
from plainleaf.errors import PlainleafError
from plainleaf.threads import parts, run_all, thread_count
from plainleaf.tree.losses import TIE_TOLERANCE
from plainleaf.tree.routing import goes_left
from plainleaf.tree.splits import Splits, Tests

MAX_WORK = 2_000_000_000  # pairs x (rows + nodes)
_ROWS_IN_CACHE = 50_000

Pair = tuple[int, int]


@dataclass(frozen=True)
class Strength:
    h2: float  # the share of the pair's joint effect that is not the sum of two separate effects
    size: float  # the root mean square of that part


@dataclass(frozen=True, eq=False)
class _Axis:
    """One predictor in bins that no split divides. Each leaf admits some runs of bins."""

    bins: int
    bin_of_row: Ints
    rows_by_bin: Ints
    on_path: Bools  # by leaf
    leaf: Ints  # by run, ascending
    first: Ints
    stop: Ints

    def total(self, height: Floats) -> Floats:
        """By row, the sum of the heights of the leaves that admit it."""
        rise, fall = (
            np.bincount(edge, height[self.leaf], self.bins + 1) for edge in (self.first, self.stop)
        )
        return np.cumsum(rise - fall, dtype=float)[self.bin_of_row]


def pair_strengths(
    splits: Splits,
    conditions: dict[int, LeafConditions],
    pairs: list[Pair],
    value: Floats,
    x: Floats,
    weight: Floats,
) -> dict[Pair, Strength]:
    """Those of the pairs whose H^2 is above 0, if the leaves predict `value`."""
    largest = np.abs(value).max() or 1.0
    value = value / largest - np.median(value / largest)
    rounding = TIE_TOLERANCE * np.ptp(value) + 4 * np.finfo(float).eps
    columns, weight = np.ascontiguousarray(x.T), weight / weight.max()
    weight /= weight.sum()
    steps = 6 * len(pairs) * (len(x) + len(splits)) * len(splits).bit_length()
    count, sweep = runnable(_share_reaching, steps), runnable(_sweep_boxes, steps)

    def heights(a: int, b: int, leaves: Bools) -> Floats:
        wanted = np.zeros(len(splits) + 1, np.int64)
        wanted[splits.leaves[leaves] + 1] = 1
        fixed = (splits.tests, splits.end, wanted.cumsum(), a, b, columns, weight)
        total, spans = np.zeros(len(splits)), np.empty((len(splits), 2), np.int64)
        for block in parts(len(x), 1 + len(x) // _ROWS_IN_CACHE):
            share = np.zeros(len(splits))
            share[0] = weight[block].sum()
            count(*fixed, np.arange(block.start, block.stop, dtype=np.int32), spans, share)
            total += share
        return np.where(leaves, value * total[splits.leaves], 0.0)

    def deviation(effect: Floats) -> float:
        return float(np.sqrt((weight * np.square(effect - (weight * effect).sum())).sum()))

    def strength(pair: Pair) -> Strength:
        a, b = (axes[j] for j in pair)
        both, joint = a.on_path & b.on_path, np.empty(len(x))
        runs = np.flatnonzero(both[a.leaf])
        edge, leaf = np.append(a.first[runs], a.stop[runs]), np.tile(a.leaf[runs], 2)
        change = heights(*pair, both)[leaf] * np.repeat([1.0, -1.0], len(runs))
        order = np.argsort(edge, kind="stable")
        own_runs = np.searchsorted(b.leaf, np.arange(len(value) + 1))
        sweep(
            edge[order], leaf[order], change[order], own_runs, b.first, b.stop,
            a.rows_by_bin, a.bin_of_row, b.bin_of_row, np.zeros(b.bins + 2), joint,
        )  # fmt: skip
        extra = joint - sum(axes[j].total(alone[j] * both) for j in pair)
        size, whole = (
            deviation(extra),
            deviation(extra + sum(axes[j].total(alone[j]) for j in pair)),
        )
        h2 = (size / whole) ** 2 if whole > rounding else np.inf
        return Strength(h2, size * largest) if size > rounding else Strength(0.0, 0.0)

    paired = sorted({j for pair in pairs for j in pair})
    axes = {j: _axis(conditions[j], columns[j]) for j in paired}
    threads = thread_count(steps / 20)
    one_way = run_all(lambda j: heights(j, j, axes[j].on_path), paired, threads)
    alone = dict(zip(paired, one_way, strict=True))
    found = zip(pairs, run_all(strength, pairs, threads), strict=True)
    return {pair: measured for pair, measured in found if measured.size > 0}


def pairs_on_a_path(conditions: dict[int, LeafConditions], work_a_pair: int) -> list[Pair]:
    """The pairs that some leaf has both of on its path. No others can interact."""
    predictors, pairs = sorted(conditions), []
    paths = np.array([np.packbits(conditions[j].on_path) for j in predictors])
    for k, a in enumerate(predictors):
        shared = np.flatnonzero((paths[k] & paths[k + 1 :]).any(axis=1))
        pairs += [(a, predictors[k + 1 + later]) for later in shared]
        if len(pairs) * work_a_pair > MAX_WORK:
            raise PlainleafError(
                f"This tree has over {MAX_WORK // work_a_pair:,} pairs of predictors on its paths,"
                " too many to measure exactly. Prune it, or give fewer rows."
            )
    return pairs


def _axis(conditions: LeafConditions, values: Floats) -> _Axis:
    bins = len(conditions.tops) + 1
    bin_of_row = np.searchsorted(conditions.tops, values)  # missing values sort into the last
    rows_by_bin = np.argsort(bin_of_row.astype(np.min_scalar_type(bins)), kind="stable")
    return _Axis(bins, bin_of_row, rows_by_bin, conditions.on_path, *conditions.runs)


@kernel
def _share_reaching(
    tests: Tests,
    end: Indices,
    wanted_before: Ints,
    a: int,
    b: int,
    columns: Floats2D,
    weight: Floats,
    rows: Indices,
    spans: Ints2D,
    share: Floats,
) -> None:
    """The weight that reaches each wanted leaf, if splits on a and b let every row go both ways.

    A node's rows are a span of `rows`. A branch only reorders its span, so siblings can share one.
    """
    node, spans[0, 0], spans[0, 1] = 0, 0, len(rows)
    while node < len(end):
        tested, right = tests.predictor[node], tests.right[node]
        if tested < 0 or share[node] == 0 or wanted_before[end[node]] == wanted_before[node]:
            node = int(end[node])
            continue
        start, stop = spans[node, 0], spans[node, 1]
        left_stop, right_start = stop, start
        left_share = right_share = share[node]
        if tested != a and tested != b:
            values, left_stop, left_share, right_share = columns[tested], start, 0.0, 0.0
            for place in range(np.uint32(start), np.uint32(stop)):
                row = np.uint32(rows[place])
                left = int(goes_left(tests, node, values[row]))
                rows[place] = rows[np.uint32(left_stop)]
                rows[np.uint32(left_stop)] = row
                left_stop += left
                left_share += weight[row] * left
                right_share += weight[row] * (1 - left)
            right_start = left_stop
        spans[right, 0], spans[right, 1], share[right] = right_start, stop, right_share
        node += 1
        spans[node, 0], spans[node, 1], share[node] = start, left_stop, left_share


@kernel
def _sweep_boxes(
    edge: Ints,
    leaf: Ints,
    change: Floats,
    own_runs: Ints,
    first: Ints,
    stop: Ints,
    rows_by_a: Ints,
    a_bin: Ints,
    b_bin: Ints,
    sums: Floats,
    total: Floats,
) -> None:
    """Each row's total over the boxes that hold it: sweep along a, with a Fenwick tree over b."""
    event = 0
    for row in rows_by_a:
        while event < len(edge) and edge[event] <= a_bin[row]:
            for run in range(own_runs[leaf[event]], own_runs[leaf[event] + 1]):
                _add_from(sums, first[run], change[event])
                _add_from(sums, stop[run], -change[event])
            event += 1
        slot, height = b_bin[row] + 1, 0.0
        while slot:
            height += sums[slot]
            slot &= slot - 1
        total[row] = height


@kernel
def _add_from(sums: Floats, first_bin: int, amount: float) -> None:
    slot = first_bin + 1
    while slot < len(sums):
        sums[slot] += amount
        slot += slot & -slot
