"""Which split of the new tree, if any, is each split of the old one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from plainleaf.checks.diff.pair import Pair, overlap
from plainleaf.pricing.shared_predictors import Factor
from plainleaf.tree.regions import Region
from plainleaf.tree.splits import Split

_MOST_SOUGHT = 400  # of each tree's splits that have no counterpart in the same place


class Change(StrEnum):
    STAYED = "stayed"
    MOVED = "moved"
    CAME = "came"
    WENT = "went"


@dataclass(frozen=True)
class SplitChange:
    change: Change
    old_node: int | None
    new_node: int | None
    region: Region  # of the new node, or else of the old one
    is_same_place: bool = True  # the same predictors lead to both nodes


def split_changes(pair: Pair) -> list[SplitChange]:
    """Counterparts split on the same predictor, in regions that overlap. Top splits come first."""
    old_regions, new_regions = pair.regions(pair.old), pair.regions(pair.new)
    in_place = dict(_in_the_same_place(pair))
    old_of_new = in_place | _elsewhere(pair, in_place, old_regions, new_regions)
    changes = []
    for new in pair.new.tree.splits.branches.tolist():
        change, old = Change.CAME, old_of_new.get(new)
        if old is not None:
            is_same = _distance(pair.old.split(old), pair.new.split(new)) == 0
            change = Change.STAYED if is_same else Change.MOVED
        changes.append(SplitChange(change, old, new, new_regions[new], new in in_place))
    gone = set(pair.old.tree.splits.branches.tolist()) - set(old_of_new.values())
    changes += [SplitChange(Change.WENT, old, None, old_regions[old]) for old in sorted(gone)]

    def depth(own: SplitChange) -> int:
        if own.new_node is None:
            return int(pair.old.tree.splits.depth[own.old_node or 0])
        return int(pair.new.tree.splits.depth[own.new_node])

    return sorted(changes, key=depth)


def _in_the_same_place(pair: Pair) -> Iterator[tuple[int, int]]:
    """(new node, old node), walking down both trees for as long as their predictors agree."""
    ours, theirs, waiting = pair.old.tree.splits, pair.new.tree.splits, [(0, 0)]
    while waiting:
        old, new = waiting.pop()
        if ours.is_leaf[old] or theirs.is_leaf[new]:
            continue
        before, after = pair.old.split(old), pair.new.split(new)
        if before.predictor == after.predictor:
            yield new, old
            sides = [new + 1, int(theirs.right[new])]
            alike, unlike = _levels_alike(before, after)
            sides = sides[::-1] if unlike > alike else sides
            waiting += zip([old + 1, int(ours.right[old])], sides, strict=True)


def _elsewhere(
    pair: Pair, in_place: dict[int, int], old_regions: list[Region], new_regions: list[Region]
) -> dict[int, int]:
    """Below a split that changed, a tree often asks its old questions in another order."""
    olds, news = _unmatched(pair.old, set(in_place.values())), _unmatched(pair.new, set(in_place))
    offers = sorted(
        (_distance(before, after) > 0, rank + its_rank, _distance(before, after), old, new)
        for rank, (old, before) in enumerate(olds.items())
        for its_rank, (new, after) in enumerate(news.items())
        if before.predictor == after.predictor and overlap(old_regions[old], new_regions[new])
    )
    found: dict[int, int] = {}
    for *_, old, new in offers:
        if new not in found and old not in found.values():
            found[new] = old
    return found


def _unmatched(side: Factor, matched: set[int]) -> dict[int, Split]:
    """The highest first."""
    splits = side.tree.splits
    nodes = sorted(set(splits.branches.tolist()) - matched, key=lambda k: (splits.depth[k], k))
    return {node: side.split(node) for node in nodes[:_MOST_SOUGHT]}


def _levels_alike(one: Split, other: Split) -> tuple[int, int]:
    """Of the levels that both name: how many go the same way, and how many do not."""
    shared = one.levels.keys() & other.levels.keys()
    alike = sum(one.levels[code] == other.levels[code] for code in shared)
    return alike, len(shared) - alike


def _distance(one: Split, other: Split) -> float:
    """0 if they ask the same question."""
    alike, unlike = _levels_alike(one, other)
    if math.isnan(one.cut) or math.isnan(other.cut):
        gap = min(alike, unlike) if alike or unlike else 1.0
    else:
        gap = 0.0 if one.cut == other.cut else abs(one.cut - other.cut)
    both_saw_missing = one.missing_left is not None and other.missing_left is not None
    moved_missing = both_saw_missing and (one.missing_left != other.missing_left) != (
        unlike > alike
    )
    return gap or float(moved_missing)
