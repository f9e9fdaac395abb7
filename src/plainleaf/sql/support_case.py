"""The verdicts of `checks.support`, less unusual_combination, as one SQL expression."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from plainleaf.arrays import Array, Floats
from plainleaf.checks.support.verdicts import Support
from plainleaf.data.predictors import NEW_LEVEL, Kind
from plainleaf.prediction import exposure_limit
from plainleaf.sql.dialects import Dialect
from plainleaf.sql.indentation import case, joined
from plainleaf.sql.inputs import Input
from plainleaf.tree.gaps import Gaps
from plainleaf.tree.ranges import Ranges
from plainleaf.tree.regions import Region, node_regions
from plainleaf.tree.tree import Tree

Test = tuple[str, Support]  # a condition, and the verdict if it holds
Fallback = tuple[int, frozenset[int] | None]  # a predictor's levels, or its missing value


def support_case(
    tree: Tree, inputs: Sequence[Input], leaf: str, exposure: str | None, dialect: Dialect
) -> str:
    """`exposure` names the exposure, if it multiplies the prediction."""
    ranges = tree.evidence.ranges
    if ranges is None:
        return f"'{Support.UNKNOWN}'"
    tests = list(_alarm_tests(ranges, tree.evidence.gaps, inputs))
    if exposure and math.isfinite(limit := exposure_limit(tree)):
        tests.insert(0, (f"{exposure} > {dialect.double(limit)}", Support.BEYOND_RANGE))
    by_leaf = {Support.OUTSIDE_LEAF: _leaf_range_tests(tree, inputs)}
    by_leaf[Support.UNKNOWN] = [[] for _ in range(tree.n_leaves)]
    for position, fallbacks in enumerate(_fallback_tests(tree, ranges, inputs)):
        for test, tier in fallbacks:
            by_leaf[tier][position].append(test)
    for tier, each in by_leaf.items():
        if branches := [(str(k), joined(" OR ", own)) for k, own in enumerate(each, 1) if own]:
            tests.append((case(branches, of=leaf), tier))
    return case(((test, f"'{tier}'") for test, tier in tests), f"'{Support.INSIDE}'")


def _alarm_tests(ranges: Ranges, gaps: Gaps | None, inputs: Sequence[Input]) -> Iterator[Test]:
    for j, column in enumerate(inputs):
        if not column.predictor.has_levels and (
            beyond := _outside(column, ranges.low[[j]], ranges.high[[j]])[0]
        ):
            yield beyond, Support.BEYOND_RANGE
    for j, low, high in zip(gaps.predictor, gaps.low, gaps.high, strict=True) if gaps else ():
        name, literal = inputs[j].name, inputs[j].literal
        within = f"{name} > {literal(low)} AND {name} < {literal(high, lowest=True)}"
        yield within, Support.BEYOND_RANGE
    for j, column in enumerate(inputs):
        if column.predictor.has_levels and (codes := _new_levels(ranges, j)):
            yield column.among(codes), Support.NEW_CATEGORY
    for j in np.flatnonzero(ranges.missing == 0).tolist():
        yield f"{inputs[j].name} IS NULL", Support.NEW_MISSING


def _new_levels(ranges: Ranges, j: int) -> set[int]:
    """Only a tree that was measured on data knows that it has met every level."""
    return {*ranges.unseen_levels[j], *([] if math.isnan(ranges.low[j]) else [int(NEW_LEVEL)])}


def _leaf_range_tests(tree: Tree, inputs: Sequence[Input]) -> list[list[str]]:
    own = tree.evidence.leaf_ranges
    if own is None:
        return [[] for _ in range(tree.n_leaves)]
    by_slot = np.empty(len(own.predictor), object)
    for j in np.unique(own.predictor).tolist():
        slots = np.flatnonzero(own.predictor == j)
        by_slot[slots] = _outside(inputs[j], own.low[slots], own.high[slots])
    tests, start, leaves = by_slot.tolist(), own.start.tolist(), tree.splits.leaves.tolist()
    return [list(filter(None, tests[start[node] : start[node + 1]])) for node in leaves]


def _fallback_tests(tree: Tree, ranges: Ranges, inputs: Sequence[Input]) -> Iterator[list[Test]]:
    """Where a tree does not know what training held, the first fallback on the path decides."""
    if not tree.splits.tests_levels and (ranges.missing == 0).all():
        return  # every missing value raises an alarm
    for fallbacks in _fallbacks_by_leaf(tree, ranges):
        unknown, tests = list[str](), list[Test]()
        for j, codes in fallbacks:
            test = f"{inputs[j].name} IS NULL" if codes is None else inputs[j].among(codes)
            if math.isnan(ranges.missing[j]):
                unknown.append(test)
            else:
                unless = f" AND ({joined(' OR ', unknown)}) IS NOT TRUE" if unknown else ""
                tests.append((test + unless, Support.OUTSIDE_LEAF))
        yield tests + [(test, Support.UNKNOWN) for test in unknown]


def _fallbacks_by_leaf(tree: Tree, ranges: Ranges) -> Iterator[list[Fallback]]:
    """What raises no alarm, yet reaches the leaf by a node that never saw it; in path order."""
    splits, waiting = tree.splits, [list[Fallback]()]
    for node, region in enumerate(node_regions(splits, tree.predictors)):
        path = waiting.pop()
        if splits.is_leaf[node]:
            yield list(_admitted(path, region))
            continue
        split, taken = splits.at(node), list(path)
        j = split.predictor
        if split.missing_left is None and ranges.missing[j] != 0 and (j, None) not in path:
            taken.append((j, None))
        if math.isnan(split.cut):
            every = frozenset(range(int(NEW_LEVEL), len(tree.predictors[j].levels)))
            earlier = (codes for k, codes in path if k == j and codes)
            if codes := every.difference(split.levels, _new_levels(ranges, j), *earlier):
                taken.append((j, codes))
        waiting += [path, taken] if split.fallback_left else [taken, path]


def _admitted(fallbacks: list[Fallback], region: Region) -> Iterator[Fallback]:
    for j, codes in fallbacks:
        if codes is None and region[j].missing:
            yield j, None
        elif codes and (arriving := codes.intersection(region[j].levels or ())):
            yield j, arriving


def _outside(column: Input, low: Floats, high: Floats) -> Array:
    """A test for each pair of bounds. It is empty if no value can be outside them."""
    name, is_empty = column.name, low > high  # training had no value at all
    least, most = (0, 1) if column.predictor.kind is Kind.BOOLEAN else (-math.inf, math.inf)
    has_low, has_high = (low > least) & ~is_empty, (high < most) & ~is_empty
    tests = np.full(len(low), "", object)
    tests[is_empty] = f"{name} IS NOT NULL"
    tests[has_low] = f"{name} < " + column.literals(low[has_low], lowest=True)
    tests[has_low & has_high] += " OR "
    tests[has_high] += f"{name} > " + column.literals(high[has_high])
    return tests
