"""Axes that two models share: every level, stretch of a band or point of a curve that either tells apart."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np

from sqlgen.model import MISSING, UNSEEN, Bands, Basis, Categorical, Input, Keyed, Polynomial, level_text, text_of
from sqlgen.model.factors import number_text
from sqlgen.reference.bases import basis_values
from sqlgen.reference.design import band_keys
from sqlgen.reference.rows import UNKNOWN, Floats, Positions
from sqlgen.review.diffing.algebra import meaning

#: Of the old model, then the new.
Sides = tuple[Mapping[str, Input], Mapping[str, Input]]
Readings = dict[tuple[int, Keyed | Basis], Positions | Floats]
_MOST_POINTS = 400


@dataclass(frozen=True)
class Axis:
    name: str
    labels: list[str]
    #: For each side's own factors: the key in each cell, or a basis's values there.
    readings: Readings
    #: For each side, the cells that it scores.
    scored: tuple[np.ndarray, np.ndarray]
    is_curve: bool = False


def axis_key(factor: Keyed | Basis) -> str:
    if isinstance(factor, Categorical):
        return f"levels of {factor.name}"
    return f"{'bands' if isinstance(factor, Bands) else 'curve'} of {meaning(factor.argument)}"


def shared_axis(factors: Sequence[tuple[int, Keyed | Basis]], inputs: Sides) -> Axis:
    """`factors` all have one key. Each comes with its side."""
    first = factors[0][1]
    if isinstance(first, Categorical):
        labels, keys = _levels([side.get(first.name) for side in inputs])
        return _axis(first.name, labels, {(side, factor): keys[side] for side, factor in factors})
    name = text_of(first.argument)
    if isinstance(first, Bands):
        sources = [side.get(name) for side in inputs]
        is_whole = all(source.type in ("integer", "date") for source in sources if source) and any(sources)
        return _axis(name, *_stretches([(side, f) for side, f in factors if isinstance(f, Bands)], is_whole=is_whole))
    curves = [(side, factor) for side, factor in factors if isinstance(factor, Basis)]
    points = _points([curve for _, curve in curves])
    values: Readings = {(side, curve): basis_values(curve, points) for side, curve in curves}
    return _axis(name, [f"at {point:.6g}" for point in points], values, is_curve=True)


def _axis(name: str, labels: list[str], readings: Readings, is_curve: bool = False) -> Axis:
    scored = np.ones((2, len(labels)), dtype=bool)
    for (side, _), reading in readings.items():
        scored[side] &= ~np.isnan(reading).any(axis=1) if is_curve else reading != UNKNOWN
    return Axis(name, labels, readings, (scored[0], scored[1]), is_curve)


def _levels(sources: list[Input | None]) -> tuple[list[str], list[Positions]]:
    """Each real level, and then NULL and a new level, unless both sides send them to one real level."""
    listed = [source for source in sources if source and source.levels]
    spare = {MISSING: [s.missing for s in listed], UNSEEN: [s.unseen for s in listed]}
    real = [{level_text(v): s.positions[v] for v in s.data_levels if v not in spare} if s else {} for s in sources]
    real_levels = [level for level in listed[0].data_levels if level not in spare]
    labels = list({label: None for side in real for label in side})
    extra = [label for label, each in spare.items() if len(set(each)) > 1 or each[0] not in (None, *real_levels)]
    keys = []
    for source, positions in zip(sources, real, strict=True):
        known = source.positions if source else {}
        policies = {MISSING: source.missing, UNSEEN: source.unseen} if source else {}
        taken = {label: UNKNOWN if level is None else known.get(level, UNKNOWN) for label, level in policies.items()}
        unseen = taken.get(UNSEEN, UNKNOWN)
        keys.append(np.array([*(positions.get(v, unseen) for v in labels), *(taken.get(v, UNKNOWN) for v in extra)]))
    return [*labels, *extra], keys


def _stretches(factors: Sequence[tuple[int, Bands]], *, is_whole: bool) -> tuple[list[str], Readings]:
    each = [bands for _, bands in factors]
    codes = sorted({code for bands in each for code in bands.specials})
    pieces = list(_pieces(sorted({-math.inf, math.inf, *(e for bands in each for e in bands.edges)}), codes, is_whole))
    points = np.array([point for _, _, point in pieces])
    labels, shown = [], []
    keys = zip(*(band_keys(bands, points) for bands in each), strict=True)
    for _, group in groupby(zip(keys, pieces, strict=True), itemgetter(0)):  # pieces that no band tells apart
        run = [piece for _, piece in group]
        (low, end, point), (start, high, _) = run[0], run[-1]
        opening, closing = "[" if low == end else "(", "]" if start == high else ")"
        labels.append(f"{opening}{number_text(low)}, {number_text(high)}{closing}")
        shown.append(point)
    has_bin = any(bands.missing for bands in each)
    readings: Readings = {}
    for side, bands in factors:
        if_missing = [bands.size - 1 if bands.missing else UNKNOWN] * has_bin
        readings[side, bands] = np.array([*band_keys(bands, np.array([*shown, *codes])), *if_missing])
    return [*labels, *map(number_text, codes), *[MISSING] * has_bin], readings


def _pieces(edges: list[float], codes: list[float], is_whole: bool) -> Iterator[tuple[float, float, float]]:
    """Each edge and each open stretch between two, with a value in it that is no special code."""
    for low, high in pairwise(edges):
        if math.isfinite(low) and low not in codes and (low.is_integer() or not is_whole):
            yield low, low, low
        if not is_whole or math.isinf(high - low) or math.floor(low) + 1 < high:
            inside = (math.nextafter(low, high), math.nextafter(high, low))
            yield low, high, next((value for value in inside if value not in codes), inside[0])


def _points(curves: Sequence[Basis]) -> Floats:
    """Enough between each pair of knots to fix a cubic."""
    knots = {knot for curve in curves for knot in _knots(curve)}
    points = np.unique([np.linspace(low, high, 5) for low, high in pairwise(sorted(knots))])
    return np.asarray(points[:: 1 + len(points) // _MOST_POINTS])


def _knots(curve: Basis) -> Sequence[float]:
    if not isinstance(curve, Polynomial):
        return curve.knots
    spread = math.sqrt(curve.norm2[2] / curve.norm2[1])
    return [curve.alpha[0] + steps * spread for steps in np.linspace(-2, 2, curve.size + 1)]
