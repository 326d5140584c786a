"""Tests, and the choices that they decide: CASE, IF, DECODE, COALESCE."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import cast

from sqlglot import exp

from sqlgen.errors import InputError, option
from sqlgen.model import level_of
from sqlgen.readers.core.features import balanced
from sqlgen.readers.core.symbolic import operations as ops
from sqlgen.readers.core.symbolic.nodes import NULL, ONE, ZERO, Constant, Field, Node, leaves
from sqlgen.readers.core.symbolic.spellings import number_of
from sqlgen.readers.sql.functions.calls import MANY, TRUNCATED, Call, Rows, rows
from sqlgen.readers.sql.remarks import NO_BRANCH, Branch
from sqlgen.readers.sql.values import Edited, Typed, Value, typed_as

_WIDEST_GRID = 3
#: A test as written, and its result.
Arm = tuple[exp.Expr, exp.Expr]


def _truth(call: Call, part: int | exp.Expr) -> Node:
    return call.reader.condition(call.parts[part] if isinstance(part, int) else part, call.scope)


def _connected(call: Call) -> Typed:
    """Stops at a constant that settles it, as engines do."""
    is_and, tests = isinstance(call.node, exp.And), []
    for operand in call.node.flatten(unnest=False):
        tests.append(_truth(call, operand))
        if tests[-1] is (ZERO if is_and else ONE):
            call.skip_rest()
            break
    return Typed(ops.all_of(tests) if is_and else ops.any_of(tests))


def _comparable(call: Call, value: Typed, other: Typed, *, is_ordered: bool = False) -> Node:
    """Beside a number, '4' is 4. Beside a date, a column is one too."""
    is_column = isinstance(value.node, Field) and bool(value.unsure)
    match other.node:
        case Constant(str(text)) if text.count("-") == 2 and (value.kind == "date" or (is_column and is_ordered)):
            if (days := level_of(text, "date")) is not None:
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


def among(call: Call, tested: Value, options: Sequence[Value]) -> Node:
    listed = list(map(call.plain, options))
    texts = [node.value for node, *_ in listed if isinstance(node, Constant) and isinstance(node.value, str)]
    if isinstance(tested, Edited) and tested.suffix and len(texts) == len(listed):
        ends = (text.removesuffix(tested.suffix) for text in texts if text.endswith(tested.suffix))
        tested, listed = tested.text._replace(kind="text"), [Typed(ops.constant(end)) for end in ends]
    value = call.plain(tested)
    nodes = [_comparable(call, value, each) for each in listed]
    if call.reader.habits.ignores_case and not value.is_exact:
        nodes += _other_cases(call, value.node, [text for text in texts if ops.constant(text) in nodes])
    call.reader.columns.note_compared(value.node, nodes)
    for other in listed:
        call.reader.columns.note_equated(value, other, call.node)
    fixed = {each.value: ONE for each in nodes if isinstance(each, Constant) and each is not NULL}
    computed = [ops.compare("==", value.node, each) for each in nodes if each.columns or each is NULL]
    return ops.any_of([*[ops.recode(value.node, fixed, ZERO, NULL)] * bool(fixed or not computed), *computed])


def _folded(text: str) -> str:
    return text.casefold().rstrip(" ")


def _other_cases(call: Call, node: Node, texts: list[str]) -> list[Node]:
    columns, wanted = call.reader.columns, {_folded(text): text for text in texts}
    found = []
    for made in (leaf.value for leaf in leaves(node) if isinstance(leaf, Constant) and isinstance(leaf.value, str)):
        if made not in texts and (literal := wanted.get(_folded(made))) is not None:
            raise InputError(
                f"{made!r} equals {literal!r} here only because {call.reader.dialect.title} ignores letter case and "
                "trailing spaces. Make the two alike, as with UPPER(RTRIM(...))."
            )
    for column in (leaf.column for leaf in leaves(node) if isinstance(leaf, Field) and texts):
        call.remark(
            f"by default {call.reader.dialect.title} ignores letter case and trailing spaces here. A spec matches "
            f"text exactly, so it has only the query's spellings, and those that {option('data')} shows."
        )
        for spelling in columns.spellings.of(column):
            if (literal := wanted.get(_folded(spelling), spelling)) != spelling:
                columns.respelled.setdefault(column, {})[spelling] = literal
                found.append(ops.constant(spelling))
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
    tested = Typed(_truth(call, first)) if isinstance(options[0], exp.Boolean) else call.value(first)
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


def _same(call: Call, left: Value, right: Value) -> Node:
    """Equality under which NULL equals NULL."""
    nulls = [ops.is_null(call.plain(each).node) for each in (left, right)]
    return ops.all_of(nulls) if ONE in nulls else ops.filled(equal(call, left, right), ops.all_of(nulls))


def _is(call: Call) -> Typed:
    match call.parts[1]:
        case exp.Null():
            value = call.value(0)
            test = ops.is_null(value.text.node if isinstance(value, Edited) else call.plain(value).node)
        case exp.Boolean(this=holds):
            test = ops.choose(_truth(call, 0), ops.constant(holds), ops.constant(not holds), ZERO)
        case _:
            raise InputError("IS is read only before NULL, TRUE or FALSE.")
    return Typed(ops.negation(test) if call.node.args.get("negate") else test)


def _first_true(call: Call, conditions: Iterable[Node], arms: Sequence[Arm], otherwise: exp.Expr | None) -> Typed:
    tests = []
    for test in conditions:
        tests.append(test)
        if test is ONE:  # what follows is never run, and may be for a column of another type
            arms, otherwise = arms[: len(tests)], None
            call.skip_rest()
            break
    results = [call.scalar(result) for _, result in arms]
    gives_labels = any(each.kind == "text" for each in results)
    chosen = ops.first_true(ops.as_rules(tests, 1 if gives_labels else _WIDEST_GRID), NO_BRANCH)
    last = call.scalar(otherwise) if otherwise else Typed(NULL)
    branches = [Branch(test, place) for test, (place, _) in zip(tests, arms, strict=True)]
    call.reader.remarks.review_case(branches, chosen, None if last.node is NULL else otherwise)
    return typed_as(ops.picked(ops.by_cells(chosen), [each.node for each in results], last.node), [*results, last])


def _case(call: Call) -> Typed:
    arms = [(arm.this, arm.args["true"]) for arm in call.node.args["ifs"]]
    if call.node.this:
        subject = call.value(0)
        tests = (equal(Call(call.reader, key, call.scope), subject, call.value(key)) for key, _ in arms)
    else:
        tests = (_truth(call, test) for test, _ in arms)
    return _first_true(call, tests, arms, call.node.args.get("default"))


def _in_turn(parts: Sequence[exp.Expr]) -> tuple[list[Arm], exp.Expr | None]:
    """Tests and results in turn, then perhaps the ELSE."""
    return list(zip(parts[::2], parts[1::2], strict=False)), parts[-1] if len(parts) % 2 else None


def _if(call: Call) -> Typed:
    arms, otherwise = _in_turn(call.parts)
    return _first_true(call, (_truth(call, test) for test, _ in arms), arms, otherwise)


def _decode(call: Call) -> Typed:
    subject, (arms, otherwise) = call.value(0), _in_turn(call.parts[1:])
    return _first_true(call, (_same(call, subject, call.value(key)) for key, _ in arms), arms, otherwise)


def _coalesce(call: Call) -> Typed:
    """SQL Server's ISNULL has the type of its first argument, so a mean that fills an integer column is cut."""
    first, *others = call.scalars
    if not call.node.args.get("is_null") or call.dialect != "tsql" or others[0].kind not in ("decimal", "double"):
        return typed_as(balanced(ops.filled, call.nodes), call.scalars)
    stand_in, whole = others[0].node, ops.apply("trunc", others[0].node)
    if whole is not stand_in and call.reader.columns.is_integer(first, call.node, call.shown):
        call.remark(f"{call.shown} has the type of its first argument, which drops the fraction of the second.")
        stand_in = whole
    if whole is stand_in:
        call.restate(f"CAST({TRUNCATED} AS BIGINT)", call.parts[1])
    return first._replace(node=ops.filled(first.node, stand_in))


def _null_if(call: Call) -> Typed:
    value, other = call.scalars
    return value._replace(node=ops.choose(equal(call, value, other), NULL, value.node, value.node))


def _unless_null(result: Node, call: Call) -> Typed:
    return Typed(ops.switch(call.nodes[0], (), (result, NULL)))


_ORDERINGS = {"lt": "<", "lte": "<=", "gt": ">", "gte": ">="}

ROWS: Rows = {
    **rows("lt lte gt gte", 2, 2, lambda call: Typed(_ordered(_ORDERINGS[call.node.key], call, *call.scalars))),
    **rows("eq neq in", 2, MANY, _equality),
    **rows("and or", 2, 2, _connected),
    **rows("if multiif", 2, MANY, _if),
    "not": (1, 1, lambda call: Typed(ops.negation(_truth(call, 0)))),
    "between": (3, 3, _between),
    "is": (2, 2, _is),
    "nullsafeeq": (2, 2, lambda call: Typed(_same(call, call.value(0), call.value(1)))),
    "nullsafeneq": (2, 2, lambda call: Typed(ops.negation(_same(call, call.value(0), call.value(1))))),
    "case": (1, MANY, _case),
    "decodecase": (3, MANY, _decode),
    "coalesce": (1, MANY, _coalesce),
    "nvl2": (3, 3, lambda call: typed_as(ops.switch(call.nodes[0], (), call.nodes[1:]), call.scalars[1:])),
    "nullif": (2, 2, _null_if),
    # A spec's numbers are finite.
    **rows("isnan isinf", 1, 1, partial(_unless_null, ZERO)),
    "isfinite": (1, 1, partial(_unless_null, ONE)),
    "nanvl": (2, 2, lambda call: call.scalars[0]),
}
