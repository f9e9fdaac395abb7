"""One HTML page about a model: self-contained, printable, and without a row of its data."""

import os
from dataclasses import dataclass, field
from html import escape
from typing import Any

from plainleaf.atomic import PathLike, write_text
from plainleaf.errors import PlainleafError
from plainleaf.report.checklist import Check, checklist_of
from plainleaf.report.rendering import page_html
from plainleaf.report.sections import sections_of
from plainleaf.report.sources import sources_of
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Paragraph, as_plain_data
from plainleaf.wording.results import Result


@dataclass(frozen=True)
class Report(Result):
    """How the checks on a report's first screen came out. A notebook shows the whole page."""

    output: str | None  # where it was written
    checks: tuple[Check, ...]
    html: str = field(compare=False)

    def to_dict(self) -> Any:
        """The checks as plain lists and dicts."""
        return as_plain_data({"output": self.output, "checks": self.checks})

    def _repr_html_(self) -> str:
        # In a frame, a link to a section would otherwise lead to the notebook's own address.
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            '<iframe title="plainleaf report" sandbox="allow-scripts"'
            f' style="width:100%;height:44rem;border:1px solid #b9c3cd" srcdoc="{escape(page)}">'
            "</iframe>"
        )


def write_report(
    tree: Tree,
    path: PathLike | None = None,
    data: Any = None,
    new_data: Any = None,
    against: Any = (),
    by: Any = (),
    previous: Tree | None = None,
) -> Report:
    """The work of `Model.report`."""
    if not isinstance(path, str | os.PathLike | None):
        raise PlainleafError("report takes a file name first. Give the rows by name: data=rows.")
    sources = sources_of(tree, data, new_data, against, by, previous)
    checklist = checklist_of(sources)
    page = page_html(sources.tree, checklist, sections_of(sources, checklist))
    opening = checklist.verdict
    if path is not None:
        write_text(path, page)
        opening = f"Wrote the report to {path}. {opening}"
    blocks: list[Block] = [Paragraph(opening)]
    blocks += [Paragraph(check.sentence, alert=check.has_failed) for check in checklist.checks]
    return Report(None if path is None else str(path), checklist.checks, page, blocks=blocks)
