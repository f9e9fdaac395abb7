"""A tariff is the product of its two trees on every row, and is an ordinary model."""

import json

import numpy as np
import polars as pl
import pytest
from portfolios import frequency_of, portfolio, severity_of
from samples import mixed_table, probe_rows

import plainleaf
from plainleaf import Model, PlainleafError, PlainleafWarning

ALARMS = ["beyond_range", "new_category", "new_missing"]


@pytest.fixture(scope="module")
def policies():
    return portfolio()


@pytest.fixture(scope="module")
def pair(policies):
    return frequency_of(policies), severity_of(policies)


def unlike_pair(seed):
    """Two trees with different columns, levels, missing values and fallbacks."""
    rng = np.random.default_rng(seed)
    table = mixed_table(seed, rows=150, odd=seed % 2 == 1)
    names = table.drop("y").columns
    table = table.with_columns(n=rng.poisson(2, 150), cost=rng.gamma(2, 50, 150))
    first, second = (list(rng.permutation(names)[:-1]) for _ in range(2))
    size = {"max_leaves": 9, "min_leaf": 1}
    frequency = plainleaf.fit(table[:120], "n", first, loss="poisson", **size)
    severity = plainleaf.fit(table[-rng.integers(8, 60) :], "cost", second, loss="gamma", **size)
    return frequency, severity


def alarmed(model, rows):
    support = Model(model.tree.with_evidence(joint=None)).audit(rows, rates=True)["support"]
    return support.is_in(ALARMS).to_numpy()


@pytest.mark.parametrize("seed", range(12))
def test_every_row_gets_the_product_and_the_alarms_of_both(seed, tmp_path):
    frequency, severity = unlike_pair(seed)
    tariff = plainleaf.tariff(frequency, severity)
    rows = pl.concat(
        [probe_rows(tariff, seed, rows=600), mixed_table(seed, 150, odd=seed % 2 == 1)],
        how="diagonal_relaxed",
    )
    product = frequency.predict(rows) * severity.predict(rows)
    assert np.array_equal(tariff.predict(rows), product)
    assert np.array_equal(alarmed(tariff, rows), alarmed(frequency, rows) | alarmed(severity, rows))
    factors, leaf = tariff.tree.provenance.factors, tariff.apply(rows) - 1
    assert np.array_equal(factors.frequency_leaf[leaf], frequency.apply(rows))
    assert np.array_equal(factors.severity_leaf[leaf], severity.apply(rows))

    tariff.save(tmp_path / "tariff.json")
    assert np.array_equal(plainleaf.load(tmp_path / "tariff.json").predict(rows), product)
    assert np.array_equal(plainleaf.from_rules(tariff.rules()).predict(rows), product)
    assert tariff.explain(rows[0]).to_dict()["prediction"] == product[0]


def test_splits_that_the_frequency_has_settled_make_no_leaves():
    frequency = plainleaf.from_rules("x <= 5 -> 0.1\nx > 5 -> 0.2")
    severity = plainleaf.from_rules("x <= 7 -> 100\nx > 7 -> 300")
    leaves = plainleaf.tariff(frequency, severity).leaves()
    assert leaves["rule"].to_list() == ["x <= 5", "5 < x <= 7", "x > 7"]
    assert leaves["value"].to_list() == pytest.approx([10, 20, 60])


def test_the_exposure_is_the_frequencys_and_no_claim_is_needed_to_price(policies, pair):
    tariff = plainleaf.tariff(*pair)
    quotes = policies.drop("claims", "cost")
    rate = pair[0].predict(quotes, rates=True) * pair[1].predict(quotes, rates=True)
    assert np.array_equal(tariff.predict(quotes.drop("years"), rates=True), rate)
    assert np.array_equal(tariff.predict(quotes), rate * policies["years"].to_numpy())
    assert tariff.predict(quotes).sum() == pytest.approx(policies["cost"].sum(), rel=0.02)
    card = tariff.score(policies)
    assert card["actual_over_expected"].to_list() == pytest.approx([1, 1], abs=0.02)


def test_what_is_not_known_is_absent(policies, pair, tmp_path):
    tariff = plainleaf.tariff(*pair)
    assert tariff.leaves()["n"].null_count() == tariff.n_leaves
    audit = tariff.audit(policies)
    assert audit["line"].null_count() == audit["lower"].null_count() == len(policies)
    assert tariff.actual_vs_expected(policies)["actual"].sum() == pytest.approx(
        policies["cost"].sum()
    )
    tariff.report(tmp_path / "tariff.html", new_data=policies)
    assert "frequency" in repr(tariff)


def test_an_unused_outcome_is_not_a_predictor_of_the_tariff(policies, pair):
    claims = policies.filter(pl.col("claims") == 1)
    with pytest.warns(PlainleafWarning, match="each is taken as one claim"):
        tariff = plainleaf.tariff(pair[0], plainleaf.fit(claims, "cost", loss="gamma", max_depth=1))
    assert "claims" not in tariff.predictors


def test_an_average_cost_is_not_scored_as_a_total(policies, pair):
    claims = policies.filter(pl.col("claims") > 0).with_columns(
        average=pl.col("cost") / pl.col("claims")
    )
    severity = plainleaf.fit(claims, "average", "area", weights="claims", max_depth=1)
    assert plainleaf.tariff(pair[0], severity).tree.roles.target == "total_average"
    assert plainleaf.tariff(pair[0], severity, target="cost").score(policies).rows == len(policies)


def test_wrong_pairs_are_refused_by_name(policies, pair):
    frequency, severity = pair
    claims = policies.filter(pl.col("claims") > 0)

    def cost(rows, *columns, **options):
        return plainleaf.fit(rows, "cost", columns or "age", max_depth=1, **options)

    for first, second, words in [
        (severity, frequency, "wrong way round"),
        (frequency, frequency, "Poisson model of counts"),
        (severity, severity, "must count claims"),
        (frequency, cost(policies, exposure="years", loss="tweedie", power=1.5), "per claim"),
        (frequency, cost(claims, leaves="linear"), "linear"),
        (frequency, cost(claims, offset="years", loss="gamma"), "offset 'years'"),
        (frequency, cost(claims, "claims"), "splits on 'claims'"),
        (frequency, cost(claims.with_columns(pl.col("age") > 50)), "'age' as numbers"),
        (frequency, plainleaf.tariff(*pair), "already a tariff"),
        (frequency, plainleaf.from_rules("age <= 30 -> 5\nage > 30"), "Leaf 2 .* no value"),
        (frequency, plainleaf.from_rules("all -> -5"), "negative"),
        (frequency, "severity.json", "severity must be a model"),
    ]:
        with pytest.raises(PlainleafError, match=words):
            plainleaf.tariff(first, second)


def test_the_command(cli, pair, tmp_path):
    paths = [tmp_path / name for name in ("frequency.json", "severity.json", "tariff.json")]
    for model, path in zip(pair, paths, strict=False):
        model.save(path)
    printed = cli("tariff", *paths[:2], "-o", paths[2]).stdout
    assert printed.strip() == repr(plainleaf.tariff(*pair)) == repr(plainleaf.load(paths[2]))
    assert json.loads(cli("tariff", *paths[:2], "--json").stdout)
    assert "overwrite" in cli("tariff", *paths[:2], "-o", paths[0], code=2).stderr
