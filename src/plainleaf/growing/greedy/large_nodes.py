"""Splitting one large node with several threads, which share out its columns."""

from collections.abc import Callable
from queue import SimpleQueue

import numpy as np

from plainleaf.arrays import Array, Indices
from plainleaf.compiled import runnable
from plainleaf.growing.greedy import buckets, candidates, kernels
from plainleaf.growing.greedy.codes import Columns
from plainleaf.growing.greedy.state import RECORD, Histograms, Limits, Node, Rows, Scratch
from plainleaf.threads import parts, run_all, thread_count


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
        record["start"] = start
        left_size = runnable(kernels.divide, np.inf)(
            columns, rows, self.histograms, lead, node, kernels.UNSORTED, record, sides
        )
        rearrange = runnable(kernels.rearrange, np.inf)
        self._share(
            node,
            range(limits.first_moved, self.width if depth + 1 < limits.max_depth else 0),
            lambda own, a, b: rearrange(rows, lead.came_from, own.spare, start, end, a, b),
        )
        return record, sides[: record["levels"][0]], start + left_size

    def _search(self, node: Node) -> bool:
        """Leave the best split with the first scratch, and say whether there is one."""
        columns, rows, limits, histograms = self.columns, self.rows, self.limits, self.histograms
        search_edges = runnable(kernels.search_edges, np.inf)
        offer_inner_cuts = runnable(buckets.offer_inner_cuts, np.inf)

        def edges(own: Scratch, first: int, stop: int) -> None:
            search_edges(columns, rows, limits, histograms, own, node, first, stop)

        def inner_cuts(own: Scratch, first: int, stop: int) -> None:
            for j in range(first, stop):
                offer_inner_cuts(histograms, columns, rows, own, node, j, limits.direction[j])

        lead, *others = (scratch.best for scratch in self.scratches)
        for scratch in self.scratches:
            candidates.clear(scratch.best, node)
        for step in (edges, inner_cuts):
            self._share(node, range(self.width), step)
            for other in others:
                candidates.merge(lead, other)
            for other in others:  # a high bar from the start keeps their buckets shut
                candidates.follow(other, lead)
        return bool(lead[candidates.WINNER] >= 0)

    def _share(self, node: Node, columns: range, job: Callable[[Scratch, int, int], None]) -> None:
        """Run `job` on runs of the columns, each with whichever scratch is free."""
        free: SimpleQueue[Scratch] = SimpleQueue()
        for scratch in self.scratches:
            free.put(scratch)

        def run(part: slice) -> None:
            scratch = free.get()
            try:
                job(scratch, columns[part].start, columns[part].stop)
            finally:
                free.put(scratch)

        threads = thread_count((node.end - node.start) * self.width / 2, len(self.scratches))
        runs = min((len(columns) + 1) // 2, 4 * threads)  # histograms are filled in pairs
        run_all(run, parts(len(columns), runs), threads)
