"""Splitting one large node with several threads, which share out its columns."""

from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

import numpy as np

from plainleaf.arrays import Array, Indices
from plainleaf.compiled import runnable
from plainleaf.growing.greedy import buckets, candidates, kernels, node_rows
from plainleaf.growing.greedy.kernels import Job
from plainleaf.growing.greedy.state import RECORD, Histograms, Node, Scratch, Span
from plainleaf.growing.greedy.tallies import Tallies
from plainleaf.threads import parts, run_all, thread_count

_Step = Callable[[Scratch], None]


class LargeNodeSplitter:
    """The steps of `kernels.grow_branch` for one node of plain rows, spread over the threads."""

    def __init__(self, job: Job, threads: int) -> None:
        self.job, self.width, size = job, len(job.wide.position), len(job.rows.y)
        self.bins = int(job.narrow.first[-1])
        self.histograms = Histograms.for_shape(self.width, size)
        self.tallies = Tallies.for_shape(len(job.narrow.first) - 1, self.bins, 1)
        members = range(min(threads, self.width + 1))
        self.scratches = [Scratch.for_shape(size, self.bins) for _ in members]

    def split(self, span: Span) -> tuple[Array, Indices, int] | None:
        """The node's record, its levels' sides, and its right child's first row; None: a leaf."""
        job, lead = self.job, self.scratches[0]
        if not node_rows.may_split(job.limits, span.rows, span.depth):
            return None
        node = runnable(node_rows.summarise, np.inf)(job.rows, job.limits, span.start, span.end)
        if not node_rows.varies(node) or not self._search(node):
            return None
        record, sides = np.zeros(1, RECORD), np.empty(self.bins, np.int32)
        record["start"], record["depth"] = span.start, span.depth
        record["barred_gain"] = candidates.barred_gain(lead.best)
        divide = runnable(kernels.divide, np.inf)
        left_size = divide(job, self.histograms, self.tallies, lead, node, record, sides)
        self._move_rows(node, with_codes=span.depth + 1 < job.limits.max_depth)
        return record, sides[: record["levels"][0]], span.start + left_size

    def _search(self, node: Node) -> bool:
        """Leave the best split with the first scratch, and say whether there is one."""
        job, histograms = self.job, self.histograms
        search_narrow = runnable(kernels.search_narrow, np.inf)
        search_edges = runnable(kernels.search_edges, np.inf)
        offer_inner_cuts = runnable(buckets.offer_inner_cuts, np.inf)

        def narrow(own: Scratch) -> None:
            search_narrow(job, self.tallies, own, node)

        def edges(first: int, stop: int, own: Scratch) -> None:
            search_edges(job, histograms, own, node, first, stop)

        def inner_cuts(first: int, stop: int, own: Scratch) -> None:
            for column in range(first, stop):
                offer_inner_cuts(histograms, job.wide, job.rows, own, node, column)

        lead, *others = (scratch.best for scratch in self.scratches)
        for scratch in self.scratches:
            candidates.clear(scratch.best, node)
        for steps in ([narrow, *self._by_columns(edges)], self._by_columns(inner_cuts)):
            self._share(node, steps)
            for other in others:
                candidates.merge(lead, other)
            for other in others:  # a high bar from the start keeps their buckets shut
                candidates.follow(other, lead)
        return bool(lead[candidates.WINNER] >= 0)

    def _move_rows(self, node: Node, with_codes: bool) -> None:
        rows, came_from = self.job.rows, self.scratches[0].came_from
        move_outcomes = runnable(node_rows.move_outcomes, np.inf)
        move_codes = runnable(node_rows.move_codes, np.inf)

        def outcomes(own: Scratch) -> None:
            move_outcomes(rows, self.job.limits, node, came_from, own.spare)

        def codes(first: int, stop: int, own: Scratch) -> None:
            move_codes(rows, node, came_from, own.spare, first, stop)

        self._share(node, [outcomes, *self._by_columns(codes)] if with_codes else [outcomes])

    def _by_columns(self, step: Callable[[int, int, Scratch], None]) -> list[_Step]:
        """One step for each run of wide columns. Histograms fill in pairs, so runs hold two."""
        runs = parts(self.width, min((self.width + 1) // 2, 4 * len(self.scratches)))
        return [partial(step, run.start, run.stop) for run in runs]

    def _share(self, node: Node, steps: list[_Step]) -> None:
        """Run the steps, each with whichever scratch is free."""
        free: SimpleQueue[Scratch] = SimpleQueue()
        for scratch in self.scratches:
            free.put(scratch)

        def run(step: _Step) -> None:
            scratch = free.get()
            try:
                step(scratch)
            finally:
                free.put(scratch)

        values = (node.end - node.start) * (self.width + self.tallies.column.shape[1])
        run_all(run, steps, thread_count(values / 2, len(self.scratches)))
