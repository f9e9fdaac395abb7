"""What was found, in plain words. It follows the checks on the first screen."""

import math
from collections.abc import Iterator

import numpy as np

from plainleaf.growing.requirements import is_leak_notice
from plainleaf.numbers import percent
from plainleaf.phrases import counted, in_words
from plainleaf.plots import reductions
from plainleaf.plots.predictor_scale import has_scale
from plainleaf.report.leaf_section import extreme_leaves, leaf_rule
from plainleaf.report.parts import LeafRemark, Part
from plainleaf.report.range_section import range_text
from plainleaf.report.sources import Sources
from plainleaf.summary import measures
from plainleaf.summary.node_labels import node_labels
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Paragraph
from plainleaf.wording.model_kinds import words_for

_RANGES_NAMED = 3


def finding_parts(sources: Sources) -> Iterator[Part]:
    tree = sources.subject.tree
    if advice := _how_to_check_more(sources):
        yield Paragraph(advice)
    yield from (Paragraph(caution, alert=True) for caution in _cautions(sources))
    yield Paragraph(_shape(tree) if tree.n_leaves > 1 else _single_leaf(tree))
    yield from _extremes(tree)
    yield Paragraph(_coverage(tree))


def _how_to_check_more(sources: Sources) -> str:
    wanted = []
    if not sources.training and sources.tree.provenance.origin == "fitted":
        wanted.append("the training rows (data= or --data)")
    if not sources.new:
        wanted.append("new rows that the model has not seen (new_data= or --new-data)")
    return f"For more checks, write the report again with {in_words(wanted)}." if wanted else ""


def _cautions(sources: Sources) -> Iterator[str]:
    yield from (own for own in sources.tree.provenance.notices if not is_leak_notice(own))
    if sources.training and sources.training.lacks:
        yield f"The training data lacks {sources.training.lacks}, so the figures cannot show it."
    if sources.subject.fills_other_leaves:
        yield (
            "The rows given as training data do not match the model's own counts by leaf, so they"
            " are probably not the rows that it was fitted on. Other rows belong in new_data."
        )


def _shape(tree: Tree) -> str:
    ranked = [j for j in reductions.ranked_predictors(tree) if j in tree.splits.used]
    names = [tree.predictors[j].name for j in ranked]
    words = f"The tree uses {in_words(names)} to sort cases into {tree.n_leaves:,} groups, called"
    words += " leaves."
    if tree.leaf_model.is_linear:
        words += " Each leaf predicts with an equation of its own."
    elif blank := int(np.isnan(tree.value[tree.splits.leaves]).sum()):
        words += f" No value is stated for {blank:,} of them."
    else:
        words += f" All cases in a leaf get the same {words_for(tree).value}."
    is_measured = not math.isnan(measures.leaf_deviances(tree).sum())
    if len(ranked) > 1 and is_measured and (gain := measures.gains_by_predictor(tree)).any():
        share = percent(gain[ranked[0]] / gain.sum())
        words += f" {names[0]} matters most: it accounts for {share} of what the tree explains."
    return words


def _single_leaf(tree: Tree) -> str:
    value = "follows one equation" if tree.used else f"is {node_labels(tree, [0])[0].value}"
    words = f"The tree is a single leaf: {words_for(tree).response} {value} for every case."
    if tree.provenance.pruning and tree.provenance.pruning.cv_error is not None:
        words += " No split predicted held-out rows clearly better."
        if larger := tree.min_rule_tree:
            words += f" A less strict rule would keep {larger.n_leaves:,} leaves, shown below."
    return words


def _extremes(tree: Tree) -> Iterator[LeafRemark]:
    what = words_for(tree).value
    if tree.leaf_model.is_linear:
        what = "mean"
    elif what == "value":
        what = "prediction"
    for name, node in extreme_leaves(tree).items():
        label = node_labels(tree, [node])[node]
        source = ", ".join(filter(None, (label.leaves, label.rows)))
        words = (
            f"The {name} {what} is {label.value} ({source}), where {leaf_rule(tree, node, True)}."
        )
        yield LeafRemark(words, int(tree.splits.leaf_number[node]))


def _coverage(tree: Tree) -> str:
    if tree.evidence.ranges is None:
        return (
            "The model does not record what its training data covered, so it cannot warn you of a"
            " case that lies beyond that data."
        )
    ranked = [j for j in reductions.ranked_predictors(tree) if has_scale(tree.predictors[j])]
    texts = {tree.predictors[j].name: range_text(tree, j, brief=True) for j in ranked}
    spans = [f"{name} ({text})" for name, text in texts.items() if text]
    if not spans:
        return (
            "A level that was not in the training data still gets a prediction, but it is a guess."
        )
    if (more := len(spans) - _RANGES_NAMED) > 0:
        spans[_RANGES_NAMED:] = [f"{counted(more, 'more range')}, listed below"]
    beyond = "follows its equations" if tree.leaf_model.used else "stays flat"
    return (
        f"The training data covers {in_words(spans)}. Beyond that the tree {beyond}, and no data"
        " shows whether it is right to."
    )
