"""How strongly each node is drawn toward the overall mean."""

from dataclasses import dataclass

import numpy as np

from plainleaf.data.dataset import Dataset
from plainleaf.growing.greedy.grower import Grower
from plainleaf.tree.options import Options
from plainleaf.tree.statistics import NodeStats

_CLASSES = 12
_LEAST_SPREAD = 0.25  # of the classes' true means, as a share of the overall mean


@dataclass(frozen=True)
class Credibility:
    """At `claims` = 1, a node gains the weight that yields one claim on average."""

    claims: float
    weight_of_claim: float | None  # None for counts, where each tree's own rate gives it
    weight_unit: float = 1.0

    @staticmethod
    def of(data: Dataset, options: Options) -> "Credibility":
        if options.fitted_loss.is_squared:
            return Credibility(0.0, 0.0)
        weight, nonzero_rows = data.weight_or_ones.sum(), int(np.count_nonzero(data.y))
        return Credibility.given(data, options, weight, nonzero_rows, weight_unit(data))

    @staticmethod
    def given(
        data: Dataset, options: Options, weight: float, nonzero_rows: float, unit: float
    ) -> "Credibility":
        """The totals are of all the rows, while `data` may be their cells or a sample of them."""
        loss = options.fitted_loss
        claims = loss.family.credibility if options.credibility is None else options.credibility
        if loss.counts_events:
            return Credibility(claims, None, unit)
        weight_of_claim = float(weight / nonzero_rows)
        if options.credibility is None and options.is_cross_validated:
            # Rounded, so that it can be stated, and given again as an option.
            claims = max(claims, float(f"{_estimated_claims(data, options, weight_of_claim):.2g}"))
        return Credibility(claims, weight_of_claim)

    def prior_weight(self, stats: NodeStats) -> float:
        if self.weight_of_claim is not None:
            return self.claims * self.weight_of_claim
        return float(self.claims * self.weight_unit / stats.mean[0]) if stats.mean[0] else 0.0


def _estimated_claims(data: Dataset, options: Options, weight_of_claim: float) -> float:
    """Bühlmann and Straub's ratio: the variance within classes, over that between their means.

    The classes are the leaves of a coarse tree, too large for one big loss to have its own.
    """
    coarse = Options(options.loss, options.power, min_leaf=max(data.rows // _CLASSES, 2))
    if data.rows < 2 * coarse.smallest_leaf(data.rows):
        return 0.0
    grown = Grower(data, coarse).grow(last_use=True)
    stats, leaves = grown.stats, grown.splits.leaves
    relative = stats.mean / stats.mean[0]
    own, weight, total = relative[grown.leaf_of_row()], stats.weight[leaves], stats.weight[0]
    squares = data.weight_or_ones * np.square(data.y / stats.mean[0] - own)
    if data.squares is not None:
        squares += data.squares / stats.mean[0] ** 2
    squares /= data.rows - len(leaves)
    # Noise is judged by the size of each class's mean, as the loss judges it.
    within = np.sum(squares / np.where(own > 0, own, 1) ** grown.loss.power) / weight_of_claim
    beyond_chance = weight @ np.square(relative[leaves] - 1) - (len(leaves) - 1) * squares.sum()
    between = beyond_chance / (total - weight @ (weight / total)) if len(leaves) > 1 else 1.0
    # Above 1, the tail is heavier than an exponential's, and classes differ more by luck.
    return float(within / max(between / max(within, 1), _LEAST_SPREAD**2))


def weight_unit(data: Dataset) -> float:
    """The user's weight that counts as one row, so that the scale of the weights cannot matter.

    It is the lightest row's, as when weights are counts, unless that row is unusually light.
    """
    if data.weight is None or data.roles.weights is None:
        return 1.0
    weight = data.weight if data.exposure is None else data.weight / data.exposure
    return float(max(weight.min(), weight.mean() / 4))
