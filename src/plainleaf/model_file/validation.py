"""Whether a tree from outside hangs together. Kernels trust their indices, so this comes first."""

from collections.abc import Iterator
from dataclasses import fields

import numpy as np

from plainleaf.arrays import Array
from plainleaf.data.predictors import NEW_LEVEL, Kind
from plainleaf.tree.leaf_models import LinearLeaves
from plainleaf.tree.line import VALUE
from plainleaf.tree.losses import FAMILIES
from plainleaf.tree.splits import LEAF
from plainleaf.tree.tree import Tree

Checks = Iterator[tuple[object, str]]  # what must be true, and the fault if it is not

_DAYS = (-719_162, 2_932_896)  # the years 1 to 9999


def first_fault(tree: Tree) -> str | None:
    """Checks are made one at a time, so each may rely on those before it."""
    groups = (_shape_checks, _split_checks, _equation_checks, _evidence_checks, _line_checks)
    for group in (*groups, _spread_checks, _provenance_checks):
        for holds, fault in group(tree):
            if not np.all(holds):  # type: ignore[call-overload]
                return fault
    return first_fault(tree.min_rule_tree) if tree.min_rule_tree else None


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
    yield (
        tree.provenance.origin in ("fitted", "typed", "imported", "tariff"),
        "its origin is unknown",
    )
    yield tree.loss.name in FAMILIES, "its loss is unknown"
    fixed, power = tree.loss.family.power, tree.loss.power
    yield 1 < power < 2 if fixed is None else power == fixed, "its loss has the wrong power"


def _split_checks(tree: Tree) -> Checks:
    splits, listed = tree.splits, len(tree.splits.level_code)
    sized = splits.level_code.shape == splits.level_left.shape == (listed,)
    yield sized and _are_starts(splits.level_start, len(splits), listed), "its levels do not add up"
    on_levels = np.array([*(p.has_levels for p in tree.predictors), False])[splits.predictor]
    yield np.isnan(splits.cut) == on_levels, "a split does not suit its predictor's kind"
    yield (splits.cut == -np.inf) == splits.is_leaf, "a leaf has a cut, or a split has none"
    node = np.repeat(np.arange(len(splits)), np.diff(splits.level_start))
    counts = np.array([*(len(p.levels) for p in tree.predictors), 0])[splits.predictor[node]]
    yield (
        (splits.level_code >= NEW_LEVEL) & (splits.level_code < counts),
        "a split names no known level",
    )
    yield (np.diff(splits.level_code) > 0) | (np.diff(node) > 0), "its levels are out of order"
    follows = splits.missing_seen | (splits.missing_left == splits.fallback_left)
    yield follows, "missing values do not take the fallback"
    for position, predictor in enumerate(tree.predictors):
        if predictor.kind in (Kind.DATE, Kind.DATETIME):
            cuts = splits.cut[(splits.predictor == position) & np.isfinite(splits.cut)]
            days = cuts / (1 if predictor.kind is Kind.DATE else 86_400e6)
            yield _within(days, _DAYS[1], _DAYS[0]), "a cut is not a date"
    yield ~np.isinf(tree.value), "a value is infinite"
    yield (
        tree.provenance.origin in ("typed", "tariff") or ~np.isnan(tree.value),
        "a node has no value",
    )


def _evidence_checks(tree: Tree) -> Checks:
    nodes, width = len(tree.splits), len(tree.predictors)
    if stats := tree.evidence.stats:
        yield _all_sized(stats, nodes), "its statistics do not match its nodes"
        yield ~((stats.n < 0) | np.isinf(stats.n) | (stats.weight < 0)), "a count is impossible"
    if tree.evidence.leaf_rss is not None:
        yield tree.evidence.leaf_rss.shape == (tree.n_leaves,), "its RSS does not match its leaves"
    yield (
        len(tree.evidence.responses) in (0, tree.n_leaves),
        "its responses do not match its leaves",
    )
    yield [np.isfinite(own).all() for own in tree.evidence.responses], "a response is not a number"
    if ties := tree.provenance.ties:
        known = _within(ties.node, nodes) and _within(ties.predictor, width)
        yield _all_sized(ties, len(ties.node)) and known, "its ties do not match its nodes"
        yield ~tree.splits.is_leaf[ties.node], "a leaf has a tie"
    if pruning := tree.provenance.pruning:
        sizes = len(pruning.leaves)
        picks = np.array(
            [pruning.chosen, pruning.by_min or 0, pruning.by_1se or 0, pruning.by_paired or 0]
        )
        together = (pruning.cv_error, pruning.cv_se, pruning.by_min, pruning.by_1se)
        whole = len({part is None for part in together}) == 1
        sound = _all_sized(pruning, sizes) and _within(picks, sizes) and whole
        yield sound, "its pruning table is inconsistent"
    if ranges := tree.evidence.ranges:
        sized = _all_sized(ranges, width) and len(ranges.unseen_levels) == width
        yield sized, "its ranges do not match its predictors"
    if own := tree.evidence.leaf_ranges:
        entries = len(own.predictor)
        sized = _all_sized(own, entries, "start") and _are_starts(own.start, nodes, entries)
        yield sized and _within(own.predictor, width), "its leaf ranges do not match its leaves"


def _equation_checks(tree: Tree) -> Checks:
    leaves, width = tree.leaf_model, len(tree.predictors)
    if not isinstance(leaves, LinearLeaves):
        return
    yield len(leaves.equations) == len(tree.splits), "its equations do not match its nodes"
    yield [0 <= j < width for j in leaves.used], "an equation names no predictor"
    yield len(leaves.gains) in (0, width), "its equations' gains do not match its predictors"
    slopes = [term for own in leaves.equations for term in own.slopes]
    offsets = [term for own in leaves.equations for term in own.offsets]
    numbers = [n for s in slopes for n in (s.slope, s.centre, s.unit)]
    numbers += [n for term in offsets for n in (*term.amounts, term.missing)]
    ends = all(abs(own.intercept) != np.inf and own.floor < np.inf for own in leaves.equations)
    yield ends and np.isfinite(numbers), "an equation has a number that is not finite"
    limits = [s.low <= s.high and s.low < np.inf and s.high > -np.inf for s in slopes]
    yield limits + [s.unit > 0 for s in slopes], "a slope's limits are impossible"
    for term in offsets:
        distinct = {level for level in term.levels if level >= 0}
        matched = len(distinct) == len(term.levels) == len(term.amounts)
        yield matched, "an equation's levels do not match its amounts"


def _line_checks(tree: Tree) -> Checks:
    if line := tree.evidence.line:
        levels = np.array([len(predictor.levels) for predictor in tree.predictors], int)
        known = _all_sized(line, line.predictor.size) and _within(line.predictor, len(levels))
        yield known, "its line does not match its predictors"
        named = (line.level >= VALUE) & (line.level < levels[line.predictor])
        yield named, "its line names no known level"
        finite = np.isfinite([line.base, *line.centre, *line.effect]).all()
        possible = finite and 0 < line.rank <= line.rows and not line.dispersion < 0
        yield possible, "its line has an impossible number"
        needed = [len(own) and _within(np.array(own), len(levels)) for own in line.needs]
        yield needed, "its line needs a predictor that it does not have"


def _spread_checks(tree: Tree) -> Checks:
    if joint := tree.evidence.joint:
        width = joint.predictor.size
        sized = _all_sized(joint, width, "whitener") and joint.whitener.shape == (width, width)
        known = sized and width >= 2 and _within(joint.predictor, len(tree.predictors))
        yield known, "its joint check does not match its predictors"
        finite = np.isfinite([joint.centre, joint.scale, *joint.whitener]).all()
        possible = finite and joint.rows > 0 and joint.limit > 0 and 0 <= joint.chance <= 1
        yield possible, "its joint check has an impossible number"
    for own in filter(None, (tree.evidence.intervals, tree.evidence.intervals_by_weight)):
        bands = own.band_edges.ndim == 1 and (own.band_edges.size + 1,)
        sized = own.below.shape == own.above.shape == bands and own.noise.shape == tree.value.shape
        yield sized, "its intervals do not match its leaves"
        yield np.concatenate([own.noise, own.below, own.above]) >= 0, "an interval is impossible"
    if dispersion := tree.evidence.dispersion:
        yield _all_sized(dispersion, tree.n_leaves + 1), "its dispersion does not match its leaves"
    if gaps := tree.evidence.gaps:
        known = _all_sized(gaps, gaps.low.size) and _within(gaps.predictor, len(tree.predictors))
        yield known and gaps.low < gaps.high, "its gaps do not match its predictors"


def _provenance_checks(tree: Tree) -> Checks:
    own = tree.provenance
    yield [0 < factor < np.inf for factor in (own.balance, own.cap_load)], "a factor is impossible"
    yield _within(np.array(own.held_back), len(tree.splits)), "it remarks on a node that it lacks"
    yield len(own.leaf_labels) in (0, tree.n_leaves), "its labels do not match its leaves"
    if own.factors:
        yield _all_sized(own.factors, tree.n_leaves), "its factors do not match its leaves"
