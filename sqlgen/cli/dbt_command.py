from typing import Any, get_args

import click

from sqlgen.cli.options import (
    PATH,
    comma_separated,
    dialect_option,
    file_option,
    keep_option,
    outputs_options,
    was_typed,
)
from sqlgen.dbt_project import to_dbt, update_dbt
from sqlgen.dbt_project.options import Materialization
from sqlgen.dbt_project.seeds import SMALLEST_SEED
from sqlgen.errors import InputError
from sqlgen.spec import read_spec


@click.command("dbt")
@click.argument("model", type=PATH, required=False)
@click.option("--all", "every", is_flag=True, help="Regenerate every model that sqlgen wrote in the project.")
@dialect_option("The project's warehouse; `sqlgen dialects` lists them.")
@click.option("--ref", metavar="NAME", help="The dbt model or seed to score.")
@click.option("--source", metavar="SRC.TABLE", help="The dbt source to score.")
@file_option("--project", metavar="DIR", default=".", help="The folder with dbt_project.yml (default: this one).")
@click.option("--name", help="Of the dbt model (default: the spec's name).")
@keep_option
@click.option(
    "--materialized",
    type=click.Choice(get_args(Materialization), case_sensitive=False),
    help="Default: as the project says, or table if the SQL is too long for a view.",
)
@click.option(
    "--unique-key", metavar="A,B", callback=comma_separated, help="What identifies a row of an incremental model."
)
@click.option("--macro/--no-macro", help="Put the SQL in a macro that scores any relation.")
@click.option(
    "--seeds/--no-seeds", help=f"Make every joined lookup a seed, or none (default: from {SMALLEST_SEED} rows)."
)
@click.option("--reset", is_flag=True, help="Forget the options that this model was last written with.")
@click.option("--force", is_flag=True, help="Overwrite files that were edited, or that sqlgen did not write.")
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if the files are stale.")
@outputs_options
def command(model: str | None, every: bool, project: str, force: bool, check: bool, **options: Any) -> None:
    """Write a dbt model and its tests into a project.

    Options are remembered, so after a refit it is enough to name the spec, or to give --all.
    With --check, it exits with 1 if the files are stale.

    \b
    Examples:
      sqlgen dbt examples/gentoo_by_sex.yaml --dialect duckdb --ref penguins --project examples/dbt_project
      sqlgen dbt --all --check --project examples/dbt_project
    """
    given = {name: value for name, value in options.items() if was_typed(name)}
    if every and (model or given):
        raise InputError("--all uses each model's own spec and options. To change one, name its spec without --all.")
    if every:
        update_dbt(project, force=force, check=check)
    elif model:
        to_dbt(read_spec(model), project=project, spec_file=model, force=force, check=check, **given)
    else:
        raise InputError("name a spec, as in `sqlgen dbt model.yaml`, or give --all.")
