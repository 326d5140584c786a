"""The fields that a model can name, and the expressions and predicates that read them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from xml.etree.ElementTree import Element

from sqlgen.errors import InputError, did_you_mean, located
from sqlgen.model import Input, Level, level_of
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.core.symbolic import operations as ops
from sqlgen.readers.core.symbolic.nodes import NULL, ONE, ZERO, Apply, Constant, Field, Node, Switch, leaves
from sqlgen.readers.core.symbolic.spellings import Spellings, as_number, as_text, text_of
from sqlgen.readers.pmml.document import (
    MAX_NESTING,
    array,
    attribute,
    children,
    choice,
    number,
    refuse,
    required_choice,
    type_of,
)
from sqlgen.readers.pmml.fields import Interval, column_of, treated
from sqlgen.readers.pmml.functions import call_numeric, call_textual, filled, is_missing, is_textual, require_count

MAX_FUNCTION_CALLS = 50_000

PREDICATES = ("True", "False", "SimplePredicate", "SimpleSetPredicate", "CompoundPredicate")
_BESIDE_EXPRESSION = ("Value", "Interval", "ParameterField", "Decisions")
#: Functions that take text and numbers alike, with their least and greatest number of arguments.
_GENERAL = {"equal": (2, 2), "notEqual": (2, 2), "isIn": (2, 1e9), "isNotIn": (2, 1e9), "if": (2, 3)}
_GENERAL |= {"isMissing": (1, 1), "isNotMissing": (1, 1)}

Arguments = Mapping[str, Node]


@dataclass
class Document:
    """What all the models of a file share."""

    root: Element
    sample: Sample
    columns: dict[str, Input] = field(default_factory=dict)
    #: The file's own names for what it computes.
    names: dict[Node, str] = field(default_factory=dict)
    depth: int = 0
    calls: int = 0

    def __post_init__(self) -> None:
        self.described = _by_name(self.root, "DataDictionary/DataField")
        self.functions = _by_name(self.root, "TransformationDictionary/DefineFunction")
        self.listed: dict[str, list[str]] = {}
        self.spellings = Spellings(self.sample, self.listed)


class Scope:
    """A segment's model sees the fields of the model around it, `outer`, and applies its own rules to them."""

    def __init__(self, document: Document, model: Element, outer: Scope | None = None) -> None:
        self.document, self.model, self.outer, self.described = document, model, outer, document.described
        self.rules = _by_name(model, "MiningSchema/MiningField")
        self.derived = {} if outer else _by_name(document.root, "TransformationDictionary/DerivedField")
        self.derived |= _by_name(model, "LocalTransformations/DerivedField")
        #: The fields that have been read, each with its guards.
        self.fields: dict[str, list[Node]] = {}
        self.values: dict[str, Node] = {}

    @property
    def guards(self) -> list[Node]:
        return [guard for guards in self.fields.values() for guard in guards]

    def value(self, name: str) -> Node:
        if name not in self.values:
            with located(f"field {name!r}"):
                if name in self.derived:
                    self.define(name, self.derive(self.derived.pop(name)))
                else:
                    self._read(name)
        return self.values[name]

    def define(self, name: str, value: Node) -> None:
        self.values[name] = value
        self.document.names.setdefault(value, name)

    def _read(self, name: str) -> None:
        if self.outer:
            given = self.outer.value(name)
            described = Element("DataField", dataType="string" if self.is_text(given) else "double")
        elif name in self.described:
            given, described = ops.field(name), self.described[name]
            column = self.document.columns[name] = column_of(described)
            self.document.listed[name] = list(map(str, column.levels))
        else:
            hint = did_you_mean(name, [*self.described, *self.derived])
            raise InputError(f"it is not defined, or is defined by itself.{hint} Export the model again.")
        rules, is_plain = self.rules.get(name, Element("MiningField")), self.model.tag != "MiningModel"
        self.values[name], self.fields[name] = treated(given, described, rules, may_state_range=is_plain)

    def is_text(self, node: Node) -> bool:
        results = [leaf for leaf in leaves(node) if leaf is not NULL]
        if any(isinstance(leaf, Field) and self.document.columns[leaf.column].type == "text" for leaf in results):
            return True
        return node.gives_text and not any(leaf.columns for leaf in results)

    def recode(self, value: Node, results: Mapping[str, Node], otherwise: Node, if_missing: Node) -> Node:
        """The file writes the number 1 and the text "1" alike, so the keys take the type of the value."""
        if self.is_text(value):
            return ops.recode(as_text(value), results, otherwise, if_missing)
        numbers: dict[Level, Node] = {}
        for text, result in results.items():
            spelled = (level_of(text.strip(), kind) for kind in ("integer", "number", "boolean"))
            if (key := next((each for each in spelled if each is not None), None)) is not None:
                numbers.setdefault(ops.point_of(key), result)
        return _unless_missing(value, ops.recode(as_number(value), numbers, otherwise, NULL), if_missing)

    # Expressions

    def derive(self, definition: Element, arguments: Arguments | None = None) -> Node:
        body = [child for child in children(definition) if child.tag not in _BESIDE_EXPRESSION]
        if len(body) != 1:
            raise InputError(f"a <{definition.tag}> needs one expression, but has {len(body)}.")
        value = self.evaluate(body[0], arguments)
        if (kind := type_of(definition)) == "text":
            return value
        value = as_number(value)
        return ops.tabulated(ops.apply("trunc", value)) if kind == "integer" and not self._is_whole(value) else value

    def _is_whole(self, node: Node) -> bool:
        match node:
            case Field(column):
                return type_of(self.described[column]) != "number"
            case Apply(function, arguments) if function in ("+", "*", "negative", "abs", "min", "max", "%%"):
                return all(map(self._is_whole, arguments))
            case Apply(function):
                return function in ("floor", "ceiling", "trunc", "round_even")
            case Switch():
                return all(map(self._is_whole, leaves(node)))
        return not (isinstance(node, Constant) and isinstance(node.value, float) and node.value % 1)

    def evaluate(self, node: Element, arguments: Arguments | None = None) -> Node:
        self.document.depth += 1
        if self.document.depth > MAX_NESTING:
            raise InputError(f"the derived fields nest deeper than the limit of {MAX_NESTING}.")
        value = self._expression(node, arguments or {})
        self.document.depth -= 1
        return value

    def _expression(self, node: Element, arguments: Arguments) -> Node:
        def source(element: Element = node) -> Node:
            name = attribute(element, "field")
            return arguments[name] if name in arguments else self.value(name)

        if_missing, default = ops.constant(node.get("mapMissingTo")), ops.constant(node.get("defaultValue"))
        match node.tag:
            case "Constant":
                is_absent = node.get("missing") == "true" or (not node.text and node.get("dataType") != "string")
                text = NULL if is_absent else ops.constant(node.text or "")
                return text if type_of(node) == "text" else as_number(text)
            case "FieldRef":
                return self._filled(source(), if_missing)
            case "NormContinuous":
                return _normalized(node, as_number(source()), as_number(if_missing))
            case "NormDiscrete":
                return self.recode(source(), {attribute(node, "value"): ONE}, ZERO, as_number(if_missing))
            case "Discretize":
                return _discretized(node, as_number(source()), default, if_missing)
            case "MapValues":
                return self._mapped(node, list(map(source, node.iterfind("FieldColumnPair"))), default, if_missing)
            case "Apply" if node.get("invalidValueTreatment") == "asMissing" and default is not NULL:
                value = self._apply(node, arguments)
                return ops.filled(value, default if self.is_text(value) else as_number(default))
            case "Apply":
                return self._filled(self._apply(node, arguments), default)
        return refuse(f"<{node.tag}>", "Compute its result as a column first.")

    def _filled(self, value: Node, stand_in: Node) -> Node:
        return filled(value, stand_in if self.is_text(value) else as_number(stand_in))

    def _apply(self, node: Element, arguments: Arguments) -> Node:
        name = attribute(node, "function")
        values: list[Node] = []
        for child in children(node):
            values += map(ops.constant, array(child)) if child.tag == "Array" else [self.evaluate(child, arguments)]
        if name in self.document.functions and not is_textual(name):
            result = self._call(self.document.functions[name], values)
        else:
            result = self._builtin(name, values)
        if "mapMissingTo" not in node.attrib:
            return result
        incomplete = is_missing(*values[: 1 if name == "if" else None])
        return ops.choose(incomplete, ops.constant(node.get("mapMissingTo")), result, NULL)

    def _builtin(self, name: str, values: Sequence[Node]) -> Node:
        if is_textual(name):
            return call_textual(name, values, self.document.spellings, self.is_text)
        if name not in _GENERAL:
            return call_numeric(name, values)
        require_count(name, values, *_GENERAL[name])
        if name == "if":
            return ops.choose(as_number(values[0]), values[1], values[2] if len(values) > 2 else NULL, NULL)
        test = is_missing(values[0]) if name.endswith("Missing") else self._is_in(*values)
        return ops.negation(test) if "not" in name.lower() else test

    def _is_in(self, value: Node, *options: Node) -> Node:
        if not value.columns and options[0].columns and len(options) == 1:
            return self._is_in(options[0], value)
        listed = {text_of(each): ONE for each in options if isinstance(each, Constant) and each is not NULL}
        computed = [ops.compare("==", value, each) for each in options if each.columns or each is NULL]
        return ops.any_of([self.recode(value, listed, ZERO, NULL), *computed])

    def _call(self, function: Element, values: list[Node]) -> Node:
        self.document.calls += 1
        if self.document.calls > MAX_FUNCTION_CALLS:
            raise InputError(f"the file's functions are called more than the limit of {MAX_FUNCTION_CALLS:,} times.")
        parameters = _by_name(function, "ParameterField")
        require_count(attribute(function, "name"), values, len(parameters), len(parameters))
        return self.derive(function, dict(zip(parameters, values, strict=True)))

    def _mapped(self, node: Element, sources: list[Node], default: Node, if_missing: Node) -> Node:
        if node.find("TableLocator") is not None or not sources:
            refuse("a <MapValues> without its own fields and <InlineTable>")
        names = [attribute(pair, "column") for pair in node.iterfind("FieldColumnPair")]
        rows = []
        for row in node.iterfind("InlineTable/row"):
            cells = {cell.tag: cell.text or "" for cell in row}
            # A column may have a namespace prefix.
            rows.append([cells.get(name.rpartition(":")[2]) for name in (*names, attribute(node, "outputColumn"))])
            if None in rows[-1][:-1]:
                raise InputError(f"a row of <MapValues> lacks one of the columns {names}.")

        def looked_up(rows: list[list[str | None]], at: int) -> Node:
            if at == len(sources):
                return ops.constant(rows[0][-1]) if rows else default
            groups: dict[str, list[list[str | None]]] = {}
            for row in rows:
                groups.setdefault(row[at] or "", []).append(row)
            results = {key: looked_up(group, at + 1) for key, group in groups.items()}
            return self.recode(sources[at], results, looked_up([], at + 1), if_missing)

        return looked_up(rows, 0)

    # Predicates

    def test_in(self, parent: Element) -> Node:
        """The element's predicate: 1, 0, or NULL where that is unknown."""
        found = [child for child in parent if child.tag in PREDICATES]
        if len(found) != 1:
            raise InputError(f"a <{parent.tag}> needs one predicate, but has {len(found)}. Export the model again.")
        return self._predicate(found[0])

    def _predicate(self, node: Element) -> Node:
        if node.tag in ("True", "False"):
            return ops.constant(node.tag == "True")
        if node.tag == "CompoundPredicate":
            operator = required_choice(node, "booleanOperator", ("and", "or", "xor", "surrogate"))
            tests = list(map(self._predicate, children(node))) or refuse("an empty <CompoundPredicate>")
            if operator == "xor":
                return reduce(lambda left, right: ops.choose(left, ops.negation(right), right, NULL), tests)
            return reduce(ops.filled, tests) if operator == "surrogate" else call_numeric(operator, tests)
        value = self.value(attribute(node, "field"))
        if node.tag == "SimpleSetPredicate":
            options = [ops.constant(item) for listed in node.iterfind("Array") for item in array(listed)]
            return self._builtin(choice(node, "booleanOperator", ("isIn", "isNotIn")), [value, *options])
        operator = attribute(node, "operator")
        bound = [] if "Missing" in operator else [ops.constant(attribute(node, "value"))]
        return self._builtin(operator, [value, *bound])


def _by_name(parent: Element, path: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in parent.iterfind(path):
        if found.setdefault(attribute(element, "name"), element) is not element:
            raise InputError(f"two <{element.tag}> elements are named {element.get('name')!r}. Keep one.")
    return found


def _unless_missing(x: Node, result: Node, if_missing: Node) -> Node:
    return result if if_missing is NULL else ops.choose(is_missing(x), if_missing, result, NULL)


def _discretized(node: Element, x: Node, default: Node, if_missing: Node) -> Node:
    bins = [(span, each) for each in node.iterfind("DiscretizeBin") for span in each.iterfind("Interval")]
    cases = [(Interval.of(span).test(x), ops.constant(attribute(each, "binValue"))) for span, each in bins]
    return _unless_missing(x, ops.first_of([*cases, (ops.is_null(x), NULL)], default), if_missing)


def _normalized(node: Element, x: Node, if_missing: Node) -> Node:
    """The broken line through the LinearNorm points: its first piece, plus a hinge at each bend."""
    points = [(number(point, "orig"), number(point, "norm")) for point in node.iterfind("LinearNorm")]
    if len(points) < 2 or not all(a[0] < b[0] for a, b in pairwise(points)):
        raise InputError("<NormContinuous> needs two or more <LinearNorm> points in rising order.")
    (low, start), (high, _) = points[0], points[-1]
    within = Interval(low, high).treat(x, node)
    slopes = [(b[1] - a[1]) / (b[0] - a[0]) for a, b in pairwise(points)]
    bends = zip(points[1:], pairwise(slopes), strict=False)
    hinges = [
        ops.apply("*", ops.apply("max", ops.apply("-", within, at), 0), after - before)
        for (at, _), (before, after) in bends
    ]
    line = ops.apply("+", ops.apply("*", ops.apply("-", within, low), slopes[0]), start, *hinges)
    return _unless_missing(x, line, if_missing)
