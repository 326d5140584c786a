"""What the user's sample and stated levels show of the inputs: their columns, types and levels."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlgen.errors import InputError, did_you_mean, listing, option
from sqlgen.model import ColumnType, Input, Level, Spec, level_of, level_text
from sqlgen.model.levels import PYTHON_TYPES
from sqlgen.readers.core.levels import type_of_labels
from sqlgen.readers.core.options import ImportOptions
from sqlgen.spec.values import unwrapped
from sqlgen.tabular import column_finder, known_levels, read_table
from sqlgen.tabular.conversion import MISSING_WORDS, column_type
from sqlgen.tabular.frames import as_table


@dataclass(frozen=True)
class KnownLevels:
    kind: ColumnType
    values: tuple[Level, ...]
    is_stated: bool = False  # by the user or the name itself, so complete and in the model's order
    has_nulls: bool = False

    @cached_property
    def members(self) -> frozenset[Level]:
        return frozenset(self.values)

    @cached_property
    def has_colons(self) -> bool:
        return any(":" in str(value) for value in self.values)

    def __contains__(self, label: str) -> bool:
        return level_of(label, self.kind) in self.members


class Sample:
    """`with_na` are the columns in which NA is a level, and not a missing value."""

    def __init__(self, options: ImportOptions, with_na: Iterable[str] = ()) -> None:
        self.stated = {name: [level_text(unwrapped(v)) for v in levels] for name, levels in options.levels.items()}
        self.options = options
        self.table = _read_sample(options, {name: ["NA"] for name in with_na})
        self.columns = dict.fromkeys(self.table.column_names if self.table is not None else ())
        self._find = cache(column_finder(self.columns))
        self._levels: dict[str, KnownLevels | None] = {}

    def column(self, name: str) -> str | None:
        """The sample's column for a name, which may differ from it in case, spaces or punctuation."""
        earlier = self.options.columns.get(name)
        return self._find(name) or (self._find(earlier) if earlier else None)

    def rows_for(self, spec: Spec) -> pa.Table:
        """The table, with the spec's levels settling whether a cell such as NA is one."""
        odd = {name: [v for v in levels if v in MISSING_WORDS] for name, levels in known_levels(spec).items()}
        return _read_sample(self.options, {name: levels for name, levels in odd.items() if levels})

    def with_range(self, source: Input, codes: Iterable[float]) -> Input:
        """The range of its values, less any special `codes`, guides made-up rows."""
        column = self.column(source.column)
        if source.range or source.levels or source.type in ("text", "boolean") or not column:
            return source
        if self.kind(column) not in ("number", "integer"):
            return source
        values = self.table[column].cast(pa.float64(), safe=False)
        is_usual = pc.and_not(pc.is_finite(values), pc.is_in(values, pa.array(codes, pa.float64())))
        low, high = pc.min_max(values.filter(is_usual)).as_py().values()
        return replace(source, range=(low, high)) if low is not None and low < high else source

    def described(self, source: Input) -> Input:
        """With its column as the sample spells it. A fit takes a date for a number, but SQL does not."""
        column = self.column(source.column) or source.column
        if self.kind(column) == "date" and source.type in ("number", "integer") and not source.levels:
            source = replace(source, type="date", missing=None if source.missing is None else float(source.missing))
        return source if column == source.column else replace(source, column=column)

    def require(self, name: str) -> str:
        """Its column."""
        if self.table is not None and name not in self.stated and self.column(name) is None:
            raise InputError(
                f"the sample has no column {name!r}.{did_you_mean(name, self.columns)} It has "
                f"{listing(self.columns)}. Add the column to the sample."
            )
        return self.column(name) or name

    def kind(self, name: str) -> ColumnType | None:
        """The type of the sample's column, if it has any value to show one."""
        column = self.column(name)
        if column is None or self.table[column].null_count == len(self.table):
            return None
        return column_type(self.table[column].type)

    def levels(self, name: str) -> KnownLevels | None:
        if name not in self._levels:
            self._levels[name] = self.as_stated(name, self.stated[name]) if name in self.stated else self._sampled(name)
        return self._levels[name]

    def as_stated(self, name: str, labels: list[str]) -> KnownLevels:
        kind = self.kind(name) or type_of_labels(labels)
        values = [level_of(label, kind) for label in labels]
        if None in values or len(set(values)) < len(values):
            raise InputError(f"the levels of {name!r}, {listing(labels)}, must be different values of type {kind}.")
        return KnownLevels(kind, tuple(value for value in values if value is not None), is_stated=True)

    def _sampled(self, name: str) -> KnownLevels | None:
        if (kind := self.kind(name)) is None or kind == "date":
            return None
        cells = self.table[self.column(name)]
        found = [value for value in cells.unique().to_pylist() if value is not None and value == value]
        values = (False, True) if kind == "boolean" else tuple(sorted(map(PYTHON_TYPES[kind], found)))
        return KnownLevels(kind, values, has_nulls=cells.null_count > 0)


def _with_named_columns(data: Any, names: Sequence[str] | None) -> Any:
    """A bare array's columns are x0, x1 and so on, as are the inputs of a model that was fitted on one."""
    if not (isinstance(data, np.ndarray) and data.ndim == 2):
        return data
    if names and len(names) != data.shape[1]:
        raise InputError(f"{option('names')} lists {len(names)} columns, but the array has {data.shape[1]}.")
    return {names[at] if names else f"x{at}": column for at, column in enumerate(data.T)}


def _read_sample(options: ImportOptions, levels: Mapping[str, Sequence[str]]) -> Any:
    data = options.data
    is_file = isinstance(data, str | os.PathLike)
    key = str(sorted(levels.items())) if is_file and data != "-" else None
    if data is not None and key not in options.samples:
        read = partial(read_table, levels=levels, decimal=options.decimal, sheet=options.sample_sheet)
        options.samples[key] = read(data) if is_file else as_table(_with_named_columns(data, options.names))
    return options.samples.get(key)
