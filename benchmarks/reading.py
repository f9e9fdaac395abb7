"""Time reading a CSV file beside polars.read_csv, and measure the memory of `plainleaf predict`.

python benchmarks/reading.py [--rows 1000000] [--only load|growth|predict]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import polars as pl

import plainleaf
from plainleaf.data.training import training_set

BLOCK_ROWS = 100_000
PEAK = "import resource; print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"


def block(kind: str) -> pl.DataFrame:
    x = np.random.default_rng(0).random((BLOCK_ROWS, 10))
    x[:, -1] += 3 * x[:, 0]
    values = {"17 digits": x, "integers": (x * 1000).astype(int)}.get(kind, x.round(4))
    frame = pl.DataFrame(values, schema=[*(f"x{j}" for j in range(9)), "y"])
    if kind == "two text columns":
        return frame.with_columns(
            pl.format("L{}", (pl.col(c) * 40).cast(int)) for c in ("x1", "x2")
        )
    if kind == "some NA":
        return frame.with_columns(pl.when(pl.col("x1") > 0.05).then("x1"))
    return frame


def write(path: Path, kind: str, rows: int) -> Path:
    style = {"separator": ";", "decimal_comma": True} if kind == "decimal commas" else {}
    frame = block(kind)
    with path.open("wb") as file:
        for start in range(0, rows, BLOCK_ROWS):
            part = frame.head(rows - start)
            part.write_csv(file, include_header=not start, null_value="NA", **style)
    return path


def seconds(*jobs: Callable[[], object], repeats: int = 7) -> list[float]:
    """Each job's best time. They take turns, so that other work on the machine hits them alike."""
    turns = [[timeit(job, number=1) for job in jobs] for _ in range(repeats)]
    return [min(times) for times in zip(*turns, strict=True)]


def process(*arguments: object) -> tuple[float, float]:
    """Seconds and peak resident megabytes of a Python process (Linux units)."""
    command = [sys.executable, *map(str, arguments)]
    run = f"import subprocess; subprocess.run({command!r}, check=True, capture_output=True)"
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", f"{run}; {PEAK}"])
    return time.perf_counter() - start, int(peak) / 1024


def load(folder: Path, rows: int) -> None:
    print(f"{rows:,} x 10 CSV, from the path to a checked float64 matrix")
    kinds = ("17 digits", "4 decimals", "integers", "two text columns", "some NA", "decimal commas")
    for kind in kinds:
        path = write(folder / "load.csv", kind, rows)
        style = {"separator": ";", "decimal_comma": True} if kind == "decimal commas" else {}
        style |= {"null_values": "NA"} if kind == "some NA" else {}
        peer, ours = seconds(partial(pl.read_csv, path, **style), partial(training_set, path, "y"))
        print(f"  {kind:18} {ours * 1e3:6.0f} ms, Polars {peer * 1e3:5.0f} ms: {ours / peer:.1f}x")


def growth(folder: Path, rows: int) -> None:
    print("Loading 4-decimal numbers")
    for count in (rows, 10 * rows):
        path = write(folder / "load.csv", "4 decimals", count)
        peer, ours = seconds(
            partial(pl.read_csv, path), partial(training_set, path, "y"), repeats=4
        )
        script = f"from plainleaf.data.training import *; training_set({str(path)!r}, 'y')"
        _, peak = process("-c", script)
        print(f"  {count:12,} rows: {ours:5.2f} s, Polars {peer:5.2f} s, peak {peak:6,.0f} MB")


def predict(folder: Path, rows: int) -> None:
    print("plainleaf predict, whole process")
    model = folder / "model.json"
    plainleaf.fit(block("4 decimals").head(5000), "y").save(model)
    for count in (2 * rows, 20 * rows):
        text = write(folder / "new.csv", "4 decimals", count)
        pl.scan_csv(text).sink_parquet(text.with_suffix(".parquet"))
        for ending in (".csv", ".parquet"):
            data, output = text.with_suffix(ending), folder / f"scored{ending}"
            taken, peak = process("-m", "plainleaf", "predict", model, data, "-o", output)
            print(f"  {count:12,} rows, {ending:8}: {taken:5.1f} s, peak {peak:5,.0f} MB")
            output.unlink()


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (load, growth, predict)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", choices=jobs)
    options = parser.parse_args()
    for name in [options.only] if options.only else jobs:
        with tempfile.TemporaryDirectory() as scratch:
            jobs[name](Path(scratch), options.rows)
