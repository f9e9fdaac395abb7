"""What `plainleaf show` gives: a model's printout, or the parts asked for, and its figures."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from plainleaf.errors import PlainleafError
from plainleaf.numbers import percent, rounded
from plainleaf.summary import measures, printed
from plainleaf.summary.accuracy import accuracy_of
from plainleaf.summary.size_text import pruning_grid, size_sentence
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Grid, Paragraph, as_plain_data
from plainleaf.wording.results import Result
from plainleaf.wording.wrapping import fitted_to_terminal


@dataclass(frozen=True)
class ModelSummary(Result):
    """Prints a model. `to_dict` gives its figures, which are worked out only then."""

    tree: Tree
    extras: dict[str, Any]  # the line and the rules, if they were asked for

    def __getitem__(self, name: str) -> Any:
        return self.to_dict()[name]

    def to_dict(self) -> Any:
        """The model's figures as plain lists and dicts. What a typed tree lacks is None."""
        from plainleaf.summary import model_tables

        tree = self.tree
        figures = {
            "target": tree.roles.target,
            "loss": tree.loss.name,
            "predictors": [{"name": p.name, "kind": p.kind.value} for p in tree.predictors],
            "n_leaves": tree.n_leaves,
            "rss": measures.leaf_rss(tree).sum(),
            "deviance": measures.leaf_deviances(tree).sum(),
            **vars(accuracy_of(tree)),
            "notices": [*tree.provenance.notices, *tree.provenance.remarks],
            "ties": printed.tie_sentences(tree),
            "leaves": model_tables.leaf_table(tree).to_dicts(),
            "pruning": None,
            "importance": None,
        }
        with suppress(PlainleafError):
            figures["importance"] = model_tables.importance_table(tree).to_dicts()
            figures["pruning"] = model_tables.pruning_table(tree).to_dicts()
        return as_plain_data(figures | self.extras)


def model_summary(
    tree: Tree,
    *,
    pruning: bool = False,
    importance: bool = False,
    rules: str | None = None,
    line: Result | None = None,
    full: bool = False,
    node: int | None = None,
) -> ModelSummary:
    """The parts asked for, or else the tree. `full` and `node` ask for the tree as well."""
    blocks: list[Block] = []
    extras = {}
    if full or node is not None or not (pruning or importance or rules or line):
        blocks += printed.model_blocks(tree, full, node)
    if pruning:
        blocks += fitted_to_terminal([pruning_grid(tree), Paragraph(size_sentence(tree))])
    if importance:
        blocks += fitted_to_terminal([_importance_grid(tree)])
    if rules is not None:
        blocks.append(Paragraph(rules.rstrip("\n")))
    if line is not None:
        blocks += line.blocks
        extras["line"] = line.to_dict()
    if rules is not None:
        extras["rules"] = rules
    return ModelSummary(tree, extras, blocks=blocks)


def _importance_grid(tree: Tree) -> Grid:
    gain = measures.gains_by_predictor(tree)
    rows = [
        [tree.predictors[j].name, percent(gain[j] / gain.sum() if gain[j] else 0), rounded(gain[j])]
        for j in np.argsort(-gain, kind="stable")
    ]
    return Grid(["predictor", "importance", f"fall in {tree.loss.total_name}"], rows, "lrr")
