"""Why a tree has its size, in words, and the table of the sizes that were tried."""

from plainleaf.numbers import exact, rounded
from plainleaf.phrases import counted
from plainleaf.summary import measures
from plainleaf.summary.node_table import tree_blocks
from plainleaf.tree.provenance import Pruning
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Grid, Paragraph

_SIZES_SHOWN = 20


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
