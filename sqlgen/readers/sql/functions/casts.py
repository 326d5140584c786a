"""CAST, which may round."""

import csv
import re
from dataclasses import replace

from sqlglot import exp

from sqlgen.errors import InputError
from sqlgen.readers.core.symbolic import operations as ops
from sqlgen.readers.core.symbolic.nodes import NULL, ONE, ZERO, Constant, Field
from sqlgen.readers.core.symbolic.spellings import as_number, as_text
from sqlgen.readers.sql.functions.arithmetic import rounded
from sqlgen.readers.sql.functions.calls import TRUNCATED, Call, Rows, rows
from sqlgen.readers.sql.functions.containers import json_map
from sqlgen.readers.sql.functions.dates import as_date
from sqlgen.readers.sql.values import Cell, Edited, Row, Typed, Value, as_exact

_Type = exp.DataType.Type
_BYTES = (_Type.BINARY, _Type.VARBINARY)
_TEXTS = (*exp.DataType.TEXT_TYPES, *_BYTES, _Type.CHARACTER_SET, _Type.BPCHAR)
_PADDED = (_Type.CHAR, _Type.NCHAR, _Type.BPCHAR)


def _cast(call: Call, given: Value, to: exp.Expr) -> Value:
    if to.this in (_Type.ARRAY, _Type.STRUCT, _Type.MAP, _Type.JSON, _Type.JSONB):
        return _container(call, given, to)
    if to.this == _Type.DATE:
        return as_date(call, given)
    if to.this not in _TEXTS:
        value = call.plain(given)
        return _number(call, Typed(as_number(value.node), "decimal") if value.node.gives_text else value, to)
    if not isinstance(given, Edited):
        value = call.plain(given)
        node = as_text(value.node)
        if to.this in _BYTES and call.dialect in ("duckdb", "postgres") and isinstance(node, Constant):
            escaped = str(node.value)  # as in '\x61'::BLOB
            node = ops.constant(re.sub(r"\\x([0-7][0-9a-fA-F])", lambda byte: chr(int(byte[1], 16)), escaped))
        given = Typed(node, "text", is_exact=value.is_exact)
    return as_exact(given) if to.this in _BYTES else _cut_short(call, given, to)


def _sizes(to: exp.Expr) -> list[int]:
    return [int(size.name) for size in to.expressions if size.name.isdecimal()]


def _cut_short(call: Call, text: Value, to: exp.Expr) -> Value:
    """Cutting to more characters than any of the query's literals has cannot change which of them a text equals."""
    habits = call.reader.habits
    is_bare = not to.expressions and (to.this == _Type.CHAR or (call.dialect == "tsql" and to.this != _Type.TEXT))
    length = next(iter(_sizes(to)), habits.bare_length if is_bare else None)
    if not habits.cuts_text or length is None or length > call.reader.literals.longest:
        return text
    if to.this not in _PADDED:
        call.restate(f"SUBSTRING(:x, 1, {length})")
        return call.edited(text, lambda each: each[:length])
    call.restate(f"RTRIM(SUBSTRING(:x, 1, {length}))")
    return call.edited(text, lambda each: each[:length].rstrip(" "))


def _number(call: Call, value: Typed, to: exp.Expr) -> Typed:
    habits = call.reader.habits
    if to.this in (_Type.BOOLEAN, _Type.BIT):
        return Typed(value.node if isinstance(value.node, Field) else ops.choose(value.node, ONE, ZERO, NULL))
    if to.this in exp.DataType.FLOAT_TYPES:
        if to.this == _Type.FLOAT and not habits.has_one_float and value.node is not NULL:
            call.remark("this type holds about 7 digits. The spec computes with 16.")
        return Typed(value.node, "double")
    if to.this in exp.DataType.INTEGER_TYPES:
        whole = rounded(value, habits.integer_cast)
        if habits.integer_cast == "trunc" and whole is not value.node:
            call.restate(TRUNCATED, next(part for part in call.parts if not isinstance(part, exp.DataType)))
        return Typed(whole)
    if to.this not in (_Type.DECIMAL, _Type.BIGDECIMAL):
        raise InputError(f"a spec has no type {to.sql()}. Compute {call.shown} as a column first.")
    if call.dialect == "sqlite":  # whose NUMERIC is whatever the value was
        return value
    scale = [*_sizes(to), 0, 0][1] if to.expressions else habits.bare_scale
    keeps_all = scale is None or scale > 15 or to.this == _Type.BIGDECIMAL
    return Typed(value.node if keeps_all else rounded(value, "round", scale or 0), "decimal")


def _container(call: Call, given: Value, to: exp.Expr) -> Value:
    if isinstance(given, Typed) and isinstance(given.node, Constant) and isinstance(text := given.node.value, str):
        if to.this != _Type.ARRAY:
            return json_map(text)
        (items,) = csv.reader([" ".join(text.strip("{} \n").splitlines())], escapechar="\\", skipinitialspace=True)
        texts = [None if item == "NULL" else item.strip() for item in items]  # as in Postgres's '{a,b}'::TEXT[]
        call.restate(exp.array(*map(exp.convert, texts)).sql(), call.parts[0])
        given = [Typed(ops.constant(each), "text") for each in texts]
    if isinstance(given, Row):  # its fields take the type's names
        fields = zip(to.expressions, given.cells.values(), strict=False)
        return replace(given, cells={call.reader.columns.key(f.this): Cell(f.name, cell.get) for f, cell in fields})
    if isinstance(given, list) and to.expressions:
        return [_cast(call, item, to.expressions[0]) for item in given]
    return given


ROWS: Rows = {
    **rows("cast trycast", 2, 2, lambda call: _cast(call, call.value(0), call.parts[1])),
    "convert": (2, 2, lambda call: _cast(call, call.value(1), call.parts[0])),
    **rows("tofloat64 tofloat64ornull todouble", 1, 1, lambda call: Typed(as_number(call.nodes[0]), "double")),
}
