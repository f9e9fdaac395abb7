"""plainleaf report"""

import click

from plainleaf.atomic import refuse_overwrite
from plainleaf.cli import common
from plainleaf.cli.file_options import reading_options


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("training", metavar="[DATA]", required=False)
@click.option("--output", "-o", default="report.html", metavar="FILE", show_default=True)
@click.option("--data", metavar="FILE", help="The training rows; the same as giving DATA.")
@click.option("--new-data", metavar="FILE", help="Rows that the model has not seen, to test it on.")
@click.option(
    "--against",
    multiple=True,
    metavar="NAME",
    help="A column of the new data that holds another model's predictions, to score as a rival.",
)
@click.option(
    "--by",
    multiple=True,
    metavar="NAME",
    help="A column of the new data by which to set actual against expected.",
)
@click.option("--previous", metavar="MODEL", help="Also say what changed since this older model.")
@click.option("--target", "-t", metavar="NAME", help="For a rules file: the target column of DATA.")
@common.json_option
@reading_options
def report(
    model_path: str,
    training: str | None,
    output: str,
    data: str | None,
    new_data: str | None,
    against: tuple[str, ...],
    by: tuple[str, ...],
    previous: str | None,
    target: str | None,
    as_json: bool,
    read: common.Reader,
) -> None:
    """Write one HTML page about MODEL that works offline, prints well and holds no rows.

    The page opens with a list of checks. MODEL alone is enough, but most checks need DATA (the
    rows that the model was fitted on) or --new-data (rows that it has not seen).

    \b
    plainleaf report model.json -o report.html
    plainleaf report model.json cars.csv --new-data this_year.csv -o report.html
    """
    if training and data:
        raise click.UsageError("Give the training rows once: as DATA, or with --data.")
    data = data or training
    refuse_overwrite([output], model_path, data, new_data, previous)
    table = read(data) if data else None
    model = common.open_model(model_path, table, target)
    new_rows = read(new_data) if new_data else None
    old = common.open_model(previous) if previous else None
    written = model.report(output, table, new_rows, against=against, by=by, previous=old)
    click.echo(str(written), err=True)
    if as_json:
        click.echo(written.to_json())
