"""plainleaf report"""

import click

from plainleaf.cli import common
from plainleaf.cli.file_options import reading_options
from plainleaf.wording.document import as_json as json_text


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("training", metavar="[DATA]", required=False)
@click.option("--output", "-o", default="report.html", metavar="FILE", show_default=True)
@click.option("--data", metavar="FILE", help="The training rows; the same as giving DATA.")
@click.option("--new-data", metavar="FILE", help="Rows to set against the training data.")
@click.option("--target", metavar="NAME", help="The response, to measure a rules file on DATA.")
@common.json_option
@reading_options
def report(
    model_path: str,
    training: str | None,
    output: str,
    data: str | None,
    new_data: str | None,
    target: str | None,
    as_json: bool,
    read: common.Reader,
) -> None:
    """Write one HTML page about MODEL that works offline, prints well and holds no rows.

    MODEL alone is enough. DATA, the training rows, adds them to the figures in bins, and measures
    the interactions.

    \b
    plainleaf report model.json -o report.html
    plainleaf report model.json cars.csv --new-data this_year.csv -o report.html
    """
    if training and data:
        raise click.UsageError("Give the training rows once: as DATA, or with --data.")
    data = data or training
    common.refuse_overwrite([output], model_path, data, new_data)
    table = read(data) if data else None
    model = common.open_model(model_path, table, target)
    model.report(output, table, read(new_data) if new_data else None)
    click.echo(f"Wrote the report to {output}.", err=True)
    if as_json:
        click.echo(json_text({"output": output}))
