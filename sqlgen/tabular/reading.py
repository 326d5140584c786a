"""Reading a data file, whole or in batches, with the columns that a model needs converted strictly."""

import logging
from collections import Counter
from collections.abc import Collection, Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from sqlgen.errors import InputError
from sqlgen.files import StrPath
from sqlgen.model import ColumnType, Spec
from sqlgen.tabular.conversion import AmbiguousCell, BadCell, Converter, as_levels, is_among, likely_type
from sqlgen.tabular.names import find_columns
from sqlgen.tabular.sources import DataFile, open_data

notes = logging.getLogger("sqlgen")

Types = Mapping[str, ColumnType]
Levels = Mapping[str, Collection[str]]


@dataclass(frozen=True)
class Batch:
    raw: pa.Table  # every column as the file has it: text for CSV, under the file's own names
    typed: pa.Table  # the requested columns, under the requested names
    source: str  # the file, as messages name it
    done: float  # the share of the file read so far, for `progress`


def known_levels(model: Spec) -> Levels:
    """The `levels` with which to read a model's input columns."""
    return {
        source.column: [level for level in source.levels if isinstance(level, str)]
        for source in model.inputs.values()
        if source.type == "text" and source.levels
    }


def read_batches(
    path: StrPath,
    types: Types,
    *,
    levels: Levels | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Generator[Batch, None, None]:
    """A CSV, Parquet or Excel file in at least one batch, in constant memory; `-` is standard input.

    `levels` are a model's levels for text columns, which tell the country NA from a missing value.
    `decimal` is "." or ",", for a file that does not show which it uses.
    """
    with open_data(path, types, sheet, decimal) as file:
        positions = find_columns(types, file.names, file.source)
        converters = {name: file.converter(position) for name, position in positions.items()}
        text = {positions[name]: (levels or {}).get(name) for name in types if types[name] == "text"}
        unexplained = {p for p in text if text[p] is None and not file.stored_type(p)}
        rows = 0
        for raw, resolved, done in file.batches(text):
            table = pa.Table.from_batches([raw])
            typed = {}
            for name, position in positions.items():
                with _located(file, position, rows):
                    typed[name] = converters[name].convert(resolved.get(position, raw[position]), types[name])
                if (known := text.get(position)) and not file.stored_type(position):
                    typed[name] = as_levels(typed[name], known)
                if position in unexplained and _noted_na(raw[position], typed[name], file.source, name):
                    unexplained.remove(position)
            yield Batch(table, pa.table(typed) if typed else table.select([]), file.source, done)
            rows += len(raw)


def read_table(
    path: StrPath,
    types: Types | None = None,
    *,
    levels: Levels | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> pa.Table:
    """Every named column of a file, with the options of `read_batches`.

    Columns in `types` are converted strictly, and take the names given there. The type of each other column
    is inferred from all its rows.
    """
    types = types or {}
    with open_data(path, types, sheet, decimal) as file:
        requested = {position: name for name, position in find_columns(types, file.names, file.source).items()}
        names = {p: requested.get(p, name.strip()) for p, name in enumerate(file.names) if name.strip()}
        text = {p: (levels or {}).get(name) for p, name in names.items() if types.get(name, "text") == "text"}
        kinds = {p: types[name] if p in requested else file.stored_type(p) for p, name in names.items()}
        gathered = {p: _Gathered(kind, file.converter(p)) for p, kind in kinds.items()}
        _gather(file, text, gathered)
        # A column that only began as numbers is read again, to be judged as a whole.
        if mixed := {p: _Gathered(kinds[p], None) for p, each in gathered.items() if each.numbers and each.cells}:
            _gather(file, text, mixed)
            gathered |= mixed
        columns = []
        for position, name in names.items():
            each, converter = gathered.pop(position), file.converter(position)
            if each.numbers:
                columns.append(pa.chunked_array(each.numbers))
                continue
            cells, kind = pa.concat_arrays(each.cells), each.kind
            with _located(file, position, 0):
                column = converter.convert(cells, kind) if kind else _inferred(converter, cells, file.source, name)
            if pa.types.is_string(column.type) and not file.stored_type(position) and text[position] is None:
                _noted_na(pa.chunked_array(each.written), column, file.source, name)
            columns.append(column)
    return pa.table(columns, names=_distinct(list(names.values())))


@dataclass
class _Gathered:
    """One column's batches. Numbers are converted as they come, so that a long file is not in memory as text too."""

    kind: ColumnType | None
    converter: Converter | None  # None to keep every cell as it is
    numbers: list[pa.Array] = field(default_factory=list)
    written: list[pa.Array] = field(default_factory=list)
    cells: list[pa.Array] = field(default_factory=list)  # as written, but with NULL for a missing value

    def add(self, written: pa.Array, cells: pa.Array) -> None:
        if self.converter and not self.cells and (self.kind or likely_type(cells)) == "number":
            with suppress(BadCell):
                # A copy, because Parquet's own buffers take twice the memory that they use.
                self.numbers.append(pa.concat_arrays([self.converter.convert(cells, "number")]))
                return
        self.written.append(written)
        self.cells.append(cells)


def _gather(file: DataFile, text: Mapping[int, Collection[str] | None], columns: Mapping[int, _Gathered]) -> None:
    for raw, resolved, _ in file.batches(text):
        for position, column in columns.items():
            column.add(raw[position], resolved.get(position, raw[position]))


def _inferred(converter: Converter, cells: pa.Array, source: str, name: str) -> pa.Array:
    try:
        return converter.convert(cells, likely_type(cells))
    except BadCell as error:
        if isinstance(error, AmbiguousCell):
            notes.warning("%s: column %r is read as text, because %s", source, name, error)
        return cells


def _noted_na(written: pa.Array | pa.ChunkedArray, column: pa.Array, source: str, name: str) -> bool:
    """With no levels to go by, the reading of NA in a text column rests on the rest of the file."""
    if not pc.any(is_among(written, ["NA"])).as_py():
        return False
    if is_among(column, ["NA"]).true_count:
        notes.info("%s: NA in column %r is read as text. Leave a cell empty if it is missing.", source, name)
    else:
        notes.info('%s: NA in column %r is read as missing. Quote it, "NA", if it is text.', source, name)
    return True


@contextmanager
def _located(file: DataFile, position: int, rows_before: int) -> Iterator[None]:
    try:
        yield
    except BadCell as error:
        row = rows_before + error.index + 1
        raise InputError(f"{file.source}, data row {row}, column {file.names[position]!r}: {error}") from None


def _distinct(names: list[str]) -> list[str]:
    """Repeats of `x` become `x (2)`, `x (3)` and so on."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return distinct
