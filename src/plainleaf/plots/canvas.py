"""The frame of every figure: its heading, its axes and its legend. Lengths are in points.

A new chart takes four steps:

    chart = Chart(frame, "Title", "How to read it.")
    (line,) = chart.axes.plot(x, y, color=BLUE)
    number_axis(chart.axes.xaxis, "x")  # see axis_labels.py
    return chart.finished([(line, "what the line is")])
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation

from plainleaf.errors import PlainleafError
from plainleaf.plots.axis_labels import TICK_SIZE, restyle
from plainleaf.plots.lettering import font_families, visible, width_of, wrapped
from plainleaf.plots.palette import INK, MUTED, VERMILION
from plainleaf.plots.picture import Picture

TRAINING_WARNING = "Training rows: this is not a test of the tree"
_WIDTH, _PAGE_WIDTH = 547.0, 330.0  # the second is legible on a phone without scrolling
_MARGIN, _LEGEND_LINE = 10.0, 11.0

Entry = tuple[Artist, str]  # in a legend
Label = tuple[float, float, float, float]  # its centre, half-width and half-height


@dataclass(frozen=True)
class Frame:
    """Where a figure goes. By default, it is a new figure with its own heading."""

    ax: Axes | None = None  # the user's axes, which get the title but no note
    title: str | None = None  # in place of the figure's own
    on_page: bool = False  # for a web page, which sets the heading as its own text

    def __post_init__(self) -> None:
        if not isinstance(self.ax, Axes | None):
            raise PlainleafError("ax takes one matplotlib Axes, such as plt.subplots() returns.")
        if not isinstance(self.title, str | None):
            raise PlainleafError(f"title takes text, not {self.title!r}.")

    @property
    def size_of_ax(self) -> tuple[float, float] | None:
        if self.ax is None:
            return None
        points = 72 / self.ax.figure.dpi
        return self.ax.bbox.width * points, self.ax.bbox.height * points


class Chart:
    """Draw in `axes`, label them, and call `finished`.

    `width` and `height` are about the size of the axes, to judge where a label fits. The margins
    are worked out from the labels' lengths, since matplotlib's own layout draws everything twice.
    """

    def __init__(self, frame: Frame, title: str, note: str, height: float = 260.0) -> None:
        self.frame, self.note = frame, visible(note.strip())
        self.title = visible(title if frame.title is None else frame.title)
        self.whole_width = _PAGE_WIDTH if frame.on_page else _WIDTH
        self.room_above = self.room_at_right = 0.0  # for labels outside the axes
        own_size = (self.whole_width - 65, min(height, 190) if frame.on_page else height)
        self.width, self.height = frame.size_of_ax or own_size
        self.axes = frame.ax or _new_axes()
        restyle(self.axes)

    def warn_of_training_rows(self) -> None:
        """It goes in the plot itself, where no other title or cropping can lose it."""
        lines = "\n".join(wrapped(TRAINING_WARNING, 10.5, self.width - 24))
        frame = {"boxstyle": "round,pad=0.35", "fc": "#fff4ec", "ec": VERMILION, "alpha": 0.92}
        style: dict[str, Any] = {"size": 9, "weight": "bold", "color": INK, "va": "top"}
        self.axes.text(0.025, 0.97, lines, transform=self.axes.transAxes, bbox=frame, **style)

    def finished(self, legend: Sequence[Entry] = ()) -> Figure:
        """The figure, with margins for its labels, and the legend underneath."""
        if self.frame.ax:
            if legend:
                labels = ["\n".join(wrapped(text, 7.5, self.width * 0.7, 2)) for _, text in legend]
                self.axes.legend([handle for handle, _ in legend], labels, fontsize=7.5)
            return self._finished_in_ax()
        left, below = room_for(self.axes.yaxis), room_for(self.axes.xaxis)
        right = _MARGIN + max(self.room_at_right, 12)
        below += self._draw_legend(legend)
        return self._finished_around(left + _MARGIN, right, below + _MARGIN)

    def finished_drawing(self, width: float, height: float) -> Figure:
        """For a drawing of this size in place of a chart. Its units become points from the top."""
        axes, size_of_ax = self.axes, self.frame.size_of_ax
        axes.set_axis_off()
        axes.set(xlim=(0, width), ylim=(height, 0))
        if size_of_ax:
            axes.set_aspect("equal", anchor="N")
            scale = min(size_of_ax[0] / width, size_of_ax[1] / height)
            for text in axes.findobj(Text):
                text.set_fontsize(float(text.get_fontsize()) * scale)
            return self._finished_in_ax()
        least = 0 if self.frame.on_page else 400  # room for the heading
        self.whole_width, self.height = max(width + 2 * _MARGIN, least), height
        side = (self.whole_width - width) / 2
        picture = self._finished_around(side, side, _MARGIN)
        picture.scrolls = self.whole_width > _PAGE_WIDTH
        return picture

    def _finished_in_ax(self) -> Figure:
        title = "\n".join(wrapped(self.title, 11.5, self.width, 3))
        self.axes.set_title(title, size=10, weight="bold", color=INK, pad=6 + self.room_above)
        _make_literal(self.axes)
        figure = self.axes.get_figure(root=True)
        assert figure is not None
        return figure

    def _finished_around(self, left: float, right: float, below: float) -> Picture:
        picture, width = self.axes.figure, self.whole_width
        assert isinstance(picture, Picture)
        picture.title, picture.note = self.title, self.note
        picture.zoom = 1.3 if self.frame.on_page else 1.0
        above = 0.0 if self.frame.on_page else self._draw_heading()
        height = above + self.room_above + _MARGIN + self.height + below
        picture.set_size_inches(width / 72, height / 72)
        self.axes.set_position(
            (left / width, below / height, 1 - (left + right) / width, self.height / height)
        )
        _make_literal(picture)
        return picture

    def _draw_heading(self) -> float:
        """Write the title and the note in the top left corner, and return their height."""
        figure, room, down = self.axes.figure, 0.97 * self.whole_width - 20, 6.0
        lines = [(line, 12.0, INK, "bold") for line in wrapped(self.title, 12 * 1.15, room, 4)]
        lines += [(line, 8.5, MUTED, "normal") for line in wrapped(self.note, 8.5, room, 14)]
        for line, size, colour, weight in lines:
            if line:
                down += size * 1.45
                shift = ScaledTranslation(_MARGIN / 72, -down / 72, figure.dpi_scale_trans)
                place = figure.transSubfigure + shift
                figure.text(0, 1, line, size=size, color=colour, weight=weight, transform=place)
        return down + 4

    def _draw_legend(self, entries: Sequence[Entry]) -> float:
        """In two columns if they fit side by side. Returns its height."""
        if not entries:
            return 0.0
        widths, half = [width_of(text, 8.5) + 45 for _, text in entries], (len(entries) + 1) // 2
        is_double = max(widths[:half]) + max(widths[half:], default=0) < self.whole_width
        labels = [wrapped(text, 8.5, self.whole_width - 55, 3) for _, text in entries]
        self.axes.figure.legend(
            [handle for handle, _ in entries],
            ["\n".join(lines) for lines in labels],
            loc="lower center",
            ncols=2 if is_double else 1,
            frameon=False,
            fontsize=8.5,
            labelcolor=INK,
            handlelength=2.6,
            labelspacing=0.35,
        )
        column = labels[:half] if is_double else labels
        return sum(_LEGEND_LINE * len(lines) + 1.5 for lines in column) + 6


def _new_axes() -> Axes:
    picture = Picture(dpi=100, facecolor="white")
    picture.set_layout_engine("none")
    return picture.add_axes((0, 0, 1, 1))


def room_for(axis: Axis) -> float:
    """How far an axis's ticks and name stand out from the plot."""
    room = 0.0
    for label in axis.get_ticklabels():
        lines = label.get_text().split("\n")
        if axis is axis.axes.yaxis or label.get_rotation():
            room = max(room, *(width_of(line, float(label.get_fontsize())) for line in lines))
        else:
            room = max(room, 1.2 * TICK_SIZE * len(lines))
    return room + 7 + (15 if axis.get_label_text() else 0)


def _make_literal(artist: Artist) -> None:
    """Each text is made literal itself, so that it stays so whoever saves the figure."""
    families = font_families()
    for text in artist.findobj(Text):
        text.set_parse_math(False)
        text.set_usetex(False)
        text.set_fontfamily(families)


def fits(label: Label, taken: list[Label]) -> bool:
    """Whether the label is clear of those taken; if so, it joins them."""
    x, y, wide, tall = label
    if any(abs(x - a) < wide + w and abs(y - b) < tall + t for a, b, w, t in taken):
        return False
    taken.append(label)
    return True
