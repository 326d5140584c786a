"""Fits to a bare matrix, whose column names are all that is left of the formula."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from sqlgen.errors import InputError, listing, option, spelled
from sqlgen.model import Expr, Model, input_names
from sqlgen.readers.coefficients.building import with_stated_terms
from sqlgen.readers.coefficients.columns import design_columns
from sqlgen.readers.coefficients.estimates import Estimate, Estimates
from sqlgen.readers.coefficients.sample import Inputs
from sqlgen.readers.core.assembly import Design
from sqlgen.readers.core.options import ImportOptions


def input_names_for(own: Sequence[str], given: Sequence[str] | None) -> Sequence[str]:
    """The names of a bare matrix's columns: those that the user gives, or else the matrix's own."""
    if given is not None and len(given) != len(own):
        raise InputError(f"{option('names')}: gives {len(given)}, but the fit has {len(own)} columns: {listing(own)}.")
    names = own if given is None else given
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"several columns are called {listing(repeated)}. Name each one with {option('names')}.")
    return names


def resolves_names(options: ImportOptions) -> bool:
    return options.data is not None or bool(options.levels or options.terms or options.contrasts)


def refuse_naming_options(options: ImportOptions) -> None:
    """For a fit from a formula, which leaves them nothing to settle."""
    given = [keyword for keyword in ("names", "levels", "contrasts", "terms") if getattr(options, keyword)]
    if given := given + ["respell"] * (options.respell is not None):
        raise InputError(f"the fit records its own names and levels. Leave out {spelled(dict.fromkeys(given))}.")


def spelled_design(names: Sequence[str], offset: Expr | None, options: ImportOptions) -> Design:
    """The design that a matrix's column names spell, such as `sexmale` or `log(x)`, given a sample or levels."""
    estimates = with_stated_terms(Estimates("", [Estimate(name, 1.0) for name in names]), options)
    return Design(*design_columns(estimates, Inputs(options, None, names), offset, options))


def without_zero_terms(model: Model) -> Model:
    """A column that a penalty or a filter removed is no longer an input."""
    predictors = tuple(
        replace(predictor, terms=tuple(term for term in predictor.terms if any(term.coefficients.values())))
        for predictor in model.predictors
    )
    factors = [factor for predictor in predictors for term in predictor.terms for factor in term.factors]
    used = input_names(*factors, *filter(None, [model.offset]))
    return replace(model, predictors=predictors, inputs={name: model.inputs[name] for name in used})
