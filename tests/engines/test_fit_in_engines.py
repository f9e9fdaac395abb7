"""An engine's fit against the in-memory fit, and against the rows themselves."""

import duckdb
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import plainleaf
from plainleaf.data.training import evaluation_set
from plainleaf.errors import PlainleafError
from plainleaf.growing.preparation import capped
from plainleaf.tree.corrections import as_corrections
from plainleaf.tree.ranges import measure_leaf_ranges, measure_ranges
from plainleaf.tree.routing import find_leaves

FACTORS = ["age", "region", "urban", "start"]
EVERYTHING = [*FACTORS, "value", "seen"]
COUNTS = {"target": "claims", "loss": "poisson", "exposure": "years"}
FITS = {
    "squared": {"target": "y"},
    "weights and offset": {"target": "y", "weights": "share", "offset": "glm", "prune": "1se"},
    "poisson": COUNTS,
    "weighted poisson": COUNTS | {"weights": "share", "min_exposure": 60},
    "raw rates": COUNTS | {"credibility": 0, "prune": "min"},
    "offset": COUNTS | {"offset": "glm", "min_leaf": 150},
    "gamma": {"target": "cost", "loss": "gamma", "cap": 400, "monotone": {"age": -1}},
    "tweedie": {
        "target": "paid",
        "loss": "tweedie",
        "power": 1.5,
        "exposure": "years",
        "offset": "glm",
    },
    "leaves": COUNTS | {"max_leaves": 6},
    "cp": {"target": "y", "cp": 0.002},
}


def assert_alike(ours, theirs, rtol=1e-7):
    """Two records of arrays."""
    assert (ours is None) == (theirs is None)
    for name, value in vars(theirs or assert_alike).items():
        if name.startswith("_") or value is None:
            continue
        if isinstance(value, str | tuple):
            assert getattr(ours, name) == value, name
        else:
            assert_allclose(getattr(ours, name), value, rtol, 1e-7, err_msg=name)


@pytest.mark.parametrize("options", FITS.values(), ids=FITS)
def test_cells_give_the_in_memory_tree(stored, policies, options):
    options = options | {"predictors": FACTORS, "folds": "fold"}
    ours = plainleaf.fit(stored(policies), max_rows=1000, **options).tree
    theirs = plainleaf.fit(policies, **options).tree
    assert "exact, as if every row" in ours.provenance.remarks[0]
    assert ours.predictors == theirs.predictors and ours.n_leaves == theirs.n_leaves > 2
    for part in ("predictor", "cut", "missing_left", "level_code", "level_left", "fallback_left"):
        assert_array_equal(getattr(ours.splits, part), getattr(theirs.splits, part))
    assert_allclose(ours.value, theirs.value, 1e-10)
    assert_alike(ours.provenance.pruning, theirs.provenance.pruning)
    for part in ("stats", "ranges", "leaf_ranges"):
        assert_alike(getattr(ours.evidence, part), getattr(theirs.evidence, part))
    if theirs.evidence.leaf_rss is not None:
        assert_allclose(ours.evidence.leaf_rss, theirs.evidence.leaf_rss, 1e-8)
    assert ours.evidence.exposure_range == theirs.evidence.exposure_range
    for part in ("notices", "rows_left_out", "rows_capped", "left_out_columns", "held_back"):
        assert getattr(ours.provenance, part) == getattr(theirs.provenance, part)


@pytest.mark.parametrize("options", FITS.values(), ids=FITS)
def test_a_sampled_tree_is_measured_on_every_row(stored, policies, options, tmp_path):
    model = plainleaf.fit(stored(policies), predictors=EVERYTHING, max_rows=2000, **options)
    model.save(tmp_path / "model.json")
    tree = plainleaf.load(tmp_path / "model.json").tree
    assert "random sample" in str(model) and tree.n_leaves > 2
    given = evaluation_set(policies, tree.predictors, tree.roles)
    rows = capped(as_corrections(given, tree.loss), options.get("cap"))
    leaf, leaves, stats = find_leaves(tree.splits, rows.x), tree.splits.leaves, tree.evidence.stats

    def total(amounts):
        return np.bincount(leaf, amounts, len(tree.splits))[leaves]

    w, value = rows.weight_or_ones, tree.value[leaf] / tree.provenance.cap_load
    assert_array_equal(stats.n[leaves], total(None))
    assert_allclose(stats.mean[leaves], total(w * rows.y) / total(w), 1e-10)
    assert_allclose(stats.deviance[leaves], total(w * tree.loss.deviances(rows.y, value)), 1e-7)
    assert stats.n.min() >= options.get("min_leaf", 5)
    assert stats.weight.min() >= options.get("min_exposure", 0) / 2
    assert_alike(tree.evidence.ranges, measure_ranges(rows), 0)
    assert_alike(tree.evidence.leaf_ranges, measure_leaf_ranges(tree.splits, rows, leaf), 0)


def test_what_the_sample_missed_is_still_known(stored, policies):
    rare = policies.tail(3).with_columns(region=pl.Series(["x", "y", "z"]), value=1e3, y=1e6)
    frame = pl.concat([policies, rare])
    model = plainleaf.fit(stored(frame), "y", EVERYTHING, max_rows=1000, max_depth=3)
    assert {"x", "y", "z"} < set(model.tree.predictors[1].levels)
    assert not {"new_category", "beyond_range"} & set(model.audit(rare)["support"])


def test_the_rows_left_out_reject_noise(stored, policies):
    model = plainleaf.fit(stored(policies), "holder", ["value", "seen"], max_rows=2000)
    assert model.n_leaves == 1 and "a test on held-out rows" in " ".join(str(model).split())


@pytest.mark.parametrize("extra", [[], ["value"]], ids=["cells", "sample"])
def test_groups_are_kept_whole(stored, extra):
    """Each holder has a level of its own, which says nothing about another holder."""
    rng = np.random.default_rng(1)
    holder = rng.integers(0, 400, 8000)
    columns = {"holder": holder, "code": rng.permutation(400)[holder], "value": rng.random(8000)}
    frame = pl.DataFrame(columns | {"y": rng.normal(size=400)[holder] + rng.normal(0, 0.1, 8000)})
    options = {"predictors": ["code", *extra], "max_rows": 4100}
    assert plainleaf.fit(stored(frame), "y", groups="holder", **options).n_leaves <= 3
    assert plainleaf.fit(stored(frame), "y", **options).n_leaves > 50


@pytest.mark.parametrize("predictors", [FACTORS, EVERYTHING], ids=["cells", "sample"])
def test_names_stay_text_and_a_seed_repeats(stored, policies, predictors):
    names = {"age": 'a"; DROP TABLE t; --', "region": "^r.*$", "urban": "x.`y`", "y": "c0"}
    frame, odd = policies.rename(names), [names.get(name, name) for name in predictors]
    ours = plainleaf.fit(stored(frame), "c0", odd, max_rows=2000)
    plain = plainleaf.fit(stored(policies), "y", predictors, max_rows=2000)
    assert_allclose(ours.predict(frame), plain.predict(policies), 1e-12)


def test_data_that_fits_is_fitted_in_memory(stored, policies):
    options = {"predictors": EVERYTHING, "leaves": "linear", "max_depth": 1}
    ours, theirs = (plainleaf.fit(own, "y", **options) for own in (stored(policies), policies))
    assert_allclose(ours.predict(policies), theirs.predict(policies), 1e-12)


def test_a_perfect_fit_is_not_split_further(stored, policies):
    frame = policies.with_columns(y=pl.when("urban").then(0.1).otherwise(0.7))
    for prune in ("auto", "none"):
        assert plainleaf.fit(stored(frame), "y", FACTORS, prune=prune, max_rows=1000).n_leaves == 2


def test_a_factor_of_many_levels_must_beat_chance_as_in_memory(policies):
    frame = policies.with_columns(pl.col("holder") % 60)
    options = {"predictors": ["holder", "urban"], "categorical": "holder", "max_depth": 3}
    ours = plainleaf.fit(frame.lazy(), "y", max_rows=1000, **options)
    assert_allclose(ours.predict(frame), plainleaf.fit(frame, "y", **options).predict(frame), 1e-12)


@pytest.mark.parametrize("predictors", [FACTORS, EVERYTHING], ids=["cells", "sample"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"years": -1.0}, "'years' is negative"),
        ({"years": None}, "'years' is missing"),
        ({"years": 0.0, "claims": 2}, "exposure 'years' is zero.*no_exposure"),
        ({"claims": -1}, "'claims' has values that loss=\"poisson\" cannot use"),
        ({"age": float("inf"), "years": 1.0}, "'age' is infinite"),
    ],
)
def test_one_bad_row_is_found(stored, policies, predictors, change, message):
    bad = policies.tail(1).with_columns(**{name: pl.lit(own) for name, own in change.items()})
    frame = pl.concat([policies, bad.cast(policies.schema)])
    with pytest.raises(PlainleafError, match=message):
        plainleaf.fit(stored(frame), predictors=predictors, max_rows=1000, max_depth=2, **COUNTS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"leaves": "linear"}, 'leaves="linear"'),
        ({"search": "optimal", "max_depth": 2}, 'search="optimal"'),
        ({"forward_by": "start"}, "forward_by"),
        ({"weights": np.ones(8000)}, "as weights"),
        ({"folds": np.arange(8000) % 3}, "as folds"),
    ],
)
def test_what_needs_every_row_is_refused_by_name(policies, options, message):
    with pytest.raises(PlainleafError, match=f"{message} needs every row in memory.*max_rows"):
        plainleaf.fit(policies.lazy(), "y", FACTORS, max_rows=1000, **options)


def test_a_failed_query_gives_the_engines_cause(policies):
    query = "SELECT i AS x, CASE WHEN i < 50000 THEN i ELSE error('disk on fire') END AS y"
    relation = duckdb.connect().sql(f"{query} FROM range(90000) t(i)")
    with pytest.raises(PlainleafError, match=r"^DuckDB could not read the data: .*disk on fire$"):
        plainleaf.fit(relation, "y", max_rows=1000)
    with pytest.raises(PlainleafError, match=r"^Polars could not read the data: .*conversion"):
        plainleaf.fit(policies.lazy().with_columns(pl.col("region").cast(int)), "y")
    model = plainleaf.fit({"x": [1, 2], "y": [1, 5]}, "y")
    with pytest.raises(PlainleafError, match=r"query for the data failed: .*disk on fire"):
        model.predict(duckdb.connect().sql(f"{query} FROM range(90000) t(i)"))


@pytest.mark.parametrize("groups", [3, 12, 50])
def test_a_few_large_groups_are_all_in_the_sample(stored, groups, tmp_path):
    rng = np.random.default_rng(0)
    group, x = rng.integers(0, groups, 20_000), rng.random(20_000)
    frame = pl.DataFrame({"g": group, "x": x, "y": 5.0 * (x > 0.5) + rng.normal(size=20_000)})
    plainleaf.fit(source := stored(frame), "y", groups="g", max_rows=1000).save(tmp_path / "m.json")
    model = plainleaf.load(tmp_path / "m.json")
    assert model.leaves()["n"].sum() == 20_000 and model.n_leaves <= 4
    assert model.score(source, max_rows=1000)["rmse"][0] < 1.05


def test_a_collation_does_not_merge_levels():
    level = "(['a', 'A'][i % 2 + 1]) COLLATE NOCASE"
    rows = duckdb.connect().sql(f"SELECT {level} AS x, i % 2 AS y FROM range(6000) t(i)")
    assert plainleaf.fit(rows, "y", max_rows=1000).predict({"x": ["a", "A"]}).tolist() == [0, 1]
