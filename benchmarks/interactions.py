"""False alarms and power of find_interactions: python benchmarks/interactions.py [DATA_SETS]"""

import sys
import time
import warnings

import numpy as np
from scipy.special import ndtr
from workloads import make, print_header, print_row

import plainleaf

ROWS = 2000
SHAPES = (
    lambda x: x,
    lambda x: np.sin(2 * x),
    lambda x: x * x,
    lambda x: np.exp(x / 1.5),
    lambda x: 1.0 * (x > 0.37),
    lambda x: np.floor(1.3 * x),
    lambda x: np.abs(x + 0.5),
)


def additive(rng, correlation, strength):
    """Six correlated normal predictors, and the sum of a random shape of each."""
    shared, own = rng.normal(size=(ROWS, 1)), rng.normal(size=(ROWS, 6))
    x = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
    effects = [SHAPES[rng.integers(len(SHAPES))](column) for column in x.T]
    return x, sum(rng.choice([-strength, strength]) * e / e.std() for e in effects)


def measured(rng, correlation=0.6, strength=1, planted=lambda a, b: 0, skewed=False):
    """The noise has a standard deviation of 1 overall, and varies with the first two predictors."""
    x, signal = additive(rng, correlation, strength)
    spread = np.exp(0.4 * x[:, 0]) * (1 + (x[:, 1] > 0.5))
    noise = rng.lognormal(size=ROWS) - np.exp(0.5) if skewed else rng.normal(size=ROWS)
    noise *= spread / (noise * spread).std()
    return plainleaf.find_interactions(x, signal + planted(x[:, 0], x[:, 1]) + noise)


def claims(rng, loss, factor=1.0):
    """Effects that multiply, with unequal exposure, and more spread than Poisson's."""
    x, signal = additive(rng, 0.5, 0.15)
    exposure = rng.uniform(0.1, 1, ROWS) * (0.5 + ndtr(x[:, 0]))
    rate = np.exp(np.clip(signal, -9, 9)) * np.where((x[:, 0] > 0) & (x[:, 1] > 0), factor, 1)
    if loss == "gamma":
        counts = 1 + rng.poisson(0.5, ROWS)
        return plainleaf.find_interactions(
            x, rng.gamma(counts, rate / counts), loss=loss, weights=counts
        )
    counts = rng.poisson(exposure * rate * rng.gamma(3, 1 / 3, ROWS))
    y, power = (counts, None) if loss == "poisson" else (rng.gamma(counts, 500), 1.5)
    return plainleaf.find_interactions(x, y, loss=loss, power=power, exposure=exposure)


def small_table(rng, effect=0.0):
    """120 rows in a table of 2 by 3."""
    a, b = rng.integers(0, 2, 120), rng.integers(0, 3, 120)
    y = 2 * a + b + effect * a * (b - 1) + rng.normal(size=120)
    return plainleaf.find_interactions({"x0": a, "x1": b, "y": y}, "y", categorical="x1")


def visits(rng, named):
    """40 patients with 8 visits each, and luck of their own."""
    patient = np.arange(320) // 8
    x = np.column_stack([rng.normal(size=(40, 3))[patient], rng.normal(size=320)])
    y = x[:, 0] + rng.normal(size=40)[patient] + rng.normal(0, 0.3, 320)
    return plainleaf.find_interactions(x, y, groups=patient if named else None)


def corner(a, b):
    return 1.0 * ((a > 0) & (b > 0))


def xor(a, b):
    return 1.0 * ((a > 0) ^ (b > 0))


ADDITIVE = {
    "correlation 0.6": measured,
    "correlation 0.9, effects 10 times the noise": lambda rng: measured(rng, 0.9, 10),
    "skewed noise": lambda rng: measured(rng, skewed=True),
    "Poisson": lambda rng: claims(rng, "poisson"),
    "gamma": lambda rng: claims(rng, "gamma"),
    "Tweedie": lambda rng: claims(rng, "tweedie"),
    "120 rows in a table of 2 by 3": small_table,
    "40 patients x 8 visits, groups named": lambda rng: visits(rng, True),
    "the same, groups not named": lambda rng: visits(rng, False),
}
PLANTED = {
    "a corner 1 SD higher, independent": lambda rng: measured(rng, 0, planted=corner),
    "the same, correlation 0.6": lambda rng: measured(rng, planted=corner),
    "a product, a x b": lambda rng: measured(rng, planted=np.multiply),
    "pure XOR of 1 SD": lambda rng: measured(rng, 0, 0, xor),
    "Poisson, a corner at 3 times the rate": lambda rng: claims(rng, "poisson", 3),
    "120 rows in a table of 2 by 3, steps of 0.9 SD": lambda rng: small_table(rng, 0.9),
}


def rates(title, cases, count):
    print_header(title, "x0 and x1 confirmed", "Another pair", "Any pair")
    for number, (name, case) in enumerate(cases.items()):
        tables = (case(np.random.default_rng([number, seed])) for seed in range(count))
        found = [set(table.filter("confirmed")["a", "b"].rows()) for table in tables]
        own = {("x0", "x1")}
        shares = np.mean(
            [(own <= pairs, bool(pairs - own), bool(pairs)) for pairs in found], axis=0
        )
        print_row(name, *(f"{share:.1%}" for share in shares))


def speed():
    print_header("Data", "find_interactions, s", "Leaves", "model.interactions, s")
    for rows, columns in ((2000, 6), (100_000, 10), (1_000_000, 10), (10_000, 500)):
        load = make("continuous", rows, columns)
        model = plainleaf.fit(load.x, load.y, max_depth=8)
        model.interactions(load.x[:2000])
        start = time.perf_counter()
        plainleaf.find_interactions(load.x, load.y)
        middle = time.perf_counter()
        model.interactions(load.x)
        times = f"{middle - start:.2f}", f"{time.perf_counter() - middle:.2f}"
        print_row(f"{rows:,} x {columns}", times[0], model.n_leaves, times[1])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sets = int(sys.argv[1]) if sys.argv[1:] else 100
    rates(f"Additive data, {sets} sets", ADDITIVE, sets)
    rates(f"Planted between x0 and x1, {sets} sets", PLANTED, sets)
    speed()
