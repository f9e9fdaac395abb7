"""The equations of linear leaves, as one formula for each predictor's term."""

import math

from plainleaf.data.predictors import NEW_LEVEL, Kind
from plainleaf.excel.cells import Lookup
from plainleaf.tree.equations import Offsets, Slope, unit_of
from plainleaf.tree.tree import Tree


class Equations:
    """Writes the formulas, and keeps the coefficients that they look up, by leaf."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self.terms = tree, Lookup("Equations")
        self._by_leaf = list(map(tree.leaf_model.equation, tree.splits.leaves.tolist()))
        self.terms.add("leaf", range(1, tree.n_leaves + 1))
        self._intercept = self.terms.add("intercept", [own.intercept for own in self._by_leaf])
        self._floor = self.terms.add("floor", [own.floor for own in self._by_leaf])

    def total(self, leaf: str, terms: str | None) -> str:
        added = f"+SUM({terms})" if terms else ""
        return f"MAX(INDEX({self._floor},{leaf}),INDEX({self._intercept},{leaf}){added})"

    def term(self, j: int, value: str, leaf: str) -> str:
        """What predictor `j` adds, given its reading."""
        predictor = self._tree.predictors[j]
        offsets = [
            next((term for term in own.offsets if term.predictor == j), Offsets(j))
            for own in self._by_leaf
        ]

        def amount(codes: list[float], position: str) -> str:
            amounts = [own.amount(code) for own in offsets for code in codes]
            title = "each leaf's levels in turn" if codes[1:] else "by leaf"
            listed = self.terms.add(f"{predictor.name}: added if missing, {title}", amounts)
            return f"INDEX({listed},({leaf}-1)*{len(codes)}+{position})"

        if predictor.has_levels:
            return amount([math.nan, *range(int(NEW_LEVEL), len(predictor.levels))], f"{value}+2")
        sloped = self._sloped(j, value, leaf)
        if predictor.kind is Kind.BOOLEAN:
            return amount([math.nan, 0, 1], f'IF({value}="",1,{value}+2)') + f"+{sloped}"
        return f'IF({value}="",{amount([math.nan], "1")},0)+{sloped}'

    def _sloped(self, j: int, value: str, leaf: str) -> str:
        predictor = self._tree.predictors[j]
        slopes = [
            next((term for term in own.slopes if term.predictor == j), Slope(j, 0.0))
            for own in self._by_leaf
        ]

        def part(name: str) -> str:
            listed = self.terms.add(f"{predictor.name}: {name}", [vars(s)[name] for s in slopes])
            return f"INDEX({listed},{leaf})"

        slope, centre, low, high = map(part, ("slope", "centre", "low", "high"))
        distance = f"(MIN(MAX({value},{low}),{high})-{centre})/{unit_of(predictor):.0f}"
        return f'IF({value}="",0,{slope}*({distance}))'
