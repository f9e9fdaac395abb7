"""Greedy growth: share the nodes among threads, and turn the kernels' records into a tree."""

import heapq
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from plainleaf.arrays import Array, Bools, Floats, Indices
from plainleaf.compiled import runnable
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.growing.cuts import place_cuts
from plainleaf.growing.greedy import kernels
from plainleaf.growing.greedy.codes import code_columns
from plainleaf.growing.greedy.guard import guarded_columns
from plainleaf.growing.greedy.large_nodes import LargeNodeSplitter
from plainleaf.growing.greedy.state import (
    MISSING_LEFT,
    NO_MISSING,
    RECORD,
    Histograms,
    Limits,
    Rows,
    Scratch,
)
from plainleaf.growing.grown import Grown
from plainleaf.growing.pruning import tie_ranks
from plainleaf.threads import run_all, thread_count
from plainleaf.tree.losses import TIE_TOLERANCE
from plainleaf.tree.options import Options
from plainleaf.tree.provenance import Ties
from plainleaf.tree.splits import LEAF, Splits, starts
from plainleaf.tree.statistics import measure_grouped

SORTED_ROWS = 1024
_QUOTA = 8192  # nodes recorded between returns to Python, where Ctrl-C is noticed
_LARGEST_SHARE = 0.6  # of one thread's fair share of the rows, for a branch that it grows alone
_SHARED_VALUES = 400_000  # a smaller node is not worth sharing among threads

Span = tuple[int, int, int]  # a node's first row, the end of its rows, and its depth


@dataclass(frozen=True)
class _Piece:
    """Nodes that follow one another in preorder, from the one at `span`."""

    span: Span
    records: Array
    level_sides: Indices


class Grower:
    """Grows greedy trees on a data set, or on parts of it, coding its columns only once."""

    def __init__(
        self, data: Dataset, options: Options, threads: int | None = None, trees: int = 1
    ) -> None:
        """`trees` is how many will be grown, which decides whether compiling pays."""
        self.data, self.options, self.threads = data, options, threads
        levels = min(options.max_depth or len(data), len(data).bit_length())
        steps = 3 * trees * len(data) * (len(data.predictors) + 3) * levels
        self._kernel = runnable(kernels.grow_branch, steps)
        self.columns, self.codes = code_columns(data, threads)
        in_order = [data.predictors[position] for position in self.columns.position]
        monotone = options.monotone or {}
        self.limits = Limits(
            power=options.fitted_loss.power,
            max_depth=len(data) if options.max_depth is None else min(options.max_depth, len(data)),
            min_leaf=options.smallest_leaf(len(data)),
            min_weight=(options.min_exposure or 0.0) * (1 - TIE_TOLERANCE),
            direction=np.array([monotone.get(p.name, 0) for p in in_order], float),
            guarded=np.isin(self.columns.position, list(guarded_columns(data, options))),
            is_weighted=data.weight is not None,
            sorted_rows=SORTED_ROWS,
        )

    def grow(
        self,
        among: Bools | None = None,
        threads: int | None = None,
        last_use: bool = False,
        *,
        min_leaf: int | None = None,
        min_exposure: float | None = None,
    ) -> Grown:
        """A tree on the rows marked, or on all. The last use spares a copy of the codes.

        `min_leaf` and `min_exposure` stand in for those of the options.
        """
        threads, most = threads or self.threads, self.options.max_leaves
        limits = self.limits
        if min_leaf is not None:
            limits = limits._replace(min_leaf=min_leaf)
        if min_exposure is not None:
            limits = limits._replace(min_weight=min_exposure * (1 - TIE_TOLERANCE))
        if most is None:
            return self._grow(self._rows(among, last_use), limits, threads)
        # Best-first growth is the top of the full tree, so grow only as deep as that reaches.
        depth = most.bit_length() + 2
        while True:
            limits = limits._replace(max_depth=min(depth, self.limits.max_depth))
            grown = self._grow(self._rows(among, False), limits, threads)
            grown = grown.pruned(_best_first(grown.splits, grown.stats.gain, most))
            if depth >= self.limits.max_depth or grown.splits.height < depth:
                return grown
            depth *= 2

    def _rows(self, among: Bools | None, last_use: bool) -> Rows:
        data = self.data
        if among is None:
            codes = self.codes if last_use else self.codes.copy()
            source = np.arange(len(data), dtype=np.int32)
            y = np.array(data.y)
            w = np.ones(len(y)) if data.weight is None else np.array(data.weight)
        else:
            source = np.flatnonzero(among).astype(np.int32)
            codes, y = self.codes.take(source, axis=1), data.y[source]
            w = np.ones(len(y)) if data.weight is None else data.weight[source]
        return Rows(codes, source, y, w)

    def _grow(self, rows: Rows, limits: Limits, threads: int | None) -> Grown:
        levels = min(limits.max_depth, len(rows.y).bit_length())
        threads = thread_count(rows.codes.size * levels / 3, threads)
        pieces, spans = self._grow_top(rows, limits, threads)
        spans.sort(key=lambda span: span[0] - span[1])  # largest first, to finish together
        for branch in run_all(partial(self._grow_branch, rows, limits), spans, threads):
            pieces += branch
        pieces.sort(key=lambda piece: (piece.span[0], piece.span[2]))
        return self._assemble(rows, pieces)

    def _grow_top(
        self, rows: Rows, limits: Limits, threads: int
    ) -> tuple[list[_Piece], list[Span]]:
        """Split the largest nodes with all threads on each. Returns them, and the nodes below."""
        width, size = rows.codes.shape
        pieces: list[_Piece] = []
        waiting, below = [(0, size, 0)], []
        if threads == 1:
            return pieces, waiting
        largest_branch = max(int(size * _LARGEST_SHARE / threads), _SHARED_VALUES // width)
        splitter = LargeNodeSplitter(self.columns, rows, limits, threads)
        while waiting:
            span = start, end, depth = waiting.pop()
            is_large = end - start > largest_branch or depth == 0
            split = splitter.split(*span) if is_large else None
            if split is None:
                below.append(span)
            else:
                record, level_sides, middle = split
                pieces.append(_Piece(span, record, level_sides))
                waiting += [(start, middle, depth + 1), (middle, end, depth + 1)]
        return pieces, below

    def _grow_branch(self, rows: Rows, limits: Limits, span: Span) -> list[_Piece]:
        size = span[1] - span[0]
        histograms = Histograms.for_shape(len(rows.codes), size)
        scratch = Scratch.for_shape(self.columns.levels, size, limits.sorted_rows)
        # Past the quota there is room for one more node, or one whole sorted branch.
        small, levels = min(size, limits.sorted_rows), len(scratch.level_left) - 1
        records = np.empty(min(2 * size, _QUOTA + 2 * small + 1), RECORD)
        sides = np.empty(_QUOTA + levels + min(levels, small) * small, np.int32)
        stack, pieces = np.array([span]), []
        while len(stack):
            first: Span = tuple(stack[-1])
            height, stack = len(stack), np.concatenate([stack, np.empty((len(records), 3), int)])
            height, recorded, listed = self._kernel(
                self.columns, rows, limits, histograms, scratch,
                stack, height, records, sides, _QUOTA,
            )  # fmt: skip
            pieces.append(_Piece(first, records[:recorded].copy(), sides[:listed].copy()))
            stack = stack[:height]
        return pieces

    def _assemble(self, rows: Rows, pieces: list[_Piece]) -> Grown:
        def field(name: str) -> Array:
            return np.concatenate([piece.records[name] for piece in pieces])

        def cuts(prefix: str, nodes: Array, tested: Indices) -> Floats:
            below, above = field(f"{prefix}below")[nodes], field(f"{prefix}above")[nodes]
            return place_cuts(below, above, tested, self.data.predictors)

        position = np.append(self.columns.position, np.int32(LEAF))
        tested, missing = position[field("column")], field("missing")
        cut, branches = np.full(len(tested), -np.inf), np.flatnonzero(tested != LEAF)
        cut[branches] = cuts("", branches, tested[branches])
        sides = np.concatenate([piece.level_sides for piece in pieces])
        splits = Splits(
            predictor=tested,
            cut=cut,
            missing_left=missing == MISSING_LEFT,
            missing_seen=missing != NO_MISSING,
            fallback_left=np.zeros(len(tested), bool),
            level_start=starts(field("levels")),
            level_code=sides >> 1,
            level_left=sides & 1 == 1,
        )
        splits = cut_orders_as_levels(splits, self.data.predictors)

        others = field("ties")
        tied = np.flatnonzero(others).astype(np.int32)
        rival = position[field("rival_column")[tied]]
        ties = Ties(tied, others[tied], rival, cuts("rival_", tied, rival))
        first_row = np.append(field("start"), np.int32(len(rows.y)))
        loss = self.options.fitted_loss
        stats = measure_grouped(splits, loss, first_row, rows.y, rows.w)
        splits = splits.falling_back_to_heavier(stats.weight)
        grouped = (first_row, rows.source, rows.y, rows.w)
        return Grown(splits, loss, stats, ties, *grouped, barred_gain=field("barred_gain"))


def cut_orders_as_levels(splits: Splits, predictors: tuple[Predictor, ...]) -> Splits:
    """Restate cuts on ordered levels as sets of levels, so that a new level takes the fallback."""
    if not any(predictor.kind is Kind.ORDERED for predictor in predictors):
        return splits
    sizes = [len(p.levels) * (p.kind is Kind.ORDERED) for p in predictors]
    added = np.array([*sizes, 0], np.int32)[splits.predictor]
    counts = np.diff(splits.level_start) + added
    start, node = starts(counts), np.repeat(np.arange(len(splits)), counts)
    code = (np.arange(len(node)) - start[node]).astype(np.int32)
    left = code <= splits.cut[node]
    unordered = added[node] == 0
    code[unordered], left[unordered] = splits.level_code, splits.level_left
    cut = np.where(added > 0, np.nan, splits.cut)
    return replace(splits, cut=cut, level_start=start, level_code=code, level_left=left)


def _best_first(splits: Splits, gain: Floats, leaves: int) -> Bools:
    """Mark the splits that best-first growth makes. Equal gains go left to right."""
    splitting = np.zeros(len(splits), bool)
    if len(splits) == 1:
        return splitting
    # Gains that differ by rounding alone share a rank.
    rank = np.zeros(len(splits), int)
    rank[splits.branches] = tie_ranks(gain[splits.branches])
    waiting = [(0, 0)]
    for _ in range(min(leaves - 1, len(splits.branches))):
        _, node = heapq.heappop(waiting)
        splitting[node] = True
        for child in (node + 1, int(splits.right[node])):
            if not splits.is_leaf[child]:
                heapq.heappush(waiting, (rank[child], child))
    return splitting
