"""Where a tree's labels go, in points from the top left corner. No two ever overlap."""

from collections.abc import Callable
from dataclasses import dataclass, field

from plainleaf.plots.lettering import width_of, wrapped

SIZE, SMALL, LEADING = 8.5, 8.0, 10.5
ROW = 20.0  # a leaf's height where leaves are rows

_GAP, _DROP, _INDENT = 7.0, 27.0, 11.0


@dataclass
class LabelBox:
    """A node as it is shown: the condition on the branch into it, over its figures."""

    node: int
    condition: str
    figures: str = ""
    notes: list[tuple[str, str]] = field(default_factory=list)  # further lines, with their colours
    panel: tuple[float, float] = (0.0, 0.0)  # the width and height kept for a scatter
    inset: float = 0.0  # the width kept at the left for the node's number
    children: list["LabelBox"] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    x: float = 0.0
    y: float = 0.0

    @property
    def width(self) -> float:
        widths = [width_of(line, SIZE) for line in self.lines]
        widths += [width_of(line, SMALL) for line in (self.figures, *dict(self.notes))]
        return max(*widths, self.panel[0]) + self.inset + 8

    @property
    def height(self) -> float:
        lines = len(self.lines) + bool(self.figures) + len(self.notes)
        return LEADING * lines + self.panel[1] + 4


def place_down(
    boxes: list[LabelBox], leaf_width: Callable[[LabelBox], float]
) -> tuple[float, float]:
    """The root at the top. (x, y) is the top centre of a label. `boxes` are in preorder.

    Each subtree has a band to itself. Returns the width and height of the whole.
    """
    band: dict[int, float] = {}
    for box in reversed(boxes):
        below = sum(band[child.node] for child in box.children) or leaf_width(box) + _GAP
        roomy = min(max(below - _GAP - 8, 130 if len(boxes) < 12 else 0), 190)
        box.lines = wrapped(box.condition, SIZE, roomy)
        if len(box.lines) > 3:
            box.lines = wrapped(box.condition, SIZE, max(roomy, 120))
        band[box.node] = max(below, box.width + _GAP)
    start, levels = _band_starts(boxes, band), [[boxes[0]]]
    for box in reversed(boxes):
        first, last = start[box.node], start[box.node] + band[box.node]
        middle = sum(c.x for c in box.children) / 2 if box.children else (first + last) / 2
        half = (box.width + _GAP) / 2
        box.x = min(max(middle, first + half), last - half)
    y = 0.0
    while level := levels.pop():
        for box in level:
            box.y = y
        y += max(box.height for box in level) + _DROP
        levels.append([child for box in level for child in box.children])
    return band[boxes[0].node], y - _DROP


def place_across(boxes: list[LabelBox]) -> tuple[float, float]:
    """The root at the left and a row for each leaf. (x, y) is the left middle of a label."""
    band: dict[int, float] = {}
    for box in reversed(boxes):
        box.inset = _number_width(box)
        box.lines = wrapped(box.condition, SIZE, 120 if box.children else 210, 6)
        band[box.node] = max(sum(band[child.node] for child in box.children), box.height + 3, ROW)
    start = _band_starts(boxes, band)
    for box in boxes:
        for child in box.children:
            child.x = box.x + box.width + 20
    for box in reversed(boxes):
        first, last = start[box.node], start[box.node] + band[box.node]
        middle = sum(c.y for c in box.children) / 2 if box.children else (first + last) / 2
        box.y = min(max(middle, first + box.height / 2), last - box.height / 2)
    return max(box.x + box.width for box in boxes), band[boxes[0].node]


def place_indented(boxes: list[LabelBox]) -> tuple[float, float]:
    """A row for every node, as in an outline, for trees too deep to go across."""
    y = 0.0
    for box in boxes:
        box.inset, box.figures = _number_width(box), ""
        box.lines = wrapped(box.condition, SIZE, max(240 - box.x, 150), 4)
        height = max(box.height, 0 if box.children else ROW)
        box.y, y = y + height / 2, y + height
        for child in box.children:
            child.x = box.x + _INDENT + 3
    return max(box.x + box.width for box in boxes), y


def _number_width(box: LabelBox) -> float:
    return width_of(str(box.node + 1), SMALL) + 6


def _band_starts(boxes: list[LabelBox], band: dict[int, float]) -> dict[int, float]:
    """Where each subtree's band begins, with the children's bands centred in their parent's."""
    start = {boxes[0].node: 0.0}
    for box in boxes:
        edge = start[box.node] + (band[box.node] - sum(band[c.node] for c in box.children)) / 2
        for child in box.children:
            start[child.node], edge = edge, edge + band[child.node]
    return start
