"""The Model: a thin face over one Tree. Each method imports its work on use, for a quick start."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from plainleaf import prediction
from plainleaf.data.encoding import encode
from plainleaf.engines.engine import Engine
from plainleaf.engines.sources import opened
from plainleaf.errors import ExtrapolationWarning, PlainleafError
from plainleaf.progress import tree_progress
from plainleaf.summary import measures, printed
from plainleaf.tree.routing import find_leaves
from plainleaf.wording import document

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    import polars as pl
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from plainleaf.arrays import Floats, Ints
    from plainleaf.atomic import PathLike
    from plainleaf.checks.drift.drift_text import DriftReport
    from plainleaf.checks.drift.leaf_tests import LeafTotals
    from plainleaf.checks.explain.explanation import Explanation
    from plainleaf.checks.interactions.interaction_report import InteractionReport
    from plainleaf.checks.score.score_record import Scorecard
    from plainleaf.checks.stability.results import LeafIntervals, Stability
    from plainleaf.checks.worked.records import Worked
    from plainleaf.data.dataset import Dataset
    from plainleaf.report import Report
    from plainleaf.summary.line_summary import LineReport
    from plainleaf.summary.model_summary import ModelSummary
    from plainleaf.tree.tree import Tree


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A regression tree. Get one from `fit`, `from_rules`, `from_sklearn` or `load`."""

    tree: Tree

    @property
    def n_leaves(self) -> int:
        """How many leaves the tree has."""
        return self.tree.n_leaves

    @property
    def predictors(self) -> list[str]:
        """The names of the columns that a prediction needs."""
        return [predictor.name for predictor in self.tree.predictors]

    @property
    def notices(self) -> list[str]:
        """What was left out, and anything else that the fit wants you to know."""
        return [*self.tree.provenance.notices, *self.tree.provenance.remarks]

    @property
    def rss(self) -> float:
        """The (weighted) residual sum of squares on the training rows."""
        return measures.total(measures.leaf_rss(self.tree), "The RSS")

    @property
    def deviance(self) -> float:
        """The training deviance under the model's loss; for squared error, the RSS."""
        return measures.total(measures.leaf_deviances(self.tree), "The deviance")

    def predict(
        self, data: Any, *, rates: bool = False, exposure: Any = None, offset: Any = None
    ) -> Floats:
        """One prediction a row. With exposure it is a total, unless `rates` is set.

        `exposure` and `offset` give a column or values to use in place of the model's own columns.
        Warns once if some rows are unlike the training data; `audit` says which, and why.
        """
        result = prediction.predict(self.tree, data, rates, exposure, offset)
        if result.rows_outside:
            warnings.warn(printed.extrapolation_message(result), ExtrapolationWarning, stacklevel=2)
        return result.values

    def apply(self, data: Any) -> Ints:
        """Each row's leaf number, as printed."""
        splits = self.tree.splits
        leaves = find_leaves(splits, encode(data, self.tree.predictors))
        return splits.leaf_number[leaves].astype(np.int64)

    def audit(
        self, data: Any, *, rates: bool = False, exposure: Any = None, offset: Any = None
    ) -> pl.DataFrame:
        """Each row's prediction, leaf, support, reason, line, lower and upper."""
        from plainleaf.checks.support.audit import audit_table

        table = prediction.table_for(self.tree, data)
        return audit_table(self.tree, table, rates, exposure, offset)

    def augment(
        self, frame: Any, *, rates: bool = False, exposure: Any = None, offset: Any = None
    ) -> Any:
        """A copy of your table with the columns of `audit` added. A pandas index is kept.

        A DuckDB relation or a PySpark frame stays one, and gains prediction, leaf and support.
        """
        from plainleaf.checks.support.audit import augmented

        if isinstance(frame := opened(frame), Engine):
            from plainleaf.engines.scoring import augment_in_engine

            return augment_in_engine(self.tree, frame, rates, exposure, offset)
        return augmented(self.tree, frame, rates, exposure, offset)

    def explain(self, row: Any, *, rates: bool = False) -> Explanation:
        """One row's path, its leaf, and whether the training data supports the answer."""
        from plainleaf.checks.explain.explanation import explanation

        row = row[np.newaxis] if isinstance(row, np.ndarray) and row.ndim == 1 else row
        return explanation(self.tree, prediction.table_for(self.tree, row), rates)

    def worked(
        self,
        data: Any = None,
        target: Any = None,
        *,
        part: str | Sequence[str] | None = None,
        node: int | None = None,
        alpha: float | None = None,
        constant: float | None = None,
    ) -> Worked:
        """The arithmetic behind the tree, step by step, on the training rows.

        `part` asks for only some of it: "leaves", "totals", "branches", "constant", "cuts",
        "greedy" or "pruning". `node` is the node, as printed, whose candidate cuts are listed.
        `alpha` compares RSS + alpha x leaves for each subtree. `constant` is a value to try in
        place of each leaf's mean.
        """
        from plainleaf.checks.worked.solution import worked_solution

        return worked_solution(self.tree, self._rows(data, target), node, constant, alpha, part)

    def line(self) -> LineReport:
        """The comparison line: its coefficients and standard errors, and how it was fitted."""
        from plainleaf.summary.line_summary import line_printout

        return line_printout(self.tree)

    def interactions(self, data: Any = None) -> pl.DataFrame:
        """The branch-specific patterns in this tree. Its shape is not evidence that they are real:
        for that, see `find_interactions`."""
        from plainleaf.checks.interactions.pairs_text import interaction_table

        table = None if data is None else prediction.table_for(self.tree, data)
        return interaction_table(self.tree, table)

    def score(
        self,
        data: Any,
        against: Any = (),
        *,
        target: Any = None,
        by: str | Sequence[str] = (),
        bins: int = 10,
        max_rows: int | None = None,
    ) -> Scorecard:
        """How well the tree, its line and a constant predict rows that they have not seen.

        `against` names columns that hold other models' predictions of the target, or is a dict
        from a name to such predictions. `by` names columns by which to set actual against
        expected. `bins` is the most bins in those tables and in the lift tables.
        """
        from plainleaf.checks.score.scorecard import scorecard

        if isinstance(data := opened(data, max_rows), Engine):
            from plainleaf.engines.scoring import score_in_engine

            return score_in_engine(self.tree, data, against, target, by, bins)
        return scorecard(self.tree, data, against, target, by, bins)

    def actual_vs_expected(
        self, data: Any, target: Any = None, *, max_rows: int | None = None
    ) -> pl.DataFrame:
        """By leaf, what happened in new data against what the tree predicts, with uncertainty."""
        from plainleaf.checks.drift.drift_text import drift_table

        return drift_table(self.tree, *self._new_rows(data, target, max_rows))

    def drift(self, data: Any, target: Any = None, *, max_rows: int | None = None) -> DriftReport:
        """The table of `actual_vs_expected`, with its totals and a verdict in words."""
        from plainleaf.checks.drift.drift_text import drift_report

        return drift_report(self.tree, *self._new_rows(data, target, max_rows))

    def stability(
        self,
        data: Any,
        new_data: Any = None,
        *,
        target: Any = None,
        rates: bool = False,
        resamples: int = 200,
        seed: int = 0,
        threads: int | None = None,
        progress: bool = False,
    ) -> Stability:
        """Whether another sample would give the same splits. `data` is the training rows.

        The tree is fitted again on `resamples` random halves of them. With `new_data`, the result's
        `rows` says how far each of those predictions moves across the refits.
        """
        from plainleaf.checks.stability.results import stability_of

        rows = prediction.labelled_rows(self.tree, data, target)
        new = None if new_data is None else prediction.table_for(self.tree, new_data)
        with tree_progress(progress) as on_tree:
            return stability_of(self.tree, rows, new, rates, resamples, seed, threads, on_tree)

    def leaf_intervals(self, data: Any, target: Any = None) -> LeafIntervals:
        """A 95% interval for each leaf's true mean or rate. `data` is the training rows.

        It allows for the luck in the search that chose the leaf.
        """
        from plainleaf.checks.stability.results import leaf_intervals_of

        return leaf_intervals_of(self.tree, prediction.labelled_rows(self.tree, data, target))

    def interaction_report(
        self, data: Any = None, target: Any = None, *, seed: int = 0
    ) -> InteractionReport:
        """Interactions in words: what the tree says and, given data, what the data says."""
        from plainleaf.checks.interactions.interaction_report import report_on_tree

        return report_on_tree(self.tree, data, target, seed)

    def summary(
        self,
        *,
        pruning: bool = False,
        importance: bool = False,
        rules: bool = False,
        line: bool = False,
        full: bool = False,
        node: int | None = None,
    ) -> ModelSummary:
        """The printed tree, or else the parts asked for. `.to_dict()` gives the figures.

        A large tree prints only its top: `full` prints all of it, and `node` one branch.
        """
        from plainleaf.summary.model_summary import model_summary

        return model_summary(
            self.tree,
            pruning=pruning,
            importance=importance,
            rules=self.rules() if rules else None,
            line=self.line() if line else None,
            full=full,
            node=node,
        )

    def prune(
        self, alpha: float | None = None, cp: float | None = None, leaves: int | None = None
    ) -> Model:
        """A smaller model, cut back from this one. Give one of the three.

        `alpha` is the cost of a leaf in RSS (deviance) units, and `cp` is that cost as a share of
        the root's RSS, as in rpart. `leaves` asks for the best subtree of that size.
        """
        from plainleaf.growing.subtrees import pruned

        return Model(pruned(self.tree, alpha, cp, leaves))

    def leaves(self) -> pl.DataFrame:
        """One row a leaf, left to right."""
        from plainleaf.summary.model_tables import leaf_table

        return leaf_table(self.tree)

    def pruning_table(self) -> pl.DataFrame:
        """One row for each size on the weakest-link sequence. Errors are relative to the root's."""
        from plainleaf.summary.model_tables import pruning_table

        return pruning_table(self.tree)

    def importance(self) -> pl.DataFrame:
        """Each predictor's share of the fall in training deviance, greatest first."""
        from plainleaf.summary.model_tables import importance_table

        return importance_table(self.tree)

    def rules(self) -> str:
        """The model as text that `from_rules` reads back."""
        from plainleaf.rules.rule_writer import rules_text

        return rules_text(self.tree)

    def to_sql(
        self, dialect: str = "duckdb", table: str = "t", *, prefix: str = "", rates: bool = False
    ) -> str:
        """One SQL query that returns the table's columns, then prediction, leaf and support.

        `dialect` is "duckdb", "sqlite", "postgres" or "spark". `table` is the table or view to
        score, such as "sales.cars". `prefix` goes before the three added names. With `rates`, the
        query predicts per unit of exposure, as `predict` does.
        """
        from plainleaf.sql import to_sql

        return to_sql(self.tree, dialect, table, prefix=prefix, rates=rates)

    def to_excel(self, path: PathLike, data: Any = None, *, rates: bool = False) -> None:
        """Write an .xlsx workbook: a summary, the leaf table, and a sheet that scores rows.

        Rows that are typed or pasted into the sheet "Score" get their prediction, leaf and support
        from formulas. `data` fills its first rows. With `rates`, it predicts per unit of exposure.
        """
        from plainleaf.excel import write_workbook

        write_workbook(self.tree, path, data, rates)

    def plot(
        self,
        kind: str = "tree",
        *,
        data: Any = None,
        target: Any = None,
        path: PathLike | None = None,
        ax: Axes | None = None,
        title: str | None = None,
        row: Any = None,
        node: int | None = None,
        max_leaves: int | None = None,
        direction: str | None = None,
        x: str | None = None,
        y: str | None = None,
        at: Mapping[str, Any] | None = None,
        curves: int | None = None,
        limits: Sequence[Any] | None = None,
        by: str | None = None,
        against: str | Sequence[str] | None = None,
        bins: int | None = None,
    ) -> Figure:
        """Draw a figure, and return it as a matplotlib Figure.

        Every kind takes `data` (rows to show), `target`, `path` (an .svg, .png or .pdf file to
        write), `ax` (your own axes to draw in) and `title`. The kinds, with their own options:

        - "tree": the branches and leaves. `row`, `node`, `max_leaves`, `direction`.
        - "splits": the rows at each split, as a scatter. `row`, `node`, `max_leaves`.
        - "stability": the tree, with a verdict on each split. `node`, `max_leaves`, `direction`.
        - "extrapolation": predictions along one predictor. `x`, `row`, `at`, `curves`, `limits`.
        - "partition": the leaves in the plane of two predictors. `x`, `y`, `row`, `at`.
        - "cv": the error of each size of tree.
        - "importance": how much each predictor improves the fit.
        - "actual": actual against predicted in new data, by leaf or by a column. `by`, `bins`.
        - "lift", "double_lift": how well predictions sort new rows. `against`, `bins`.
        """
        from plainleaf.plots import plot

        return plot(
            self.tree,
            kind,
            data=data,
            target=target,
            path=path,
            ax=ax,
            title=title,
            row=row,
            node=node,
            max_leaves=max_leaves,
            direction=direction,
            x=x,
            y=y,
            at=at,
            curves=curves,
            limits=limits,
            by=by,
            against=against,
            bins=bins,
        )

    def report(
        self,
        path: PathLike | None = None,
        data: Any = None,
        new_data: Any = None,
        *,
        against: Any = (),
        by: str | Sequence[str] = (),
        previous: Model | None = None,
    ) -> Report:
        """Make one self-contained HTML page, and write it to `path` if that is given.

        `data` is the training rows, and `new_data` rows that the model has not seen. `against` and
        `by` name columns of `new_data`, as in `score`. `previous` is a model that this one
        replaces. The result holds the page's checks, and shows as the page in a notebook.
        """
        from plainleaf.report import write_report

        old = None if previous is None else tree_of(previous, "previous model")
        return write_report(self.tree, path, data, new_data, against, by, old)

    def save(self, path: PathLike) -> None:
        """Write the model as a JSON file, which `plainleaf.load` opens."""
        from plainleaf.model_file.storage import write_model

        write_model(self.tree, path)

    def _new_rows(
        self, data: Any, target: Any, max_rows: int | None
    ) -> tuple[Dataset, LeafTotals | None]:
        if isinstance(data := opened(data, max_rows), Engine):
            from plainleaf.engines.scoring import drift_in_engine

            return drift_in_engine(self.tree, data, target)
        return prediction.labelled_rows(self.tree, data, target), None

    def _rows(self, data: Any, target: Any) -> Dataset | None:
        return None if data is None else prediction.labelled_rows(self.tree, data, target)

    def __repr__(self) -> str:
        return document.as_text(printed.model_blocks(self.tree))

    def _repr_html_(self) -> str:
        from plainleaf.plots import notebook_html

        return notebook_html(self.tree)


def tree_of(model: Any, role: str) -> Tree:
    """The tree of an argument that must be a model."""
    if not isinstance(model, Model):
        raise PlainleafError(
            f"The {role} must be a model, from `fit` or `load`, not {type(model).__name__}."
        )
    return model.tree
