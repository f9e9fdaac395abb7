"""Lift, double lift and actual against expected by a column draw the scorecard's own figures."""

import numpy as np
import polars as pl
import pytest
from figure_text import svg_texts, texts, words
from portfolios import frequency_of, portfolio

import plainleaf
from plainleaf.plots.canvas import TRAINING_WARNING

NEW = portfolio(1).with_columns(glm=pl.col("years") * (1 - pl.col("age") / 100))


@pytest.fixture(scope="module")
def model():
    return frequency_of(portfolio())


def series(figure):
    return np.array([line.get_ydata() for line in figure.axes[0].lines])


def test_by_a_column_the_dots_are_claims_over_exposure(model):
    totals = NEW.with_columns(tree=model.predict(NEW)).group_by("area").sum().sort("area")
    figure = model.plot("actual", data=NEW, by="area", against="glm")
    expected = totals.select(pl.col("claims", "tree", "glm") / pl.col("years")).to_numpy().T
    np.testing.assert_allclose(series(figure)[[0, 1, 3]], expected)
    assert {"city", "town", "glm", "line", "claims per unit of years"} <= set(texts(figure))


def test_lift_and_double_lift_are_the_scorecards(model):
    card = model.score(NEW, against="glm", bins=5)
    lift = model.plot("lift", data=NEW, bins=5)
    np.testing.assert_allclose(series(lift), card.lift["actual", "expected"].to_numpy().T)
    for against, rival in ((None, "line"), ("glm", "glm")):
        figure = model.plot("double_lift", data=NEW, against=against, bins=5)
        table = card.double_lift[rival]["actual", "expected", f"expected_{rival}"]
        np.testing.assert_allclose(series(figure), table.to_numpy().T)


def test_training_rows_are_called_out(model):
    assert TRAINING_WARNING in words(model.plot("lift", data=portfolio()))
    assert TRAINING_WARNING not in words(model.plot("lift", data=NEW))


def test_under_an_offset_the_axis_is_the_target_and_not_the_correction():
    shown = words(frequency_of(NEW, offset="glm").plot("lift", data=NEW[:900]))
    assert "claims per unit of years" in shown and "correction" not in shown


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("lift", {}, "data="),
        ("actual", {"data": NEW, "bins": 3}, "by="),
        ("actual", {"data": NEW, "by": "colour"}, "colour"),
        ("double_lift", {"data": NEW, "against": ["glm", "cost"]}, "one rival"),
    ],
)
def test_bad_requests_are_refused(model, kind, options, message):
    with pytest.raises(plainleaf.PlainleafError, match=message):
        model.plot(kind, **options)


def test_the_command(model, cli, tmp_path):
    model.save(tmp_path / "model.json")
    NEW.write_csv(tmp_path / "new.csv")
    options = ["-k", "actual", "--by", "age", "--bins", 4, "--against", "glm"]
    data, output = tmp_path / "new.csv", tmp_path / "a.svg"
    cli("plot", tmp_path / "model.json", "--data", data, *options, "-o", output)
    assert {"glm", "Actual against expected, by age"} <= set(svg_texts(output))
