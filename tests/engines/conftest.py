import duckdb
import numpy as np
import polars as pl
import pytest
from sql.engines import spark


@pytest.fixture(scope="session")
def spark_session():
    with spark() as engine:
        yield engine.connection


@pytest.fixture(
    params=["duckdb", "lazy", "parquet", "csv", pytest.param("spark", marks=pytest.mark.spark)]
)
def stored(request, tmp_path):
    """Put a Polars frame where an engine will read it."""

    def store(frame):
        if request.param == "duckdb":
            return duckdb.connect().from_arrow(frame.to_arrow())
        if request.param == "lazy":
            return frame.lazy()
        if request.param == "spark":
            return request.getfixturevalue("spark_session").createDataFrame(frame.to_arrow())
        if request.param == "csv":
            frame.write_csv(tmp_path / "rows.csv")
            return tmp_path / "rows.csv"
        (tmp_path / "rows").mkdir(exist_ok=True)
        for number, part in enumerate(frame.iter_slices(len(frame) // 2 + 1)):
            part.write_parquet(tmp_path / "rows" / f"{number}.parquet")
        return tmp_path / "rows"

    store.kind = request.param
    return store


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("plainleaf.engines.batches._BATCH_VALUES", 30_000)
    monkeypatch.setattr("plainleaf.data.files.typed_files.BATCH_CELLS", 30_000)
    monkeypatch.setattr("plainleaf.data.files.sources.BLOCK_BYTES", 200_000)


@pytest.fixture(scope="session")
def policies():
    """Discrete rating factors, with `value` and `seen` as the only columns of many values."""
    rng, n = np.random.default_rng(0), 8000
    age, urban = rng.integers(2, 7, n) * 10.0, rng.random(n) < 0.4
    region = rng.choice(["north", "it's ${south}", 'a "b"\\c'], n)
    start = np.datetime64("2023-01-01") + 200 * rng.integers(0, 2, n)
    value, years = rng.normal(20, 5, n), rng.uniform(0.1, 1, n)
    rate = np.where(age < 35, 1.6, 0.7) * (1 + urban) * (1 + (region == "north") / 2)
    rate *= (1 + (start > start.min()) / 3) * (1 + (value > 24) / 2)
    claims = rng.poisson(rate * years)
    columns = {
        "age": np.where(rng.random(n) < 0.05, np.nan, age),
        "region": [None if rng.random() < 0.05 else str(each) for each in region],
        "urban": urban,
        "start": start,
        "value": value,
        "seen": np.datetime64("2024-01-01T00:00:00", "us") + rng.integers(0, 10**13, n),
        "years": np.where((rng.random(n) < 0.01) & (claims == 0), 0, years),
        "share": rng.choice([0, 0.5, 1, 3], n, p=[0.01, 0.33, 0.33, 0.33]),
        "glm": rng.uniform(0.5, 1.5, n) * years,
        "holder": rng.integers(0, 900, n),
        "fold": rng.integers(0, 4, n),
        "claims": claims,
        "cost": rng.gamma(2, rate * 50),
        "paid": claims * rng.gamma(2, 50, n),
        "y": np.where(rng.random(n) < 0.01, np.nan, 1e6 + rate + rng.normal(size=n)),
    }
    return pl.DataFrame(columns)
