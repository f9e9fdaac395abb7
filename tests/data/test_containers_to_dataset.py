import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from plainleaf.data.description import column_types
from plainleaf.data.predictors import MAX_LEVELS, Kind, Predictor
from plainleaf.data.tables import as_table
from plainleaf.data.training import evaluation_set, training_set
from plainleaf.errors import PlainleafError

NAN = np.nan
COLUMNS = {
    "n": [1, None, 3, 4],
    "g": ["b", "a", None, "only in the row left out"],
    "flag": [True, False, None, True],
    "day": [date(1970, 1, 3), None, date(1969, 12, 31), date(2000, 1, 1)],
    "at": [datetime(1970, 1, 1, 0, 0, 1), None, datetime(1970, 1, 1), datetime(1970, 1, 1)],
    "y": [1.0, 2.0, 3.0, None],
}
CONTAINERS = {
    "dict": dict,
    "rows": lambda columns: pl.DataFrame(columns).to_dicts(),
    "pandas": pd.DataFrame,
    "nullable pandas": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "arrow pandas": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas categories": lambda columns: pd.DataFrame(columns).astype({"g": "category"}),
    "polars": pl.DataFrame,
    "polars categories": lambda columns: pl.DataFrame(columns).cast({"g": pl.Categorical}),
    "lazy": pl.LazyFrame,
    "arrow": pa.table,
    "arrow reader": lambda columns: pa.table(columns).to_reader(),
    "dict of series": lambda columns: pl.DataFrame(columns).to_dict(),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_dataset(container):
    rows = training_set(CONTAINERS[container](COLUMNS), "y")
    assert rows.predictors == (
        Predictor("n"),
        Predictor("g", Kind.CATEGORICAL, ("a", "b")),
        Predictor("flag", Kind.BOOLEAN),
        Predictor("day", Kind.DATE),
        Predictor("at", Kind.DATETIME),
    )
    assert_array_equal(rows.x, [[1, 1, 1, 2, 1e6], [NAN, 0, 0, NAN, NAN], [3, NAN, NAN, -1, 0]])
    assert_array_equal(rows.y, [1, 2, 3])
    assert rows.notices == ("Left out 1 row with no value of 'y'.",)


def test_column_types_are_told():
    assert column_types(training_set(COLUMNS, "y").predictors) == [
        "Numbers: n.",
        "True or false: flag.",
        "Dates: day.",
        "Dates with times: at.",
        "Categories: g (2 levels).",
    ]


def test_floats_are_not_copied():
    x = np.random.default_rng(0).random((50_000, 4))
    assert training_set(x, x[:, 0]).x is x
    frame = pd.DataFrame(x, columns=["a", "b", "c", "y"])
    rows = training_set(frame, "y")
    assert np.shares_memory(rows.x, frame["a"].to_numpy())
    assert_array_equal(rows.x, x[:, :3])
    assert_array_equal(training_set(frame, "b").x, x[:, [0, 2, 3]])


def test_arrays_dicts_and_small_files_import_no_frame_library(saved):
    path = saved("x,y\n1,2\n3,4\n")
    script = (
        "import sys, numpy; from plainleaf.data.training import training_set;"
        "training_set(numpy.eye(2), [1, 2]); training_set({'g': ['a', None], 'y': [1, 2]}, 'y');"
        f"training_set({str(path)!r}, 'y');"
        "print({'polars', 'pandas', 'narwhals', 'openpyxl', 'charset_normalizer'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_nested_lists_keep_numbers_beside_text():
    rows = training_set([[1.5, "a"], [Decimal("2.5"), "b"]], [1, 2])
    assert rows.predictors == (Predictor("x0"), Predictor("x1", Kind.CATEGORICAL, ("a", "b")))
    assert_array_equal(rows.x, [[1.5, 0], [2.5, 1]])


def test_masked_values_are_missing():
    x = np.ma.array([[1.0], [2.0]], mask=[[False], [True]])
    assert_array_equal(training_set(x, [1, 2]).x, [[1], [NAN]])


ORDER = ["low", "mid", "high"]
ORDERED = pd.DataFrame({"s": pd.Categorical(["high", "low"], ORDER, ordered=True), "y": [1, 2]})


@pytest.mark.parametrize(
    ("data", "categorical"),
    [
        (ORDERED, None),
        (ORDERED, "s"),
        (pa.table(ORDERED), None),
        (pl.DataFrame({"s": pl.Series(["high", "low"], dtype=pl.Enum(ORDER)), "y": [1, 2]}), None),
        ({"s": ["high", "low"], "y": [1, 2]}, {"s": ORDER}),
    ],
)
def test_an_order_keeps_all_its_levels(data, categorical):
    rows = training_set(data, "y", categorical=categorical)
    assert rows.predictors == (Predictor("s", Kind.ORDERED, tuple(ORDER)),)
    assert_array_equal(rows.x, [[2], [0]])


def test_a_local_midnight_is_its_own_day():
    days = pd.Series(pd.to_datetime(["1970-01-02", "1970-01-05"])).dt.tz_localize("Europe/Berlin")
    for frame in (pd.DataFrame({"d": days}), pl.DataFrame({"d": days})):
        assert_array_equal(training_set(frame, [1, 2]).x, [[1], [4]])
    later = pd.DataFrame({"d": days + timedelta(hours=3)})
    assert (
        training_set(later, [1, 2]).x[0, 0] == datetime(1970, 1, 2, 2, tzinfo=UTC).timestamp() * 1e6
    )


def test_the_end_of_time_can_be_printed():
    rows = training_set({"t": [datetime.max, datetime(2020, 1, 1, 5)]}, [1, 2])
    assert rows.predictors[0].text(rows.x[0, 0]).startswith("9999-12-31T23:59:59")


def test_indexes_and_identifiers_are_left_out_unless_asked_for():
    data = {
        "Unnamed: 0": range(200),
        "id": [f"P{row}" for row in range(200)],
        "town": [f"T{row % 60}" for row in range(200)],
        "serial": range(200),
        "y": range(200),
    }
    rows = training_set(data, "y")
    assert [each.name for each in rows.predictors] == ["town", "serial"]
    assert "row index" in rows.notices[0] and "'id'" in rows.notices[1]
    assert len(training_set(data, "y", predictors=["id", "Unnamed: 0"]).predictors) == 2
    assert training_set(data, "y", categorical="id").predictors[0].name == "id"


def test_exposure_turns_totals_into_rates():
    data = {"x": [1, 2, 3, 4], "t": [2, 0, 0.5, 1], "w": [3, 1, 1, 0], "y": [4, 0, 1, 9]}
    rows = training_set(data, "y", weights="w", exposure="T")
    assert [each.name for each in rows.predictors] == ["x"]
    assert_array_equal([rows.y, rows.weight, rows.exposure], [[2, 2], [6, 0.5], [2, 0.5]])
    assert (rows.rows_left_out, rows.row_number(1), rows.roles.exposure) == (2, 3, "t")
    again = evaluation_set(data, rows.predictors, rows.roles)
    assert_array_equal([again.y, again.weight, again.x[:, 0]], [[2, 2], [6, 0.5], [1, 3]])


def test_a_frames_own_column_as_target_is_no_predictor():
    frame = pd.DataFrame({"x": [1, 2], "price": [3, 4]})
    rows = training_set(frame, frame["price"])
    assert (rows.predictors, rows.roles.target) == ((Predictor("x"),), "price")


def test_a_role_given_as_an_array_takes_no_columns_name():
    assert training_set({"y": [1, 2]}, [5, 6]).roles.target == "y_"


def test_numbers_held_as_text_are_categories_with_a_notice():
    rows = training_set({"x": ["1", "2", "#DIV/0!"], "y": [1, 2, 3]}, "y")
    assert "holds numbers as text, beside '#DIV/0!'" in rows.notices[0]


def test_large_integers_keep_their_digits_as_levels():
    rows = training_set({"k": [2**60, 2**60 + 1], "y": [1, 2]}, "y", categorical="k")
    assert rows.predictors[0].levels == (str(2**60), str(2**60 + 1))


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"price": [1, 2]}, {"target": "prise"}, "no target column 'prise'. Did you mean 'price'"),
        ({}, {"exclude": "z"}, "no column 'z'. Its columns are 'x' and 'y'"),
        (
            {"y": ["a", "b"]},
            {},
            "'y', row 1: 'a' is not a number, .*classification is not supported",
        ),
        ({"y": [date.min, date.max]}, {}, "holds dates"),
        ({"y": [None, NAN]}, {}, "No usable rows"),
        ({"x": [], "y": []}, {}, "no rows"),
        ({"x": [1, -np.inf]}, {}, "'x', row 2: the value is infinite"),
        ({"y": [np.inf, 1]}, {}, "'y', row 1: the value is infinite"),
        ({}, {"weights": [1, -2]}, r"'weights', row 2: the value is negative \(-2\)"),
        ({}, {"weights": [None, 1]}, "'weights', row 1: the value is missing"),
        ({}, {"weights": [0, 0]}, "weights .* are zero"),
        ({}, {"weights": [1]}, "has 1 value, but the data has 2 rows"),
        ({"t": [1, 0]}, {"exposure": "t"}, "'t', row 2: the exposure is zero, but 'y' is 4"),
        ({"t": [1, None]}, {"exposure": "t"}, "'t', row 2: the value is missing"),
        ({}, {"predictors": ["x", "y"]}, "'y' is the target"),
        ({}, {"exclude": "x"}, "No column is left"),
        ({"x": [2**60, 2**60 + 1]}, {}, "'x', row 2: 1152921504606846977 is too large"),
        ({"x": np.array([2**60, 2**60 + 1])}, {}, "too large to tell from"),
        ({"x": [[1], [2]]}, {}, "'x' holds a list in row 1"),
        ({"x": np.array([1j, 2])}, {}, "'x' holds complex128"),
        ({"x": pl.Series([b"a", None])}, {}, "'x' holds Binary"),
        ({"x": [1, 2, 3]}, {}, "'y' has 2 values, but 'x' has 3"),
        ({"x": ["a", "b"]}, {"categorical": {"x": ["a"]}}, "row 2: 'b' is not among the levels"),
        ({"x": ["a", "b"]}, {"categorical": {"x": ["a", "a", "b"]}}, "each level once"),
    ],
)
def test_bad_input_is_named(columns, options, message):
    with pytest.raises(PlainleafError, match=message):
        training_set({"x": [1, 2], "y": [3, 4]} | columns, **{"target": "y"} | options)


@pytest.mark.parametrize("order", ["C", "F"])
def test_infinity_is_found_in_a_large_array(order):
    x = np.zeros((200_000, 3), order=order)
    x[199_998, 1] = np.inf
    with pytest.raises(PlainleafError, match="'x1', row 199,999"):
        training_set(x, np.zeros(len(x)))


def test_too_many_levels_are_refused():
    x = np.arange(MAX_LEVELS + 1.0)
    with pytest.raises(PlainleafError, match="the limit is 65,000"):
        training_set({"x": x}, x, categorical="x")


@pytest.mark.parametrize("data", [3, None, [1, 2], np.ones(2), [[1, 2], [3]]])
def test_what_is_no_table_is_refused(data):
    with pytest.raises(PlainleafError):
        as_table(data)
