"""The printed rules are the model."""

import datetime
import random

import numpy as np
import polars as pl
import pytest
from samples import mixed_table, probe_rows

import plainleaf


def check_round_trip(model, rows):
    back = plainleaf.from_rules(model.rules())
    assert back.tree.predictors == model.tree.predictors
    np.testing.assert_array_equal(back.apply(rows), model.apply(rows))
    np.testing.assert_array_equal(back.predict(rows), model.predict(rows))
    lines = model.rules().splitlines()
    random.Random(0).shuffle(lines)
    np.testing.assert_array_equal(plainleaf.from_rules(lines).predict(rows), model.predict(rows))
    return back


@pytest.mark.parametrize("seed", range(50, 90))
def test_any_fitted_tree(seed):
    table = mixed_table(seed, odd=seed % 2)
    model = plainleaf.fit(table, "y", prune="none", min_leaf=1 + seed % 5)
    rows = probe_rows(model, seed)
    again = plainleaf.from_rules(check_round_trip(model, rows).rules())
    np.testing.assert_array_equal(again.predict(rows), model.predict(rows))
    measured = plainleaf.from_rules(model.rules(), table, "y")
    assert measured.leaves()["n"].to_list() == model.leaves()["n"].to_list()
    assert measured.rss == pytest.approx(model.rss)


@pytest.mark.parametrize("seed", range(4))
def test_linear_leaves(seed):
    table = mixed_table(seed, rows=150, odd=seed % 2)
    model = plainleaf.fit(table, "y", leaves="linear", max_depth=1)
    assert any(equation.terms for equation in model.tree.leaf_model.equations)
    check_round_trip(
        model, pl.concat([probe_rows(model, seed), table.drop("y")], how="vertical_relaxed")
    )
    assert plainleaf.from_rules(model.rules(), table, "y").rss == pytest.approx(model.rss)


@pytest.mark.parametrize("loss", [{"loss": "poisson"}, {"loss": "tweedie", "power": 1.4}])
def test_loss_and_exposure(loss):
    rng = np.random.default_rng(0)
    data = {"age": rng.integers(18, 80, 200), "years": rng.uniform(0.1, 1, 200)}
    data["claims"] = rng.poisson(data["years"] * 60 / data["age"])
    model = plainleaf.fit(data, "claims", exposure="years", max_depth=2, **loss)
    assert check_round_trip(model, data).tree.loss == model.tree.loss
    assert plainleaf.from_rules(model.rules(), data).deviance == pytest.approx(model.deviance)


def test_times_and_neighbouring_doubles():
    start, ones = datetime.datetime(2024, 5, 1, 12), [np.nextafter(1, 0), 1, np.nextafter(1, 2)]
    times = [start + datetime.timedelta(microseconds=k**6) for k in range(12)]
    for column in (times, [*ones, -5e-324, 0, 5e-324, -1.7e308, 1.7e308, 0.1, 0.2, 1e22, 3]):
        model = plainleaf.fit({"t": column}, np.arange(12.0), prune="none", min_leaf=1)
        check_round_trip(model, probe_rows(model))


def test_names_and_levels_that_look_like_syntax():
    words = ["if", "Then", "all", "max", "clip", "mean", "training", "R1", "new", "also", "inf"]
    words += ["2020", "a\nb", "#", "İl", "x -> 3", "a\u2028b", "1e999", "is missing", "2024-01-01"]
    for word in words:
        for column in ([1, 2, 3, 4], [word, word, "z", "z"]):
            model = plainleaf.fit({word: column, "y": [1, 1, 5, 5]}, "y", max_depth=1)
            check_round_trip(model, probe_rows(model))


def test_levels_named_true_and_false_stay_levels():
    model = plainleaf.fit({"g": ["true", "false", "true"], "y": [1, 5, 1]}, "y", max_depth=1)
    check_round_trip(model, {"g": ["true", "false", "maybe", None]})


def test_an_array_keeps_its_unused_columns_and_a_lone_leaf_its_ranges():
    x = np.random.default_rng(0).normal(size=(60, 4))
    for depth in (0, 2):
        model = plainleaf.fit(x, x[:, 2] + 2 * (x[:, 1] > 0), max_depth=depth)
        back = check_round_trip(model, 2 * x)
        beyond = [(own.audit(2 * x)["support"] == "beyond_range") for own in (model, back)]
        assert beyond[0].any() and beyond[0].equals(beyond[1])


def test_the_reading_of_a_file_travels(tmp_path):
    (tmp_path / "rows.csv").write_text("x,y\n1,0\n2,0\n3,9\n4,9\n-999,9\n")
    model = plainleaf.fit(plainleaf.read(tmp_path / "rows.csv", missing=["-999"]), "y", max_depth=1)
    assert check_round_trip(model, {"x": [-999, 1]}).predict({"x": [-999]}).tolist() == [9]


def test_a_deep_staircase_stays_linear_and_reads_back():
    rules, low = [], {"x": "", "z": ""}
    for step in range(5000):
        name = "xz"[step % 2]
        rules.append(" and ".join([*filter(None, low.values()), f"{name} <= {step} -> {step}"]))
        low[name] = f"{name} > {step}"
    model = plainleaf.from_rules([*rules, " and ".join(low.values()) + " -> -1"])
    assert model.tree.splits.depth.max() == 5000
    text = model.rules()
    assert len(text) < 60 * 5000
    rows = probe_rows(model)
    np.testing.assert_array_equal(plainleaf.from_rules(text).apply(rows), model.apply(rows))
