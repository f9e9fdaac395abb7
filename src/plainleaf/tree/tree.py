"""The one tree type that fitted, typed and imported trees all become."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from plainleaf.arrays import Floats, Indices
from plainleaf.data.dataset import Roles
from plainleaf.data.predictors import Predictor
from plainleaf.errors import PlainleafError
from plainleaf.tree.kept_evidence import Evidence
from plainleaf.tree.leaf_models import LeafModel
from plainleaf.tree.losses import Loss
from plainleaf.tree.provenance import Provenance
from plainleaf.tree.splits import Splits


@dataclass(frozen=True, eq=False)
class Tree:
    """What predicts, and apart from that, the evidence about it and how it came about."""

    predictors: tuple[Predictor, ...]
    splits: Splits
    leaf_model: LeafModel
    roles: Roles = field(default_factory=Roles)
    loss: Loss = field(default_factory=Loss)
    evidence: Evidence = field(default_factory=Evidence)
    provenance: Provenance = field(default_factory=Provenance)
    min_rule_tree: "Tree | None" = None  # what prune="min" would keep, if this is a single leaf

    @property
    def value(self) -> Floats:
        """By node, what it predicts (a rate, with exposure), or its mean under linear leaves."""
        return self.leaf_model.value

    @property
    def n_leaves(self) -> int:
        return (len(self.splits) + 1) // 2

    @property
    def has_rates(self) -> bool:
        """Whether values are totals per unit of exposure, which is 1 for plain counts."""
        return self.roles.exposure is not None or self.loss.counts_events

    @cached_property
    def used(self) -> frozenset[int]:
        """The predictors that can change a prediction."""
        return self.splits.used | self.leaf_model.used

    def with_values(self, value: Floats) -> "Tree":
        return replace(self, leaf_model=replace(self.leaf_model, value=value))

    def with_evidence(self, **changes: Any) -> "Tree":
        return replace(self, evidence=replace(self.evidence, **changes))

    def with_provenance(self, **changes: Any) -> "Tree":
        return replace(self, provenance=replace(self.provenance, **changes))

    @cached_property
    def finite_bounds(self) -> tuple[Floats, Floats]:
        """Each predictor's training range. Where it is not known: any number, or a named level."""
        most, ranges = np.finfo(float).max, self.evidence.ranges
        low = np.array([0 if own.has_levels else -most for own in self.predictors], float)
        if ranges is None:
            return low, np.full(len(low), most)
        return np.fmax(ranges.low, low), np.fmin(ranges.high, most)

    def values_at(self, x: Floats, leaf_of_row: Indices) -> Floats:
        """Predictions (rates, with exposure) for routed rows. NaN where a leaf has no value."""
        return self.leaf_model.predict(x, leaf_of_row)

    @cached_property
    def _has_every_value(self) -> bool:
        return not self.leaf_model.cannot_predict[self.splits.leaves].any()

    def require_values(self, leaf_of_row: Indices, first_row: int = 1) -> None:
        """Refuse to predict for rows that reach a leaf without a value."""
        if self._has_every_value:
            return
        lacking = self.leaf_model.cannot_predict[leaf_of_row]
        if lacking.any():
            row = int(lacking.argmax())
            raise PlainleafError(
                f"Row {row + first_row:,} reaches leaf {self.splits.leaf_number[leaf_of_row[row]]},"
                " which has no value. State one in its rule (-> 5), or give data that reaches it."
            )
