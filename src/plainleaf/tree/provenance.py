"""How a tree came about. Nothing here changes a prediction."""

from dataclasses import dataclass

from plainleaf.arrays import Floats, Indices, Ints
from plainleaf.tree.options import Options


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


@dataclass(frozen=True, eq=False)
class Provenance:
    origin: str = "fitted"  # or "typed" or "imported"
    options: Options | None = None
    prior_weight: float = 0.0  # credibility: each value mixes in this much weight at the root mean
    ties: Ties | None = None
    pruning: Pruning | None = None  # None: not pruned, so the sequence follows from the statistics
    rows_left_out: int = 0
    notices: tuple[str, ...] = ()  # what the user must not miss, such as columns left out
    remarks: tuple[str, ...] = ()  # what is worth knowing, such as whether it is proven optimal
