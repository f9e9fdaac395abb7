"""The categorical columns and splits that scikit-learn's trees have from version 1.10."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from plainleaf.arrays import Array, Bools, Ints
from plainleaf.data.columns import from_array
from plainleaf.data.predictors import MAX_LEVELS
from plainleaf.errors import PlainleafError
from plainleaf.tree.splits import Splits, starts

_BY_BITS, _BY_HASH = 1, 2  # the values of tree_.split_kind


@dataclass(frozen=True, eq=False)
class Categories:
    """One column's levels in plainleaf's order, and the code that scikit-learn gave to each."""

    levels: tuple[str, ...]
    codes: Ints
    none_code: int | None  # to scikit-learn, only NaN is missing and None is one more category


def categories_by_column(estimator: Any, names: list[str]) -> dict[int, Categories]:
    if getattr(estimator, "is_categorical_", None) is None:
        return {}
    if estimator._categorical_encoder is None:
        raise PlainleafError(
            "This tree was fitted on categories that its ensemble had turned into codes, so the "
            "names of the levels are not known. Fit a DecisionTreeRegressor on its own instead."
        )
    positions = np.flatnonzero(estimator.is_categorical_).tolist()
    found = zip(positions, estimator._categorical_encoder.categories_, strict=True)
    return {position: _categories(names[position], values) for position, values in found}


def _categories(name: str, values: Array) -> Categories:
    texts = from_array(name, values).labelled().texts()
    present = sorted((text, code) for code, text in enumerate(texts) if text is not None)
    if len(present) > MAX_LEVELS:
        raise PlainleafError(
            f"Column {name!r} has {len(present):,} levels, and plainleaf takes {MAX_LEVELS:,}."
        )
    if len(texts) - len(present) > 1:
        raise PlainleafError(
            f"Column {name!r} held both None and NaN. scikit-learn tells them apart, but to "
            "plainleaf both are missing. Replace one with the other, and fit the tree again."
        )
    none_code = next((code for code, value in enumerate(values) if value is None), None)
    codes = np.array([code for _, code in present], np.int64)
    return Categories(tuple(text for text, _ in present), codes, none_code)


def with_levels(
    splits: Splits, source: Any, order: Ints, categories: dict[int, Categories]
) -> Splits:
    """`splits`, with the side of each level that can reach a categorical node.

    A new level takes the fallback, which is where scikit-learn sends NaN.
    """
    kinds, bits = source.split_kind[order], source._left_cat_bitset[order]
    missing_left, missing_seen = splits.missing_left.copy(), splits.missing_seen.copy()
    codes, sides = [np.zeros(0, np.int32)] * len(splits), [np.zeros(0, bool)] * len(splits)
    waiting = [{j: np.arange(len(own.levels), dtype=np.int32) for j, own in categories.items()}]
    for node, tested in enumerate(splits.predictor.tolist()):
        left = right = waiting.pop()  # by column, the levels that reach this node
        if tested in categories:
            column, codes[node] = categories[tested], left[tested]
            sides[node] = _goes_left(kinds[node], bits[node], column.codes[codes[node]])
            left = {**left, tested: codes[node][sides[node]]}
            right = {**right, tested: codes[node][~sides[node]]}
            if column.none_code is not None:
                (missing_left[node],) = _goes_left(
                    kinds[node], bits[node], np.array([column.none_code])
                )
                missing_seen[node] = True
        if not splits.is_leaf[node]:
            waiting += [right, left]
    return replace(
        splits,
        cut=np.where(np.isin(splits.predictor, list(categories)), np.nan, splits.cut),
        missing_left=missing_left,
        missing_seen=missing_seen,
        level_start=starts([len(own) for own in codes]),
        level_code=np.concatenate(codes),
        level_left=np.concatenate(sides),
    )


def _goes_left(kind: int, bits: Array, codes: Ints) -> Bools:
    if kind == _BY_BITS:
        return np.asarray(bits[codes // 32] >> (codes % 32) & 1, bool)
    if kind == _BY_HASH:  # a random split: a coin is tossed for each level, from a stored seed
        from sklearn.tree._utils import _py_mix_uint32

        return np.array([_py_mix_uint32(int(bits[0]) ^ code) & 1 for code in codes.tolist()], bool)
    raise PlainleafError("This scikit-learn tree has a kind of split that plainleaf does not know.")
