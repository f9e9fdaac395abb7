import inspect
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import mixed_table
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.inspection import partial_dependence
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import plainleaf
from plainleaf import PlainleafError, TreeRegressor

REPEATED_ROWS = "check_sample_weight_equivalence_on_dense_data"
REPEATED_SPARSE_ROWS = "check_sample_weight_equivalence_on_sparse_data"  # the same check


def numbers(rows=200):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 3))
    return x, 5 * (x[:, 0] > 0) + 3 * (x[:, 2] > 0.5) + rng.normal(size=rows) / 4


def policies(rows=2000):
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"age": rng.integers(18, 80, rows), "years": rng.uniform(0.1, 1, rows)})
    return x, rng.poisson(np.where(x["age"] < 30, 2.0, 0.5) * x["years"])


@pytest.mark.parametrize(
    ("options", "exceptions"),
    [({}, [REPEATED_ROWS, REPEATED_SPARSE_ROWS]), ({"prune": "none", "min_leaf": 1}, [])],
)
def test_scikit_learns_own_checks(options, exceptions):
    results = check_estimator(TreeRegressor(**options), on_fail=None, on_skip=None)
    assert REPEATED_ROWS in [result["check_name"] for result in results]
    assert [r["check_name"] for r in results if r["status"] == "failed"] == exceptions


def test_options_and_defaults_are_those_of_fit():
    options = list(inspect.signature(plainleaf.fit).parameters.values())[2:]
    assert TreeRegressor().get_params() == {option.name: option.default for option in options}
    assert repr(TreeRegressor(max_depth=2)) == "TreeRegressor(max_depth=2)"


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_frames_keep_names_categories_and_dates(library):
    table = mixed_table(1, rows=300)
    y, x = table["y"].to_numpy(), table.drop("y")
    given = {"pandas": x.to_pandas(), "polars": x, "arrow": x.to_arrow()}[library]
    if library != "polars" and not any(
        getattr(own.type, "ordered", 0) for own in x.to_arrow().schema
    ):
        pytest.skip("This version of Polars exports an enum without its order.")
    estimator = TreeRegressor(max_leaves=20).fit(given, y)
    assert str(estimator.model_) == str(plainleaf.fit(table, "y", max_leaves=20))
    assert estimator.feature_names_in_.tolist() == x.columns
    shuffled = table.select(table.columns[::-1])
    assert np.array_equal(estimator.predict(shuffled), estimator.model_.predict(x))
    assert np.array_equal(estimator.apply(given), estimator.model_.apply(x))
    with pytest.raises(PlainleafError, match=r"lacks 1 column.*'day'"):
        estimator.predict(x.drop("day"))


def test_without_names_on_either_side_columns_go_by_position():
    x, y = numbers()
    frame = pd.DataFrame(x, columns=["c", "b", "a"])
    expected = plainleaf.fit(x, y, exclude="x1").predict(x)
    named, bare = TreeRegressor(exclude="b").fit(frame, y), TreeRegressor(exclude="x1").fit(x, y)
    for estimator in (named, bare):
        for given in (x, x.tolist(), frame, pd.DataFrame(x)):
            assert np.array_equal(estimator.predict(given), expected)
        assert estimator.feature_importances_[1] == 0
        assert estimator.feature_importances_.sum() == pytest.approx(1)
        assert estimator.feature_importances_.argmax() == 0
    assert not hasattr(named.set_params(exclude=None).fit(pd.DataFrame(x), y), "feature_names_in_")


def test_predictors_may_be_listed_in_another_order_than_that_of_x():
    x, y = numbers()
    turned = TreeRegressor(predictors=["x2", "x0", "x1"], max_depth=2).fit(x, y)
    assert turned.predict(x) == pytest.approx(TreeRegressor(max_depth=2).fit(x, y).predict(x))


def test_a_small_frame_is_checked_like_any_other():
    table = pl.DataFrame({"a": [1, 2, 3, 4], "b": [0.5, None, 0.5, 0.5]})
    estimator = TreeRegressor(max_depth=1).fit(table, [1, 1, 5, 5])
    for convert in (pl.DataFrame.clone, pl.DataFrame.to_pandas):
        assert estimator.predict(convert(table)).tolist() == [1, 1, 5, 5]
        assert estimator.predict(convert(table.select("b", "a"))).tolist() == [1, 1, 5, 5]
        with pytest.raises(PlainleafError, match="held numbers"):
            estimator.predict(convert(table.cast({"a": pl.Date})))


def test_pipeline_search_pickle_and_inspection():
    x, y = numbers()
    pipeline = make_pipeline(StandardScaler(), TreeRegressor())
    search = GridSearchCV(pipeline, {"treeregressor__max_depth": [1, 2]}, cv=3).fit(x, y)
    assert search.best_params_ == {"treeregressor__max_depth": 2}
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(x), search.predict(x))
    curve = partial_dependence(TreeRegressor().fit(x, y), x, [0])["average"][0]
    assert curve[-1] - curve[0] == pytest.approx(5, abs=0.3)


def test_weights_reach_the_fit():
    x, y = numbers()
    weight = np.linspace(0.1, 3, len(y))
    estimator = TreeRegressor(max_depth=1).fit(x, y, sample_weight=weight)
    left = estimator.apply(x) == 1
    assert estimator.predict(x)[left] == pytest.approx(np.average(y[left], weights=weight[left]))


def test_exposure_as_a_column_follows_its_rows_through_a_search():
    x, claims = policies()
    estimator = TreeRegressor(loss="poisson", exposure="years")
    search = GridSearchCV(estimator, {"max_depth": [0, 1]}, scoring="neg_mean_poisson_deviance")
    best = search.fit(x, claims).best_estimator_
    assert best.model_.predictors == ["age"] and best.model_.n_leaves == 2
    assert best.predict(x) == pytest.approx(best.predict(x, rates=True) * x["years"])
    assert np.array_equal(best.predict(x.to_numpy()), best.predict(x))
    with pytest.raises(PlainleafError, match="not both"):
        clone(best).fit(x, claims, exposure=x["years"])

    ages, years = x[["age"]].to_numpy(float), x["years"].to_numpy()
    apart = TreeRegressor(loss="poisson", max_depth=1).fit(ages, claims, exposure=years)
    assert np.array_equal(apart.predict(ages, exposure=years), best.predict(x))
    with pytest.raises(PlainleafError, match="exposure"):
        apart.predict(ages)


def test_predict_is_quiet_and_audit_is_not():
    estimator = TreeRegressor().fit(*numbers())
    far = np.array([[100.0, 0, 0]])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert estimator.predict(far) == pytest.approx(5, abs=0.2)
    assert estimator.audit(far)["support"].to_list() == ["beyond_range"]


def test_bad_input_gets_a_plainleaf_error():
    x, y = numbers()
    for given, target in [(x, None), (x, "x0"), (x[:0], y[:0]), (x, x), (x + 1j, y), (x, y[1:])]:
        with pytest.raises(PlainleafError):
            TreeRegressor().fit(given, target)
    with pytest.raises(PlainleafError, match="expecting 3 features"):
        TreeRegressor().fit(x, y).predict(x[:, :2])
    with pytest.raises(NotFittedError):
        TreeRegressor().audit(x)


def test_without_scikit_learn_the_error_says_what_to_install():
    script = (
        "import sys; sys.modules['sklearn'] = None; import plainleaf;"
        "print(plainleaf.fit({'x': [1, 2], 'y': [1, 2]}, 'y', max_depth=1).n_leaves);"
        "plainleaf.TreeRegressor"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "2\n"
    assert "pip install scikit-learn" in result.stderr.splitlines()[-1]


def test_sparse_one_hot_input_from_a_default_pipeline():
    towns = pd.DataFrame({"town": np.tile([*"abcdefgh"], 20)})
    y = (towns["town"] == "c") * 5.0
    pipeline = make_pipeline(OneHotEncoder(), TreeRegressor(max_depth=1)).fit(towns, y)
    assert pipeline.predict(towns).tolist() == y.tolist()


def test_offsets_and_groups_can_be_given_to_fit():
    x, offset = np.arange(40.0)[:, np.newaxis] // 20, np.arange(40.0)
    y = offset + 7 * x[:, 0]
    fitted = TreeRegressor().fit(x, y, offset=offset, groups=np.arange(40) % 5)
    assert fitted.predict(x, offset=offset).tolist() == y.tolist()
    assert "the 5 groups" in str(fitted.model_)


def test_score_refuses_a_target_in_another_order():
    x, y = pd.DataFrame({"x": np.arange(20)}), pd.Series(np.arange(20.0))
    with pytest.raises(PlainleafError, match="index"):
        TreeRegressor().fit(x, y).score(x, y[::-1])
