"""Growing one node, and one branch: summarise, search, divide, rearrange.

Narrow columns are searched through their tallies. Wide columns are searched through buckets while
nodes are large; a small branch ranks them, which makes them narrow. Both ways offer the same
candidates to one judge.
"""

from typing import NamedTuple

from plainleaf.arrays import Indices, Ints, Ints2D
from plainleaf.compiled import inline_kernel, kernel
from plainleaf.growing.greedy.bins import Bins, rank_branch
from plainleaf.growing.greedy.buckets import (
    build_histograms,
    mark_wide,
    offer_edges,
    offer_inner_cuts,
    wide_gap,
)
from plainleaf.growing.greedy.candidates import RIVAL, TIES, WINNER, barred_gain, clear, read_key
from plainleaf.growing.greedy.codes import Columns
from plainleaf.growing.greedy.node_rows import (
    assign_places,
    may_split,
    move_codes,
    move_outcomes,
    summarise,
    varies,
)
from plainleaf.growing.greedy.state import (
    NO_MISSING,
    Gap,
    Histograms,
    Limits,
    Node,
    Records,
    Rows,
    Scratch,
    Span,
)
from plainleaf.growing.greedy.tallies import (
    Tallies,
    is_too_coarse,
    list_every_bin,
    share_out,
    tallied_node,
    tally_afresh,
)
from plainleaf.growing.greedy.tally_search import (
    mark_tallied,
    offer_tallies,
    place_in_list,
    tallied_gap,
)

_ALWAYS_RANK = 128  # rows
_LEVELS_THAT_REPAY_RANKING = 4
HEIGHT, RECORDED, LISTED = range(3)


class Job(NamedTuple):
    """A tree to grow."""

    narrow: Bins
    wide: Columns
    rows: Rows
    limits: Limits


class Ledger(NamedTuple):
    """The nodes that wait, and the records of those that are grown, in no particular order."""

    stack: Ints2D  # of spans
    records: Records
    sides: Indices  # of the levels, for splits on factors
    counts: Ints  # how much of each of these is in use


@inline_kernel
def _open_record(ledger: Ledger) -> Span:
    """Take the top node from the stack, and record it as a leaf."""
    counts = ledger.counts
    counts[HEIGHT] -= 1
    top, record = ledger.stack[counts[HEIGHT]], ledger.records[counts[RECORDED]]
    counts[RECORDED] += 1
    record["start"], record["depth"], record["column"], record["ties"] = top[0], top[2], -1, 0
    record["first_side"], record["levels"] = counts[LISTED], 0
    record["missing"], record["barred_gain"] = NO_MISSING, 0
    return Span(top[0], top[1], top[2], top[3])


@inline_kernel
def _push_children(ledger: Ledger, parent: Span, left_size: int, left_rows: int) -> Span:
    """The smaller goes on top, which keeps the stack low. Returns that one."""
    middle, depth = parent.start + left_size, parent.depth + 1
    left = Span(parent.start, middle, depth, left_rows)
    right = Span(middle, parent.end, depth, parent.rows - left_rows)
    larger, smaller = (left, right) if 2 * left_size > parent.end - parent.start else (right, left)
    for child in (larger, smaller):
        top = ledger.stack[ledger.counts[HEIGHT]]
        top[0], top[1], top[2], top[3] = child
        ledger.counts[HEIGHT] += 1
    return smaller


@inline_kernel
def _record_split(records: Records, scratch: Scratch, gap: Gap, rival: Gap) -> None:
    record, best = records[0], scratch.best
    record["column"], record["below"], record["above"] = read_key(best[WINNER])[0], gap[0], gap[1]
    record["ties"], record["rival_column"] = best[TIES], read_key(best[RIVAL])[0]
    record["rival_below"], record["rival_above"] = rival


@kernel
def _grow_tallied(
    bins: Bins,
    rows: Rows,
    limits: Limits,
    tallies: Tallies,
    scratch: Scratch,
    ledger: Ledger,
    quota: int,
) -> None:
    """Grow the top node's branch, whose columns all have bins, until done or at the quota."""
    counts, best = ledger.counts, scratch.best
    floor = counts[HEIGHT] - 1
    list_every_bin(bins, tallies)
    while counts[HEIGHT] > floor and max(counts[RECORDED], counts[LISTED]) < quota:
        records, span = ledger.records[counts[RECORDED] :], _open_record(ledger)
        slot = counts[HEIGHT] - floor
        if not may_split(limits, span.rows, span.depth):
            continue
        if is_too_coarse(tallies, slot):
            node = summarise(rows, limits, span.start, span.end)
            if not varies(node):
                continue
            tally_afresh(bins, rows, tallies, slot, node)
        node = tallied_node(tallies, slot, limits, span)
        clear(best, node)
        offer_tallies(bins, tallies, slot, scratch, node)
        records[0]["barred_gain"] = barred_gain(best)
        if best[WINNER] < 0:
            continue

        gap = tallied_gap(bins, tallies, slot, best[WINNER])
        rival = tallied_gap(bins, tallies, slot, best[RIVAL]) if best[TIES] else gap
        _record_split(records, scratch, gap, rival)
        sides = ledger.sides[counts[LISTED] :]
        left_rows = mark_tallied(
            bins, rows, tallies, slot, scratch, node, best[WINNER], records, sides
        )
        counts[LISTED] += records[0]["levels"]
        left_size = assign_places(scratch, span.end - span.start)
        move_outcomes(rows, limits, node, scratch.came_from, scratch.spare)
        smaller = _push_children(ledger, span, left_size, left_rows)
        if may_split(limits, max(left_rows, span.rows - left_rows), smaller.depth):
            share_out(bins, rows, tallies, slot, smaller)


@kernel
def search_narrow(job: Job, tallies: Tallies, scratch: Scratch, node: Node) -> None:
    list_every_bin(job.narrow, tallies)
    if tallies.width[0]:
        tally_afresh(job.narrow, job.rows, tallies, 0, node)
        offer_tallies(job.narrow, tallies, 0, scratch, node)


@kernel
def search_edges(
    job: Job, histograms: Histograms, scratch: Scratch, node: Node, first: int, stop: int
) -> None:
    """Offer the bucket edges of the wide columns first:stop."""
    build_histograms(histograms, job.rows, node, first, stop)
    for column in range(first, stop):
        offer_edges(scratch.best, histograms, job.wide, node, column)


@kernel
def divide(
    job: Job,
    histograms: Histograms,
    tallies: Tallies,
    scratch: Scratch,
    node: Node,
    records: Records,
    sides: Indices,
) -> int:
    """Record a large node's best split in records[0], and work out each row's new place.

    Returns how many rows go left.
    """
    narrow, wide, rows, _ = job
    best, rival = scratch.best, Gap(0.0, 0.0)
    if best[TIES] and place_in_list(narrow, tallies, 0, best[RIVAL]) >= 0:
        rival = tallied_gap(narrow, tallies, 0, best[RIVAL])
    elif best[TIES]:
        cut = wide_gap(histograms, wide, rows, scratch, node, best[RIVAL])
        rival = Gap(cut.below, cut.above)
    key = best[WINNER]
    if place_in_list(narrow, tallies, 0, key) >= 0:
        gap = tallied_gap(narrow, tallies, 0, key)
        mark_tallied(narrow, rows, tallies, 0, scratch, node, key, records, sides)
    else:
        cut = wide_gap(histograms, wide, rows, scratch, node, key)
        gap = Gap(cut.below, cut.above)
        records[0]["missing"] = mark_wide(histograms, wide, rows, scratch, node, key, cut)
    _record_split(records, scratch, gap, rival)
    return assign_places(scratch, node.end - node.start)


@inline_kernel
def _split_large(
    job: Job, histograms: Histograms, tallies: Tallies, scratch: Scratch, ledger: Ledger
) -> None:
    """Grow the top node alone. Its rows are never cells, since some column is wide."""
    _, wide, rows, limits = job
    records, span = ledger.records[ledger.counts[RECORDED] :], _open_record(ledger)
    if not may_split(limits, span.rows, span.depth):
        return
    node, width = summarise(rows, limits, span.start, span.end), len(wide.position)
    if not varies(node):
        return
    clear(scratch.best, node)
    search_narrow(job, tallies, scratch, node)
    # Every edge comes first: the higher the best gain, the fewer buckets need opening.
    search_edges(job, histograms, scratch, node, 0, width)
    for column in range(width):
        offer_inner_cuts(histograms, wide, rows, scratch, node, column)
    records[0]["barred_gain"] = barred_gain(scratch.best)
    if scratch.best[WINNER] < 0:
        return

    sides = ledger.sides[ledger.counts[LISTED] :]
    left_size = divide(job, histograms, tallies, scratch, node, records, sides)
    ledger.counts[LISTED] += records[0]["levels"]
    move_outcomes(rows, limits, node, scratch.came_from, scratch.spare)
    if may_split(limits, max(left_size, span.rows - left_size), span.depth + 1):
        move_codes(rows, node, scratch.came_from, scratch.spare, 0, width)
    _push_children(ledger, span, left_size, left_size)


@kernel
def grow_branch(
    job: Job,
    ranked: Bins,
    ranked_source: Indices,
    histograms: Histograms,
    tallies: Tallies,
    scratch: Scratch,
    ledger: Ledger,
    quota: int,
) -> None:
    """Grow the stacked nodes, until done or `quota` is recorded. A ranked branch is finished."""
    narrow, wide, rows, limits = job
    counts = ledger.counts
    while counts[HEIGHT] and max(counts[RECORDED], counts[LISTED]) < quota:
        start, end, depth, _ = ledger.stack[counts[HEIGHT] - 1]
        size = end - start
        repays = size <= _ALWAYS_RANK or limits.max_depth - depth >= _LEVELS_THAT_REPAY_RANKING
        if not len(wide.position):
            _grow_tallied(narrow, rows, limits, tallies, scratch, ledger, quota)
        elif size <= limits.ranked_rows and repays and may_split(limits, size, depth):
            rank_branch(narrow, wide, rows, start, end, scratch, ranked)
            source = rows.source[start:end]
            for place in range(size):  # the branch's bins go by place
                ranked_source[place], source[place] = source[place], place
            _grow_tallied(ranked, rows, limits, tallies, scratch, ledger, quota + 2**40)
            for place in range(size):
                source[place] = ranked_source[source[place]]
        else:
            _split_large(job, histograms, tallies, scratch, ledger)
