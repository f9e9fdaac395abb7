"""The figures behind one prediction."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from plainleaf.arrays import Floats
from plainleaf.checks.explain.trace import Trace, Turn, for_audit
from plainleaf.checks.support.audit import audit_rows
from plainleaf.checks.support.verdicts import BEYOND_RANGE, TIERS, Support
from plainleaf.data.predictors import NEW_LEVEL, Kind, Predictor
from plainleaf.data.tables import Table
from plainleaf.phrases import in_words
from plainleaf.summary import measures
from plainleaf.tree.equations import unit_of
from plainleaf.tree.regions import Constraint
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import condition_text, cut_text, rule_text, side_text
from plainleaf.wording.equation_text import equation_text
from plainleaf.wording.notation import written_level, written_name
from plainleaf.wording.results import Result


@dataclass(frozen=True)
class Step:
    node: int
    predictor: str
    given: str  # the row's value
    test: str  # what sends a row left
    branch: str  # "left" or "right"
    condition: str  # what the rows on that branch meet
    fallback: str | None  # why the row took the branch, if the test did not cover its value
    n: float  # these three are of the node that the step leads to
    value: float
    change: float


@dataclass(frozen=True)
class Room:
    """With the others held fixed, an input keeps its leaf between `low` and `high`."""

    predictor: str
    given: str
    condition: str
    low: float
    high: float
    low_is_inside: bool  # only where a typed rule says >=
    high_is_inside: bool
    down: float  # the distances to those two; for dates and times, in days
    up: float


@dataclass(frozen=True)
class Explanation(Result):
    """One prediction, explained. A figure that is unknown or withheld is NaN; in JSON, null."""

    prediction: float
    leaf: int
    rule: str
    label: str | None  # the leaf's, if its rule gave one
    value: float  # with exposure, the rate used; with an offset, the correction
    is_rate: bool  # the prediction is for one unit of exposure
    offset: float | None
    exposure: float | None  # given only where the prediction is a total
    n: float
    weight: float
    mean: float
    rss: float
    deviance: float
    credibility: float
    balance: float  # these two multiply every leaf's value; 1 where they do not apply
    cap_load: float
    held: bool  # by a monotone rule
    equation: str | None
    start: float  # the root's value
    steps: tuple[Step, ...]
    room: tuple[Room, ...]
    support: str
    reason: str
    line: float
    lower: float
    upper: float
    caution: str | None


def explained_row(tree: Tree, table: Table, traced: Trace, rates: bool) -> Explanation:
    node, stats, labels = traced.leaf, measures.node_stats(tree), tree.provenance.leaf_labels
    number, n = int(tree.splits.leaf_number[node]), float(stats.n[node])
    audit = audit_rows(*for_audit(tree, table, traced), rates)
    has_value = not math.isnan(tree.leaf_model.equation(node).intercept)
    support, reason = TIERS[audit.verdicts.tier[0]], audit.reason.to_list()[0]
    if traced.not_given:
        names = in_words([written_name(tree.predictors[j].name) for j in traced.not_given])
        reason = f"The row has no {names}, so that was not checked. As for the rest: {reason}"
        support = support if support.is_alarm else Support.UNKNOWN
    exposure, offset = audit.scaling.exposure, audit.scaling.offset
    is_beyond = audit.verdicts.predictors_tier[0] == BEYOND_RANGE

    def figure(column: Floats | None) -> float:
        return math.nan if column is None else float(column[0])

    return Explanation(
        prediction=figure(audit.prediction) if has_value else math.nan,
        leaf=number,
        rule=rule_text(traced.region, tree.predictors),
        label=(labels[number - 1] or None) if labels else None,
        value=figure(audit.value) if has_value else math.nan,
        is_rate=rates and tree.roles.exposure is not None,
        offset=None if offset is None else figure(offset),
        exposure=None if exposure is None else figure(exposure),
        n=n if math.isnan(n) else int(n),
        weight=float(stats.weight[node]),
        mean=float(stats.mean[node]),
        rss=float(measures.leaf_rss(tree)[number - 1]),
        deviance=float(measures.leaf_deviances(tree)[number - 1]),
        credibility=float(measures.credibilities(tree)[node]),
        balance=tree.provenance.balance,
        cap_load=tree.provenance.cap_load,
        held=bool(measures.is_held(tree)[node]),
        equation=equation_text(tree, node) if tree.leaf_model.is_linear and has_value else None,
        start=float(tree.value[0]),
        steps=tuple(_step(tree, table, traced, turn) for turn in traced.turns),
        room=tuple(_room(tree, traced)),
        support=support.value,
        reason=reason,
        line=figure(audit.line),
        lower=figure(audit.lower),
        upper=figure(audit.upper),
        caution=_caution(tree, node) if is_beyond else None,
    )


def _step(tree: Tree, table: Table, traced: Trace, turn: Turn) -> Step:
    split, left = tree.splits.at(turn.node), turn.child == turn.node + 1
    predictor, x = tree.predictors[split.predictor], float(traced.x[split.predictor])
    given = predictor.text(x)
    if predictor.has_levels and not math.isnan(x):
        given = written_level(table.cell(predictor.name, 0) or "" if x == NEW_LEVEL else given)
    n = float(measures.node_stats(tree).n[turn.child])
    # Without rows, a typed equation's leaf has no mean to pass through.
    value = math.nan if tree.leaf_model.is_linear and not n > 0 else float(tree.value[turn.child])
    return Step(
        node=turn.node + 1,
        predictor=predictor.name,
        given=given,
        test=side_text(split, True, tree.predictors),
        branch="left" if left else "right",
        condition=side_text(split, left, tree.predictors),
        fallback=_fallback(tree, turn, math.isnan(x)) if turn.by_fallback else None,
        n=n if math.isnan(n) else int(n),
        value=value,
        change=value - float(tree.value[turn.node]),
    )


def _fallback(tree: Tree, turn: Turn, is_missing: bool) -> str:
    what = "a missing value" if is_missing else "this level"
    cause = f"the test does not name {what}"
    if tree.provenance.origin == "fitted":
        cause = f"no training row here had {what}"
    if turn.to_heavier:
        return f"{cause}, so the row follows the larger branch."
    if turn.to_heavier is False:
        return f"{cause}, so the row follows the branch that the rules give for that."
    return (
        f"{cause}, and the tree has no counts to show which branch is larger. So the row goes the"
        " default way, which is a convention and not evidence."
    )


def _room(tree: Tree, traced: Trace) -> Iterator[Room]:
    for j, (predictor, x) in enumerate(zip(tree.predictors, traced.x.tolist(), strict=True)):
        if predictor.has_levels or predictor.kind is Kind.BOOLEAN or math.isnan(x):
            continue
        side, unit = traced.region.get(j, Constraint()), unit_of(predictor)
        condition = condition_text(predictor, Constraint(side.low, side.high, missing=False))
        (low, low_goes_left), (high, high_goes_left) = (
            _as_worded(predictor, cut) for cut in (side.low, side.high)
        )
        ends = (low, high, not low_goes_left, high_goes_left, (x - low) / unit, (high - x) / unit)
        yield Room(predictor.name, predictor.text(x), condition, *ends)


def _as_worded(predictor: Predictor, cut: float) -> tuple[float, bool]:
    """The number that a cut's wording names, and whether that number itself goes left."""
    if math.isinf(cut) or predictor.kind is not Kind.NUMERIC:
        return cut, True
    text, goes_left = cut_text(predictor, cut)
    return float(text), goes_left


def _caution(tree: Tree, node: int) -> str:
    line = "the line keeps" if tree.evidence.line else "a line would keep"
    if tree.leaf_model.equation(node).slopes:
        return (
            f"Where there is no training data, the leaf's equation keeps its slope to its limits,"
            f" and {line} its own slope. Both are assumptions, which no training row can check."
        )
    return (
        f"Where there is no training data, the tree stays flat and {line} its slope. These are both"
        " assumptions: no training row shows which is right there, if either is."
    )
