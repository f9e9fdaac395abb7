"""How much of a response each column accounts for alone."""

import numpy as np

from plainleaf.arrays import Bools, Floats, Floats2D, UInt16s2D
from plainleaf.compiled import add_lanes, kernel, runnable
from plainleaf.growing.greedy.buckets import bucket_layout, bucket_of
from plainleaf.growing.greedy.codes import MISSING, code_range
from plainleaf.growing.greedy.state import COUNT, EXCESS, WEIGHT

_BUCKETS = 64


def explained_shares(codes: UInt16s2D, is_factor: Bools, y: Floats, w: Floats) -> Floats:
    """Each column's adjusted R squared, with a mean for each of its levels or buckets."""
    residuals = y - y[0]
    residuals -= residuals @ w / w.sum()
    shares = np.full(len(codes), np.nan)
    if (squares := float(np.square(residuals) @ w)) > 0:
        buckets = np.empty((MISSING + 1 if is_factor.any() else _BUCKETS + 1, 4))
        runnable(_fill_shares, 4 * codes.size)(
            codes, is_factor, residuals, w, squares, buckets, shares
        )
    return shares


@kernel
def _fill_shares(
    codes: UInt16s2D,
    is_factor: Bools,
    residuals: Floats,
    w: Floats,
    squares: float,
    buckets: Floats2D,
    shares: Floats,
) -> None:
    size = len(residuals)
    for column in range(len(codes)):
        low, high = code_range(codes[column])
        most = MISSING if is_factor[column] else min(_BUCKETS, size // 4)
        shift, used = bucket_layout(low, high, most)
        for bucket in range(used + 1):
            buckets[bucket, COUNT] = buckets[bucket, WEIGHT] = buckets[bucket, EXCESS] = 0
        for row in range(size):
            own = bucket_of(codes[column, row], low, shift, used)
            add_lanes(buckets, own, 1.0, w[row], w[row] * residuals[row], 0.0)
        groups, unexplained = 0, squares
        for bucket in range(used + 1):
            if buckets[bucket, COUNT]:
                groups += 1
                unexplained -= buckets[bucket, EXCESS] ** 2 / buckets[bucket, WEIGHT]
        if 2 * groups <= size:
            adjusted = unexplained / squares * (size - 1) / (size - groups)
            shares[column] = min(round((1 - adjusted) * 1e9) / 1e9, 1.0)
