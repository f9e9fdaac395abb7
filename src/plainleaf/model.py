"""The Model: a thin face over one Tree. Each method imports its work on use, for a quick start."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from plainleaf import prediction
from plainleaf.data.encoding import encode
from plainleaf.errors import ExtrapolationWarning
from plainleaf.summary import measures, printed
from plainleaf.tree.routing import find_leaves
from plainleaf.wording import document

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

    from plainleaf.arrays import Floats, Ints
    from plainleaf.atomic import PathLike
    from plainleaf.data.dataset import Dataset
    from plainleaf.tree.tree import Tree


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A regression tree. Get one from `fit`, `from_rules`, `from_sklearn` or `load`."""

    tree: Tree

    @property
    def n_leaves(self) -> int:
        return self.tree.n_leaves

    @property
    def predictors(self) -> list[str]:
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

    def predict(self, data: Any, *, rates: bool = False, exposure: Any = None) -> Floats:
        """One prediction a row. With exposure it is a total, unless `rates` is set.

        Warns once if rows lie beyond the training range or have new levels; `audit` says which.
        """
        result = prediction.predict(self.tree, data, rates, exposure)
        if result.rows_outside:
            warnings.warn(printed.extrapolation_message(result), ExtrapolationWarning, stacklevel=2)
        return result.values

    def apply(self, data: Any) -> Ints:
        """Each row's leaf number, as printed."""
        splits = self.tree.splits
        leaves = find_leaves(splits, encode(data, self.tree.predictors))
        return splits.leaf_number[leaves].astype(np.int64)

    def audit(self, data: Any, *, rates: bool = False) -> pl.DataFrame:
        """Each row's prediction, leaf, support, reason, line, lower and upper."""
        from plainleaf.checks.support.audit import audit_table

        return audit_table(self.tree, prediction.table_for(self.tree, data), rates)

    def explain(self, row: Any, *, rates: bool = False) -> Any:
        """One row's path, its leaf, and whether the training data supports the answer."""
        from plainleaf.checks.explain.explanation import explanation

        row = row[np.newaxis] if isinstance(row, np.ndarray) and row.ndim == 1 else row
        return explanation(self.tree, prediction.table_for(self.tree, row), rates)

    def worked(
        self,
        data: Any = None,
        target: Any = None,
        *,
        node: int | None = None,
        constant: float | None = None,
    ) -> Any:
        """The arithmetic behind the tree, step by step, on the training rows.

        `node` picks the node, as printed, whose candidate cuts are listed. `constant` is a value
        to set against each leaf's mean.
        """
        from plainleaf.checks.worked.solution import worked_solution

        return worked_solution(self.tree, self._rows(data, target), node, constant)

    def line(self) -> Any:
        """The comparison line: its coefficients and standard errors, and how it was fitted."""
        from plainleaf.summary.line_summary import line_printout

        return line_printout(self.tree)

    def interactions(self, data: Any = None) -> pl.DataFrame:
        """The branch-specific patterns in this tree. Its shape is not evidence that they are real:
        for that, see `find_interactions`."""
        from plainleaf.checks.interactions.pairs_text import interaction_table

        table = None if data is None else prediction.table_for(self.tree, data)
        return interaction_table(self.tree, table)

    def actual_vs_expected(self, data: Any, target: Any = None) -> pl.DataFrame:
        """By leaf, what happened in new data against what the tree predicts, with uncertainty."""
        from plainleaf.checks.drift.drift_text import drift_table

        rows = self._rows(data, target)
        assert rows is not None
        return drift_table(self.tree, rows)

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

    def to_sql(self, dialect: str = "duckdb", table: str = "t", **options: Any) -> str:
        """A SELECT of the table's columns plus prediction, leaf and support."""
        from plainleaf.sql import to_sql

        return to_sql(self.tree, dialect, table, **options)

    def plot(self, kind: str = "tree", **options: Any) -> Figure:
        """A matplotlib figure; give `path=` to save it. The manual lists the kinds."""
        from plainleaf.plots import plot

        return plot(self.tree, kind, **options)

    def report(self, path: PathLike, data: Any = None, new_data: Any = None) -> None:
        """Write one self-contained HTML page. `data` is the training rows."""
        from plainleaf.report import write_report

        write_report(self.tree, path, data, new_data)

    def save(self, path: PathLike) -> None:
        from plainleaf.model_file.storage import write_model

        write_model(self.tree, path)

    def _rows(self, data: Any, target: Any) -> Dataset | None:
        return None if data is None else prediction.labelled_rows(self.tree, data, target)

    def __repr__(self) -> str:
        return document.as_text(printed.model_blocks(self.tree))

    def _repr_html_(self) -> str:
        from plainleaf.plots import notebook_html

        return notebook_html(self.tree)
