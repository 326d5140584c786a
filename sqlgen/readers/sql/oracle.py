"""The proof of an import: the query itself, run in a sandbox on rows at every edge, level and NULL."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa

from sqlgen.engines import EngineError, Sandbox, open_sandbox
from sqlgen.errors import CheckError
from sqlgen.model import MISSING, UNSEEN, Input, Spec
from sqlgen.readers.core.contract import Oracle
from sqlgen.readers.core.symbolic.evaluation import evaluate
from sqlgen.readers.core.symbolic.nodes import Apply, Field, Node, descendants
from sqlgen.readers.sql.relations import Query
from sqlgen.readers.sql.trial_query import ROW, TABLE, trial_query
from sqlgen.reference.edge_rows import edge_rows
from sqlgen.reference.rows import ARROW_TYPES

#: An engine fails a whole query for one row's overflow, so such rows are searched for, by halves.
_MOST_QUERIES = 40


def oracle_for(
    spec: Spec, reader: Query, inputs: Mapping[str, Input], outputs: Mapping[str, tuple[str, Node]]
) -> Oracle:
    """`outputs` hold, for each of the spec's, the query's column and its node."""
    rows = _rows(spec, reader, inputs)
    rows = rows.filter(_is_defined(rows, [node for _, node in outputs.values()]))
    with open_sandbox(reader.dialect.name, sealed=True) as engine:
        sql = trial_query(reader, is_native=engine.is_native)
        # DuckDB minds letter case, so it gets the spelling that the dialect would take for the same.
        numbered = _respelled(rows, reader.literals.respelled).append_column(
            ROW, pa.array(range(len(rows)), pa.int64())
        )
        answers = _answers(engine, sql, numbered)
    position = {name.casefold(): at for at, name in enumerate(answers.column_names)}
    recorded = {name: _plain(answers.column(position[column.casefold()])) for name, (column, _) in outputs.items()}
    return Oracle(f"the query on {engine.label}", rows=rows.take(answers.column(position[ROW])), recorded=recorded)


def _rows(spec: Spec, reader: Query, inputs: Mapping[str, Input]) -> pa.Table:
    """The spec's own edges, and each constant in the query, in case the spec has lost one."""
    policies = {MISSING: None, UNSEEN: "another"}  # no column holds these levels themselves
    table = _respelled(edge_rows(spec), {name: policies for name, kind in spec.column_types.items() if kind == "text"})
    for name in inputs.keys() - spec.column_types.keys():  # the query reads it, to no effect
        table = table.append_column(name, pa.array([0] * len(table), pa.int32()).cast(ARROW_TYPES[inputs[name].type]))
    lost: dict[str, pa.Array] = {}
    for name, constants in reader.columns.compared.items():
        kind, is_text = inputs[name].type, inputs[name].type == "text"
        values = [each for each in constants if isinstance(each, str) == is_text]
        if kind in ("number", "integer"):
            values = [
                each + step for each in values for step in (-1, 0, 0.5, 1) if kind == "number" or (each + step) % 1 == 0
            ]
        if kind not in ("boolean", "date") and (fresh := set(values) - set(table[name].to_pylist())):
            lost[name] = pa.array(sorted(fresh)).cast(table[name].type, safe=False)
    count = max(map(len, lost.values()), default=0)
    columns = {
        name: lost[name].take(np.arange(count) % len(lost[name]))
        if name in lost
        else table[name].take(np.arange(count) % len(table))
        for name in table.column_names
    }
    return pa.concat_tables([table, pa.table(columns, table.schema)])


def _is_defined(rows: pa.Table, outputs: list[Node]) -> np.ndarray:
    """Outside a function's domain, or past a double's range, engines raise or give infinity where a spec gives NULL.

    Nor can a row be judged if its rounding is a near tie, which doubles and decimals settle differently.
    """
    steps = descendants(*outputs)
    given: dict[Node, np.ndarray] = {}
    for field in (step for step in steps if isinstance(step, Field)):
        values = _plain(rows[field.column])
        if values.dtype != object:
            values = np.where(np.isnan(values), np.nan if field.missing is None else field.missing, values)
        given[field] = values
    known = evaluate(steps, given)
    is_defined = ~np.isinf([known[output] for output in outputs]).any(axis=0)
    for step in steps:
        if isinstance(step, Apply) and step.function == "expit":  # which the query may spell with an EXP
            is_defined &= ~(np.abs(known[step.arguments[0]]) > 700)
        if isinstance(step, Apply) and step.function in ("round", "round_even"):
            value, digits = (known[argument] for argument in step.arguments)
            with np.errstate(all="ignore"):
                is_defined &= ~(np.abs((value * 10**digits) % 1 - 0.5) < 1e-6)
    return np.asarray(is_defined)


def _plain(column: pa.ChunkedArray) -> np.ndarray:
    if pa.types.is_date32(column.type):
        column = column.cast(pa.int32())
    is_text = column.type in (pa.string(), pa.large_string(), pa.binary())
    return np.asarray(column.cast(pa.string() if is_text else pa.float64(), safe=False).to_numpy())


def _respelled(rows: pa.Table, changes: Mapping[str, Mapping[str, str | None]]) -> pa.Table:
    for name, spellings in changes.items():
        cells = pa.array([spellings.get(cell, cell) for cell in rows[name].to_pylist()], pa.string())
        rows = rows.set_column(rows.column_names.index(name), name, cells)
    return rows


def _answers(engine: Sandbox, sql: str, rows: pa.Table) -> pa.Table:
    try:
        return engine.query_rows(sql, TABLE, rows)
    except EngineError as error:
        failure = error
    answers, waiting = [], [rows]
    for _ in range(_MOST_QUERIES // 2):
        part = waiting.pop(0) if waiting else rows.slice(0, 0)
        for half in (part.slice(0, len(part) // 2), part.slice(len(part) // 2)) if len(part) > 1 else ():
            waiting.append(half)
            with suppress(EngineError):
                answers.append(engine.query_rows(sql, TABLE, half))
                waiting.pop()
    if 2 * sum(map(len, answers)) < len(rows):
        raise CheckError(f"the query itself does not run, so the import cannot be proved. {failure}")
    return pa.concat_tables(answers, promote_options="permissive")
