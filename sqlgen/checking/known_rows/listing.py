"""Known rows as SQL: tables that hold only what each row changes, and the SELECT that lays them over the base row."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import cast

from sqlgen.checking.known_rows.witnesses import Row
from sqlgen.model import ColumnType, Level
from sqlgen.model.levels import PYTHON_TYPES, date_text
from sqlgen.sql.data_tables import DataTable, inline_table
from sqlgen.sql.dialect import Dialect
from sqlgen.sql.query import Store

#: The column by which a checksum tells the rows apart.
WEIGHT = "sqlgen_weight"
_LIGHTEST = 5_000_000


def weights_of(rows: Sequence[Row]) -> list[int]:
    """Of like size and either sign. No two are equal, or two swapped coefficients would cancel.

    Each comes from its own row, so that a new level leaves the other lines as they were.
    """
    weights: dict[int, None] = {}
    for row in rows:
        sign, size = divmod(zlib.crc32(repr(row).encode()) * 2_654_435_761 % (2 * _LIGHTEST - 9), _LIGHTEST)
        weight = (_LIGHTEST + size) * (-1 if sign else 1)
        while weight in weights:
            weight += 1
        weights[weight] = None
    return list(weights)


@dataclass(frozen=True)
class Listing:
    slots: Mapping[str, str]  # the columns that hold changed values, each with a literal for where it is not used
    tables: Sequence[tuple[Sequence[str], str]]  # the columns of each, and what FROM reads
    #: Each input column, the kinds of change for which it takes each slot or NULL, and its value in the base row.
    columns: Sequence[tuple[str, Mapping[str, Sequence[int]], str]]


def listing_of(
    base: Row,
    rows: Sequence[Row],
    weights: Sequence[int],
    types: Mapping[str, ColumnType],
    dialect: Dialect,
    store: Store,
) -> Listing:
    """Rows that change the same columns are one kind of change. Kinds that need the same slots share a table."""
    kinds: dict[tuple[tuple[str, bool], ...], tuple[int, DataTable, dict[str, str]]] = {}
    tables: dict[frozenset[str], DataTable] = {}
    taken: dict[str, dict[str, list[int]]] = {column: {} for column in types}
    for row, weight in zip(rows, weights, strict=True):
        if (shape := tuple((column, value is None) for column, value in row.items())) not in kinds:
            slots = _slots([column for column, value in row.items() if value is not None], types)
            if (needed := frozenset(slots.values())) not in tables:
                tables[needed] = _empty_table(f"known_{len(tables) + 1}", {slots[c]: types[c] for c in slots})
            for column in row:
                taken[column].setdefault(slots.get(column, "NULL"), []).append(len(kinds))
            kinds[shape] = len(kinds), tables[needed], slots
        kind, table, slots = kinds[shape]
        table.columns[WEIGHT].append(weight)
        table.columns["change_kind"].append(kind)
        for column, slot in slots.items():
            table.columns[slot].append(_typed(row[column], types[column]))
    unused = {slot: kind for table in tables.values() for slot, kind in list(table.types.items())[2:]}
    return Listing(
        {slot: dialect.literal(_typed(PYTHON_TYPES[kind](), kind)) for slot, kind in unused.items()},
        [(list(table.columns), _source(table, store, dialect)) for table in tables.values()],
        [
            (dialect.column(name), taken[name], dialect.literal(_typed(base[name], kind)))
            for name, kind in types.items()
        ],
    )


def _slots(columns: Sequence[str], types: Mapping[str, ColumnType]) -> dict[str, str]:
    counts, slots = Counter[str](), {}
    for column in columns:
        counts[types[column]] += 1
        slots[column] = f"{types[column]}_{counts[types[column]]}"
    return slots


def _empty_table(name: str, slots: Mapping[str, ColumnType]) -> DataTable:
    table = DataTable(name)
    table.add(WEIGHT, "integer", ())
    table.add("change_kind", "integer", ())
    for column, kind in slots.items():
        table.add(column, kind, ())
    return table


def _typed(value: Level | None, kind: ColumnType) -> Level | date:
    """A row holds a date as its number of days."""
    if kind == "date":
        return date.fromisoformat(date_text(cast(float, value)))
    return cast(Level, PYTHON_TYPES[kind](value))


def _source(table: DataTable, store: Store, dialect: Dialect) -> str:
    return inline_table(dialect, table) if (stored := store(table)) is None else f"{stored} AS {table.name}"
