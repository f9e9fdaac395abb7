"""plainleaf prune"""

import click

from plainleaf.cli import common
from plainleaf.cli.file_options import reading_options


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.option("--alpha", type=float, metavar="A", help="Keep the lowest RSS + A x leaves.")
@click.option("--cp", type=float, metavar="C", help="As in rpart: alpha is C x the root's RSS.")
@click.option("--leaves", type=int, metavar="N", help="Keep the best subtree with N leaves.")
@click.option("--output", "-o", metavar="FILE", help="Save the pruned model here, as JSON.")
@common.json_option
@common.markdown_option
@common.rules_data_options
@reading_options
def prune(
    model_path: str,
    alpha: float | None,
    cp: float | None,
    leaves: int | None,
    output: str | None,
    as_json: bool,
    markdown: bool,
    rules_data: str | None,
    target: str | None,
    read: common.Reader,
) -> None:
    """Cut back MODEL, which is a saved model or a rules file, and print the smaller tree.

    Give one of --alpha, --cp and --leaves. To see the arithmetic, use
    `plainleaf worked MODEL --part pruning --alpha A`.

    \b
    plainleaf prune rules.txt --data rows.csv -t y --alpha 100
    plainleaf prune model.json --leaves 5 -o smaller.json
    """
    common.refuse_overwrite([output], model_path, rules_data)
    model = common.open_model(model_path, read(rules_data) if rules_data else None, target)
    smaller = model.prune(alpha=alpha, cp=cp, leaves=leaves)
    if smaller.n_leaves == model.n_leaves:
        click.echo("Nothing was pruned: the whole tree is the best.", err=True)
    if output:
        smaller.save(output)
        click.echo(f"Saved the model to {output}.", err=True)
    common.emit(smaller.summary(), as_json, markdown)
