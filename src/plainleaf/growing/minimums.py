"""The least that a leaf may hold: in the whole tree, and in a fold's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from plainleaf.data.dataset import Dataset
from plainleaf.growing.credibility import weight_unit
from plainleaf.growing.grown import Grown
from plainleaf.tree.options import Options
from plainleaf.tree.splits import Splits
from plainleaf.tree.statistics import NodeStats

_SOLID = 40  # a split's gain, over the deviance of one row


@dataclass(frozen=True)
class LeafMinimum:
    rows: int
    exposure: float

    @staticmethod
    def of(data: Dataset, options: Options) -> "LeafMinimum":
        exposure = options.min_exposure * weight_unit(data) if options.min_exposure else 0.0
        return LeafMinimum(options.smallest_leaf(data.rows), exposure)

    def for_folds(self, splits: Splits, stats: NodeStats, options: Options) -> "LeafMinimum":
        """Lower, if the whole tree has a solid small leaf that folds would be too short to repeat.

        Otherwise it stays, because smaller leaves would only chase outliers. So does a stated
        minimum under the classic rules, as in rpart.
        """
        if len(splits) == 1 or (options.size_rule != "paired" and options.min_leaf != "auto"):
            return self
        share, n, row_weight = 1 - 1 / options.folds, stats.n[1:], stats.weight[0] / stats.n[0]

        def nearly_always_kept(count: Any) -> Any:
            return np.maximum(count * share - 2 * np.sqrt(count * share * (1 - share)), 0)

        kept = nearly_always_kept(n)
        is_tight = (kept < self.rows) | (stats.weight[1:] * kept / n < self.exposure)
        # One outlier makes a large gain too, but leaves as large a deviance in its node.
        usual = stats.deviance[splits.leaves].sum() / max(stats.n[0] - len(splits.leaves), 1)
        noise = np.maximum(stats.deviance[1:] / np.maximum(n - 1, 1), usual)
        if not (is_tight & (stats.gain[splits.parent[1:]] > _SOLID * noise)).any():
            return self
        return LeafMinimum(
            max(int(nearly_always_kept(self.rows)), 1),
            row_weight * nearly_always_kept(self.exposure / row_weight),
        )


def held_back(grown: Grown) -> tuple[int, ...]:
    """The nodes at which a minimum ruled out a better split, of a size that this tree keeps."""
    if grown.barred_gain is None:
        return ()
    gains = grown.stats.gain[grown.splits.branches]
    # A leaf gains nothing, so its barred split is set against the weakest that the tree has.
    least = gains.min() if len(gains) else grown.stats.deviance[0] / 2
    nodes = np.flatnonzero(grown.barred_gain > np.where(grown.splits.is_leaf, least, 0))
    return tuple(nodes.tolist())
