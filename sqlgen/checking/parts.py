"""A model too large for DuckDB, as several that fit. DuckDB takes about 55 kB for each term, however few the rows."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from sqlgen.batching import batches
from sqlgen.model import Column, Factor, Input, Link, Mean, Model, Predictor, Term, input_names, unique_name

MOST_TERMS = 10_000
_PART_TERMS = 4_000


def in_parts(model: Model) -> tuple[dict[str, Model], Model]:
    """Models that each sum some of the terms, by the column that takes the sum; and one that adds those columns."""
    parts: dict[str, Model] = {}
    predictors, taken = [], {*model.inputs, *model.column_types}
    for predictor in model.predictors:
        sums = []
        for terms in batches(predictor.terms, _PART_TERMS):
            name = unique_name(f"part_{len(parts) + 1}", taken)
            inputs = _inputs(model, (factor for term in terms for factor in term.factors))
            parts[name] = Model(name, inputs, (Predictor(None, terms),), Mean(Link("identity")))
            sums.append(Term((Column(name),), {(): 1.0}))
        predictors.append(Predictor(predictor.intercept, tuple(sums)))
    inputs = {**{name: Input(name) for name in parts}, **_inputs(model, filter(None, [model.offset]))}
    return parts, replace(model, inputs=inputs, predictors=tuple(predictors), covariance=None)


def _inputs(model: Model, factors: Iterable[Factor]) -> Mapping[str, Input]:
    return {name: model.inputs[name] for name in input_names(*factors)}
