"""What is known of a black box's inputs: the columns of a sample, and the levels and ranges that are given by hand."""

import logging
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa

from sqlgen.errors import InputError, listing, option
from sqlgen.files import StrPath
from sqlgen.model.levels import days_of
from sqlgen.recovery.columns import is_identifier, plain_input, require_no_stray_text, typed_column
from sqlgen.reference.rows import ARROW_TYPES, array_of
from sqlgen.spec.values import number
from sqlgen.synthetic.combinations import sequence_of
from sqlgen.tabular import find_columns, read_table
from sqlgen.tabular.conversion import likely_type
from sqlgen.tabular.frames import Frame, as_table, column_names

notes = logging.getLogger("sqlgen")

PROBE_ID = "probe_id"

_LONGEST_LIST = 200


def columns_except(source: Frame | StrPath, exclude: Collection[str]) -> pa.Table:
    """A frame or file, without the columns in `exclude`."""
    frame = read_table(source) if isinstance(source, str | os.PathLike) else source
    names = [str(name) for name in column_names(frame)]
    excluded = find_columns([exclude] if isinstance(exclude, str) else exclude, names, option("exclude")).values()
    return as_table(frame, [name for position, name in enumerate(names) if position not in excluded])


def known_values(sample: pa.Table, inputs: Mapping[str, Any]) -> tuple[dict[str, pa.ChunkedArray], list[str]]:
    """For each input, a column of values to go by; and the inputs whose description takes the sample's place."""
    if PROBE_ID in map(str.casefold, inputs):
        raise InputError(f"{option('inputs')} {PROBE_ID}: that column numbers the probes. Rename the input.")
    columns = {name: sample[name] for name in sample.column_names if name.casefold() != PROBE_ID}
    spellings = {name.casefold(): name for name in columns}
    described = {spellings.get(name.casefold(), name): _described(name, values) for name, values in inputs.items()}
    columns = {name: plain_input(name, column) for name, column in (columns | described).items()}
    if empty := [name for name, column in columns.items() if column.null_count == len(column)]:
        notes.warning(
            f"Left out {listing(empty)}: no values to go by. If it is an input, describe it with {option('inputs')}."
        )
    return {name: column for name, column in columns.items() if name not in empty}, list(described)


def identifiers(columns: Mapping[str, pa.ChunkedArray], described: Collection[str]) -> dict[str, pa.Array]:
    """The values of each column of keys or dates. A short sample may be a list of levels, and has no keys."""
    found = {}
    for name, column in columns.items():
        may_be_keys = name not in described and len(column) > _LONGEST_LIST
        if (may_be_keys or pa.types.is_temporal(column.type)) and is_identifier(typed_column(name, column)):
            require_no_stray_text(name, typed_column(name, column))
            found[name] = column.drop_null().unique()
    if found:
        notes.info(
            f"The probes carry {listing(found)}, but no coefficients are sought: the values are dates, or seldom "
            f"repeat. If it is an input, list its levels with {option('inputs')}."
        )
    return found


def _described(name: str, given: Any) -> pa.ChunkedArray:
    """A column that has the values described. Levels come twice, since only numbers that repeat are taken for codes."""
    place = f"{option('inputs')} {name}"
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    is_pair = isinstance(given, tuple) and len(items) == 2 and not any(isinstance(item, str | bool) for item in items)
    parts = items[0].split(":") if len(items) == 1 and isinstance(items[0], str) else []
    ends = items if is_pair else parts[:2]
    days = [day for end in ends if str(end).count("-") == 2 and (day := days_of(str(end)[:10])) is not None]
    if len(days) == 2:
        first, last = sorted(map(int, days))
        each = sequence_of(items[0], place, "date") if len(parts) == 3 else range(first, last + 1)
        return pa.chunked_array([array_of(list(each), pa.date32())])
    if is_pair or len(parts) == 2:
        return pa.chunked_array([[number(end, place) for end in ends]])
    if len(parts) == 3 and all(parts):
        steps = list(sequence_of(items[0], place))
        items = [int(step) for step in steps] if all(step.is_integer() for step in steps) else steps
    levels = as_table({name: items * 2})[name]
    if items and all(isinstance(item, str) for item in items):
        with suppress(pa.ArrowInvalid):
            return levels.cast(ARROW_TYPES[likely_type(levels.combine_chunks())])
    return levels
