"""Splitting one large node with several threads, which share out its columns."""

from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

import numpy as np

from plainleaf.arrays import Array, Indices
from plainleaf.compiled import runnable
from plainleaf.growing.greedy import buckets, candidates, kernels
from plainleaf.growing.greedy.codes import Columns
from plainleaf.growing.greedy.state import RECORD, Histograms, Limits, Node, Rows, Scratch
from plainleaf.threads import parts, run_all, thread_count

_Job = Callable[[Scratch], None]


class LargeNodeSplitter:
    """The steps of `kernels.grow_branch` for one node, each spread over the threads."""

    def __init__(self, columns: Columns, rows: Rows, limits: Limits, threads: int) -> None:
        self.columns, self.rows, self.limits = columns, rows, limits
        self.width, size = rows.codes.shape
        self.histograms = Histograms.for_shape(self.width, size)
        members = range(min(threads, self.width))
        self.scratches = [Scratch.for_shape(columns.levels, size, 0) for _ in members]

    def split(self, start: int, end: int, depth: int) -> tuple[Array, Indices, int] | None:
        """The node's record, its levels' sides, and its right child's first row; None: a leaf."""
        columns, rows, limits, lead = self.columns, self.rows, self.limits, self.scratches[0]
        if not kernels.may_split(limits, end - start, depth):
            return None
        node = runnable(kernels.summarise, np.inf)(rows, limits, start, end)
        if node.squares <= 0 or not self._search(node):
            return None
        record, sides = np.zeros(1, RECORD), np.empty(len(lead.level_left), np.int32)
        record["start"], record["barred_gain"] = start, candidates.barred_gain(lead.best)
        left_size = runnable(kernels.divide, np.inf)(
            columns, rows, self.histograms, lead, node, kernels.UNSORTED, record, sides
        )
        self._move_rows(node, with_codes=depth + 1 < limits.max_depth)
        return record, sides[: record["levels"][0]], start + left_size

    def _search(self, node: Node) -> bool:
        """Leave the best split with the first scratch, and say whether there is one."""
        columns, rows, limits, histograms = self.columns, self.rows, self.limits, self.histograms
        search_edges = runnable(kernels.search_edges, np.inf)
        offer_inner_cuts = runnable(buckets.offer_inner_cuts, np.inf)

        def edges(first: int, stop: int, own: Scratch) -> None:
            search_edges(columns, rows, limits, histograms, own, node, first, stop)

        def inner_cuts(first: int, stop: int, own: Scratch) -> None:
            for j in range(first, stop):
                offer_inner_cuts(histograms, columns, rows, own, node, j, limits.direction[j])

        lead, *others = (scratch.best for scratch in self.scratches)
        for scratch in self.scratches:
            candidates.clear(scratch.best, node)
        for step in (edges, inner_cuts):
            self._share(node, self._by_columns(step))
            for other in others:
                candidates.merge(lead, other)
            for other in others:  # a high bar from the start keeps their buckets shut
                candidates.follow(other, lead)
        return bool(lead[candidates.WINNER] >= 0)

    def _move_rows(self, node: Node, with_codes: bool) -> None:
        rows, came_from = self.rows, self.scratches[0].came_from
        move_outcomes = runnable(kernels.move_outcomes, np.inf)
        move_codes = runnable(kernels.move_codes, np.inf)

        def outcomes(own: Scratch) -> None:
            move_outcomes(rows, self.limits, node, came_from, own.spare)

        def codes(first: int, stop: int, own: Scratch) -> None:
            move_codes(rows, node, came_from, own.spare, first, stop)

        self._share(node, [outcomes, *self._by_columns(codes)] if with_codes else [outcomes])

    def _by_columns(self, job: Callable[[int, int, Scratch], None]) -> list[_Job]:
        """One job for each run of columns. Histograms are filled in pairs, so runs hold two."""
        runs = parts(self.width, min((self.width + 1) // 2, 4 * len(self.scratches)))
        return [partial(job, run.start, run.stop) for run in runs]

    def _share(self, node: Node, jobs: list[_Job]) -> None:
        """Run the jobs, each with whichever scratch is free."""
        free: SimpleQueue[Scratch] = SimpleQueue()
        for scratch in self.scratches:
            free.put(scratch)

        def run(job: _Job) -> None:
            scratch = free.get()
            try:
                job(scratch)
            finally:
                free.put(scratch)

        values = (node.end - node.start) * self.width
        run_all(run, jobs, thread_count(values / 2, len(self.scratches)))
