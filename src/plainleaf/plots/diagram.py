"""The tree itself: conditions on its branches, and figures in its leaves."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path

from plainleaf.checks.support.verdicts import Support, judge
from plainleaf.data.encoding import encode
from plainleaf.errors import PlainleafError
from plainleaf.numbers import rounded
from plainleaf.phrases import counted
from plainleaf.plots import canvas, leaf_strip, placement, reductions
from plainleaf.plots.canvas import INK, MUTED, RULE, VERMILION, Picture
from plainleaf.plots.lettering import width_of
from plainleaf.plots.placement import LEADING, SIZE, SMALL, LabelBox
from plainleaf.plots.subject import Subject
from plainleaf.prediction import table_for
from plainleaf.summary.node_labels import NodeLabel, node_labels, response_name
from plainleaf.summary.node_table import value_digits
from plainleaf.tree.options import whole_number
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree

MOST_LEAVES = 500
_DEEPEST = 60
_ONE_PAGE = 24  # so few ends fit a page as an outline, so need not run wider than one
_MARGIN, _NARROWEST, _WIDEST_DOWN, _WIDEST_ACROSS = 14.0, 400.0, 900.0, 1200.0  # points
_CARD, _STRIP, _AXIS = 41.0, 110.0, 52.0
_BOLD = 10.5 * 1.14  # the regular size that is as wide as a leaf's bold value


def tree_figure(
    subject: Subject,
    row: Any = None,
    node: int = 1,
    max_leaves: int = 64,
    direction: str = "auto",
) -> Picture:
    tree = subject.tree
    top, most = whole_number("node", node, 1) - 1, whole_number("max_leaves", max_leaves, 1)
    if top >= len(tree.splits):
        raise PlainleafError(f"There is no node {node}: the last is {len(tree.splits):,}.")
    if most > MOST_LEAVES:
        raise PlainleafError(f"A figure holds {MOST_LEAVES} leaves at most. Pick a branch: node=.")
    if direction not in ("auto", "down", "across"):
        raise PlainleafError(f'direction must be "auto", "down" or "across", not {direction!r}.')
    path, case = (set(), "") if row is None else _case(tree, row)
    labels = node_labels(tree, reductions.unfolded(tree, most, top, _DEEPEST, path))
    boxes = _boxes(tree, labels)
    ends = [box.node for box in boxes if not box.children]
    strip = leaf_strip.strip_of(subject, ends)
    title = f"Tree for {response_name(tree)}" + (f", from node {node}" if top else "")
    drawing = _Drawing(tree, labels, boxes, path, strip, title, _note(tree, ends, strip, case))
    width, height = placement.place_down(
        boxes, lambda box: max(drawing.card_width(box), 270 / len(ends))
    )
    if direction == "down" or (direction == "auto" and width + _AXIS <= _WIDEST_DOWN):
        return drawing.down(width, height)
    width, height = placement.place_across(boxes)
    if width + 2 * _STRIP <= (_WIDEST_ACROSS if len(ends) > _ONE_PAGE else _WIDEST_DOWN):
        return drawing.across(width, height, indented=False)
    return drawing.across(*placement.place_indented(boxes), indented=True)


def _case(tree: Tree, row: Any) -> tuple[set[int], str]:
    """The nodes on one row's path, found as `predict` finds them, and a sentence about it."""
    table = table_for(tree, row)
    if len(table) != 1:
        raise PlainleafError(f"row takes one row, such as row={{'x': 95}}, not {len(table):,}.")
    x = encode(table, tree.predictors, tree.used)
    leaf = find_leaves(tree.splits, x)
    words = f"The row's path, in orange, ends in leaf {tree.splits.leaf_number[leaf[0]]}"
    if not np.isnan(value := tree.values_at(x, leaf)[0]):
        words += f", at {rounded(value, value_digits(tree))}"
    support = judge(tree, x, leaf).support(0)
    is_partial = not all(table.find(predictor.name) for predictor in tree.predictors)
    if support.is_alarm and not (is_partial and support is Support.NEW_MISSING):
        words += f". The training data does not support it ({support})"
    return set(tree.splits.path_to(leaf[0])), words + "."


def _boxes(tree: Tree, labels: dict[int, NodeLabel]) -> list[LabelBox]:
    boxes = {node: LabelBox(node, label.condition) for node, label in labels.items()}
    for node, box in boxes.items():
        if parent := boxes.get(int(tree.splits.parent[node])):
            parent.children.append(box)
            parent.figures = labels[parent.node].figures
    return list(boxes.values())


def _note(tree: Tree, ends: list[int], strip: leaf_strip.LeafStrip | None, case: str) -> str:
    notes = [f"{counted(tree.n_leaves, 'leaf', 'leaves')}."]
    if folded := int((~tree.splits.is_leaf[ends]).sum()):
        notes.append(f"{counted(folded, 'branch is', 'branches are')} folded, with a dashed edge.")
    if len(ends) > 1 and tree.evidence.stats and np.isfinite(tree.evidence.stats.n[0]):
        notes.append("Wider branches carry more rows.")
    if tree.leaf_model.is_linear:
        notes.append("Each leaf predicts by an equation; the figure in it is its mean.")
    return " ".join([*notes, strip.note if strip else "", case])


@dataclass
class _Drawing:
    tree: Tree
    labels: dict[int, NodeLabel]
    boxes: list[LabelBox]
    path: set[int]
    strip: leaf_strip.LeafStrip | None
    title: str
    note: str

    def __post_init__(self) -> None:
        self.ends = [box for box in self.boxes if not box.children]
        self.shading = canvas.Shading(self.tree.value[[box.node for box in self.ends]])

    def card_width(self, box: LabelBox) -> float:
        label = self.labels[box.node]
        small = max(width_of(label.leaves, SMALL), width_of(label.rows, SMALL))
        return max(small, width_of(label.value, _BOLD), 36) + 10

    def down(self, width: float, height: float) -> Picture:
        cards, strip_height = height + 12, _STRIP if self.strip else 0.0
        axes = self._page(width, cards + _CARD + strip_height + 6, _AXIS if self.strip else 0.0)
        for box in self.boxes:
            for child in box.children:
                y, middle = box.y + box.height, (box.y + box.height + child.y) / 2
                bend = [(box.x, y), (box.x, middle), (child.x, middle), (child.x, child.y)]
                self._branch(axes, child, _curve(bend))
            self._label(axes, box, box.x, box.y)
        for box in self.ends:
            label, own = self.labels[box.node], self.card_width(box)
            self._branch(axes, box, Path([(box.x, box.y + box.height), (box.x, cards)]))
            self._card(axes, box, box.x - own / 2, cards, own, _CARD)
            middle = cards + (20.5 if label.rows else 25)
            _write(axes, box.x, middle - 12.5, label.leaves, SMALL, INK)
            _write(axes, box.x, middle + 0.5, label.value, 10.5, INK, weight="bold")
            _write(axes, box.x, middle + 12.5, label.rows, SMALL, INK)
        if self.strip:
            panel = _panel(axes, 0, cards + _CARD + 10, width, strip_height - 6)
            panel.set_xlim(0, width)
            self.strip.draw(panel, [box.x for box in self.ends], 42, self.shading, upright=True)
        return _figure_of(axes)

    def across(self, width: float, height: float, indented: bool) -> Picture:
        labels = [self.labels[box.node] for box in self.ends]
        chip = max(width_of(label.value, SIZE * 1.14) for label in labels) + 14
        chip_at = width + 16 + max(width_of(label.leaves, SMALL) for label in labels)
        strip_at = chip_at + chip + 14 + max(width_of(label.rows, SMALL) for label in labels)
        strip_width = 1.3 * _STRIP if self.strip else 0.0
        axes = self._page(strip_at + strip_width + 8, height + (32 if self.strip else 0), 0)
        for box in self.boxes:
            for child in box.children:
                self._branch(axes, child, _elbow(box, child) if indented else _sweep(box, child))
            self._label(axes, box, box.x + box.width / 2, box.y - box.height / 2)
        for box, label in zip(self.ends, labels, strict=True):
            leader = [box.x + box.width, chip_at - 9 - width_of(label.leaves, SMALL)]
            axes.plot(leader, [box.y] * 2, color=RULE, lw=0.7, ls=(0, (1, 2.5)))
            _write(axes, chip_at - 5, box.y, label.leaves, SMALL, MUTED, ha="right")
            self._card(axes, box, chip_at, box.y - 8, chip, 16)
            _write(axes, chip_at + chip / 2, box.y, label.value, SIZE, INK, weight="bold")
            _write(axes, chip_at + chip + 6, box.y, label.rows, SMALL, MUTED, ha="left")
        if self.strip:
            panel = _panel(axes, strip_at, 0, strip_width, height)
            panel.set_ylim(height, 0)
            self.strip.draw(panel, [box.y for box in self.ends], 17, self.shading, upright=False)
        return _figure_of(axes)

    def _page(self, width: float, height: float, gutter: float) -> Axes:
        """Axes over a whole new figure, in points, with the drawing's top left corner at 0, 0."""
        whole = max(width + gutter + 2 * _MARGIN, _NARROWEST)
        figure = Picture((whole / 72, 1), facecolor="white")
        figure.set_layout_engine("none")
        above = canvas.heading(figure, self.title, self.note) + 6
        figure.set_figheight((above + height + _MARGIN) / 72)
        left = (whole - width + gutter) / 2
        axes = figure.add_axes((0, 0, 1, 1), xlim=(-left, whole - left))
        axes.set_ylim(height + _MARGIN, -above)
        axes.set_axis_off()
        return axes

    def _branch(self, axes: Axes, into: LabelBox, shape: Path) -> None:
        stats, share = self.tree.evidence.stats, 0.06
        if stats and (rows := stats.n[self.boxes[0].node]) > 0:
            share = stats.n[into.node] / rows
        on_path = into.node in self.path
        patch = PathPatch(
            shape, fill=False, lw=max(1 + 10 * min(share, 0.8), 2 * on_path), capstyle="butt"
        )
        patch.set(edgecolor=VERMILION if on_path else RULE, zorder=1 + on_path / 2)
        axes.add_artist(patch).set_gid(f"branch-{into.node}")

    def _label(self, axes: Axes, box: LabelBox, centre: float, top: float) -> None:
        on_path = box.node in self.path
        frame = _rounded(centre - box.width / 2, top, box.width, box.height)
        frame.set(facecolor="#fff4ec" if on_path else "#f4f6f8", lw=1.1, gid=f"node-{box.node}")
        frame.set_edgecolor(VERMILION if on_path else "none")
        axes.add_artist(frame)
        for position, line in enumerate(box.lines):
            _write(axes, centre, top + 2 + LEADING * (position + 0.5), line, SIZE, INK)
        _write(axes, centre, top + box.height - 7, box.figures, SMALL, MUTED)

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


def _write(axes: Axes, x: float, y: float, text: str, size: float, ink: str, **style: str) -> None:
    """One line, with its lower-case letters centred on `y`."""
    if text:
        options: dict[str, Any] = {"ha": "center", "va": "baseline", **style}
        axes.text(x, y + 0.34 * size, text, size=size, color=ink, **options)


def _rounded(x: float, y: float, width: float, height: float) -> FancyBboxPatch:
    return FancyBboxPatch((x, y), width, height, "round,pad=0,rounding_size=3.5", zorder=2)


def _curve(points: list[tuple[float, float]]) -> Path:
    return Path(points, [Path.MOVETO, *[Path.CURVE4] * 3])


def _sweep(box: LabelBox, child: LabelBox) -> Path:
    x, middle = box.x + box.width, (box.x + box.width + child.x) / 2
    return _curve([(x, box.y), (middle, box.y), (middle, child.y), (child.x, child.y)])


def _elbow(box: LabelBox, child: LabelBox) -> Path:
    return Path([(box.x + 6, box.y), (box.x + 6, child.y), (child.x, child.y)])


def _panel(page: Axes, x: float, y: float, width: float, height: float) -> Axes:
    corners = (page.transData + page.transAxes.inverted()).transform(
        [(x, y + height), (x + width, y)]
    )
    return _figure_of(page).add_axes((*corners[0], *(corners[1] - corners[0])))


def _figure_of(axes: Axes) -> Picture:
    assert isinstance(axes.figure, Picture)
    return axes.figure
