"""Query time in bare scans, beside orbital's SQL and a plain CASE ladder. Results must agree before a time counts.

Run: python -m benchmarks.queries [ENGINE or WORKLOAD...]. Times are CPU times on one thread, which needs Linux.
"""

import logging
import math
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import jinja2

import sqlgen
from benchmarks import peer
from benchmarks.shapes import BANDS, OTHERS
from benchmarks.workloads import LETTERS, MIXED, NUMERIC, POSTCODE, WIDE, best_time, grouped, print_table, times
from sqlgen.reference import score
from tests.heavy_engines import PostgresEngine
from tests.servers import postgres_server

ROWS = {"duckdb": 500_000, "postgres": 100_000}
SCALES = {WIDE: 0.1, POSTCODE: 10}
FORMS = ("view", "dbt", "expression", "function")


@contextmanager
def duckdb_table(rows, _url):
    """In a database file, as users' tables are. Gives the connection, and the clock of the process that works."""
    with TemporaryDirectory() as folder, duckdb.connect(f"{folder}/rows.duckdb", config={"threads": 1}) as connection:
        connection.from_arrow(rows).create("source")
        connection.execute("CHECKPOINT")
        yield connection, time.process_time


@contextmanager
def postgres_table(rows, url):
    with closing(PostgresEngine(url)) as engine:
        engine.execute("SET temp_buffers = '256MB'")
        engine.load("source", rows)
        engine.execute("ANALYZE source; RESET jit; SET max_parallel_workers_per_gather = 0")
        schedule = Path(f"/proc/{engine.connection.info.backend_pid}/schedstat")
        yield engine.connection, lambda: int(schedule.read_text().split()[0]) / 1e9


def queries(connection, dialect, workload, model):
    """Each form that this model has, as a query that sums one output and reads any reasons."""
    outputs, measured = workload.outputs(), workload.measured
    reasons = "".join(f", COUNT(reason_{rank + 1})" for rank in range(outputs.get("reasons", 0)))

    def written(form, **options):
        return sqlgen.to_sql(model, dialect, "source", form=form, **outputs, **options).rstrip(";\n")

    connection.execute(written("view", name="scored"))
    with TemporaryDirectory() as project:
        Path(project, "dbt_project.yml").write_text("name: benchmark")
        Path(project, "models").mkdir()
        Path(project, "models", "source.sql").touch()
        sqlgen.to_dbt(model, dialect, project, ref="source", name="scored", seeds=False, **outputs)
        template = jinja2.Template(Path(project, "models", "scored.sql").read_text())
    dbt = template.render(ref=str, config=lambda **_: "")
    tables = {"select": f"(\n{written('select')}\n) AS scored", "view": "scored", "dbt": f"(\n{dbt}\n) AS scored"}
    found = {form: f"SELECT SUM({measured}){reasons} FROM {table}" for form, table in tables.items()}
    if not reasons:
        found["expression"] = f"SELECT SUM({written('expression', select=measured)}) FROM source"
    if not reasons and len(model.inputs) <= 100:
        connection.execute(written("function", name="predict", select=measured))
        found["function"] = f"SELECT SUM(predict({', '.join(model.column_types)})) FROM source"
    return found


def measure(workload, dialect, url):
    count = int(ROWS[dialect] * SCALES.get(workload, 1))
    if dialect == "postgres":
        workload = replace(workload, numeric=min(workload.numeric, 1000))  # a row must fit in one 8 kB page
    has_peer = peer.PYTHON and workload in (NUMERIC, LETTERS, MIXED)  # orbital cannot write the larger ones
    pipeline = workload.pipeline() if has_peer else None
    model, rows = sqlgen.load(pipeline) if has_peer else workload.model(), workload.rows(count)
    expected = score(model, rows)[workload.measured].sum()
    with (duckdb_table if dialect == "duckdb" else postgres_table)(rows, url) as (connection, clock):

        def timed(sql, tolerance=1e-9):
            seconds, (total, *_) = best_time(lambda: connection.execute(sql).fetchone(), patience=1, clock=clock)
            assert tolerance is None or math.isclose(total, expected, rel_tol=tolerance), sql[:200]
            return seconds

        columns = [*workload.numbers, *(f"LENGTH({name})" for name in workload.factors)]
        scan = timed(f"SELECT SUM({grouped(columns)}) FROM source", None)
        ours = {form: timed(sql) for form, sql in queries(connection, dialect, workload, model).items()}
        others = {}
        if has_peer:  # it holds coefficients as float32
            sql = peer.orbital_sql(workload, pipeline, dialect)[0]
            others["orbital"] = timed(f'SELECT SUM("output_probability.1") FROM ({sql}) AS scored', 1e-5)
        if plain := workload.unguarded(model, dialect):
            others["unguarded"] = min(map(timed, plain))
        if ladder := workload.ladder(dialect):
            others["ladder"] = timed(f"SELECT SUM({ladder}) FROM source")
        if parts := [sqlgen.to_sql(part, dialect, "source").rstrip(";\n") for part in workload.parts()]:
            others["its models"] = sum(timed(f"SELECT SUM(prediction) FROM ({sql}) AS scored", None) for sql in parts)
    select = ours["select"]
    beside = "; ".join(f"{name} {times(seconds / select)}" for name, seconds in others.items())
    forms = [times(ours[form] / select) if form in ours else "–" for form in FORMS]
    return [f"`{workload.name}`", f"{select * 1000:,.0f}", f"{select / scan:.1f}", beside, *forms]


def main(*chosen):
    logging.getLogger("sqlgen").setLevel(logging.ERROR)
    every = [NUMERIC, LETTERS, MIXED, WIDE, POSTCODE, *BANDS, *OTHERS]
    workloads = [workload for workload in every if workload.name in chosen] or every
    header = ["Workload", "SELECT, ms", "Scans", "Others / SELECT", *(f"{form} / SELECT" for form in FORMS)]
    with postgres_server() as url:
        for dialect in [name for name in ROWS if name in chosen] or ROWS:
            print_table(f"Query time on {dialect}", header, (measure(each, dialect, url) for each in workloads))


if __name__ == "__main__":
    main(*sys.argv[1:])
