"""The default size keeps real signal, and does not chase noise."""

import numpy as np
import pytest

import plainleaf


def leaves_of(make, seeds=20, **options):
    tables = (make(np.random.default_rng(seed)) for seed in range(seeds))
    return np.array([plainleaf.fit(table, "y", **options).n_leaves for table in tables])


def mostly_zeros(rng):
    high = np.arange(400) % 2
    return {"high": high, "y": (rng.random(400) < 0.2) * rng.gamma(4, np.where(high, 500, 25))}


def step_with_an_outlier(rng):
    y = np.repeat([10, 20], 50) + rng.normal(size=100)
    y[rng.integers(100)] = 100
    return {"x": np.arange(100), "y": y}


@pytest.mark.parametrize("make", [mostly_zeros, step_with_an_outlier])
def test_noise_that_all_sizes_share_does_not_hide_a_split(make):
    assert (leaves_of(make) > 1).sum() >= 18
    assert (leaves_of(make, prune="1se") > 1).sum() <= 10


@pytest.mark.parametrize("rows", [12, 50, 300])
def test_pure_noise_is_seldom_split(rows):
    def noise(rng):
        return {name: rng.normal(size=rows) for name in ("a", "b", "c", "y")}

    assert (leaves_of(noise, 100) > 1).mean() <= 0.05


def test_the_paired_rule_equals_refitting_each_fold():
    rng = np.random.default_rng(3)
    x, folds = rng.random(200), np.arange(200) % 4
    y = np.sin(5 * x) + 0.4 * rng.normal(size=200)
    model = plainleaf.fit({"x": x}, y, folds=folds)
    alpha, errors = model.pruning_table()["alpha"].to_numpy(), []
    for typical in [1e30, *np.sqrt(alpha[1:] * alpha[:-1])]:
        predicted = np.empty(200)
        for seen in folds != np.arange(4)[:, np.newaxis]:
            part = plainleaf.fit({"x": x[seen]}, y[seen], prune=0.75 * typical)
            predicted[~seen] = part.predict({"x": x[~seen]})
        errors.append((y - predicted) ** 2)
    gaps = np.array(errors) - min(errors, key=np.sum)
    first = np.argmax(gaps.sum(axis=1) <= gaps.std(axis=1) * np.sqrt(200))
    assert 1 < model.n_leaves == model.pruning_table()["leaves"][int(first)]


def test_a_group_as_small_as_the_smallest_leaf_survives_the_folds():
    def flagged(rng):
        flag = np.arange(100) < 5
        return {"flag": flag, "other": rng.random(100), "y": rng.normal(size=100) + 100 * flag}

    assert (leaves_of(flagged) == 2).all()
    assert (leaves_of(flagged, prune="min") >= 2).all()


def test_up_to_thirty_rows_the_tree_is_the_one_by_hand():
    data = {"x": np.arange(1, 21), "y": [10] * 19 + [60]}
    model = plainleaf.fit(data, "y", max_depth=1)
    assert (model.leaves()["rule"][0], model.rss) == ("x <= 19.5", 0)
    assert "ruled out" not in str(model)
    model = plainleaf.fit(data, "y", max_depth=1, min_leaf=2)
    assert model.rss == 1250
    assert "at least 2 rows, which ruled out a split that fits the training rows" in str(model)


def counts(claims, **columns):
    data = {**columns, "years": [300] * len(claims), "claims": claims}
    return plainleaf.fit(data, "claims", exposure="years", loss="poisson")


def test_a_few_cells_of_counts_give_the_tree_that_their_policies_would():
    model = counts([150, 30, 33], zone=["a", "b", "c"])
    assert sorted(model.leaves()["value"].round(2)) == [0.11, 0.5]
    assert "Poisson chance" in str(model)
    assert counts([150, 30, 33, 29], young=[1, 1, 0, 0], city=[1, 0, 1, 0]).n_leaves == 3
    assert counts([35, 30, 33], zone=["a", "b", "c"]).n_leaves == 1


@pytest.mark.parametrize("spread", [0.0, 0.3, 1.0])
def test_cells_of_noise_are_not_split_however_they_scatter(spread):
    a, b = np.divmod(np.arange(30), 5)
    draws = (np.random.default_rng(seed) for seed in range(40))
    models = [counts(rng.poisson(rng.lognormal(4, spread, 30)), a=a, b=b) for rng in draws]
    assert sum(model.n_leaves > 1 for model in models) <= 3


def test_cp_is_a_share_of_the_root_and_a_small_alpha_is_questioned():
    cars = plainleaf.read(plainleaf.example_path())
    root = plainleaf.fit(cars, "mpg", exclude="name", max_depth=0).rss
    by_cp = plainleaf.fit(cars, "mpg", exclude="name", cp=0.01)
    assert by_cp.rules() == plainleaf.fit(cars, "mpg", exclude="name", prune=0.01 * root).rules()
    assert "pruned at cp 0.01" in str(by_cp)
    with pytest.warns(plainleaf.PlainleafWarning, match="use cp=0.01"):
        plainleaf.fit(cars, "mpg", exclude="name", prune=0.01)
