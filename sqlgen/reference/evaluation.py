"""A calculation on rows: each value in turn, then the outputs by name."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sqlgen.model import (
    Calculation,
    Choice,
    Const,
    Factor,
    Formula,
    Level,
    Outputs,
    Scored,
    Spec,
    Value,
    as_calculation,
    axis_keys,
    input_names,
)
from sqlgen.model.dependents import stepped_values, uses_of
from sqlgen.model.uses import special_codes
from sqlgen.reference.design import factor_values, key_position
from sqlgen.reference.predictions import labels_at, model_parts
from sqlgen.reference.rows import Mask, Rows, Scores, column_of


@dataclass
class Evaluation:
    """Every needed value of a calculation on the same rows. NULL is NaN among numbers, and None among labels."""

    calculation: Calculation
    outputs: Outputs
    count: int
    rows: dict[str, Rows] = field(default_factory=dict)  # by value: the rows as that value reads them
    parts: dict[str, Scores] = field(default_factory=dict)  # by value, then by part

    def result(self, name: str) -> NDArray[Any]:
        output = self.calculation.results[name]
        return self.parts[output.value][output.part]

    def unscored(self, value: str) -> Mask:
        """Where the value is NULL: for a model, its prediction or its class."""
        parts = self.parts[value]
        return is_null(parts["prediction" if "prediction" in parts else "predicted_class"])

    @property
    def lacks_output(self) -> Mask:
        """Where any of the calculation's outputs is NULL."""
        names = self.calculation.outputs or self.calculation.values
        return np.asarray(np.any([self.unscored(name) for name in names], axis=0))

    @cached_property
    def counting(self) -> dict[str, Mask]:
        """By value, the rows in which it counts: not those for which a choice took another case."""
        counting: dict[str, Mask] = {}
        for name, uses in reversed(uses_of(self.calculation).items()):
            counting[name] = np.full(self.count, name in self.calculation.outputs or not uses)
            for later, keys in uses:
                counting[name] |= counting[later] & (keys is None or self.chooses(later, keys))
        return counting

    def chooses(self, name: str, keys: list[Level]) -> Mask:
        """The rows in which a choice takes one of these cases."""
        choice, rows = self.calculation.values[name], self.rows[name]
        assert isinstance(choice, Choice)
        return np.isin(factor_values(choice.by, rows), [key_position(choice.by, key, choice.inputs) for key in keys])


def is_null(values: NDArray[Any]) -> Mask:
    return np.asarray(np.equal(values, np.array(None)) if values.dtype == object else np.isnan(values))


@np.errstate(all="ignore")
def evaluate(spec: Spec, rows: Rows, outputs: Outputs) -> Evaluation:
    """`rows` are for `spec.inputs`."""
    calculation = as_calculation(spec)
    outputs.columns(calculation)  # refuses options that the spec cannot serve
    evaluation = Evaluation(calculation, outputs, rows.count)
    stepped = stepped_values(calculation)
    for name, value in calculation.needed.items():
        table = (rows.as_shown if name in stepped else rows).table
        own = evaluation.rows[name] = rows if calculation.lone else _rows_of(value, evaluation, table)
        if isinstance(value, Scored):
            parts = model_parts(value.model, own, outputs.for_value(calculation, name), value.at)
            evaluation.parts[name] = _where_valid(parts, _invalid(value, own, *value.factors))
        elif isinstance(value, Formula):
            parts = {"prediction": np.array(factor_values(value.expression, own))}
            evaluation.parts[name] = _where_valid(parts, _invalid(value, own, value.expression))
        else:
            evaluation.parts[name] = _chosen(value, own)
    if outputs.reasons and not calculation.lone and (described := outputs.described(calculation)):
        parts, unused = evaluation.parts[described], ~evaluation.counting[described]
        parts |= {name: np.where(unused, np.array(None), parts[name]) for name in outputs.reason_names}
    return evaluation


def _rows_of(value: Value, evaluation: Evaluation, source: pa.Table) -> Rows:
    inputs, columns = dict(value.inputs), dict[str, pa.Array]()
    for name, read in value.inputs.items():
        if isinstance(value, Scored) and name in value.at:
            inputs[name] = replace(read, column=f"at({name})")  # another input may read the column itself
            columns[inputs[name].column] = pa.repeat(column_of(read, [value.at[name]])[0], evaluation.count)
        elif read.column in evaluation.calculation.results:
            columns[read.column] = pa.array(evaluation.result(read.column), from_pandas=True)
        else:
            columns[read.column] = source[read.column]
    return Rows(inputs, columns or {"": pa.nulls(evaluation.count)})


def _invalid(value: Value, rows: Rows, *factors: Factor) -> Mask | None:
    limited = [name for name in input_names(*factors) if value.inputs[name].valid]
    masks = [rows.is_invalid(name, special_codes(value.factors, name)) for name in limited]
    return np.any(masks, axis=0) if masks else None


def _where_valid(parts: Scores, invalid: Mask | None) -> Scores:
    if invalid is None or not invalid.any():
        return parts
    null = invalid.repeat(len(next(iter(parts.values()))) // len(invalid))  # there may be a row for each draw
    return {
        name: values if name == "draw" else np.where(null, np.array(None if values.dtype == object else np.nan), values)
        for name, values in parts.items()
    }


def _chosen(choice: Choice, rows: Rows) -> Scores:
    groups = [[key] for key in choice.cases] if choice.labels else list(choice.branches.values())
    numbers = {key: number for number, keys in enumerate(groups) for key in keys}
    # -1 is no case. An unknown key, being -1 too, finds the spare last place.
    number_at = np.array([*(numbers.get(key, -1) for key in axis_keys(choice.by, choice.inputs)), -1])
    taken = number_at[factor_values(choice.by, rows)]
    if choice.labels:
        result = labels_at(choice.labels, taken, taken < 0).astype(float if choice.type == "number" else object)
    else:
        constants = [case.value if isinstance(case, Const) else np.nan for case in choice.branches]
        result = np.array([*constants, np.nan])[taken]
    for number, case in enumerate(choice.branches):
        if not isinstance(case, Const):
            invalid = _invalid(choice, rows, case)
            np.copyto(result, factor_values(case, rows), where=(taken == number) & (invalid is None or ~invalid))
    return _where_valid({"prediction": result}, _invalid(choice, rows, choice.by))
