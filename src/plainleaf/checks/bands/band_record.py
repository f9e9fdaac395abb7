"""What `bands` returns."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from plainleaf.arrays import Ints
from plainleaf.checks.bands.banding import NO_BAND, Banding
from plainleaf.data.encoding import encode
from plainleaf.errors import ExtrapolationWarning
from plainleaf.phrases import counted
from plainleaf.wording.results import TableResult


@dataclass(frozen=True, eq=False)
class Bands(TableResult):
    """One predictor's bands. `bands["value"]` is a column of `table`.

    A band of numbers takes those above `lower`, up to and including `upper`; null is no limit.
    """

    column: str
    deviance: float  # on the rows given, about the bands' values
    is_proven_best: bool
    notices: tuple[str, ...]
    banding: Banding = field(repr=False)

    def apply(self, data: Any) -> Ints:
        """Each row's band number, from 1.

        A new level, or a missing value where there was none, joins the heaviest band. That warns.
        """
        bands = self.banding.of(encode(data, [self.banding.predictor])[:, 0])
        if strays := int(np.count_nonzero(bands == NO_BAND)):
            heaviest = int(self.table["weight"].to_numpy().argmax())
            warnings.warn(
                f"In {counted(strays, 'row')}, {self.column!r} has a level or a missing value that"
                f" the bands were not made from. Those went to the largest band, {heaviest + 1}.",
                ExtrapolationWarning,
                stacklevel=2,
            )
            bands[bands == NO_BAND] = heaviest
        return bands.astype(np.int64) + 1
