"""The report's table of leaves, and their equations."""

from collections.abc import Iterator

import numpy as np

from plainleaf.numbers import rounded
from plainleaf.phrases import in_words
from plainleaf.report.parts import MOST_LINES
from plainleaf.summary import measures, printed
from plainleaf.summary.node_labels import typeset
from plainleaf.summary.node_table import node_figures
from plainleaf.summary.value_steps import adjustment_sentences
from plainleaf.tree.regions import region_of
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import rule_text
from plainleaf.wording.document import Block, Grid, Heading, Paragraph
from plainleaf.wording.equation_text import equation_blocks, equation_text

_LARGEST_LISTED = 100  # of a tree whose leaves do not all fit in a table
_EQUATIONS_IN_FULL = 24


def extreme_leaves(tree: Tree) -> dict[str, int]:
    """The nodes of the highest and the lowest leaf."""
    leaves = tree.splits.leaves[~np.isnan(tree.value[tree.splits.leaves])]
    values = tree.value[leaves]
    if not len(leaves) or values.min() == values.max():
        return {}
    return {"highest": int(leaves[values.argmax()]), "lowest": int(leaves[values.argmin()])}


def leaf_rule(tree: Tree, node: int, brief: bool = False) -> str:
    return typeset(rule_text(region_of(tree.splits, tree.predictors, node), tree.predictors, brief))


def leaf_blocks(tree: Tree) -> Iterator[Block]:
    nodes = tree.splits.leaves.tolist()
    if tree.n_leaves > MOST_LINES:
        by_size = np.argsort(-measures.node_stats(tree).n[nodes], kind="stable")
        largest = tree.splits.leaves[by_size[:_LARGEST_LISTED]].tolist()
        nodes = sorted({*largest, *extreme_leaves(tree).values()})
        yield Paragraph(
            f"Of the {tree.n_leaves:,} leaves, this table lists the {_LARGEST_LISTED} with the most"
            " rows, the highest and the lowest. Look up any other under Find a leaf, or list them"
            " all with model.leaves() or plainleaf export."
        )
    yield _leaf_grid(tree, nodes)
    yield from map(Paragraph, adjustment_sentences(tree))
    is_held = measures.is_held(tree)
    if held := [f"leaf {tree.splits.leaf_number[node]}" for node in nodes if is_held[node]]:
        yield Paragraph(f"To keep the monotone rule, the value was moved in {in_words(held, 50)}.")
    if tree.n_leaves > 1:
        yield Paragraph(_about_unseen_values(tree))
    yield from map(Paragraph, printed.tie_sentences(tree))
    if tree.leaf_model.is_linear:
        yield from _equation_blocks(tree, nodes)


def _leaf_grid(tree: Tree, nodes: list[int]) -> Grid:
    numbers = tree.splits.leaf_number[nodes]
    figures = {name: [own[node] for node in nodes] for name, own in node_figures(tree).items()}
    if tree.leaf_model.used and "RSS" in figures:  # about the equation, not about the mean
        figures["RSS"] = [rounded(rss) for rss in measures.leaf_deviances(tree)[numbers - 1]]
    figures = {name: column for name, column in figures.items() if any(column)}
    rules = [leaf_rule(tree, node) for node in nodes]
    rows = list(zip(map(str, numbers), rules, *figures.values(), strict=True))
    return Grid(["leaf", "rule", *figures], rows, "rl" + "r" * len(figures))


def _about_unseen_values(tree: Tree) -> str:
    if tree.provenance.origin == "typed":
        return (
            "Where the rules do not say what to do with a missing value or a level, the case goes"
            " the way that most training rows went, or takes the first branch if that is not known."
        )
    return (
        "If a split never met a missing value or a certain level in training, a case that has one"
        " goes the way that most training rows went (by weight, where there are weights)."
    )


def _equation_blocks(tree: Tree, nodes: list[int]) -> Iterator[Block]:
    yield Heading("Equations")
    if tree.n_leaves <= _EQUATIONS_IN_FULL:
        yield from equation_blocks(tree)
    else:
        rows = [[str(tree.splits.leaf_number[node]), equation_text(tree, node)] for node in nodes]
        yield Grid(["leaf", "the equation that it predicts with"], rows, "rl")
