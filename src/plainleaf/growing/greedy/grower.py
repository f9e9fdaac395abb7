"""Greedy growth: share the nodes among threads, and turn the kernels' records into a tree."""

import heapq
from dataclasses import replace
from functools import partial

import numpy as np

from plainleaf.arrays import Array, Bools, Floats, Indices
from plainleaf.compiled import kernel_matrix, runnable
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind, Predictor, in_name_order
from plainleaf.growing.cuts import place_cuts
from plainleaf.growing.greedy import kernels
from plainleaf.growing.greedy.bins import Layout, bin_rows
from plainleaf.growing.greedy.cells import find_cells, given_cells
from plainleaf.growing.greedy.codes import MISSING, Columns, code_columns
from plainleaf.growing.greedy.guard import guarded_columns
from plainleaf.growing.greedy.kernels import HEIGHT, LISTED, RECORDED, Job, Ledger
from plainleaf.growing.greedy.large_nodes import LargeNodeSplitter
from plainleaf.growing.greedy.state import (
    COUNT,
    MISSING_LEFT,
    NO_MISSING,
    RECORD,
    Histograms,
    Limits,
    Rows,
    Scratch,
    Span,
)
from plainleaf.growing.greedy.tallies import Tallies
from plainleaf.growing.grown import Grown
from plainleaf.growing.pruning import tie_ranks
from plainleaf.threads import run_all, thread_count
from plainleaf.tree.losses import TIE_TOLERANCE
from plainleaf.tree.options import Options
from plainleaf.tree.provenance import Ties
from plainleaf.tree.splits import LEAF, Splits, starts

RANKED_ROWS = 512
MOST_VALUES = 4096  # in a narrow column
_MOST_BINS = 2**18  # in all the narrow columns of numbers, so that their tallies stay in cache
_QUOTA = 32_768  # nodes recorded between returns to Python, where Ctrl-C is noticed
_LARGEST_SHARE = 0.6  # of one thread's fair share of the rows, for a branch that it grows alone
_SHARED_VALUES = 400_000  # a smaller node is not worth sharing among threads

_Piece = tuple[Array, Indices]  # the records of some nodes, and the sides of their levels


class Grower:
    """Grows greedy trees on a data set, or on parts of it, coding its columns only once."""

    def __init__(
        self, data: Dataset, options: Options, threads: int | None = None, trees: int = 1
    ) -> None:
        """`trees` is how many will be grown, which decides whether compiling pays."""
        self.data, self.options, self.threads = data, options, threads
        rows, width = data.x.shape
        levels = min(options.max_depth or rows, rows.bit_length())
        self._kernel = runnable(kernels.grow_branch, 6 * trees * rows * (width + 3) * levels)
        self.columns = _columns(data, options)
        self.limits = Limits(
            power=options.fitted_loss.power,
            max_depth=rows if options.max_depth is None else min(options.max_depth, rows),
            min_leaf=options.smallest_leaf(data.rows),
            min_weight=(options.min_exposure or 0.0) * (1 - TIE_TOLERANCE),
            is_weighted=data.weight is not None,
            ranked_rows=RANKED_ROWS,
        )

        most_values = min(MOST_VALUES, max(_MOST_BINS // width, 256), rows)
        most_listed = min(most_values, rows // 4) if rows > RANKED_ROWS else 0
        if data.count is not None:  # only tallies can count the rows of cells
            most_listed = min(rows, MISSING - 1)
        self.codes, is_narrow = code_columns(
            data.x, self.columns.is_factor, most_values, most_listed, threads
        )
        assert data.count is None or is_narrow.all()
        narrow, self._wide = self.columns.take(is_narrow), self.columns.take(~is_narrow)
        self._narrow_then_wide = self.columns.take(np.argsort(~is_narrow, kind="stable"))
        layout = Layout.of(self.codes, narrow)
        may_collapse = is_narrow.all() and data.count is None and rows > RANKED_ROWS
        self._cells = find_cells(layout) if may_collapse else None
        binned = self._cells.example if self._cells else np.arange(rows, dtype=np.int32)
        self._narrow = bin_rows(layout, narrow, binned)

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
            return self._grow(among, limits, threads, last_use)
        # Best-first growth is the top of the full tree, so grow only as deep as that reaches.
        depth = most.bit_length() + 2
        while True:
            limits = limits._replace(max_depth=min(depth, self.limits.max_depth))
            grown = self._grow(among, limits, threads, False)
            grown = grown.pruned(_best_first(grown.splits, grown.stats.gain, most))
            if depth >= self.limits.max_depth or grown.splits.height < depth:
                return grown
            depth *= 2

    def _rows(self, among: Bools | None, last_use: bool) -> Rows:
        data, wide = self.data, self._wide.position
        if among is None:
            codes = self.codes if last_use and len(wide) == len(self.codes) else self.codes[wide]
            source, y = np.arange(len(data), dtype=np.int32), np.array(data.y)
            w = np.ones(len(y)) if data.weight is None else np.array(data.weight)
        else:
            picked = np.flatnonzero(among)
            codes = np.empty((len(wide), len(picked)), np.uint16)
            for own, position in zip(codes, wide, strict=True):
                self.codes[position].take(picked, out=own, mode="clip")
            source, y = picked.astype(np.int32), data.y[picked]
            w = np.ones(len(y)) if data.weight is None else data.weight[picked]
        return Rows(codes, source, y, w, given_cells(data))

    def _grow(
        self, among: Bools | None, limits: Limits, threads: int | None, last_use: bool
    ) -> Grown:
        data, cells, loss = self.data, self._cells, self.options.fitted_loss
        rows = cells.summed(data, among) if cells else self._rows(among, last_use)
        limits = limits._replace(is_weighted=True) if cells else limits
        pieces = self._grow_pieces(Job(self._narrow, self._wide, rows, limits), threads)
        splits, ties, first_row, barred_gain = _assembled(pieces, data.predictors, len(rows.y))
        if cells:
            first_row, rows = cells.spread(data, among, rows, first_row)
        grown = Grown.measured(splits, loss, data, first_row, rows.source, rows.y, rows.w)
        return replace(grown, ties=ties, barred_gain=barred_gain)

    def _grow_pieces(self, job: Job, threads: int | None) -> list[_Piece]:
        size, width = len(job.rows.y), len(self.codes)
        if len(job.rows.cells):
            return self._grow_branch(
                job, Span(0, size, 0, int(job.rows.cells[job.rows.source, COUNT].sum()))
            )
        levels = min(job.limits.max_depth, size.bit_length())
        threads = thread_count(size * width * levels / 3, threads)
        pieces, spans = _grow_top(job, width, threads)
        spans.sort(key=lambda span: -span.rows)  # largest first, to finish together
        for branch in run_all(partial(self._grow_branch, job), spans, threads):
            pieces += branch
        return pieces

    def _grow_branch(self, job: Job, span: Span) -> list[_Piece]:
        size, wide = span.end - span.start, len(job.wide.position)
        small = min(size, job.limits.ranked_rows) if wide else 0
        ranked = job.narrow.with_room_for(self._narrow_then_wide, small)
        bins = int(ranked.first[-1])
        room = (
            ranked,
            np.empty(small, np.int32),
            Histograms.for_shape(wide, size),
            Tallies.for_shape(len(self.codes), bins, small if wide else size),
            Scratch.for_shape(size, bins),
        )
        # Past the quota there is room for one more node, or one whole ranked branch.
        levels = int(np.diff(ranked.first)[ranked.columns.is_factor].max(initial=0))
        ledger = Ledger(
            stack=np.empty((size.bit_length() + 1, 4), np.int64),
            records=np.empty(min(2 * size, _QUOTA + 2 * small + 1), RECORD),
            sides=np.empty(_QUOTA + levels + min(levels, small) * small, np.int32),
            counts=np.array([1, 0, 0]),
        )
        ledger.stack[0], counts, pieces = span, ledger.counts, []
        while counts[HEIGHT]:
            counts[RECORDED] = counts[LISTED] = 0
            self._kernel(job, *room, ledger, _QUOTA)
            records, sides = ledger.records[: counts[RECORDED]], ledger.sides[: counts[LISTED]]
            if counts[HEIGHT]:
                records, sides = records.view(np.uint8).copy().view(RECORD), sides.copy()
            pieces.append((records, sides))
        return pieces


def _columns(data: Dataset, options: Options) -> Columns:
    predictors, monotone, x = data.predictors, options.monotone or {}, kernel_matrix(data.x)
    guarded = guarded_columns(data, options)
    return Columns(
        np.arange(len(predictors), dtype=np.int32),
        np.argsort(in_name_order(predictors)).astype(np.int32),
        np.array([own.kind is Kind.CATEGORICAL for own in predictors]),
        np.array([j in guarded for j in range(len(predictors))]),
        np.array([monotone.get(own.name, 0) for own in predictors], float),
        x.ravel("K"),
        *((x.shape[1], 1) if x.flags.c_contiguous else (1, len(x))),
    )


def _grow_top(job: Job, width: int, threads: int) -> tuple[list[_Piece], list[Span]]:
    """Split the largest nodes with all threads on each. Returns them, and the nodes below."""
    size = len(job.rows.y)
    pieces: list[_Piece] = []
    waiting, below = [Span(0, size, 0, size)], []
    if threads == 1:
        return pieces, waiting
    largest_branch = max(int(size * _LARGEST_SHARE / threads), _SHARED_VALUES // width)
    splitter = LargeNodeSplitter(job, threads)
    while waiting:
        span = start, end, depth, rows = waiting.pop()
        split = splitter.split(span) if rows > largest_branch or depth == 0 else None
        if split is None:
            below.append(span)
        else:
            record, sides, middle = split
            pieces.append((record, sides))
            waiting += [Span(a, b, depth + 1, b - a) for a, b in ((start, middle), (middle, end))]
    return pieces, below


def _assembled(
    pieces: list[_Piece], predictors: tuple[Predictor, ...], size: int
) -> tuple[Splits, Ties, Indices, Floats]:
    """The splits in preorder, with their ties, where their rows begin, and their barred gains."""
    listed = 0
    for records, sides in pieces:
        records["first_side"] += listed
        listed += len(sides)
    # As plain bytes, which NumPy moves whole, and not a field at a time.
    whole = np.concatenate([records.view(f"V{RECORD.itemsize}") for records, _ in pieces])
    records, sides = whole.view(RECORD), np.concatenate([sides for _, sides in pieces])
    order = np.argsort(records["start"].astype(np.int64) << 32 | records["depth"])
    records = whole.take(order).view(RECORD)

    def cuts(prefix: str, nodes: Array, tested: Indices) -> Floats:
        below, above = records[f"{prefix}below"][nodes], records[f"{prefix}above"][nodes]
        return place_cuts(below, above, tested, predictors)

    position = np.array([*in_name_order(predictors), LEAF], np.int32)
    tested, missing = position[records["column"]], records["missing"]
    cut, branches = np.full(len(tested), -np.inf), np.flatnonzero(tested != LEAF)
    cut[branches] = cuts("", branches, tested[branches])
    level_start = starts(records["levels"])
    moved_by = np.repeat(records["first_side"] - level_start[:-1], records["levels"])
    sides = sides[np.arange(len(sides)) + moved_by]
    splits = Splits(
        predictor=tested,
        cut=cut,
        missing_left=missing == MISSING_LEFT,
        missing_seen=missing != NO_MISSING,
        fallback_left=np.zeros(len(tested), bool),
        level_start=level_start,
        level_code=sides >> 1,
        level_left=sides & 1 == 1,
    )
    tied = np.flatnonzero(records["ties"]).astype(np.int32)
    rival = position[records["rival_column"][tied]]
    ties = Ties(tied, records["ties"][tied], rival, cuts("rival_", tied, rival))
    first_row = np.append(records["start"], np.int32(size))
    return cut_orders_as_levels(splits, predictors), ties, first_row, records["barred_gain"].copy()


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
