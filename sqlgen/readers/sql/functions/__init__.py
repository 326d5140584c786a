"""SQL's operators and functions, one row each: under sqlglot's name for it, or else its own without underscores."""

from sqlglot import exp

from sqlgen.errors import InputError
from sqlgen.readers.sql.functions import arithmetic, casts, choices, conditions, containers, dates, texts
from sqlgen.readers.sql.functions.calls import Call
from sqlgen.readers.sql.values import Value

_ROWS = arithmetic.ROWS | conditions.ROWS | choices.ROWS | casts.ROWS | texts.ROWS | dates.ROWS | containers.ROWS


def result_of(call: Call) -> Value:
    name = call.node.name.lower().replace("_", "") if isinstance(call.node, exp.Anonymous) else call.node.key
    if name not in _ROWS or not _ROWS[name][0] <= len(call.parts) <= _ROWS[name][1]:
        raise InputError(f"a spec cannot hold {call.shown}. Compute it as a column first.")
    return _ROWS[name][2](call)
