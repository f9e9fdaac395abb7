"""Credibility, balance, caps and offsets."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import plainleaf
from plainleaf import PlainleafError

RATES = {"exposure": "years", "loss": "poisson", "predictors": ["age", "zone"]}


def policies(rows=3000):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.integers(18, 80, rows), "zone": rng.choice([*"abc"], rows)})
    table["years"], table["w"] = rng.uniform(0.1, 1, rows), rng.uniform(1, 9, rows)
    table["claims"] = rng.poisson(table["years"] * np.where(table["age"] < 25, 0.9, 0.1))
    table["glm"] = rng.uniform(50, 500, rows)
    table["cost"] = table["glm"] * rng.gamma(2, np.where(table["zone"] == "a", 0.8, 0.5))
    return table


@pytest.mark.parametrize("credibility", [None, 10])
def test_training_totals_balance(credibility):
    table, options = policies(), {**RATES, "max_depth": 4, "credibility": credibility}
    model = plainleaf.fit(table, "claims", **options)
    predicted = model.predict(table)
    assert predicted.sum() == pytest.approx(table["claims"].sum())
    assert model.deviance == pytest.approx(
        sm.families.Poisson().deviance(table["claims"], predicted)
    )
    raw = plainleaf.fit(table, "claims", **options, balance=False).predict(table)
    assert raw.sum() < 0.999 * predicted.sum()
    assert raw / raw.sum() == pytest.approx(predicted / predicted.sum())


@pytest.mark.parametrize("loss", [{}, {"loss": "tweedie", "power": 1.5}, {"min_exposure": 300}])
def test_the_scale_of_the_weights_changes_nothing(loss):
    table = policies()
    one, other = (
        plainleaf.fit(table, "claims", weights=weights, **(RATES | loss))
        for weights in (table["w"].to_numpy(), table["w"].to_numpy() / table["w"].sum())
    )
    assert one.n_leaves > 1
    assert one.predict(table) == pytest.approx(other.predict(table))


def test_heavy_tails_get_strong_credibility_and_a_clear_signal_next_to_none():
    rng = np.random.default_rng(0)
    x = rng.random((2000, 2))
    heavy = plainleaf.fit(x, rng.pareto(1.2, 2000), loss="gamma")
    assert heavy.tree.provenance.prior_weight > 50
    clear = plainleaf.fit(
        x, np.where(x[:, 0] < 0.5, 1, 100) * rng.gamma(20, size=2000), loss="gamma"
    )
    assert clear.predict(np.array([[0.2, 0.5], [0.8, 0.5]])) == pytest.approx([20, 2000], rel=0.03)


@pytest.mark.parametrize(
    "options", [{}, {"loss": "gamma"}, {"loss": "tweedie", "power": 1.5}, {"leaves": "linear"}]
)
def test_a_row_that_holds_most_of_a_leaf_is_named(options):
    table = policies(300)[["age", "zone", "cost"]]
    assert not plainleaf.fit(table, "cost", max_depth=1, **options).notices
    table.loc[41, "cost"] = 1e6
    assert "Row 42 alone holds" in str(plainleaf.fit(table, "cost", max_depth=1, **options))


@pytest.mark.parametrize("name", ["exposure", "EarnedExposure", "person_years", "expo"])
def test_an_exposure_among_the_predictors_stops_a_poisson_fit(name):
    table = policies()[["age", "years", "claims"]].rename(columns={"years": name})
    with pytest.raises(PlainleafError, match=f"Is '{name}' the exposure"):
        plainleaf.fit(table, "claims", loss="poisson")
    assert name in plainleaf.fit(table, "claims", ["age", name], loss="poisson").predictors


def test_a_cap_limits_each_loss_and_spreads_the_excess():
    data = {"x": [1, 1, 2, 2], "cost": [100, 300, 200, 2000]}
    model = plainleaf.fit(data, "cost", loss="gamma", cap=1000, max_depth=1)
    assert model.leaves()["value"].to_list() == pytest.approx([200 * 26 / 16, 600 * 26 / 16])
    assert model.tree.provenance.cap_excess == 1000


@pytest.mark.parametrize(
    ("target", "options", "family"),
    [
        ("cost", {}, sm.families.Gaussian()),
        ("claims", {"loss": "poisson"}, sm.families.Poisson()),
        ("cost", {"loss": "gamma"}, sm.families.Gamma(sm.families.links.Log())),
        ("cost", {"loss": "tweedie", "power": 1.3}, sm.families.Tweedie(var_power=1.3)),
    ],
)
def test_corrections_to_an_offset_agree_with_statsmodels(target, options, family):
    table, options = policies(), options and options | {"credibility": 0}
    model = plainleaf.fit(
        table, target, ["age", "zone"], weights="w", offset="glm", max_depth=2, **options
    )
    leaves, offset = pd.get_dummies(model.apply(table)) * 1.0, family.link(table["glm"])
    glm = sm.GLM(table[target], leaves, family, offset=offset, var_weights=table["w"]).fit(
        tol=1e-13
    )
    assert model.predict(table) == pytest.approx(glm.fittedvalues.to_numpy(), rel=1e-6)
    assert model.deviance == pytest.approx(glm.deviance)
