"""How far each input pushes a prediction the adverse way, as a linear predictor that any back end can evaluate."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from sqlgen.errors import InputError, option
from sqlgen.model import (
    Bands,
    Basis,
    Categorical,
    Cell,
    Column,
    Const,
    Expr,
    Factor,
    Input,
    Keyed,
    Level,
    Mean,
    Model,
    Outputs,
    Predictor,
    Term,
    axis_keys,
    input_names,
    substituted,
    walk,
)
from sqlgen.model.intervals import power_directions
from sqlgen.model.parts import parts_of
from sqlgen.model.uses import special_codes
from sqlgen.reference.baseline import HEAD_START, row_of, typed_row
from sqlgen.reference.design import factor_values, key_position
from sqlgen.reference.rows import UNKNOWN, Rows

#: What each factor that reads only one input gives there: a number, a key's position or a basis's values.
Setting = dict[Factor, Any]


def pushes(model: Model, outputs: Outputs, fixed: Mapping[str, Level] | None = None) -> dict[str, Predictor]:
    """By the label that a reason gives; inputs that share one are summed. Those in `fixed` are never reasons.

    A push is the linear predictor less what it would be with that input alone at its baseline, signed so that adverse
    is above 0. Reasons are the pushes above 0, largest first, and a tie goes to the one listed first.
    """
    directions = power_directions(model.response.link) if isinstance(model.response, Mean) else None
    sign = (1 if outputs.adverse == "up" else -1) * (directions[1] if directions else 1)
    stated = typed_row(model, outputs.baseline)
    terms: dict[str, list[Term]] = {name: [] for name in model.inputs if name not in (fixed or {})}
    for term in parts_of(model).values():
        for name in terms.keys() & input_names(*term.factors):
            terms[name].append(_scaled(term, sign))
    _require_baselines([name for name in terms if name not in stated and not _has_few_values(model, name, terms[name])])
    grouped: dict[str, list[Term]] = {}
    for name, own in terms.items():
        source = model.inputs[name]
        origin = _at_baseline(source, own, stated[name]) if name in stated else _most_favourable(model, source, own)
        less = [_scaled(_sliced(model, term, origin), -1) for term in own]
        grouped.setdefault(source.label or name, []).extend([*own, *less])
    summed = {label: _summed(model, group) for label, group in grouped.items()}
    if all(push.intercept is None for push in summed.values()):
        return summed
    return {label: _guarded(push, len(summed) - place) for place, (label, push) in enumerate(summed.items())}


def _scaled(term: Term, scale: float) -> Term:
    return Term(term.factors, {cell: scale * value for cell, value in term.coefficients.items()})


def _reading(name: str, terms: Sequence[Term]) -> list[Factor]:
    return list({factor: None for term in terms for factor in term.factors if name in input_names(factor)})


def _has_few_values(model: Model, name: str, terms: Sequence[Term]) -> bool:
    source, factors = model.inputs[name], _reading(name, terms)
    if any(input_names(factor) != [name] for factor in factors):
        return False
    if source.levels or source.type in ("boolean", "text") or (len(factors) == 1 and isinstance(factors[0], Bands)):
        return True
    numeric = [factor for factor in factors if Column(name) in walk(factor)]
    return all(isinstance(factor, Bands) and factor.argument == Column(name) for factor in numeric)


def _require_baselines(names: Sequence[str]) -> None:
    if names:
        wanted = option("baseline", dict.fromkeys(names[:12], "VALUE"))
        raise InputError(
            f"{option('adverse')}: a plain number has no most favourable value. Give a typical one for "
            f"{', '.join(names[:12])}{' and others' if len(names) > 12 else ''}: {wanted}."
        )


def _settings(source: Input, terms: Sequence[Term], rows: Rows) -> Setting:
    parts = (part for factor in _reading(source.name, terms) for part in walk(factor))
    return {part: factor_values(part, rows) for part in parts if input_names(part) == [source.name]}


def _at_baseline(source: Input, terms: Sequence[Term], value: Level) -> Setting:
    setting = {factor: values[0] for factor, values in _settings(source, terms, row_of([source], [[value]])).items()}
    for factor in setting.keys() & _reading(source.name, terms):
        if setting[factor] == UNKNOWN if isinstance(factor, Keyed) else np.isnan(setting[factor]).any():
            raise InputError(
                f"{option('baseline', {source.name: value})}: the model has no value there. Choose another."
            )
    return setting


def _is_limited(source: Input, factor: Keyed) -> bool:
    """A band that `valid` rules out is no one's best."""
    return bool(source.valid) and isinstance(factor, Bands) and factor.argument == Column(source.name)


def _candidates(source: Input, terms: Sequence[Term]) -> Setting:
    """Each factor's value for every way in which the input can fall."""
    factors = _reading(source.name, terms)
    if len(factors) == 1 and isinstance(only := factors[0], Keyed) and not _is_limited(source, only):
        return {only: np.arange(len(axis_keys(only, {source.name: source})))}
    bands = [factor for factor in factors if isinstance(factor, Bands)]
    codes, (low, high) = special_codes(bands, source.name), source.valid or (-math.inf, math.inf)
    edges = sorted(filter(math.isfinite, {0.0, low, high, *codes, *(edge for each in bands for edge in each.edges)}))
    numbers = [*edges, *((a + b) / 2 for a, b in pairwise([edges[0] - 2, *edges, edges[-1] + 2]))]
    numbers = [number for number in numbers if low <= number <= high or number in codes]
    tested = [level for factor in factors for part in walk(factor) for level in getattr(part, "levels", ())]
    values: dict[str, Sequence[Level]] = {
        "number": numbers,
        "boolean": [False, True],
        "text": [*tested, "".join([*tested, "?"])],
    }
    whole = sorted({math.floor(number) for number in numbers} | {math.ceil(number) for number in numbers})
    return _settings(source, terms, row_of([source], [[*(source.data_levels or values.get(source.type, whole)), None]]))


def _most_favourable(model: Model, source: Input, terms: Sequence[Term]) -> Setting:
    """An interaction counts with its mean over the other inputs' levels and bands."""
    candidates = _candidates(source, terms)
    harm = np.zeros(len(next(iter(candidates.values()))))
    for term in terms:
        own = [place for place, axis in enumerate(term.axes) if axis in candidates]
        others = [factor for factor in term.factors if factor not in candidates]
        # Times a plain number, which has no mean to go by, the term does not count.
        count = math.prod(0 if isinstance(f, Expr) else len(axis_keys(f, model.inputs)) for f in others)
        totals: dict[Cell, float] = {}
        for cell, value in term.coefficients.items():
            key = tuple(key_position(term.axes[place], cell[place], model.inputs) for place in own)
            totals[key] = totals.get(key, 0.0) + (value / count if count else 0.0)
        keys = zip(*(candidates[term.axes[place]].tolist() for place in own), strict=True) if own else [()] * len(harm)
        amounts = np.array([math.nan if UNKNOWN in key else totals.get(key, 0.0) for key in keys])
        scalars = [candidates[f] for f in term.factors if f in candidates and f not in term.axes]
        harm += math.prod(scalars, start=amounts)
    best = int(np.argmin(np.nan_to_num(harm, nan=math.inf)))
    return {factor: values[best] for factor, values in candidates.items()}


def _sliced(model: Model, term: Term, setting: Setting) -> Term:
    """The term with one input held fixed."""
    scale = math.prod(setting[f] for f in term.factors if f in setting and isinstance(f, Expr))
    coefficients: dict[Cell, float] = {}
    for cell, value in term.coefficients.items():
        weight = scale
        for axis, key in zip(term.axes, cell, strict=True):
            if axis in setting:
                position = key_position(axis, key, model.inputs)
                weight *= setting[axis][position] if isinstance(axis, Basis) else setting[axis] == position
        rest = tuple(key for axis, key in zip(term.axes, cell, strict=True) if axis not in setting)
        coefficients[rest] = coefficients.get(rest, 0.0) + float(weight * value)

    def held(part: Factor) -> Factor | None:
        return Const(setting[part]) if part in setting else None

    return Term(tuple(substituted(f, held) for f in term.factors if f not in setting), coefficients)


def _summed(model: Model, terms: Sequence[Term]) -> Predictor:
    """One keyed term absorbs the constant, and so is exactly 0 at its baseline. Only that has no intercept."""
    merged: dict[tuple[Factor, ...], dict[Cell, float]] = {}
    for term in terms:
        cells = merged.setdefault(term.factors, {})
        cells.update({cell: cells.get(cell, 0.0) + value for cell, value in term.coefficients.items()})
    constant = merged.pop((), {}).get((), 0.0)
    match list(merged.items()):
        case [((Categorical() | Bands() as axis,), cells)]:
            keys = axis_keys(axis, model.inputs)
            # Rounded, so that 0.3 - 0.1 ties with 0.2.
            shifted: dict[Cell, float] = {(key,): float(f"{cells.get((key,), 0.0) + constant:.12g}") for key in keys}
            return Predictor(None, (Term((axis,), shifted),))
    return Predictor(constant, tuple(Term(factors, cells) for factors, cells in merged.items()))


def _guarded(push: Predictor, lead: int) -> Predictor:
    """Rounding must neither make a reason out of nothing nor break a tie, so each push gains slightly on the next."""
    weight = 1 + HEAD_START * lead
    terms = tuple(_scaled(term, weight) for term in push.terms)
    if push.intercept is None:
        return Predictor(None, terms)
    tables = [max(map(abs, term.coefficients.values())) for term in terms if term.axes]
    return Predictor(weight * push.intercept - HEAD_START * (abs(push.intercept) + sum(tables)) / 16, terms)
