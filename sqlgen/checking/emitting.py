"""`emit_check`: the check as queries to paste into a console."""

import math
from functools import partial
from typing import Unpack

from sqlgen.checking.known_rows import KnownRows
from sqlgen.errors import InputError, option
from sqlgen.model import OutputOptions, Outputs, Spec, as_calculation
from sqlgen.sql.dialect import load_dialect
from sqlgen.sql.query import select_query
from sqlgen.sql.scripts import in_parts
from sqlgen.sql.statements import commented, header, require_within_limits, split_query, with_columns
from sqlgen.sql.tree.printer import Style

#: The name under which the scoring SQL reads the rows.
KNOWN_ROWS = "known_rows"
#: Each query of a check repeats the model, so beyond this many the model has left them too little room.
_MOST_QUERIES = 30
_HEADING_BYTES = 500


def emit_check(model: Spec, dialect: str, **outputs: Unpack[OutputOptions]) -> str:
    """A read-only query that returns PASS or FAIL, the rows compared and the largest error.

    It holds its own rows, which reach every coefficient and level. If they do not fit in one statement of the
    warehouse, there are several queries, and each must pass.
    """
    facts, chosen = load_dialect(dialect), Outputs(**outputs)
    scoring, hidden = select_query(model, facts, KNOWN_ROWS, None, chosen, lambda _: None, Style())
    limit = (facts.limits.statement_bytes or math.inf) - _HEADING_BYTES
    if any(one.draws for one in as_calculation(model).models.values()) and len(scoring.encode()) > limit:
        raise InputError(f"the draws are too large for one {facts.title} query. Check some with {option('thin', 10)}.")
    require_within_limits(facts, scoring, "select")
    known, title = KnownRows(model, facts, chosen, hidden), commented(header(model, facts)[:1])
    # MariaDB would not find the rows from within a WITH of the model's own, so the two are one.
    ctes, last = split_query(with_columns(scoring, known.columns))
    query = partial(known.query, "check.sql.jinja", ctes=ctes.removeprefix("WITH ").rstrip(), scoring=last)
    count = 1
    while count <= min(_MOST_QUERIES, len(known.weights)):
        queries = [title + query(slice(at, None, count), number=at + 1, queries=count) for at in range(count)]
        if (longest := max(len(text.encode()) for text in queries)) <= limit:
            facts.require_shallow(queries[0])
            return "".join(in_parts(queries, facts))
        room = max(limit - len(scoring.encode()), 1)
        count = max(count + 1, math.ceil(count * (longest - len(scoring.encode())) / room))
    raise InputError(
        f"the model leaves no room for its check in a {facts.title} query. "
        "Check it over a connection, or deploy it with `sqlgen dbt`, whose test keeps large tables in seeds."
    )
