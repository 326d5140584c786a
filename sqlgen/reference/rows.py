"""A frame's rows as a model sees them: numbers with NaN for NULL, and levels as positions."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sqlgen.errors import InputError
from sqlgen.model import Factor, Input, Level
from sqlgen.model.levels import plain_meanings
from sqlgen.tabular.frames import Frame, as_table, row_count

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]
Mask = NDArray[np.bool_]
#: Arrays by name. NULL is NaN among numbers, and None among labels.
Scores = dict[str, NDArray[Any]]

UNKNOWN = -1
ARROW_TYPES = {
    "number": pa.float64(),
    "integer": pa.int64(),
    "boolean": pa.bool_(),
    "text": pa.string(),
    "date": pa.date32(),
}


class Rows:
    """The columns of `frame` that the inputs read, with their `missing` and `unseen` policies applied."""

    def __init__(self, inputs: Mapping[str, Input], frame: Frame) -> None:
        self.inputs = inputs
        self.table = as_table(frame, [source.column for source in inputs.values()])
        self.count: int = len(self.table) if inputs else row_count(frame)
        self.evaluated: dict[Factor, Floats | Positions] = {}  # factors recur in interactions
        self.scales: dict[str, Floats] = {}  # by input, for those that read a value with rounding error

    @cached_property
    def _shown(self) -> "Rows | None":
        columns = dict(zip(self.table.column_names, self.table.columns, strict=True))
        narrow = {name: _through_text(column) for name, column in columns.items() if column.type == pa.float32()}
        if not narrow:
            return None
        rows = Rows(self.inputs, columns | narrow)
        rows.scales = self.scales
        return rows

    @property
    def as_shown(self) -> "Rows":
        """The rows as a band, test or level reads them: a `real` that shows 0.6 is 0.6, and not 0.60000002."""
        return self._shown or self

    def column(self, name: str) -> pa.ChunkedArray:
        """The raw column, in the input's type."""
        source = self.inputs[name]
        return _typed(self.table[source.column], source)

    def is_missing(self, name: str) -> Mask:
        column = self.table[self.inputs[name].column]
        return np.asarray(pc.is_null(column, nan_is_null=True))

    def is_invalid(self, name: str, codes: Sequence[float]) -> Mask:
        """Outside the input's `valid` range, and none of the special `codes`."""
        low, high = self.inputs[name].valid or (-np.inf, np.inf)
        values = self.as_shown._raw_numbers(name)
        return ((values < low) | (values > high)) & ~np.isin(values, codes)

    def texts(self, name: str) -> pa.ChunkedArray:
        """The raw column, for a message."""
        return decoded(self.table[self.inputs[name].column]).cast(pa.string())

    def _raw_numbers(self, name: str) -> Floats:
        source = self.inputs[name]
        raw = self.table[source.column]
        if source.type == "number" and raw.type == pa.float64() and not source.levels:
            return np.asarray(raw.to_numpy())
        column = raw if source.type == "integer" and pa.types.is_floating(raw.type) else self.column(name)
        column = column.cast(pa.int32()) if source.type == "date" else column
        return np.asarray(column.cast(pa.float64(), safe=False).to_numpy())

    def numbers(self, name: str) -> Floats:
        source, values = self.inputs[name], self._raw_numbers(name)
        if np.isfinite(values).all():
            return values
        if isinstance(source.missing, float | int):  # a level such as (missing) is no number
            values = np.where(np.isnan(values), source.missing, values)
        return np.where(np.isinf(values), np.nan, values)

    def positions(self, name: str, levels: Sequence[Level]) -> Positions:
        """Where in `levels` each raw value is, or UNKNOWN."""
        source = self.inputs[name]
        raw = self.table[source.column]
        if pa.types.is_dictionary(raw.type) and raw.num_chunks == 1:
            coded = raw.chunk(0)
            found = _index_in(coded.dictionary, source, levels).take(coded.indices)
        else:
            found = _index_in(decoded(raw), source, levels)
        return np.asarray(found.fill_null(UNKNOWN), dtype=np.intp)

    def levels(self, name: str) -> Positions:
        """Where in the input's levels each row is, after the policies, or UNKNOWN."""
        source = self.inputs[name]
        positions = self.positions(name, source.data_levels)
        if len(source.data_levels) < len(source.levels):
            positions = np.array([*(source.positions[level] for level in source.data_levels), UNKNOWN])[positions]
        if source.missing is None and source.unseen is None:
            return positions
        missing, unseen = (UNKNOWN if v is None else source.positions[v] for v in (source.missing, source.unseen))
        return np.where(positions == UNKNOWN, np.where(self.is_missing(name), missing, unseen), positions)


def column_of(source: Input, values: Sequence[Level | None]) -> pa.Array:
    """Values that a spec holds, as the input's column would."""
    if source.type == "date":
        return pa.array([None if value is None else int(value) for value in values], pa.date32())
    return pa.array(values, pa.float64() if float in map(type, values) else ARROW_TYPES[source.type])


def array_of(values: Sequence[Level | None] | Floats, kind: pa.DataType) -> pa.Array:
    """In exactly this type. A date is given as its number of days, and NaN is NULL."""
    array = pa.array(values, from_pandas=True)
    return (array.cast(pa.int32()) if pa.types.is_date(kind) else array).cast(kind, safe=False)


def values_of(column: pa.ChunkedArray) -> list[Level | None]:
    """As a spec holds them, with a date as its number of days."""
    return list((column.cast(pa.int32()).cast(pa.float64()) if pa.types.is_date(column.type) else column).to_pylist())


def _index_in(column: pa.ChunkedArray, source: Input, levels: Sequence[Level]) -> pa.ChunkedArray:
    kind = column.type
    column = _through_text(column) if kind == pa.float32() else column
    is_number = pa.types.is_floating(kind) or pa.types.is_decimal(kind) or pa.types.is_integer(kind)
    if source.type == "integer" and pa.types.is_floating(kind):  # 1.5 is simply no level
        return pc.index_in(pc.add(column.cast(pa.float64()), 0.0), pa.array(map(float, levels), pa.float64()))
    if source.type != "text" or not (is_number or pa.types.is_boolean(kind)):
        return pc.index_in(_typed(column, source), pa.array(levels, ARROW_TYPES[source.type]))
    meanings = plain_meanings(source.data_levels or levels, "number" if is_number else "boolean")
    if not meanings and not pa.types.is_integer(kind):
        _typed(column, source)  # refuses it, unless it is all NULL
    values = pc.add(_through_text(column), 0.0) if is_number else column
    options = pa.array([meanings.get(level) for level in levels], values.type)
    found = pc.index_in(values, options, skip_nulls=True)
    if pa.types.is_integer(kind):  # its own text is exact, however long
        return pc.coalesce(pc.index_in(column.cast(pa.string()), pa.array(levels, pa.string())), found)
    return found


def _through_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Doubles by way of each value's shortest text, which rounds a decimal or a `real` correctly."""
    is_wide = column.type == pa.float64() or pa.types.is_integer(column.type)
    return (column if is_wide else column.cast(pa.string())).cast(pa.float64(), safe=False)


def decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of categories as the values that it stands for."""
    if not pa.types.is_dictionary(column.type):
        return column
    column = column.cast(pa.dictionary(pa.int32(), pa.string())) if _is_text(column.type.value_type) else column
    return column.cast(column.type.value_type)


def _is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def _typed(column: pa.ChunkedArray, source: Input) -> pa.ChunkedArray:
    """Convert as the SQL does, and refuse where engines would disagree."""
    wanted = ARROW_TYPES[source.type]
    column = decoded(column)
    kind = column.type
    if pa.types.is_floating(kind):
        column = column.cast(pa.float64())
        if source.type != "number":
            column = pc.if_else(pc.is_nan(column), None, column)
        elif source.levels:
            column = pc.add(column, 0.0)  # -0.0 is the level 0.0
    if kind == wanted or column.null_count == len(column):
        return column if kind == wanted else pa.chunked_array([pa.nulls(len(column), wanted)])
    if source.type == "text":
        if not (_is_text(kind) or pa.types.is_integer(kind) or pa.types.is_date(kind)):
            _refuse(column, source, "Set the input's `type` to number, integer or boolean, or make the column text.")
        return column.cast(wanted)
    if source.type == "date" and not (pa.types.is_date(kind) or pa.types.is_timestamp(kind) or _is_text(kind)):
        _refuse(column, source, "Convert the column to dates, or remove the input's `type`.")
    return _cast(column, source) if source.type == "date" else _numeric(column, source)


def _numeric(column: pa.ChunkedArray, source: Input) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_decimal(kind):
        column = _through_text(column)
    elif not (_is_text(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)):
        _refuse(column, source, "Convert the column first, or give an input that is a date `type: date`.")
    if source.type == "boolean" and not _is_text(kind):
        other = pc.and_(pc.not_equal(column, 0), pc.not_equal(column, 1))
        if pc.any(other).as_py():
            _refuse(column.filter(other), source, "Use true and false, or 1 and 0.")
    return _cast(column, source)


def _cast(column: pa.ChunkedArray, source: Input) -> pa.ChunkedArray:
    try:
        return column.cast(ARROW_TYPES[source.type], safe=source.type != "number")
    except pa.ArrowInvalid as error:
        raise InputError(
            f"column {source.column!r} must be of type {source.type}: {error}. Correct the data, or the spec."
        ) from None


def _refuse(column: pa.ChunkedArray, source: Input, remedy: str) -> NoReturn:
    example = column.drop_null()[0].as_py()
    raise InputError(f"column {source.column!r} must be of type {source.type}, but holds {example!r}. {remedy}")
