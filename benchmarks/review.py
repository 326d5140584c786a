"""Whole processes: `diff` and `report` beside `score` of the same rows, and `check` and `dbt` on each shape."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow import csv

import sqlgen
from benchmarks.scoring import process
from benchmarks.shapes import BANDS, OTHERS
from benchmarks.workloads import print_table, times


def tariff(levels, seed):
    random = np.random.default_rng(seed)

    def table(names):
        return dict(zip(names, random.lognormal(0, 0.2, len(names)).round(3).tolist(), strict=True))

    factors = {f"factor_{number}": table(list("abcdefgh")) for number in range(8)}
    bands = {"cut(age)": table([f"[{low}, {low + 10})" for low in range(10, 100, 10)])}
    return {"base_rate": 300, "relativities": {"area": table([f"A{n}" for n in range(levels)]), **factors, **bands}}


def rows(levels, count):
    random = np.random.default_rng(0)
    columns = {f"factor_{number}": random.choice(list("abcdefgh"), count) for number in range(8)}
    columns["area"] = pa.array([f"A{n}" for n in range(levels)]).take(random.integers(0, levels, count))
    return pa.table(columns | {"age": random.integers(17, 90, count), "paid": random.gamma(2, 150, count)})


def cost(*arguments):
    """Seconds and megabytes. `diff` exits with 1 here, since the two specs differ."""
    code = "from sqlgen.cli import main\ntry: main()\nexcept SystemExit as stop: assert stop.code in (0, 1)"
    return process("-c", code, *map(str, arguments))


def measure(folder, levels, count):
    old, new, data = folder / "old.yaml", folder / "new.yaml", folder / "rows.csv"
    sqlgen.save(tariff(levels, 1), old)
    sqlgen.save(tariff(levels, 2), new)
    csv.write_csv(rows(levels, count), data)
    score, specs, impact = cost("score", new, data), cost("diff", old, new), cost("diff", old, new, "--data", data)
    report = cost("report", new, "-o", folder / "page.html", "--data", data, "--actual", "paid")
    figures = [f"{specs[0]:.1f}", times(impact[0] / score[0]), times(impact[1] / score[1]), f"{report[0]:.1f}"]
    return [f"{levels:,}", f"{count:,}", *figures]


def proving(folder, workload):
    """For the workload, and for one with ten times its inputs."""
    (folder / "dbt_project.yml").write_text("name: timed")
    (folder / "models").mkdir(exist_ok=True)
    (folder / "models/rows.sql").write_text("SELECT 1")
    outputs = [f"--{name}={value}" for name, value in workload.outputs().items()]
    figures = []
    for each in (workload, workload.tenfold()):
        sqlgen.save(each.model(), spec := folder / "spec.yaml")
        dbt = ("dbt", spec, "--dialect", "postgres", "--ref", "rows", "--project", folder)
        figures += [f"{cost(*command, *outputs)[0]:.1f}" for command in (("check", spec), dbt)]
    return [workload.name, *figures]


def main():
    header = ["Levels", "Rows", "`diff`, s", "`diff --data` / `score`", "Its memory / `score`", "`report --actual`, s"]
    with TemporaryDirectory() as folder:
        sizes = ((30, 50_000), (30, 3_000_000), (30_000, 300_000))
        print_table("Diff and report", header, (measure(Path(folder), *size) for size in sizes))
        header = ["Workload", "`check`, s", "`dbt`, s", "`check`, tenfold", "`dbt`, tenfold"]
        print_table("Check and dbt", header, (proving(Path(folder), workload) for workload in BANDS + OTHERS))


if __name__ == "__main__":
    main()
