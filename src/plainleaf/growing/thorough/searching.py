"""From rows to the splits of a thorough tree: bin them, build the guide, search, and unbin."""

from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Floats, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import in_name_order
from plainleaf.growing.greedy.grower import cut_orders_as_levels
from plainleaf.growing.greedy.guard import guarded_columns
from plainleaf.growing.grown import Grown
from plainleaf.growing.minimums import LeafMinimum
from plainleaf.growing.thorough.bins import Bins, bins_of
from plainleaf.growing.thorough.clock import Clock
from plainleaf.growing.thorough.guide import Guide, guide_for
from plainleaf.growing.thorough.improving import Branch, Improver
from plainleaf.growing.thorough.lanes import constant_lanes, linear_lanes
from plainleaf.growing.thorough.sample import Sample
from plainleaf.growing.thorough.state import Columns, Problem
from plainleaf.tree.options import Options
from plainleaf.tree.splits import LEAF, Split, Splits

MOST_ROWS = 60_000
MOST_GUIDE_COLUMNS, MOST_COLUMNS = 100, 20
FEWEST_BINS, MOST_BINS, ROWS_A_BIN = 48, 128, 30
FEWEST_UNITS = 12  # rows or groups; with fewer, none can be held out for the guide


@dataclass(frozen=True)
class Budget:
    leaves: int
    depth: int
    least: LeafMinimum
    prior_weight: float = 0.0  # of credibility


def thorough_splits(
    data: Dataset, scout: Grown, options: Options, budget: Budget, clock: Clock
) -> Splits | None:
    """None if there are too few rows, or too little time, to make a guide.

    `data` is shuffled. `scout` is a greedy tree on it, which points to columns and cuts.
    """
    rows = data.take(np.arange(min(len(data), MOST_ROWS)))
    bins, importance = _binned(rows, scout, options)
    units = len(rows) if rows.groups is None else len(np.unique(rows.groups))
    if not bins or units < FEWEST_UNITS:
        return None
    sample = Sample.of(rows, bins, options)
    guide = guide_for(sample, rows.groups, importance, options.seed, clock.part(0, 0.6))
    if clock.was_cut_short:
        return None
    kept = np.argsort(-guide.importance.round(9), kind="stable")[:MOST_COLUMNS]
    problem = _problem(sample, guide, kept, options, budget, len(rows) / len(data))
    tree = Improver(problem, budget.leaves, clock.part(0.6, 1)).best_tree(budget.depth)
    splits = _on_raw_values(tree, [bins[column] for column in kept], data, budget.least)
    return cut_orders_as_levels(splits, data.predictors)


def _binned(rows: Dataset, scout: Grown, options: Options) -> tuple[list[Bins], Floats]:
    splits, width = scout.splits, len(rows.predictors)
    nodes = splits.branches[np.argsort(-scout.stats.gain[splits.branches], kind="stable")]
    gain = np.bincount(splits.predictor[nodes], scout.stats.gain[nodes].clip(0), width)
    share: Floats = (gain / (gain.sum() or 1.0)).round(9)
    # A factor with very many levels can fit any noise, so it must first have beaten chance.
    allowed = set(range(width)) - (guarded_columns(scout.data, options) - splits.used)
    ranked = sorted(in_name_order(rows.predictors, allowed), key=lambda j: -share[j])
    count = int(np.clip(len(rows) // ROWS_A_BIN, FEWEST_BINS, MOST_BINS))
    bins = []
    for j in ranked[:MOST_GUIDE_COLUMNS]:
        cuts = splits.cut[nodes[splits.predictor[nodes] == j]]
        bins.append(bins_of(rows, j, count, cuts[np.isfinite(cuts)][: count // 4]))
    return bins, share[[own.predictor for own in bins]]


def _problem(
    sample: Sample, guide: Guide, kept: Ints, options: Options, budget: Budget, share: float
) -> Problem:
    """`share` is the sample's part of all the rows."""
    make_lanes = linear_lanes if options.leaves == "linear" else constant_lanes
    lanes, rules = make_lanes(sample, guide)
    per_weight = share / sample.data.weight_or_ones.sum()  # real weights add up to 1 in the lanes
    rules = rules._replace(
        min_leaf=max(round(budget.least.rows * share), min(budget.least.rows, 5)),
        min_weight=max(budget.least.exposure * per_weight * (1 - 1e-9), 1e-12),
        prior_weight=budget.prior_weight * per_weight,
        prior_total=budget.prior_weight * per_weight * sample.loss.link.is_log,
    )
    columns = Columns._make(own[kept] for own in sample.columns)
    return Problem(guide.codes[kept], lanes, columns, rules)


def _on_raw_values(tree: Branch, bins: list[Bins], data: Dataset, least: LeafMinimum) -> Splits:
    """Each test names only what its real rows hold, and leaves enough of them on each side."""
    nodes: list[Split | None] = []
    waiting, weight = [(0, np.arange(len(data)))], data.weight_or_ones
    while waiting:
        node, rows = waiting.pop()
        nodes.append(None)
        if tree.column[node] == LEAF:
            continue
        own = bins[tree.column[node]]
        values = data.x[rows, own.predictor]
        left = tree.sides[node, own.codes(values)]
        sides = [(tree.end_of(node + 1), rows[~left]), (node + 1, rows[left])]
        if all(
            len(side) >= least.rows and weight[side].sum() >= least.exposure * (1 - 1e-9)
            for _, side in sides
        ):
            nodes[-1], is_flipped = own.split(tree.sides[node], values, data.predictors)
            waiting += sides[::-1] if is_flipped else sides
    return Splits.from_preorder(nodes)
