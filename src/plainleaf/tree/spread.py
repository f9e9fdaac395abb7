"""How the training rows and the held-out errors were spread."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Joint:
    """What is needed to judge whether a row is jointly far from the training rows."""

    def faults(self, nodes: int, predictors: int) -> list[str]:
        """What is inconsistent, in a record read from a file."""
        return []


@dataclass(frozen=True, eq=False)
class Intervals:
    """What is needed to give each leaf a prediction interval."""

    def faults(self, nodes: int, predictors: int) -> list[str]:
        """What is inconsistent, in a record read from a file."""
        return []
