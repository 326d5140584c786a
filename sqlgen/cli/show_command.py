import click

from sqlgen.cli.options import (
    model_argument,
    model_name_option,
    output_option,
)
from sqlgen.files import write_text
from sqlgen.model import Spec
from sqlgen.spec import show


@click.command("show")
@model_argument
@model_name_option("Show only this one of a calculation's models.")
@output_option
def command(model: Spec, model_name: str | None, output: str | None) -> None:
    """Describe a model: equation, inputs, levels and policies.

    \b
    Example:
      sqlgen show examples/gentoo_by_sex.yaml
    """
    write_text(show(model, model_name), output)
