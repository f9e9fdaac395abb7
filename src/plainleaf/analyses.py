"""The functions that answer a question about data, without giving a Model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from plainleaf.data.tables import as_table
from plainleaf.data.training import training_set
from plainleaf.errors import PlainleafError, tell
from plainleaf.growing.setup import Prepared, prepared, under_column_names, without_fold_column
from plainleaf.model import Model, tree_of
from plainleaf.tree.corrections import as_corrections
from plainleaf.wording.option_names import names_unknown_options

if TYPE_CHECKING:
    import polars as pl

    from plainleaf.checks.bands.band_record import Bands
    from plainleaf.checks.compare.backtest import Comparison
    from plainleaf.checks.interactions.interaction_report import InteractionReport
    from plainleaf.model_diff import ModelDiff


@names_unknown_options(training_set)
def interaction_report(
    data: Any,
    target: Any,
    *,
    loss: str = "squared",
    power: float | None = None,
    find_groups: bool = True,
    seed: int = 0,
    **columns: Any,
) -> InteractionReport:
    """The test of `find_interactions` in words, as `plainleaf interactions` prints it."""
    from plainleaf.checks.interactions.interaction_report import report_on_data

    given = {"loss": loss, "power": power, "find_groups": find_groups, "seed": seed}
    rows, options, _ = _as_corrections(data, target, columns, given)
    return report_on_data(rows, options)


@names_unknown_options(training_set)
def find_interactions(
    data: Any,
    target: Any,
    *,
    loss: str = "squared",
    power: float | None = None,
    find_groups: bool = True,
    seed: int = 0,
    **columns: Any,
) -> pl.DataFrame:
    """Search for interactions, and test each on rows that did not suggest it.

    `columns` takes predictors, exclude, categorical, weights, exposure, offset and groups, as
    `fit` does.
    """
    from plainleaf.checks.interactions.pairs_text import findings_table

    given = {"loss": loss, "power": power, "find_groups": find_groups, "seed": seed}
    rows, options, _ = _as_corrections(data, target, columns, given)
    tell(rows.notices)
    return findings_table(rows, options)


@names_unknown_options(training_set)
def compare(
    data: Any,
    target: Any,
    *,
    loss: str = "squared",
    power: float | None = None,
    folds: Any = 10,
    find_groups: bool = True,
    seed: int = 0,
    **columns: Any,
) -> Comparison:
    """Score a tree, a line and linear leaves: inside the data, and at its edges.

    `columns` takes predictors, exclude, categorical, weights, exposure, offset, groups and
    forward_by, as `fit` does.
    """
    from plainleaf.checks.compare.backtest_text import comparison

    given = {"loss": loss, "power": power, "folds": folds, "find_groups": find_groups, "seed": seed}
    rows, options, plan = _as_corrections(data, target, columns, given)
    tell(rows.notices)
    return comparison(rows, options, plan)


@names_unknown_options(training_set)
def bands(
    data: Any,
    target: Any,
    column: str,
    n: int | None = None,
    *,
    monotone: int | Mapping[str, int] | None = None,
    min_leaf: int = 1,
    min_exposure: float | None = None,
    loss: str = "squared",
    power: float | None = None,
    folds: Any = 10,
    seed: int = 0,
    **columns: Any,
) -> Bands:
    """Cut one predictor into bands, or group its levels, for use in a GLM.

    With `n`, these are the best n bands. Without it, cross-validation picks the number.
    `monotone` is 1 if the values may only rise, and -1 if they may only fall. `columns` takes
    categorical, weights, exposure, offset, groups and forward_by, as `fit` does.
    """
    from plainleaf.checks.bands.finding import find_bands

    for name in sorted(columns.keys() & {"predictors", "exclude"}):
        raise PlainleafError(f"bands looks at one column only, so it does not take {name}.")
    table = as_table(data)
    column = table.require(column)
    if not isinstance(monotone, Mapping | None):
        monotone = {column: monotone}
    monotone = under_column_names(table, monotone)
    given = {"monotone": monotone, "min_leaf": min_leaf, "min_exposure": min_exposure}
    options = given | {"loss": loss, "power": power, "folds": folds, "seed": seed}
    # One column repeats by nature, which is no sign that its rows are related.
    options["find_groups"] = False
    start = prepared(table, {"target": target, "predictors": [column], **columns}, options)
    tell(start.rows.notices)
    return find_bands(start.rows, n, start.options, start.plan)


@names_unknown_options()
def diff(old: Model, new: Model, data: Any = None, *, rates: bool = False) -> ModelDiff:
    """What changed from one model to another: which splits, and whose predictions.

    With `data`, it shows how those rows' predictions move. Without, it gives the regions in which
    the two differ most. With `rates`, it compares predictions per unit of exposure.
    """
    from plainleaf.model_diff import model_diff

    return model_diff(tree_of(old, "old model"), tree_of(new, "new model"), data, rates)


def _as_corrections(
    data: Any, target: Any, columns: Mapping[str, Any], given: Mapping[str, Any]
) -> Prepared:
    exclude = without_fold_column(columns.get("exclude"), given.get("folds"))
    start = prepared(as_table(data), {**columns, "target": target, "exclude": exclude}, given)
    return start._replace(rows=as_corrections(start.rows, start.options.fitted_loss))
