"""The baseline row: where each contribution is measured from, and how reasons are ranked."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sqlgen.errors import InputError, did_you_mean, listing, option
from sqlgen.model import Basis, Input, Level, Model, Term, input_names
from sqlgen.model.parts import parts_of
from sqlgen.model.uses import require_level
from sqlgen.reference.design import term_values
from sqlgen.reference.rows import Rows, column_of
from sqlgen.spec import values as spec_values

#: Far above any engine's rounding, and far below any difference that means something.
HEAD_START = 2.0**-40
_SMALLEST_SIZE = 1e-100


@dataclass(frozen=True)
class Origin:
    """One part of the linear predictor, and its value at the baseline.

    Reasons are ranked by `weight * |contribution| + bonus`. Both give each part a slight head start on the next,
    so contributions that differ only by rounding come out in the spec's order on every engine.
    """

    label: str
    term: Term
    value: float
    weight: float
    bonus: float


@dataclass(frozen=True)
class Baseline:
    origins: list[Origin]
    total: float  # the linear predictor at the baseline
    size: float  # the summed magnitudes of what makes up `total`


def baseline_of(model: Model, stated: Mapping[str, Level] | None) -> Baseline:
    """A part that reads none of the `stated` inputs is measured from 0."""
    row = typed_row(model, stated)
    rows = row_of([model.inputs[name] for name in row], [[value] for value in row.values()])
    parts = parts_of(model)
    values = [_value_at(label, term, rows) for label, term in parts.items()]
    # A curve is itself a sum, which may cancel.
    curves = [term for term in parts.values() if row and any(isinstance(axis, Basis) for axis in term.axes)]
    size = sum(map(abs, values)) + sum(max(map(abs, term.coefficients.values())) for term in curves)
    leads = [HEAD_START * later for later in reversed(range(len(parts)))]
    origins = [
        Origin(label, term, value, 1 + lead, lead * max(size, _SMALLEST_SIZE))
        for (label, term), value, lead in zip(parts.items(), values, leads, strict=True)
    ]
    return Baseline(origins, math.fsum([model.predictor.intercept or 0.0, *values]), size)


def row_of(sources: Sequence[Input], values: Sequence[Sequence[Level | None]]) -> Rows:
    """Rows of only these inputs."""
    columns = {source.column: column_of(source, cells) for source, cells in zip(sources, values, strict=True)}
    return Rows({source.name: source for source in sources}, columns)


def typed_row(model: Model, stated: Mapping[str, Level] | None) -> dict[str, Level]:
    row: dict[str, Level] = {}
    for label, value in () if stated is None else stated.items():
        key = str(label)
        place = option("baseline", {key: spec_values.unwrapped(value)})
        sources = [source for source in model.inputs.values() if key in (source.name, source.column)]
        sources = sources or [source for source in model.inputs.values() if key.casefold() == source.name.casefold()]
        if not sources and isinstance(stated, Mapping):  # a Series is a row of the data, with its other columns
            hint = did_you_mean(key, model.inputs)
            raise InputError(f"{place}: the model has no such input.{hint} It has {listing(model.inputs)}.")
        if any(source.name in row for source in sources):
            raise InputError(f"{place}: that input is given twice. Keep one.")
        row |= {source.name: _typed_value(source, value, place) for source in sources}
    return row


def _typed_value(source: Input, given: Level, place: str) -> Level:
    # The mean of whole numbers need not be one.
    read_as = replace(source, type="number", missing=None) if source.type == "integer" and not source.levels else source
    value = spec_values.level(given, read_as.type, place)
    if not read_as.is_value(value):
        raise InputError(f"{place}: {given!r} is not of type {source.type}. Give one value that the column can hold.")
    if source.levels:
        require_level(source, value, place)
    return value


def _value_at(label: str, term: Term, rows: Rows) -> float:
    names = input_names(*term.factors)
    unstated = [name for name in names if name not in rows.inputs]
    if unstated == names:
        return 0.0
    if unstated:
        raise InputError(
            f"{option('baseline')}: {label} also reads {listing(unstated)}. "
            f"Add {option('baseline', {unstated[0]: 'VALUE'})}."
        )
    value = float(term_values(term, rows)[0])
    if not math.isfinite(value):
        raise InputError(
            f"{option('baseline')}: {label} has no value there. Choose {listing(names)} within its domain."
        )
    return value
