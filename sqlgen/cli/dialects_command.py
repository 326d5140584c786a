from textwrap import dedent

import click

from sqlgen.cli.options import (
    output_option,
)
from sqlgen.engines import local_engine_name
from sqlgen.files import write_text
from sqlgen.sql.dialect import dialect_names, load_dialect
from sqlgen.views import Table, as_text


@click.command("dialects")
@output_option
def command(output: str | None) -> None:
    """List the dialects, and the engine that really runs each.

    Where only DuckDB does, prove a model on the warehouse itself with `sqlgen check --emit`.

    \b
    Example:
      sqlgen dialects
    """
    header = ("Dialect", "Warehouse", "In sqlgen's tests", "`sqlgen check` here", "--as function")
    rows = []
    for dialect in map(load_dialect, dialect_names()):
        tested = f"run on {dialect.tested_on}" if dialect.tested_on else "only parsed, and run through DuckDB"
        has_functions = "yes" if dialect.statements.function else "no"
        rows.append((dialect.name, dialect.title, tested, local_engine_name(dialect.name), has_functions))
    write_text(dedent(as_text([Table(header, rows)])), output)
