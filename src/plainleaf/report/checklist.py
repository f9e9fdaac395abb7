"""The checks that open the report. One that could not be made says so, and never passes."""

from dataclasses import dataclass
from enum import StrEnum

from plainleaf.checks.support.verdicts import Support
from plainleaf.growing.requirements import is_leak_notice, looks_for_leaks
from plainleaf.numbers import percent
from plainleaf.phrases import counted, in_words
from plainleaf.report.alarm_counts import AlarmCounts
from plainleaf.report.sources import NO_NEW_DATA, Lacking, Sources
from plainleaf.summary.measures import node_stats

_STABLE_GAIN = 0.5  # of the tree's improvement must come from stable splits
_SAME_ROWS = "The new data looks like the training rows over again, so it cannot test the model."


class Outcome(StrEnum):
    """From worst to best."""

    FAILED = "failed"
    NOT_DONE = "not done"
    PASSED = "passed"


Finding = tuple[Outcome, str]


@dataclass(frozen=True)
class Check:
    name: str
    title: str
    section: str  # of the page, where the evidence is
    outcome: Outcome
    finding: str

    @property
    def has_failed(self) -> bool:
        return self.outcome is Outcome.FAILED

    @property
    def sentence(self) -> str:
        return f"{self.title}: {self.outcome}. {self.finding}"


@dataclass(frozen=True)
class Checklist:
    checks: tuple[Check, ...]

    @property
    def outcome(self) -> Outcome:
        return min((check.outcome for check in self.checks), key=list(Outcome).index)

    @property
    def verdict(self) -> str:
        if self.outcome is Outcome.PASSED:
            return f"All {len(self.checks)} checks passed."
        failed, not_done = (
            [check.name for check in self.checks if check.outcome is outcome]
            for outcome in (Outcome.FAILED, Outcome.NOT_DONE)
        )
        if len(not_done) == len(self.checks):
            return "None of the checks could be done, so this model is untested."
        words = "No check failed."
        if failed:
            words = f"{counted(len(failed), 'check')} failed: {in_words(failed)}."
        if not_done:
            words += f" {counted(len(not_done), 'check was', 'checks were')} not done:"
            words += f" {in_words(not_done)}."
        return words


def checklist_of(sources: Sources) -> Checklist:
    on_new_rows = _accuracy_on_new_rows(sources)
    accuracy = on_new_rows or cross_validated_accuracy(sources)
    scored_in = "new-data" if on_new_rows else "line"
    alarms_in = "new-data" if sources.new else "support"
    checks = (
        Check("accuracy", "Accuracy against the line", scored_in, *accuracy),
        Check("drift", "Drift on new data", "new-data", *_drift(sources)),
        Check("support", "Support for new rows", alarms_in, *_support(sources)),
        Check("leaks", "Leaks of the target", "data", *_leaks(sources)),
        Check("stability", "Stability of the splits", "stability", *_stability(sources)),
    )
    return Checklist(checks)


def _accuracy_on_new_rows(sources: Sources) -> Finding | None:
    if not sources.new or isinstance(card := sources.scorecard, Lacking):
        return None
    gap = card.differences.filter(model="line", measure="deviance")
    if sources.new_rows_are_old or not gap["lower"].drop_nulls().is_finite().any():
        return None
    shares = dict(card.table.select("model", "explained").iter_rows())
    better = gap["better"][0]
    outcome, words = _race(sources, "On the new data", shares["tree"], shares["line"], better)
    if better not in ("tree", "line"):  # cross-validation may have had more rows to go on
        its_outcome, its_words = cross_validated_accuracy(sources)
        if its_outcome is Outcome.FAILED:
            return its_outcome, f"{words} {its_words}"
    return outcome, words


def cross_validated_accuracy(sources: Sources) -> Finding:
    if sources.tree.evidence.line is None:
        return Outcome.NOT_DONE, "This model has no line to be compared with."
    if isinstance(scores := sources.cross_validation, Lacking):
        return Outcome.NOT_DONE, scores.reason + ("" if sources.new else f" {NO_NEW_DATA.reason}")
    return _race(
        sources, "In cross-validation", scores.tree_explained, scores.line_explained, scores.better
    )


def _race(
    sources: Sources, where: str, tree: float | None, line: float | None, better: str | None
) -> Finding:
    measure = "variation" if sources.tree.loss.is_squared else "deviance"
    words = f"{where}, the tree explains {_share_text(tree)} of the {measure}"
    words += f" and the line {_share_text(line)}."
    if better == "line":
        return Outcome.FAILED, f"{words} The line is clearly better."
    if better == "tree":
        return Outcome.PASSED, f"{words} The tree is clearly better."
    return Outcome.PASSED, f"{words} Neither is clearly better: the gap could be chance."


def _share_text(explained: float | None) -> str:
    """On held-out rows a model can do worse than a constant."""
    return percent(explained) if explained is not None and explained > 1e-9 else "none"


def _drift(sources: Sources) -> Finding:
    if isinstance(drift := sources.drift, Lacking):
        return Outcome.NOT_DONE, drift.reason
    if sources.new_rows_are_old:
        return Outcome.NOT_DONE, _SAME_ROWS
    outcomes = {True: Outcome.PASSED, False: Outcome.FAILED, None: Outcome.NOT_DONE}
    return outcomes[drift.held], drift.verdict


def _support(sources: Sources) -> Finding:
    counts = sources.alarms
    if counts is None:
        return Outcome.NOT_DONE, NO_NEW_DATA.reason
    if not counts.rows:
        return Outcome.NOT_DONE, "The new data has no rows."
    if sources.new_rows_are_old:
        return Outcome.NOT_DONE, _SAME_ROWS
    if counts.are_too_many:
        return Outcome.FAILED, alarm_sentence(counts)
    if unknown := counts.by_support[Support.UNKNOWN]:
        rows = f"{unknown:,} of {counted(counts.rows, 'row')}"
        return Outcome.NOT_DONE, f"The model knows too little of its training data to judge {rows}."
    return Outcome.PASSED, alarm_sentence(counts)


def alarm_sentence(counts: AlarmCounts) -> str:
    if not counts.alarms:
        return f"There is no alarm on the {counted(counts.rows, 'new row')}."
    shares = percent(counts.alarms / counts.rows)
    if counts.share_of_exposure is not None:
        shares += f", with {percent(counts.share_of_exposure)} of the exposure"
    words = f"The training data does not cover {counts.alarms:,} of {counted(counts.rows, 'row')}"
    words += f" in the new data ({shares})."
    if counts.are_past_chance:
        return f"{words} Chance alone would give about {percent(counts.chance or 0)}."
    if counts.are_too_many:
        return f"{words} That is too many predictions to take on trust."
    return words if counts.chance is None else f"{words} That is no more than chance explains."


def _leaks(sources: Sources) -> Finding:
    tree = sources.tree
    if leaks := list(filter(is_leak_notice, tree.provenance.notices)):
        return Outcome.FAILED, " ".join(leaks)
    if tree.provenance.origin != "fitted":
        return (
            Outcome.NOT_DONE,
            "Leaks are looked for only during a fit. "
            + (
                "See the reports on the two trees of this tariff."
                if tree.provenance.factors
                else "This tree was not fitted here."
            ),
        )
    if not looks_for_leaks(int(node_stats(tree).n[0]), len(tree.predictors)):
        return (
            Outcome.NOT_DONE,
            "There are too few rows or predictors to tell a leak from a good fit.",
        )
    return Outcome.PASSED, "No predictor gives the target away by itself."


def _stability(sources: Sources) -> Finding:
    if isinstance(found := sources.stability, Lacking):
        return Outcome.NOT_DONE, found.reason
    return Outcome.PASSED if found.stable_gain >= _STABLE_GAIN else Outcome.FAILED, found.verdict
