"""One row scored term by term, so that a reader can follow it with a calculator."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from sqlgen.model import (
    Factor,
    Keyed,
    Model,
    Outputs,
    Scored,
    Spec,
    as_calculation,
    axis_keys,
    key_label,
    level_text,
)
from sqlgen.model.coefficients import outcomes
from sqlgen.model.factors import Basis
from sqlgen.model.notation import text_of
from sqlgen.model.scales import scale_of
from sqlgen.model.values import summary
from sqlgen.reference import Rows, evaluate, factor_values, term_values
from sqlgen.reference.edge_rows import scored_rows
from sqlgen.views import figure

_DIGITS = 8


@dataclass(frozen=True)
class Step:
    value: str  # whose it is
    name: str
    reading: str  # the level, band, number or formula that gives it
    amount: float | None  # what a term adds to the linear predictor
    result: str = ""


@dataclass(frozen=True)
class WorkedExample:
    inputs: dict[str, str]
    steps: tuple[Step, ...]


def worked_example(spec: Spec, candidates: pa.Table) -> WorkedExample:
    """For the first of `candidates` that scores."""
    scored = scored_rows(spec, candidates)
    rows = Rows(spec.inputs, (scored if len(scored) else candidates).slice(0, 1))
    evaluation, steps = evaluate(spec, rows, Outputs()), list[Step]()
    for name, value in as_calculation(spec).needed.items():
        parts = {part: _text(values[0]) for part, values in evaluation.parts[name].items()}
        if isinstance(value, Scored):
            steps += _terms(name, value.model, evaluation.rows[name])
            steps += (Step(name, part, "", None, parts[part]) for part in Outputs().parts(value.model))
        else:
            steps.append(Step(name, name, summary(value), None, parts["prediction"]))
    return WorkedExample({name: _text(rows.table[name][0].as_py()) for name in spec.column_types}, tuple(steps))


def rounded(table: pa.Table) -> pa.Table:
    """Made-up numbers with three digits, which are easier to follow."""
    columns = [
        pa.array([float(f"{value:.3g}") for value in column.to_pylist()]) if column.type == pa.float64() else column
        for column in table.columns
    ]
    return pa.table(columns, table.column_names)


def _text(value: object) -> str:
    if isinstance(value, float):
        return figure(value, _DIGITS) or "NULL"
    return "NULL" if value is None else level_text(value) if isinstance(value, bool) else str(value)


def _terms(name: str, model: Model, rows: Rows) -> Iterator[Step]:
    scale = scale_of(model)
    first = scale.intercept if scale.name == "relativity" else "(intercept)"
    for outcome, predictor in zip(outcomes(model), model.predictors, strict=True):
        parts = [(first, "", predictor.intercept)] if predictor.intercept is not None else []
        for term in predictor.terms:
            readings = [_reading(factor, rows) for factor in term.factors]
            reading = (
                " : ".join(readings) if term.axes else " × ".join([figure(term.coefficients[()], _DIGITS), *readings])
            )
            parts.append((term.label, reading, float(term_values(term, rows)[0])))
        if offset := model.offset:
            parts.append((f"offset, {text_of(offset)}", _reading(offset, rows), float(factor_values(offset, rows)[0])))
        for label, reading, amount in parts:
            ratio = f"×{figure(scale.shown(amount), _DIGITS)}" if scale.name == "relativity" else ""
            yield Step(name, f"{outcome}: {label}" if outcome else label, reading, amount, ratio)


def _reading(factor: Factor, rows: Rows) -> str:
    if isinstance(factor, Basis):
        return f"curve at {_reading(factor.argument, rows)}"
    value = factor_values(factor, rows)[0]
    if not isinstance(factor, Keyed):
        return _text(value)
    return "NULL" if value < 0 else key_label(factor, axis_keys(factor, rows.inputs)[value])
