"""Single values of a spec, each read as the kind that its place calls for."""

import base64
import math
import re
import struct
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from typing import Any

from sqlgen.errors import InputError, did_you_mean
from sqlgen.model import ColumnType, Level, Vector, level_of, level_text, type_of_levels
from sqlgen.model.levels import BOOLEANS
from sqlgen.numerals import NUMBER, with_plain_minus
from sqlgen.spec.document import Plain

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_NULLS = ("", "~", "null", "Null", "NULL")


def is_null(value: object) -> bool:
    return value is None or (isinstance(value, Plain) and value in _NULLS)


def shown(value: object) -> str:
    if isinstance(value, Mapping | list):
        return "a mapping" if isinstance(value, Mapping) else "a list"
    return "an empty value" if is_null(value) else repr(value)[:80]


def mapping(value: object, place: str) -> Mapping[Any, object]:
    if not isinstance(value, Mapping):
        raise InputError(f"{place}: expected `key: value` lines, but found {shown(value)}.")
    return value


def fields(value: object, place: str, known: Collection[str]) -> dict[str, object]:
    """A mapping with fixed keys, which may be typed in any letter case."""
    found: dict[str, object] = {}
    for key, entry in mapping(value, place).items():
        name = str(key).lower()
        if name not in known:
            raise InputError(f"{place}: unknown key {key!r}.{did_you_mean(name, known)} Use {', '.join(known)}.")
        if name in found:
            raise InputError(f"{place}: {name!r} is a duplicate: it appears twice. Keep one.")
        found[name] = entry
    return found


def sequence(value: object, place: str) -> Sequence[object]:
    if not isinstance(value, list | tuple):
        raise InputError(f"{place}: expected a list such as [a, b], but found {shown(value)}.")
    return value


def text(value: object, place: str) -> str:
    if not isinstance(value, str | int | float) or value == "":
        raise InputError(f"{place}: expected text, but found {shown(value)}.")
    return str(value)


def number(value: object, place: str) -> float:
    if type(value) is float and math.isfinite(value):
        return value
    spelled = with_plain_minus(value).strip() if isinstance(value, str) else ""
    if NUMBER.fullmatch(spelled) and math.isfinite(result := float(spelled)):
        return result
    if type(native := unwrapped(value)) in (int, float) and abs(native) <= sys.float_info.max:
        return float(native)
    comma = "," in spelled or (is_null(value) and place[-1].isdigit())  # YAML splits {a: 0,5} at the comma
    remedy = "Write decimals with a point, and no thousands separator." if comma else "Write one such as -0.25."
    raise InputError(f"{place}: {shown(value)} is not a finite number. {remedy}")


def _natural(value: object) -> Level:
    """What an unquoted scalar looks like, if writing that value back gives the same text."""
    if not isinstance(value, Plain):
        return value if isinstance(value, Level) else str(value)
    if _INTEGER.fullmatch(value):
        return int(value)
    if NUMBER.fullmatch(value) and repr(float(value)) == value:
        return float(value)
    return BOOLEANS.get(value.lower(), str(value))


def unwrapped(value: object) -> Any:
    """A numpy scalar as the Python value that it holds."""
    return value.item() if hasattr(value, "item") else value


def implied_type(levels: Iterable[object]) -> ColumnType:
    found: list[Level] = []
    for each in levels:
        found.append(_natural(unwrapped(each)))
        if isinstance(found[-1], str):
            return "text"
    return type_of_levels(found)


def level(value: object, kind: ColumnType, place: str) -> Level:
    """`value` as a level of this type. What does not fit stays text, for `Input` to accept or refuse."""
    if kind == "text" and isinstance(value, str):  # the two usual cases, of which there may be a million
        return str(value)
    if kind == "integer" and isinstance(value, str) and _INTEGER.fullmatch(value):
        return int(value)
    value = str(value)[:10] if kind == "date" and isinstance(value, date) else unwrapped(value)
    if not isinstance(value, Level):
        raise InputError(f"{place}: a level must be text, a number or a boolean, not {shown(value)}.")
    typed = level_of(level_text(value), kind)
    return level_text(value) if typed is None else typed


def end(value: object, kind: ColumnType, place: str) -> float:
    """One end of a range: a number, a date, or infinite."""
    spelled = with_plain_minus(str(value)).lower()
    if is_null(value):
        raise InputError(f"{place}: an end is empty. For a `valid` range with no limit on one side, write inf or -inf.")
    if re.fullmatch(r"[-+]?\.?inf(inity)?", spelled):
        return float(spelled.replace(".", ""))
    return number(level(value, kind, place) if kind == "date" else value, place)


def packed(vector: Vector) -> str:
    return base64.b64encode(struct.pack(f"<{len(vector)}d", *vector)).decode()


def unpacked(value: object, place: str) -> Vector:
    """A list of numbers, or base64 of little-endian doubles."""
    if isinstance(value, list | tuple):
        return tuple(number(item, place) for item in value)
    try:
        data = base64.b64decode(str(value), validate=True)
        return struct.unpack(f"<{len(data) // 8}d", data)
    except (ValueError, struct.error):
        raise InputError(f"{place}: these packed numbers are damaged. Import the model again.") from None
