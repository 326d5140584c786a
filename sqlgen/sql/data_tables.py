"""A table of coefficients, written inside the query."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlgen.batching import batches
from sqlgen.errors import InputError, option
from sqlgen.model import ColumnType, level_text
from sqlgen.sql.dialect import Dialect
from sqlgen.sql.tree.nodes import Node

#: Up to this many levels have a line each, so that a refit's diff names those that changed.
MOST_LINES = 5_000
_SEPARATORS = ";:~#@!=&%"  # none means anything in a regular expression, which some SPLITs take
_ROWS_PER_CHUNK = 100
_LONGEST_ROW = 64  # in characters; with its indent, it fits the narrowest style


@dataclass
class DataTable:
    """Coefficients that the SQL reads as a table. A lookup's first column holds its levels."""

    name: str
    types: dict[str, ColumnType] = field(default_factory=dict)
    columns: dict[str, list[Any]] = field(default_factory=dict)

    def add(self, name: str, kind: ColumnType, values: Iterable[object]) -> None:
        self.types[name] = kind
        self.columns[name] = list(values)

    def level(self, dialect: Dialect) -> Node:
        """A lookup's levels, ready to compare with a key."""
        name, kind = next(iter(self.types.items()))
        return dialect.node(dialect.columns.level if kind == "text" else "{x}", x=f"{self.name}.{name}")

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))


def inline_table(dialect: Dialect, table: DataTable) -> str:
    """The table as something that FROM or JOIN can read, with its alias."""
    return dialect.fill("(\n  {query}\n) AS {alias}", query=table_query(dialect, table), alias=table.name)


def table_query(dialect: Dialect, table: DataTable, *, compact: bool = False) -> str:
    """A query that gives the table's rows."""
    facts = dialect.lookups
    if 0 < (limit := dialect.limits.inline_rows) < len(table):
        raise InputError(
            f"a lookup has {len(table):,} levels, and {dialect.title} takes {limit:,} inside a query. "
            f"Use {option('form', 'select')} with {option('coefficient_tables', 'PREFIX')}."
        )
    can_pack = "date" not in table.types.values() and not any(None in column for column in table.columns.values())
    if facts.packed_table and len(table) >= facts.packed_rows and can_pack:
        texts = [list(map(level_text, values)) for values in table.columns.values()]
        used = set("".join("".join(column) for column in texts))
        if len(separators := [separator for separator in _SEPARATORS if separator not in used]) >= 2:
            size = _ROWS_PER_CHUNK if compact or len(table) > MOST_LINES else 1
            return _packed(dialect, table, texts, size, *separators[:2])
    cells = [map(dialect.literal, c) if facts.casts_each else dialect.literals_of(c) for c in table.columns.values()]
    before, after = facts.row.split("{values}")
    typed = [f"{name} {dialect.types[kind]}" for name, kind in table.types.items()]
    return dialect.fill(
        facts.table,
        rows=facts.between_rows.join(before + _listed(row) + after for row in zip(*cells, strict=True)),
        columns=_listed(list(table.columns)),
        typed_columns=_listed(typed),
        quoted_columns=dialect.text(", ".join(typed)),
    )


def _listed(texts: Sequence[str]) -> str:
    """Between brackets: on one line if that is short, and otherwise on lines of their own."""
    if len(line := ", ".join(texts)) <= _LONGEST_ROW or len(texts) <= 2:  # a level stays beside its value
        return line
    each = max(1, _LONGEST_ROW // (2 + max(map(len, texts))))
    return ",".join(f"\n  {', '.join(line)}" for line in batches(texts, each)) + "\n"


def _packed(dialect: Dialect, table: DataTable, texts: list[list[str]], size: int, after_row: str, between: str) -> str:
    rows = list(map(between.join, zip(*texts, strict=True)))
    fields = []
    for index, (name, kind) in enumerate(table.types.items()):
        places = {"index0": str(index), "index1": str(index + 1)}
        text = dialect.fill(dialect.lookups.packed_field, separator=dialect.text(between), **places)
        fields.append(f"{text if kind == 'text' else f'CAST({text} AS {dialect.types[kind]})'} AS {name}")
    return dialect.fill(
        dialect.lookups.packed_table,
        fields=",\n".join(fields),
        chunks=",\n".join(dialect.text(after_row.join(chunk)) for chunk in batches(rows, size)),
        row_separator=dialect.text(after_row),
    )
