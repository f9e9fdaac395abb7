"""How many rows of new data the training data does not support. Rows are counted, never quoted."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Ints
from plainleaf.checks.support.verdicts import TIERS, Support, chance_of_alarm, judge
from plainleaf.data.encoding import encode
from plainleaf.data.tables import Table
from plainleaf.prediction import exposure_of
from plainleaf.summary.measures import node_stats
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree

_STANDARD_ERRORS = 3
_TOO_MANY = 0.1  # past this share, it is no comfort that chance explains the alarms


class Cause(NamedTuple):
    predictor: int  # -1: the exposure
    support: Support
    side: int  # -1 below the training range, 1 above it, and otherwise 0


@dataclass(frozen=True, eq=False)
class AlarmCounts:
    by_support: Counter[Support]
    by_cause: Counter[Cause]
    rows_by_leaf: Ints  # by the leaf's number
    alarms_by_leaf: Ints
    chance: float | None  # about the largest share that rows like the training rows would have
    training_rows: float
    share_of_exposure: float | None

    @property
    def rows(self) -> int:
        return self.by_support.total()

    @property
    def alarms(self) -> int:
        return self.by_cause.total()

    @property
    def are_past_chance(self) -> bool:
        """The training rows are a sample too, so their own extremes add to the scatter."""
        if self.chance is None:
            return False
        expected = self.rows * self.chance
        variance = expected * (1 + self.rows / self.training_rows)
        return self.alarms > expected + _STANDARD_ERRORS * math.sqrt(variance)

    @property
    def are_too_many(self) -> bool:
        return self.are_past_chance or self.alarms > _TOO_MANY * self.rows


def count_alarms(tree: Tree, table: Table) -> AlarmCounts:
    x, name = encode(table, tree.predictors), tree.roles.exposure
    exposure = exposure_of(tree, table, rates=not (name and table.find(name)))
    leaf_of_row = find_leaves(tree.splits, x)
    verdicts = judge(tree, x, leaf_of_row, exposure=exposure)
    alarmed = np.flatnonzero(verdicts.is_alarm)
    culprit, side = verdicts.culprit[alarmed], np.zeros(len(alarmed), int)
    if (ranges := tree.evidence.ranges) and tree.predictors:
        value = np.where(culprit < 0, np.nan, x[alarmed, culprit])
        side[value > ranges.high[culprit]] = 1
        side[value < ranges.low[culprit]] = -1
    supports = [TIERS[tier] for tier in verdicts.tier[alarmed].tolist()]
    counts, leaf = np.bincount(verdicts.tier).tolist(), tree.splits.leaf_number[leaf_of_row]
    share = None
    if exposure is not None and np.nansum(exposure):
        share = float(np.nansum(exposure[alarmed]) / np.nansum(exposure))
    return AlarmCounts(
        by_support=Counter({TIERS[tier]: count for tier, count in enumerate(counts) if count}),
        by_cause=Counter(map(Cause, culprit.tolist(), supports, side.tolist())),
        rows_by_leaf=np.bincount(leaf),
        alarms_by_leaf=np.bincount(leaf[alarmed]),
        chance=chance_of_alarm(tree),
        training_rows=node_stats(tree).n[0],
        share_of_exposure=share,
    )
