"""Coefficients that a script loads into tables of their own, before the statement that reads them.

Such a table is named by its contents and never changed. So a refit's tables stand beside the old ones, and a view
passes from one whole set of coefficients to the other in the statement that replaces it.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256

from sqlgen.errors import option
from sqlgen.sql.data_tables import DataTable
from sqlgen.sql.dialect import Dialect
from sqlgen.sql.outputs import draws
from sqlgen.sql.scripts import Relation, in_parts

notes = logging.getLogger("sqlgen")

#: Shorter lookups, unless they are wide, stay in the query even when coefficient tables are asked for.
SMALLEST_STORED = 100
#: Unasked, draws leave the query when they would take this share of a statement, or of a view.
_LARGEST_INLINE_SHARE = 0.8
_END_OF_TABLE = ";\n\n"  # no literal spans lines, so a query never holds this


@dataclass
class CoefficientTables:
    """`store` is the hook that collects the tables while a query is written."""

    dialect: Dialect
    prefix: Relation | None  # the user's own
    schema: Sequence[str] | None  # where draws may go unasked
    is_view: bool
    tables: dict[Relation, DataTable] = field(default_factory=dict)

    def store(self, table: DataTable) -> str | None:
        is_large = len(table) >= SMALLEST_STORED or len(table) * len(table.columns) >= 10 * SMALLEST_STORED
        if self.prefix is not None and (is_large or self._overflows(table)):
            stored = self.prefix.suffixed(f"_{table.name.lstrip('_')}").suffixed(_digest(table))
        elif self.schema is not None and self._overflows(table):
            stored = Relation(self.dialect, (*self.schema, f"sqlgen_draws{_digest(table)}"))
            notes.info(
                f"The {len(table):,} draws are too large for one query, so the script first loads them into the table "
                f"{stored}. Run all of it. {option('coefficient_tables', 'PREFIX')} puts the table elsewhere."
            )
        else:
            return None
        self.tables[stored] = table
        return str(stored)

    def script(self, statement: str) -> str:
        """`statement`, after whatever loads its tables."""
        return "".join(in_parts([*self._loading(), statement], self.dialect)) if self.tables else statement

    def _loading(self) -> Iterator[str]:
        # Imported here so that plain scoring SQL never loads Arrow and numpy.
        import pyarrow as pa

        from sqlgen.sql.inserts import load_rows

        for stored, table in self.tables.items():
            yield from load_rows(stored, [pa.table(table.columns)], "keep")
            yield "\n"
        if self.is_view and (separator := self.dialect.statements.before_view):
            yield f"{separator}\n"

    def _overflows(self, table: DataTable) -> bool:
        if table.name != draws.TABLE:
            return False
        room = (self.is_view and self.dialect.limits.view_bytes) or self.dialect.inserts.bytes
        size = sum(len(str(value)) + 2 for column in table.columns.values() for value in column)
        return size > _LARGEST_INLINE_SHARE * room


def _digest(table: DataTable) -> str:
    return "_" + sha256(repr(table.columns).encode()).hexdigest()[:12]


def split_script(script: str) -> tuple[str, str]:
    """The statements that load coefficient tables, if any, and the SELECT that scores."""
    loading, end, scoring = script.rpartition(_END_OF_TABLE)
    return loading + end, scoring
