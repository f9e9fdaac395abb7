"""The worked solution: the arithmetic behind a tree, step by step."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from plainleaf.checks.worked.cut_steps import candidate_blocks, greedy_blocks
from plainleaf.checks.worked.formulas import added, formula, number, result, term
from plainleaf.checks.worked.leaf_steps import LeafWriter
from plainleaf.checks.worked.pruning_steps import pruning_blocks
from plainleaf.checks.worked.records import Worked
from plainleaf.checks.worked.solution_record import checked_parts, worked_record
from plainleaf.checks.worked.working import ROWS_LISTED, Working
from plainleaf.data.dataset import Dataset
from plainleaf.errors import PlainleafWarning
from plainleaf.phrases import counted, in_words
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Grid, Heading, Paragraph
from plainleaf.wording.model_kinds import words_for
from plainleaf.wording.notation import written_name
from plainleaf.wording.wrapping import wrapped_in_terminal

_LEAVES_WORKED = 12
_NODES_SHOWN = 40


def worked_solution(
    tree: Tree,
    rows: Dataset | None,
    node: int | None = None,
    constant: float | None = None,
    alpha: float | None = None,
    part: str | Sequence[str] | None = None,
) -> Worked:
    work, parts = Working(tree, rows), checked_parts(part)
    record = worked_record(work, node, constant, alpha, parts)
    if record.is_other_data:
        warnings.warn(record.notices[-1], PlainleafWarning, stacklevel=3)
    writer = LeafWriter(tree, rows is not None)
    steps = {
        "leaves": ("The leaves", _leaves),
        "totals": ("The totals", _totals),
        "branches": ("The branches", _branches),
        "constant": (f"Why the {writer.mean} is the best constant", _best_constant),
        "cuts": (f"The candidate cuts at node {record.node}", candidate_blocks),
        "greedy": ("Against the greedy choice", greedy_blocks),
        "pruning": ("Pruning", pruning_blocks),
    }
    blocks: list[Block] = [Paragraph(_opening(work, record, is_whole=part is None))]
    blocks += [Paragraph(notice, alert=True) for notice in record.notices]
    if tree.provenance.origin == "typed" and rows is not None and {"cuts", "greedy"} & set(parts):
        blocks += [Paragraph(own, alert=True) for own in _untried_columns(tree)]
    numbers = count(1)
    for name in parts:
        title, step = steps[name]
        written = list(step(record, writer))
        if written and len(parts) > 1:
            blocks += [Heading(f"{next(numbers)}. {title}"), *written]
        elif part is not None:
            blocks += [Heading(title), *(written or [Paragraph(_why_empty(work, name))])]
    return replace(record, blocks=wrapped_in_terminal(blocks))


def _untried_columns(tree: Tree) -> Iterator[str]:
    if untried := [written_name(name) for name in tree.provenance.left_out_columns]:
        names = [*(written_name(own.name) for own in tree.predictors), *untried[:6]]
        yield (
            f"Cuts on {in_words(untried)} are not tried, because the rules do not name them. To try"
            f" them, add this line to the rules: predictors: {', '.join(names)}"
        )


def _opening(work: Working, record: Worked, is_whole: bool) -> str:
    tree, leaves = work.tree, counted(record.n_leaves, "leaf", "leaves")
    words = f"Worked solution for {written_name(tree.roles.target)}: {leaves}"
    if work.rows is None:
        words += ", from the totals that the model keeps."
        if is_whole:
            words += " Give the training data to see the rows and the candidate cuts."
    elif work.data is None:
        words += ", from the responses that the rules list."
    else:
        words += f", {counted(len(work.data), 'row')}."
    if meaning := words_for(tree).meaning:
        words += f" {meaning}"
    exactness = "; fractions are exact" if work.in_fractions else ""
    return f"{words} Long decimals are rounded{exactness}."


def _why_empty(work: Working, part: str) -> str:
    """For a part that was asked for by name."""
    if work.tree.n_leaves == 1:
        return "The tree is a single leaf, so it has no split."
    if part == "greedy" and work.data is not None:
        return "This tree was itself grown greedily, so there is nothing to compare."
    if part == "pruning" and work.tree.leaf_model.is_linear:
        return "The steps cannot be shown for linear leaves, because branches have no equations."
    return "This part needs the training rows. Give the data."


def _shown(total: int, most: int, what: str) -> Iterator[Block]:
    if total > most:
        yield Paragraph(f"These are the first {most} of {total:,} {what}.")


def _leaves(record: Worked, writer: LeafWriter) -> Iterator[Block]:
    yield from writer.method()
    if writer.has_data and record.n > ROWS_LISTED:
        yield Paragraph(f"There are over {ROWS_LISTED} rows, so they are not listed one by one.")
    for leaf in record.leaves[:_LEAVES_WORKED]:
        yield from writer.blocks(leaf)
    yield from _shown(record.n_leaves, _LEAVES_WORKED, "leaves; the others go the same way")


def _totals(record: Worked, writer: LeafWriter) -> Iterator[Block]:
    yield writer.grid(record.leaves[:_NODES_SHOWN])
    yield from _shown(record.n_leaves, _NODES_SHOWN, "leaves")
    if math.isnan(record.rss) or not record.n > 0:
        yield Paragraph(f"The total {writer.fit} is unknown: it needs the figures of every leaf.")
        return

    def sum_of(terms: list[str]) -> str:
        return added(terms if len(terms) == record.n_leaves else [*terms[:3], "..."])

    counts = sum_of([f"{leaf.n:,}" for leaf in record.leaves])
    fits = sum_of([term(leaf.rss_of_model) for leaf in record.leaves])
    yield Paragraph(f"Each row is in one leaf, so the counts add up, and so does the {writer.fit}:")
    lines = [f"n = {counts} = {record.n:,}", f"{writer.fit} = {fits} = {result(record.rss)}"]
    if writer.tree.loss.is_squared and not writer.is_weighted:
        mse = record.rss / record.n
        rss = f"({term(record.rss)})" if "/" in term(record.rss) else term(record.rss)
        lines.append(f"MSE = RSS / n = {rss} / {record.n:,} = {result(mse)}")
        lines.append(f"RMSE = square root of MSE = {number(math.sqrt(mse))}")
    yield formula(*lines)
    words = f"This {writer.fit} is measured on the training rows, which the tree has already seen."
    words = f"This {writer.fit} is for the rows given." if record.is_other_data else words
    if record.cv_rss is not None:
        words += f" The cross-validated {writer.fit}, from rows held out of the fit, is"
        words += f" {number(record.cv_rss)}. That is the better guide to new data."
    else:
        words += " There is no cross-validated error for this tree, and even a perfect fit says"
        words += " nothing about new data."
    yield Paragraph(words)


def _branches(record: Worked, writer: LeafWriter) -> Iterator[Block]:
    branches, fit = [own for own in record.branches if own.n > 0], writer.fit
    if not branches:
        return
    yield Paragraph(
        f"Without its split, a node would predict one {writer.mean} for all its rows. With it, each"
        f" side has its own. The fall is the node's {fit}, less the left and the right {fit}."
    )
    rows = [
        [
            *(str(own.node), own.test, f"{own.n:,}", number(float(own.mean), writer.digits)),
            *(number(float(rss)) for rss in (own.rss, own.left_rss, own.right_rss)),
            result(own.gain),
        ]
        for own in branches[:_NODES_SHOWN]
    ]
    header = ["node", "test", "n", writer.mean, fit, f"left {fit}", f"right {fit}", "fall"]
    yield Grid(header, rows, "rlrrrrrr")
    yield from _shown(record.n_leaves - 1, _NODES_SHOWN, "branches")


def _best_constant(record: Worked, writer: LeafWriter) -> Iterator[Block]:
    fit, mean, weight = writer.fit, writer.mean, writer.weight
    if writer.tree.loss.is_squared:
        deviations = "weighted deviations" if writer.is_weighted else "deviations"
        yield Paragraph(
            "Suppose that a leaf predicted some other constant a. Write each y - a as (y - mean) +"
            f" (mean - a), square it, and add up. The {deviations}"
            " from the mean add up to 0, so the cross term drops out:"
        )
        yield formula(f"RSS(a) = RSS + {weight} × (a - mean)^2")
    else:
        yield Paragraph("If a leaf predicted some other constant a, its deviance would be:")
        yield formula(f"deviance(a) = deviance + {weight} × d({mean}, a)")
    a = number(record.constant, writer.digits)
    yield Paragraph(f"The last term is 0 at the {mean}, and above 0 anywhere else. With a = {a}:")
    lines = [
        f"{fit} of leaf {leaf.leaf} = {writer.identity(leaf, record.constant)}"
        f" = {result(leaf.rss_at_constant)}"
        for leaf in record.leaves
        if leaf.n > 0
    ]
    yield formula(*lines[:_LEAVES_WORKED])
