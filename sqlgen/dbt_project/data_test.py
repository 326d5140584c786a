"""The data test. It holds no coefficient: it takes the model's code from dbt's graph and runs that on known rows."""

import re
from collections.abc import Sequence
from typing import Any

from sqlgen.checking.known_rows import KnownRows
from sqlgen.checking.known_rows.listing import WEIGHT
from sqlgen.dbt_project.options import Options
from sqlgen.dbt_project.seeds import Seeds
from sqlgen.sql.templates import as_jinja, verbatim
from sqlgen.sql.tree.printer import LINTED

#: dbt reads the whole test each time it parses the project, so rows beyond this size go into seeds.
_MOST_BYTES = 1_000_000
_LEAST_ROW_BYTES = 12  # its weight, its kind of change and their punctuation


def data_test_sql(
    known: KnownRows, sql: str, nodes: Sequence[str], options: Options, upstream: str, seeds: Seeds, room: float
) -> str:
    """`nodes` are the model, which runs `sql`, and its seeds. `seeds` takes the rows if they need more `room`."""
    dialect, kept = known.dialect, options.kept or []
    added = [f"{value} AS {name}" for name, value in known.columns.items()]
    # A model that keeps only some columns may also list them, the first kept one first, in its first CTE.
    first_listed = kept and f"\n{2 * LINTED.indent}t.{dialect.column(kept[0])},"
    values: dict[str, Any] = {
        "nodes": nodes,
        "upstream": upstream,
        "scoring": verbatim("{{ scoring }}"),
        "placeholders": [dialect.column(column) for column in kept if column not in known.spec.column_types],
        "added": [WEIGHT, *added] if kept else added,
        "first_listed": first_listed if first_listed and first_listed in sql else None,
        "verbatim": verbatim,
    }
    room = min(room, _MOST_BYTES)
    if len(known.weights) * _LEAST_ROW_BYTES <= room:
        test = LINTED.indented(known.query("dbt/data_test.sql.jinja", **values), 0)
        if len(test.encode()) <= room:
            return as_jinja(test)
    return as_jinja(LINTED.indented(known.query("dbt/data_test.sql.jinja", store=seeds.store, **values), 0))


def without_last_digits(test: str) -> str:
    """What stays the same on a processor that rounds differently: a row's digits, and so its weight, may not."""
    return re.sub(r"-?[0-9][0-9.e+-]{6,}", "", test)
