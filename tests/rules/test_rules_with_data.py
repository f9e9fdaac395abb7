"""Typed rules, measured on data."""

import numpy as np
import pytest

from plainleaf import PlainleafError, from_rules
from plainleaf.errors import PlainleafWarning

DATA = {"x": [1, 2, 3, 4], "y": [10, 20, 22, 27]}


def test_a_stated_value_predicts_and_the_mean_is_shown_beside_it():
    model = from_rules("x <= 1 -> 12\nx > 1", DATA, "y")
    assert model.leaves().select("value", "mean", "rss").rows() == [(12, 10, 4), (23, 23, 26)]


def test_silence_goes_to_the_heavier_child():
    missing = {"x": [None]}
    assert from_rules("x <= 1\nx > 1", DATA, "y").apply(missing).tolist() == [2]
    assert from_rules("x <= 1\nx > 1", DATA, "y", weights=[9, 1, 1, 1]).apply(missing)[0] == 1
    assert from_rules("x <= 1 -> mean(1)\nx > 1 -> mean(2, 3)").apply(missing).tolist() == [2]
    assert from_rules("x <= 1 [also x is missing]\nx > 1", DATA, "y").apply(missing)[0] == 1


def test_rows_that_fall_back_count_further_down():
    data = {"x": [0, 1, 1, None, None], "z": [0, 0, None, 5, 5], "y": [1, 2, 3, 4, 5]}
    model = from_rules("x <= 0\nx > 0 and z <= 1\nx > 0 and z > 1", data, "y")
    assert model.apply(data).tolist() == [1, 2, 3, 3, 3]


def test_empty_leaves_and_unnamed_levels_are_reported():
    with pytest.warns(PlainleafWarning, match=r"reaches leaf 2 \(line 1\)"):
        from_rules("x > 9\nx <= 9", DATA, "y")
    data = {"g": ["a", "B", "B", "c"], "y": [1, 5, 6, 7]}
    with pytest.warns(PlainleafWarning, match="No rule names these levels of 'g': 'c'"):
        assert from_rules("g = a\ng = b", data, "y").leaves()["value"].to_list() == [1, 6]


def test_the_target_is_guessed_only_where_there_is_one_reading():
    data = {"x": [1, 2], "price": [3, 4]}
    with pytest.warns(PlainleafWarning, match="'price' is taken"):
        assert from_rules("x <= 1\nx > 1", data).predict(data).tolist() == [3, 4]
    with pytest.raises(PlainleafError, match=r"--target.*'price' and 'cost'"):
        from_rules("x <= 1\nx > 1", data | {"cost": [5, 6]})
    model = from_rules("x <= 1\nx > 1\ntarget: cost", data | {"cost": [5, 6]})
    assert model.predict({"x": [2]}).tolist() == [6]


def test_arrays_are_matched_by_position():
    x = np.array([[9.0, 0, 7], [0, 9, 7]])
    assert from_rules("x0 <= 1\nx0 > 1", x, [5, 6]).predict(x).tolist() == [5, 6]
    model = from_rules("x1 <= 1 -> 1\nx1 > 1, x0 <= 1 -> 2\nx1 > 1, x0 > 1 -> 3")
    assert model.predict(x[:, :2]).tolist() == [1, 2]


def test_data_that_does_not_suit_the_rules_is_refused():
    with pytest.raises(PlainleafError, match="no column 'w'"):
        from_rules("w <= 1\nw > 1", DATA, "y")
    with pytest.raises(PlainleafError, match="cannot also be a predictor"):
        from_rules("y <= 1\ny > 1", DATA, "y")
    with pytest.raises(PlainleafError, match="not a number"):
        from_rules("x <= 1\nx > 1", {"x": ["a", "b"], "y": [1, 2]}, "y")


def test_one_leaf_needs_no_predictor():
    model = from_rules("all", DATA, "y")
    assert model.predict(DATA).tolist() == [19.75] * 4
    assert model.worked(DATA).rss == model.rss == 152.75
