"""plainleaf predict"""

import json
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from plainleaf.atomic import refuse_overwrite
from plainleaf.checks.support.audit_summary import AuditSummary
from plainleaf.cli import common
from plainleaf.cli.file_options import Reader, reading_options
from plainleaf.data.files.batches import FileTable
from plainleaf.data.files.writing import free_names, writer_for
from plainleaf.phrases import counted, listed
from plainleaf.prediction import exposure_of


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@click.option("--output", "-o", metavar="FILE", help="A .csv, .tsv, .json, .parquet or .xlsx file.")
@click.option("--rates", is_flag=True, help="Predict per unit of exposure.")
@click.option("--strict", is_flag=True, help="Exit 1 if any row raises an alarm or is unknown.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON: the rows, or with -o a summary.")
@common.rules_data_options
@reading_options
def predict(
    model_path: str,
    data: str,
    output: str | None,
    rates: bool,
    strict: bool,
    as_json: bool,
    rules_data: str | None,
    target: str | None,
    read: Reader,
) -> None:
    """Score DATA, of any size, with MODEL: a saved model or a rules file.

    The output has DATA's rows and columns, then prediction, leaf, support, reason, line, lower and
    upper. It goes to standard output as CSV unless -o names a file.

    \b
    plainleaf predict model.json new_cars.csv -o scored.csv
    plainleaf predict model.json policies.parquet -o scored.parquet --strict
    """
    output = None if output == "-" else output
    refuse_overwrite([output], data, model_path, rules_data)
    model = common.open_model(model_path, read(rules_data) if rules_data else None, target)
    summary = AuditSummary(model.tree)
    notices: list[str] = []
    remarks: dict[str, str] = {}

    with _tidy_on_termination(), writer_for(output, as_json) as writer, _progress() as advance:
        for batch in read.batches(data):
            audit = model.audit(batch, rates=rates)
            summary.add(audit, exposure=exposure_of(model.tree, batch, rates))
            renamed = free_names(audit.columns, batch.names)
            writer.add(batch, audit.rename(renamed))
            notices += batch.notices
            remarks = batch.remarks | remarks
            advance(batch)
        notices += [*remarks.values(), *writer.finish()]

    if renamed:
        notices.append(
            f"The data has {listed(list(renamed))} already, so ours "
            f"{'is' if len(renamed) == 1 else 'are'} named {listed(list(renamed.values()))}."
        )
    written = [f"Wrote {counted(summary.rows, 'row')} to {output}."] if output else []
    for line in (*(f"Note: {notice}" for notice in notices), *summary.lines(), *written):
        click.echo(line, err=True)
    if as_json and output:
        click.echo(json.dumps(summary.to_dict() | {"output": output, "notices": notices}, indent=2))
    if strict and not summary.passes_strict:
        sys.exit(1)


@contextmanager
def _progress() -> Iterator[Callable[[FileTable], None]]:
    """A bar on standard error, for a file of more than one batch."""
    bar: Any = None

    def advance(batch: FileTable) -> None:
        nonlocal bar
        if bar is None and batch.is_last:
            return
        if bar is None:
            from tqdm import tqdm

            bar = tqdm(desc="Scoring", unit=" rows", unit_scale=True, leave=False, mininterval=0.5)
        if batch.share_read:
            bar.total = round((batch.first_row + len(batch)) / batch.share_read)
        bar.update(len(batch))

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()


@contextmanager
def _tidy_on_termination() -> Iterator[None]:
    """Unwind on `kill` as on Ctrl-C, so that no scratch file stays behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
