"""Support verdicts and their reasons, against the worked cases and a slow, obvious judge."""

import datetime
import json

import numpy as np
import polars as pl
import pytest
from cases import AWKWARD, TEXTBOOK
from samples import mixed_table, probe_rows

import plainleaf
from plainleaf.checks.support.audit_summary import AuditSummary
from plainleaf.checks.support.consequences import stretches
from plainleaf.checks.support.verdicts import chance_of_alarm, judge
from plainleaf.data.encoding import encode
from plainleaf.tree.regions import Constraint, region_of
from plainleaf.tree.routing import find_leaves, takes_fallback

COLUMNS = ["prediction", "leaf", "support", "reason", "line", "lower", "upper"]
QUERIES = [
    (name, query)
    for name, case in TEXTBOOK.items()
    for query in case["queries"]
    if "beyond_range" in query
]


def textbook_model(name):
    case = TEXTBOOK[name]
    data = (case["data"], "y") if "data" in case else ()
    return plainleaf.from_rules("\n".join(case["rules"]), *data)


def verdict(model, **row):
    return model.audit({name: [value] for name, value in row.items()}).row(0, named=True)


@pytest.mark.parametrize(("name", "query"), QUERIES)
def test_textbook_queries(name, query):
    row = verdict(textbook_model(name), **query["at"])
    assert row["prediction"] == query["tree"]
    assert (row["support"] == "beyond_range") == query["beyond_range"]


def test_the_reason_keeps_the_cut_and_the_edge_apart():
    model = textbook_model("other-predictor-picks-the-leaf")
    assert verdict(model, x=120, z=1)["reason"].startswith(
        "x = 120 is 40 above its training range (20 to 80). With the other inputs held fixed, the"
        " prediction is flat from the cut at 50 upward; z still decides the leaf."
    )
    below = verdict(model, x=19.9, z=None)["reason"]
    assert "0.1 below" in below
    assert "cut at 50 downward. Also, z is missing" in below
    assert "path has no cut on its value; x still decides" in verdict(model, x=20, z=9)["reason"]


def test_a_new_level_is_marked_and_follows_the_heavier_child():
    case = AWKWARD["new-level"]
    audit = plainleaf.fit(case["data"], "y", prune="none", min_leaf=1).audit(case["query"])
    assert audit["support"].to_list() == ["inside", "new_category"]
    assert audit["prediction"].to_list() == case["expect"]
    assert "g = z is a level that no training row had" in audit["reason"][1]
    assert "larger branch" in audit["reason"][1]


def test_in_every_range_yet_far():
    case = AWKWARD["in-every-range-yet-far"]
    model = plainleaf.fit(case["data"], "y", prune="none", min_leaf=1)
    row = model.audit(case["query"]).row(0, named=True)
    assert row["support"] == "unusual_combination"
    assert "u = 1 is unusual with v = 6." in row["reason"]
    assert "is 6.4167, where 99% of training rows have at most 0.5455" in row["reason"]
    assert set(model.audit(case["data"])["support"]) == {"inside"}


def slow_leverages(training, x):
    """On the values that each row has; the training rows' gaps are filled with their means."""
    filled = np.where(np.isnan(training), np.nanmean(training, axis=0), training)
    z, correlations = (x - filled.mean(axis=0)) / filled.std(axis=0), np.corrcoef(filled.T)
    out = []
    for row in z:
        has = ~np.isnan(row)
        out.append(1 + row[has] @ np.linalg.solve(correlations[has][:, has], row[has]))
    return np.array(out) / len(training)


def slow_support(tree, training, x):
    splits, numeric = tree.splits, [not predictor.has_levels for predictor in tree.predictors]
    own = slow_leverages(training[:, numeric], training[:, numeric])
    is_far = slow_leverages(training[:, numeric], x[:, numeric]) > (
        np.quantile(own, 0.99, method="higher") * (1 + 1e-7)
    )
    homes = find_leaves(splits, training)
    for row, leaf, far in zip(x, find_leaves(splits, x), is_far, strict=True):
        path, mates = splits.path_to(leaf)[:-1], training[homes == leaf]

        def outside(rows, j, row=row):
            present = rows[~np.isnan(rows[:, j]), j]
            is_out = row[j] < present.min(initial=np.inf) or row[j] > present.max(initial=-np.inf)
            return numeric[j] and is_out

        columns = range(len(row))
        tests = {
            "beyond_range": any(outside(training, j) for j in columns),
            "new_category": any(
                not numeric[j] and row[j] == row[j] and row[j] not in training[:, j]
                for j in columns
            ),
            "new_missing": (np.isnan(row) & ~np.isnan(training).any(axis=0)).any(),
            "unusual_combination": far,
            "outside_leaf": any(
                outside(mates, j) or takes_fallback(splits, node, row[j])
                for node, j in zip(path, splits.predictor[path], strict=True)
            ),
            "inside": True,
        }
        yield next(tier for tier, applies in tests.items() if applies)


@pytest.mark.parametrize("seed", range(12))
def test_verdicts_agree_with_the_obvious_judge(seed, tmp_path):
    table = mixed_table(seed, 120, odd=seed % 2 == 1)
    plainleaf.fit(table, "y", prune="none").save(tmp_path / "model.json")
    model, rng = plainleaf.load(tmp_path / "model.json"), np.random.default_rng(seed)
    shuffled = pl.DataFrame([column.gather(rng.integers(0, 120, 150)) for column in table])
    training = encode(table, model.tree.predictors)
    for rows in (probe_rows(model, seed, 100), shuffled, table):
        audit, x = model.audit(rows), encode(rows, model.tree.predictors)
        assert audit["support"].to_list() == list(slow_support(model.tree, training, x))
        np.testing.assert_array_equal(audit["prediction"], model.predict(rows))
        np.testing.assert_array_equal(audit["leaf"], model.apply(rows))
        assert audit["reason"].str.contains(r"(?s)^[^ ].*[^ ]\. No interval: [^.]*\.$").all()
        assert pl.concat([model.audit(rows[k : k + 1]) for k in range(5)]).equals(audit[:5])


@pytest.mark.parametrize("seed", range(4))
def test_stretches_are_the_regions(seed):
    tree = plainleaf.fit(mixed_table(seed, 150), "y", prune="none").tree
    for j in (0, 1, 5):
        leaves = tree.splits.leaves
        found = stretches(tree, leaves, np.full(len(leaves), j), 6)
        for k, leaf in enumerate(leaves):
            region = region_of(tree.splits, tree.predictors, leaf)
            own = region.get(j, Constraint())
            assert (found.low[k], found.high[k]) == (own.low, own.high)
            assert set(found.others[k]) - {-1} == region.keys() - {j}


@pytest.mark.parametrize("seed", range(4))
def test_an_alarm_on_any_used_predictor_is_noticed(seed):
    model = plainleaf.fit(mixed_table(seed, 100, missing=0), "y", max_depth=2)
    tree = model.tree
    x = encode(probe_rows(model, seed), tree.predictors)
    verdicts = judge(tree, x, find_leaves(tree.splits, x))
    offends = ~((x >= tree.evidence.ranges.low) & (x <= tree.evidence.ranges.high))
    np.testing.assert_array_equal(verdicts.alarms, offends.sum(axis=1))
    rows = offends.any(axis=1)
    np.testing.assert_array_equal(verdicts.on_used[rows], offends[rows][:, list(tree.used)].any(1))


def test_an_unused_predictor_still_counts_but_keeps_the_interval():
    x = np.arange(60.0)
    model = plainleaf.fit({"x": x, "noise": x % 2, "y": (x > 30) * 9 + np.sin(x * x)}, "y")
    row = verdict(model, x=10, noise=5)
    assert row["support"] == "beyond_range"
    assert "noise is unused" in row["reason"]
    assert row["lower"] < row["prediction"] < row["upper"]
    row = verdict(model, x=None, noise=5)
    assert row["lower"] is row["upper"] is None
    assert "x is missing" in row["reason"]
    assert "No interval" in row["reason"]


def test_dates_and_booleans_are_worded_as_such():
    days = [datetime.date(2024, 1, day) for day in range(1, 9)]
    model = plainleaf.fit({"day": days, "on": [False] * 8, "y": range(8)}, "y", max_depth=1)
    reason = verdict(model, day=datetime.date(2024, 1, 9), on=True)["reason"]
    assert "day = 2024-01-09 is 1 day after its training range (2024-01-01 to 2024-01-08)" in reason
    assert "on = true, but in training it was always false" in reason


def test_breaking_an_exact_relation_is_unusual():
    a, b = np.random.default_rng(0).uniform(0, 1, (2, 200))
    model = plainleaf.fit({"a": a, "b": b, "sum": a + b, "k": a * 0, "y": a}, "y", max_depth=1)
    assert verdict(model, a=0.4, b=0.5, sum=0.9, k=0)["support"] == "inside"
    assert verdict(model, a=0.4, b=0.5, sum=0.95, k=0)["support"] == "unusual_combination"


def test_one_number_has_no_unusual_combinations():
    x = np.random.default_rng(0).normal(size=(500, 1))
    assert set(plainleaf.fit(x, x[:, 0], max_depth=1).audit(x)["support"]) == {"inside"}


def test_wide_data_does_not_make_every_row_unusual():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 200))
    model = plainleaf.fit(x, x[:, 0] + x[:, 1], max_depth=2)
    assert set(model.tree.evidence.joint.predictor) == model.tree.used
    new = np.clip(rng.normal(size=(500, 200)), x.min(axis=0), x.max(axis=0))
    assert (model.audit(new)["support"] == "unusual_combination").mean() < 0.05


@pytest.mark.parametrize("kind", ["continuous", "few values", "mostly zeros"])
def test_a_sampled_percentile_still_marks_about_one_percent(kind):
    rng = np.random.default_rng(1)
    x = rng.lognormal(size=(60_000, 4))
    if kind != "continuous":
        x = x.round() if kind == "few values" else x * (rng.random((len(x), 1)) < 0.3)
    audit = plainleaf.fit(x, rng.normal(size=len(x)), max_depth=1).audit(x)
    assert 0.006 < (audit["support"] == "unusual_combination").mean() < 0.014


@pytest.mark.parametrize("columns", [2, 20])
def test_the_share_by_chance_is_what_chance_gives(columns):
    rng, found, stated = np.random.default_rng(columns), [], []
    for _ in range(20):
        x = rng.normal(size=(700, columns))
        model = plainleaf.fit(x[:200], x[:200, 0], max_depth=1)
        summary = AuditSummary(model.tree)
        summary.add(model.audit(x[200:]))
        found.append(summary.to_dict()["alarm_share"])
        stated.append(chance_of_alarm(model.tree))
    assert 0.7 * np.mean(stated) < np.mean(found) < 1.1 * np.mean(stated)


def test_typed_trees_claim_only_what_is_stated():
    bare = plainleaf.from_rules("x <= 1 -> 2\nx > 1 -> 3")
    assert verdict(bare, x=5)["support"] == "unknown"
    summary = AuditSummary(bare.tree)
    summary.add(bare.audit({"x": [5]}))
    assert not summary.passes_strict
    partial = textbook_model("stated-values-two-predictors")
    row = verdict(partial, x=30, z=1e9)
    assert row["support"] == "inside"
    assert "not checked: the lower end of x and the range of z" in row["reason"]
    assert verdict(partial, x=30, z=None)["support"] == "unknown"
    assert "60 above its training range (up to 40)" in verdict(partial, x=100, z=1)["reason"]


def test_every_batch_has_the_same_columns_and_types():
    table = mixed_table(0)
    for options in ({}, {"max_depth": 0}):
        model = plainleaf.fit(table, "y", **options)
        audits = [model.audit(rows) for rows in (table, table[:0], probe_rows(model))]
        assert audits[0].columns == COLUMNS
        assert audits[0].schema == audits[1].schema == audits[2].schema


def test_the_summary_adds_up_batches_and_says_what_the_predictions_are():
    case = AWKWARD["claim-free-leaf"]
    model = plainleaf.fit(case["data"], "y", prune="none", **case["options"])
    summary = AuditSummary(model.tree)
    for x, t in ((1, 3.0), (9, 1.0)):
        summary.add(model.audit({"x": [x], "t": [t]}), np.array([t]))
    figures = summary.to_dict()
    assert (figures["alarm_share"], figures["alarm_share_of_exposure"]) == (0.5, 0.25)
    assert "Predictions are totals" in summary.lines()[-1]
    assert not summary.passes_strict
    summary = AuditSummary(model.tree)
    summary.add(model.audit({"x": [1]}, rates=True))
    assert "for one unit of t" in summary.lines()[-1]
    assert summary.passes_strict


@pytest.mark.parametrize(
    ("record", "field", "value"),
    [
        ("line", "predictor", [99]),
        ("joint", "whitener", [[1.0]]),
        ("joint", "rows", 0),
        ("intervals", "noise", [1.0] * 999),
        ("intervals", "above", []),
    ],
)
def test_damaged_evidence_is_refused(tmp_path, record, field, value):
    path = tmp_path / "model.json"
    plainleaf.fit(mixed_table(0), "y").save(path)
    saved = json.loads(path.read_text())
    saved["tree"]["evidence"][record][field] = value
    path.write_text(json.dumps(saved))
    with pytest.raises(plainleaf.PlainleafError, match="damaged"):
        plainleaf.load(path)


def test_a_linear_leaf_levels_off_where_the_reason_says():
    x = np.linspace(0, 10, 200)
    model = plainleaf.fit({"x": x, "y": 3 * x + np.sin(x * x * 9)}, "y", leaves="linear")
    reason = verdict(model, x=11)["reason"]
    limit = float(reason.partition("keeps its slope as far as ")[2].partition(",")[0])
    before, at, after = model.predict({"x": [limit - 0.1, limit, limit + 50]})
    assert before < at == after
