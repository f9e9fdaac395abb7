"""The support audit: how well it is calibrated, and what it costs.

python benchmarks/support.py calibration    alarms and interval coverage on 12 real data sets
python benchmarks/support.py speed          the line and joint check in a fit, and the audit
"""

import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
import polars as pl
from edge_data import DATA_SETS, RANDOM_SPLITS, splits

import plainleaf
from plainleaf.checks.support.verdicts import ALARMS, chance_of_alarm
from plainleaf.data.training import training_set
from plainleaf.evidence.gathering import survey


def calibration() -> None:
    rows = []
    for data_set in DATA_SETS:
        for split, training, test in splits(data_set):
            model = plainleaf.fit(training, data_set.target)
            audit = model.audit(test).with_columns(y=test[data_set.target].to_numpy(float))
            rows.append(
                {
                    "data": data_set.item,
                    "random": split in RANDOM_SPLITS,
                    "alarms": audit["support"].is_in(list(ALARMS)).mean(),
                    "by_chance": chance_of_alarm(model.tree),
                    "outside_leaf": (audit["support"] == "outside_leaf").mean(),
                    "coverage": audit["y"].is_between(audit["lower"], audit["upper"]).mean(),
                }
            )
    table = pd.DataFrame(rows)
    at_random = table[table.random].drop(columns="random").groupby("data", sort=False).mean()
    summary = at_random.agg(["median", "mean", "min", "max"])
    print("Random splits, percent of test rows")
    print((100 * pd.concat([at_random, summary]).astype(float)).round(1).to_string())
    print(f"Edge splits: alarms on at least {table[~table.random].alarms.min():.0%} of rows")


def quickest(job: Callable[[], object], seconds: float = 1.0) -> float:
    """The least of repeated runs, in milliseconds, after one to warm up."""
    job()
    times, stop = [], time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < stop:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def friedman(rows: int, columns: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    x = rng.random((rows, columns))
    signal = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2
    return x, signal + 10 * x[:, 3] + 5 * x[:, 4] + rng.normal(size=rows)


def time_evidence(name: str, x: object, y: np.ndarray, loss: str = "squared", **columns) -> None:
    tree = plainleaf.fit(x, y, max_depth=1, loss=loss, **columns).tree
    data = training_set(x, y, **columns)
    print(f"{name:<44}{quickest(lambda: survey(data, tree.loss, tree.splits)):9.2f}")


def evidence_speed() -> None:
    print("The ranges, the line and the joint check together, in ms")
    x, y = friedman(1_000_000, 10)
    rng = np.random.default_rng(1)
    time_evidence("1,000,000 x 10", x, y)
    time_evidence("  with weights", x, y, weights=rng.random(len(y)) + 0.5)
    time_evidence("  with 10% missing", np.where(rng.random(x.shape) < 0.1, np.nan, x), y)
    time_evidence("  small integers", np.floor(10 * x), y)
    levels = pl.DataFrame(x).with_columns((pl.nth(range(5)) * 20).floor())
    time_evidence("  five are factors of 20 levels", levels, y, categorical=levels.columns[:5])
    time_evidence("  Poisson GLM", x, rng.poisson(np.exp(y / 10 - 3)).astype(float), "poisson")
    time_evidence("  gamma GLM", x, rng.gamma(2, np.exp(y / 10)), "gamma")
    for rows, columns in ((20_000, 500), (20_000, 20), (1_000, 10)):
        time_evidence(f"{rows:,} x {columns}", *friedman(rows, columns))


def audit_speed() -> None:
    from sklearn.tree import DecisionTreeRegressor

    print("Auditing 1,000,000 x 10 with 256 leaves, in ms, and over scikit-learn's bare predict")
    x, y = friedman(20_000, 10)
    new, _ = friedman(1_000_000, 10, seed=1)
    peer = DecisionTreeRegressor(max_depth=8).fit(x, y)
    model = plainleaf.fit(x, y, max_depth=8, prune="min")
    bare = quickest(lambda: peer.predict(new), 2)
    print(f"{'scikit-learn predict':<44}{bare:9.0f}")
    cases = {"audit": new, "audit, every row beyond a range": new + np.eye(10)[0]}
    for name, rows in cases.items():
        taken = quickest(lambda rows=rows: model.audit(rows), 3)
        print(f"{name:<44}{taken:9.0f}{taken / bare:7.1f}x")


if __name__ == "__main__":
    warnings.simplefilter("ignore", plainleaf.PlainleafWarning)
    wanted = sys.argv[1:] or ["calibration", "speed"]
    if "calibration" in wanted:
        calibration()
    if "speed" in wanted:
        evidence_speed()
        audit_speed()
