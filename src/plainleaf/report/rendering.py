"""From sections to HTML."""

from collections.abc import Iterator
from dataclasses import replace

import jinja2
from markupsafe import Markup

from plainleaf.plots.picture import Picture, inline_svg
from plainleaf.report.checklist import Checklist
from plainleaf.report.parts import MOST_LINES, LeafRemark, Part, Section
from plainleaf.report.privacy import Censor
from plainleaf.report.script_model import ScriptModel
from plainleaf.summary import printed
from plainleaf.summary.node_labels import response_name
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Formula, Grid, Heading, Paragraph, as_html

_LONGEST_CELL, _LONGEST_TEXT = 700, 20_000  # characters
_KINDS = {
    "checklist": Checklist,
    "leaf_remark": LeafRemark,
    "picture": Picture,
    "script_model": ScriptModel,
    "grid": Grid,
}


def page_html(tree: Tree, checklist: Checklist, sections: list[Section]) -> str:
    censor = Censor(tree)
    return _template().render(
        title=f"A tree for {response_name(tree)}",
        headline=printed.headline(tree),
        checklist=checklist,
        sections=[replace(own, parts=list(_fit_to_share(own.parts, censor))) for own in sections],
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    for name, kind in _KINDS.items():
        environment.tests[name] = lambda part, kind=kind: isinstance(part, kind)
    environment.filters["svg"] = lambda picture: Markup(inline_svg(picture))
    environment.filters["html"] = lambda block: Markup(as_html([block]))
    return environment.get_template("page.html")


def _fit_to_share(parts: list[Part], censor: Censor) -> Iterator[Part]:
    """Whatever the model, the page stays small enough to send, and quotes no hidden level."""
    for part in parts:
        if isinstance(part, Grid):
            shown = part.rows[:MOST_LINES]
            yield replace(part, rows=[[_cut(cell, _LONGEST_CELL) for cell in row] for row in shown])
            if len(part.rows) > MOST_LINES:
                yield Paragraph(f"These are the first {MOST_LINES:,} of {len(part.rows):,} lines.")
        elif isinstance(part, Paragraph | LeafRemark):
            yield replace(part, text=_cut(censor(part.text), _LONGEST_TEXT))
        elif isinstance(part, Formula | Heading):
            yield replace(part, text=_cut(part.text, _LONGEST_TEXT))
        else:
            yield part


def _cut(text: str, most: int) -> str:
    """It ends at a space, so that no cut is left looking like another number."""
    return text if len(text) <= most else f"{text[:most].rpartition(' ')[0]} … (cut short)"
