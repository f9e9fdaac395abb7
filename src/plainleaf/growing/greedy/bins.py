"""Bins: one for each value of a narrow column, and one more for its missing values."""

from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Indices, Ints, UInt16s2D
from plainleaf.compiled import inline_kernel, kernel, runnable
from plainleaf.growing.greedy.codes import Columns, code_range
from plainleaf.growing.greedy.sorting import sort_entries
from plainleaf.growing.greedy.state import MISSING_KEY, PLACE_BITS, Rows, Scratch

_TILE_ROWS = 256


class Bins(NamedTuple):
    """A row's bin in a column is first[column] + of_row[row, column]. Bins rise with the values."""

    columns: Columns
    of_row: UInt16s2D
    first: Indices  # by column, and then the count of bins. A column's last is for missing values
    example: Indices  # by bin: a row of the data set that has its value

    def with_room_for(self, every: Columns, rows: int) -> "Bins":
        """Bins for a small branch. `every` is these columns, and then the wide ones."""
        added = len(every.position) - len(self.columns.position)
        return Bins(
            every,
            np.empty((rows, len(every.position)), np.uint16),
            np.append(
                self.first, self.first[-1] + (rows + 1) * np.arange(1, added + 1, dtype="i4")
            ),
            np.append(self.example, np.empty(added * (rows + 1), np.int32)),
        )


class Layout(NamedTuple):
    """How the narrow columns' codes become bins."""

    codes: UInt16s2D  # of all the predictors
    position: Indices
    low: Ints  # the code of the first bin
    last: Ints  # the bin of missing values, counted from the first

    @staticmethod
    def of(codes: UInt16s2D, columns: Columns) -> "Layout":
        low, last = np.empty((2, len(columns.position)), np.int64)
        layout = Layout(codes, columns.position, low, last)
        runnable(_find_ranges, len(low) * codes.shape[1])(layout, columns)
        return layout


def bin_rows(layout: Layout, columns: Columns, rows: Indices) -> Bins:
    """Bins for these rows of the data set."""
    first = np.append(0, np.cumsum(layout.last + 1)).astype(np.int32)
    of_row = np.empty((len(rows), len(layout.low)), np.uint16)
    bins = Bins(columns, of_row, first, np.empty(first[-1], np.int32))
    runnable(_fill_bins, 2 * of_row.size)(layout, rows, bins)
    return bins


@inline_kernel
def bin_in_column(code: np.uint16, low: int, last: int) -> int:
    return min(int(np.int64(code)) - low, last)


@kernel
def _find_ranges(layout: Layout, columns: Columns) -> None:
    for column in range(len(layout.position)):
        low, high = code_range(layout.codes[layout.position[column]])
        layout.low[column] = 0 if columns.is_factor[column] else low  # a level is its own bin
        layout.last[column] = high + 1 - layout.low[column]


@kernel
def _fill_bins(layout: Layout, rows: Indices, bins: Bins) -> None:
    """Transposes a few rows at a time, so that both sides stay in the fastest cache."""
    for start in range(0, len(rows), _TILE_ROWS):
        tile, of_row = rows[start : start + _TILE_ROWS], bins.of_row[start:]
        for column in range(len(layout.position)):
            codes, example = (
                layout.codes[layout.position[column]],
                bins.example[bins.first[column] :],
            )
            low, last = layout.low[column], layout.last[column]
            for index in range(len(tile)):
                own = np.uint32(bin_in_column(codes[np.uint32(tile[index])], low, last))
                of_row[index, column], example[own] = own, tile[index]


@kernel
def rank_branch(
    narrow: Bins, wide: Columns, rows: Rows, start: int, end: int, scratch: Scratch, out: Bins
) -> None:
    """Bin the rows of a small branch by place, with a bin for each value of a wide column."""
    source, narrow_count = rows.source[start:end], narrow.of_row.shape[1]
    for place in range(len(source)):
        for column in range(narrow_count):
            out.of_row[place, column] = narrow.of_row[np.uint32(source[place]), column]
    entries = scratch.entries[: len(source)]
    for wide_column in range(len(wide.position)):
        codes, ranked = rows.codes[wide_column, start:end], np.uint32(narrow_count + wide_column)
        for place in range(len(codes)):
            entries[place] = int(codes[place]) << 32 | place
        sort_entries(entries, wide, wide_column, source, scratch)
        example, own, last_key = out.example[out.first[ranked] :], -1, -1
        for entry in entries:
            key, place = entry >> 32, entry & PLACE_BITS
            own += int(key != last_key)
            out.of_row[place, ranked], example[np.uint32(own)], last_key = own, source[place], key
        out.first[ranked + 1] = out.first[ranked] + own + 1 + int(last_key != MISSING_KEY)
