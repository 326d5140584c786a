"""A check that needs no Python: known rows, and checksums of their outputs, inside one query."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from textwrap import wrap
from typing import Unpack

import numpy as np

from sqlgen.checking.known_rows.checksums import NULL_TERM, checksum, expected_outputs
from sqlgen.checking.known_rows.listing import WEIGHT, listing_of, weights_of
from sqlgen.checking.known_rows.witnesses import witnesses_of
from sqlgen.errors import InputError, option
from sqlgen.model import OutputOptions, Outputs, Spec, as_calculation, one_model
from sqlgen.reference.rows import values_of
from sqlgen.reference.sensitivity import TOLERANCE
from sqlgen.sql.dialect import Dialect, load_dialect
from sqlgen.sql.printer import Style
from sqlgen.sql.query import Store, select_query
from sqlgen.sql.scripts import in_parts
from sqlgen.sql.statements import commented, header, require_within_limits, split_query, with_columns
from sqlgen.sql.templates import render

#: The name under which the scoring SQL reads the rows.
KNOWN_ROWS = "known_rows"
#: Each query of a check repeats the model, so beyond this many the model has left them too little room.
_MOST_QUERIES = 30
_HEADING_BYTES = 500


class KnownRows:
    """`hidden` has SQL for a calculation's inner results, which are checked too: a cap or a grade would mask them."""

    def __init__(self, spec: Spec, dialect: Dialect, outputs: Outputs, hidden: Mapping[str, str]) -> None:
        self.spec, self.dialect, self.outputs = spec, dialect, outputs
        aliases = {f"sqlgen_value_{number}": name for number, name in enumerate(hidden, 1)}
        #: What the scoring SQL must return beside its outputs.
        self.columns = {alias: hidden[name] for alias, name in aliases.items()}
        self.witnesses = witnesses_of(spec)
        self.weights = weights_of(self.witnesses.rows)
        inner = {alias: as_calculation(spec).results[name] for alias, name in aliases.items()}
        self.expected = expected_outputs(spec, outputs, self.witnesses, inner)

    def query(self, template: str, share: slice = slice(None), store: Store = lambda _: None, **values: object) -> str:
        """A template that extends known_rows.sql.jinja, for a share of the rows. `store` may take their tables."""
        dialect, types, weights = self.dialect, self.spec.column_types, self.weights[share]
        expected, weight, by_draw = dict(self.expected), WEIGHT, np.ones(1)
        if self.outputs.per_draw:  # no two draws weigh the same either
            draw, draws = next(iter(expected)), np.array(self.outputs.draw_numbers(one_model(self.spec)), float)
            del expected[draw]
            weight, by_draw = f"{WEIGHT} * ({dialect.column(draw)} + {dialect.double(draws[-1])})", draws + draws[-1]
        checksums = {
            f"error_{number}": checksum(dialect.column(name), one.share(share), weights, by_draw, dialect)
            for number, (name, one) in enumerate(expected.items(), 1)
        }
        base = {column: values_of(self.witnesses.base[column])[0] for column in types}
        return render(
            template,
            listing=listing_of(base, self.witnesses.rows[share], weights, types, dialect, store),
            checksums=checksums,
            largest=dialect.greatest(_listed(list(checksums)).split(", ")),
            count=len(weights) * len(by_draw),
            weight=weight,
            ln=dialect.fill("LN(").removesuffix("("),
            null_term=dialect.double(NULL_TERM),
            tolerance=dialect.double(TOLERANCE),
            listed=_listed,
            **values,
        )


def _listed(items: Sequence[object]) -> str:
    """Between brackets: on one line, or on lines of their own."""
    lines = wrap(", ".join(map(str, items)), 48, break_on_hyphens=False)
    return lines[0] if len(lines) == 1 else "".join(f"\n  {line}" for line in lines) + "\n"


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
