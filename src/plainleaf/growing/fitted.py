"""What a fit gives back, and how it tells of its progress."""

from collections.abc import Callable
from dataclasses import dataclass

from plainleaf.arrays import Floats, Indices, Ints
from plainleaf.tree.tree import Tree

Progress = Callable[[float, int], None]  # trees grown so far, and in all


@dataclass(frozen=True, eq=False)
class Fitted:
    tree: Tree
    leaf_of_row: Indices
    held_out: Floats | None = None  # by row, the cross-validated prediction; NaN if never tested
    groups: Ints | None = None  # by row, if some rows are not independent of others
