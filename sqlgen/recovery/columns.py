"""A table's columns as recovery reads them: which are inputs, of what kind, and the answers as numbers."""

from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlgen.errors import InputError, listing, option
from sqlgen.model import MISSING, UNSEEN, Input
from sqlgen.model.levels import PYTHON_TYPES
from sqlgen.numerals import NUMERAL
from sqlgen.recovery.precision import roundest
from sqlgen.reference import Floats
from sqlgen.reference.rows import decoded
from sqlgen.synthetic.copula import MAX_CODES, is_numeric, looks_coded
from sqlgen.tabular.conversion import column_type

LABELS_REMEDY = "Send the probability or score behind the label, such as predict_proba(frame)[:, 1]."

_FEWEST_IDENTIFIERS = 50


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without Arrow's special layouts, and with NULL for NaN. Raises ArrowException for what has no plain form."""
    column = decoded(column)
    kind = column.type
    if pa.types.is_decimal(kind):
        return column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_floating(kind):
        column = column.cast(pa.float32()) if kind == pa.float16() else column
        return pc.if_else(pc.is_nan(column), None, column) if pc.any(pc.is_nan(column)).as_py() else column
    if kind == pa.uint64():
        return column.cast(pa.int64())
    is_plain = pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_temporal(kind)
    return column if is_plain else column.cast(pa.string())


def typed_table(table: pa.Table) -> pa.Table:
    return pa.table({name: typed_column(name, table[name]) for name in table.column_names})


def typed_column(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column as numbers, integers, booleans or text."""
    column = plain_input(name, column)
    if is_numeric(column.type):
        return column.cast(pa.int64() if pa.types.is_integer(column.type) else pa.float64())
    return column if column.type == pa.bool_() else column.cast(pa.string())


def plain_input(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        column = _plain(column)
    except pa.ArrowException:
        remedy = f"Convert it, or leave it out with {option('exclude')}"
        raise InputError(f"column {name!r} holds values of type {column.type}. {remedy}.") from None
    if pa.types.is_floating(column.type) and pc.any(pc.is_inf(column)).as_py():
        raise InputError(f"column {name!r} holds an infinite value. Remove those rows.")
    return column


def input_of(name: str, column: pa.ChunkedArray, asked: Input | None = None) -> Input:
    """The input that a column of a `typed_table` stands for. NULL gets a coefficient of its own.

    `asked` has the range and codes of the ordinary probes, if sqlgen chose the rows. Any other code is UNSEEN.
    """
    kind = column_type(column.type)
    present = column.drop_null()
    is_plainly_continuous = is_numeric(column.type) and len(present[:500].unique()) > MAX_CODES
    values = present if is_plainly_continuous else present.unique()
    if asked and asked.range:
        codes = tuple(compress(asked.levels, pc.is_in(pa.array(asked.levels, column.type), values).to_pylist()))
        levels = (*codes, UNSEEN) if 0 < len(codes) < len(values) else codes
    elif kind in ("text", "boolean") or len(values) == 1 or looks_coded(len(values), len(column)):
        levels = tuple(sorted(dict.fromkeys(values.sort().to_pylist()), key=lambda level: level == UNSEEN))
    else:
        levels = ()
    unseen = UNSEEN if asked and UNSEEN in levels else None
    if kind == "text" and column.null_count:
        return Input(name, kind, levels=tuple(dict.fromkeys([*levels, MISSING])), missing=MISSING, unseen=unseen)
    ends = (float(pc.min(values).as_py()), float(pc.max(values).as_py())) if is_numeric(column.type) else None
    usual, missing = asked.range if asked else ends, None
    if column.null_count and levels:
        missing = levels[(len(levels) - 1) // 2]
    elif column.null_count and usual and ends:
        missing = PYTHON_TYPES[kind](roundest(*np.clip(np.quantile(usual, [0.25, 0.75]), *ends).tolist())[0])
    return Input(name, kind, "", levels, usual, missing, unseen, confirmed=ends)


def is_constant(column: pa.ChunkedArray) -> bool:
    return all(pc.count_distinct(part, mode="all").as_py() <= 1 for part in (column[:100], column))


def is_identifier(column: pa.ChunkedArray) -> bool:
    """Whether a column of a `typed_table` holds keys, names or dates, which nobody would fit level by level."""
    if not pa.types.is_string(column.type) or (count := len(values := column.unique())) < _FEWEST_IDENTIFIERS:
        return False
    is_dated = pc.all(pc.match_substring_regex(values, r"^\d{4}-\d\d-\d\d")).as_py()
    return bool(is_dated or count >= 0.9 * len(column))


def require_no_stray_text(name: str, column: pa.ChunkedArray) -> None:
    """One cell such as #REF! makes text of a column of numbers, which would then pass for an identifier."""
    if 0 < len(strays := _not_numbers(column)) <= len(column) / 10:
        raise InputError(
            f"column {name!r} holds numbers, but also {listing(strays.unique().to_pylist(), 4)}. "
            f"Correct those cells, or leave the column out with {option('exclude')} if it is not an input."
        )


def _not_numbers(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    return texts.filter(pc.invert(pc.match_substring_regex(texts, "|".join(NUMERAL.values()))))


def numeric_answers(column: pa.ChunkedArray) -> Floats:
    """The answers as doubles, with NaN where there is none."""
    try:
        column = _plain(column)
    except pa.ArrowException:
        raise InputError(f"the answers are of type {column.type}. Send one plain number for each row.") from None
    if not is_numeric(column.type) and column.null_count < len(column):
        are_labels = len(column.drop_null().unique()) <= len(column) / 2
        remedy = LABELS_REMEDY if are_labels else "Send plain numbers, with no unit or symbol."
        strays = _not_numbers(column) if pa.types.is_string(column.type) else column
        values = (strays if len(strays) else column).drop_null().unique().to_pylist()
        raise InputError(f"the answers are class labels or text, not scores: {listing(values, 4)}. {remedy}")
    answers: Floats = column.cast(pa.float64(), safe=False).to_numpy()
    return np.where(np.isfinite(answers), answers, np.nan)
