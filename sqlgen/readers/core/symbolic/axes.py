"""The levels or bands that tell a subject's pieces apart.

`results` say what each piece gives, in the order of a switch's branches. Only their equality matters; None is NULL.
An axis comes back with its keys, each under the position of one piece that it stands for.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

from sqlgen.model import MISSING, UNSEEN, Bands, Expr, Input, Level, unique_name
from sqlgen.model.levels import PYTHON_TYPES
from sqlgen.readers.core.symbolic.nodes import Field, Switch, covering

Results = Sequence[Hashable]
Keys = dict[int, Level]


def lists_levels(node: Switch) -> bool:
    """Whether it only tests a column for equality."""
    return isinstance(node.subject, Field) and node.lists_values


def levels_for(source: Input, points: Sequence[Any], results: Results) -> tuple[Input, Keys]:
    """The source's own levels give the order. A policy names a level that scores alike, or else has its own."""
    typed, other = PYTHON_TYPES[source.type], results[0]
    values = [0.0, 1.0] if source.type == "boolean" else [p for p in points if typed is not int or p == int(p)]
    values.sort(key=lambda value: source.positions.get(value, len(source.levels)))
    positions = {typed(value): covering(points, (value, value))[0] for value in values}
    if source.type == "boolean":
        other = None
    listed = {level: at for level, at in positions.items() if results[at] is not None or other is not None}
    keys: Keys = {at: level for level, at in listed.items() if results[at] is not None}
    by_result = {results[at]: level for at, level in reversed(keys.items())}
    levels = dict.fromkeys(listed)

    def policy(position: int, name: str) -> Level:
        if results[position] not in by_result:
            levels[keys.setdefault(position, unique_name(name, levels))] = None
        return by_result.get(results[position], keys.get(position, name))

    unseen = None if other is None else policy(0, UNSEEN)
    if_null = covering(points, None if source.missing is None else (source.missing, source.missing))[0]
    missing = None if results[if_null] is None else policy(if_null, MISSING)
    return replace(source, levels=tuple(levels), missing=missing, unseen=unseen), keys


def bands_for(argument: Expr, points: Sequence[float], results: Results) -> tuple[Bands, Keys]:
    """An edge that sides with neither band, or against most other edges, becomes a special code."""
    live = [gap for gap, result in enumerate(results[:-1:2]) if result is not None] or [0, len(points)]
    first, last = live[0], live[-1]
    inner = [at for at in range(first, last) if results[2 * at] != results[2 * at + 2]]
    lean = sum((results[2 * at + 1] == results[2 * at + 2]) - (results[2 * at + 1] == results[2 * at]) for at in inner)
    # An outer edge that has no score must lie on an open side.
    low_is_out = first > 0 and results[2 * first - 1] is None
    high_is_out = last < len(points) and results[2 * last + 1] is None
    is_left = high_is_out or (not low_is_out and lean >= 0)
    low, high = points[first - 1] if first else -math.inf, points[last] if last < len(points) else math.inf
    edges = [math.nextafter(low, math.inf) if low_is_out and is_left else low, *(points[at] for at in inner), high]
    open_end, beside = (2 * last + 1, 2 * last) if is_left else (2 * first - 1, 2 * first)
    include_end = math.isfinite(high if is_left else low) and results[open_end] == results[beside]

    def is_special(at: int) -> bool:
        gap = at + is_left
        if not first <= gap <= last:
            return results[2 * at + 1] is not None and not (include_end and 2 * at + 1 == open_end)
        return results[2 * at + 1] != results[2 * gap] and not (at == first - 1 and low_is_out)

    specials = list(filter(is_special, range(len(points))))
    has_missing = results[-1] is not None
    closed: Any = "left" if is_left else "right"
    bands = Bands(argument, tuple(edges), closed, include_end, tuple(points[at] for at in specials), has_missing)
    positions = [2 * first, *(2 * at + 2 for at in inner), *(2 * at + 1 for at in specials), len(results) - 1]
    return bands, {at: key for key, at in enumerate(positions) if results[at] is not None}
