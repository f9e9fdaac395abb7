import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from cases import TEXTBOOK
from samples import ODD_LEVELS, mixed_table

import plainleaf
from plainleaf.checks.interactions import findings
from plainleaf.data.training import training_set
from plainleaf.errors import PlainleafWarning


def confirmed(data, target="y", **options):
    return plainleaf.find_interactions(data, target, **options).filter("confirmed")["a", "b"].rows()


def correlated(rng, rows=1500, columns=5):
    return 0.8 * rng.normal(size=(rows, 1)) + 0.6 * rng.normal(size=(rows, columns))


def test_additive_data_is_seldom_confirmed():
    alarms = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x = correlated(rng)
        signal = np.exp(x[:, 0]) + x[:, 1] ** 2 - 3 * (x[:, 2] > 0.4) + np.sin(2 * x[:, 3])
        alarms += bool(confirmed(x, 4 * signal + np.exp(x[:, 0] / 2) * rng.normal(size=len(x))))
    assert alarms <= 3


def two_way(seed, rows, effect):
    rng = np.random.default_rng(seed)
    a, b = np.arange(rows) % 2, np.arange(rows) // 2 % 3
    y = 2 * a + b + effect * a * (b - 1) + rng.normal(size=rows)
    return pd.DataFrame({"a": a, "b": np.array(list("pqr"))[b], "y": y})


def test_a_small_table_is_nearly_as_sharp_as_an_analysis_of_variance():
    ours, theirs = [], []
    for seed in range(30):
        data = two_way(seed, 120, 0.8)
        ours.append(plainleaf.find_interactions(data, "y")["p_value"][0])
        theirs.append(sm.stats.anova_lm(smf.ols("y ~ a * b", data).fit())["PR(>F)"]["a:b"])
    assert (np.array(ours) >= np.array(theirs) * (1 - 1e-6)).all()
    assert np.median(np.divide(ours, theirs)) < 1.6
    assert sum(bool(confirmed(two_way(seed, 60, 0))) for seed in range(200)) <= 12


@pytest.mark.parametrize("columns", [{"groups": "who"}, {"exclude": "who"}])
def test_rows_in_groups_are_not_taken_for_independent(columns):
    def visits(seed, effect):
        rng, who = np.random.default_rng(seed), np.arange(480) // 8
        age, bmi, luck = rng.normal(size=(3, 60))[:, who]
        treated, sex = rng.integers(0, 2, 480), who % 2
        y = age + luck + effect * treated * sex + rng.normal(0, 0.3, 480)
        return {"who": who, "age": age, "bmi": bmi, "sex": sex, "treated": treated, "y": y}

    assert sum(bool(confirmed(visits(seed, 0), **columns)) for seed in range(60)) <= 3
    assert confirmed(visits(0, 2), **columns) == [("sex", "treated")]


def test_a_planted_corner_is_found_with_its_cuts_and_size():
    rng = np.random.default_rng(0)
    x = rng.random((4000, 6))
    y = 5 * x[:, 0] ** 2 - 2 * ((x[:, 1] > 0.3) & (x[:, 4] > 0.6)) + rng.normal(size=4000)
    table = plainleaf.find_interactions(x, y)
    best = table.row(0, named=True)
    assert table["confirmed"].to_list() == [True] + [False] * 14
    assert best["conditions"] == "x1 > 0.3 and x4 > 0.6"
    assert best["lower"] < -2 < best["upper"] < best["lower"] + 0.5
    assert best["p_value"] / best["p_single"] == pytest.approx(15)
    assert "lower than the two separate effects give" in best["description"]


@pytest.mark.parametrize(("columns", "noise"), [(2, 0), (6, 1), (120, 0.5)])
def test_xor_is_found(columns, noise):
    rng = np.random.default_rng(columns)
    x = rng.normal(size=(1500, columns))
    y = ((x[:, 0] > 0) ^ (x[:, -1] > 0)) + noise * rng.normal(size=1500)
    assert confirmed(x, y) == [("x0", f"x{columns - 1}")]


def test_a_strong_pair_does_not_confirm_its_correlated_neighbours():
    rng = np.random.default_rng(0)
    x = correlated(rng, 3000)
    assert confirmed(x, 2 * x[:, 0] * x[:, 1] + rng.normal(size=3000)) == [("x0", "x1")]


@pytest.mark.parametrize(
    ("loss", "family"),
    [
        ("squared", sm.families.Gaussian()),
        ("poisson", sm.families.Poisson()),
        ("gamma", sm.families.Gamma(sm.families.links.Log())),
        ("tweedie", sm.families.Tweedie(var_power=1.5)),
    ],
)
def test_the_effect_is_the_glm_coefficient(loss, family):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 2, 3000), rng.integers(0, 4, 3000)
    w, t = rng.uniform(0.5, 2, (2, 3000))
    y = rng.gamma(4, t * np.exp(0.3 * a + 0.2 * b + 0.8 * a * (b > 1)))
    data = pd.DataFrame({"a": a, "b": b, "w": w, "t": t, "y": y})
    columns = {"weights": "w"} | ({"exclude": "t"} if loss == "squared" else {"exposure": "t"})
    power = 1.5 if loss == "tweedie" else None
    best = plainleaf.find_interactions(data, "y", loss=loss, power=power, **columns).row(
        0, named=True
    )

    rows = training_set(data, "y", **columns)
    data = data.assign(y=rows.y, w=rows.weight)
    formula = "y ~ a + C(b) + " + best["glm_term"].split(" + ")[-1]
    glm = smf.glm(formula, data, family=family, var_weights=data["w"]).fit(tol=1e-12)
    assert best["effect"] == pytest.approx(glm.params.iloc[-1], rel=1e-6)
    assert best["scale"] == ("response" if loss == "squared" else "log")


def test_additive_means_on_the_log_scale_under_a_log_link():
    rng = np.random.default_rng(0)
    a, b, t = rng.random((3, 4000))
    data = {"a": a, "b": b, "t": t, "y": rng.poisson(t * np.exp(2 * a + 2 * b))}
    assert confirmed(data, loss="poisson", exposure="t") == []
    assert confirmed(data, exclude="t") == [("a", "b")]


def columns_of_every_kind(rng, rows):
    """Each column, with the rows in which it interacts."""
    x, level = rng.normal(size=rows), rng.integers(0, len(ODD_LEVELS), rows)
    gaps, day = rng.random(rows) < 0.3, pd.Series(rng.integers(0, 20, rows))
    dates, words = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"), np.array(ODD_LEVELS)
    return {
        "I": (x, x > 0),
        'it\'s "odd" + (größe)': (np.where(gaps, np.nan, x), gaps | (x > 0)),
        "lambda": (np.where(gaps, np.nan, x), ~gaps & (x > 0)),
        "gaps": (np.where(gaps, np.nan, 1.0), gaps),
        "word": (words[level], np.isin(level, [1, 2, 3])),
        "some_words": (pd.Series(words[level]).mask(gaps), gaps | (level == 7)),
        "code": (pd.Series(level).mask(gaps), ~gaps & (level % 4 == 1)),
        "size": (pd.Categorical.from_codes(level % 3, list("SML"), ordered=True), level % 3 > 0),
        "flag": (gaps, gaps),
        "day": (dates.dt.date, day > 9),
        "moment": (dates + pd.Timedelta("90min"), day > 9),
    }


@pytest.mark.parametrize("name", columns_of_every_kind(np.random.default_rng(0), 1))
def test_the_glm_term_works_in_a_formula(name):
    rng = np.random.default_rng(1)
    (values, inside), z = columns_of_every_kind(rng, 1200)[name], rng.integers(0, 2, 1200)
    data = pd.DataFrame({name: values, "z": z, "y": 5 * z * inside + rng.normal(size=1200)})
    table = plainleaf.find_interactions(data, "y", categorical=["code"] * (name == "code"))
    fit = smf.glm("y ~ z + " + table["glm_term"][0], data).fit()
    assert table["confirmed"][0] and fit.nobs == 1200
    assert np.mean(fit.model.exog[:, -1] == z * inside) > 0.98
    assert fit.params.iloc[-1] == pytest.approx(5, abs=0.5)


def test_order_scale_and_seed_do_not_matter():
    data = mixed_table(2, 900)
    other = data.reverse().select(data.columns[::-1]).with_columns(pl.col("y") * 1e-30)
    first, second = (plainleaf.find_interactions(own, "y") for own in (data, other))
    assert first["confirmed"][0] and first["glm_term"].equals(second["glm_term"])
    assert first["p_single"].to_list() == pytest.approx(second["p_single"].to_list())
    reseeded = plainleaf.find_interactions(data, "y", seed=1)
    assert first["p_single"].to_list() == pytest.approx(reseeded["p_single"].to_list())


def test_what_cannot_be_tested_is_said(monkeypatch):
    x = np.random.default_rng(0).random((200, 2))
    for data, y in ((x[:20], x[:20, 0]), (x[:, :1], x[:, 1]), (x, x @ [1, 2]), (x, np.ones(200))):
        with pytest.warns(PlainleafWarning, match="Nothing was tested"):
            assert plainleaf.find_interactions(data, y).is_empty()
    with pytest.warns(PlainleafWarning, match="too many levels for so few rows: 'g'"):
        data = {"a": x[:, 0], "b": x[:, 1], "g": np.arange(200) % 40, "y": x.prod(axis=1)}
        assert confirmed(data, categorical="g") == [("a", "b")]
    with pytest.warns(PlainleafWarning, match="Possible leak: 'x0'"):
        plainleaf.find_interactions(x, x[:, 0] + x[:, 1] ** 9 / 100)
    with pytest.raises(plainleaf.PlainleafError, match="exposure needs"):
        plainleaf.find_interactions(x, x[:, 0], exposure=x[:, 1])
    with pytest.raises(plainleaf.PlainleafError, match="in row 1"):
        plainleaf.find_interactions(x, -x[:, 0], loss="poisson")
    monkeypatch.setattr(findings, "MAX_PREDICTORS", 1)
    with pytest.raises(plainleaf.PlainleafError, match="at most 1 predictors"):
        plainleaf.find_interactions(x, x[:, 0])


def test_the_command_keeps_the_two_kinds_of_statement_apart(cli, tmp_path):
    data, model = tmp_path / "data.csv", tmp_path / "model.json"
    mixed_table(2, 900).write_csv(data)
    cli("fit", data, "--target", "y", "--max-depth", 3, "-o", model)
    tree, test = cli("interactions", model, data).stdout.split("What the data says")
    assert "H2" in tree and "p-value" not in tree and "GLM term" in test

    both = json.loads(cli("interactions", model, data, "--json").stdout)
    alone = json.loads(cli("interactions", data, "--target", "y", "--json").stdout)
    assert both["tree"] == plainleaf.load(model).interactions(data).to_dicts()
    assert both["data"] == alone["data"] and alone["tree"] is None
    assert "Nothing was tested" in cli("interactions", model).stdout
    assert "data alone" in cli("interactions", model, data, "--loss", "gamma", code=2).stderr
    assert "--target NAME" in cli("interactions", data, code=2).stderr
    assert "needs data" in cli("interactions", model, "--target", "y", code=2).stderr


def test_the_command_reads_rules_and_tiny_data(cli, tmp_path):
    case, rules, data = TEXTBOOK["cut-depends-on-branch"], tmp_path / "rules", tmp_path / "d.csv"
    rules.write_text("\n".join(case["rules"]))
    pl.DataFrame(case["data"]).write_csv(data)
    assert case["pattern"] in cli("interactions", rules).stdout
    assert "0.1364" in cli("interactions", rules, data, "--target", "y").stdout
    assert "0.1364" in cli("interactions", rules, data).stdout
