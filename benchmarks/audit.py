"""An audit's time beside that of the scoring query, one thread each."""

from contextlib import closing

import numpy as np

import sqlgen
from benchmarks.shapes import OTHERS
from benchmarks.workloads import LETTERS, MIXED, NUMERIC, best_time, print_table, times
from sqlgen.engines import open_sandbox
from tests.heavy_engines import PostgresEngine
from tests.servers import postgres_server

WORKLOADS = [NUMERIC, LETTERS, MIXED, *(each for each in OTHERS if each.name == "factors")]
ROWS = {"duckdb": 1_000_000, "postgres": 200_000}
ONE_THREAD = {"duckdb": "SET threads = 1", "postgres": "SET max_parallel_workers_per_gather = 0; RESET jit"}


def measure(workload, dialect, url):
    model, rows = workload.model(), workload.rows(ROWS[dialect])
    with open_sandbox(dialect) if dialect == "duckdb" else closing(PostgresEngine(url)) as engine:
        engine.load("source", rows.append_column("y", [np.arange(len(rows)) % 2.0]))
        engine.execute(f"ANALYZE source; {ONE_THREAD[dialect]}")
        scoring = sqlgen.to_sql(model, dialect, "source").rstrip().removesuffix(";")

        def timed(script):
            return best_time(lambda: engine.execute(script), repeats=3)[0]

        stored = timed(f"CREATE TEMP TABLE scored AS {scoring}; DROP TABLE scored")
        summed = timed(f"CREATE TEMP TABLE t AS SELECT SUM(prediction) FROM ({scoring}) AS scored; DROP TABLE t")
        queries = (sqlgen.emit_audit(model, dialect, "source", actual=actual) for actual in (None, "y"))
        audits = [best_time(lambda sql=sql: engine.query(sql), repeats=3)[0] for sql in queries]
    return [workload.name, dialect, *(times(audit / base) for audit in audits for base in (stored, summed))]


def main():
    header = [
        f"{kind} / {base}" for kind in ("audit", "with `--actual`") for base in ("scores stored", "scores summed")
    ]
    with postgres_server() as url:
        rows = (measure(workload, dialect, url) for dialect in ROWS for workload in WORKLOADS)
        print_table("Audit", ["Workload", "Engine", *header], rows)


if __name__ == "__main__":
    main()
