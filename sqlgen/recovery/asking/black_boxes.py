"""Black boxes that can be asked again: a Python function, or SQL that an engine runs."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa

from sqlgen.engines import EngineError, connect, open_sandbox
from sqlgen.errors import InputError, listing, option
from sqlgen.recovery.asking.mentions import Mentions, mentions_in
from sqlgen.recovery.columns import numeric_answers
from sqlgen.recovery.probes import numbered
from sqlgen.recovery.probes.descriptions import PROBE_ID
from sqlgen.reference import Floats
from sqlgen.sql.dialect import load_dialect
from sqlgen.tabular import find_columns
from sqlgen.tabular.frames import Frame, as_table, column_names

#: An answer for each row, or NaN.
BlackBox = Callable[[pa.Table], Floats]

_QUERY = re.compile(r"(?:\s|--[^\n]*\n|/\*.*?\*/)*+(select|with|from)\b", re.IGNORECASE | re.DOTALL)
#: An expression that is copied from a query often brings its name.
_ALIAS = re.compile(r'\sAS\s+(\w+|"[^"]*"|`[^`]*`),?$', re.IGNORECASE)


@contextmanager
def function_box(
    function: Callable[[Any], Any], like: Frame, target: str | None
) -> Iterator[tuple[BlackBox, Mentions]]:
    def ask(rows: pa.Table) -> Floats:
        result = function(_in_kind(rows, like))
        if isinstance(result, Mapping) or hasattr(result, "columns"):
            result = result[_answer_column([str(name) for name in column_names(result)], target, rows)]
        if np.ndim(result) == 2 and np.shape(result)[1] == 1:
            result = np.ravel(result)
        if np.shape(result) != (len(rows),):
            raise InputError(
                f"the black box answered {len(rows):,} rows with a result of shape {np.shape(result)}. "
                "Return one score a row; of class probabilities, one column, as in predict_proba(frame)[:, 1]."
            )
        return numeric_answers(as_table({"answers": result})["answers"])

    yield ask, {}


def _in_kind(rows: pa.Table, like: Frame) -> Frame:
    """The rows as a frame of the sample's kind, and with its column types, categories included."""
    if isinstance(like, Mapping):
        return {name: np.array(rows[name]) for name in rows.column_names}
    if isinstance(like, pa.Table | pa.RecordBatch):
        return rows
    if type(like).__module__.startswith("polars"):
        frame = import_module("polars").from_arrow(rows)
        kinds = {name: kind for name, kind in like.schema.items() if name in rows.column_names}
        fractional = [name for name, kind in kinds.items() if kind.is_integer() and frame[name].dtype.is_float()]
        return frame.cast({name: kind for name, kind in kinds.items() if name not in fractional})
    frame = rows.to_pandas().copy()
    if hasattr(like, "dtypes"):
        frame = frame.rename(columns={str(label): label for label in like.columns})
        frame = frame.astype({label: kind for label, kind in like.dtypes.items() if _holds(kind, frame.get(label))})
    return frame


def _holds(kind: Any, column: Any) -> bool:
    """A probe may have values, or NULLs, that its column's type in the sample cannot hold."""
    if column is None:
        return False
    if hasattr(kind, "categories"):
        return bool(column.dropna().isin(kind.categories).all())
    if isinstance(kind, np.dtype) and kind.kind in "biu" and column.isna().any():
        return False
    return bool(column.dtype.kind != "f" or kind.kind == "f")


def _answer_column(names: list[str], target: str | None, rows: pa.Table) -> str:
    if target is not None:
        return names[find_columns([target], names, "the black box's result")[target]]
    given = {name.casefold() for name in (PROBE_ID, *rows.column_names)}
    new = [name for name in names if name.casefold() not in given]
    if len(new) != 1 and "prediction" not in new:
        raise InputError(
            f"the black box returns the columns {listing(names)}. Name its answer with {option('target')}."
        )
    return new[0] if len(new) == 1 else "prediction"


@contextmanager
def sql_box(
    sql: str, url: str | None, table: str, target: str | None, names: Collection[str]
) -> Iterator[tuple[BlackBox, Mentions]]:
    """`sql` is an expression in the inputs `names`, or a query that reads `table` and returns its probe ids."""

    def ask(rows: pa.Table) -> Floats:
        result = engine.query_rows(sql, table, numbered(rows))
        answers = numeric_answers(as_table(result, [_answer_column(result.column_names, target, rows)])[0])
        has_ids = PROBE_ID in map(str.casefold, result.column_names)
        ids = as_table(result, [PROBE_ID])[0].to_pylist() if has_ids else []
        if len(ids) != len(rows) or set(ids) != set(range(1, len(rows) + 1)):
            raise InputError(
                f"{option('sql')}: the query must return each row of {table} once, with its {PROBE_ID} column."
            )
        return answers[np.argsort(ids)]

    try:
        with open_sandbox("duckdb", sealed=True) if url is None else connect(url) as engine:
            dialect, sql = load_dialect(engine.dialect), sql.strip().rstrip(";")
            if not _QUERY.match(sql):
                sql = f"SELECT {PROBE_ID}, (\n{_ALIAS.sub('', sql)}\n) AS sqlgen_answer FROM {dialect.table(table)}"
                target = None
            yield ask, mentions_in(sql, dialect.sqlglot, names)
    except EngineError as error:
        raise InputError(
            f"{option('sql')}: {error} The probes are in the table {table}; {option('table')} renames it."
        ) from None
