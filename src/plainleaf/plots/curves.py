"""The tree's predictions along one predictor, and how far the training data backs them."""

import math
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats
from plainleaf.plots import slices
from plainleaf.plots.marked_row import is_supported
from plainleaf.plots.reductions import Span
from plainleaf.plots.slices import Slice
from plainleaf.plots.subject import Subject
from plainleaf.tree.regions import Constraint, region_of
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree

_GRID_POINTS = 240


@dataclass(frozen=True, eq=False)
class Curve:
    through: Slice
    x: Floats
    tree: Floats
    line: Floats | None
    is_supported: Bools
    cuts: Floats  # nearest the root first

    def supported(self, values: Floats) -> Floats:
        return np.where(self.is_supported, values, np.nan)


def curve_of(subject: Subject, through: Slice, free: int, span: Span) -> Curve:
    """The model's own predictions, taken at each cut and just past it so that steps are upright.

    A point is supported if `audit` raises no alarm and the branch had rows that far out.
    """
    tree, cuts = subject.tree, subject.tree.splits.cut[list(through.forks)]
    cuts = cuts[(span[0] < cuts) & (cuts < span[1])]
    low, high = _span_of_rows(subject, through, free)
    marks = np.array([*np.linspace(*span, _GRID_POINTS), low, high, through.row[free]])
    x = np.unique(
        [*marks[(span[0] <= marks) & (marks <= span[1])], *cuts, *np.nextafter(cuts, np.inf)]
    )
    rows = np.tile(through.row, (len(x), 1))
    rows[:, free] = x
    values = tree.values_at(rows, find_leaves(tree.splits, rows))
    line = tree.evidence.line.predict(rows) if tree.evidence.line else None
    backed = is_supported(tree, rows) & ~(x < low) & ~(x > high)
    # A cut where the curve is far from the data only distracts.
    near = cuts[
        (x[backed].min(initial=math.inf) <= cuts) & (cuts <= x[backed].max(initial=-math.inf))
    ]
    return Curve(through, x, values, line, backed, near if backed.any() else cuts)


def branch_curves(subject: Subject, free: int, span: Span, most: int) -> list[Curve]:
    """Curves through the heaviest leaves, favouring those far from any supported stretch so far.

    Where predictors are correlated, each curve is supported for a short way only.
    """
    tree, splits = subject.tree, subject.tree.splits
    is_under, stats = _is_under_a_split(tree, free), tree.evidence.stats
    # By the root of its weight, so that a thin but distant part of the data gets its curve.
    weight = np.sqrt(np.nan_to_num(stats.weight) if stats else 1) * (1 + is_under)
    waiting = splits.leaves[np.argsort(-weight[splits.leaves], kind="stable")]
    waiting = np.append(waiting[is_under[waiting]][:1], waiting)  # the first is to have a step
    centres, gap = _leaf_centres(subject, free), np.ones(len(splits))
    curves: list[Curve] = []
    while len(waiting) and len(curves) < most:
        leaf, waiting = int(waiting[0]), waiting[1:]
        region = region_of(splits, tree.predictors, leaf)
        if region.get(free, Constraint()).only_missing:
            continue
        own = subject.data and subject.data.take(np.asarray(subject.leaf_of_row) == leaf)
        row = slices.row_in_leaf(tree, leaf, region, own, subject.typical_row)
        curve = curve_of(subject, slices.slice_through(tree, row, [free]), free, span)
        curves.append(curve)
        is_shown = np.zeros(len(splits), bool)
        for node in curve.through.cells:
            is_shown[node : splits.end[node]] = True
        if len(backed := curve.x[curve.is_supported]):
            distance = np.abs(centres - centres.clip(backed[0], backed[-1])) / (span[1] - span[0])
            gap = np.minimum(gap, np.nan_to_num(distance))
        waiting = waiting[~is_shown[waiting]]
        waiting = waiting[np.argsort(-(weight * (gap + 0.01))[waiting], kind="stable")]
    return curves


def _is_under_a_split(tree: Tree, j: int) -> Bools:
    is_under = np.zeros(len(tree.splits), bool)
    for node in np.flatnonzero(tree.splits.predictor == j):
        is_under[node : tree.splits.end[node]] = True
    return is_under


def _leaf_centres(subject: Subject, free: int) -> Floats:
    """By node, about where a leaf's rows lie along `free`. NaN where that is not known."""
    size = len(subject.tree.splits)
    if subject.data is None or subject.leaf_of_row is None:
        return np.add(*_leaf_spans(subject.tree, free)) / 2
    x = subject.data.x[:, free]
    leaf, x = subject.leaf_of_row[~np.isnan(x)], x[~np.isnan(x)]
    with np.errstate(invalid="ignore"):
        return np.bincount(leaf, x, size) / np.bincount(leaf, minlength=size)


def _leaf_spans(tree: Tree, free: int) -> tuple[Floats, Floats]:
    """By node, a leaf's training range. The model keeps it only for predictors on its path."""
    low, high = np.full((2, len(tree.splits)), math.nan)
    if own := tree.evidence.leaf_ranges:
        slots = np.flatnonzero((own.predictor == free) & (own.low <= own.high))
        nodes = np.searchsorted(own.start, slots, "right") - 1
        low[nodes], high[nodes] = own.low[slots], own.high[slots]
    return low, high


def _span_of_rows(subject: Subject, through: Slice, free: int) -> Span:
    """How far the slice's training rows extend along `free`. NaN where that is not known."""
    if subject.data and subject.has_training_rows:
        x = subject.data.x[through.holds(subject.data.x), free]
        return np.nanmin(x, initial=math.inf), np.nanmax(x, initial=-math.inf)
    low, high = (ends[list(through.cells)] for ends in _leaf_spans(subject.tree, free))
    if np.isnan(low).any():
        return slices.data_edges(subject.tree, free)
    return low.min(), high.max()
