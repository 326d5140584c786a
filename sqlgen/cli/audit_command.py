import sys
from collections.abc import Callable
from typing import Any

import click

from sqlgen.cli.options import (
    Command,
    data_options,
    dialect_option,
    file_option,
    format_option,
    model_argument,
    output_option,
    refuse_with_emit,
    url_option,
    was_typed,
    write_view,
)
from sqlgen.errors import InputError
from sqlgen.files import write_text
from sqlgen.model import Spec
from sqlgen.review.auditing import audit, emit_audit
from sqlgen.views import Format

_EMIT_OPTIONS = ("dialect", "table", "select", "expect", "tolerance", "actual", "weight", "by_level")


def _limit(name: str, help: str, metavar: str = "SHARE", default: float | None = None) -> Callable[[Command], Command]:
    return click.option(f"--max-{name}", type=float, metavar=metavar, help=help, default=default)


@click.command("audit")
@model_argument
@file_option("--data", help="The rows, in a file.")
@click.option("--table", metavar="NAME", help="The rows, in a table or view of the database at --url.")
@url_option
@dialect_option("The database's SQL, for --emit or where --url does not show it.")
@click.option("--emit", is_flag=True, help="Print the query for --table, to paste into a console.")
@click.option("--select", metavar="OUTPUT", help="The score to describe (default: the prediction, or the last output).")
@click.option("--expect", metavar="COLUMN", help="A stored score, which should equal the model's.")
@click.option("--tolerance", type=float, help="The absolute difference allowed from --expect, if that is rounded.")
@click.option("--actual", metavar="COLUMN", help="The outcome, to compare with the score.")
@click.option("--weight", metavar="COLUMN", help="Each row's weight or exposure.")
@file_option("--against", help="A training sample, to measure drift from.")
@click.option("--by-level", is_flag=True, help="Group the rows by every input: by level, by band, or in tenths.")
@_limit("unscored", "Fail if more of the rows than this, such as 0.01, score NULL.")
@_limit("missing", "Fail if any input is NULL in more of the rows than this.")
@_limit("unseen", "Fail if any input has an unseen level in more of the rows than this.")
@_limit("outside", "Fail if any input is outside its range in more of the rows than this.")
@_limit("differing", "Fail if more of the rows than this differ from --expect (default: 0).", default=0.0)
@_limit("bias", "Fail if actual over expected is further than this from 1.")
@_limit("psi", "Fail if the score or any input has drifted further than this, such as 0.25.", "PSI")
@format_option
@data_options
@output_option
def command(model: Spec, emit: bool, format: Format | None, output: str | None, **options: Any) -> None:
    """Ask whether a model suits the rows of a table or file.

    It counts unscored rows, new levels and values out of range, and can compare the score with a stored one,
    with outcomes and with a training sample. Exits with 1 if a limit is passed, or if no row has a score.

    \b
    Example:
      sqlgen audit examples/gentoo.yaml --data examples/penguins/penguins.csv --max-unscored 0.01
    """
    if emit:
        refuse_with_emit(name for name in ("format", *options) if name not in _EMIT_OPTIONS)
        if not options["dialect"] or not options["table"]:
            raise InputError("--emit writes the query for one table of one database. Give both --table and --dialect.")
        write_text(emit_audit(model, **{name: options[name] for name in _EMIT_OPTIONS}), output)
        return
    if options["data"] is not None and not was_typed("url"):
        options["url"] = None
    found = audit(model, **options)
    write_view(found, format, output)
    sys.exit(0 if found.passed else 1)
