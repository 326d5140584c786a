"""Dates, which a spec counts in days since 1970."""

from sqlglot import exp

from sqlgen.errors import InputError
from sqlgen.model.levels import days_of
from sqlgen.readers.core.symbolic import operations as ops
from sqlgen.readers.core.symbolic.nodes import Constant, Field
from sqlgen.readers.sql.functions.calls import Call, Rows, rows
from sqlgen.readers.sql.values import Typed, Value


def as_date(call: Call, given: Value) -> Typed:
    match (value := call.plain(given)).node:
        case Constant(str(text)) if (days := days_of(text)) is not None:
            return Typed(ops.constant(days), "date")
        case Field() if value.unsure or value.kind == "date":
            call.reader.columns.show(value.node, "date")
        case _ if value.kind != "date":
            raise InputError(f"{call.shown} is read only with a date column, or a date such as '2024-12-31'.")
    return Typed(value.node, "date")


def _date(call: Call) -> Typed:
    return as_date(call, call.value(0))


def _part(call: Call, part: str, operand: exp.Expr) -> Typed:
    if part not in ("year", "month"):
        raise InputError(f"of a date, only the year and the month are read. Compute {call.shown} as a column first.")
    is_whole = call.dialect != "postgres"  # whose EXTRACT gives a decimal
    return Typed(ops.apply(part, as_date(call, call.value(operand)).node), "integer" if is_whole else "decimal")


def _formatted(call: Call) -> Typed:
    """SQLite has no other way to take a part. It gives text, which arithmetic takes for the number."""
    parts = {"%Y": "year", "%m": "month"} if call.dialect == "sqlite" else {}
    return _part(call, parts.get(call.parts[1].name, ""), call.parts[0])


def _difference(call: Call) -> Typed:
    unit = call.node.args.get("unit")
    if unit and unit.name.lower() not in ("day", "days", "dd", "d"):
        raise InputError(f"a difference of dates is read only in days. Compute {call.shown} as a column first.")
    return Typed(ops.apply("-", *(as_date(call, call.value(part)).node for part in call.parts[:2])))


ROWS: Rows = {
    **rows("year month", 1, 1, lambda call: _part(call, call.node.key, call.parts[0])),
    "extract": (2, 2, lambda call: _part(call, call.parts[0].name.lower(), call.parts[1])),
    "datediff": (2, 3, _difference),
    "timetostr": (2, 2, _formatted),
    **rows("date todate32 timestrtotime tsordstotimestamp", 1, 1, _date),
    "tsordstodate": (1, 2, _date),  # SQL Server's comes with the day that stands for an empty text
}
