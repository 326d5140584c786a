"""Streaming the cells of a delimited UTF-8 file, all as text."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property, partial
from itertools import chain, islice, repeat
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sqlgen.errors import InputError
from sqlgen.model import ColumnType
from sqlgen.numerals import assumed_mark, marks_that_fit
from sqlgen.tabular.conversion import MISSING_WORDS, Converter, characters, is_among
from sqlgen.tabular.layout import MAX_ROW_BYTES, find_layout, is_comment, lines_of, split_rows
from sqlgen.tabular.names import find_columns


class DelimitedFile:
    def __init__(self, path: Path, wanted: Mapping[str, ColumnType], source: str, decimal: str | None) -> None:
        self._path, self.source, self._decimal = path, source, decimal
        with path.open(encoding="utf_8_sig", newline="") as file:
            self._head = file.read(2**18) + file.readline(MAX_ROW_BYTES)
        if "\0" in self._head:
            raise InputError(f"{source}: this is not text that sqlgen can read. Save it as UTF-8 CSV.")
        self._layout = layout = find_layout(self._head, wanted, source)
        self._ragged: csv.InvalidRow | None = None
        # Arrow reads 32 blocks ahead, so they are small. A wide file joins more, to spread the cost per column.
        self._blocks_per_batch = min(4 + len(layout.names) // 16, 64)
        # A spreadsheet saves the empty columns around a table too.
        self._kept = [i for i, name in enumerate(layout.names) if name.strip() or any(self._sampled(i))]
        self.names = [layout.names[i] for i in self._kept]
        positions = find_columns(wanted, self.names, source)
        self._types = {position: wanted[name] for name, position in positions.items()}
        # A row of bare separators is a record with every value missing, unless records all have a label.
        labels = self._sampled(self._kept[0])
        self._has_labels = len(self.names) > 1 and all(labels) and 0 not in self._types

    def batches(
        self, text: Mapping[int, Collection[str] | None]
    ) -> Iterator[tuple[pa.RecordBatch, dict[int, pa.Array], float]]:
        """Each batch of cells, its `text` columns with missing values as NULL, and the share now read.

        `text` gives those columns' positions, each with its known levels if there are any.
        """
        words = {position: self._missing_words(position, levels) for position, levels in text.items()}
        # Arrow tells a quoted cell from a bare one only by making it NULL, so this takes a second reading.
        doubtful = [self._kept[position] for position in words if words[position]]
        second = self._read(["", *MISSING_WORDS], doubtful) if doubtful else repeat(None)
        first = self._read([""], range(len(self._layout.names)))
        share = MAX_ROW_BYTES * self._blocks_per_batch / self._path.stat().st_size
        quotes_checked = False
        for count, (cells, bare) in enumerate(zip(first, second, strict=False), 1):
            self._refuse_unnamed_values(cells)
            raw = cells.select(self._kept).rename_columns(self.names)
            resolved = {p: self._text(raw[p], words[p], bare, p) for p in text}
            resolved = {p: self._undecorated(column, words[p], text[p]) for p, column in resolved.items()}
            if not quotes_checked and any(b"\n" in characters(column) for column in raw.columns):
                self._refuse_stray_quotes()
                quotes_checked = True
            if self._has_labels and raw[0].null_count:
                filled = pc.coalesce(*raw.columns).is_valid()
                raw, resolved = raw.filter(filled), {p: column.filter(filled) for p, column in resolved.items()}
            yield raw, resolved, min(count * share, 1.0)

    def converter(self, position: int) -> Converter:
        return Converter(self._decimal, lambda cell: self._assume(cell))  # few files need the evidence gathered

    def stored_type(self, position: int) -> None:
        return None

    def _read(self, null_words: list[str], columns: Iterable[int]) -> Iterator[pa.RecordBatch]:
        """At least one batch. Columns are named by their position, since the header's names may repeat."""
        layout = self._layout
        schema = pa.schema([(str(column), pa.string()) for column in columns])
        reading = csv.ReadOptions(
            use_threads=False,
            block_size=MAX_ROW_BYTES,
            skip_rows=layout.header_end,
            column_names=[str(column) for column in range(len(layout.names))],
        )
        parsing = csv.ParseOptions(
            delimiter=layout.separator,
            newlines_in_values=True,
            ignore_empty_lines=len(layout.names) > 1,
            invalid_row_handler=self._judge,
        )
        converting = csv.ConvertOptions(
            column_types=schema,
            include_columns=schema.names,
            null_values=null_words,
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        )
        is_empty = True
        if next(islice(lines_of(self._head), layout.header_end, None), None) is not None:
            try:
                reader = csv.open_csv(pa.OSFile(str(self._path)), reading, parsing, converting)
                while blocks := list(islice(reader, self._blocks_per_batch)):
                    is_empty = False
                    yield pa.concat_batches(blocks)
            except pa.ArrowInvalid as error:
                raise self._explained(error) from None
        if is_empty:
            yield pa.RecordBatch.from_pylist([], schema)

    def _judge(self, row: csv.InvalidRow) -> str:
        """What Arrow should do with a row that is not as wide as the header."""
        if not row.text.strip(f" \t\x1a{self._layout.separator}") or is_comment(row.text):
            return "skip"
        self._ragged = row
        return "error"

    def _explained(self, error: Exception) -> Exception:
        self._refuse_stray_quotes()
        if row := self._ragged:
            return InputError(
                f"{self.source}: the header has {row.expected_columns} cells, but this line has "
                f"{row.actual_columns}: {row.text[:120]!r}. Quote any cell that holds "
                f"{self._layout.separator!r}, add missing cells, or delete the line if it is not data."
            )
        if "straddl" in str(error):
            return InputError(f"{self.source}: a row is over the limit of 1 MB. Use Parquet for such data.")
        return error

    def _sampled(self, column: int) -> list[str]:
        return [row[column].strip() for row in self._layout.sample]

    @cached_property
    def _assume(self) -> Callable[[str], str | None]:
        numbers: set[str] = set()
        others: set[str] = set()
        for position, cells in self._numeric_samples.items():
            if position not in self._types:
                others |= cells
            elif self._types[position] in ("number", "integer"):
                numbers |= cells
        return partial(assumed_mark, separator=self._layout.separator, numbers=numbers, others=others)

    @cached_property
    def _numeric_samples(self) -> dict[int, set[str]]:
        """The first cells of each column that looks numeric, by position."""
        columns = enumerate(set(self._sampled(i)) for i in self._kept)
        numbers = ((position, cells, cells - {"", *MISSING_WORDS}) for position, cells in columns)
        return {position: cells for position, cells, values in numbers if values and all(map(marks_that_fit, values))}

    def _missing_words(self, position: int, levels: Collection[str] | None) -> list[str]:
        """The words that, unquoted, stand for a missing value in a text column."""
        values = set(self._sampled(self._kept[position])) - {"", *MISSING_WORDS}
        # Where text is quoted, as by R, a bare word is never text.
        is_quoted = bool(values) and all(f'"{value}"' in self._head for value in sorted(values)[:5])
        if is_quoted and self._layout.sample and f'"{self.names[position]}"' in self._head:
            return MISSING_WORDS
        if levels is not None:
            return [word for word in MISSING_WORDS if word not in levels]
        return [word for word in MISSING_WORDS if any(word in cells for cells in self._numeric_samples.values())]

    def _text(self, cells: pa.Array, words: list[str], bare: pa.RecordBatch, position: int) -> pa.Array:
        return pc.if_else(is_among(cells, words), bare[str(self._kept[position])], cells) if words else cells

    def _undecorated(self, cells: pa.Array, words: list[str], levels: Collection[str] | None) -> pa.Array:
        """Spaces or quotes that the file puts around every cell say nothing about any one of them."""
        if self._layout.padded:
            trimmed = pc.utf8_trim_whitespace(cells)
            trimmed = pc.if_else(is_among(trimmed, ["", *words]), None, trimmed)
            trimmed = pc.replace_substring_regex(trimmed, '^"(.*)"$', r"\1")
            return pc.if_else(is_among(cells, list(levels or ())), cells, trimmed)
        if self._layout.quotes_all and self._numeric_samples:
            unlisted = [word for word in ["", *MISSING_WORDS] if word not in (levels or MISSING_WORDS)]
            return pc.if_else(is_among(cells, unlisted), None, cells)
        return cells

    def _refuse_unnamed_values(self, cells: pa.RecordBatch) -> None:
        for column in set(range(cells.num_columns)).difference(self._kept):
            if pc.any(pc.match_substring_regex(cells[column], r"\S")).as_py():
                raise InputError(f"{self.source}: column {column + 1} has values but no name. Give it one.")

    def _refuse_stray_quotes(self) -> None:
        """Arrow reads the rows after an unclosed quote as one cell. Python's slower parser can tell."""
        layout = self._layout
        with self._path.open(encoding="utf_8_sig", newline="") as file:
            lines = chain(["\n"] * layout.header_end, islice(file, layout.header_end, None))
            deque(split_rows(lines, layout.separator, strict_for=self.source), maxlen=0)
