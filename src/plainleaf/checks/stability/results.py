"""What `Model.stability` and `Model.leaf_intervals` return."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from plainleaf.arrays import Floats
from plainleaf.checks.stability import stability_text
from plainleaf.checks.stability.leaf_bounds import leaf_bounds
from plainleaf.checks.stability.refits import refit_halves
from plainleaf.checks.stability.sample import Sample
from plainleaf.checks.stability.splits import SplitStability, split_stabilities
from plainleaf.data.dataset import Dataset
from plainleaf.data.encoding import encode
from plainleaf.data.tables import Table
from plainleaf.errors import PlainleafError
from plainleaf.growing.fitted import Progress
from plainleaf.prediction import predict, scaling_for
from plainleaf.threads import checked_threads
from plainleaf.tree.options import whole_number
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import side_text
from plainleaf.wording.result_tables import Frame
from plainleaf.wording.results import TableResult

RESAMPLES = 200
_FEWEST_RESAMPLES, _MOST_RESAMPLES = 20, 10_000
_BATCH_VALUES = 4_000_000  # predictions held at once
_SPLIT_COLUMNS = {
    "node": pl.Int64,
    "predictor": pl.String,
    "share": pl.Float64,
    "cut_lower": pl.Float64,
    "cut_upper": pl.Float64,
    "rival": pl.String,
    "stable": pl.Boolean,
    "verdict": pl.String,
    "split": pl.String,
    "rival_share": pl.Float64,
    "rival_agreement": pl.Float64,
    "rival_is_twin": pl.Boolean,
    "p_value": pl.Float64,
}


@dataclass(frozen=True, eq=False)
class Stability(TableResult):
    """`table` has a row for each split. `rows` has one for each new row, if any were given."""

    resamples: int
    stable_gain: float  # the share of the tree's gain that its stable splits make
    verdict: str
    notices: tuple[str, ...]
    rows: pl.DataFrame | None
    splits: tuple[SplitStability, ...] = field(repr=False)


@dataclass(frozen=True, eq=False)
class LeafIntervals(TableResult):
    """`table` has a row for each leaf: its value, and a 95% interval for its true mean."""

    notices: tuple[str, ...]


def stability_of(
    tree: Tree,
    data: Dataset,
    new_rows: Table | None = None,
    rates: bool = False,
    resamples: int = RESAMPLES,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Stability:
    if whole_number("resamples", resamples, _FEWEST_RESAMPLES) > _MOST_RESAMPLES:
        raise PlainleafError(f"resamples can be at most {_MOST_RESAMPLES:,}, not {resamples:,}.")
    sample, seed = Sample.of(tree, data), whole_number("seed", seed, 0)
    predicted = None if new_rows is None else predict(tree, new_rows, rates).values
    refits = refit_halves(sample, resamples, seed, checked_threads(threads), progress)
    splits = split_stabilities(sample, refits)
    rows = None
    if new_rows is not None and predicted is not None:
        rows = _movement(tree, refits, new_rows, rates, predicted)
    stable_gain = _stable_gain(tree, splits)
    verdict = stability_text.verdict(splits, stable_gain)
    notices = tuple(sample.notices())
    table = _split_table(tree, splits)
    result = Stability(table, resamples, stable_gain, verdict, notices, rows, tuple(splits))
    blocks = stability_text.stability_blocks(sample, splits, resamples, verdict, notices, rows)
    return replace(result, blocks=blocks)


def leaf_intervals_of(tree: Tree, data: Dataset) -> LeafIntervals:
    sample = Sample.of(tree, data)
    bounds, value = leaf_bounds(sample), tree.value[tree.splits.leaves]
    lower, upper = bounds.lower, bounds.upper
    if tree.provenance.origin == "fitted" and sample.may_be_training_rows:
        # Credibility, a cap or a monotone rule may have moved the value away from the mean.
        lower, upper = np.minimum(lower, value), np.maximum(upper, value)
    columns = {
        "leaf": np.arange(1, tree.n_leaves + 1),
        "value": value,
        "lower": lower,
        "upper": upper,
        "n": bounds.n.astype(np.int64),
        "mean": bounds.mean,
        "plain_lower": bounds.plain_lower,
        "plain_upper": bounds.plain_upper,
    }
    table, notices = Frame(columns, nan_to_null=True), tuple(sample.notices())
    return LeafIntervals(
        table, notices, blocks=stability_text.interval_blocks(sample, table, notices)
    )


def _split_table(tree: Tree, splits: list[SplitStability]) -> Frame:
    def record(own: SplitStability) -> tuple[object, ...]:
        split = tree.splits.at(own.node)
        return (
            own.node + 1,
            tree.predictors[split.predictor].name,
            own.share,
            own.cut_lower,
            own.cut_upper,
            None if own.rival is None else tree.predictors[own.rival].name,
            own.is_stable,
            own.verdict.value,
            side_text(split, True, tree.predictors),
            own.rival_share,
            own.rival_agreement,
            own.rival_is_twin,
            own.p_value,
        )

    table = pl.DataFrame(list(map(record, splits)), _SPLIT_COLUMNS, orient="row")
    return Frame(table.fill_nan(None))


def _stable_gain(tree: Tree, splits: list[SplitStability]) -> float:
    """Where the gains are not known, each split counts alike."""
    stats, nodes = tree.evidence.stats, [own.node for own in splits]
    gain = np.maximum(stats.gain[nodes], 0) if stats else np.ones(len(nodes))
    if not 0 < gain.sum() < np.inf:
        gain = np.ones(len(nodes))
    return float(np.average([own.is_stable for own in splits], weights=gain)) if splits else 1.0


def _movement(
    tree: Tree, refits: list[Tree], table: Table, rates: bool, predicted: Floats
) -> Frame:
    """The middle 95% of the refits' predictions for each row, and their standard deviation."""
    x, scaling = encode(table, tree.predictors), scaling_for(tree, table, rates)
    figures, batch = np.empty((4, len(x))), max(_BATCH_VALUES // len(refits), 1)
    for start in range(0, len(x), batch):
        own = x[start : start + batch]
        values = np.array([each.values_at(own, find_leaves(each.splits, own)) for each in refits])
        figures[:2, start : start + batch] = np.quantile(values, [0.025, 0.975], axis=0)
        mean = values.mean(axis=0)
        figures[2:, start : start + batch] = mean, mean + values.std(axis=0)
    lower, upper, mean, above = map(scaling.predictions, figures)
    return Frame({"prediction": predicted, "lower": lower, "upper": upper, "sd": above - mean})
