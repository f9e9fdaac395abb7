"""Actual against expected by leaf."""

import json

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats

import plainleaf

OPTIONS = {
    "squared": {},
    "poisson": {"loss": "poisson", "exposure": "t", "credibility": 0},
    "gamma": {"loss": "gamma", "credibility": 0},
}


def book(loss, rows, seed, rise=1.0):
    """Four groups, of which the last has its mean multiplied by `rise`."""
    rng = np.random.default_rng(seed)
    x, t = rng.integers(0, 4, rows), rng.uniform(0.5, 1.5, rows)
    mean = (1 + x) * np.where(x == 3, rise, 1)
    y = {
        "squared": mean + rng.normal(size=rows) * (1 + x) / 2,
        "poisson": rng.poisson(mean * t / 4),
        "gamma": rng.gamma(3, mean),
    }[loss]
    return pl.DataFrame({"x": x, "t": t, "y": y})


def fitted(loss, rows=2000, seed=0):
    return plainleaf.fit(book(loss, rows, seed), "y", ["x"], max_depth=3, **OPTIONS[loss])


@pytest.mark.parametrize("loss", OPTIONS)
def test_only_the_leaf_that_moved_is_marked(loss):
    marks = []
    for seed in range(20):
        model, new = fitted(loss, seed=seed), book(loss, 2000, 1000 + seed, rise=1.4)
        table = model.actual_vs_expected(new)
        marks.append(table["drifted"].to_list())
    *steady, moved = np.sum(marks, axis=0)
    assert moved == 20
    assert sum(steady) <= 3  # one is expected
    totals = new.with_columns(due=model.predict(new)).group_by("x").sum().sort("x")
    np.testing.assert_allclose(table["actual"], totals["y"])
    np.testing.assert_allclose(table["expected"], totals["due"])


@pytest.mark.parametrize("loss", OPTIONS)
def test_without_drift_the_intervals_cover_and_marks_are_rare(loss):
    """The new rows outnumber the training rows, so most of the noise is the tree's own."""
    tables = [
        fitted(loss, 400, seed).actual_vs_expected(book(loss, 1200, 1000 + seed))
        for seed in range(100)
    ]
    every, neutral = pl.concat(tables), int(loss != "squared")
    covers = (every["lower"] <= neutral) & (every["upper"] >= neutral)
    assert 0.92 < covers.mean() < 0.98
    assert covers.equals(every["p_value"] >= 0.05)
    assert np.mean([table["drifted"].any() for table in tables]) <= 0.1


def test_a_poisson_leaf_is_the_two_sample_likelihood_ratio_test():
    old = {"x": [0] * 4, "t": [1, 2, 3, 4], "y": [1, 2, 3, 6]}
    new = {"x": [0] * 3, "t": [1, 2, 2], "y": [3, 6, 5]}
    model = plainleaf.fit(old, "y", **OPTIONS["poisson"])
    (row,) = model.actual_vs_expected(new).to_dicts()
    period = sm.add_constant([0] * 4 + [1] * 3)
    glm = sm.GLM(old["y"] + new["y"], period, sm.families.Poisson(), exposure=old["t"] + new["t"])
    result = glm.fit()
    assert row["ratio"] == pytest.approx(np.exp(result.params[1]))
    assert row["p_value"] == pytest.approx(stats.chi2.sf(result.null_deviance - result.deviance, 1))


def test_a_stated_value_is_a_one_sample_t_test():
    y = [4.0, 7, 9, 6, 8]
    table = plainleaf.from_rules("x <= 0 -> 5\nx > 0 -> 9").actual_vs_expected(
        {"x": [0] * 5, "y": y}
    )
    test = stats.ttest_1samp(y, 5)
    assert table["p_value"][0] == pytest.approx(test.pvalue)
    assert (table["lower"][0] + 5, table["upper"][0] + 5) == pytest.approx(
        test.confidence_interval()
    )
    assert table.row(1, named=True)["difference"] is None
    assert table["outside"].null_count() == 2


def test_a_leaf_without_claims_still_gets_an_interval():
    new = {"x": [3] * 20, "t": [1.0] * 20, "y": [0] * 20}
    row = fitted("poisson").actual_vs_expected(new).row(3, named=True)
    assert (row["ratio"], row["lower"], row["drifted"]) == (0, 0, True)
    assert 0.05 < row["upper"] < 0.2


def test_the_command_gives_the_share_of_exposure_outside(cli, tmp_path):
    model, data = tmp_path / "model.json", tmp_path / "new.csv"
    fitted("poisson").save(model)
    data.write_text("x,t,y\n0,1,0\n3,2,1\n9,1,2\n")
    assert "25% of the new exposure" in cli("drift", model, data).stdout
    report = json.loads(cli("drift", model, data, "--json").stdout)
    assert (report["total"]["outside"], report["total"]["actual"]) == (0.25, 3)
    assert [leaf["n"] for leaf in report["leaves"]] == [1, 0, 0, 2]
    data.write_text("x,t\n0,1\n")
    assert "'y'" in cli("drift", model, data, code=2).stderr


@pytest.mark.parametrize("days", [1, 0.01])
def test_one_claim_on_a_tiny_exposure_hides_no_drift(days):
    old = {"x": [0] * 20_000, "t": [1.0] * 20_000, "y": [1, *[0] * 9] * 2000}
    new = {"x": [0] * 1001, "t": [1.0] * 1000 + [days / 365], "y": [0] * 865 + [1] * 136}
    (row,) = plainleaf.fit(old, "y", **OPTIONS["poisson"]).actual_vs_expected(new).to_dicts()
    exact = stats.binomtest(136, 2136, 1000 / 21_000).pvalue
    assert row["p_value"] == pytest.approx(exact, rel=0.2)


def heavy_tailed(seed, rows, rise=1):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 4, rows)
    return {"x": x, "y": rise * (1 + x) * rng.lognormal(0, 2, rows)}


@pytest.mark.parametrize("options", [{}, {"loss": "gamma"}, {"loss": "tweedie", "power": 1.5}])
def test_large_losses_raise_no_false_alarm_and_a_real_rise_is_seen(options):
    false = true = 0
    for seed in range(40):
        model = plainleaf.fit(heavy_tailed(seed, 3000), "y", max_depth=2, **options)
        false += model.actual_vs_expected(heavy_tailed(100 + seed, 1000))["drifted"].any()
        true += model.drift(heavy_tailed(100 + seed, 1000, rise=3)).total["drifted"]
    assert false <= 3
    assert true >= 32


@pytest.mark.parametrize("loss", OPTIONS)
def test_one_giant_row_is_not_drift(loss):
    new = book(loss, 500, 1).with_columns(y=pl.col("y") + 10**6 * (pl.int_range(500) == 0))
    assert not fitted(loss).actual_vs_expected(new)["drifted"].any()


def test_the_rows_of_a_group_share_their_luck():
    def patients(seed):
        rng, who = np.random.default_rng(seed), np.arange(600) // 10
        return {"who": who, "x": who % 2, "y": rng.normal(size=60)[who] + rng.normal(0, 0.2, 600)}

    models = [plainleaf.fit(patients(seed), "y", groups="who", max_depth=1) for seed in range(60)]
    tables = [model.actual_vs_expected(patients(100 + k)) for k, model in enumerate(models)]
    assert 0.01 <= (pl.concat(tables)["p_value"] < 0.05).mean() <= 0.09


@pytest.mark.parametrize("loss", OPTIONS)
def test_totals_are_in_the_targets_units_with_an_offset(loss):
    def rows(seed, rise=1.0):
        plain = book(loss, 3000, seed, rise).with_columns(base=pl.col("t") * 7)
        y = {"squared": pl.col("y") + pl.col("base"), "gamma": pl.col("y") * pl.col("base")}
        return plain.with_columns(y.get(loss, pl.col("y")))

    model = plainleaf.fit(rows(0), "y", ["x"], offset="base", max_depth=3, **OPTIONS[loss])
    new = rows(1, rise=1.4)
    table = model.actual_vs_expected(new)
    totals = new.with_columns(due=model.predict(new)).group_by("x").sum().sort("x")
    np.testing.assert_allclose(table["actual"], totals["y"])
    np.testing.assert_allclose(table["expected"], totals["due"])
    assert table["drifted"].to_list() == [False, False, False, True]


def test_the_unit_of_the_weights_does_not_matter():
    model = plainleaf.fit(book("gamma", 500, 0), "y", ["x"], weights="t", loss="gamma", max_depth=2)
    new = book("gamma", 500, 1)
    tables = [model.actual_vs_expected(new.with_columns(pl.col("t") * unit)) for unit in (1, 1e-4)]
    np.testing.assert_allclose(tables[0]["p_value"], tables[1]["p_value"])


def test_the_small_leaves_of_a_large_tree_raise_few_false_alarms():
    def rows(seed):
        rng = np.random.default_rng(seed)
        x = rng.random((2000, 5))
        return x, np.exp(3 * x[:, 0] + x[:, 1] + rng.normal(0, 0.2, 2000))

    reports = [plainleaf.fit(*rows(k), prune="min").drift(*rows(100 + k)) for k in range(100)]
    assert sum(not report.held for report in reports) <= 10


def test_the_verdict_stands_alone():
    model = fitted("poisson")
    steady, moved = (model.drift(book("poisson", 2000, 1, rise)) for rise in (1, 2))
    assert (steady.held, moved.held) == (True, False)
    assert moved.verdict.startswith("The model did not hold: leaf 4 is further off")
    assert plainleaf.from_rules("all -> 5").drift({"y": [1.5]}).held is None
