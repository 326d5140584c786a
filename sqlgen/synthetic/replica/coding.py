"""The design columns that a trainer can tell apart, and the model's coefficients on them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from sqlgen.model import (
    INTERCEPT,
    Bands,
    Basis,
    Categorical,
    Cell,
    Factor,
    Keyed,
    Level,
    Model,
    Names,
    Predictor,
    Softmax,
    Term,
    axis_keys,
    level_text,
)
from sqlgen.reference import Floats, Rows, design_matrix
from sqlgen.reference.rows import Positions
from sqlgen.synthetic.selection import independent_columns

#: A term's factors and one of its cells. The intercept has neither.
Parameter = tuple[tuple[Factor, ...], Cell]
CONSTANT: Parameter = ((), ())


@dataclass(frozen=True)
class Coding:
    """Design columns, term by term, with a column of `coefficients` for each class but a softmax's `reference`."""

    parameters: tuple[Parameter, ...]
    coefficients: Floats
    reference: int | None = None

    @classmethod
    def of(cls, model: Model, *, force_intercept: bool = False) -> "Coding":
        """Every column that the spec lists, for any class."""
        listed = [dict(_entries(predictor)) for predictor in model.predictors]
        terms = _grouped([CONSTANT] * force_intercept + [parameter for entries in listed for parameter in entries])
        parameters = tuple((factors, cell) for factors in sorted(terms, key=bool) for cell in terms[factors])
        values = np.array([[entries.get(parameter, 0.0) for entries in listed] for parameter in parameters])
        if not isinstance(model.response, Softmax):
            return cls(parameters, values)
        reference = int(values.any(axis=0).argmin())
        return cls(parameters, np.delete(values - values[:, [reference]], reference, axis=1), reference)

    @property
    def has_intercept(self) -> bool:
        return self.parameters[0] == CONSTANT

    @property
    def features(self) -> tuple[Parameter, ...]:
        return self.parameters[self.has_intercept :]

    @property
    def labels(self) -> list[str]:
        """One for each parameter. Terms that differ only in their knots or edges are spelled out."""
        short = list(map(label_of, self.parameters))
        copies = Counter(short)
        return [label_of(p, in_full=copies[label] > 1) for p, label in zip(self.parameters, short, strict=True)]

    @property
    def patsy_order(self) -> Positions:
        """The columns as a formula for statsmodels arranges them, with the purely categorical first."""
        numeric = [not all(isinstance(factor, Keyed) for factor in factors) for factors, _ in self.parameters]
        return np.argsort(numeric, kind="stable")

    @cached_property
    def predictor(self) -> Predictor:
        """The columns, with no coefficients to speak of."""
        terms = tuple(Term(factors, cells) for factors, cells in _grouped(self.features).items())
        return Predictor(0.0 if self.has_intercept else None, terms)

    def design(self, rows: Rows) -> Floats:
        return design_matrix(self.predictor, rows)

    def completed(self, model: Model) -> Predictor:
        """With an intercept and the cells that the spec leaves out, which a trainer's formula would put back."""
        terms = []
        for term in self.predictor.terms:
            keys = [axis_keys(axis, model.inputs) for axis in term.axes]
            sparse = math.prod(map(len, keys)) > 2 * len(term.coefficients) + 100
            terms.append(term if sparse else Term(term.factors, dict.fromkeys(product(*keys), 0.0)))
        return Predictor(0.0, tuple(terms))

    def identified(self, rows: Rows) -> "Coding":
        """The same predictions for `rows` on independent columns.

        Columns with a coefficient of 0 go first, so that the spec's reference levels stay; then, as in R, the
        first levels of the later terms.
        """
        used = np.count_nonzero(self.coefficients, axis=1)
        term_number = {factors: k for k, factors in enumerate(_grouped(self.parameters))}
        ranks = [(bool(f) and not used[k], len(f), term_number[f], -k) for k, (f, _) in enumerate(self.parameters)]
        order = np.array(sorted(range(len(ranks)), key=ranks.__getitem__))
        kept = np.isin(np.arange(len(order)), order[independent_columns(self.design(rows)[:, order])])
        coefficients = self.coefficients[kept]
        if used[~kept].any():
            design = self.design(rows)
            lost, design = design[:, ~kept] @ self.coefficients[~kept], design[:, kept]
            lengths = np.linalg.norm(design, axis=0)
            design /= lengths
            shift = np.linalg.lstsq(design, lost)[0]
            coefficients += np.where(np.abs(shift) > 1e-11 * np.abs(lost).max(axis=0), shift, 0) / lengths[:, None]
        return Coding(tuple(self.parameters[k] for k in np.flatnonzero(kept)), coefficients, self.reference)

    def absent_from(self, other: "Coding") -> list[Parameter]:
        """The parameters, other than zeros, that `other` does without."""
        present = set(other.parameters)
        return [p for p, row in zip(self.parameters, self.coefficients, strict=True) if row.any() and p not in present]


def _entries(predictor: Predictor) -> Iterator[tuple[Parameter, float]]:
    if predictor.intercept is not None:
        yield CONSTANT, predictor.intercept
    for term in predictor.terms:
        for cell, value in term.coefficients.items():
            yield (term.factors, cell), value


def _grouped(parameters: Iterable[Parameter]) -> dict[tuple[Factor, ...], dict[Cell, float]]:
    terms: dict[tuple[Factor, ...], dict[Cell, float]] = {}
    for factors, cell in parameters:
        terms.setdefault(factors, {})[cell] = 0.0
    return terms


def label_of(parameter: Parameter, *, in_full: bool = False) -> str:
    """`region[south]`; bands and basis functions count from 1."""
    factors, cell = parameter
    term = Term(factors, {})
    keys = [_key_label(axis, key) for axis, key in zip(term.axes, cell, strict=True)]
    name = term.text if in_full else term.label
    return f"{name}[{', '.join(keys)}]" if keys else name or INTERCEPT


def _key_label(axis: Keyed | Basis, key: Level) -> str:
    if isinstance(axis, Categorical):
        return level_text(key)
    return axis.label(int(key)) if isinstance(axis, Bands) and int(key) >= axis.band_count else str(int(key) + 1)


def plain_names(labels: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Names that every language takes, and that differ from each other and from `taken` in more than case."""
    used, names = Names(taken), []
    for label in labels:
        ascii_label = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
        stem = "_".join(re.findall("[A-Za-z0-9]+", ascii_label))[:56]
        names.append(used.take(stem if stem[:1].isalpha() else f"x{stem}"))
    return names
