"""The model as data for the page's script: the explorer, and "Try a case"."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.data.columns import Values
from plainleaf.data.predictors import NEW_LEVEL, Kind
from plainleaf.data.text.numerals import numeral
from plainleaf.numbers import exact
from plainleaf.phrases import in_words
from plainleaf.plots.reductions import unfolded
from plainleaf.prediction import exposure_limit
from plainleaf.report.privacy import hidden_predictors
from plainleaf.report.range_section import range_text
from plainleaf.summary.measures import node_stats
from plainleaf.summary.node_labels import node_labels
from plainleaf.summary.node_table import value_digits
from plainleaf.tree.line import Line
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import as_plain_data
from plainleaf.wording.equation_text import equation_text
from plainleaf.wording.model_kinds import words_for
from plainleaf.wording.notation import written_name

MOST_LEAVES = 50_000
_MOST_BYTES = 3_500_000
_WIDEST_JOINT = 120  # its matrix grows as the square


@dataclass(frozen=True)
class ScriptModel:
    json: str  # safe inside a <script> element
    leaves: int  # how many it holds


def script_model(tree: Tree, start: Floats, wanted: Iterable[int]) -> ScriptModel | None:
    """As much of the tree as fits, the `wanted` nodes first. None if not even its predictors do."""
    common = _all_but_nodes(tree, start)
    first = {step for node in wanted for step in tree.splits.path_to(node)}
    room, most = _MOST_BYTES - len(_script_json(common)), min(MOST_LEAVES, tree.n_leaves)
    while room > 0 and most:
        nodes = unfolded(tree, most, first=first)
        packed = _packed_nodes(tree, nodes)
        if (size := len(_script_json(packed))) <= room:
            leaves = int(tree.splits.is_leaf[nodes].sum())
            return ScriptModel(_script_json(common | packed), leaves)
        most = int(0.9 * most * room / size)
    return None


def _script_json(value: Any) -> str:
    """ASCII, with no < to end the element. What is not finite is null."""
    return json.dumps(as_plain_data(value), separators=(",", ":")).replace("<", "\\u003c")


def _all_but_nodes(tree: Tree, start: Floats) -> dict[str, Any]:
    evidence = tree.evidence
    joint_fits = evidence.joint and len(evidence.joint.predictor) <= _WIDEST_JOINT
    when_unseen = "This split never met that in training, so the case goes where most rows went."
    if tree.provenance.origin == "typed":
        when_unseen = "No rule covers that, so this branch is only a convention."
    return {
        "predictors": [_form_field(tree, j, value) for j, value in enumerate(start.tolist())],
        "scale": _scale_field(tree),
        "digits": min(value_digits(tree) + 2, 17),
        "value_name": "mean" if tree.leaf_model.is_linear else words_for(tree).value,
        "when_unseen": when_unseen,
        "has_ranges": evidence.ranges is not None,
        "has_joint": evidence.joint is not None,
        "joint": evidence.joint if joint_fits else None,
        "line": evidence.line and _line(tree, evidence.line),
    }


def _line(tree: Tree, line: Line) -> dict[str, Any]:
    """The form cannot offer hidden levels, so the line takes the average one in their place."""
    hidden = hidden_predictors(tree)
    every_term = zip(line.predictor, line.level, line.centre, line.effect, strict=True)
    terms = [(j, level, *rest) for j, level, *rest in every_term if j not in hidden or level < 0]
    averaged = [j for j in hidden if j in line.predictor]
    terms += [(j, len(tree.predictors[j].levels), 0, 0) for j in averaged]
    return {
        "base": line.base,
        "log_link": line.log_link,
        "terms": terms,
        "needs": line.needs,
        "floor": line.floor,
        "averaged": in_words([tree.predictors[j].name for j in averaged]),
    }


def _scale_field(tree: Tree) -> dict[str, Any] | None:
    """The box for what turns a leaf's value into a prediction: the offset, or else the exposure."""
    roles, is_log = tree.roles, tree.loss.link.is_log
    field = {"kind": "numeric", "blank": "not given", "adds": not is_log}
    field["least"] = 0 if is_log else -math.inf
    if roles.offset:
        hint = "the prediction to correct; leave it empty to see the correction"
        return field | {"name": roles.offset, "start": "", "hint": hint}
    if not roles.exposure:
        return None
    hint = f"the exposure; leave it empty to see the {words_for(tree).value}"
    most = tree.evidence.exposure_range[1] if tree.evidence.exposure_range else math.inf
    field |= {"name": roles.exposure, "start": exact(min(1, most)), "hint": hint}
    return field | {"most": most, "limit": exposure_limit(tree)}


def _form_field(tree: Tree, j: int, start: float) -> dict[str, Any]:
    predictor = tree.predictors[j]
    hints = [range_text(tree, j, brief=True), "" if j in tree.used else "not used by the tree"]
    field: dict[str, Any] = {
        "name": predictor.name,
        "written": written_name(predictor.name),
        "training": range_text(tree, j),
        "kind": predictor.kind.value,
        "has_levels": predictor.has_levels,
        "used": j in tree.used,
        "hint": "; ".join(filter(None, hints)),
        "start": "" if math.isnan(start) else predictor.text(start),
        "marks": [*predictor.spelling.missing, *_numbers_among(predictor.spelling.missing)],
        "range": _range(tree, j),
    }
    if not predictor.has_levels and predictor.kind is not Kind.BOOLEAN:
        return field
    count = len(predictor.levels) if predictor.has_levels else 2
    labels = {code: predictor.text(code) for code in range(count)}
    if predictor.has_levels and j not in tree.used:
        labels, start = {count: "(a known level)"}, count  # a code that no real level has
    if predictor.has_levels:
        labels[int(NEW_LEVEL)] = "(a new level)"
    choices = [*((str(code), label) for code, label in labels.items()), ("", "(missing)")]
    return field | {"choices": choices, "start": "" if math.isnan(start) else str(int(start))}


def _range(tree: Tree, j: int) -> dict[str, Any] | None:
    ranges, gaps, text = tree.evidence.ranges, tree.evidence.gaps, tree.predictors[j].text
    if ranges is None:
        return None
    own_gaps = zip(gaps.predictor, gaps.low, gaps.high, strict=True) if gaps else ()
    return {
        "low": ranges.low[j],
        "high": ranges.high[j],
        "empty": ranges.low[j] > ranges.high[j],
        "missing": ranges.missing[j],
        "unseen": ranges.unseen_levels[j],
        "gaps": [
            {"low": low, "high": high, "between": f"{text(low)} and {text(high)}"}
            for predictor, low, high in own_gaps
            if predictor == j
        ],
    }


def _numbers_among(marks: tuple[str, ...]) -> list[float]:
    """The numbers that `encode` takes for missing, such as -999."""
    readings = (numeral(mark.strip()) for mark in marks)
    numbers = np.array([float(text) for own in readings if own for text in own[:2] if text])
    return [float(n) for n in numbers[np.isnan(Values(numbers).without(marks).floats)]]


def _packed_nodes(tree: Tree, nodes: list[int]) -> dict[str, Any]:
    """In preorder, and tersely, so that large trees fit. `unpacked` in scoring.js reads them."""
    splits, labels = tree.splits, node_labels(tree, nodes)

    def packed(node: int) -> Any:
        if splits.is_leaf[node]:
            return _packed_leaf(tree, node)
        if node + 1 not in labels:
            return {"folded": int(splits.end[node] - node + 1) // 2}
        split = splits.at(node)
        cut = exact(split.cut) if math.isfinite(split.cut) else None
        test = [split.predictor, cut, int(split.fallback_left)]
        conditions = [labels[child].condition for child in (node + 1, int(splits.right[node]))]
        name = written_name(tree.predictors[split.predictor].name)
        if split.missing_left is None and conditions == [f"{name} ≤ {cut}", f"{name} > {cut}"]:
            return test  # the script words these itself
        levels = split.levels if math.isnan(split.cut) else None
        return [*test, split.missing_left, levels, conditions]

    return {
        "nodes": [packed(node) for node in nodes],
        "values": [label.value for label in labels.values()],
        "rows": [None if math.isnan(n) else int(n) for n in node_stats(tree).n[nodes].tolist()],
    }


def _packed_leaf(tree: Tree, node: int) -> Any:
    """Without the leaf's own ranges: those of a small leaf would give its rows away."""
    equation = tree.leaf_model.equation(node)
    if equation.terms:
        return {"equation": equation, "equationText": equation_text(tree, node)}
    value, leaf = max(equation.intercept, equation.floor), tree.splits.leaf_number[node] - 1
    if factors := tree.provenance.factors:
        return {"value": value, "factors": [factors.frequency[leaf], factors.severity[leaf]]}
    return value
