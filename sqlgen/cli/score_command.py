from typing import Any

import click

from sqlgen.cli.options import (
    PATH,
    data_options,
    keep_option,
    model_argument,
    output_option,
    outputs_options,
)
from sqlgen.model import Spec
from sqlgen.scoring import score_file


@click.command("score")
@model_argument
@click.argument("data", type=PATH)
@output_option
@keep_option
@outputs_options
@data_options
def command(model: Spec, data: str, output: str | None, **options: Any) -> None:
    """Score a file without SQL.

    It writes the file's columns and the outputs as CSV. DATA is CSV, TSV, Parquet or an Excel workbook,
    or - for standard input.

    \b
    Example:
      sqlgen score examples/gentoo_by_sex.yaml examples/penguins/penguins.csv --keep species,sex
    """
    score_file(model, data, output, **options)
