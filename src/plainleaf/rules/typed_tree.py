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
from plainleaf.rules.stated_terms import stated_equation, stated_ranges
from plainleaf.rules.statements import Rule
from plainleaf.rules.tokens import error_on
from plainleaf.tree.equations import Equation
from plainleaf.tree.leaf_models import ConstantLeaves, LinearLeaves
from plainleaf.tree.losses import Loss
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.splits import Splits, starts
from plainleaf.tree.statistics import NodeStats, about_values, measure, measure_grouped
from plainleaf.tree.tree import Tree

_LEAVES_NAMED = 10


def typed_tree(text: Any, data: Any = None, target: Any = None, weights: Any = None) -> Tree:
    rule_set = parse(_as_text(text))
    columns, rows = columns_and_rows(rule_set, data, target, weights)
    predictors = tuple(column.predictor for column in columns.values())
    named = named_levels(rule_set.rules, columns)
    built = build(boxes_of(rule_set.rules, columns, named), predictors, named)
    rules = [box.rule for box in built.boxes]
    ranges = stated_ranges(rule_set.training, columns)

    listed = _listed_stats(built.splits, rules, rule_set.loss)
    stated = np.full(len(built.splits), np.nan)
    stated[built.splits.leaves] = [rule.value.constant for rule in rules]
    if listed:
        stated = np.where(built.splits.is_leaf & np.isnan(stated), listed.mean, stated)
    if rows is None:
        roles = Roles(**rule_set.roles | ({"target": target} if isinstance(target, str) else {}))
        splits = to_heavier(built, listed.weight) if listed else built.splits
        tree = Tree(predictors, splits, ConstantLeaves(stated), roles, rule_set.loss)
        tree = tree.with_provenance(origin="typed").with_evidence(ranges=ranges)
        if listed:
            tree = _with_responses(tree, listed, rules)
        return _with_equations(tree, rules, columns)

    tree = Tree(predictors, built.splits, ConstantLeaves(stated), rows.roles, rule_set.loss)
    tree, leaf_of_row = _measured(tree, built, rows)
    notices = (*uncovered_notices(built.splits, named, rows), *_unreached_notices(tree, rules))
    tree = tree.with_provenance(origin="typed", notices=(*rows.notices, *notices))
    return with_evidence(_with_equations(tree, rules, columns), rows, leaf_of_row)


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


def _listed_stats(splits: Splits, rules: list[Rule], loss: Loss) -> NodeStats | None:
    """The statistics of listed responses: unknown for a node with any leaf that lists none."""
    for rule in rules:
        least = min(rule.value.responses or [rule.value.constant])
        if rule.value.terms and not loss.is_squared:
            raise error_on(rule.line, f"an equation needs squared error, not {loss.name}.")
        if loss.refuses(np.array([least]))[0]:
            raise error_on(rule.line, f"{least:g} is not a possible value under {loss.name} loss.")
    counts = np.zeros(len(splits), np.int32)
    counts[splits.leaves] = [len(rule.value.responses) for rule in rules]
    if not counts.any():
        return None
    y = np.array([response for rule in rules for response in rule.value.responses])
    if np.abs(y).max() > 1e100:
        raise PlainleafError("Listed responses must lie between -1e100 and 1e100.")
    stats = measure_grouped(splits, loss, starts(counts), y, np.ones(len(y)))
    unlisted = starts((splits.is_leaf & (counts == 0)).astype(np.int32))
    unknown = unlisted[splits.end] > unlisted[:-1]
    known = NodeStats(*(np.where(unknown, np.nan, column) for column in vars(stats).values()))
    return replace(known, gain=np.where(splits.is_leaf, 0, known.gain))


def _with_responses(tree: Tree, stats: NodeStats, rules: list[Rule]) -> Tree:
    leaves, responses = tree.splits.leaves, tuple(rule.value.responses for rule in rules)
    value, leaf_rss = _or_means(tree.value, stats), None
    if not tree.loss.is_squared:
        squares = (
            np.square(np.subtract(y, v)) for y, v in zip(responses, value[leaves], strict=True)
        )
        leaf_rss = np.array([own.sum() if len(own) else np.nan for own in squares])
    return tree.with_values(value).with_evidence(
        stats=stats, leaf_rss=leaf_rss, responses=responses
    )


def _or_means(stated: Floats, stats: NodeStats) -> Floats:
    return np.where(np.isnan(stated), stats.mean, stated)


def _measured(tree: Tree, built: Built, rows: Dataset) -> tuple[Tree, Indices]:
    splits = to_heavier(built, rows)
    leaf_of_row = find_leaves(splits, rows.x)
    stats = measure(splits, tree.loss, rows, leaf_of_row)
    # An equation's constant is no prediction: as in a fitted tree, its leaf's value is the mean.
    value = _or_means(tree.value, stats)
    for node, box in zip(splits.leaves.tolist(), built.boxes, strict=True):
        if box.rule.value.terms and stats.n[node]:
            value[node] = stats.mean[node]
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
        notice += " An empty leaf with no stated value cannot predict."
    return [notice]
