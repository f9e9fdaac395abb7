"""Names for the array types that the package passes around.

In the signature of a kernel that is given to `runnable`, and in the named tuples that it takes,
these names are exact, because they say what is compiled ahead of time. There a name such as
`Floats` means one contiguous dimension, and `Floats2D` means two, stored row by row.
"""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray


class Dimensions(NamedTuple):
    """For a kernel's argument: `Annotated[NDArray[np.int8], Dimensions(2)]`."""

    rank: int
    orders: str = "C"  # each is compiled: C is row by row, F column by column, A any strides
    dtype: Any = None  # for records, which a type hint cannot name


Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Indices: TypeAlias = NDArray[np.int32]
Bools: TypeAlias = NDArray[np.bool_]
UInt8s: TypeAlias = NDArray[np.uint8]
UInt16s: TypeAlias = NDArray[np.uint16]
UInt32s: TypeAlias = NDArray[np.uint32]
UInt64s: TypeAlias = NDArray[np.uint64]
Array: TypeAlias = NDArray[Any]

Floats2D: TypeAlias = Annotated[Floats, Dimensions(2)]
Floats3D: TypeAlias = Annotated[Floats, Dimensions(3)]
Ints2D: TypeAlias = Annotated[Ints, Dimensions(2)]
Indices2D: TypeAlias = Annotated[Indices, Dimensions(2)]
Bools2D: TypeAlias = Annotated[Bools, Dimensions(2)]
UInt16s2D: TypeAlias = Annotated[UInt16s, Dimensions(2)]
UInt32s2D: TypeAlias = Annotated[UInt32s, Dimensions(2)]

# What `kernel_matrix` gives: the user's rows, stored in either order.
Matrix: TypeAlias = Annotated[Floats, Dimensions(2, "CF")]
MatrixBits: TypeAlias = Annotated[UInt64s, Dimensions(2, "CF")]

_PIECE = 1 << 15


def looked_up(table: Floats, positions: Array, out: Floats | None = None) -> Floats:
    """`table[positions]`, where -1 is the only negative position.

    NumPy widens narrow positions before it uses them; a piece at a time, they stay in cache.
    """
    out = np.empty(len(positions)) if out is None else out
    for start in range(0, len(positions), _PIECE):
        piece = slice(start, start + _PIECE)
        table.take(positions[piece], out=out[piece], mode="wrap")
    return out
