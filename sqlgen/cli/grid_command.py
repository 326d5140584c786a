from typing import Any

import click

from sqlgen.cli.assignments import named_values
from sqlgen.cli.options import (
    data_options,
    file_option,
    model_argument,
    outputs_options,
)
from sqlgen.cli.rows_output import Destination, rows_options, write_rows
from sqlgen.model import Spec
from sqlgen.synthetic import grid
from sqlgen.synthetic.samples import read_sample


@click.command("grid")
@model_argument
@click.option(
    "--at",
    metavar="NAME=A,B,C",
    multiple=True,
    callback=named_values,
    help="An input's values. START:STOP:STEP is a sequence, and (missing) is NULL. "
    "A categorical input that is left out takes all its levels.",
)
@file_option("--like", metavar="SAMPLE", help="Hold the numeric inputs left out at their means in this file.")
@data_options
@rows_options
@outputs_options
def command(
    model: Spec, like: str | None, decimal: str | None, sheet: str | None, destination: Destination, **options: Any
) -> None:
    """Score every combination of the given values.

    \b
    Example:
      sqlgen grid examples/gentoo.yaml --at bill_length_mm=40,44,48 --at body_mass_g=4200 --format csv
    """
    sample = None if like is None else read_sample(model, like, decimal, sheet)
    write_rows([grid(model, like=sample, **options)], destination)
