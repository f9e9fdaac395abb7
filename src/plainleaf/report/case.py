"""The model as data for "Try a case". scoring.js does the arithmetic."""

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.data.columns import Values
from plainleaf.data.predictors import NEW_LEVEL, Kind
from plainleaf.data.text.numerals import numeral
from plainleaf.numbers import exact
from plainleaf.plots.reductions import unfolded
from plainleaf.report.range_section import range_text
from plainleaf.summary.node_labels import branch_text
from plainleaf.summary.node_table import value_digits
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import as_plain_data
from plainleaf.wording.notation import written_name

MOST_LEAVES = 50_000
_MOST_BYTES = 2_200_000
_WIDEST_JOINT = 120  # its matrix grows as the square
_EXPOSURE_FIELD = {"kind": "numeric", "start": "1", "hint": "exposure; leave empty for the rate"}


@dataclass(frozen=True)
class Case:
    json: str  # safe inside a <script> element
    leaves: int  # how many it can answer for


def case_of(tree: Tree, start: Floats) -> Case | None:
    """As much of the tree as fits. None if not even its predictors do."""
    common = _all_but_nodes(tree, start)
    room, most = _MOST_BYTES - len(_script_json(common)), min(MOST_LEAVES, tree.n_leaves)
    while room > 0 and most:
        nodes = unfolded(tree, most)
        packed = _packed_nodes(tree, nodes)
        if (size := len(_script_json(packed))) <= room:
            leaves = int(tree.splits.is_leaf[nodes].sum())
            return Case(_script_json(common | {"nodes": packed}), leaves)
        most = int(0.9 * most * room / size)
    return None


def _script_json(value: Any) -> str:
    """ASCII, with no < to end the element. What is not finite is null."""
    return json.dumps(as_plain_data(value), separators=(",", ":")).replace("<", "\\u003c")


def _all_but_nodes(tree: Tree, start: Floats) -> dict[str, Any]:
    line, exposure = tree.evidence.line, tree.roles.exposure
    common: dict[str, Any] = {
        "predictors": [_form_field(tree, j, value) for j, value in enumerate(start.tolist())],
        "digits": min(value_digits(tree) + 2, 17),
        "has_ranges": tree.evidence.ranges is not None,
        "has_joint": tree.evidence.joint is not None,
    }
    if tree.evidence.joint and len(tree.evidence.joint.predictor) <= _WIDEST_JOINT:
        common["joint"] = tree.evidence.joint
    if line:
        terms = list(zip(line.predictor, line.level, line.centre, line.effect, strict=True))
        common["line"] = {"base": line.base, "log_link": line.log_link, "terms": terms}
    if exposure:
        common["exposure"] = _EXPOSURE_FIELD | {"name": exposure}
    return common


def _form_field(tree: Tree, j: int, start: float) -> dict[str, Any]:
    predictor, ranges = tree.predictors[j], tree.evidence.ranges
    hints = [range_text(tree, j, brief=True), "" if j in tree.used else "unused"]
    own: dict[str, Any] = {
        "name": predictor.name,
        "written": written_name(predictor.name),
        "training": range_text(tree, j),
        "kind": predictor.kind.value,
        "has_levels": predictor.has_levels,
        "used": j in tree.used,
        "hint": "; ".join(filter(None, hints)),
        "start": "" if math.isnan(start) else predictor.text(start),
        "marks": [*predictor.spelling.missing, *_numbers_among(predictor.spelling.missing)],
    }
    if predictor.has_levels or predictor.kind is Kind.BOOLEAN:
        codes = range(len(predictor.levels) if predictor.has_levels else 2)
        own["choices"] = [(str(code), predictor.text(code)) for code in codes]
        if predictor.has_levels:
            own["choices"].append((str(int(NEW_LEVEL)), "(a new level)"))
        own["choices"].append(("", "(missing)"))
        own["start"] = "" if math.isnan(start) else str(int(start))
    if ranges:
        low, high = ranges.low[j], ranges.high[j]
        own["range"] = {"low": low, "high": high, "empty": low > high}
        own["range"] |= {"missing": ranges.missing[j], "unseen": ranges.unseen_levels[j]}
    return own


def _numbers_among(marks: tuple[str, ...]) -> list[float]:
    """The numbers that `encode` takes for missing, such as -999."""
    readings = (numeral(mark.strip()) for mark in marks)
    numbers = np.array([float(text) for own in readings if own for text in own[:2] if text])
    return [float(n) for n in numbers[np.isnan(Values(numbers).without(marks).floats)]]


def _packed_nodes(tree: Tree, nodes: list[int]) -> list[Any]:
    """In preorder, and tersely, so that large trees fit. `unpacked` in scoring.js reads them."""
    splits, shown = tree.splits, set(nodes)

    def packed(node: int) -> Any:
        if splits.is_leaf[node]:
            # Without the leaf's own ranges: those of a small leaf would give its rows away.
            equation = tree.leaf_model.equation(node)
            return (
                {"equation": equation}
                if equation.terms
                else max(equation.intercept, equation.floor)
            )
        if node + 1 not in shown:
            return {"folded": int(splits.end[node] - node + 1) // 2}
        split = splits.at(node)
        cut = exact(split.cut) if math.isfinite(split.cut) else None
        test = [split.predictor, cut, int(split.fallback_left)]
        is_number = tree.predictors[split.predictor].kind is Kind.NUMERIC
        if is_number and cut and split.missing_left is None:
            return test
        conditions = [branch_text(tree, child) for child in (node + 1, int(splits.right[node]))]
        levels = split.levels if math.isnan(split.cut) else None
        return [*test, split.missing_left, levels, conditions]

    return [packed(node) for node in nodes]
