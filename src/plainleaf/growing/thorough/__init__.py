"""search="thorough": the tree of a given size that should predict new rows best."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from plainleaf.arrays import Ints
from plainleaf.data.dataset import Dataset
from plainleaf.growing.greedy.grower import Grower
from plainleaf.growing.grown import Grown
from plainleaf.growing.minimums import LeafMinimum
from plainleaf.growing.thorough.clock import Clock
from plainleaf.growing.thorough.searching import MOST_ROWS, Budget, thorough_splits
from plainleaf.tree.options import MOST_THOROUGH_LEAVES, Options

CUT_SHORT = (
    "The search ran out of time, so this tree may be no better than the greedy one. Raise"
    " time_limit (--time-limit)."
)


def grow_thorough(
    data: Dataset,
    rows: Ints,
    options: Options,
    least: LeafMinimum,
    prior_weight: Callable[[Grown], float] = lambda grown: 0.0,
    report: Callable[[float], None] = lambda share: None,
) -> Grown:
    """A tree on these rows of shuffled data. `options.time_limit` is for this one search."""
    clock = Clock(
        time.monotonic() + (math.inf if options.time_limit is None else options.time_limit), report
    )
    depth = (
        MOST_THOROUGH_LEAVES
        if options.max_depth is None
        else min(options.max_depth, MOST_THOROUGH_LEAVES)
    )
    leaves = min(
        options.max_leaves or MOST_THOROUGH_LEAVES, 2**depth, max(len(rows) // least.rows, 1)
    )
    own = data if len(rows) == len(data) else data.take(rows)
    grower = Grower(own, replace(options, max_leaves=leaves), threads=1)
    greedy = grower.grow(min_leaf=least.rows, min_exposure=least.exposure)
    if leaves == 1 or not greedy.stats.deviance[0] > 0:
        return greedy
    budget = Budget(leaves, depth, least, prior_weight(greedy))
    scout = Grower(own, replace(options, max_leaves=4 * leaves, max_depth=None), 1).grow()
    splits = thorough_splits(own, scout, options, budget, clock)
    found = greedy if splits is None else Grown.routed(splits, greedy.loss, own)
    # With rows to spare, or no noise, the training error tells which tree is better.
    is_clear = len(own) > MOST_ROWS or _deviance(greedy) <= 1e-12 * greedy.stats.deviance[0]
    if is_clear and options.leaves == "constant" and _deviance(greedy) <= _deviance(found):
        found = greedy
    return replace(found, remarks=(CUT_SHORT,) if clock.was_cut_short else ())


def _deviance(grown: Grown) -> float:
    return float(np.sum(grown.stats.deviance[grown.splits.leaves]))
