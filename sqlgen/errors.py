"""The errors a user can meet. Each message gives the place, the value and the remedy."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice

#: Set while a command runs, so that messages spell options as the shell takes them.
in_shell = ContextVar("in_shell", default=False)

#: The keywords that the shell does not simply spell with hyphens.
_FLAGS = {
    "form": "--as",
    "inputs": "--input",
    "model_name": "--model",
    "terms": "--term",
    "trainer": "--for",
    "types": "--type",
}

# One slash will do, because a path that is made of a URL loses the other.
_PASSWORD = re.compile(
    r"(?<=:/)(/?[^\s:/@]*:)(?![0-9]+/\w*\?)\S+(?=@)|([?&;](?:password|passwd|pwd|\w*token|\w*secret)=)[^\s&;]+", re.I
)


def without_passwords(text: str) -> str:
    return _PASSWORD.sub(r"\1\2***", text)


class SqlgenError(Exception):
    """Root of every error that sqlgen raises on purpose."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))


class InputError(SqlgenError, ValueError):
    """A spec, file or option cannot be used as given. The command line exits with 2."""


class CheckError(SqlgenError):
    """A result missed its tolerance, so nothing was written. The command line exits with 1."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` before the message of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def option(keyword: str, value: object = None) -> str:
    """An option as its reader would type it: `--levels dose=1,2` in the shell, `levels={'dose': [1, 2]}` in Python.

    Call this as the message is made, not on import.
    """
    if not in_shell.get():
        return f"{keyword}={'' if value is None else repr(value)}"
    flag = _FLAGS.get(keyword) or "--" + keyword.replace("_", "-")
    if value is None or value is True:
        return flag
    if value is False:
        return flag.replace("--", "--no-")
    words = [f"{k}={_joined(v)}" for k, v in value.items()] if isinstance(value, Mapping) else [_joined(value)]
    return " ".join(f"{flag} {shlex.quote(word)}" for word in words)


def spelled(options: Mapping[str, object]) -> str:
    """Several options, each as `option` gives it."""
    return (" " if in_shell.get() else ", ").join(option(keyword, value) for keyword, value in options.items())


def _joined(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that names the nearest choice; empty if none is near."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in islice(choices, 5000)}
    nearest = get_close_matches(word.casefold()[:200], by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def listing(values: Iterable[object], most: int = 12) -> str:
    """The first few values, for a message."""
    shown = [repr(value) for value in islice(values, most + 1)]
    return ", ".join([*shown[:most], "..."] if len(shown) > most else shown)
