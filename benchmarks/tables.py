"""How the time to import a table grows with its levels: python -m benchmarks.tables"""

import logging
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from xlsxwriter import Workbook

import sqlgen
from benchmarks.workloads import cpu_seconds
from sqlgen.review.manual import write_manual

SIZES = (3_000, 30_000)

Rows = Sequence[tuple[str, float]]


def rating_workbook(rows: Rows, folder: Path) -> Path:
    with Workbook(path := folder / "tariff.xlsx") as book:
        sheet = book.add_worksheet()
        for line, row in enumerate([("Base rate", 400), (), ("Postcode", "Relativity"), *rows]):
            sheet.write_row(line, 0, row)
    return path


def rating_manual(rows: Rows, folder: Path) -> Path:
    with (path := folder / "manual.xlsx").open("wb") as file:
        write_manual(sqlgen.load({"link": "log", "base_rate": 400, "relativities": {"postcode": dict(rows)}}), file)
    return path


def printed(head: str, line: str, foot: str = "", suffix: str = "txt") -> Callable[[Rows, Path], Path]:
    def write(rows: Rows, folder: Path) -> Path:
        lines = (line.format(level, value - 1) for level, value in rows)
        (path := folder / f"model.{suffix}").write_text("\n".join([head, *lines, foot]))
        return path

    return write


SOURCES = {
    "Rating workbook": rating_workbook,
    "Rating manual": rating_manual,
    "Scorecard": printed("variable,bin,points\nbasepoints,,400", "postcode,{},{:.6f}", suffix="csv"),
    "SAS listing": printed(
        "The GLM Procedure\nParameter  Estimate  Error  t Value  Pr > |t|\nIntercept  1.50000000  0.1  15.0  <.0001",
        "postcode  {}  {:.8f} B  0.00000000  2.50  0.0132",
    ),
    "Stata log": printed(
        "Linear regression\n y | Coef.  Std. Err.  t  P>|t|  [95% Conf. Interval]\n---+---\n postcode |",
        "{}  | {:.7f}  .01  2.50  0.013  .1  .2",
        " _cons | 1.500000  .01  2.50  0.013  .1  .2",
    ),
    "SPSS table": printed(
        "Parameter\tB\tStd. Error\tt\tSig.\nIntercept\t1.500000\t.100\t15.000\t.000",
        "[postcode={}]\t{:.6f}\t.100\t2.500\t.013",
    ),
}


def load_seconds(write: Callable[[Rows, Path], Path], size: int) -> float:
    rows = [(f"P{number:05}", 1 + number / size) for number in range(size)]
    with tempfile.TemporaryDirectory() as folder:
        return cpu_seconds(sqlgen.load, write(rows, Path(folder)), data={"postcode": [level for level, _ in rows]})[0]


if __name__ == "__main__":
    logging.disable()
    print(f"CPU time of sqlgen.load; a ratio of {SIZES[1] // SIZES[0]} is linear growth\n")
    print(f"| Source | {SIZES[0]:,} levels (s) | {SIZES[1]:,} levels (s) | Ratio |\n|---|---|---|---|")
    for name, write in SOURCES.items():
        _, small, large = (load_seconds(write, size) for size in (10, *SIZES))  # the first loads the modules
        print(f"| {name} | {small:.2f} | {large:.2f} | {large / small:.1f} |")
