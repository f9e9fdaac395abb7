"""A random sample of an engine's rows, which also shows what each column holds."""

from dataclasses import dataclass, replace

import polars as pl

from plainleaf.data.dataset import Dataset
from plainleaf.data.encoding import encode
from plainleaf.data.levels import levels_in
from plainleaf.data.predictors import NEW_LEVEL, Kind, Predictor
from plainleaf.data.series import from_polars
from plainleaf.data.training import refuse_many_levels
from plainleaf.engines.batches import with_steps
from plainleaf.engines.engine import DRAWS, Draw, Engine
from plainleaf.engines.row_terms import USABLE, RowTerms
from plainleaf.errors import PlainleafError
from plainleaf.phrases import listed

_FEWEST_GROUPS = 500


@dataclass(frozen=True, eq=False)
class Sample:
    frame: pl.DataFrame  # usable rows only, under their aliases, and `draw`
    parts_groups: bool = False  # there are groups, but they were too large to be drawn whole

    @property
    def spare(self) -> int:
        """How many of the last rows are kept for the line and the intervals."""
        return len(self.frame) // 6

    @staticmethod
    def of(terms: RowTerms, draw: Draw) -> "Sample":
        """Whole groups are drawn, unless too few would fit to stand for the rest."""
        by_row = Sample._drawn(terms, replace(draw, by=None))
        if draw.by is None:
            return by_row
        rows, groups = len(by_row.frame), by_row.frame[terms.engine.alias(draw.by)].n_unique()
        if 2 * groups > rows or groups * rows / terms.engine.rows >= _FEWEST_GROUPS:
            return Sample._drawn(terms, draw)
        return replace(by_row, parts_groups=True)

    @staticmethod
    def _drawn(terms: RowTerms, draw: Draw) -> "Sample":
        engine = terms.engine
        below = round(DRAWS * min(engine.max_rows / engine.rows, 1))
        frame = engine.sample(draw, below)
        status = with_steps(frame, terms.steps)["status"]
        terms.refuse_faults(status)
        frame = frame.filter(status == USABLE)
        refuse_infinite(engine, frame, engine.columns)
        if len(frame) < 10:
            raise PlainleafError(
                f"A sample of the data held only {len(frame)} usable rows. Filter out the rows "
                "that have no target, weight or exposure, or raise max_rows (--max-rows)."
            )
        return Sample(frame.sort("draw", maintain_order=True))


def refuse_infinite(engine: Engine, frame: pl.DataFrame, names: list[str]) -> None:
    for column in engine.named(frame, names):
        if column.dtype.is_float() and column.alias("").is_infinite().any():
            raise PlainleafError(
                f"Column {column.name!r} is infinite in some rows. Replace infinity with a number, "
                "or with a missing value."
            )


def with_every_level(
    engine: Engine, rows: Dataset, frame: pl.DataFrame, spellings: dict[str, pl.Series]
) -> Dataset:
    """The sample's rows, encoded with the levels that all the rows have."""
    predictors = tuple(_completed(own, spellings.get(own.name)) for own in rows.predictors)
    if predictors == rows.predictors:
        return rows
    x = encode(engine.named(frame, [own.name for own in predictors]), predictors)
    return replace(rows, predictors=predictors, x=x)


def _completed(predictor: Predictor, values: pl.Series | None) -> Predictor:
    if values is None or not predictor.has_levels:
        return predictor
    values = values.alias("").unique()
    if predictor.kind is Kind.CATEGORICAL:
        labels = from_polars(predictor.name, values).labelled()
        predictor = replace(predictor, levels=levels_in(labels))
        refuse_many_levels(predictor)
    elif (is_new := encode({predictor.name: values}, [predictor])[:, 0] == NEW_LEVEL).any():
        raise PlainleafError(
            f"Column {predictor.name!r} holds {values[int(is_new.argmax())]!r}, which is not among "
            f"the levels given in `categorical`: {listed(predictor.levels)}."
        )
    return predictor
