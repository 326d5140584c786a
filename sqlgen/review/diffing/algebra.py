"""Expressions multiplied out, so that two spellings of one thing compare equal."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from itertools import product

import numpy as np

from sqlgen.model import Call, Const, Expr, IsIn, call, text_of
from sqlgen.reference.design import applied

#: A product that would have more terms than this is left as it is.
_MOST_TERMS = 200
_SYMMETRIC = ("min", "max", "==", "!=", "&", "|")
_MIRRORED = {">": "<", ">=": "<="}
_LOG_BASES = {"log2": 2.0, "log10": 10.0}


@dataclass(frozen=True, order=True)
class Atom:
    """What cannot be multiplied out: an input, or a function of sums."""

    meaning: str
    spelling: Expr = field(compare=False)


Monomial = tuple[Atom, ...]
Polynomial = Mapping[Monomial, float]


def multiplied_out(factors: Iterable[Expr]) -> Polynomial:
    start: Polynomial = {(): 1.0}
    return reduce(_times, map(_polynomial, factors), start)


def meaning(expression: Expr) -> str:
    """Text that is the same for any order of sums and products."""
    terms = ((f"{value:.13g}", [atom.meaning for atom in atoms]) for atoms, value in _polynomial(expression).items())
    return "+".join(sorted("*".join([value, *atoms]) for value, atoms in terms if value != "0"))


def label(monomial: Monomial) -> list[str]:
    powers = {atom: monomial.count(atom) for atom in monomial}
    each = (a.spelling if n == 1 else call("^", a.spelling, n) for a, n in powers.items())
    return list(map(text_of, each))


def _times(left: Polynomial, right: Polynomial) -> Polynomial:
    pairs = product(left.items(), right.items())
    return _collected((tuple(sorted(a + b)), x * y) for (a, x), (b, y) in pairs)


def _collected(terms: Iterable[tuple[Monomial, float]]) -> Polynomial:
    total: dict[Monomial, float] = {}
    for monomial, value in terms:
        total[monomial] = total.get(monomial, 0.0) + value
    return total


def _atom(text: str, spelling: Expr) -> Polynomial:
    return {(Atom(text, spelling),): 1.0}


@np.errstate(all="ignore")
def _polynomial(node: Expr) -> Polynomial:
    if isinstance(node, Const):
        return {(): node.value}
    if not isinstance(node, Call):
        return _atom(text_of(IsIn(node.name, tuple(sorted(node.levels))) if isinstance(node, IsIn) else node), node)
    parts = list(map(_polynomial, node.arguments))
    constants = [part[()] if list(part) == [()] else None for part in parts]
    if None not in constants:
        return {(): float(applied(node.function, [np.array(value) for value in constants]))}
    if (linear := _arithmetic(node, parts, constants[-1])) is not None:
        return linear
    arguments = ["+".join(sorted(f"{v:.13g}{[a.meaning for a in m]}" for m, v in part.items() if v)) for part in parts]
    if node.function in _SYMMETRIC:
        arguments.sort()
    elif node.function in _MIRRORED:
        arguments.reverse()
    return _atom(f"{_MIRRORED.get(node.function, node.function)}({','.join(arguments)})", node)


def _arithmetic(node: Call, parts: list[Polynomial], last: float | None) -> Polynomial | None:
    match node.function:
        case "+":
            return _collected([*parts[0].items(), *parts[1].items()])
        case "-" | "negative":
            return _collected([*(t for part in parts[:-1] for t in part.items()), *_times(parts[-1], {(): -1}).items()])
        case "*" if len(parts[0]) * len(parts[1]) <= _MOST_TERMS:
            return _times(*parts)
        case "/" if last:
            return _times(parts[0], {(): 1 / last})
        case "^" if last in range(1, 9) and len(parts[0]) ** int(last or 1) <= _MOST_TERMS:
            return reduce(_times, parts[:1] * int(last or 1))
        case "log2" | "log10":
            return _times(_polynomial(call("log", *node.arguments)), {(): 1 / math.log(_LOG_BASES[node.function])})
    return None
