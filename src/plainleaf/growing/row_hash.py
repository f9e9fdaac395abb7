"""A number for each row that depends only on what the row holds."""

from collections.abc import Sequence

import numpy as np

from plainleaf.arrays import Array, Floats, Indices, Matrix, MatrixBits, UInt64s
from plainleaf.compiled import inline_kernel, kernel, kernel_matrix, runnable

# The constants of SplitMix64. Unlike NumPy's generators, it is the same in every version.
_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_FACTOR, _SECOND_FACTOR = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_MISSING_BITS = np.uint64(0x7FF0000000000000)  # infinity's, which no encoded value is
_TILE_ROWS = 256


def row_hashes(x: Floats, columns: Sequence[int], first: int = 0, stop: int | None = None) -> Array:
    """A 64-bit hash of these columns, for each row from `first` up to `stop`."""
    out = np.empty((len(x) if stop is None else stop) - first, np.uint64)
    matrix, fill = kernel_matrix(x), runnable(_fill_hashes, 3 * len(out) * len(columns))
    fill(matrix, matrix.view(np.uint64), first, np.array(columns, np.int32), out)
    return out


@inline_kernel
def scrambled(bits: Array) -> Array:
    """One step of SplitMix64, on an unsigned 64-bit number or an array of them."""
    bits = bits + _STEP
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_FACTOR
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_FACTOR
    mixed: Array = bits ^ (bits >> np.uint64(31))
    return mixed


@kernel
def _fill_hashes(x: Matrix, bits: MatrixBits, first: int, columns: Indices, out: UInt64s) -> None:
    for start in range(0, len(out), _TILE_ROWS):  # a column at a time, so that the rows overlap
        hashes = out[start : start + _TILE_ROWS]
        hashes[:] = 0
        for column in columns:
            values, their_bits = x[first + start :, column], bits[first + start :, column]
            for row in range(len(hashes)):
                # Each kind of NaN is one missing value, and -0.0 is 0.
                own = their_bits[row] if values[row] != 0 else np.uint64(0)
                own = own if values[row] == values[row] else _MISSING_BITS
                hashes[row] = scrambled(hashes[row] ^ own)
