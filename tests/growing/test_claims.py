"""Exposure, credibility, monotone rules, factors with many levels, and leaks."""

import numpy as np
import polars as pl
import pytest
from cases import AWKWARD
from hypothesis import given
from hypothesis import strategies as st
from samples import mixed_table, probe_rows
from sklearn.metrics import mean_tweedie_deviance

import plainleaf
from plainleaf import PlainleafError, PlainleafWarning

CLAIM_FREE = AWKWARD["claim-free-leaf"]


def claim_free(**options):
    return plainleaf.fit(CLAIM_FREE["data"], "y", prune="none", **CLAIM_FREE["options"], **options)


def test_credibility_is_shown_and_adjustable():
    columns = ["claims", "exposure", "raw_rate", "credibility", "value"]
    assert claim_free().leaves()[columns].rows() == [(0, 2, 0, 0.75, 0.375), (6, 2, 3, 0.75, 2.625)]
    assert claim_free(credibility=0).leaves()["value"].to_list() == [0, 3]
    assert claim_free(credibility=3).leaves()["value"].to_list() == [0.75, 2.25]
    assert "claims  exposure  raw rate  credibility  rate used  deviance" in str(claim_free())


def test_totals_need_exposure_and_rates_do_not():
    model = claim_free()
    assert model.predict({"x": [4], "t": [2]}).tolist() == [5.25]
    assert model.predict({"x": [4]}, exposure=[2]).tolist() == [5.25]
    assert model.predict({"x": [4]}, rates=True).tolist() == [2.625]
    with pytest.raises(PlainleafError, match=r"exposure column 't'.*rates=True"):
        model.predict({"x": [4]})


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("gamma", 2), ("tweedie", 1.5)])
def test_deviance_and_rss_are_those_of_the_predictions(loss, power):
    rng, table = np.random.default_rng(0), mixed_table(0, 400)
    years = rng.uniform(0.2, 1, 400)
    y = rng.poisson(years * np.exp(table["y"].to_numpy() / 4)) + (loss == "gamma")
    table = table.with_columns(y=y, years=years)
    options = {"power": power} if loss == "tweedie" else {}
    model = plainleaf.fit(table, "y", exposure="years", loss=loss, prune="min", **options)
    rates = model.predict(table, rates=True)
    mean = mean_tweedie_deviance(y / years, rates, sample_weight=years, power=power)
    assert model.n_leaves > 2
    assert model.deviance == pytest.approx(mean * years.sum())
    assert model.rss == pytest.approx(((y - model.predict(table)) ** 2).sum())


def test_raw_rates_cross_validate_despite_claim_free_leaves():
    rng = np.random.default_rng(0)
    x = rng.random(300)
    model = plainleaf.fit({"x": x}, rng.poisson(0.3 + 3 * (x > 0.5)), loss="poisson", credibility=0)
    assert model.n_leaves == 2
    assert model.pruning_table()["cv_error"][-1] == np.inf


@given(
    st.integers(0, 10**6),
    st.sampled_from([1, -1]),
    st.sampled_from(["none", "min", 0.5]),
    st.sampled_from([{}, {"loss": "poisson", "exposure": "years", "credibility": 5}]),
)
def test_monotone_holds_for_every_input(seed, sign, prune, loss):
    rng, table = np.random.default_rng(seed), mixed_table(seed, 150)
    y = rng.poisson(np.exp(table["y"].to_numpy() / 4))
    table = table.with_columns(y=y, years=rng.lognormal(0, 1.5, 150))
    directions = {"x": sign, "size": -sign}
    model = plainleaf.fit(table, "y", monotone=directions, prune=prune, min_leaf=2, **loss)
    rows = probe_rows(model, seed, 40)
    sweeps = {"x": np.unique(probe_rows(model)["x"].drop_nulls()), "size": list("SML")}
    for name, values in sweeps.items():
        grid = rows.drop(name).join(
            pl.DataFrame({name: values}), how="cross", maintain_order="left"
        )
        steps = np.diff(model.predict(grid, rates=True).reshape(40, -1))
        assert (steps * directions[name] >= 0).all()


def test_credibility_cannot_reverse_a_monotone_rule():
    data = {"age": [1, 2, 3], "years": [100, 50, 0.1], "y": [200, 20, 0]}
    options = {"loss": "poisson", "exposure": "years", "prune": "none"}
    free = plainleaf.fit(data, "y", **options).predict(data, rates=True)
    held = plainleaf.fit(data, "y", monotone={"age": -1}, **options).predict(data, rates=True)
    assert free[1] < free[2]
    assert held[0] > held[1] >= held[2]


def levelled_data(seed, rows=20_000):
    rng = np.random.default_rng(seed)
    x, real = rng.random((rows, 2)), rng.integers(0, 200, rows)
    y = 2 * x[:, 0] + (x[:, 1] > 0.5) + rng.normal(size=rows)
    columns = {"a": x[:, 0], "b": x[:, 1], "y": y, "effect": rng.normal(size=200)[real] * 0.7}
    columns |= {"real": real.astype(str), "noise": rng.integers(0, 5000, rows).astype(str)}
    table = pl.DataFrame(columns).with_columns(id=pl.format("P{}", pl.int_range(rows)))
    return table[: rows * 3 // 4], table[rows * 3 // 4 :]


def rmse(model, table):
    return np.sqrt(np.mean((model.predict(table) - table["y"].to_numpy()) ** 2))


@pytest.mark.parametrize("extra", ["noise", "id"])
def test_a_noise_factor_or_an_id_does_no_harm(extra):
    train, test = levelled_data(0)
    model = plainleaf.fit(train.select("a", "b", "y", extra), "y")
    assert rmse(model, test) < 1.02 * rmse(plainleaf.fit(train, "y", ["a", "b"]), test)
    assert repr(extra) in model.notices[0]


def test_the_guard_on_many_levels_can_be_lifted():
    train, _ = levelled_data(0)
    model = plainleaf.fit(train, "y", ["a", "b", "noise"], max_depth=1, many_levels="exact")
    assert model.importance()["predictor"][0] == "noise"


def test_a_real_factor_with_many_levels_is_used():
    train, test = (t.with_columns(y=pl.col("y") + pl.col("effect")) for t in levelled_data(1))
    model = plainleaf.fit(train, "y", ["a", "b", "real"])
    assert rmse(model, test) < 0.9 * rmse(plainleaf.fit(train, "y", ["a", "b"]), test)


def test_other_outcomes_are_named_as_leaks():
    rng = np.random.default_rng(0)
    age = rng.integers(18, 80, 5000)
    claims = rng.poisson(0.1 + 3 / age)
    data = {"age": age, "claim cost": rng.gamma(claims, 900), "claims": claims}
    with pytest.warns(PlainleafWarning, match="--exclude 'claim cost' \\("):
        plainleaf.fit(data, "claims", loss="poisson")
    data = {"age": age, "net": (net := rng.lognormal(size=5000)), "gross": net * 1.2}
    assert "! Possible leak: 'net' alone" in str(plainleaf.fit(data, "gross", max_depth=2))
    assert plainleaf.fit(data, "age", max_depth=2).notices == []


def test_a_single_leaf_is_explained_with_what_the_minimum_rule_keeps():
    rng = np.random.default_rng(0)
    data = {"young": rng.random(20_000) < 0.5}
    data["claims"] = rng.poisson(0.08 + 0.02 * data["young"])
    text = str(plainleaf.fit(data, "claims", loss="poisson", prune="1se"))
    assert "The tree is a single leaf" in text
    assert "would keep 2 leaves" in text
    assert "young is true" in text


@pytest.mark.parametrize(
    ("y", "options", "words"),
    [
        ([1, -2, 0], {"loss": "poisson"}, "'y' is -2 in row 2"),
        ([None, 1, 0], {"loss": "gamma"}, "'y' is 0 in row 3"),
        ([0, 1, 1], {"loss": "poisson", "exposure": [1, 1, 0]}, "row 3"),
        ([0, 0, 0], {"loss": "poisson"}, "0 in every row"),
        ([0, 1, 1], {"exposure": [1, 1, 1]}, "exposure needs loss"),
    ],
)
def test_impossible_claims_are_refused(y, options, words):
    with pytest.raises(PlainleafError, match=words):
        plainleaf.fit({"x": [1, 2, 3], "y": y}, "y", **options)
