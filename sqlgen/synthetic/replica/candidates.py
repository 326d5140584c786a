"""Candidate rows that between them reach every cell of every term.

Each column is cut into strata: its levels, or the stretches between its knots and edges, and NULL where the model
has a coefficient for that. Rows are held as one matrix of numbers, in which a level is its position and NULL is NaN.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise, product

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sqlgen.batching import batches
from sqlgen.model import (
    Bands,
    Basis,
    Call,
    Categorical,
    Factor,
    Input,
    IsMissing,
    Level,
    Model,
    Predictor,
    Term,
    input_names,
    walk,
)
from sqlgen.reference import Floats, Rows, linear_predictor
from sqlgen.reference.rows import ARROW_TYPES
from sqlgen.reference.spans import OTHER_LEVEL, Span, draw, spans_of
from sqlgen.synthetic.replica.window import has_units

#: Rows come in runs of this many with the same cell, so that each cell gets one of each kind of steering.
RUN = 4
_CLOUD_CELLS = 8_000_000
_MOST_COMBINATIONS = 5_000
_VISIBLE_SHARE = 1e-4
_LARGEST_INTEGER = 2.0**53


@dataclass(frozen=True)
class RawColumn:
    """A raw column. Each row of `strata` is where values are drawn from, then how far they may be moved."""

    name: str
    span: Span
    levels: tuple[Level | None, ...]
    strata: Floats

    def array(self, values: Floats) -> pa.Array:
        if self.levels:
            return pa.array(self.levels, ARROW_TYPES[self.span.type]).take(values.astype(np.intp))
        return pa.array(np.ascontiguousarray(values), from_pandas=True)

    def stratum(self, source: Input, level: Level) -> int:
        """The stratum that scores as this level. Only a policy reaches a level that is not of the column's type."""
        if source.positions[level] < len(self.levels) and self.levels[source.positions[level]] == level:
            return source.positions[level]
        if level in self.levels:
            return self.levels.index(level)
        return self.levels.index(None) if level == source.missing else len(self.levels) - 1


@dataclass(frozen=True)
class Cloud:
    """Rows, and the box within which each may move without leaving its strata."""

    model: Model
    columns: Sequence[RawColumn]
    values: Floats
    low: Floats
    high: Floats
    share_drawn: float = 1.0  # of all the candidates, with this cloud

    @cached_property
    def inputs(self) -> dict[str, Input]:
        """With dates as plain numbers of days, which can be steered by fractions as integers can."""
        return {n: replace(s, type="number") if s.type == "date" else s for n, s in self.model.inputs.items()}

    def rows(self, values: Floats) -> Rows:
        arrays = {column.name: column.array(values[:, j]) for j, column in enumerate(self.columns)}
        return Rows(self.inputs, arrays or {"": values.sum(axis=1)})  # a constant model still has rows

    def table(self, values: Floats) -> dict[str, pa.Array]:
        return {
            column.name: column.array(values[:, j]) if column.levels else column.span.column(values[:, j])
            for j, column in enumerate(self.columns)
        }


def draw_clouds(model: Model, terms: Sequence[Term], rng: np.random.Generator, *, wide: bool) -> Iterator[Cloud]:
    """Several rows for each cell of `terms`: in one cloud or, where that would fill the memory, in several.

    A `wide` cloud also tries numbers of every size, and past the breaks. That finds what no single input's span shows,
    such as the bands of weight / height^2.
    """
    columns = _columns(model, wide=wide)
    place = {column.name: j for j, column in enumerate(columns)}
    by_name = {column.name: column for column in columns}
    cells = sum(len(term.coefficients) for term in terms) + 1
    spare = math.ceil((1500 if wide else 150) / cells)
    blocks = [np.full((10, len(columns)), -1, dtype=np.int32)]
    for term in terms:
        names, combinations = _combinations(model, term, by_name)
        block = np.full((len(combinations), len(columns)), -1, dtype=np.int32)
        block[:, [place[name] for name in names]] = combinations
        blocks.append(block.repeat(spare * math.ceil(len(term.coefficients) / len(block)), axis=0))
    strata = np.vstack(blocks)
    blocks.clear()
    size = max(_CLOUD_CELLS // max(len(columns), cells) // RUN, 1)
    parts = batches(strata, size)
    for number, part in enumerate(parts, 1):
        cloud = _cloud(model, columns, part.repeat(RUN, axis=0), rng, wide=wide)
        yield replace(cloud, share_drawn=number / len(parts))


def _cloud(
    model: Model, columns: list[RawColumn], wanted: NDArray[np.int32], rng: np.random.Generator, *, wide: bool
) -> Cloud:
    """`wanted` has a stratum for each row and column, or -1 for any."""
    values, low, high = np.empty((3, *wanted.shape[::-1])).transpose(0, 2, 1)  # stored by column
    for j, column in enumerate(columns):
        chosen = np.where(wanted[:, j] < 0, rng.integers(len(column.strata), size=len(wanted)), wanted[:, j])
        start, stop, low[:, j], high[:, j] = column.strata[chosen].T
        # The arcsine distribution favours the ends of a stretch, where a slope or polynomial is best pinned down.
        drawn = start + (stop - start) * np.sin(rng.uniform(0, np.pi / 2, len(wanted))) ** 2
        if wide:
            far = rng.choice([-1, 1, 1], len(wanted)) * 10 ** rng.uniform(-3, 6, len(wanted))
            drawn = np.where((rng.random(len(wanted)) < 0.7) & (low[:, j] < far) & (far < high[:, j]), far, drawn)
        values[:, j] = drawn if column.span.type == "number" else np.round(drawn)
    return Cloud(model, columns, values, low, high)


def _combinations(model: Model, term: Term, columns: dict[str, RawColumn]) -> tuple[list[str], list[tuple[int, ...]]]:
    """The columns that a term reads, and the strata to visit: its cells' levels with every stratum of the others."""
    keyed = {k: model.inputs[axis.name] for k, axis in enumerate(term.axes) if isinstance(axis, Categorical)}
    names = [source.column for source in keyed.values()]
    others = [n for n in dict.fromkeys(model.inputs[i].column for i in input_names(*term.factors)) if n not in names]
    cells = {tuple(columns[s.column].stratum(s, cell[k]) for k, s in keyed.items()): None for cell in term.coefficients}
    pairs = product(product(*(range(len(columns[name].strata)) for name in others)), cells)
    found = [cell + rest for rest, cell in islice(pairs, _MOST_COMBINATIONS + 1)]
    return (names, list(cells)) if len(found) > _MOST_COMBINATIONS else (names + others, found)


def _columns(model: Model, *, wide: bool) -> list[RawColumn]:
    nodes: dict[str, list[Factor]] = {name: [] for name in model.column_types}
    for node in {node: None for factor in model.factors for node in walk(factor)}:
        for name in input_names(node):
            nodes[model.inputs[name].column].append(node)
    # Where inputs share a column, the last describes it, and that must be one that lists its levels.
    inputs = dict(sorted(model.inputs.items(), key=lambda item: bool(item[1].levels)))
    sources = {source.column: source for source in inputs.values()}
    model = replace(model, inputs=inputs)
    spans = spans_of(model)
    spans = _widened(model, spans) if has_units(model) else spans
    return [_column(sources[name], _past_breaks(spans[name]) if wide else spans[name], nodes[name]) for name in nodes]


def _past_breaks(span: Span) -> Span:
    """A spline's span ends at the outermost break, and a band or threshold may begin there."""
    margin = (span.high - span.low) / 2 if span.breaks else 0
    low, high = np.clip([span.low - margin, span.high + margin], *span.limits).tolist()
    return replace(span, low=min(low, span.low), high=max(high, span.high))


def _widened(model: Model, spans: dict[str, Span]) -> dict[str, Span]:
    """Spans on which no term is lost in the others' rounding error, if making the open ones larger can give that.

    A span moves the linear predictor by a few units. If those are dollars, real inputs are far larger, and a cubic
    term that is 1e-12 on the span matters on them.
    """
    unbounded = {name: s for name, s in spans.items() if s.limits[1] == np.inf and not (s.levels or s.breaks)}
    names = {name for name, source in model.inputs.items() if source.column in unbounded}
    parts = [Predictor(terms=(term,)) for term in model.terms() if names.intersection(input_names(*term.factors))]
    best, best_share = spans, 0.0
    for factor in 10.0 ** np.arange(10 if parts else 0):
        highs = {name: min(s.low + (s.high - s.low) * factor, _LARGEST_INTEGER) for name, s in unbounded.items()}
        trial = spans | {name: replace(spans[name], high=high) for name, high in highs.items()}
        rows = Rows(model.inputs, draw(trial, 100, np.random.default_rng(0)))
        sizes = np.array([np.fmax.reduce(np.abs(linear_predictor(part, rows))) for part in [model.predictor, *parts]])
        share = np.min(sizes[sizes > 0], initial=np.inf) / np.max(sizes)
        if share > 2 * best_share:
            best, best_share = trial, share
        if best_share > _VISIBLE_SHARE:
            break
    return best


def _column(source: Input, span: Span, nodes: list[Factor]) -> RawColumn:
    functions = {node.function for node in nodes if isinstance(node, Call)}
    has_bin = any(isinstance(node, Bands) and node.missing for node in nodes)
    reads_null = has_bin or "coalesce" in functions or any(isinstance(node, IsMissing) for node in nodes)
    if not span.levels:
        strata = _stretches(span, stay_inside=any(isinstance(node, Basis) for node in nodes))
        if span.is_whole or functions & {"==", "!="}:
            strata += [(x,) * 4 for x in _attainable(span, span.breaks)]
        strata += [(code,) * 4 for code in span.specials]
        if reads_null:
            strata.append((math.nan,) * 4)
        return RawColumn(source.column, span, (), np.array(strata))
    levels: list[Level | None] = list(span.levels)
    if reads_null or source.missing not in (None, *span.levels):
        levels.append(None)
    if source.unseen not in (None, source.missing, *span.levels):
        levels.append(_unlisted(span))
    return RawColumn(source.column, span, tuple(levels), np.arange(len(levels), dtype=float)[:, None].repeat(4, axis=1))


def _attainable(span: Span, values: Iterable[float]) -> list[float]:
    return [x for x in values if span.low <= x <= span.high and (span.type == "number" or x == round(x))]


def _unlisted(span: Span) -> Level:
    if span.type == "boolean":
        return not span.levels[0]
    return OTHER_LEVEL if span.type == "text" else max(map(int, span.levels)) + 1


def _stretches(span: Span, *, stay_inside: bool) -> list[tuple[float, ...]]:
    """Stretches keep clear of the breaks, so that it does not matter on which side a trainer closes a band."""
    outer = (span.low, span.high) if stay_inside else span.limits
    edges = [span.low, *(x for x in span.breaks if span.low < x < span.high), span.high]
    stretches: list[tuple[float, ...]] = []
    for left, right in pairwise(edges):
        margin = (right - left) / 100
        start, stop = left + margin * (left in span.breaks), right - margin * (right in span.breaks)
        low = outer[0] if start == span.low else start
        high = outer[1] if stop == span.high else stop
        if span.is_whole:
            start, stop, low, high = np.ceil(start), np.floor(stop), np.ceil(low), np.floor(high)
        if start <= stop:
            stretches.append((start, stop, low, high))
    return stretches
