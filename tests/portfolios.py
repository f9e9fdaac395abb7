"""A made-up motor portfolio: the young claim more often, and one area's claims cost more."""

import numpy as np
import polars as pl

import plainleaf


def portfolio(seed=0, rows=2000):
    rng = np.random.default_rng(seed)
    age, area = rng.integers(18, 80, rows), rng.choice(["city", "coast", "hills", "town"], rows)
    years = rng.uniform(0.1, 1, rows).round(2)
    claims = rng.poisson(years * np.where(age <= 30, 0.9, 0.3))
    cost = rng.gamma(2 * claims, np.where(area == "city", 900, 400)).round(2)
    return pl.DataFrame({"age": age, "area": area, "years": years, "claims": claims, "cost": cost})


def frequency_of(policies, **options):
    options = {"loss": "poisson", "exposure": "years", "max_leaves": 3} | options
    return plainleaf.fit(policies, "claims", ["age", "area"], **options)


def severity_of(policies, **options):
    options = {"loss": "gamma", "exposure": "claims", "max_leaves": 3} | options
    return plainleaf.fit(policies.filter(pl.col("claims") > 0), "cost", ["age", "area"], **options)
