"""A node's region: every input that routing sends to it, as one constraint a predictor."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats
from plainleaf.data.predictors import NEW_LEVEL, Predictor
from plainleaf.tree.splits import Split, Splits


@dataclass(frozen=True)
class Constraint:
    """The values of one predictor that a region admits."""

    low: float = -math.inf  # numbers: low < x <= high; none at all if low >= high
    high: float = math.inf
    levels: frozenset[int] | None = None  # the codes admitted, perhaps NEW_LEVEL; None: a number
    missing: bool = True
    missing_by_fallback: bool = False  # some node on the way never saw a missing value

    @property
    def only_missing(self) -> bool:
        return self.low >= self.high if self.levels is None else not self.levels

    def admits(self, values: Floats) -> Bools:
        if self.levels is None:
            present = (self.low < values) & (values <= self.high)
        else:
            present = np.isin(values, list(self.levels))
        return np.where(np.isnan(values), self.missing, present)

    def narrowed(self, split: Split, left: bool, predictor: Predictor) -> "Constraint":
        """What remains after taking one side of a split."""
        low, high, levels = self.low, self.high, self.levels
        if math.isnan(split.cut):
            known = range(int(NEW_LEVEL), len(predictor.levels)) if levels is None else levels
            levels = frozenset(c for c in known if split.levels.get(c, split.fallback_left) == left)
        elif left:
            high = min(high, split.cut)
        else:
            low = max(low, split.cut)
        unseen = split.missing_left is None
        missing = self.missing and (split.fallback_left if unseen else split.missing_left) == left
        by_fallback = missing and (unseen or self.missing_by_fallback)
        return Constraint(low, high, levels, missing, by_fallback)


# Predictor -> constraint, in the order first tested. A predictor that is absent is free.
Region = dict[int, Constraint]


def child_region(
    region: Region, split: Split, left: bool, predictors: Sequence[Predictor]
) -> Region:
    before = region.get(split.predictor, Constraint())
    return {**region, split.predictor: before.narrowed(split, left, predictors[split.predictor])}


def region_of(splits: Splits, predictors: Sequence[Predictor], node: int) -> Region:
    region: Region = {}
    for child in splits.path_to(node)[1:]:
        parent = int(splits.parent[child])
        region = child_region(region, splits.at(parent), child == parent + 1, predictors)
    return region


def node_regions(splits: Splits, predictors: Sequence[Predictor]) -> Iterator[Region]:
    """Every node's region, in preorder."""
    waiting: list[Region] = [{}]
    for node, is_leaf in enumerate(splits.is_leaf.tolist()):
        region = waiting.pop()
        yield region
        if not is_leaf:
            split = splits.at(node)
            waiting += [child_region(region, split, left, predictors) for left in (False, True)]


def leaf_regions(splits: Splits, predictors: Sequence[Predictor]) -> Iterator[Region]:
    """Every leaf's region, left to right."""
    regions = zip(node_regions(splits, predictors), splits.is_leaf, strict=True)
    return (region for region, is_leaf in regions if is_leaf)
