"""Writing a user's rows again, with some results beside them."""

import click
import polars as pl

from plainleaf.data.files.batches import FileTable
from plainleaf.data.files.writing import free_names, writer_for
from plainleaf.phrases import listed


def write_beside(table: FileTable, added: pl.DataFrame, output: str) -> None:
    added = added.rename(free_names(added.columns, table.names))
    with writer_for(output) as writer:
        writer.add(table, added)
        for notice in writer.finish():
            click.echo(f"Note: {notice}", err=True)
    click.echo(f"Wrote the rows to {output}, with {listed(added.columns)} added.", err=True)
