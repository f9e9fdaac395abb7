import json

import polars as pl
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import plainleaf
from plainleaf.cli import main

PREDICTORS = ["age", "region", "urban", "start", "value", "seen"]
FITS = {
    "squared": {"target": "y", "weights": "share", "offset": "glm"},
    "poisson": {"target": "claims", "loss": "poisson", "exposure": "years"},
    "gamma": {"target": "cost", "loss": "gamma", "offset": "glm", "weights": "share"},
}


@pytest.fixture(params=FITS)
def model(request, policies):
    return plainleaf.fit(
        policies.head(3000), predictors=PREDICTORS, max_leaves=12, **FITS[request.param]
    )


@pytest.fixture
def new_rows(policies):
    unseen = pl.when(pl.col("holder") < 20).then(pl.lit("new")).otherwise("region")
    return policies.tail(5000).with_columns(region=unseen)


def test_scores_are_those_of_every_row(stored, model, new_rows):
    ours = model.score(stored(new_rows), "glm", by="region", max_rows=1000)
    theirs = model.score(new_rows, "glm", by="region")
    assert ours.rows == theirs.rows and "random sample" in ours.notices[-1]
    for name in ("rmse", "mae", "deviance", "explained", "actual_over_expected"):
        assert_allclose(ours[name], theirs[name], 1e-7, 1e-9, err_msg=name)
    assert_allclose(model.score(stored(new_rows), "glm")["gini"], theirs["gini"])


def test_actual_against_expected_adds_up_every_row(stored, model, new_rows):
    ours = model.actual_vs_expected(stored(new_rows), max_rows=2500)
    theirs = model.actual_vs_expected(new_rows)
    for name in ("n", "actual", "expected"):
        assert_allclose(ours[name], theirs[name], 1e-10, err_msg=name)
    widths = [(own["upper"] - own["lower"]).median() for own in (ours, theirs)]
    assert widths[0] == pytest.approx(widths[1], rel=0.2)


def test_augment_gives_the_same_kind_of_frame(stored, model, new_rows):
    source = stored(new_rows)
    ours, theirs = model.augment(source), model.audit(new_rows)
    assert type(ours) is (pl.DataFrame if stored.kind in ("csv", "parquet") else type(source))
    ours = ours.toArrow() if stored.kind == "spark" else ours
    ours = ours.collect() if stored.kind == "lazy" else pl.DataFrame(ours)
    assert ours.columns[: new_rows.width] == new_rows.columns
    assert_array_equal(ours["leaf"], theirs["leaf"])
    assert_allclose(ours["prediction"], theirs["prediction"], 1e-12)


def test_the_commands_take_a_folder(policies, tmp_path):
    folder, saved = str(tmp_path / "policies"), str(tmp_path / "model.json")
    policies.select("age", "urban", "y").write_parquet(folder, partition_by="urban")

    def run(*arguments):
        result = CliRunner().invoke(main, [*arguments, "--max-rows", "1000"])
        assert result.exit_code == 0, result.output
        return result.stdout

    assert "Polars grouped all" in run(
        "fit", folder, "-t", "y", "-o", saved, "--report", f"{saved}.html"
    )
    rows = policies["y"].is_not_nan().sum()
    assert json.loads(run("score", saved, folder, "--json"))["rows"] == rows
    assert json.loads(run("drift", saved, folder, "--json"))["total"]["n"] == rows
