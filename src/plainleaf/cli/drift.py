"""plainleaf drift"""

import click

from plainleaf.cli import common
from plainleaf.cli.file_options import Reader, max_rows_option, reading_options


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@common.json_option
@common.markdown_option
@common.rules_data_options
@max_rows_option
@reading_options
def drift(
    model_path: str,
    data: str,
    as_json: bool,
    markdown: bool,
    rules_data: str | None,
    target: str | None,
    max_rows: int | None,
    read: Reader,
) -> None:
    """Set actual against expected for each leaf of MODEL, on new DATA that has the response.

    Leaves that are off by more than noise are marked, and the share of DATA that lies outside the
    training data is given. Use --target if the response has another name than in training.

    \b
    plainleaf drift frequency.json this_year.csv
    """
    training = read(rules_data) if rules_data else None
    model = common.open_model(model_path, training, target if rules_data else None)
    source, _ = read.any_size(data, max_rows)
    common.emit(model.drift(source, target), as_json, markdown)
