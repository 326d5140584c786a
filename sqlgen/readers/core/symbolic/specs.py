"""A graph written out as a spec: one model if it is one, and otherwise a calculation with the source's own names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

from sqlgen.errors import InputError
from sqlgen.model import (
    Calculation,
    Choice,
    Expr,
    Formula,
    Input,
    Level,
    Link,
    Mean,
    Model,
    Names,
    Response,
    Scored,
    Spec,
    Value,
)
from sqlgen.readers.core.assembly import Design
from sqlgen.readers.core.symbolic.axes import lists_levels
from sqlgen.readers.core.symbolic.design import design_columns
from sqlgen.readers.core.symbolic.expressions import Expressions
from sqlgen.readers.core.symbolic.nodes import NULL, ZERO, Apply, Constant, Field, Node, Switch, is_absent, leaves
from sqlgen.readers.core.symbolic.operations import constant, map_leaves
from sqlgen.readers.core.symbolic.shapes import Linear, Shapes
from sqlgen.readers.core.symbolic.terms import Expansion, Summand, without_offset


def spec_of(
    name: str, outputs: Mapping[str, Node], columns: Mapping[str, Input], names: Mapping[Node, str], main: str | None
) -> tuple[Spec, dict[str, str]]:
    """The spec, and its name for each output. `main` is the output that is the source's prediction, if one is."""
    if main is not None and len(outputs) <= 2:
        others = [output for output in outputs if output != main]
        writer = SpecWriter({main: outputs[main]}, columns, names)
        linear = writer.shapes.linear(outputs[main])
        if all(linear and outputs[other] is linear.eta for other in others) and isinstance(
            spec := writer.spec(name), Model
        ):
            return spec, {main: "prediction", **dict.fromkeys(others, "linear_predictor")}
    has_own = main is None or "prediction" in map(str.casefold, [*outputs, *columns])
    writer = SpecWriter(outputs if has_own else {**outputs, "prediction": outputs[str(main)]}, columns, names)
    return writer.spec(name), {output: writer.output_names[output] for output in outputs}


def lone_model(
    name: str, etas: Sequence[Node], response: Response, columns: Mapping[str, Input], offset: Node, **fields: Any
) -> Model | None:
    """The model with these linear predictors, unless it would read other values. `fields` are Model's others."""
    writer = SpecWriter({name: Apply.of("+", (*etas, offset))}, columns, {})
    model = writer.model(name, etas, response, offset, **fields)
    return None if writer.values else model


class SpecWriter:
    """`columns` describe the source's columns, and `names` are its own for the nodes that have one."""

    def __init__(self, outputs: Mapping[str, Node], columns: Mapping[str, Input], names: Mapping[Node, str]) -> None:
        self.outputs, self.columns = outputs, columns
        own = {node: name for name, node in reversed(list(outputs.items()))}
        self.shapes = Shapes(outputs.values(), {**names, **own})
        self.values: dict[str, Value] = {}
        self._taken = Names(columns)
        #: An output's name in the spec differs if a column has it.
        self.output_names = {name: self._taken.take(name) for name in outputs}
        self._names = {node: self.output_names[name] for node, name in own.items()}

    def spec(self, name: str) -> Spec:
        for output, node in self.outputs.items():
            if (first := self._value_name(node, output)) != (own := self.output_names[output]):
                read = self._expressions(own, in_model=False)
                self.values[own] = self.values[first] if node.gives_text else Formula(read.by_name(node), read.inputs)
        first_value, *others = self.values.values()
        if isinstance(first_value, Scored) and not others:
            return replace(first_value.model, name=name)
        return Calculation(name, self.values, tuple(self.output_names.values()))

    def model(self, name: str, etas: Sequence[Node], response: Response, offset: Node = ZERO, **fields: Any) -> Model:
        """The model with these linear predictors. Any value that it reads is added to `values`."""
        read = self._expressions(name, in_model=True)
        sums = [Expansion(eta, self.shapes.is_factor).summands for eta in etas]
        if offset is ZERO and response == Mean(Link("log")):
            sums[0], offset = without_offset(sums[0])
        summands = [summand for each in sums for summand in each]
        columns = iter(design_columns(summands, read))
        fields["offset"] = None if offset is ZERO else read.of(offset)
        predictors = []
        for each in sums:
            weighted = [next(columns) for _ in each]
            constants = [summand.weight for summand in each if not summand.tables and not summand.factors]
            weighted = [pair for pair in weighted if pair[1]] + [(float(sum(constants)), [])] * bool(constants)
            design = Design([parts for _, parts in weighted], read.inputs.values())
            predictors.append(design.predictor([weight for weight, _ in weighted]))
        return Design([], read.inputs.values()).model(name, predictors, response, **fields)

    def _expressions(self, owner: str, *, in_model: bool) -> Expressions:
        return Expressions(self.shapes, self.columns, partial(self._value_name, owner=owner), in_model)

    def _value_name(self, node: Node, owner: str) -> str:
        if node not in self._names:
            self._names[node] = self._taken.take(self.shapes.names.get(node) or self._made_name(node, owner))
        if (name := self._names[node]) not in self.values:
            self.values[name] = self._value(node, name)
        return name

    def _made_name(self, node: Node, owner: str) -> str:
        """For a value that the source does not name, within the value `owner`."""
        if isinstance(node, Switch) and isinstance(node.subject, Field) and self.shapes.is_choice(node):
            return f"by_{node.subject.column}"
        kind = "model" if self.shapes.linear(node) else "part"
        if kind == "part" and len(node.columns) == 2:
            return "_".join(sorted(node.columns))
        stem = re.sub(r"_?(?:model|part)(?:_\d+)?$|^prediction$|^linear_predictor$", "", owner)
        return f"{stem}_{kind}" if stem else kind

    def _value(self, node: Node, name: str) -> Value:
        if is_absent(node):
            raise InputError(f"{name} is NULL in every row.")
        if node.gives_text:
            return self._labels(node, name)
        linear = self.shapes.linear(node)
        if not linear and isinstance(node, Switch) and node.is_table and list(self.outputs.values()) == [node]:
            linear = Linear(Link("identity"), node)
        if linear and Expansion(linear.eta, self.shapes.is_factor).summands != [Summand(Decimal(1), (), (node,))]:
            return Scored(self.model(name, [linear.eta], Mean(linear.link), is_tariff=linear.is_tariff))
        if isinstance(node, Switch) and self.shapes.is_choice(node):
            return self._choice(node, name)
        read = self._expressions(name, in_model=False)
        return Formula(read.spelled_out(node), read.inputs)

    def _labels(self, node: Node, name: str) -> Choice:
        labels = [leaf for leaf in leaves(node) if not is_absent(leaf)]
        if not isinstance(node, Switch) or not all(isinstance(leaf, Constant) and leaf.gives_text for leaf in labels):
            raise InputError(f"{name} mixes fixed labels with other values, and a spec's text is a choice of labels.")
        if not node.points or any(branch.columns for branch in node.branches):
            numbers = {label: constant(at) for at, label in enumerate(labels)}
            case = map_leaves(node, lambda leaf: numbers.get(leaf, NULL))
            self.shapes.names.setdefault(case, f"{name}_case")
            branches = [*(label for label in labels for _ in range(2)), labels[-1], NULL]
            node = Switch.of(case, tuple(at + 0.5 for at in range(len(labels))), tuple(branches))
        return self._choice(node, name)

    def _choice(self, node: Any, name: str) -> Choice:
        read = self._expressions(name, in_model=False)
        results = [None if is_absent(branch) else branch for branch in node.branches]
        by, keys = read.axis(node.subject, node.points, results, as_levels=lists_levels(node))
        cases: dict[Level, Expr | Level] = {}
        for at, key in keys.items():
            branch = node.branches[at]
            if isinstance(key, str) and branch not in self.shapes.names and self.shapes.linear(branch):
                self._names.setdefault(branch, self._taken.take(f"{name}_{key.strip('()')}"))
            cases[key] = branch.value if branch.gives_text else read.of(branch)
        return Choice(by, cases, read.inputs)
