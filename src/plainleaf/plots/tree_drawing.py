"""A tree's boxes and branches, in three layouts. Lengths are in points from the top left."""

from abc import ABC, abstractmethod
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from plainleaf.plots import leaf_strip, placement, split_scatter
from plainleaf.plots.canvas import Chart
from plainleaf.plots.lettering import shortened, width_of
from plainleaf.plots.marked_row import MarkedRow
from plainleaf.plots.palette import BLUE, DOTTED, INK, MUTED, RULE, VERMILION, Shading
from plainleaf.plots.placement import LEADING, SIZE, SMALL, LabelBox
from plainleaf.plots.subject import Subject
from plainleaf.summary.node_labels import node_labels

_CARD, _STRIP, _AXIS = 41.0, 110.0, 56.0
_BOLD = 1.14  # how much wider bold text is


class Drawing(ABC):
    """Making one only places its boxes, so that `width` and `height` can be judged cheaply."""

    width: float
    height: float
    widest_branch = 10.0

    def __init__(
        self, subject: Subject, nodes: list[int], marked: MarkedRow | None, scatters: bool
    ) -> None:
        self.subject, self.tree = subject, subject.tree
        self.marked, self.scatters = marked, scatters
        self.path = set(self.tree.splits.path_to(marked.leaf)) if marked else set()
        self.labels = node_labels(self.tree, nodes)
        self.boxes = self._linked_boxes()
        self.ends = [box for box in self.boxes if not box.children]
        self.shading = Shading(self.tree.value[[box.node for box in self.ends]])
        self.strip = leaf_strip.strip_of(subject, [box.node for box in self.ends])
        self._place()

    def figure(self, title: str, note: str) -> Figure:
        chart = Chart(self.subject.frame, title, note)
        self._draw(chart.axes)
        return chart.finished_drawing(self.width, self.height)

    @abstractmethod
    def _place(self) -> None: ...

    @abstractmethod
    def _draw(self, axes: Axes) -> None: ...

    def _linked_boxes(self) -> list[LabelBox]:
        splits = self.tree.splits
        boxes = {node: LabelBox(node, label.condition) for node, label in self.labels.items()}
        for node, box in boxes.items():
            if parent := boxes.get(int(splits.parent[node])):
                parent.children.append(box)
                if self.marked and node in self.path:
                    j = splits.predictor[parent.node]
                    value = shortened(self.tree.predictors[j].text(self.marked.x[j]), 20)
                    box.notes.append((f"yours: {value}", VERMILION))
        for box in boxes.values():
            if box.children:
                box.figures = self.labels[box.node].figures
                box.panel = split_scatter.SIZE if self.scatters else (0, 0)
            if box.children and box.node in self.subject.split_notes:
                box.notes.append((self.subject.split_notes[box.node], BLUE))
        return list(boxes.values())

    def _branch(self, axes: Axes, into: LabelBox, shape: Path) -> None:
        stats, share = self.tree.evidence.stats, 0.06
        if stats and (rows := stats.n[self.boxes[0].node]) > 0:
            share = stats.n[into.node] / rows
        on_path = into.node in self.path
        patch = PathPatch(
            shape,
            fill=False,
            lw=max(1 + self.widest_branch * min(share, 0.8), 2 * on_path),
            capstyle="butt",
        )
        patch.set(edgecolor=VERMILION if on_path else RULE, zorder=1 + on_path / 2)
        axes.add_artist(patch).set_gid(f"branch-{into.node}")

    def _draw_box(self, axes: Axes, box: LabelBox, centre: float, top: float) -> None:
        on_path = box.node in self.path
        frame = _rounded(centre - box.width / 2, top, box.width, box.height)
        frame.set(facecolor="#fff4ec" if on_path else "#f4f6f8", lw=1.1, gid=f"node-{box.node}")
        frame.set_edgecolor(VERMILION if on_path else "none")
        axes.add_artist(frame)
        lines = [(line, SIZE, INK) for line in box.lines]
        lines += [(line, SMALL, ink) for line, ink in [(box.figures, MUTED), *box.notes] if line]
        x, anchor = (
            (centre - box.width / 2 + box.inset + 3, "left") if box.inset else (centre, "center")
        )
        for position, line in enumerate(lines):
            _write(axes, x, top + 2 + LEADING * (position + 0.5), *line, ha=anchor)

    def _card(
        self, axes: Axes, box: LabelBox, x: float, y: float, width: float, height: float
    ) -> None:
        card = _rounded(x, y, width, height)
        card.set(facecolor=self.shading(self.tree.value[box.node]), edgecolor=MUTED, lw=0.5)
        card.set_gid(f"node-{box.node}")
        if not self.tree.splits.is_leaf[box.node]:
            card.set(edgecolor=INK, lw=1.0, ls=(0, (3, 2)))
        if box.node in self.path:
            card.set(edgecolor=VERMILION, lw=2.2)
        axes.add_artist(card)


class Down(Drawing):
    """The root at the top, and the leaves in a row of cards."""

    def _place(self) -> None:
        least = 270 / len(self.ends)
        width, height = placement.place_down(
            self.boxes, lambda box: max(self._card_width(box), least)
        )
        self.left = _AXIS if self.strip else 1.0
        for box in self.boxes:
            box.x, box.y = box.x + self.left, box.y + 1
        self.width, self.cards_at = self.left + width + 1, height + 13
        self.height = self.cards_at + _CARD + 4 + (_STRIP if self.strip else 0)

    def _card_width(self, box: LabelBox) -> float:
        label = self.labels[box.node]
        small = max(width_of(label.leaves, SMALL), width_of(label.rows, SMALL))
        return max(small, width_of(label.value, 10.5 * _BOLD), 34) + 8

    def _draw(self, axes: Axes) -> None:
        root = self.boxes[0]
        _write(
            axes,
            root.x - root.width / 2 - 3,
            root.y + 7,
            str(root.node + 1),
            SMALL,
            MUTED,
            ha="right",
        )
        for box in self.boxes:
            self._draw_box(axes, box, box.x, box.y)
            # Numbers go on the outer corners, away from the branches.
            for child, side, anchor in zip(box.children, (-1, 1), ("left", "right"), strict=False):
                y, middle = box.y + box.height, (box.y + box.height + child.y) / 2
                bend = [(box.x, y), (box.x, middle), (child.x, middle), (child.x, child.y)]
                self._branch(axes, child, _curve(bend))
                corner = child.x + side * max(child.width / 2 - 1, 20)
                _write(axes, corner, child.y - 5.5, str(child.node + 1), SMALL, MUTED, ha=anchor)
            if box.children and self.scatters:
                x, y, width, height = split_scatter.PLOT
                corner_x, corner_y = box.x - box.panel[0] / 2, box.y + box.height - box.panel[1]
                panel = _panel(axes, corner_x + x, corner_y + y, width, height)
                split_scatter.draw(
                    panel, self.subject, box.node, self.marked if box.node in self.path else None
                )
        for box in self.ends:
            label, own, top = self.labels[box.node], self._card_width(box), self.cards_at
            self._branch(axes, box, Path([(box.x, box.y + box.height), (box.x, top)]))
            self._card(axes, box, box.x - own / 2, top, own, _CARD)
            middle = top + (20.5 if label.rows else 25)
            _write(axes, box.x, middle - 12.5, label.leaves, SMALL, INK)
            _write(axes, box.x, middle + 0.5, label.value, 10.5, INK, weight="bold")
            _write(axes, box.x, middle + 12.5, label.rows, SMALL, INK)
        if self.strip:
            panel = _panel(
                axes, self.left, self.height - _STRIP + 4, self.width - self.left, _STRIP - 8
            )
            panel.set_xlim(self.left, self.width)
            self.strip.draw(panel, [box.x for box in self.ends], 40, self.shading, upright=True)


class Across(Drawing):
    """The root at the left, and a row for each leaf."""

    def _place(self) -> None:
        width, self.rows_height = self._place_boxes()
        for box in self.boxes:
            box.x, box.y = box.x + 1, box.y + 1
        labels = [self.labels[box.node] for box in self.ends]
        self.chip = max(width_of(label.value, SIZE * _BOLD) for label in labels) + 12
        self.chip_at = width + 14 + max(width_of(label.leaves, SMALL) for label in labels)
        self.strip_at = self.chip_at + self.chip + 12
        self.strip_at += max(width_of(label.rows, SMALL) for label in labels)
        self.width = self.strip_at + (_STRIP + 14 if self.strip else 0)
        self.height = self.rows_height + (36 if self.strip else 2)

    def _place_boxes(self) -> tuple[float, float]:
        return placement.place_across(self.boxes)

    def _link(self, box: LabelBox, child: LabelBox) -> Path:
        x, middle = box.x + box.width, (box.x + box.width + child.x) / 2
        return _curve([(x, box.y), (middle, box.y), (middle, child.y), (child.x, child.y)])

    def _draw(self, axes: Axes) -> None:
        for box in self.boxes:
            for child in box.children:
                self._branch(axes, child, self._link(box, child))
            self._draw_box(axes, box, box.x + box.width / 2, box.y - box.height / 2)
            _write(axes, box.x + 3, box.y, str(box.node + 1), SMALL, MUTED, ha="left")
        leaders, chip_at, chip = [], self.chip_at, self.chip
        for box in self.ends:
            label = self.labels[box.node]
            stop = chip_at - 9 - width_of(label.leaves, SMALL)
            leaders.append([(box.x + box.width, box.y), (stop, box.y)])
            _write(axes, chip_at - 5, box.y, label.leaves, SMALL, MUTED, ha="right")
            self._card(axes, box, chip_at, box.y - 8, chip, 16)
            _write(axes, chip_at + chip / 2, box.y, label.value, SIZE, INK, weight="bold")
            _write(axes, chip_at + chip + 6, box.y, label.rows, SMALL, MUTED, ha="left")
        axes.add_collection(LineCollection(leaders, color=RULE, lw=0.7, ls=DOTTED), autolim=False)
        if self.strip:
            panel = _panel(axes, self.strip_at, 1, _STRIP, self.rows_height)
            panel.set_ylim(self.rows_height + 1, 1)
            self.strip.draw(panel, [box.y for box in self.ends], 17, self.shading, upright=False)


class Outline(Across):
    """A row for every node, indented, for trees too deep to go across."""

    widest_branch = 5.0

    def _place_boxes(self) -> tuple[float, float]:
        return placement.place_indented(self.boxes)

    def _link(self, box: LabelBox, child: LabelBox) -> Path:
        return Path([(box.x + 6, box.y), (box.x + 6, child.y), (child.x, child.y)])


def _write(axes: Axes, x: float, y: float, text: str, size: float, ink: str, **style: str) -> None:
    """One line, with its lower-case letters centred on `y`."""
    if text:
        options: dict[str, Any] = {"ha": "center", "va": "baseline", **style}
        axes.text(x, y + 0.34 * size, text, size=size, color=ink, **options)


def _rounded(x: float, y: float, width: float, height: float) -> FancyBboxPatch:
    return FancyBboxPatch((x, y), width, height, "round,pad=0,rounding_size=3.5", zorder=2)


def _curve(points: list[tuple[float, float]]) -> Path:
    return Path(points, [Path.MOVETO, *[Path.CURVE4] * 3])


def _panel(axes: Axes, x: float, y: float, width: float, height: float) -> Axes:
    """Axes of their own over a part of the drawing, whose y runs downwards."""
    upwards = Affine2D().scale(1, -1) + axes.transData
    return axes.inset_axes((x, -y - height, width, height), transform=upwards)
