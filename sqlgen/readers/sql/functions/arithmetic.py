"""Arithmetic, in which a dialect's types decide what is dropped or rounded."""

import math
from collections.abc import Callable
from functools import partial

from sqlglot import exp

from sqlgen.errors import InputError
from sqlgen.readers.core.symbolic import operations as ops
from sqlgen.readers.core.symbolic.nodes import ONE, Apply, Constant, Node
from sqlgen.readers.sql.functions.calls import MANY, TRUNCATED, Call, Rows, rows
from sqlgen.readers.sql.functions.texts import joined
from sqlgen.readers.sql.values import Edited, Typed, Value, typed_as


def _double(function: Callable[..., Node]) -> Callable[[Call], Value]:
    return lambda call: Typed(function(*call.nodes), "double")


def _alike(function: Callable[..., Node]) -> Callable[[Call], Value]:
    return lambda call: typed_as(function(*call.nodes), call.scalars)


def chain_of_sum(node: exp.Expr) -> list[exp.Expr]:
    """Each + and - of a sum, from the left. Some writers put brackets around every step: ((a + b) + c) + d."""
    links: list[exp.Expr] = []
    while isinstance(node, exp.Add | exp.Sub):
        links.append(node)
        node = node.this
        if isinstance(node, exp.Paren) and isinstance(node.this.args.get("this"), exp.Paren):
            node = node.this
    return links[::-1]


def _sum(call: Call) -> Value:
    links = chain_of_sum(call.node)
    signs, parts = zip(
        (False, links[0].this), *((isinstance(link, exp.Sub), link.expression) for link in links), strict=True
    )
    values = list(map(call.value, parts))
    if call.dialect == "tsql" and all(isinstance(v, Edited) or call.plain(v).kind == "text" for v in values):
        return joined(call, values)
    operands = list(map(call.plain, values))
    is_span = signs == (False, True) and operands[1].kind == "date"  # one date less another
    if is_span:
        call.reader.columns.show(operands[0].node, "date")
    addends = (ops.apply("negative", x.node) if minus else x.node for minus, x in zip(signs, operands, strict=True))
    return typed_as(_unless_mirrored(list(addends), call.reader.sums), [] if is_span else operands)


def _unless_mirrored(addends: list[Node], earlier: set[Node]) -> Node:
    """A two-class model is often written out twice, with opposite signs. It is then one sum, and minus that."""

    def opposite(node: Node) -> Node:
        match node:
            case Apply("*", (value, Constant() as weight)):
                return ops.apply("*", value, ops.apply("negative", weight))
            case Apply("*", (Constant() as weight, value)):
                return ops.apply("*", ops.apply("negative", weight), value)
        return ops.apply("negative", node)

    if (mirrored := ops.apply("+", *map(opposite, addends))) in earlier and len(mirrored.columns) > 1:
        return ops.apply("negative", mirrored)
    earlier.add(total := ops.apply("+", *addends))
    return total


def _quotient(call: Call) -> Typed:
    result, columns = typed_as(ops.apply("/", *call.nodes), call.scalars), call.reader.columns
    is_typed = call.node.args.get("typed") or isinstance(call.node, exp.IntDiv)  # DuckDB's // is Postgres's /
    always_drops = not isinstance(call.node, exp.Div) and call.dialect != "duckdb"
    if always_drops or (is_typed and columns.is_integer(result, call.node, call.shown)):
        whole = ops.apply("trunc", result.node)
        if isinstance(call.node, exp.Div) and whole is not result.node:
            call.remark(f"{call.shown} divides integers, which drops the remainder.")
        if always_drops:
            call.restate(TRUNCATED)
            _show_integers(call)
        return Typed(whole)
    is_rounded = call.reader.habits.rounds_quotients and result.kind != "double"
    if is_rounded:
        title = call.reader.dialect.title
        call.remark(f"unless one side is a double, {title} rounds a quotient to a few places. The spec keeps them all.")
    return Typed(result.node, "decimal" if is_rounded or result.kind == "decimal" else "double")


def _show_integers(call: Call) -> None:
    """BigQuery's MOD and DIV take no doubles."""
    for operand in call.scalars if call.dialect == "bigquery" else ():
        if operand.kind == "integer":
            for column in operand.unsure:
                call.reader.columns.show(ops.field(column), "integer")


def _power(call: Call) -> Typed:
    base, exponent = call.scalars
    match base.node:
        case Constant(float(number)) if abs(number - math.e) < 0.01:
            result = ops.apply("exp", ops.apply("*", math.log(number), exponent.node))
        case _:
            result = ops.apply("^", base.node, exponent.node)
    if call.dialect != "tsql" or base.kind == "double":
        return Typed(result, "double")
    if base.kind == "integer" and exponent.kind == "integer" and ops.apply(">=", exponent.node, 0) is ONE:
        return base._replace(node=result)
    call.remark("SQL Server's POWER has only as many decimal places as its first argument.")
    if call.reader.columns.is_integer(base, call.node, call.shown):
        call.restate(TRUNCATED)
        return Typed(ops.apply("trunc", result))
    if call.parts[0].is_number and (places := len(call.parts[0].sql().partition(".")[2])) < 15:
        call.restate(f"ROUND(:x * 1e{places}, 0) / 1e{places}")
        result = ops.apply("round", result, places)
    return base._replace(node=result)


def _logarithm(*nodes: Node) -> Node:
    """With no base, it is 10: sqlglot has made the natural ones LN."""
    match nodes:
        case (value,) | (Constant(10), value):
            return ops.apply("log10", value)
    return ops.apply("/", ops.apply("log", nodes[1]), ops.apply("log", nodes[0]))


def _remainder(call: Call) -> Typed:
    """It has the sign of the first. SQLite's % drops the fractions first."""
    _show_integers(call)
    are_whole = call.dialect == "sqlite" and isinstance(call.node, exp.Mod)
    top, bottom = (rounded(each, "trunc") if are_whole else each.node for each in call.scalars)
    whole = ops.apply("*", bottom, ops.apply("trunc", ops.apply("/", top, bottom)))
    return typed_as(ops.apply("-", top, whole), call.scalars)


def _angle(y: Node, x: Node) -> Node:
    if not (isinstance(y, Constant) and isinstance(y.value, float) and y.value > 0):
        raise InputError("ATAN2 is read only with a positive constant first. Compute it as a column first.")
    return ops.apply("-", math.pi / 2, ops.apply("atan", ops.apply("/", x, y)))


def _erfc(x: Node) -> Node:
    return ops.apply("*", 2, ops.apply("normal_cdf", ops.apply("*", x, -math.sqrt(2))))


def rounded(value: Typed, function: str, digits: int = 0) -> Node:
    """`function` is how a double is rounded. A decimal's tie always goes away from zero."""
    if value.kind == "integer" and not value.unsure and digits >= 0:
        return value.node
    if abs(digits) > 15:
        raise InputError(f"rounding to {digits} places is beyond a double's digits. Use 15 or fewer.")
    if function == "trunc":
        return ops.apply("/", ops.apply("trunc", ops.apply("*", value.node, 10.0**digits)), 10.0**digits)
    return ops.tabulated(ops.apply("round" if value.kind == "decimal" else function, value.node, digits))


def _whole(call: Call, node: Node) -> Typed:
    """The type of a rounded number, by which a later division may or may not be one of integers."""
    value = call.scalars[0]
    widens = call.dialect in ("postgres", "redshift") or (call.dialect, call.node.key) == ("sqlite", "round")
    return Typed(node, "double") if widens and value.kind == "integer" else value._replace(node=node)


def _rounding(call: Call) -> Typed:
    digits, mode, *_ = [*map(call.fixed, call.scalars[1:]), 0, 0]
    if isinstance(digits, str) or (mode and call.dialect != "tsql"):
        raise InputError(f"{call.shown} is read only with a number of digits. Compute it as a column first.")
    is_decimal = call.dialect == "postgres" and len(call.parts) > 1  # it has no other ROUND with digits
    usual = "round" if is_decimal else call.reader.habits.rounding
    return _whole(call, rounded(call.scalars[0], "trunc" if mode or call.node.key == "trunc" else usual, int(digits)))


def _extreme(function: str, call: Call) -> Typed:
    skips_null = bool(call.node.args.get("ignore_nulls"))
    for node in call.nodes if skips_null else ():
        remark = f"{call.node.key.upper()} ignores a NULL, so the row still gets a value."
        call.reader.remarks.add_if_scored(node, call.node, remark)
    return typed_as(ops.extreme(function, call.nodes, skips_null=skips_null), call.scalars)


_SAME_NAME = ("exp", "expm1", "log1p", "log2", "log10", "sqrt", "sin", "cos", "tan", "atan", "tanh", "asinh")

ROWS: Rows = {
    **{name: (1, 1, _double(partial(ops.apply, name))) for name in _SAME_NAME},
    **rows("add sub", 2, 2, _sum),
    **rows("div intdiv", 2, 2, _quotient),
    **rows("safedivide ieeedivide trydivide", 2, 2, _double(partial(ops.apply, "/"))),
    **rows("round trunc", 1, 3, _rounding),
    **rows("greatest float8larger", 1, MANY, partial(_extreme, "max")),
    **rows("least float8smaller", 1, MANY, partial(_extreme, "min")),
    "mul": (2, 2, _alike(partial(ops.apply, "*"))),
    "neg": (1, 1, _alike(partial(ops.apply, "negative"))),
    "mod": (2, 2, _remainder),
    "abs": (1, 1, _alike(partial(ops.apply, "abs"))),
    "sign": (1, 1, lambda call: _whole(call, ops.apply("sign", *call.nodes))),
    "floor": (1, 1, lambda call: _whole(call, ops.apply("floor", *call.nodes))),
    "ceil": (1, 1, lambda call: _whole(call, ops.apply("ceiling", *call.nodes))),
    "pow": (2, 2, _power),
    "ln": (1, 1, _double(partial(ops.apply, "log"))),
    "log": (1, 2, _double(_logarithm)),
    "atan2": (2, 2, _double(_angle)),
    "erf": (1, 1, _double(lambda x: ops.apply("-", 1, _erfc(x)))),
    "erfc": (1, 1, _double(_erfc)),
    "pi": (0, 0, _double(lambda: ops.constant(math.pi))),
    "e": (0, 0, _double(lambda: ops.constant(math.e))),
    "infinity": (0, 0, _double(lambda: ops.constant(math.inf))),
}
