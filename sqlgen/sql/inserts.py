"""Tables of rows as a script: their columns' types, and INSERTs that each fit the dialect's limits."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlgen.batching import batches
from sqlgen.errors import InputError, located, option
from sqlgen.model import ColumnType
from sqlgen.model.inputs import require_plain_text
from sqlgen.sql.dialect import Dialect, load_dialect
from sqlgen.sql.query import require_distinct
from sqlgen.sql.scripts import Existing, Relation, in_parts, loading
from sqlgen.sql.templates import render
from sqlgen.tabular.conversion import column_type

_BATCH_CELLS = 2**19
_BETWEEN_ROWS = ",\n"
_CODED_TYPES = {"text": pa.string(), "boolean": pa.bool_(), "date": pa.date32()}
_LINE_WIDTH = 96  # within brackets, and before a comma


def insert_script(tables: Iterable[pa.Table], *, dialect: str, table: str, replace: bool = False) -> Iterator[str]:
    """The script for tables that share their columns, in pieces of whole statements. NaN is written as NULL.

    The script fails on an existing table of that name, unless `replace` is set.
    """
    return in_parts(loading_statements(tables, dialect=dialect, table=table, replace=replace), load_dialect(dialect))


def loading_statements(tables: Iterable[pa.Table], *, dialect: str, table: str, replace: bool = False) -> Iterator[str]:
    """The same with no headings for parts, for a script that goes on to do more."""
    facts = load_dialect(dialect)
    return load_rows(Relation(facts, tuple(facts.path_parts(table))), tables, "replace" if replace else "fail")


def load_rows(target: Relation, tables: Iterable[pa.Table], existing: Existing) -> Iterator[str]:
    tables = iter(tables)
    if (first := next(tables, None)) is not None:
        inserts = (insert for rows in chain([first], tables) for insert in _inserts(target.draft("rows"), rows))
        yield from loading(target, _definitions(target.dialect, first.schema), inserts, existing)


def _definitions(dialect: Dialect, schema: pa.Schema) -> str:
    require_distinct(dialect, schema.names, f"Rename one, or use {_as_csv()}.")
    if 0 < (limit := dialect.limits.columns) < len(schema):
        raise InputError(
            f"the rows have {len(schema):,} columns, and a {dialect.title} table takes {limit:,}. Use {_as_csv()}."
        )
    types = stored_types(dialect)
    return ",\n".join(f"{dialect.column(field.name)} {types[_kind(field.name, field.type)]}" for field in schema)


def stored_types(dialect: Dialect) -> dict[ColumnType, str]:
    return {**dialect.types, **dialect.inserts.types}


def _as_csv() -> str:
    return option("format", "csv")


def _kind(name: str, arrow_type: pa.DataType) -> ColumnType:
    kind = column_type(arrow_type)
    stored = arrow_type.value_type if pa.types.is_dictionary(arrow_type) else arrow_type
    is_text = stored in (pa.string(), pa.large_string(), pa.string_view(), pa.null())
    if (kind != "text" or is_text) and not pa.types.is_timestamp(stored):
        return kind
    raise InputError(f"column {name!r} holds {arrow_type}. Convert it to numbers, dates or text, or use {_as_csv()}.")


def _inserts(name: Relation, table: pa.Table) -> Iterator[tuple[str, int]]:
    """Each statement, and how many rows it holds."""
    dialect = name.dialect
    columns = _in_brackets([pa.array([dialect.column(column)]) for column in table.column_names])[0].as_py()
    statement = partial(render, "insert.sql.jinja", table=name, columns=columns)
    limit = dialect.inserts.bytes
    room = limit - len(statement(rows="").encode())
    most_rows = dialect.inserts.rows
    batch_rows = most_rows * max(1, _BATCH_CELLS // (most_rows * table.num_columns))
    for batch in batches(table, batch_rows):
        lines = _lines(dialect, batch)
        offsets = np.append(0, np.cumsum(pc.binary_length(lines).to_numpy() + len(_BETWEEN_ROWS)))
        texts, start = lines.to_pylist(), 0
        while start < len(texts):
            stop = min(start + most_rows, int(np.searchsorted(offsets, offsets[start] + room, "right")) - 1)
            if stop <= start:
                raise InputError(f"one row is longer than {limit:,} bytes, the most for an INSERT. Use {_as_csv()}.")
            yield statement(rows=_BETWEEN_ROWS.join(texts[start:stop])), stop - start
            start = stop


def _lines(dialect: Dialect, table: pa.Table) -> pa.Array:
    columns = []
    for field, column in zip(table.schema, table.columns, strict=True):
        with located(f"column {field.name!r}"):
            columns.append(_literals(dialect, _kind(field.name, field.type), column).fill_null("NULL"))
    return _in_brackets(columns)


def _in_brackets(columns: list[pa.Array]) -> pa.Array:
    """Wide rows take several lines, all broken before the same columns."""
    lines: list[list[pa.Array]] = []
    width = 0
    for cells in columns:
        longest = pc.max(pc.utf8_length(cells)).as_py() + len(", ")
        if not lines or width + longest > _LINE_WIDTH:
            lines.append([])
            width = 0
        lines[-1].append(cells)
        width += longest
    joined = (pc.binary_join_element_wise(*line, ", ") for line in lines)
    return _around("(", pc.binary_join_element_wise(*joined, ",\n  "), ")")


def _literals(dialect: Dialect, kind: ColumnType, column: pa.ChunkedArray) -> pa.Array:
    """Arrow spells whole columns at once, which is what makes this quick; levels are spelled once each."""
    if kind == "number":
        return _doubles(dialect, column.cast(pa.float64()).combine_chunks())
    if kind == "integer":
        return column.cast(pa.string()).combine_chunks()
    coded = column.cast(_CODED_TYPES[kind]).combine_chunks().dictionary_encode()
    levels = coded.dictionary.to_pylist()
    if kind == "text":
        require_plain_text("".join(levels), "a value")
    return pa.array(map(dialect.literal, levels), pa.string()).take(coded.indices)


def _doubles(dialect: Dialect, column: pa.Array) -> pa.Array:
    if dialect.literals.rounds_twice:  # 17 digits never lie near halfway between two doubles
        cells = pa.array(("%.17g " * len(column) % tuple(column.fill_null(0).to_numpy().tolist())).split())
    else:
        cells = column.cast(pa.string())  # the shortest digits that read back exactly
    if dialect.literals.exponent:
        cells = pc.if_else(pc.match_substring(cells, "e"), cells, _around("", cells, "e0"))
    cells = pc.if_else(pc.is_finite(column), cells, None)
    before, after = dialect.inserts.double.split("{number}")
    cells = _around(before, cells, after) if before or after else cells
    if not (is_infinite := pc.is_inf(column)).true_count:
        return cells
    if not (infinity := dialect.literals.infinity):
        raise InputError(f"{dialect.title} cannot store infinity. Use {_as_csv()}.")
    return pc.if_else(is_infinite, pc.if_else(pc.less(column, 0), f"-{infinity}", infinity), cells)


def _around(before: str, cells: pa.Array, after: str) -> pa.Array:
    return pc.binary_join_element_wise(before, cells, after, "")
