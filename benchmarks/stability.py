"""Calibration of `stability` and `leaf_intervals` by simulation, and their speed beside rpart.

python benchmarks/stability.py [splits] [leaves] [speed]
"""

import sys
import warnings
from time import perf_counter
from types import SimpleNamespace

import numpy as np
from peers import rpart_seconds

import plainleaf

SIGNALS = {
    "noise": lambda x: 0 * x[:, 0],
    "weak step": lambda x: 0.3 * (x[:, 0] > 0.5),
    "step": lambda x: 1.0 * (x[:, 0] > 0.5),
    "strong steps": lambda x: 3.0 * (x[:, 0] > 0.5) + 1.5 * (x[:, 1] > 0.4),
    "smooth": lambda x: np.sin(3 * x[:, 0]) + x[:, 1],
    "gentle slope": lambda x: 0.5 * x[:, 0] + 0.5 * x[:, 1],
}


def sample(signal, seed, rows=500, columns=5, loss="squared"):
    """Predictors, a response, and each row's true mean."""
    rng = np.random.default_rng(seed)
    x = rng.random((rows, columns))
    if loss == "squared":
        return x, SIGNALS[signal](x) + rng.normal(size=rows), SIGNALS[signal](x)
    mean = np.exp(SIGNALS[signal](x) / 1.5)
    return x, rng.poisson(mean) if loss == "poisson" else rng.gamma(2, mean / 2), mean


def splits(runs=200):
    calm = stable = covered = named = 0
    for seed in range(runs):
        x, y, _ = sample("noise", seed)
        calm += not any(plainleaf.fit(x, y, max_depth=2).stability(x, target=y)["stable"])
        x, y, _ = sample("step", seed)
        root = plainleaf.fit(x, y, max_depth=2).stability(x, target=y).table.row(0, named=True)
        stable += root["stable"]
        covered += root["cut_lower"] <= 0.5 <= root["cut_upper"]
        x[:, 1] = x[:, 0] + np.random.default_rng(seed).normal(0, 0.01, len(x))
        root = plainleaf.fit(x, y, max_depth=1).stability(x, target=y).table.row(0, named=True)
        named += {root["predictor"], root["rival"]} == {"x0", "x1"}
    print(f"Noise, no split called stable: {calm / runs:.1%}")
    print(f"A step of one SD called stable: {stable / runs:.1%}; cut covered: {covered / runs:.1%}")
    print(f"Near twins named as rivals: {named / runs:.1%}")


def coverage(signal, loss, rows, columns, runs=150, **options):
    """Ours, the plain interval's, and the median ratio of their widths."""
    found = []
    for seed in range(runs):
        x, y, truth = sample(signal, seed, rows, columns, loss)
        model = plainleaf.fit(x, y, loss=loss, **options)
        leaf, table = model.apply(x) - 1, model.leaf_intervals(x, y).table
        true = np.bincount(leaf, truth) / np.bincount(leaf)
        low, high, plain_low, plain_high = table[:, [2, 3, 6, 7]].to_numpy().T
        ours, plain = (low <= true) & (true <= high), (plain_low <= true) & (true <= plain_high)
        found.append([ours, plain, (high - low) / (plain_high - plain_low)])
    ours, plain, ratio = np.concatenate(found, axis=1)
    return f"{ours.mean():.0%} ({plain.mean():.0%}, {np.median(ratio):.2f}x)"


def leaves():
    designs = [
        (200, 3, {"max_depth": 1}),
        (500, 5, {"max_depth": 2}),
        (2000, 10, {"max_depth": 3, "min_leaf": 20}),
        (500, 5, {}),
    ]
    for loss in ("squared", "poisson", "gamma"):
        for signal in SIGNALS:
            cells = [coverage(signal, loss, n, p, **options) for n, p, options in designs]
            print(f"| {loss} | {signal} | {' | '.join(cells)} |", flush=True)


def speed():
    x, y, _ = sample("smooth", 0, 50_000, 10)
    model = plainleaf.fit(x, y, max_depth=4)
    start = perf_counter()
    model.stability(x, target=y)
    ours = perf_counter() - start
    for name, rows in (("halves", 25_000), ("bootstrap samples", 50_000)):
        load = SimpleNamespace(x=x[:rows], y=y[:rows], weights=None, categorical=[])
        theirs = 200 * rpart_seconds(load, 4)
        print(f"{ours:.2f} s; rpart on 200 {name}: {theirs:.1f} s, {theirs / ours:.0f}x")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for section in (splits, leaves, speed):
        if section.__name__ in (sys.argv[1:] or [section.__name__]):
            section()
