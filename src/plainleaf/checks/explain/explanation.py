"""One prediction, explained: its path, its leaf, its room to move, and what supports it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from plainleaf.checks.explain.trace import Trace, Turn, for_audit, trace
from plainleaf.checks.support.audit import audit_table
from plainleaf.checks.support.verdicts import Support
from plainleaf.data.predictors import NEW_LEVEL, Kind
from plainleaf.data.tables import Table
from plainleaf.evidence.intervals import COVERAGE
from plainleaf.numbers import exact, percent, rounded
from plainleaf.phrases import in_words
from plainleaf.prediction import exposure_of
from plainleaf.summary import measures
from plainleaf.summary.node_table import value_digits
from plainleaf.tree.equations import unit_of
from plainleaf.tree.regions import Constraint
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import condition_text, cut_text, rule_text, side_text
from plainleaf.wording.document import Block, Grid, Heading, Paragraph
from plainleaf.wording.equation_text import equation_text, term_text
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
    value: float  # with exposure, the rate used
    exposure: float | None  # given only where the prediction is a total
    n: float
    weight: float
    mean: float
    rss: float
    deviance: float
    credibility: float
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


def explanation(tree: Tree, table: Table, rates: bool = False) -> Explanation:
    traced = trace(tree, table)
    record = _record(tree, table, traced, rates)
    blocks = [
        Paragraph(_headline(tree, record)),
        *_path_blocks(tree, record),
        *_leaf_blocks(tree, traced, record),
        *_room_blocks(tree, record),
        *_support_blocks(tree, record),
    ]
    return replace(record, blocks=blocks)


def _record(tree: Tree, table: Table, traced: Trace, rates: bool) -> Explanation:
    node, stats = traced.leaf, measures.node_stats(tree)
    number, n = int(tree.splits.leaf_number[node]), float(stats.n[node])
    exposure = exposure_of(tree, table, rates)
    audit = audit_table(*for_audit(tree, table, traced), rates).row(0, named=True)
    has_value = not math.isnan(tree.value[node])
    prediction = audit["prediction"] if has_value else math.nan
    support, reason = audit["support"], audit["reason"]
    if traced.not_given:
        names = in_words([written_name(tree.predictors[j].name) for j in traced.not_given])
        reason = f"Not given, so not checked: {names}. As for the rest: {reason}"
        support = support if Support(support).is_alarm else Support.UNKNOWN.value
    line, lower, upper = (
        math.nan if audit[name] is None else audit[name] for name in ("line", "lower", "upper")
    )
    return Explanation(
        prediction=prediction,
        leaf=number,
        rule=rule_text(traced.region, tree.predictors),
        value=prediction if tree.leaf_model.is_linear else float(tree.value[node]),
        exposure=None if exposure is None else float(exposure[0]),
        n=n if math.isnan(n) else int(n),
        weight=float(stats.weight[node]),
        mean=float(stats.mean[node]),
        rss=float(measures.leaf_rss(tree)[number - 1]),
        deviance=float(measures.leaf_deviances(tree)[number - 1]),
        credibility=float(measures.credibilities(tree)[node]),
        held=bool(measures.is_held(tree)[node]),
        equation=equation_text(tree, node) if tree.leaf_model.is_linear and has_value else None,
        start=float(tree.value[0]),
        steps=tuple(_step(tree, table, traced, turn) for turn in traced.turns),
        room=tuple(_room(tree, traced)),
        support=support,
        reason=reason,
        line=line,
        lower=lower,
        upper=upper,
        caution=_caution(tree, node) if support == Support.BEYOND_RANGE else None,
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
        return f"{cause}, so the row follows the heavier branch."
    if turn.to_heavier is False:
        return f"{cause}, so the row follows the branch that the rules give for that."
    return (
        f"{cause}, and no counts show which branch is heavier. The row follows the branch that"
        " the rules give for that, or else the left one. That is a convention, not evidence."
    )


def _room(tree: Tree, traced: Trace) -> Iterator[Room]:
    for j, (predictor, x) in enumerate(zip(tree.predictors, traced.x.tolist(), strict=True)):
        if predictor.has_levels or predictor.kind is Kind.BOOLEAN or math.isnan(x):
            continue
        side, unit = traced.region.get(j, Constraint()), unit_of(predictor)
        low, high = side.low, side.high
        condition = condition_text(predictor, Constraint(low, high, missing=False))
        is_cut = [math.isinf(end) or cut_text(predictor, end)[1] for end in (low, high)]
        low = low if is_cut[0] else math.nextafter(low, math.inf)
        high = high if is_cut[1] else math.nextafter(high, math.inf)
        ends = (low, high, not is_cut[0], is_cut[1], (x - low) / unit, (high - x) / unit)
        yield Room(predictor.name, predictor.text(x), condition, *ends)


def _caution(tree: Tree, node: int) -> str:
    line = "the line keeps" if tree.evidence.line else "a line would keep"
    if tree.leaf_model.equation(node).slopes:
        return (
            f"Beyond the data, the leaf's equation carries its slope on as far as its limits, and"
            f" {line} its own. A flat value and a slope are both assumptions there."
        )
    return (
        f"Beyond the data, the tree stays flat and {line} its slope. The flat value and the slope"
        " are both assumptions: no training row shows which holds there, if either does."
    )


def _figure(tree: Tree, value: float) -> str:
    return "" if math.isnan(value) else rounded(value, max(value_digits(tree), 6))


def _signed(tree: Tree, change: float) -> str:
    return f"+{_figure(tree, change)}" if change > 0 else _figure(tree, change)


def _headline(tree: Tree, record: Explanation) -> str:
    if math.isnan(record.prediction):
        return (
            f"The row reaches leaf {record.leaf}, which has no value, so there is no prediction."
            " State one in its rule (-> 5), or give data that reaches it."
        )
    words = f"Prediction: {written_name(tree.roles.target)} = {_figure(tree, record.prediction)}"
    name = written_name(tree.roles.exposure or "")
    if record.exposure is not None:
        words += f", a total: the rate {_figure(tree, record.value)} x {name}"
        words += f" {rounded(record.exposure, 6)}"
    elif tree.roles.exposure:
        words += f", a rate per unit of {name}"
    return f"{words} (leaf {record.leaf}; support: {record.support})."


def _path_blocks(tree: Tree, record: Explanation) -> list[Block]:
    if not record.steps:
        return [Heading("Path"), Paragraph("The tree has one leaf, so there is nothing to test.")]

    total = measures.node_stats(tree).n[0]
    rows = [["", "all rows", "", "", "" if math.isnan(total) else f"{total:,.0f}"]]
    rows[0] += [_figure(tree, record.start), ""]
    for step in record.steps:
        name = written_name(step.predictor)
        given = f"{name} is missing" if step.given == "missing" else f"{name} = {step.given}"
        answer = "fallback" if step.fallback else "yes" if step.branch == "left" else "no"
        n = "" if math.isnan(step.n) else f"{step.n:,}"
        figures = [n, _figure(tree, step.value), _signed(tree, step.change)]
        rows.append([str(step.node), step.test, given, f"{answer}: {step.branch}", *figures])
    value = "rate" if tree.roles.exposure else tree.leaf_model.value_name
    header = ["node", "test", "this row", "branch", "n", value, "change"]
    blocks: list[Block] = [Heading("Path"), Grid(header, rows, "rlllrrr")]
    notes = [f"Node {step.node}: {step.fallback}" for step in record.steps if step.fallback]
    blocks += [Paragraph(note) for note in notes]
    if any(math.isnan(step.change) for step in record.steps):
        blocks.append(Paragraph("A blank figure needs training rows that this tree does not have."))
    return blocks


def _leaf_blocks(tree: Tree, traced: Trace, record: Explanation) -> list[Block]:
    blocks: list[Block] = [Heading(f"Leaf {record.leaf}"), Paragraph(f"Rule: {record.rule}")]
    if record.n > 0:
        blocks.append(Paragraph(_leaf_figures(tree, record)))
    elif record.n == 0:
        blocks.append(Paragraph("No training row reached this leaf.", alert=True))
    else:
        blocks.append(Paragraph("Its n, mean and RSS are not known: that takes its training rows."))
    if record.held:
        blocks.append(Paragraph("The value is held: it was moved to keep the monotone rule."))
    if (equation := tree.leaf_model.equation(traced.leaf)).terms:
        rows = [[exact(equation.intercept), "", _figure(tree, equation.intercept)]]
        for term in equation.terms:
            x, predictor = float(traced.x[term.predictor]), tree.predictors[term.predictor]
            amount = _signed(tree, term.amount(x))
            rows.append([term_text(term, tree.predictors), predictor.text(x), amount])
        is_floored = record.prediction == equation.floor
        last = f"held at the floor of {exact(equation.floor)}" if is_floored else "sum"
        rows.append([last, "", _figure(tree, record.prediction)])
        blocks.append(Paragraph("The leaf predicts by its equation, not by its mean:"))
        blocks.append(Grid(["term", "this row", "adds"], rows, "lrr"))
    return blocks


def _leaf_figures(tree: Tree, record: Explanation) -> str:
    figures = {"n": f"{record.n:,}"}
    is_rate = tree.has_rates
    if is_rate:
        figures[tree.loss.sum_name] = rounded(record.weight * record.mean, 6)
        figures["exposure"] = rounded(record.weight, 6)
    elif tree.roles.weights:
        figures["weight"] = rounded(record.weight, 6)
    figures["raw rate" if is_rate else "mean"] = _figure(tree, record.mean)
    if tree.provenance.prior_weight:
        figures["credibility"] = rounded(record.credibility)
    if is_rate or (record.value != record.mean and not tree.leaf_model.is_linear):
        used = "stated value" if tree.provenance.origin == "typed" else "value used"
        figures["rate used" if is_rate else used] = _figure(tree, record.value)
    figures[f"training {tree.loss.total_name}"] = rounded(record.deviance, 6)
    return ", ".join(f"{name} = {text}" for name, text in figures.items())


def _room_blocks(tree: Tree, record: Explanation) -> list[Block]:
    kinds = {predictor.name: predictor.kind for predictor in tree.predictors}

    def distance(room: Room, amount: float, words: str) -> str:
        days = "" if kinds[room.predictor] is Kind.NUMERIC else " days"
        if math.isinf(amount):
            return "without limit"
        return f"{words} {rounded(amount, 6)}{days}" if amount else "not at all"

    bounded = [room for room in record.room if room.low > -math.inf or room.high < math.inf]
    rows = [
        [
            *(written_name(room.predictor), room.given, room.condition),
            distance(room, room.down, "up to" if room.low_is_inside else "less than"),
            distance(room, room.up, "up to" if room.high_is_inside else "less than"),
        ]
        for room in bounded
    ]
    blocks: list[Block] = []
    if rows:
        blocks.append(
            Grid(["input", "now", "same leaf while", "can fall", "can rise"], rows, "lrlll")
        )
    if free := [written_name(room.predictor) for room in record.room if room not in bounded]:
        blocks.append(Paragraph(f"No value of {in_words(free)} would change the leaf."))
    return [Heading("Room to move, the other inputs held fixed"), *blocks] if blocks else []


def _support_blocks(tree: Tree, record: Explanation) -> list[Block]:
    verdict = Paragraph(f"{record.support}: {record.reason}", Support(record.support).is_alarm)
    blocks: list[Block] = [Heading("Support"), verdict]
    if not math.isnan(record.lower):
        bounds = f"{_figure(tree, record.lower)} to {_figure(tree, record.upper)}"
        is_rate = tree.roles.exposure is not None and record.exposure is None
        unit = " for one unit of exposure" if is_rate else ""
        blocks.append(Paragraph(f"{percent(COVERAGE)} prediction interval{unit}: {bounds}."))
    if not math.isnan(record.line):
        words = f"The line ({tree.loss.line_name}) gives {_figure(tree, record.line)}."
        if not math.isnan(record.prediction):
            words += f" The tree gives {_figure(tree, record.prediction)}."
        blocks.append(Paragraph(words))
    return [*blocks, Paragraph(record.caution, alert=True)] if record.caution else blocks
