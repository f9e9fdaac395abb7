"""What the refits did where the tree has each of its splits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, Ints
from plainleaf.checks.stability.chance import split_standings
from plainleaf.checks.stability.sample import Sample
from plainleaf.checks.stability.twins import misses_by_predictor
from plainleaf.data.predictors import in_name_order
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.splits import Splits
from plainleaf.tree.tree import Tree

STABLE_SHARE = 0.8
CHANCE_LEVEL = 0.01
_STEADY_MISSES = 0.2  # rows that a refit sends the other way, as a share of the smaller side
_SERIOUS_SHARE = 0.1  # a rival that is chosen less often than this gives way to a twin
_COMPARED_ROWS = 20_000


class Verdict(StrEnum):
    STABLE = "stable"
    TWIN = "stable, with a twin"
    CUT_VARIES = "stable, but the cut varies"
    UNSTABLE = "unstable"
    CHANCE = "could be chance"


@dataclass(frozen=True)
class SplitStability:
    node: int
    share: float  # of the refits, that split on the same predictor here
    twin_share: float  # that split on a twin
    cut_lower: float  # NaN for levels, or if no refit cuts this predictor here
    cut_upper: float
    rival: int | None
    rival_share: float
    rival_agreement: float  # the most of the node's rows that the rival can send the same way
    rival_is_twin: bool
    p_value: float  # the chance of so good a split in noise
    verdict: Verdict

    @property
    def is_stable(self) -> bool:
        return self.verdict not in (Verdict.UNSTABLE, Verdict.CHANCE)


class _Counterparts(NamedTuple):
    """What each refit does at its node whose rows are most like those of a split."""

    predictor: Indices  # LEAF if it does not split them
    cut: Floats
    misses: Floats  # the rows that it parts otherwise, as a share of the split's smaller side


def split_stabilities(sample: Sample, refits: Sequence[Tree]) -> list[SplitStability]:
    splits = sample.tree.splits
    if sample.tree.n_leaves == 1:
        return []
    rows = sample.thinned(sample.rows_at(0), max(_COMPARED_ROWS, 200 * sample.tree.n_leaves))
    x, leaf = sample.data.x[rows], splits.leaf_number[sample.leaf_of_row[rows]].astype(np.int64)
    found = [_counterparts(splits, leaf, refit.splits, x) for refit in refits]
    predictor, cut, misses = (np.array(own).T for own in zip(*found, strict=True))
    p_value = np.ones(len(splits))
    for node, standing in split_standings(sample).items():
        p_value[node] = standing.p_value
    return [
        _judged(sample, node, _Counterparts(predictor[k], cut[k], misses[k]), p_value)
        for k, node in enumerate(splits.branches.tolist())
    ]


def _counterparts(splits: Splits, leaf: Ints, refit: Splits, x: Floats) -> _Counterparts:
    """For one refit, by split. `leaf` is the number of each row's leaf in the tree itself."""
    shape = len(splits.leaves) + 1, len(refit.leaves) + 1
    cell = leaf * shape[1] + refit.leaf_number[find_leaves(refit, x, threads=1)]
    running = np.bincount(cell, minlength=shape[0] * shape[1]).reshape(shape).cumsum(0).cumsum(1)
    (first, stop), (its_first, its_stop) = _leaf_spans(splits), _leaf_spans(refit)

    def shared(ours: Indices, theirs: Indices) -> Ints:
        """The rows in both nodes. A node's leaves are a run, so four running totals tell."""
        top, bottom, left, right = first[ours], stop[ours], its_first[theirs], its_stop[theirs]
        inside: Ints = running[bottom, right] - running[top, right]
        inside += running[top, left] - running[bottom, left]
        return inside

    nodes, every = splits.branches, np.arange(len(refit), dtype=np.int32)
    both = shared(nodes[:, np.newaxis], every)
    either = both[:, :1] + shared(nodes[:1], every) - both
    match = (both / np.maximum(either, 1)).argmax(axis=1).astype(np.int32)
    sides = np.array([nodes + 1, splits.right[nodes]])
    its_sides = np.array([match + ~refit.is_leaf[match], refit.right[match]])
    table = shared(sides[:, np.newaxis], its_sides)
    misses = np.minimum(table[0, 1] + table[1, 0], table[0, 0] + table[1, 1])
    smaller = np.maximum(table.sum(axis=1).min(axis=0), 1)
    return _Counterparts(refit.predictor[match], refit.cut[match], misses / smaller)


def _leaf_spans(splits: Splits) -> tuple[Indices, Indices]:
    """By node, how many leaves come before its first, and how many up to its last."""
    return splits.leaf_number - 1, splits.leaf_number[splits.end - 1]


def _judged(sample: Sample, node: int, found: _Counterparts, p_value: Floats) -> SplitStability:
    splits = sample.tree.splits
    own, predictors = int(splits.predictor[node]), len(sample.tree.predictors)
    shares = np.bincount(found.predictor + 1, minlength=predictors + 1)[1:] / len(found.predictor)
    misses, twin_misses = misses_by_predictor(sample, node)
    misses[own], is_same = np.inf, found.predictor == own
    share, shares[own] = float(shares[own]), 0
    is_twin = misses <= twin_misses + 1e-12
    rival = _rival(sample, shares, misses, is_twin)
    twin_share = float(shares[is_twin].sum())
    # A split that gains nothing itself may still open the way to one below it that does.
    below = p_value[node : splits.end[node]]
    if min(p_value[node], below.min() * len(below)) > CHANCE_LEVEL:
        verdict = Verdict.CHANCE
    elif share + twin_share < STABLE_SHARE - 1e-9:
        verdict = Verdict.UNSTABLE
    elif rival is not None and is_twin[rival]:
        verdict = Verdict.TWIN
    elif np.median(found.misses[is_same]) > _STEADY_MISSES:
        verdict = Verdict.CUT_VARIES
    else:
        verdict = Verdict.STABLE
    return SplitStability(
        node,
        share,
        twin_share,
        *_cut_interval(float(splits.cut[node]), found.cut[is_same]),
        rival=rival,
        rival_share=0.0 if rival is None else float(shares[rival]),
        rival_agreement=math.nan if rival is None else float(1 - misses[rival]),
        rival_is_twin=rival is not None and bool(is_twin[rival]),
        p_value=float(p_value[node]),
        verdict=verdict,
    )


def _rival(sample: Sample, shares: Floats, misses: Floats, is_twin: Bools) -> int | None:
    """The predictor that is chosen most often instead, or else the closest twin."""
    if not (shares.any() or is_twin.any()):
        return None
    is_serious = shares >= _SERIOUS_SHARE
    return max(
        in_name_order(sample.tree.predictors),
        key=lambda j: (shares[j] * is_serious[j], is_twin[j], shares[j], -misses[j].round(9)),
    )


def _cut_interval(cut: float, others: Floats) -> tuple[float, float]:
    """The middle 95% of the refits' cuts, widened if need be to hold the tree's own."""
    others = others[np.isfinite(others)]
    if not math.isfinite(cut) or not len(others):
        return math.nan, math.nan
    lower, upper = (
        np.quantile(others, 0.025, method="lower"),
        np.quantile(others, 0.975, method="higher"),
    )
    return min(float(lower), cut), max(float(upper), cut)
