"""plainleaf score"""

import click

from plainleaf.cli import common
from plainleaf.cli.file_options import Reader, max_rows_option, reading_options


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@click.option(
    "--against",
    multiple=True,
    metavar="NAMES",
    help="Columns of DATA that hold other models' predictions of the target.",
)
@click.option(
    "--by", multiple=True, metavar="NAMES", help="Set actual against expected by these columns."
)
@click.option("--bins", default=10, show_default=True, help="The most bins for a range of numbers.")
@common.json_option
@common.markdown_option
@common.rules_data_options
@max_rows_option
@reading_options
def score(
    model_path: str,
    data: str,
    against: tuple[str, ...],
    by: tuple[str, ...],
    bins: int,
    as_json: bool,
    markdown: bool,
    rules_data: str | None,
    target: str | None,
    max_rows: int | None,
    read: Reader,
) -> None:
    """Measure how well MODEL predicts DATA, which it should not have been fitted on.

    The tree is compared with its line, a constant and any predictions of your own. Use --target
    if the target has another name than in training.

    \b
    plainleaf score tariff.json held_out.csv --against current_premium --by region
    """
    training = read(rules_data) if rules_data else None
    model = common.open_model(model_path, training, target if rules_data else None)
    source, table = read.any_size(data, max_rows)
    rivals, columns = common.split_names(against, table), common.split_names(by, table)
    common.emit(
        model.score(source, rivals, target=target, by=columns, bins=bins), as_json, markdown
    )
