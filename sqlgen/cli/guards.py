"""Mistakes that any command line can hold, refused before the command runs."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import click

from sqlgen.errors import InputError, without_passwords
from sqlgen.files import refuse_overwriting

#: The context's `meta` holds under this key the specs and databases that are read, whose paths no option keeps.
READ_FILES = "sqlgen.read_files"
_WRITTEN = ("output", "plot")
_MAY_BE_REPLACED = ("inputs_from",)


def refuse_stray_urls(arguments: Sequence[str]) -> None:
    """Anywhere else, a password would be echoed in a message or written into SQL."""
    for before, argument in zip(["", *arguments], arguments, strict=False):
        if "://" in argument and without_passwords(argument) != argument and "--url" not in (before, argument[:5]):
            raise InputError(f"{argument} is a connection URL, which goes after --url, in a command that has one.")


def refuse_overwriting_inputs(context: click.Context) -> None:
    for name in _WRITTEN:
        if output := context.params.get(name):
            refuse_overwriting(output, _read_files(context, name))


def _named_by(sources: Sequence[str]) -> list[str]:
    """The files that `import` will read because a calculation names them."""
    from sqlgen.spec import read_spec

    opened: list[Path] = []
    for source in sources:
        if Path(source).suffix.lower() in (".yaml", ".yml", ".json") and Path(source).is_file():
            with suppress(InputError):
                read_spec(source, opened)
    return list(map(str, opened))


def _read_files(context: click.Context, written: str) -> Iterator[str | int]:
    yield from map(str, context.meta.get(READ_FILES, ()))
    yield from _named_by(context.params.get("sources", ()))
    for name, given in context.params.items():
        for value in given if isinstance(given, tuple | list) else [given]:
            if isinstance(value, str) and name not in (written, *_MAY_BE_REPLACED):
                yield value
    with suppress(OSError, ValueError):  # a test's stream has no descriptor
        yield sys.stdin.fileno()
