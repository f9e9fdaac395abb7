"""plainleaf show"""

from typing import Any

import click

from plainleaf.cli import common
from plainleaf.cli.file_options import reading_options
from plainleaf.errors import PlainleafError
from plainleaf.model import Model
from plainleaf.summary import measures, printed
from plainleaf.wording import document


def model_data(model: Model) -> dict[str, Any]:
    """The model's figures for programs. What a typed tree lacks is None."""
    tree = model.tree
    data = {
        "target": tree.roles.target,
        "loss": tree.loss.name,
        "predictors": [{"name": p.name, "kind": p.kind.value} for p in tree.predictors],
        "n_leaves": model.n_leaves,
        "rss": measures.leaf_rss(tree).sum(),
        "deviance": measures.leaf_deviances(tree).sum(),
        "notices": model.notices,
        "ties": printed.tie_sentences(tree),
        "leaves": model.leaves().to_dicts(),
    }
    try:
        pruning, importance = model.pruning_table().to_dicts(), model.importance().to_dicts()
    except PlainleafError:
        return data | {"pruning": None, "importance": None}
    return data | {"pruning": pruning, "importance": importance}


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.option("--pruning", is_flag=True, help="The pruning table, and why this size.")
@click.option("--importance", is_flag=True, help="Each predictor's importance.")
@click.option("--rules", is_flag=True, help="The rules, one a leaf.")
@click.option("--line", is_flag=True, help="The comparison line.")
@common.json_option
@common.rules_data_options
@reading_options
def show(
    model_path: str,
    pruning: bool,
    importance: bool,
    rules: bool,
    line: bool,
    as_json: bool,
    rules_data: str | None,
    target: str | None,
    read: common.Reader,
) -> None:
    """Print MODEL, a saved model or a rules file: its tree, or else the parts asked for."""
    model = common.open_model(model_path, read(rules_data) if rules_data else None, target)
    if as_json:
        extra = {"line": model.line().to_dict()} if line else {}
        extra |= {"rules": model.rules()} if rules else {}
        click.echo(document.as_json(model_data(model) | extra))
        return
    tree, blocks = model.tree, list[document.Block]()
    if pruning:
        blocks += [printed.pruning_grid(tree), document.Paragraph(printed.size_sentence(tree))]
    if importance:
        blocks.append(printed.importance_grid(tree))
    if rules:
        blocks.append(document.Paragraph(model.rules().rstrip("\n")))
    if line:
        blocks += model.line().blocks
    click.echo(document.as_text(blocks or printed.model_blocks(tree)))
