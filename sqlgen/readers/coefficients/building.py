"""Estimates, with the user's options, to a Model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlgen.errors import InputError, did_you_mean, listing, located, option
from sqlgen.model import Cumulative, Link, Mean, Response, Softmax, level_text
from sqlgen.readers.coefficients.columns import design_columns
from sqlgen.readers.coefficients.deviance import evidence_of
from sqlgen.readers.coefficients.digits import ask_about_digits, rounding_of_terms
from sqlgen.readers.coefficients.estimates import Estimate, Estimates
from sqlgen.readers.coefficients.intercepts import ask_about_intercept, with_one_intercept, with_stated_intercept
from sqlgen.readers.coefficients.offsets import offset_of
from sqlgen.readers.coefficients.sample import Inputs
from sqlgen.readers.coefficients.scale import link_and_scale, on_link_scale, on_raw_inputs
from sqlgen.readers.core.assembly import Design
from sqlgen.readers.core.contract import Imported
from sqlgen.readers.core.levels import typed_levels
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.source import Source


def build(estimates: Estimates, options: ImportOptions, draws: Any = None) -> Imported:
    """`draws` has a row for each estimate."""
    with located(estimates.source):
        if not estimates.rows:
            raise InputError("there are no coefficients in it. Give each term a row, with its coefficient.")
        if options.standardized and not estimates.scaling:
            raise InputError(f"{option('standardized', True)} needs a table with columns `mean` and `scale`.")
        estimates = with_stated_terms(estimates, options)
    inputs = Inputs(options, estimates.variables, (row.name + (row.level or "") for row in estimates.rows))
    with located(estimates.source):
        estimates = with_one_intercept(estimates, inputs)
        link, are_ratios = link_and_scale(estimates, inputs)
        rows = on_link_scale(estimates.rows, are_ratios)
        rows = on_raw_inputs(with_stated_intercept(rows, estimates, are_ratios, options), estimates.scaling)
        offset = offset_of(estimates, link, inputs)
        estimates = replace(estimates, rows=rows, are_ratios=are_ratios)
        columns, sources = design_columns(estimates, inputs, offset, options)
        ask_about_intercept(estimates, columns, link, inputs)

        response, outcomes = _response(estimates, link, options)
        design = Design(columns, sources)
        if draws is not None:  # a stated intercept is the same in every draw
            draws = [*draws, *([row.value] * len(draws[0]) for row in rows[len(draws) :])]
        model = design.model(
            Source(estimates.source).stem,
            [design.predictor(_of_outcome(rows, outcome, "value")) for outcome in outcomes],
            response,
            offset=offset,
            stated_family=estimates.family,
            description=estimates.description,
            draws={} if draws is None else design.vectors(draws),
            is_tariff=are_ratios and link == Link("log"),
        )
        matters = estimates.is_printed or options.expect is not None
        if not any(row.rounding and (matters or not row.value) for row in rows):
            return Imported(model)
        rounding = rounding_of_terms(columns, sources, [_of_outcome(rows, each, "rounding") for each in outcomes])
        ask_about_digits(estimates, columns, model, rounding[0], inputs)
        return Imported(model, rounding=rounding, evidence=evidence_of(estimates.statistic, model, rounding[0], inputs))


def _of_outcome(rows: Sequence[Estimate], outcome: str | None, field: str) -> list[float]:
    """One predictor's numbers. Those of other classes, and those that are aliased, are 0."""
    return [(getattr(row, field) or 0.0) if row.outcome == outcome else 0.0 for row in rows]


def with_stated_terms(estimates: Estimates, options: ImportOptions) -> Estimates:
    if not (terms := options.terms):
        return estimates
    listed = (part[0] for row in estimates.rows for part in row.parts or () if isinstance(part, tuple))
    names = {*(row.name for row in estimates.rows), *listed}
    for name in terms.keys() - names:
        raise InputError(f"{option('terms', name)}: no coefficient has that name.{did_you_mean(name, names)}")

    def renamed(row: Estimate) -> Estimate:
        parts = tuple((terms.get(p[0], p[0]), p[1]) if isinstance(p, tuple) else p for p in row.parts or ())
        if parts != (row.parts or ()):
            return row._replace(parts=parts)
        return row._replace(name=terms[row.name], parts=None) if row.name in terms else row

    is_formula_intact = not terms.keys() & (estimates.variables or ())
    rows = list(map(renamed, estimates.rows))
    return replace(estimates, rows=rows, variables=estimates.variables if is_formula_intact else None)


def _response(estimates: Estimates, link: Link | None, options: ImportOptions) -> tuple[Response, Sequence[str | None]]:
    """With the outcome of each predictor. A class that is stated, and has no coefficients, is the reference."""
    if link and estimates.cutpoints:
        classes = estimates.classes or tuple(range(len(estimates.cutpoints) + 1))
        return Cumulative(link, classes, estimates.cutpoints), [None]
    if link:
        return Mean(link, estimates.classes), [None]
    outcomes = list(dict.fromkeys(str(row.outcome) for row in estimates.rows))
    classes = tuple(options.classes or estimates.classes or typed_levels(outcomes))
    labels = list(map(level_text, classes)) if options.classes or estimates.classes else outcomes
    if not 0 <= len(labels) - len(outcomes) <= 1 or not set(outcomes) <= set(labels):
        raise InputError(f"{option('classes')} must list {listing(outcomes)}, and at most one more as the reference.")
    return Softmax(classes), labels
