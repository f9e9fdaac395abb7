"""The verdicts of `checks.support`, less unusual_combination, as formulas."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from plainleaf.checks.support.verdicts import Support
from plainleaf.excel import walk
from plainleaf.excel.cells import Lookup
from plainleaf.excel.readings import comparable
from plainleaf.prediction import exposure_limit
from plainleaf.tree.ranges import Ranges
from plainleaf.tree.tree import Tree

# Each input gets a place in this order, from 1. A row's verdict is the first that any input has.
TIERS = [tier for tier in Support if tier is not Support.UNUSUAL_COMBINATION]
_BEYOND_RANGE, _NEW_CATEGORY, _NEW_MISSING, _OUTSIDE_LEAF, _INSIDE = range(1, 6)


class Judge:
    """Writes the formulas, and keeps the training ranges that they look up."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self.limits = tree, Lookup("Ranges")

    def tier(self, ranges: Ranges, j: int, value: str, leaf: str) -> str:
        """The place of predictor `j`, given its reading."""
        predictor = self._tree.predictors[j]
        if_missing = _NEW_MISSING if ranges.missing[j] == 0 else _INSIDE
        if predictor.has_levels:
            # Only a tree that was measured on data knows that it has met every level.
            is_new = [not math.isnan(ranges.low[j])] + [False] * len(predictor.levels)
            for code in ranges.unseen_levels[j]:
                is_new[code + 1] = True
            tiers = [if_missing, *(_NEW_CATEGORY if new else _INSIDE for new in is_new)]
            by_level = self.limits.add(f"{predictor.name}: tier by level", tiers)
            return f"INDEX({by_level},{value}+2)"
        ends = [np.fmax(ranges.low[j], -np.inf), np.fmin(ranges.high[j], np.inf)]
        low, high = self.limits.add_cells(f"{predictor.name}: range", self._rounded(j, ends))
        within = "*".join([_between(low, value, high), *self._outside_gaps(j, value)])
        in_leaf = self._tier_in_leaf(j, value, leaf)
        return f'IF({value}="",{if_missing},IF({within},{in_leaf},{_BEYOND_RANGE}))'

    def verdict(self, tiers: str, turns: Sequence[str], exposure: str | None) -> str:
        """`tiers` is the range of the predictors' places, and `turns` are the cells of the path."""
        words = [f'"{tier}"' for tier in TIERS[:_INSIDE]]
        if turns:  # the first fallback on the path decides
            left, right = walk.SEEN[0], walk.SEEN[1]
            first = f'LEFT(SUBSTITUTE(SUBSTITUTE({"&".join(turns)},"{left}",""),"{right}","")&"-")'
            marks = f"-{walk.FALLBACK}{walk.UNKNOWN}"
            outcomes = [Support.INSIDE, *[Support.OUTSIDE_LEAF] * 2, *[Support.UNKNOWN] * 2]
            quoted = ",".join(f'"{tier}"' for tier in outcomes)
            words[-1] = f'CHOOSE(FIND({first},"{marks}"),{quoted})'
        verdict = f"CHOOSE(MIN({tiers}),{','.join(words)})"
        if exposure and math.isfinite(limit := exposure_limit(self._tree)):
            (most,) = self.limits.add_cells("greatest exposure without an alarm", [float(limit)])
            return f'IF(GESTEP({most},{exposure}),{verdict},"{Support.BEYOND_RANGE}")'
        return verdict

    def _outside_gaps(self, j: int, value: str) -> list[str]:
        gaps, name = self._tree.evidence.gaps, self._tree.predictors[j].name
        if gaps is None or not (own := gaps.predictor == j).any():
            return []
        lows = self.limits.add_cells(f"{name}: gaps from", self._rounded(j, gaps.low[own]))
        highs = self.limits.add_cells(f"{name}: gaps to", self._rounded(j, gaps.high[own]))
        pairs = zip(lows, highs, strict=True)
        return [f"(GESTEP({low},{value})+GESTEP({value},{high}))" for low, high in pairs]

    def _tier_in_leaf(self, j: int, value: str, leaf: str) -> str:
        tree, ranges = self._tree, self._tree.evidence.leaf_ranges
        if ranges is None or not len(slots := np.flatnonzero(ranges.predictor == j)):
            return str(_INSIDE)
        nodes = np.searchsorted(ranges.start, slots, side="right") - 1
        ends = np.repeat([[-np.inf], [np.inf]], tree.n_leaves, axis=1)
        ends[:, tree.splits.leaf_number[nodes] - 1] = ranges.low[slots], ranges.high[slots]
        low, high = (
            self.limits.add(f"{tree.predictors[j].name}: {word} by leaf", self._rounded(j, own))
            for word, own in zip(("least", "greatest"), ends, strict=True)
        )
        within = _between(f"INDEX({low},{leaf})", value, f"INDEX({high},{leaf})")
        return f"IF({within},{_INSIDE},{_OUTSIDE_LEAF})"

    def _rounded(self, j: int, values: Iterable[float]) -> list[float]:
        return [comparable(self._tree.predictors[j], value) for value in values]


def _between(low: str, value: str, high: str) -> str:
    return f"GESTEP({value},{low})*GESTEP({high},{value})"
