"""Fits that leave the rows in a Parquet folder or in Spark.

python benchmarks/engines.py [files] [accuracy] [spark]

`files` writes about 3 GB to a temporary folder.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl

import plainleaf

PART_ROWS = 2_000_000
FACTORS = ["age", "zone", "power", "bonus", "urban", "fuel"]


def policies(rows, seed):
    """Six discrete rating factors, one continuous one, and the response."""
    rng = np.random.default_rng(seed)
    sizes = dict(zip(FACTORS, (60, 8, 10, 7, 2, 3), strict=True))
    table = {name: rng.integers(0, size, rows, np.int8) for name, size in sizes.items()}
    value = rng.lognormal(2, 0.5, rows).astype(np.float32)
    mean = 3 * np.exp(-table["age"] / 15) + table["power"] / 5 * table["urban"] + np.log(value)
    y = mean + (table["zone"] % 3 == 0) + rng.normal(size=rows)
    return pl.DataFrame(table | {"value": value, "y": y.astype(np.float32)})


def write_parts(folder, first, stop):
    for part in range(first, stop):
        policies(PART_ROWS, part).write_parquet(Path(folder, f"{part}.parquet"))


def timed_command(*arguments):
    """Seconds, and peak memory in GB."""
    start = perf_counter()
    command = [sys.executable, "-m", "plainleaf", *arguments]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return perf_counter() - start, usage.ru_maxrss / 2**20


def files():
    with tempfile.TemporaryDirectory() as folder:
        for first, stop in ((0, 10), (10, 100)):
            write_parts(folder, first, stop)
            for way, options in (("cells", ["--exclude", "value,bonus"]), ("a sample", [])):
                seconds, memory = timed_command("fit", folder, "-t", "y", *options)
                print(
                    f"{stop * PART_ROWS:,} rows, {way}: {seconds:.0f} s, {memory:.2f} GB",
                    flush=True,
                )


def accuracy():
    table, new = policies(10_000_000, 0), policies(2_000_000, 1)
    for leaves in (16, 256):
        ours, whole = (
            np.std(
                plainleaf.fit(own, "y", max_leaves=leaves, max_rows=1_000_000).predict(new)
                - new["y"].to_numpy()
            )
            for own in (table.lazy(), table)
        )
        print(f"{leaves} leaves: RMSE from a sample is {ours / whole:.5f} of the in-memory fit's")


def spark():
    from pyspark.ml.feature import VectorAssembler
    from pyspark.ml.regression import DecisionTreeRegressor
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[2]").config("spark.driver.memory", "6g")
    session = builder.config("spark.ui.showConsoleProgress", "false").getOrCreate()
    new, features = (
        policies(500_000, 999),
        VectorAssembler(inputCols=[*FACTORS, "value"], outputCol="features"),
    )
    new_frame = features.transform(session.createDataFrame(new.to_arrow()))
    with tempfile.TemporaryDirectory() as folder:
        write_parts(folder, 0, 5)
        frame = session.read.parquet(folder)
        for depth in (2, 5, 8):  # the first only warms both up
            start = perf_counter()
            ours = plainleaf.fit(frame, "y", max_depth=depth)
            middle = perf_counter()
            theirs = DecisionTreeRegressor(labelCol="y", maxDepth=depth).fit(
                features.transform(frame)
            )
            end = perf_counter()
            our_error = np.sqrt(np.mean((ours.predict(new) - new["y"].to_numpy()) ** 2))
            [[their_error]] = (
                theirs.transform(new_frame)
                .selectExpr("sqrt(avg(pow(y - prediction, 2)))")
                .collect()
            )
            print(
                f"depth {depth}: {middle - start:.1f} s, RMSE {our_error:.4f};"
                f" MLlib {end - middle:.1f} s, RMSE {their_error:.4f}",
                flush=True,
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for section in (files, accuracy, spark):
        if section.__name__ in (sys.argv[1:] or [section.__name__]):
            section()
