"""Pruning and cross-validation against brute force."""

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import mixed_table

import plainleaf


@given(st.integers(0, 10**6), st.booleans())
def test_sequence_is_the_lower_hull_of_all_subtrees(seed, whole):
    table = mixed_table(seed, 40)
    y = table["y"].round(0) if whole else table["y"]
    model = plainleaf.fit(table.drop("y"), y, max_depth=4, min_leaf=1)
    stats = model.tree.evidence.stats
    trees = [(len(s), stats.deviance[s].sum()) for s in oracle.subtrees(model.tree.splits)]
    sizes, costs = np.array(trees).T
    rows, hair = model.pruning_table().to_dicts(), 1e-8 * stats.deviance[0]
    uppers = [np.inf, *(row["alpha"] for row in rows)]
    for row, upper in zip(rows, uppers, strict=False):
        for alpha in (row["alpha"] + hair, min(upper - hair, 1e9)):
            best = np.argmin(costs + alpha * sizes)
            assert sizes[best] == row["leaves"]
            assert costs[best] / stats.deviance[0] == pytest.approx(row["rel_error"], abs=1e-12)
        assert row["cp"] == pytest.approx(row["alpha"] / stats.deviance[0])
        pruned = plainleaf.fit(table.drop("y"), y, max_depth=4, min_leaf=1, prune=row["alpha"])
        assert pruned.n_leaves == row["leaves"]
    assert (rows[-1]["alpha"], rows[-1]["leaves"]) == (0, model.n_leaves)


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_cross_validation_equals_refitting_each_fold(seed):
    table, rng = mixed_table(seed, 60).drop("size"), np.random.default_rng(seed)
    folds, w, y = np.arange(60) % 3, rng.uniform(0.5, 2, 60), table["y"].to_numpy()
    model = plainleaf.fit(table, "y", weights=w, folds=folds, min_leaf=4, prune="1se")
    result = model.pruning_table()
    alpha, root = result["alpha"].to_numpy(), oracle.deviance(y, w)
    for position, typical in enumerate([1e30, *np.sqrt(alpha[1:] * alpha[:-1])]):
        errors = np.empty(60)
        for fold in range(3):
            seen = folds != fold
            scaled = typical * w[seen].sum() / w.sum()
            part = plainleaf.fit(table.filter(seen), "y", weights=w[seen], min_leaf=4, prune=scaled)
            errors[~seen] = (y[~seen] - part.predict(table.filter(~seen))) ** 2
        spread = np.linalg.norm(w * (errors - np.average(errors, weights=w)))
        assert result["cv_error"][position] == pytest.approx(w @ errors / root)
        assert result["cv_se"][position] == pytest.approx(spread / root)

    lowest = result.row(result["cv_error"].arg_min(), named=True)
    within = result.filter(result["cv_error"] <= lowest["cv_error"] + lowest["cv_se"])
    assert model.n_leaves == within["leaves"][0] == result.filter("chosen")["leaves"].item()
    by_min = plainleaf.fit(table, "y", weights=w, folds=folds, min_leaf=4, prune="min")
    assert by_min.n_leaves == lowest["leaves"]


def test_fold_labels_may_be_a_column():
    table = mixed_table(1, 60)
    labels = np.array(list("pqr") * 20)
    named = plainleaf.fit(table.with_columns(fold=labels), "y", folds="fold")
    assert "fold" not in named.predictors
    assert named.pruning_table().equals(plainleaf.fit(table, "y", folds=labels).pruning_table())
    assert "3-fold" in str(named)


def test_importance_is_each_predictors_fall_in_rss():
    data = {"A": [0, 0, 1, 1], "B": [0, 1, 0, 1], "C": [7] * 4, "y": [0, 2, 10, 12]}
    table = plainleaf.fit(data, "y", prune="none").importance()
    assert table["predictor"].to_list() == ["A", "B", "C"]
    assert table["gain"].to_list() == [100, 4, 0]
    assert table["importance"].to_list() == [100 / 104, 4 / 104, 0]
