"""How strongly each node is drawn toward the overall mean."""

from dataclasses import dataclass

import numpy as np

from plainleaf.data.dataset import Dataset
from plainleaf.tree.options import Options
from plainleaf.tree.statistics import NodeStats


@dataclass(frozen=True)
class Credibility:
    """At `claims` = 1, a node gains the weight that yields one claim on average."""

    claims: float
    weight_of_claim: float | None  # None for counts, where each tree's own rate gives it
    weight_unit: float = 1.0

    @staticmethod
    def of(data: Dataset, options: Options) -> "Credibility":
        loss = options.fitted_loss
        claims = loss.family.credibility if options.credibility is None else options.credibility
        if not claims:
            return Credibility(0.0, 0.0)
        if loss.counts_events:
            return Credibility(claims, None, weight_unit(data))
        return Credibility(claims, float(data.weight_or_ones.sum() / np.count_nonzero(data.y)))

    def prior_weight(self, stats: NodeStats) -> float:
        if self.weight_of_claim is not None:
            return self.claims * self.weight_of_claim
        return float(self.claims * self.weight_unit / stats.mean[0]) if stats.mean[0] else 0.0


def weight_unit(data: Dataset) -> float:
    """The user's weight that counts as one row, so that the scale of the weights cannot matter.

    It is the lightest row's, as when weights are counts, unless that row is unusually light.
    """
    if data.weight is None or data.roles.weights is None:
        return 1.0
    weight = data.weight if data.exposure is None else data.weight / data.exposure
    return float(max(weight.min(), weight.mean() / 4))
