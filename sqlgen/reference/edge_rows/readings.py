"""The parts of a spec that are read together, and the ordinary rows in which they are read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from sqlgen.model import (
    Calculation,
    Choice,
    Column,
    Const,
    Expr,
    Factor,
    Formula,
    Input,
    Level,
    Outputs,
    Scored,
    Value,
    input_names,
    substituted,
    unique_name,
)
from sqlgen.model.values import read_inputs
from sqlgen.reference.evaluation import evaluate
from sqlgen.reference.rows import Floats, Mask, Rows, values_of
from sqlgen.reference.scores import score_rows


@dataclass
class Reading:
    """A model, a formula, or one case or the `by` of a choice. A case counts only in the rows that choose it."""

    calculation: Calculation
    value: Value
    factors: tuple[Factor, ...]
    usual: pa.Table
    #: Values of source columns with which the choices above it lead here.
    route: Mapping[str, Level | None]

    @cached_property
    def sources(self) -> dict[str, Input]:
        """The inputs that are columns of the data."""
        read = {s.name: s for s in read_inputs(self.value) if s.column not in self.calculation.results}
        return {name: read[name] for name in input_names(*self.factors) if name in read}

    def source_of(self, argument: Expr) -> Input | None:
        return self.sources.get(argument.name) if isinstance(argument, Column) else None

    def alone(self, argument: Expr) -> Calculation:
        """A calculation of just this expression, which reads no more columns than it needs."""
        fixed = self.value.at if isinstance(self.value, Scored) else {}
        numbers: dict[Factor, Expr] = {Column(n): Const(v) for n, v in fixed.items() if not isinstance(v, str)}
        argument = substituted(argument, numbers.get)
        inputs = {name: replace(self.value.inputs[name], valid=None) for name in input_names(argument)}
        earlier = {} if self.calculation.lone else self.calculation.needed
        name = unique_name("sqlgen_edge", earlier)
        return Calculation(name, {**earlier, name: Formula(argument, inputs)}, (name,))


def computed(alone: Calculation, table: pa.Table) -> Floats:
    (values,) = score_rows(alone, Rows(alone.inputs, table), Outputs()).values()
    return values


def readings_of(calculation: Calculation, usual: pa.Table) -> Iterator[Reading]:
    if model := calculation.lone:
        yield Reading(calculation, Scored(model), model.factors, usual, {})
        return
    evaluation = evaluate(calculation, Rows(calculation.inputs, usual), Outputs())
    is_read = {name: np.full(len(usual), name in calculation.outputs) for name in calculation.needed}
    deciding: dict[str, set[str]] = {name: set() for name in calculation.needed}
    behind = columns_behind(calculation)
    for name, value in reversed(calculation.needed.items()):
        parts: list[tuple[tuple[Factor, ...], Mask, set[str]]] = [(value.factors, is_read[name], deciding[name])]
        if isinstance(value, Choice):
            by = deciding[name].union(*(behind[value.inputs[source].column] for source in input_names(value.by)))
            cases = ((case, keys) for case, keys in value.branches.items() if input_names(case))
            parts = [((value.by,), is_read[name], deciding[name])]
            parts += [((case,), is_read[name] & evaluation.chooses(name, keys), by) for case, keys in cases]
        for factors, rows, columns in parts:
            for source in input_names(*factors):
                if earlier := calculation.results.get(value.inputs[source].column):
                    is_read[earlier.value] |= rows
                    deciding[earlier.value] |= columns
            own = usual.filter(rows) if rows.any() else usual
            route = {column: values_of(own[column][:1])[0] for column in sorted(columns) if len(own) < len(usual)}
            yield Reading(calculation, value, factors, own, route)


def columns_behind(calculation: Calculation) -> dict[str, set[str]]:
    """For each column and each result, the source columns on which it depends."""
    behind = {column: {column} for column in calculation.column_types}
    for name, output in calculation.results.items():
        if value := calculation.needed.get(output.value):
            behind[name] = set().union(*(behind[source.column] for source in read_inputs(value)))
    return behind
