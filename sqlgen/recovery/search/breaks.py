"""Breaks in a numeric input: a step, `x >= c`, of which bands are made, and a bend, `max(x, c)`, which makes a cap.

A scorecard has scores of steps, so they are not tried one at a time as curves are. Running sums of the residuals
along each input score every place at once, the best of each stretch go in together, and those that the fit then
finds weak come out again. A step in the wrong place gives way to its neighbour in the same manner.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from sqlgen.model import Call, Column, Const, Expr, Factor, Input, call
from sqlgen.recovery.observations import Effect, Observations, column_numbers
from sqlgen.recovery.regression import Fit
from sqlgen.reference import Floats
from sqlgen.reference.rows import Mask

#: A break stays while it explains this many times the residual variance. Chance ones go once the rest is found.
_WORTH_KEEPING = 9


class Break(NamedTuple):
    function: str  # ">=" or ">" for a step, "max" for a bend
    name: str
    place: float

    @property
    def factor(self) -> Expr:
        return call(self.function, Column(self.name), self.place)

    @property
    def is_step(self) -> bool:
        return self.function != "max"


class Candidate(NamedTuple):
    gain: float  # at least this much comes off the sum of squares
    breaks: tuple[Break, ...]


def break_of(factor: Factor) -> Break | None:
    match factor:
        case Call(">=" | ">" | "max" as function, (Column(name), Const(place))):
            return Break(function, name, place)
    return None


def breaks_in(effects: Sequence[Effect]) -> list[Break]:
    return list(dict.fromkeys(found for effect in effects for factor in effect if (found := break_of(factor))))


def replaced(effects: Sequence[Effect], moves: Mapping[Break, Break]) -> list[Effect]:
    factors: dict[Factor, Factor] = {old.factor: new.factor for old, new in moves.items()}
    return [tuple(factors.get(factor, factor) for factor in effect) for effect in effects]


def candidates(
    seen: Observations, effects: Sequence[Effect], weights: Floats, residuals: Floats, *, bends: bool
) -> list[Candidate]:
    """The steps, and perhaps `bends`, that the weighted residuals call for in each stretch, the best first."""
    present = breaks_in([effect for effect in effects if len(effect) == 1])
    found: list[Candidate] = []
    for name, (values, codes) in seen.distinct_numbers.items():
        sums, masses = (np.bincount(codes, part).astype(float) for part in (weights * residuals, weights**2))
        # One row's own value explains that row whatever its answer is.
        repeats = (np.bincount(codes) > 1) | seen.is_one_line
        own = (part for part in present if part.name == name)
        cuts = {int(np.searchsorted(values, part.place, "right" if part.function == ">" else "left")) for part in own}
        for band in starmap(slice, pairwise(sorted({0, *cuts, len(values)}))):
            found += _jumps(name, values[band], sums[band], masses[band], repeats[band])
            if bends:
                found += _turns(name, values[band], sums[band], masses[band])
    return sorted(found, reverse=True)


def _jumps(name: str, values: Floats, sums: Floats, masses: Floats, repeats: Mask) -> Iterator[Candidate]:
    """In one band: the best place to split it, or the one value that stands out most."""
    if len(values) < 2 or not masses.any():
        return
    sums = sums - masses * sums.sum() / masses.sum()
    below, above = np.cumsum(masses)[:-1], np.cumsum(masses[::-1])[::-1][1:]
    splits = _finite(np.cumsum(sums)[:-1] ** 2 * (1 / below + 1 / above))
    spikes = _finite(sums**2 / masses * repeats)[1:-1]
    if spikes.max(initial=0) > splits.max():
        gain, places = spikes.max(), values[spikes.argmax() + 1 :][:2]
    else:
        gain, places = splits.max(), values[splits.argmax() + 1 :][:1]
    yield Candidate(float(gain), tuple(Break(">=", name, float(place)) for place in places))


def _turns(name: str, values: Floats, sums: Floats, masses: Floats) -> Iterator[Candidate]:
    """On one line: the best place to start another. With a step beside it, a bend need only be in the right gap."""
    if len(values) < 4:
        return
    x = values - values[len(values) // 2]
    parts = np.array([masses, masses * x, masses * x * x, sums, sums * x])
    below, above = (_explained(np.cumsum(parts[:, ::way], axis=1))[::way] for way in (1, -1))
    gains = (below[:-1] + above[1:] - below[-1])[1:-1]
    place = float(values[gains.argmax() + 2])
    yield Candidate(float(gains.max()), (Break(">=", name, place), Break("max", name, place)))


def _explained(moments: Floats) -> Floats:
    """By a straight line, in each run of values."""
    mass, first, second, pull, moment = moments
    spread = second - first**2 / mass
    return _finite(pull**2 / mass) + _finite((moment - pull * first / mass) ** 2 / spread * (spread > 1e-12 * second))


def _finite(gains: Floats) -> Floats:
    return np.where(np.isfinite(gains), gains, 0.0)


def without_weak_breaks(
    effects: Sequence[Effect], inputs: Mapping[str, Input], fit: Fit, variance: float
) -> list[Effect]:
    """Drop the weakest break until none is weak. Sweeping the covariance takes the place of a refit for each."""
    own = {int(at[0]): e for e, at in column_numbers(effects, inputs).items() if len(e) == 1 and break_of(e[0])}
    columns = np.intersect1d(list(own), fit.kept).astype(np.intp)
    covariance, values = fit.root[columns] @ fit.root[columns].T, fit.coefficients[columns]
    stays = np.ones(len(columns), dtype=bool)
    while stays.any():
        explained = np.where(stays, values**2 / np.diag(covariance), np.inf)
        if explained[weakest := explained.argmin()] > _WORTH_KEEPING * variance:
            break
        shares = covariance[weakest] / covariance[weakest, weakest]
        values, covariance = values - shares * values[weakest], covariance - np.outer(shares, covariance[weakest])
        stays[weakest] = False
    weak = set(own.values()) - {own[column] for column in columns[stays]}
    return [effect for effect in effects if effect not in weak]
