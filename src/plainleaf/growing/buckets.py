"""The search in a large node: histograms rule out most cuts, and only the rest are sorted."""

import numpy as np

from plainleaf.arrays import Array, Floats
from plainleaf.compiled import add_lanes, inline_kernel, kernel
from plainleaf.growing.candidates import (
    candidate_key,
    clears,
    hurdle,
    may_hold_best,
    offer,
    scan_sorted,
)
from plainleaf.growing.codes import MISSING, Columns, value_of
from plainleaf.growing.sorting import sort_entries
from plainleaf.growing.state import (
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
    residual,
    side_of,
)


@inline_kernel
def bucket_of(code: int, first: int, shift: int, used: int) -> np.uint32:
    return np.uint32(used if code == MISSING else (int(code) - first) >> shift)


@kernel
def fill_buckets(
    buckets: Floats, codes: Array, y: Floats, w: Floats, node: Node, frame: tuple[int, int, int]
) -> None:
    first, shift, used = frame
    for place in range(len(codes)):
        deviation = residual(node, y[place])
        excess = w[place] * deviation
        bucket = bucket_of(codes[place], first, shift, used)
        add_lanes(buckets, bucket, 1.0, w[place], excess, excess * deviation)


@kernel
def build_histogram(histograms: Histograms, rows: Rows, node: Node, column: int, most: int) -> None:
    """Fill at most `most` buckets, spread over the codes that the node holds."""
    codes = rows.codes[column, node.start : node.end]
    low, high = np.uint16(MISSING), np.uint16(0)
    for place in range(len(codes)):
        low = min(low, codes[place])
        high = max(high, codes[place] if codes[place] != MISSING else np.uint16(0))
    first, shift = int(np.int64(min(low, high))), 0
    while (int(high) - first) >> shift >= most:
        shift += 1
    used = ((int(high) - first) >> shift) + 1
    histograms.first[column], histograms.shift[column] = first, shift
    histograms.used[column] = used
    buckets = histograms.buckets[column]
    for bucket in range(used + 1):
        for lane in range(4):
            buckets[bucket, lane] = 0
    y, w = rows.y[node.start : node.end], rows.w[node.start : node.end]
    fill_buckets(buckets, codes, y, w, node, (first, shift, used))


@inline_kernel
def buckets_for(histograms: Histograms, node: Node) -> int:
    return min(bucket_count(node.end - node.start), histograms.buckets.shape[1] - 1)


@kernel
def offer_edges(
    best: Floats, histograms: Histograms, node: Node, column: int, direction: float
) -> None:
    """Offer the cuts between buckets."""
    buckets, used = histograms.buckets[column], histograms.used[column]
    missing = side_of(buckets, used)
    present = node.end - node.start - missing.rows
    for missing_left in range(2 if missing.rows else 1):
        left = missing if missing_left else Side(0.0, 0.0, 0.0)
        rank, bar = 0.0, hurdle(best, node)
        for bucket in range(used):
            left = joined(left, side_of(buckets, bucket))
            rank += buckets[bucket, COUNT]
            if clears(bar, node, left.weight, left.excess) and buckets[bucket, COUNT]:
                key = candidate_key(column, rank, missing_left == 1)
                offer(best, node, left, direction if rank < present else 0.0, key)
                bar = hurdle(best, node)


@inline_kernel
def _is_pure(histograms: Histograms, columns: Columns, column: int) -> bool:
    """Whether each bucket holds a single value."""
    return bool(histograms.shift[column] == 0 and not np.isnan(columns.origin[column]))


@kernel
def offer_inner_cuts(
    histograms: Histograms,
    columns: Columns,
    rows: Rows,
    scratch: Scratch,
    node: Node,
    column: int,
    direction: float,
) -> None:
    """Open the buckets whose bound reaches the best gain so far, and offer the cuts inside."""
    if _is_pure(histograms, columns, column):
        return
    best, is_open = scratch.best, scratch.is_open
    buckets, used = histograms.buckets[column], histograms.used[column]
    missing, before = side_of(buckets, used), Side(0.0, 0.0, 0.0)
    any_open = False
    for bucket in range(used):
        inside, squares = side_of(buckets, bucket), buckets[bucket, SQUARES]
        opens = inside.rows > 1 and (
            may_hold_best(best, node, before, inside, squares)
            or (
                missing.rows > 0
                and may_hold_best(best, node, joined(before, missing), inside, squares)
            )
        )
        is_open[bucket] = opens
        any_open |= opens
        before = joined(before, inside)
    if not any_open:
        return

    _sort_open_buckets(histograms, columns, rows, scratch, node, column)
    entries = scratch.entries
    y, w = rows.y[node.start : node.end], rows.w[node.start : node.end]
    for missing_left in range(2 if missing.rows else 1):
        before = missing if missing_left else Side(0.0, 0.0, 0.0)
        rank, done = 0, 0
        for bucket in range(used):
            count = int(buckets[bucket, COUNT])
            if is_open[bucket]:
                key = candidate_key(column, rank, missing_left == 1)
                scan_sorted(best, node, y, w, entries[done : done + count], before, direction, key)
                done += count
            before = joined(before, side_of(buckets, bucket))
            rank += count


@kernel
def _sort_open_buckets(
    histograms: Histograms, columns: Columns, rows: Rows, scratch: Scratch, node: Node, column: int
) -> int:
    """Sort the open buckets' rows into `entries`, and count them."""
    first, shift, used = histograms.first[column], histograms.shift[column], histograms.used[column]
    codes, entries = rows.codes[column, node.start : node.end], scratch.entries
    scratch.is_open[used] = False
    count = 0
    for place in range(len(codes)):
        # Writing every entry and keeping only some avoids a branch that cannot be predicted.
        entries[np.uint32(count)] = int(codes[place]) << 32 | place
        count += int(scratch.is_open[bucket_of(codes[place], first, shift, used)])
    sort_entries(entries[:count], columns, column, rows.source[node.start : node.end], scratch)
    return count


@kernel
def values_around(
    histograms: Histograms,
    columns: Columns,
    rows: Rows,
    scratch: Scratch,
    node: Node,
    column: int,
    rank: int,
) -> tuple[float, float, int, int]:
    """The node's values on either side of the cut with `rank` values left, and their codes."""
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
        return np.inf, np.inf, MISSING - 1, MISSING
    if _is_pure(histograms, columns, column):
        first, origin = int(histograms.first[column]), columns.origin[column]
        return origin + first + lower, origin + first + upper, first + lower, first + upper
    scratch.is_open[lower] = scratch.is_open[upper] = True
    _sort_open_buckets(histograms, columns, rows, scratch, node, column)
    entries = scratch.entries
    below = node.start + (entries[rank - skipped - 1] & PLACE_BITS)
    above = node.start + (entries[rank - skipped] & PLACE_BITS)
    return (
        value_of(columns, column, rows.source[below]),
        value_of(columns, column, rows.source[above]),
        int(rows.codes[column, below]),
        int(rows.codes[column, above]),
    )
