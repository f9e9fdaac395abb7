"""Prediction intervals that follow a row's weight and offset."""

import numpy as np
import polars as pl
import pytest

import plainleaf


def sample(kind, seed, rows=6000):
    rng = np.random.default_rng(seed)
    x, size = rng.random(rows), rng.choice([1.0, 400.0], rows)
    mean, t = np.where(x > 0.5, 4.0, 1.0), rng.choice([1, 9], rows)
    y = {
        "precisions": mean + rng.normal(size=rows) / np.sqrt(size),
        "importance": mean + rng.normal(size=rows),
        "mean costs": rng.gamma(2 * size, mean / size),
        "added": size + mean + rng.normal(size=rows),
        "multiplied": rng.gamma(3, size * mean / 3),
        "summed": rng.gamma(3 * t, size * mean / 3 / t),
        "counts": rng.poisson(mean * size * 30),
    }[kind]
    return pl.DataFrame({"x": x, "size": size, "t": t, "y": y})


def coverage(model, new, given=None):
    audit = model.audit(new if given is None else new.select(given)).hstack(new)
    covered = pl.col("y").is_between("lower", "upper").mean()
    return audit.group_by("size", "t").agg(covered)["y"].to_numpy()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("precisions", {"weights": "size"}),
        ("importance", {"weights": "size"}),
        ("mean costs", {"weights": "size", "loss": "gamma"}),
        ("added", {"offset": "size"}),
        ("multiplied", {"offset": "size", "loss": "gamma"}),
        ("summed", {"offset": "size", "exposure": "t", "loss": "gamma"}),
        ("counts", {"offset": "size", "loss": "poisson"}),
    ],
)
def test_small_and_large_rows_are_each_covered(kind, options):
    model = plainleaf.fit(sample(kind, 0), "y", ["x"], **options)
    assert coverage(model, sample(kind, 1)) == pytest.approx(0.9, abs=0.035)


def test_rows_of_unknown_weight_are_covered_on_average():
    model = plainleaf.fit(sample("precisions", 0), "y", ["x"], weights="size")
    assert coverage(model, sample("precisions", 1), ["x"]).mean() == pytest.approx(0.9, abs=0.02)


def test_the_unit_of_the_weights_does_not_matter():
    rows = sample("precisions", 0, 600)
    small = rows.with_columns(pl.col("size") / 1e6)
    audits = [plainleaf.fit(own, "y", ["x"], weights="size").audit(own) for own in (rows, small)]
    np.testing.assert_allclose(audits[0]["upper"], audits[1]["upper"])
