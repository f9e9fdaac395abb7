"""The worked solution's steps on choosing a split: the candidate cuts, and the greedy choice."""

import math
from collections.abc import Iterator

from plainleaf.checks.worked.formulas import number, result
from plainleaf.checks.worked.leaf_steps import LeafWriter
from plainleaf.checks.worked.records import Worked
from plainleaf.numbers import exact
from plainleaf.phrases import counted, in_words
from plainleaf.wording.document import Block, Grid, Paragraph
from plainleaf.wording.notation import written_name


def candidate_blocks(record: Worked, writer: LeafWriter) -> Iterator[Block]:
    cuts, fit = record.candidates, writer.fit
    if not cuts:
        if writer.has_data:
            yield Paragraph("No predictor varies here, so there is no cut.")
        return
    yield Paragraph(" ".join(_method(record, writer)))
    if len(cuts) < record.n_candidates:
        cuts = tuple(sorted(cuts, key=lambda cut: (cut.verdict != "winner", cut.rss)))
    rows = [
        [
            *(cut.test, f"{cut.n_left:,}", f"{cut.n_right:,}"),
            *(number(float(mean), writer.digits) for mean in (cut.mean_left, cut.mean_right)),
            *(number(float(rss)) for rss in (cut.rss_left, cut.rss_right, cut.rss)),
            cut.verdict,
        ]
        for cut in cuts
    ]
    mean = writer.mean.removeprefix("raw ")
    sides = [f"{side} {name}" for name in ("n", mean, fit) for side in ("left", "right")]
    yield Grid(["goes left", *sides, fit, ""], rows, "lrrrrrrrl")
    yield Paragraph(" ".join(_outcome(record, writer)))


def _method(record: Worked, writer: LeafWriter) -> Iterator[str]:
    has_levels = [math.isnan(cut.cut) for cut in record.candidates]
    if not all(has_levels):
        yield "A numeric predictor can be cut between any two neighbouring values."
    if any(has_levels):
        yield f"Levels are sorted by their {writer.mean}, unless they have an order of their own,"
        yield "and can be cut between neighbours."
    yield f"The best cut has the lowest {writer.fit}, added over its two sides."
    if len(record.candidates) < record.n_candidates:
        yield f"All {record.n_candidates:,} cuts were tried. Listed here are the best of all, and"
        yield "the best for each of the leading predictors."


def _outcome(record: Worked, writer: LeafWriter) -> Iterator[str]:
    cuts, fit, tree = record.candidates, writer.fit, writer.tree
    winner = next((cut for cut in cuts if cut.verdict == "winner"), None)
    if winner is None:
        yield f"No allowed cut lowers the {fit}."
    else:
        yield f"The winner is {winner.test}, with {fit} {result(winner.rss)}."
        yield f"That is {result(winner.gain)} less than without a cut."
    if record.ties:
        tied = [cut.test for cut in cuts if cut.verdict == "tie"]
        names = in_words(tied) if len(tied) == record.ties else f"{record.ties:,} others"
        yield f"It ties with {names}. A tie goes to the predictor whose name sorts first, then to"
        yield "the lower cut."
    is_held_back = record.node - 1 in tree.provenance.held_back
    if is_held_back or any(cut.verdict == "not allowed" for cut in cuts):
        yield f"A cut is not allowed if it {_limits(record, writer)}."
    if is_held_back:
        yield f"That ruled out a cut with a lower {fit} here."
    if guarded := dict.fromkeys(written_name(cut.predictor) for cut in cuts if cut.is_handicapped):
        yield f"A predictor with many levels ({in_words([*guarded])}) lowers the {fit} by luck"
        yield "alone, so that much is taken off its gain before the cuts are compared."
    if winner and tree.splits.is_leaf[record.node - 1]:
        yield "This node is a leaf, so the tree itself makes no cut here."
    elif tree.leaf_model.is_linear:
        yield "These figures are measured from the means, not from the leaves' equations."


def _limits(record: Worked, writer: LeafWriter) -> str:
    options, limits = writer.tree.provenance.options, []
    assert options
    if (rows := options.smallest_leaf(int(record.n))) > 1:
        limits.append(f"leaves fewer than {rows:,} rows on a side (min_leaf)")
    if options.min_exposure:
        limits.append(f"leaves an exposure under {exact(options.min_exposure)} (min_exposure)")
    if options.monotone:
        limits.append("breaks a monotone rule")
    return ", or ".join(limits)


def greedy_blocks(record: Worked, writer: LeafWriter) -> Iterator[Block]:
    greedy, fit = record.greedy, writer.fit
    if greedy is None:
        return
    splits = record.n_leaves - 1
    words = (
        f"Greedy growth takes the cut with the lowest {fit} at each node, and never looks ahead."
    )
    if greedy.nodes_checked < splits:
        words += f" The top {greedy.nodes_checked} of this tree's {splits:,} splits were checked."
    if not greedy.differences:
        yield Paragraph(
            f"{words} With these predictors, it would split the rows as this tree does."
        )
    else:
        yield Paragraph(f"{words} It would choose another cut here:")
        rows = [
            [
                *(str(own.node), own.test, result(own.rss), own.greedy_test),
                *(result(own.greedy_rss), "a tie" if own.is_tie else result(own.excess)),
            ]
            for own in greedy.differences
        ]
        yield Grid(["node", "this tree", fit, "greedy", fit, "worse by"], rows, "rlrlrr")
    yield Paragraph(
        f"Grown greedily to depth {greedy.depth}, the tree would have"
        f" {counted(greedy.leaves, 'leaf', 'leaves')} and {fit} {result(greedy.rss)}. This one has"
        f" {record.n_leaves:,} leaves and {fit} {result(record.rss)}."
    )
