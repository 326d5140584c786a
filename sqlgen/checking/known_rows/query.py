"""The query that scores the known rows, and compares each checksum with the reference scorer's."""

from collections.abc import Mapping, Sequence
from textwrap import wrap

import numpy as np

from sqlgen.checking.known_rows.checksums import NULL_TERM, checksum, expected_outputs
from sqlgen.checking.known_rows.listing import WEIGHT, listing_of, weights_of
from sqlgen.checking.known_rows.witnesses import witnesses_of
from sqlgen.model import Outputs, Spec, as_calculation, one_model
from sqlgen.reference.rows import values_of
from sqlgen.reference.sensitivity import TOLERANCE
from sqlgen.sql.dialect import Dialect
from sqlgen.sql.query import Store
from sqlgen.sql.templates import render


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
