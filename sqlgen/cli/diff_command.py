import sys
from typing import Any

import click

from sqlgen.cli.options import (
    PATH,
    data_options,
    file_option,
    format_option,
    output_option,
    spec_at,
    write_view,
)
from sqlgen.model import Spec
from sqlgen.review.diffing import diff
from sqlgen.views import Format


@click.command("diff")
@click.argument("old", type=PATH, callback=spec_at)
@click.argument("new", type=PATH, callback=spec_at)
@file_option("--data", help="Add the impact on these rows.")
@click.option("--weight", metavar="COLUMN", help="Weight the impact by this column, such as exposure.")
@click.option("--select", metavar="OUTPUT", help="The score whose impact is measured (default: prediction).")
@data_options
@format_option
@output_option
def command(old: Spec, new: Spec, format: Format | None, output: str | None, **options: Any) -> None:
    """Say what changed in meaning between two specs.

    A new reference level, order of terms or spelling is no change. Exits with 1 unless the two score every row alike.

    \b
    Example:
      sqlgen diff examples/gentoo.yaml examples/gentoo_by_sex.yaml --data examples/penguins/penguins.csv
    """
    result = diff(old, new, **options)
    write_view(result, format, output)
    sys.exit(0 if result.alike else 1)
