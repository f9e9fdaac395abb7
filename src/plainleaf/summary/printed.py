"""A model in words: its tree, why it has this size, and its ties."""

import math

import numpy as np

from plainleaf.numbers import digits_to_tell_apart, exact, percent, rounded
from plainleaf.phrases import counted
from plainleaf.prediction import Predictions
from plainleaf.summary import measures
from plainleaf.tree.provenance import Pruning
from plainleaf.tree.splits import Split
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import side_text
from plainleaf.wording.document import Block, Grid, Paragraph
from plainleaf.wording.notation import written_name

_DEEPEST_INDENT = 24
_TIES_SHOWN = 10
_NAMES_SHOWN = 10
_SIZES_SHOWN = 20


def model_blocks(tree: Tree) -> list[Block]:
    blocks: list[Block] = [Paragraph(headline(tree))]
    blocks += [Paragraph(notice, alert=True) for notice in tree.provenance.notices]
    blocks += tree_blocks(tree)
    blocks += size_blocks(tree)
    blocks += [Paragraph(sentence) for sentence in (*tie_sentences(tree), *tree.provenance.remarks)]
    return blocks


def headline(tree: Tree) -> str:
    words = f"{tree.loss.title} tree for {written_name(tree.roles.target)}"
    words += "" if tree.provenance.origin == "fitted" else f" ({tree.provenance.origin})"
    words += f": {counted(tree.n_leaves, 'leaf', 'leaves')}"
    if tree.evidence.stats and tree.evidence.stats.n[0] > 0:
        words += f" from {counted(int(tree.evidence.stats.n[0]), 'row')}"
    if tree.roles.weights:
        words += f", weighted by {written_name(tree.roles.weights)}"
    if not math.isnan(total := measures.leaf_deviances(tree).sum()):
        words += f". Training {tree.loss.total_name} {rounded(total, 6)}"
    if exposure := tree.roles.exposure:
        name = written_name(exposure)
        words += f". Values are rates per unit of {name}; a prediction is a total, rate x {name}"
    return words + "."


def value_digits(tree: Tree) -> int:
    """Enough significant figures to tell the tree's values apart."""
    known = tree.value[~np.isnan(tree.value)]
    return digits_to_tell_apart(float(known.min()), float(known.max())) if len(known) else 4


def tree_blocks(tree: Tree) -> list[Block]:
    splits = tree.splits
    conditions = ["all rows"] * len(splits)
    for node in splits.branches.tolist():
        split, depth = splits.at(node), int(splits.depth[node])
        indent = "  " * min(depth + 1, _DEEPEST_INDENT)
        indent += f"(depth {depth + 1}) " if depth >= _DEEPEST_INDENT else ""
        has_fallback = split.missing_left is None or math.isnan(split.cut)
        for child, left in ((node + 1, True), (int(splits.right[node]), False)):
            mark = " *" if has_fallback and split.fallback_left == left else ""
            conditions[child] = indent + side_text(split, left, tree.predictors) + mark
    figures = node_figures(tree)
    held = measures.is_held(tree)
    leaves = [""] * len(splits)
    for number, node in enumerate(splits.leaves.tolist(), start=1):
        leaves[node] = f"leaf {number}" + (" (held)" if held[node] else "")
    numbers = map(str, range(1, len(splits) + 1))
    rows = list(zip(numbers, conditions, *figures.values(), leaves, strict=True))
    blocks: list[Block] = [
        Grid(["node", "condition", *figures, ""], rows, "rl" + "r" * len(figures) + "l")
    ]
    if any(condition.endswith(" *") for condition in conditions):
        note = "* also takes missing values and levels that the split never saw in training."
        blocks.append(Paragraph(note))
    if held[splits.leaves].any():
        blocks.append(Paragraph("(held): the value was moved to keep the monotone rule."))
    if tree.leaf_model.is_linear:
        from plainleaf.wording.equation_text import equation_blocks

        blocks += equation_blocks(tree)
    return blocks


def node_figures(tree: Tree) -> dict[str, list[str]]:
    digits, stats = value_digits(tree), tree.evidence.stats

    def column(numbers: np.ndarray, figures: int = 4) -> list[str]:
        return ["" if math.isnan(n) else rounded(n, figures) for n in numbers.tolist()]

    if stats is None:
        return {"value": column(tree.value, 17 if tree.provenance.origin == "typed" else digits)}
    columns = {"n": column(stats.n)}
    is_rate = tree.has_rates
    if is_rate:
        total = tree.loss.sum_name
        columns[total] = column(np.round(stats.weight * stats.mean, 9))
        columns["exposure"] = column(stats.weight)
    elif tree.roles.weights:
        columns["weight"] = column(stats.weight)
    columns["raw rate" if is_rate else "mean"] = column(stats.mean, digits)
    if tree.provenance.prior_weight:
        columns["credibility"] = column(measures.credibilities(tree), 3)
    if is_rate or not np.array_equal(tree.value, stats.mean, equal_nan=True):
        columns["rate used" if is_rate else "value"] = column(tree.value, digits)
    columns[tree.loss.total_name] = column(stats.deviance)
    return columns


def tie_sentences(tree: Tree) -> list[str]:
    ties = tree.provenance.ties
    if ties is None or not len(ties.node):
        return []
    lines = [
        f"Ties at {counted(len(ties.node), 'node')}. A tie goes to the predictor whose name sorts"
        " first, then to the lower cut."
    ]
    for index in np.argsort(tree.splits.depth[ties.node], kind="stable")[:_TIES_SHOWN]:
        node, rival = int(ties.node[index]), tree.predictors[ties.predictor[index]]
        chosen = side_text(tree.splits.at(node), True, tree.predictors)
        other = f"another split on {written_name(rival.name)}"
        if not rival.has_levels:
            split = Split(int(ties.predictor[index]), float(ties.cut[index]))
            other = side_text(split, True, tree.predictors)
        more = f" and {counted(int(ties.others[index]) - 1, 'other')}" * int(ties.others[index] > 1)
        lines.append(f"  node {node + 1}: {chosen} ties with {other}{more}")
    if len(ties.node) > _TIES_SHOWN:
        lines.append(f"  and {len(ties.node) - _TIES_SHOWN:,} more, deeper in the tree")
    return ["\n".join(lines)]


def choice_notes(pruning: Pruning) -> dict[int, str]:
    """Why a position in the pruning sequence matters, for those that do."""
    if pruning.by_min is None or pruning.by_1se is None:
        why = "best at the alpha given" if pruning.rule == "alpha" else "not pruned"
        return {pruning.chosen: why}
    if pruning.rule == "evidence":
        largest = "largest within one standard error of the lowest"
        return {pruning.chosen: largest, pruning.by_min: "lowest error"}
    if pruning.by_min == pruning.by_1se:
        return {pruning.by_min: "lowest error; no smaller tree is within one standard error"}
    return {
        pruning.by_min: "lowest error",
        pruning.by_1se: "smallest within one standard error of the lowest",
    }


def size_sentence(tree: Tree) -> str:
    pruning = tree.provenance.pruning
    if pruning is None or pruning.cv_error is None or pruning.cv_se is None:
        how = "The tree was not pruned"
        if pruning and pruning.rule == "alpha" and tree.provenance.options:
            how = f"The tree was pruned at alpha {exact(float(tree.provenance.options.prune))}"
        return f"{how}. There is no cross-validated error, so its fit says nothing about new data."
    assert pruning.by_min is not None
    errors, standard_errors = pruning.cv_error, pruning.cv_se

    def described(position: int) -> str:
        size = counted(int(pruning.leaves[position]), "leaf", "leaves")
        return f"{size}, error {rounded(errors[position])}"

    lowest = f"{described(pruning.by_min)} +/- {rounded(standard_errors[pruning.by_min], 2)}"
    opening = f"Size: {pruning.folds}-fold cross-validation"
    units = f"Errors are relative to the {tree.loss.total_name} about the overall mean."
    if pruning.rule == "evidence":
        return (
            f"Size: splits were made where the rows gave evidence, and {pruning.folds}-fold"
            f" cross-validation kept the largest tree ({described(pruning.chosen)}) within one"
            f" standard error of the lowest ({lowest}). {units}"
        )
    if pruning.chosen == pruning.by_min:
        return f"{opening} chose the tree with the lowest error ({lowest}). {units}"
    return (
        f"{opening} chose the smallest tree ({described(pruning.chosen)}) within one standard"
        f" error of the lowest ({lowest}). {units}"
    )


def size_blocks(tree: Tree) -> list[Block]:
    if tree.provenance.origin != "fitted":
        return []
    blocks: list[Block] = [Paragraph(size_sentence(tree))]
    pruning = tree.provenance.pruning
    if (
        tree.n_leaves == 1
        and not tree.leaf_model.is_linear
        and pruning
        and pruning.cv_error is not None
    ):
        found = "The tree is a single leaf: no split was clearly better on held-out rows."
        blocks.append(Paragraph(found, alert=True))
        if larger := tree.min_rule_tree:
            keeps = f'The minimum rule, prune="min" (--prune min), would keep {larger.n_leaves}'
            blocks += [Paragraph(f"{keeps} leaves:"), *tree_blocks(larger)]
    return blocks


def pruning_grid(tree: Tree) -> Grid:
    """The pruning table. Of a long one, the first sizes, those that matter, and the last."""
    pruning = measures.pruning_of(tree)
    alpha, notes, last = (
        measures.alphas_of(tree, pruning),
        choice_notes(pruning),
        len(pruning.cp) - 1,
    )
    near = {min(max(position + step, 0), last) for position in notes for step in (-1, 0, 1)}
    figures = {"alpha": alpha, "cp": pruning.cp, "rel_error": pruning.rel_error}
    if pruning.cv_error is not None and pruning.cv_se is not None:
        figures |= {"cv_error": pruning.cv_error, "cv_se": pruning.cv_se}
    rows, previous = [], -1
    for position in sorted({*range(min(_SIZES_SHOWN, last)), *near, last}):
        if position > previous + 1:
            rows.append(["...", *[""] * (len(figures) + 1)])
        note = ("chosen: " if position == pruning.chosen else "") + notes.get(position, "")
        numbers = [rounded(column[position]) for column in figures.values()]
        rows.append([f"{pruning.leaves[position]:,}", *numbers, note])
        previous = position
    return Grid(["leaves", *figures, ""], rows, "r" * (len(figures) + 1) + "l")


def importance_grid(tree: Tree) -> Grid:
    gain = measures.gains_by_predictor(tree)
    rows = [
        [tree.predictors[j].name, percent(gain[j] / gain.sum() if gain[j] else 0), rounded(gain[j])]
        for j in np.argsort(-gain, kind="stable")
    ]
    return Grid(["predictor", "importance", f"fall in {tree.loss.total_name}"], rows, "lrr")


def extrapolation_message(result: Predictions) -> str:
    rows, total = result.rows_outside, len(result.values)
    names = [f"{name} ({count:,})" for name, count in result.outside_by_predictor.items()]
    listed = ", ".join(names[:_NAMES_SHOWN]) + ", ..." * (len(names) > _NAMES_SHOWN)
    return (
        f"{rows:,} of {counted(total, 'row')} beyond the training range or with a new level, on"
        f" {listed}. There the prediction is an assumption; model.audit(data) gives the reasons."
    )
