"""The wording of a condition. Cuts are written in full, never rounded."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from plainleaf.data.predictors import NEW_LEVEL, Kind, Predictor
from plainleaf.numbers import exact, is_far_shorter
from plainleaf.tree.float32_cuts import float32_neighbours
from plainleaf.tree.regions import Constraint, Region
from plainleaf.tree.splits import Split
from plainleaf.wording.notation import written_level, written_name

_FEW_LEVELS = 12


class CutText(NamedTuple):
    text: str
    goes_left: bool  # whether the value that `text` names is itself on the left of the cut


def rule_text(region: Region, predictors: Sequence[Predictor], brief: bool = False) -> str:
    """A region as a rule: `1.5 < A <= 2.5 and g in {a, b}`. If `brief`, long sets are cut short."""
    conditions = (condition_text(predictors[j], own, brief) for j, own in region.items())
    return " and ".join(conditions) or "all"


def side_text(split: Split, left: bool, predictors: Sequence[Predictor], brief: bool = True) -> str:
    """One side of one split. Of levels, it names those that the node saw."""
    predictor = predictors[split.predictor]
    if math.isnan(split.cut):
        levels = frozenset(code for code, goes in split.levels.items() if goes == left)
        missing = split.missing_left == left
        if NEW_LEVEL in levels or not (levels or missing):  # typed as `g != a`
            others = [code for code, goes in split.levels.items() if goes != left]
            if others:
                name = written_name(predictor.name)
                text = _others_text(name, predictor, others, brief)
                return f"{text} or {name} is missing" if missing else text
            return f"{written_name(predictor.name)} is not missing"
        side = Constraint(levels=levels, missing=missing)
    else:
        side = Constraint().narrowed(split, left, predictor)
    return condition_text(predictor, side, brief).removeprefix("(").removesuffix(")")


def condition_text(predictor: Predictor, constraint: Constraint, brief: bool = False) -> str:
    """Missing values are named where training sent them here, not where they only fall back."""
    name = written_name(predictor.name)
    if constraint.only_missing:
        return f"{name} is missing"
    if constraint.levels is None:
        present = _range_text(name, predictor, constraint.low, constraint.high)
    else:
        present = _set_text(name, predictor, constraint.levels, brief)
    if present is None:
        return f"{name} is not missing"
    if constraint.missing and not constraint.missing_by_fallback:
        return f"({present} or {name} is missing)"
    return present


def _range_text(name: str, predictor: Predictor, low: float, high: float) -> str | None:
    if low == -math.inf and high == math.inf:
        return None
    if predictor.kind is Kind.BOOLEAN:
        return f"{name} is {'true' if low >= 0 else 'false'}"
    if low == -math.inf:
        return f"{name} {cut_test(predictor, high, left=True)}"
    if high == math.inf:
        return f"{name} {cut_test(predictor, low, left=False)}"
    text, goes_left = cut_text(predictor, low)
    return f"{text} {'<' if goes_left else '<='} {name} {cut_test(predictor, high, left=True)}"


def cut_test(predictor: Predictor, cut: float, left: bool) -> str:
    """One side of a cut, with its sign: `<= 3`, `< 3`, `> 3` or `>= 3`."""
    text, goes_left = cut_text(predictor, cut)
    left_sign, right_sign = ("<=", ">") if goes_left else ("<", ">=")
    return f"{left_sign if left else right_sign} {text}"


def cut_text(predictor: Predictor, cut: float) -> CutText:
    """The last value on the left of a cut, or the first on its right if that is far shorter.

    So a typed `x < 3` prints as it was typed, and not as `x <= 2.9999999999999996`.
    """
    if predictor.kind is not Kind.NUMERIC:
        return CutText(predictor.text(cut), True)
    last, first = cut, math.nextafter(cut, math.inf)
    if predictor.is_float32:  # 82.50000381469727 is where x <= 82.5 ends, in float32
        last, first = float32_neighbours(cut) or (last, first)
    if is_far_shorter(first, last):
        return CutText(exact(first), False)
    return CutText(exact(last), True)


def bound_text(predictor: Predictor, value: float) -> str:
    """An end of a range. That of a typed `x < 3` is `just below 3`."""
    if predictor.kind is Kind.NUMERIC:
        for words, direction in (("just below", math.inf), ("just above", -math.inf)):
            if is_far_shorter(neighbour := math.nextafter(value, direction), value):
                return f"{words} {exact(neighbour)}"
    return predictor.text(value)


def _set_text(name: str, predictor: Predictor, codes: frozenset[int], brief: bool) -> str:
    known = codes - {int(NEW_LEVEL)}
    rest = len(predictor.levels) - len(known)
    if NEW_LEVEL in codes and (not known or len(known) > max(rest, _FEW_LEVELS)):
        others = set(range(len(predictor.levels))) - known
        return _others_text(name, predictor, others, brief)
    return f"{name} in {level_set(predictor, known, brief)}"


def _others_text(name: str, predictor: Predictor, codes: Iterable[int], brief: bool) -> str:
    return f"{name} not in {level_set(predictor, codes, brief)}"


def level_set(predictor: Predictor, codes: Iterable[int], brief: bool = False) -> str:
    ordered = sorted(code for code in codes if code != NEW_LEVEL)
    shown = ordered[: _FEW_LEVELS - 2] if brief and len(ordered) > _FEW_LEVELS else ordered
    words = [written_level(predictor.levels[code]) for code in shown]
    if len(shown) < len(ordered):
        words.append(f"... {len(ordered) - len(shown):,} more")
    return "{" + ", ".join(words) + "}"
