"""Four numbers handled as one. Compiled, each operation is a single vector instruction.

A table of lanes is a contiguous array with four columns. Lanes can be added and subtracted, and
indexed by a constant.
"""

from typing import Any, TypeAlias

import numpy as np

from plainleaf.arrays import Array, Floats
from plainleaf.compiled.kernel_marks import inline_kernel

Lanes: TypeAlias = Array


def lanes_of(a: float, b: float, c: float, d: float) -> Lanes:
    """Of four int64 or four float64."""
    return np.array([a, b, c, d])


def lanes_at(table: Array, row: Any) -> Lanes:
    return np.array(table[row])


def set_lanes(table: Array, row: Any, lanes: Lanes) -> None:
    table[row] = lanes


@inline_kernel
def add_lanes(table: Floats, row: Any, a: float, b: float, c: float, d: float) -> None:
    set_lanes(table, row, lanes_at(table, row) + lanes_of(a, b, c, d))
