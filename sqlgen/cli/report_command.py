import sys
from typing import Any

import click

from sqlgen.cli.options import (
    data_options,
    dialect_option,
    file_option,
    model_argument,
    spec_at,
)
from sqlgen.model import Spec
from sqlgen.review.reporting import report


@click.command("report")
@model_argument
@file_option("-o", "--output", required=True, help="A .html page, or the rating manual as .xlsx.")
@file_option("--data", help="Add these rows' exposure under each chart.")
@click.option("--actual", metavar="COLUMN", help="Add actual against expected, calibration and lift.")
@click.option("--weight", metavar="COLUMN", help="Each row's exposure (default: 1).")
@file_option("--against", metavar="OLD", callback=spec_at, help="Add the changes from this older spec.")
@click.option("--select", metavar="OUTPUT", help="The score to hold against the data (default: prediction).")
@dialect_option("Of the SQL that the page shows and checks (default: duckdb).", default="duckdb")
@click.option("--table", default="source_rows", help="The table that this SQL scores.")
@data_options
def command(model: Spec, output: str, **options: Any) -> None:
    """Write a page or a rating manual for a reviewer.

    Exits with 1 if the SQL fails its check; the page then says so.

    \b
    Example:
      sqlgen report examples/claims.yaml -o manual.html
    """
    result = report(model, output, **options)
    if not result.check.passed:
        click.echo(result.check, err=True)
        sys.exit(1)
