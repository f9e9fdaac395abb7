"""A tree as rules text. Read back, it predicts identically for every input."""

import math
from collections.abc import Iterator
from dataclasses import asdict, replace

from plainleaf.data.dataset import Roles
from plainleaf.data.predictors import AS_USUAL, NEW_LEVEL, Kind, Predictor
from plainleaf.numbers import exact, is_far_shorter
from plainleaf.rules.directives import ROLES
from plainleaf.rules.leaf_grammar import LABEL
from plainleaf.tree.regions import Region, leaf_regions
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import cut_test, level_set, rule_text
from plainleaf.wording.equation_text import equation_text
from plainleaf.wording.notation import quoted, usual_order, written_name

_FALLBACK_NOTE = "# [also ...] marks where missing values and new levels go, if training had none."


class RulesText(str):
    """A string that a notebook or a prompt shows line by line, without quotes or escapes."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def rules_text(tree: Tree) -> RulesText:
    rules, has_fallback = [], False
    for leaf, region in enumerate(leaf_regions(tree.splits, tree.predictors)):
        also = _fallback_text(region, tree.predictors)
        rules.append(_leaf_line(tree, leaf, rule_text(region, tree.predictors)) + also)
        has_fallback |= bool(also)
    training = {j: text for j in range(len(tree.predictors)) if (text := _range_text(tree, j))}
    lines = [
        *rules,
        *(f"training: {text}" for text in training.values()),
        *_column_lines(tree, training),
        *_role_lines(tree),
        *_depth_lines(tree),
    ]
    if has_fallback:
        lines.append(_FALLBACK_NOTE)
    return RulesText("\n".join(lines) + "\n")


def _leaf_line(tree: Tree, leaf: int, conditions: str) -> str:
    node, line = int(tree.splits.leaves[leaf]), conditions
    responses = tree.evidence.responses[leaf] if tree.evidence.responses else ()
    if responses:
        line += f" -> mean({', '.join(map(exact, responses))})"
    elif not math.isnan(tree.leaf_model.equation(node).intercept):
        line += f" -> {equation_text(tree, node)}"
    details = [] if responses else _stated_figures(tree, node)
    label = tree.provenance.leaf_labels[leaf] if tree.provenance.leaf_labels else ""
    if LABEL.fullmatch(label):
        line = f"{label}: {line}"
    elif label:
        details.append(f"label = {quoted(label)}")
    return f"{line}  [{', '.join(details)}]" if details else line


def _stated_figures(tree: Tree, node: int) -> list[str]:
    """Those of a tree that was typed with them, and has no data to give them again."""
    stats = tree.evidence.stats
    if stats is None or tree.provenance.origin != "typed" or tree.evidence.leaf_ranges:
        return []
    figures = {"n": stats.n[node]}
    if stats.weight[node] != stats.n[node] or tree.roles.weights or tree.roles.exposure:
        figures["weight"] = stats.weight[node]
    if stats.mean[node] != tree.leaf_model.equation(node).intercept:
        figures["mean"] = stats.mean[node]
    figures[tree.loss.total_name] = stats.deviance[node]
    return [f"{name} = {exact(number)}" for name, number in figures.items() if number == number]


def _depth_lines(tree: Tree) -> Iterator[str]:
    """A rule merges its conditions on one predictor, which hides the order of their splits."""
    splits = tree.splits
    regions = leaf_regions(splits, tree.predictors)
    depths = splits.depth[splits.leaves].tolist()
    if any(len(region) < depth for region, depth in zip(regions, depths, strict=True)):
        yield f"depths: {', '.join(map(str, depths))}  # of the leaves, which fixes the nesting"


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
    else:
        text = _between_text(name, replace(predictor, is_float32=False), low, high)
    return text if ranges.missing[j] == 0 else f"{text} or {name} is missing"


def _between_text(name: str, predictor: Predictor, low: float, high: float) -> str:
    """low <= x <= high, of which either may be NaN. A typed `0 < x < 3` is written as it was."""
    upper = "" if math.isnan(high) else f" {cut_test(predictor, high, left=True)}"
    if math.isnan(low):
        return name + upper
    least, or_equal = predictor.text(low), "="
    below = math.nextafter(low, -math.inf)
    if predictor.kind is Kind.NUMERIC and is_far_shorter(below, low):
        least, or_equal = exact(below), ""
    return f"{least} <{or_equal} {name}{upper}" if upper else f"{name} >{or_equal} {least}"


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
    for role in ROLES:
        if (name := getattr(tree.roles, role)) != getattr(Roles, role):
            yield f"{role}: {written_name(name)}"
    if not tree.loss.is_squared:
        power = f" {exact(tree.loss.power)}" if tree.loss.stated_power else ""
        yield f"loss: {tree.loss.name}{power}"
    if any(predictor.is_float32 for predictor in tree.predictors):
        yield "precision: float32  # as in scikit-learn, numbers are rounded before a comparison"
