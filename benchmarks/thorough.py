"""search="thorough" against the greedy tree and two research peers.

python benchmarks/thorough.py [greedy] [peers] [speed]

The last two need `pip install claritree`, which builds with CMake, a C++ compiler and Eigen.
"""

import sys
import warnings
from statistics import geometric_mean
from time import perf_counter

import numpy as np
import pandas as pd
from edge_data import DATA_SETS, splits
from linear_leaves import UNSEEN, rmse

import plainleaf


def random_splits(data_set):
    return [(train, test) for name, train, test in splits(data_set) if name.startswith("random")]


def our_error(data_set, count=3, **options):
    target = data_set.target
    return np.mean(
        [
            rmse(plainleaf.fit(train, target, **options).predict(test), test[target])
            for train, test in random_splits(data_set)[:count]
        ]
    )


def summary(ratios):
    worst = max(ratios, key=ratios.get)
    return f"{geometric_mean(ratios.values()):.3f}, worst {ratios[worst]:.2f} ({worst})"


def greedy():
    print("| size | 12 sets | 10 others |\n|---|---|---|")
    for options in ({"max_leaves": 8}, {"max_leaves": 16}, {}, {"leaves": "linear"}):
        cells = [
            summary(
                {
                    own.item: our_error(own, search="thorough", **options)
                    / our_error(own, **options)
                    for own in sets
                }
            )
            for sets in (DATA_SETS, UNSEEN)
        ]
        print(f"| {options or 'cross-validated'} | {' | '.join(cells)} |", flush=True)


def tuned(make, grid, x, y):
    """The peer, with the settings that a held-out quarter of the rows prefers."""

    def fitted(settings, rows):
        peer = make(*settings)
        peer.fit(x[rows], y[rows])
        return peer

    def error(settings):
        held_out = np.random.default_rng(0).random(len(y)) < 0.25
        return np.sum((fitted(settings, ~held_out).predict(x[held_out]) - y[held_out]) ** 2)

    return fitted(min(grid, key=error), slice(None))


def peer_error(data_set, make, grid):
    errors = []
    for train, test in random_splits(data_set)[:1]:
        both = pd.get_dummies(pd.concat([train, test]), drop_first=True)
        y = both.pop(data_set.target).to_numpy(float)
        x, rows = both.to_numpy(float), len(train)
        peer = tuned(make, grid, x[:rows], y[:rows])
        errors.append(np.sqrt(np.mean((peer.predict(x[rows:]) - y[rows:]) ** 2)))
    return np.mean(errors)


def peers():
    """On the first random split of each small set, since tuning the peers is slow."""
    from clari_tree import CLARITree, CLARITreeConst
    from pystreed import STreeDPiecewiseLinearRegressor, STreeDRegressor

    costs = [(0.03,), (0.01,), (0.003,), (0.001,), (0.0001,)]
    ridges = [(cost, ridge) for cost in (0.03, 0.003, 0.0003) for ridge in (0.001, 1)]
    streed = {"n_thresholds": 5, "time_limit": 10}
    rivals = {
        ("constant", 5): {
            "CLARITree": (lambda cost: CLARITreeConst(5, cost, verbose=False), costs),
            "STreeD": (
                lambda cost: STreeDRegressor(max_depth=4, cost_complexity=cost, **streed),
                costs[1::2],
            ),
        },
        ("linear", 4): {
            "CLARITree": (lambda cost, ridge: CLARITree(ridge, 4, cost, verbose=False), ridges),
            "STreeD": (
                lambda cost: STreeDPiecewiseLinearRegressor(
                    simple=True, max_depth=3, cost_complexity=cost, **streed
                ),
                costs[1::2],
            ),
        },
    }
    sets = [own for own in (*DATA_SETS, *UNSEEN) if random_splits(own)[0][0].size <= 8000]
    print(f"{len(sets)} data sets")
    for (leaves, depth), by_name in rivals.items():
        options = {"search": "thorough", "leaves": leaves, "max_depth": depth, "prune": "min"}
        ours = {own.item: our_error(own, 1, **options) for own in sets}
        for name, rival in by_name.items():
            ratios = {own.item: ours[own.item] / peer_error(own, *rival) for own in sets}
            print(f"{leaves} leaves, over {name}: {summary(ratios)}", flush=True)


def friedman(rows, columns):
    rng = np.random.default_rng(0)
    x = rng.random((rows, columns))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2
    return x, y + 10 * x[:, 3] + 5 * x[:, 4] + rng.normal(size=rows)


def speed():
    plainleaf.fit(*friedman(500, 5), search="thorough", max_leaves=4)
    for shape in ((500, 15), (5000, 15), (1_000_000, 10)):
        x, y = friedman(*shape)
        start = perf_counter()
        model = plainleaf.fit(x, y, search="thorough", max_leaves=16)
        print(f"{shape}: {perf_counter() - start:.2f} s. {model.notices[-1]}", flush=True)
    from clari_tree import CLARITree, CLARITreeConst

    x, y = friedman(5000, 15)
    for leaves, depth, peer in (
        ("constant", 5, CLARITreeConst(5, 0.001, verbose=False)),
        ("linear", 4, CLARITree(0.001, 4, 0.001, verbose=False)),
    ):
        start = perf_counter()
        peer.fit(x, y)
        middle = perf_counter()
        plainleaf.fit(x, y, search="thorough", leaves=leaves, max_depth=depth)
        theirs, ours = middle - start, perf_counter() - middle
        print(f"5,000 x 15, {leaves}: {ours:.2f} s; CLARITree {theirs:.2f} s", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for section in (greedy, peers, speed):
        if section.__name__ in (sys.argv[1:] or [section.__name__]):
            section()
