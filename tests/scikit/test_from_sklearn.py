import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import probe_rows
from sklearn import __version__ as sklearn_version
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

import plainleaf
from plainleaf import PlainleafError, PlainleafWarning, from_sklearn
from plainleaf.scikit.conversion import float64_cuts

# Before 1.9, scikit-learn refuses missing values under some criteria, and may miscount them.
WITH_MISSING_VALUES = pytest.mark.skipif(
    tuple(map(int, sklearn_version.split(".")[:2])) < (1, 9), reason="needs scikit-learn 1.9"
)
KINDS = [
    DecisionTreeRegressor(),
    DecisionTreeRegressor(max_leaf_nodes=9),
    DecisionTreeRegressor(ccp_alpha=0.02),
    DecisionTreeRegressor(criterion="poisson", max_depth=5),
    DecisionTreeRegressor(criterion="absolute_error", max_depth=5),
    DecisionTreeRegressor(monotonic_cst=[-1, 0, 0], max_depth=5),
    ExtraTreeRegressor(max_depth=6),
]


def sample(seed=0, missing=0.0, scaled=False):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=(120, 2)), rng.integers(0, 4, 120)])
    y = np.exp(x[:, 0] / 2) + (x[:, 2] > 1) + rng.random(120)
    x *= 10.0 ** rng.integers(-4, 12, 3) if scaled else 1
    x[:, :2][rng.random((120, 2)) < missing] = np.nan
    return pd.DataFrame(x, columns=["a", "b", "c"]), y


@given(
    st.floats(-1e38, 1e38) | st.floats(-1e-37, 1e-37) | st.floats(-(2.0**100), 2.0**100, width=32)
)
def test_a_cut_is_the_last_double_that_rounds_to_the_left(threshold):
    (cut,) = float64_cuts(np.array([threshold]))
    assert float(np.float32(cut)) <= threshold < float(np.float32(np.nextafter(cut, np.inf)))


@WITH_MISSING_VALUES
@given(st.integers(0, 10**6), st.sampled_from(KINDS), st.sampled_from([0, 0.3]), st.booleans())
def test_predictions_equal_scikit_learns(tmp_path_factory, seed, estimator, missing, with_data):
    x, y = sample(seed, missing, scaled=True)
    estimator.set_params(random_state=seed).fit(x, y, np.linspace(1, 2, len(y)))
    path = tmp_path_factory.getbasetemp() / "imported.json"
    from_sklearn(estimator, x if with_data else None).save(path)
    model = plainleaf.load(path)
    rows = pd.concat([x, probe_rows(model, seed).to_pandas()])
    assert np.array_equal(model.predict(rows), estimator.predict(rows))
    assert not model.tree.provenance.notices


@WITH_MISSING_VALUES
def test_rules_read_back_with_missing_values_going_the_same_way():
    x, y = sample(missing=0.2)
    estimator = DecisionTreeRegressor(random_state=0).fit(x, y, np.linspace(0.01, 5, len(y)))
    for model in (from_sklearn(estimator), from_sklearn(estimator, x)):
        rows = probe_rows(model, rows=3000).to_pandas()
        typed = plainleaf.from_rules(model.rules())
        assert np.array_equal(typed.predict(rows), estimator.predict(rows))


@pytest.mark.parametrize("with_data", [False, True])
def test_statistics_are_those_of_the_training_rows(with_data):
    x, y = sample()
    weight = np.linspace(1, 3, len(y))
    estimator = DecisionTreeRegressor(max_leaf_nodes=8).fit(x, y, weight)
    model = from_sklearn(estimator, x, y, weights=weight) if with_data else from_sklearn(estimator)
    assert model.rss == pytest.approx(weight @ (y - estimator.predict(x)) ** 2)
    assert model.leaves()["n"].to_list() == np.bincount(model.apply(x))[1:].tolist()
    importance = model.importance().sort("predictor")["importance"].to_numpy()
    assert importance == pytest.approx(estimator.feature_importances_)
    assert not model.tree.provenance.notices

    counts = DecisionTreeRegressor(criterion="poisson", max_depth=3).fit(x, y)
    model = from_sklearn(counts, x, y) if with_data else from_sklearn(counts)
    assert model.deviance == pytest.approx(len(y) * mean_poisson_deviance(y, counts.predict(x)))


def test_medians_have_an_rss_only_with_data():
    x, y = sample()
    estimator = DecisionTreeRegressor(criterion="absolute_error", max_depth=2).fit(x, y)
    assert from_sklearn(estimator, x, y).rss == pytest.approx(sum((y - estimator.predict(x)) ** 2))
    with pytest.raises(PlainleafError, match="Give it the training data"):
        from_sklearn(estimator).importance()


def test_training_data_adds_the_audit_with_or_without_a_target():
    x, y = sample()
    estimator = DecisionTreeRegressor(max_depth=2).fit(x, y)
    far = {"a": 50, "b": 0, "c": 1}
    assert from_sklearn(estimator).audit(far)["support"][0] == "unknown"
    for target, has_line in ((None, False), (y, True)):
        audit = from_sklearn(estimator, x, target).audit(far)
        assert audit["support"][0] == "beyond_range"
        assert audit["line"].is_not_null()[0] == has_line


def test_the_other_analyses_apply(tmp_path):
    x, y = sample(missing=0.1)
    data = x.assign(y=y)
    model = from_sklearn(DecisionTreeRegressor(max_depth=3).fit(x, y), data, "y")
    assert f"leaf {model.apply(x[:1])[0]}" in str(model.explain(x[:1])).lower()
    assert "RSS" in str(model.worked(data))
    assert "h2" in model.interactions(data).columns
    model.report(tmp_path / "report.html", data)
    assert "imported" in (tmp_path / "report.html").read_text()


def test_a_tree_fitted_on_an_array_takes_names_and_booleans_from_the_data():
    data = pd.DataFrame({"y": [1, 1, 5, 5], "urban": [False, False, True, True], "age": 30})
    estimator = DecisionTreeRegressor().fit(data[["urban", "age"]].to_numpy(float), data["y"])
    assert from_sklearn(estimator).predictors == ["x0", "x1"]
    model = from_sklearn(estimator, data, "y")
    assert model.leaves()["rule"].to_list() == ["urban is false", "urban is true"]
    with pytest.raises(PlainleafError, match="2 columns without names, but the data has 3"):
        from_sklearn(estimator, data)


def test_data_that_is_not_the_training_data_is_pointed_out():
    x, y = sample()
    estimator = DecisionTreeRegressor(max_depth=3).fit(x, y)
    for arguments, weights, words in [
        ((x[:50], y[:50]), None, "not the rows"),
        ((x, np.log(y)), None, "not the target"),
        ((x, y), y, "other weights"),
    ]:
        with pytest.warns(PlainleafWarning, match=words):
            model = from_sklearn(estimator, *arguments, weights=weights)
        assert np.array_equal(model.predict(x), estimator.predict(x))
    with pytest.raises(PlainleafError, match=r"lacks 1 column.*'b'"):
        from_sklearn(estimator, x.drop(columns="b"), y)


def test_what_is_not_one_regression_tree_is_refused():
    x, y = sample()
    for estimator, words in [
        (DecisionTreeRegressor(), "not fitted"),
        (DecisionTreeRegressor().fit(x, x), "3 targets"),
        (DecisionTreeClassifier().fit(x, y > 2), "not DecisionTreeClassifier"),
        (RandomForestRegressor(2).fit(x, y), "estimators_"),
        (make_pipeline(DecisionTreeRegressor()).fit(x, y), "last step"),
        (GridSearchCV(DecisionTreeRegressor(), {}).fit(x, y), "best_estimator_"),
        ("tree.pkl", "not str"),
    ]:
        with pytest.raises(PlainleafError, match=words):
            from_sklearn(estimator)
