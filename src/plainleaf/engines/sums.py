"""The sums from which a group of rows' mean, deviance and held-out errors follow exactly.

Take any fixed centre. Under every loss, a row's deviance from a prediction v is

    a + constant(v) + slope(v) * r,

where a is its deviance from the centre and r is its y, less an origin. So the sums of w, w * r and
w * a give the group's deviance from any v. Those of w * w times their products give its square.
"""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np
import polars as pl

from plainleaf.arrays import Array, Floats, Indices
from plainleaf.data.dataset import Dataset
from plainleaf.engines.engine import Query, double
from plainleaf.engines.row_terms import RowTerms, product, unit_deviance
from plainleaf.tree.losses import Loss
from plainleaf.tree.splits import Splits
from plainleaf.tree.statistics import NodeStats, measure, summed_by_node

_EXTREMES = {"low_y": (np.minimum, np.inf), "high_y": (np.maximum, -np.inf)}


@dataclass(frozen=True, eq=False)
class Sums:
    """Arrays with one entry a group. A name lists what was multiplied: `wwr` sums w * w * r."""

    loss: Loss
    centre: float
    arrays: dict[str, Floats]

    def __getitem__(self, name: str) -> Floats:
        return self.arrays[name]

    @property
    def origin(self) -> float:
        return _origin(self.loss, self.centre)

    def take(self, groups: Array) -> "Sums":
        return replace(self, arrays={name: own[groups] for name, own in self.arrays.items()})

    def merged(self, group: Array, groups: int) -> "Sums":
        """Entry k goes into group[k]."""
        arrays = {}
        for name, own in self.arrays.items():
            merge, start = _EXTREMES.get(name, (np.add, 0.0))
            arrays[name] = np.full(groups, start)
            merge.at(arrays[name], group, own)
        return replace(self, arrays=arrays)

    def without(self, part: "Sums") -> "Sums":
        """The sums of the other rows, whose extremes are not known."""
        names = self.arrays.keys() - _EXTREMES.keys()
        return replace(self, arrays={name: self[name] - part[name] for name in names})

    def by_node(self, splits: Splits, leaf: Indices) -> "Sums":
        """For each node, the sums of the entries whose leaf lies under it."""
        names = [name for name in self.arrays if name not in _EXTREMES]
        totals = summed_by_node(splits, leaf, [self[name] for name in names])
        return replace(self, arrays=dict(zip(names, totals, strict=True)))

    def coefficients(self, value: Floats) -> tuple[Floats, Floats]:
        """constant(v) and slope(v). They are not finite at a rate of zero."""
        centre, rest = np.float64(self.centre), 1 - self.loss.power
        with np.errstate(all="ignore"):
            slope = 2 * ((centre**rest - value**rest) / rest if rest else np.log(centre / value))
            constant = self.loss.deviances(np.full(len(value), centre), value)
            return constant - (centre - self.origin) * slope, slope

    def deviance_from(self, value: Floats) -> Floats:
        constant, slope = self.coefficients(value)
        with np.errstate(invalid="ignore"):
            deviance = np.maximum(self["wa"] + constant * self["w"] + slope * self["wr"], 0)
        return np.where(np.isfinite(slope), deviance, np.where(self["wr"] > 0, np.inf, 0))

    def as_cells(self, x: Floats, like: Dataset) -> Dataset:
        """Each entry as a cell. None may be empty."""
        low, high = self["low_y"], self["high_y"]
        # Rows that are all equal must keep their exact value, or rounding would look like a split.
        mean = np.clip(self.origin + self["wr"] / self["w"], low, high)
        squares = np.maximum(self["wrr"] - self["wr"] * self["wr"] / self["w"], 0)
        return Dataset(
            like.predictors,
            x,
            mean,
            self["w"],
            roles=like.roles,
            count=self["n"],
            squares=squares * (low < high),
            deviance=self.deviance_from(mean) * (low < high),
        )


def _origin(loss: Loss, centre: float) -> float:
    """Zero under a log link, so that a group without claims has a rate of exactly zero."""
    return 0.0 if loss.link.is_log else centre


def stats_of_cells(splits: Splits, loss: Loss, cells: Dataset, leaf: Indices) -> NodeStats:
    assert cells.count is not None and cells.deviance is not None
    between = measure(splits, loss, replace(cells, count=None, squares=None, deviance=None), leaf)
    n, within = summed_by_node(splits, leaf, [cells.count, cells.deviance])
    return replace(between, n=n, deviance=between.deviance + within)


class Summing:
    """Asks an engine for the sums that a fit needs, and reads its answer."""

    def __init__(self, terms: RowTerms, centre: float, cap: float | None, validates: bool) -> None:
        self.terms, self.centre, self.cap = terms, centre, cap
        roles = terms.roles
        self._u = "u" if roles.weights else None
        # What a value multiplies to give a row's total.
        self._base = "e" if roles.exposure else None
        if roles.offset and terms.loss.link.is_log:
            self._base = "o"
        self._sums = terms.sums | self._wanted(validates)
        # Without weights many of the sums are the same, and each is asked for once.
        self._name_of = {sql: name for name, sql in reversed(self._sums.items())}

    def query(self, purpose: str, keys: list[str]) -> Query:
        minima, maxima = {"low_y": "y"}, {"high_y": "y"}
        if self.terms.roles.exposure:
            minima["low_e"] = maxima["high_e"] = "e"
        if self._u:
            minima["low_u"] = "u"
        sums = {name: sql for sql, name in self._name_of.items()}
        steps = [*self.terms.steps, *self._restating()]
        return Query(purpose, steps, ["status", *keys], sums, minima, maxima)

    def read(self, totals: pl.DataFrame) -> Sums:
        names = {name: self._name_of[sql] for name, sql in self._sums.items()}
        names |= {name: name for name in _EXTREMES}
        arrays = {name: totals[column].to_numpy() for name, column in names.items()}
        return Sums(self.terms.loss, self.centre, arrays)

    def _restating(self) -> list[dict[str, str]]:
        """y and w, as `as_corrections` and `capped` give them."""
        roles, loss = self.terms.roles, self.terms.loss
        kept = "t"
        if self.cap is not None:
            kept = f"CASE WHEN t > {double(self.cap)} THEN {double(self.cap)} ELSE t END"
        y, w = "kept", product(self._u, "e" if roles.exposure else None)
        if self._base:
            y = f"kept / {self._base}"
        if self._base == "o":
            w += f" * POWER({'o / e' if roles.exposure else 'o'}, {double(2 - loss.power)})"
        elif roles.offset:
            y = "kept - o"
        deviations = {"r": f"y - {double(_origin(loss, self.centre))}"}
        if loss.link.is_log:
            deviations["a"] = unit_deviance(loss, "y", double(self.centre))
        return [{"kept": kept}, {"y": y, "w": w}, deviations]

    def _wanted(self, validates: bool) -> dict[str, str]:
        loss, u, base = self.terms.loss, self._u, self._base
        factors = {"w": ["w"] if u or base else [], "r": ["r"], "a": ["r", "r"]}
        if loss.link.is_log:
            factors["a"] = ["a"]
        names = ["w", "wr", "wa", "wrr"]
        if validates:
            pairs = combinations_with_replacement(["", "r", "a"], 2)
            names += ["ww" + "".join(pair) for pair in pairs]
        sums = {name: product(*(f for part in name for f in factors[part])) for name in names}
        sums["u"] = product(u)
        if loss.link.is_log:
            sums["nonzero"] = "CASE WHEN y > 0 THEN one ELSE 0 END"
            # For the squared errors of totals: the sum of u * (t - value * base)^2.
            sums |= {"utt": product(u, "t", "t"), "utb": product(u, "t", base)}
            sums["ubb"] = product(u, base, base)
        if self.cap is not None:
            sums |= {"kept_sum": product(u, "kept"), "excess": product(u, "(t - kept)")}
            sums["capped"] = "CASE WHEN t > kept THEN one ELSE 0 END"
        return sums
