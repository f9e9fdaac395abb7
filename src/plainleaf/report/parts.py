"""What a section of the page is made of."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from plainleaf.errors import PlainleafError
from plainleaf.plots.picture import Picture
from plainleaf.plots.subject import Subject
from plainleaf.report.checklist import Checklist
from plainleaf.report.script_model import ScriptModel
from plainleaf.wording.document import Block, Paragraph

MOST_LINES = 1000  # in any table


@dataclass(frozen=True)
class LeafRemark:
    """A paragraph that ends with a link to its leaf."""

    text: str
    leaf: int


Part = Block | Picture | Checklist | LeafRemark | ScriptModel


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    parts: list[Part]


def until_refused(parts: Iterable[Part]) -> Iterator[Part]:
    """The parts, and if one cannot be made, the reason in its place."""
    try:
        yield from parts
    except PlainleafError as error:
        yield Paragraph(str(error))


def figure(draw: Callable[..., Figure], subject: Subject, **options: Any) -> Part:
    """The figure, or what the tree lacks for it."""
    try:
        picture = draw(subject, **options)
    except PlainleafError as error:
        return Paragraph(str(error))
    assert isinstance(picture, Picture)
    return picture
