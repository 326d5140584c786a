"""A library's categories as levels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sqlgen.errors import InputError, listing
from sqlgen.model import Level
from sqlgen.spec.values import unwrapped

_REMEDY = "Convert the column with .astype(str), or for bands write pd.cut(x, [...]) in a formula, and refit."


def plain(value: Any) -> Level | None:
    """A numpy or pandas scalar as a plain one. None stands for NaN and pandas' NA too."""
    if type(value) is str:
        return value
    if not isinstance(value, np.datetime64 | np.timedelta64):  # which would come out as counts of nanoseconds
        value = unwrapped(value)
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    if not isinstance(value, Level):
        raise InputError(f"the level {value!r} is not text, a number or a boolean. {_REMEDY}")
    return value


def plain_levels(labels: Sequence[Any]) -> list[Level]:
    levels = [level for level in map(plain, labels) if level is not None]
    kinds = set(map(type, levels))
    if len(levels) < len(labels) or not (kinds <= {int, float} or len(kinds) == 1):
        raise InputError(f"the levels {listing(labels, 3)} are not all text, all numbers or all booleans. {_REMEDY}")
    return levels
