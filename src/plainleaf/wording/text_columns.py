"""Text for many rows at once. Python writes each distinct piece, and Polars does the rest."""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from plainleaf.arrays import Array, Floats, Ints
from plainleaf.data.predictors import Kind, Predictor

Text = pl.Series | str | None  # one entry a row, or the same for all; None adds nothing


def value_texts(predictor: Predictor, values: Floats) -> pl.Series:
    """`Predictor.text` for a whole column."""
    if predictor.kind is Kind.NUMERIC:
        return _numbers(pl.Series(values + 0.0))
    distinct, which = np.unique(values, return_inverse=True)
    return strings(map(predictor.text, distinct.tolist())).gather(which)


def statistic_texts(values: Floats, digits: int = 4) -> pl.Series:
    """`numbers.rounded` for a column of positive figures."""
    shift = 10.0 ** np.clip(digits - 1 - np.floor(np.log10(np.fmax(values, 1e-300))), 0, 300)
    return _numbers(pl.Series(np.rint(values * shift) / shift))


def _numbers(values: pl.Series) -> pl.Series:
    return values.cast(pl.String).str.strip_suffix(".0")


def strings(texts: Iterable[str]) -> pl.Series:
    return pl.Series(list(texts), dtype=pl.String)


def joined(*parts: Text) -> pl.Series:
    columns = [pl.lit(part) for part in parts if part is not None]
    return pl.select(pl.concat_str(columns, ignore_nulls=True)).to_series()


def distinct_keys(keys: Array) -> tuple[Array, Array]:
    """As np.unique with its inverse, but without sorting where the keys are small numbers."""
    if keys.max(initial=0) > 4 * len(keys) + 1000:
        return np.unique(keys, return_inverse=True)
    occurs = np.bincount(keys) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1).take(keys)


def for_each(keys: Array, text_of: Callable[[int], str]) -> pl.Series:
    distinct, which = distinct_keys(keys.astype(np.int64))
    return strings(map(text_of, distinct.tolist())).gather(which)


def groups(rows: Ints, keys: Array) -> list[tuple[int, Ints]]:
    """The rows, by their keys."""
    own = keys[rows]
    order = np.argsort(own, kind="stable")
    pieces = np.split(rows[order], np.flatnonzero(np.diff(own[order])) + 1)
    return [(int(keys[group[0]]), group) for group in pieces if len(group)]


def by_group(keys: Array, text_of: Callable[[int, Ints], pl.Series]) -> pl.Series:
    """Text made for each key's positions together, put back in order. A negative key gives null."""
    texts, position = [pl.Series([None], dtype=pl.String)], np.zeros(len(keys), np.uint32)
    written = 1
    for key, among in groups(np.flatnonzero(keys >= 0), keys):
        texts.append(text_of(key, among))
        position[among] = np.arange(written, written := written + len(among))
    return pl.concat(texts).rechunk().gather(position)
