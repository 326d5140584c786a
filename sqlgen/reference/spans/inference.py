"""Each column's span, from what the spec says of it.

A declared range or list of levels is taken as it is. Otherwise the model is the only evidence: an input stays
inside its functions' domains, reaches every knot, band and threshold, and failing those is given a size at which
it moves the linear predictor by a few units, around a value that the link does not saturate.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sqlgen.errors import InputError
from sqlgen.model import (
    Bands,
    Basis,
    Call,
    Categorical,
    Column,
    ColumnType,
    Factor,
    Input,
    IsIn,
    Mean,
    Model,
    Scored,
    Softmax,
    Spec,
    Value,
    as_calculation,
    input_names,
    walk,
)
from sqlgen.model.uses import special_codes
from sqlgen.model.values import read_inputs
from sqlgen.reference.design import linear_predictor
from sqlgen.reference.rows import Rows
from sqlgen.reference.spans.domains import breaks_of, domain_of, sized_stretch
from sqlgen.reference.spans.span import WHOLE_LIMITS, Span, draw

#: Stands for every other value of a text input that the model only compares with some.
OTHER_LEVEL = "other"

#: These repeat all along the number line, so they say nothing of where an input lies.
_PERIODIC = ("month", "weekday", "%%", "sin", "cos")
#: 2020 to 2024, for a date of which nothing is known.
_USUAL_DAYS = (18_262.0, 20_088.0)


def spans_of(spec: Spec) -> dict[str, Span]:
    """A span for each source column, by the column's name."""
    readers: dict[str, dict[Input, Span]] = {column: {} for column in spec.column_types}
    # A model's coefficients say more of an input's size than a formula does, so the models come first.
    for value in sorted(as_calculation(spec).needed.values(), key=lambda value: not isinstance(value, Scored)):
        own = _spans_in(value, spec.column_types)
        for source in read_inputs(value):
            if source.column in readers:
                readers[source.column].setdefault(source, own[source.column])
    return {column: _shared(spans) for column, spans in readers.items()}


def _spans_in(value: Value, types: Mapping[str, ColumnType]) -> dict[str, Span]:
    weighted: list[tuple[tuple[Factor, ...], float]] = [((factor,), 1.0) for factor in value.factors]
    if model := value.model if isinstance(value, Scored) else None:
        weighted = [(term.factors, max(map(abs, term.coefficients.values()))) for term in model.terms()]
        weighted += [((model.offset,), 1.0)] if model.offset else []
    uses: dict[str, dict[Factor, float]] = {name: {} for name in value.inputs}
    for factors, size in weighted:
        numeric = sum(not isinstance(factor, Categorical | Bands) for factor in factors)
        for factor in factors:
            for name in input_names(factor):
                uses[name][factor] = max(uses[name].get(factor, 0.0), size ** (1 / max(numeric, 1)))
    effect = 4 / math.sqrt(max(len(value.inputs), 1))
    readers: dict[str, dict[Input, Span]] = {}
    for name, source in value.inputs.items():
        kind = source.type if source.levels else types.get(source.column, source.type)
        readers.setdefault(source.column, {})[source] = _span(source, kind, uses[name], effect)
    spans = {column: _shared(spans) for column, spans in readers.items()}
    return _centred(model, spans) if model else spans


def _span(source: Input, kind: ColumnType, uses: Mapping[Factor, float], effect: float) -> Span:
    nodes = [node for factor in uses for node in walk(factor)]
    if source.levels or kind in ("boolean", "text"):
        named = [level for node in nodes if isinstance(node, IsIn) for level in node.levels]
        unlisted = (False, True) if kind == "boolean" else tuple(dict.fromkeys([*named, OTHER_LEVEL]))
        return Span(kind, levels=source.data_levels or unlisted)
    own = [node for node in nodes if isinstance(node, Call | Bands | Basis) and input_names(node) == [source.name]]
    own = [node for node in own if not any(isinstance(p, Call) and p.function in _PERIODIC for p in walk(node))]
    breaks = sorted({x for node in own for x in breaks_of(node, source)})
    limits = domain_of(_outermost(uses, own), source, breaks)
    for bounds in filter(None, (source.valid, WHOLE_LIMITS[kind] if kind == "date" else None)):
        limits = _clipped(bounds, limits)
    is_bounded = source.valid is not None and all(map(math.isfinite, source.valid)) and not breaks
    if declared := source.range or (source.valid if is_bounded else None):
        low, high = limits = _clipped(declared, limits)
    elif breaks:
        knots = {x for node in own if isinstance(node, Basis) and len(breaks) > 1 for x in breaks_of(node, source)}
        low, high = _within(_around(breaks, knots, kind), limits)
    else:
        low, high = _within(_USUAL_DAYS if kind == "date" else sized_stretch(source, uses, limits, effect), limits)
    bands = [node for node in nodes if isinstance(node, Bands) and input_names(node) == [source.name]]
    missing_bin = [None] if any(node.missing for node in bands) else []
    extras = (*special_codes(uses, source.name), *missing_bin)
    span = Span(kind, low, high, limits=limits, breaks=tuple(breaks), extras=extras, is_declared=bool(declared))
    if span.is_whole and not declared:
        low, high = _clipped((low, max(high, low + 4)), limits)
        return replace(span, low=low, high=max(high, math.ceil(low)))  # if the domain holds no integer, all is NULL
    if span.is_whole and math.ceil(low) > math.floor(high):
        raise InputError(f"inputs.{source.name}.range: no integer lies between {low:g} and {high:g}. Widen it.")
    return span


def _around(breaks: list[float], knots: set[float], kind: ColumnType) -> tuple[float, float]:
    """A spline's boundary knots are the ends of its data. Bands and thresholds have data beyond their breaks."""
    first, last = breaks[0], breaks[-1]
    margin = (last - first) / len(breaks) or (365.0 if kind == "date" else abs(first) / 2) or 1.0
    below, above = (0.0 if end in knots else margin for end in (first, last))
    return first - below if first <= 0 else max(first - below, first / 2), last + above


def _shared(readers: Mapping[Input, Span]) -> Span:
    """A column's span, given one for each input that reads it: what any of them tells apart and all can score."""
    spans = list(readers.values())
    if len(spans) == 1:
        return spans[0]
    limits = (max(span.limits[0] for span in spans), min(span.limits[1] for span in spans))
    if levels := tuple(dict.fromkeys(level for span in spans for level in span.levels)):
        strict = [source for source in readers if source.levels and source.unseen is None]
        known = [level for level in levels if all(level in source.positions for source in strict)]
        inside = tuple(level for level in known if isinstance(level, str) or limits[0] <= level <= limits[1])
        return Span(next(span.type for span in spans if span.levels), levels=inside or levels)
    unguessed = [span for span in spans if span.is_declared or span.breaks] or spans[:1]
    low, high = _within((min(span.low for span in unguessed), max(span.high for span in unguessed)), limits)
    breaks = tuple(sorted({point for span in spans for point in span.breaks}))
    extras = tuple(dict.fromkeys(extra for span in spans for extra in span.extras))
    return Span(spans[0].type, low, high, (), limits, breaks, extras, any(span.is_declared for span in spans))


def _outermost(uses: Mapping[Factor, float], own: list[Call | Bands | Basis]) -> list[Factor]:
    """Inner parts are left out because their NULL may be caught, as in ifelse(x > 0, log(x), 0)."""
    inner = {part for node in own for part in list(walk(node))[1:]}
    return [node for node in own if node in uses or node not in inner]


def _clipped(wanted: tuple[float, float], limits: tuple[float, float]) -> tuple[float, float]:
    low, high = max(wanted[0], limits[0]), min(wanted[1], limits[1])
    return (float(low), float(high)) if low <= high else wanted


def _within(guess: tuple[float, float], limits: tuple[float, float]) -> tuple[float, float]:
    """A guess cut to the limits, or moved next to them if it lies outside."""
    width = guess[1] - guess[0]
    if guess[1] <= limits[0] or guess[0] >= limits[1]:
        guess = (limits[0], limits[0] + width) if guess[1] <= limits[0] else (limits[1] - width, limits[1])
    return _clipped(guess, limits)


def _workable(model: Model) -> tuple[float, float]:
    """Where the middle of the linear predictor should lie."""
    response = model.response
    assert not isinstance(response, Softmax)
    if not isinstance(response, Mean):
        return response.cutpoints[0], response.cutpoints[-1]
    if response.link.gives_probability:
        return -2.0, 2.0
    if response.link.name == "log":
        return -5.0, 15.0
    return (-math.inf if (response.link.name, model.family.name) == ("identity", "gaussian") else 2.0), math.inf


def _centred(model: Model, spans: dict[str, Span]) -> dict[str, Span]:
    """Slide the inputs that nothing ties down, to make up for a large intercept."""
    if isinstance(model.response, Softmax):
        return spans
    slopes: dict[str, float] = {}
    tied = set(input_names(model.offset) if model.offset else [])
    for term in model.terms():
        if len(term.factors) == 1 and isinstance(factor := term.factors[0], Column) and term.coefficients[()]:
            slopes[factor.name] = term.coefficients[()]
        else:
            tied.update(input_names(*term.factors))
    readers = Counter(source.column for source in model.inputs.values())
    sources = [s for name, s in model.inputs.items() if name in slopes and name not in tied and readers[s.column] == 1]
    free = {s.column: slopes[s.name] for s in sources if not spans[s.column].is_declared}
    if not free:
        return spans
    rows = Rows(model.inputs, draw(spans, 101, np.random.default_rng(0)))
    eta = linear_predictor(model.predictor, rows, model.offset)
    middle = float(np.median(eta[np.isfinite(eta)])) if np.isfinite(eta).any() else 0.0
    low, high = _workable(model)
    if low <= middle <= high:
        return spans
    gap = ((low + high) / 2 if model.family.name == "binomial" and high < 15 else min(max(middle, low), high)) - middle
    free = {column: slope for column, slope in free.items() if slope * gap > 0} or free  # most real inputs are positive
    moved = {}
    for column, slope in free.items():
        span, move = spans[column], gap / len(free) / slope
        low, high = _within((span.low + move, span.high + move), span.limits)
        moved[column] = replace(span, low=low, high=high)
    return spans | moved
