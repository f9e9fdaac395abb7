"""Real SQL engines behind one small face. Their drivers are imported only when they start."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import polars as pl


class Engine:
    quote = '"'

    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def name(self, name):
        return self.quote + name.replace(self.quote, 2 * self.quote) + self.quote

    def execute(self, statement):
        return self.connection.execute(statement)

    def query(self, sql):
        """The names of the result's columns, and its rows."""
        cursor = self.execute(sql)
        return [column[0] for column in cursor.description], [tuple(r) for r in cursor.fetchall()]

    def load(self, frame, table="t"):
        """Store a Polars frame in the engine's nearest types."""
        frame = frame.cast({pl.Enum: pl.String}) if pl.Enum in frame.dtypes else frame
        self.execute(f"DROP TABLE IF EXISTS {table}")
        self._create(frame, table)

    def _declare(self, frame, table, types):
        columns = (f"{self.name(name)} {types(dtype)}" for name, dtype in frame.schema.items())
        self.execute(f"CREATE TABLE {table} ({', '.join(columns)})")


class DuckDB(Engine):
    def _create(self, frame, table):
        self.connection.register("given", frame.to_arrow())
        self.execute(f"CREATE TABLE {table} AS SELECT * FROM given")


class SQLite(Engine):
    def _create(self, frame, table):
        self._declare(frame, table, lambda dtype: "")
        frame = frame.with_columns(pl.selectors.decimal().cast(pl.Float64))
        plain = (int, float, str, type(None))
        rows = [[c if isinstance(c, plain) else str(c) for c in row] for row in frame.iter_rows()]
        marks = ", ".join("?" * frame.width)
        self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)


class Postgres(Engine):
    def _create(self, frame, table):
        def type_of(dtype):
            if dtype == pl.Datetime:
                return "timestamptz" if dtype.time_zone else "timestamp"
            own = {pl.Float64: "float8", pl.Float32: "float4", pl.Decimal: "numeric"}
            own |= {pl.Boolean: "boolean", pl.Date: "date"}
            return "bigint" if dtype.is_integer() else own.get(dtype.base_type(), "text")

        self._declare(frame, table, type_of)
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in frame.iter_rows():
                copy.write_row(row)


class Spark(Engine):
    quote = "`"

    def execute(self, statement):
        return self.connection.sql(statement)

    def query(self, sql):
        result = self.execute(sql)
        return result.columns, [tuple(row) for row in result.collect()]

    def _create(self, frame, table):
        path = Path(tempfile.mkdtemp(dir=self.folder)) / "rows.parquet"
        frame.write_parquet(path)
        self.execute(f"CREATE TABLE {table} USING parquet LOCATION '{path.parent}'")


@contextmanager
def duckdb():
    import duckdb

    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        connection.execute("SET TimeZone = 'America/New_York'")
        yield DuckDB("duckdb", connection)


@contextmanager
def sqlite():
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        yield SQLite("sqlite", connection)


@contextmanager
def postgres():
    """A throwaway server on loopback. It refuses to run as root, so root lends it an account."""
    import psycopg

    programs, password = _postgres_programs(), os.urandom(16).hex()
    account = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password)
        if account:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, "nobody")

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, check=True, **account)

        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        login = ("--username=plainleaf", "--pwfile=password", "--auth=scram-sha-256")
        run("initdb", *login, "--encoding=UTF8", "--locale=C", "--no-sync")
        settings = f"-h 127.0.0.1 -p {port} -k '' -F -c timezone=America/New_York"
        run("pg_ctl", "--wait", "--log=log", "-o", settings, "start")
        try:
            address = f"postgresql://plainleaf:{password}@127.0.0.1:{port}/postgres"
            with psycopg.connect(address, autocommit=True) as connection:
                yield Postgres("postgres", connection)
        finally:
            run("pg_ctl", "--wait", "--mode=immediate", "stop")


def _postgres_programs():
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    if shutil.which("pg_config"):
        folders.insert(0, Path(subprocess.getoutput("pg_config --bindir")))
    for folder in folders:
        if (folder / "initdb").exists():
            return folder
    raise RuntimeError("No PostgreSQL server is installed. On Debian: apt-get install postgresql")


@contextmanager
def spark():
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.warehouse.dir": f"{folder}/warehouse",
            "spark.sql.artifact.isolation.enabled": "false",
        }
        with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
            engine = Spark("spark", session)
            engine.folder = folder
            yield engine
