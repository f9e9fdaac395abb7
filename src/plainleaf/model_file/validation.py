"""Whether a tree from outside hangs together. Kernels trust their indices, so this comes first."""

from collections.abc import Iterator
from dataclasses import fields

import numpy as np

from plainleaf.arrays import Array
from plainleaf.data.predictors import Kind
from plainleaf.tree.losses import POWERS
from plainleaf.tree.splits import LEAF
from plainleaf.tree.tree import Tree

Checks = Iterator[tuple[object, str]]  # what must be true, and the fault if it is not

_DAYS = (-719_162, 2_932_896)  # the years 1 to 9999


def first_fault(tree: Tree) -> str | None:
    """Checks are made one at a time, so each may rely on those before it."""
    for group in (_shape_checks, _split_checks, _evidence_checks):
        for holds, fault in group(tree):
            if not np.all(holds):  # type: ignore[call-overload]
                return fault
    for record in (tree.equations, tree.line, tree.joint, tree.intervals):
        for fault in record.faults(len(tree.splits), len(tree.predictors)) if record else ():
            return fault
    if line := tree.line:
        levels = np.array([len(predictor.levels) for predictor in tree.predictors], int)
        if (line.level >= levels[line.predictor]).any():
            return "its line names no known level"
    larger = tree.pruning and tree.pruning.min_rule_tree
    return first_fault(larger) if larger else None


def _all_sized(record: object, length: int, *but: str) -> bool:
    arrays = (getattr(record, field.name) for field in fields(record) if field.name not in but)  # type: ignore[arg-type]
    return all(a.shape == (length,) for a in arrays if isinstance(a, np.ndarray))


def _within(indices: Array, stop: int, first: int = 0) -> bool:
    return bool(((first <= indices) & (indices < stop)).all())


def _are_starts(start: Array, nodes: int, entries: int) -> bool:
    if start.shape != (nodes + 1,):
        return False
    return bool(start[0] == 0 and start[-1] == entries and (start[1:] >= start[:-1]).all())


def _shape_checks(tree: Tree) -> Checks:
    splits, nodes = tree.splits, len(tree.splits)
    names = [predictor.name for predictor in tree.predictors]
    yield len(set(names)) == len(names), "a predictor is named twice"
    yield [len(set(p.levels)) == len(p.levels) for p in tree.predictors], "a level is named twice"
    sized = _all_sized(splits, nodes, "level_start", "level_code", "level_left")
    yield nodes and sized and tree.value.shape == (nodes,), "its node arrays differ in length"
    yield _within(splits.predictor, len(names), LEAF), "a split names no predictor"
    # In preorder each split opens one more place than it fills, and the last leaf fills the last.
    open_places = 1 + np.cumsum(np.where(splits.is_leaf, -1, 1))
    yield open_places[-1] == 0 and open_places[:-1] > 0, "its nodes do not form one tree"
    yield tree.origin in ("fitted", "typed", "imported"), "its origin is unknown"
    tweedie = tree.loss.name == "tweedie" and 1 < tree.loss.power < 2
    yield tweedie or POWERS.get(tree.loss.name) == tree.loss.power, "its loss is unknown"


def _split_checks(tree: Tree) -> Checks:
    splits, listed = tree.splits, len(tree.splits.level_code)
    sized = splits.level_code.shape == splits.level_left.shape == (listed,)
    yield sized and _are_starts(splits.level_start, len(splits), listed), "its levels do not add up"
    on_levels = np.array([*(p.has_levels for p in tree.predictors), False])[splits.predictor]
    yield np.isnan(splits.cut) == on_levels, "a split does not suit its predictor's kind"
    yield (splits.cut == -np.inf) == splits.is_leaf, "a leaf has a cut, or a split has none"
    node = np.repeat(np.arange(len(splits)), np.diff(splits.level_start))
    counts = np.array([*(len(p.levels) for p in tree.predictors), 0])[splits.predictor[node]]
    yield (splits.level_code >= 0) & (splits.level_code < counts), "a split names no known level"
    yield (np.diff(splits.level_code) > 0) | (np.diff(node) > 0), "its levels are out of order"
    follows = splits.missing_seen | (splits.missing_left == splits.fallback_left)
    yield follows, "missing values do not take the fallback"
    for position, predictor in enumerate(tree.predictors):
        if predictor.kind in (Kind.DATE, Kind.DATETIME):
            cuts = splits.cut[(splits.predictor == position) & np.isfinite(splits.cut)]
            days = cuts / (1 if predictor.kind is Kind.DATE else 86_400e6)
            yield _within(days, _DAYS[1], _DAYS[0]), "a cut is not a date"
    yield ~np.isinf(tree.value), "a value is infinite"
    yield tree.origin == "typed" or ~np.isnan(tree.value), "a node has no value"


def _evidence_checks(tree: Tree) -> Checks:
    nodes, width = len(tree.splits), len(tree.predictors)
    if stats := tree.stats:
        yield _all_sized(stats, nodes), "its statistics do not match its nodes"
        yield ~((stats.n < 0) | np.isinf(stats.n) | (stats.weight < 0)), "a count is impossible"
    if tree.leaf_rss is not None:
        yield tree.leaf_rss.shape == (tree.n_leaves,), "its RSS does not match its leaves"
    yield len(tree.responses) in (0, tree.n_leaves), "its responses do not match its leaves"
    yield [np.isfinite(own).all() for own in tree.responses], "a response is not a number"
    if ties := tree.ties:
        known = _within(ties.node, nodes) and _within(ties.predictor, width)
        yield _all_sized(ties, len(ties.node)) and known, "its ties do not match its nodes"
        yield ~tree.splits.is_leaf[ties.node], "a leaf has a tie"
    if pruning := tree.pruning:
        sizes = len(pruning.leaves)
        picks = np.array([pruning.chosen, pruning.by_min or 0, pruning.by_1se or 0])
        together = (pruning.cv_error, pruning.cv_se, pruning.by_min, pruning.by_1se)
        whole = len({part is None for part in together}) == 1
        sound = _all_sized(pruning, sizes) and _within(picks, sizes) and whole
        yield sound, "its pruning table is inconsistent"
    if ranges := tree.ranges:
        sized = _all_sized(ranges, width) and len(ranges.unseen_levels) == width
        yield sized, "its ranges do not match its predictors"
    if own := tree.leaf_ranges:
        entries = len(own.predictor)
        sized = _all_sized(own, entries, "start") and _are_starts(own.start, nodes, entries)
        yield sized and _within(own.predictor, width), "its leaf ranges do not match its leaves"
