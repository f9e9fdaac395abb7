"""The exported query, run on real engines."""

import datetime as dt
import math
from dataclasses import replace
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from portfolios import portfolio
from samples import mixed_table, probe_rows

import plainleaf
from plainleaf.data.predictors import Predictor
from plainleaf.sql.dialects import DIALECTS
from plainleaf.sql.indentation import joined
from plainleaf.tree.equations import Equation, Offsets, Slope
from plainleaf.tree.kept_evidence import Evidence
from plainleaf.tree.leaf_models import ConstantLeaves, LinearLeaves
from plainleaf.tree.provenance import Provenance
from plainleaf.tree.splits import Split, Splits
from plainleaf.tree.tree import Tree

TIERS = {"beyond_range", "new_category", "new_missing", "outside_leaf", "inside"}


def grown(columns, **options):
    """A tree with a leaf for every distinct row."""
    table = pl.DataFrame(columns)
    return plainleaf.fit(table, np.arange(len(table)) / 7, prune="none", min_leaf=1, **options)


def test_every_tier_under_awkward_names_and_levels(agrees):
    seen = set()
    for seed in range(3):
        table = mixed_table(seed, rows=200, odd=True)
        model = plainleaf.fit(table, "y", max_leaves=30)
        far = table.with_columns(pl.nth(0) * 1.5)
        seen |= agrees(model, probe_rows(model, seed)) | agrees(model, pl.concat([table, far]))
    assert seen == TIERS


def test_a_deep_tree_of_a_thousand_leaves(agrees):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1050, 2))
    y = rng.normal(size=1050)
    y[np.argsort(x[:, 0])[-45:]] = 4.0 ** np.arange(3, 48)  # peeled off one at a time
    model = plainleaf.fit(x, y, prune="none", min_leaf=1)
    assert model.n_leaves >= 1000 and model.tree.splits.depth.max() >= 40
    splits, rows = model.tree.splits, []
    for node in splits.branches:  # a row that reaches each cut, moved onto it and to either side
        cut, j = splits.cut[node], splits.predictor[node]
        (own, *_) = np.flatnonzero(model.apply(x) == splits.leaf_number[node])
        for value in (np.nextafter(cut, -np.inf), cut, np.nextafter(cut, np.inf)):
            rows.append(np.where(np.arange(2) == j, value, x[own]))
    rows = pl.DataFrame(np.vstack([x, rows, [[np.nan, 0], [0, np.nan]]]), schema=["x0", "x1"])
    assert len(set(model.apply(rows))) == model.n_leaves
    agrees(model, rows)


def test_doubles_are_read_back_bit_for_bit(engine):
    rng = np.random.default_rng(0)
    any_bits = rng.integers(0, 0x7FF0 << 48, 300).view(float)
    short = [float(f"{value:.6g}") for value in rng.lognormal(0, 8, 300)]
    edges = [5e-324, 2.2250738585072014e-308, 1.7976931348623157e308, 1e15, 1e23, 2.0**53, 0.0]
    values = [*any_bits.tolist(), *short, *rng.normal(size=300).tolist(), *edges]
    # Short, yet so near halfway between two doubles that rounding twice goes astray.
    values += [0.002877, 0.005754, 0.011227, 0.022454]
    literals = ", ".join(map(DIALECTS[engine.dialect].double, values))
    assert engine.query(f"SELECT {literals}")[1] == [tuple(values)]


def test_neighbouring_doubles_of_any_size(agrees):
    sizes = [5e-324, 1e-300, 1e-9, 0.1, 1 / 3, 1e15, 1e22, 1e300]
    x = [s * v for size in sizes for v in (size, math.nextafter(size, math.inf)) for s in (1, -1)]
    model = grown({"x": sorted(x)})
    assert model.n_leaves == len(x)
    agrees(model, pl.concat([probe_rows(model), pl.DataFrame({"x": x})]))


@pytest.mark.parametrize("missing_row", [0, 3])
def test_nan_is_missing_and_not_the_greatest_number(agrees, missing_row):
    x = [1.0, 2.0, 3.0]
    x.insert(missing_row, None)
    agrees(grown({"x": x}, max_depth=1), pl.DataFrame({"x": [math.nan, None, 0.0, 2.0, 9.0]}))


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float32, pl.Decimal(12, 3), pl.String])
def test_numbers_however_they_are_stored(agrees, dtype):
    rows = pl.DataFrame({"x": [0.1, 0.15, 0.2, 3.0, 9.0, 10.0, 16_777_217.0, None]}).cast(dtype)
    agrees(grown({"x": [0.1, 0.2, 8.0, 10.0, 16_777_216.0, 16_777_217.0]}), rows)


@pytest.mark.parametrize(
    "stored",
    [
        [3, 7, 10, 10_000_000, 0, 4, None],
        [3.0, 2.5, 7.0, 1e7, 0.1 + 0.2, 0.3, -0.0, 4.0, math.nan, None],
        [Decimal("3.00"), Decimal("2.50"), Decimal("7.00"), Decimal("2.51"), None],
        ["3", "3.0", " 3 ", "2.50", "007", "7", "03", "1e7", "NA", "", "three", None],
    ],
    ids=["integer", "real", "decimal", "text"],
)
def test_numeric_levels_however_they_are_stored(agrees, stored):
    levels = ["0", "0.3", "0.30000000000000004", "2.5", "3", "007", "10", "10000000"]
    model = grown({"g": levels}, categorical="g")
    assert {"inside", "new_category"} <= agrees(model, pl.DataFrame({"g": stored}))


def test_levels_are_recognised_as_python_recognises_them(agrees):
    levels = ["New York", "é", "École", "a", "A", "NA", "5", "${HOME}", "%s", "x\r\ny", "--", "\\'"]
    others = ["new  york", "NEWYORK\r", " a", "É", "école", "e", "na", "nan", "", " ", "5.0", None]
    model = grown({"g": levels})
    agrees(model, pl.DataFrame({"g": levels + others}))
    agrees(model, pl.DataFrame({"g": [5.0, 6.0, math.nan]}))


def test_booleans_and_dates_as_levels(agrees):
    days = [dt.date(2024, 1, day) for day in (1, 2, 3, 4)]
    table = pl.DataFrame({"flag": [True, False, False, True], "day": days})
    for name in table.columns:
        model = grown(table.select(name), categorical=name)
        assert agrees(model, table.cast({"day": pl.Datetime})) == {"inside"}


def test_a_level_that_is_declared_but_had_no_row_is_new(agrees):
    model = grown({"size": ["S", "L"]}, categorical={"size": ["S", "M", "L"]})
    assert "new_category" in agrees(model, pl.DataFrame({"size": ["S", "M", "L"]}))


def test_a_collation_does_not_merge_levels(engine):
    if engine.dialect == "postgres":
        engine.execute(
            "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1',"
            " deterministic = false)"
        )
    collation = {"postgres": "loose", "spark": "UTF8_LCASE"}.get(engine.dialect, "NOCASE")
    rows = pl.DataFrame({"g": ["a", "A", "b", "B"]})
    engine.load(rows)
    engine.execute(f"CREATE TEMPORARY VIEW loose AS SELECT g COLLATE {collation} AS g FROM t")
    _, result = engine.query(grown(rows).to_sql(engine.dialect, "loose"))
    engine.execute("DROP VIEW loose")
    assert [row[2] for row in result] == grown(rows).apply(rows).tolist()
    assert len({row[2] for row in result}) == 4


@pytest.mark.parametrize("stored", [[True, False], [1, 0], [1.0, 0.0], ["TRUE", "no", ""]])
def test_booleans_however_they_are_stored(agrees, stored):
    model = grown({"flag": [False, True], "always": [True, True]})
    rows = pl.DataFrame({"flag": [*stored, None]}).join(
        pl.DataFrame({"always": stored}), how="cross"
    )
    assert "beyond_range" in agrees(model, rows)


def test_dates_as_dates_times_or_text(agrees):
    model = grown({"day": [dt.date(1950, 1, 1), dt.date(2024, 2, 28), dt.date(2024, 3, 1)]})
    days = probe_rows(model, rows=40)
    late = days.select(pl.col("day").cast(pl.Datetime) + dt.timedelta(hours=23, minutes=59))
    for rows in (days, late, days.cast(pl.String)):
        agrees(model, rows)


def test_times_to_the_microsecond_and_in_any_zone(agrees):
    noon, tick = dt.datetime(2024, 6, 1, 12), dt.timedelta(microseconds=1)
    times = [dt.datetime(1960, 1, 1, 5), noon - tick, noon, noon + tick, noon + 999_999 * tick]
    model = grown({"at": times})
    rows = pl.concat([probe_rows(model, rows=60), pl.DataFrame({"at": times})])
    zoned = pl.col("at").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Kolkata")
    for given in (rows, rows.select(zoned), rows.cast(pl.Date)):
        agrees(model, given)
    ends = pl.DataFrame({"at": [dt.datetime(1, 1, 2, 0, 0, 0, 3), noon, dt.datetime.max]})
    assert agrees(grown(ends), ends) == {"inside"}


def test_times_as_text_keep_their_offsets(agrees):
    model = grown({"at": [dt.datetime(2024, 1, 1, hour) for hour in range(24)]})
    zoned = ["2024-01-01T12:30:00+03:00", "2024-01-01 12:30:00.25-05:30", "2024-01-01T12:30:01Z"]
    agrees(
        model, pl.DataFrame({"at": [*zoned, "2024-01-01T01:00:00+03:00", "2024-01-01T12:31+01:00"]})
    )
    agrees(model, pl.DataFrame({"at": ["2024-01-01T12:31:00", " 2024-01-01 07:45 ", "2024-01-01"]}))
    days = grown({"day": [dt.date(2024, 1, day) for day in (1, 2, 3)]})
    agrees(days, pl.DataFrame({"day": ["2024-01-02T23:30:00-05:00", "2024-01-02T00:30:00+09:00"]}))


@pytest.mark.parametrize(
    "values",
    [
        [1.5, 2.5],
        [dt.date(2024, 1, 1), dt.date(2024, 2, 1)],
        [dt.datetime(2024, 1, 1, 5), dt.datetime(2024, 1, 1, 9)],
        [False, True],
    ],
)
def test_blank_text_and_marks_are_missing_in_any_kind_of_column(agrees, values):
    marks = ["", "  ", "NA", "n/a", "NaN", "NULL", "None", ".", "?", "-", "#N/A", "\\N", None]
    rows = pl.DataFrame({"x": [*map(str, values), *marks]})
    assert agrees(grown({"x": [*values, None]}), rows) == {"inside"}


def test_a_predictor_of_zeros_and_ones_may_be_stored_as_booleans(agrees):
    agrees(grown({"x": [0, 1]}), pl.DataFrame({"x": [True, False, None]}))


def test_a_value_in_a_wide_gap_and_a_far_exposure_raise_alarms(agrees):
    x = [*map(float, range(30)), 1000.0]
    rows = pl.DataFrame({"x": [29.0, 29.5, 999.0, 1000.0, 5.0, 5.0], "years": [1, 1, 1, 1, 2, 3]})
    model = plainleaf.fit({"x": x, "years": [1] * 31}, x, exposure="years", loss="poisson")
    assert model.audit(rows)["support"].eq("beyond_range").to_list() == [0, 1, 1, 0, 0, 1]
    agrees(model, rows)
    agrees(model, rows, rates=True)


@pytest.mark.parametrize(
    "options",
    [{}, {"leaves": "linear"}, {"loss": "poisson"}, {"loss": "poisson", "exposure": "years"}],
)
def test_an_offset_is_corrected(agrees, engine, options):
    rows = portfolio(rows=300).with_columns(glm=pl.col("years") / 3)
    model = plainleaf.fit(rows, "claims", ["age", "area"], offset="glm", max_depth=2, **options)
    agrees(model, rows, rates=True)
    agrees(model, rows.drop("years"))
    engine.load(rows[:2].with_columns(glm=pl.Series([None, -1.0])))
    found = [row[-3] for row in engine.query(model.to_sql(engine.dialect))[1]]
    assert found.count(None) == (2 if "loss" in options else 1)


def test_an_equation_of_a_thousand_terms(agrees, request):
    rng, names = np.random.default_rng(0), [f"x{j}" for j in range(500)]
    rows = pl.DataFrame(rng.normal(size=(3, 500)), schema=names)
    slopes = tuple(Slope(j, rng.normal(), rng.normal(), -1, 1) for j in range(500))
    blanks = tuple(Offsets(j, missing=rng.normal()) for j in range(500))
    leaves = LinearLeaves(np.zeros(1), (Equation(0.1, slopes, blanks, floor=-1e9),))
    tree = Tree(tuple(map(Predictor, names)), Splits.from_preorder([None]), leaves)
    with pytest.raises(plainleaf.PlainleafError, match="Spark SQL takes at most 300"):
        plainleaf.Model(tree).to_sql("spark")
    if not request.node.get_closest_marker("spark"):
        agrees(plainleaf.Model(tree), pl.concat([rows, rows.clear(1)]))


def test_a_path_through_hundreds_of_predictors(engine):
    tests = joined(" AND ", ["1 < 2 AND 2 < 3"] * 1500)
    assert engine.query(f"SELECT (SELECT CASE WHEN {tests} THEN 1 END)")[1] == [(1,)]


def test_marks_that_training_took_as_missing(agrees, tmp_path):
    (tmp_path / "d.csv").write_text("x,g,y\n1,a,1\n2,b,2\n-999,a,9\n3,unknown,20\n4,-999,21\n")
    table = plainleaf.read(tmp_path / "d.csv", missing=["-999", "unknown"])
    model = plainleaf.fit(table, "y", prune="none", min_leaf=1)
    rows = pl.DataFrame({"x": [-999.0, 1.0, 2.0, 3.0], "g": ["a", "unknown", "-999.0", "b"]})
    assert not {"beyond_range", "new_category"} & agrees(model, rows)


def test_a_column_that_was_empty_in_training_may_hold_anything(agrees):
    model = grown({"x": [1.0, 2.0], "note": [None, None]})
    for note in (["call back", None], [5.0, math.nan]):
        agrees(model, pl.DataFrame({"x": [1.0, 2.0], "note": note}))


def test_exposure_turns_rates_into_totals(agrees, engine):
    rng = np.random.default_rng(0)
    table = mixed_table(2, rows=300).with_columns(y=rng.poisson(1, 300), years=rng.random(300))
    model = plainleaf.fit(table, "y", exposure="years", loss="poisson", max_leaves=8)
    agrees(model, table)
    agrees(model, table.drop("years"), rates=True)
    engine.load(table[:4].with_columns(years=pl.Series([None, math.nan, -1.0, 0.0])))
    assert [row[-3] for row in engine.query(model.to_sql(engine.dialect))[1]] == [None] * 3 + [0]


@pytest.mark.parametrize("seed", range(3))
def test_linear_leaves(agrees, seed):
    table = mixed_table(seed, rows=400, odd=seed == 2)
    hours = pl.Series(np.random.default_rng(seed).uniform(0, 1e4, 400))
    at = (hours * 3.6e9).cast(pl.Int64).cast(pl.Datetime("us"))
    table = table.with_columns(at=at, y=(pl.col("y") + hours / 2e3).clip(0))
    model = plainleaf.fit(table, "y", leaves="linear", max_depth=2)
    assert len(model.tree.leaf_model.used) > 3
    far = table.with_columns(pl.nth(0) * 50, pl.nth(1) * -20)
    agrees(model, pl.concat([table, far]))
    agrees(model, probe_rows(model))


@pytest.mark.parametrize(
    "rules",
    [
        "all -> 6",
        "x <= 0.5 -> 1\nx > 0.5 -> 2",
        "x <= 0.5 and g in {a} -> 1\nx <= 0.5 and g not in {a} -> 2\nx > 0.5 -> 3",
        "x <= 0.5 -> 1\nx > 0.5 -> 2\ntraining: 0 <= x",
        "x <= 0.5 and z <= 1 -> 1\nx <= 0.5 and z > 1 -> 2\nx > 0.5 -> 3\ntraining: 0 <= x <= 1",
        "x <= 0.5 and g in {a} -> 1\nx <= 0.5 and g in {b} -> 2\nx > 0.5 -> 3\ntraining: 0<=x<=1",
    ],
)
def test_typed_trees_with_what_ranges_they_have(agrees, rules):
    x, g = [-1.0, 0.0, 0.5, 1.0, 2.0, None], ["a", "b", "c", None]
    rows = pl.DataFrame({"x": x}).join(pl.DataFrame({"g": g, "z": x[2:]}), how="cross")
    agrees(plainleaf.from_rules(rules), rows)


def test_a_term_too_small_for_a_double_adds_nothing(agrees):
    x = np.linspace(-1, 1, 41)
    model = plainleaf.fit({"x": x}, 5 + x / 100, leaves="linear", max_depth=0)
    assert model.tree.leaf_model.equation(0).slopes[0].centre == 0
    agrees(model, pl.DataFrame({"x": [5e-324, -1e-322, 3e-322, 0.0, 0.5]}))


def test_without_full_ranges_the_first_fallback_on_the_path_decides(agrees):
    fitted = grown({"x": [0, 0, 1], "g": list("abc")}).tree
    ranges = replace(fitted.evidence.ranges, missing=np.array([np.nan, 0]))
    splits = Splits.from_preorder(
        [Split(0, 0.5), Split(1, levels={0: True, 1: False}), *[None] * 3]
    )
    model = plainleaf.Model(
        Tree(
            fitted.predictors,
            splits,
            ConstantLeaves(np.arange(5.0)),
            evidence=Evidence(ranges=ranges),
            provenance=Provenance("typed"),
        )
    )
    assert agrees(model, pl.DataFrame({"x": [None, 0], "g": "c"})) == {"unknown", "outside_leaf"}


def test_an_imported_tree_scores_as_scikit_learn_does(agrees):
    from sklearn.tree import DecisionTreeRegressor

    table = mixed_table(3, rows=300).select("x", "count", "y")
    x = table.drop("y").to_pandas()
    estimator = DecisionTreeRegressor(max_leaf_nodes=40).fit(x, table["y"])
    model = plainleaf.from_sklearn(estimator, table, "y")
    rows = probe_rows(model, rows=1000)
    agrees(model, rows)
    assert np.array_equal(model.predict(rows), estimator.predict(rows.to_pandas()))


def test_the_tables_own_columns_are_kept_and_never_read_as_ours(engine):
    model = grown({"Leaf": [1.0, 2.0], "t": [5, 5], "a.b\n`c`": [0, 0]})
    own = {"Leaf": 2.0, "t": 5, "a.b\n`c`": 0, "support": "mine", "plainleaf_row": 7, "scored": 8}
    engine.load(pl.DataFrame([own]))
    for prefix, added in [
        ("", ["prediction", "plainleaf_leaf", "support"]),
        ("my ", ["my prediction", "my leaf", "my support"]),
    ]:
        names, rows = engine.query(model.to_sql(engine.dialect, prefix=prefix))
        assert names == [*own, *added]
        assert rows == [(*own.values(), 1 / 7, 2, "inside")]


def test_a_table_in_a_schema_and_a_view_of_the_query(engine):
    is_sqlite = engine.dialect == "sqlite"
    engine.execute("ATTACH ':memory:' AS sales" if is_sqlite else "CREATE SCHEMA sales")
    rows = pl.DataFrame({"x": [1.0, 2.0]})
    engine.load(rows, f"sales.{engine.name('order')}")
    sql = grown(rows).to_sql(engine.dialect, "sales.order")
    engine.execute(f"CREATE TEMPORARY VIEW scores AS {sql}")
    assert engine.query("SELECT x FROM scores WHERE leaf = 2")[1] == [(2.0,)]


@pytest.mark.parametrize(
    ("trained", "stored", "words"),
    [
        ([1.0, 2.0], {"x": ["12 kg"]}, "12 kg"),
        ([False, True], {"x": ["maybe"]}, "maybe"),
        ([dt.date(2024, 1, 1), dt.date(2024, 2, 1)], {"x": ["soon"]}, "soon"),
        ([dt.date(2024, 1, 1), dt.date(2024, 2, 1)], {"x": ["01/09/2024"]}, "01/09/2024"),
        ([dt.datetime(2024, 1, 1, 5), dt.datetime(2024, 2, 1)], {"x": ["01/09/24"]}, "01/09/24"),
        ([1.0, 2.0], {"x": ["1_000"]}, "1_000"),
        ([1.0, 2.0], {"x": ["12d"]}, "12d"),
        ([1.0, 2.0], {"other": [1.0]}, r"\bx\b"),
    ],
)
def test_what_python_refuses_stops_the_query(engine, trained, stored, words):
    model, rows = grown({"x": trained}), pl.DataFrame(stored)
    with pytest.raises(plainleaf.PlainleafError, match=words):
        model.predict(rows)
    engine.load(rows)
    sql = model.to_sql(engine.dialect)
    with pytest.raises(Exception, match=words):
        engine.query(sql)
