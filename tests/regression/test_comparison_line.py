"""The comparison line, against statsmodels and the textbook."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from cases import TEXTBOOK
from samples import mixed_table

import plainleaf
from plainleaf.data.training import training_set
from plainleaf.model_file.storage import model_json
from plainleaf.regression.line_fit import fit_line, regress
from plainleaf.tree.losses import Loss

LOG = sm.families.links.Log()
FAMILIES = {
    "squared": sm.families.Gaussian(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(LOG),
    "tweedie": sm.families.Tweedie(LOG, var_power=1.5),
}


def portfolio(rows, loss, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.uniform(18, 80, rows),
            "value": rng.lognormal(size=rows),
            "area": rng.choice(list("abcd"), rows),
            "body": rng.choice(list("xyz"), rows),
            "t": rng.uniform(0.1, 2, rows),
            "w": rng.uniform(0.5, 3, rows),
        }
    )
    mean = np.exp(1 - frame.age / 50 + 0.1 * frame.value + 0.5 * (frame.area == "b"))
    counts, sizes = rng.poisson(mean * frame.t), rng.gamma(2, mean * 50)
    frame["y"] = {"poisson": counts, "tweedie": counts * sizes}.get(loss, sizes)
    frame.loc[rng.random(rows) < 0.1, "value"] = np.nan
    frame.loc[rng.random(rows) < 0.1, "body"] = None
    return frame


def design_of(frame, weight):
    seen = frame.value.notna()
    columns = {
        "intercept": 1.0,
        "age": frame.age,
        "value": frame.value.fillna(np.average(frame.value[seen], weights=weight[seen])),
        "value is missing": ~seen,
        **{f"area = {level}": frame.area == level for level in "bcd"},
        **{f"body = {level}": frame.body == level for level in "yz"},
        "body is missing": frame.body.isna(),
    }
    return pd.DataFrame(columns).astype(float)


def stated(model):
    terms = [term for term in model.line().terms if term.note != "reference"]
    return pd.DataFrame(terms).set_index("name")


@pytest.mark.parametrize("rows", [300, 12_000])
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("loss", FAMILIES)
def test_coefficients_errors_and_predictions_agree_with_statsmodels(loss, weights, rows):
    frame = portfolio(rows, loss)
    exposure = "t" if loss in ("poisson", "tweedie") else None
    model = plainleaf.fit(
        frame,
        "y",
        ["age", "value", "area", "body"],
        weights=weights,
        exposure=exposure,
        loss=loss,
        power=1.5 if loss == "tweedie" else None,
        max_depth=1,
    )
    t = frame.t if exposure else pd.Series(np.ones(rows))
    weight = t * (frame.w if weights else 1)
    glm = sm.GLM(frame.y / t, design_of(frame, weight), FAMILIES[loss], var_weights=weight)
    theirs, ours = glm.fit(tol=1e-13, tol_criterion="params"), stated(model)
    np.testing.assert_allclose(ours.coefficient, theirs.params[ours.index], rtol=1e-6)
    np.testing.assert_allclose(ours.standard_error, theirs.bse[ours.index], rtol=1e-5)
    assert model.line().dispersion == pytest.approx(theirs.pearson_chi2 / theirs.df_resid, 1e-5)
    np.testing.assert_allclose(model.audit(frame)["line"], theirs.fittedvalues * t, rtol=1e-6)


def test_exposure_is_the_usual_offset():
    frame = portfolio(500, "poisson")
    model = plainleaf.fit(frame, "y", ["age"], exposure="t", loss="poisson")
    glm = sm.GLM(frame.y, sm.add_constant(frame.age), FAMILIES["poisson"], exposure=frame.t).fit()
    np.testing.assert_allclose(stated(model).coefficient, glm.params, rtol=1e-7)
    np.testing.assert_allclose(stated(model).standard_error, glm.bse, rtol=1e-5)


@pytest.mark.parametrize("name", [name for name, case in TEXTBOOK.items() if "line" in case])
def test_textbook_lines(name):
    case = TEXTBOOK[name]
    model = plainleaf.from_rules("\n".join(case["rules"]), case["data"], "y")
    line, working = model.line(), case["line"]
    assert {key: line[key] for key in working} == pytest.approx(working)
    assert f"= {working['sxy']} / {working['sxx']} = {working['slope']}\n" in str(line)
    for query in case["queries"]:
        assert model.audit(query["at"])["line"][0] == pytest.approx(query["line"])


def test_the_later_name_of_collinear_columns_is_dropped_in_any_order():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 50))
    columns = {"a": a, "b": b, "sum": a + b, "same": np.full(50, 3.0), "y": a + rng.normal(size=50)}
    theirs = sm.OLS(columns["y"], sm.add_constant(np.c_[a, b])).fit()
    for names in (["a", "b", "sum", "same"], ["same", "sum", "b", "a"]):
        model = plainleaf.fit(columns, "y", names)
        ours = stated(model)
        assert ours.note["sum"] == "dropped: collinear"
        np.testing.assert_allclose(ours.coefficient[["intercept", "a", "b"]], theirs.params)
        np.testing.assert_allclose(ours.standard_error[["intercept", "a", "b"]], theirs.bse)
        assert "never varied in training, so they have no slope: same" in model.line()


@pytest.mark.parametrize(
    ("x_scale", "offset", "y_scale"),
    [
        (1e-300, 0, 1),
        (1e300, 0, 1),
        (1e300, 0, 1e300),
        (1e-300, 0, 1e-300),
        (1, 1e15, 1),
        (1, 0, 1e200),
    ],
)
@pytest.mark.parametrize("loss", ["squared", "gamma"])
def test_extreme_magnitudes_change_nothing(x_scale, offset, y_scale, loss):
    rng = np.random.default_rng(1)
    x = rng.integers(-40, 40, (60, 2)) / 8
    y = np.exp(x[:, 0] / 5 + rng.normal(size=60) / 4)
    y_scale = y_scale if loss == "squared" else 1
    moved = plainleaf.fit(x * x_scale + offset, y * y_scale, loss=loss, max_depth=2)
    rows = x if offset else x * 0.875
    plain = plainleaf.fit(x, y, loss=loss, max_depth=2)
    audit = moved.audit(rows * x_scale + offset)
    np.testing.assert_allclose(
        audit["line"].to_numpy() / y_scale, plain.audit(rows)["line"], rtol=1e-9
    )
    assert "nan" not in moved.line()
    # Beside an offset of 1e15, a mean can be held only to an eighth.
    assert moved.tree.evidence.joint.limit == pytest.approx(
        plain.tree.evidence.joint.limit, 0.05 if offset else 1e-9
    )


def test_nearly_collinear_columns_and_lopsided_weights_stay_accurate():
    rng = np.random.default_rng(2)
    year = rng.uniform(1950, 2020, 400)
    x, y = np.c_[year, year**2], (year - 1980) ** 2 + rng.normal(size=400)
    x[0], weight = 0, np.r_[1e-14, np.ones(399)]
    theirs = sm.WLS(y, sm.add_constant(x), weight).fit(method="qr")
    ours = regress(x, y, weight, Loss())
    np.testing.assert_allclose(ours.coefficient, theirs.params[1:], rtol=1e-9)
    np.testing.assert_allclose(ours.standard_error, theirs.bse[1:], rtol=1e-6)


@pytest.mark.parametrize(
    ("x", "y", "why"),
    [
        (np.random.default_rng(0).normal(size=(8, 30)), np.arange(8.0), "more terms than the rows"),
        (np.random.default_rng(0).normal(size=(8, 1200)), np.arange(8.0), "over 1,000 terms"),
        (np.arange(8.0)[:, None] * 1e-300, np.arange(8.0) * 1e300, "too large or small"),
        (np.arange(8.0)[:, None] * 1e300, np.arange(8.0) * 1e-300, "too large or small"),
    ],
)
def test_a_line_that_cannot_be_had_says_why(x, y, why):
    model = plainleaf.fit(x, y, max_depth=1)
    assert model.audit(x)["line"].null_count() == len(x)
    assert why in str(model)
    with pytest.raises(plainleaf.PlainleafError, match=why):
        model.line()
    assert fit_line(training_set(x, y), Loss()) is None


def test_one_row_gives_a_flat_line():
    model = plainleaf.fit({"x": [1], "y": [4]}, "y")
    assert model.audit({"x": [9]})["line"][0] == 4
    assert "no residual" in model.line()


def test_a_factor_with_too_many_levels_is_left_out_and_named():
    rng = np.random.default_rng(3)
    x = rng.normal(size=3000)
    data = {"x": x, "zip": [f"z{k}" for k in rng.integers(0, 400, 3000)], "y": x + rng.random(3000)}
    model = plainleaf.fit(data, "y", ["x", "zip"], max_depth=1)
    assert model.line().slope == pytest.approx(np.polyfit(x, data["y"], 1)[0])
    assert "Left out: zip" in model.line()


def test_what_training_never_had_counts_as_the_average():
    data = {"g": list("aaabbc"), "x": [1, 2, 3, 1, 5, 2], "y": [1, 2, 4, 7, 9, 20]}
    audit = plainleaf.fit(data, "y").audit({"g": ["new", None], "x": [None, np.mean(data["x"])]})
    np.testing.assert_allclose(audit["line"], np.mean(data["y"]))


@pytest.mark.parametrize("claim_free", "ac")
def test_a_level_without_claims_gets_no_figure_and_is_marked(claim_free):
    g = np.repeat(list("abc"), 40)
    y = np.random.default_rng(4).poisson(2, 120) * (g != claim_free)
    model = plainleaf.fit({"g": g, "y": y}, "y", loss="poisson")
    line = model.audit({"g": [*"abc", "new"]})["line"]
    means = y.reshape(3, 40).mean(axis=1)
    np.testing.assert_allclose(line, [*np.where(means > 0, means, np.nan), np.nan])
    assert "not settled" in model.line()


def test_small_fits_save_the_same_line_in_any_row_order():
    table = mixed_table(5, 200)
    trees = [plainleaf.fit(rows, "y").tree for rows in (table, table.reverse())]
    lines = [model_json(tree).partition('"line"')[2].partition('"intervals"')[0] for tree in trees]
    assert '"whitener"' in lines[0]
    assert lines[0] == lines[1]


def test_large_fits_do_not_depend_on_threads_or_order():
    rng = np.random.default_rng(6)
    x = rng.normal(size=(120_000, 6))
    y = x @ np.arange(6) + rng.normal(size=len(x))
    one, two = (plainleaf.fit(x, y, max_depth=1, threads=n).tree for n in (1, 2))
    assert model_json(one) == model_json(two)
    turned = plainleaf.fit(np.asfortranarray(x[::-1]), y[::-1], max_depth=1).tree
    np.testing.assert_allclose(turned.evidence.line.effect, one.evidence.line.effect, atol=1e-11)
    assert turned.evidence.joint.limit == pytest.approx(one.evidence.joint.limit, rel=1e-10)
    expected = np.linalg.lstsq(sm.add_constant(x), y)[0]
    np.testing.assert_allclose(one.evidence.line.coefficient, expected[1:], atol=1e-11)


def test_a_glm_with_nearly_as_many_terms_as_rows_is_not_attempted():
    rng = np.random.default_rng(0)
    data = {f"f{j}": rng.choice(list("abcdefghij"), 400) for j in range(40)}
    model = plainleaf.fit(data | {"y": rng.poisson(0.5, 400)}, "y", loss="poisson", max_depth=1)
    assert "more terms than the rows can determine" in " ".join(model.notices)
