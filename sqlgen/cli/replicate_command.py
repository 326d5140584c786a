from typing import Any

import click

from sqlgen.batching import batches
from sqlgen.cli.options import (
    model_argument,
    model_name_option,
    was_typed,
)
from sqlgen.cli.rows_output import Destination, rows_options, write_rows
from sqlgen.cli.script_output import write_script
from sqlgen.errors import InputError
from sqlgen.model import Spec
from sqlgen.synthetic.replica import replicate
from sqlgen.synthetic.replica.trainers import ROUTES, TRAINERS

_BATCH_CELLS = 2**21


def _imply_dialect(context: click.Context, _option: click.Parameter, trainer: str | None) -> str | None:
    if trainer == "bigquery-ml":
        context.default_map = {"dialect": "bigquery"}
    return trainer


@click.command("replicate")
@model_argument
@model_name_option("In a calculation with several models, the one to use.")
@click.option(
    "--for",
    "trainer",
    type=click.Choice(list(TRAINERS), case_sensitive=False),
    is_eager=True,
    callback=_imply_dialect,
    help="Suit the rows to this trainer, and write a script that refits them.",
)
@click.option(
    "--route",
    type=click.Choice(ROUTES, case_sensitive=False),
    help="native: fit the model's own family. exact: fit its linear predictor by least squares, "
    "which is the default for bigquery-ml.",
)
@click.option("--encoded", is_flag=True, help="Give design-matrix columns, not raw inputs.")
@click.option("--unweighted", is_flag=True, help="Repeat rows with whole labels, and give no weights.")
@click.option("--max-rows", type=int, metavar="N", help="The most rows to write (for --unweighted, 10,000 or more).")
@click.option("--tolerance", type=float, help="Largest relative error in a coefficient (1e-6; rounded counts, 0.01).")
@rows_options
def command(model: Spec, trainer: str | None, destination: Destination, **options: Any) -> None:
    """Write rows on which a refit gives the model's coefficients.

    The rows are refitted first. If that misses the tolerance, the exit code is 1 and nothing is written.
    Given --for and also --format or --dialect, the rows are written alone and the code goes to standard error.

    \b
    Examples:
      sqlgen replicate examples/gentoo.yaml --dialect postgres --table replica
      sqlgen replicate examples/claims.yaml --for r -o refit.R
      sqlgen replicate examples/motor/premium.yaml --model damage_severity --format csv
      sqlgen replicate examples/gentoo.yaml --for bigquery-ml --table project.dataset.replica
    """
    if trainer == "bigquery-ml":
        if (destination.dialect or "").lower() != "bigquery":
            raise InputError(f"--dialect {destination.dialect}: BigQuery ML reads BigQuery tables. Leave it out.")
        one_script = destination.format == "sql"
    else:
        one_script = trainer is not None and destination.format == "csv" and not was_typed("form")
    replica = replicate(model, trainer=trainer, **options)
    if one_script:
        write_script([replica.script(table=destination.table, replace=destination.replace)], destination.output)
        return
    code = trainer and replica.script(table=destination.table or "dataset.replica", with_rows=False)
    write_rows(batches(replica.rows, _BATCH_CELLS // replica.rows.num_columns + 1), destination)
    if code:
        click.echo(f"\n{code}", err=True, nl=False)
