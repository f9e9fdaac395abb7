"""What TreeRegressor adds to plainleaf.fit, and its one-row predict beside scikit-learn's tree.

python benchmarks/estimator_overhead.py
"""

import timeit

import pandas as pd
import polars as pl
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeRegressor

import plainleaf


def best_times(calls, number):
    """Seconds a call. The calls take turns, so that a busy spell slows all alike."""
    rounds = [[timeit.timeit(call, number=number) / number for call in calls] for _ in range(15)]
    return map(min, zip(*rounds, strict=True))


def measure(name, x, y):
    ours, theirs = plainleaf.TreeRegressor(max_depth=8), DecisionTreeRegressor(max_depth=8)
    fits = [lambda: ours.fit(x, y), lambda: plainleaf.fit(x, y, max_depth=8)]
    estimator, bare = best_times(fits, 3)
    print(f"{name}: fit {estimator * 1e3:.2f} ms, plainleaf.fit {bare * 1e3:.2f} ms")
    theirs.fit(x, y)
    row = x[:1]
    own, peer = best_times([lambda: ours.predict(row), lambda: theirs.predict(row)], 200)
    print(f"{name}: one row {own * 1e6:.0f} us, DecisionTreeRegressor {peer * 1e6:.0f} us")


if __name__ == "__main__":
    array, response = make_friedman1(20_000, 20, noise=1, random_state=0)
    measure("array", array, response)
    measure("pandas", pd.DataFrame(array).add_prefix("c"), response)
    measure("polars", pl.DataFrame(array), response)
