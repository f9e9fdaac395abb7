"""What a worked solution holds. A figure that is not known is NaN."""

import math
from dataclasses import dataclass

from plainleaf.checks.worked.exact_sums import Number
from plainleaf.tree.statistics import NodeStats
from plainleaf.wording.results import Result


@dataclass(frozen=True)
class RowWork:
    row: int  # in the data, from 1; of listed responses, the place in the leaf's list
    y: Number  # with exposure, the row's own rate
    weight: Number
    deviation: Number  # from the leaf's mean
    loss: Number  # the weighted squared deviation, or the row's deviance


@dataclass(frozen=True)
class NodeWork:
    node: int  # as printed
    n: float
    weight: Number
    total: Number
    mean: Number
    rss: Number  # about the mean; under the other losses, the deviance
    gain: Number

    @staticmethod
    def of(sums: NodeStats, node: int) -> "NodeWork":
        n, weight, mean, rss, gain = (own.item(node) for own in vars(sums).values())
        count, total = n if math.isnan(n) else int(n), weight * mean if n else weight
        return NodeWork(int(node) + 1, count, weight, total, mean, rss, gain)


@dataclass(frozen=True)
class PruningStep:
    nodes: tuple[int, ...]  # those that become leaves
    leaves_before: int
    leaves: int
    rss_before: Number
    rss: Number
    alpha: Number


@dataclass(frozen=True)
class Subtree:
    nodes: tuple[int, ...]  # those that become leaves
    leaves: int
    rss: Number
    cost: Number  # rss + alpha * leaves
    verdict: str  # "winner", "tie" or nothing


@dataclass(frozen=True)
class Leaf(NodeWork):
    leaf: int
    rule: str
    value: Number  # what it predicts, unless it has an equation
    rss_of_model: Number  # about what it predicts
    rss_at_constant: Number
    rows: tuple[RowWork, ...]  # none on large data


@dataclass(frozen=True)
class Branch(NodeWork):
    test: str
    left_rss: Number
    right_rss: Number


@dataclass(frozen=True)
class CandidateCut:
    predictor: str
    cut: float  # NaN for a set of levels; infinite for a split on missing values
    test: str
    n_left: float
    n_right: float
    mean_left: Number
    mean_right: Number
    rss_left: Number
    rss_right: Number
    rss: Number
    gain: Number
    verdict: str  # "winner", "tie", "not allowed" or nothing
    is_handicapped: bool


@dataclass(frozen=True)
class GreedyDifference:
    node: int
    test: str
    rss: Number
    greedy_test: str
    greedy_rss: Number
    excess: Number
    is_tie: bool


@dataclass(frozen=True)
class Greedy:
    nodes_checked: int
    differences: tuple[GreedyDifference, ...]
    depth: int  # these three are of the tree that greedy growth makes, as deep as this one
    leaves: int
    rss: Number


@dataclass(frozen=True)
class Worked(Result):
    """Under the other losses, every `rss` is a deviance. Exact figures are Fractions."""

    loss: str
    n: float
    n_leaves: int
    rss: Number  # the training fit of what the leaves predict
    rss_fraction: str | None  # that figure in full, where it is exact
    cv_rss: float | None
    leaves: tuple[Leaf, ...]
    branches: tuple[Branch, ...]
    constant: Number
    node: int
    candidates: tuple[CandidateCut, ...]
    n_candidates: int
    ties: int
    greedy: Greedy | None
    pruning: tuple[PruningStep, ...]
    n_pruning_steps: int
    alpha: Number | None
    subtrees: tuple[Subtree, ...]  # with their costs at that alpha
    lists_every_subtree: bool
    is_other_data: bool  # not the data that the model was fitted to
    notices: tuple[str, ...]
