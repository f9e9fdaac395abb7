"""A pandas, Polars or Arrow column as one of ours. No library is imported before its data arrives.

Each library is asked directly for its category codes. A neutral layer such as narwhals offers
none, and building them again from the labels takes about twenty times as long.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from plainleaf.arrays import Array
from plainleaf.data.columns import (
    Column,
    Labels,
    Origin,
    Values,
    from_array,
    from_objects,
    text_of,
    unsupported,
)

if TYPE_CHECKING:
    import polars as pl


def nameless(series: "pl.Series") -> "pl.Series":
    """Polars takes some names, such as "*" and "^a$", for patterns, even in a series' methods."""
    return series.alias("")


def polars_labels(series: "pl.Series", origin: Origin) -> Labels:
    import polars as pl

    series = nameless(series)
    if isinstance(series.dtype, pl.Categorical):
        return _labels_in_use(series, origin)
    distinct = series.unique(maintain_order=True).drop_nulls()
    return Labels(_codes(series.cast(pl.Enum(distinct))), distinct.to_list(), origin)


def _labels_in_use(series: "pl.Series", origin: Origin) -> Labels:
    """Categorical columns all share one list of labels, so each code is read off a row."""
    codes = _codes(series)
    row_of_code = np.full(int(codes.max(initial=0)) + 2, -1)  # the last is for missing values
    rows = np.arange(0, len(codes), 1 + len(codes) // 2048)  # a sample usually has them all
    while True:
        row_of_code[codes[rows]], row_of_code[-1] = rows, -1
        present = np.flatnonzero(row_of_code >= 0)
        position = np.full(len(row_of_code), -2, np.int32)
        position[present], position[-1] = np.arange(len(present)), -1
        positions = position.take(codes)
        if positions.min(initial=0) > -2:
            return Labels(positions, series[row_of_code[present]].to_list(), origin)
        rows = np.flatnonzero(positions == -2)


def _codes(series: "pl.Series") -> Array:
    import polars as pl

    codes = series.to_physical()
    return (codes.cast(pl.Int32).fill_null(-1) if codes.has_nulls() else codes).to_numpy()


def _categories(codes: Array, levels: list[Any], ordered: bool) -> Labels:
    labels = [str(text_of(level)) for level in levels]
    origin = Origin.ORDERED if ordered else Origin.CATEGORIES
    return Labels(codes, labels, origin)


def _in_time_zone(utc: Column, local: Column) -> Values:
    assert isinstance(utc, Values) and isinstance(local, Values)
    return replace(utc, wall_clock=local.floats)


def _from_pandas(name: str, series: Any) -> Column:
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return from_array(name, series.to_numpy())
    if isinstance(dtype, pd.CategoricalDtype):
        return _categories(series.values.codes, dtype.categories.tolist(), dtype.ordered)
    series = pd.Series(series)
    if isinstance(dtype, pd.StringDtype):
        codes, distinct = series.factorize()
        return Labels(codes, distinct.tolist(), Origin.TEXT)
    if isinstance(dtype, pd.ArrowDtype):
        return _from_arrow(name, series.array.__arrow_array__())
    if isinstance(dtype, pd.DatetimeTZDtype):
        utc, local = series.dt.tz_convert(None), series.dt.tz_localize(None)
        return _in_time_zone(_from_pandas(name, utc), _from_pandas(name, local))
    if isinstance(dtype, pd.PeriodDtype):
        return _from_pandas(name, series.dt.to_timestamp())
    if hasattr(dtype, "numpy_dtype"):  # nullable numbers and booleans
        filled = series.to_numpy(dtype=dtype.numpy_dtype, na_value=0)
        return from_array(name, filled, series.isna().to_numpy())
    return from_objects(name, series.tolist())


def from_polars(name: str, series: "pl.Series") -> Column:
    import polars as pl

    series, dtype = nameless(series), series.dtype
    if dtype.is_float() or dtype in (pl.Null, pl.Decimal):
        return Values(series.cast(pl.Float64).to_numpy())
    if dtype in (pl.Object, pl.Int128, pl.UInt128):
        return from_objects(name, series.to_list())
    if dtype.is_integer() or dtype == pl.Boolean:
        missing = series.is_null().to_numpy() if series.has_nulls() else None
        return from_array(name, series.fill_null(strategy="zero").to_numpy(), missing)
    if isinstance(dtype, pl.Enum):
        return _categories(_codes(series), dtype.categories.to_list(), ordered=True)
    if dtype in (pl.String, pl.Categorical):
        return polars_labels(series, Origin.TEXT if dtype == pl.String else Origin.CATEGORIES)
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        local = series.dt.replace_time_zone(None)
        return _in_time_zone(from_array(name, series.to_numpy()), from_polars(name, local))
    if dtype in (pl.Time, pl.Duration):
        return from_array(name, series.cast(pl.Duration("us")).to_numpy())
    if dtype in (pl.Date, pl.Datetime):
        return from_array(name, series.to_numpy())
    raise unsupported(name, f"{dtype} values")


def _from_arrow(name: str, array: Any) -> Column:
    if hasattr(array.type, "ordered"):  # Polars would drop a dictionary's order
        whole = array.combine_chunks() if hasattr(array, "chunks") else array
        codes = whole.indices.cast("int32").fill_null(-1).to_numpy()
        return _categories(codes, whole.dictionary.to_pylist(), array.type.ordered)
    import polars as pl

    return from_polars(name, pl.Series(array))


CONVERTERS = {"pandas": _from_pandas, "polars": from_polars, "pyarrow": _from_arrow}
