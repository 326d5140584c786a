"""Reading scoring SQL: CPU seconds for each shape at 2,000 lines, proof included, and how that grows."""

import logging
import tempfile
from pathlib import Path

import sqlgen
from benchmarks.workloads import cpu_seconds

LINES = (2_000, 8_000)


def scorecard(lines):
    cases = (
        "CASE\n"
        + "".join(f"WHEN x{n} < {10 * band + n % 7} THEN {band * n % 41}\n" for band in range(8))
        + "ELSE 3 END\n"
        for n in range(lines // 10)
    )
    return "SELECT 400 + " + " + ".join(cases) + "AS points FROM applicants"


def levels(lines):
    cases = "".join(f"WHEN postcode = 'P{n}' THEN {1 + n % 97 / 100}\n" for n in range(lines))
    return f"SELECT 300 * CASE\n{cases}ELSE 1 END * CASE WHEN age < 25 THEN 1.6 ELSE 1 END AS premium FROM policies"


def dummies(lines):
    terms = "".join(f"+ {n % 89 / 100} * CASE WHEN g{n % 20} = 'L{n}' THEN 1 ELSE 0 END\n" for n in range(lines))
    return f"SELECT 1 / (1 + EXP(-(-2\n{terms}))) AS p FROM customers"


def stages(lines):
    features = ",\n".join(f"(COALESCE(x{n}, {n}) - {n}) / {n + 1}.5 AS z{n}" for n in range(lines // 2))
    terms = "".join(f"+ {n % 89 / 1000} * z{n}\n" for n in range(lines // 2))
    return f"WITH scaled AS (SELECT\n{features} FROM customers)\nSELECT EXP(0.1\n{terms}) AS mean FROM scaled"


def graded(lines):
    bands = " ".join(f"WHEN points < {lines * 2 + 50 * n} THEN 'G{n}'" for n in range(8))
    return (
        f"WITH card AS ({scorecard(lines)})\nSELECT points, CASE {bands} END AS grade,\n"
        f"ROUND(1 / (1 + EXP((points - {lines * 2}) / 80.0)), 4) AS chance FROM card"
    )


def seconds(sql):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "legacy.sql")
        path.write_text(sql)
        return cpu_seconds(sqlgen.load, path, dialect="postgres")[0]


def main():
    logging.disable(logging.WARNING)
    seconds(levels(10))  # the imports
    print(f"| Shape | {LINES[0]:,} lines, CPU s | {LINES[1]:,} lines, times that |\n|---|---|---|")
    for shape in (scorecard, levels, dummies, stages, graded):
        small, large = (seconds(shape(lines)) for lines in LINES)
        print(f"| {shape.__name__} | {small:.1f} | {large / small:.1f} |", flush=True)


if __name__ == "__main__":
    main()
