"""The one tree type that fitted, typed and imported trees all become."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from plainleaf.arrays import Floats, Indices, Ints
from plainleaf.data.dataset import Roles
from plainleaf.data.predictors import Predictor
from plainleaf.errors import PlainleafError
from plainleaf.tree.equations import Equations
from plainleaf.tree.kept_evidence import Intervals, Joint
from plainleaf.tree.line import Line
from plainleaf.tree.losses import Loss
from plainleaf.tree.options import Options
from plainleaf.tree.ranges import LeafRanges, Ranges
from plainleaf.tree.splits import Splits
from plainleaf.tree.statistics import NodeStats


@dataclass(frozen=True, eq=False)
class Ties:
    """The nodes at which other splits were as good, with the first of those others."""

    node: Indices
    others: Indices  # how many
    predictor: Indices
    cut: Floats  # as in Splits


@dataclass(frozen=True, eq=False)
class Pruning:
    """The weakest-link sequence, from the root alone to the tree as grown.

    Errors and cp are relative to the root's deviance.
    """

    leaves: Ints
    cp: Floats  # the least at which this size is the best
    rel_error: Floats
    chosen: int  # a position in the sequence
    rule: str  # "1se", "min", "alpha", "none", or "evidence" (the default for linear leaves)
    cv_error: Floats | None = None
    cv_se: Floats | None = None
    folds: int = 0
    by_min: int | None = None  # the positions that each rule picks
    by_1se: int | None = None
    min_rule_tree: "Tree | None" = None  # what "min" would keep, where "1se" left a single leaf


@dataclass(frozen=True, eq=False)
class Tree:
    """A tree and whatever evidence came with it. An analysis that lacks evidence says so."""

    predictors: tuple[Predictor, ...]
    splits: Splits
    value: Floats  # what each node predicts (a rate, with exposure); NaN if not known
    origin: str = "fitted"  # or "typed" or "imported"
    roles: Roles = field(default_factory=Roles)
    loss: Loss = field(default_factory=Loss)
    prior_weight: float = 0.0  # credibility: each value mixes in this much weight at the root mean
    equations: Equations | None = None  # linear leaves, which predict in place of `value`
    stats: NodeStats | None = None  # deviances are about `value`
    leaf_rss: Floats | None = None  # one a leaf, where that is not the deviance in `stats`
    responses: tuple[tuple[float, ...], ...] = ()  # by leaf, if typed rules listed them
    ties: Ties | None = None
    pruning: Pruning | None = None  # None: not pruned, so the sequence follows from `stats`
    ranges: Ranges | None = None
    leaf_ranges: LeafRanges | None = None
    line: Line | None = None
    joint: Joint | None = None
    intervals: Intervals | None = None
    options: Options | None = None
    rows_left_out: int = 0
    notices: tuple[str, ...] = ()  # what the user must not miss, such as columns left out
    remarks: tuple[str, ...] = ()  # how the tree came about, such as whether it is proven optimal

    @property
    def n_leaves(self) -> int:
        return (len(self.splits) + 1) // 2

    @cached_property
    def used(self) -> frozenset[int]:
        """The predictors that can change a prediction."""
        return self.splits.used | (self.equations.used if self.equations else frozenset())

    @cached_property
    def finite_bounds(self) -> tuple[Floats, Floats]:
        """Each predictor's training range. Where it is not known: any number, or a named level."""
        most = np.finfo(float).max
        low = np.array(
            [0 if predictor.has_levels else -most for predictor in self.predictors], float
        )
        if self.ranges is None:
            return low, np.full(len(low), most)
        return np.fmax(self.ranges.low, low), np.fmin(self.ranges.high, most)

    def values_at(self, x: Floats, leaf_of_row: Indices) -> Floats:
        """Predictions (rates, with exposure) for routed rows. NaN where a leaf has no value."""
        if self.equations:
            return self.equations.predict(x, leaf_of_row)
        return self.value.take(leaf_of_row)

    @cached_property
    def _has_every_value(self) -> bool:
        return not np.isnan(self.value[self.splits.leaves]).any()

    def require_values(self, leaf_of_row: Indices, first_row: int = 1) -> None:
        """Refuse to predict for rows that reach a leaf without a value."""
        if self._has_every_value:
            return
        for row in np.flatnonzero(np.isnan(self.value[leaf_of_row]))[:1]:
            raise PlainleafError(
                f"Row {row + first_row:,} reaches leaf {self.splits.leaf_number[leaf_of_row[row]]},"
                " which has no value. State one in its rule (-> 5), or give data that reaches it."
            )
