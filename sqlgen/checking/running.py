"""`check`: run the SQL that the user will paste, and compare it with the reference scorer."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from sqlgen.batching import batches
from sqlgen.checking.execution import TABLE, comparable, require_readable, run_on
from sqlgen.checking.expectations import Expect, Expectation, expectations_of
from sqlgen.checking.parts import in_parts, oversized
from sqlgen.checking.report import Comparison, Report, Sides
from sqlgen.checking.user_rows import Batches, UserRows, in_turn
from sqlgen.engines import Connection, Sandbox, connect, open_sandbox
from sqlgen.engines.duckdb_engine import DuckDBEngine
from sqlgen.errors import CheckError, InputError, listing, option
from sqlgen.model import Model, OutputOptions, Outputs, Spec, as_calculation
from sqlgen.reference import Rows, StandIns, evaluate, is_null, null_reasons, scores_of
from sqlgen.reference.edge_rows import edge_rows
from sqlgen.reference.sensitivity import TOLERANCE, relative_errors, scales_of
from sqlgen.sql import to_sql
from sqlgen.sql.coefficient_tables import split_script
from sqlgen.sql.dialect import load_dialect
from sqlgen.sql.query import select_sql
from sqlgen.tabular import progress
from sqlgen.tabular.frames import Frame

#: The scorer keeps every factor's values, so it takes about this many at a time.
_MOST_FACTOR_VALUES = 2**25
#: Other engines are far slower than DuckDB, so they get fewer rows between steps of the progress bar.
_SLOW_BATCH_ROWS = 20_000

#: Runs the SQL on some rows.
_Scorer = Callable[[pa.Table], Mapping[str, pa.ChunkedArray]]


def check(
    model: Spec,
    dialect: str | None = None,
    data: Frame = None,
    *,
    expect: Expect = None,
    tolerance: float | None = None,
    url: str | None = None,
    connection: Any = None,
    decimal: str | None = None,
    sheet: str | None = None,
    **outputs: Unpack[OutputOptions],
) -> Report:
    """Run the model's SQL on `data` (a file or a frame), or on generated rows, and compare it with numpy's scores.

    `expect` holds the predictions of the system that fitted the model: an array, the name of a column of `data`,
    or a mapping from outputs to either. `tolerance` is the absolute difference allowed from them.
    With a SQLAlchemy `url` or an open PEP 249 `connection`, the SQL runs there, and only reads. The dialect is
    then that database's, and otherwise defaults to DuckDB. The report is true if the check passed.
    """
    chosen = Outputs(**outputs)
    expectations = expectations_of(model, chosen, expect, tolerance)
    if expectations and data is None:
        raise InputError(f"{option('expect')} holds predictions for your rows. Give those with {option('data')}.")
    is_local = url is None and connection is None
    with open_sandbox(dialect or "duckdb") if is_local else connect(url, connection, dialect) as engine:
        facts, is_duckdb = load_dialect(engine.dialect), isinstance(engine, DuckDBEngine)
        large = oversized(model, chosen, on_duckdb=is_duckdb) if is_local else None
        with progress("Writing the SQL"):
            scorer = _scorer_in_parts(engine, large, outputs) if large else _sql_scorer(engine, model, outputs)
        if data is None:
            source, coming = "generated", _generated(model, with_reals=bool(facts.columns.real) and not large)
        else:
            rows = UserRows(data, decimal, sheet)
            named = {each.column.name: each.column.type for each in expectations if each.given is None}
            source = f"from {rows.path}" if rows.path else "given"
            coming = rows.batches(model, named, None if is_duckdb else _SLOW_BATCH_ROWS)
        comparisons = [Comparison("the reference scorer", TOLERANCE, "relative to the terms' summed magnitudes")]
        comparisons += [expectation.comparison() for expectation in expectations]
        report = Report(facts.title, engine.label, engine.is_native, source, comparisons)
        run = _Run(model, chosen, expectations, report)
        with in_turn(coming, "Checking") as tables:
            for table in tables:
                run.check_batch(engine, scorer, table)
    for expectation in expectations:
        expectation.require_length(report.rows)
    if data is not None:
        run.stand_ins.require_matches()
        report.notes += run.stand_ins
    if large:
        report.notes.append("To fit in memory, the terms ran as several queries, and their sums through the link.")
    if run.singles and not report.passed and not facts.columns.real:
        report.notes.append(
            f"{facts.title} has no 4-byte float, so it holds 0.6 in {listing(run.singles)} as 0.60000002, which may be "
            "past an edge. Round such columns as you load them."
        )
    return report


def _sql_scorer(engine: Connection, spec: Spec, outputs: OutputOptions) -> _Scorer:
    """Any table of draws is loaded first. Where none may be created, they stay in the query."""
    dialect, chosen = load_dialect(engine.dialect), Outputs(**outputs)
    loading, sql = split_script(to_sql(spec, dialect.name, TABLE, **outputs))
    if loading and isinstance(engine, Sandbox):
        engine.execute(loading)
    elif loading:
        sql = select_sql(spec, dialect, dialect.table(TABLE), outputs=chosen)
        if 0 < dialect.limits.statement_bytes < len(sql.encode()):
            raise InputError(
                f"the draws are too large for one {dialect.title} query. Check some with {option('thin', 10)}."
            )
    return partial(run_on, engine, sql, spec, chosen)


def _scorer_in_parts(engine: Connection, model: Model, outputs: OutputOptions) -> _Scorer:
    parts, last = in_parts(model)
    sums = {name: _sql_scorer(engine, part, {}) for name, part in parts.items()}
    finish = _sql_scorer(engine, last, outputs)

    def scored(table: pa.Table) -> Mapping[str, pa.ChunkedArray]:
        columns = dict(zip(table.column_names, table.columns, strict=True))
        return finish(pa.table(columns | {name: each(table)["linear_predictor"] for name, each in sums.items()}))

    return scored


def _generated(spec: Spec, *, with_reals: bool) -> Batches:
    """The edge rows, and the same again as `real` columns, which hold no edge such as 0.6 exactly."""
    table = edge_rows(spec)
    if not (with_reals and pa.float64() in table.schema.types):
        yield table, 1.0
        return
    yield table, 0.5
    yield pa.table([_single(c) if c.type == pa.float64() else c for c in table.columns], table.column_names), 1.0


@np.errstate(all="ignore")
def _single(column: pa.ChunkedArray) -> pa.Array:
    """Engines agree on the decimal that a `real` shows only up to six digits, and while it can hold whole numbers."""
    values = column.to_numpy()
    units = 10 ** (5 - np.floor(np.log10(np.abs(values))))
    values = np.where(np.abs(values) < 1e-30, 0, np.round(values * units) / units)
    singles = values.astype(np.float32)
    return pa.array(singles, mask=~((np.abs(values) < 2**24) | (singles == values)))


@dataclass
class _Run:
    spec: Spec
    outputs: Outputs
    expectations: Sequence[Expectation]
    report: Report
    stand_ins: StandIns = field(default_factory=StandIns)
    singles: list[str] = field(default_factory=list)  # the columns that are `real`

    def check_batch(self, engine: Connection, scorer: _Scorer, batch: pa.Table) -> None:
        spec, each = self.spec, self.outputs.rows_each(self.spec)
        if not self.report.rows:
            require_readable(engine, spec, batch)
        self.singles = [column.name for column in batch.schema if column.type == pa.float32()]
        factors = sum(len(value.factors) for value in as_calculation(spec).needed.values())
        step = 1 + _MOST_FACTOR_VALUES // (1 + factors)
        for table in batches(batch, self.outputs.part_size(spec, len(batch))):
            rows = Rows(spec.inputs, table)
            for name in spec.inputs:  # so that a bad value is reported as one, and not as SQL that failed
                rows.positions(name, spec.inputs[name].data_levels[:1])
            result = scorer(table)
            pieces = {name: batches(column, step * each) for name, column in result.items()}
            for at, part in enumerate(batches(table, step)):
                self._compare(part, {name: column[at] for name, column in pieces.items()})

    def _compare(self, table: pa.Table, result: Mapping[str, pa.ChunkedArray]) -> None:
        report, each = self.report, self.outputs.rows_each(self.spec)
        rows = Rows(self.spec.inputs, table)
        evaluation = evaluate(self.spec, rows, self.outputs)
        reference, scales = scores_of(evaluation), scales_of(evaluation)
        if sorted(result) != sorted(map(str.lower, reference)):
            raise CheckError(f"the SQL added the columns {list(result)}, and not {list(reference)}.")
        actual = {name: comparable(result[name.lower()], like) for name, like in reference.items()}
        sides = {
            name: Sides(relative_errors(actual[name], like, scales[name]), actual[name], like, scales[name])
            for name, like in reference.items()
        }
        # The report counts the rows that the SQL returns, of which there may be one for each draw.
        shown = rows.table.take(np.arange(len(table)).repeat(each)) if each > 1 else rows.table
        reasons = null_reasons(evaluation, with_levels=False).repeat(each)
        is_scored = is_null(reasons)
        report.comparisons[0].add(report.rows + 1, shown, is_scored, sides)
        for comparison, expectation in zip(report.comparisons[1:], self.expectations, strict=True):
            name = expectation.output
            own = expectation.sides(table, report.rows, actual[name], scales[name])
            comparison.add(report.rows + 1, shown, is_scored, {name: own})
        report.null_causes += Counter(reasons[~is_scored].tolist())
        report.rows += len(reasons)
        self.stand_ins.add(evaluation)
