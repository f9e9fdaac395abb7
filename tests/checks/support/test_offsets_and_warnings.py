"""Offsets in predictions, the warnings of `predict`, and `augment`."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import mixed_table, probe_rows

import plainleaf
from plainleaf import ExtrapolationWarning, PlainleafError

COSTS = {"x": [1, 2], "glm": [100, 1000], "years": [2, 4], "cost": [200, 500]}


def rows_warned_of(model, rows):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict(rows)
    return int(str(caught[0].message).split()[1]) if caught else 0


@pytest.mark.parametrize(
    ("loss", "expected", "printed"), [("gamma", 500, "x 1.25"), ("squared", 200, "- 200")]
)
def test_every_route_corrects_the_offset(loss, expected, printed):
    model = plainleaf.fit(COSTS, "cost", "x", offset="glm", loss=loss, max_depth=0)
    rows, trace = {"x": [1], "glm": [400]}, model.explain({"x": 1, "glm": 400})
    answers = [model.predict(rows)[0], model.audit(rows)["prediction"][0], trace.prediction]
    answers.append(model.predict({"x": [1]}, offset=[400])[0])
    answers.append(plainleaf.from_rules(model.rules()).predict(rows)[0])
    assert answers == pytest.approx([expected] * 5)
    assert printed in str(model) and f"400 {printed}" in trace
    with pytest.raises(PlainleafError, match="lacks the offset column 'glm'"):
        model.predict({"x": [1]})
    with pytest.raises(PlainleafError, match="row 2"):
        model.predict({"x": [1, 1], "glm": [1, None]})


def test_an_offset_is_a_total_already_and_rates_divide_it():
    options = {"offset": "glm", "exposure": "years", "loss": "poisson", "max_depth": 0}
    model = plainleaf.fit(COSTS, "cost", "x", **options)
    assert model.predict(COSTS).sum() == pytest.approx(700)
    assert model.predict(COSTS, rates=True) == pytest.approx(model.predict(COSTS) / [2, 4])
    with pytest.raises(PlainleafError, match="0 or more"):
        model.predict(COSTS | {"glm": [1, -1]})


@pytest.mark.parametrize("seed", range(6))
def test_predict_warns_of_the_rows_that_the_audit_finds_new(seed):
    model = plainleaf.fit(mixed_table(seed), "y", max_depth=3)
    rows = probe_rows(model, seed)
    is_new = model.audit(rows)["support"].is_in(["beyond_range", "new_category", "new_missing"])
    assert rows_warned_of(model, rows) == is_new.sum() > 0
    assert rows_warned_of(model, rows.filter(~is_new)) == 0


def test_predict_warns_only_of_rows_that_no_typed_rule_covers():
    model = plainleaf.from_rules("x <= 1 -> 1\nx > 1, g = a -> 2\nx > 1, g = b -> 3")
    with pytest.warns(ExtrapolationWarning, match="2 of 4 rows.*no rule covers"):
        model.predict({"x": [None, 2, 2, 0], "g": ["a", "z", "b", "z"]})
    stated = plainleaf.from_rules("g = a -> 1\n(g != a or g is missing) -> 2")
    assert rows_warned_of(stated, {"g": ["z", None]}) == 0


def test_a_value_in_a_large_gap_raises_an_alarm():
    x = np.append(np.linspace(0, 100, 200), 999999999)
    model = plainleaf.fit({"x": x, "y": np.minimum(x, 100)}, "y", max_depth=2)
    rows = {"x": [100, 5000, 999999999]}
    assert model.audit(rows)["support"].to_list() == ["inside", "beyond_range", "inside"]
    assert "no value between 100 and 999999999" in model.explain({"x": 5000}).reason
    assert rows_warned_of(model, rows) == 1


def test_an_exposure_far_above_training_raises_an_alarm():
    model = plainleaf.fit(COSTS, "cost", "x", exposure="years", loss="poisson", max_depth=1)
    rows = {"x": [1, 1], "years": [8, 183]}
    assert model.audit(rows)["support"].to_list() == ["inside", "beyond_range"]
    assert "years = 183 is far above" in model.explain({"x": 1, "years": 183}).reason
    assert rows_warned_of(model, rows) == 1
    assert set(model.audit(rows, rates=True)["support"]) == {"inside"}


def test_augment_returns_the_users_kind_of_table():
    frame = pd.DataFrame({"x": [1, None, 3, 4], "y": [1, 2, 8, 9]}, index=list("dcba")).dropna()
    model = plainleaf.fit(frame, "y", max_depth=1)
    added = model.augment(frame)
    assert added["prediction"].to_dict() == {"d": 1, "b": 8.5, "a": 8.5}
    assert list(added) == ["x", "y", *model.audit(frame).columns] and list(frame) == ["x", "y"]
    columns = frame.to_dict("list")
    for table in (columns, pl.DataFrame(columns), pa.table(columns)):
        assert type(model.augment(table)) is type(table)
        assert np.array(model.augment(table)["leaf"]).tolist() == [1, 2, 2]
