"""A 1,000-coefficient replica, with its check, against one statsmodels fit of its rows.

Run: python -m benchmarks.replicas
"""

import numpy as np
import statsmodels.api as sm

from benchmarks.workloads import cpu_seconds
from sqlgen import load, replicate


def specs():
    rng = np.random.default_rng(0)

    def numbers(count):
        return {f"x{k}": float(rng.normal() * 10 ** rng.uniform(-2, 2)) for k in range(count)}

    def levels(count):
        return {"level0": 0.0} | {f"level{k}": float(rng.normal()) for k in range(1, count)}

    yield "999 numeric inputs", numbers(999)
    yield "one factor of 997 levels, 3 numeric inputs", {"g": levels(997), **numbers(3)}
    yield "45 factors of 21 levels, 99 numeric inputs", {f"g{k}": levels(21) for k in range(45)} | numbers(99)


def fit(design, rows):
    weights = rows["sample_weight"].to_numpy()
    return sm.GLM(rows["y"].to_numpy(), design, sm.families.Binomial(), var_weights=weights).fit()


def main():
    print("| Logistic model | Rows | Replica with its check (s) | One fit (s) | Ratio | Error |")
    print("|---|---|---|---|---|---|")
    for name, coefficients in specs():
        model = load({"link": "logit", "intercept": -30.0, "coefficients": coefficients})
        making, replica = cpu_seconds(replicate, model, encoded=True)
        design = sm.add_constant(replica.rows.drop_columns(["y", "sample_weight"]).to_pandas().to_numpy())
        fitting, _ = cpu_seconds(fit, design, replica.rows)
        times = f"{making:.1f} | {fitting:.1f} | {making / fitting:.1f}"
        print(f"| {name} | {len(design):,} | {times} | {replica.error:.0e} |")


if __name__ == "__main__":
    main()
