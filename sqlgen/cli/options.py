"""Arguments and options that several commands share."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar, get_args
from urllib.parse import unquote

import click
from click.core import ParameterSource

from sqlgen.cli.assignments import assignments
from sqlgen.cli.guards import READ_FILES
from sqlgen.errors import InputError, option
from sqlgen.files import WORKBOOK_SUFFIXES, write_text
from sqlgen.model import Spec
from sqlgen.model.outputs import Adverse, Interval
from sqlgen.spec import read_spec
from sqlgen.views import Format, Viewed

Command = TypeVar("Command", bound=Callable[..., Any])

#: The shell completes these as paths. sqlgen's own messages say what is wrong with one.
PATH = click.Path(readable=False)

_FORMATS: dict[str, Format] = {".json": "json", ".md": "markdown"}


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorated(command: Command) -> Command:
        for each in reversed(options):
            command = each(command)
        return command

    return decorated


def was_typed(name: str) -> bool:
    """Whether the option is on the command line, and neither a default nor from the environment."""
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def refuse_with_emit(names: Iterable[str]) -> None:
    if typed := next(filter(was_typed, names), None):
        raise InputError(f"--emit prints a query, and runs nothing. Leave out {option(typed)}.")


def write_view(result: Viewed, format: Format | None, output: str | None) -> None:
    write_text(result.view(format or _FORMATS.get(Path(output or "").suffix.lower(), "text")), output)


def comma_separated(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def spec_at(context: click.Context, _parameter: click.Parameter, path: str | None) -> Spec | None:
    if path is None or context.resilient_parsing:  # as while the shell completes a word
        return None
    return read_spec(path, context.meta.setdefault(READ_FILES, []))


def _text_file(_context: click.Context, _option: click.Parameter, path: str | None) -> str | None:
    if path and (suffix := Path(path).suffix.lower()) in (".parquet", ".gz", *WORKBOOK_SUFFIXES):
        raise InputError(f"{path}: this command writes text, such as plain CSV or SQL. Give a name without {suffix}.")
    return path


def _database(context: click.Context, _option: click.Parameter, url: str | None) -> str | None:
    """A database that is a file is one more input, which no output may replace."""
    if path := (url or "").partition(":///")[2].partition("?")[0].removeprefix("file:"):
        context.meta.setdefault(READ_FILES, []).extend([path, unquote(path)])
    return url or None


def _dialects_from(_context: click.Context, _option: click.Parameter, start: str) -> list[str]:
    from sqlgen.sql.dialect import dialect_names

    return [name for name in dialect_names() if name.startswith(start)]


def dialect_option(help: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option("--dialect", help=help, shell_complete=_dialects_from, **settings)


def file_option(*names: str, help: str, metavar: str = "FILE", **settings: Any) -> Callable[[Command], Command]:
    return click.option(*names, type=PATH, metavar=metavar, help=help, **settings)


def model_name_option(help: str) -> Callable[[Command], Command]:
    return click.option("--model", "model_name", metavar="NAME", help=help)


model_argument = click.argument("model", type=PATH, callback=spec_at)
output_option = file_option("-o", "--output", callback=_text_file, help="Write here, not to standard output.")
format_option = click.option(
    "--format",
    type=click.Choice(get_args(Format), case_sensitive=False),
    help="Markdown suits a pull request (default: text, unless -o ends in .md or .json).",
)
keep_option = click.option(
    "--keep", metavar="A,B", callback=comma_separated, help="Source columns to return (default: all)."
)
# A scheduler gives it through the environment, so that no process list shows its password.
url_option = click.option(
    "--url",
    metavar="URL",
    envvar="SQLGEN_URL",
    show_envvar=True,
    callback=_database,
    help="The database to run on, as a SQLAlchemy URL such as postgresql://user@host/database. It is only read.",
)
#: For a command that reads a table of data.
data_options = together(
    click.option("--decimal", type=click.Choice([".", ","]), help="The data's decimal mark, if in doubt."),
    click.option("--sheet", help="The sheet to read, in a workbook with several."),
)


def _baseline_row(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str] | None:
    """A comma starts another input only if an equals sign follows, so that a level may hold commas."""
    return assignments(context, option, (pair for text in texts for pair in re.split(",(?=[^,=]+=)", text))) or None


#: One for each field of `Outputs`; the command takes them as `**outputs`.
outputs_options = together(
    click.option("--prefix", default="", help="Put this before each output's name."),
    click.option(
        "--interval",
        type=click.Choice(get_args(Interval), case_sensitive=False),
        help="Add the linear predictor's standard error, and bounds on the prediction.",
    ),
    click.option("--level", type=float, help="Of an interval, from draws or --interval (default: 0.95)."),
    click.option("--per-draw", is_flag=True, help="Return a row for each posterior draw, not their summary."),
    click.option("--thin", type=int, metavar="N", help="Use every Nth posterior draw."),
    click.option("--contributions", is_flag=True, help="Add what each term adds to the linear predictor."),
    click.option("--reasons", type=int, metavar="N", help="Name the N terms that contribute most, up or down."),
    click.option(
        "--adverse",
        type=click.Choice(get_args(Adverse), case_sensitive=False),
        help="Give as reasons only the inputs that push the prediction this way.",
    ),
    click.option(
        "--baseline",
        metavar="INPUT=VALUE",
        multiple=True,
        callback=_baseline_row,
        help="The row that contributions and reasons are measured from (default: every term at 0).",
    ),
    click.option("--why-null", is_flag=True, help="Add null_reason, which names the input and the cause."),
    model_name_option("In a calculation, the model that intervals, contributions and reasons describe."),
)
