"""One chain of posterior draws as named columns of numbers, from a file, a frame or an array."""

import math
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sqlgen.errors import InputError, located, option
from sqlgen.files import is_workbook, read_text
from sqlgen.model.levels import BOOLEANS
from sqlgen.numerals import marks_that_fit
from sqlgen.readers.core.options import ImportOptions
from sqlgen.reference import Floats
from sqlgen.tabular import Grid, grid_of_text, read_grid, read_table
from sqlgen.tabular.frames import as_table

_COMMENT = re.compile(r'(?m)^"?#(?![A-Z][A-Z/]).*')  # but #REF! is a spreadsheet's damaged cell


class Chain(NamedTuple):
    source: str
    names: list[str]
    column: Callable[[int], Floats]  # converts on demand, since most of a Stan file's columns may be dropped


def read_chain(source: Any, options: ImportOptions) -> Chain:
    if isinstance(source, np.ndarray | list | tuple):
        return _array_chain(source, options.names)
    if options.names is not None:
        raise InputError(
            f"{option('names')} is for a bare array. To rename a column, use {option('terms', {'NAME': 'TERM'})}."
        )
    if not isinstance(source, str | os.PathLike):
        return _frame_chain(as_table(source), "model")
    path = os.fspath(source)
    if path.lower().endswith(".parquet"):
        return _frame_chain(read_table(path, sheet=options.sheet), path)
    if options.sheet or is_workbook(path):
        return _grid_chain(read_grid(path, sheet=options.sheet), 0)
    text = read_text(path)
    with located(path):
        skipped = _warm_up_rows(text)
    return _grid_chain(grid_of_text(_COMMENT.sub("", text), path), skipped)


def _array_chain(array: Any, names: Sequence[str] | None) -> Chain:
    try:
        matrix = np.asarray(array, dtype=float)
    except (TypeError, ValueError):
        raise InputError("an array of draws must be rectangular, and hold only numbers.") from None
    if names is None or matrix.ndim not in (2, 3) or matrix.shape[-1] != len(names):
        raise InputError(
            f"the array of draws has shape {matrix.shape}. It needs (draws, terms) or (chains, draws, terms), "
            'and a name for each term, as in names=["Intercept", "age"].'
        )
    return Chain("model", list(names), lambda at: matrix[..., at].ravel())


def _frame_chain(table: pa.Table, source: str) -> Chain:
    def column(at: int) -> Floats:
        try:
            return np.asarray(table[at].cast(pa.float64()).to_numpy(), dtype=float)
        except pa.ArrowException:
            raise InputError(f"{source}: column {table.column_names[at]!r} must hold numbers.") from None

    return Chain(source, table.column_names, column)


def _grid_chain(grid: Grid, skipped: int) -> Chain:
    start = next(
        (at for at, row in enumerate(grid.rows) if at and 2 * len([*filter(marks_that_fit, row)]) >= len(row)), 0
    )
    header = [cell.strip() for cell in grid.rows[start - 1]] if start else []
    if not start or all(map(marks_that_fit, header)):
        raise InputError(f"{grid.source}: draws need a row of column names, then a row of numbers for each draw.")
    rows, lines = grid.rows[start + skipped :], grid.lines[start + skipped :]
    for row, line in zip(rows, lines, strict=True):
        if len(row) != len(header):
            raise InputError(f"{grid.source}, line {line}: it has {len(row)} cells, but the header has {len(header)}.")
    kept = [at for at, name in enumerate(header) if name or (at and any(row[at].strip() for row in rows))]
    if not all(header[at] for at in kept):
        raise InputError(f"{grid.source}: a column has values but no name. Give it one.")

    def column(at: int) -> Floats:
        cells = [row[kept[at]] for row in rows]
        if any(marks_that_fit(cell) == ["."] for cell in cells[:100]):  # so 1.234 is not in doubt, and Arrow will do
            with suppress(pa.ArrowInvalid):
                return np.asarray(pa.array(cells, pa.string()).cast(pa.float64()))
        values = [BOOLEANS.get(cell.lower(), grid.number(cell)) for cell in cells]
        if None in values:
            bad = values.index(None)
            raise InputError(
                f"{grid.source}, line {lines[bad]}: draw {bad + 1} of {header[kept[at]]!r} is {cells[bad][:80]!r}. "
                f"Write a plain number, or leave out the column with {option('drop')} if it is not a coefficient."
            )
        return np.array(values, dtype=float)

    return Chain(grid.source, [header[at] for at in kept], column)


def _warm_up_rows(text: str) -> int:
    """How many rows come before the draws, by the settings in the comments of a Stan file."""
    settings = dict(reversed(re.findall(r"(?m)^\"?#\s*(\w+) *= *(\w+)", text)))
    if settings.get("method", "sample") in ("optimize", "diagnose"):
        raise InputError(f"it comes from Stan's {settings['method']} method, which makes no draws.")
    if settings.get("method") == "variational":
        return 1  # the approximation's mean
    if settings.get("save_warmup", "0").lower() in ("0", "false") or settings.get("algorithm") == "fixed_param":
        return 0
    count, thin = settings.get("num_warmup", settings.get("warmup", "")), settings.get("thin", "1")
    if not re.fullmatch(r"[0-9]{1,9} [1-9][0-9]{0,8}", f"{count} {thin}"):
        raise InputError("it has warm-up draws, and does not say how many. Restore the comments that Stan wrote.")
    return math.ceil(int(count) / int(thin))
