"""Cells: rows that agree in every predictor always share a leaf, so they are grown as one."""

import math
from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Bools, Floats, Floats2D, Indices
from plainleaf.compiled import add_lanes, kernel, runnable
from plainleaf.data.dataset import Dataset
from plainleaf.growing.greedy.bins import Layout, bin_in_column
from plainleaf.growing.greedy.state import COUNT, SQUARES, WEIGHT, Rows, lane_tables

_COMBINATIONS_A_ROW = 6  # where the bins can combine in more ways, few rows are likely to repeat
_MOST_CELLS_A_ROW = 0.6
_TILE_ROWS = 2048


class Cells(NamedTuple):
    of_row: Indices
    example: Indices  # by cell: one of its rows

    def summed(self, data: Dataset, among: Bools | None) -> Rows:
        """The cells that hold any of the rows marked."""
        y, lanes = np.empty(len(self.example)), lane_tables(1, len(self.example))[0]
        lanes.fill(0)
        add = runnable(_add_to_cells, 3 * len(data))
        add(self.of_row, _marks(among), data.y, _weights(data), y, lanes)
        source = np.flatnonzero(lanes[:, COUNT]).astype(np.int32)
        return Rows(np.empty((0, 0), np.uint16), source, y[source], lanes[source, WEIGHT], lanes)

    def spread(
        self, data: Dataset, among: Bools | None, cells: Rows, first_cell: Indices
    ) -> tuple[Indices, Rows]:
        """From cells in leaf order to rows in leaf order, and where each node's rows begin."""
        first_of_cell = np.append(0, np.cumsum(cells.cells[cells.source, COUNT])).astype(np.int32)
        next_place, size = np.empty(len(self.example), np.int32), first_of_cell[-1]
        next_place[cells.source] = first_of_cell[:-1]
        w = np.ones(size) if data.weight is None else np.empty(size)
        rows = Rows(cells.codes, np.empty(size, np.int32), np.empty(size), w, np.empty((0, 4)))
        deal = runnable(_deal_rows, 3 * len(data))
        deal(self.of_row, _marks(among), data.y, _weights(data), next_place, rows)
        return first_of_cell[first_cell], rows


def find_cells(layout: Layout) -> Cells | None:
    """For data whose columns are all narrow. None if too few rows repeat."""
    rows, combinations = layout.codes.shape[1], math.prod((layout.last + 1).tolist())
    if combinations > min(_COMBINATIONS_A_ROW * rows, 2**31 - 1):
        return None
    cells = Cells(np.zeros(rows, np.int32), np.empty(int(_MOST_CELLS_A_ROW * rows), np.int32))
    number = runnable(_number_cells, layout.codes.size + 2 * rows)
    count = number(layout, np.zeros(combinations, np.int32), cells)
    return None if count < 0 else Cells(cells.of_row, cells.example[:count].copy())


def given_cells(data: Dataset) -> Floats:
    """The lanes of a data set's entries, if those are cells already."""
    if data.count is None:
        return np.empty((0, 4))
    lanes = np.zeros((len(data), 4))
    lanes[:, COUNT], lanes[:, SQUARES] = data.count, 0 if data.squares is None else data.squares
    return lanes


def _marks(among: Bools | None) -> Bools:
    return np.empty(0, bool) if among is None else among


def _weights(data: Dataset) -> Floats:
    return np.empty(0) if data.weight is None else data.weight


@kernel
def _number_cells(layout: Layout, number_of: Indices, cells: Cells) -> int:
    """Number the combinations of bins as they are met. -1 if there are too many."""
    count = 0
    for start in range(0, len(cells.of_row), _TILE_ROWS):
        keys = cells.of_row[start : start + _TILE_ROWS]
        for column in range(len(layout.position)):
            codes = layout.codes[layout.position[column], start:]
            low, last = layout.low[column], layout.last[column]
            for row in range(len(keys)):
                keys[row] = keys[row] * (last + 1) + bin_in_column(codes[row], low, last)
        for row in range(len(keys)):
            key = np.uint32(keys[row])
            if not number_of[key]:
                if count == len(cells.example):
                    return -1
                cells.example[count] = start + row
                count += 1
                number_of[key] = count
            keys[row] = number_of[key] - 1
    return count


@kernel
def _add_to_cells(
    cell_of_row: Indices, among: Bools, y: Floats, w: Floats, cell_y: Floats, lanes: Floats2D
) -> None:
    """Each cell is centred on its first response. `among` and `w` are empty if they are all 1."""
    for row in range(len(y)):
        if len(among) and not among[row]:
            continue
        cell = np.uint32(cell_of_row[row])
        if not lanes[cell, COUNT]:
            cell_y[cell] = y[row]
        weight, deviation = w[row] if len(w) else 1.0, y[row] - cell_y[cell]
        excess = weight * deviation
        add_lanes(lanes, cell, 1.0, weight, excess, excess * deviation)


@kernel
def _deal_rows(
    cell_of_row: Indices, among: Bools, y: Floats, w: Floats, next_place: Indices, out: Rows
) -> None:
    for row in range(len(y)):
        if len(among) and not among[row]:
            continue
        cell = np.uint32(cell_of_row[row])
        place = np.uint32(next_place[cell])
        next_place[cell] += 1
        out.source[place], out.y[place] = row, y[row]
        if len(w):
            out.w[place] = w[row]
