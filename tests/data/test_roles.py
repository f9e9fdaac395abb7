from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from plainleaf.data.augmenting import with_columns
from plainleaf.data.encoding import encode, numeric_column
from plainleaf.data.training import evaluation_set, training_set
from plainleaf.errors import PlainleafError

DATA = {
    "x": [1, 2, 3, 4],
    "glm": [-1.5, None, 2, 3],
    "firm": [10, None, 9, 10],
    "day": [date(1970, 1, 3), None, date(1970, 1, 2), date(1970, 1, 9)],
    "y": [1, None, 3, 4],
}
ROLES = {"offset": "glm", "groups": "firm", "forward_by": "day"}


def names(rows):
    return [each.name for each in rows.predictors]


@pytest.mark.parametrize("route", ["dict", "pandas", "file", "series"])
def test_offset_groups_and_time_go_with_their_rows(saved, route):
    frame = pd.DataFrame(DATA)
    data = {"dict": DATA, "file": saved(frame.to_csv(index=False))}.get(route, frame)
    roles = {role: frame[name] for role, name in ROLES.items()} if route == "series" else ROLES
    rows = training_set(data, "y", **roles)
    assert names(rows) == ["x"]
    for each in (rows, evaluation_set(data, rows.predictors, rows.roles)):
        assert_array_equal([each.y, each.offset, each.groups], [[1, 3, 4], [-1.5, 2, 3], [1, 0, 1]])
        assert_array_equal(each.time.argsort(), [1, 0, 2])
    part = rows.take(np.array([2, 1]))
    assert_array_equal([part.offset, part.groups, part.time], [[3, 2], [1, 0], rows.time[[2, 1]]])


def test_only_the_offset_is_needed_later():
    rows = training_set(DATA, "y", predictors=["day", "x"], **ROLES)
    assert names(rows) == ["day", "x"]
    later = evaluation_set({"x": 1, "glm": 2, "y": 3}, rows.predictors[1:], rows.roles)
    assert (later.groups, later.time, later.offset[0]) == (None, None, 2)
    with pytest.raises(PlainleafError, match="no offset column 'glm'"):
        evaluation_set({"x": 1, "y": 3}, rows.predictors[1:], rows.roles)
    with pytest.raises(PlainleafError, match="'glm', row 2: the value is missing"):
        numeric_column(DATA, "glm", "offset")


def test_time_from_categories_or_text():
    data = {"x": [1, 2], "q": ["late", "early"], "d": ["2024-02-01", "2024-01-01"], "y": [1, 2]}
    ordered = training_set(data, "y", forward_by="q", categorical={"q": ["early", "late"]})
    assert_array_equal(ordered.time, [1, 0])
    assert evaluation_set(data, ordered.predictors, ordered.roles).time is None
    assert np.diff(training_set(data, "y", forward_by="d").time) < 0
    with pytest.raises(PlainleafError, match="numbers, dates or ordered categories"):
        training_set(data, "y", forward_by="q")


@pytest.mark.parametrize("role", ROLES)
def test_a_role_may_not_be_missing_or_the_target(role):
    with pytest.raises(PlainleafError, match=r"row 2: the \w+ is missing"):
        training_set(DATA | {"y": [1, 2, 3, 4]}, "y", **{role: ROLES[role]})
    with pytest.raises(PlainleafError, match="cannot be both"):
        training_set(DATA, "y", **{role: "y"})


def test_claims_without_exposure_are_left_out_on_request():
    data = {"x": [1, 2, 3, 4], "t": [0, 0, 0, 2], "y": [1000, 0, 500, 4]}
    with pytest.raises(PlainleafError, match=r'2 such rows.*no_exposure="leave_out"'):
        training_set(data, "y", exposure="t")
    rows = training_set(data, "y", exposure="t", no_exposure="leave_out")
    assert (rows.y.tolist(), rows.rows_left_out) == ([2], 3)
    assert rows.notices[1] == "Left out 2 rows with zero exposure, where 'y' adds up to 1,500."
    assert evaluation_set(data, rows.predictors, rows.roles).notices == rows.notices


@pytest.mark.parametrize("target", [pd.Series([1, 2], name="cost"), pl.Series("cost", [1, 2])])
def test_a_series_keeps_its_name(target):
    assert training_set({"x": [1, 2]}, target).roles.target == "cost"


def test_a_text_target_hears_about_classification():
    with pytest.raises(PlainleafError, match="classification is not supported"):
        training_set({"x": [1, 2], "y": ["yes", "no"]}, "y")


@pytest.mark.parametrize("role", ["target", "weights", "exposure", "offset", "groups"])
def test_a_series_in_another_order_is_refused(role):
    frame = pd.DataFrame({"x": [1, 2, 3], "y": [4, 5, 6]})
    series = pd.Series([1, 2, 3], index=[2, 0, 1])
    with pytest.raises(PlainleafError, match=f"index of '{role}' differs"):
        training_set(frame, **{"target": "y", role: series})
    with pytest.raises(PlainleafError, match="index of 'y' differs"):
        training_set({"x": frame["x"], "y": series}, "y")
    filtered = frame.set_axis([9, 4, 7])
    assert len(training_set(filtered, **{"target": "y", role: series.reset_index(drop=True)})) == 3


def test_predictors_keep_the_order_given():
    frame = pd.DataFrame({"a": [1.0, 2], "b": [3.0, 4], "y": [5, 6]})
    rows = training_set(frame, "y", predictors=["b", "a"])
    assert_array_equal(rows.x, [[3, 1], [4, 2]])
    array = frame[["a", "b"]].to_numpy()
    rows = training_set(array, [5, 6], predictors=["x1", "x0"])
    assert_array_equal(encode(array, rows.predictors), rows.x)


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_columns_are_added_to_the_same_kind_of_table(kind):
    data = kind({"Leaf": ["a", "b"]})
    result = with_columns(data, pl.DataFrame({"leaf": [4, 5]}))
    assert type(result) is type(data)
    assert_array_equal(numeric_column(result, "plainleaf_leaf", "target"), [4, 5])


def test_added_columns_keep_the_index_and_the_numbers(saved):
    added = pl.DataFrame({"p": [4, 5]})
    frame = pd.DataFrame({"x": [1, 2]}, index=[7, 3])
    assert with_columns(frame, added).to_dict() == {"x": {7: 1, 3: 2}, "p": {7: 4, 3: 5}}
    assert list(frame) == ["x"]
    assert with_columns(saved("x;k\n1,5;007\n;8\n"), added).rows() == [
        (1.5, "007", 4),
        (None, "8", 5),
    ]
    assert with_columns(np.eye(2), added).columns == ["x0", "x1", "p"]
