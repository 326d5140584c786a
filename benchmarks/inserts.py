"""The INSERT writer against building the same rows as sqlglot trees: python -m benchmarks.inserts"""

import numpy as np
import pyarrow as pa
from sqlglot import exp

from benchmarks.workloads import cpu_seconds
from sqlgen.sql.inserts import insert_script

ROWS = 20_000


def sample_rows() -> pa.Table:
    rng = np.random.default_rng(0)
    numbers = {f"x{index}": rng.normal(size=ROWS) for index in range(7)}
    others = {"count": rng.poisson(9, ROWS), "flag": rng.random(ROWS) < 0.5}
    return pa.table(numbers | others | {"region": [f"region {n}" for n in rng.integers(300, size=ROWS)]})


def with_writer(table: pa.Table, dialect: str) -> str:
    return "".join(insert_script([table], dialect=dialect, table="t"))


def with_trees(table: pa.Table, dialect: str) -> str:
    """sqlglot at its best: plain constructors, and no copy of the tree."""
    rows = zip(*table.to_pydict().values(), strict=True)
    values = exp.Values(expressions=[exp.Tuple(expressions=list(map(node_of, row))) for row in rows])
    return exp.Insert(this=exp.to_table("t"), expression=values).sql(dialect, copy=False)


def node_of(value: object) -> exp.Expr:
    if isinstance(value, bool):
        return exp.Boolean(this=value)
    return exp.Literal(this=str(value), is_string=isinstance(value, str))


if __name__ == "__main__":
    table = sample_rows()
    print(f"{ROWS:,} rows of {table.num_columns} columns; CPU time, best of three\n")
    print("| Dialect | sqlgen (ms) | sqlglot trees (ms) | Ratio |\n|---|---|---|---|")
    for dialect in ("duckdb", "postgres", "bigquery", "sqlite"):
        ours, trees = (
            min(cpu_seconds(write, table, dialect)[0] for _ in range(3)) for write in (with_writer, with_trees)
        )
        print(f"| `{dialect}` | {ours * 1000:,.0f} | {trees * 1000:,.0f} | {trees / ours:.0f} |")
