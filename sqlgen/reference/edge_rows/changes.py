"""The values that put a spec to the test: every level and cell, at and beside every edge, NULLs and extremes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count, pairwise, product

import numpy as np
import pyarrow as pa

from sqlgen.model import Bands, Basis, Categorical, Column, Expr, Input, Keyed, Level, Scored, Spec, as_calculation
from sqlgen.reference.bases import basis_values
from sqlgen.reference.design import band_keys
from sqlgen.reference.edge_rows.crossings import NUDGE, crossings
from sqlgen.reference.edge_rows.edges import Edges, edges_of
from sqlgen.reference.edge_rows.readings import Reading, computed, readings_of
from sqlgen.reference.rows import Floats, array_of, values_of
from sqlgen.reference.spans.span import WHOLE_LIMITS

_EXTREMES = (0.0, 1.0, -1.0, 1e-9, 1e3, -1e3, 1e9, -1e9)
#: A model with very many inputs has only some of them tried one at a time, to stay near this many values.
MOST_VALUES = 1_000_000
_MOST_BLOCKS = 32
_MOST_COMPUTED = 200  # expressions whose edges are sought, at a few dozen evaluations each

#: Values by column, each list to be laid over as many usual rows.
Change = Mapping[str, Sequence[Level | None]]
_Kind = Callable[[Reading], Iterable[Change]]


def changes_of(spec: Spec, usual: pa.Table, kinds: Sequence[_Kind]) -> list[Change]:
    readings = list(readings_of(as_calculation(spec), usual))
    found: dict[object, Change] = {}
    for kind, reading in product(kinds, readings):
        for change in kind(reading):
            if size := max(map(len, change.values()), default=0):
                routed = {column: [value] * size for column, value in reading.route.items()} | dict(change)
                found.setdefault(tuple((column, *values) for column, values in routed.items()), routed)
    return list(found.values())


def _at_levels(reading: Reading) -> Iterator[Change]:
    levels: dict[str, list[Level]] = {}
    for source in (source for source in reading.sources.values() if source.levels):
        levels[source.column] = list(dict.fromkeys([*levels.get(source.column, ()), *source.data_levels]))
    longest = max(map(len, levels.values()), default=0)
    yield {column: [values[at % len(values)] for at in range(longest)] for column, values in levels.items()}


def _at_cells(reading: Reading) -> Iterator[Change]:
    crossed: dict[tuple[Keyed | Basis, ...], dict[tuple[Level, ...], None]] = {}
    for term in reading.value.model.terms() if isinstance(reading.value, Scored) else ():
        if len(term.axes) > 1:
            crossed.setdefault(term.axes, {}).update(dict.fromkeys(term.coefficients))
    for axes, cells in crossed.items():
        change = {}
        for axis, keys in zip(axes, zip(*cells, strict=True), strict=True):
            if source := reading.source_of(Column(axis.name) if isinstance(axis, Categorical) else axis.argument):
                reaching = _reaching(axis, source, reading)
                change[source.column] = [reaching.get(key) for key in keys]
        yield change


def _reaching(axis: Keyed | Basis, source: Input, reading: Reading) -> Mapping[Level, Level | None]:
    """A raw value for each key of the axis. NULL, which reaches the `missing` one, is left out."""
    if isinstance(axis, Categorical):
        policy = {} if source.unseen is None else {source.unseen: _unseen_level(source)}
        return policy | dict(zip(source.data_levels, source.data_levels, strict=True))
    points = sorted(edges_of([axis], reading.value.inputs, lambda _: 0.0).get(axis.argument, Edges()).points)
    outer = [points[0] - 1, points[-1] + 1] if points and isinstance(axis, Bands) else []
    values: list[Level | None] = [*source.data_levels] or ([False, True] if source.type == "boolean" else [])
    values = values or [*_around(source, [*outer, *points]), *values_of(reading.usual[source.column])]
    numbers = np.array(values, dtype=float)
    if isinstance(axis, Bands):
        return dict(zip(band_keys(axis, numbers).tolist(), values, strict=True))
    return dict(enumerate(values[at] for at in np.nan_to_num(np.abs(basis_values(axis, numbers))).argmax(axis=0)))


def _edges_of(reading: Reading) -> dict[Expr, Edges]:
    def typical(argument: Expr) -> float:
        return float(computed(reading.alone(argument), reading.usual[:1])[0])

    return edges_of(reading.factors, reading.value.inputs, typical)


def at_edges(reading: Reading) -> Iterator[Change]:
    return _by_input(reading, _edges_of(reading), lambda source, edges: _around(source, list(edges.points)))


def _beside_edges(reading: Reading) -> Iterator[Change]:
    found = _edges_of(reading)
    yield from _by_input(reading, found, _nudged)
    sought = [(argument, edges) for argument, edges in found.items() if not reading.source_of(argument)]
    for argument, edges in sought[:: 1 + len(sought) // _MOST_COMPUTED]:
        yield _at_computed_edges(reading, argument, sorted(edges.points))


def _by_input(
    reading: Reading, found: Mapping[Expr, Edges], values_for: Callable[[Input, Edges], Sequence[float]]
) -> Iterator[Change]:
    """Each input is tried alone unless there are many. Its outer values may score NULL, so they share no inner rows."""
    raw = [(source, edges) for argument, edges in found.items() if (source := reading.source_of(argument))]
    tried = [(s.column, min(e.points), max(e.points), values_for(s, e)) for s, e in raw if _is_ordered(s)]
    if len(tried) <= _MOST_BLOCKS:
        yield from ({column: values} for column, _, _, values in tried)
        return
    for block, inner in product(range(_MOST_BLOCKS), (True, False)):
        yield {
            column: [value for value in values if (low < value < high) == inner]
            for column, low, high, values in tried[block::_MOST_BLOCKS]
        }


def _is_ordered(source: Input) -> bool:
    return not source.levels and source.type not in ("boolean", "text")


def _around(source: Input, points: list[float]) -> Sequence[float]:
    if source.type in WHOLE_LIMITS:
        low, high = WHOLE_LIMITS[source.type]
        return sorted({int(point) + step for point in points if low < point < high for step in (-1, 0, 1)})
    return [*sorted(points), *((low + high) / 2 for low, high in pairwise(sorted(points)))]


@np.errstate(over="ignore")
def _nudged(source: Input, edges: Edges) -> Sequence[float]:
    """Also the double that a `real` on the edge widens to, which must not be taken for the edge."""
    points = np.array(sorted(edges.sharp) if source.type == "number" else [])
    step = np.where(points, NUDGE * np.abs(points), 1e-9)
    values = np.setdiff1d([points - step, points + step, points.astype(np.float32)], points)
    return list(values[np.isfinite(values)].tolist())


def _at_computed_edges(reading: Reading, argument: Expr, points: list[float]) -> Change:
    alone = reading.alone(argument)
    sources = list({source.column: source for source in alone.inputs.values()}.values())
    if not sources or not {source.column for source in sources} <= set(reading.usual.column_names):
        return {}
    usual = [reading.usual[source.column] for source in sources]

    def table_of(matrix: Floats) -> pa.Table:
        """A column with no order is held as the number of a usual row that has the value."""
        columns = {}
        for source, column, numbers in zip(sources, usual, matrix.T, strict=True):
            numbers = np.clip(numbers.round(), *WHOLE_LIMITS[source.type]) if source.type in WHOLE_LIMITS else numbers
            if _is_ordered(source):
                columns[source.column] = array_of(numbers, column.type)
            else:
                columns[source.column] = column.take(numbers.astype(int))
        return pa.table(columns)

    is_ordered = np.array(list(map(_is_ordered, sources)))
    start = [values_of(c) if ordered else np.arange(len(c)) for c, ordered in zip(usual, is_ordered, strict=True)]
    matrix = crossings(lambda rows: computed(alone, table_of(rows)), np.array(start, float).T, is_ordered, points)
    found = table_of(matrix)
    distinct = dict.fromkeys(zip(*map(values_of, found.columns), strict=True))
    return dict(zip(found.column_names, zip(*distinct, strict=True), strict=False))


def _at_odd_values(reading: Reading) -> Iterator[Change]:
    sources = list(reading.sources.values())
    stride = 1 + len(sources) * reading.usual.num_columns * len(_EXTREMES) // MOST_VALUES
    yield from ({source.column: _odd_values(source)} for source in sources[::stride])
    if stride == 1:
        return
    # A value that a policy or a bin catches leaves its row a score, so many such can share one.
    binned = {reading.source_of(f.argument) for f in reading.factors if isinstance(f, Bands) and f.missing}
    caught: list[tuple[str, Level | None]] = [(s.column, None) for s in sources if s.missing is not None or s in binned]
    new = [(s.column, _unseen_level(s)) for s in sources if s.unseen is not None]
    for pairs, block in product((caught, new), range(_MOST_BLOCKS)):
        yield {column: [value] for column, value in pairs[block::_MOST_BLOCKS]}


def _unseen_level(source: Input) -> Level | None:
    if source.type == "boolean":
        return next((value for value in (False, True) if value not in source.positions), None)
    numbers = count(-1.0 if source.type == "number" else -1, -1)
    candidates: Iterator[Level] = (f"unseen{number}" for number in numbers) if source.type == "text" else numbers
    return next(level for level in candidates if level not in source.positions)


def _odd_values(source: Input) -> list[Level | None]:
    if source.type == "boolean":
        return [None, False, True]
    if source.type == "text":
        first = str(next(iter(source.levels), ""))
        return [None, _unseen_level(source), "", first.swapcase(), first + " "]  # some collations overlook these
    if source.levels:
        return [None, _unseen_level(source)]
    if source.type == "date":
        return [None, -1, 0, *WHOLE_LIMITS["date"]]
    return [None, *(_EXTREMES if source.type == "number" else dict.fromkeys(map(int, _EXTREMES)))]


#: The changes that reach every part of a spec, and those that try to break it.
COVERING: list[_Kind] = [_at_levels, _at_cells, at_edges]
STRAINING: list[_Kind] = [_beside_edges, _at_odd_values]
