"""Where a spec's result jumps or bends: band edges, codes, knots, tests, caps, ties, valid ranges and months."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from sqlgen.model import (
    Bands,
    BSpline,
    Call,
    Categorical,
    Column,
    Const,
    Expr,
    Factor,
    Input,
    NaturalSpline,
    call,
    expanded,
    input_names,
    walk,
)
from sqlgen.model.functions import COMPARISONS, FUNCTIONS

_TWO_SIDED = (*COMPARISONS, "min", "max")
_MONTH_STARTS = [0, *((date(2024, month, 1) - date(1970, 1, 1)).days for month in range(1, 13))]


@dataclass
class Edges:
    """Those of one expression."""

    points: set[float] = field(default_factory=set)
    #: The points at which the side matters. A spline meets itself at a knot.
    sharp: set[float] = field(default_factory=set)


#: A value that an expression takes in ordinary rows.
Typical = Callable[[Expr], float]


def edges_of(factors: Sequence[Factor], inputs: Mapping[str, Input], typical: Typical) -> dict[Expr, Edges]:
    found: dict[Expr, Edges] = {}
    nodes = dict.fromkeys(node for factor in factors for node in walk(factor))
    for node in nodes:
        for argument, points in _edges(node, inputs, typical):
            if (finite := set(filter(math.isfinite, points))) and input_names(argument):
                edges = found.setdefault(argument, Edges())
                edges.points |= finite
                edges.sharp |= set() if isinstance(node, BSpline | NaturalSpline) else finite
    return found


def _edges(node: Factor, inputs: Mapping[str, Input], typical: Typical) -> Iterator[tuple[Expr, Sequence[float]]]:
    match node:
        case Bands():
            yield node.argument, [*node.edges, *node.specials]
        case BSpline() | NaturalSpline():
            yield node.argument, node.knots
        case Column(name):
            yield node, inputs[name].valid or ()
        case Categorical(name) if inputs[name].type in ("number", "integer"):
            yield Column(name), list(map(float, inputs[name].data_levels))  # of use where the input is computed
        case Call():
            yield from _of_call(node, inputs, typical)


def _of_call(node: Call, inputs: Mapping[str, Input], typical: Typical) -> Iterator[tuple[Expr, Sequence[float]]]:
    row, first, last = FUNCTIONS[node.function], node.arguments[0], node.arguments[-1]
    if node.function in _TWO_SIDED:
        match first, last:
            case (argument, Const(point)) | (Const(point), argument):
                yield argument, [point]
            case _:
                yield call("-", first, last), [0.0]
    elif row.takes_date:
        yield first, _MONTH_STARTS
    elif row.takes_digits or node.function in ("floor", "ceiling", "trunc"):
        units = 10.0 ** (last.value if row.takes_digits and isinstance(last, Const) else 0)
        whole = typical(first) * units // 1
        yield first, [(whole + part) / units for part in (0, 0.5, 1.5)] + [-2.5 / units]  # an odd tie and an even one
    elif row.steps and row.definition:
        for part in walk(expanded(node)):
            yield from _of_call(part, inputs, typical) if isinstance(part, Call) else ()
