"""A tree from rules text, measured on data if there is any."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from plainleaf.arrays import Floats, Indices
from plainleaf.data.dataset import Dataset, Roles
from plainleaf.data.text.decoding import read_text
from plainleaf.errors import PlainleafError
from plainleaf.evidence.gathering import with_evidence
from plainleaf.phrases import in_words
from plainleaf.rules.boxes import boxes_of, named_levels
from plainleaf.rules.builder import Built, build
from plainleaf.rules.measuring import columns_and_rows, to_heavier, uncovered_notices
from plainleaf.rules.parser import parse
from plainleaf.rules.rule_columns import RuleColumns
from plainleaf.rules.stated_figures import stated_values_and_stats
from plainleaf.rules.stated_terms import stated_equation, stated_ranges
from plainleaf.rules.statements import Rule
from plainleaf.tree.equations import Equation
from plainleaf.tree.leaf_models import ConstantLeaves, LinearLeaves
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.statistics import NodeStats, about_values, measure
from plainleaf.tree.tree import Tree

_LEAVES_NAMED = 10


def typed_tree(text: Any, data: Any = None, target: Any = None, weights: Any = None) -> Tree:
    rule_set = parse(_as_text(text))
    columns, rows = columns_and_rows(rule_set, data, target, weights)
    predictors = tuple(column.predictor for column in columns.values())
    named = named_levels(rule_set.rules, columns)
    built = build(boxes_of(rule_set.rules, columns, named), predictors, named, rule_set)
    ranges = stated_ranges(rule_set.training, columns)
    value, stats = stated_values_and_stats(built, rule_set)
    tree = Tree(predictors, built.splits, ConstantLeaves(value), loss=rule_set.loss)
    tree = tree.with_provenance(
        origin="typed",
        leaf_labels=_labels(built.rules),
        notices=tuple(rule_set.notices),
        remarks=(*rule_set.remarks, *built.remarks),
    )
    if rows is None:
        roles = Roles(**rule_set.roles | ({"target": target} if isinstance(target, str) else {}))
        tree = replace(tree, roles=roles).with_evidence(ranges=ranges)
        return _with_equations(_as_stated(tree, built, stats), built.rules, columns)

    tree, leaf_of_row = _measured(replace(tree, roles=rows.roles), built, rows)
    notices = (
        *rows.notices,
        *uncovered_notices(built.splits, named, rows),
        *_unreached_notices(tree, built.rules),
        *_other_count_notices(tree, built.rules),
    )
    tree = tree.with_provenance(notices=(*rule_set.notices, *notices))
    return with_evidence(_with_equations(tree, built.rules, columns), rows, leaf_of_row)


def _labels(rules: list[Rule]) -> tuple[str, ...]:
    labels = tuple(
        "" if rule.label.lower() == f"leaf {number}" else rule.label
        for number, rule in enumerate(rules, start=1)
    )
    return labels if any(labels) else ()


def _as_text(given: Any) -> str:
    if isinstance(given, str):
        if "\n" not in given and given.lower().endswith((".txt", ".rules")) and "=" not in given:
            raise PlainleafError(f"To read rules from a file, pass pathlib.Path({given!r}).")
        return given
    if isinstance(given, os.PathLike):
        return read_text(given)
    lines = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(line, str) for line in lines):
        raise PlainleafError(
            f"Rules must be text, a list of lines or a Path, not {type(given).__name__}."
        )
    return "\n".join(line.rstrip("\r\n") for line in lines)


def _as_stated(tree: Tree, built: Built, stats: NodeStats | None) -> Tree:
    """The tree without data, with whatever its text says about the training rows."""
    if stats is None:
        return tree
    splits = to_heavier(built, np.where(np.isnan(stats.weight), stats.n, stats.weight))
    value, responses = _or_means(tree.value, stats), [rule.value.responses for rule in built.rules]
    tree = replace(tree, splits=splits).with_values(value).with_evidence(stats=stats)
    if not tree.loss.is_squared:
        squares = (
            np.square(np.subtract(y, own)).sum() if y else np.nan
            for y, own in zip(responses, value[splits.leaves], strict=True)
        )
        tree = tree.with_evidence(leaf_rss=np.fromiter(squares, float))
    return tree.with_evidence(responses=tuple(responses)) if any(responses) else tree


def _or_means(stated: Floats, stats: NodeStats) -> Floats:
    return np.where(np.isnan(stated), stats.mean, stated)


def _measured(tree: Tree, built: Built, rows: Dataset) -> tuple[Tree, Indices]:
    splits = to_heavier(built, rows)
    leaf_of_row = find_leaves(splits, rows.x)
    stats = measure(splits, tree.loss, rows, leaf_of_row)
    value = _or_means(np.where(splits.is_leaf, tree.value, np.nan), stats)
    stats = about_values(stats, splits, tree.loss, value)
    measured = replace(tree, splits=splits).with_values(value).with_evidence(stats=stats)
    return measured.with_provenance(rows_left_out=rows.rows_left_out), leaf_of_row


def _with_equations(tree: Tree, rules: list[Rule], columns: RuleColumns) -> Tree:
    if not any(rule.value.terms for rule in rules):
        return tree
    by_node = {
        node: stated_equation(rule, columns)
        if rule.value.terms
        else Equation(float(tree.value[node]))
        for node, rule in zip(tree.splits.leaves.tolist(), rules, strict=True)
    }
    return replace(tree, leaf_model=LinearLeaves.at_leaves(tree.value, by_node))


def _unreached_notices(tree: Tree, rules: list[Rule]) -> list[str]:
    assert tree.evidence.stats
    leaves = tree.splits.leaves
    empty = np.flatnonzero(tree.evidence.stats.n[leaves] == 0).tolist()
    if not empty:
        return []
    places = in_words([f"leaf {k + 1} (line {rules[k].line})" for k in empty], _LEAVES_NAMED)
    notice = f"No row of the data reaches {places}."
    if np.isnan(tree.value[leaves[empty]]).any():
        notice += (
            " A leaf without rows cannot predict unless its rule states a value, as in `-> 5`."
        )
    return [notice]


def _other_count_notices(tree: Tree, rules: list[Rule]) -> list[str]:
    assert tree.evidence.stats
    counts = tree.evidence.stats.n[tree.splits.leaves].tolist()
    differing = [
        f"leaf {number} ({n:,.0f}, not {rule.figures.n:,.0f})"
        for number, (n, rule) in enumerate(zip(counts, rules, strict=True), start=1)
        if rule.figures.n >= 0 and rule.figures.n != n
    ]
    if not differing:
        return []
    return [
        f"The data gives other numbers of rows than the text does, in {in_words(differing)}. Either"
        " it is not the training data, or rows with missing values or near a rounded cut went"
        " another way. The counts and errors shown are those of this data."
    ]
