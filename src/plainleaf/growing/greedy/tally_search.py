"""The search among a node's tallies: every cut of a number, and of a factor's levels by mean.

A missing value counts as one more level of a factor.
"""

import math
from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Floats, Indices, Ints2D, UInt32s
from plainleaf.compiled import inline_kernel
from plainleaf.growing.greedy.bins import Bins
from plainleaf.growing.greedy.candidates import (
    candidate_key,
    clears,
    hurdle,
    offer,
    pearson,
    read_key,
)
from plainleaf.growing.greedy.codes import value_of
from plainleaf.growing.greedy.sorting import sort_pairs
from plainleaf.growing.greedy.state import (
    COUNT,
    EXCESS,
    WEIGHT,
    Gap,
    Node,
    Records,
    Rows,
    Scratch,
    Side,
    missing_side,
)
from plainleaf.growing.greedy.tallies import Tallies
from plainleaf.tree.losses import TIE_TOLERANCE


class Entries(NamedTuple):
    """One column's tallies in a node."""

    column: int
    sums: Ints2D
    bin: UInt32s
    present: int  # all but the entry of missing values, which is last
    weight_unit: float
    excess_unit: float


@inline_kernel
def _entries(bins: Bins, tallies: Tallies, slot: int, listed: int) -> Entries:
    column, units = np.uint32(tallies.column[slot, listed]), tallies.units[slot]
    start = np.uint32(tallies.first_entry[slot, listed])
    end = np.uint32(tallies.first_entry[slot, listed + 1])
    own = tallies.bin[start:end]
    present = len(own) - int(own[len(own) - 1] + 1 == bins.first[np.uint32(column + 1)])
    return Entries(int(column), tallies.sums[start:end], own, present, units[WEIGHT], units[EXCESS])


@inline_kernel
def _side(entries: Entries, node: Node, count: int, weight: int, excess: int) -> Side:
    own_weight = weight * entries.weight_unit
    return Side(float(count), own_weight, excess * entries.excess_unit - own_weight * node.offset)


@inline_kernel
def offer_tallies(bins: Bins, tallies: Tallies, slot: int, scratch: Scratch, node: Node) -> None:
    columns = bins.columns
    for listed in range(tallies.width[slot]):
        entries = _entries(bins, tallies, slot, listed)
        column = np.uint32(entries.column)
        name_rank = columns.name_rank[column]
        if columns.is_factor[column]:
            _offer_level_sets(entries, scratch, node, name_rank, columns.is_guarded[column])
        else:
            _offer_cuts(entries, scratch.best, node, name_rank, columns.direction[column])


@inline_kernel
def _offer_cuts(
    entries: Entries, best: Floats, node: Node, name_rank: int, direction: float
) -> None:
    sums, present = entries.sums, entries.present
    for missing_left in range(1 + len(sums) - present):
        count = weight = excess = 0
        if missing_left:
            count, weight, excess = (
                sums[present, COUNT],
                sums[present, WEIGHT],
                sums[present, EXCESS],
            )
        bar = hurdle(best, node)
        for entry in range(len(sums) - 1 - missing_left):
            count += sums[entry, COUNT]
            weight += sums[entry, WEIGHT]
            excess += sums[entry, EXCESS]
            left = _side(entries, node, count, weight, excess)
            if clears(bar, node, left.weight, left.excess):
                key = candidate_key(name_rank, entry + 1, missing_left == 1)
                offer(best, node, left, direction if entry + 1 < present else 0.0, key, 0.0)
                bar = hurdle(best, node)


@inline_kernel
def _offer_level_sets(
    entries: Entries, scratch: Scratch, node: Node, name_rank: int, is_guarded: bool
) -> None:
    sums, best = entries.sums, scratch.best
    bar = hurdle(best, node)
    if _list_means(entries, scratch, node) < bar * node.weight:
        return  # no set of levels can gain more than all of them do apart
    _order_by_mean(entries, scratch, node)
    # Levels that mean nothing still differ, by one row's variance for each beyond the first.
    chance = (len(sums) - 1) * pearson(node) / (node.rows - 1) if is_guarded else 0.0
    count = weight = excess = 0
    for rank in range(len(sums) - 1):
        entry = np.uint32(scratch.entries[rank])
        count += sums[entry, COUNT]
        weight += sums[entry, WEIGHT]
        excess += sums[entry, EXCESS]
        left = _side(entries, node, count, weight, excess)
        if clears(bar, node, left.weight, left.excess):
            offer(best, node, left, 0.0, candidate_key(name_rank, rank + 1, True), chance)
            bar = hurdle(best, node)


@inline_kernel
def _list_means(entries: Entries, scratch: Scratch, node: Node) -> float:
    """Make ready for `_order_by_mean`, and return the sum of squares between the levels."""
    sums, between = entries.sums, 0.0
    for entry in range(len(sums)):
        level = _side(entries, node, 0, sums[entry, WEIGHT], sums[entry, EXCESS])
        mean = level.excess / level.weight
        scratch.spare[entry], scratch.entries[entry] = mean, entry
        between += mean * level.excess
    return between


@inline_kernel
def _order_by_mean(entries: Entries, scratch: Scratch, node: Node) -> None:
    """Leave the order in `scratch.entries`. Means equal but for rounding keep the levels' order."""
    count, spread = len(entries.sums), math.sqrt(node.squares / node.weight)
    sort_pairs(scratch.spare[:count], scratch.entries, TIE_TOLERANCE * spread)


@inline_kernel
def place_in_list(bins: Bins, tallies: Tallies, slot: int, key: float) -> int:
    """Where the slot lists the candidate's column, or -1 if it is a wide one."""
    name_rank, found = read_key(key)[0], -1
    for listed in range(tallies.width[slot]):
        is_own = bins.columns.name_rank[np.uint32(tallies.column[slot, listed])] == name_rank
        found = listed if is_own else found
    return found


@inline_kernel
def tallied_gap(bins: Bins, tallies: Tallies, slot: int, key: float) -> Gap:
    entries = _entries(bins, tallies, slot, place_in_list(bins, tallies, slot, key))
    rank = read_key(key)[1]
    if bins.columns.is_factor[entries.column]:
        return Gap(np.nan, np.nan)
    if rank == entries.present:
        return Gap(np.inf, np.inf)
    below, above = bins.example[entries.bin[rank - 1]], bins.example[entries.bin[rank]]
    columns, column = bins.columns, entries.column
    return Gap(value_of(columns, column, below), value_of(columns, column, above))


@inline_kernel
def mark_tallied(
    bins: Bins,
    rows: Rows,
    tallies: Tallies,
    slot: int,
    scratch: Scratch,
    node: Node,
    key: float,
    records: Records,
    sides: Indices,
) -> int:
    """Mark the side that each row takes, and count the rows on the left.

    Completes records[0], and lists a factor's levels in `sides` as 2 * code + goes left.
    """
    entries = _entries(bins, tallies, slot, place_in_list(bins, tallies, slot, key))
    _, rank, missing_left = read_key(key)
    column, own, goes_left = np.uint32(entries.column), entries.bin, tallies.goes_left
    first, seen = bins.first[column], entries.present < len(own)
    if bins.columns.is_factor[column]:
        _list_means(entries, scratch, node)
        _order_by_mean(entries, scratch, node)
        for index in range(len(own)):
            goes_left[own[np.uint32(scratch.entries[index])]] = index < rank
        for entry in range(entries.present):
            sides[entry] = 2 * (int(own[entry]) - first) + int(goes_left[own[entry]])
        records[0]["levels"] = entries.present
    else:
        for entry in range(len(own)):
            goes_left[own[entry]] = entry < rank
        goes_left[own[len(own) - 1]] = seen and missing_left
    records[0]["missing"] = missing_side(seen, goes_left[own[len(own) - 1]] == 1)

    source, left_rows = rows.source[node.start : node.end], 0
    for place in range(len(source)):
        code = bins.of_row[np.uint32(source[place]), column]
        scratch.goes_left[place] = goes_left[np.uint32(first + code)]
    for entry in range(len(own)):
        left_rows += entries.sums[entry, COUNT] * int(goes_left[own[entry]])
    return left_rows
