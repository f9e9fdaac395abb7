"""Prediction intervals, by their coverage of fresh rows."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import plainleaf
from plainleaf.evidence.count_bounds import count_bounds


def sample(kind, rows, seed):
    rng = np.random.default_rng(seed)
    x, t = rng.random(rows), rng.uniform(0.2, 5, rows)
    mean = np.where(x > 0.5, 4.0, 1.0)
    y = {
        "normal": mean + mean * rng.normal(size=rows),
        "skewed": mean + rng.lognormal(size=rows),
        "gamma": rng.gamma(2, mean),
        "counts": rng.poisson(mean * t * 20),
        "overdispersed": rng.poisson(rng.gamma(3, mean * t * 10)),
        "rare": rng.poisson(mean * t / 50),
        "premium": rng.gamma(rng.poisson(mean * t / 5) * 2, 100),
    }[kind]
    return pl.DataFrame({"x": x, "t": t, "y": y})


def scored(kind, rows=4000, **options):
    model = plainleaf.fit(sample(kind, rows, 0), "y", ["x"], **options)
    new = sample(kind, 8000, 1)
    audit = model.audit(new).hstack(new).drop_nulls("lower")
    return model, audit.with_columns(covered=pl.col("y").is_between("lower", "upper"))


COUNTS = {"loss": "poisson", "exposure": "t"}


@pytest.mark.parametrize(
    ("kind", "options", "most"),
    [
        ("normal", {}, 0.93),
        ("normal", {"leaves": "linear"}, 0.93),
        ("skewed", {}, 0.93),
        ("gamma", {"loss": "gamma"}, 0.93),
        ("counts", COUNTS, 0.94),
        ("overdispersed", COUNTS, 0.94),
        # With zeros the lower bound cannot miss, and only the upper tail is left.
        ("premium", {"loss": "tweedie", "power": 1.5, "exposure": "t"}, 0.975),
        ("rare", COUNTS, 1),
    ],
)
def test_coverage_holds_in_every_part_of_the_data(kind, options, most):
    _, audit = scored(kind, **options)
    assert len(audit) > 7900
    for part in audit.group_by(pl.col("x") > 0.5, pl.col("t") > 2.6).agg(pl.mean("covered")).rows():
        assert 0.865 < part[-1] <= most
    assert audit["prediction"].is_between(audit["lower"], audit["upper"]).all()
    assert kind == "normal" or audit["lower"].min() >= 0


def test_noisier_leaves_get_wider_intervals():
    model, _ = scored("normal", rows=400)
    audit = model.audit({"x": [0.2, 0.8]})
    quiet, noisy = audit["upper"] - audit["lower"]
    assert noisy > 3 * quiet


def test_count_intervals_are_whole_and_follow_the_exposure():
    model, _ = scored("rare", **COUNTS)
    audit = model.audit({"x": [0.8] * 4, "t": [0, 1, 100, 1e5]})
    assert audit["lower"].to_list()[:2] == [0, 0]
    assert audit["upper"].to_list()[:2] == [0, 1]
    assert (audit["upper"] % 1 == 0).all()
    assert 0 < audit["lower"][2] < audit["prediction"][2] < audit["upper"][2] < audit["lower"][3]


@pytest.mark.parametrize("extra", [0, 0.05, 1])
def test_count_bounds_are_the_negative_binomial_quantiles(extra):
    means = np.array([0.7, 3, 25, 199, 201, 5000.0])
    lower, upper = count_bounds(means, np.full(len(means), float(extra)))
    law = stats.nbinom(1 / extra, 1 / (1 + extra * means)) if extra else stats.poisson(means)
    for ours, tail in ((lower, 0.05), (upper, 0.95)):
        np.testing.assert_array_equal(ours[:4], law.ppf(tail)[:4])
        np.testing.assert_allclose(law.cdf(ours)[4:], tail, atol=0.012)


def test_intervals_are_withheld_where_nothing_backs_them():
    premium, _ = scored("premium", loss="tweedie", power=1.5, exposure="t")
    unvalidated = plainleaf.fit(sample("normal", 100, 0), "y", ["x"], max_depth=1)
    tiny = plainleaf.fit(sample("normal", 6, 0), "y", ["x"])
    for model, row, why in (
        (premium, {"x": [2], "t": [1]}, "cannot show how far off"),
        (premium, {"x": [0.7], "t": [500]}, "exposure is far from"),
        (unvalidated, {"x": [0.7]}, "without cross-validation"),
        (tiny, {"x": [0.7]}, "under 10 training rows"),
    ):
        (audit,) = model.audit(row).to_dicts()
        assert audit["lower"] is audit["upper"] is None
        assert why in audit["reason"]


def test_a_perfect_fit_has_an_interval_of_no_width():
    x = np.repeat([0.0, 1.0], 20)
    audit = plainleaf.fit({"x": x, "y": 5 * x}, "y").audit({"x": [0, 1]})
    assert audit["lower"].to_list() == audit["upper"].to_list() == [0, 5]


@pytest.mark.parametrize("extra", [0.001, 0.1, 0.29, 0.31, 2, 25])
def test_count_bounds_rise_smoothly_with_the_mean(extra):
    means = np.array([199.9, 200.1, 1000, 1e5])
    lower, upper = count_bounds(means, np.full(len(means), float(extra)))
    assert 0 <= upper[1] - upper[0] <= 2
    assert abs(lower[1] - lower[0]) <= 1
    law = stats.nbinom(1 / extra, 1 / (1 + extra * means))
    np.testing.assert_allclose(upper, law.ppf(0.95), rtol=0.01)
    assert (np.abs(lower - law.ppf(0.05)) <= 0.01 * means).all()
