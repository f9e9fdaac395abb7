"""Matrix products on a block of few columns and many rows, held as columns by rows.

Past a certain size BLAS shares a product among threads of its own. On a narrow block that gains
nothing, and they then spin against ours, which can cost fifty times the product. So a narrow
block goes to BLAS in strips that are too small for it to share.
"""

import numpy as np

from plainleaf.arrays import Floats

WIDE = 64  # with more columns than this, the threads are best left to BLAS
_UNSHARED_STEPS = 230_000


def block_rows(columns: int) -> int:
    """Few enough rows to stay in cache, and enough to hide the cost of a call."""
    return min(max(50_000 // columns, 2000), 5000)


def cross_products(block: Floats) -> Floats:
    """block @ block.T"""
    strips, rest = _strips(block)
    products: Floats = rest @ rest.T
    if strips is not None:
        products += (strips @ strips.transpose(0, 2, 1)).sum(axis=0)
    return products


def transformed(square: Floats, block: Floats) -> Floats:
    """square @ block"""
    out = np.empty(block.shape)
    for source, target in zip(_strips(block), _strips(out), strict=True):
        if source is not None:
            np.matmul(square, source, out=target)
    return out


def _strips(block: Floats) -> tuple[Floats | None, Floats]:
    """Views: a stack of equal strips, and the rows left over."""
    columns, rows = block.shape
    length = _UNSHARED_STEPS // columns**2 // 8 * 8
    if columns > WIDE or rows <= length:
        return None, block
    end = rows - rows % length
    return block[:, :end].reshape(columns, -1, length).transpose(1, 0, 2), block[:, end:]
