from pathlib import Path
from typing import Any

import click

from sqlgen.cli.options import (
    PATH,
    data_options,
    file_option,
    output_option,
    url_option,
    was_typed,
)
from sqlgen.cli.probe_command import probe_options
from sqlgen.recovery import recover
from sqlgen.recovery.routes import DEFAULT_BUDGET
from sqlgen.spec import save
from sqlgen.tabular import progress, read_table


@click.command("recover")
@click.argument("source", type=PATH, metavar="[SCORED]", required=False)
@click.option("--target", metavar="COLUMN", help="The column of the black box's answers.")
@click.option("--approximate", is_flag=True, help="Write the closest model even if it is not exact.")
@file_option("--plot", help="Draw the fit and its errors in a .png, .svg or .pdf file.")
@click.option("--name", help="The model's name (default: that of the output file).")
@output_option
@click.option("--sql", metavar="TEXT", help="In place of SCORED: an expression or query to ask, in DuckDB or at --url.")
@url_option
@click.option("--table", default="probes", show_default=True, help="The table that the query reads.")
@click.option("--budget", type=int, help=f"How many rows to ask --sql about (default: {DEFAULT_BUDGET:,} or more).")
@probe_options
@data_options
def command(output: str | None, name: str | None, decimal: str | None, sheet: str | None, **options: Any) -> None:
    """Find the model inside a black box from its answers.

    SCORED holds inputs and answers: the rows of `sqlgen probe` once they are scored, or any log. Rows kept out of
    the fit decide the verdict. If it is only approximate, the exit code is 1 and nothing is written.
    If you have the whole text of the SQL, `sqlgen import` reads it, and is the better route.

    \b
    Examples:
      sqlgen recover scored.csv --target score -o model.yaml
      sqlgen recover --sql "1 / (1 + exp(3 - 0.05 * age))" --input age=18:90
    """
    name = name or ("recovered" if output in (None, "-") else Path(output or "").stem)
    if not options["sql"] and not was_typed("url"):
        options["url"] = None
    for key in ("source", "like"):
        if options[key] is not None:
            options[key] = read_table(options[key], decimal=decimal, sheet=sheet)
    with progress("Fitting", hidden=bool(options["sql"])):  # asking shows its own
        model = recover(name=name, **options)
    save(model, output or "-")
