"""The verdicts of `checks.support`, less unusual_combination, as one SQL expression."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from plainleaf.checks.support.verdicts import Support
from plainleaf.data.predictors import NEW_LEVEL, Kind
from plainleaf.sql.indentation import case
from plainleaf.sql.inputs import Input
from plainleaf.tree.ranges import Ranges
from plainleaf.tree.regions import Region, node_regions
from plainleaf.tree.tree import Tree

Test = tuple[str, Support]  # a condition, and the verdict if it holds
Fallback = tuple[int, frozenset[int] | None]  # a predictor's levels, or its missing value


def support_case(tree: Tree, inputs: Sequence[Input], leaf: str) -> str:
    if tree.evidence.ranges is None:
        return f"'{Support.UNKNOWN}'"
    in_leaves = zip(
        _leaf_range_tests(tree, inputs),
        _fallback_tests(tree, tree.evidence.ranges, inputs),
        strict=True,
    )
    by_leaf = [ranges + fallbacks for ranges, fallbacks in in_leaves]
    tests = list(_alarm_tests(tree.evidence.ranges, inputs))
    for tier in (Support.OUTSIDE_LEAF, Support.UNKNOWN):
        joined = (" OR ".join(test for test, own in each if own is tier) for each in by_leaf)
        if branches := [(str(number), test) for number, test in enumerate(joined, 1) if test]:
            tests.append((case(branches, of=leaf), tier))
    return case(((test, f"'{tier}'") for test, tier in tests), f"'{Support.INSIDE}'")


def _alarm_tests(ranges: Ranges, inputs: Sequence[Input]) -> Iterator[Test]:
    for j, column in enumerate(inputs):
        beyond = not column.predictor.has_levels and _outside(column, ranges.low[j], ranges.high[j])
        if beyond:
            yield beyond, Support.BEYOND_RANGE
    for j, column in enumerate(inputs):
        if column.predictor.has_levels and (codes := _new_levels(ranges, j)):
            yield column.among(codes), Support.NEW_CATEGORY
    for j in np.flatnonzero(ranges.missing == 0).tolist():
        yield f"{inputs[j].name} IS NULL", Support.NEW_MISSING


def _new_levels(ranges: Ranges, j: int) -> set[int]:
    """Only a tree that was measured on data knows that it has met every level."""
    return {*ranges.unseen_levels[j], *([] if math.isnan(ranges.low[j]) else [int(NEW_LEVEL)])}


def _leaf_range_tests(tree: Tree, inputs: Sequence[Input]) -> Iterator[list[Test]]:
    own = tree.evidence.leaf_ranges
    for node in tree.splits.leaves.tolist():
        if own is None:
            yield []
            continue
        slots = range(own.start[node], own.start[node + 1])
        tests = (_outside(inputs[own.predictor[s]], own.low[s], own.high[s]) for s in slots)
        yield [(test, Support.OUTSIDE_LEAF) for test in tests if test]


def _fallback_tests(tree: Tree, ranges: Ranges, inputs: Sequence[Input]) -> Iterator[list[Test]]:
    """Where a tree does not know what training held, the first fallback on the path decides."""
    for fallbacks in _fallbacks_by_leaf(tree, ranges):
        unknown, tests = list[str](), list[Test]()
        for j, codes in fallbacks:
            test = f"{inputs[j].name} IS NULL" if codes is None else inputs[j].among(codes)
            if math.isnan(ranges.missing[j]):
                unknown.append(test)
            else:
                unless = f" AND ({' OR '.join(unknown)}) IS NOT TRUE" if unknown else ""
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


def _outside(column: Input, low: float, high: float) -> str:
    """Empty if no value can be."""
    if low > high:  # training had no value at all
        return f"{column.name} IS NOT NULL"
    least, most = (0, 1) if column.predictor.kind is Kind.BOOLEAN else (-math.inf, math.inf)
    below = [f"{column.name} < {column.literal(low, lowest=True)}"] if low > least else []
    above = [f"{column.name} > {column.literal(high)}"] if high < most else []
    return " OR ".join(below + above)
