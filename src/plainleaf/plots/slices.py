"""A tree as a function of one or two predictors, with the others held still."""

import math
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import NEW_LEVEL, Kind, Predictor
from plainleaf.errors import PlainleafError
from plainleaf.plots.reductions import Span, widened
from plainleaf.tree.line import VALUE
from plainleaf.tree.regions import Constraint, Region, child_region
from plainleaf.tree.routing import goes_left
from plainleaf.tree.tree import Tree

MOST_CELLS = 1000
_LARGEST = 1e305  # leaves room for an axis's margins within a double


@dataclass(frozen=True, eq=False)
class Slice:
    row: Floats  # what the other predictors are held at
    where: Region  # all the values of the others that give the same cells
    cells: dict[int, Region]  # by node: leaves or, past MOST_CELLS, whole branches
    forks: dict[int, Region]  # the nodes that split on a free predictor, nearest the root first

    def holds(self, x: Floats) -> Bools:
        """Which rows lie in this slice."""
        held = np.ones(len(x), bool)
        for j, constraint in self.where.items():
            held &= constraint.admits(x[:, j])
        return held


def slice_through(tree: Tree, row: Floats, free: Collection[int]) -> Slice:
    """Cells that only a missing value of a free predictor would reach are left out."""
    splits = tree.splits
    where: Region = {}
    cells: dict[int, Region] = {}
    forks: dict[int, Region] = {}
    waiting = deque[tuple[int, Region]]([(0, {})])
    while waiting:
        node, region = waiting.popleft()
        if splits.is_leaf[node] or len(cells) + len(waiting) + 1 >= MOST_CELLS:
            cells[node] = region
            continue
        split, children = splits.at(node), {True: node + 1, False: int(splits.right[node])}
        if split.predictor in free:
            forks[node] = region
            for left, child in children.items():
                narrower = child_region(region, split, left, tree.predictors)
                if not narrower[split.predictor].only_missing:
                    waiting.append((child, narrower))
        else:
            left = goes_left(splits.tests, node, row[split.predictor])
            where = child_region(where, split, left, tree.predictors)
            waiting.appendleft((children[left], region))
    return Slice(row, where, cells, forks)


def row_in_leaf(
    tree: Tree, leaf: int, region: Region, rows: Dataset | None, usual: Floats
) -> Floats:
    """A row typical of the leaf's `rows`. Without any, `usual` is moved into the leaf's region."""
    row = typical_row(tree, rows) if rows else _amid_leaf(tree, leaf, usual)
    for j, constraint in region.items():
        if not constraint.admits(row[j : j + 1])[0]:
            row[j] = _value_in(constraint)
    return row


def typical_row(tree: Tree, data: Dataset | None) -> Floats:
    """Medians and commonest levels; without data, the nearest that the model knows."""
    if data is not None:
        return np.array([_typical(p, data.x[:, j]) for j, p in enumerate(tree.predictors)])
    row = np.zeros(len(tree.predictors))
    for j, predictor in enumerate(tree.predictors):
        if predictor.has_levels:
            unseen = set(tree.evidence.ranges.unseen_levels[j] if tree.evidence.ranges else ())
            seen = (code for code in range(len(predictor.levels)) if code not in unseen)
            row[j] = next(seen, NEW_LEVEL)
        else:
            row[j] = _round_middle(predictor, *known_span(tree, j))
    if line := tree.evidence.line:  # its terms hold the means, and vary most for common levels
        for term in np.argsort(line.sum_of_squares):
            j = line.predictor[term]
            if line.level[term] >= 0:
                row[j] = line.level[term]
            elif line.level[term] == VALUE and tree.predictors[j].kind is not Kind.BOOLEAN:
                row[j] = _round_within(tree.predictors[j], line.centre[term], *known_span(tree, j))
    return row


def _typical(predictor: Predictor, values: Floats) -> float:
    values = values[~np.isnan(values)]
    if not len(values):
        return math.nan
    if predictor.has_levels:
        return float(np.bincount(values.astype(int) + 1).argmax() - 1)
    low, median, high = np.quantile(values, [0.1, 0.5, 0.9], method="lower").tolist()
    return _round_within(predictor, median, low, high)


def _round_middle(predictor: Predictor, low: float, high: float) -> float:
    return _round_within(predictor, low / 2 + high / 2, low, high)


def _round_within(predictor: Predictor, value: float, low: float, high: float) -> float:
    """To no more digits than a person would type."""
    if predictor.kind is not Kind.NUMERIC:
        return math.floor(value)
    digits = 1 - math.floor(math.log10(high / 2 - low / 2 or 1))
    return min(max(round(value, digits), low), high)


def _amid_leaf(tree: Tree, leaf: int, usual: Floats) -> Floats:
    """In the middle of the leaf's ranges, with the other numbers as those make likeliest."""
    row, placed = usual.copy(), []
    if own := tree.evidence.leaf_ranges:
        for slot in range(own.start[leaf], own.start[leaf + 1]):
            j, low, high = own.predictor[slot], float(own.low[slot]), float(own.high[slot])
            if low <= high:
                row[j] = _round_middle(tree.predictors[j], low, high)
                placed.append(j)
    if joint := tree.evidence.joint:
        known, whitener = np.isin(joint.predictor, placed), joint.whitener
        z = (row[joint.predictor] - joint.centre) * joint.scale
        z[~known] = np.linalg.lstsq(whitener[:, ~known], -whitener[:, known] @ z[known])[0]
        for j, value in zip(joint.predictor, joint.centre + z / joint.scale, strict=True):
            if j not in placed and tree.predictors[j].kind is Kind.NUMERIC:
                row[j] = np.clip(value, *known_span(tree, j))
    return row


def _value_in(constraint: Constraint) -> float:
    if constraint.only_missing:
        return math.nan
    if constraint.levels is not None:
        return max(constraint.levels)
    if math.isfinite(constraint.high):
        return constraint.high
    return math.nextafter(constraint.low, math.inf) if math.isfinite(constraint.low) else 0.0


def data_edges(tree: Tree, j: int) -> Span:
    """Where a predictor's training values end; NaN where that is not known."""
    ranges = tree.evidence.ranges
    edges = np.array([ranges.low[j], ranges.high[j]] if ranges else [math.nan, math.nan])
    low, high = np.where(np.isfinite(edges), edges, math.nan).tolist()
    return low, high


def known_span(tree: Tree, j: int) -> Span:
    """The training range. Where an end is not known, a stretch beyond the last cut stands in."""
    edges = data_edges(tree, j)
    marks = np.append(tree.splits.cut[tree.splits.predictor == j], edges)
    marks = marks[np.isfinite(marks)]
    low, high = (float(marks.min()), float(marks.max())) if len(marks) else (0.0, 0.0)
    low, high = np.where(np.isnan(edges), widened(low, high, 0.5), (low, high)).tolist()
    return low, high


def drawable_span(tree: Tree, j: int) -> Span:
    span = known_span(tree, j)
    if max(map(abs, span)) > _LARGEST:
        name = tree.predictors[j].name
        raise PlainleafError(f"{name!r} has values past {_LARGEST:g}, too large to draw.")
    return span


def carried_past(span: Span) -> Span:
    """The span and some way beyond it. What was never negative is not carried below zero."""
    low, high = widened(*span, 0.25)
    return (max(low, -0.02 * high) if span[0] >= 0 else low), high
