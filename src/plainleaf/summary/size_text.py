"""Why a tree has its size, in words, and the table of the sizes that were tried."""

from plainleaf.numbers import exact, rounded
from plainleaf.phrases import counted, in_words
from plainleaf.summary import measures
from plainleaf.summary.node_table import tree_blocks
from plainleaf.tree.provenance import Pruning
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Grid, Paragraph

_SIZES_SHOWN = 20
_RULES = {
    "min": "lowest error",
    "paired": "smallest not clearly worse on the same rows",
    "1se": "smallest within one standard error of the lowest",
    "evidence": "largest within one standard error of the lowest",
    "poisson": "every split beats Poisson chance",
    "afterwards": "pruned to this size afterwards",
    "alpha": "best at the alpha given",
    "none": "not pruned",
}


def choice_notes(pruning: Pruning) -> dict[int, str]:
    """Why a position in the pruning sequence matters, for those that do."""
    picks = {pruning.by_1se: "1se", pruning.by_paired: "paired", pruning.by_min: "min"}
    notes = {position: _RULES[rule] for position, rule in picks.items() if position is not None}
    if pruning.chosen != pruning.by_min:
        notes[pruning.chosen] = _RULES[pruning.rule]
    return notes


def validation_name(pruning: Pruning) -> str:
    if pruning.folds == 1:
        return "a test on held-out rows"
    return f"{pruning.folds}-fold cross-validation"


def size_sentence(tree: Tree) -> str:
    pruning, options = tree.provenance.pruning, tree.provenance.options
    if pruning is None or pruning.cv_error is None:
        how = "The tree was not pruned"
        if pruning and pruning.rule == "alpha" and options:
            is_cp = options.cp is not None
            number = exact(options.cp if options.cp is not None else float(options.prune))
            how = f"The tree was pruned at {'cp' if is_cp else 'alpha'} {number}"
        elif pruning and pruning.rule == "afterwards":
            how = "You chose this size"
        return f"{how}. It was not cross-validated, so its fit says nothing about new data."
    assert pruning.by_min is not None
    size, best = (
        counted(int(pruning.leaves[position]), "leaf", "leaves")
        for position in (pruning.chosen, pruning.by_min)
    )
    validation = validation_name(pruning)
    if pruning.rule == "poisson":
        return (
            f"Size: {size}. Each row sums up many events, so every split was kept that is too"
            " large to be Poisson chance. Cross-validation says little about so few rows."
        )
    if pruning.rule == "evidence":
        return (
            f"Size: {size}. A split was made only where the rows gave evidence for it, and"
            f" {validation} kept the largest tree that is not clearly worse than the best ({best})."
        )
    if pruning.chosen == pruning.by_min:
        return f"Size: {size}, which had the lowest error in {validation}."
    why = {
        "paired": "the smallest tree that was not clearly worse on the same held-out rows",
        "1se": "the smallest tree within one standard error of that",
        "afterwards": "the size that you pruned it to",
    }[pruning.rule]
    return f"Size: {size}. In {validation} the error was lowest with {best}, and this is {why}."


def size_blocks(tree: Tree) -> list[Block]:
    if tree.provenance.origin != "fitted":
        return []
    blocks: list[Block] = [Paragraph(size_sentence(tree))]
    if tree.provenance.held_back:
        blocks.append(Paragraph(_minimum_sentence(tree)))
    pruning = tree.provenance.pruning
    was_chosen = pruning and pruning.cv_error is not None and pruning.rule != "afterwards"
    if tree.n_leaves == 1 and not tree.leaf_model.is_linear and was_chosen:
        found = "The tree is a single leaf: no split was clearly better on held-out rows."
        blocks.append(Paragraph(found, alert=True))
        if larger := tree.min_rule_tree:
            keeps = f'The minimum rule, prune="min" (--prune min), would keep {larger.n_leaves}'
            blocks += [Paragraph(f"{keeps} leaves:"), *tree_blocks(larger)]
    return blocks


def _minimum_sentence(tree: Tree) -> str:
    options, nodes = tree.provenance.options, tree.provenance.held_back
    assert options
    rows = options.smallest_leaf(int(measures.node_stats(tree).n[0]))
    needs, ways = [], []
    if rows > 1:
        needs.append(counted(rows, "row"))
        ways.append("min_leaf (--min-leaf)")
    if options.min_exposure:
        needs.append(f"an exposure of {exact(options.min_exposure)}")
        ways.append("min_exposure (--min-exposure)")
    where = f"node{'s' if len(nodes) > 1 else ''} {in_words([str(node + 1) for node in nodes], 4)}"
    return (
        f"Each leaf must have at least {in_words(needs)}, which ruled out a split that fits the"
        f" training rows better at {where}. To allow smaller leaves, lower {in_words(ways)}."
    )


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
