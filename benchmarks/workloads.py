"""Logistic models of five shapes, with uniform levels, and rows for them."""

import time
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder

import sqlgen


@dataclass(frozen=True)
class Workload:
    name: str
    numeric: int
    levels: tuple[int, ...] = ()
    measured = "prediction"  # the output that a timed query sums

    @property
    def numbers(self):
        return [f"x{n}" for n in range(self.numeric)]

    @property
    def factors(self):
        return {f"g{n}": [f"L{level:05}" for level in range(size)] for n, size in enumerate(self.levels)}

    def tenfold(self):
        return replace(self, numeric=10 * self.numeric, levels=10 * self.levels)

    def rows(self, count):
        random = np.random.default_rng(1)
        columns = {name: random.normal(size=count) for name in self.numbers}
        for name, levels in self.factors.items():
            columns[name] = pa.array(levels).take(random.permutation(count) % len(levels))
        return pa.table(columns)

    def spec(self):
        random = np.random.default_rng(2)
        coefficients = {name: random.normal() / self.numeric**0.5 for name in self.numbers}
        for name, levels in self.factors.items():
            coefficients[name] = dict(zip(levels, random.normal(0, 0.3, len(levels)).tolist(), strict=True))
        return {"name": self.name, "link": "logit", "intercept": -0.5, "coefficients": coefficients}

    def model(self):
        return sqlgen.load(self.spec())

    def outputs(self):
        return {}

    def ladder(self, dialect):
        return None

    def unguarded(self, model, dialect):
        """The summed predictions with no guard, in each plain way to write them. The quickest is the floor."""
        number = literal(dialect)
        products, tables = [number(model.predictor.intercept)], {}
        for term in model.predictor.terms:
            name = term.factors[0].name
            if term.axes:
                tables[name] = [(f"'{level}'", number(value)) for (level,), value in term.coefficients.items()]
            else:
                products.append(f"{number(term.coefficients[()])} * {name}")

        def query(most_branches):
            terms, joins = [*products], ""
            for name, rows in tables.items():
                if len(rows) <= most_branches:
                    terms.append(f"CASE {name} {' '.join(f'WHEN {level} THEN {value}' for level, value in rows)} END")
                else:
                    listed = ", ".join(f"({level}, {value})" for level, value in rows)
                    joins += f" LEFT JOIN (VALUES {listed}) AS {name}_levels (level, b) ON {name} = {name}_levels.level"
                    terms.append(f"{name}_levels.b")
            return f"SELECT SUM(1 / (1 + EXP(-({grouped(terms)})))) FROM source{joins}"

        return {query(most_branches) for most_branches in (0, 9, 30)}

    def parts(self):
        """The models of a calculation."""
        return []

    def training(self, count=6000):
        frame = self.rows(count).to_pandas()
        chance = sqlgen.score(self.model(), frame)["prediction"]
        return frame, pd.Series((np.random.default_rng(3).random(count) < chance).astype(int), name="y")

    def pipeline(self):
        encoders = [("levels", OneHotEncoder(), list(self.factors))] if self.levels else []
        columns = ColumnTransformer([*encoders, ("numbers", "passthrough", self.numbers)])
        return Pipeline([("columns", columns), ("fit", LogisticRegression(max_iter=500))]).fit(*self.training())


def literal(dialect):
    """Spells a double."""
    return ("'{!r}'::FLOAT8" if dialect == "postgres" else "{:.17e}").format


def grouped(parts):
    return " + ".join(f"({' + '.join(parts[at : at + 32])})" for at in range(0, len(parts), 32))


NUMERIC = Workload("numeric", 20)
LETTERS = Workload("letters", 1, (26, 26))
MIXED = Workload("mixed", 10, (5, 12, 50, 300))
WIDE = Workload("wide", 2000)
POSTCODE = Workload("postcode", 5, (30_000,))


def best_time(action, repeats=5, patience=3.0, clock=time.perf_counter):
    """The shortest of a few runs, in seconds, and the result. Slow actions are not repeated."""
    times = []
    while len(times) < repeats and sum(times) < patience:
        start = clock()
        result = action()
        times.append(clock() - start)
    return min(times), result


def cpu_seconds(function, *arguments, **options):
    """The CPU time of one call, and its result."""
    return best_time(partial(function, *arguments, **options), repeats=1, clock=time.process_time)


def print_table(title, header, rows):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.1f}x"
