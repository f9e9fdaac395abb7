"""The equations of linear leaves."""

from dataclasses import dataclass

from plainleaf.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Equations:
    """One equation a leaf."""

    def predict(self, x: Floats, leaf_of_row: Indices) -> Floats:
        raise NotImplementedError

    @property
    def used(self) -> frozenset[int]:
        """The predictors that some equation reads."""
        raise NotImplementedError

    def faults(self, nodes: int, predictors: int) -> list[str]:
        """What is inconsistent, in equations read from a file."""
        raise NotImplementedError
