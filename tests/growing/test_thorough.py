"""search="thorough": an ordinary tree, and a better one than greedy growth finds."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import plainleaf
from plainleaf import PlainleafError


def mixed(seed=0, rows=600):
    """A step, an interaction with a level, and missing values that matter."""
    rng = np.random.default_rng(seed)
    a, b, kind = rng.random(rows), rng.random(rows), rng.choice(list("pqrs"), rows)
    is_missing, years = rng.random(rows) < 0.1, rng.uniform(0.3, 1, rows)
    mean = 1 + 2 * a + 2 * (b > 0.5) * np.isin(kind, ["p", "s"]) * ~is_missing + 3 * is_missing
    columns = {"a": a, "b": np.where(is_missing, np.nan, b), "kind": kind, "years": years}
    columns |= {"y": mean + rng.normal(0, 0.5, rows), "claims": rng.poisson(mean * years)}
    return pl.DataFrame(columns | {"cost": rng.gamma(4, mean), "w": rng.integers(1, 4, rows)})


def thorough(table, target="y", **options):
    return plainleaf.fit(table, target, ["a", "b", "kind"], search="thorough", **options)


def test_it_finds_what_greedy_growth_cannot_see():
    def rows(seed):
        rng = np.random.default_rng(seed)
        x = rng.random((800, 5))
        return x, 2.0 * ((x[:, 0] > 0.5) != (x[:, 1] > 0.5)) + 0.4 * x[:, 2] + rng.normal(
            0, 0.3, 800
        )

    model, (x, y) = plainleaf.fit(*rows(0), search="thorough", max_leaves=4), rows(1)
    assert (
        np.std(model.predict(x) - y)
        < 0.45
        < 0.8
        < np.std(plainleaf.fit(*rows(0), max_leaves=4).predict(x) - y)
    )
    assert "below that of a greedy tree with 4 leaves. That gap is more than" in model.notices[1]


@pytest.mark.parametrize("size", [{"max_leaves": 7}, {"max_depth": 3}, {"folds": 3}])
def test_each_leaf_is_the_mean_of_its_real_rows(size, tmp_path):
    table = mixed()
    thorough(table, weights="w", min_leaf=15, **size).save(tmp_path / "model.json")
    model = plainleaf.load(tmp_path / "model.json")
    leaf, leaves = model.apply(table) - 1, model.leaves()
    assert leaves["n"].to_list() == np.bincount(leaf).tolist() and leaves["n"].min() >= 15
    assert_allclose(
        leaves["value"], np.bincount(leaf, table["y"] * table["w"]) / np.bincount(leaf, table["w"])
    )
    assert 3 < model.n_leaves <= size.get("max_leaves", 40)
    assert model.tree.splits.height <= size.get("max_depth", 40)
    assert_allclose(plainleaf.from_rules(model.rules()).predict(table), model.predict(table))
    assert "greedy" in str(model.worked(table, part="greedy"))


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("claims", {"loss": "poisson", "exposure": "years", "min_exposure": 30}),
        ("claims", {"loss": "tweedie", "power": 1.5, "offset": "years"}),
        ("cost", {"loss": "gamma", "cap": 50}),
        ("y", {"leaves": "linear"}),
        ("y", {"monotone": {"a": 1}, "groups": np.arange(600) // 2}),
    ],
)
def test_every_kind_of_tree_predicts_about_as_well_as_the_greedy_one(target, options):
    table, new = mixed(), mixed(1, 3000)
    ours = thorough(table, target, max_leaves=6, **options)
    greedy = plainleaf.fit(table, target, ["a", "b", "kind"], max_leaves=6, **options)
    assert ours.score(new)["deviance"][0] < 1.1 * greedy.score(new)["deviance"][0]
    assert ours.n_leaves <= 6 and ours.leaves()["weight"].min() >= options.get("min_exposure", 0)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_monotone_rule_holds(direction):
    table = mixed()
    model = thorough(table, max_leaves=12, monotone={"a": direction})
    curves = [model.predict(table.with_columns(a=a)) for a in np.linspace(0, 1, 30)]
    assert (direction * np.diff(curves, axis=0) >= 0).all()


def test_the_tree_depends_on_the_seed_and_on_nothing_else():
    table = mixed()
    model = thorough(table, max_leaves=8, threads=1)
    other = plainleaf.fit(
        table.reverse(), "y", ["kind", "b", "a"], search="thorough", max_leaves=8, threads=2
    )
    assert_allclose(model.predict(table), other.predict(table))
    assert model.notices == other.notices


def test_cross_validation_repeats_the_search_so_noise_gives_one_leaf():
    x = np.random.default_rng(0).normal(size=(200, 4))
    model = plainleaf.fit(x[:, 1:], x[:, 0], search="thorough", folds=5)
    assert model.n_leaves == 1 and model.pruning_table()["cv_error"].min() > 0.95


@pytest.mark.parametrize("y", [[1, 1, 1], [1, 5, 9], [0, 1e200, 2e200], list(range(30))])
def test_tiny_and_exact_data(y):
    x = {"x": np.arange(len(y)), "same": np.ones(len(y))}
    model = plainleaf.fit(x, np.array(y, float), search="thorough", max_depth=9)
    assert_allclose(model.predict(x), y)


def test_the_time_limit_is_kept_and_told():
    table = mixed(rows=20_000)
    model = thorough(table, max_leaves=200, time_limit=0.01)
    assert model.n_leaves > 3
    assert "ran out of time" in " ".join(model.notices)
    with pytest.raises(PlainleafError, match="at most 512 leaves"):
        thorough(table, max_leaves=1000)


@pytest.mark.parametrize("size", [{"max_leaves": 3}, {"max_depth": 1}])
@pytest.mark.parametrize(
    ("rows", "limit", "note"), [(11, None, "needs 20 rows"), (600, 0, "out of time")]
)
def test_without_rows_or_time_it_is_the_greedy_tree(size, rows, limit, note):
    table = mixed(rows=rows)
    model = thorough(table, time_limit=limit, **size)
    assert_allclose(
        model.predict(table), plainleaf.fit(table, "y", ["a", "b", "kind"], **size).predict(table)
    )
    assert note in " ".join(model.notices)


def test_pruning_drops_the_comparison():
    model = thorough(mixed(), max_leaves=6)
    assert "was tested" in " ".join(model.notices)
    assert "was tested" not in " ".join(model.prune(leaves=2).notices)
