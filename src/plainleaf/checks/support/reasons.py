"""The reason for each verdict, in words. A sentence that many rows share is written once."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from plainleaf.arrays import Array, Floats, Indices, Ints
from plainleaf.checks.support.verdicts import (
    BEYOND_RANGE,
    NEW_MISSING,
    OUTSIDE_LEAF,
    TIERS,
    UNKNOWN,
    UNUSUAL,
    Verdicts,
    stretches,
)
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.data.tables import Table
from plainleaf.numbers import rounded
from plainleaf.phrases import counted, in_words
from plainleaf.tree.equations import unit_of
from plainleaf.tree.tree import Tree
from plainleaf.wording.notation import written_level, written_name
from plainleaf.wording.text_columns import (
    Text,
    by_group,
    distinct_keys,
    for_each,
    groups,
    joined,
    statistic_texts,
    strings,
    value_texts,
)

_NAMES_SHOWN = 3


@dataclass(frozen=True, eq=False)
class Judged:
    """Rows with their verdicts. `table` gives the spelling of new levels."""

    tree: Tree
    table: Table
    x: Floats
    leaf_of_row: Indices
    verdicts: Verdicts


def reasons(
    judged: Judged, notes: tuple[str, ...] = ("",), note_of_row: Array | None = None
) -> pl.Series:
    """One reason a row. Each ends with its note, which by default is the first."""
    verdicts = judged.verdicts
    shared, position = _shared_reasons(judged)
    texts = [joined(shared, notes[0])]
    has_own = verdicts.is_alarm | (verdicts.fallback >= 0)
    if note_of_row is not None:
        has_own |= note_of_row != 0
    for tier, rows in groups(np.flatnonzero(has_own), verdicts.tier):
        note = notes[0] if note_of_row is None else strings(notes).gather(note_of_row[rows])
        ending = (_fallbacks(judged, rows), note)
        if tier == UNUSUAL:
            text = joined(*_unusual(judged, rows), *ending)
        elif TIERS[tier].is_alarm:
            text = joined(*_alarms(judged, rows, tier), *ending)
        else:
            text = joined(shared.gather(position[rows]), *ending).str.strip_prefix(" ")
        position[rows] = sum(map(len, texts)) + np.arange(len(rows))
        texts.append(text)
    return pl.concat(texts).rechunk().gather(position)


def _shared_reasons(judged: Judged) -> tuple[pl.Series, Array]:
    """The reasons that name no value of the row's own, and each row's position among them."""
    tree, verdicts = judged.tree, judged.verdicts
    general = strings([_inside(tree), _unknown(tree), ""])  # a fallback is its own reason
    position = (verdicts.tier == UNKNOWN).astype(np.uint32)
    rows = np.flatnonzero(verdicts.tier == OUTSIDE_LEAF)
    position[rows] = len(general) - 1
    rows = rows[verdicts.leaf_slot[rows] >= 0]
    slots, which = distinct_keys(verdicts.leaf_slot[rows])
    position[rows] = len(general) + which
    return pl.concat([general, _outside_leaf(tree, slots)]), position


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


def _inside(tree: Tree) -> str:
    if gaps := unknown_bounds(tree):
        return f"Within the stated training bounds. Not stated, so not checked: {gaps}."
    if tree.evidence.leaf_ranges:
        return "Within the training data."
    return "Within the stated training ranges."


def _unknown(tree: Tree) -> str:
    if tree.evidence.ranges:
        return "The stated ranges do not say whether training had such a row."
    return "The model carries no training ranges to judge by."


def _alarms(judged: Judged, rows: Ints, tier: int) -> list[Text]:
    """The culprit, what follows for the prediction, and then any other predictors."""
    tree, verdicts = judged.tree, judged.verdicts
    culprit = verdicts.culprit[rows]
    parts: list[Text] = [_offences(judged, rows, culprit, verdicts.tier[rows])]
    if tier == BEYOND_RANGE:
        parts.append(_consequences(judged, rows))
    else:
        parts.append(for_each(culprit, lambda j: _unused(tree, j)))
    partner, count = verdicts.partner[rows], verdicts.alarms[rows]
    if (count > 1).any():
        parts.append(for_each(count, lambda n: " Also, " if n > 1 else ""))
        parts.append(_offences(judged, rows, partner, verdicts.partner_tier[rows]))
        parts.append(for_each(partner + 1, lambda j: _unused(tree, j - 1)))
        parts.append(for_each(count, _more_alarms))
    return parts


def _more_alarms(count: int) -> str:
    more = counted(count - 2, "more predictor raises an alarm", "more predictors raise alarms")
    return f" {more}." if count > 2 else ""


def _unused(tree: Tree, j: int) -> str:
    if j < 0 or j in tree.used:
        return ""
    return f" {_name(tree, j)} is unused by the tree, so the prediction takes no account of it."


def _offences(judged: Judged, rows: Ints, predictor: Indices, tier: Indices) -> pl.Series:
    """What is wrong with one predictor of each row; null where there is none."""

    def offence(key: int, among: Ints) -> pl.Series:
        j, own_tier = divmod(key, len(TIERS))
        name, own = _name(judged.tree, j), rows[among]
        if own_tier == BEYOND_RANGE:
            return _beyond(judged.tree, j, judged.x[own, j])
        if own_tier == NEW_MISSING:
            words = f"{name} is missing, which it never was in training."
            return pl.repeat(words, len(own), eager=True)
        labels = judged.table.labels(judged.tree.predictors[j].name)
        levels = for_each(labels.codes[own], lambda code: written_level(labels.labels[code]))
        return joined(f"{name} = ", levels, " is a level that training never had.")

    return by_group(np.where(predictor < 0, -1, predictor * len(TIERS) + tier), offence)


def _beyond(tree: Tree, j: int, values: Floats) -> pl.Series:
    ranges = tree.evidence.ranges
    assert ranges
    predictor, low, high = tree.predictors[j], ranges.low[j], ranges.high[j]
    opening = (f"{_name(tree, j)} = ", value_texts(predictor, values))
    if low > high:
        return joined(*opening, ", but in training it was always missing.")
    if predictor.kind is Kind.BOOLEAN:
        return joined(*opening, f", but in training it was always {predictor.text(low)}.")
    if math.isnan(low) or math.isnan(high):
        span = f"up to {predictor.text(high)}" if math.isnan(low) else f"from {predictor.text(low)}"
    else:
        span = f"{predictor.text(low)} to {predictor.text(high)}"
    is_above = values > high
    with np.errstate(over="ignore"):
        distance = np.where(is_above, values - high, low - values) / unit_of(predictor)
    sides = ["below", "above"] * 2
    if predictor.kind is not Kind.NUMERIC:
        sides = ["days before", "days after", "day before", "day after"]
    endings = [f" {side} its training range ({span})." for side in sides]
    ending = strings(endings).gather(is_above + 2 * (distance == 1))
    return joined(*opening, " is ", statistic_texts(distance), ending)


def _consequences(judged: Judged, rows: Ints) -> pl.Series:
    """What the tree does out there, which is the same for a leaf, a predictor and a side."""
    tree, width = judged.tree, len(judged.tree.predictors)
    assert tree.evidence.ranges
    culprit = judged.verdicts.culprit[rows]
    is_above = judged.x[rows, culprit] > tree.evidence.ranges.high[culprit]
    keys, which = distinct_keys(
        (judged.leaf_of_row[rows].astype(np.int64) * width + culprit) * 2 + is_above
    )
    leaves, predictors = np.divmod(keys // 2, width)
    found = stretches(tree, leaves, predictors, _NAMES_SHOWN + 1)
    names = [written_name(predictor.name) for predictor in tree.predictors]

    def consequence(key: int, leaf: int, j: int, low: float, high: float, others: list[int]) -> str:
        if j not in tree.used:
            return _unused(tree, j)
        shape = _sloped(tree, leaf, j, key % 2 == 1) or _flat(tree.predictors[j], low, high)
        deciding = [names[other] for other in others if other >= 0]
        if len(deciding) > _NAMES_SHOWN:
            deciding[_NAMES_SHOWN:] = ["others"]
        verb = "decides" if len(deciding) == 1 else "decide"
        rest = f"; {in_words(deciding)} still {verb} the leaf" if deciding else ""
        return f" With the other inputs held fixed, {shape}{rest}."

    columns = (keys, leaves, predictors, found.low, found.high, found.others)
    return strings(map(consequence, *(column.tolist() for column in columns))).gather(which)


def _flat(predictor: Predictor, low: float, high: float) -> str:
    if predictor.kind is Kind.BOOLEAN:  # only a typed rule can test a value that never varied
        return "the prediction is the leaf's own"
    if low == -math.inf and high == math.inf:
        name = written_name(predictor.name)
        return f"the prediction is flat in {name}: this row's path has no cut on its value"
    if high == math.inf:
        return f"the prediction is flat from the cut at {predictor.text(low)} upward"
    if low == -math.inf:
        return f"the prediction is flat from the cut at {predictor.text(high)} downward"
    cuts = f"{predictor.text(low)} and {predictor.text(high)}"
    return f"the prediction is flat between the cuts at {cuts}"


def _sloped(tree: Tree, leaf: int, j: int, is_above: bool) -> str | None:
    for term in tree.leaf_model.equation(leaf).slopes:
        if term.predictor == j and term.slope:
            limit = term.high if is_above else term.low
            words = "the leaf's equation keeps its slope"
            if math.isinf(limit):
                return words
            return f"{words} as far as {tree.predictors[j].text(limit)}, and then levels off"
    return None


def _unusual(judged: Judged, rows: Ints) -> list[Text]:
    tree, verdicts = judged.tree, judged.verdicts
    assert tree.evidence.joint and verdicts.leverage is not None

    def stated(j: int, among: Ints) -> pl.Series:
        values = value_texts(tree.predictors[j], judged.x[rows[among], j])
        return joined(f"{_name(tree, j)} = ", values)

    culprit, partner = verdicts.culprit[rows], verdicts.partner[rows]
    return [
        "Within every range, but ",
        by_group(culprit, stated),
        for_each(
            culprit != partner, lambda paired: " is unusual with " if paired else " is unusual"
        ),
        by_group(np.where(culprit == partner, -1, partner), stated),
        ": leverage ",
        statistic_texts(verdicts.leverage[rows], 5),
        f", against {rounded(tree.evidence.joint.limit)} at the training rows' 99th percentile.",
        for_each(culprit, lambda j: _unused(tree, j)),
        for_each(np.where(culprit == partner, 0, partner + 1), lambda j: _unused(tree, j - 1)),
    ]


def _outside_leaf(tree: Tree, slots: Array) -> pl.Series:
    own = tree.evidence.leaf_ranges

    def sentence(j: int, among: Ints) -> pl.Series:
        assert own
        predictor, low, high = tree.predictors[j], own.low[slots[among]], own.high[slots[among]]
        opening, is_empty = f"{_name(tree, j)} is within its training range, but ", low > high
        first, last = (value_texts(predictor, np.where(is_empty, 0, end)) for end in (low, high))
        text = joined(opening + "outside this leaf's own rows (", first, " to ", last, ").")
        return text.scatter(np.flatnonzero(is_empty), opening + "no row in this leaf had a value.")

    return by_group(own.predictor[slots], sentence) if own and len(slots) else strings([])


def _fallbacks(judged: Judged, rows: Ints) -> Text:
    tree, node = judged.tree, judged.verdicts.fallback[rows]
    if node.max() < 0:
        return None
    is_missing = np.isnan(judged.x[rows, tree.splits.predictor[node]])

    def sentence(key: int) -> str:
        if not key:
            return ""
        node, missing = divmod(key - 1, 2)
        name = _name(tree, tree.splits.predictor[node])
        what = f"a missing {name}" if missing else f"this level of {name}"
        if tree.provenance.origin != "typed":
            return f" Node {node + 1} never saw {what}, so the row follows the heavier child."
        side = "left" if tree.splits.fallback_left[node] else "right"
        return f" Node {node + 1} has no rule for {what}, so the row goes {side}."

    return for_each(np.where(node < 0, 0, 1 + 2 * node + is_missing), sentence)


def _name(tree: Tree, j: int) -> str:
    return written_name(tree.predictors[j].name)
