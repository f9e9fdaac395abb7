"""Trees with scikit-learn's own categorical splits."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

import plainleaf
from plainleaf import PlainleafError, from_sklearn

pytest.importorskip("sklearn", minversion="1.10", reason="no categorical trees: make test-newest")

CATEGORICAL = ["town", "band", "urban"]
KINDS = {
    "full": lambda **given: DecisionTreeRegressor(**given),
    "best first": lambda **given: DecisionTreeRegressor(max_leaf_nodes=12, **given),
    "pruned": lambda **given: DecisionTreeRegressor(ccp_alpha=0.02, **given),
    "poisson": lambda **given: DecisionTreeRegressor(criterion="poisson", max_depth=5, **given),
    "random": lambda **given: ExtraTreeRegressor(max_depth=7, **given),
}


def sample(seed, missing, rows=300, towns=70):
    """More towns than one word of bits holds, and bands whose text sorts unlike their numbers."""
    rng = np.random.default_rng(seed)
    town, band = rng.integers(0, towns, rows), rng.integers(0, 12, rows)
    x = pd.DataFrame({"age": rng.normal(size=rows), "band": band * 1.0, "urban": band % 2 == 0})
    x["town"] = pd.Series([f"t{code}" for code in town], dtype="category")
    for name in ("age", "band", "town"):
        x.loc[rng.random(rows) < missing, name] = np.nan
    return x, np.exp(np.sin(town) + np.cos(band) + rng.normal(size=rows) / 3)


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("kind", KINDS)
def test_predictions_equal_scikit_learns(tmp_path, kind, missing):
    x, y = sample(0, missing)
    estimator = KINDS[kind](categorical_features=CATEGORICAL, random_state=0).fit(x, y)
    new, _ = sample(1, 0.2, rows=3000, towns=80)
    for model in (from_sklearn(estimator), from_sklearn(estimator, x, y)):
        model.save(tmp_path / "model.json")
        for copy in (plainleaf.load(tmp_path / "model.json"), plainleaf.from_rules(model.rules())):
            assert np.array_equal(copy.predict(new), estimator.predict(new))
        assert not model.tree.provenance.notices
        assert "town" in str(model)


def test_an_array_of_codes():
    x, y = sample(0, 0.1)
    x = x[["age", "band"]].to_numpy()
    estimator = DecisionTreeRegressor(categorical_features=[1], max_depth=6).fit(x, y)
    new = np.vstack([x, [[0, 99], [0, 2.5]]])
    assert np.array_equal(from_sklearn(estimator).predict(new), estimator.predict(new))


def test_nulls_that_scikit_learn_took_for_a_category():
    x = pl.DataFrame({"town": ["a", "b", None, "c", "c", "c"]})
    estimator = DecisionTreeRegressor(categorical_features=["town"]).fit(x, [1, 2, 9, 4, 4, 4])
    new = pl.DataFrame({"town": ["a", "b", "c", None, "new"]})
    assert from_sklearn(estimator, x).predict(new).tolist() == estimator.predict(new).tolist()


def test_two_kinds_of_missing_value_are_refused():
    x = pd.DataFrame({"town": pd.Series(["a", None, np.nan], dtype=object)})
    estimator = DecisionTreeRegressor(categorical_features=["town"]).fit(x, [1, 2, 3])
    with pytest.raises(PlainleafError, match=r"'town' held both None and NaN"):
        from_sklearn(estimator)
