"""Parquet, whose columns carry their own types and NULLs."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import pyarrow as pa

from sqlgen.model import ColumnType
from sqlgen.tabular.conversion import Converter, column_type

BATCH_CELLS = 2**20


class ParquetFile:
    def __init__(self, path: Path, source: str, decimal: str | None) -> None:
        import pyarrow.parquet as pq

        self._file = pq.ParquetFile(pa.OSFile(str(path)), pre_buffer=False, buffer_size=2**16)
        self.source, self._decimal = source, decimal
        self.names: list[str] = self._file.schema_arrow.names

    def batches(
        self, text: Mapping[int, Collection[str] | None]
    ) -> Iterator[tuple[pa.RecordBatch, dict[int, pa.Array], float]]:
        total, done = self._file.metadata.num_rows, 0
        if total == 0:
            yield pa.RecordBatch.from_pylist([], self._file.schema_arrow), {}, 1.0
        for batch in self._file.iter_batches(min(2**17, BATCH_CELLS // len(self.names) + 1)):
            done += len(batch)
            yield batch, {}, done / total

    def converter(self, position: int) -> Converter:
        return Converter(self._decimal if self.stored_type(position) == "text" else ".")

    def stored_type(self, position: int) -> ColumnType:
        return column_type(self._file.schema_arrow.field(position).type)
