"""The report's opening: what was found, in plain words."""

import math
from collections.abc import Iterator

import numpy as np

from plainleaf.numbers import percent
from plainleaf.phrases import counted, in_words
from plainleaf.plots import reductions
from plainleaf.plots.extrapolation import has_scale
from plainleaf.plots.subject import Subject
from plainleaf.report.range_section import range_text
from plainleaf.summary import measures
from plainleaf.summary.node_labels import node_labels, response_name, typeset
from plainleaf.tree.regions import region_of
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import rule_text
from plainleaf.wording.document import Paragraph


def findings(subject: Subject) -> list[Paragraph]:
    tree = subject.tree
    sentences = [_shape(tree), *_extremes(tree), _fit(subject), _support(tree)]
    return [Paragraph(sentence) for sentence in sentences if sentence]


def _shape(tree: Tree) -> str:
    if tree.n_leaves == 1:
        return _single_leaf(tree)
    ranked = [j for j in reductions.ranked_predictors(tree) if j in tree.splits.used]
    names = [tree.predictors[j].name for j in ranked]
    words = f"The tree sorts cases into {tree.n_leaves:,} groups, its leaves, by {in_words(names)}."
    if tree.leaf_model.is_linear:
        words += f" Each has an equation for {response_name(tree)}."
    elif blank := int(np.isnan(tree.value[tree.splits.leaves]).sum()):
        words += f" No value is stated for {blank:,} of them."
    else:
        words += f" Each has one value of {response_name(tree)}."
    if len(ranked) > 1 and is_measured(tree) and (gain := measures.gains_by_predictor(tree)).any():
        share = percent(gain[ranked[0]] / gain.sum())
        words += f" Splits on {names[0]} do the most: {share} of the gain from splitting."
    return words


def _single_leaf(tree: Tree) -> str:
    value = "follows one equation" if tree.used else f"is {node_labels(tree, [0])[0].value}"
    words = f"The tree is a single leaf: {response_name(tree)} {value} for every case."
    if tree.provenance.pruning and tree.provenance.pruning.cv_error is not None:
        words += " No split was clearly better on held-out rows."
        if larger := tree.min_rule_tree:
            words += f" A less strict rule would keep {larger.n_leaves:,} leaves, shown below."
    return words


def is_measured(tree: Tree) -> bool:
    return not np.isnan(measures.leaf_deviances(tree)).any()


def _extremes(tree: Tree) -> Iterator[str]:
    leaves = tree.splits.leaves
    leaves = leaves[~np.isnan(tree.value[leaves])]
    if len(np.unique(tree.value[leaves])) < 2:
        return
    what = "mean" if tree.leaf_model.is_linear else "rate" if tree.roles.exposure else "prediction"
    for name, pick in (("highest", np.argmax), ("lowest", np.argmin)):
        node = int(leaves[pick(tree.value[leaves])])
        label = node_labels(tree, [node])[node]
        region = region_of(tree.splits, tree.predictors, node)
        source = ", ".join(filter(None, (label.leaves, label.rows)))
        rule = typeset(rule_text(region, tree.predictors, brief=True))
        yield f"The {name} {what} is {label.value} ({source}), where {rule}."


def _fit(subject: Subject) -> str:
    tree, pruning = subject.tree, subject.tree.provenance.pruning
    own, line = reductions.training_errors(tree, subject.data)
    what = f"variation in {tree.roles.target}" if tree.loss.is_squared else "deviance"
    if math.isnan(own):
        return "" if is_measured(tree) else "The model does not say how well it fits any data."
    words = f"On the training rows the tree accounts for {_share_explained(own)} of the {what}"
    if not math.isnan(line):
        form = "a log-link GLM" if tree.loss.link.is_log else "a straight line"
        words += f", and {form} on the same predictors for {_share_explained(line)}"
    if not tree.used:
        return f"{words}."
    if pruning is None or pruning.cv_error is None:
        return f"{words}. It was not cross-validated, so this says nothing about new data."
    share = _share_explained(pruning.cv_error[pruning.chosen])
    return f"{words}. On held-out rows, the better guide to new data, the tree's share is {share}."


def _share_explained(relative_error: float) -> str:
    return percent(1 - relative_error) if relative_error < 1 - 1e-9 else "none"


def _support(tree: Tree) -> str:
    if tree.evidence.ranges is None:
        return "The model carries no training ranges, so no prediction can be called supported."
    ranked = [j for j in reductions.ranked_predictors(tree) if has_scale(tree.predictors[j])]
    texts = {tree.predictors[j].name: range_text(tree, j, brief=True) for j in ranked}
    spans = [f"{name} ({text})" for name, text in texts.items() if text]
    if not spans:
        return "A level that training never had gets a prediction, but one that nothing supports."
    rest = f", with {counted(len(spans) - 3, 'more range')} below" if len(spans) > 3 else ""
    beyond = "follows its equations" if tree.leaf_model.is_linear else "stays flat"
    return (
        f"The data covers {in_words(spans[:3])}{rest}. Beyond that the tree {beyond}, which is an"
        " assumption and not a finding."
    )
