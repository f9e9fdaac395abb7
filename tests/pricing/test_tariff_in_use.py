"""A tariff on later years, and on books that its two trees saw differently."""

import numpy as np
import polars as pl

import plainleaf

FACTORS = ["age", "licence"]


def book(seed, rows):
    rng = np.random.default_rng(seed)
    age = rng.uniform(18, 80, rows)
    claims = rng.poisson(np.where(age < 30, 0.3, 0.1))
    licence = (age - 18) * rng.uniform(0.8, 1, rows)
    columns = {"age": age, "licence": licence, "years": np.ones(rows), "claims": claims}
    return pl.DataFrame(columns | {"cost": rng.gamma(2 * claims, 500)})


def priced(policies, costed=None):
    frequency = plainleaf.fit(
        policies, "claims", FACTORS, loss="poisson", exposure="years", max_depth=1
    )
    costed = policies if costed is None else costed
    severity = plainleaf.fit(costed, "cost", FACTORS, loss="gamma", exposure="claims", max_depth=0)
    return plainleaf.tariff(frequency, severity)


def test_a_much_larger_book_has_not_drifted():
    assert sum(not priced(book(k, 2000)).drift(book(100 + k, 40_000)).held for k in range(20)) <= 2


def test_an_unusual_combination_raises_an_alarm():
    row = {"age": [20], "licence": [50], "years": [1]}
    assert priced(book(0, 2000)).audit(row)["support"][0] == "unusual_combination"


def test_claims_that_only_the_frequency_counted_are_named():
    policies = book(0, 4000)
    assert not priced(policies).tree.provenance.notices
    assert "too high" in priced(policies, policies.head(3500)).notices[0]
