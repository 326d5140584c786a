"""Which effect the residuals call for next, and which effects a fit can do without."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from sqlgen.model import Call, Categorical, Column, Factor, Input, IsMissing, call, input_names
from sqlgen.recovery.observations import (
    MAX_COEFFICIENTS,
    Effect,
    Observations,
    column_numbers,
    columns_of,
    main_effects,
    width,
)
from sqlgen.recovery.precision import Target
from sqlgen.recovery.regression import FEWEST_SPARE_ROWS, Fit
from sqlgen.reference import Floats

MAX_ADDED = 30

#: In one round, no more candidates than this get a proper fit; a cheap score test picks them.
_SCREENED_COLUMNS = 400
_SCREENED_PAIRS = 100
_SCREENED_CURVES = 8
#: A wider interaction is costly to fit, so its score must be well above chance.
_NARROW = 150
_RARER_FUNCTIONS = ("log1p", "sqrt", "/", "max")


class Addition(NamedTuple):
    effect: Effect
    is_significant: bool  # even as the best of all the candidates
    share: float  # of the residual sum of squares that it explains


def chance_bound(columns: int, surprise: float) -> float:
    """Chi-squared exceeds this with probability below exp(-surprise) (Laurent and Massart 2000, lemma 1)."""
    return float(columns + 2 * np.sqrt(columns * surprise) + 2 * surprise)


def _search_surprise(inputs: Mapping[str, Input]) -> float:
    return float(np.log((len(inputs) + 4) ** 2))


def best_addition(
    seen: Observations,
    effects: Sequence[Effect],
    design: Floats,
    target: Target,
    fit: Fit,
    widest: int = MAX_COEFFICIENTS,
) -> Addition | None:
    """The curve or pairwise interaction that explains most of the residuals, for its number of coefficients."""
    weights = target.weights[:, None]
    residuals = fit.residuals(design, target)
    squares = float(residuals @ residuals)
    room = min(widest, MAX_COEFFICIENTS) - design.shape[1]
    if not seen.is_exhaustive:
        room = min(room, fit.spare_rows - FEWEST_SPARE_ROWS)
    if room < 1 or not squares:
        return None
    curves = _curves(_likely_curved(seen, effects, target.weights, residuals), effects)
    pairs = islice(_likely_pairs(seen, effects, target.weights, residuals, fit, room), _SCREENED_PAIRS)
    candidates = [effect for effect in (*curves, *pairs) if width(effect, seen.inputs) <= room]
    if not candidates:
        return None
    columns = seen.design(candidates)[:, 1:] * weights
    columns /= np.linalg.norm(columns, axis=0) + 1e-300
    basis = design @ fit.root * weights
    columns -= basis @ (basis.T @ columns)
    best, best_merit = None, -np.inf
    for effect, numbers in column_numbers(candidates, seen.inputs).items():
        left, rank = _left_over(columns[:, numbers - 1], residuals)  # there is no intercept here
        evidence = max(fit.spare_rows - rank, 0.1) * np.log(squares / max(left, 1e-18 * squares))
        merit = evidence - chance_bound(rank, 1) - 4 * _is_rare(effect)
        if rank and merit > best_merit:
            is_significant = evidence > chance_bound(rank, _search_surprise(seen.inputs))
            best, best_merit = Addition(effect, is_significant, 1 - left / squares), merit
    return best


def _left_over(columns: Floats, residuals: Floats) -> tuple[float, int]:
    """The sum of squares after regressing on columns that were of unit length before the design was taken out."""
    if not np.isfinite(gram := columns.T @ columns).all():
        return np.inf, 0
    sizes, directions = np.linalg.eigh(gram)
    new = sizes > max(1e-17, 1e-12 * sizes[-1])
    left = residuals - columns @ (directions[:, new] @ (residuals @ columns @ directions[:, new] / sizes[new]))
    return float(left @ left), int(new.sum())


def _is_rare(effect: Effect) -> bool:
    return any(isinstance(factor, Call) and factor.function in _RARER_FUNCTIONS for factor in effect)


def _likely_curved(seen: Observations, effects: Sequence[Effect], weights: Floats, residuals: Floats) -> list[Input]:
    """Inputs that may be codes or have a curve already, and those of the rest along which the residuals bend most."""
    curved = input_names(*(factor for effect in effects for factor in effect if isinstance(factor, Call)))
    rest = [name for name, source in seen.inputs.items() if not source.levels and name not in curved]
    if len(rest) <= _SCREENED_CURVES:
        return list(seen.inputs.values())
    x = seen.design([(Column(name),) for name in rest])[:, 1:]
    x = (x - x.min(axis=0)) / (np.ptp(x, axis=0) + 1e-300)
    line, *bends = ((c - weights**2 @ c / (weights @ weights)) * weights[:, None] for c in (x, x * x, np.sqrt(x)))
    bends = [bend - line * ((bend * line).sum(axis=0) / (line * line).sum(axis=0)) for bend in bends]
    scores = np.nan_to_num([(residuals @ bend) ** 2 / (bend * bend).sum(axis=0) for bend in bends]).max(axis=0)
    straight = {rest[position] for position in np.argsort(-scores)[_SCREENED_CURVES:]}
    return [source for name, source in seen.inputs.items() if name not in straight]


def _curves(sources: Sequence[Input], effects: Sequence[Effect]) -> Iterator[Effect]:
    present = set(effects)
    for source in sources:
        name = source.name
        if not source.confirmed or (Categorical(name),) in present:
            continue
        x, low = Column(name), source.confirmed[0]
        shapes: list[Factor] = [call("^", x, 2)]
        if (shapes[0],) in present:
            shapes.append(call("^", x, 3))
        if low > 0:
            shapes += [call("log", x), call("/", 1, x)]
        if low >= 0:
            shapes += [call("log1p", x), call("sqrt", x)]
        unused = [shape for shape in shapes if (shape,) not in present]
        # A curve with a coefficient for each value is no evidence about the values between them.
        if not source.levels or len(shapes) - len(unused) + 3 < len(source.levels):
            yield from ((shape,) for shape in unused)
        if len(source.levels) > 2:
            yield (Categorical(name),)


def _likely_pairs(
    seen: Observations, effects: Sequence[Effect], weights: Floats, residuals: Floats, fit: Fit, room: int
) -> Iterator[Effect]:
    """Score tests of all pairs come from two matrix products, so that only the promising ones need a fit."""
    singles = [effect for effect in effects if len(effect) == 1]
    if len(singles) < 2:
        return
    sizes = np.array([width(effect, seen.inputs) for effect in singles])
    columns = seen.design(singles)[:, 1:]
    columns -= weights**2 @ columns / (weights @ weights)
    columns /= np.maximum(np.abs(columns).max(axis=0), 1e-300)
    energy = columns**2 * weights[:, None]
    scores = (columns.T @ (columns * (weights * residuals)[:, None])) ** 2 / (energy.T @ energy + 1e-300)
    starts, widths = np.cumsum(sizes) - sizes, np.outer(sizes, sizes)
    totals = np.add.reduceat(np.add.reduceat(scores, starts, axis=0), starts, axis=1)
    excess = (totals * fit.count / (residuals @ residuals) - widths) / np.sqrt(2 * widths)
    firsts, seconds = np.nonzero(np.triu(widths <= room, 1))
    order = np.argsort(-excess[firsts, seconds])
    present, allowance = set(map(frozenset, effects)), _SCREENED_COLUMNS
    for first, second in zip(firsts[order], seconds[order], strict=True):
        pair = singles[first] + singles[second]
        if allowance <= 0:
            return
        is_worth_a_fit = widths[first, second] <= _NARROW or excess[first, second] > 4
        if is_worth_a_fit and frozenset(pair) not in present and len(input_names(*pair)) == 2:
            allowance -= widths[first, second]
            yield pair


def with_effect(effects: Sequence[Effect], new: Effect) -> list[Effect]:
    """Levels take the place of the lines and curves in the same input, which they can express."""

    def is_expressed(factor: Factor) -> bool:
        return factor in new or (not isinstance(factor, IsMissing) and Categorical(input_names(factor)[0]) in new)

    return [*(old for old in effects if len(old) != len(new) or not all(map(is_expressed, old))), new]


def with_main_effects(effects: Sequence[Effect], inputs: Mapping[str, Input]) -> list[Effect]:
    """Each input's main effect first, unless its levels have taken the place of a line."""
    coded = {(Column(name),) for name in inputs if (Categorical(name),) in effects}
    return list(dict.fromkeys([*(effect for effect in main_effects(inputs) if effect not in coded), *effects]))


def is_main(effect: Effect) -> bool:
    return len(effect) == 1 and not isinstance(effect[0], Call)


def pruned(
    effects: Sequence[Effect], inputs: Mapping[str, Input], fit: Fit, least_variance: float
) -> tuple[list[Effect], Fit]:
    """Drop the effects that explain no more than chance would, trying the least plausible first."""
    variance = max(fit.squares / max(fit.spare_rows, 1), least_variance)
    left = list(effects)
    numbers = column_numbers(left, inputs)
    for effect in sorted(effects, key=lambda effect: (not is_main(effect), _is_rare(effect)))[::-1]:
        explained, rank = fit.explained_by(numbers[effect])
        if explained <= variance * chance_bound(rank, 4 if is_main(effect) else _search_surprise(inputs)):
            others = [other for other in left if other != effect]
            fit, left = fit.subset(columns_of(others, left, inputs)), others
            numbers = column_numbers(left, inputs)
    return left, fit
