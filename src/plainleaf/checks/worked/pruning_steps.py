"""The worked solution's last step: pruning."""

from collections.abc import Iterator

from plainleaf.checks.worked.formulas import number, result
from plainleaf.checks.worked.leaf_steps import LeafWriter
from plainleaf.checks.worked.records import Worked
from plainleaf.phrases import counted, in_words
from plainleaf.summary.size_text import pruning_grid, size_sentence
from plainleaf.wording.document import Block, Grid, Paragraph

_TESTS_NAMED = 7


def pruning_blocks(record: Worked, writer: LeafWriter) -> Iterator[Block]:
    if record.pruning or record.subtrees:
        yield Paragraph(
            f"Pruning charges alpha for each leaf. A tree's cost is its {writer.fit} + alpha ×"
            " leaves, and the cheapest tree wins. To prune at a node is to make it a leaf."
        )
    if 0 < len(record.branches) <= _TESTS_NAMED and record.pruning:
        tests = [f"node {own.node} tests {own.test}" for own in record.branches]
        yield Paragraph(f"In this tree, {in_words(tests, _TESTS_NAMED)}.")
    if record.pruning:
        yield from _steps(record, writer.fit)
    if record.subtrees:
        yield from _costs(record, writer.fit)
    else:
        yield from _how_it_was_sized(writer)


def _steps(record: Worked, fit: str) -> Iterator[Block]:
    words = (
        f"As alpha rises, branches are pruned one by one: first the one that adds the least {fit}"
        " for each leaf lost. A step is worth taking once alpha reaches the last column."
    )
    if record.n_pruning_steps > len(record.pruning):
        words += f" These are the last {len(record.pruning)} of {record.n_pruning_steps:,} steps."
    yield Paragraph(words)
    rows = [
        [
            in_words([str(node) for node in step.nodes]),
            f"{step.leaves:,}",
            *(number(float(rss)) for rss in (step.rss_before, step.rss)),
            result(step.rss - step.rss_before),
            f"{step.leaves_before - step.leaves:,}",
            result(step.alpha),
        ]
        for step in record.pruning
    ]
    header = ["prune at node", "leaves left", f"{fit} before", "after", "rise", "leaves lost"]
    yield Grid([*header, "alpha = rise / lost"], rows, "rrrrrrr")


def _costs(record: Worked, fit: str) -> Iterator[Block]:
    """Each subtree's cost at the alpha that was asked about."""
    assert record.alpha is not None
    which = "every way to prune this tree"
    if not record.lists_every_subtree:
        which = "the cheapest tree, and the sizes near it that are the cheapest at other alphas"
    yield Paragraph(f"With alpha = {number(record.alpha)}, here is {which}:")
    rows = [
        [
            in_words([str(node) for node in own.nodes]) or "none",
            *map(result, (own.leaves, own.rss, record.alpha * own.leaves, own.cost)),
            own.verdict,
        ]
        for own in record.subtrees
    ]
    yield Grid(["prune at node", "leaves", fit, "alpha × leaves", "cost", ""], rows, "rrrrrl")
    best = next(own for own in record.subtrees if own.verdict == "winner")
    size = counted(best.leaves, "leaf", "leaves")
    words = f"The winner has {size}, and costs {result(best.cost)}."
    if any(own.verdict == "tie" for own in record.subtrees):
        words += " A tie goes to the smaller tree."
    yield Paragraph(words)


def _how_it_was_sized(writer: LeafWriter) -> Iterator[Block]:
    tree, fit = writer.tree, writer.fit
    pruning = tree.provenance.pruning
    if pruning is None or (pruning.chosen == len(pruning.leaves) - 1 and pruning.cv_error is None):
        return
    yield Paragraph(f"This tree was chosen from the sizes below. {size_sentence(tree)}")
    yield pruning_grid(tree)
    words = f"cp is alpha divided by the root's {fit}, and rel_error is the training {fit} divided"
    words += " by the root's."
    if pruning.cv_error is not None:
        words += " cv_error is the same for held-out rows, and cv_se is its standard error."
    if pruning.rule == "paired":
        words += (
            " To see if a size is clearly worse than the best, the two are compared on each"
            " held-out row. Noise that they share then cancels, so cv_se does not decide it."
        )
    yield Paragraph(words)
