"""A spline or polynomial with its coefficients, fused into one polynomial for each interval.

In powers of x itself, a spline on years would cancel away most of its digits. Wherever that could happen, each
polynomial is in the distance from its own interval's knot.
"""

import math
import sys
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from sqlgen.model import Basis, BSpline, Column, NaturalSpline, Polynomial, short_label
from sqlgen.sql.terms.arithmetic import expression
from sqlgen.sql.terms.bands import Interval, place_among, searched, suits_a_search
from sqlgen.sql.terms.readings import Reader
from sqlgen.sql.tree.nodes import Node, case, product, total

_MOST_WRITTEN_PIECES = 12  # with more, lists are quicker, and far quicker to plan
_MOST_CANCELLED = 500  # how much powers of x itself may multiply the rounding error, at the very worst
Powers = list[float]  # a polynomial's coefficients, the constant first


class Piece(NamedTuple):
    upper: float  # where the interval ends; it starts at the previous piece's end
    origin: float
    powers: Powers | None  # None where the curve is NULL


def curve(reader: Reader, basis: Basis, weights: Sequence[float]) -> Node:
    scope, argument = reader.scope, basis.argument
    x = scope.share(short_label(argument), expression(reader, argument))
    if isinstance(basis, BSpline) and basis.outside == "periodic":
        low, high, period = map(
            reader.dialect.number, (basis.knots[0], basis.knots[-1], basis.knots[-1] - basis.knots[0])
        )
        turns = scope.apply("({x} - {low}) / {period}", x=x, low=low, period=period)
        wrapped = scope.apply(
            "{x} - {period} * {turns}",
            x=x,
            period=period,
            turns=scope.apply(reader.dialect.functions["floor"], "turns", a=turns),
        )
        inside = scope.apply("{x} BETWEEN {low} AND {high}", x=x, low=low, high=high)
        x = scope.share(f"{short_label(argument)}_phase", case([(inside, x)], wrapped))
    parts = list(map(_trimmed, _pieces(basis, weights)))
    if suits_a_search(reader, len(parts), _MOST_WRITTEN_PIECES):
        return _from_lists(reader, x, parts, short_label(argument))
    degree = max(len(part.powers or ()) for part in parts) - 1
    if degree > 1 and _is_near_zero(basis, degree):
        parts = list(map(_about_zero, parts))
    intervals = [Interval("<", part.upper, _horner(reader, x, part)) for part in parts]
    if len(parts) == 1 and len(parts[0].powers or ()) > 1:
        return intervals[0].result
    if len(parts[0].powers or ()) == 1:  # a constant would not carry -infinity through to the sum
        intervals.insert(0, Interval("<", -math.inf, "NULL"))
    is_finite = isinstance(argument, Column) and reader.is_finite(argument.name)
    return case(searched(reader, x, intervals, is_finite), tall=True)


def _from_lists(reader: Reader, x: Node, parts: Sequence[Piece], name: str) -> Node:
    """One polynomial, whose origin and coefficients are looked up by the row's interval."""
    scope, literals = reader.scope, reader.dialect.literals_of
    edges = [-sys.float_info.max, *(part.upper for part in parts)]
    piece = scope.share(f"{name}_piece", place_among(reader, x, edges, name))
    origin = scope.element(literals(float(part.origin) for part in parts), piece)
    distance = scope.share(f"{name}_distance", scope.apply("{x} - {origin}", x=x, origin=origin))
    rows: list[Sequence[float | None]] = [[None] if part.powers is None else part.powers for part in parts]
    columns = zip_longest(*rows, fillvalue=0.0)
    *lower, value = (scope.element(literals(column), piece) for column in columns)
    for coefficient in reversed(lower):
        value = total([product([value, distance]), coefficient], tall=False)
    return value


def _trimmed(piece: Piece) -> Piece:
    """Without the highest powers whose coefficients are 0."""
    while piece.powers and len(piece.powers) > 1 and not piece.powers[-1]:
        piece = piece._replace(powers=piece.powers[:-1])
    return piece


def _is_near_zero(basis: Basis, degree: int) -> bool:
    """Whether each interval is so wide, beside its distance from 0, that powers of x itself keep their digits."""
    spans = () if isinstance(basis, Polynomial) else list(pairwise(dict.fromkeys(basis.knots)))
    return bool(spans) and all(1 + 2 * abs(a) / (b - a) <= _MOST_CANCELLED ** (1 / degree) for a, b in spans)


def _about_zero(piece: Piece) -> Piece:
    is_curved = piece.powers and len(piece.powers) > 2  # a line would gain little, and is exact at its knot
    return Piece(piece.upper, 0.0, _shifted(piece.powers or [], -piece.origin)) if is_curved else piece


def _horner(reader: Reader, x: Node, piece: Piece) -> Node:
    if piece.powers is None:
        return "NULL"
    number = reader.dialect.number
    distance = total([x, number(-piece.origin)], tall=False) if piece.origin else x
    *lower, highest = piece.powers
    value: Node = number(highest) if lower else reader.dialect.double(highest)
    for coefficient in reversed(lower):  # nested to the left, which costs a parser's stack far less
        value = product([value, distance])
        value = total([value, number(coefficient)], tall=False) if coefficient else value
    return value


def _pieces(basis: Basis, weights: Sequence[float]) -> list[Piece]:
    if isinstance(basis, Polynomial):
        return [Piece(math.inf, basis.alpha[0], _orthogonal(basis, weights))]
    inner = _natural(basis, weights) if isinstance(basis, NaturalSpline) else _bspline(basis, weights)
    low, high = basis.knots[0], basis.knots[-1]
    outside = basis.outside if isinstance(basis, BSpline) else "linear"
    last = inner[-1]
    if outside in ("extend", "periodic"):
        return [*inner[:-1], last._replace(upper=math.inf)]
    if outside == "null":
        return [Piece(low, low, None), *inner[:-1], last._replace(upper=math.nextafter(high, math.inf))]
    kept = 2 if outside == "linear" else 1
    at_low, at_high = inner[0].powers or [], _shifted(last.powers or [], high - last.origin)
    return [Piece(low, low, at_low[:kept]), *inner, Piece(math.inf, high, at_high[:kept])]


def _times_line(powers: Powers, constant: float, slope: float) -> Powers:
    return [constant * same + slope * lower for same, lower in zip([*powers, 0.0], [0.0, *powers], strict=True)]


def _plus(first: Powers, second: Powers, scale: float = 1.0) -> Powers:
    return [a + scale * b for a, b in zip_longest(first, second, fillvalue=0.0)]


def _shifted(powers: Powers, distance: float) -> Powers:
    """The same polynomial about an origin `distance` further on."""
    result: Powers = []
    for coefficient in reversed(powers):
        result = _plus(_times_line(result, distance, 1.0), [coefficient])
    return result


def _orthogonal(basis: Polynomial, weights: Sequence[float]) -> Powers:
    previous, current, result = [0.0], [1.0], [0.0]
    for degree, (alpha, weight) in enumerate(zip(basis.alpha, weights, strict=True)):
        raised = _times_line(current, basis.alpha[0] - alpha, 1.0)
        previous, current = current, _plus(raised, previous, -basis.norm2[degree + 1] / basis.norm2[degree])
        result = _plus(result, current, weight / math.sqrt(basis.norm2[degree + 2]))
    return result


def _bspline(basis: BSpline, weights: Sequence[float]) -> list[Piece]:
    """De Boor's algorithm, run on polynomials in place of numbers."""
    degree = basis.degree
    knots = [basis.knots[0]] * degree + list(basis.knots) + [basis.knots[-1]] * degree
    result = []
    for left, right in pairwise(dict.fromkeys(basis.knots)):
        first = bisect_right(knots, left) - 1 - degree
        points = [[weight] for weight in weights[first : first + degree + 1]]
        for step in range(1, degree + 1):
            for at in range(degree, step - 1, -1):
                start, end = knots[first + at], knots[first + at + degree - step + 1]
                rise = _plus(points[at], points[at - 1], -1.0)
                points[at] = _plus(points[at - 1], _times_line(rise, (left - start) / (end - start), 1 / (end - start)))
        result.append(Piece(right, left, points[degree]))
    return result


def _natural(basis: NaturalSpline, heights: Sequence[float]) -> list[Piece]:
    """Solves the tridiagonal system for the second derivatives, which are 0 at both ends."""
    widths = [right - left for left, right in pairwise(basis.knots)]
    slopes = [(right - left) / width for (left, right), width in zip(pairwise(heights), widths, strict=True)]
    ratios, bends = [0.0], [0.0]
    for (before, after), (slope_in, slope_out) in zip(pairwise(widths), pairwise(slopes), strict=True):
        pivot = 2 * (before + after) - before * ratios[-1]
        ratios.append(after / pivot)
        bends.append((6 * (slope_out - slope_in) - before * bends[-1]) / pivot)
    bends.append(0.0)
    for at in reversed(range(len(widths))):
        bends[at] -= ratios[at] * bends[at + 1]
    return [
        Piece(right, left, [height, slope - width * (2 * bend + then) / 6, bend / 2, (then - bend) / (6 * width)])
        for (left, right), height, slope, width, (bend, then) in zip(
            pairwise(basis.knots), heights, slopes, widths, pairwise(bends), strict=False
        )
    ]
