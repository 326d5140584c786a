"""The constants in a black box's SQL. They say which values to ask about, and only the answers are believed."""

from collections.abc import Collection, Iterator, Sequence

import sqlglot
from sqlglot import exp

#: By input, the values that it is compared with. Under None, those compared with an alias or listed in a table.
Mentions = dict[str | None, list[str | float]]

_LIMITS = (exp.Greatest, exp.Least, exp.Nullif)


def mentions_in(sql: str, dialect: str, names: Collection[str]) -> Mentions:
    try:
        tree = sqlglot.parse_one(sql, read=dialect)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return {}  # the engine has the last word on what is SQL
    inputs = {name.casefold(): name for name in names}
    found: dict[str | None, dict[str | float, None]] = {}
    placed: set[int] = set()
    for operands in _comparisons(tree):
        columns = [column.name.casefold() for operand in operands for column in operand.find_all(exp.Column)]
        literals = [x for operand in operands if not operand.find(exp.Column) for x in operand.find_all(exp.Literal)]
        for name in {inputs.get(column) for column in columns}:
            found.setdefault(name, {}).update(dict.fromkeys(map(_value, literals)))
        placed.update(map(id, literals))
    rest = (x.this for x in tree.find_all(exp.Literal) if x.is_string and id(x) not in placed)
    found.setdefault(None, {}).update(dict.fromkeys(rest))
    return {name: list(values) for name, values in found.items()}


def _comparisons(tree: exp.Expr) -> Iterator[Sequence[exp.Expr]]:
    for node in tree.walk():
        if isinstance(node, (exp.Predicate, *_LIMITS)):
            yield list(node.iter_expressions())
        elif isinstance(node, exp.Case) and node.this:
            yield [node.this, *(branch.this for branch in node.args["ifs"])]


def _value(literal: exp.Literal) -> str | float:
    if literal.is_string:
        return str(literal.this)
    return -float(literal.this) if isinstance(literal.parent, exp.Neg) else float(literal.this)
