from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from plainleaf.data.encoding import encode, numeric_column
from plainleaf.data.predictors import NEW_LEVEL, Kind, Predictor
from plainleaf.data.tables import as_table, read
from plainleaf.data.training import evaluation_set, training_set
from plainleaf.errors import PlainleafError

NAN = np.nan
X, Z = Predictor("x"), Predictor("z")
DAY, FLAG = Predictor("d", Kind.DATE), Predictor("b", Kind.BOOLEAN)


def factor(*levels):
    return Predictor("g", Kind.CATEGORICAL, levels)


def test_columns_are_matched_by_name():
    assert_array_equal(encode({"other": [[]], "Z ": [2], "x": [1]}, [X, Z]), [[1, 2]])


def test_all_absent_columns_are_named():
    with pytest.raises(PlainleafError, match="lacks 2 columns that the model needs: 'x' and 'z'"):
        encode({"other": [1]}, [X, Z])


def test_a_column_stands_in_for_only_one_predictor():
    with pytest.raises(PlainleafError, match="needs: 'X'"):
        encode({"x": [1]}, [X, Predictor("X")])


def test_columns_not_needed_may_be_absent_or_unreadable():
    assert_array_equal(encode({"x": [1], "z": ["1,234"]}, [X, Z, DAY], {0}), [[1, NAN, NAN]])


def test_an_array_is_matched_by_position():
    array = np.array([[1.0, 2.0]])
    assert encode(array, [Z, X]) is array
    assert_array_equal(encode([[1, "b"]], [X, factor("a", "b")]), [[1, 1]])
    with pytest.raises(PlainleafError, match="has 2 columns, but the model has 1 predictor"):
        encode(array, [Predictor("x0")])
    with pytest.raises(PlainleafError, match="'z', row 1: the value is infinite"):
        encode(np.array([[1, np.inf]]), [X, Z])


def test_an_array_fitted_in_part_is_taken_whole():
    array = np.array([[1.0, 2, 3], [4, 5, 6]])
    rows = training_set(array, [0, 1], predictors=["x2", "x0"])
    assert_array_equal(encode(array, rows.predictors), rows.x)


def test_typed_text_is_one_row():
    row = {"x": "120", "d": "1970-01-03", "b": "TRUE", "g": "b", "z": ""}
    assert_array_equal(encode(row, [X, DAY, FLAG, factor("a", "b"), Z]), [[120, 2, 1, 1, NAN]])


def test_a_pandas_row_is_one_row():
    frame = pd.DataFrame({"x": [1.5], "g": ["b"]})
    assert_array_equal(encode(frame.iloc[0], [X, factor("a", "b")]), [[1.5, 1]])


def test_a_time_of_day_is_floored():
    moments = [datetime(1970, 1, 2, 23), datetime(1969, 12, 31, 1), None]
    assert_array_equal(encode({"d": moments}, [DAY]), [[1], [-1], [NAN]])


@pytest.mark.parametrize(
    ("levels", "values", "codes"),
    [
        (("3", "4"), [3, 4, 5, None], [0, 1, NEW_LEVEL, NAN]),
        (("3", "4"), [3.0, NAN], [0, NAN]),
        (("3", "4"), ["3", "4.0", "NA", "03"], [0, 1, NAN, NEW_LEVEL]),
        (("2.50", "3"), [2.5], [0]),
        (("007", "010"), [7, 10], [0, 1]),
        (("007", "010"), ["7", "007"], [NEW_LEVEL, 0]),
        (("NA", "New York"), ["new  york ", "NewYork", "NA", "None"], [1, 1, 0, NEW_LEVEL]),
        (("Zürich",), ["Zu\u0308rich"], [0]),
        (("AA", "Aa"), ["Aa", " AA"], [1, 0]),
        (("False", "True"), [True], [1]),
    ],
)
def test_levels_are_recognised(levels, values, codes):
    assert_array_equal(encode({"g": values}, [factor(*levels)])[:, 0], codes)


@pytest.mark.parametrize(
    ("predictor", "values", "message"),
    [
        (factor("AA", "Aa"), ["AA", "aa"], "row 2: 'aa' could be any of the levels 'AA' and 'Aa'"),
        (X, [1, "abc"], "row 2: 'abc' is not a number, as this column was in training"),
        (X, ["12%"], "percent sign and training had none"),
        (X, [datetime(2024, 1, 1)], "found 2024-01-01, but in training this column held numbers"),
        (DAY, [45000], "'45000' is not a date, as this column was in training"),
        (DAY, ["2024-02-30"], "is not a date"),
        (FLAG, [2], "held true or false"),
    ],
)
def test_what_does_not_fit_is_named(predictor, values, message):
    with pytest.raises(PlainleafError, match=message):
        encode({predictor.name: values}, [predictor])


@pytest.mark.parametrize(
    ("training", "options", "new", "expected"),
    [
        ("x;y\n1,5;1\n2,5;2\n", {}, "x;k\n1,234;a\n", 1.234),
        ("x;y\n1,5;1\n2,5;2\n", {}, "x;k\n1.234;a\n", 1234),
        ("x;y\n1,5;1\n2,5;2\n", {}, "x,k\n1.234,a\n", 1.234),
        ("x;y\n1,5;1\n2,5;2\n", {}, "x\n1,234\n", 1.234),
        ("x;y\n1.5;1\n2.5;2\n", {}, "x;k\n1.234;a\n", 1.234),
        ('x,y\n"1,200.5",1\n3,2\n', {}, 'x,k\n"1,234",a\n', 1234),
        ("x,y\n31/01/1970,1\n", {}, "x\n01/02/1970\n", 31),
        ("x,y\n01/31/1970,1\n", {}, "x\n01/02/1970\n", 1),
        ("x,y\n1970-01-31,1\n", {}, "x\n19700102\n", 1),
        ("x,y\n31/01/1970,1\n", {}, "x,k\n01/02/1970,12/31/2024\n", 31),
        ("x;y\n1,5;1\n2,5;2\n", {}, "x;k\n1,234;2.5\n", 1.234),
        ("x,y\n12%,1\n", {}, "x\n7%\n", 7),
        ("x,y\n12%,1\n", {"percent": "fraction"}, "x\n7%\n", 0.07),
        ("x,y\nA,1\n7,2\nB,3\n", {}, "x\n7\n", 0),
        ("x,y\n5,1\n-999,2\n", {"missing": -999}, "x\n-999.0\n", NAN),
        ("x,y\n5,1\n", {}, "x\n007\n", 7),
    ],
)
def test_a_one_row_file_is_read_as_training_was(
    saved, either_reader, training, options, new, expected
):
    rows = training_set(read(saved(training), **options), "y")
    assert_array_equal(encode(saved(new, "new.csv"), rows.predictors), [[expected]])


def test_declared_missing_marks_reach_arrays_and_the_target(saved):
    path = saved("x,y\n5,1\n-999,2\n6,-999\n")
    rows = training_set(read(path, missing=[-999]), "y")
    assert_array_equal(encode(np.array([[-999.0]]), rows.predictors), [[NAN]])
    assert_array_equal(evaluation_set(path, rows.predictors, rows.roles).y, [1, 2])


def test_a_column_that_was_empty_blocks_nothing_later(saved):
    predictors = training_set(saved("x,notes,y\n1,,2\n"), "y").predictors
    for new in ({"x": [5], "notes": ["late"]}, {"x": [5]}):
        assert_array_equal(encode(new, predictors), [[5, NAN]])


def test_exposure_at_predict_time():
    assert_array_equal(numeric_column({"t": ["1.5", "0"]}, "t", "exposure"), [1.5, 0])
    with pytest.raises(PlainleafError, match="row 2: the value is negative"):
        numeric_column({"x": [1, 2]}, [1, -1], "exposure")


def test_cells_give_the_users_text():
    table = as_table({"g": ["a", None, "z"], "n": [1, 2.5, None]})
    assert table.cells("g", [2, 1]) == ["z", None]
    assert (table.cell("n", 0), table.cell("n", 1)) == ("1", "2.5")
