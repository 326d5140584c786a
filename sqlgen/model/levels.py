"""Levels: how a label becomes a value of a column's type, and the levels that only a policy reaches."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Literal

from sqlgen.numerals import NUMBER, with_plain_minus

Level = str | bool | int | float
ColumnType = Literal["number", "integer", "boolean", "text", "date"]

#: A date is held as R holds it: a number of days since 1970.
PYTHON_TYPES: dict[ColumnType, type] = {"number": float, "integer": int, "boolean": bool, "text": str, "date": float}
MISSING, UNSEEN = "(missing)", "(unseen)"
BOOLEANS = {"true": True, "false": False}

_EPOCH = date(1970, 1, 1)
_PLAIN_NUMERAL = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")


def level_text(level: Level) -> str:
    """A level as a spec spells it."""
    return str(level).lower() if isinstance(level, bool) else str(level)


def type_of_levels(levels: Iterable[Level]) -> ColumnType:
    kinds = set(map(type, levels))
    if kinds == {int, float}:
        return "number"
    return next((name for name, kind in PYTHON_TYPES.items() if kinds == {kind}), "text")


def level_of(label: str, kind: ColumnType) -> Level | None:
    """The value of this type that `label` spells, if there is one."""
    if kind == "text":
        return label
    if kind == "boolean":
        return (BOOLEANS | {"1": True, "0": False, "1.0": True, "0.0": False}).get(label.lower())
    if kind == "date" and (days := days_of(label)) is not None:
        return days
    if not NUMBER.fullmatch(signed := {"true": "1", "false": "0"}.get(label.lower(), with_plain_minus(label))):
        return None
    if kind != "integer":
        return float(signed)
    if whole := re.fullmatch(r"([-+]?[0-9]{1,19})(\.0*)?", signed):
        return int(whole[1])
    return int(float(signed)) if float(signed).is_integer() and abs(float(signed)) < 2**53 else None


def plain_meanings(labels: Iterable[Level], kind: Literal["number", "boolean"]) -> dict[Level, Level]:
    """What text levels mean in a column of this type: 'True' is true and '4.0' is 4, but '007' is only text.

    A value that two levels spell belongs to neither.
    """
    plain = (str(label) for label in labels if kind == "boolean" or _PLAIN_NUMERAL.fullmatch(str(label)))
    meanings = {label: value for label in plain if (value := level_of(label, kind)) is not None}
    spellings = Counter(meanings.values())
    return {label: value for label, value in meanings.items() if spellings[value] == 1}


def days_of(text: str) -> float | None:
    """The days since 1970 of a date such as 2024-12-31."""
    try:
        return float((date.fromisoformat(text) - _EPOCH).days) if text.count("-") == 2 else None
    except ValueError:
        return None


def date_text(days: float) -> str:
    """As 2024-12-31, or as the number itself where that is no whole day of the calendar."""
    is_day = float(days).is_integer() and (date.min - _EPOCH).days <= days <= (date.max - _EPOCH).days
    return (_EPOCH + timedelta(days)).isoformat() if is_day else repr(float(days))
