"""Sorting rows by value, mostly without looking at the values."""

import numpy as np

from plainleaf.arrays import Floats, Indices, Ints
from plainleaf.compiled import kernel
from plainleaf.growing.greedy.codes import MISSING, Columns, value_of
from plainleaf.growing.greedy.state import MISSING_KEY, PLACE_BITS, Scratch

_FEW = 32


@kernel
def sort_pairs(keys: Floats, items: Ints, equal: float) -> None:
    """Shell sort both arrays by key, and by item among keys that lie within `equal` of each other.

    It is short, works in place, and is quick on the usual few.
    """
    gap = 1
    while 9 * gap < len(keys):
        gap = 3 * gap + 1
    while gap:
        for index in range(gap, len(keys)):
            key, item, hole = keys[index], items[index], index
            while hole >= gap and keys[hole - gap] >= key - equal:
                if keys[hole - gap] <= key + equal and items[hole - gap] < item:
                    break
                keys[hole], items[hole] = keys[hole - gap], items[hole - gap]
                hole -= gap
            keys[hole], items[hole] = key, item
        gap //= 3


@kernel
def sort_entries(
    entries: Ints, columns: Columns, column: int, source: Indices, scratch: Scratch
) -> None:
    """Sort entries of code << 32 | place by value, and rank them so that equal keys are equal."""
    sort_by_code(entries, scratch)
    start = 0
    while start < len(entries):
        code, end = entries[start] >> 32, start + 1
        while end < len(entries) and entries[end] >> 32 == code:
            end += 1
        if end > start + 1 and code != MISSING:
            settle_run(entries[start:end], start, columns, column, source, scratch.spare)
        else:
            key = MISSING_KEY if code == MISSING else start
            for index in range(start, end):
                entries[index] = key << 32 | entries[index] & PLACE_BITS
        start = end


@kernel
def settle_run(
    run: Ints, first_key: int, columns: Columns, column: int, source: Indices, spare: Floats
) -> None:
    """Order entries by their full values, and key them from `first_key` up."""
    values = spare[: len(run)]
    differ = False
    for index in range(len(run)):
        values[index] = value_of(columns, column, source[run[index] & PLACE_BITS])
        differ |= values[index] != values[0]
    if differ:
        sort_pairs(values, run, 0.0)
    key = first_key
    for index in range(len(run)):
        key += int(values[index] != values[max(index - 1, 0)])
        run[index] = key << 32 | run[index] & PLACE_BITS


@kernel
def sort_by_code(entries: Ints, scratch: Scratch) -> None:
    if len(entries) <= _FEW:
        for index in range(1, len(entries)):
            entry, hole = entries[index], index
            while hole and entries[hole - 1] > entry:
                entries[hole] = entries[hole - 1]
                hole -= 1
            entries[hole] = entry
        return
    # A radix sort: by the code's low byte, then its high byte.
    spare, counts = scratch.spare.view(np.int64), scratch.counts
    low, high = counts[:256], counts[256:]
    for byte in range(512):
        counts[byte] = 0
    for entry in entries:
        low[entry >> 32 & 255] += 1
        high[entry >> 40 & 255] += 1
    low_total = high_total = 0
    for byte in range(256):
        low[byte], low_total = low_total, low_total + low[byte]
        high[byte], high_total = high_total, high_total + high[byte]
    _deal(entries, spare, low, 32)
    _deal(spare[: len(entries)], entries, high, 40)


@kernel
def _deal(entries: Ints, out: Ints, next_slot: Indices, shift: int) -> None:
    for entry in entries:
        byte = entry >> shift & 255
        out[np.uint32(next_slot[byte])] = entry
        next_slot[byte] += 1
