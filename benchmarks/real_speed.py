"""Fit and predict on real tables, as frames, beside the binned peers.

python benchmarks/real_speed.py [NAME ...]
"""

import sys
import warnings
from statistics import geometric_mean
from time import perf_counter

import lightgbm
import polars as pl
import xgboost
from peers import MIN_LEAF, THREADS
from real_tables import HELD_BACK, TUNED, real_table
from sklearn.ensemble import HistGradientBoostingRegressor

import plainleaf

DEPTH = 8


def fastest(job):
    """The least of at least three runs, and the job's result."""
    times = []
    while len(times) < 3 or (sum(times) < 0.5 and len(times) < 30):
        start = perf_counter()
        result = job()
        times.append(perf_counter() - start)
    return min(times), result


def peers_for(loss):
    """Each fits one tree. Under Poisson loss they take the rate, weighted by exposure."""
    is_poisson = loss == "poisson"
    shared = {"n_estimators": 1, "learning_rate": 1, "max_depth": DEPTH, "n_jobs": THREADS}
    return [
        lightgbm.LGBMRegressor(
            objective="poisson" if is_poisson else "l2",
            num_leaves=2**DEPTH,
            min_child_samples=MIN_LEAF,
            verbose=-1,
            **shared,
        ),
        xgboost.XGBRegressor(
            objective="count:poisson" if is_poisson else "reg:squarederror",
            reg_lambda=0,
            enable_categorical=True,
            **shared,
        ),
        HistGradientBoostingRegressor(
            loss="poisson" if is_poisson else "squared_error",
            max_iter=1,
            learning_rate=1,
            max_depth=DEPTH,
            max_leaf_nodes=None,
            min_samples_leaf=MIN_LEAF,
            early_stopping=False,
        ),
    ]


def ratios(table):
    """Ours against the fastest peer: fit, predict from pandas and from Polars, default fit."""
    y = table.y if table.exposure is None else table.y / table.exposure
    fits, predicts = [], []
    for peer in peers_for(table.loss):
        seconds, _ = fastest(lambda peer=peer: peer.fit(table.x, y, sample_weight=table.exposure))
        fits.append(seconds)
        predicts.append(fastest(lambda peer=peer: peer.predict(table.x))[0])

    def ours(**options):
        roles = {"exposure": table.exposure, "loss": table.loss, "threads": THREADS}
        return plainleaf.fit(table.x, table.y, **roles, **options)

    fit, model = fastest(lambda: ours(max_depth=DEPTH, min_leaf=MIN_LEAF, prune="none"))
    frames = table.x, pl.from_pandas(table.x)
    rates = table.exposure is not None
    predict = [fastest(lambda own=own: model.predict(own, rates=rates))[0] for own in frames]
    default = fastest(ours)[0]
    return min(fits) / fit, *(min(predicts) / own for own in predict), default / min(fits), fit


def report(title, names):
    print(f"\n| {title} | Rows x columns | Fit | Predict, pandas | Polars | Default fit | ms |")
    print("|---|---|---|---|---|---|---|")
    found = []
    for name in names:
        if table := real_table(name):
            found.append(own := ratios(table))
            shape = "{:,} x {}".format(*table.x.shape)
            cells = "{:.1f}x | {:.1f}x | {:.1f}x | {:.1f}".format(*own)
            print(f"| {name} | {shape} | {cells} | {own[4] * 1000:.1f} |", flush=True)
    if found:
        means = [geometric_mean(column) for column in zip(*found, strict=True)]
        print("| Geometric mean | | {:.1f}x | {:.1f}x | {:.1f}x | {:.1f} | |".format(*means))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for title, tables in (("Tuned on", TUNED), ("Held back", HELD_BACK)):
        report(title, [name for name in tables if name in (sys.argv[1:] or tables)])
