"""A fit that is several models, or a model and some arithmetic, as a calculation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from string import Template

from sqlgen.model import Calculation, Expr, Formula, Input, Model, Names, Scored, Value, input_names, parse_expression


class Values:
    """The values so far. Each takes the name that it asks for, unless one of `columns` or another value has it."""

    def __init__(self, columns: Iterable[str]) -> None:
        self.named: dict[str, Value] = {}
        self._taken = Names(columns)

    def add(self, wanted: str, value: Value | Model) -> str:
        name = self._taken.take(wanted)
        self.named[name] = Scored(replace(value, name=name)) if isinstance(value, Model) else value
        return name

    def formula(self, wanted: str, expression: Expr, inputs: Mapping[str, Input] | None = None) -> str:
        """What it reads are plain numbers, unless `inputs` describes them."""
        read = {name: (inputs or {}).get(name) or Input(name) for name in input_names(expression)}
        return self.add(wanted, Formula(expression, read))

    def calculation(self, name: str, outputs: Sequence[str]) -> Calculation:
        return Calculation(name, self.named, tuple(outputs))


def calculation_of(name: str, models: Mapping[str, Model], formulas: Mapping[str, str]) -> Calculation:
    """The outputs are the `formulas`, in which $name stands for one of the `models`."""
    values = Values(column for model in models.values() for column in model.column_types)
    names = {wanted: values.add(wanted, model) for wanted, model in models.items()}
    expressions = {wanted: parse_expression(Template(text).substitute(names)) for wanted, text in formulas.items()}
    return values.calculation(name, [values.formula(*formula) for formula in expressions.items()])
