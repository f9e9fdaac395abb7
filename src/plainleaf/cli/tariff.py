"""plainleaf tariff"""

import click

from plainleaf import api
from plainleaf.atomic import refuse_overwrite
from plainleaf.cli import common
from plainleaf.cli.show import model_data
from plainleaf.summary.printed import model_blocks
from plainleaf.wording import document


@click.command()
@click.argument("frequency")
@click.argument("severity")
@click.option("--output", "-o", metavar="FILE", help="Save the tariff here, as JSON.")
@click.option(
    "--target",
    "-t",
    metavar="NAME",
    help="The column of each policy's total cost. By default, the severity's target.",
)
@click.option(
    "--power",
    default=1.5,
    show_default=True,
    help="The Tweedie power by which the tariff is scored. It changes no price.",
)
@common.json_option
def tariff(
    frequency: str,
    severity: str,
    output: str | None,
    target: str | None,
    power: float,
    as_json: bool,
) -> None:
    """Multiply a model of claim FREQUENCY by a model of claim SEVERITY, and print the tariff.

    The tariff predicts each policy's cost. Every other command takes it like any model.

    \b
    plainleaf tariff frequency.json severity.json -o tariff.json
    """
    refuse_overwrite([output], frequency, severity)
    models = common.open_model(frequency), common.open_model(severity)
    model = api.tariff(*models, target=target, power=power)
    if output:
        model.save(output)
        click.echo(f"Saved the tariff to {output}.", err=True)
    if as_json:
        click.echo(document.as_json(model_data(model)))
    else:  # the notices have gone to standard error already
        click.echo(document.as_text(model_blocks(model.tree.with_provenance(notices=()))))
