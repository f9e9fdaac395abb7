"""DuckDB and Spark as engines. They run plain SQL, so they need nothing of plainleaf."""

import sys
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import polars as pl

from plainleaf.data.frames import FrameTable
from plainleaf.engines.engine import DRAWS, HEAD_ROWS, Draw, Engine, Query, Steps
from plainleaf.engines.passes import explained
from plainleaf.engines.routing_sql import Phrases, routing_steps
from plainleaf.sql.dialects import dialect_named


class DatabaseEngine(Engine):
    dialect: ClassVar[str]
    phrases: ClassVar[Phrases]
    errors: tuple[type[BaseException], ...]

    def __init__(self, frame: Any) -> None:
        super().__init__()
        self.frame = frame
        with explained(self.title, self.errors):
            self._first_rows = self._fetch(frame.limit(HEAD_ROWS))
            self.head = FrameTable(self._first_rows)
            self.rows = self._fetch(self._grouped(frame, [], ["COUNT(*) AS n"])).item()

    @abstractmethod
    def _in_use(self) -> Any:
        """The columns in use, under their aliases."""

    @abstractmethod
    def _select(self, frame: Any, columns: Sequence[str]) -> Any: ...

    @abstractmethod
    def _grouped(self, frame: Any, keys: Sequence[str], totals: Sequence[str]) -> Any: ...

    @abstractmethod
    def _fetch(self, frame: Any) -> pl.DataFrame: ...

    @abstractmethod
    def queried(self, query: str, name: str) -> Any:
        """The result of a query that calls the user's frame by this name. Nothing runs yet."""

    def whole(self) -> pl.DataFrame:
        with explained(self.title, self.errors):
            return self.named(self._fetch(self._in_use()), self.columns)

    def sample(self, draw: Draw, below: int) -> pl.DataFrame:
        with explained(self.title, self.errors):
            return self._fetch(
                self._pass(Query("Sampling", (), draw=draw)).filter(f"draw < {below}")
            )

    def distinct(self, names: Sequence[str], steps: Steps, where: str) -> dict[str, pl.Series]:
        lists = _named({c: self.phrases.distinct.format(x=c) for c in map(self.alias, names)})
        with explained(self.title, self.errors):
            rows = self._pass(Query("Listing categories", steps)).filter(where)
            found = self._fetch(self._grouped(rows, [], lists))
        return {name: found[self.alias(name)].explode().drop_nulls() for name in names}

    def totals(self, query: Query, most: int | None = None) -> pl.DataFrame | None:
        kinds = {"SUM": query.sums, "MIN": query.minima, "MAX": query.maxima}
        totals = {
            name: f"{kind}({sql})" for kind, own in kinds.items() for name, sql in own.items()
        }
        with explained(self.title, self.errors):
            groups = self._grouped(self._pass(query), query.keys, _named(totals))
            found = self._fetch(groups.limit(most + 1) if most else groups)
        return None if most and len(found) > most else found

    def _pass(self, query: Query) -> Any:
        if self.shows_progress:
            print(f"{query.purpose}: {self.rows:,} rows, in {self.title}.", file=sys.stderr)
        types = {self.alias(name): self._first_rows.schema[name] for name in self.columns}
        first = {
            c: f"CASE WHEN NOT isnan({c}) THEN {c} END" if kind.is_float() else c
            for c, kind in types.items()
        }
        if draw := query.draw:
            key = self.alias(draw.by) if draw.by else self.phrases.row_number
            first["draw"] = self.phrases.draw.format(x=key, seed=draw.seed % 2**31, draws=DRAWS)
        frame, steps = self._select(self._in_use(), _named(first)), list(query.steps)
        if query.routing:
            text = dialect_named(self.dialect).string
            steps[:0] = routing_steps(query.routing, self, types, self.phrases, text)
        for step in filter(None, steps):
            frame = self._select(frame, ["*", *_named(step)])
        return frame


def _named(columns: Mapping[str, str]) -> list[str]:
    return [f"{sql} AS {name}" for name, sql in columns.items()]


class DuckDBEngine(DatabaseEngine):
    title, dialect = "DuckDB", "duckdb"
    phrases = Phrases(
        row_number="row_number() OVER ()",
        draw="CAST(hash(xor(hash({x}), hash({seed}))) % {draws} AS BIGINT)",
        distinct="list(DISTINCT {x})",
        pick="[{items}][{x}]",
        number_position="list_position([{items}], {x})",
        text_position="(1 + enum_code(TRY_CAST({x}::VARCHAR AS ENUM({items})))::INT)",
        days="(CAST({x} AS DATE) - DATE '1970-01-01')",
        microseconds="epoch_us({x})",
        zoned_days="(CAST({x} AS DATE) - DATE '1970-01-01')",
        zoned_microseconds="epoch_us({x})",
    )

    def __init__(self, relation: Any) -> None:
        # It reports Ctrl-C as a RuntimeError.
        self.errors = (sys.modules["duckdb"].Error, RuntimeError, pl.exceptions.PolarsError)
        super().__init__(relation)

    def queried(self, query: str, name: str) -> Any:
        with explained(self.title, self.errors):
            return self.frame.query(name, query)

    def _in_use(self) -> Any:
        columns = {}
        for name in self.columns:
            position = self.head.position(name)
            # A collation such as NOCASE would merge levels that plainleaf tells apart.
            is_text = str(self.frame.types[position]).startswith("VARCHAR")
            columns[self.alias(name)] = f"#{position + 1}" + (" COLLATE C" if is_text else "")
        return self._select(self.frame, _named(columns))

    def _select(self, frame: Any, columns: Sequence[str]) -> Any:
        return frame.project(", ".join(columns))

    def _grouped(self, frame: Any, keys: Sequence[str], totals: Sequence[str]) -> Any:
        return frame.aggregate(", ".join([*keys, *totals]), ", ".join(keys))

    def _fetch(self, frame: Any) -> pl.DataFrame:
        return pl.DataFrame(frame)


class SparkEngine(DatabaseEngine):
    title, dialect = "Spark", "spark"
    errors = (Exception,)  # they come from PySpark, Py4J, gRPC or Arrow, with no common base
    phrases = Phrases(
        row_number="monotonically_increasing_id()",
        draw="pmod(xxhash64({x}, {seed}), {draws})",
        distinct="collect_set({x})",
        pick="element_at(array({items}), {x})",
        number_position="CAST(NULLIF(array_position(array({items}), {x}), 0) AS INT)",
        text_position="CAST(NULLIF(array_position(array({items}), {x}), 0) AS INT)",
        days="unix_date(CAST({x} AS DATE))",
        microseconds="timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01',"
        " CAST({x} AS TIMESTAMP_NTZ))",
        zoned_days="floor(unix_micros({x}) / 864e8)",
        zoned_microseconds="unix_micros({x})",
    )

    def queried(self, query: str, name: str) -> Any:
        with explained(self.title, self.errors):
            self.frame.createOrReplaceTempView(name)
            return self.frame.sparkSession.sql(query)

    def _in_use(self) -> Any:
        by_position = self.frame.toDF(*(f"s{j}" for j in range(len(self.head.names))))
        columns = {self.alias(name): f"s{self.head.position(name)}" for name in self.columns}
        return self._select(by_position, _named(columns))

    def _select(self, frame: Any, columns: Sequence[str]) -> Any:
        return frame.selectExpr(*columns)

    def _grouped(self, frame: Any, keys: Sequence[str], totals: Sequence[str]) -> Any:
        from pyspark.sql.functions import expr

        return frame.groupBy(*keys).agg(*map(expr, totals))

    def _fetch(self, frame: Any) -> pl.DataFrame:
        # Java does not compile a method above this size, and a large tree would make one.
        settings, name = frame.sparkSession.conf, "spark.sql.codegen.hugeMethodLimit"
        before = settings.get(name)
        settings.set(name, "8000")
        try:
            return pl.DataFrame(frame.toArrow())
        finally:
            settings.set(name, before)
