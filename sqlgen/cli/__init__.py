"""The command line. Each command is the `command` of one `*_command` module, imported when it is run."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

import click

from sqlgen import __version__
from sqlgen.cli.guards import refuse_overwriting_inputs, refuse_stray_urls
from sqlgen.errors import CheckError, SqlgenError, did_you_mean, in_shell

#: The commands by job, each with its summary. Listing them here keeps `--help` from importing them all.
JOBS = {
    "Bring a model in": {
        "import": "Make a spec from a fit, a table, pasted output, PMML or SQL.",
        "probe": "Write rows whose scores will reveal a black box's model.",
        "recover": "Work out a black box's model from its scores.",
    },
    "Put it to work": {
        "sql": "Write scoring SQL for a warehouse.",
        "dbt": "Write a dbt model, with its tests.",
        "score": "Score a file without SQL.",
        "dialects": "List the SQL dialects, and how each is tested.",
    },
    "Prove and monitor it": {
        "check": "Run the SQL, and compare it with an independent scorer.",
        "audit": "Hold the model against real rows, in a file or a warehouse.",
    },
    "Show it to people": {
        "show": "Print the model as an equation.",
        "diff": "Say what changed between two specs, and the impact on real rows.",
        "report": "Write a page or a rating manual for a reviewer.",
    },
    "Make rows from it": {
        "synth": "Write realistic rows, with scores and outcomes.",
        "grid": "Write every combination of levels and values, scored.",
        "replicate": "Write rows on which another system refits the same model.",
    },
}
EXIT_CODES = {
    0: "It worked.",
    1: "It ran, and the answer is no: a check failed, a limit was passed, or two specs differ.",
    2: "The input or the options cannot be used, or an import has a question. Nothing was written.",
    130: "It was interrupted. No unfinished file is left.",
    141: "Whatever was reading the output stopped early, as `head` does.",
}
COMMANDS = [name for summaries in JOBS.values() for name in summaries]


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        gc.disable()  # imports make no garbage, and collecting during them is a third of start-up
        command: click.Command = copy(import_module(f"sqlgen.cli.{cmd_name}_command").command)
        gc.freeze()
        gc.enable()
        command.callback = partial(_guarded, command.callback)
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not ctx.resilient_parsing and (hint := did_you_mean(args[0], COMMANDS)):
            ctx.fail(f"No such command {args[0]!r}.{hint}")
        return super().resolve_command(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        from click.shell_completion import CompletionItem

        named = (item for summaries in JOBS.values() for item in summaries.items() if item[0].startswith(incomplete))
        commands = [CompletionItem(name, help=summary) for name, summary in named]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for job, summaries in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in summaries.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            refuse_stray_urls(args)
        except SqlgenError as error:
            _stop(str(error), 2)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        """Print notes on standard error, and turn errors into a message and an exit code."""
        notes = logging.getLogger("sqlgen")
        printer = _NotePrinter()
        notes.addHandler(printer)
        notes.setLevel(logging.INFO)
        interface = in_shell.set(True)
        try:
            return super().invoke(ctx)
        except CheckError as error:
            _stop(str(error), 1)
        except SqlgenError as error:
            _stop(str(error), 2)
        except BrokenPipeError:
            # The reader left, as `head` does. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)
        except OSError as error:
            _stop(f"{error.filename or 'cannot write the result'}: {error.strerror or error}.", 2)
        except MemoryError:
            _stop("this needs more memory than the machine allows. Use fewer rows, or a larger machine.", 2)
        except KeyboardInterrupt:
            _stop("interrupted.", 130)
        finally:
            in_shell.reset(interface)
            notes.removeHandler(printer)


class _NotePrinter(logging.Handler):
    """It looks standard error up each time, because a progress bar takes that over to keep notes above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            click.echo(self.format(record), err=True)


def _guarded(run: Callable[..., object] | None, /, **parameters: object) -> object:
    refuse_overwriting_inputs(click.get_current_context())
    return run and run(**parameters)


def _stop(message: str, exit_code: int) -> NoReturn:
    click.echo(f"Error: {message}", err=True)
    sys.exit(exit_code)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__)
def cli() -> None:
    """Move a linear or generalised linear model into a SQL warehouse, and prove that it arrived intact.

    \b
    Example:
      sqlgen import coefficients.csv --link logit --data sample.csv -o model.yaml
      sqlgen check model.yaml --dialect postgres
      sqlgen sql model.yaml --dialect postgres --table customers
    """


def main() -> None:
    gc.set_threshold(200_000)  # a large spec is many small objects, none of them garbage
    # A terminated command unwinds like an interrupted one, which removes its unfinished file.
    for name in ("SIGTERM", "SIGHUP", "SIGQUIT"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:  # nohup ignores one
            signal.signal(getattr(signal, name), signal.default_int_handler)
    # Python has None for a stream that the caller closed.
    sys.stdin = sys.stdin or Path(os.devnull).open()  # noqa: SIM115
    if sys.stdout is None:
        _stop("standard output is closed. Redirect it, to /dev/null if you do not want it.", 2)
    cli(prog_name="sqlgen")
