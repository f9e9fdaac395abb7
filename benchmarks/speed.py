"""plainleaf beside its peers, as Markdown tables: python benchmarks/speed.py [SECTION ...]"""

import os
import statistics
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import peers
import polars as pl
from threadpoolctl import threadpool_limits
from workloads import make, ms, print_header, print_row, seconds

import plainleaf

MILLION = 1_000_000
FITS = [  # kind, rows, columns, depth (None: fully grown)
    ("continuous", 1_000, 10, 8),
    ("continuous", 1_000, 10, None),
    ("continuous", 20_000, 20, 8),
    ("continuous", 20_000, 20, None),
    ("continuous", 20_000, 500, 8),
    ("continuous", 100_000, 5, None),
    ("continuous", MILLION, 10, 8),
    ("continuous", MILLION, 10, None),
    ("continuous", 10 * MILLION, 10, 8),
    ("small integers", MILLION, 10, 8),
    ("skewed", 200_000, 10, 8),
    ("categorical", 200_000, 10, 8),
    ("missing", 200_000, 10, 8),
    ("weighted", 200_000, 10, 8),
    ("weak signal", 200_000, 50, 8),
    ("diamonds", 0, 0, 8),
    ("diamonds", 0, 0, None),
    ("flights", 0, 0, 8),
    ("noise", 20_000, 20, None),
    ("noise", MILLION, 10, 8),
]
PEERS = {
    "scikit-learn": peers.scikit_learn,
    "rpart": None,
    "XGBoost exact": peers.xgboost_exact,
    "XGBoost hist": peers.xgboost_hist,
    "LightGBM": peers.light_gbm,
    "HistGB": peers.hist_gradient_boosting,
}


def is_too_slow(peer, load, depth):
    if load.x.size > 2e7:
        return peer in ("scikit-learn", "rpart", "XGBoost exact")
    return depth is None and load.x.size > 5e6 and peer in ("rpart", "LightGBM", "HistGB")


def fits():
    print_header("Fit, ms", "Size", "Depth", "plainleaf", *PEERS, "vs fastest", "vs scikit-learn")
    with_signal = []
    for kind, rows, columns, depth in FITS:
        load = make(kind, rows, columns)
        ours = seconds(partial(peers.ours, load, depth), 2)
        times = {
            name: seconds(partial(fit, load, depth)) if fit else peers.rpart_seconds(load, depth)
            for name, fit in PEERS.items()
            if not is_too_slow(name, load, depth)
        }
        ratio = min(filter(None, times.values())) / ours
        if kind != "noise" and len(load.y) >= 20_000:
            with_signal.append(ratio)
        print_row(
            kind,
            "{:,} x {}".format(*load.x.shape),
            depth or "full",
            ms(ours),
            *(ms(times[name]) if times.get(name) else "skipped" for name in PEERS),
            f"{ratio:.1f}x",
            f"{times['scikit-learn'] / ours:.0f}x" if "scikit-learn" in times else "",
        )
    mean = statistics.geometric_mean(with_signal)
    print(f"\nWith signal, from 20,000 rows: least {min(with_signal):.1f}x, mean {mean:.1f}x.")


def versus(job, ours, peer, theirs):
    if theirs:
        print_row(job, ms(ours), peer, ms(theirs), f"{theirs / ours:.1f}x")


def jobs():
    print_header("Job", "plainleaf, ms", "Peer", "Peer, ms", "Ratio")
    load = make("continuous", 100_000, 10)
    ours = seconds(partial(peers.ours, load, None, prune="1se"), 2)
    versus("Ten-fold pruning, 100,000 x 10", ours, "rpart", peers.rpart_seconds(load, None, 10))

    load = make("continuous", MILLION, 10)
    counts = make("continuous", MILLION, 10)
    counts.y = np.random.default_rng(0).poisson(np.exp(counts.y / 10 - 2)).astype(float)
    ours = seconds(partial(peers.ours, counts, 8, loss="poisson"), 2)
    theirs = seconds(partial(peers.scikit_learn, counts, 8, criterion="poisson"))
    versus("Poisson fit, 1,000,000 x 10", ours, "scikit-learn", theirs)

    new, model = make("continuous", MILLION, 10, seed=2).x, peers.ours(load, 8)
    ours = seconds(partial(model.predict, new))
    for name in ("XGBoost hist", "LightGBM", "HistGB", "scikit-learn"):
        peer = PEERS[name](load, 8)
        theirs = seconds(partial(peer.predict, new))
        versus("Predict, 1,000,000 rows", ours, name, theirs)
    versus("Audit, 1,000,000 rows", seconds(partial(model.audit, new)), "its predict", theirs)
    ours, theirs = (seconds(partial(fitted.predict, new[:1])) for fitted in (model, peer))
    versus("Predict, one row", ours, "scikit-learn", theirs)
    versus("A 12-row fit, whole process", *whole_processes())


def whole_processes():
    script = (
        "import pandas as pd; from sklearn.tree import DecisionTreeRegressor, export_text;"
        "d = pd.read_csv('small.csv'); x = d.drop(columns='y');"
        "print(export_text(DecisionTreeRegressor().fit(x, d['y'])))"
    )
    ours = [Path(sys.executable).with_name("plainleaf"), "fit", "small.csv", "--target", "y"]
    with tempfile.TemporaryDirectory() as folder:
        load = make("continuous", 12, 5)
        pl.DataFrame(load.x).with_columns(y=load.y).write_csv(f"{folder}/small.csv")
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        theirs = seconds(partial(run, [sys.executable, "-c", script]), 3)
        return seconds(partial(run, ours), 2), "scikit-learn", theirs


def interfaces():
    print_header("Time over arrays'", "pandas", "Polars", "TreeRegressor")
    for rows, columns in ((1_000, 10), (20_000, 20), (MILLION, 10)):
        load, names = make("continuous", rows, columns), [f"x{j}" for j in range(columns)]
        frames = [pd.DataFrame(load.x, columns=names), pl.DataFrame(load.x, schema=names)]
        estimator = plainleaf.TreeRegressor(max_depth=8)
        calls = [partial(plainleaf.fit, x, load.y, max_depth=8) for x in (load.x, *frames)]
        model = calls[0]()
        for job, group in {
            "Fit": [*calls, partial(estimator.fit, load.x, load.y)],
            "Predict": [partial(model.predict, x) for x in (load.x, *frames)]
            + [partial(estimator.predict, load.x)],
        }.items():
            base, *others = map(seconds, group)
            print_row(f"{job}, {rows:,} x {columns}", *(f"{t / base:.2f}x" for t in others))


def scaling():
    print_header("Rows x 10", "Depth", "Time, ms", "Extra memory over the input's size")
    for rows, depth in ((MILLION, 8), (10 * MILLION, 8), (MILLION, None), (10 * MILLION, None)):
        load = make("continuous", rows, 10)
        time_taken = seconds(partial(peers.ours, load, depth), 3)
        tracemalloc.start()
        peers.ours(load, depth)
        share = tracemalloc.get_traced_memory()[1] / (load.x.nbytes + load.y.nbytes)
        tracemalloc.stop()
        print_row(f"{rows:,}", depth or "full", ms(time_taken), f"{share:.2f}x")


def features():
    """plainleaf's other work, at sizes that show how it grows."""
    sizes = [(1_000, 32), (100_000, 256), (MILLION, 256), (100_000, 10_000), (MILLION, 100_000)]
    print_header("ms, at rows and leaves", *(f"{rows:,} and {leaves:,}" for rows, leaves in sizes))
    times = {}
    with tempfile.TemporaryDirectory() as folder:
        for rows, leaves in sizes:
            load = make("continuous", rows, 10)
            data = pl.DataFrame(load.x).with_columns(y=load.y)
            for name, call in feature_calls(data, leaves, Path(folder)).items():
                times.setdefault(name, []).append(ms(seconds(call, 0.2)) if call else "")
    for name, row in times.items():
        print_row(name, *row)


def feature_calls(data, leaves, folder):
    model = plainleaf.fit(data, "y", max_leaves=leaves)

    def refit(function, **options):  # these take no tree, so the large trees add nothing
        return partial(function, data, "y", **options) if leaves <= 256 else None

    return {
        "print": partial(str, model),
        "audit": partial(model.audit, data),
        "explain": partial(model.explain, data[:1]),
        "worked": partial(model.worked, data),
        "interactions": partial(model.interactions, data),
        "rules": model.rules,
        "save": partial(model.save, folder / "model.json"),
        "load": partial(plainleaf.load, folder / "model.json"),
        "to_sql": model.to_sql,
        "report": partial(model.report, folder / "report.html", data),
        "fit, cross-validated": refit(plainleaf.fit),
        "fit, linear leaves": refit(plainleaf.fit, leaves="linear"),
        "compare": refit(plainleaf.compare),
        "find_interactions": refit(plainleaf.find_interactions),
    }


SECTIONS = {section.__name__: section for section in (fits, jobs, interfaces, scaling, features)}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: peers.THREADS])
    peers.ours(make("continuous", 100_000, 10), None, prune="1se")  # compile before any timing
    with threadpool_limits(peers.THREADS):
        for name in sys.argv[1:] or SECTIONS:
            SECTIONS[name]()
