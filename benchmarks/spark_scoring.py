"""The manual's Spark job on a Parquet folder of made-up cars, with every row checked in Python.

python benchmarks/spark_scoring.py [ROWS]      needs pyspark and Java; 10,000,000 rows by default
"""

import os
import re
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import polars as pl
from pyspark.sql import SparkSession

import plainleaf

MANUAL = Path(__file__).resolve().parents[1] / "docs" / "sql.md"
ROWS_A_FILE = 1_000_000


def write_cars(cars, rows):
    """Training rows drawn again, with weights stretched, and some gaps and new levels."""
    Path("cars").mkdir()
    for first in range(0, rows, ROWS_A_FILE):
        rng, count = np.random.default_rng(first), min(ROWS_A_FILE, rows - first)
        chance = pl.Series(rng.random(count))
        part = cars[rng.integers(0, len(cars), count)].with_columns(
            weight=pl.when(chance > 0.001).then("weight") * rng.normal(1, 0.05, count),
            origin=pl.when(chance < 0.999).then("origin").otherwise(pl.lit("Korea")),
        )
        part.write_parquet(f"cars/part-{first}.parquet")


def disagreements(model):
    rows = wrong = 0
    for path in Path("scored").rglob("*.parquet"):
        scored = pl.read_parquet(path, hive_partitioning=False)
        audit = model.audit(scored.select(model.predictors))
        left_out = (audit["support"] == "unusual_combination") & scored["support"].is_in(
            ["outside_leaf", "inside"]
        )
        same = left_out | scored["support"].eq_missing(audit["support"].cast(pl.String))
        for name in ("prediction", "leaf"):
            same &= scored[name].eq_missing(audit[name])
        rows, wrong = rows + len(scored), wrong + (~same).sum()
    return rows, wrong


def main(rows):
    (job,) = re.findall(r"```python spark\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    cars = pl.read_csv(plainleaf.example_path(), infer_schema_length=None).drop("name")
    model = plainleaf.fit(cars, "mpg")
    Path("score.sql").write_text(model.to_sql("spark", "cars"))
    write_cars(cars.drop("mpg"), rows)
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    local = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    with SparkSession.builder.master("local[*]").config(map=local).getOrCreate() as spark:
        start = time.perf_counter()
        exec(job, {})  # its getOrCreate finds this session
        print(
            f"Spark {spark.version}, {model.n_leaves} leaves: {time.perf_counter() - start:.1f} s"
        )
    checked, wrong = disagreements(model)
    print(f"{checked:,} rows scored; {wrong:,} differ from Python in prediction, leaf or support")
    return checked != rows or wrong > 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 10_000_000))
