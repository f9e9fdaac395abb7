"""A finished figure, and how it is written to a file or into a page."""

import hashlib
import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from plainleaf.atomic import PathLike, replacing
from plainleaf.errors import PlainleafError

FORMATS = ("svg", "png", "pdf")
_DPI, _LONGEST_SIDE = 200, 8000  # pixels
_NO_STAMP: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_TAG, _ID = re.compile(r"<[^>]*>"), re.compile(r'( id="|href="#|url\(#)')
_saving = threading.RLock()


class Picture(Figure):
    """A figure that shows in a notebook without pyplot, and keeps its text as text in SVG."""

    title = note = ""
    scrolls = False  # on a narrow screen, it scrolls sideways before it shrinks far
    zoom = 1.0  # how much larger than drawn it is shown, where there is room

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        # Hinting would widen small text beyond the room that was measured for it.
        with _saving, matplotlib.rc_context({"svg.fonttype": "none", "text.hinting": "no_hinting"}):
            super().savefig(*args, **kwargs)

    def _repr_html_(self) -> str:
        return scrolling_svg(self)


def scrolling_svg(figure: Figure) -> str:
    assert isinstance(figure, Picture)
    return f'<div style="overflow-x:auto">{inline_svg(figure)}</div>'


def format_of(path: PathLike) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise PlainleafError(f"Cannot draw to {path}: the name must end in .svg, .png or .pdf.")
    return suffix


def save(figure: Figure, path: PathLike) -> None:
    kind = format_of(path)
    dpi = min(_DPI, _LONGEST_SIDE / max(figure.get_size_inches()))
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
    # Two figures may define the same marker, and a page may not hold an id twice.
    own = hashlib.sha256(body.encode()).hexdigest()[:6]
    body = _TAG.sub(lambda tag: _ID.sub(rf"\g<1>f{own}", tag[0]), body)
    width, height = figure.get_size_inches() * 72
    least = 0.88 * width if figure.scrolls else 0
    description = escape(f"{figure.title}. {figure.note}")
    return (
        f'<svg role="img" aria-label="{description}" width="{width * figure.zoom:.0f}pt"'
        f' viewBox="0 0 {width:.2f} {height:.2f}" stroke-linejoin="round"'
        ' preserveAspectRatio="xMinYMin"'
        f' style="max-width:100%;min-width:{least:.0f}pt"><defs>{body}'
    )


@contextmanager
def _settings(kind: str) -> Iterator[None]:
    """The same bytes each time. matplotlib takes these in no other way."""
    wanted = {"svg.fonttype": "none", "svg.hashsalt": "plainleaf", "svg.image_inline": True}
    plain = {"savefig.bbox": None, "savefig.facecolor": "auto", "savefig.transparent": False}
    with _saving, matplotlib.rc_context(wanted | plain), warnings.catch_warnings():  # type: ignore[arg-type]
        if kind == "svg":  # the reader's own fonts will supply them
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield
