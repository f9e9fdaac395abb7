"""The reason for each verdict, in words. A sentence that many rows share is written once."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Array, Floats, Indices, Ints
from plainleaf.checks.support.consequences import consequences
from plainleaf.checks.support.verdicts import (
    BEYOND_RANGE,
    INSIDE,
    NEW_MISSING,
    OUTSIDE_LEAF,
    TIERS,
    UNKNOWN,
    UNUSUAL,
    Verdicts,
)
from plainleaf.data.predictors import Kind
from plainleaf.data.tables import Table
from plainleaf.evidence.intervals import LEAST_ROWS
from plainleaf.numbers import exact, rounded
from plainleaf.phrases import counted, in_words
from plainleaf.tree.equations import unit_of
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import bound_text
from plainleaf.wording.notation import written_level, written_name
from plainleaf.wording.text_columns import (
    Numbers,
    Piece,
    TextColumn,
    by_key,
    same_for_all,
    statistics,
    values_of,
)


@dataclass(frozen=True, eq=False)
class Judged:
    """Rows with their verdicts. `table` gives the spelling of new levels."""

    tree: Tree
    table: Table
    x: Floats
    leaf_of_row: Indices
    exposure: Floats | None
    verdicts: Verdicts


def reasons(judged: Judged, notes: Mapping[str, Ints], ending: str = "") -> TextColumn:
    """One reason a row. Each of `notes` is added to the rows that it lists, and `ending` to all."""
    tree, verdicts = judged.tree, judged.verdicts
    usual_tier = INSIDE if tree.evidence.ranges else UNKNOWN
    has_own = verdicts.tier != usual_tier
    has_own |= verdicts.fallback >= 0
    for noted in notes.values():
        has_own[noted] = True
    rows = np.flatnonzero(has_own)
    tier, cause = verdicts.tier[rows], verdicts.predictors_tier[rows]
    general = {INSIDE: _inside(tree), UNKNOWN: _unknown(tree)}
    pieces = [
        *(same_for_all(rows[tier == own], text) for own, text in general.items()),
        *_far_exposures(judged),
        *_alarms(judged, rows[cause < UNUSUAL]),
        *_unusual(judged, rows[cause == UNUSUAL]),
        _outside_leaf(judged, rows[(tier == OUTSIDE_LEAF) & (verdicts.leaf_slot[rows] >= 0)]),
        _fallbacks(judged, rows[verdicts.fallback[rows] >= 0]),
        *(same_for_all(noted, note) for note, noted in notes.items()),
    ]
    return TextColumn(len(judged.x), pieces, general[usual_tier], ending)


def unknown_bounds(tree: Tree) -> str:
    """What a typed tree's `training:` lines leave open; empty if nothing."""
    if (ranges := tree.evidence.ranges) is None:
        return ""
    no_low, no_high, gaps = np.isnan(ranges.low), np.isnan(ranges.high), []
    for j in np.flatnonzero(no_low | no_high).tolist():
        what = "lower end" if no_low[j] else "upper end"
        if no_low[j] and no_high[j]:
            what = "levels" if tree.predictors[j].has_levels else "range"
        gaps.append(f"the {what} of {_name(tree, j)}")
    return in_words(gaps)


def why_no_intervals(tree: Tree) -> str:
    pruning = tree.provenance.pruning
    if tree.provenance.origin == "tariff":
        return "a tariff is not cross-validated as a whole"
    if tree.provenance.origin != "fitted" or not (pruning and pruning.folds):
        return "the model was made without cross-validation"
    if tree.evidence.stats and tree.evidence.stats.n[0] < LEAST_ROWS:
        return f"the model has under {LEAST_ROWS} training rows"
    return "cross-validation did not measure the errors of this tree"


def _inside(tree: Tree) -> str:
    if unstated := unknown_bounds(tree):
        return f" Within the stated training bounds. Not stated, so not checked: {unstated}."
    if tree.evidence.leaf_ranges:
        return " Within the training data."
    return " Within the stated training ranges."


def _unknown(tree: Tree) -> str:
    if tree.evidence.ranges:
        return " The stated ranges do not say whether the training data had such a row."
    return " The model has no record of its training data, so this row cannot be checked."


def _far_exposures(judged: Judged) -> Iterator[Piece]:
    tree, rows = judged.tree, judged.verdicts.far_exposure
    if judged.exposure is not None and tree.evidence.exposure_range:
        yield same_for_all(rows, f" {written_name(str(tree.roles.exposure))} = ")
        yield Numbers(rows, judged.exposure[rows])
        yield same_for_all(
            rows,
            " is far above any exposure in training, where the most was"
            f" {exact(tree.evidence.exposure_range[1])}. Check that it is in the same unit.",
        )


def _groups(rows: Ints, keys: Array) -> Iterator[tuple[int, Ints]]:
    """The rows, by their keys."""
    order = np.argsort(keys, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        if len(group):
            yield int(keys[group[0]]), rows[group]


def _alarms(judged: Judged, rows: Ints) -> Iterator[Piece]:
    """The culprit, what follows for the prediction, and then any other predictors."""
    tree, verdicts = judged.tree, judged.verdicts
    keys = verdicts.culprit[rows] * len(TIERS) + verdicts.predictors_tier[rows]
    for key, own in _groups(rows, keys):
        j, tier = divmod(key, len(TIERS))
        yield from _offence(judged, own, j, tier, " ")
        if tier == BEYOND_RANGE and j in tree.used and (ranges := tree.evidence.ranges):
            is_above = judged.x[own, j] > ranges.high[j]
            is_outside = is_above | (judged.x[own, j] < ranges.low[j])
            yield consequences(tree, own[is_outside], judged.leaf_of_row, j, is_above[is_outside])
    rows = rows[verdicts.alarms[rows] > 1]
    for key, own in _groups(
        rows, verdicts.partner[rows] * len(TIERS) + verdicts.partner_tier[rows]
    ):
        j, tier = divmod(key, len(TIERS))
        yield from _offence(judged, own, j, tier, " Also, ")
    rows = rows[verdicts.alarms[rows] > 2]
    one, many = "more predictor raises an alarm", "more predictors raise alarms"
    yield by_key(rows, verdicts.alarms[rows], lambda count: f" {counted(count - 2, one, many)}.")


def _offence(judged: Judged, rows: Ints, j: int, tier: int, opening: str) -> Iterator[Piece]:
    """What is wrong with one predictor in these rows."""
    tree = judged.tree
    yield same_for_all(rows, opening + _name(tree, j) + ("" if tier == NEW_MISSING else " = "))
    if tier == BEYOND_RANGE:
        yield values_of(rows, tree.predictors[j], judged.x[rows, j])
        yield from _beyond(tree, rows, j, judged.x[rows, j])
    elif tier == NEW_MISSING:
        yield same_for_all(rows, " is missing, but every training row had a value for it.")
    else:
        labels = judged.table.labels(tree.predictors[j].name)
        yield by_key(rows, labels.codes[rows], lambda code: written_level(labels.labels[code]))
        yield same_for_all(rows, " is a level that no training row had.")
    if j not in tree.used:
        yield same_for_all(rows, _unused(tree, j))


def _unused(tree: Tree, j: int) -> str:
    if j in tree.used:
        return ""
    return f" {_name(tree, j)} is unused by the tree, so the prediction takes no account of it."


def _beyond(tree: Tree, rows: Ints, j: int, values: Floats) -> Iterator[Piece]:
    ranges, gaps = tree.evidence.ranges, tree.evidence.gaps
    assert ranges
    predictor, low, high = tree.predictors[j], ranges.low[j], ranges.high[j]
    if low > high or predictor.kind is Kind.BOOLEAN:
        always = "missing" if low > high else predictor.text(low)
        yield same_for_all(rows, f", but in training it was always {always}.")
        return
    if gaps:
        for own in np.flatnonzero(gaps.predictor == j):
            in_gap = (gaps.low[own] < values) & (values < gaps.high[own])
            ends = f"{predictor.text(gaps.low[own])} and {predictor.text(gaps.high[own])}"
            words = f" lies in a gap in the training data, which had no value between {ends}."
            yield same_for_all(rows[in_gap], words)
            rows, values = rows[~in_gap], values[~in_gap]
    if math.isnan(low):
        span = f"up to {bound_text(predictor, high)}"
    elif math.isnan(high):
        span = f"from {bound_text(predictor, low)}"
    else:
        span = f"{bound_text(predictor, low)} to {bound_text(predictor, high)}"
    is_above = values > high
    with np.errstate(over="ignore"):
        distance = np.where(is_above, values - high, low - values) / unit_of(predictor)
    # A value at a typed `x < 3` is past the bound by the last digit of a double.
    is_measurable = np.nextafter(np.where(is_above, high, low), values) != values
    sides = ["below", "above"] * 2
    if predictor.kind is not Kind.NUMERIC:
        sides = ["days before", "days after", "day before", "day after"]
    yield by_key(rows, is_measurable, lambda has_number: " is " if has_number else " is just")
    yield statistics(rows[is_measurable], distance[is_measurable])
    side = is_above + 2 * (distance == 1)
    yield by_key(rows, side, lambda own: f" {sides[own]} its training range ({span}).")


def _unusual(judged: Judged, rows: Ints) -> Iterator[Piece]:
    tree, verdicts = judged.tree, judged.verdicts
    if tree.evidence.joint is None or verdicts.leverage is None:
        return

    def stated(among: Ints, predictor: Indices, opening: str) -> Iterator[Piece]:
        for j, own in _groups(among, predictor[among]):
            yield same_for_all(own, f"{opening} {_name(tree, j)} = ")
            yield values_of(own, tree.predictors[j], judged.x[own, j])

    paired = rows[verdicts.culprit[rows] != verdicts.partner[rows]]
    yield from stated(rows, verdicts.culprit, " Each value is within its training range, but")
    yield same_for_all(rows, " is unusual")
    yield from stated(paired, verdicts.partner, " with")
    yield same_for_all(rows, ". The row's leverage (how far it is from the average row) is ")
    yield statistics(rows, verdicts.leverage[rows], 5)
    limit = rounded(tree.evidence.joint.limit)
    yield same_for_all(rows, f", where 99% of training rows have at most {limit}.")
    yield by_key(rows, verdicts.culprit[rows], lambda j: _unused(tree, j))
    yield by_key(paired, verdicts.partner[paired], lambda j: _unused(tree, j))


def _outside_leaf(judged: Judged, rows: Ints) -> Piece:
    tree, ranges = judged.tree, judged.tree.evidence.leaf_ranges

    def sentence(slot: int) -> str:
        assert ranges
        j, low, high = ranges.predictor[slot], ranges.low[slot], ranges.high[slot]
        opening, text = (
            f" {_name(tree, j)} is within its training range, but",
            tree.predictors[j].text,
        )
        if low > high:
            return f"{opening} no training row in this leaf had a value."
        return f"{opening} this leaf's training rows only ran from {text(low)} to {text(high)}."

    return by_key(rows, judged.verdicts.leaf_slot[rows], sentence)


def _fallbacks(judged: Judged, rows: Ints) -> Piece:
    tree, nodes = judged.tree, judged.verdicts.fallback[rows]
    is_missing = np.isnan(judged.x[rows, tree.splits.predictor[nodes]])

    def sentence(key: int) -> str:
        node, missing = divmod(key, 2)
        name = _name(tree, tree.splits.predictor[node])
        what = f"a missing {name}" if missing else f"this level of {name}"
        if tree.provenance.origin in ("fitted", "imported"):
            return f" No training row at node {node + 1} had {what}, so it takes the larger branch."
        side = "left" if tree.splits.fallback_left[node] else "right"
        return f" Node {node + 1} has no rule for {what}, so the row goes {side}."

    return by_key(rows, 2 * nodes + is_missing, sentence)


def _name(tree: Tree, j: int) -> str:
    return written_name(tree.predictors[j].name)
