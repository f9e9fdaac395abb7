"""Rows with an offset, restated so that a tree of corrections is fitted like any other."""

from dataclasses import replace

import numpy as np

from plainleaf.data.dataset import Dataset
from plainleaf.errors import PlainleafError
from plainleaf.numbers import exact
from plainleaf.tree.losses import Loss


def as_corrections(data: Dataset, loss: Loss) -> Dataset:
    """Rows whose weighted mean is the best correction to their offsets. Apply it only once.

    Under a log link the offset takes the place of the exposure. A Tweedie deviance scales as
    d(c * y, c * m) = c^(2 - power) * d(y, m), so tilting the weights keeps every deviance.
    """
    if data.offset is None:
        return data
    if not loss.link.is_log:
        return replace(data, y=data.y - data.offset)
    if not (data.offset > 0).all():
        row = int(np.argmin(data.offset > 0))
        raise PlainleafError(
            f"The offset {data.roles.offset!r} is {exact(data.offset[row])} in row"
            f' {data.row_number(row):,}. Under loss="{loss.name}" it must be above 0: give the'
            " other model's prediction itself, not its logarithm."
        )
    rate = data.offset if data.exposure is None else data.offset / data.exposure
    weight = data.weight_or_ones * rate ** (2 - loss.power)
    return replace(data, y=data.y / rate, weight=weight, exposure=data.offset)
