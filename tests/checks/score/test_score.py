"""The scorecard against scikit-learn, statsmodels and the jackknife."""

import json

import numpy as np
import polars as pl
import pytest
from portfolios import frequency_of, portfolio
from scipy import stats
from sklearn import metrics

import plainleaf
from plainleaf import PlainleafError
from plainleaf.checks.score.bin_means import bin_means
from plainleaf.checks.score.scores import Actuals, estimates, paired_difference
from plainleaf.tree.losses import Loss

COLUMNS = ["model", "rmse", "mae", "deviance", "explained", "gini", "actual_over_expected"]


@pytest.fixture(scope="module")
def held_out():
    rows = portfolio(1, rows=600)
    return rows.with_columns(glm=pl.col("years") * (1.2 - pl.col("age") / 70))


@pytest.fixture(scope="module")
def model():
    return frequency_of(portfolio())


def lorenz_gini(y, predicted, weight):
    steps = np.unique(predicted)
    across = [0, *(weight[predicted <= step].sum() / weight.sum() for step in steps)]
    up = [0, *((weight * y)[predicted <= step].sum() / (weight @ y) for step in steps)]
    return 1 - 2 * metrics.auc(across, up)


@pytest.mark.parametrize(
    ("target", "options", "power"),
    [
        ("cost", {}, 0),
        ("cost", {"weights": "years"}, 0),
        ("claims", {"loss": "poisson", "exposure": "years"}, 1),
        ("paid", {"loss": "gamma"}, 2),
        ("cost", {"loss": "tweedie", "power": 1.4, "exposure": "years", "cap": 3000}, 1.4),
    ],
)
def test_figures_agree_with_scikit_learn(held_out, target, options, power):
    table = held_out.with_columns(paid=pl.col("cost") + 10)
    train, test = table[:300], table[300:]
    model = plainleaf.fit(train, target, ["age", "area"], max_leaves=4, **options)
    card = model.score(test, against="glm")
    assert card.table.columns == COLUMNS
    assert card["model"].to_list() == ["tree", "line", "constant", "glm"]

    ones = np.ones(len(test))
    exposure = test["years"].to_numpy() if "exposure" in options else ones
    weight = test["years"].to_numpy() if "weights" in options else exposure
    constant = plainleaf.fit(train, target, ["age"], max_depth=0, **options)
    totals = [model.predict(test), model.audit(test)["line"], constant.predict(test), test["glm"]]
    y = test[target].to_numpy() / exposure
    for row, total in zip(card.table.rows(named=True), totals, strict=True):
        rate = np.asarray(total) / exposure
        given = {"y_true": y, "y_pred": rate, "sample_weight": weight}
        expected = {
            "rmse": metrics.root_mean_squared_error(**given),
            "mae": metrics.mean_absolute_error(**given),
            "deviance": metrics.mean_tweedie_deviance(**given, power=power),
            "explained": metrics.d2_tweedie_score(**given, power=power),
            "gini": lorenz_gini(y, rate.astype(np.float32), weight),
            "actual_over_expected": (weight @ y) / (weight @ rate),
        }
        assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-9)


def test_the_interval_of_a_difference_is_the_paired_t_interval(held_out):
    model = plainleaf.fit(portfolio(), "claims", ["age"], max_depth=1)
    gap = model.score(held_out, "glm").differences.filter(model="glm", measure="mae").row(0)
    y = held_out["claims"].to_numpy()
    test = stats.ttest_rel(abs(y - held_out["glm"].to_numpy()), abs(y - model.predict(held_out)))
    assert gap[3:5] == pytest.approx(tuple(test.confidence_interval()))


@pytest.mark.parametrize("measure", ["rmse", "mae", "deviance", "gini"])
def test_standard_errors_agree_with_the_jackknife(measure):
    rng = np.random.default_rng(0)
    mean, weight = rng.uniform(1, 4, 300), rng.uniform(0.5, 2, 300)
    y, ours, theirs = rng.poisson(mean) * 1.0, mean.round(), mean * rng.uniform(0.6, 1.4, 300)

    def gap(kept):
        actuals = Actuals(y[kept], weight[kept], Loss.named("poisson"))
        pair = (estimates(actuals, each[kept])[measure] for each in (theirs, ours))
        return paired_difference(actuals, *pair)

    without = [gap(np.arange(300) != row).difference for row in range(300)]
    whole = gap(slice(None))
    error = (whole.upper - whole.difference) / stats.t.ppf(0.975, 299)
    assert error == pytest.approx(np.std(without) * 299**0.5, rel=0.03)


def test_copies_within_a_group_add_no_certainty(held_out):
    table = held_out.with_row_index("policy")
    model = frequency_of(table, groups="policy")
    once, thrice = model.score(table, "glm"), model.score(pl.concat([table] * 3), "glm")
    assert (thrice.rows, thrice.groups) == (1800, 600)
    for end in ("lower", "upper"):
        assert thrice.differences[end].to_list() == pytest.approx(once.differences[end].to_list())
    assert "group" in " ".join(model.score(held_out).notices)


def test_a_bin_of_counts_has_at_least_the_exact_poisson_interval():
    y = np.array([0, 0, 0, 1, 1, 1, 0, 0, 9.0])
    found = bin_means(Actuals(y, np.ones(9), Loss.named("poisson"), None, True), np.arange(9) // 3)
    assert (found.lower[0], 3 * found.upper[0]) == pytest.approx((0, 3.6889), abs=1e-4)
    assert (3 * found.lower[1], 3 * found.upper[1]) == pytest.approx((0.6187, 8.7673), abs=1e-4)
    assert 3 * found.upper[2] > stats.chi2.ppf(0.975, 20) / 2


def test_bins_add_up_and_keep_ties_together(model, held_out):
    table = held_out.with_columns(pl.col("area").replace({"town": "moon"}), note=pl.lit(None))
    card = model.score(table, {"mine": table["glm"]}, by=["area", "age", "note"], bins=5)
    assert len(card.lift) == model.n_leaves and card.lift["expected"].is_sorted()
    assert list(card.double_lift) == ["line", "mine"]
    for bins in (card.lift, *card.double_lift.values(), *card.by.values()):
        for mean, total in [("actual", table["claims"]), ("expected", model.predict(table))]:
            assert bins[mean].dot(bins["weight"]) == pytest.approx(total.sum())
    double = card.double_lift["mine"]
    assert (double["expected"] / double["expected_mine"]).is_sorted()
    assert double["weight"].to_list() == pytest.approx([table["years"].sum() / 5] * 5, rel=0.2)
    by_hand = table.group_by("area").agg(pl.sum("claims") / pl.sum("years")).sort("area")
    assert card.by["area"]["bin"].to_list() == by_hand["area"].to_list()
    assert card.by["area"]["actual"].to_list() == pytest.approx(by_hand["claims"].to_list())
    assert card.by["note"]["bin"].to_list() == ["missing"]


def test_rows_left_out_do_not_shift_a_rivals_predictions(model, held_out):
    gaps = held_out.with_columns(claims=pl.when(pl.col("age") > 25).then("claims"))
    card, clean = (
        model.score(gaps, "glm", by="glm"),
        model.score(gaps.drop_nulls(), "glm", by="glm"),
    )
    assert card.table.equals(clean.table) and card.by["glm"].equals(clean.by["glm"])
    assert "Left out" in card


def test_what_would_mislead_is_said(model, held_out):
    assert "fitted on" in model.score(portfolio()) and "fitted on" not in model.score(held_out)
    rates = held_out.with_columns(glm=pl.col("glm") / pl.col("years"), zero=0)
    assert "if it holds rates" in model.score(rates, "glm")
    assert "cannot be compared" in model.score(rates, "zero")
    typed = plainleaf.from_rules("age <= 30 -> 1\nage > 30 -> -1")
    card = typed.score(held_out, target=held_out["claims"] - 1)
    assert card["model"].to_list() == ["tree", "constant"]
    assert card["explained"][1] == pytest.approx(0)
    assert card["gini"].null_count() == 2 and "constant is fitted here" in card


def test_one_row_has_scores_and_no_intervals(model, held_out):
    card = model.score(held_out[:1], "glm", by="area")
    assert card.differences["lower"].null_count() == len(card.differences)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"against": "gbm"}, "gbm"),
        ({"against": "area"}, "area"),
        ({"against": np.ones(600)}, "name them"),
        ({"against": {"line": "glm"}}, "already has a model called 'line'"),
        ({"against": {"gaps": [None] + [1] * 599}}, "row 1: the prediction is missing"),
        ({"by": "colour"}, "colour"),
        ({"bins": 0}, "bins must be"),
    ],
)
def test_mistakes_are_named(model, held_out, options, words):
    with pytest.raises(PlainleafError, match=words):
        model.score(held_out, **options)


def test_the_command_prints_what_python_returns(cli, model, held_out, tmp_path):
    model.save(tmp_path / "model.json")
    held_out.rename({"claims": "n"}).write_csv(tmp_path / "new.csv")
    arguments = ("score", tmp_path / "model.json", tmp_path / "new.csv", "-t", "n", "--by", "area")
    card = model.score(tmp_path / "new.csv", "glm", target="n", by="area")
    assert cli(*arguments, "--against", "glm").stdout.strip() == repr(card)
    assert json.loads(cli(*arguments, "--against", "glm", "--json").stdout) == card.to_dict()
