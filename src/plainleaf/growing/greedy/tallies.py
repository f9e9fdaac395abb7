"""Tallies: for each bin that a node's rows fall in, their sums.

Only the smaller child of a split is tallied from its rows; the larger is what is left of the
parent. The sums are whole numbers of tiny units, so that this subtraction is exact.
"""

import math
from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Floats2D, Indices, Indices2D, Ints2D, UInt8s, UInt32s
from plainleaf.compiled import Lanes, inline_kernel, kernel, lanes_at, lanes_of, set_lanes
from plainleaf.growing.greedy.bins import Bins
from plainleaf.growing.greedy.node_rows import sums_at
from plainleaf.growing.greedy.state import (
    COUNT,
    EXCESS,
    SQUARES,
    WEIGHT,
    Limits,
    Node,
    Rows,
    Side,
    Span,
    lane_tables,
    node_with,
)

CENTRE = COUNT  # among the units, where a count needs none
_UNITS = 2.0**61  # in the total weight or squares of the node at which the units are chosen
_FEWEST_UNITS = 2**52  # with fewer, a node's tallies are no finer than a double, and are redone


class Tallies(NamedTuple):
    """Each node that waits to be grown has a slot: a list of its columns, and of their entries.

    A column leaves the list when the node's rows all share one of its bins.
    """

    sums: Ints2D  # by entry: its lanes
    bin: UInt32s  # by entry
    width: Indices  # by slot: how many columns it lists
    column: Indices2D  # by slot and place in its list
    first_entry: Indices2D  # likewise, and then the end of the slot's entries
    totals: Ints2D  # by slot: the node's lanes
    units: Floats2D  # by slot: the centre, and the size of a unit in each other lane
    by_bin: Ints2D  # lanes while rows are being added; all zero between uses
    goes_left: UInt8s  # by bin

    @staticmethod
    def for_shape(width: int, bins: int, rows: int) -> "Tallies":
        # The smaller child is grown first, so each slot has at most half the last one's rows.
        slots = rows.bit_length() + 1
        entries = bins + 1 + sum(min(bins, width * (rows >> slot)) for slot in range(1, slots))
        by_bin = lane_tables(1, bins, np.int64)[0]
        by_bin.fill(0)
        return Tallies(
            sums=lane_tables(1, entries, np.int64)[0],
            bin=np.empty(entries, np.uint32),
            width=np.empty(slots, np.int32),
            column=np.empty((slots, width), np.int32),
            first_entry=np.empty((slots, width + 1), np.int32),
            totals=np.zeros((slots, 4), np.int64),
            units=np.empty((slots, 4)),
            by_bin=by_bin,
            goes_left=np.empty(bins, np.uint8),
        )


@kernel
def list_every_bin(bins: Bins, tallies: Tallies) -> None:
    """Make the first slot ready for `tally_afresh`. Factors come last, when the bar is highest."""
    listed = entry = 0
    for factors in (False, True):
        for column in range(len(bins.first) - 1):
            if bins.columns.is_factor[column] == factors:
                tallies.column[0, listed], tallies.first_entry[0, listed] = column, entry
                listed += 1
                for own in range(bins.first[column], bins.first[column + 1]):
                    tallies.bin[np.uint32(entry)] = own
                    entry += 1
    tallies.width[0], tallies.first_entry[0, listed] = listed, entry
    tallies.totals[0, WEIGHT] = 0


@inline_kernel
def is_too_coarse(tallies: Tallies, slot: int) -> bool:
    totals, units = tallies.totals[slot], tallies.units[slot]
    if totals[WEIGHT] < _FEWEST_UNITS:
        return True
    excess = totals[EXCESS] * units[EXCESS]
    off_centre = excess / (totals[WEIGHT] * units[WEIGHT]) * excess
    return bool(off_centre > (totals[SQUARES] - _FEWEST_UNITS) * units[SQUARES])


@inline_kernel
def tallied_node(tallies: Tallies, slot: int, limits: Limits, span: Span) -> Node:
    totals, units = tallies.totals[slot], tallies.units[slot]
    whole = Side(float(span.rows), totals[WEIGHT] * units[WEIGHT], totals[EXCESS] * units[EXCESS])
    squares = totals[SQUARES] * units[SQUARES]
    return node_with(limits, span.start, span.end, whole, units[CENTRE], squares)


@kernel
def tally_afresh(bins: Bins, rows: Rows, tallies: Tallies, slot: int, node: Node) -> None:
    """Tally the node's rows into the bins that its slot lists, in units that suit it."""
    units, squares = tallies.units[slot], node.squares + node.weight * node.offset * node.offset
    units[CENTRE], units[WEIGHT], units[SQUARES] = (
        node.centre,
        node.weight / _UNITS,
        squares / _UNITS,
    )
    units[EXCESS] = math.sqrt(node.weight) * math.sqrt(squares) / _UNITS  # by Cauchy-Schwarz
    _add_rows(bins, rows, tallies, slot, slot, node.start, node.end)
    first_entry = tallies.first_entry[slot]
    start, kept = int(first_entry[0]), int(first_entry[0])
    width, tallies.width[slot] = tallies.width[slot], 0
    for listed in range(width):
        end = int(first_entry[listed + 1])
        for entry in range(start, end):
            own = tallies.bin[np.uint32(entry)]
            kept = _keep(tallies, kept, own, _drained(tallies, own))
        start, kept = end, _close_column(tallies, slot, tallies.column[slot, listed], kept)


@inline_kernel
def share_out(bins: Bins, rows: Rows, tallies: Tallies, slot: int, smaller: Span) -> None:
    """Put the smaller child in the next slot, and leave the larger in its parent's."""
    totals, first_entry, width = tallies.totals, tallies.first_entry[slot], tallies.width[slot]
    _add_rows(bins, rows, tallies, slot, slot + 1, smaller.start, smaller.end)
    set_lanes(totals, slot, lanes_at(totals, slot) - lanes_at(totals, slot + 1))
    set_lanes(tallies.units, slot + 1, lanes_at(tallies.units, slot))
    start, kept, moved = int(first_entry[0]), int(first_entry[0]), int(first_entry[width])
    tallies.width[slot], tallies.width[slot + 1], tallies.first_entry[slot + 1, 0] = 0, 0, moved
    for listed in range(width):
        column, end = tallies.column[slot, listed], int(first_entry[listed + 1])
        for entry in range(start, end):
            own, whole = tallies.bin[np.uint32(entry)], lanes_at(tallies.sums, entry)
            part = _drained(tallies, own)
            moved = _keep(tallies, moved, own, part)
            kept = _keep(tallies, kept, own, whole - part)
        start, kept = end, _close_column(tallies, slot, column, kept)
        moved = _close_column(tallies, slot + 1, column, moved)


@inline_kernel
def _add_rows(
    bins: Bins, rows: Rows, tallies: Tallies, slot: int, total_slot: int, start: int, end: int
) -> None:
    """Add rows to `by_bin`, in the columns and units of `slot`."""
    units, listed = tallies.units[slot], tallies.column[slot, : tallies.width[slot]]
    centre, by_bin, total = units[CENTRE], tallies.by_bin, lanes_of(0, 0, 0, 0)
    per_weight, per_excess, per_square = 1 / units[WEIGHT], 1 / units[EXCESS], 1 / units[SQUARES]
    for place in range(start, end):
        count, weight, excess, squares = sums_at(rows, np.uint32(place), centre)
        lanes = lanes_of(
            int(count),
            int(weight * per_weight) + 1,  # rounded up, so that no row weighs nothing
            int(excess * per_excess),
            int(squares * per_square),
        )
        total = total + lanes
        of_row = bins.of_row[np.uint32(rows.source[np.uint32(place)])]
        for index in range(len(listed)):
            column = np.uint32(listed[index])
            own = np.uint32(bins.first[column] + of_row[column])
            set_lanes(by_bin, own, lanes_at(by_bin, own) + lanes)
    set_lanes(tallies.totals, total_slot, total)


@inline_kernel
def _drained(tallies: Tallies, own: np.uint32) -> Lanes:
    lanes = lanes_at(tallies.by_bin, own)
    set_lanes(tallies.by_bin, own, lanes_of(0, 0, 0, 0))
    return lanes


@inline_kernel
def _keep(tallies: Tallies, entry: int, own: np.uint32, lanes: Lanes) -> int:
    """Write an entry, and pass it if it has rows. A branch here would be a coin toss."""
    set_lanes(tallies.sums, entry, lanes)
    tallies.bin[np.uint32(entry)] = own
    return entry + int(lanes[COUNT] != 0)


@inline_kernel
def _close_column(tallies: Tallies, slot: int, column: int, end: int) -> int:
    """List the column if it has two entries or more. Returns where the next one's begin."""
    listed = np.uint32(tallies.width[slot])
    start = int(tallies.first_entry[slot, listed])
    can_split = int(end - start > 1)
    tallies.column[slot, listed], tallies.first_entry[slot, np.uint32(listed + 1)] = column, end
    tallies.width[slot] += can_split
    return start + can_split * (end - start)
