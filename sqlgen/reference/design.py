"""Factors, terms and linear predictors, evaluated on rows. NaN stands for NULL throughout."""

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import compress
from typing import Any

import numpy as np

from sqlgen.model import (
    Bands,
    Basis,
    Call,
    Categorical,
    Cell,
    Column,
    Const,
    Expr,
    Factor,
    Input,
    IsIn,
    IsMissing,
    Keyed,
    Level,
    Predictor,
    Term,
    axis_keys,
    input_names,
)
from sqlgen.model.functions import FUNCTIONS
from sqlgen.reference.bases import basis_values
from sqlgen.reference.rows import UNKNOWN, Floats, Positions, Rows

#: Above this many combinations of levels, a term's cells are searched and not laid out in an array.
_LARGEST_DENSE_TABLE = 4_000_000
#: Comparing with each of so few edges is quicker than a search.
_FEW_EDGES = 32


def finite(values: Floats) -> Floats:
    return values if np.isfinite(values).all() else np.where(np.isfinite(values), values, np.nan)


@np.errstate(all="ignore")
def factor_values(factor: Factor, rows: Rows) -> Any:
    """An expression's numbers, a keyed factor's positions (UNKNOWN for NULL), or a basis's columns."""
    if isinstance(factor, Basis):
        return basis_values(factor, factor_values(factor.argument, rows))
    if isinstance(factor, Column):
        return rows.numbers(factor.name)  # usually a view of the frame, so not worth keeping
    if factor not in rows.evaluated:
        rows.evaluated[factor] = _evaluate(factor, rows)
    return rows.evaluated[factor]


def _evaluate(factor: Const | Call | IsMissing | IsIn | Keyed, rows: Rows) -> Floats | Positions:
    match factor:
        case Const(value):
            return np.broadcast_to(value, rows.count)
        case Call(name, arguments):
            read = rows.as_shown if FUNCTIONS[name].steps else rows
            return applied(name, [factor_values(argument, read) for argument in arguments])
        case IsMissing(name):
            return rows.is_missing(name).astype(np.float64)
        case IsIn():
            return _membership(factor, rows)
        case Categorical(name):
            return rows.levels(name)
        case Bands():
            return _bands(factor, rows.as_shown)


def applied(function: str, values: Sequence[Floats]) -> Floats:
    result = finite(FUNCTIONS[function].numpy(np, *values))
    null = reduce(np.logical_or, map(np.isnan, values))
    return np.where(null, np.nan, result) if FUNCTIONS[function].strict and null.any() else result


def _membership(test: IsIn, rows: Rows) -> Floats:
    source = rows.inputs[test.name]
    if source.levels:
        answers = np.array([*(level in test.levels for level in source.levels), np.nan])
        return np.asarray(answers[factor_values(Categorical(test.name), rows)])
    if_missing = np.nan if source.missing is None else float(source.missing in test.levels)
    return np.where(rows.is_missing(test.name), if_missing, rows.positions(test.name, test.levels) != UNKNOWN)


def _bands(bands: Bands, rows: Rows) -> Positions:
    values = factor_values(bands.argument, rows)
    keys = band_keys(bands, values)
    if bands.missing:
        keys[np.isnan(values) & np.any([rows.is_missing(name) for name in input_names(bands)], axis=0)] = bands.size - 1
    return keys


def band_keys(bands: Bands, x: Floats) -> Positions:
    """The band or special code of each number."""
    positions = _edges_passed(bands, x) - 1
    if bands.include_end:
        positions[x == bands.edges[0]] = 0
        positions[x == bands.edges[-1]] = bands.band_count - 1
    positions[positions >= bands.band_count] = UNKNOWN
    for key, code in enumerate(bands.specials, bands.band_count):
        positions[x == code] = key
    return positions


def _edges_passed(bands: Bands, x: Floats) -> Positions:
    """NaN passes none of them or all, and either way is in no band."""
    if len(bands.edges) > _FEW_EDGES:
        return np.searchsorted(bands.edges, x, side="right" if bands.closed == "left" else "left")
    passed = np.zeros(np.shape(x), dtype=np.uint8)
    for edge in bands.edges:
        passed += x >= edge if bands.closed == "left" else x > edge
    return passed.astype(np.intp)


def key_position(axis: Keyed | Basis, key: Level, inputs: Mapping[str, Input]) -> int:
    """What `factor_values` gives for a row with this key, or the column that it gives for this basis function."""
    return inputs[axis.name].positions[key] if isinstance(axis, Categorical) else int(key)


def _cell_positions(term: Term, rows: Rows) -> Positions:
    """The cells as an array: a row for each cell, a column for each axis."""
    positions = np.empty((len(term.coefficients), len(term.axes)), dtype=np.intp)
    for column, (axis, keys) in enumerate(zip(term.axes, zip(*term.coefficients, strict=True), strict=True)):
        known = rows.inputs[axis.name].positions if isinstance(axis, Categorical) else None
        positions[:, column] = keys if known is None else [known[key] for key in keys]
    return positions


def _look_up(term: Term, rows: Rows) -> Floats:
    """The value of each row's cell: 0 where none is listed, and NULL where a key is unknown."""
    cells, values = _cell_positions(term, rows), np.fromiter(term.coefficients.values(), np.float64)
    keys = [factor_values(axis, rows) for axis in term.axes]
    shape = [
        len(axis_keys(axis, rows.inputs)) + 1 for axis in term.axes
    ]  # UNKNOWN, being -1, finds the spare last place
    if np.prod(shape, dtype=float) <= _LARGEST_DENSE_TABLE:
        table = np.full(shape, np.nan)
        table[(slice(-1),) * len(shape)] = 0.0
        table[tuple(cells.T)] = values
        return np.asarray(table[tuple(keys)])
    listed: dict[Cell, float] = dict(zip(map(tuple, cells.tolist()), values.tolist(), strict=True))
    found = [listed.get(cell, 0.0) for cell in zip(*(key.tolist() for key in keys), strict=True)]
    return np.where(np.min(keys, axis=0) == UNKNOWN, np.nan, found)


def _scalars(term: Term, rows: Rows) -> list[Floats]:
    return [factor_values(factor, rows) for factor in term.factors if isinstance(factor, Expr)]


@np.errstate(all="ignore")
def term_values(term: Term, rows: Rows) -> Floats:
    """What the term adds to each row's linear predictor."""
    total: Any
    if not term.axes:
        total = term.coefficients[()]
    elif len(term.axes) == 1 and isinstance(basis := term.axes[0], Basis):
        weights = np.array([term.coefficients.get((position,), 0.0) for position in range(basis.size)])
        total = basis_values(basis, factor_values(basis.argument, rows), weights)
    elif any(isinstance(axis, Basis) for axis in term.axes):
        total = _sum_of_products(term, rows)
    else:
        total = _look_up(term, rows)
    return np.asarray(reduce(np.multiply, _scalars(term, rows), total))


def _sum_of_products(term: Term, rows: Rows) -> Any:
    """A basis times other axes, summed along the shorter side: thousands of knots are never a column each."""
    first = next(axis for axis in term.axes if isinstance(axis, Basis))
    sides = [axis == first for axis in term.axes], [axis != first for axis in term.axes]
    short, long = sorted(sides, key=lambda side: len({tuple(compress(cell, side)) for cell in term.coefficients}))
    slices: dict[Cell, dict[Cell, float]] = {}
    for cell, value in term.coefficients.items():
        slices.setdefault(tuple(compress(cell, short)), {})[tuple(compress(cell, long))] = value
    short_axes, long_axes = tuple(compress(term.axes, short)), tuple(compress(term.axes, long))
    return sum(
        term_values(Term(short_axes, {cell: 1.0}), rows) * term_values(Term(long_axes, coefficients), rows)
        for cell, coefficients in slices.items()
    )


@np.errstate(all="ignore")
def linear_predictor(predictor: Predictor, rows: Rows, offset: Expr | None = None) -> Floats:
    total = np.full(rows.count, predictor.intercept or 0.0)
    for term in predictor.terms:
        total += term_values(term, rows)
    if offset is not None:
        total += factor_values(offset, rows)
    return finite(total)


@np.errstate(all="ignore")
def design_matrix(predictor: Predictor, rows: Rows) -> Floats:
    """A column for each of the predictor's parameters, in their order."""
    blocks = [np.ones((rows.count, int(predictor.intercept is not None)))]
    for term in predictor.terms:
        block = np.ones((rows.count, len(term.coefficients)))
        for axis, positions in zip(term.axes, _cell_positions(term, rows).T, strict=True):
            values = factor_values(axis, rows)
            if isinstance(axis, Basis):
                block *= values[:, positions]
            else:
                block *= values[:, None] == positions
                block[values == UNKNOWN] = np.nan
        for scalar in _scalars(term, rows):
            block *= scalar[:, None]
        blocks.append(block)
    return np.hstack(blocks)
