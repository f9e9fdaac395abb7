import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from scipy import stats

import plainleaf
from plainleaf import PlainleafError
from plainleaf.cli import main


def rows(seed, step=1.0, n=500):
    rng = np.random.default_rng(seed)
    x = rng.random((n, 3))
    y = step * (x[:, 0] > 0.5) + rng.normal(size=n)
    return pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "y": y})


def checked(table, **options):
    return plainleaf.fit(table, "y", **options).stability(table, resamples=60)


def test_noise_has_no_stable_split():
    assert sum(any(checked(rows(k, 0), max_depth=2)["stable"]) for k in range(20)) <= 2


def test_a_step_is_stable_and_its_cut_is_covered():
    roots = [checked(rows(k), max_depth=2).table.row(0, named=True) for k in range(20)]
    assert sum(root["stable"] and root["predictor"] == "a" for root in roots) >= 18
    assert sum(root["cut_lower"] <= 0.5 <= root["cut_upper"] for root in roots) >= 17


@pytest.mark.parametrize("sign", [1, -1])
def test_near_twins_name_each_other(sign):
    table = rows(0, 2).with_columns(b=sign * pl.col("a") + pl.col("c") / 100)
    root = checked(table, max_depth=1).table.row(0, named=True)
    assert {root["predictor"], root["rival"]} == {"a", "b"}
    assert root["rival_is_twin"] and root["stable"] and root["rival_agreement"] > 0.98


def test_copies_do_not_make_noise_look_stable():
    table = pl.concat([rows(3, 0, 60)] * 8)
    result = checked(table, max_depth=2)
    assert not any(result["stable"]) and "groups of related rows" in " ".join(str(result).split())


def test_threads_and_row_order_change_nothing():
    table = rows(1, n=4000)
    model = plainleaf.fit(table, "y", max_depth=3)
    one, other = model.stability(table, threads=1), model.stability(table.reverse(), threads=2)
    for name in ("share", "rival", "verdict", "cut_lower"):
        assert one[name].to_list() == other[name].to_list()


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "poisson", "exposure": "years", "min_exposure": 20},
        {"loss": "poisson", "offset": "years", "weights": "w"},
        {"loss": "tweedie", "power": 1.5, "cap": 6, "monotone": {"a": 1}},
        {"search": "optimal", "max_depth": 2},
        {"leaves": "linear", "max_depth": 1},
        {"groups": "holder"},
    ],
)
def test_every_kind_of_model(options):
    table, rng = rows(2, n=600), np.random.default_rng(0)
    years = rng.uniform(0.5, 1, len(table))
    y = rng.poisson(years * np.where(table["a"] > 0.5, 5, 1))
    table = table.with_columns(y=y, years=years, w=1 + (years > 0.7), holder=np.arange(600) // 3)
    model = plainleaf.fit(table, "y", ["a", "b", "c"], **options)
    result = model.stability(table, table.head(50), resamples=20)
    assert result["predictor"][0] == "a" and result["stable"][0]
    assert_allclose(result.rows["prediction"], model.predict(table.head(50)))
    assert (
        np.corrcoef(result.rows["prediction"], result.rows["lower"] + result.rows["upper"])[0, 1]
        > 0.9
    )
    intervals = model.leaf_intervals(table)
    assert (intervals["lower"] <= intervals["value"]).all()
    assert (intervals["value"] <= intervals["upper"]).all()


def test_a_prediction_moves_most_beside_the_cut():
    table = rows(0, 3)
    new = {"a": [0.1, 0.5, 0.9], "b": [0.5] * 3, "c": [0.5] * 3}
    sd = plainleaf.fit(table, "y", max_depth=1).stability(table, new).rows["sd"]
    assert_allclose([sd[0], sd[2]], 1 / np.sqrt(250), rtol=0.3)  # the standard error of a mean
    assert sd[1] > 5 * sd[0]


@pytest.mark.parametrize("step", [0, 0.4, 3])
@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_leaf_intervals_cover_the_true_mean(step, loss):
    covered = []
    for seed in range(80):
        table = rows(seed, step)
        truth = step * (table["a"].to_numpy() > 0.5)
        if loss == "poisson":
            truth = truth + 1
            table = table.with_columns(y=np.random.default_rng(seed + 1000).poisson(truth))
        model = plainleaf.fit(table, "y", loss=loss, max_depth=2)
        leaf, found = model.apply(table) - 1, model.leaf_intervals(table)
        true = pl.Series(np.bincount(leaf, truth) / np.bincount(leaf))
        covered += list(true.is_between(found["lower"], found["upper"]))
    assert 0.9 <= np.mean(covered) <= 0.99


def test_a_strong_step_keeps_the_textbook_interval():
    table = rows(0, 5)
    found = plainleaf.fit(table, "y", max_depth=1).leaf_intervals(table)
    y = table.filter(pl.col("a") <= 0.5)["y"].to_numpy()
    textbook = stats.ttest_1samp(y, 0).confidence_interval()
    assert_allclose([found["lower"][0], found["upper"][0]], textbook, atol=0.002)


def test_other_rows_are_named_and_a_single_leaf_is_answered():
    model = plainleaf.fit(rows(0), "y", max_depth=1)
    assert "not the 500" in model.leaf_intervals(rows(1, n=300)).notices[0]
    assert len(checked(rows(0), max_depth=0)) == 0
    with pytest.raises(PlainleafError, match="resamples must be"):
        model.stability(rows(0), resamples=3)


def test_commands_figure_and_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = rows(0, 2)
    table.write_csv("rows.csv")
    model = plainleaf.fit(table, "y", max_depth=1)
    model.save("m.json")

    def run(line):
        return json.loads(CliRunner().invoke(main, [*line.split(), "--json"]).stdout)

    assert run("stability m.json rows.csv --new-data rows.csv -o out.csv")["table"][0]["stable"]
    assert pl.read_csv("out.csv").columns[-4:] == ["prediction", "lower", "upper", "sd"]
    assert run("leaf-intervals m.json rows.csv") == model.leaf_intervals(table).to_dict()
    model.plot("stability", data=table, path="s.svg")
    assert "stable (100%)" in (tmp_path / "s.svg").read_text(encoding="utf-8")
    noise = rows(0, 0)
    for own, data, outcome in (
        (model, table, "passed"),
        (plainleaf.fit(noise, "y", max_depth=2), noise, "failed"),
    ):
        assert own.report(data=data).checks[-1].outcome == outcome


def test_a_capped_loss_counts_only_up_to_the_cap():
    table = rows(0).with_columns(
        y=np.random.default_rng(0).gamma(2, 1 + (rows(0)["a"] > 0.5).to_numpy())
    )
    table[0, "y"] = 5000.0
    model = plainleaf.fit(table, "y", loss="gamma", cap=20, max_depth=1)
    intervals = model.leaf_intervals(table)
    assert model.stability(table)["stable"][0] and not intervals.notices
    assert (intervals["upper"] / intervals["value"]).is_between(1.02, 1.3).all()
    assert "explains none" not in model.report(data=table).checks[0].finding
