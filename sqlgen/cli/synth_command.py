import sys
from collections.abc import Iterator
from typing import Any

import click
import pyarrow as pa

from sqlgen.cli.options import (
    data_options,
    file_option,
    model_argument,
    outputs_options,
)
from sqlgen.cli.rows_output import Destination, rows_options, write_rows
from sqlgen.model import Spec
from sqlgen.synthetic import synth_batches
from sqlgen.synthetic.samples import read_sample
from sqlgen.tabular import progress


@click.command("synth")
@model_argument
@click.option("--rows", default=1000, show_default=True, help="How many rows to draw.")
@file_option("--like", metavar="SAMPLE", help="Follow this file's distributions and correlations.")
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same rows.")
@click.option("--outcome", default="y", show_default=True, metavar="NAME", help="The simulated column's name.")
@data_options
@rows_options
@outputs_options
def command(
    model: Spec,
    rows: int,
    like: str | None,
    decimal: str | None,
    sheet: str | None,
    destination: Destination,
    **options: Any,
) -> None:
    """Make up rows, with their scores and a simulated outcome.

    The outcome is drawn from the model's family. In a calculation with several models, --model says whose.

    \b
    Example:
      sqlgen synth examples/gentoo.yaml --rows 500 --like examples/penguins/penguins.csv --format csv
    """
    sample = None if like is None else read_sample(model, like, decimal, sheet)

    def batches() -> Iterator[pa.Table]:
        done = 0
        for batch in synth_batches(model, rows, like=sample, **options):
            yield batch
            done += len(batch)
            show_progress(done / rows)

    on_screen = destination.output in (None, "-") and sys.stdout.isatty()  # a bar would overwrite the rows
    with progress("Drawing rows", hidden=on_screen) as show_progress:
        write_rows(batches(), destination)
