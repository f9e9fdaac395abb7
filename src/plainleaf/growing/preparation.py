"""Large losses, limited before a fit."""

from dataclasses import replace

import numpy as np

from plainleaf.data.dataset import Dataset


def capped(data: Dataset, cap: float | None) -> Dataset:
    """The rows with no total above `cap`."""
    if cap is None:
        return data
    return replace(
        data, y=np.minimum(data.y, cap if data.exposure is None else cap / data.exposure)
    )
