"""How a tree came about. Nothing here changes a prediction."""

import math
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, Ints
from plainleaf.tree.options import Options


@dataclass(frozen=True, eq=False)
class Ties:
    """The nodes at which other splits were as good, with the first of those others."""

    node: Indices
    others: Indices  # how many
    predictor: Indices
    cut: Floats  # as in Splits

    def among(self, splitting: Bools, kept: Bools) -> "Ties":
        """For the subtree that has the nodes `kept`, of which those marked split."""
        own = splitting[self.node]
        node = (np.cumsum(kept, dtype=np.int32) - 1)[self.node[own]]
        return Ties(node, self.others[own], self.predictor[own], self.cut[own])


@dataclass(frozen=True, eq=False)
class Pruning:
    """The weakest-link sequence, from the root alone to the tree as grown.

    Errors and cp are relative to the root's deviance.
    """

    leaves: Ints
    cp: Floats  # the least at which this size is the best
    rel_error: Floats
    chosen: int  # a position in the sequence
    rule: str  # as in `growing/sizing.py`; or "poisson"; or "afterwards", by `Model.prune`
    cv_error: Floats | None = None
    cv_se: Floats | None = None
    folds: int = 0
    by_min: int | None = None  # the positions that each rule picks
    by_1se: int | None = None
    by_paired: int | None = None


@dataclass(frozen=True, eq=False)
class Factors:
    """By leaf of a tariff: the two numbers whose product is its value, and their leaves."""

    frequency: Floats
    severity: Floats
    frequency_leaf: Indices
    severity_leaf: Indices
    training_weight: float = math.nan  # of all the frequency's rows, if that is known


@dataclass(frozen=True, eq=False)
class Provenance:
    origin: str = "fitted"  # or "typed", "imported" or "tariff"
    options: Options | None = None
    prior_weight: float = 0.0  # credibility: each value mixes in this much weight at the root mean
    balance: float = 1.0  # multiplies every value, to restore the training total after credibility
    cap_load: float = 1.0  # multiplies every value, to spread back what the cap cut off
    cap_excess: float = 0.0  # the total that the cap cut off
    rows_capped: int = 0
    ties: Ties | None = None
    held_back: tuple[int, ...] = ()  # the nodes at which the smallest leaf ruled out a better split
    pruning: Pruning | None = None  # None: not pruned, so the sequence follows from the statistics
    factors: Factors | None = None
    leaf_labels: tuple[str, ...] = ()  # by leaf, what typed text called it, such as R1; or ""
    left_out_columns: tuple[str, ...] = ()
    rows_left_out: int = 0
    notices: tuple[str, ...] = ()  # what the user must not miss, such as columns left out
    remarks: tuple[str, ...] = ()  # what is worth knowing, such as whether it is proven optimal
