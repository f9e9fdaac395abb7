"""One prediction in words: its path, its leaf, its room to move, and what supports it."""

import math
from dataclasses import replace

from plainleaf.checks.explain.explained_row import Explanation, Room, explained_row
from plainleaf.checks.explain.trace import Trace, trace
from plainleaf.checks.support.verdicts import Support
from plainleaf.data.predictors import Kind
from plainleaf.data.tables import Table
from plainleaf.evidence.intervals import COVERAGE
from plainleaf.numbers import exact, percent, rounded
from plainleaf.phrases import in_words
from plainleaf.summary import measures
from plainleaf.summary.node_table import leaf_name, node_figures, value_digits
from plainleaf.summary.value_steps import value_steps
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Grid, Heading, Paragraph
from plainleaf.wording.equation_text import term_text, value_text
from plainleaf.wording.model_kinds import words_for
from plainleaf.wording.notation import written_name
from plainleaf.wording.wrapping import wrapped_in_terminal

__all__ = ["Explanation", "explanation"]


def explanation(tree: Tree, table: Table, rates: bool = False) -> Explanation:
    traced = trace(tree, table)
    record = explained_row(tree, table, traced, rates)
    blocks = [
        Paragraph(_headline(tree, traced, record)),
        *_path_blocks(tree, traced, record),
        *_leaf_blocks(tree, traced, record),
        *_room_blocks(tree, record),
        *_support_blocks(tree, record),
    ]
    return replace(record, blocks=wrapped_in_terminal(blocks))


def _figure(tree: Tree, value: float) -> str:
    return "" if math.isnan(value) else rounded(value, max(value_digits(tree), 6))


def _signed(tree: Tree, change: float) -> str:
    return f"+{_figure(tree, change)}" if change > 0 else _figure(tree, change)


def _value(tree: Tree, node: int, value: float) -> str:
    """A value at a node: as it was typed, if it is the node's own, and as a correction if it is."""
    is_own = value == tree.value[node]
    text = value_text(tree, node, max(value_digits(tree), 6)) if is_own else _figure(tree, value)
    return words_for(tree).written(text)


def _headline(tree: Tree, traced: Trace, record: Explanation) -> str:
    leaf, words = leaf_name(tree, traced.leaf), words_for(tree)
    if math.isnan(record.prediction):
        return (
            f"The row reaches {leaf}, which has no value, so there is no prediction."
            " State one in its rule (-> 5), or give data that reaches it."
        )
    value = _value(tree, traced.leaf, record.value)
    prediction, how, exposure = value, "", written_name(tree.roles.exposure or "")
    if record.offset is not None:
        prediction, offset = _figure(tree, record.prediction), written_name(str(tree.roles.offset))
        formula = f"{offset} {words.written('correction')}"
        how = f", from {formula} = {_figure(tree, record.offset)} {value}"
        if record.is_rate:
            how += f", divided by {exposure}"
    elif record.exposure is not None:
        prediction = _figure(tree, record.prediction)
        how = f", a total: {words.value} x {exposure} = {value} x {rounded(record.exposure, 6)}"
    elif record.is_rate:
        how = " per claim" if words.kind == "severity" else f" per unit of {exposure}"
    target = written_name(tree.roles.target)
    return (
        f"Prediction: {target} = {prediction}{how}. The row reaches {leaf}, and its support is"
        f" {record.support}."
    )


def _path_blocks(tree: Tree, traced: Trace, record: Explanation) -> list[Block]:
    if not record.steps:
        return [Heading("Path"), Paragraph("The tree has one leaf, so there is nothing to test.")]

    def count(n: float) -> str:
        return "" if math.isnan(n) else f"{n:,.0f}"

    everyone = count(measures.node_stats(tree).n[0])
    rows = [["", "all rows", "", "", everyone, _value(tree, 0, record.start), ""]]
    for turn, step in zip(traced.turns, record.steps, strict=True):
        name = written_name(step.predictor)
        given = f"{name} is missing" if step.given == "missing" else f"{name} = {step.given}"
        answer = "no answer" if step.fallback else "yes" if step.branch == "left" else "no"
        figures = [count(step.n), _value(tree, turn.child, step.value), _signed(tree, step.change)]
        rows.append([str(step.node), step.test, given, f"{answer}: {step.branch}", *figures])
    value = tree.leaf_model.value_name if tree.leaf_model.is_linear else words_for(tree).value
    header = ["node", "test", "this row", "branch", "n", value, "change"]
    blocks: list[Block] = [Heading("Path"), Grid(header, rows, "rlllrrr")]
    notes = [f"Node {step.node}: {step.fallback}" for step in record.steps if step.fallback]
    blocks += [Paragraph(note) for note in notes]
    if tree.provenance.factors is None and any(math.isnan(step.change) for step in record.steps):
        blocks.append(Paragraph("Some figures are blank, as this tree has no training rows there."))
    return blocks


def _leaf_blocks(tree: Tree, traced: Trace, record: Explanation) -> list[Block]:
    name = leaf_name(tree, traced.leaf)
    blocks: list[Block] = [Heading("L" + name[1:]), Paragraph(f"Rule: {record.rule}")]
    if record.n > 0:
        blocks.append(Paragraph(_leaf_figures(tree, traced.leaf, record)))
    elif record.n == 0:
        blocks.append(Paragraph("No training row reached this leaf.", alert=True))
    elif tree.provenance.factors is None:
        blocks.append(Paragraph("Its n, mean and RSS are not known without its training rows."))
    blocks += map(Paragraph, value_steps(tree, traced.leaf))
    if (equation := tree.leaf_model.equation(traced.leaf)).terms:
        rows = [[exact(equation.intercept), "", _figure(tree, equation.intercept)]]
        for term in equation.terms:
            x, predictor = float(traced.x[term.predictor]), tree.predictors[term.predictor]
            amount = _signed(tree, term.amount(x))
            rows.append([term_text(term, tree.predictors), predictor.text(x), amount])
        is_floored = record.value == equation.floor
        last = f"sum, raised to its lower limit of {exact(equation.floor)}" if is_floored else "sum"
        rows.append([last, "", _figure(tree, record.value)])
        blocks.append(Paragraph("The leaf predicts by its equation, not by its mean:"))
        blocks.append(Grid(["term", "this row", "adds"], rows, "lrr"))
    return blocks


def _leaf_figures(tree: Tree, node: int, record: Explanation) -> str:
    figures = {name: cells[0] for name, cells in node_figures(tree, [node], 6).items() if cells[0]}
    if figures.pop(tree.loss.total_name, None):  # under an equation, that one is about the mean
        figures[f"training {tree.loss.total_name}"] = rounded(record.deviance, 6)
    return ", ".join(f"{name} = {text}" for name, text in figures.items())


def _room_blocks(tree: Tree, record: Explanation) -> list[Block]:
    kinds = {predictor.name: predictor.kind for predictor in tree.predictors}

    def distance(room: Room, amount: float, side: str) -> str:
        if math.isinf(amount):
            return "none"
        days = "" if kinds[room.predictor] is Kind.NUMERIC else " days"
        return f"{rounded(amount, 6)}{days} {side}" if amount else "at this value"

    bounded = [room for room in record.room if room.low > -math.inf or room.high < math.inf]
    rows = [
        [
            *(written_name(room.predictor), room.given, room.condition),
            *(distance(room, room.down, "lower"), distance(room, room.up, "higher")),
        ]
        for room in bounded
    ]
    header = ["input", "now", "stays in this leaf while", "cut below", "cut above"]
    blocks: list[Block] = [Grid(header, rows, "lrlll")] if rows else []
    if free := [written_name(room.predictor) for room in record.room if room not in bounded]:
        blocks.append(Paragraph(f"The leaf stays the same for any value of {in_words(free)}."))
    return (
        [Heading("How far one input can move before the leaf changes"), *blocks] if blocks else []
    )


def _support_blocks(tree: Tree, record: Explanation) -> list[Block]:
    verdict = Paragraph(f"{record.support}: {record.reason}", Support(record.support).is_alarm)
    blocks: list[Block] = [Heading("Support"), verdict]
    if not math.isnan(record.lower):
        bounds = f"{_figure(tree, record.lower)} to {_figure(tree, record.upper)}"
        one = "claim" if words_for(tree).kind == "severity" else "unit of exposure"
        unit = f" for one {one}" if record.is_rate else ""
        blocks.append(Paragraph(f"{percent(COVERAGE)} prediction interval{unit}: {bounds}."))
    if not math.isnan(record.line):
        words = f"The line ({tree.loss.line_name}) gives {_figure(tree, record.line)}."
        if not math.isnan(record.prediction):
            words += f" The tree gives {_figure(tree, record.prediction)}."
        blocks.append(Paragraph(words))
    return [*blocks, Paragraph(record.caution, alert=True)] if record.caution else blocks
