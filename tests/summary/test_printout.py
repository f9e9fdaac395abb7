"""The printed model and its tables."""

import numpy as np
import polars as pl
import pytest
from samples import mixed_table, probe_rows

import plainleaf
from plainleaf import PlainleafError
from plainleaf.wording.document import width_of

CLAIMS = {
    "x": [1, 2, 3, 4, 5, 6],
    "years": [1, 0.5, 2, 1, 1, 2],
    "claims": [1, 1, 2, 3, 4, 9],
    "cost": [200, 500, 300, 900, 1500, 8000],
}


def stump(target, **options):
    return plainleaf.fit(CLAIMS, target, predictors=["x"], max_depth=1, **options)


@pytest.fixture(scope="module")
def large():
    return plainleaf.fit(mixed_table(0, 400, odd=True), "y", prune="none", min_leaf=2)


def test_rmse_and_r_squared_lead_and_agree_with_refitting_each_fold():
    table, fold = mixed_table(3, 120), np.arange(120) % 4
    options = {"max_depth": 1, "min_leaf": 5}
    model = plainleaf.fit(table, "y", folds=fold, prune="min", **options)
    y, held_out = table["y"].to_numpy(), np.zeros(120)
    for k in range(4):
        part = plainleaf.fit(table.filter(fold != k), "y", **options)
        held_out[fold == k] = part.audit(table.filter(fold == k))["prediction"]
    figures = model.summary().to_dict()
    for name, predicted in [("", model.predict(table)), ("cv_", held_out)]:
        mse = np.mean(np.square(y - predicted))
        assert figures[f"{name}rmse"] == pytest.approx(mse**0.5)
        assert figures[f"{name}explained"] == pytest.approx(1 - mse / y.var())
    assert str(model).splitlines()[1].startswith(f"Training RMSE {figures['rmse']:.4g}, R² ")


@pytest.mark.parametrize("options", [{"credibility": 5}, {"credibility": 5, "cap": 6}])
def test_the_share_explained_and_the_alphas_start_from_the_overall_mean(options):
    model = stump("claims", loss="poisson", exposure="years", **options)
    flat = plainleaf.fit(
        CLAIMS, "claims", "x", exposure="years", loss="poisson", max_depth=0, **options
    )
    assert model.summary()["explained"] == pytest.approx(1 - model.deviance / flat.deviance)
    alpha = model.pruning_table()["alpha"][0]
    assert [model.prune(alpha=alpha * k).n_leaves for k in (0.9999, 1.0001)] == [2, 1]


def test_a_large_tree_prints_its_top_and_says_how_to_see_the_rest(large):
    assert len(str(large).splitlines()) < 80 and "--full" in str(large)
    assert str(large.summary(full=True)).count("  leaf ") == large.n_leaves
    branch = str(large.summary(node=2, full=True))
    assert branch.count("  leaf ") == large.tree.splits.right[0] // 2
    with pytest.raises(PlainleafError, match="no node 0"):
        large.summary(node=0)


@pytest.mark.parametrize("width", [64, 80, 120])
def test_the_printout_fits_the_terminal(large, width, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(width))
    for model in (large, stump("claims", loss="poisson", exposure="years")):
        assert max(map(width_of, str(model).splitlines())) <= width


def test_each_kind_of_model_is_worded_as_its_users_do():
    frequency = stump("claims", loss="poisson", exposure="years")
    severity = stump("cost", loss="gamma", exposure="claims")
    assert "frequencies: claims per unit of years" in str(frequency)
    assert "cost per claim" in str(severity) and "per unit" not in str(severity)
    assert "pure premium" in str(plainleaf.tariff(frequency, severity))


def test_the_arithmetic_of_balance_and_cap_is_shown():
    # Unbalanced, the rates (4 + 1) / 3.875 and (16 + 1) / 4.375 give 20.059 claims.
    model = stump("claims", loss="poisson", exposure="years", credibility=1)
    assert "20 / 20.059 = 0.997059" in str(model)
    assert "3.88571 x 0.997059 = 3.87429" in model.explain({"x": 6, "years": 1})
    assert "(5400 + 6000) / 5400 = 2.11111" in str(stump("cost", cap=2000))


@pytest.mark.parametrize("seed", range(4))
def test_the_bounds_and_levels_of_a_leaf_hold_exactly_its_rows(seed):
    table = mixed_table(seed).select("x", "count", "group", "y")
    model = plainleaf.fit(table, "y", max_depth=4)
    rows = probe_rows(model, seed).filter(pl.col("group").ne_missing("never seen"))

    def admits(leaf, name, value):
        if value is None or leaf.get(f"{name}_missing") == "only":
            return value is None and leaf.get(f"{name}_missing") != "no"
        low, high, levels = (leaf.get(f"{name}_{end}") for end in ("lower", "upper", "levels"))
        within = (low is None or low < value) and (high is None or value <= high)
        return within and (levels is None or value in levels.split(", "))

    leaves = model.leaves().to_dicts()
    for row, number in zip(rows.to_dicts(), model.apply(rows), strict=True):
        homes = [own["leaf"] for own in leaves if all(admits(own, *cell) for cell in row.items())]
        assert homes == [number]


def test_escape_codes_never_reach_the_terminal(cli, tmp_path):
    name, target, level = "a\x1b[31m\x9b", "y\x1b]0;title\x07", "\x1b[2J\u202e"
    data = {name: [1, 2, 3, 4], "g": [level, "b", level, "b"], target: [1, 5, 11, 15]}
    model, row = plainleaf.fit(data, target, max_depth=2), {name: 9, "g": level + "!"}
    with pytest.warns(plainleaf.ExtrapolationWarning) as caught:
        model.predict({key: [value] for key, value in row.items()})
    shown = [
        model,
        model.rules(),
        model.leaves(),
        model.importance(),
        model.line(),
        caught[0].message,
    ]
    shown += [model.explain(row), model.worked(data), model.summary(importance=True, pruning=True)]
    model.save(tmp_path / "model.json")
    shown += [cli(own, tmp_path / "model.json", "--json").stdout for own in ("show", "worked")]
    assert not set("\x1b\x9b\x07\u202e") & set("".join(map(str, shown)))
