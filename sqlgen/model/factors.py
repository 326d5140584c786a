"""Factors: what a term multiplies together.

An expression is one design column. A keyed factor (levels, bands) picks one of its coefficients for each row.
A basis (spline, polynomial) has a coefficient for each of its `size` functions.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

from sqlgen.errors import InputError
from sqlgen.model.expressions import Call, Column, Expr, IsIn, IsMissing
from sqlgen.model.levels import MISSING

Outside = Literal["extend", "linear", "constant", "periodic", "null"]

MAX_DEGREE = 20
MAX_KNOTS = 5_000


def number_text(value: float) -> str:
    """The shortest text that reads back as exactly `value`."""
    return repr(float(value)).removesuffix(".0")


def _store_floats(factor: object, field: str, values: Sequence[float]) -> None:
    object.__setattr__(factor, field, tuple(map(float, values)))


def _require_rising(values: Sequence[float], what: str) -> None:
    if len(values) < 2 or not all(low < high for low, high in pairwise(values)):
        raise InputError(f"{what} {list(values)[:12]} must be two or more numbers in rising order.")


def _require_knots(knots: Sequence[float]) -> None:
    _require_rising(knots, "the knots")
    if len(knots) > MAX_KNOTS or not math.isfinite(knots[-1] - knots[0]):
        raise InputError(f"a spline takes at most {MAX_KNOTS:,} knots, all finite.")


@dataclass(frozen=True)
class Categorical:
    """An input's level, after its `missing` and `unseen` policies. Keyed by the level itself."""

    name: str


@dataclass(frozen=True)
class Bands:
    """The band between consecutive `edges` that a value falls in; NULL outside them.

    Keyed by position: the bands, then the special codes, then the missing bin.
    """

    argument: Expr
    edges: tuple[float, ...]  # the outer ones may be infinite
    closed: Literal["left", "right"]
    include_end: bool = False  # also close the one open outer end, as R's include.lowest does
    specials: tuple[float, ...] = ()  # codes with a key of their own, tested before the bands
    missing: bool = False  # a key for rows where the argument is NULL and an input that it reads is missing

    def __post_init__(self) -> None:
        _store_floats(self, "edges", self.edges)
        _require_rising(self.edges, "the band edges")
        if self.closed not in ("left", "right"):
            raise InputError(f'closed={self.closed!r} must be "left" or "right".')
        _store_floats(self, "specials", self.specials)
        if len(set(self.specials)) < len(self.specials) or not all(map(math.isfinite, self.specials)):
            raise InputError(f"the special codes {list(self.specials)[:12]} must be finite, and listed once each.")

    def __hash__(self) -> int:
        """A table's reader hashes its bands once a row, so this must not read every edge."""
        return hash((self.argument, len(self.edges), self.edges[len(self.edges) // 2]))

    @property
    def band_count(self) -> int:
        return len(self.edges) - 1

    @property
    def size(self) -> int:
        return self.band_count + len(self.specials) + self.missing

    def label(self, band: int) -> str:
        if band >= self.band_count:
            return [*map(number_text, self.specials), MISSING][band - self.band_count]
        opening = "[" if self.closed == "left" or (self.include_end and band == 0) else "("
        closing = "]" if self.closed == "right" or (self.include_end and band == self.band_count - 1) else ")"
        return f"{opening}{number_text(self.edges[band])}, {number_text(self.edges[band + 1])}{closing}"


@dataclass(frozen=True)
class BSpline:
    """The full B-spline basis. `knots` holds each boundary once, and the inner knots, which may repeat."""

    argument: Expr
    knots: tuple[float, ...]
    degree: int
    outside: Outside  # "extend" continues the outer polynomial pieces, as R's bs() does

    def __post_init__(self) -> None:
        _store_floats(self, "knots", self.knots)
        inner = self.knots[1:-1]
        _require_knots([*self.knots[:1], *dict.fromkeys(inner), *self.knots[1:][-1:]])
        if not 0 <= self.degree <= MAX_DEGREE:
            raise InputError(f"degree={self.degree} must be from 0 to {MAX_DEGREE}.")
        if list(inner) != sorted(inner) or max(Counter(inner).values(), default=0) > self.degree + 1:
            raise InputError("the knots must be in rising order, none more than degree + 1 times.")
        if self.outside not in get_args(Outside):
            raise InputError(f"outside={self.outside!r} must be one of {', '.join(get_args(Outside))}.")

    @property
    def size(self) -> int:
        return len(self.knots) + self.degree - 1


@dataclass(frozen=True)
class NaturalSpline:
    """A natural cubic spline, linear outside the knots. Each coefficient is the curve's height at a knot."""

    argument: Expr
    knots: tuple[float, ...]

    def __post_init__(self) -> None:
        _store_floats(self, "knots", self.knots)
        _require_knots(self.knots)

    @property
    def size(self) -> int:
        return len(self.knots)


@dataclass(frozen=True)
class Polynomial:
    """Orthogonal polynomials of degree 1 to `size`, from the `coefs` that R's poly() keeps."""

    argument: Expr
    alpha: tuple[float, ...]
    norm2: tuple[float, ...]  # two longer than alpha; the first is 1

    def __post_init__(self) -> None:
        _store_floats(self, "alpha", self.alpha)
        _store_floats(self, "norm2", self.norm2)
        if not 1 <= len(self.alpha) == len(self.norm2) - 2 <= MAX_DEGREE:
            raise InputError(f"alpha must hold 1 to {MAX_DEGREE} numbers, and norm2 two more than alpha.")
        if not all(map(math.isfinite, self.alpha + self.norm2)) or min(self.norm2) <= 0:
            raise InputError("alpha and norm2 must be finite, and norm2 positive.")

    @property
    def size(self) -> int:
        return len(self.alpha)


Keyed = Categorical | Bands
Basis = BSpline | NaturalSpline | Polynomial
Factor = Expr | Keyed | Basis


def walk(factor: Factor) -> Iterator[Factor]:
    """The factor and every expression inside it."""
    yield factor
    if isinstance(factor, Call):
        for argument in factor.arguments:
            yield from walk(argument)
    elif isinstance(factor, Bands | Basis):
        yield from walk(factor.argument)


def input_names(*factors: Factor) -> list[str]:
    """The inputs that the factors read, in order of first use."""
    readers = (Column, Categorical, IsMissing, IsIn)
    return list({node.name: None for factor in factors for node in walk(factor) if isinstance(node, readers)})
