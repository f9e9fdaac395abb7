"""The functions that give users a Model. Each turns their input into records, and hands it on."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from plainleaf.data.containers import Table, library_of
from plainleaf.data.tables import as_table
from plainleaf.data.text.decoding import read_text
from plainleaf.data.training import Names
from plainleaf.engines.engine import Engine
from plainleaf.engines.sources import opened
from plainleaf.errors import tell
from plainleaf.evidence.gathering import fit_with_evidence
from plainleaf.growing.setup import prepared, under_column_names, without_fold_column
from plainleaf.model import Model, tree_of
from plainleaf.progress import tree_progress
from plainleaf.threads import checked_threads
from plainleaf.tree.options import ALLOWED
from plainleaf.wording.option_names import names_unknown_options
from plainleaf.wording.results import Result

if TYPE_CHECKING:
    from plainleaf.atomic import PathLike
    from plainleaf.tree.tree import Tree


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
    max_rows: int | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Model:
    """Fit an exact regression tree.

    Args:
        data: a path; a pandas, Polars or Arrow table; a dict of columns; or a 2-D array.
            Also a DuckDB relation, a PySpark frame or a Polars lazy frame, of any size.
        target, weights, exposure: a column name, or one value a row.
        predictors, exclude: the columns to use, or not to use. By default, all the others.
        categorical: columns to treat as categories, or {name: levels in order}.
        offset: another model's prediction for each row. The tree then finds corrections to it.
        groups: a column or labels. Rows of one group, such as one patient's, share a fold.
        forward_by: a column, such as the year. Each fold is predicted from earlier rows only.
        folds: as below; also a scikit-learn splitter, or its pairs of train and test rows.
        no_exposure: "leave_out" leaves out, and counts, rows with a claim but no exposure.
        max_rows: the most rows of a file or an engine's data to hold in memory.
        threads: by default, or with -1, all cores. The result does not depend on it.
        progress: show a bar on standard error during long work.
    """
    given = {name: value for name, value in locals().items() if name in ALLOWED}
    columns = {
        "target": target,
        "predictors": predictors,
        "exclude": without_fold_column(exclude, folds),
        "categorical": categorical,
        "weights": weights,
        "exposure": exposure,
        "offset": offset,
        "groups": groups,
        "forward_by": forward_by,
        "no_exposure": no_exposure,
    }
    source, threads = opened(data, max_rows), checked_threads(threads)
    head = source.head if isinstance(source, Engine) else as_table(source)
    given["monotone"] = under_column_names(head, monotone)
    if isinstance(source, Engine):
        tree = _fit_in_engine(source, columns, given, threads, progress)
    else:
        tree = _fit_in_memory(head, columns, given, threads, progress)
    tell(tree.provenance.notices)
    return Model(_with_unused_columns(tree, head))


def _with_unused_columns(tree: Tree, table: Table) -> Tree:
    names = [*vars(tree.roles).values(), *(predictor.name for predictor in tree.predictors)]
    used = {table.find(name) for name in names if name}
    return tree.with_provenance(
        left_out_columns=tuple(own for own in table.names if own not in used)
    )


def _fit_in_memory(
    table: Table,
    columns: dict[str, Any],
    given: dict[str, Any],
    threads: int | None,
    progress: bool,
) -> Tree:
    rows, options, plan = prepared(table, columns, given)
    with tree_progress(progress) as on_tree:
        return fit_with_evidence(rows, options, plan, threads, on_tree)


def _fit_in_engine(
    engine: Engine,
    columns: dict[str, Any],
    given: dict[str, Any],
    threads: int | None,
    progress: bool,
) -> Tree:
    from plainleaf.engines.fitting import fit_in_engine, use_columns

    columns, engine.shows_progress = use_columns(engine, columns, given["folds"]), progress
    if engine.fits_in_memory:
        return _fit_in_memory(as_table(engine.whole()), columns, given, threads, progress)
    return fit_in_engine(engine, columns, given, threads)


fit.__doc__ = inspect.cleandoc(fit.__doc__ or "") + "".join(
    f"\n    {name}: {allowed.meaning}" for name, allowed in ALLOWED.items()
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

    text = str(text) if isinstance(text, Model | Result) else text  # a printout
    is_array = library_of(data) in ("numpy", "scipy") or isinstance(data, list | tuple)
    table = data if data is None or is_array else as_table(data)
    tree = typed_tree(text, table, target, weights)
    if isinstance(table, Table):
        tree = _with_unused_columns(tree, table)
    tell(tree.provenance.notices)
    return Model(tree)


@names_unknown_options()
def from_sklearn(
    estimator: Any, data: Any = None, target: Any = None, *, weights: Any = None
) -> Model:
    """A fitted DecisionTreeRegressor as a Model. Its training data adds the support audit."""
    from plainleaf.scikit.imported_tree import imported_tree

    tree = imported_tree(estimator, data, target, weights)
    tell(tree.provenance.notices)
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

    tree = tariff_tree(
        tree_of(frequency, "frequency"), tree_of(severity, "severity"), target, power
    )
    tell(tree.provenance.notices)
    return Model(tree)
