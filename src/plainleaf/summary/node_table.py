"""The tree as a printed table, with a line for each node."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.numbers import digits_to_tell_apart, rounded
from plainleaf.phrases import in_words
from plainleaf.summary import measures
from plainleaf.tree.regions import region_of
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import rule_text, side_text
from plainleaf.wording.document import Block, Grid, Paragraph
from plainleaf.wording.equation_text import equation_blocks, equation_text, value_text
from plainleaf.wording.model_kinds import words_for

_DEEPEST_INDENT = 24
_MOST_LEAVES = 40  # a larger tree prints only its top
_TOP_LINES = 41
_MOST_LEVELS = 60  # a split of more levels lists only the first few


def value_digits(tree: Tree) -> int:
    """Enough significant figures to tell the tree's values apart."""
    known = tree.value[~np.isnan(tree.value)]
    return digits_to_tell_apart(float(known.min()), float(known.max())) if len(known) else 4


def leaf_name(tree: Tree, node: int) -> str:
    """`leaf 2`, or with its label, `leaf 2 (R2)`."""
    number, labels = tree.splits.leaf_number[node], tree.provenance.leaf_labels
    label = labels[number - 1] if labels else ""
    return f"leaf {number} ({label})" if label else f"leaf {number}"


def shown_nodes(tree: Tree, top: int = 0, full: bool = False) -> list[int]:
    """The nodes of the branch at `top`. Of a large one, as many whole levels as fit a screen."""
    nodes = np.arange(top, tree.splits.end[top])
    if not full and len(nodes) >= 2 * _MOST_LEAVES:
        depth = tree.splits.depth[nodes]
        nodes = nodes[depth < (np.bincount(depth).cumsum() <= _TOP_LINES).sum()]
    return [int(node) for node in nodes]


def tree_blocks(tree: Tree, top: int = 0, full: bool = False) -> list[Block]:
    """The branch at `top` and the notes on it. Unless `full`, what is long is cut short."""
    splits, nodes = tree.splits, shown_nodes(tree, top, full)
    is_folded = len(nodes) < splits.end[top] - top
    figures, held, shown = node_figures(tree, nodes), measures.is_held(tree), set(nodes)

    def condition(node: int) -> str:
        if node == top:
            region = region_of(splits, tree.predictors, top)
            return rule_text(region, tree.predictors, not full) if top else "all rows"
        parent, depth = int(splits.parent[node]), int(splits.depth[node] - splits.depth[top])
        indent = "  " * min(depth, _DEEPEST_INDENT)
        if depth > _DEEPEST_INDENT:
            indent += f"(depth {depth}) "
        split = splits.at(parent)
        brief = not full and (is_folded or len(split.levels) > _MOST_LEVELS)
        return indent + side_text(split, node == parent + 1, tree.predictors, brief)

    def ending(node: int) -> str:
        if splits.is_leaf[node]:
            return leaf_name(tree, node) + (" (held)" if held[node] else "")
        first, last = splits.leaf_number[[node, splits.end[node] - 1]]
        return "" if node + 1 in shown else f"leaves {first}-{last}"

    numbers = [str(node + 1) for node in nodes]
    cells = zip(numbers, map(condition, nodes), *figures.values(), map(ending, nodes), strict=True)
    words = words_for(tree)
    spare = [tree.loss.total_name, "credibility", words.weight, words.total or words.weight]
    if words.used in figures:
        spare.insert(2, words.raw)
    header, align = ["node", "condition", *figures, ""], "rl" + "r" * len(figures) + "l"
    notes = "\n".join(_notes(tree, nodes, is_folded))
    return [
        Grid(header, list(cells), align, list(dict.fromkeys(spare))),
        *([Paragraph(notes)] if notes else []),
        *_equations(tree, nodes),
    ]


def _notes(tree: Tree, nodes: list[int], is_folded: bool) -> Iterator[str]:
    splits = tree.splits
    if is_folded:
        leaves = (splits.end[nodes[0]] - nodes[0] + 1) // 2
        yield f"Only the top is shown, as there are {leaves:,} leaves."
    if measures.is_held(tree)[nodes][splits.is_leaf[nodes]].any():
        yield "(held) marks a value that was moved to keep the monotone rule."
    children = [node for node in nodes[1:] if _takes_the_uncovered(tree, node)]
    if children:
        weight = measures.node_stats(tree).weight
        usual = splits.falling_back_to_heavier(weight).fallback_left
        branch = "first" if math.isnan(weight[0]) else "larger"
        what = "a missing value or a level" if splits.tests_levels else "a missing value"
        opening = f"If a test does not say where {what} goes,"
        if tree.provenance.factors:
            yield f"{opening} it goes as it does in the frequency or the severity tree."
            return
        yield f"{opening} it takes the {branch} branch."
        is_unusual = (usual != splits.fallback_left)[splits.parent]
        if unusual := [f"node {node + 1}" for node in children if is_unusual[node]]:
            opening = "The exception" if len(unusual) == 1 else "The exceptions"
            yield f"{opening}: it goes to {in_words(unusual, most=len(unusual))}."


def _takes_the_uncovered(tree: Tree, child: int) -> bool:
    splits, parent = tree.splits, tree.splits.parent[child]
    leaves_open = not splits.missing_seen[parent] or math.isnan(splits.cut[parent])
    return leaves_open and bool(splits.fallback_left[parent] == (child == parent + 1))


def _equations(tree: Tree, nodes: list[int]) -> list[Block]:
    if not tree.leaf_model.is_linear:
        return []
    if len(nodes) == len(tree.splits):
        return equation_blocks(tree)
    leaves = (node for node in nodes if tree.splits.is_leaf[node])
    equations = (f"{leaf_name(tree, node)}: {equation_text(tree, node)}" for node in leaves)
    return [*map(Paragraph, ["Each leaf predicts by its equation, not by its mean.", *equations])]


def node_figures(
    tree: Tree, nodes: Sequence[int] | None = None, digits: int = 4
) -> dict[str, list[str]]:
    """The printed columns for these nodes, or for all. A figure that is not known is blank."""
    nodes = list(range(len(tree.splits)) if nodes is None else nodes)
    words, stats = words_for(tree), measures.node_stats(tree)
    fine = max(value_digits(tree), digits)

    def column(by_node: Floats, figures: int = digits) -> list[str]:
        return ["" if math.isnan(n) else rounded(n, figures) for n in by_node[nodes].tolist()]

    def by_leaf(figures: Floats) -> Floats:
        return np.where(tree.splits.is_leaf, figures[tree.splits.leaf_number - 1], np.nan)

    values = ["" if math.isnan(tree.value[n]) else value_text(tree, n, fine) for n in nodes]
    values = [words.written(text) for text in values]
    if factors := tree.provenance.factors:
        frequency, severity = (
            column(by_leaf(own)) for own in (factors.frequency, factors.severity)
        )
        return {"frequency": frequency, "severity": severity, words.used: values}
    if tree.evidence.stats is None:
        return {words.used: values}

    columns = {"n": column(stats.n)}
    if words.total:
        columns[words.total] = column(np.round(stats.weight * stats.mean, 9))
    if words.total or tree.roles.weights:
        columns[words.weight] = column(stats.weight)
    is_adjusted = not np.array_equal(tree.value, stats.mean, equal_nan=True)
    if is_adjusted or words.kind != "correction":
        columns[words.raw] = [words.written(text) for text in column(stats.mean, fine)]
    if tree.provenance.prior_weight:
        columns["credibility"] = column(measures.credibilities(tree), digits - 1)
    if is_adjusted or words.kind != "regression":
        columns[words.used] = values
    columns[tree.loss.total_name] = column(stats.deviance)
    return {name: cells for name, cells in columns.items() if any(cells) or name == words.used}
