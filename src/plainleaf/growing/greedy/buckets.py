"""Wide columns in a large node: histograms rule out most cuts, and only the rest are sorted."""

from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Array, Floats, Ints
from plainleaf.compiled import Lanes, inline_kernel, kernel, lanes_at, lanes_of, set_lanes
from plainleaf.growing.greedy.candidates import (
    candidate_key,
    clears,
    hurdle,
    may_hold_best,
    offer,
    read_key,
    scan_sorted,
)
from plainleaf.growing.greedy.codes import MISSING, Columns, code_range, value_of
from plainleaf.growing.greedy.sorting import settle_run, sort_by_code
from plainleaf.growing.greedy.state import (
    COUNT,
    PLACE_BITS,
    SQUARES,
    Histograms,
    Node,
    Rows,
    Scratch,
    Side,
    bucket_count,
    joined,
    missing_side,
    residual,
    side_of,
)


@inline_kernel
def bucket_of(code: int, first: int, shift: int, used: int) -> np.uint32:
    # Masking the shift spares the compiler's own test that it is in range.
    bucket = np.uint32(int(code) - first) >> np.uint32(shift & 31)
    return np.uint32(used if code == MISSING else bucket)


class _Filling(NamedTuple):
    """One column's codes in a node, and the buckets to add them to."""

    codes: Array
    buckets: Floats
    first: int
    shift: int
    used: int


@kernel
def _fill_buckets(one: _Filling, other: _Filling, is_pair: bool, rows: Rows, node: Node) -> None:
    y, w = rows.y[node.start : node.end], rows.w[node.start : node.end]
    for place in range(len(y)):
        weight, deviation = w[place], residual(node, y[place])
        lanes = lanes_of(1.0, weight, weight * deviation, weight * deviation * deviation)
        _add_to_bucket(one, place, lanes)
        if is_pair:
            _add_to_bucket(other, place, lanes)


@inline_kernel
def _add_to_bucket(filling: _Filling, place: int, lanes: Lanes) -> None:
    codes, buckets, first, shift, used = filling
    bucket = bucket_of(codes[np.uint64(place)], first, shift, used)
    set_lanes(buckets, bucket, lanes_at(buckets, bucket) + lanes)


@inline_kernel
def _filling(histograms: Histograms, rows: Rows, node: Node, column: int) -> _Filling:
    codes, buckets = rows.codes[column, node.start : node.end], histograms.buckets[column]
    first, shift = histograms.first[column], histograms.shift[column]
    return _Filling(codes, buckets, first, shift, histograms.used[column])


@inline_kernel
def bucket_layout(low: int, high: int, most: int) -> tuple[int, int]:
    """The shift that lays at most `most` buckets over these codes, and how many that gives."""
    shift = 0
    while (high - low) >> shift >= most:
        shift += 1
    return shift, ((high - low) >> shift) + 1


@kernel
def _empty_histogram(histograms: Histograms, rows: Rows, node: Node, column: int) -> None:
    buckets = histograms.buckets[column]
    low, high = code_range(rows.codes[column, node.start : node.end])
    shift, used = bucket_layout(
        low, high, min(bucket_count(node.end - node.start), len(buckets) - 1)
    )
    histograms.first[column], histograms.shift[column], histograms.used[column] = low, shift, used
    for bucket in range(used + 1):
        for lane in range(4):
            buckets[bucket, lane] = 0


@kernel
def build_histograms(histograms: Histograms, rows: Rows, node: Node, first: int, stop: int) -> None:
    """Columns go in pairs, which share each row's arithmetic and hide each other's waits."""
    for column in range(first, stop, 2):
        _empty_histogram(histograms, rows, node, column)
        one = _filling(histograms, rows, node, column)
        if column + 1 < stop:
            _empty_histogram(histograms, rows, node, column + 1)
            _fill_buckets(one, _filling(histograms, rows, node, column + 1), True, rows, node)
        else:
            _fill_buckets(one, one, False, rows, node)


@kernel
def offer_edges(
    best: Floats, histograms: Histograms, columns: Columns, node: Node, column: int
) -> None:
    """Offer the cuts between buckets."""
    buckets, used = histograms.buckets[column], histograms.used[column]
    missing, direction = side_of(buckets, used), columns.direction[column]
    present = node.rows - missing.rows
    for missing_left in range(2 if missing.rows else 1):
        left = missing if missing_left else Side(0.0, 0.0, 0.0)
        rank, bar = 0.0, hurdle(best, node)
        for bucket in range(used):
            left = joined(left, side_of(buckets, bucket))
            rank += buckets[bucket, COUNT]
            if clears(bar, node, left.weight, left.excess) and buckets[bucket, COUNT]:
                key = candidate_key(columns.name_rank[column], rank, missing_left == 1)
                offer(best, node, left, direction if rank < present else 0.0, key, 0.0)
                bar = hurdle(best, node)


@inline_kernel
def _opens(
    best: Floats, node: Node, before: Side, missing: Side, inside: Side, squares: float
) -> bool:
    """Whether a cut among the rows `inside` could be the best, with missing values either side."""
    return inside.rows > 1 and (
        may_hold_best(best, node, before, inside, squares)
        or (
            missing.rows > 0 and may_hold_best(best, node, joined(before, missing), inside, squares)
        )
    )


@kernel
def offer_inner_cuts(
    histograms: Histograms,
    columns: Columns,
    rows: Rows,
    scratch: Scratch,
    node: Node,
    column: int,
) -> None:
    """Open the buckets whose bound reaches the best gain so far, and offer the cuts inside."""
    buckets, used = histograms.buckets[column], histograms.used[column]
    missing, before, any_open = side_of(buckets, used), Side(0.0, 0.0, 0.0), False
    for bucket in range(used):
        inside = side_of(buckets, bucket)
        opens = _opens(scratch.best, node, before, missing, inside, buckets[bucket, SQUARES])
        scratch.is_open[bucket] = opens
        any_open |= opens
        before = joined(before, inside)
    if not any_open:
        return

    _gather_open_buckets(histograms, rows, scratch, node, column)
    before, done = Side(0.0, 0.0, 0.0), 0
    for bucket in range(used):
        inside = side_of(buckets, bucket)
        if scratch.is_open[bucket]:
            entries = scratch.entries[done : done + int(inside.rows)]
            _offer_runs(entries, columns, rows, scratch, node, column, before, missing)
            done += len(entries)
        before = joined(before, inside)


@inline_kernel
def _offer_runs(
    entries: Ints,
    columns: Columns,
    rows: Rows,
    scratch: Scratch,
    node: Node,
    column: int,
    before: Side,
    missing: Side,
) -> None:
    """Offer an open bucket's cuts. Each run of equal codes is bounded as a bucket is, since
    fetching its full values would miss the cache on every row."""
    best, y, w = scratch.best, rows.y[node.start : node.end], rows.w[node.start : node.end]
    end, direction = 0, columns.direction[column]
    while end < len(entries):
        start, code = end, entries[end] >> 32
        run, squares = Side(0.0, 0.0, 0.0), 0.0
        while end < len(entries) and entries[end] >> 32 == code:
            place = entries[end] & PLACE_BITS
            deviation = residual(node, y[place])
            run = joined(run, Side(1.0, w[place], w[place] * deviation))
            squares += w[place] * deviation * deviation
            end += 1
        opens = _opens(best, node, before, missing, run, squares)
        if opens:
            source = rows.source[node.start : node.end]
            settle_run(entries[start:end], 0, columns, column, source, scratch.spare)
        for missing_left in range(2 if missing.rows else 1):
            left = joined(before, missing) if missing_left else before
            key = candidate_key(columns.name_rank[column], before.rows, missing_left == 1)
            if start and clears(hurdle(best, node), node, left.weight, left.excess):
                offer(best, node, left, direction, key, 0.0)
            if opens:
                scan_sorted(best, node, y, w, entries[start:end], left, direction, key)
        before = joined(before, run)


@kernel
def _gather_open_buckets(
    histograms: Histograms, rows: Rows, scratch: Scratch, node: Node, column: int
) -> int:
    """Put the open buckets' rows into `entries`, sorted by code, and count them."""
    codes, _, first, shift, used = _filling(histograms, rows, node, column)
    entries = scratch.entries
    scratch.is_open[used] = False
    count = 0
    for place in range(len(codes)):
        if scratch.is_open[bucket_of(codes[place], first, shift, used)]:
            entries[np.uint32(count)] = int(codes[place]) << 32 | place
            count += 1
    sort_by_code(entries[:count], scratch)
    return count


class CutGap(NamedTuple):
    """The values on either side of a cut, and their codes."""

    below: float
    above: float
    code: int
    next_code: int


@kernel
def wide_gap(
    histograms: Histograms,
    columns: Columns,
    rows: Rows,
    scratch: Scratch,
    node: Node,
    key: float,
) -> CutGap:
    """The gap in which a candidate cuts."""
    name_rank, rank, _ = read_key(key)
    column = _column_named(columns, name_rank)
    buckets, used = histograms.buckets[column], histograms.used[column]
    lower = upper = skipped = passed = 0
    for bucket in range(used):
        scratch.is_open[bucket] = False
        if passed < rank:
            lower, skipped = bucket, passed
        if passed <= rank:
            upper = bucket
        passed += int(buckets[bucket, COUNT])
    if rank == passed:
        return CutGap(np.inf, np.inf, MISSING - 1, MISSING)
    scratch.is_open[lower] = scratch.is_open[upper] = True
    entries = scratch.entries[: _gather_open_buckets(histograms, rows, scratch, node, column)]
    # Only the runs of equal codes on either side of the cut need their full order.
    start, end = rank - skipped - 1, rank - skipped + 1
    while start and entries[start - 1] >> 32 == entries[start] >> 32:
        start -= 1
    while end < len(entries) and entries[end] >> 32 == entries[end - 1] >> 32:
        end += 1
    settle_run(entries[start:end], 0, columns, column, rows.source[node.start :], scratch.spare)
    below = node.start + (entries[rank - skipped - 1] & PLACE_BITS)
    above = node.start + (entries[rank - skipped] & PLACE_BITS)
    return CutGap(
        value_of(columns, column, rows.source[below]),
        value_of(columns, column, rows.source[above]),
        int(np.int64(rows.codes[column, below])),
        int(np.int64(rows.codes[column, above])),
    )


@inline_kernel
def mark_wide(
    histograms: Histograms,
    columns: Columns,
    rows: Rows,
    scratch: Scratch,
    node: Node,
    key: float,
    gap: CutGap,
) -> int:
    """Mark the side that each row takes. Returns what the record says of missing values."""
    name_rank, _, missing_left = read_key(key)
    column, goes_left = _column_named(columns, name_rank), scratch.goes_left
    codes = rows.codes[column, node.start : node.end]
    for place in range(len(codes)):
        goes_left[place] = missing_left if codes[place] == MISSING else codes[place] <= gap.code
    if gap.code == gap.next_code:  # the cut parts values that share a code
        for place in range(len(codes)):
            if codes[place] == gap.code:
                row = rows.source[node.start + place]
                goes_left[place] = value_of(columns, column, row) <= gap.below
    return missing_side(
        histograms.buckets[column, histograms.used[column], COUNT] > 0, missing_left
    )


@inline_kernel
def _column_named(columns: Columns, name_rank: int) -> int:
    column = 0
    while columns.name_rank[column] != name_rank:
        column += 1
    return column
