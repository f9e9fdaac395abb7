"""The functions that users call. Each turns their input into records, and hands the work on."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from plainleaf.data.tables import as_table
from plainleaf.data.text.decoding import read_text
from plainleaf.data.training import Names, training_set
from plainleaf.errors import PlainleafError, PlainleafWarning
from plainleaf.evidence.gathering import fit_with_evidence
from plainleaf.growing.own_folds import are_own_folds, own_plan
from plainleaf.growing.requirements import refuse_unused_exposure
from plainleaf.model import Model
from plainleaf.progress import tree_progress
from plainleaf.threads import checked_threads
from plainleaf.tree.options import ALLOWED, Options, whole_number
from plainleaf.wording.option_names import names_unknown_options

if TYPE_CHECKING:
    import polars as pl

    from plainleaf.atomic import PathLike
    from plainleaf.checks.interactions.interaction_report import InteractionReport
    from plainleaf.data.dataset import Dataset
    from plainleaf.data.tables import Table


@names_unknown_options()
def fit(
    data: Any,
    target: Any,
    predictors: Names | None = None,
    exclude: Names | None = None,
    categorical: Any = None,
    weights: Any = None,
    exposure: Any = None,
    *,
    offset: Any = None,
    groups: Any = None,
    forward_by: Any = None,
    no_exposure: str = "refuse",
    loss: str = "squared",
    power: float | None = None,
    credibility: float | None = None,
    balance: bool = True,
    cap: float | None = None,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    min_leaf: int | str = "auto",
    min_exposure: float | None = None,
    monotone: Mapping[str, int] | None = None,
    many_levels: str = "guarded",
    prune: float | str = "auto",
    cp: float | None = None,
    folds: Any = 10,
    find_groups: bool = True,
    seed: int = 0,
    search: str = "greedy",
    time_limit: float | None = None,
    leaves: str = "constant",
    threads: int | None = None,
    progress: bool = False,
) -> Model:
    """Fit an exact regression tree.

    Args:
        data: a path; a pandas, Polars or Arrow table; a dict of columns; or a 2-D array.
        target, weights, exposure: a column name, or one value a row.
        predictors, exclude: the columns to use, or not to use. By default, all the others.
        categorical: columns to treat as categories, or {name: levels in order}.
        offset: another model's prediction for each row. The tree then finds corrections to it.
        groups: a column or labels. Rows of one group, such as one patient's, share a fold.
        forward_by: a column, such as the year. Each fold is predicted from earlier rows only.
        folds: as below; also a scikit-learn splitter, or its pairs of train and test rows.
        no_exposure: "leave_out" leaves out, and counts, rows with a claim but no exposure.
        threads: by default, or with -1, all cores. The result does not depend on it.
        progress: show a bar on standard error during long work.
    """
    given = {name: value for name, value in locals().items() if name in ALLOWED}
    table = as_table(data)
    if isinstance(folds, str):
        exclude = [*([exclude] if isinstance(exclude, str) else exclude or ()), folds]
    rows = training_set(
        table,
        target,
        predictors=predictors,
        exclude=exclude,
        categorical=categorical,
        weights=weights,
        exposure=exposure,
        offset=offset,
        groups=groups,
        forward_by=forward_by,
        no_exposure=no_exposure,
    )
    plan = None
    if are_own_folds(folds):
        plan = own_plan(table, rows, folds, whole_number("seed", seed, 0))
        given["folds"] = max(len(plan.folds), 2)
    given["monotone"] = _by_predictor(table, rows, monotone)
    options = Options(**given, own_folds=plan is not None).checked()
    if predictors is None:
        refuse_unused_exposure(rows, options)
    threads = checked_threads(threads)
    with tree_progress(progress) as on_tree:
        tree = fit_with_evidence(rows, options, plan, threads, on_tree)
    used = {*vars(rows.roles).values(), *(predictor.name for predictor in rows.predictors)}
    unused = tuple(name for name in table.names if name not in used)
    _tell(tree.provenance.notices)
    return Model(tree.with_provenance(left_out_columns=unused))


fit.__doc__ = (fit.__doc__ or "").rstrip() + "".join(
    f"\n        {name}: {allowed.meaning}" for name, allowed in ALLOWED.items()
)


@names_unknown_options()
def load(path: PathLike) -> Model:
    """Open a file written by `Model.save`."""
    from plainleaf.model_file.storage import parse_model

    return Model(parse_model(read_text(path), path))


@names_unknown_options()
def from_rules(text: str, data: Any = None, target: Any = None, *, weights: Any = None) -> Model:
    """A tree from text: one rule a leaf, or a tree pasted from rpart, export_text or if/else code.

    With data, its statistics and ranges are measured from it.
    """
    from plainleaf.rules.typed_tree import typed_tree

    tree = typed_tree(text, data, target, weights)
    _tell(tree.provenance.notices)
    return Model(tree)


@names_unknown_options()
def from_sklearn(
    estimator: Any, data: Any = None, target: Any = None, *, weights: Any = None
) -> Model:
    """A fitted DecisionTreeRegressor as a Model. Its training data adds the support audit."""
    from plainleaf.scikit.imported_tree import imported_tree

    tree = imported_tree(estimator, data, target, weights)
    _tell(tree.provenance.notices)
    return Model(tree)


@names_unknown_options()
def tariff(
    frequency: Model, severity: Model, *, target: str | None = None, power: float = 1.5
) -> Model:
    """Claim frequency times the cost of a claim, as one model of each policy's cost.

    `target` is the column of a policy's total cost, against which the tariff is scored: by default
    the severity's target. `power` is that of the Tweedie deviance in scores, and changes no price.
    """
    from plainleaf.pricing.product import tariff_tree

    for role, model in (("frequency", frequency), ("severity", severity)):
        if not isinstance(model, Model):
            raise PlainleafError(
                f"The {role} must be a model, from `fit` or `load`, not {type(model).__name__}."
            )
    tree = tariff_tree(frequency.tree, severity.tree, target, power)
    _tell(tree.provenance.notices)
    return Model(tree)


@names_unknown_options(training_set)
def interaction_report(
    data: Any,
    target: Any,
    *,
    loss: str = "squared",
    power: float | None = None,
    seed: int = 0,
    **columns: Any,
) -> InteractionReport:
    """The test of `find_interactions` in words, as `plainleaf interactions` prints it."""
    from plainleaf.checks.interactions.interaction_report import report_on_data

    options = Options(loss=loss, power=power, seed=seed).checked()
    return report_on_data(training_set(data, target, **columns), options)


@names_unknown_options(training_set)
def find_interactions(
    data: Any,
    target: Any,
    *,
    loss: str = "squared",
    power: float | None = None,
    seed: int = 0,
    **columns: Any,
) -> pl.DataFrame:
    """Search for interactions on some rows, and test them on others against an additive model.

    `columns` takes predictors, exclude, categorical, weights and exposure, as `fit` does.
    """
    from plainleaf.checks.interactions.pairs_text import findings_table

    rows = training_set(data, target, **columns)
    _tell(rows.notices)
    return findings_table(rows, Options(loss=loss, power=power, seed=seed).checked())


@names_unknown_options(training_set)
def compare(
    data: Any,
    target: Any,
    *,
    loss: str = "squared",
    power: float | None = None,
    folds: int = 10,
    seed: int = 0,
    **columns: Any,
) -> Any:
    """Score a tree, a line and linear leaves: inside the data, and at its edges.

    `columns` takes predictors, exclude, categorical, weights and exposure, as `fit` does.
    """
    from plainleaf.checks.compare.backtest_text import comparison

    rows = training_set(data, target, **columns)
    _tell(rows.notices)
    return comparison(rows, Options(loss=loss, power=power, folds=folds, seed=seed).checked())


def _tell(notices: Iterable[str]) -> None:
    for notice in notices:
        warnings.warn(notice, PlainleafWarning, stacklevel=4)


def _by_predictor(table: Table, rows: Dataset, monotone: Any) -> Any:
    if not isinstance(monotone, Mapping):
        return monotone  # None, or something for Options to refuse
    signs = {table.require(str(name)): sign for name, sign in monotone.items()}
    for name in signs.keys() - {predictor.name for predictor in rows.predictors}:
        raise PlainleafError(f"monotone names {name!r}, which is not among the predictors.")
    return signs
