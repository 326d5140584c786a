"""Bands from their labels: intervals such as `[12.5, inf)`, special codes such as `-9`, and `(missing)`."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from sqlgen.errors import InputError, did_you_mean, listing
from sqlgen.model.expressions import Expr
from sqlgen.model.factors import Bands, Factor
from sqlgen.model.levels import MISSING, level_of
from sqlgen.model.parsing import expression_of, factor_of
from sqlgen.model.syntax import Apply, Syntax
from sqlgen.numerals import UNSIGNED, with_plain_minus

_END = rf"([-+]?(?:{UNSIGNED}|inf))"
_INTERVAL = re.compile(rf"([\[(]){_END},{_END}([\])])")


class Unlabelled(Bands):
    """`cut(x)`, whose labels have yet to give its edges."""


class _Interval(NamedTuple):
    low: float
    high: float
    #: None at an infinite end, where either bracket will do.
    has_low: bool | None
    has_high: bool | None


def typed_factor_of(tree: Syntax) -> Factor:
    """As `factor_of`, but a `cut` may leave its edges out."""
    if isinstance(tree, Apply) and tree.function == "cut" and len(tree.arguments) == 1 and not tree.keywords:
        return unlabelled(expression_of(tree.arguments[0]))
    return factor_of(tree)


def unlabelled(argument: Expr) -> Bands:
    return Unlabelled(argument, (-math.inf, math.inf), "left")


def _meaning(label: object) -> _Interval | float | str:
    """An interval, a special code, or else the text."""
    text = re.sub(r"\s", "", with_plain_minus(str(label)).lower())
    if match := _INTERVAL.fullmatch(text):
        low, high = float(match[2]), float(match[3])
        has_low, has_high = match[1] == "[", match[4] == "]"
        return _Interval(low, high, has_low if math.isfinite(low) else None, has_high if math.isfinite(high) else None)
    code = next((value for kind in ("number", "boolean") if (value := level_of(text, kind)) is not None), None)
    return text if code is None else float(code)


def labelled(bands: Bands, labels: Iterable[object]) -> Bands:
    """`bands` with the special codes and the missing bin that `labels` add, and their edges if it has none."""
    meanings = {_meaning(label): str(label) for label in labels}
    intervals = {meaning: label for meaning, label in meanings.items() if isinstance(meaning, _Interval)}
    if isinstance(bands, Unlabelled):
        bands = _spanning(bands.argument, intervals)
    codes = dict.fromkeys([*bands.specials, *(meaning for meaning in meanings if isinstance(meaning, float))])
    return replace(bands, specials=tuple(codes), missing=bands.missing or MISSING in meanings)


def _spanning(argument: Expr, labels: dict[_Interval, str]) -> Bands:
    if not labels:
        raise InputError('cut() needs its edges, or labels that give them, such as "[0, 18)" in quotes.')
    intervals = sorted(labels, key=lambda interval: interval[:2])
    for below, above in pairwise(intervals):
        if below.high != above.low or below.has_high == above.has_low:
            has_gap = below.high < above.low or (below.high == above.low and not below.has_high)
            raise InputError(
                f"{labels[below]} and {labels[above]} {'leave a gap' if has_gap else 'overlap'}. "
                "Start each band where the last one ends, as in [0, 18) and [18, 65)."
            )
    first, last = intervals[0], intervals[-1]
    is_right = (
        first.has_high if len(intervals) > 1 else first.has_low is False or (first.has_high and not first.has_low)
    )
    edges = (first.low, *(interval.high for interval in intervals))
    return Bands(argument, edges, "right" if is_right else "left", bool(first.has_low if is_right else last.has_high))


def keys_of(bands: Bands, labels: Iterable[object]) -> list[int]:
    """The key that each label names."""
    known = [bands.label(key) for key in range(bands.size)]
    exact = {label: key for key, label in enumerate(known)}
    wanted = list(map(str, labels))
    by_meaning = {} if set(wanted) <= exact.keys() else {_meaning(label): key for label, key in exact.items()}
    keys = [exact[label] if label in exact else by_meaning.get(_meaning(label)) for label in wanted]
    if None in keys:
        label = wanted[keys.index(None)]
        remedy = f'A label is a band such as "[0, 18)", a number, true, false or {MISSING}.'
        if isinstance(_meaning(label), _Interval):
            remedy = "All bands close on the same side."
        raise InputError(f"{label!r} is not one of {listing(known)}.{did_you_mean(label, known)} {remedy}")
    return [key for key in keys if key is not None]
