"""A tariff's training ranges: where the rows behind both of its trees lay.

A price is only as well supported as the weaker of its two factors.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from plainleaf.data.predictors import Predictor
from plainleaf.pricing.shared_predictors import Factor
from plainleaf.tree.gaps import Gaps
from plainleaf.tree.kept_evidence import Joint
from plainleaf.tree.ranges import LeafRanges, Ranges
from plainleaf.tree.splits import Splits, starts


def shared_ranges(predictors: Sequence[Predictor], factors: Sequence[Factor]) -> Ranges | None:
    low, high, missing = np.full((3, len(predictors)), np.nan)
    unseen: list[set[int]] = [set() for _ in predictors]
    for factor in factors:
        own = factor.tree.evidence.ranges
        if own is None:
            return None
        for j, shared in factor.position.items():
            if math.isnan(missing[shared]) or own.missing[j] == 0:
                missing[shared] = own.missing[j]
            if not predictors[shared].has_levels:
                low[shared] = np.fmax(low[shared], own.low[j])
                high[shared] = np.fmin(high[shared], own.high[j])
            elif not math.isnan(own.low[j]):  # it knows that it has met every level
                low[shared], high[shared] = 0, len(predictors[shared].levels) - 1
                codes = enumerate(factor.own_codes.get(j, ()))
                unseen[shared] |= {c for c, its in codes if its < 0 or its in own.unseen_levels[j]}
    apart = low > high
    low[apart], high[apart] = np.inf, -np.inf
    return Ranges(low, high, missing, tuple(tuple(sorted(codes)) for codes in unseen))


def shared_joint(factors: Sequence[Factor]) -> Joint | None:
    """The frequency's check for unusual combinations, since it has seen the more rows."""
    position, joint = factors[0].position, factors[0].tree.evidence.joint
    if joint is None or not position.keys() >= set(joint.predictor.tolist()):
        return None
    return replace(joint, predictor=np.array([position[j] for j in joint.predictor], np.int32))


def shared_gaps(factors: Sequence[Factor]) -> Gaps | None:
    found = {
        (factor.position[j], low, high)
        for factor in factors
        if (own := factor.tree.evidence.gaps)
        for j, low, high in zip(own.predictor.tolist(), own.low, own.high, strict=True)
        if j in factor.position
    }
    if not found:
        return None
    predictor, lows, highs = np.array(sorted(found)).T.copy()
    return Gaps(predictor.astype(np.int32), lows, highs)


def shared_leaf_ranges(
    splits: Splits, factors: Sequence[Factor], leaf_pairs: Sequence[tuple[int, int]]
) -> LeafRanges | None:
    """`leaf_pairs` holds, for each leaf of the tariff, its node in each of the two trees."""
    if any(factor.tree.evidence.leaf_ranges is None for factor in factors):
        return None
    counts, entries = np.zeros(len(splits), np.int32), []
    for leaf, nodes in zip(splits.leaves, leaf_pairs, strict=True):
        bounds: dict[int, tuple[float, float]] = {}
        for factor, node in zip(factors, nodes, strict=True):
            for j, low, high in _leaf_bounds(factor, node):
                before = bounds.get(j, (low, high))
                low, high = max(low, before[0]), min(high, before[1])
                bounds[j] = (low, high) if low <= high else (math.inf, -math.inf)
        counts[leaf] = len(bounds)
        entries += [(j, *ends) for j, ends in bounds.items()]
    predictor, lows, highs = np.array(entries, float).reshape(-1, 3).T.copy()
    return LeafRanges(starts(counts), predictor.astype(np.int32), lows, highs)


def _leaf_bounds(factor: Factor, node: int) -> Iterator[tuple[int, float, float]]:
    own = factor.tree.evidence.leaf_ranges
    assert own
    for slot in range(own.start[node], own.start[node + 1]):
        yield factor.position[own.predictor[slot]], own.low[slot], own.high[slot]
