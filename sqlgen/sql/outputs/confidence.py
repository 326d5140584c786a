"""Standard errors and their intervals in SQL.

With the covariance as L L', the variance of x'b is the sum of the squares of x'L. Each of those is a linear
predictor in its own right, with a column of L as its coefficients, and is written like any other.
"""

from collections.abc import Iterator

from sqlgen.errors import InputError, option
from sqlgen.model import INTERCEPT, Covariance, Link, Model, Outputs, Term
from sqlgen.model.intervals import critical_value, power_directions
from sqlgen.sql.outputs.responses import Parts, inverse_link
from sqlgen.sql.terms.predictors import term
from sqlgen.sql.terms.readings import Reader
from sqlgen.sql.tree.nodes import Node, call, case, compare, product, total, where_known
from sqlgen.sql.tree.scope import Scope

#: The SQL holds half the square of this many numbers.
MAX_PARAMETERS = 1_000


def interval_parts(
    reader: Reader, model: Model, covariance: Covariance, link: Link, outputs: Outputs, eta: Node
) -> Parts:
    scope, dialect = reader.scope, reader.dialect
    if len(covariance.root) > MAX_PARAMETERS:
        raise InputError(
            f"{option('interval')}: the model has {len(covariance.root):,} coefficients, and SQL can hold the "
            f"covariance of {MAX_PARAMETERS:,}. Use `sqlgen score`, which has no such limit."
        )
    # The inverse of the sqrt link is a square that neither overflows nor underflows.
    spreads = (scope.step("spread", value, "spreads", "shared") for value in _spreads(reader, model, covariance))
    variance = total([inverse_link(scope, Link("sqrt"), spread) for spread in spreads] or [dialect.zero])
    spread = error = scope.step("standard_error", where_known(eta, call("SQRT", [variance])), "errors")
    if outputs.interval == "prediction":
        spread = scope.apply("SQRT({x} * {x} + {y})", x=error, y=dialect.number(model.family.dispersion or 0.0))
    margin = product([dialect.number(critical_value(covariance, outputs.coverage)), spread])
    lower, upper = (inverse_link(scope, link, end) for end in _ends(scope, link, eta, margin))
    return {"standard_error": error, "prediction_lower": lower, "prediction_upper": upper}


def _spreads(reader: Reader, model: Model, covariance: Covariance) -> Iterator[Node]:
    """x'L, column by column, without the zeros."""
    terms, factors = model.predictor.terms, set(model.factors)
    rows = [{cell: covariance.root.get(each.parameter_name(cell), ()) for cell in each.coefficients} for each in terms]
    intercept = covariance.root.get(INTERCEPT, ())
    for column in range(max(map(len, covariance.root.values()), default=0)):
        lines: list[Node] = [reader.dialect.double(value) for value in intercept[column : column + 1] if value]
        for each, cells in zip(terms, rows, strict=True):
            if values := {cell: row[column] for cell, row in cells.items() if column < len(row) and row[column]}:
                lines.append(term(reader, Term(each.factors, values), checked=factors))
        if lines:
            yield total(lines)


def _ends(scope: Scope, link: Link, eta: Node, margin: Node) -> list[Node]:
    """The linear predictors that give the lower and the upper bound. Under a power link, neither crosses 0."""

    def moved(step: int, side: int = 0) -> Node:
        end = scope.apply("{x} + {y}" if step > 0 else "{x} - {y}", x=eta, y=margin)
        return case([(compare(margin, ">", call("ABS", [eta])), scope.dialect.nought)], end) if step == -side else end

    if (directions := power_directions(link)) is None:
        return [moved(-1), moved(1)]
    below, above = directions
    sides = [case([(compare(eta, "<", "0"), moved(bound * below, -1))], moved(bound * above, 1)) for bound in (-1, 1)]
    return [where_known(inverse_link(scope, link, eta), end) for end in sides]
