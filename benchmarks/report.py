"""A report on 1,000,000 rows: its size, and its time against the cross-validated fit.

python benchmarks/report.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np

import plainleaf

ROWS = 1_000_000
MOST_TIMES, MOST_BYTES = 3, 5_000_000


def friedman(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.random((10, rows))
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    return {f"x{j}": column for j, column in enumerate(x)} | {"y": y + rng.normal(size=rows)}


def timed(job, *arguments):
    start = time.perf_counter()
    return job(*arguments), time.perf_counter() - start


def main():
    data, new_data = friedman(ROWS, 0), friedman(ROWS, 1)
    with tempfile.TemporaryDirectory() as folder:
        path, warm_up = Path(folder, "report.html"), friedman(50_000, 2)
        plainleaf.fit(warm_up, "y").report(path, warm_up, warm_up)  # imports, and compiles
        model, fit_seconds = timed(plainleaf.fit, data, "y")
        print(f"fit: {fit_seconds:.1f} s, {model.n_leaves:,} leaves")
        jobs = {"model alone": (), "training rows": (data,), "and new rows": (data, new_data)}
        for name, given in jobs.items():
            _, seconds = timed(model.report, path, *given)
            times, size = seconds / fit_seconds, path.stat().st_size
            verdict = "met" if times <= MOST_TIMES and size < MOST_BYTES else "MISSED"
            print(f"{name}: {seconds:.1f} s, {times:.1f} x the fit, {size / 1e6:.1f} MB, {verdict}")


if __name__ == "__main__":
    main()
