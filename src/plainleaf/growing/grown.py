"""A tree fresh from a search, with its training rows grouped by leaf."""

from dataclasses import dataclass, replace

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices
from plainleaf.compiled import kernel, runnable
from plainleaf.data.dataset import Dataset
from plainleaf.tree.losses import Loss
from plainleaf.tree.provenance import Ties
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.splits import Splits
from plainleaf.tree.statistics import NodeStats, grouped_by_leaf, measure_grouped


@dataclass(frozen=True, eq=False)
class Grown:
    splits: Splits
    loss: Loss
    data: Dataset
    stats: NodeStats  # deviances are about the means
    first_row: Indices  # where each node's rows begin in the three arrays below, then their end
    source: Indices  # rows of the data set, in leaf order
    y: Floats
    w: Floats
    ties: Ties | None = None
    remarks: tuple[str, ...] = ()
    # By node: the gain of a split that min_leaf or min_exposure ruled out, if it beats the one that
    # was grown there; otherwise 0. A node too small to split at all is not searched, and has 0.
    barred_gain: Floats | None = None

    @staticmethod
    def measured(
        splits: Splits,
        loss: Loss,
        data: Dataset,
        first_row: Indices,
        source: Indices,
        y: Floats,
        w: Floats,
    ) -> "Grown":
        stats = measure_grouped(splits, loss, first_row, y, w)
        if data.count is not None:
            within = np.zeros(len(data)) if data.deviance is None else data.deviance
            sums = np.pad(np.cumsum([data.count[source], within[source]], axis=1), ((0, 0), (1, 0)))
            n, within = sums[:, first_row[splits.end]] - sums[:, first_row[:-1]]
            stats = replace(stats, n=n, deviance=stats.deviance + within)
        splits = splits.falling_back_to_heavier(stats.weight)
        return Grown(splits, loss, data, stats, first_row, source, y, w)

    @staticmethod
    def routed(
        splits: Splits, loss: Loss, data: Dataset, ties: Ties | None = None, *remarks: str
    ) -> "Grown":
        """For a search that gives only the splits."""
        source, first_row = grouped_by_leaf(splits, find_leaves(splits, data.x))
        y, w = data.y[source], data.weight_or_ones[source]
        grown = Grown.measured(splits, loss, data, first_row, source, y, w)
        return replace(grown, ties=ties, remarks=remarks)

    def pruned(self, splitting: Bools) -> "Grown":
        """The subtree in which only the marked nodes split."""
        if splitting.sum() == len(self.splits.branches):
            return self
        kept, splits = self.splits.kept_by(splitting), self.splits.pruned(splitting)
        rows = (self.first_row[np.append(kept, True)], self.source, self.y, self.w)
        return replace(
            Grown.measured(splits, self.loss, self.data, *rows),
            ties=self.ties and self.ties.among(splitting, kept),
            remarks=self.remarks,
            barred_gain=None if self.barred_gain is None else self.barred_gain[kept],
        )

    def leaf_of_row(self) -> Indices:
        """For a tree grown on every row of its data set."""
        nodes = np.empty(len(self.source), np.int32)
        runnable(_label_rows, len(nodes))(self.first_row, self.source, nodes)
        return nodes


@kernel
def _label_rows(first_row: Indices, source: Indices, nodes: Indices) -> None:
    for node in range(len(first_row) - 1):
        for place in range(first_row[node], first_row[node + 1]):
            nodes[source[place]] = node
