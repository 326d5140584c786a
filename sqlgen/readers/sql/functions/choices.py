"""Choices: CASE, IF, DECODE and COALESCE."""

from collections.abc import Iterable, Sequence

from sqlglot import exp

from sqlgen.readers.core.features import balanced
from sqlgen.readers.core.symbolic import operations as ops
from sqlgen.readers.core.symbolic.nodes import NULL, ONE, Node, Switch
from sqlgen.readers.sql.functions.calls import MANY, TRUNCATED, Call, Rows, rows
from sqlgen.readers.sql.functions.conditions import equal, operands, same
from sqlgen.readers.sql.remarks import NO_BRANCH, Branch
from sqlgen.readers.sql.values import Typed, typed_as

_WIDEST_GRID, _LONG_CASE = 3, 10
_KEY = ops.field("")
#: A test as written, and its result.
Arm = tuple[exp.Expr, exp.Expr]


def _first_true(
    call: Call, conditions: Iterable[Node], arms: Sequence[Arm], otherwise: exp.Expr | None, key: Node | None = None
) -> Typed:
    """`key` is what the conditions test, if they are written on _KEY."""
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
    if key and isinstance(chosen, Switch):
        chosen = ops.switch(key, chosen.points, chosen.branches)
    last = call.scalar(otherwise) if otherwise else Typed(NULL)
    branches = [Branch(test, place) for test, (place, _) in zip(tests, arms, strict=True)]
    call.reader.remarks.review_case(branches, chosen, None if last.node is NULL else otherwise)
    return typed_as(ops.picked(ops.by_cells(chosen), [each.node for each in results], last.node), [*results, last])


def _case(call: Call) -> Typed:
    arms = [(arm.this, arm.args["true"]) for arm in call.node.args["ifs"]]
    otherwise = call.node.args.get("default")
    if found := _by_table(call, [test for test, _ in arms]):
        key, literals = found
        tests = (ops.compare("==", _KEY, literal) for literal in literals)
        return _first_true(call, tests, arms, otherwise, key)
    if call.node.this:
        subject = call.value(0)
        tests = (equal(Call(call.reader, test, call.scope), subject, call.value(test)) for test, _ in arms)
    else:
        tests = (call.truth(test) for test, _ in arms)
    return _first_true(call, tests, arms, otherwise)


def _by_table(call: Call, tests: Sequence[exp.Expr]) -> tuple[Node, list[Node]] | None:
    """A long CASE's key and literals, if the key is itself looked up: UPPER(region), or an earlier CASE's label.

    Each test of such a key would be as long as its table, so the tests are merged first and the key is looked up once.
    """
    subject, literals = call.node.this, tests
    if len(tests) < _LONG_CASE:
        return None
    if not subject and all(isinstance(test, exp.EQ) and test.this == tests[0].this for test in tests):
        subject, literals = tests[0].this, [test.expression for test in tests]
    if not subject or not all(isinstance(each, exp.Literal | exp.National) for each in literals):
        return None
    if call.reader.habits.ignores_case and any(len(call.reader.literals.typed_like(x.name)) > 1 for x in literals):
        return None
    key, nodes = operands(call, call.value(subject), list(map(call.value, literals)))
    return (key, nodes) if isinstance(key, Switch) and key.is_table and len(nodes) == len(tests) else None


def _in_turn(parts: Sequence[exp.Expr]) -> tuple[list[Arm], exp.Expr | None]:
    """Tests and results in turn, then perhaps the ELSE."""
    return list(zip(parts[::2], parts[1::2], strict=False)), parts[-1] if len(parts) % 2 else None


def _if(call: Call) -> Typed:
    arms, otherwise = _in_turn(call.parts)
    return _first_true(call, (call.truth(test) for test, _ in arms), arms, otherwise)


def _decode(call: Call) -> Typed:
    subject, (arms, otherwise) = call.value(0), _in_turn(call.parts[1:])
    return _first_true(call, (same(call, subject, call.value(key)) for key, _ in arms), arms, otherwise)


def _coalesce(call: Call) -> Typed:
    is_typed = call.dialect == "tsql" and call.node.args.get("is_null") and len(call.parts) == 2
    if is_typed and call.scalars[1].kind in ("decimal", "double"):
        return _in_first_type(call, call.scalars[0], call.nodes[1])
    return typed_as(balanced(ops.filled, call.nodes), call.scalars)


def _in_first_type(call: Call, first: Typed, stand_in: Node) -> Typed:
    """SQL Server's ISNULL has the type of its first argument, so a mean that fills an integer column is cut."""
    whole = ops.apply("trunc", stand_in)
    if whole is not stand_in and call.reader.columns.is_integer(first, call.node, call.shown):
        call.remark(f"{call.shown} has the type of its first argument, which drops the fraction of the second.")
        stand_in = whole
    if whole is stand_in:
        call.restate(f"CAST({TRUNCATED} AS BIGINT)", call.parts[1])
    return first._replace(node=ops.filled(first.node, stand_in))


def _null_if(call: Call) -> Typed:
    value, other = call.scalars
    return value._replace(node=ops.choose(equal(call, value, other), NULL, value.node, value.node))


ROWS: Rows = {
    **rows("if multiif", 2, MANY, _if),
    "case": (1, MANY, _case),
    "decodecase": (3, MANY, _decode),
    "coalesce": (1, MANY, _coalesce),
    "nvl2": (3, 3, lambda call: typed_as(ops.switch(call.nodes[0], (), call.nodes[1:]), call.scalars[1:])),
    "nullif": (2, 2, _null_if),
    "nanvl": (2, 2, lambda call: call.scalars[0]),  # a spec's numbers are never NaN
}
