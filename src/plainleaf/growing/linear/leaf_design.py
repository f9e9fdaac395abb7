"""The columns that equations are fitted on: standardised numbers, and indicators."""

import math
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind, Predictor, in_name_order
from plainleaf.errors import PlainleafError
from plainleaf.growing.linear.wild_values import WildValues, find_wild_values
from plainleaf.tree.line import MISSING, VALUE

MOST_LEVELS = 100  # of one factor; its rarer levels share one offset
MOST_COLUMNS = 500
MOST_CELLS = 250_000_000
_LARGEST = 1e150  # can be squared in a double


@dataclass(frozen=True, eq=False)
class LeafDesign:
    """Columns come in the order of their predictors' names, so the user's order cannot matter."""

    data: Dataset
    by_name: list[int]
    # By predictor: the level that has no column, if any. None where they cannot all be listed.
    references: list[list[int] | None]
    z: Floats  # rows by columns; a missing number is 0, its mean
    y: Floats  # standardised
    w: Floats  # at most 1
    predictor: Ints  # from here on, one entry a column
    level: Ints
    origin: Floats  # a number is origin + scale * z
    scale: Floats
    graded: Bools  # a number with over two values; any other column steps by 1
    y_origin: float
    y_scale: float
    floor: float  # where `y` stands for 0, if the response was never negative; otherwise -inf
    wild: WildValues
    stops: Floats  # in z, by column: where a slope must level off, below and then above
    is_weighted: bool


def design_of(data: Dataset, leaf_rows: int) -> LeafDesign:
    """`leaf_rows` is how many rows it takes to fill a leaf."""
    by_name = in_name_order(data.predictors)
    x = np.asfortranarray(data.x)
    plans = [_levels(predictor, x[:, j]) for j, predictor in enumerate(data.predictors)]
    columns = [(j, level) for j in by_name for level in plans[j][0]]
    _check_size(len(data), len(columns))
    wild, counted = find_wild_values(data, leaf_rows), np.ones(len(data), bool)
    for rows in wild.set_aside.values():
        counted &= ~rows
    z = np.empty((len(columns), len(data)))
    origin, scale = np.zeros(len(z)), np.ones(len(z))
    graded = np.zeros(len(z), bool)
    for column, (j, level) in enumerate(columns):
        values = x[:, j]
        if level == VALUE:
            values = values.clip(*wild.stretch[:, j])
            present = values[values == values]
            origin[column], scale[column] = _standard(present, data.predictors[j].name)
            low, high = present.min(), present.max()
            graded[column] = ((low < present) & (present < high)).any()
            if not graded[column]:
                scale[column] = high - low
            z[column] = np.where(values == values, (values - origin[column]) / scale[column], 0)
        else:
            z[column] = np.isnan(values) if level == MISSING else values == level
    y_origin, y_scale = _standard(data.y[counted], data.roles.target)
    weight = data.weight_or_ones * counted
    predictor, level_of = np.array(columns, np.int64).reshape(-1, 2).T
    return LeafDesign(
        data,
        by_name,
        [references for _, references in plans],
        np.ascontiguousarray(z.T),
        (data.y - y_origin) / y_scale,
        np.maximum(weight / weight.max(), 1 / _LARGEST),
        predictor,
        level_of,
        origin,
        scale,
        graded,
        y_origin,
        y_scale,
        floor=-y_origin / y_scale if data.y.min() >= 0 else -math.inf,
        wild=wild,
        stops=(wild.stops[:, predictor] - origin) / scale,
        is_weighted=data.weight is not None or bool(wild.set_aside),
    )


def _levels(predictor: Predictor, values: Floats) -> tuple[list[int], list[int] | None]:
    """The predictor's columns, and its levels that have none. No column is constant."""
    present = values[values == values]
    missing = [MISSING] if 0 < len(present) < len(values) else []
    if not predictor.has_levels and predictor.kind is not Kind.BOOLEAN:
        varies = len(present) and present.min() < present.max()
        return [VALUE, *missing] if varies else missing, None
    counts = np.bincount(present.astype(np.int64))
    commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    columns = sorted(commonest[:MOST_LEVELS]) + missing
    # Of two columns, one says it all. More are all kept, so that shrinking favours none.
    if len(columns) <= 2:
        return columns[1:], columns[:1]
    return columns, [] if len(commonest) <= MOST_LEVELS else None


def _standard(values: Floats, name: str) -> tuple[float, float]:
    """The mean and the standard deviation, which is 1 for a constant."""
    low, high = float(values.min()), float(values.max())
    if max(-low, high) > _LARGEST or 0 < high - low < 1 / _LARGEST:
        raise PlainleafError(
            f'{name!r} runs from {low:g} to {high:g}. leaves="linear" needs values within'
            f" {_LARGEST:g} of 0 that vary by over {1 / _LARGEST:g}: change its units."
        )
    if low == high:
        return low, 1.0
    shares = (values - low) / (high - low)
    return low + float(shares.mean()) * (high - low), float(shares.std()) * (high - low)


def _check_size(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise PlainleafError(
            f'leaves="linear" takes at most {MOST_COLUMNS:,} terms (one for each number or level),'
            f" and {MOST_CELLS:,} rows times terms. This data has {columns:,} terms and {rows:,}"
            " rows: use fewer predictors, or a sample."
        )
