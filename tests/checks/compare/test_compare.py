import json
import pickle

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from samples import mixed_table

import plainleaf
from plainleaf.checks.compare import backtest as back_test

X = np.arange(200.0)
Z, NOISE = np.random.default_rng(0).normal(size=(2, 200))
STRAIGHT = {"x": X, "z": Z, "y": X / 10 + NOISE}


@pytest.fixture(scope="module")
def straight():
    return plainleaf.compare(STRAIGHT, "y")


def score(result, test, model):
    return result.table.filter(test=test, model=model).row(0, named=True)


def test_a_steady_slope_favours_the_line(straight):
    assert straight["predictor"].drop_nulls().unique().to_list() == ["x"]
    for edge, sign in (("top", -1), ("bottom", 1)):
        tree = score(straight, edge, "tree")
        assert (tree["verdict"], tree["held_up"], np.sign(tree["bias"])) == ("worse", False, sign)
    assert str(straight).count("The line and linear leaves held up.") == 2
    assert "does not prove what lies beyond" in straight


def test_a_plateau_favours_the_tree():
    result = plainleaf.compare({"x": X, "y": 5 * (X > 100) + NOISE / 5}, "y")
    assert [score(result, "top", model)["held_up"] for model in ("tree", "line")] == [True, False]


def test_a_surprise_at_the_edge_is_a_failure_of_all():
    result = plainleaf.compare({"x": X, "y": np.where(X < 160, X, 0) + NOISE}, "y")
    assert not result.table.filter(test="top")["held_up"].any()
    assert "None held up" in result


@pytest.mark.filterwarnings("ignore::plainleaf.errors.ExtrapolationWarning")
def test_edge_scores_agree_with_fitting_by_hand():
    w, y, top = np.exp(Z / 2), STRAIGHT["y"], X > 159
    result = plainleaf.compare(STRAIGHT, "y", weights=w, folds=5)
    terms = sm.add_constant(np.column_stack([X, Z]))
    rows = pl.DataFrame(STRAIGHT)
    predictions = {"line": sm.WLS(y[~top], terms[~top], w[~top]).fit().predict(terms[top])}
    for model, leaves in (("tree", "constant"), ("linear leaves", "linear")):
        fitted = plainleaf.fit(rows.filter(~top), "y", weights=w[~top], folds=5, leaves=leaves)
        predictions[model] = fitted.predict(rows.filter(top))
    for model, predicted in predictions.items():
        own = score(result, "top", model)
        assert (own["held_out"], own["rows"]) == ("> 159", 40)
        errors = predicted - y[top]
        assert own["error"] ** 2 == pytest.approx(np.average(errors**2, weights=w[top]))
        assert own["bias"] == pytest.approx(np.average(errors, weights=w[top]))


def test_leave_one_out_agrees_with_the_press_residuals():
    x, y = X[:12], STRAIGHT["y"][:12]
    squares = sm.OLS(y, sm.add_constant(x)).fit().get_influence().resid_press ** 2
    own = score(plainleaf.compare({"x": x, "y": y}, "y", folds=12), "cross-validation", "line")
    assert own["error"] == pytest.approx(np.sqrt(squares.mean()))
    assert own["se"] == pytest.approx(squares.std(ddof=1) / np.sqrt(12) / (2 * own["error"]))


def test_counts_are_scored_by_deviance_against_a_glm():
    years = np.exp(Z / 3)
    claims, top = np.random.default_rng(1).poisson(years * np.exp(X / 80)), X > 159
    result = plainleaf.compare({"x": X, "y": claims}, "y", loss="poisson", exposure=years)
    family, terms = sm.families.Poisson(), sm.add_constant(X)
    glm = sm.GLM(claims[~top], terms[~top], family, exposure=years[~top]).fit()
    deviance = family.deviance(claims[top], glm.predict(terms[top], exposure=years[top]))
    assert score(result, "top", "line")["error"] == pytest.approx(deviance / years[top].sum())
    assert set(result["model"]) == {"tree", "line"}
    assert "Linear leaves do not apply" in result


def test_claims_that_all_lie_in_the_edge_leave_nothing_to_fit():
    result = plainleaf.compare({"x": X, "y": (X > 170) * 1}, "y", loss="poisson")
    assert set(result.table.filter(test="top")["verdict"]) == {"not fitted"}
    assert "At the top of x, no model could be fitted." in result


def test_it_reads_like_a_table(straight):
    assert len(straight) == len(straight["error"]) == straight.table.height == 9
    assert (straight.metric, straight["folds"]) == ("RMSE", 10)
    assert "<table>" in straight._repr_html_()
    assert str(pickle.loads(pickle.dumps(straight))) == str(straight)


def test_a_sample_is_stated_and_does_not_depend_on_order(monkeypatch):
    monkeypatch.setattr(back_test, "SAMPLE_ROWS", 120)
    data = mixed_table(2, 200)
    result = plainleaf.compare(data, "y")
    assert "sample of 120 of the 200 rows" in result
    assert str(result) == str(plainleaf.compare(data.reverse().select(data.columns[::-1]), "y"))


def test_what_cannot_be_done_is_said():
    assert "No edge could be tested" in plainleaf.compare({"g": list("aabb"), "y": X[:4]}, "y")
    wide = plainleaf.compare(np.random.default_rng(0).normal(size=(8, 501)), X[:8], folds=2)
    assert set(wide.not_fitted) == {"line", "linear leaves"}
    assert "Linear leaves could not be fitted" in wide
    with pytest.raises(plainleaf.PlainleafError, match="at least 3 rows"):
        plainleaf.compare({"x": [1, 2], "y": [1, 2]}, "y")


def test_the_command(cli, straight, tmp_path):
    pl.DataFrame(STRAIGHT).write_csv(path := tmp_path / "rows.csv")
    assert cli("compare", path, "--target", "y").stdout == f"{straight}\n"
    assert json.loads(cli("compare", path, "-t", "y", "--json").stdout) == straight.to_dict()
    assert "nope" in cli("compare", path, "--target", "nope", code=2).stderr
