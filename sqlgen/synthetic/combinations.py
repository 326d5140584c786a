"""Every combination of some values of the inputs, scored."""

import logging
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from sqlgen.errors import InputError, did_you_mean, listing, option
from sqlgen.files import StrPath
from sqlgen.model import (
    MISSING,
    Bands,
    Column,
    ColumnType,
    Input,
    Level,
    OutputOptions,
    Outputs,
    Spec,
    as_calculation,
    input_names,
)
from sqlgen.model.uses import require_level
from sqlgen.model.values import read_inputs
from sqlgen.reference import Rows, evaluate, null_reasons, scores_of
from sqlgen.reference.design import band_keys
from sqlgen.reference.rows import UNKNOWN, column_of
from sqlgen.reference.spans import Span, spans_of
from sqlgen.spec import values as spec_values
from sqlgen.synthetic.samples import input_sample, with_columns
from sqlgen.tabular import column_finder
from sqlgen.tabular.frames import Frame

notes = logging.getLogger("sqlgen")

MAX_GRID_CELLS = 50_000_000  # rows times columns

_SEQUENCE = re.compile(r"([^:]+):([^:]+):([^:]+)")


def grid(
    model: Spec,
    at: Mapping[str, Any] | None = None,
    *,
    like: Frame | StrPath | None = None,
    **outputs: Unpack[OutputOptions],
) -> pa.Table:
    """Score every combination of the values in `at`, the last input changing fastest.

    Each entry is one value or several, with None for NULL; among numbers or dates, "40:48:2" is a sequence. An input
    that is left out takes all its levels or, if it is numeric, its mean in the sample `like`; with no sample, one
    that is only banded takes a value in each band.
    """
    chosen, axes = Outputs(**outputs), dict[str, pa.Array]()
    for name, given in () if at is None else at.items():
        source = _input_named(name, model)
        if source.column in axes:
            raise InputError(f"{option('at')} {name}: this input is given twice. List all its values once.")
        axes[source.column] = _axis(source, given)
    axes |= _remaining_axes(model, axes, like)
    _require_size(math.prod(map(len, axes.values())), len(axes) + len(chosen.names(model)))
    rows = combinations_of(axes)
    evaluation = evaluate(model, Rows(model.inputs, rows), chosen)
    scored = with_columns(rows, scores_of(evaluation))
    if any(column.null_count for column in scored.columns):
        for reason, count in Counter(filter(None, null_reasons(evaluation).tolist())).most_common(3):
            notes.warning(f"{count:,} of {len(rows):,} rows scored NULL. {reason}.")
    return scored


def combinations_of(axes: Mapping[str, pa.Array]) -> pa.Table:
    """The last axis changes fastest. With no axis there is one row."""
    run = math.prod(map(len, axes.values()))
    columns, row = {}, np.arange(run)
    for name, axis in axes.items():
        run //= len(axis)
        columns[name] = axis.take(row // run % len(axis))
    return pa.table(columns or {"row": row}).select(list(columns))


def _require_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_GRID_CELLS:
        raise InputError(
            f"the grid would have {rows:,} rows of {columns:,} columns, and the limit is {MAX_GRID_CELLS:,} cells. "
            f"Give fewer values with {option('at')}, or draw rows with `sqlgen synth`."
        )


def _input_named(name: str, spec: Spec) -> Input:
    sources = {key: source for source in spec.inputs.values() for key in (source.column, source.name)}
    if (found := column_finder(sources)(name)) is None:
        hint = did_you_mean(name, spec.inputs)
        raise InputError(f"{option('at')} {name}: there is no such input.{hint} There are {listing(spec.inputs)}.")
    return sources[found]


def _axis(source: Input, given: Any) -> pa.Array:
    place = f"{option('at')} {source.name}"
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if source.type != "text":
        items = (value for item in items for value in sequence_of(item, place, source.type))
    values = [_value(source, value, place) for value in items]
    if not values:
        raise InputError(f"{place}: no value is given. Give one or more.")
    return column_of(source, values)


def sequence_of(item: Any, place: str, kind: ColumnType = "number") -> Iterable[Any]:
    """The numbers, or days, of a sequence written START:STOP:STEP; anything else stands for itself."""
    if not isinstance(item, str) or not (sequence := _SEQUENCE.fullmatch(item)):
        return [item]
    texts = [part.strip() for part in sequence.groups()]
    parts = [spec_values.level(text, kind, place) if kind == "date" else text for text in texts]
    # Fractions, so that 0:0.3:0.1 ends on 0.3.
    start, stop, step = (Fraction(repr(spec_values.number(part, place))) for part in parts)
    if not step or (stop - start) / step < 0:
        raise InputError(f"{place}: steps of {float(step):g} never reach the end of {item}. Write START:STOP:STEP.")
    _require_size(count := (stop - start) // step + 1, 3)
    scale = math.lcm(start.denominator, step.denominator)
    first, stride = int(start * scale), int(step * scale)
    return ((first + stride * position) / scale for position in range(count))


def _value(source: Input, given: Any, place: str) -> Level | None:
    is_nan = isinstance(given, float) and math.isnan(given)
    if given is None or is_nan or (isinstance(given, str) and given == MISSING):
        return None
    value = spec_values.level(given, source.type, place)
    if not source.is_value(value):
        raise InputError(f"{place}: {given!r} is not of type {source.type}. Separate values with commas.")
    if source.levels and source.unseen is None:
        require_level(source, value, place)
    return value


def _remaining_axes(spec: Spec, given: Mapping[str, pa.Array], like: Frame | StrPath | None) -> dict[str, pa.Array]:
    spans = {column: span for column, span in spans_of(spec).items() if column not in given}
    axes = {column: pa.array(span.levels) for column, span in spans.items() if span.levels}
    if like is None:
        for column, bands in _only_banded(spec).items():
            if column in spans and column not in axes:
                axes[column] = _in_each_band(bands, spans[column])
    if not (numeric := [column for column in spans if column not in axes]):
        return axes
    if like is None:
        raise InputError(
            f"no values are given for {listing(numeric)}. Add {option('at', {numeric[0]: 'VALUE'})}, "
            f"or a sample with {option('like')} to hold such inputs at their means."
        )
    sample = Rows({column: Input(column, spans[column].type) for column in numeric}, input_sample(spec, like))
    for column in numeric:
        span, values = spans[column], sample.numbers(column)
        amounts = values[np.isfinite(values) & ~np.isin(values, span.specials)]  # a special code is no amount
        mean = amounts.mean() if len(amounts) else values[0]
        axes[column] = span.column(np.array([np.rint(mean) if span.is_whole else mean]))
    return axes


def _only_banded(spec: Spec) -> dict[str, list[Bands]]:
    """The columns that are read only through bands on their own values."""
    bands: dict[str, list[Bands]] = {}
    others = set()
    for value in as_calculation(spec).needed.values():
        columns = {source.name: source.column for source in read_inputs(value)}
        for factor in value.factors:
            read = [columns[name] for name in input_names(factor) if name in columns]
            if read and isinstance(factor, Bands) and isinstance(factor.argument, Column):
                bands.setdefault(read[0], []).append(factor)
            else:
                others.update(read)
    return {column: each for column, each in bands.items() if column not in others}


def _in_each_band(bands: list[Bands], span: Span) -> pa.Array:
    """A value for each band, an edge where that belongs to it; then the special codes and the missing bin."""
    edges = np.unique([span.low, *span.breaks, span.high])
    values = np.r_[span.breaks, (edges[:-1] + edges[1:]) / 2, span.low, span.high]
    values = np.r_[np.ceil(values), np.floor(values)] if span.is_whole else values
    values = values[(span.limits[0] <= values) & (values <= span.limits[1]) & ~np.isin(values, span.specials)]
    keys, firsts = np.unique([band_keys(each, values) for each in bands], axis=1, return_index=True)
    return span.column(np.array([*np.sort(values[firsts[(keys != UNKNOWN).all(axis=0)]]), *span.extras], dtype=float))
