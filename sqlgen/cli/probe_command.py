from typing import Any

import click

from sqlgen.cli.assignments import named_values
from sqlgen.cli.options import (
    comma_separated,
    data_options,
    file_option,
    together,
)
from sqlgen.cli.rows_output import Destination, rows_options, write_rows
from sqlgen.recovery import probe
from sqlgen.tabular import read_table

#: They say which rows a black box is asked about.
probe_options = together(
    file_option("--like", metavar="SAMPLE", help="A file whose columns are the black box's inputs."),
    click.option(
        "--input",
        "inputs",
        metavar="NAME=VALUES",
        multiple=True,
        callback=named_values,
        help="An input's levels A,B,C, its range LOW:HIGH of numbers or dates, or a sequence START:STOP:STEP.",
    ),
    click.option(
        "--exclude",
        metavar="A,B",
        multiple=True,
        callback=lambda context, option, texts: comma_separated(context, option, ",".join(texts)),
        help="Columns that are not inputs.",
    ),
    click.option("--rows", type=int, help="How many probes (default: about two a coefficient, and 120 or more)."),
    click.option("--correlated", is_flag=True, help="Follow the sample's distributions and correlations."),
    click.option("--seed", default=0, show_default=True, help="The same seed gives the same probes."),
)


@click.command("probe")
@probe_options
@data_options
@rows_options
def command(like: str | None, decimal: str | None, sheet: str | None, destination: Destination, **options: Any) -> None:
    """Write rows to score with a black box.

    `sqlgen recover` then finds its model from the answers.

    \b
    Examples:
      sqlgen probe --like examples/penguins/penguins.csv --exclude species --format csv
      sqlgen probe --input age=18:90 --input region=north,south,west --dialect postgres --table probes
    """
    sample = None if like is None else read_table(like, decimal=decimal, sheet=sheet)
    write_rows([probe(sample, **options)], destination)
