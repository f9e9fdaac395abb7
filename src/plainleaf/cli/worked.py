"""plainleaf worked"""

import click

from plainleaf.cli import common
from plainleaf.cli.file_options import reading_options
from plainleaf.errors import PlainleafError


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data_path", metavar="[DATA]", required=False)
@click.option("--data", "data_option", metavar="FILE", help="The same as DATA.")
@click.option("--target", metavar="NAME", help="The response, if the model does not name it.")
@click.option(
    "--node", type=int, metavar="N", help="List the candidate cuts here, not at the root."
)
@click.option("--constant", type=float, metavar="A", help="A value to set against each mean.")
@common.json_option
@common.markdown_option
@reading_options
def worked(
    model_path: str,
    data_path: str | None,
    data_option: str | None,
    target: str | None,
    node: int | None,
    constant: float | None,
    as_json: bool,
    markdown: bool,
    read: common.Reader,
) -> None:
    """Write out the arithmetic behind MODEL, a saved model or a rules file.

    DATA is the training rows. Without it, the working starts from the responses that the rules
    list, or from the sums that a saved model keeps.

    \b
    plainleaf worked rules.txt rows.csv --target y
    plainleaf worked model.json rows.csv --node 2 --markdown
    """
    if data_path and data_option:
        raise PlainleafError("Give the data once: as DATA, or with --data.")
    path = data_path or data_option
    data = read(path) if path else None
    model = common.open_model(model_path, data, target)
    common.emit(model.worked(data, target, node=node, constant=constant), as_json, markdown)
