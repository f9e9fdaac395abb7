"""Polars as the engine, for lazy frames and files. It sees one batch of rows at a time."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from plainleaf.data.columns import Labels, Values
from plainleaf.data.encoding import encode
from plainleaf.data.files.batches import FileTable
from plainleaf.data.frames import FrameTable
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.data.text.cells import category_labels, column_like, typed_column
from plainleaf.engines.engine import DRAWS, HEAD_ROWS, Draw, Engine, Query, Routing, Steps
from plainleaf.engines.passes import explained, progress_of
from plainleaf.growing.row_hash import scrambled
from plainleaf.tree.routing import find_leaves

MEMORY_VALUES = 100_000_000  # up to this many values, a file is simply read into memory
_BATCH_VALUES = 4_000_000
_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


class BatchEngine(Engine):
    title = "Polars"

    @abstractmethod
    def _batches(self) -> Iterator[pl.DataFrame]:
        """The columns in use, under their aliases."""

    @property
    def fits_in_memory(self) -> bool:
        if self.stated_rows:
            return super().fits_in_memory
        return self.rows * len(self.columns) <= MEMORY_VALUES

    def sample(self, draw: Draw, below: int) -> pl.DataFrame:
        with explained(self.title, _ERRORS):
            batches = self._pass(Query("Sampling", (), draw=draw))
            return pl.concat(batch.filter(pl.col("draw") < below) for batch in batches)

    def distinct(self, names: Sequence[str], steps: Steps, where: str) -> dict[str, pl.Series]:
        found: dict[str, pl.Series] = {}
        with explained(self.title, _ERRORS):
            for batch in self._pass(Query("Listing categories", steps)):
                batch = batch.filter(pl.sql_expr(where))
                for name in names:
                    new = batch[self.alias(name)].unique()
                    found[name] = pl.concat([found.get(name, new), new]).unique()
        return found

    def totals(self, query: Query, most: int | None = None) -> pl.DataFrame | None:
        kinds = (query.sums, pl.Expr.sum), (query.minima, pl.Expr.min), (query.maxima, pl.Expr.max)
        terms = [pl.sql_expr(sql).alias(name) for own, _ in kinds for name, sql in own.items()]
        merging = [merge(pl.col(name)) for own, merge in kinds for name in own]

        def merged(parts: list[pl.DataFrame]) -> pl.DataFrame:
            return pl.concat(parts).group_by(query.keys).agg(merging)

        parts: list[pl.DataFrame] = []
        with explained(self.title, _ERRORS):
            for batch in self._pass(query):
                parts.append(merged([batch.lazy().select(*query.keys, *terms).collect()]))
                if sum(map(len, parts[1:])) > len(parts[0]):
                    parts = [merged(parts)]
                if most and len(parts[0]) > most:
                    return None
            found = merged(parts)
        return None if most and len(found) > most else found

    def _pass(self, query: Query) -> Iterator[pl.DataFrame]:
        """Each batch, with the columns that the query adds."""
        done = 0
        with progress_of(query.purpose, self.rows, self.shows_progress) as advance:
            for batch in self._batches():
                batch = batch.fill_nan(None)
                if query.draw and "draw" not in batch.columns:
                    batch = batch.with_columns(draw=self._draws(batch, query.draw, done))
                if query.routing:
                    batch = batch.with_columns(**self._routed(batch, query.routing))
                yield with_steps(batch, query.steps)
                done += len(batch)
                advance(len(batch))

    def _draws(self, batch: pl.DataFrame, draw: Draw, first_row: int) -> pl.Series:
        keys = np.arange(first_row, first_row + len(batch), dtype=np.uint64)
        if draw.by:
            keys = batch[self.alias(draw.by)].cast(pl.String).hash().to_numpy()
        start = scrambled(np.array([draw.seed % 2**64], np.uint64))
        return pl.Series(scrambled(keys + start) % DRAWS).cast(pl.Int64)

    def _routed(self, batch: pl.DataFrame, routing: Routing) -> dict[str, pl.Series]:
        used = routing.needed
        names = [routing.predictors[j].name for j in used] or self.columns[:1]
        x = encode(self.named(batch, names), routing.predictors, used, allow_infinity=True)
        added = {"leaf": pl.Series(leaf := find_leaves(routing.splits, x))}
        if routing.value is not None:
            added["value"] = pl.Series(routing.value[leaf])
        if routing.line:
            added["line"] = pl.Series(routing.line.evaluate(x))
        return added


def with_steps(frame: pl.DataFrame, steps: Steps) -> pl.DataFrame:
    lazy = frame.lazy()
    for step in steps:
        lazy = lazy.with_columns(**{name: pl.sql_expr(sql) for name, sql in step.items()})
    return lazy.collect()


class LazyEngine(BatchEngine):
    """A lazy frame, which may be the scan of a Parquet file or folder."""

    def __init__(self, frame: pl.LazyFrame) -> None:
        super().__init__()
        self.frame = frame
        with explained(self.title, _ERRORS):
            self.first_rows = frame.head(HEAD_ROWS).collect()
            self.head = FrameTable(self.first_rows)
            self.rows = frame.select(pl.len()).collect(engine="streaming").item()

    def whole(self) -> pl.DataFrame:
        with explained(self.title, _ERRORS):
            return self.named(self._in_use().collect(), self.columns)

    def _in_use(self) -> pl.LazyFrame:
        return self.frame.select(
            pl.nth(self.head.position(name)).alias(self.alias(name)) for name in self.columns
        )

    def _batches(self) -> Iterator[pl.DataFrame]:
        return self._in_use().collect_batches(chunk_size=_BATCH_VALUES // len(self.columns))


class SampleEngine(BatchEngine):
    """Another engine's sample, so that a query gives the sample's part of that engine's answer."""

    def __init__(self, source: Engine, frame: pl.DataFrame) -> None:
        super().__init__()
        self.head, self.columns, self.frame = source.head, source.columns, frame
        self.rows = len(frame)

    def whole(self) -> pl.DataFrame:
        return self.named(self.frame, self.columns)

    def _batches(self) -> Iterator[pl.DataFrame]:
        yield self.frame


class TextEngine(BatchEngine):
    """A text file, by plainleaf's own reader. Its first batch decides what each column holds."""

    def __init__(
        self, head: FileTable, batches: Callable[[], Iterator[FileTable]], whole: Callable[[], Any]
    ) -> None:
        super().__init__()
        self.head, self._tables, self._whole = head, batches, whole
        self.rows = round(len(head) / (head.share_read or 1))
        self._read_as: dict[str, Predictor] = {}

    def read_as(self, columns: Iterable[Predictor]) -> None:
        self._read_as |= {self.head.find(column.name) or "": column for column in columns}

    def spelled(self, predictor: Predictor) -> Predictor:
        spelling = self._like(predictor.name).spelling
        return replace(predictor, spelling=replace(spelling, missing=self.head.spelling.missing))

    def whole(self) -> Any:
        return self._whole()

    def _like(self, name: str) -> Predictor:
        if name not in self._read_as:
            column = typed_column(self.head, name)
            self._read_as[name] = (
                Predictor(name, column.kind, spelling=column.spelling)
                if isinstance(column, Values)
                else Predictor(name, Kind.CATEGORICAL)
            )
        return self._read_as[name]

    def _batches(self) -> Iterator[pl.DataFrame]:
        notices: list[str] = []
        for table in self._tables():
            notices += table.notices
            yield pl.DataFrame(
                {self.alias(name): self._typed(table, name) for name in self.columns}
            )
        self.notices = (*notices, *self.head.remarks.values())

    def _typed(self, table: FileTable, name: str) -> pl.Series:
        like = self._like(name)
        if like.has_levels:
            return _categories(category_labels(table, name))
        column = column_like(table, name, like, "though the rows at the top of the file are")
        numbers = pl.Series(column.floats, nan_to_null=True)
        if column.kind is Kind.DATETIME:
            return numbers.cast(pl.Int64).cast(pl.Datetime("us"))
        return numbers.cast(pl.Boolean) if like.kind is Kind.BOOLEAN else numbers


def _categories(column: Labels) -> pl.Series:
    labels = pl.Series([*column.labels, None], dtype=pl.String).cast(pl.Categorical)
    return labels.gather(column.codes.astype(np.int64))  # -1 finds the None
