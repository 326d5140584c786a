"""Terms, and the linear predictor that sums them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sqlgen.model.factors import Bands, Basis, Categorical, Factor, Keyed
from sqlgen.model.inputs import Input
from sqlgen.model.levels import Level, level_text
from sqlgen.model.notation import short_label, text_of

INTERCEPT = "(Intercept)"

#: One key for each of a term's axes: a level, or the position of a band or of a basis function.
Cell = tuple[Level, ...]


def axis_keys(axis: Keyed | Basis, inputs: Mapping[str, Input]) -> Sequence[Level]:
    return inputs[axis.name].levels if isinstance(axis, Categorical) else range(axis.size)


def key_label(axis: Keyed | Basis, key: Level) -> str:
    """A level, a band such as `[18, 65)`, or a basis function's number, from `#1`."""
    if isinstance(axis, Categorical):
        return level_text(key)
    return axis.label(int(key)) if isinstance(axis, Bands) else f"#{int(key) + 1}"


@dataclass(frozen=True)
class Term:
    """A product of factors. Each cell is one design column; a cell that is not listed adds 0."""

    factors: tuple[Factor, ...]
    coefficients: Mapping[Cell, float]  # {(): value} when the term has no axis

    @cached_property
    def axes(self) -> tuple[Keyed | Basis, ...]:
        """The factors that have more than one coefficient."""
        return tuple(factor for factor in self.factors if isinstance(factor, Keyed | Basis))

    @cached_property
    def text(self) -> str:
        """The term in full, knots and all. No two terms of a predictor share it."""
        return ":".join(map(text_of, self.factors))

    @cached_property
    def label(self) -> str:
        """The term as people name it: `cut(age):region`."""
        return ":".join(map(short_label, self.factors))

    def parameter_name(self, cell: Cell) -> str:
        return self.text + json.dumps(cell, ensure_ascii=False) if cell else self.text


@dataclass(frozen=True)
class Predictor:
    """An intercept, or none, plus terms. Its parameters are the intercept, then each term's cells in order."""

    intercept: float | None = None
    terms: tuple[Term, ...] = ()

    @property
    def parameter_names(self) -> list[str]:
        names = [term.parameter_name(cell) for term in self.terms for cell in term.coefficients]
        return names if self.intercept is None else [INTERCEPT, *names]

    @property
    def parameters(self) -> list[float]:
        values = [value for term in self.terms for value in term.coefficients.values()]
        return values if self.intercept is None else [self.intercept, *values]

    def with_parameters(self, values: Iterable[float]) -> "Predictor":
        """The same design with other coefficients."""
        remaining = map(float, values)
        intercept = None if self.intercept is None else next(remaining)
        terms = [
            replace(term, coefficients={cell: next(remaining) for cell in term.coefficients}) for term in self.terms
        ]
        return Predictor(intercept, tuple(terms))
