"""What leaves predict with: one constant each, or one equation each."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, looked_up
from plainleaf.tree.equations import Equation, EquationTables


@dataclass(frozen=True, eq=False)
class ConstantLeaves:
    """Each leaf predicts its value."""

    value: Floats  # by node (a rate, with exposure); NaN if not known

    is_linear: ClassVar[bool] = False
    value_name: ClassVar[str] = "value"
    gains: ClassVar[tuple[float, ...]] = ()
    used: ClassVar[frozenset[int]] = frozenset()

    def equation(self, node: int) -> Equation:
        """A constant is an equation without terms."""
        return Equation(float(self.value[node]))

    def predict(self, x: Floats, leaf_of_row: Indices) -> Floats:
        return looked_up(self.value, leaf_of_row)

    @cached_property
    def cannot_predict(self) -> Bools:
        """By node."""
        return np.isnan(self.value)


@dataclass(frozen=True, eq=False)
class LinearLeaves:
    """Each leaf predicts by its equation."""

    value: Floats  # by node: its mean, which describes the node and predicts nothing
    equations: tuple[Equation, ...]  # by node; a branch's predicts NaN
    gains: tuple[float, ...] = ()  # by predictor, how much its terms lower the RSS, if known

    is_linear: ClassVar[bool] = True
    value_name: ClassVar[str] = "mean"

    @staticmethod
    def at_leaves(
        value: Floats, by_leaf_node: dict[int, Equation], gains: tuple[float, ...] = ()
    ) -> "LinearLeaves":
        blank = Equation(float("nan"))
        equations = tuple(by_leaf_node.get(node, blank) for node in range(len(value)))
        return LinearLeaves(value, equations, gains)

    @cached_property
    def used(self) -> frozenset[int]:
        """The predictors that some equation reads."""
        return frozenset(term.predictor for own in self.equations for term in own.terms)

    def equation(self, node: int) -> Equation:
        return self.equations[node]

    def predict(self, x: Floats, leaf_of_row: Indices) -> Floats:
        return self._tables.evaluate(x, leaf_of_row)

    @cached_property
    def cannot_predict(self) -> Bools:
        """By node."""
        return np.isnan([own.intercept for own in self.equations])

    @cached_property
    def _tables(self) -> EquationTables:
        return EquationTables.of(self.equations)


LeafModel = ConstantLeaves | LinearLeaves
