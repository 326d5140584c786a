"""A model too large for DuckDB, as several that fit.

However few the rows, DuckDB takes about 55 kB for each term, and a time that grows with the square of the columns.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from sqlgen.batching import batches
from sqlgen.errors import InputError, option
from sqlgen.model import (
    Column,
    Factor,
    Input,
    Link,
    Mean,
    Model,
    Outputs,
    Predictor,
    Spec,
    Term,
    as_calculation,
    input_names,
    unique_name,
)

#: A model with more terms runs in parts.
_MOST_TERMS = 10_000
#: What cannot run in parts is refused beyond this many.
_MOST_WHOLE_TERMS = 30_000
_PART_TERMS = 250


def oversized(spec: Spec, outputs: Outputs, *, on_duckdb: bool) -> Model | None:
    """The model, if it should run in parts, and can: intervals, reasons and draws need all the terms at once."""
    calculation = as_calculation(spec)
    model = calculation.lone
    count = sum(1 for name, each in calculation.models.items() if name in calculation.needed for _ in each.terms())
    if on_duckdb and count > _MOST_TERMS and model and not model.draws and outputs == Outputs(outputs.prefix):
        return model
    if count > _MOST_WHOLE_TERMS:
        raise InputError(
            f"{count:,} terms are too many to check in one query here, where the limit is {_MOST_WHOLE_TERMS:,}. "
            f"Check each model by itself, with {option('dialect', 'duckdb')} and no draws or added outputs: "
            "it then runs in parts."
        )
    return None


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
