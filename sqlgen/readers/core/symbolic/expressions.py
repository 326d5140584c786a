"""Nodes as the expressions and axes of one model, formula or choice, and the inputs that those read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import groupby
from typing import Any

from sqlgen.errors import InputError, listing
from sqlgen.model import Call, Categorical, Column, Const, Expr, Input, IsIn, IsMissing, Keyed, call, unique_name
from sqlgen.model.levels import PYTHON_TYPES
from sqlgen.readers.core.features import balanced
from sqlgen.readers.core.symbolic.axes import Keys, Results, bands_for, levels_for
from sqlgen.readers.core.symbolic.nodes import (
    ONE,
    ZERO,
    Apply,
    Constant,
    Field,
    Node,
    Switch,
    is_absent,
    is_test,
    positions_of,
)
from sqlgen.readers.core.symbolic.operations import can_fail, is_null_when
from sqlgen.readers.core.symbolic.shapes import Shapes

_NULL = call("/", 0, 0)
_OPPOSITES = {"<": ">=", "==": "!="}
#: A longer sum is added by halves, so that it nests no deeper than a spec may.
_LONGEST_CHAIN = 8


@dataclass
class Expressions:
    shapes: Shapes
    #: Each source column's type, and whatever else is known of it.
    columns: Mapping[str, Input]
    #: Makes a node a value of the calculation, and gives its name.
    value_name: Callable[[Node], str]
    in_model: bool

    def __post_init__(self) -> None:
        self.inputs: dict[str, Input] = {}
        self._names: dict[Input, str] = {}

    def of(self, node: Node) -> Expr:
        return self.by_name(node) if self.shapes.is_value(node, in_model=self.in_model) else self.spelled_out(node)

    def spelled_out(self, node: Node) -> Expr:
        match self.shapes.with_tariff(node):
            case Field() as column:
                if self.columns[column.column].type == "text":
                    raise InputError(f"the text column {column.column!r} is used as a number, which is not supported.")
                return Column(self._name(self._source(column)))
            case Constant(str(text)):
                raise InputError(f"the text {text!r} is used as a number, which is not supported.")
            case Constant(float(number) | int(number)):
                return Const(number)
            case Apply("!=", (Switch() as rule, Constant(0))) if rule.is_table:
                return _or_zero(self._holds(rule))
            case Apply("+", arguments):
                addends = list(map(self.of, arguments))
                return balanced(_plus, addends) if len(addends) > _LONGEST_CHAIN else reduce(_plus, addends)
            case Apply(function, arguments):
                return call(function, *map(self.of, arguments))
            case Switch() as switch:
                return self._choice(switch)
        return _NULL

    def axis(self, subject: Node, points: Sequence[Any], results: Results, *, as_levels: bool) -> tuple[Keyed, Keys]:
        if all(result is None for result in results):
            raise InputError(f"no value of {listing(sorted(subject.columns))} would give a score.")
        if isinstance(subject, Field) and (as_levels or self.is_boolean(subject)):
            source, keys = levels_for(self._source(subject, as_levels=True), points, results)
            return Categorical(self._name(source)), keys
        # A missing bin takes a NULL input, but not a value outside a function's domain, unless that is an input.
        is_input = results[-1] is not None and can_fail(subject)
        return bands_for(self.by_name(subject) if is_input else self.of(subject), points, results)

    def is_boolean(self, node: Node) -> bool:
        return isinstance(node, Field) and self.columns[node.column].type == "boolean"

    def by_name(self, node: Node) -> Expr:
        return Column(self._name(Input(self.value_name(node))))

    def _source(self, node: Field, *, as_levels: bool = False) -> Input:
        source = self.columns[node.column]
        if not as_levels or node.missing is not None:
            source = replace(source, levels=())
        missing = None if node.missing is None else PYTHON_TYPES[source.type](node.missing)
        return replace(source, missing=missing, valid=node.valid)

    def _name(self, source: Input) -> str:
        """A column that is read in two ways, say as levels and as a number, gives two inputs."""
        if source not in self._names:
            name = source.name
            if name in self.inputs:
                name = unique_name(name, {*self.inputs, *self.columns})
            self._names[source], self.inputs[name] = name, replace(source, name=name)
        return self._names[source]

    def _is_missing(self, node: Node) -> Expr:
        if isinstance(node, Field):
            earlier = (name for name, source in self.inputs.items() if source.column == node.column)
            return IsMissing(next(earlier, None) or self._name(self._source(node)))
        value = self.of(node)
        return IsMissing(value.name) if isinstance(value, Column) else call("coalesce", call("*", value, 0), 1)

    def _choice(self, node: Switch) -> Expr:
        subject, (*known, if_null) = node.subject, node.branches
        positions = positions_of(known)
        if len(positions) == 1:
            return self._unless_missing(subject, known[0], if_null)
        # What NULL gives, or else the most scattered branch, needs no test.
        last = if_null if if_null in positions and not is_absent(if_null) else None
        last = known[1] if is_test(subject) and not last else last
        last = last or max(reversed(positions), key=lambda branch: (len(_runs(positions[branch])), branch is ZERO))
        takes_null = last is if_null and not is_absent(last)
        result = self.of(last)
        for branch in reversed([branch for branch in positions if branch is not last]):
            test = self._test(node, positions[branch])
            test = _or_zero(test) if takes_null else test
            result = test if (branch, result) == (ONE, Const(0)) else call("ifelse", test, self.of(branch), result)
        if takes_null or is_absent(if_null):
            return result
        return call("ifelse", self._is_missing(subject), self.of(if_null), result)

    def _unless_missing(self, subject: Node, value: Node, if_null: Node) -> Expr:
        if (value, if_null) == (ZERO, ONE):
            return self._is_missing(subject)
        is_null_alike = len(value.columns) == 1 and is_null_when(value, subject, None) and not can_fail(value)
        if value is subject or is_null_alike:
            return call("coalesce", self.of(value), self.of(if_null))
        return call("ifelse", self._is_missing(subject), self.of(if_null), self.of(value))

    def _holds(self, rule: Switch) -> Expr:
        """A choice of 1 or 0 as tests joined by & and |. Where it is 0, this may be NULL."""
        ways = []
        for branch, taken in positions_of(rule.branches).items():
            known = [at for at in taken if at < len(rule.branches) - 1]
            tests = [self._test(rule, known)] if known and rule.points else []
            if known and not rule.points:
                tests.append(call("not", self._is_missing(rule.subject)))
            if len(known) < len(taken):
                tests.append(self._is_missing(rule.subject))
            if branch is ONE:
                ways += tests
            elif isinstance(branch, Switch):
                is_all_else = set(rule.branches) == {ONE, branch}
                rest = self._holds(branch)
                ways.append(rest if is_all_else else call("&", reduce(partial(call, "|"), tests), rest))
        return reduce(partial(call, "|"), ways)

    def _test(self, node: Switch, positions: list[int]) -> Expr:
        """1 for these pieces, 0 for the others, and NULL for NULL."""
        subject, points = node.subject, node.points
        if node.on_text and isinstance(subject, Field):
            listed = set(positions)
            levels = tuple(point for at, point in enumerate(points) if (2 * at + 1 in listed) != (0 in listed))
            test = IsIn(self._name(self._source(subject)), levels)
            return call("not", test) if 0 in listed else test
        value = self.of(subject)
        if is_test(subject) and positions == [0, 2]:
            return value
        if isinstance(value, Call) and value.function in _OPPOSITES and points == (0,) and positions == [1]:
            return call(_OPPOSITES[value.function], *value.arguments)
        tests = []
        for first, last in _runs(positions):
            low = [call(">=" if first % 2 else ">", value, points[(first - 1) // 2])] if first else []
            high = [call("<=" if last % 2 else "<", value, points[last // 2])] if last < 2 * len(points) else []
            is_point = first == last and first % 2
            tests.append(call("==", value, points[first // 2]) if is_point else reduce(partial(call, "&"), low + high))
        return balanced(partial(call, "|"), tests)


def _or_zero(test: Expr) -> Expr:
    is_sure = isinstance(test, IsMissing) or (isinstance(test, Call) and test.function == "coalesce")
    return test if is_sure else call("coalesce", test, 0)


def _runs(positions: list[int]) -> list[tuple[int, int]]:
    runs = ([at for _, at in run] for _, run in groupby(enumerate(positions), lambda pair: pair[1] - pair[0]))
    return [(run[0], run[-1]) for run in runs]


def _plus(left: Expr, right: Expr) -> Expr:
    match right:
        case Call("negative", (value,)):
            return call("-", left, value)
        case Const(number) if number < 0:
            return call("-", left, -number)
    return call("+", left, right)
