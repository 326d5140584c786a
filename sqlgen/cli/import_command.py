from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sqlgen.cli.assignments import assignments, cells
from sqlgen.cli.options import (
    PATH,
    Command,
    comma_separated,
    data_options,
    dialect_option,
    file_option,
    output_option,
)
from sqlgen.errors import InputError
from sqlgen.files import write_text
from sqlgen.model import Spec
from sqlgen.readers.core.levels import typed_levels
from sqlgen.readers.loading import import_spec
from sqlgen.spec import read_spec, save
from sqlgen.spec.values import number
from sqlgen.tabular import progress


def _numbers(context: click.Context, option: click.Parameter, text: str | None) -> list[float]:
    return [number(cell, option.opts[0]) for cell in comma_separated(context, option, text) or ()]


def _number(_context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    return None if text is None else number(text, option.opts[0])


def _assigning(*names: str, metavar: str, help: str) -> Callable[[Command], Command]:
    return click.option(*names, metavar=metavar, multiple=True, callback=assignments, help=help)


def _trimmed_cells(text: str) -> list[str]:
    """Spaces are part of a level only inside double quotes."""
    return [cell if f'"{cell}"' in text else cell.strip() for cell in cells(text)]


@click.command("import")
@click.argument("sources", type=PATH, metavar="SOURCE...", nargs=-1)
@output_option
@file_option("--data", metavar="SAMPLE", help="Rows that show the columns' names, types, levels and ranges.")
@click.option(
    "--expect",
    metavar="COLUMN",
    help="The sample's column of SOURCE's own predictions. They answer open questions and restore lost digits.",
)
@click.option("--link", help="identity, logit, log, probit, ... Needed unless SOURCE states it.")
@click.option("--family", help="gaussian, binomial, poisson, ... (default: the link's usual one).")
@click.option("--offset", metavar="EXPR", help="Such as 'log(exposure)', or none, if SOURCE cannot show it.")
@click.option("--intercept", metavar="VALUE", callback=_number, help="On the link's scale, if SOURCE has none; or 0.")
@click.option("--base-rate", metavar="VALUE", callback=_number, help="What the ratios multiply, if SOURCE omits it.")
@_assigning("--levels", metavar="INPUT=A,B", help="All of an input's levels, in order.")
@_assigning("--contrasts", metavar="INPUT=CODING", help="sum, helmert or treatment.")
@_assigning("--term", "terms", metavar="NAME=TERM", help="What a name in SOURCE means.")
@_assigning("--closed", metavar="INPUT=END", help="left or right: the end that each band holds, as of 0-10 and 10-20.")
@click.option(
    "--odds-ratios/--no-odds-ratios", default=None, help="The values are odds ratios or relativities, not their logs."
)
@click.option(
    "--standardized/--no-standardized", default=None, help="Standardise the inputs by the table's means and scales."
)
@click.option("--respell/--no-respell", default=None, help="Spell a level as the sample does, where they nearly agree.")
@click.option("--rounded", is_flag=True, help="Take the printed digits, though they are too few for the score.")
@click.option("--other-rows", is_flag=True, help="The sample is not the training data, though it looks like it.")
@data_options
@click.option("--column", metavar="NAME", help="The model to take from a SOURCE that holds several.")
@click.option("--drop", metavar="A,B", multiple=True, help="Columns or sheets of SOURCE to leave out.")
@click.option("--draws", is_flag=True, help="Each SOURCE has a row for each posterior draw.")
@click.option("--names", metavar="A,B", callback=comma_separated, help="Inputs of a model fitted on a bare matrix.")
@click.option("--penalty", metavar="LAMBDA", help="For glmnet: a number, lambda.min or lambda.1se.")
@click.option("--covariance/--no-covariance", default=None, help="Keep it, for intervals (default: if it is small).")
@click.option("--times", metavar="A,B", callback=_numbers, help="For a survival model: when to give the risk.")
@dialect_option("The dialect of a SOURCE that is SQL.")
@_assigning("--type", "types", metavar="COLUMN=TYPE", help="For SQL with no --data: integer, number, boolean or text.")
@file_option("--feature-info", help="For BigQuery ML: ML.FEATURE_INFO, whose means replace NULLs.")
@click.option("--classes", metavar="A,B", help="The two classes; the prediction is the probability of B.")
@click.option("--threshold", type=float, help="Add predicted_class: B where the prediction is above this.")
@click.option("--name", help="The model's name (default: the file's).")
@file_option(
    "--inputs-from",
    metavar="SPEC",
    help="Carry over its hand-set `inputs` (default: those of the file that -o replaces), or none.",
)
@click.option("--print-r-exporter", is_flag=True, help="Print the R script that exports a fit as JSON, and stop.")
def command(
    sources: tuple[str, ...], output: str | None, inputs_from: str | None, print_r_exporter: bool, **options: Any
) -> None:
    """Turn a model, as you have it, into a spec.

    SOURCE is a coefficient or rating table (CSV, Excel, JSON), printed output, an R fit (.rds, .RData), PMML,
    scoring SQL or posterior draws; - is standard input. The spec is YAML, or JSON if FILE ends in .json.

    Exits with 2 and lists its questions if SOURCE leaves open something that the score needs. Exits with 1, and
    writes nothing, if the spec does not give the source's own predictions.

    \b
    Examples:
      sqlgen import examples/penguins/gentoo/summary.txt
      sqlgen import examples/penguins/gentoo_by_sex/coefficients.csv --link logit \\
          --data examples/penguins/penguins.csv -o model.yaml
    """
    if print_r_exporter:
        from sqlgen.readers.r import exporter_script

        write_text(exporter_script(), output)
        return
    if not sources or (len(sources) > 1 and not options["draws"]):
        raise InputError(
            "give one SOURCE, or - for standard input. Only --draws takes several, one for each chain; BigQuery ML's "
            "ML.FEATURE_INFO goes after --feature-info."
        )
    options["levels"] = {name: _trimmed_cells(text) for name, text in options["levels"].items()}
    options["classes"] = options["classes"] and typed_levels(_trimmed_cells(options["classes"]))
    options["drop"] = [name for text in options["drop"] for name in _trimmed_cells(text) if name]
    if inputs_from is None:
        earlier, replacing = _spec_in(output), output
    else:
        earlier, replacing = None if inputs_from == "none" else read_spec(inputs_from), None
    with progress("Importing", hidden="-" in (*sources, options["data"])):  # it may be pasted into this terminal
        spec = import_spec(list(sources) if options["draws"] else sources[0], options, earlier, replacing)
    save(spec, output or "-")


def _spec_in(output: str | None) -> Spec | None:
    """The spec that is about to be replaced, if it has `inputs` to lose."""
    if output is None or output == "-" or not Path(output).is_file():
        return None
    if b"inputs" not in Path(output).read_bytes().replace(b"\0", b"").lower():  # in UTF-16 too
        return None
    try:
        return read_spec(output)
    except InputError as error:
        raise InputError(
            f"{error} That file would be replaced, and its `inputs` lost. Mend it, or give --inputs-from none."
        ) from None
