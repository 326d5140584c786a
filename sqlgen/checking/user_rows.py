"""A user's rows, batch by batch, with each column in the type in which it is stored."""

import os
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass

import pyarrow as pa

from sqlgen.batching import batches
from sqlgen.model import ColumnType, Spec
from sqlgen.tabular import Batch, find_columns, known_levels, prefetched, progress, read_batches
from sqlgen.tabular.conversion import column_type, likely_type
from sqlgen.tabular.frames import Frame, as_table

#: Each batch costs the engine one planning of the SQL, so batches are as large as flat memory allows.
_BATCH_BYTES = 32 * 2**20
_BATCH_ROWS = 2**18

#: Tables of rows, each with the share of the whole that is done after it.
Batches = Generator[tuple[pa.Table, float], None, None]


@dataclass(frozen=True)
class UserRows:
    data: Frame  # or a file's path
    decimal: str | None = None
    sheet: str | None = None

    @property
    def path(self) -> str | None:
        return os.fspath(self.data) if isinstance(self.data, str | os.PathLike) else None

    def batches(self, spec: Spec, others: Mapping[str, ColumnType] | None = None, size: int | None = None) -> Batches:
        """The spec's columns and the `others`, in at least one batch. A file's may run past `size` rows."""
        types, size = {**(others or {}), **spec.column_types}, size or _BATCH_ROWS
        if self.path is None:
            table = as_table(self.data, types or None)
            parts = batches(table, size) or [table]
            yield from ((part, number / len(parts)) for number, part in enumerate(parts, 1))
            return
        held: list[pa.Table] = []
        reading = read_batches(self.path, types, levels=known_levels(spec), decimal=self.decimal, sheet=self.sheet)
        with closing(reading):
            for batch in reading:
                held.append(_as_stored(batch) if types else batch.raw.select([0]))
                if sum(table.nbytes for table in held) >= _BATCH_BYTES or sum(map(len, held)) >= size:
                    yield pa.concat_tables(held), batch.done
                    held = []
        if held:
            yield pa.concat_tables(held), 1.0

    def first(self, spec: Spec, count: int) -> pa.Table:
        with closing(self.batches(spec, size=count)) as reading:
            return next(reading)[0].slice(0, count)

    def kind_of(self, column: str) -> ColumnType:
        """An empty column counts as numbers, and so does one on standard input, which cannot be read twice."""
        if self.path == "-":
            return "number"
        if self.path is None:
            cells = as_table(self.data, [column])[0]
            kind = column_type(cells.type)
        else:
            with closing(read_batches(self.path, {column: "text"}, sheet=self.sheet)) as reading:
                cells = next(reading).typed[column].combine_chunks().cast(pa.string())
            kind = likely_type(cells)
        return "number" if kind == "integer" or cells.null_count == len(cells) else kind


@contextmanager
def in_turn(source: Batches, doing: str) -> Iterator[Iterator[pa.Table]]:
    """Each table, while the next is read and a progress bar says what is being done."""
    with closing(source), closing(prefetched(source)) as coming, progress(doing) as show_progress:

        def tables() -> Iterator[pa.Table]:
            for table, done in coming:
                yield table
                show_progress(done)

        yield tables()


def _as_stored(batch: Batch) -> pa.Table:
    """Parquet's numbers, booleans and dates as they are. Text takes the type that the spec gives it."""
    columns = {}
    for name, position in find_columns(batch.typed.column_names, batch.raw.column_names, batch.source).items():
        kind = batch.raw[position].type
        is_typed = pa.types.is_primitive(kind) or pa.types.is_decimal(kind)
        columns[name] = batch.raw[position] if is_typed and not pa.types.is_null(kind) else batch.typed[name]
    return pa.table(columns)
