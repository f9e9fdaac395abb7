"""plainleaf export"""

from pathlib import Path

import click
from click.core import ParameterSource

from plainleaf.atomic import write_text
from plainleaf.cli import common
from plainleaf.cli.file_options import reading_options
from plainleaf.data.files.batches import PolarsTable
from plainleaf.data.files.writing import writer_for
from plainleaf.errors import PlainleafError
from plainleaf.model import Model
from plainleaf.model_file.storage import model_json
from plainleaf.wording.document import as_json as json_text

_FORMS = {
    ".sql": "sql",
    ".xlsx": "excel",
    ".rules": "rules",
    ".txt": "rules",
    ".csv": "csv",
    ".json": "json",
}
_APPLIES_TO = {"dialect": ["sql"], "table": ["sql"], "prefix": ["sql"], "rates": ["sql", "excel"]}


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.option(
    "--to",
    "form",
    type=click.Choice(["sql", "excel", "rules", "csv", "json"]),
    help="A query, a workbook, the rules, the leaf table or the model. By default, as -o ends.",
)
@click.option("--output", "-o", metavar="FILE", help="Write here, not to standard output.")
@click.option(
    "--dialect",
    default="duckdb",
    show_default=True,
    metavar="NAME",
    help="SQL: duckdb, sqlite, postgres or spark.",
)
@click.option(
    "--table",
    default="t",
    show_default=True,
    metavar="NAME",
    help="SQL: the table or view to score, such as sales.cars.",
)
@click.option("--prefix", default="", metavar="TEXT", help="SQL: put before the added names.")
@click.option(
    "--rates", is_flag=True, help="SQL, Excel: predict rates, without the exposure column."
)
@common.json_option
@common.rules_data_options
@reading_options
def export(
    model_path: str,
    form: str | None,
    output: str | None,
    as_json: bool,
    rules_data: str | None,
    target: str | None,
    read: common.Reader,
    dialect: str,
    table: str,
    prefix: str,
    rates: bool,
) -> None:
    """Write MODEL, a saved model or a rules file, in another form.

    The query returns the table's columns, then prediction, leaf and support. The workbook gives
    the same three for rows that are typed into it, and --data fills its first rows.

    \b
    plainleaf export model.json --to sql --dialect postgres --table sales.cars
    plainleaf export model.json -o tariff.xlsx --data quotes.csv
    plainleaf export model.json -o leaves.csv
    """
    form = form or _FORMS.get(Path(output or "").suffix.lower()) or ("json" if as_json else None)
    if form is None:
        raise PlainleafError("Say what to write: --to sql, excel, rules, csv or json.")
    source_of = click.get_current_context().get_parameter_source
    for name, forms in _APPLIES_TO.items():
        if form not in forms and source_of(name) is not ParameterSource.DEFAULT:
            raise PlainleafError(f"--{name} applies only to --to {' or '.join(forms)}.")
    common.refuse_overwrite([output], model_path, rules_data)
    data = read(rules_data) if rules_data else None
    model = common.open_model(model_path, data, target)
    if form == "excel":
        from plainleaf.excel import write_workbook

        if not output or as_json:
            raise PlainleafError("A workbook cannot be printed. Use -o NAME.xlsx, without --json.")
        write_workbook(model.tree, output, data, rates)
    elif form == "csv":
        _write_leaves(model, output, as_json)
    elif form == "json":
        _write(model_json(model.tree), output)
    else:
        if form == "sql":
            text = model.to_sql(dialect, table, prefix=prefix, rates=rates)
        else:
            text = model.rules()
        _write(json_text({form: text}) + "\n" if as_json else text, output)
    if output:
        click.echo(f"Wrote {output}.", err=True)


def _write_leaves(model: Model, output: str | None, as_json: bool) -> None:
    leaves = model.leaves()
    with writer_for(output, as_json) as writer:
        writer.add(PolarsTable(leaves.select("leaf")), leaves.drop("leaf"))
        for notice in writer.finish():
            click.echo(f"Note: {notice}", err=True)


def _write(text: str, output: str | None) -> None:
    if output:
        write_text(output, text)
    else:  # as bytes, which click passes on untouched
        click.echo(text.encode(), nl=False)
