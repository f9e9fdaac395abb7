"""Why some rules are not a tree, with a point that shows it.

The boxes in a region cover it exactly once only if their volumes add up to its volume. With each
cut and level given a random position or mass, an overlap and a gap cannot cancel. So halving the
region, and keeping a half that does not add up, closes in on a faulty point in near-linear time.
"""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from plainleaf.data.predictors import Kind, Predictor
from plainleaf.errors import PlainleafError
from plainleaf.numbers import exact
from plainleaf.phrases import in_words
from plainleaf.rules.boxes import Box, ordinary_part, part_outside
from plainleaf.rules.rule_columns import NEW
from plainleaf.tree.regions import Constraint, Region
from plainleaf.wording.notation import written_level, written_name

_PRIME = 2**61 - 1
_LINES_SHOWN = 10


class Faults:
    def __init__(self, predictors: Sequence[Predictor], whole: Sequence[Constraint]) -> None:
        """`whole` is all that each predictor can be."""
        self.predictors, self.whole = predictors, whole
        draw = random.Random(0).randrange
        self._random = defaultdict[tuple[int, float | None], int](lambda: draw(_PRIME))

    def require_filled(self, box: Box, region: Region) -> None:
        """The only box in a region must fill it."""
        refusing_missing = {step.predictor for step in box.steps if step.refuses_missing}
        for j, side in box.sides.items():
            span = region.get(j, self.whole[j])
            # Where a split is made, its heavier side takes what the rules do not mention.
            rest = part_outside(ordinary_part(span) if j in region else span, side)
            if rest is None and span.missing and j in refusing_missing:
                rest = _only_missing(span)
            if rest is not None:
                raise self._gap({**box.sides, j: rest})

    def among(self, boxes: list[Box], region: Region) -> PlainleafError:
        """The fault in boxes that no split can part."""
        tested = sorted({j for box in boxes for j in box.sides})
        spans = region | {j: region.get(j, self.whole[j]) for j in tested}
        claimed = {j: _claimed(j, span, boxes) for j, span in spans.items()}
        for part in ({j: ordinary_part(span) for j, span in claimed.items()}, claimed):
            if not self._adds_up(boxes, part):
                return self._fault_in(boxes, part)
        lines = in_words([f"{box.rule.line:,}" for box in boxes], _LINES_SHOWN)
        return PlainleafError(
            f"No tree can produce the rules on lines {lines}. They leave no gap and do not overlap,"
            " but a tree must start with one cut, and every possible cut runs through the middle of"
            " a rule. Divide such a rule into two, with the same value in both."
        )

    def _fault_in(self, boxes: list[Box], part: Region) -> PlainleafError:
        for j in part:
            while halves := _halves(part[j], [box.sides[j] for box in boxes if j in box.sides]):
                sound = self._adds_up(boxes, {**part, j: halves[0]})
                part = {**part, j: halves[sound]}
                boxes = [box for box in boxes if self._mass(j, part[j], box.sides.get(j))]
        if len(boxes) < 2:
            return self._gap(part)
        one, other = (box.rule.line for box in boxes[:2])
        return PlainleafError(
            f"The rules on lines {one:,} and {other:,} overlap: both cover {self._example(part)}."
            " Change them so that every row meets exactly one rule."
        )

    def _gap(self, part: Region) -> PlainleafError:
        return PlainleafError(
            f"The rules leave a gap: no rule covers {self._example(part)}. Add a rule for it."
        )

    def _adds_up(self, boxes: list[Box], part: Region) -> bool:
        inverse = {j: pow(self._mass(j, span, None), -1, _PRIME) for j, span in part.items()}
        total = 0
        for box in boxes:
            share = 1
            for j, side in box.sides.items():
                share = share * self._mass(j, part[j], side) * inverse[j] % _PRIME
            total += share
        return total % _PRIME == 1

    def _mass(self, j: int, span: Constraint, side: Constraint | None) -> int:
        """Of the part of `span` that `side` admits."""
        side, at = side or span, self._random
        mass = at[j, None] if span.missing and side.missing else 0
        low, high = max(span.low, side.low), min(span.high, side.high)
        if span.levels is not None:
            return mass + sum(at[j, code] for code in span.levels & (side.levels or set()))
        return mass + (at[j, high] - at[j, low] if low < high else 0)

    def _example(self, part: Region) -> str:
        points = (_point_text(self.predictors[j], span) for j, span in part.items())
        return ", ".join(points) or "every row"


def _only_missing(span: Constraint) -> Constraint:
    return Constraint(math.inf) if span.levels is None else Constraint(levels=frozenset())


def _claimed(j: int, span: Constraint, boxes: list[Box]) -> Constraint:
    """Without the missing values and new levels that no rule mentions."""
    sides = [box.sides[j] for box in boxes if j in box.sides]
    has_new = any(NEW in (side.levels or ()) for side in sides)
    levels = span.levels if has_new or span.levels is None else span.levels - {NEW}
    missing = span.missing and any(side.missing for side in sides)
    claimed = replace(span, levels=levels, missing=missing)
    return span if claimed.only_missing and not missing else claimed


def _halves(span: Constraint, sides: list[Constraint]) -> tuple[Constraint, Constraint] | None:
    """None once each of `sides` admits all of `span` or none of it."""
    if span.missing and not span.only_missing:
        return replace(span, missing=False), _only_missing(span)
    if span.levels is not None:
        codes = sorted(span.levels, key=lambda code: (code == NEW, code))
        first = frozenset(codes[: len(codes) // 2])
        rest = span.levels - first
        return (replace(span, levels=first), replace(span, levels=rest)) if first else None
    cuts = sorted({c for side in sides for c in (side.low, side.high) if span.low < c < span.high})
    if not cuts:
        return None
    middle = cuts[len(cuts) // 2]
    return replace(span, high=middle), replace(span, low=middle)


def _point_text(predictor: Predictor, span: Constraint) -> str:
    name = written_name(predictor.name)
    if span.only_missing:
        return f"{name} is missing"
    if span.levels is not None:
        if codes := span.levels - {NEW}:
            return f"{name} = {written_level(predictor.levels[min(codes)])}"
        return f"{name} = any other level"
    if predictor.kind is Kind.BOOLEAN:
        return f"{name} = {predictor.text(span.low >= 0)}"
    if predictor.kind is Kind.NUMERIC:
        return f"{name} = {exact(_plain_number(span.low, span.high))}"
    if span.high < math.inf or span.low == -math.inf:
        return f"{name} = {predictor.text(span.high if span.high < math.inf else 0)}"
    return f"{name} > {predictor.text(span.low)}"


def _plain_number(low: float, high: float) -> float:
    """A short number with low < x <= high, off the ends where there is room."""
    if math.isinf(low) and math.isinf(high):
        return 0.0
    middle = low + 1 if high == math.inf else high - 1 if low == -math.inf else low / 2 + high / 2
    nearby = (round(middle, decimals) for decimals in range(18))
    inside = next((x for x in nearby if low < x < high), None)
    return inside if inside is not None else high if high < math.inf else math.nextafter(low, high)
