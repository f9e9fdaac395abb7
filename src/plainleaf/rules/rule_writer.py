"""A tree as rules text. Read back, it predicts identically for every input."""

import math
from collections.abc import Iterator
from dataclasses import asdict

from plainleaf.data.dataset import Roles
from plainleaf.data.predictors import AS_USUAL, NEW_LEVEL, Kind, Predictor
from plainleaf.numbers import exact
from plainleaf.tree.regions import Region, leaf_regions
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import level_set, rule_text
from plainleaf.wording.equation_text import equation_text
from plainleaf.wording.notation import quoted, usual_order, written_name

_FALLBACK_NOTE = "# [also ...] marks the leaves that take what their splits never saw."


def rules_text(tree: Tree) -> str:
    rules, responses = [], tree.evidence.responses or [()] * tree.n_leaves
    regions, has_fallback = leaf_regions(tree.splits, tree.predictors), False
    for node, region, listed in zip(tree.splits.leaves.tolist(), regions, responses, strict=True):
        also = _fallback_text(region, tree.predictors)
        rules.append(rule_text(region, tree.predictors) + _value_text(tree, node, listed) + also)
        has_fallback |= bool(also)
    training = {j: text for j in range(len(tree.predictors)) if (text := _range_text(tree, j))}
    lines = [
        *rules,
        *(f"training: {text}" for text in training.values()),
        *_column_lines(tree, training),
        *_role_lines(tree),
    ]
    if has_fallback:
        lines.append(_FALLBACK_NOTE)
    return "\n".join(lines) + "\n"


def _value_text(tree: Tree, node: int, responses: tuple[float, ...]) -> str:
    if responses:
        return f" -> mean({', '.join(map(exact, responses))})"
    has_value = not math.isnan(tree.leaf_model.equation(node).intercept)
    return f" -> {equation_text(tree, node)}" if has_value else ""


def _fallback_text(region: Region, predictors: tuple[Predictor, ...]) -> str:
    notes = []
    for j, side in region.items():
        cases = ["missing"] if side.missing_by_fallback else []
        if NEW_LEVEL in (side.levels or ()):
            cases.append("new")
        if cases:
            notes.append(f"{written_name(predictors[j].name)} is {' or '.join(cases)}")
    return f"  [also {', '.join(notes)}]" if notes else ""


def _range_text(tree: Tree, j: int) -> str | None:
    """A condition that every training row met."""
    ranges, predictor = tree.evidence.ranges, tree.predictors[j]
    if ranges is None:
        return None
    name, low, high = written_name(predictor.name), ranges.low[j], ranges.high[j]
    if low > high:
        return f"{name} is missing"
    if math.isnan(low) and math.isnan(high):
        return f"{name} is not missing" if ranges.missing[j] == 0 else None
    if predictor.has_levels:
        seen = set(range(len(predictor.levels))) - set(ranges.unseen_levels[j])
        text = f"{name} in {level_set(predictor, seen)}"
    elif predictor.kind is Kind.BOOLEAN:
        text = f"{name} in {{{', '.join(map(predictor.text, sorted({low, high})))}}}"
    elif math.isnan(high):
        text = f"{name} >= {predictor.text(low)}"
    else:
        text = f"{name} <= {predictor.text(high)}"
        text = text if math.isnan(low) else f"{predictor.text(low)} <= {text}"
    return text if ranges.missing[j] == 0 else f"{text} or {name} is missing"


def _column_lines(tree: Tree, training: dict[int, str]) -> Iterator[str]:
    """Whatever the other lines leave unsaid about the predictors."""
    names = [predictor.name for predictor in tree.predictors]
    tested = [] if tree.leaf_model.used else tree.splits.predictor[tree.splits.branches].tolist()
    met = training if len(training) == len(names) else tested
    if usual_order(names[j] for j in met) != names:
        yield f"predictors: {', '.join(map(written_name, names))}"
    alike: dict[str, list[str]] = {}
    for j, predictor in enumerate(tree.predictors):
        if predictor.spelling != AS_USUAL or not _kind_shows(tree, j):
            alike.setdefault(_column_text(predictor), []).append(written_name(predictor.name))
    yield from (f"column: {', '.join(own)} is {text}" for text, own in alike.items())


def _kind_shows(tree: Tree, j: int) -> bool:
    """Whether the predictor's `training:` line tells its kind and all of its levels."""
    predictor, ranges = tree.predictors[j], tree.evidence.ranges
    if predictor.kind is Kind.NUMERIC:
        return True
    if ranges is None or not ranges.low[j] <= ranges.high[j] or ranges.unseen_levels[j]:
        return False
    like_boolean = predictor.has_levels and {*map(str.lower, predictor.levels)} <= {"true", "false"}
    return predictor.kind is not Kind.ORDERED and not like_boolean


def _column_text(predictor: Predictor) -> str:
    text = predictor.kind.value
    if predictor.has_levels:
        text += f" {level_set(predictor, range(len(predictor.levels)))}"
    for option, given in asdict(predictor.spelling).items():
        if isinstance(given, tuple):
            text += f", {option} {{{', '.join(map(quoted, given))}}}" if given else ""
        elif given is not None:
            text += f", {option} {quoted(given) if isinstance(given, str) else given}"
    return text


def _role_lines(tree: Tree) -> Iterator[str]:
    for role, name in asdict(tree.roles).items():
        if name != getattr(Roles, role):
            yield f"{role}: {written_name(name)}"
    if not tree.loss.is_squared:
        power = f" {exact(tree.loss.power)}" if tree.loss.stated_power else ""
        yield f"loss: {tree.loss.name}{power}"
