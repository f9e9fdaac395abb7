"""How the default tree fares on claims portfolios, real tables and noise.

CLAIMS_FOLDER=FOLDER python benchmarks/defaults.py

The folder holds the four portfolios that docs/claims.md credits, as .csv.gz files.
"""

import os
import warnings
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import polars as pl
from edge_data import DATA_SETS
from linear_leaves import rmse
from thorough import random_splits

import plainleaf

RULES = ("auto", "min", "1se")


def portfolio(name):
    return pl.read_csv(Path(os.environ["CLAIMS_FOLDER"], f"{name}.csv.gz"))


def halves(table, seed, groups=None):
    """70% of the rows, or of the groups, and the rest."""
    is_training = np.random.default_rng(seed).random(len(table)) < 0.7
    if groups:
        is_training = is_training[table[groups].rank("dense")]
    return table.filter(is_training), table.filter(~is_training)


def frequencies():
    motorcycles = portfolio("motorcycle_claims").filter(pl.col("years") > 0).drop("cost")
    cars = portfolio("car_claims").drop("clm", "claimcst0")
    for name, table, target, roles in (
        ("motorcycles", motorcycles, "claims", {"exposure": "years"}),
        ("cars", cars, "numclaims", {"exposure": "exposure"}),
        ("property", portfolio("property_policies"), "Freq", {"groups": "PolicyNum"}),
    ):
        shares = np.zeros(len(RULES))
        for train, test in (halves(table, seed, roles.get("groups")) for seed in range(3)):
            for k, rule in enumerate(RULES):
                model = plainleaf.fit(train, target, loss="poisson", prune=rule, **roles)
                shares[k] += 100 * model.score(test)["explained"][0] / 3
        print(f"{name}, % of held-out deviance explained by {RULES}: {shares.round(2)}")


def severities():
    table, ratios, alarms = portfolio("property_claims"), [], 0
    for train, test in (halves(table, seed) for seed in range(30)):
        predictors = ["Deduct", "EntityType", "Fire5", "CoverageCode"]
        model = plainleaf.fit(train, "Claim", predictors, loss="gamma")
        deviance = dict(model.score(test).table.select("model", "deviance").iter_rows())
        ratios.append(deviance["tree"] / deviance["constant"])
        alarms += not model.drift(test).held
    print(f"gamma over a constant: {geometric_mean(ratios):.3f}, worst {max(ratios):.2f}")
    print(f"false drift alarms: {alarms} of 30")


def real_tables():
    ratios = []
    for own in DATA_SETS:
        figures = np.zeros((2, 2))
        for train, test in random_splits(own):
            for k, rule in enumerate(("auto", "1se")):
                model = plainleaf.fit(train, own.target, prune=rule)
                figures[k] += rmse(model.predict(test), test[own.target]), model.n_leaves
        ratios.append(figures[0] / figures[1])
    print("auto over 1se, RMSE and leaves:", np.exp(np.log(ratios).mean(axis=0)).round(3))


def noise():
    for rows in (10, 20, 50, 200, 2000):
        tables = (np.random.default_rng(seed).normal(size=(rows, 6)) for seed in range(400))
        split = np.mean([plainleaf.fit(x[:, 1:], x[:, 0]).n_leaves > 1 for x in tables])
        print(f"pure noise, {rows} rows: {split:.1%} are split")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for section in (real_tables, noise, frequencies, severities):
        section()
