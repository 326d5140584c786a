"""What each input, and each pair of inputs, adds to a linear predictor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from matplotlib.ticker import MaxNLocator

from sqlgen.model import (
    Categorical,
    Input,
    Keyed,
    Level,
    Model,
    Predictor,
    Term,
    axis_keys,
    input_names,
    key_label,
    level_text,
)
from sqlgen.model.coefficients import outcomes
from sqlgen.model.intervals import critical_value
from sqlgen.model.outputs import DEFAULT_LEVEL
from sqlgen.reference import Floats, Rows, design_matrix, linear_predictor
from sqlgen.reference.baseline import row_of
from sqlgen.reference.spans import Span, spans_of

_CURVE_POINTS = 161
_GRID_POINTS = 9
#: A heat map shows this many levels of each input: those with the largest effects.
_MOST_CELLS = 24


@dataclass(frozen=True)
class Profile:
    """One input's effect, on the scale of the link: at each level or band, or along a curve."""

    outcome: str  # the class, in a softmax
    input: Input
    terms: tuple[Term, ...]
    labels: tuple[str, ...]  # none for a curve
    points: tuple[float, ...]  # none for levels and bands
    effects: tuple[float, ...]
    intervals: tuple[tuple[float, float], ...]  # none, unless the spec has a covariance or draws
    origin: float | None = None  # the value from which a curve is measured


@dataclass(frozen=True)
class Interaction:
    """A term that reads several inputs. Only one that reads two has a grid."""

    outcome: str
    term: Term
    names: tuple[str, ...]
    rows: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    effects: tuple[tuple[float, ...], ...] = ()
    is_whole: bool = True  # no level is left out of the grid


def profiles_of(model: Model, rows: Rows) -> Iterator[Profile | Interaction]:
    """A number with no stated range is drawn over that of `rows`."""
    spans = spans_of(replace(model, inputs={name: _ranged(source, rows) for name, source in model.inputs.items()}))
    for outcome, predictor in zip(outcomes(model), model.predictors, strict=True):
        alone: dict[str, list[Term]] = {}
        for term in predictor.terms:
            if len(names := input_names(*term.factors)) == 1:
                alone.setdefault(names[0], []).append(term)
        for name, terms in alone.items():
            yield _profile(model, outcome, model.inputs[name], tuple(terms), spans[model.inputs[name].column])
        crossed = (term for term in predictor.terms if len(input_names(*term.factors)) > 1)
        yield from (_interaction(model, outcome, term, spans) for term in crossed)


def _ranged(source: Input, rows: Rows) -> Input:
    if source.range or source.levels or source.type in ("text", "boolean"):
        return source
    values = np.unique(rows.numbers(source.name))
    values = values[np.isfinite(values)]
    return replace(source, range=(float(values[0]), float(values[-1]))) if len(values) > 1 else source


def _keys(model: Model, axis: Keyed) -> dict[Level, str]:
    return {key: key_label(axis, key) for key in axis_keys(axis, model.inputs)}


def _profile(model: Model, outcome: str, source: Input, terms: tuple[Term, ...], span: Span) -> Profile:
    first = terms[0]
    if len(terms) == len(first.factors) == 1 and isinstance(axis := first.factors[0], Keyed):
        keys = _keys(model, axis)
        effects = np.array([first.coefficients.get((key,), 0.0) for key in keys])
        intervals = parameter_intervals(model, [first.parameter_name((key,)) for key in keys], effects)
        return Profile(outcome, source, terms, tuple(keys.values()), (), tuple(effects.tolist()), intervals)
    values = _values(span, _CURVE_POINTS)
    origin = None if span.levels else _round_value(span)
    effects, design = curve_at(source, terms, values, origin)
    labels, points = (tuple(map(level_text, values)), ()) if span.levels else ((), tuple(map(float, values)))
    intervals = parameter_intervals(model, Predictor(None, terms).parameter_names, effects, design)
    return Profile(outcome, source, terms, labels, points, tuple(effects.tolist()), intervals, origin)


def curve_at(
    source: Input, terms: tuple[Term, ...], values: Sequence[Level], origin: float | None
) -> tuple[Floats, Floats]:
    """What the terms add at each value, less what they add at `origin`; and the design that gives that."""
    predictor = Predictor(None, terms)
    design = design_matrix(predictor, row_of([source], [[*values, values[0] if origin is None else origin]]))
    design = design[:-1] - (0.0 if origin is None else np.nan_to_num(design[-1]))
    return design @ predictor.parameters, design


def _values(span: Span, count: int) -> Sequence[Level]:
    if span.levels:
        return span.levels
    points = np.linspace(span.low, span.high, count)
    return list(np.unique(points if span.type == "number" else points.round()).tolist())


def _round_value(span: Span) -> float:
    """Near the middle, with few digits."""
    middle = (span.low + span.high) / 2
    roundings = (float(f"{middle:.{digits}g}") for digits in range(1, 17))
    near = next((value for value in roundings if abs(value - middle) <= (span.high - span.low) / 8), middle)
    return near if span.type == "number" else float(round(near))


def parameter_intervals(
    model: Model, names: Sequence[str], estimates: Floats, design: Floats | None = None
) -> tuple[tuple[float, float], ...]:
    """For each of these parameters or, given a `design` on them, for each of its rows."""
    vectors = model.draws or (model.covariance.root if model.covariance else {})
    if not vectors:
        return ()
    matrix = np.zeros((len(names), max(map(len, vectors.values()))))
    for row, name in zip(matrix, names, strict=True):
        row[: len(vectors.get(name, ()))] = vectors.get(name, ())
    matrix = matrix if design is None else design @ matrix
    if model.covariance and not model.draws:
        margins = critical_value(model.covariance, DEFAULT_LEVEL) * np.linalg.norm(matrix, axis=1)
        return tuple(zip((estimates - margins).tolist(), (estimates + margins).tolist(), strict=True))
    lower, upper = np.quantile(matrix, [(1 - DEFAULT_LEVEL) / 2, (1 + DEFAULT_LEVEL) / 2], axis=1).tolist()
    return tuple(zip(lower, upper, strict=True))


def _interaction(model: Model, outcome: str, term: Term, spans: Mapping[str, Span]) -> Interaction:
    names = tuple(input_names(*term.factors))
    sources = [model.inputs[name] for name in names]
    if len(names) > 2 or sources[0].column == sources[1].column:
        return Interaction(outcome, term, names)
    axes = [factor for factor in term.factors if isinstance(factor, Keyed)]
    if len(axes) == len(term.factors) == 2:
        keys = [_keys(model, axis) for axis in axes]
        down, across = (_strongest(term, place, list(each)) for place, each in enumerate(keys))
        effects = np.array([[term.coefficients.get((a, b), 0.0) for b in across] for a in down])
        labels, sizes = [[keys[0][a] for a in down], [keys[1][b] for b in across]], list(map(len, keys))
    else:
        values = [_grid(term, source, spans[source.column]) for source in sources]
        rows = row_of(sources, list(zip(*product(*values), strict=True)))
        effects = linear_predictor(Predictor(None, (term,)), rows).reshape(len(values[0]), -1)
        labels = [list(map(source.value_text, each)) for source, each in zip(sources, values, strict=True)]
        sizes = [len(spans[source.column].levels) for source in sources]
    grid, is_whole = tuple(map(tuple, effects.tolist())), max(sizes) <= _MOST_CELLS
    return Interaction(outcome, term, names, tuple(labels[0]), tuple(labels[1]), grid, is_whole)


def _strongest(term: Term, place: int, keys: Sequence[Level]) -> list[Level]:
    sizes = dict.fromkeys(keys, 0.0)
    for cell, value in term.coefficients.items():
        if cell[place] in sizes:
            sizes[cell[place]] = max(sizes[cell[place]], abs(value))
    kept = set(sorted(keys, key=lambda key: -sizes[key])[:_MOST_CELLS])
    return [key for key in keys if key in kept]


def _grid(term: Term, source: Input, span: Span) -> Sequence[Level]:
    if Categorical(source.name) in term.axes:
        return _strongest(term, term.axes.index(Categorical(source.name)), span.levels)
    return span.levels[:_MOST_CELLS] or round_values(span.low, span.high, is_whole=span.type != "number")


def round_values(low: float, high: float, *, is_whole: bool) -> list[float]:
    """A few round numbers across a range."""
    ticks = MaxNLocator(_GRID_POINTS, integer=is_whole).tick_values(low, high)
    return [float(f"{tick:.12g}") for tick in ticks if low <= tick <= high] or [low]
