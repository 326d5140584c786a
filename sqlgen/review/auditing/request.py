"""What an audit is asked for, and what follows from that and the spec."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from sqlgen.errors import InputError, did_you_mean, listing, option
from sqlgen.model import (
    Calculation,
    Categorical,
    Choice,
    ColumnType,
    Input,
    Level,
    Output,
    Outputs,
    Scored,
    Value,
    level_text,
)
from sqlgen.model.uses import fatal_names
from sqlgen.model.values import read_inputs
from sqlgen.review.exposure import is_exposure

Topic = Literal["unscored", "score", "score drift", "stored", "outcome", "state", "group"]
#: A topic, and the input that it is about, if any.
Key = tuple[Topic, str]


@dataclass(frozen=True)
class Request:
    calculation: Calculation
    select: str | None = None
    expect: str | None = None
    tolerance: float | None = None
    actual: str | None = None
    actual_type: ColumnType = "number"
    weight: str | None = None
    by_level: bool = False
    #: Where a training sample's tenths meet, for the subjects that are compared with it.
    edges: Mapping[Key, Sequence[float]] = field(default_factory=dict)
    #: Where the buckets that make tenths are narrowest, if not at 0.
    centres: Mapping[Key, float] = field(default_factory=dict)

    @cached_property
    def score(self) -> str:
        """The output that is audited."""
        names = Outputs().names(self.calculation)
        if self.select is not None and self.select not in names:
            hint = did_you_mean(self.select, names)
            raise InputError(f"{option('select', self.select)} is not an output.{hint} They are {listing(names)}.")
        if not self.select and self.actual and len(self.numeric_outputs) == 1:
            return self.numeric_outputs[0]
        return self.select or Outputs().main_name(self.calculation)

    @property
    def numeric_outputs(self) -> list[str]:
        return [name for name, output in Outputs().columns(self.calculation).items() if output.type == "number"]

    @cached_property
    def output(self) -> Output:
        return Outputs().columns(self.calculation)[self.score]

    @cached_property
    def classes(self) -> tuple[Level, ...]:
        """Those of the value that gives the score, if it has any."""
        value = self.calculation.values[self.output.value]
        if isinstance(value, Scored):
            return tuple(value.model.response.classes)
        return tuple(dict.fromkeys(value.labels)) if isinstance(value, Choice) else ()

    @property
    def is_numeric(self) -> bool:
        return self.output.type == "number"

    @property
    def actual_holds_classes(self) -> bool:
        """Numbers are themselves, unless they are the model's codes for its classes, such as 1 and 2."""
        if self.actual_type == "text" or self.output.part.startswith("probability_"):
            return True
        if self.actual_type == "boolean" or self.output.part != "prediction":
            return False
        codes = [level_text(name).removesuffix(".0") for name in self.classes]
        return codes not in ([], ["0", "1"]) and all(code.removeprefix("-").isdecimal() for code in codes)

    @cached_property
    def weight_is_exposure(self) -> bool:
        return is_exposure(self.calculation, self.score, self.weight)

    def is_required(self, source: Input) -> bool:
        """Whether a lone model has no score for any row in which the input is missing or unseen."""
        has_policy = source.missing is not None or source.unseen is not None
        return source.name in self._fatal_names and not has_policy

    @cached_property
    def _fatal_names(self) -> set[str]:
        """An input that lists levels, but is read only as a number, scores an unseen one."""
        if not (model := self.calculation.lone):
            return set()
        keyed = {factor.name for factor in model.factors if isinstance(factor, Categorical)}
        return {name for name in fatal_names(model.factors) if name in keyed or not model.inputs[name].levels}

    @cached_property
    def readers(self) -> dict[str, list[tuple[Value, str]]]:
        """By column: each value that reads it, with the name under which it does."""
        readers: dict[str, list[tuple[Value, str]]] = {}
        for value in self.calculation.needed.values():
            for source in read_inputs(value):
                readers.setdefault(source.column, []).append((value, source.name))
        return readers

    @property
    def other_columns(self) -> dict[str, ColumnType]:
        """Those that are read beside the inputs."""
        kinds: list[ColumnType] = ["number", self.actual_type, self.output.type]
        return {name: kind for name, kind in zip([self.weight, self.actual, self.expect], kinds, strict=True) if name}
