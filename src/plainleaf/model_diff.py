"""What `diff` returns. It stands above the checks because it can also draw itself."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from plainleaf.checks.diff.diff_record import Changes, measure_changes
from plainleaf.checks.diff.diff_text import change_blocks
from plainleaf.errors import PlainleafError
from plainleaf.prediction import table_for
from plainleaf.tree.tree import Tree

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from plainleaf.atomic import PathLike


@dataclass(frozen=True, eq=False)
class ModelDiff(Changes):
    """Print it, or read `table` (the splits), `moves`, `sizes` and `rows`."""

    def plot(
        self, path: PathLike | None = None, *, ax: Axes | None = None, title: str | None = None
    ) -> Figure:
        """The share of the rows by size of change. `path` is an .svg, .png or .pdf file."""
        from plainleaf.plots import picture
        from plainleaf.plots.canvas import Frame
        from plainleaf.plots.dislocation import dislocation_figure

        if self.sizes is None:
            raise PlainleafError("The figure shows how rows move, so give diff some data.")
        figure = dislocation_figure(Frame(ax, title), self.sizes)
        if path is not None:
            picture.save(figure, path)
        return figure


def model_diff(old: Tree, new: Tree, data: Any, rates: bool) -> ModelDiff:
    changes = measure_changes(old, new, None if data is None else table_for(new, data), rates)
    return replace(ModelDiff(**vars(changes)), blocks=change_blocks(old, new, changes, rates))
