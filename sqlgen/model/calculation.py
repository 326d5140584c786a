"""A calculation: named values, each of which reads columns and earlier values. Back ends see only these."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from sqlgen.errors import InputError, did_you_mean, listing, located, option
from sqlgen.model.coefficients import coefficient_blocks, coefficient_frame
from sqlgen.model.expressions import Column
from sqlgen.model.factors import Categorical, walk
from sqlgen.model.glm import Model
from sqlgen.model.inputs import Input, ReadsColumns, require_plain_text
from sqlgen.model.levels import PYTHON_TYPES, ColumnType, Level, level_text, type_of_levels
from sqlgen.model.notation import result_name
from sqlgen.model.responses import Mean
from sqlgen.model.snapping import is_rounded, snapped
from sqlgen.model.values import Choice, Formula, Scored, Value, read_inputs, summary, with_inputs
from sqlgen.views import Heading, Table, as_html

MAX_VALUES = 2_000
#: Each link of a chain is one more stage of SQL, and engines refuse a few hundred.
MAX_CHAIN = 100


class Output(NamedTuple):
    """One column that a value can give. A formula or a choice has only the part "prediction"."""

    value: str
    part: str
    type: ColumnType = "number"


@dataclass(frozen=True)
class Calculation(ReadsColumns):
    """Several models, and arithmetic on them. `models` has each by name, and `to_frame()` their coefficients."""

    name: str
    values: Mapping[str, Value]
    outputs: tuple[str, ...]  # none, for a lone model that is wrapped: its own outputs stand
    description: str = ""

    def __post_init__(self) -> None:
        if self.lone:
            return
        require_plain_text("".join([self.name, self.description, *self.values]), "the name or description")
        self._check_names()
        self._check_order()
        object.__setattr__(self, "values", self._settled())

    @property
    def lone(self) -> Model | None:
        first = next(iter(self.values.values()), None)
        return first.model if not self.outputs and len(self.values) == 1 and isinstance(first, Scored) else None

    @property
    def models(self) -> dict[str, Model]:
        return {name: value.model for name, value in self.values.items() if isinstance(value, Scored)}

    @cached_property
    def results(self) -> dict[str, Output]:
        """What a later value may read, by the name that its input has as `column`."""
        each = () if self.lone else (_results_of(name, value) for name, value in self.values.items())
        return {name: output for results in each for name, output in results.items()}

    @cached_property
    def needed(self) -> dict[str, Value]:
        """The values that some output depends on, in order."""
        wanted = set(self.outputs or self.values)
        for name in reversed(list(self.values)):
            if name in wanted:
                wanted.update(self.sources_of(name))
        return {name: value for name, value in self.values.items() if name in wanted}

    def sources_of(self, name: str) -> list[str]:
        """The values that this one reads."""
        columns = (source.column for source in read_inputs(self.values[name]))
        return list({self.results[column].value: None for column in columns if column in self.results})

    @cached_property
    def inputs(self) -> Mapping[str, Input]:  # type: ignore[override]
        """One for each source column, with every level that any value knows, and the policies on which all agree."""
        if self.lone:
            return self.lone.inputs
        merged: dict[str, Input] = {}
        for column, readers in self._readers(self.needed.values()).items():
            if column not in self.results:
                source = _merged(readers)
                name = column if source.name in merged or source.name in self._columns else source.name
                merged[name] = source if name == source.name else replace(source, name=name)
        return merged

    def __repr__(self) -> str:
        return f"<Calculation {self.name!r} of {listing(self.outputs)} on {listing(self.inputs) or 'no inputs'}>"

    def _repr_html_(self) -> str:
        values = Table(["value", "is"], [[name, summary(value)] for name, value in self.values.items()])
        title = Heading(f"{self.name}: gives {', '.join(self.outputs)}", 4)
        return as_html([title, values, *(coefficient_blocks(self.models) if self.models else ())])

    def to_frame(self) -> Any:
        """Its models' coefficients as a pandas frame, with a column `model` if there are several."""
        return coefficient_frame(self.models)

    @cached_property
    def _columns(self) -> set[str]:
        return set(self._readers(self.values.values()))

    @staticmethod
    def _readers(values: Iterable[Value]) -> dict[str, list[Input]]:
        readers: dict[str, list[Input]] = {}
        for source in (source for value in values for source in read_inputs(value)):
            readers.setdefault(source.column, []).append(source)
        return readers

    def _check_names(self) -> None:
        if not 1 <= len(self.values) <= MAX_VALUES:
            raise InputError(f"values: a calculation takes 1 to {MAX_VALUES:,}, and this has {len(self.values):,}.")
        folded: dict[str, str] = {}
        for name in self.values:
            if not name.strip() or folded.setdefault(name.casefold(), name) != name:
                raise InputError(f"values.{name}: each needs a name that differs in more than letter case. Rename it.")
        for name, value in self.values.items():
            for column in (source.column for source in read_inputs(value) if source.column not in self.results):
                if column.casefold() in folded:
                    raise InputError(
                        f"values.{name}: reads {column!r}, which SQL cannot tell from the value "
                        f"{folded[column.casefold()]!r}. Spell the two alike, or rename the value."
                    )
        if not self.outputs or len(set(self.outputs)) < len(self.outputs):
            raise InputError("outputs: list one or more values, each once.")
        for name in self.outputs:
            if name not in self.values:
                hint = did_you_mean(name, self.values)
                raise InputError(f"outputs: {name!r} is not a value.{hint} The values are {listing(self.values)}.")

    def _check_order(self) -> None:
        chains: dict[str, int] = {}
        for name in self.values:
            sources = self.sources_of(name)
            if name in sources:
                raise InputError(
                    f"values.{name}: reads itself, which is a cycle. If it means a column, give the value another name."
                )
            if later := [source for source in sources if source not in chains]:
                is_cycle = name in self.sources_of(later[0])
                remedy = "reads it in turn. Break the cycle" if is_cycle else "comes later. Move that one up"
                raise InputError(f"values.{name}: reads {later[0]!r}, which {remedy}: a value reads only earlier ones.")
            chains[name] = 1 + max((chains[source] for source in sources), default=0)
            if chains[name] > MAX_CHAIN:
                raise InputError(f"values.{name}: ends a chain of more than {MAX_CHAIN} values, the limit. Merge some.")

    def _settled(self) -> dict[str, Value]:
        """A value that reads a plain number takes the type that the result, or another reader, gives the column."""
        types = {column: _agreed_type(readers) for column, readers in self._readers(self.values.values()).items()}
        types |= {name: output.type for name, output in self.results.items()}
        values, amounts = {}, set[str]()  # the amounts come from a tariff, and are not yet rounded
        for name, value in self.values.items():
            with located(f"values.{name}"):
                inputs = {s.name: _retyped(value, s, types[s.column]) for s in read_inputs(value)}
                read = [source.name for source in inputs.values() if source.column in amounts]
                values[name] = snapped(with_inputs(value, inputs), read)
            if isinstance(value, Scored):
                amounts |= {name} if value.model.is_tariff else set()
            elif read and types[name] == "number" and not (isinstance(value, Formula) and is_rounded(value.expression)):
                amounts.add(name)
        return values


Spec = Model | Calculation


def as_calculation(spec: Spec) -> Calculation:
    if isinstance(spec, Calculation):
        return spec
    return Calculation(spec.name, {spec.name: Scored(spec)}, (), spec.description)


def model_named(calculation: Calculation, name: str | None) -> str:
    """Which value is the model that is meant. With only one, it need not be named."""
    models = calculation.models
    if name in models or (name is None and len(models) == 1):
        return name or next(iter(models))
    if not models:
        raise InputError(f"{calculation.name} holds only formulas and choices, and this needs a model.")
    problem = f"{calculation.name} has several models" if name is None else f"{name!r} is not a model"
    example = option("model_name", next(iter(models)))
    raise InputError(f"{problem}.{did_you_mean(name or '', models)} Name one of {listing(models)}, as in {example}.")


def one_model(spec: Spec, name: str | None = None) -> Model:
    """For a job that needs one model. Any earlier value that it reads becomes a column of that name."""
    calculation = as_calculation(spec)
    return calculation.models[model_named(calculation, name)]


def _results_of(name: str, value: Value) -> dict[str, Output]:
    if not isinstance(value, Scored):
        return {name: Output(name, "prediction", value.type if isinstance(value, Choice) else "number")}
    response = value.model.response
    label = Output(name, "predicted_class", type_of_levels(response.classes))
    if not isinstance(response, Mean):
        classes = list(map(level_text, response.classes))
        chances = {result_name("probability", name, c): Output(name, f"probability_{c}") for c in classes}
        return {name: label, result_name("predicted_class", name): label, **chances}
    results = {
        name: Output(name, "prediction"),
        result_name("linear_predictor", name): Output(name, "linear_predictor"),
    }
    return results if response.threshold is None else results | {result_name("predicted_class", name): label}


def _agreed_type(readers: list[Input]) -> ColumnType:
    stated = (source.type for source in readers if source.type != "number" or source.levels)
    return next(stated, "number")


def _retyped(value: Value, source: Input, kind: ColumnType) -> Input:
    if source.type == kind or (source.type, kind) == ("number", "integer"):
        return source
    is_numeric = any(node == Column(source.name) for factor in value.factors for node in walk(factor))
    is_plain = source.type == "number" and not source.levels and not (kind == "text" and is_numeric)
    if not is_plain and not (kind == "number" and source.type in ("integer", "boolean")):
        how = "levels of type " if Categorical(source.name) in value.factors else ""
        raise InputError(
            f"reads {source.column!r} as {how}{source.type}, but elsewhere it is {kind}. "
            "Give it one `type` under `inputs`, or choose `by` its levels."
        )

    def converted(level: Level | None) -> Level:
        return level if isinstance(level, str) or level is None else PYTHON_TYPES[kind](level)  # type: ignore[return-value]

    levels, missing, unseen = tuple(map(converted, source.levels)), converted(source.missing), converted(source.unseen)
    span = source.range if kind in ("number", "date") else None
    return replace(source, type=kind, levels=levels, missing=missing, unseen=unseen, range=span)


def _merged(readers: list[Input]) -> Input:
    first = readers[0]
    if all(source == first for source in readers):
        return first
    kind = _agreed_type(readers)
    levels = {level: None for source in readers if source.type == kind for level in source.data_levels}
    ranges = [source.range for source in readers if source.range]
    return Input(
        first.name,
        kind,
        first.column,
        tuple(levels),
        range=(min(low for low, _ in ranges), max(high for _, high in ranges)) if ranges else None,
        label=next((source.label for source in readers if source.label), ""),
        valid=next((source.valid for source in readers if source.valid), None),
    )
