"""search="thorough" against the greedy tree and two research peers.

python benchmarks/thorough.py [greedy] [peers] [speed]
"""

import sys
import warnings
from statistics import geometric_mean
from time import perf_counter

import numpy as np
from edge_data import DATA_SETS, splits
from linear_leaves import UNSEEN, rmse

import plainleaf


def random_splits(data_set):
    return [(train, test) for name, train, test in splits(data_set) if name.startswith("random")]


def our_error(data_set, **options):
    target = data_set.target
    return np.mean(
        [
            rmse(plainleaf.fit(train, target, **options).predict(test), test[target])
            for train, test in random_splits(data_set)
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


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for section in (greedy, speed):
        if section.__name__ in (sys.argv[1:] or [section.__name__]):
            section()
