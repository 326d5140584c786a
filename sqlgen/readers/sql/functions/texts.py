"""Functions of text: edits of a column, and the ways to spell a literal."""

import math
import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import partial

from sqlglot import exp

from sqlgen.errors import InputError
from sqlgen.readers.core.symbolic.operations import constant
from sqlgen.readers.core.symbolic.spellings import as_text, number_of
from sqlgen.readers.sql.functions.calls import MANY, Call, Rows, rows
from sqlgen.readers.sql.values import Typed, Value, as_exact

_GLOB = str.maketrans({"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"})


def text(value: str) -> Typed:
    return Typed(constant(value), "text")


def _fixed_text(call: Call, value: Value) -> str:
    return str(call.fixed(Typed(as_text(call.plain(value).node))))


def joined(call: Call, parts: Sequence[Value]) -> Value:
    suffix = "".join(_fixed_text(call, part) for part in parts[1:])
    return call.edited(parts[0], lambda each: each + suffix, suffix)


def _edit(function: Callable[..., str | float | None], kinds: str, call: Call) -> Value:
    """`kinds` has a letter for each further argument: t for text, n for a count or position."""
    settings = [call.fixed(call.value(part)) for part in call.parts[1:]]
    for setting, kind in zip(settings, kinds, strict=False):
        if isinstance(setting, str) != (kind == "t") or (kind == "n" and setting < 1):
            raise InputError(
                f"{call.shown} is read only with text, and numbers from 1 up. Compute it as a column first."
            )
    return call.edited(call.value(0), lambda each: function(each, *settings))


def _trim(call: Call) -> Value:
    side = {"LEADING": str.lstrip, "TRAILING": str.rstrip}.get(str(call.node.args.get("position")), str.strip)
    if call.dialect == "mysql" and any(len(part.name) > 1 for part in call.parts[1:]):  # a word, not a set of letters
        raise InputError("MySQL's TRIM is read only with one character. Compute it as a column first.")
    return _edit(lambda each, characters=" ": side(each, characters), "t", call)


def _replace(call: Call) -> Value:
    if call.dialect == "tsql" and call.parts[1].name.lower() != call.parts[1].name.upper():
        raise InputError("SQL Server's REPLACE may ignore letter case. Compute it as a column first.")
    return _edit(str.replace, "tt", call)


def _substring(each: str, start: float, length: float = math.inf) -> str:
    return each[int(start) - 1 :][: int(min(length, len(each)))]


def _part(each: str, separator: str, position: float) -> str:
    return next(iter(each.split(separator or None)[int(position) - 1 :]), "")


def _like(call: Call) -> Typed:
    ignores_case = call.node.key == "ilike" or call.reader.habits.ignores_case or call.dialect == "sqlite"
    folded: Callable[[str], str] = str.lower if ignores_case else str

    def matches(each: str, pattern: str) -> float:
        if "\\" in pattern or ("[" in pattern and call.dialect == "tsql"):
            raise InputError("LIKE is read only with the wildcards % and _. Compute it as a column first.")
        return float(fnmatchcase(folded(each), folded(pattern).translate(_GLOB)) != bool(call.node.args.get("negate")))

    return Typed(call.plain(_edit(matches, "t", call)).node)


def _collated(call: Call) -> Value:
    value, collation = call.value(0), call.parts[1].name
    if re.search(r"(?i)nocase|(?:^|[_-])[ca]i(?:$|[_-])|insensitive|lcase", collation):
        raise InputError(f"a spec matches text exactly, and the collation {collation} does not. Use LOWER() instead.")
    return as_exact(value)


def _from_hex(call: Call) -> Typed:
    digits = call.node.name if isinstance(call.node, exp.HexString) else _fixed_text(call, call.value(0))
    try:
        return text(bytes.fromhex(digits).decode("utf-16-le" if call.dialect == "tsql" else "utf-8"))
    except ValueError:
        raise InputError("these bytes are not text. Write them as a number or a quoted literal.") from None


def _with_separator(call: Call, separator: Value, items: Sequence[Value]) -> Typed:
    return text(_fixed_text(call, separator).join(_fixed_text(call, item) for item in items))


def _split(call: Call) -> list[Value]:
    whole, separator = (_fixed_text(call, each) for each in call.scalars)
    if call.node.key == "regexpsplit" and re.escape(separator) != separator:
        raise InputError("SPLIT is read only with a plain separator.")
    return list(map(text, whole.split(separator) if separator else whole))


ROWS: Rows = {
    "upper": (1, 1, partial(_edit, str.upper, "")),
    "lower": (1, 1, partial(_edit, str.lower, "")),
    "trim": (1, 2, _trim),
    "substring": (2, 3, partial(_edit, _substring, "nn")),
    "left": (2, 2, partial(_edit, lambda each, count: each[: int(count)], "n")),
    "right": (2, 2, partial(_edit, lambda each, count: each[max(len(each) - int(count), 0) :], "n")),
    "replace": (3, 3, _replace),
    "splitpart": (3, 3, partial(_edit, _part, "tn")),
    **rows("like ilike", 2, 2, _like),
    "dpipe": (2, 2, lambda call: joined(call, [call.value(0), call.value(1)])),
    "collate": (2, 2, _collated),
    **rows("hexstring unhex fromhex", 0, 1, _from_hex),
    **rows("decode fromvarbyte", 1, 3, lambda call: call.value(0)),
    "introducer": (1, 2, lambda call: call.value(-1)),
    "chr": (1, 1, lambda call: text(chr(int(number_of(_fixed_text(call, call.value(0)))) % 0x110000))),
    **rows("split regexpsplit", 2, 2, _split),
    "concatws": (2, MANY, lambda call: _with_separator(call, call.scalars[0], call.scalars[1:])),
    "arraytostring": (2, 2, lambda call: _with_separator(call, call.value(1), call.array(0))),
}
