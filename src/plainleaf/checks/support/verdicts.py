"""Whether the training data supports a prediction: one verdict a row.

A row is outside its leaf if a number on its path lies outside the leaf's own range, or if a node on
its path never saw its level or its missing value.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, Indices2D, Ints, Matrix
from plainleaf.compiled import inline_kernel, kernel, kernel_matrix, runnable
from plainleaf.data.predictors import Kind
from plainleaf.evidence.joint import leverages, most_unusual
from plainleaf.prediction import exposure_limit
from plainleaf.threads import parts, run_all, thread_count
from plainleaf.tree.gaps import Gaps
from plainleaf.tree.ranges import LeafRanges, Ranges
from plainleaf.tree.routing import level_slot
from plainleaf.tree.splits import Tests, starts
from plainleaf.tree.tree import Tree


class Support(StrEnum):
    """The tiers, in order. A row's is the first that applies."""

    BEYOND_RANGE = "beyond_range"
    NEW_CATEGORY = "new_category"
    NEW_MISSING = "new_missing"
    UNUSUAL_COMBINATION = "unusual_combination"
    OUTSIDE_LEAF = "outside_leaf"
    INSIDE = "inside"
    UNKNOWN = "unknown"

    @property
    def is_alarm(self) -> bool:
        return self in ALARMS

    @property
    def meaning(self) -> str:
        """The tier in plain words."""
        return _MEANINGS[self]


_MEANINGS = {
    Support.BEYOND_RANGE: "a number lies outside the training data, or in a large gap in it",
    Support.NEW_CATEGORY: "a level that no training row had",
    Support.NEW_MISSING: "a missing value, in a column that had none in training",
    Support.UNUSUAL_COMBINATION: "each value is in range, but together they are unusual",
    Support.OUTSIDE_LEAF: "like the training data, but unlike the training rows in its leaf",
    Support.INSIDE: "like the training data",
    Support.UNKNOWN: "the model has no record of its training data to judge by",
}

TIERS = tuple(Support)
ALARMS = TIERS[:4]
# The tiers' positions, as `Verdicts.tier` holds them.
BEYOND_RANGE, NEW_CATEGORY, NEW_MISSING, UNUSUAL, OUTSIDE_LEAF, INSIDE, UNKNOWN = range(len(TIERS))

_MANY_LEVELS = 32


@dataclass(frozen=True, eq=False)
class Verdicts:
    """One entry a row; -1 where there is none."""

    tier: Indices  # a position in TIERS
    predictors_tier: Indices  # what it would be, whatever the exposure
    far_exposure: Ints  # these are rows, not one entry a row
    culprit: Indices  # the predictor behind that tier; of several, one that the tree uses
    partner: Indices  # another that raises an alarm; or the one that the culprit is at odds with
    partner_tier: Indices
    alarms: Indices  # how many predictors raise an alarm on their own
    leaf_slot: Indices  # the entry of `tree.evidence.leaf_ranges` that the row lies outside
    fallback: Indices  # the first node on the path that never saw the row's level or missing value
    leverage: Floats | None  # see `joint.leverages`
    on_used: Bools  # alarmed by a predictor that the tree uses

    @property
    def is_alarm(self) -> Bools:
        return self.tier < len(ALARMS)

    def support(self, row: int) -> Support:
        return TIERS[int(self.tier[row])]


class _Limits(NamedTuple):
    """By predictor, what raises an alarm. Whatever is not known raises none."""

    order: Indices  # those that the tree uses first, then by name
    low: Floats
    high: Floats
    never_missing: Bools
    level_start: Indices  # into `is_new`, which holds NEW_LEVEL and then each level
    is_new: Bools
    gap_predictor: Indices  # these three are the large gaps within the ranges
    gap_low: Floats
    gap_high: Floats


class _Paths(NamedTuple):
    tests: Tests
    parent: Indices
    missing_seen: Bools
    splits_levels: bool
    start: Indices  # these four are the leaf ranges
    predictor: Indices
    low: Floats
    high: Floats


def judge(
    tree: Tree,
    x: Floats,
    leaf_of_row: Indices,
    threads: int | None = None,
    exposure: Floats | None = None,
) -> Verdicts:
    """Verdicts for encoded rows that have been routed. Give `exposure` if it multiplies them."""
    found = np.empty((7, len(x)), np.int32)
    limits, paths, matrix = _limits(tree), _paths(tree), kernel_matrix(x)
    judge_rows = runnable(_judge_rows, 3 * x.size)

    def judge_part(rows: slice) -> None:
        judge_rows(limits, paths, matrix, leaf_of_row, rows.start, rows.stop, found)

    threads = thread_count(x.size, threads)
    run_all(judge_part, parts(len(x), threads), threads)
    tier, culprit, partner, partner_tier, alarms, leaf_slot, fallback = found
    leverage = None
    if tree.evidence.ranges is None:
        tier[:] = UNKNOWN
    elif (is_stated := np.isnan(tree.evidence.ranges.missing)).any():
        # A stated range says nothing of missing values, or of levels that no rule names.
        tier[(tier == OUTSIDE_LEAF) & (leaf_slot < 0) & is_stated[culprit]] = UNKNOWN
    if tree.evidence.joint:
        leverage = leverages(tree.evidence.joint, x)
        far = np.flatnonzero(leverage > tree.evidence.joint.limit)
        far = far[tier[far] > UNUSUAL]
        if len(far):
            tier[far] = UNUSUAL
            culprit[far], partner[far] = most_unusual(tree.evidence.joint, x[far]).T
    is_used = np.zeros(len(tree.predictors) + 1, bool)
    is_used[list(tree.used)] = True
    on_used, alarmed = np.zeros(len(x), bool), np.flatnonzero(tier < len(ALARMS))
    on_used[alarmed] = is_used[culprit[alarmed]] | is_used[partner[alarmed]]
    far_exposure, overall = np.zeros(0, np.int64), tier
    if exposure is not None:
        far_exposure, overall = np.flatnonzero(exposure > exposure_limit(tree)), tier.copy()
        overall[far_exposure] = BEYOND_RANGE
    causes = (culprit, partner, partner_tier, alarms, leaf_slot, fallback)
    return Verdicts(overall, tier, far_exposure, *causes, leverage, on_used)


def chance_of_alarm(tree: Tree) -> float | None:
    """About the most alarms to expect, as a share, if new rows are drawn as the training rows were.

    Of n + 1 such rows, each is as likely as any other to be a column's highest, or its lowest.
    Ties and correlations between columns only make that rarer.
    """
    ranges, stats, joint = tree.evidence.ranges, tree.evidence.stats, tree.evidence.joint
    if ranges is None or stats is None or tree.evidence.leaf_ranges is None:
        return None
    draws, quiet = stats.n[0] + 1, 1 - (joint.chance if joint else 0)
    for predictor, varies in zip(tree.predictors, ranges.low < ranges.high, strict=True):
        if len(predictor.levels) > _MANY_LEVELS:  # each level was once new
            quiet *= max(1 - len(predictor.levels) / draws, 0)
        elif varies and not predictor.has_levels and predictor.kind is not Kind.BOOLEAN:
            quiet *= 1 - 2 / draws
    return None if np.isnan(draws) else float(1 - quiet)


def _limits(tree: Tree) -> _Limits:
    predictors, width = tree.predictors, len(tree.predictors)
    unknown = np.full(width, np.nan)
    ranges = tree.evidence.ranges or Ranges(unknown, unknown, unknown, ((),) * width)
    low, high = np.fmax(ranges.low, -np.inf), np.fmin(ranges.high, np.inf)
    counts = [(1 + len(own.levels)) * own.has_levels for own in predictors]
    level_start, is_new = starts(counts), np.zeros(sum(counts), bool)
    for j in np.flatnonzero(counts):
        unseen = [code for code in ranges.unseen_levels[j] if 0 <= code < counts[j] - 1]
        is_new[level_start[j] + 1 + np.array(unseen, int)] = True
        is_new[level_start[j]] = not np.isnan(ranges.low[j])
        # Every code within these is one that training had, so most rows need no look-up.
        low[j], high[j] = 0, min(unseen, default=np.inf) - 1
    order = sorted(range(width), key=lambda j: (j not in tree.used, predictors[j].name))
    gaps = tree.evidence.gaps or Gaps(np.zeros(0, np.int32), np.zeros(0), np.zeros(0))
    alarming = (low, high, ranges.missing == 0, level_start, is_new)
    return _Limits(np.array(order, np.int32), *alarming, gaps.predictor, gaps.low, gaps.high)


def _paths(tree: Tree) -> _Paths:
    splits, nothing = tree.splits, np.zeros(0)
    own = tree.evidence.leaf_ranges or LeafRanges(
        np.zeros(len(splits) + 1, np.int32), np.zeros(0, np.int32), nothing, nothing
    )
    ranges = (
        own.start,
        own.predictor,
        np.ascontiguousarray(own.low),
        np.ascontiguousarray(own.high),
    )
    return _Paths(splits.tests, splits.parent, splits.missing_seen, splits.tests_levels, *ranges)


@kernel
def _judge_rows(
    limits: _Limits,
    paths: _Paths,
    x: Matrix,
    leaf_of_row: Indices,
    first: int,
    stop: int,
    found: Indices2D,
) -> None:
    """The rows of `found` are named where `judge` unpacks it."""
    for row in range(np.uint32(first), np.uint32(stop)):
        leaf, is_plain = leaf_of_row[row], True
        for j in range(x.shape[1]):
            is_plain &= (x[row, j] >= limits.low[j]) & (x[row, j] <= limits.high[j])
        for gap in range(len(limits.gap_predictor)):
            value = x[row, limits.gap_predictor[gap]]
            is_plain &= (value <= limits.gap_low[gap]) | (value >= limits.gap_high[gap])
        tier, culprit, partner, partner_tier, alarms = INSIDE, -1, -1, INSIDE, 0
        if not is_plain:
            tier, culprit, partner, partner_tier, alarms = _alarms(limits, x[row])
        slot = _outside_leaf(paths, x[row], leaf)
        fallback = (
            _first_fallback(paths, x[row], leaf) if paths.splits_levels or not is_plain else -1
        )
        if tier == INSIDE and slot >= 0:
            tier, culprit = OUTSIDE_LEAF, paths.predictor[slot]
        elif tier == INSIDE and fallback >= 0:
            tier, culprit = OUTSIDE_LEAF, paths.tests.predictor[fallback]
        found[0, row], found[1, row], found[2, row] = tier, culprit, partner
        found[3, row], found[4, row] = partner_tier, alarms
        found[5, row], found[6, row] = slot, fallback


@inline_kernel
def _alarms(limits: _Limits, row: Floats) -> tuple[int, int, int, int, int]:
    tier, culprit, partner, partner_tier, count = INSIDE, -1, -1, INSIDE, 0
    earliest, earliest_tier = -1, INSIDE
    for position in range(len(row)):
        j = int(limits.order[position])
        value, start = row[j], limits.level_start[j]
        if value != value:
            own = NEW_MISSING if limits.never_missing[j] else INSIDE
        elif start < limits.level_start[j + 1]:
            own = NEW_CATEGORY if limits.is_new[start + 1 + int(value)] else INSIDE
        else:
            own = BEYOND_RANGE if _is_beyond(limits, j, value) else INSIDE
        if own == INSIDE:
            continue
        count += 1
        if count == 2:
            partner, partner_tier = j, own
        if count == 1:
            earliest, earliest_tier = j, own
        if own < tier:
            tier, culprit = own, j
    if culprit != earliest:  # if any is used by the tree, the earliest is
        partner, partner_tier = earliest, earliest_tier
    return tier, culprit, partner, partner_tier, count


@inline_kernel
def _is_beyond(limits: _Limits, j: int, value: float) -> bool:
    is_beyond = value < limits.low[j] or value > limits.high[j]
    for gap in range(len(limits.gap_predictor)):
        if limits.gap_predictor[gap] == j and limits.gap_low[gap] < value < limits.gap_high[gap]:
            is_beyond = True
    return bool(is_beyond)


@inline_kernel
def _outside_leaf(paths: _Paths, row: Floats, leaf: int) -> int:
    found = -1
    for slot in range(paths.start[leaf], paths.start[leaf + 1]):
        at = np.uint32(slot)
        value = row[np.uint32(paths.predictor[at])]
        found = slot if (value < paths.low[at]) | (value > paths.high[at]) else found
    return found


@inline_kernel
def _first_fallback(paths: _Paths, row: Floats, leaf: int) -> int:
    """`routing.takes_fallback`, along a whole path."""
    tests, found, node = paths.tests, -1, int(paths.parent[leaf])
    while node >= 0:
        value = row[np.uint32(tests.predictor[node])]
        if value != value:
            found = found if paths.missing_seen[node] else node
        elif tests.cut[node] != tests.cut[node] and level_slot(tests, node, value) < 0:
            found = node
        node = int(paths.parent[node])
    return found
