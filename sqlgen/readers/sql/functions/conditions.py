"""Comparisons and logic, which give 1, 0 or NULL."""

import math
from collections.abc import Collection, Sequence
from functools import partial
from typing import cast

from sqlglot import exp

from sqlgen.errors import InputError, option
from sqlgen.model.levels import days_of
from sqlgen.readers.core.symbolic import operations as ops
from sqlgen.readers.core.symbolic.nodes import NULL, ONE, ZERO, Constant, Field, Node, leaves
from sqlgen.readers.core.symbolic.spellings import number_of
from sqlgen.readers.sql.functions.calls import MANY, Call, Rows, rows
from sqlgen.readers.sql.literals import folded, text_literals
from sqlgen.readers.sql.values import Edited, Typed, Value


def _connected(call: Call) -> Typed:
    """Stops at a constant that settles it, as engines do."""
    is_and, tests = isinstance(call.node, exp.And), []
    for operand in call.node.flatten(unnest=False):
        tests.append(call.truth(operand))
        if tests[-1] is (ZERO if is_and else ONE):
            call.skip_rest()
            break
    return Typed(ops.all_of(tests) if is_and else ops.any_of(tests))


def _comparable(call: Call, value: Typed, other: Typed, *, is_ordered: bool = False) -> Node:
    """Beside a number, '4' is 4. Beside a date, a column is one too."""
    is_column = isinstance(value.node, Field) and bool(value.unsure)
    match other.node:
        case Constant(str(text)) if text.count("-") == 2 and (value.kind == "date" or (is_column and is_ordered)):
            if (days := days_of(text)) is not None:
                return _comparable(call, value, Typed(ops.constant(days), "date"))
        case Constant(str(text)) if value.kind != "text" and not value.unsure and value.node is not NULL:
            return ops.constant(number_of(text))
        case Constant(str(text)) if value.kind != "text" and text.lower().lstrip("+-") in ("nan", "infinity"):
            return other.node if is_column else ops.constant(number_of(text))
    if other.kind == "date":
        call.reader.columns.show(value.node, "date")
    return other.node


def _ordered(comparison: str, call: Call, value: Typed, bound: Typed) -> Node:
    limit = _comparable(call, value, bound, is_ordered=True)
    match limit, comparison, value.kind == "integer" and not value.unsure:
        case Constant(float(number)), "<=" | ">", True if abs(number) < 2**53:  # so that 18 to 24 meets 25 to 34
            comparison, limit = "<" if comparison == "<=" else ">=", ops.constant(math.floor(number) + 1)
    call.reader.columns.note_compared(value.node, [limit])
    return ops.compare(comparison, value.node, limit)


def _between(call: Call) -> Typed:
    value, low, high = call.scalars
    ways = [(low, high), (high, low)] if call.node.args.get("symmetric") else [(low, high)]
    tests = [ops.all_of([_ordered(">=", call, value, a), _ordered("<=", call, value, b)]) for a, b in ways]
    return Typed(ops.any_of(tests))


def operands(call: Call, tested: Value, options: Sequence[Value]) -> tuple[Node, list[Node]]:
    """The two sides of an IN: the tested value, and the options in its type, with any other spellings of them."""
    listed = list(map(call.plain, options))
    texts = [node.value for node, *_ in listed if isinstance(node, Constant) and isinstance(node.value, str)]
    if isinstance(tested, Edited) and tested.suffix and len(texts) == len(listed):
        ends = (text.removesuffix(tested.suffix) for text in texts if text.endswith(tested.suffix))
        tested, listed = tested.text._replace(kind="text"), [Typed(ops.constant(end)) for end in ends]
    value = call.plain(tested)
    nodes = [_comparable(call, value, each) for each in listed]
    if call.reader.habits.ignores_case and not value.is_exact:
        known = set(nodes)
        nodes += _other_cases(call, value.node, dict.fromkeys(text for text in texts if ops.constant(text) in known))
    call.reader.columns.note_compared(value.node, nodes)
    for other in listed:
        call.reader.columns.note_equated(value, other, call.node)
    return value.node, nodes


def among(call: Call, tested: Value, options: Sequence[Value]) -> Node:
    value, nodes = operands(call, tested, options)
    fixed = {each.value: ONE for each in nodes if isinstance(each, Constant) and each is not NULL}
    computed = [ops.compare("==", value, each) for each in nodes if each.columns or each is NULL]
    return ops.any_of([*[ops.recode(value, fixed, ZERO, NULL)] * bool(fixed or not computed), *computed])


def _other_cases(call: Call, node: Node, texts: Collection[str]) -> list[Node]:
    """The other spellings in a column that the dialect takes for these texts."""
    literals, title, wanted = call.reader.literals, call.reader.dialect.title, {folded(text): text for text in texts}
    found: list[Node] = []
    for leaf in leaves(node) if texts else ():
        match leaf:
            case Constant(str(made)) if made not in texts and folded(made) in wanted:
                raise InputError(
                    f"{made!r} equals {wanted[folded(made)]!r} here only because {title} ignores letter case and "
                    "trailing spaces. Make the two alike, as with UPPER(RTRIM(...))."
                )
            case Field(column):
                call.remark(
                    f"by default {title} ignores letter case and trailing spaces here. A spec matches text "
                    f"exactly, so it has only the query's spellings, and those that {option('data')} shows."
                )
                found += (ops.constant(other) for text in texts for other in literals.equal_to(column, text))
                if any(literals.typed_like(text)[0] != text for text in texts):
                    for each in text_literals(call.node):
                        call.restate(exp.Literal.string(literals.typed_like(each.name)[0]).sql(), each)
    return found


def equal(call: Call, left: Value, right: Value) -> Node:
    is_fixed = isinstance(left, Typed) and not left.node.columns
    return among(call, right, [left]) if is_fixed else among(call, left, [right])


def _equality(call: Call) -> Typed:
    """=, <> and IN."""
    if call.dialect == "clickhouse" and isinstance(call.node, exp.In):  # which skips a NULL in the list
        call.node.set("expressions", [each for each in call.node.expressions if not isinstance(each, exp.Null)])
    first, *options = call.parts
    if any(isinstance(each, exp.Null) for each in call.node.iter_expressions()):
        call.remark("a comparison with NULL is never true or false. IS NULL tests for it.")
    tested = Typed(call.truth(first)) if isinstance(options[0], exp.Boolean) else call.value(first)
    if array := _quantified(call.node, options[0]):
        test = among(call, tested, call.array(array))
        return Typed(test if isinstance(call.node, exp.EQ) else ops.negation(test))
    if isinstance(call.node, exp.In):
        table = None if options[0].arg_key == "expressions" else options[0]
        listed = call.reader.column_of(table, call.scope) if table else list(map(call.value, call.node.expressions))
        return Typed(among(call, tested, listed))
    test = equal(call, tested, call.value(options[0]))
    return Typed(ops.negation(test) if isinstance(call.node, exp.NEQ) else test)


def _quantified(test: exp.Expr, right: exp.Expr) -> exp.Expr | None:
    """The array of `= ANY (...)` or `<> ALL (...)`, which is how Postgres prints a view's IN and NOT IN."""
    match test, right:
        case (exp.EQ(), exp.Any(this=array)) | (exp.NEQ(), exp.All(this=array)):
            return cast(exp.Expr, array)
        case exp.NEQ(), exp.Anonymous(name="ALL" | "all", expressions=[array]):
            return cast(exp.Expr, array)
    return None


def same(call: Call, left: Value, right: Value) -> Node:
    """Equality under which NULL equals NULL."""
    nulls = [ops.is_null(call.plain(each).node) for each in (left, right)]
    return ops.all_of(nulls) if ONE in nulls else ops.filled(equal(call, left, right), ops.all_of(nulls))


def _is(call: Call) -> Typed:
    match call.parts[1]:
        case exp.Null():
            value = call.value(0)
            test = ops.is_null(value.text.node if isinstance(value, Edited) else call.plain(value).node)
        case exp.Boolean(this=holds):
            test = ops.choose(call.truth(0), ops.constant(holds), ops.constant(not holds), ZERO)
        case _:
            raise InputError("IS is read only before NULL, TRUE or FALSE.")
    return Typed(ops.negation(test) if call.node.args.get("negate") else test)


def _unless_null(result: Node, call: Call) -> Typed:
    return Typed(ops.switch(call.nodes[0], (), (result, NULL)))


_ORDERINGS = {"lt": "<", "lte": "<=", "gt": ">", "gte": ">="}

ROWS: Rows = {
    **rows("lt lte gt gte", 2, 2, lambda call: Typed(_ordered(_ORDERINGS[call.node.key], call, *call.scalars))),
    **rows("eq neq in", 2, MANY, _equality),
    **rows("and or", 2, 2, _connected),
    "not": (1, 1, lambda call: Typed(ops.negation(call.truth(0)))),
    "between": (3, 3, _between),
    "is": (2, 2, _is),
    "nullsafeeq": (2, 2, lambda call: Typed(same(call, call.value(0), call.value(1)))),
    "nullsafeneq": (2, 2, lambda call: Typed(ops.negation(same(call, call.value(0), call.value(1))))),
    # A spec's numbers are finite.
    **rows("isnan isinf", 1, 1, partial(_unless_null, ZERO)),
    "isfinite": (1, 1, partial(_unless_null, ONE)),
}
