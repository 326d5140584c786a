"""How long it takes to write the SQL, and how long the SQL is, beside orbital."""

import logging
import os
import resource
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlgen
from benchmarks import peer
from benchmarks.shapes import BANDS, OTHERS
from benchmarks.workloads import MIXED, POSTCODE, WIDE, best_time, print_table, times
from tests.support import EXAMPLES


def process_time(*arguments, python=sys.executable):
    """CPU time, with bytecode compiled, as it is after an ordinary install."""
    with TemporaryDirectory() as cache:
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
        environment["PYTHONPYCACHEPREFIX"] = cache

        def run():
            subprocess.run([python, *arguments], env=environment, stdout=subprocess.DEVNULL, check=True)

        def spent():
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

        run()
        return best_time(run, repeats=10, patience=2, clock=spent)[0]


def generate(source, **outputs):
    return sqlgen.to_sql(sqlgen.load(source), "duckdb", "source", **outputs)


def beside_orbital():
    pipeline = MIXED.pipeline()
    ours, sql = best_time(partial(generate, pipeline), repeats=20, clock=time.process_time)
    peer_sql, theirs = peer.orbital_sql(MIXED, pipeline, "duckdb")
    yield "Fitted `mixed` pipeline to SQL", f"{ours * 1000:.0f} ms", f"{times(theirs / ours)} quicker than orbital"
    yield "Size of that SQL", f"{len(sql):,} bytes", f"{len(sql) / len(peer_sql):.0%} of orbital's"
    command = process_time("-m", "sqlgen", "sql", EXAMPLES / "gentoo_by_sex.yaml", "--dialect=bigquery", "--table=t")
    ratio = times(process_time("-c", "import orbital", python=peer.PYTHON) / command)
    yield "`sqlgen sql`, whole process", f"{command * 1000:.0f} ms", f"{ratio} quicker than `import orbital`"


def growth(workload):
    """`to_sql` on a loaded model, at the usual size and with ten times the inputs, and the command on the larger."""
    larger = workload.tenfold()
    seconds = []
    for model in (workload.model(), larger.model()):
        written = partial(sqlgen.to_sql, model, "duckdb", "source", **workload.outputs())
        seconds.append(best_time(written, patience=1, clock=time.process_time)[0])
    with TemporaryDirectory() as folder:
        sqlgen.save(model, spec := Path(folder, "model.yaml"))
        options = [f"--{key}={value}" for key, value in workload.outputs().items()]
        command = process_time("-m", "sqlgen", "sql", spec, "--dialect=duckdb", "--table=t", *options)
    return workload.name, *(f"{each * 1000:,.0f}" for each in seconds), times(seconds[1] / seconds[0]), f"{command:.2f}"


def main():
    logging.getLogger("sqlgen").setLevel(logging.ERROR)
    if peer.PYTHON:
        print_table("Generation", ["What", "sqlgen", "Ratio"], beside_orbital())
    header = ["Workload", "`to_sql`, ms", "At ten times, ms", "Ratio", "`sqlgen sql` at ten times, s"]
    print_table("Growth of generation", header, map(growth, [MIXED, WIDE, POSTCODE, *BANDS, *OTHERS]))


if __name__ == "__main__":
    main()
