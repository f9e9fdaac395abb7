"""What a report is written from, with each costly measurement made once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from plainleaf.checks.compare.held_out import HeldOutScores, tree_against_line
from plainleaf.data.dataset import Dataset
from plainleaf.data.encoding import encode, numeric_column
from plainleaf.data.tables import Table
from plainleaf.errors import PlainleafError
from plainleaf.phrases import in_quotes, in_words
from plainleaf.plots.canvas import Frame
from plainleaf.plots.reductions import ranked_predictors
from plainleaf.plots.subject import Subject
from plainleaf.prediction import labelled_rows, table_for
from plainleaf.report.alarm_counts import AlarmCounts, count_alarms
from plainleaf.report.privacy import without_unused_levels
from plainleaf.tree.options import Options
from plainleaf.tree.tree import Tree

if TYPE_CHECKING:
    from plainleaf.checks.drift.drift_text import DriftReport
    from plainleaf.checks.score.score_record import Scorecard
    from plainleaf.checks.stability.results import LeafIntervals, Stability

T = TypeVar("T")
_BINS, _ROWS_IN_A_BIN = 10, 10
_RESAMPLES, _MOST_REFITTED_VALUES, _MOST_CHECKED_LEAVES = 100, 2_000_000, 1000
_SLOW_SEARCH = 200  # how many times as long any other kind of tree takes to grow


@dataclass(frozen=True)
class Lacking:
    """Stands in the place of a measurement that could not be made."""

    reason: str


NO_NEW_DATA = Lacking("No new data was given.")


@dataclass(frozen=True, eq=False)
class GivenRows:
    """A table that the user gave."""

    table: Table
    labelled: Dataset | None
    lacks: str = ""  # if there are no labelled rows: "the target 'cost'"


@dataclass(frozen=True, eq=False)
class Sources:
    tree: Tree  # with every level, for reading tables. Word the page from `subject`.
    training: GivenRows | None
    new: GivenRows | None
    against: Any = ()  # the new data's columns of other models' predictions
    by: tuple[str, ...] = ()  # its columns by which to set actual against expected
    previous: Tree | None = None  # the model that this one replaces

    @cached_property
    def subject(self) -> Subject:
        """The tree and its training rows as the page may show them."""
        return self._shown_with(self.training)

    @cached_property
    def new_subject(self) -> Subject:
        return self._shown_with(self.new)

    def _shown_with(self, given: GivenRows | None) -> Subject:
        tree, rows = without_unused_levels(self.tree), given and given.labelled
        shown = replace(rows, predictors=tree.predictors) if rows else None
        return Subject(tree, shown, frame=Frame(on_page=True))

    @property
    def new_rows_are_old(self) -> bool:
        """Whether the new data is the training data over again, and so can test nothing."""
        return self.new_subject.has_training_rows

    @cached_property
    def cross_validation(self) -> HeldOutScores | Lacking:
        return self._measured_on_training_rows(tree_against_line)

    @cached_property
    def stability(self) -> Stability | Lacking:
        from plainleaf.checks.stability.results import stability_of

        def refitted(tree: Tree, rows: Dataset) -> Stability:
            search = (tree.provenance.options or Options()).search
            cost = _SLOW_SEARCH if tree.leaf_model.is_linear or search != "greedy" else 1
            if cost * rows.x.size > _MOST_REFITTED_VALUES or tree.n_leaves > _MOST_CHECKED_LEAVES:
                raise PlainleafError("Refitting would take long here. Run plainleaf stability.")
            return stability_of(tree, rows, resamples=_RESAMPLES)

        return self._measured_on_training_rows(refitted)

    @cached_property
    def leaf_intervals(self) -> LeafIntervals | Lacking:
        from plainleaf.checks.stability.results import leaf_intervals_of

        if isinstance(self.stability, Lacking):
            return self.stability
        return self._measured_on_training_rows(leaf_intervals_of)

    @cached_property
    def drift(self) -> DriftReport | Lacking:
        from plainleaf.checks.drift.drift_text import drift_report

        return self._measured_on_new_rows(lambda _, rows: drift_report(self.subject.tree, rows))

    @cached_property
    def scorecard(self) -> Scorecard | Lacking:
        from plainleaf.checks.score.scorecard import scorecard

        def scored(table: Table, rows: Dataset) -> Scorecard:
            by = self.by or _default_by(self.tree, rows)
            bins = min(max(len(rows) // _ROWS_IN_A_BIN, 1), _BINS)
            return scorecard(self.tree, table, self.against, None, by, bins)

        # A mistake in what the user asked for is theirs to hear of at once.
        if (self.by or self.against) and self.new and self.new.labelled:
            return scored(self.new.table, self.new.labelled)
        return self._measured_on_new_rows(scored)

    @cached_property
    def alarms(self) -> AlarmCounts | None:
        return count_alarms(self.tree, self.new.table) if self.new else None

    def _measured_on_training_rows(self, measure: Callable[[Tree, Dataset], T]) -> T | Lacking:
        if self.training is None:
            return Lacking("The training rows were not given.")
        if self.subject.data is None:
            return Lacking(f"The training data lacks {self.training.lacks}.")
        if self.subject.fills_other_leaves:
            return Lacking("The rows given as training data are not the model's own.")
        try:
            return measure(self.subject.tree, self.subject.data)
        except PlainleafError as refusal:
            return Lacking(str(refusal))

    def _measured_on_new_rows(self, measure: Callable[[Table, Dataset], T]) -> T | Lacking:
        if self.new is None:
            return NO_NEW_DATA
        if self.new_subject.data is None:
            return Lacking(f"The new data lacks {self.new.lacks}.")
        try:
            return measure(self.new.table, self.new_subject.data)
        except PlainleafError as refusal:
            return Lacking(str(refusal))


def sources_of(
    tree: Tree, data: Any, new_data: Any, against: Any, by: Any, previous: Tree | None
) -> Sources:
    columns = (by,) if isinstance(by, str) else tuple(by or ())
    new = _given(tree, new_data, "new data")
    if (columns or against) and not (new and new.labelled):
        lacks = f"which lacks {new.lacks}" if new else "so give some: new_data= (--new-data)"
        raise PlainleafError(f"against and by name columns to score in the new data, {lacks}.")
    return Sources(tree, _given(tree, data, "data"), new, against, columns, previous)


def _default_by(tree: Tree, rows: Dataset) -> tuple[str, ...]:
    """The most important predictor, unless its bins would quote single rows or new levels."""
    if len(rows) < _BINS * _ROWS_IN_A_BIN:
        return ()
    for j in ranked_predictors(tree):
        if j in tree.used and not (tree.predictors[j].has_levels and (rows.x[:, j] < 0).any()):
            return (tree.predictors[j].name,)
    return ()


def _given(tree: Tree, data: Any, role: str) -> GivenRows | None:
    if data is None:
        return None
    try:
        table = table_for(tree, data)
        if lacks := _lacking(tree, table):
            encode(table, tree.predictors)
            return GivenRows(table, None, lacks)
        rows = labelled_rows(tree, table)
        return GivenRows(table, rows) if rows else GivenRows(table, None, "rows that can be used")
    except PlainleafError as error:
        raise PlainleafError(f"In the {role}: {error}") from error


def _lacking(tree: Tree, table: Table) -> str:
    """Rows that are still to be scored often come with a target column that is blank."""
    roles = tree.roles
    needed = {"target": roles.target, "exposure": roles.exposure, "offset": roles.offset}
    lacking = [
        f"the {role} {in_quotes(name)}"
        for role, name in needed.items()
        if name and (not table.find(name) or np.isnan(numeric_column(table, name, role)).all())
    ]
    return in_words(lacking)
