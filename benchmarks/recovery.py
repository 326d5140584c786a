"""Recovery from a long log, against one statsmodels GLM fit of the same rows, which is told the link and the terms.
Then recovery of scorecards that are written as SQL.

Run: python -m benchmarks.recovery [ROWS]
"""

import sys
import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit
from statsmodels.tools.sm_exceptions import PerfectSeparationWarning

import sqlgen
from benchmarks.workloads import cpu_seconds

COEFFICIENTS = 200
#: Numeric inputs, and the levels of each categorical one. With the intercept, each has 200 coefficients.
SHAPES = {"numeric": (199, ()), "mixed": (20, (5, 12, 26, 140))}


def scored_log(rows, numeric, levels):
    rng = np.random.default_rng(0)
    log = pd.DataFrame(
        {f"x{i}": rng.uniform(0, 2, rows) for i in range(numeric)}
        | {f"g{i}": rng.choice([f"level {k}" for k in range(size)], rows) for i, size in enumerate(levels)}
    )
    design = sm.add_constant(pd.get_dummies(log, drop_first=True, dtype=float)).to_numpy()
    return log, design, design @ rng.normal(0, 0.1, COEFFICIENTS)


def main(rows):
    print(f"{'inputs':8} {'answers':22} {'verdict':22} {'recover':>8} {'GLM':>7} {'ratio':>6}")
    for shape, (numeric, levels) in SHAPES.items():
        log, design, eta = scored_log(rows, numeric, levels)
        noise = np.random.default_rng(1).normal(0, 0.01, rows)
        cases = {
            "linear": (eta, sm.families.Gaussian()),
            "logistic": (expit(eta), sm.families.Binomial()),
            "logistic, 4 decimals": (expit(eta).round(4), sm.families.Binomial()),
            "logistic, x0:x1": (expit(eta + 0.2 * log.x0 * log.x1), sm.families.Binomial()),
            "logistic, noisy": (expit(eta + noise), sm.families.Binomial()),
        }
        for case, (answers, family) in cases.items():
            ours, model = cpu_seconds(sqlgen.recover, log.assign(score=answers), target="score", approximate=True)
            theirs, _ = cpu_seconds(sm.GLM(answers, design, family).fit)
            print(f"{shape:8} {case:22} {model.verdict:22} {ours:7.1f}s {theirs:6.1f}s {ours / theirs:6.2f}")


def scorecard_sql(inputs, bands, factors):
    """A hand-written logistic scorecard, one branch to a line, with a sample of its inputs."""
    rng = np.random.default_rng(0)
    sample = pd.DataFrame(
        {f"x{i}": rng.lognormal(3, 1, 3000).round(2) for i in range(inputs)}
        | {f"g{i}": rng.choice([f"L{k}" for k in range(20)], 3000) for i in range(factors)}
    )
    parts = []
    for name, column in sample.items():
        if name.startswith("x"):
            tests = [f"{name} < {edge}" for edge in column.quantile(np.linspace(0.1, 0.9, bands - 1)).round()]
        else:
            tests = [f"{name} = '{level}'" for level in column.unique()]
        branches = "".join(f"  WHEN {test} THEN {rng.normal(0, 0.2):.4f}\n" for test in tests)
        parts.append(f"CASE\n{branches}  ELSE {rng.normal(0, 0.2):.4f} END")
    return "1 / (1 + EXP(1 - " + "\n- ".join(parts) + "))", sample


def scorecards():
    print(f"\n{'SQL scorecard':44} {'lines':>5} {'verdict':8} {'queries':>7} {'recover':>8}")
    for inputs, bands, factors in ((10, 6, 0), (12, 8, 5)):
        sql, sample = scorecard_sql(inputs, bands, factors)
        seconds, model = cpu_seconds(sqlgen.recover, sql=sql, like=sample, approximate=True)
        shape = f"{inputs} inputs of {bands} bands, {factors} of 20 levels"
        print(f"{shape:44} {len(sql.splitlines()):5} {model.verdict:8} {model.queries:7} {seconds:7.1f}s")


if __name__ == "__main__":
    warnings.simplefilter("ignore", PerfectSeparationWarning)
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
    scorecards()
