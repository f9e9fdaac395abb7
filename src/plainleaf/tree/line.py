"""The comparison line that is kept with a tree."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Line:
    """Least squares, or a log-link GLM, on the tree's predictors."""

    def faults(self, nodes: int, predictors: int) -> list[str]:
        """What is inconsistent, in a record read from a file."""
        return []
