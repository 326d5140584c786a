"""The three kinds of value in a calculation. Each has its own inputs, with their levels and policies."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from sqlgen.errors import InputError, did_you_mean, listing
from sqlgen.model.expressions import Expr
from sqlgen.model.factors import Bands, Categorical, Factor, Keyed
from sqlgen.model.glm import Model
from sqlgen.model.inputs import Input, require_plain_text
from sqlgen.model.levels import ColumnType, Level, level_text, type_of_levels
from sqlgen.model.notation import short_label, text_of
from sqlgen.model.terms import key_label
from sqlgen.model.uses import check_uses, require_level, special_codes
from sqlgen.views import counted


@dataclass(frozen=True)
class Scored:
    """A model. An input that `at` names takes that value in every row, and reads no column."""

    model: Model
    at: Mapping[str, Level] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, value in self.at.items():
            if name not in self.inputs:
                hint = did_you_mean(name, self.inputs)
                raise InputError(f"at.{name}: the model has no such input.{hint} It has {listing(self.inputs)}.")
            source = self.inputs[name]
            if not source.is_value(value):
                raise InputError(f"at.{name}: {value!r} is not of type {source.type}. Give one that its column holds.")
            if source.levels:
                require_level(source, value, f"at.{name}")
            is_code = value in special_codes(self.factors, name)
            if source.valid and not is_code and not source.valid[0] <= float(value) <= source.valid[1]:
                raise InputError(f"at.{name}: {value} is outside its valid range {source.span_text(source.valid)}.")

    @property
    def inputs(self) -> Mapping[str, Input]:
        return self.model.inputs

    @property
    def factors(self) -> tuple[Factor, ...]:
        return self.model.factors


@dataclass(frozen=True)
class Formula:
    expression: Expr
    inputs: Mapping[str, Input]

    def __post_init__(self) -> None:
        check_uses(self.factors, self.inputs)

    @property
    def factors(self) -> tuple[Factor, ...]:
        return (self.expression,)


@dataclass(frozen=True)
class Choice:
    """The case for a row's level or band, which alone is read; NULL if there is none."""

    by: Keyed
    cases: Mapping[Level, Expr | Level]  # by level, or by a band's key: all expressions, or all labels
    inputs: Mapping[str, Input]

    def __post_init__(self) -> None:
        check_uses(self.factors, self.inputs)
        if not self.cases:
            raise InputError("cases: there are none. List one for each level or band.")
        for key in self.cases:
            if isinstance(self.by, Categorical):
                require_level(self.inputs[self.by.name], key, "cases")
            elif isinstance(self.by, Bands) and key not in range(self.by.size):
                raise InputError(f"cases: there are more than the {self.by.size} bands.")
        if self.labels and (len(self.labels) < len(self.cases) or len(set(map(type, self.labels))) > 1):
            raise InputError("labels: they must be all text, all numbers or all booleans.")
        require_plain_text("".join(map(str, self.labels)), "labels")

    @cached_property
    def labels(self) -> list[Level]:
        return [case for case in self.cases.values() if isinstance(case, Level)]

    @property
    def type(self) -> ColumnType:
        return type_of_levels(self.labels) if self.labels else "number"

    @cached_property
    def branches(self) -> dict[Expr, list[Level]]:
        """Each distinct expression, with the keys that choose it."""
        branches: dict[Expr, list[Level]] = {}
        for key, case in self.cases.items():
            if not isinstance(case, Level):
                branches.setdefault(case, []).append(key)
        return branches

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        return (self.by, *self.branches)


Value = Scored | Formula | Choice


def summary(value: Value) -> str:
    if isinstance(value, Scored):
        fixed = ", ".join(f"{name} = {value.inputs[name].value_text(level)}" for name, level in value.at.items())
        return f"a model of {counted(len(value.inputs), 'input')}" + (f", at {fixed}" if fixed else "")
    return text_of(value.expression) if isinstance(value, Formula) else f"chosen by {short_label(value.by)}"


def case_rows(choice: Choice) -> list[tuple[str, str]]:
    """Each case's level or band, and what it gives."""
    return [
        (key_label(choice.by, key), level_text(case) if isinstance(case, Level) else text_of(case))
        for key, case in choice.cases.items()
    ]


def read_inputs(value: Value) -> list[Input]:
    """Those that come from a column or from an earlier value."""
    return [source for name, source in value.inputs.items() if not (isinstance(value, Scored) and name in value.at)]


def with_inputs(value: Value, inputs: Mapping[str, Input]) -> Value:
    if all(source is value.inputs[name] for name, source in inputs.items()):
        return value
    if isinstance(value, Scored):
        return replace(value, model=replace(value.model, inputs={**value.inputs, **inputs}))
    return replace(value, inputs={**value.inputs, **inputs})
