from typing import Any, get_args

import click

from sqlgen.cli.options import (
    dialect_option,
    keep_option,
    model_argument,
    output_option,
    outputs_options,
)
from sqlgen.cli.script_output import write_script
from sqlgen.model import Spec
from sqlgen.sql.statements import Form, to_sql


@click.command("sql")
@model_argument
@dialect_option("The warehouse; `sqlgen dialects` lists them.", required=True)
@click.option("--table", help="The table to score, such as analytics.customers.")
@click.option(
    "--as",
    "form",
    type=click.Choice(get_args(Form), case_sensitive=False),
    default="select",
    help="What to write (default: select).",
)
@click.option("--name", help="Of the view or table (default: MODEL_scored), or function (default: MODEL).")
@click.option("--replace", is_flag=True, help="Overwrite a view, table or function of that name.")
@keep_option
@click.option("--select", metavar="OUTPUT", help="What an expression or function gives (default: prediction).")
@click.option("--coefficient-tables", metavar="PREFIX", help="Create large lookups as tables, named from PREFIX.")
@outputs_options
@output_option
def command(model: Spec, output: str | None, **options: Any) -> None:
    """Write scoring SQL.

    \b
    Example:
      sqlgen sql examples/gentoo.yaml --dialect bigquery --table my-project.birds.penguins
    """
    write_script([to_sql(model, **options).removesuffix("\n") + "\n"], output)
