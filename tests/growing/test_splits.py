"""Every split against brute force, by both of the grower's methods."""

import numpy as np
import oracle
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import mixed_table
from sklearn.tree import DecisionTreeRegressor

import plainleaf
from plainleaf.data.predictors import Kind
from plainleaf.data.training import training_set
from plainleaf.growing.greedy import grower
from plainleaf.growing.greedy.guard import guarded_columns
from plainleaf.model_file.storage import model_json
from plainleaf.tree.options import Options
from plainleaf.tree.routing import find_leaves

seeds = st.integers(0, 10**6)


def fit_by(sorted_rows, *arguments, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grower, "RANKED_ROWS", sorted_rows)
        return plainleaf.fit(*arguments, prune="none", **options)


def assert_brute_force(model, data, min_leaf, min_weight=0):
    tree, splits = model.tree, model.tree.splits
    leaf = find_leaves(splits, data.x)
    others = dict(zip(tree.provenance.ties.node, tree.provenance.ties.others, strict=True))
    for node in range(len(splits)):
        rows = np.flatnonzero((node <= leaf) & (leaf < splits.end[node]))
        y, w = data.y[rows], data.weight_or_ones[rows]
        assert tree.evidence.stats.n[node] == len(rows)
        assert tree.evidence.stats.mean[node] == pytest.approx(np.average(y, weights=w), abs=1e-12)
        _, winners = oracle.best_splits(data, rows, min_leaf, tree.loss.power, min_weight)
        assert splits.is_leaf[node] == (not winners)
        if winners:
            left = leaf[rows] < splits.right[node]
            assert splits.predictor[node] == winners[0][0]
            if all(data.predictors[j].kind is not Kind.CATEGORICAL for j, _ in winners):
                assert (left == winners[0][1]).all()
                assert others.get(node, 0) == len(winners) - 1
            else:
                assert any((left == mask).all() or (left != mask).all() for _, mask in winners)


@given(seeds, st.integers(2, 30), st.booleans(), st.booleans(), st.sampled_from([0, 8, 1024]))
def test_splits_equal_brute_force(seed, rows, weighted, whole, sorted_rows):
    table = mixed_table(seed, rows)
    table = table.with_columns(pl.col("y").round(0)) if whole else table
    weights = np.random.default_rng(seed).integers(1, 5, rows) / 2 if weighted else None
    model = fit_by(sorted_rows, table, "y", weights=weights, min_leaf=1)
    assert_brute_force(model, training_set(table, "y", weights=weights), 1)


@given(seeds, st.integers(2, 6), st.sampled_from([0, 1024]))
def test_min_leaf_binds_as_in_brute_force(seed, min_leaf, sorted_rows):
    table = mixed_table(seed, 40).drop("group")
    model = fit_by(sorted_rows, table, "y", min_leaf=min_leaf)
    assert_brute_force(model, training_set(table, "y"), min_leaf)


@given(seeds, st.integers(2, 6), st.sampled_from([0, 1024]))
def test_better_splits_that_min_leaf_rules_out_are_noted(seed, min_leaf, sorted_rows):
    data = training_set(mixed_table(seed, 40).drop("group"), "y")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grower, "RANKED_ROWS", sorted_rows)
        grown = grower.Grower(data, Options()).grow(min_leaf=min_leaf)
    leaf = grown.leaf_of_row()
    for node in np.flatnonzero(grown.stats.n >= 2 * min_leaf):
        rows = np.flatnonzero((node <= leaf) & (leaf < grown.splits.end[node]))
        free, held = (oracle.best_splits(data, rows, least)[0] for least in (1, min_leaf))
        assert grown.barred_gain[node] == pytest.approx(free * (free > held * (1 + 1e-9)))


@pytest.mark.parametrize(
    ("levels", "rows", "guarded"),
    [(8, 16, False), (9, 179, True), (9, 180, False), (32, 1023, True), (32, 1024, False),
     (33, 5000, True)],
)  # fmt: skip
def test_the_guard_follows_rows_per_level(levels, rows, guarded):
    table = {"level": [f"L{row % levels}" for row in range(rows)], "y": range(rows)}
    data = training_set(table, "y", predictors=["level"])
    assert bool(guarded_columns(data, Options())) == guarded
    assert not guarded_columns(data, Options(many_levels="exact"))


def claims_table(seed, rows, loss):
    rng, table = np.random.default_rng(seed), mixed_table(seed, rows)
    years = rng.uniform(0.1, 2, rows)
    count = rng.poisson(years * np.exp(table["y"].to_numpy() / 5)) + (np.arange(rows) == 0)
    y = count if loss == "poisson" else rng.gamma(count + (loss == "gamma"), 100)
    return table.with_columns(y=y, years=years)


LOSSES = [{"loss": "poisson"}, {"loss": "gamma"}, {"loss": "tweedie", "power": 1.7}]


@pytest.mark.parametrize("loss", LOSSES, ids=lambda options: options["loss"])
@settings(max_examples=6)
@given(seeds, st.sampled_from([0, 1024]), st.sampled_from([None, 2.5]))
def test_other_losses_equal_brute_force(loss, seed, sorted_rows, least):
    table = claims_table(seed, 14, loss["loss"]).drop(["group"] if least else [])
    options = {"exposure": "years", "min_leaf": 1, "min_exposure": least, **loss}
    model = fit_by(sorted_rows, table, "y", **options)
    assert_brute_force(model, training_set(table, "y", exposure="years"), 1, least or 0)


def awkward_columns(rng, rows):
    """Distributions that strain the codes: skewed, spiked, nearly whole, crowded and far apart."""
    nearly_whole = rng.integers(0, 9, rows) + 0.5 * (rng.random(rows) < 0.001)
    return {
        "skewed": rng.lognormal(0, 5, rows),
        "spiked": rng.normal(size=rows) * (rng.random(rows) < 0.2),
        "nearly_whole": nearly_whole,
        "whole": rng.integers(-400, 400, rows),
        "crowded": np.where(rng.random(rows) < 0.02, 1e300, 1 + rng.integers(0, 99, rows) * 2e-16),
        "holes": np.where(rng.random(rows) < 0.3, np.nan, rng.standard_cauchy(rows)),
        "level": rng.choice(list("abcdefgh"), rows),
    }


@pytest.mark.parametrize("loss", [{}, *LOSSES], ids=lambda options: options.get("loss", "squared"))
@settings(max_examples=10)
@given(seeds, st.sampled_from([0, 0.3, 3]), st.booleans(), st.booleans())
def test_buckets_give_the_tree_that_sorting_gives(loss, seed, signal, weighted, monotone):
    rng, rows = np.random.default_rng(seed), 6000
    columns = awkward_columns(rng, rows)
    score = sum(np.argsort(np.argsort(values)) / rows - 0.5 for values in columns.values())
    y = signal * score + rng.standard_t(3, rows)
    if loss:
        y = rng.poisson(np.exp(signal * score / 3 - 1)) + (loss["loss"] == "gamma") * rng.random(
            rows
        )
    options = {
        "weights": rng.lognormal(0, 2, rows) if weighted else None,
        "monotone": {"holes": 1, "skewed": -1} if monotone else None,
        "max_depth": 7,
        **loss,
    }
    plain, *fast = (fit_by(size, columns, y, **options) for size in (rows, 0, 300))
    assert [model_json(model.tree) for model in fast] == [model_json(plain.tree)] * 2


def test_large_tree_equals_scikit_learn_on_any_thread_count():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2**14, (120_000, 6)) / 4  # exact in the float32 that scikit-learn uses
    y = np.sin(x[:, 0] / 500) * x[:, 1] / 1000 + rng.normal(size=len(x))
    expected = DecisionTreeRegressor(min_samples_leaf=5).fit(x, y).predict(x)
    models = [plainleaf.fit(x, y, prune="none", threads=threads) for threads in (1, 2, 5)]
    np.testing.assert_allclose(models[0].predict(x), expected, atol=1e-12)
    assert len({str(model) for model in models}) == 1


@pytest.mark.parametrize("leaves", [2, 3, 9, 40])
def test_max_leaves_grows_best_first(leaves):
    rng = np.random.default_rng(leaves)
    x = rng.integers(0, 1000, (500, 3)).astype(float)
    y = np.exp(x[:, 0] / 30) + rng.normal(size=500)  # lopsided, so the best leaves lie deep
    expected = DecisionTreeRegressor(max_leaf_nodes=leaves).fit(x, y).predict(x)
    model = plainleaf.fit(x, y, max_leaves=leaves, min_leaf=1)
    np.testing.assert_allclose(model.predict(x), expected)
