"""The worked solution: the arithmetic behind a tree, step by step."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace

from plainleaf.checks.worked.formulas import added, formula, number, result, term
from plainleaf.checks.worked.leaf_steps import LeafWriter
from plainleaf.checks.worked.records import Worked
from plainleaf.checks.worked.solution_record import worked_record
from plainleaf.checks.worked.working import ROWS_LISTED, Working
from plainleaf.data.dataset import Dataset
from plainleaf.errors import PlainleafWarning
from plainleaf.phrases import counted, in_words
from plainleaf.summary.size_text import pruning_grid, size_sentence
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Grid, Heading, Paragraph
from plainleaf.wording.notation import written_name

_LEAVES_WORKED = 12
_NODES_SHOWN = 40


def worked_solution(
    tree: Tree, rows: Dataset | None, node: int | None = None, constant: float | None = None
) -> Worked:
    work = Working(tree, rows)
    record = worked_record(work, node, constant)
    if record.is_other_data:
        warnings.warn(record.notices[-1], PlainleafWarning, stacklevel=3)
    writer = LeafWriter(tree, rows is not None)
    sections = {
        "The leaves": _leaves,
        "The totals": _totals,
        "The branches": _branches,
        f"Why the {writer.mean} is the best constant": _best_constant,
        f"The candidate cuts at node {record.node}": _candidates,
        "Against the greedy choice": _greedy,
        "Pruning": _pruning,
    }
    blocks: list[Block] = [Paragraph(_opening(work, record))]
    blocks += [Paragraph(notice, alert=True) for notice in record.notices]
    written = {title: list(section(record, writer)) for title, section in sections.items()}
    for step, title in enumerate(filter(written.get, written), start=1):
        blocks += [Heading(f"{step}. {title}"), *written[title]]
    return replace(record, blocks=blocks)


def _opening(work: Working, record: Worked) -> str:
    tree, leaves = work.tree, counted(record.n_leaves, "leaf", "leaves")
    words = f"Worked solution for {written_name(tree.roles.target)}: {leaves}"
    if work.rows is None:
        words += ", from the sums that the model keeps. Give the training data to see the rows and"
        words += " the candidate cuts."
    elif work.data is None:
        words += ", from the responses that the rules list."
    else:
        words += f", {counted(len(work.data), 'row')}."
    if work.rows is not None and len(work.rows) > ROWS_LISTED:
        words += f" With over {ROWS_LISTED} rows, the working starts from each leaf's sums."
    if exposure := tree.roles.exposure:
        name = written_name(exposure)
        words += f" Values are rates per unit of {name}; a prediction is a total, rate x {name}."
    exactness = "; fractions are exact" if work.in_fractions else ""
    return f"{words} Long decimals are rounded{exactness}."


def _shown(count: int, most: int, what: str) -> Iterator[Block]:
    if count > most:
        yield Paragraph(f"These are the first {most} of {count:,} {what}.")


def _leaves(record: Worked, writer: LeafWriter) -> Iterator[Block]:
    yield from writer.method()
    for leaf in record.leaves[:_LEAVES_WORKED]:
        yield from writer.blocks(leaf)
    yield from _shown(record.n_leaves, _LEAVES_WORKED, "leaves; the others go the same way")


def _totals(record: Worked, writer: LeafWriter) -> Iterator[Block]:
    yield writer.grid(record.leaves[:_NODES_SHOWN])
    yield from _shown(record.n_leaves, _NODES_SHOWN, "leaves")
    if math.isnan(record.n):
        yield Paragraph(f"The total {writer.fit} is unknown: it needs every leaf's responses.")
        return

    def sum_of(terms: list[str]) -> str:
        return added(terms if len(terms) == record.n_leaves else [*terms[:3], "..."])

    counts = sum_of([f"{leaf.n:,}" for leaf in record.leaves])
    fits = sum_of([term(leaf.rss_of_model) for leaf in record.leaves])
    yield Paragraph(f"Each row is in one leaf, so the counts add up, and so does the {writer.fit}:")
    yield formula(f"n = {counts} = {record.n:,}", f"{writer.fit} = {fits} = {result(record.rss)}")
    words = f"This {writer.fit} is the training fit, measured on the rows that set the values."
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
        f"Left unsplit, a branch would predict its own {writer.mean}. Its split lowers the {fit} to"
        f" the sum of its two sides', each taken about that side's {writer.mean}."
    )
    rows = [
        [
            *(str(own.node), own.test, f"{own.n:,}", number(own.mean, writer.digits)),
            *map(number, (own.rss, own.left_rss, own.right_rss, own.gain)),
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


def _candidates(record: Worked, writer: LeafWriter) -> Iterator[Block]:
    cuts, fit = record.candidates, writer.fit
    if not cuts:
        if writer.has_data:
            yield Paragraph("No predictor varies here, so there is no cut.")
        return
    words = "A number is cut between each pair of neighbouring values."
    if any(math.isnan(cut.cut) for cut in cuts):
        words += f" Levels are cut along their own order, or else their order by {writer.mean}."
    if len(cuts) < record.n_candidates:
        words += f" Of {record.n_candidates:,} candidates, these are the best, and the best on each"
        words += " leading predictor."
        cuts = tuple(sorted(cuts, key=lambda cut: (cut.verdict != "winner", cut.rss)))
    yield Paragraph(words)
    rows = [
        [
            *(cut.test, f"{cut.n_left:,}", f"{cut.n_right:,}"),
            *(number(mean, writer.digits) for mean in (cut.mean_left, cut.mean_right)),
            *map(number, (cut.rss_left, cut.rss_right, cut.rss)),
            cut.verdict,
        ]
        for cut in cuts
    ]
    mean = "rate" if writer.is_rate else "mean"
    sides = [f"{side} {name}" for name in ("n", mean, fit) for side in ("left", "right")]
    yield Grid(["goes left", *sides, fit, ""], rows, "lrrrrrrrl")
    yield Paragraph(" ".join(_outcome(record, writer)))


def _outcome(record: Worked, writer: LeafWriter) -> Iterator[str]:
    cuts, fit, tree = record.candidates, writer.fit, writer.tree
    winner = next((cut for cut in cuts if cut.verdict == "winner"), None)
    if winner is None:
        yield f"No allowed cut lowers the {fit}."
    else:
        rss, fall = result(winner.rss), number(winner.gain)
        yield f"The winner is {winner.test}, with {fit} {rss}: a fall of {fall}."
    if record.ties:
        tied = [cut.test for cut in cuts if cut.verdict == "tie"]
        names = in_words(tied) if len(tied) == record.ties else f"{record.ties:,} others"
        yield f"It ties with {names}. A tie goes to the predictor whose name sorts first, then to"
        yield "the lower cut."
    if any(cut.verdict == "not allowed" for cut in cuts):
        yield "A cut is not allowed if it breaks min_leaf, min_exposure or a monotone rule."
    if guarded := dict.fromkeys(written_name(cut.predictor) for cut in cuts if cut.is_handicapped):
        yield f"For its many levels, the fall on {in_words([*guarded])} counts only beyond chance."
    if winner and tree.splits.is_leaf[record.node - 1]:
        yield "This node is a leaf: the tree makes no cut here."
    elif tree.leaf_model.is_linear:
        yield "These figures are about the means, not about the leaves' equations."


def _greedy(record: Worked, writer: LeafWriter) -> Iterator[Block]:
    greedy, fit = record.greedy, writer.fit
    if greedy is None:
        return
    splits = record.n_leaves - 1
    words = f"Greedy growth takes the cut with the least {fit} at each node, and never looks ahead."
    if greedy.nodes_checked < splits:
        words += f" The top {greedy.nodes_checked} of this tree's {splits:,} splits were checked."
    if not greedy.differences:
        yield Paragraph(f"{words} On these predictors, it would part the rows in the same way.")
    else:
        yield Paragraph(f"{words} It would choose otherwise here:")
        rows = [
            [
                *(str(own.node), own.test, number(own.rss), own.greedy_test),
                *(number(own.greedy_rss), "a tie" if own.is_tie else number(own.excess)),
            ]
            for own in greedy.differences
        ]
        yield Grid(["node", "this tree", fit, "greedy", fit, "worse by"], rows, "rlrlrr")
    yield Paragraph(
        f"Grown greedily to depth {greedy.depth}, the tree would have"
        f" {counted(greedy.leaves, 'leaf', 'leaves')} and {fit} {result(greedy.rss)}. This one has"
        f" {record.n_leaves:,} and {fit} {result(record.rss)}."
    )


def _pruning(record: Worked, writer: LeafWriter) -> Iterator[Block]:
    tree, fit = writer.tree, writer.fit
    if record.pruning:
        words = f"At a charge of alpha a leaf, the best tree has the least {fit} + alpha × leaves."
        words += " As alpha rises, the branch that saves the least per extra leaf goes first."
        if (count := record.n_pruning_steps) > len(record.pruning):
            words += f" These are the last {len(record.pruning)} of {count:,} steps."
        yield Paragraph(words)
        rows = [
            [
                in_words([str(node) for node in step.nodes]),
                *map(number, (step.leaves, step.rss_before, step.rss, step.rss - step.rss_before)),
                *(number(step.leaves_before - step.leaves), result(step.alpha)),
            ]
            for step in record.pruning
        ]
        header = ["prune at node", "leaves left", f"{fit} before", "after", "rise", "leaves lost"]
        yield Grid([*header, "alpha = rise / lost"], rows, "rrrrrrr")
    pruning = tree.provenance.pruning
    if pruning and (pruning.cv_error is not None or pruning.rule == "alpha"):
        yield Paragraph(f"This tree was itself pruned from a larger one. {size_sentence(tree)}")
        yield pruning_grid(tree)
