"""From rows with one predictor to its bands."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from plainleaf.arrays import Ints
from plainleaf.checks.bands.band_count import validated_count
from plainleaf.checks.bands.band_record import Bands
from plainleaf.checks.bands.band_text import band_blocks
from plainleaf.checks.bands.banding import Banding, Sample
from plainleaf.checks.bands.cells import Demands
from plainleaf.checks.bands.search import best_edges, is_exact
from plainleaf.checks.score.bin_means import bin_means
from plainleaf.checks.score.rivals import actuals_of
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.errors import PlainleafError
from plainleaf.growing.folds import FoldPlan, plan_folds
from plainleaf.growing.requirements import check_fit
from plainleaf.numbers import percent, rounded
from plainleaf.phrases import counted, in_words
from plainleaf.tree.corrections import as_corrections
from plainleaf.tree.options import Options, whole_number
from plainleaf.wording.conditions import condition_text
from plainleaf.wording.result_tables import Frame

_MOST_BANDS = 100
_THIN_SHARE = 0.01  # of the weight


def find_bands(given: Dataset, n: int | None, options: Options, own_plan: FoldPlan | None) -> Bands:
    """The bands, as `plainleaf.bands` describes them."""
    loss, predictor = options.fitted_loss, given.predictors[0]
    if n is not None and whole_number("n", n, 1) > _MOST_BANDS:
        raise PlainleafError(f"n is {n:,}, but there can be at most {_MOST_BANDS} bands.")
    check_fit(replace(given, offset=None), options)
    if np.isnan(given.x).all():
        raise PlainleafError(f"{predictor.name!r} is missing in every row, so it has no bands.")
    rows = as_corrections(given, loss)
    exposure = np.zeros(len(given)) if given.exposure is None else given.exposure
    direction = (options.monotone or {}).get(predictor.name, 0)
    demands = Demands(options.smallest_leaf(len(rows)), options.min_exposure or 0, direction)
    sample = Sample(rows, exposure, loss)
    _require_room(sample, demands)

    is_validated = n is None and len(sample.cells) > 1
    plan = (own_plan or plan_folds(rows, options)) if is_validated else None
    wanted = validated_count(sample, demands, plan) if plan else n or 1
    edges = best_edges(sample.cells, demands, wanted)
    banding = sample.banding(edges, demands)
    band_of_row = banding.of(rows.x[:, 0])
    table = _band_table(sample, banding, band_of_row, given.exposure is not None)
    deviances = loss.deviances(rows.y, table["value"].to_numpy()[band_of_row])
    # Under a least size, the best groups of levels need not be neighbours by their means.
    is_limited = predictor.kind is Kind.CATEGORICAL and (demands.rows > 1 or demands.exposure > 0)
    bands = Bands(
        table=table,
        column=predictor.name,
        deviance=float(rows.weight_or_ones @ deviances),
        is_proven_best=wanted == 1 or (is_exact(sample.cells, demands, wanted) and not is_limited),
        notices=(*given.notices, *_notices(table, sample, len(edges) - 1, n)),
        banding=banding,
    )
    return replace(bands, blocks=band_blocks(bands, rows.roles, loss, demands, plan))


def _require_room(sample: Sample, demands: Demands) -> None:
    rows, exposure = sample.cells.rows[-1], sample.cells.exposure[-1]
    if rows < demands.rows:
        raise PlainleafError(f"min_leaf is above the {rows:,.0f} rows that have a value.")
    if not demands.are_met(rows, exposure):
        raise PlainleafError(f"min_exposure is above the total exposure, {rounded(exposure)}.")


def _band_table(sample: Sample, banding: Banding, band_of_row: Ints, has_exposure: bool) -> Frame:
    predictor, means = (
        banding.predictor,
        bin_means(actuals_of(sample.rows, sample.loss), band_of_row),
    )
    constraints = [banding.constraint(band) for band in range(len(means.n))]
    names = predictor.levels or ("false", "true")
    levels: list[list[str] | None] = [None] * len(constraints)
    if predictor.has_levels or predictor.kind is Kind.BOOLEAN:
        codes = np.arange(len(names), dtype=float)
        levels = [[names[k] for k in np.flatnonzero(own.admits(codes))] for own in constraints]
    columns = {
        "band": np.arange(1, len(constraints) + 1),
        "lower": _bounds(predictor, [own.low for own in constraints]),
        "upper": _bounds(predictor, [own.high for own in constraints]),
        "levels": pl.Series(levels, dtype=pl.List(pl.String)),
        "missing": [own.missing for own in constraints],
        "value": means.mean,
        "value_lower": means.lower,
        "value_upper": means.upper,
        "n": means.n,
        "weight": means.weight,
        **({"exposure": np.bincount(band_of_row, sample.exposure)} if has_exposure else {}),
        "rule": [condition_text(predictor, own) for own in constraints],
    }
    return Frame(columns, nan_to_null=True)


def _bounds(predictor: Predictor, ends: list[float]) -> pl.Series:
    is_cut = np.isfinite(ends) & (predictor.kind is not Kind.BOOLEAN)
    numbers = pl.Series(np.where(is_cut, ends, np.nan), nan_to_null=True)
    if predictor.kind in (Kind.DATE, Kind.DATETIME):
        dtype = pl.Date() if predictor.kind is Kind.DATE else pl.Datetime("us")
        return numbers.cast(pl.Int64).cast(dtype)
    return numbers


def _notices(table: pl.DataFrame, sample: Sample, found: int, asked: int | None) -> Iterator[str]:
    if asked and found < asked:
        values = counted(len(sample.cells), "different value")
        why = f"the column has only {values}"
        if found < len(sample.cells):
            why = "with more, the limits that you set would be broken, or the fit would be worse"
        yield f"You asked for {asked} bands and get {found}: {why}."
    shares = table["weight"] / table["weight"].sum()
    thin = table.filter(shares < _THIN_SHARE, ~pl.col("missing"))["band"].cast(pl.String).to_list()
    if thin:
        option = "min_exposure (--min-exposure)" if "exposure" in table else "min_leaf (--min-leaf)"
        subject = f"Bands {in_words(thin)} each hold" if thin[1:] else f"Band {thin[0]} holds"
        yield (
            f"{subject} under {percent(_THIN_SHARE)} of the data, and may be following chance. To"
            f" ask for larger bands, use {option}."
        )
