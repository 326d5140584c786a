"""`audit`: run the query on a table or a file, and hold its figures to the user's limits."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import chain
from typing import Any

import pyarrow as pa

from sqlgen.checking.expectations import require_tolerance
from sqlgen.checking.user_rows import UserRows, in_turn
from sqlgen.engines import EngineError, Warehouse, connect
from sqlgen.engines.duckdb_engine import DuckDBEngine
from sqlgen.errors import InputError, in_shell, listing, option
from sqlgen.model import ColumnType, Spec, as_calculation
from sqlgen.review.auditing.columns import doubts, matched
from sqlgen.review.auditing.figures import Figures
from sqlgen.review.auditing.query import audit_sql
from sqlgen.review.auditing.request import Request
from sqlgen.review.auditing.result import Audit
from sqlgen.review.auditing.subjects import Subjects
from sqlgen.sql.dialect import load_dialect
from sqlgen.tabular import progress
from sqlgen.tabular.conversion import column_type
from sqlgen.tabular.frames import Frame
from sqlgen.views import counted, percent

_ROWS = "sqlgen_audit_rows"


def audit(
    model: Spec,
    data: Frame = None,
    *,
    table: str | None = None,
    url: str | None = None,
    connection: Any = None,
    dialect: str | None = None,
    select: str | None = None,
    expect: str | None = None,
    tolerance: float | None = None,
    actual: str | None = None,
    weight: str | None = None,
    against: Frame = None,
    by_level: bool = False,
    max_unscored: float | None = None,
    max_missing: float | None = None,
    max_unseen: float | None = None,
    max_outside: float | None = None,
    max_differing: float = 0.0,
    max_bias: float | None = None,
    max_psi: float | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Audit:
    """Count what goes unscored, unseen or out of range in `data` (a file or a frame), or in a database's `table`.

    The database is at a SQLAlchemy `url`, or behind an open PEP 249 `connection`; only aggregates leave it.
    `select` names the output that is the score. `expect`, `actual` and `weight` name columns: a stored score (to be
    met within `tolerance`), the outcome, and each row's weight. `against` is a training sample, to measure drift from.
    `actual` also groups the rows by each input's levels or bands; `by_level` and `against` do so, and add tenths of
    each plain number.
    The result is false if a `max_` limit is passed. Each is a share of the rows, except that `max_bias` limits how
    far actual over expected may be from 1, and `max_psi` the drift of the score and of each input.
    """
    limits = {"unscored": max_unscored, "missing": max_missing, "unseen": max_unseen, "outside": max_outside}
    limits |= {"differing": max_differing, "bias": max_bias, "psi": max_psi}
    _require_limits(limits, {"bias": ("actual", actual), "psi": ("against", against)})
    _require_one_source(data, table, url is not None or connection is not None, dialect)
    request = _request(model, select, expect, tolerance, actual, weight, by_level)
    sample = None
    if against is not None:
        sample = _of_sample(Request(request.calculation, request.score, by_level=True), UserRows(against, decimal))
        request = replace(request, edges=sample.edges(), by_level=True)
    if table is None:
        rows = UserRows(data, decimal, sheet)
        figures, notes = _of_rows(request, rows)
        source = rows.path or "the data"
    else:
        with connect(url, connection, dialect) as database, progress("Auditing"):
            figures, notes = _of_table(request, database, table)
            source = f"{table} in {database.label}"
    if request.weight_is_exposure:
        notes.append(f"The model's offset reads {weight}, so scores and outcomes are shown for each unit of it.")
    found = _result(request, figures, sample, source, notes)
    failures = (*_faults(found, request, figures), *_passed_limits(found, limits))
    return replace(found, passed=not failures, failures=failures)


def emit_audit(
    model: Spec,
    dialect: str,
    table: str,
    *,
    select: str | None = None,
    expect: str | None = None,
    tolerance: float | None = None,
    actual: str | None = None,
    weight: str | None = None,
    by_level: bool = False,
) -> str:
    """The query that `audit` runs on `table`, to paste into a console. The keywords are those of `audit`."""
    facts, request = load_dialect(dialect), _request(model, select, expect, tolerance, actual, weight, by_level)
    return audit_sql(Subjects(request, facts), facts.table(table))


def _request(
    model: Spec,
    select: str | None,
    expect: str | None,
    tolerance: float | None,
    actual: str | None,
    weight: str | None,
    by_level: bool,
) -> Request:
    """As in SQL, `Exposure` is the column that the model reads as `exposure`."""
    require_tolerance(tolerance, bool(expect))
    read = {column.casefold(): column for column in model.column_types}
    expect, actual, weight = (name and read.get(name.casefold(), name) for name in (expect, actual, weight))
    return Request(as_calculation(model), select, expect, tolerance, actual, weight=weight, by_level=by_level)


def _require_limits(limits: Mapping[str, float | None], needs: Mapping[str, tuple[str, object]]) -> None:
    for name, limit in limits.items():
        if limit is None:
            continue
        if not 0 <= limit <= (math.inf if name in needs else 1):
            kind = "0 or more" if name in needs else "a share from 0 to 1, such as 0.01 for 1%"
            raise InputError(f"{option(f'max_{name}', limit)} must be {kind}.")
        if name in needs and needs[name][1] is None:
            raise InputError(f"{option(f'max_{name}')} needs {option(needs[name][0])}. Add that too.")


def _require_one_source(data: Frame, table: str | None, has_database: bool, dialect: str | None) -> None:
    if (data is None) == (table is None):
        raise InputError(
            f"an audit needs rows. Give either {option('data')}, or {option('table')} with {option('url')}."
        )
    if table is not None and not has_database:
        other = "ask for the query with --emit" if in_shell.get() else "connection="
        raise InputError(f"{option('table')} needs its database. Add {option('url')}, or {other}.")
    if table is None and (has_database or dialect):
        extra = option("url" if has_database else "dialect")
        raise InputError(f"{extra} is for a {option('table')}, and {option('data')} is audited here. Leave one out.")


def _of_table(request: Request, database: Warehouse, table: str) -> tuple[Figures, list[str]]:
    dialect = load_dialect(database.dialect)
    source, wanted = dialect.table(table), [*request.calculation.column_types, *request.other_columns]
    kinds = matched(wanted, database.column_kinds(source), dialect, table)
    if request.actual:
        request = replace(request, actual_type=kinds[request.actual] or "number")
    return _answered(Subjects(request, dialect), source, kinds, database.query)


def _of_rows(request: Request, rows: UserRows) -> tuple[Figures, list[str]]:
    """The same query as for a table, on DuckDB, which takes the rows as they are read."""
    if request.actual:
        request = replace(request, actual_type=rows.kind_of(request.actual))
    subjects, coming = (
        Subjects(request, load_dialect("duckdb")),
        rows.batches(request.calculation, request.other_columns),
    )
    with in_turn(coming, "Auditing") as tables, closing(DuckDBEngine()) as engine:
        first = next(tables)
        kinds = {each.name: None if pa.types.is_null(each.type) else column_type(each.type) for each in first.schema}
        return _answered(subjects, _ROWS, kinds, lambda sql: engine.query_stream(sql, _ROWS, chain([first], tables)))


def _of_sample(request: Request, rows: UserRows) -> Figures:
    if rows.path == "-":  # it may be needed twice
        rows = UserRows(pa.concat_tables(table for table, _ in rows.batches(request.calculation)))
    sample, _ = _of_rows(request, rows)
    if not sample.overall().rows:
        raise InputError(f"{option('against')}: the sample has no rows. Give some that the model was fitted to.")
    centres = sample.centres()
    return _of_rows(replace(request, centres=centres), rows)[0] if centres else sample


def _answered(
    subjects: Subjects, source: str, kinds: Mapping[str, ColumnType | None], run: Callable[[str], pa.Table]
) -> tuple[Figures, list[str]]:
    request = subjects.request
    notes = list(doubts(request.other_columns | request.calculation.column_types, kinds, subjects.dialect))
    try:
        return Figures(subjects, run(audit_sql(subjects, source))), notes
    except EngineError as error:
        raise InputError(" ".join([*notes, f"The audit did not run. {error}"])) from None


def _result(request: Request, figures: Figures, sample: Figures | None, source: str, notes: list[str]) -> Audit:
    overall, causes = figures.overall(), figures.counts(("unscored", ""))
    return Audit(
        model=request.calculation.name,
        source=source,
        passed=True,
        failures=(),
        notes=tuple(notes),
        rows=overall.rows,
        unscored=sum(causes.values()),
        causes=dict(sorted(causes.items(), key=lambda item: -item[1])),
        inputs={name: figures.input(name, sample) for name in request.calculation.inputs},
        output=request.score,
        weight=request.weight,
        overall=overall,
        scores=tuple(figures.groups(("score", ""))[:-1]),
        psi=figures.psi(("score", ""), sample),
        stored=figures.stored(request.expect) if request.expect else None,
    )


def _faults(found: Audit, request: Request, figures: Figures) -> Iterator[str]:
    """What no limit could excuse."""
    if found.unscored == found.rows:
        yield "No row has a score."
    elif request.weight and not any(group.weight for group in found.scores):
        yield f"No row that has a score has a weight: {request.weight} is 0 or NULL in all of them."
    elif request.actual and found.overall.actual is None:
        yield f"No row that has a score has a value of {request.actual} to compare it with."
    if strange := figures.unseen(("outcome", "")):
        yield f"{request.actual} holds {listing(strange)}, and the model's classes are {listing(request.classes)}."
    for name, each in found.inputs.items():
        if 1 < each.unseen == found.rows - each.missing and len(request.calculation.inputs[name].data_levels) > 1:
            yield f"{name}: no row matches any level."


def _passed_limits(found: Audit, limits: Mapping[str, float | None]) -> Iterator[str]:
    counts = [("unscored", "Unscored", found.unscored)]
    counts += [("differing", f"Unlike {found.stored.column}", found.stored.differing)] if found.stored else []
    for name, each in found.inputs.items():
        counts += [("missing", f"{name} is missing", each.missing), ("unseen", f"{name} is unseen", each.unseen)]
        counts.append(("outside", f"{name} is outside its range", each.outside_range + each.invalid))
    for kind, what, count in counts:
        if (limit := limits[kind]) is not None and count and count / found.rows > limit:
            yield f"{what}: {counted(count, 'row')}, or {percent(count / found.rows)}. The limit is {percent(limit)}."
    if (limit := limits["bias"]) is not None and found.overall.actual is not None:
        ratio = math.inf if found.overall.ratio is None else found.overall.ratio
        if not abs(ratio - 1) <= limit:
            yield f"Actual is {ratio:.3f} times expected. The limit is {percent(limit)} either way."
    for name, psi in [(found.output, found.psi), *((name, each.psi) for name, each in found.inputs.items())]:
        if (limit := limits["psi"]) is not None and psi is not None and psi > limit:
            yield f"{name} has drifted: its PSI is {psi:.3f}. The limit is {limit:g}."
