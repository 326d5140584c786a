"""The shapes that people deploy beyond sums of numbers and levels: bands, splines, classes and calculations."""

import math
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np
import pyarrow as pa
from scipy.interpolate import CubicSpline

import sqlgen
from benchmarks.workloads import Workload, literal


class Shape(Workload):
    def unguarded(self, model, dialect):
        return []


@dataclass(frozen=True)
class Banded(Shape):
    """A scorecard. Edges are uneven, every other input is skewed, and one value in twenty is NULL."""

    bands: int = 8
    pairs: int = 0  # two-way terms, of 30 bands a side
    reasons: int | None = None

    def draw(self, name, count, seed):
        values = np.random.default_rng([seed, self.numbers.index(name)]).normal(size=count)
        return np.exp(values) if self.numbers.index(name) % 2 else values

    def rows(self, count):
        random = np.random.default_rng(1)
        return pa.table({n: pa.array(self.draw(n, count, 1), mask=random.random(count) < 0.05) for n in self.numbers})

    def edges(self, name, bands):
        shares = np.cumsum(np.random.default_rng([2, bands]).uniform(0.3, 1.7, bands))
        return np.unique(np.quantile(self.draw(name, 50_000, 2), shares[:-1] / shares[-1]).round(4)).tolist()

    def terms(self):
        """Each term's axes, as a name and its inner edges, and its values. The last key is the missing bin."""
        random = np.random.default_rng(3)
        axes = [[(name, self.edges(name, self.bands))] for name in self.numbers]
        axes += [[(name, self.edges(name, 30)) for name in pair] for pair in pairwise(self.numbers)][: self.pairs]
        return [(each, random.normal(0, 0.2, [len(edges) + 2 for _, edges in each]).tolist()) for each in axes]

    def spec(self):
        def labelled(axes, values):
            if not axes:
                return values
            labels = [*(f"[{low}, {high})" for low, high in pairwise([-math.inf, *axes[0][1], math.inf])), "(missing)"]
            return {label: labelled(axes[1:], inner) for label, inner in zip(labels, values, strict=True)}

        terms = {":".join(f"cut({name})" for name, _ in axes): labelled(axes, values) for axes, values in self.terms()}
        return {"name": self.name, "link": "identity", "coefficients": terms}

    def outputs(self):
        return {"reasons": self.reasons, "adverse": "up"} if self.reasons else {}

    def ladder(self, dialect):
        """The plain CASE that a person would write."""
        number = literal(dialect)

        def ladder(axes, values):
            if not axes:
                return number(values)
            (name, edges), (*bands, last, missing) = axes[0], (ladder(axes[1:], inner) for inner in values)
            tests = "".join(f" WHEN {name} < {number(e)} THEN {v}" for e, v in zip(edges, bands, strict=True))
            return f"CASE WHEN {name} IS NULL THEN {missing}{tests} ELSE {last} END"

        return None if self.reasons else " + ".join(ladder(*term) for term in self.terms())


@dataclass(frozen=True)
class Splines(Workload):
    knots: tuple[float, ...] = (-2.5, -0.85, -0.25, 0.25, 0.85, 2.5)

    def spec(self):
        random, knots = np.random.default_rng(2), list(self.knots)
        terms = {
            f"natural_spline({name}, knots={knots})": random.normal(0, 0.3, len(knots)).tolist()
            for name in self.numbers
        }
        return {"name": self.name, "link": "logit", "coefficients": terms}

    def unguarded(self, model, dialect):
        """A cubic in x for each interval, and a line for each tail."""
        number, cases = literal(dialect), []
        for name, term in zip(self.numbers, model.predictor.terms, strict=True):
            knots = term.factors[0].knots
            spline = CubicSpline(knots, [term.coefficients[at,] for at in range(len(knots))], bc_type="natural")
            first, last = ([spline(end, 1), spline(end) - end * spline(end, 1)] for end in (knots[0], knots[-1]))
            cubics = (
                np.poly1d(powers)(np.poly1d([1, -knot])).c for powers, knot in zip(spline.c.T, knots, strict=False)
            )
            *pieces, tail = (
                reduce(lambda value, lower, x=name: f"({value} * {x} + {lower})", (number(float(p)) for p in powers))
                for powers in (first, *cubics, last)
            )
            tests = "".join(f" WHEN {name} < {number(k)} THEN {piece}" for k, piece in zip(knots, pieces, strict=True))
            cases.append(f"CASE{tests} ELSE {tail} END")
        return [f"SELECT SUM(1 / (1 + EXP(-({' + '.join(cases)})))) FROM source"]


@dataclass(frozen=True)
class Classes(Shape):
    classes: int = 5
    measured = "probability_c1"

    def spec(self):
        weights = np.random.default_rng(2).normal(0, 0.3, (self.classes, self.numeric)).tolist()
        classes = {f"c{n}": {"coefficients": dict(zip(self.numbers, w, strict=True))} for n, w in enumerate(weights)}
        return {"name": self.name, "link": "softmax", "classes": classes}


@dataclass(frozen=True)
class Probit(Shape):
    def spec(self):
        return super().spec() | {"link": "probit"}


@dataclass(frozen=True)
class Premium(Shape):
    """Frequency times severity for two perils, with a cap, a minimum and rounding."""

    measured = "premium"

    def models(self):
        terms = super().spec()["coefficients"]

        def scaled(scale):
            return {
                k: {a: scale * b for a, b in v.items()} if isinstance(v, dict) else scale * v for k, v in terms.items()
            }

        starts = {"f1": (-2, 0.3), "s1": (7, 0.2), "f2": (-4, -0.4), "s2": (8, 0.1)}
        return {n: {"link": "log", "intercept": at, "coefficients": scaled(scale)} for n, (at, scale) in starts.items()}

    def spec(self):
        premium = "round(min(max(1.1 * (f1 * s1 + f2 * s2) + 30, 150), 1500), 2)"
        return {"name": self.name, "values": self.models() | {"premium": premium}}

    def parts(self):
        return list(map(sqlgen.load, self.models().values()))


BANDS = [
    Banded("scorecard", 20),
    Banded("bands_60", 10, bands=60),
    Banded("bands_500", 10, bands=500),
    Banded("pairs", 6, bands=60, pairs=5),
    Banded("reasons", 20, reasons=4),
]
OTHERS = [
    Splines("splines", 8),
    Splines("splines_30", 8, knots=tuple(np.linspace(-2.5, 2.5, 30).round(3).tolist())),
    Classes("softmax", 10),
    Workload("factors", 0, tuple(6 + n % 10 for n in range(20))),
    Probit("probit", 20),
    Premium("premium", 5, (5, 12, 50)),
]
