"""Cutting R and Python calls apart as text, since only some of their arguments can be parsed."""

import re
from collections.abc import Iterator
from itertools import pairwise

from sqlgen.errors import InputError
from sqlgen.model.parsing import as_fitted
from sqlgen.model.syntax import NAME, Apply, Name, Syntax, parse_syntax

#: The codings that can be read, by their names in R, patsy and formulaic.
CODINGS = {"treatment": "treatment", "sas": "treatment", "sum": "sum", "helmert": "helmert", "poly": "poly"}

_CALL_START = re.compile(rf"(?:\w+::)?{NAME}\(")
_QUOTED_OR_MARK = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|[()\[\],+]""")


def _marks(text: str, start: int = 0) -> Iterator[tuple[re.Match[str], int]]:
    """Each bracket, comma and plus outside quotes, with the depth that it leaves."""
    depth = 0
    for token in _QUOTED_OR_MARK.finditer(text, start):
        depth += (token[0] in "([") - (token[0] in ")]")
        yield token, depth


def call_end(text: str, start: int = 0) -> int | None:
    """Where the call that begins at `start` ends; None if there is none, or it never closes."""
    if not (opening := _CALL_START.match(text, start)):
        return None
    return next((token.end() for token, depth in _marks(text, opening.end() - 1) if not depth), None)


def calls_in(text: str) -> Iterator[str]:
    return (text[found.start() : end] for found in _CALL_START.finditer(text) if (end := call_end(text, found.start())))


def split_outside_calls(text: str, mark: str) -> list[str]:
    cuts = [token.start() for token, depth in _marks(text) if token[0] == mark and not depth]
    return [text[start + 1 : end].strip() for start, end in pairwise([-1, *cuts, len(text)])]


def split_call(text: str) -> tuple[str, dict[str, str]]:
    """The function's name, and the text of each argument by its name or, from "1", its position.

    An argument such as `data` may be any R at all, so only those that matter are then parsed.
    """
    function, _, inside = text.partition("(")
    arguments = {}
    for position, piece in enumerate(filter(None, split_outside_calls(inside.removesuffix(")"), ",")), 1):
        named = re.match(r"(?:`([^`]+)`|([\w.]+))\s*=(?!=)\s*", piece)
        arguments[named[1] or named[2] if named else str(position)] = piece[named.end() :] if named else piece
    return function.rpartition("::")[2].strip("\"' "), arguments


def fitted_syntax(text: str) -> Syntax:
    for function, arguments in map(split_call, calls_in(text)) if "round(" in text else ():
        if function == "round" and [*arguments.values()][1:] not in ([], ["0"]):
            raise InputError(
                "R and Python round to decimals differently, and a name does not show whose this is. Import the fit "
                "itself, or compute the rounded value as a column."
            )
    return as_fitted(parse_syntax(text))


def coding_of(tree: Syntax) -> str | None:
    """The coding that `contr.sum`, `"contr.sum"` or `Sum()` names."""
    name = tree.function if isinstance(tree, Apply) else tree.text if isinstance(tree, Name) else str(tree)
    return CODINGS.get(name.lower().removeprefix("contr."))
