"""The reason for each verdict, in words. A sentence that many rows share is written once."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from plainleaf.analysis import support
from plainleaf.analysis.support import Verdicts
from plainleaf.arrays import Array, Floats, Indices, Ints
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.data.tables import Table
from plainleaf.numbers import rounded
from plainleaf.tree.equations import unit_of
from plainleaf.tree.notation import written_level, written_name
from plainleaf.tree.tree import Tree

_NAMES_SHOWN = 3

Text = pl.Series | str | None  # one entry a row, or the same for all; None adds nothing


@dataclass(frozen=True, eq=False)
class Judged:
    """Rows with their verdicts. `table` gives the spelling of levels that the tree does not know."""

    tree: Tree
    table: Table
    x: Floats
    leaf_of_row: Indices
    verdicts: Verdicts


def reasons(
    judged: Judged, notes: tuple[str, ...] = ("",), note_of_row: Array | None = None
) -> pl.Series:
    """One reason a row. Each ends with its note, which by default is the first."""
    tree, verdicts = judged.tree, judged.verdicts
    texts = [_strings([_inside(tree) + notes[0], _unknown(tree) + notes[0]])]
    position = (verdicts.tier == support.UNKNOWN).astype(np.uint32)
    has_own = verdicts.is_alarm | (verdicts.fallback >= 0)
    if note_of_row is not None:
        has_own |= note_of_row != 0

    def add(rows: Ints, text: pl.Series, which: Array) -> None:
        position[rows] = which + sum(map(len, texts))
        texts.append(text)

    if len(rows := np.flatnonzero(verdicts.tier == support.OUTSIDE_LEAF)):
        rows = rows[verdicts.leaf_slot[rows] >= 0]
        slots, which = _distinct(verdicts.leaf_slot[rows])
        add(rows, _joined(_outside_leaf(tree, slots), notes[0]), which)
        # With a fallback alone, the sentence about it is the whole reason.
        rows = np.flatnonzero(has_own & (verdicts.tier == support.OUTSIDE_LEAF))
        add(rows[verdicts.leaf_slot[rows] < 0], _strings([notes[0]]), np.zeros(1, np.uint32))
    shared = pl.concat(texts)
    for tier, rows in _groups(np.flatnonzero(has_own), verdicts.tier):
        opening: list[Text]
        if tier == support.UNUSUAL:
            opening = _unusual(judged, rows)
        elif tier < support.UNUSUAL:
            opening = _alarms(judged, rows, tier)
        else:
            opening = [shared.gather(position[rows]).str.strip_suffix(notes[0])]
        note = notes[0] if note_of_row is None else _strings(notes).gather(note_of_row[rows])
        text = _joined(*opening, _fallbacks(judged, rows), note)
        add(rows, text.str.strip_prefix(" "), np.arange(len(rows)))
    return pl.concat(texts).rechunk().gather(position)


def unknown_bounds(tree: Tree) -> str:
    """What a typed tree's `training:` lines leave open; empty if nothing."""
    ranges, gaps = tree.ranges, []
    for j, predictor in enumerate(tree.predictors if ranges else ()):
        assert ranges
        name, no_low, no_high = (
            written_name(predictor.name),
            *np.isnan([ranges.low[j], ranges.high[j]]),
        )
        if no_low and no_high:
            gaps.append(f"the {'levels' if predictor.has_levels else 'range'} of {name}")
        elif no_low or no_high:
            gaps.append(f"the {'lower' if no_low else 'upper'} end of {name}")
    return _in_words(gaps)


def _inside(tree: Tree) -> str:
    if gaps := unknown_bounds(tree):
        return f"Within the stated training bounds. Not stated, so not checked: {gaps}."
    return "Within the training data." if tree.leaf_ranges else "Within the stated training ranges."


def _unknown(tree: Tree) -> str:
    if tree.ranges:
        return "The stated ranges do not say whether training had such a row."
    return "The model carries no training ranges to judge by."


def _alarms(judged: Judged, rows: Ints, tier: int) -> list[Text]:
    """The culprit, what follows for the prediction, and then any other predictors."""
    tree, verdicts = judged.tree, judged.verdicts
    culprit = verdicts.culprit[rows]
    parts: list[Text] = [_offences(judged, rows, culprit, verdicts.tier[rows])]
    if tier == support.BEYOND_RANGE:
        parts.append(_consequences(judged, rows))
    else:
        parts.append(_each(culprit, lambda j: _unused(tree, j)))
    partner, count = verdicts.partner[rows], verdicts.alarms[rows]
    if (count > 1).any():
        parts.append(_each(count, lambda n: " Also, " * (n > 1)))
        parts.append(_offences(judged, rows, partner, verdicts.partner_tier[rows]))
        parts.append(_each(partner + 1, lambda j: _unused(tree, j - 1) if j else ""))
        parts.append(_each(count, _more_alarms))
    return parts


def _more_alarms(count: int) -> str:
    if count <= 2:
        return ""
    return (
        " 1 more predictor raises an alarm."
        if count == 3
        else f" {count - 2} more predictors raise alarms."
    )


def _unused(tree: Tree, j: int) -> str:
    if j in tree.used:
        return ""
    return f" {_name(tree, j)} is unused by the tree, so the prediction takes no account of it."


def _offences(judged: Judged, rows: Ints, predictor: Indices, tier: Indices) -> pl.Series:
    """What is wrong with one predictor of each row; null where there is none."""

    def offence(key: int, among: Ints) -> pl.Series:
        j, own_tier = divmod(key, len(support.TIERS))
        name, own = _name(judged.tree, j), rows[among]
        if own_tier == support.BEYOND_RANGE:
            return _beyond(judged.tree, j, judged.x[own, j])
        if own_tier == support.NEW_MISSING:
            return pl.repeat(
                f"{name} is missing, which it never was in training.", len(own), eager=True
            )
        labels = judged.table.labels(judged.tree.predictors[j].name)
        words = _each(labels.codes[own], lambda code: written_level(labels.labels[code]))
        return _joined(f"{name} = ", words, " is a level that training never had.")

    return _by_group(np.where(predictor < 0, -1, predictor * len(support.TIERS) + tier), offence)


def _beyond(tree: Tree, j: int, values: Floats) -> pl.Series:
    assert tree.ranges
    predictor, low, high = tree.predictors[j], tree.ranges.low[j], tree.ranges.high[j]
    opening = (f"{_name(tree, j)} = ", _values(predictor, values))
    if low > high:
        return _joined(*opening, ", but in training it was always missing.")
    if predictor.kind is Kind.BOOLEAN:
        return _joined(*opening, f", but in training it was always {predictor.text(low)}.")
    if math.isnan(low) or math.isnan(high):
        span = f"up to {predictor.text(high)}" if math.isnan(low) else f"from {predictor.text(low)}"
    else:
        span = f"{predictor.text(low)} to {predictor.text(high)}"
    is_above = values > high
    with np.errstate(over="ignore"):
        distance = np.where(is_above, values - high, low - values) / unit_of(predictor)
    sides = (
        [" below", " above"] if predictor.kind is Kind.NUMERIC else [" days before", " days after"]
    )
    endings = [f"{side} its training range ({span})." for side in sides]
    endings += [
        ending.replace(" days", " day", predictor.kind is not Kind.NUMERIC) for ending in endings
    ]
    ending = _strings(endings).gather(is_above + 2 * (distance == 1))
    return _joined(*opening, " is ", _statistics(distance), ending)


def _consequences(judged: Judged, rows: Ints) -> pl.Series:
    """What the tree does out there, which is the same for a leaf, a predictor and a side."""
    tree, width = judged.tree, len(judged.tree.predictors)
    assert tree.ranges
    culprit = judged.verdicts.culprit[rows]
    is_above = judged.x[rows, culprit] > tree.ranges.high[culprit]
    keys, which = _distinct(
        (judged.leaf_of_row[rows].astype(np.int64) * width + culprit) * 2 + is_above
    )
    leaves, predictors = np.divmod(keys // 2, width)
    found = support.stretches(tree, leaves, predictors, _NAMES_SHOWN + 1)
    names = [written_name(predictor.name) for predictor in tree.predictors]

    def consequence(key: int, leaf: int, j: int, low: float, high: float, others: list[int]) -> str:
        if j not in tree.used:
            return _unused(tree, j)
        shape = _sloped(tree, leaf, j, key % 2 == 1) or _flat(tree.predictors[j], low, high)
        deciding = [names[other] for other in others if other >= 0]
        if len(deciding) > _NAMES_SHOWN:
            deciding[_NAMES_SHOWN:] = ["others"]
        verb = "decides" if len(deciding) == 1 else "decide"
        rest = f"; {_in_words(deciding)} still {verb} the leaf" if deciding else ""
        return f" With the other inputs held fixed, {shape}{rest}."

    columns = (keys, leaves, predictors, found.low, found.high, found.others)
    return _strings(map(consequence, *(column.tolist() for column in columns))).gather(which)


def _flat(predictor: Predictor, low: float, high: float) -> str:
    if predictor.kind is Kind.BOOLEAN or (low == -math.inf and high == math.inf):
        return f"the prediction is flat in {written_name(predictor.name)}: this row's path has no cut on its value"
    if high == math.inf:
        return f"the prediction is flat from the cut at {predictor.text(low)} upward"
    if low == -math.inf:
        return f"the prediction is flat from the cut at {predictor.text(high)} downward"
    return f"the prediction is flat between the cuts at {predictor.text(low)} and {predictor.text(high)}"


def _sloped(tree: Tree, leaf: int, j: int, is_above: bool) -> str | None:
    for term in tree.equations[leaf].slopes if tree.equations else ():
        if term.predictor == j and term.slope:
            limit, words = (
                term.high if is_above else term.low,
                "the leaf's equation keeps its slope",
            )
            if math.isinf(limit):
                return words
            return f"{words} as far as {tree.predictors[j].text(limit)}, and then levels off"
    return None


def _unusual(judged: Judged, rows: Ints) -> list[Text]:
    tree, verdicts = judged.tree, judged.verdicts
    assert tree.joint and verdicts.leverage is not None

    def stated(j: int, among: Ints) -> pl.Series:
        return _joined(
            f"{_name(tree, j)} = ", _values(tree.predictors[j], judged.x[rows[among], j])
        )

    culprit, partner = verdicts.culprit[rows], verdicts.partner[rows]
    return [
        "Within every range, but ",
        _by_group(culprit, stated),
        _each(culprit != partner, lambda has_partner: " is unusual" + " with " * has_partner),
        _by_group(np.where(culprit == partner, -1, partner), stated),
        ": leverage ",
        _statistics(verdicts.leverage[rows], 5),
        f", against {rounded(tree.joint.limit)} at the training rows' 99th percentile.",
        _each(culprit, lambda j: _unused(tree, j)),
        _each(
            np.where(culprit == partner, 0, partner + 1),
            lambda j: _unused(tree, j - 1) if j else "",
        ),
    ]


def _outside_leaf(tree: Tree, slots: Array) -> pl.Series:
    own = tree.leaf_ranges

    def sentence(j: int, among: Ints) -> pl.Series:
        assert own
        predictor, low, high = tree.predictors[j], own.low[slots[among]], own.high[slots[among]]
        opening, is_empty = f"{_name(tree, j)} is within its training range, but ", low > high
        low, high = (_values(predictor, np.where(is_empty, 0, end)) for end in (low, high))
        text = _joined(opening + "outside this leaf's own rows (", low, " to ", high, ").")
        return text.scatter(np.flatnonzero(is_empty), opening + "no row in this leaf had a value.")

    return _by_group(own.predictor[slots], sentence) if own and len(slots) else _strings([])


def _fallbacks(judged: Judged, rows: Ints) -> Text:
    tree, node = judged.tree, judged.verdicts.fallback[rows]
    if node.max() < 0:
        return None
    is_missing = np.isnan(judged.x[rows, tree.splits.predictor[node]])
    is_measured = tree.stats is not None and tree.stats.weight[0] > 0

    def sentence(key: int) -> str:
        if not key:
            return ""
        node, missing = divmod(key - 1, 2)
        name = _name(tree, tree.splits.predictor[node])
        what = f"a missing {name}" if missing else f"this level of {name}"
        if is_measured:
            return f" Node {node + 1} never saw {what}, so the row follows the heavier child."
        side = "left" if tree.splits.fallback_left[node] else "right"
        return f" Node {node + 1} has no rule for {what}, so the row goes {side}."

    return _each(np.where(node < 0, 0, 1 + 2 * node + is_missing), sentence)


def _name(tree: Tree, j: int) -> str:
    return written_name(tree.predictors[j].name)


def _in_words(names: list[str], most: int = 6) -> str:
    names = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _values(predictor: Predictor, values: Floats) -> pl.Series:
    """`Predictor.text` for a whole column."""
    if predictor.kind is Kind.NUMERIC:
        return _numbers(pl.Series(values + 0.0))
    distinct, which = np.unique(values, return_inverse=True)
    return _strings(map(predictor.text, distinct.tolist())).gather(which)


def _statistics(values: Floats, digits: int = 4) -> pl.Series:
    """`numbers.rounded` for a column of positive figures."""
    shift = 10.0 ** np.clip(digits - 1 - np.floor(np.log10(np.fmax(values, 1e-300))), 0, 300)
    return _numbers(pl.Series(np.rint(values * shift) / shift))


def _numbers(values: pl.Series) -> pl.Series:
    return values.cast(pl.String).str.strip_suffix(".0")


def _strings(texts: Iterable[str]) -> pl.Series:
    return pl.Series(list(texts), dtype=pl.String)


def _joined(*parts: Text) -> pl.Series:
    columns = [pl.lit(part) for part in parts if part is not None]
    return pl.select(pl.concat_str(columns, ignore_nulls=True)).to_series()


def _distinct(keys: Array) -> tuple[Array, Array]:
    """As np.unique with its inverse, but without sorting where the keys are small numbers."""
    if keys.max(initial=0) > 4 * len(keys) + 1000:
        return np.unique(keys, return_inverse=True)
    occurs = np.bincount(keys) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1).take(keys)


def _each(keys: Array, text_of: Callable[[int], str]) -> pl.Series:
    distinct, which = _distinct(keys.astype(np.int64))
    return _strings(map(text_of, distinct.tolist())).gather(which)


def _groups(rows: Ints, keys: Array) -> list[tuple[int, Ints]]:
    """The rows, by their keys."""
    own = keys[rows]
    order = np.argsort(own, kind="stable")
    groups = np.split(rows[order], np.flatnonzero(np.diff(own[order])) + 1)
    return [(int(keys[group[0]]), group) for group in groups if len(group)]


def _by_group(keys: Array, text_of: Callable[[int, Ints], pl.Series]) -> pl.Series:
    """Text made for each key's positions together, put back in order. A negative key gives null."""
    texts, position = [pl.Series([None], dtype=pl.String)], np.zeros(len(keys), np.uint32)
    written = 1
    for key, among in _groups(np.flatnonzero(keys >= 0), keys):
        texts.append(text_of(key, among))
        position[among] = np.arange(written, written := written + len(among))
    return pl.concat(texts).rechunk().gather(position)
