"""What the figures share: colours, a titled frame with its axes, and saving."""

import io
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import dates, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_hex
from matplotlib.figure import Figure
from matplotlib.text import Annotation, Text

from plainleaf.arrays import Floats
from plainleaf.atomic import PathLike, replacing
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.errors import PlainleafError
from plainleaf.numbers import digits_to_tell_apart, rounded
from plainleaf.plots.lettering import literal, shortened, visible, width_of, wrapped
from plainleaf.plots.reductions import widened

INK, MUTED, FAINT, RULE = "#1c2733", "#586574", "#e9edf1", "#b9c3cd"
# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, VERMILION = "#0072b2", "#d55e00"
SERIES = (BLUE, VERMILION, "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
# Steadily darker, so that order survives a black-and-white printer, yet light enough to write on.
SHADES = LinearSegmentedColormap.from_list("values", ["#fffbe3", "#cdebd3", "#8ccbdb", "#5b9fdb"])
DASHED, DOTTED = (0, (5, 2.5)), (0, (1, 2.2))

WIDTH = 7.6  # inches
FORMATS = ("svg", "png", "pdf")
_LONGEST_SIDE = 8000  # pixels
_NO_STAMP: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_saving = threading.Lock()

Entry = tuple[Artist, str]  # in a legend
Label = tuple[float, float, float, float]  # its centre, half-width and half-height, in points


class Picture(Figure):
    """A figure that shows in a notebook without pyplot."""

    description = ""  # for those who cannot see it

    def _repr_html_(self) -> str:
        return f'<div style="overflow-x:auto">{inline_svg(self)}</div>'


class Shading:
    """A fill for each value."""

    def __init__(self, values: Floats) -> None:
        known = values[np.isfinite(values)]
        self.scale = Normalize(*widened(known.min(), known.max()) if len(known) else (0, 1))

    def __call__(self, value: float) -> str:
        return to_hex(SHADES(float(self.scale(value)))) if value == value else "#ffffff"


def chart(title: str, note: str, height: float = 4.4) -> tuple[Picture, Axes]:
    figure = Picture((WIDTH, height), facecolor="white")
    head = heading(figure, title, note) / 72
    figure.set_size_inches(WIDTH, height + head)
    figure.set_layout_engine("constrained", rect=(0.005, 0.005, 0.985, height / (height + head)))
    axes = figure.add_subplot()
    restyle(axes)
    return figure, axes


def heading(figure: Picture, title: str, note: str) -> float:
    """Write a title and a note in the top left corner, and return their height in points."""
    figure.description = visible(f"{title}. {note}")
    room, down = figure.get_figwidth() * 72 - 24, 8.0
    corner = {"xycoords": "figure fraction", "textcoords": "offset points"}
    lines = [(line, 12.0, INK, "bold") for line in wrapped(title, 12 * 1.15, room, 4)]
    lines += [(line, 8.5, MUTED, "normal") for line in wrapped(note, 8.5, room) if line]
    for line, size, colour, weight in lines:
        down += size * 1.45
        style: dict[str, Any] = {"size": size, "color": colour, "weight": weight, **corner}
        figure.add_artist(Annotation(line, (0, 1), (10, 4 - down), **style))
    return down + 6


def restyle(axes: Axes) -> None:
    axes.set_facecolor("none")
    axes.grid(False)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(RULE)
    axes.tick_params(color=RULE, labelcolor=MUTED, labelsize=8.5, length=3)


def label_axis(axis: Axis, name: str) -> None:
    axis.set_label_text(shortened(name, 64), size=9.5, color=INK)


def number_axis(axis: Axis, name: str, most_ticks: int = 7) -> None:
    """Plain numbers in full, with no offset or power in the corner. Set the limits first."""
    low, high = sorted(axis.get_view_interval())
    digits = digits_to_tell_apart(low, high)
    is_year = low > 1800 and high < 2200

    def text(value: float, _: object) -> str:
        written = rounded(0.0 if abs(value) < 1e-9 * (high - low) else value, digits)
        return written.replace(",", "") if is_year else written

    crowded = max(len(text(low, None)), len(text(high, None))) > 9
    steps = [1, 2, 5, 10]
    axis.set_major_locator(ticker.MaxNLocator(min(most_ticks, 4 if crowded else 9), steps=steps))
    axis.set_major_formatter(ticker.FuncFormatter(text))
    label_axis(axis, name)


def predictor_axis(axis: Axis, predictor: Predictor) -> None:
    """An axis in the predictor's encoded units, with dates written as dates."""
    if predictor.kind is Kind.NUMERIC:
        return number_axis(axis, predictor.name, 9)
    per_day = 1.0 if predictor.kind is Kind.DATE else 86_400e6
    epoch = dates.date2num(np.datetime64("1970-01-01"))  # type: ignore[no-untyped-call]
    days = np.clip(np.array(axis.get_view_interval()) / per_day, -700_000, 2_900_000) + epoch
    locator = dates.AutoDateLocator("UTC", minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
    marks = np.asarray(locator.tick_values(*dates.num2date(days, "UTC")))  # type: ignore[no-untyped-call]
    marks = np.round((marks[(days[0] <= marks) & (marks <= days[1])] - epoch) * per_day)
    texts = [predictor.text(mark)[:19].removesuffix("T00:00:00") for mark in marks]
    axis.set_ticks(marks, [text.replace("T", "\n") for text in texts])
    label_axis(axis, predictor.name)


def legend(figure: Figure, entries: Sequence[Entry]) -> None:
    """Two columns under the plot. The first has whatever width the second leaves."""
    room, first = figure.get_figwidth() * 72 - 110, (len(entries) + 1) // 2
    second = min(max((width_of(text, 8.5) for _, text in entries[first:]), default=0), room / 2)
    labels = [
        "\n".join(wrapped(text, 8.5, room - second if position < first else second + 1, 4))
        for position, (_, text) in enumerate(entries)
    ]
    lines = sum(label.count("\n") + 1 for label in labels[:first])
    figure.legend(
        [handle for handle, _ in entries],
        labels,
        loc="outside lower center",
        ncols=2,
        frameon=False,
        fontsize=8.5,
        labelcolor=INK,
        handlelength=2.6,
    )
    _grow(figure, 0.17 * lines)


def _grow(figure: Figure, inches: float) -> None:
    """Make the figure taller, and keep the room that its heading has."""
    engine, height = figure.get_layout_engine(), figure.get_figheight()
    assert engine is not None
    left, bottom, width, share = engine.get()["rect"]
    figure.set_figheight(height + inches)
    engine.set(rect=(left, bottom, width, (share * height + inches) / (height + inches)))  # type: ignore[call-arg]


def fits(label: Label, taken: list[Label]) -> bool:
    """Whether the label is clear of those taken; if so, it joins them."""
    x, y, wide, tall = label
    if any(abs(x - a) < wide + w and abs(y - b) < tall + t for a, b, w, t in taken):
        return False
    taken.append(label)
    return True


def finished(figure: Picture) -> Picture:
    """Each text is made literal itself, so that it stays so whoever saves the figure."""
    for text in figure.findobj(Text):
        text.set(**literal())
    return figure


def format_of(path: PathLike) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise PlainleafError(f"Cannot draw to {path}: the name must end in .svg, .png or .pdf.")
    return suffix


def save(figure: Figure, path: PathLike, dpi: float = 200) -> None:
    kind = format_of(path)
    dpi = min(dpi, _LONGEST_SIDE / max(figure.get_size_inches()))
    with replacing(path) as scratch, _settings(kind):
        figure.savefig(scratch, format=kind, dpi=dpi, metadata=_NO_STAMP.get(kind))


def inline_svg(figure: Picture) -> str:
    """An <svg> element that can share a page with others."""
    written = io.StringIO()
    with _settings("svg"):
        blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(written, format="svg", metadata=blank)
    body = written.getvalue().split("</style>", 1)[1]  # its style sheet would apply to the page
    body = re.sub(r'<g id="(?!branch-|node-)[^"]*">', "<g>", body).replace('<g id="', '<g class="')
    width, height = figure.get_size_inches() * 72
    least = 0.68 * width if width > 73 * WIDTH else 0  # a wide tree scrolls before it shrinks far
    return (
        f'<svg role="img" aria-label="{escape(figure.description)}" width="{width:.0f}pt"'
        f' viewBox="0 0 {width:.2f} {height:.2f}" stroke-linejoin="round"'
        f' style="max-width:100%;min-width:{least:.0f}pt"><defs>{body}'
    )


@contextmanager
def _settings(kind: str) -> Iterator[None]:
    """SVG text as text, and the same bytes each time. matplotlib takes these in no other way."""
    wanted = {"svg.fonttype": "none", "svg.hashsalt": "plainleaf", "svg.image_inline": True}
    plain = {"savefig.bbox": None, "savefig.facecolor": "auto", "savefig.transparent": False}
    with _saving, matplotlib.rc_context(wanted | plain), warnings.catch_warnings():  # type: ignore[arg-type]
        if kind == "svg":  # the reader's own fonts will supply them
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield
