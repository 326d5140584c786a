"""The model itself. Building one checks it, so no reader can hand a back end something inconsistent."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse
from typing import Any

from sqlgen.errors import InputError, listing
from sqlgen.model.coefficients import coefficient_blocks, coefficient_frame
from sqlgen.model.expressions import Expr
from sqlgen.model.factors import Categorical, Factor
from sqlgen.model.inputs import Input, ReadsColumns, require_plain_text
from sqlgen.model.notation import text_of
from sqlgen.model.responses import Family, Mean, Response, Softmax, default_family
from sqlgen.model.terms import Predictor, Term
from sqlgen.model.uses import check_uses, require_level
from sqlgen.views import Heading, as_html

MAX_TERMS = 100_000
MAX_FACTORS = 20
MAX_CLASSES = 1_000

Vector = tuple[float, ...]


def require_few_terms(count: int) -> None:
    """Readers call this early too, before they spend time on each term."""
    if count > MAX_TERMS:
        raise InputError(f"the model has more terms than the limit of {MAX_TERMS:,}. A factor's levels are one term.")


@dataclass(frozen=True)
class Covariance:
    """The estimates' covariance as L L', so that a standard error is a sum of squares and cannot cancel."""

    #: The rows of L, by parameter name. Trailing zeros, and rows of zeros, may be left out.
    root: Mapping[str, Vector]
    #: Intervals use Student's t with these degrees of freedom; the normal distribution if None.
    residual_df: float | None = None


@dataclass(frozen=True)
class Model(ReadsColumns):
    """A generalised linear model on raw input columns. `to_frame()` gives its coefficients as a pandas frame."""

    name: str
    inputs: Mapping[str, Input]  # exactly those that the terms and the offset read
    predictors: tuple[Predictor, ...]  # one, or one for each class of a softmax
    response: Response
    offset: Expr | None = None
    stated_family: Family | None = None
    description: str = ""
    covariance: Covariance | None = None
    #: Posterior draws by parameter name; one left out is 0 in every draw. The coefficients are their means.
    draws: Mapping[str, Vector] = field(default_factory=dict)
    #: Saved as `base_rate` and `relativities`, where the link is log and that loses no bit.
    is_tariff: bool = False

    def __post_init__(self) -> None:
        require_plain_text(self.name + self.description, "the name or description")
        self._check_shape()
        check_uses(self.factors, self.inputs)
        for predictor in self.predictors:
            self._check_predictor(predictor)
        if self.draws or self.covariance:
            self._check_uncertainty()

    @property
    def predictor(self) -> Predictor:
        """The linear predictor of a model that has only one."""
        (only,) = self.predictors
        return only

    @property
    def family(self) -> Family:
        return self.stated_family or default_family(self.response)

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """Each distinct factor of any term, then the offset."""
        found = {factor: None for term in self.terms() for factor in term.factors}
        return tuple(found if self.offset is None else found | {self.offset: None})

    def terms(self) -> Iterator[Term]:
        return (term for predictor in self.predictors for term in predictor.terms)

    def __repr__(self) -> str:
        return f"<Model {self.name!r} on {listing(self.inputs) or 'no inputs'}>"

    def _repr_html_(self) -> str:
        link = "softmax" if isinstance(self.response, Softmax) else self.response.link
        offset = [f"Offset: {text_of(self.offset)}"] if self.offset else []
        title = Heading(f"{self.name}: {self.family.name} family, {link} link", 4)
        return as_html([title, *coefficient_blocks({self.name: self}), *offset])

    def to_frame(self) -> Any:
        """The coefficients as a pandas frame: `term`, `level` and `estimate`, after `outcome` for a softmax."""
        return coefficient_frame({self.name: self})

    def _check_shape(self) -> None:
        count = sum(len(predictor.terms) for predictor in self.predictors)
        require_few_terms(count)
        if len(self.response.classes) > MAX_CLASSES:
            raise InputError(f"the model has more classes than the limit of {MAX_CLASSES:,}.")
        if not count and all(predictor.intercept is None for predictor in self.predictors) and not self.offset:
            raise InputError("the model has no coefficients. Give `coefficients`, an `intercept`, or both.")
        if len(self.predictors) != (len(self.response.classes) if isinstance(self.response, Softmax) else 1):
            raise InputError("a softmax model has a linear predictor for each class; any other has one.")
        if isinstance(self.response, Softmax) and self.offset is not None:
            raise InputError("offset: it would cancel out of a softmax. Give it as a term of its class.")

    def _check_predictor(self, predictor: Predictor) -> None:
        if predictor.intercept is not None and not math.isfinite(predictor.intercept):
            raise InputError(f"intercept: {predictor.intercept} is not a finite number. Refit or correct it.")
        seen: dict[frozenset[Factor], Term] = {}
        for term in predictor.terms:
            factors = frozenset(term.factors)
            if factors in seen:
                raise InputError(f"the terms {seen[factors].label} and {term.label} are the same. Keep one.")
            if not 1 <= len(factors) == len(term.factors) <= MAX_FACTORS:
                raise InputError(f"{term.label[:200]}: needs 1 to {MAX_FACTORS} different factors. A square is x^2.")
            seen[factors] = term
            self._check_cells(term)

    def _check_cells(self, term: Term) -> None:
        if not term.coefficients:
            raise InputError(f"{term.label}: has no coefficient. Give one, or remove the term.")
        for cell, value in term.coefficients.items():
            if not math.isfinite(value):
                raise InputError(f"{term.parameter_name(cell)}: {value} is not a finite number. Refit or correct it.")
        for axis, keys in zip(term.axes, zip(*term.coefficients, strict=True), strict=True):
            if isinstance(axis, Categorical):
                source = self.inputs[axis.name]
                for key in filterfalse(source.positions.__contains__, keys):
                    require_level(source, key, term.label)
            elif not set(keys) <= set(range(axis.size)):
                raise InputError(f"{term.label}: takes {axis.size} coefficients, but has more.")

    def _check_uncertainty(self) -> None:
        if not isinstance(self.response, Mean):
            raise InputError("draws and covariance are for models with one prediction, not with several classes.")
        estimates = dict(zip(self.predictor.parameter_names, self.predictor.parameters, strict=True))
        root = self.covariance.root if self.covariance else {}
        for name, vector in (*self.draws.items(), *root.items()):
            if name not in estimates or not all(map(math.isfinite, vector)):
                raise InputError(f"the draws or covariance of {name} fit no coefficient. Import the model again.")
        if not self.draws:
            return
        if len(sizes := set(map(len, self.draws.values()))) > 1 or min(sizes) < 2:
            raise InputError("draws: each coefficient needs the same number, two or more. Import the model again.")
        for name, estimate in estimates.items():
            draws = self.draws.get(name, (0.0,))
            if abs(sum(draws) / len(draws) - estimate) > 1e-9 * max(map(abs, draws)):
                raise InputError(
                    f"{name}: {estimate} is not the mean of its draws, which are what is scored. "
                    "Import the draws again, or remove `draws`."
                )
