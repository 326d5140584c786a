"""Literal arrays, maps and structs, which hold lookups, and name values inside an expression."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from sqlglot import exp

from sqlgen.errors import InputError
from sqlgen.readers.core.symbolic import operations as ops
from sqlgen.readers.core.symbolic.nodes import NULL, Constant, Node
from sqlgen.readers.sql.functions.calls import MANY, Call, Rows, rows
from sqlgen.readers.sql.values import Cell, Row, Scope, Typed, Value, typed_as


def struct(call: Call, items: Sequence[exp.Expr]) -> Row:
    row = Row()
    for position, item in enumerate(items, 1):
        is_named = isinstance(item, exp.PropertyEQ | exp.Column)
        name = item.this if is_named else item.args.get("alias") or exp.to_identifier(f"column{position}")
        value = call.value(item.expression if isinstance(item, exp.PropertyEQ) else item.unalias())
        row.cells[call.reader.columns.key(name)] = Cell.of(name.name, value)
    return row


def json_map(text: str) -> dict[str, Typed]:
    try:
        return {key: Typed(ops.constant(value), "double") for key, value in json.loads(text).items()}
    except (ValueError, TypeError, AttributeError):
        raise InputError("JSON is read only as a constant map of keys to numbers.") from None


def _map(call: Call) -> Value:
    """DuckDB's MAP {...}[key], in which sqlglot puts the index inside the map."""
    (inner,) = call.parts
    pairs = (inner.this if isinstance(inner, exp.Bracket) else inner).expressions
    listed = {call.fixed(call.value(pair.this)): call.scalar(pair.expression) for pair in pairs}
    return _looked_up(listed, call.scalar(inner.expressions[0]).node) if isinstance(inner, exp.Bracket) else listed


def _map_of_entries(call: Call) -> Value:
    pairs = [list(entry.cells.values()) if isinstance(entry, Row) else [] for entry in call.array(0)]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"{call.shown} needs pairs of a key and a value.")
    return {call.fixed(key.value): call.plain(value.value) for key, value in pairs}


def _only_item(call: Call) -> Value:
    if len(items := call.array(0)) != 1:
        raise InputError(f"{call.shown} changes the number of rows, and a spec scores each row once.")
    return items[0]


def _element(call: Call) -> Value:
    container, key = call.value(0), call.scalar(1).node
    if isinstance(container, dict):
        return _looked_up(container, key)
    if isinstance(container, Row):
        container = [cell.value for cell in container.cells.values()]
    if not isinstance(container, list):
        raise InputError("only a literal array or map can be indexed. Select the element as a column first.")
    first = call.node.args.get("offset", call.node.args.get("source_offset"))
    items = enumerate(container, int(call.reader.habits.first_index if first is None else first))
    if isinstance(key, Constant):
        return next((item for position, item in items if position == key.value), Typed(NULL))
    return _looked_up({float(position): call.plain(item) for position, item in items}, key)


def _looked_up(listed: Mapping[Any, Typed], key: Node) -> Typed:
    chosen = ops.recode(key, {each: value.node for each, value in listed.items()}, NULL, NULL)
    return typed_as(ops.by_cells(chosen), listed.values())


def bucket(call: Call, value: Typed, array: exp.Expr) -> Typed:
    """How many of the rising edges are at most the value."""
    edges = list(map(call.fixed, call.array(array)))
    if not all(isinstance(edge, float) for edge in edges) or edges != sorted(edges):
        raise InputError("the edges must be numbers, in rising order.")
    # x < 25.000000000000004 is how x <= 25 is searched for.
    below = [math.nextafter(edge, -math.inf) for edge in edges]
    comparison, points = min(("<", edges), ("<=", below), key=lambda way: len(repr(way[1][1:-1] or way[1])))
    tests = [ops.apply(comparison, value.node, point) for point in points]
    return Typed(ops.first_true([*tests, ops.negation(ops.is_null(value.node))], NULL))


def _transformed(call: Call) -> Value:
    if not isinstance(function := call.parts[1], exp.Lambda):
        raise InputError(f"a spec cannot hold {call.shown}. Write it as a CASE.")
    name = function.expressions[0]
    bound = ({"": Row({call.reader.columns.key(name): Cell.of(name.name, item)})} for item in call.array(0))
    return [call.reader.value(function.this, Scope(row, call.scope, call.scope.tables)) for row in bound]


ROWS: Rows = {
    "array": (0, MANY, lambda call: list(map(call.value, call.parts))),
    **rows("struct tuple row", 1, MANY, lambda call: struct(call, call.parts)),
    "map": (2, 2, lambda call: dict(zip(map(call.fixed, call.array(0)), map(call.plain, call.array(1)), strict=False))),
    "mapfromentries": (1, 1, _map_of_entries),
    "flatten": (1, 1, lambda call: [x for part in call.array(0) for x in (part if isinstance(part, list) else [part])]),
    **rows("explode unnest", 1, 1, _only_item),
    "tomap": (1, 1, _map),
    **rows("fromjson parsejson", 1, 2, lambda call: json_map(call.fixed(call.value(0)))),
    **rows("bracket elementat tupleelement jsonextractscalar", 2, 2, _element),
    **rows("widthbucket rangebucket", 2, 2, lambda call: bucket(call, call.scalar(0), call.parts[1])),
    "transform": (2, 2, _transformed),
}
