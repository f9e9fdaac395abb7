"""The scikit-learn estimator: `plainleaf.fit`, in that library's conventions."""

from __future__ import annotations

from collections.abc import Collection
from inspect import Parameter, Signature, signature
from typing import TYPE_CHECKING, Any

import numpy as np

from plainleaf import api, prediction
from plainleaf.data.containers import ArrayTable, DictTable, Table, holds_floats, library_of
from plainleaf.data.frames import as_array_if_alike
from plainleaf.data.tables import as_table
from plainleaf.errors import PlainleafError
from plainleaf.summary import measures

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d
except ImportError as error:
    raise ImportError(
        "TreeRegressor needs scikit-learn (pip install scikit-learn); plainleaf.fit does not."
    ) from error

if TYPE_CHECKING:
    import polars as pl

    from plainleaf.arrays import Floats, Ints
    from plainleaf.data.columns import Column
    from plainleaf.model import Model


_OPTIONS = dict(list(signature(api.fit).parameters.items())[2:])  # after the data and the target
_SIGNATURE = Signature([Parameter("self", Parameter.POSITIONAL_OR_KEYWORD), *_OPTIONS.values()])


class _WrongTypeError(PlainleafError, TypeError):
    """scikit-learn expects a TypeError where plainleaf promises a PlainleafError."""


class TreeRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """An exact regression tree, with the options and defaults of `plainleaf.fit`.

    Data frames keep their names, categories and dates, and are matched by name when predicting.
    `weights`, `exposure`, `offset`, `groups` and `forward_by` name columns of X, which then follow
    their rows through any search.

    Attributes:
        model_: the fitted `plainleaf.Model`, to print, trace, save or export.
        feature_importances_: each column's share of the fall in training deviance.
        n_features_in_, feature_names_in_: the columns of X; the names only if it had some.
    """

    def __init__(self, *columns: Any, **options: Any) -> None:
        given = _SIGNATURE.bind(self, *columns, **options)
        given.apply_defaults()
        for name in _OPTIONS:
            setattr(self, name, given.arguments[name])

    # scikit-learn finds an estimator's parameters by this signature.
    __init__.__signature__ = _SIGNATURE  # type: ignore[attr-defined]

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        exposure: Any = None,
        *,
        offset: Any = None,
        groups: Any = None,
        forward_by: Any = None,
    ) -> TreeRegressor:
        """Each argument after `y` gives one value a row, or names a column of X."""
        options = {name: getattr(self, name) for name in _OPTIONS}
        roles = {"weights": sample_weight, "exposure": exposure, "offset": offset}
        for role, given in (roles | {"groups": groups, "forward_by": forward_by}).items():
            if given is not None:
                if options[role] is not None:
                    raise PlainleafError(f"Give {role} to TreeRegressor or to fit, not both.")
                options[role] = given
        table = _as_table(X)
        self.model_: Model = api.fit(table, _as_target(y), **options)
        self._columns = table.names
        self._uses_all_in_order = tuple(self.model_.predictors) == table.names
        self.n_features_in_ = len(table.names)
        self.__dict__.pop("feature_names_in_", None)
        if _has_names(X, table):
            self.feature_names_in_ = np.array(table.names, dtype=object)
        return self

    def predict(
        self, X: Any, exposure: Any = None, *, offset: Any = None, rates: bool = False
    ) -> Floats:
        """One prediction a row. It gives no warning beyond the training data: see `audit`."""
        rows = self._rows(X)
        return prediction.predict(self.model_.tree, rows, rates, exposure, offset).values

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², as for every scikit-learn regressor."""
        given = {"y": y} if sample_weight is None else {"y": y, "sample_weight": sample_weight}
        DictTable(given, _as_table(X).index)  # refuses a pandas index that differs from X's
        return float(super().score(X, y, sample_weight))

    def apply(self, X: Any) -> Ints:
        """Each row's leaf number, as `print(model_)` shows it."""
        rows = self._rows(X)
        return self.model_.apply(rows)

    def audit(
        self, X: Any, *, exposure: Any = None, offset: Any = None, rates: bool = False
    ) -> pl.DataFrame:
        """Each row's prediction, leaf, support, reason, line, lower and upper."""
        rows = self._rows(X)
        return self.model_.audit(rows, rates=rates, exposure=exposure, offset=offset)

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        gains = measures.gains_by_predictor(self.model_.tree)
        shares = dict(zip(self.model_.predictors, gains / (gains.sum() or 1), strict=True))
        return np.array([shares.get(name, 0.0) for name in self._columns])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.positive_only = self.loss != "squared"
        return tags

    def _rows(self, X: Any) -> Any:
        """X under the names that `fit` used: matched by name if both have names, else by place."""
        if not hasattr(self, "model_"):
            check_is_fitted(self)
        width = self.n_features_in_
        if self._uses_all_in_order:
            X = as_array_if_alike(X, self.model_.tree.predictors)
            if holds_floats(X) and X.shape[1:] == (width,):
                return X
        table = _as_table(X)
        is_named = hasattr(self, "feature_names_in_") and _has_names(X, table)
        if is_named or table.names == self._columns:
            return table
        if len(table.names) != width:
            raise PlainleafError(
                f"X has {len(table.names)} features, but {type(self).__name__} is expecting"
                f" {width} features as input."
            )
        return _Renamed(table, self._columns)


class _Renamed(Table):
    def __init__(self, table: Table, names: tuple[str, ...]) -> None:
        super().__init__(names, len(table))
        self._table = table

    def _column_at(self, position: int) -> Column:
        return self._table.column(self._table.names[position])


def _has_names(X: Any, table: Table) -> bool:
    """The numbers that pandas gives to unnamed columns are not names."""
    if library_of(X) == "pandas" and hasattr(X, "columns"):
        return any(isinstance(name, str) for name in X.columns)
    return not isinstance(table, ArrayTable)


def _as_table(X: Any) -> Table:
    """Bad arrays are refused in the words that scikit-learn's own checks look for."""
    table = as_table(X)
    if not isinstance(table, ArrayTable):
        return table
    cells = table.array
    if not cells.size or cells.dtype.kind == "c":
        _as_plainleaf_error(check_array, cells)
    if cells.dtype == object:
        for kind in set(map(type, cells.flat)):
            if issubclass(kind, Collection) and not issubclass(kind, str):
                raise _WrongTypeError(
                    f"X holds a {kind.__name__}, but each cell of that argument must be a string,"
                    " a number or a date."
                )
    return table


def _as_target(y: Any) -> Any:
    if y is None:
        raise PlainleafError("TreeRegressor requires y to be passed, but the target y is None.")
    if isinstance(y, str):
        raise PlainleafError(f"y must hold one number a row, such as data[{y!r}], not a name.")
    is_column = len(getattr(y, "shape", ())) == 1
    return y if is_column else _as_plainleaf_error(column_or_1d, y, warn=True)


def _as_plainleaf_error(check: Any, value: Any, **options: Any) -> Any:
    try:
        return check(value, **options)
    except ValueError as error:
        raise PlainleafError(str(error)) from error
