"""How the commands that make rows write them: as CSV, or as a script that loads them into a warehouse."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click
import pyarrow as pa

from sqlgen.cli.options import (
    dialect_option,
    output_option,
)
from sqlgen.cli.script_output import write_script
from sqlgen.errors import InputError
from sqlgen.files import open_output
from sqlgen.sql.dialect import load_dialect
from sqlgen.sql.inserts import insert_script
from sqlgen.tabular import write_csv


@dataclass(frozen=True)
class Destination:
    format: str  # "csv" or "sql"
    dialect: str | None = None
    table: str | None = None
    replace: bool = False
    output: str | None = None

    def __post_init__(self) -> None:
        """Refuse before any rows are made."""
        if self.format == "sql" and not (self.dialect and self.table):
            missing = "--table" if self.dialect else "--dialect"
            raise InputError(f"{missing} is missing. A script needs both, as in --dialect postgres --table rows.")
        if self.format == "csv" and self.replace:
            raise InputError("--replace has no meaning for CSV. Leave it out, or give --dialect and --table.")
        if self.dialect and self.table:
            load_dialect(self.dialect).table(self.table)


def rows_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say where rows go. The command takes them as one keyword, `destination`."""

    @dialect_option("Write CREATE TABLE and INSERTs for this warehouse (default: CSV).")
    @click.option("--table", help="The table that the script creates.")
    @click.option(
        "--format",
        "form",
        type=click.Choice(["csv", "sql"], case_sensitive=False),
        help="Default: sql if --dialect is given, else csv.",
    )
    @click.option("--replace", is_flag=True, help="Let the script overwrite a table of that name.")
    @output_option
    @wraps(command)
    def with_destination(
        dialect: str | None, table: str | None, form: str | None, replace: bool, output: str | None, **others: Any
    ) -> None:
        form = form or ("sql" if dialect or table or (output or "").lower().endswith(".sql") else "csv")
        command(destination=Destination(form, dialect, table, replace, output), **others)

    return with_destination


def write_rows(tables: Iterable[pa.Table], destination: Destination) -> None:
    if destination.format == "csv":
        with open_output(destination.output) as stream:
            write_csv(tables, stream)
    else:
        dialect, table = destination.dialect or "", destination.table or ""
        script = insert_script(tables, dialect=dialect, table=table, replace=destination.replace)
        write_script(script, destination.output)
