import sys
from typing import Any

import click

from sqlgen.checking import check, emit_check
from sqlgen.cli.options import (
    data_options,
    dialect_option,
    file_option,
    model_argument,
    output_option,
    outputs_options,
    refuse_with_emit,
    url_option,
)
from sqlgen.cli.script_output import write_script
from sqlgen.files import write_text
from sqlgen.model import Spec
from sqlgen.tabular import progress

_RUN_OPTIONS = ("data", "expect", "tolerance", "url", "decimal", "sheet")


@click.command("check")
@model_argument
@dialect_option("The SQL to check (default: duckdb, or that of the database at --url).")
@file_option("--data", help="Rows to check on (default: generated ones that reach every edge).")
@click.option("--expect", metavar="[OUTPUT=]COLUMN", multiple=True, help="The original fit's predictions, in the data.")
@click.option("--tolerance", type=float, help="The absolute difference allowed from --expect, if that is rounded.")
@url_option
@click.option("--emit", is_flag=True, help="Print the check as one query to paste into a console.")
@data_options
@outputs_options
@output_option
def command(model: Spec, dialect: str | None, emit: bool, output: str | None, **options: Any) -> None:
    """Run the SQL, and prove that it gives the right scores.

    Exits with 1 if any score differs, or if no row had one.

    \b
    Example:
      sqlgen check examples/gentoo.yaml --data examples/penguins/gentoo/scored.csv --expect expected
    """
    if emit:
        refuse_with_emit(name for name in _RUN_OPTIONS if options[name] is not None)
        outputs = {name: value for name, value in options.items() if name not in _RUN_OPTIONS}
        with progress("Writing the check"):
            query = emit_check(model, dialect or "duckdb", **outputs)
        write_script([query], output)
        return
    report = check(model, dialect, **options)
    write_text(f"{report}\n", output)
    sys.exit(0 if report.passed else 1)
