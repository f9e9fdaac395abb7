"""One predictor as an axis on which its rows, and every leaf that it cuts, can be seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from plainleaf.arrays import Floats
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.numbers import rounded
from plainleaf.plots import axis_labels
from plainleaf.plots.reductions import Span, widened
from plainleaf.tree.regions import Constraint

MOST_LEVELS_NAMED = 24
_TAIL = 0.14  # the most room that a thin tail gets, as a share of what the other rows get
_END_CELL = 0.12  # the least room between the outermost cut and the frame, likewise


def has_scale(predictor: Predictor) -> bool:
    return predictor.kind in (Kind.NUMERIC, Kind.DATE, Kind.DATETIME)


@dataclass(frozen=True, eq=False)
class NumberScale:
    """Even over `bulk`. A long tail beyond it is squeezed, so that it hides nothing."""

    predictor: Predictor
    span: Span
    bulk: Span
    tail_factors: tuple[float, float] = (1.0, 1.0)  # how much each tail shrinks

    @staticmethod
    def of(predictor: Predictor, whole: Span, bulk: Span, cuts: Floats) -> "NumberScale":
        low, high = widened(max(bulk[0], whole[0]), min(bulk[1], whole[1]))
        length = high - low
        # A tail is left as it is unless it would take a good part of the axis.
        first = _TAIL * length / (low - whole[0]) if low - whole[0] > length / 2 else 1.0
        last = _TAIL * length / (whole[1] - high) if whole[1] - high > length / 2 else 1.0
        start, stop = whole[0] - 0.03 * length / first, whole[1] + 0.03 * length / last
        if len(cuts):  # the outermost leaves go on for ever, so more of them may be shown
            start = min(start, cuts.min() - _END_CELL * length / first) if first == 1 else start
            stop = max(stop, cuts.max() + _END_CELL * length / last) if last == 1 else stop
        start, stop = widened(start, stop)
        even = (start if first == 1 else low, stop if last == 1 else high)
        return NumberScale(predictor, (start, stop), even, (first, last))

    @property
    def is_squeezed(self) -> bool:
        return self.bulk != self.span

    def share(self, position: Any) -> Any:
        """How far along the axis a position is, from 0 to 1."""
        start, stop = self._squeezed(np.array(self.span))
        return (self._squeezed(position) - start) / (stop - start)

    def middle(self, low: float, high: float, share: float = 0.5) -> float:
        start, stop = self._squeezed(np.array([low, high]))
        return float(self._stretched(start + share * (stop - start)))

    def places(self, values: Floats) -> Floats:
        return values

    def stretches(self, constraint: Constraint) -> list[Span]:
        low, high = max(constraint.low, self.span[0]), min(constraint.high, self.span[1])
        return [(low, high)] if low < high else []

    def lay_out(self, axes: Axes, side: str, room: float) -> None:
        """Make this the "x" or the "y" axis, which is `room` points long."""
        if self.is_squeezed:
            set_scale = axes.set_xscale if side == "x" else axes.set_yscale
            set_scale("function", functions=(self._squeezed, self._stretched))
        axes.set(**{f"{side}lim": self.span})
        axis = axes.xaxis if side == "x" else axes.yaxis
        axis_labels.predictor_axis(axis, self.predictor, self.bulk, min(2 + int(room / 60), 7))
        for edge, end in zip(self.bulk, self.span, strict=True):
            if edge != end:
                hatch = axes.axvspan if side == "x" else axes.axhspan
                hatch(edge, end, fill=False, hatch="///", ec="#58657455", lw=0, zorder=1.5)

    @property
    def tails(self) -> str:
        """The squeezed parts, in words."""

        def text(value: float) -> str:
            is_number = self.predictor.kind is Kind.NUMERIC
            return rounded(value, 3) if is_number else self.predictor.text(value)[:10]

        sides = zip(("below", "above"), self.bulk, self.span, strict=True)
        tails = " or ".join(f"{word} {text(edge)}" for word, edge, end in sides if edge != end)
        return f"{self.predictor.name} {tails}"

    def _squeezed(self, position: Any) -> Any:
        return self._with_tails_scaled(position, *self.tail_factors)

    def _stretched(self, position: Any) -> Any:
        return self._with_tails_scaled(position, 1 / self.tail_factors[0], 1 / self.tail_factors[1])

    def _with_tails_scaled(self, position: Any, first: float, last: float) -> Any:
        inside = np.clip(position, *self.bulk)
        return inside + (position - inside) * np.where(position < inside, first, last)


@dataclass(frozen=True, eq=False)
class LevelScale:
    """Levels, or false and true, as bands of width 1."""

    predictor: Predictor
    order: Floats  # the level's code in each band

    @staticmethod
    def of(predictor: Predictor, codes: Floats, sets: Sequence[Constraint]) -> "LevelScale":
        """Levels that are in the same `sets` go side by side, unless they have an order."""
        if predictor.kind is Kind.CATEGORICAL:
            codes = codes[np.lexsort([~own.admits(codes) for own in reversed(sets)])]
        return LevelScale(predictor, codes)

    @property
    def span(self) -> Span:
        return -0.5, len(self.order) - 0.5

    @property
    def note(self) -> str:
        is_crowded = len(self.order) > MOST_LEVELS_NAMED
        return f"Only some levels of {self.predictor.name} are named." if is_crowded else ""

    def share(self, position: Any) -> Any:
        return (position + 0.5) / len(self.order)

    def middle(self, low: float, high: float, share: float = 0.5) -> float:
        return low + share * (high - low)

    def places(self, values: Floats) -> Floats:
        """Each value's band; NaN if it has none."""
        by_code = np.argsort(self.order)
        band = by_code[np.searchsorted(self.order[by_code], values).clip(max=len(by_code) - 1)]
        return np.where(self.order[band] == values, band, np.nan)

    def stretches(self, constraint: Constraint) -> list[Span]:
        changes = np.flatnonzero(np.diff([False, *constraint.admits(self.order), False])) - 0.5
        return list(zip(changes[::2], changes[1::2], strict=True))

    def lay_out(self, axes: Axes, side: str, room: float) -> None:
        axes.set(**{f"{side}lim": self.span})
        axis = axes.xaxis if side == "x" else axes.yaxis
        most = max(min(MOST_LEVELS_NAMED, int(room / 10)), 1)
        named = range(0, len(self.order), -(-len(self.order) // most))
        names = [self.predictor.text(self.order[band]) for band in named]
        axis_labels.name_ticks(axis, named, names, room)
        axis_labels.label_axis(axis, self.predictor.name)


Scale = NumberScale | LevelScale


def scattered(scale: Scale, values: Floats, seed: int = 0) -> Floats:
    """Where to draw rows. Those of one level are spread over its band, so that all can be seen."""
    places = scale.places(values)
    if isinstance(scale, LevelScale):
        places += np.random.default_rng(seed).uniform(-0.36, 0.36, len(places))
    return places
