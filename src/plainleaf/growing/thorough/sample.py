"""The rows that one search looks at: binned, in standard units, and in a shuffled order."""

from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Floats, Ints, UInt8s
from plainleaf.data.dataset import Dataset
from plainleaf.growing.thorough.bins import Bins
from plainleaf.growing.thorough.state import Columns
from plainleaf.tree.losses import Loss
from plainleaf.tree.options import Options

_LEVELS = 24  # of a factor, the commonest that get an indicator
_LEVEL_STEP = 1.4  # two levels are then as far apart as the two values of a balanced flag


@dataclass(frozen=True, eq=False)
class Sample:
    data: Dataset
    loss: Loss
    bins: list[Bins]  # by column
    columns: Columns
    codes: UInt8s  # columns by rows
    y: Floats  # with a mean of 0 and a variance of 1; under a log link, with a mean of 1
    w: Floats  # with a mean of 1

    @staticmethod
    def of(data: Dataset, bins: list[Bins], options: Options) -> "Sample":
        loss, monotone = options.fitted_loss, options.monotone or {}
        columns = Columns(
            np.array([own.count for own in bins], np.int32),
            np.array([own.of_level is not None for own in bins]),
            np.array([monotone.get(data.predictors[own.predictor].name, 0) for own in bins], float),
        )
        codes = np.array([own.codes(data.x[:, own.predictor]) for own in bins])
        w = data.weight_or_ones / data.weight_or_ones.max()
        w /= w.mean()
        y = data.y / (np.abs(data.y).max() or 1)
        if loss.is_squared:
            y -= np.average(y, weights=w)
            y /= np.sqrt(np.average(y * y, weights=w)) or 1
        else:
            y /= np.average(y, weights=w) or 1
        return Sample(data, loss, bins, columns, codes, y, w)

    def __len__(self) -> int:
        return len(self.y)

    def error(self, predicted: Floats, rows: Ints | slice = slice(None)) -> float:
        """The mean deviance of predictions for these rows."""
        return float(np.average(self.loss.deviances(self.y[rows], predicted), weights=self.w[rows]))

    def as_numbers(self, codes: UInt8s, column: int, by_rank: bool = False) -> Floats:
        """Rows by terms: a bin's typical value or rank in standard units, or level indicators."""
        bins, seen = self.bins[column], self.codes[column]
        counts = np.bincount(seen, minlength=bins.count + 1)
        if bins.of_level is not None:
            common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _LEVELS)]
            return np.where(codes[column][:, None] == common, _LEVEL_STEP, 0.0)
        middles = np.cumsum(counts[:-1]) - counts[:-1] / 2
        typical = middles
        if not by_rank:
            values = np.nan_to_num(np.sort(self.data.x[:, bins.predictor]))
            typical = values[np.minimum(middles.astype(int), len(values) - 1)]
            typical = typical / (np.abs(typical).max() or 1)
        share = counts[:-1] / max(counts[:-1].sum(), 1)
        typical = typical - share @ typical
        table = np.append(typical / (np.sqrt(share @ typical**2) or 1), 0)[:, None]
        if counts[-1]:
            table = np.column_stack([table, (np.arange(len(counts)) == bins.count) * _LEVEL_STEP])
        return np.asarray(table[codes[column]])
