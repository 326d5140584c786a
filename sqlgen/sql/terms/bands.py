"""Intervals of one number in SQL. A few are a CASE. Many are a search among their edges, or a tree of CASEs."""

import math
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from sqlgen.batching import batches
from sqlgen.model import Bands, Column, input_names, short_label
from sqlgen.sql.terms.arithmetic import expression
from sqlgen.sql.terms.readings import Reader, is_alike_as_real
from sqlgen.sql.tree.nodes import AND, OR, Named, Node, Noted, call, case, chain, compare, items

_BRANCHES = 12  # of one CASE in a tree
_MOST_SLOTS, _MOST_CONSTANT_SLOTS = 16_384, 1_500
#: Squeezes the line into slots that are narrowest near the centre. It is NULL for NaN and infinity.
_SLOT = "TRY_CAST({middle} + {half} * (({x} - {centre}) / ({spread} + ABS({x} - {centre}))) AS BIGINT)"
#: Ends a search by slots. `first` only shortens it, so SQL import reads the bands from this alone.
LAST_STEP = "{first} - ({x} < [{edges}][{first}])::BIGINT"

Branches = list[tuple[Node, Node]]


class Interval(NamedTuple):
    comparison: str  # "<" or "<=": NaN fails both on every engine, but passes ">" on several
    upper: float
    result: Node


def is_searched(reader: Reader, bands: Bands) -> bool:
    return suits_a_search(reader, bands.band_count, reader.dialect.lookups.case_bands)


def suits_a_search(reader: Reader, intervals: int, most_in_a_case: int) -> bool:
    facts = reader.dialect.lookups
    dearer = 1 if facts.search or reader.scope.relation else 3  # slots need a stage, which in an expression is a lambda
    return bool(facts.element) and intervals > dearer * most_in_a_case


def banded(reader: Reader, bands: Bands, results: Sequence[Node], *, are_literals: bool) -> Node:
    """The result for the row's key; there is one for each band, special code and missing bin."""
    specials, missing = _coded(reader, bands, results[bands.band_count :])
    starts = [at for at in range(bands.band_count) if not at or results[at] != results[at - 1]]
    bands = replace(bands, edges=(*(bands.edges[at] for at in starts), bands.edges[-1]))
    if are_literals and is_searched(reader, bands):
        values = [Noted(results[at], bands.label(band)) for band, at in enumerate(starts)]
        return case([*specials, *missing], reader.scope.element(values, position(reader, bands)), tall=True)
    comparisons = ["<" if bands.closed == "left" else "<="] * len(bands.edges)
    if bands.include_end:
        comparisons[0], comparisons[-1] = "<", "<="
    intervals = list(map(Interval, comparisons, bands.edges, ["NULL", *(results[at] for at in starts)]))
    x = _argument(reader, bands)
    source = reader.inputs[bands.argument.name] if isinstance(bands.argument, Column) else None
    is_finite = source is not None and reader.is_finite(source.name)
    nulls: Branches = []
    # As a number, a boolean is also NULL where it is neither true nor false.
    if missing and source and source.type != "boolean" and (is_nan := reader.dialect.lookups.late_nan):
        nulls = [(compare(x, "IS", "NULL"), results[-1])]
        missing = [(reader.dialect.node(is_nan, x=x), results[-1])] * (not is_finite)
    # NULL and NaN fail every test of an edge, so the missing bin can come last, where few rows reach it.
    return case([*nulls, *specials, *searched(reader, x, intervals, is_finite), *missing], tall=True)


def key_position(reader: Reader, bands: Bands) -> Node:
    """The row's key, counting from 1, as an integer. A row that has none gets NULL, or a number outside them."""
    keys = [str(key + 1) for key in range(bands.band_count, bands.size)]
    (specials, missing), band = _coded(reader, bands, keys), position(reader, bands)
    key = case([*specials, *missing], call("NULLIF", [band, keys[0]]) if keys else band, tall=True)
    return reader.scope.share(f"{short_label(bands.argument)}_key", key)


def searched(reader: Reader, x: Node, intervals: Sequence[Interval], is_finite: bool) -> Branches:
    """The branches of a CASE over `intervals`. An infinite edge holds no infinite number."""
    dialect = reader.dialect
    is_finite = is_finite or not dialect.literals.infinity
    if intervals[0].upper == -math.inf:  # testing inside the lowest band spares the other rows
        _, lowest, *others = intervals
        above = case([(compare(x, ">", dialect.double(-math.inf)), lowest.result)])
        intervals = [lowest if is_finite or lowest.result == "NULL" else lowest._replace(result=above), *others]

    def test(interval: Interval) -> Node:
        if math.isfinite(interval.upper):
            return compare(x, interval.comparison, dialect.number(interval.upper))
        return compare(x, "IS NOT", "NULL") if is_finite else compare(x, "<", dialect.double(math.inf))

    def branches(listed: Sequence[Interval]) -> Branches:
        if len(listed) <= _BRANCHES + 1:
            return [(test(interval), interval.result) for interval in listed]
        groups = batches(listed, math.ceil(max(math.sqrt(len(listed)), len(listed) / _BRANCHES)))
        return [
            (test(group[-1]), case(branches(group), tall=True) if group[1:] else group[0].result) for group in groups
        ]

    return branches(intervals)


def position(reader: Reader, bands: Bands) -> Node:
    """The row's band, counting from 1. Outside them it is 0, past the last, or NULL."""
    x, edges = _argument(reader, bands), list(bands.edges)
    for at, edge in enumerate(edges):  # each becomes the first double that lies beyond it
        is_end = bands.include_end and at in (0, len(edges) - 1)
        if edge == -math.inf or (at > 0 if is_end else bands.closed == "right"):
            edges[at] = math.nextafter(edge, math.inf)
    return place_among(reader, x, edges, short_label(bands.argument))


def place_among(reader: Reader, x: Node, edges: list[float], name: str) -> Node:
    """How many of the rising `edges` are at or below `x`. For NaN and infinity it is 0, all of them, or NULL."""
    scope, facts = reader.scope, reader.dialect.lookups
    if not facts.search:
        return _by_slots(reader, x, edges, name)
    listed = reader.dialect.literals_of(edge for edge in edges if edge < math.inf or not facts.list_part)
    return scope.share(f"{name}_band", scope.apply(facts.search, x=x, edges=scope.listed(listed)))


def _argument(reader: Reader, bands: Bands) -> Node:
    numbers, argument = (*bands.edges, *bands.specials), bands.argument
    is_plain = isinstance(argument, Column) and all(map(is_alike_as_real, numbers))
    is_whole = is_plain and not is_searched(reader, bands) and all(math.isinf(n) or n == int(n) for n in numbers)
    bare = reader.uncast(argument.name) if is_whole and isinstance(argument, Column) else None
    return bare or reader.scope.share(short_label(argument), expression(reader, argument, as_shown=not is_plain))


def _coded(reader: Reader, bands: Bands, results: Sequence[Node]) -> tuple[Branches, Branches]:
    """The branches for the special codes, and any for the missing bin."""
    tests = [compare(_argument(reader, bands), "=", reader.dialect.number(code)) for code in bands.specials]
    if bands.missing:
        names = input_names(bands)
        tests.append(chain(OR, "OR", list(map(reader.is_missing, names))))
        if bands.argument != Column(names[0]) or reader.inputs[names[0]].missing is not None:
            is_null = compare(expression(reader, bands.argument, as_shown=True, screened=True), "IS", "NULL")
            tests[-1] = chain(AND, "AND", [is_null, tests[-1]])
    branches = list(zip(tests, results, strict=True))
    return branches[: len(bands.specials)], branches[len(bands.specials) :]


def _by_slots(reader: Reader, x: Node, edges: list[float], name: str) -> Node:
    """Arithmetic gives the row's slot, and a list the first edge there. Then only that slot's edges are compared."""
    scope, dialect = reader.scope, reader.dialect
    slots, half, centre, spread = _slots([edge for edge in edges if edge < math.inf])
    runs = items(str(high - low) for low, high in pairwise([0, *slots, 2 * half + 1]))
    is_long = scope.relation and 2 * half > _MOST_CONSTANT_SLOTS
    firsts = scope.apply(dialect.lookups.repeated_often if is_long else dialect.lookups.repeated, runs=runs)
    numbers = {"middle": half + 1, "half": half, "centre": centre, "spread": spread}
    slot = dialect.node(_SLOT, x=x, **{key: dialect.number(value) for key, value in numbers.items()})
    note = f"The first edge that {name} can be below. Finding it by arithmetic spares the other comparisons."
    steps = max(Counter(slots).values()).bit_length()
    first = dialect.node("{firsts}[{slot}]", firsts=firsts, slot=slot)
    first = Named(f"{name}_edge", Noted(first, note), "shared" if scope.relation else "once", stage="banded")
    listed = items(dialect.literals_of([*edges[: len(slots)], *[math.inf] * 2 ** (steps - 1)]))
    for jump in (2**step for step in range(steps - 1, 0, -1)):
        pattern = f"{{first}} + {jump} * ({{x}} >= [{{edges}}][{{first}} + {jump - 1}])::BIGINT"
        first = Named(f"{name}_edge", dialect.node(pattern, first=first, x=x, edges=listed), stage="banded")
    return dialect.node(LAST_STEP, first=first, x=x, edges=listed)


def _slots(edges: list[float]) -> tuple[list[int], int, float, float]:
    """Each edge's slot, and the constants of `_SLOT`: the fewest slots, of those that crowd the edges least."""
    inner = [edge for edge in edges if abs(edge) < sys.float_info.max / 4] or [0.0]
    low, quarter, middle, upper = (inner[len(inner) * part // 4] for part in range(4))
    shapes = [
        (middle, upper - quarter),
        (low, middle - low),
        (middle, inner[-1] - low),
        (inner[-1], inner[-1] - middle),
    ]
    best: tuple[int, list[int], int, float, float] | None = None
    half = 2 * len(edges)
    while best is None or (best[0] > 1 and half <= _MOST_SLOTS // 2):
        for centre, width in shapes:
            spread = float(f"{width or 1:.3g}")
            places = [half + 1 + half * ((edge - centre) / (spread + abs(edge - centre))) for edge in edges]
            slots = list(map(round, places))
            # Rounding is not quite monotonic, so no edge may lie where one slot meets the next.
            is_clear = all(abs(place - slot) < 0.499999 for place, slot in zip(places, slots, strict=True))
            steps = max(Counter(slots).values()).bit_length()
            if is_clear and (best is None or steps < best[0]):
                best = steps, slots, half, centre, spread
        half = half + 1 if best is None else 2 * half + 1
    return best[1:]
