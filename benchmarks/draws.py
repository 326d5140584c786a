"""Posterior draws: the SQL beside a plain cross join, and the scorer's memory.

Run: python -m benchmarks.draws [ROWS], where ROWS is for the scorer (default: 20,000).
"""

import resource
import sys
import time

import duckdb
import numpy as np
import pyarrow as pa

import sqlgen
from tests.uncertainty.models import with_draws

INPUTS = [f"x{number}" for number in range(20)]
SPEC = {"link": "logit", "coefficients": {name: 0.2 * (-1) ** at for at, name in enumerate(INPUTS)}}
CROSS_JOIN = """
SELECT id, AVG(p) AS prediction, {bounds}
FROM (SELECT id, 1 / (1 + EXP(-({eta}))) AS p FROM source, draws)
GROUP BY id"""
BOUNDS = {
    "cross join, a percentile for each bound": "QUANTILE_CONT(p, 0.025), QUANTILE_CONT(p, 0.975)",
    "cross join, both bounds in one call": "QUANTILE_CONT(p, [0.025, 0.975])",
    "cross join, no bounds": "NULL",
}


def source_rows(count):
    random = np.random.default_rng(0)
    return pa.table({"id": np.arange(count)} | {name: random.normal(size=count) for name in INPUTS})


def timed(connection, sql):
    start = time.process_time()
    result = connection.sql(sql).to_arrow_table()
    return time.process_time() - start, result.sort_by("id")["prediction"].to_numpy()


def compare_queries():
    model, matrix = with_draws(SPEC, 1_000)
    connection = duckdb.connect(config={"threads": 1})
    connection.from_arrow(source_rows(10_000)).create("source")
    connection.from_arrow(pa.table(list(matrix.T), names=INPUTS)).create("draws")
    eta = " + ".join(f"source.{name} * draws.{name}" for name in INPUTS)
    queries = {"sqlgen": sqlgen.to_sql(model, "duckdb", "source", keep=["id"])}
    queries |= {name: CROSS_JOIN.format(bounds=bounds, eta=eta) for name, bounds in BOUNDS.items()}
    runs = {name: [timed(connection, sql) for _ in range(3)] for name, sql in queries.items()}
    best = {name: min(seconds for seconds, _ in results) for name, results in runs.items()}
    for name, seconds in best.items():
        np.testing.assert_allclose(runs[name][0][1], runs["sqlgen"][0][1], rtol=1e-12)
        print(f"{name}: {seconds:.2f} s, {seconds / best['sqlgen']:.2f}x")


def measure_scorer(count):
    model, rows = with_draws(SPEC, 4_000)[0], source_rows(count)
    start = time.process_time()
    sqlgen.score(model, rows)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"scorer, 4,000 draws x {count:,} rows: {time.process_time() - start:.1f} s, peak memory {peak:.0f} MB")


if __name__ == "__main__":
    measure_scorer(int(sys.argv[1]) if sys.argv[1:] else 20_000)  # first, so that the peak is its own
    compare_queries()
