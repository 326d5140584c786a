"""Small hand-made tables, such as coefficients, as cells of text. The caller finds the header."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sqlgen.errors import InputError, did_you_mean, listing, option
from sqlgen.files import StrPath, is_workbook, read_text
from sqlgen.numerals import assumed_mark, read_number, two_readings
from sqlgen.tabular.layout import find_separator, is_padded, lines_of, split_rows

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook


class StoredNumber(str):
    """A workbook's cell that holds a number, and not text that looks like one."""


class StoredTruth(str):
    """A workbook's cell that holds TRUE or FALSE."""


@dataclass(frozen=True)
class Grid:
    source: str
    rows: list[list[str]]  # without empty rows; titles and comments stay
    lines: list[int]  # where each row starts in the source, from 1
    separator: str = ","

    def number(self, cell: str) -> float | None:
        """The cell's value, or None if it is not a number. Other cells settle what 1,234 means."""
        if isinstance(cell, StoredNumber):
            return float(cell)
        with_point, with_comma = read_number(cell, "."), read_number(cell, ",")
        if with_point is None or with_comma is None or with_point == with_comma:
            return with_comma if with_point is None else with_point
        line, column = self._places.get(cell.strip(), (None, None))
        if (key := (column, "." in cell)) not in self._marks:
            own = [row[column] for row in self.rows if column is not None and column < len(row)]
            self._marks[key] = assumed_mark(cell, self.separator, own, self._places)
        if mark := self._marks[key]:
            return read_number(cell, mark)
        raise InputError(f"{self.source}{f', line {line}' if line else ''}: {two_readings(cell)}.")

    @cached_property
    def _places(self) -> dict[str, tuple[int, int]]:
        """The line and column of each cell. Values stand to the right of labels, so the rightmost counts."""
        cells = (
            (at, line, cell) for line, row in zip(self.lines, self.rows, strict=True) for at, cell in enumerate(row)
        )
        return {cell.strip(): (line, at) for at, line, cell in sorted(cells)}

    @cached_property
    def _marks(self) -> dict[tuple[int | None, bool], str | None]:
        return {}


def read_grid(path: StrPath, *, sheet: str | None = None) -> Grid:
    """The cells of a delimited text file or of one sheet of a workbook; `-` is standard input."""
    source = os.fspath(path)
    if not is_workbook(path):
        refuse_sheet(sheet, source)
        return grid_of_text(read_text(path), source)
    return _grid(read_sheet(path, sheet, source), source)


def read_grids(path: StrPath) -> dict[str, Grid]:
    """Each sheet of a workbook that holds anything, by name."""
    shows_merges, grids = Path(path).suffix.lower() != ".ods", {}
    with _opened(path, os.fspath(path)) as workbook:
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=shows_merges)
            grids[name] = _grid(_unmerged(sheet) if shows_merges else _rows(sheet), f"{path}, sheet {name!r}")
    return {name: grid for name, grid in grids.items() if grid.rows}


def _grid(rows: Iterable[list[str]], source: str) -> Grid:
    filled = {line: row for line, row in enumerate(rows, 1) if "".join(row).strip()}
    return Grid(source, list(filled.values()), list(filled))


def grid_of_text(text: str, source: str) -> Grid:
    separator = find_separator(text)
    padded = is_padded(text, separator)
    rows = list(split_rows(lines_of(text), separator, padded=padded, strict_for=source))
    return Grid(source, [row.cells for row in rows], [row.line for row in rows], separator)


def refuse_sheet(sheet: str | None, source: str) -> None:
    if sheet is not None:
        raise InputError(f"{source}: only a workbook has sheets. Leave out {option('sheet')}.")


def read_sheet(path: StrPath, sheet: str | None, source: str) -> Iterable[list[str]]:
    """Every row of a workbook's sheet. Without a name, it is the only sheet that holds anything."""
    with _opened(path, source) as workbook:
        names = workbook.sheet_names
        if sheet is not None and sheet not in names:
            hint = did_you_mean(sheet, names)
            raise InputError(f"{source}: there is no sheet {sheet!r}.{hint} It has {listing(names, 40)}.")
        loaded = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in ([sheet] if sheet else names))
        used = [each for each in loaded if each.height]
        if len(used) > 1:
            found = listing((each.name for each in used), 40)
            raise InputError(f"{source}: it has sheets {found}. Choose one with {option('sheet')}.")
        return _rows(used[0]) if used else []


@contextmanager
def _opened(path: StrPath, source: str) -> Iterator["CalamineWorkbook"]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with Path(path).open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            yield workbook
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}. Check the path.") from None
    except CalamineError as error:
        raise InputError(f"{source}: cannot read this as a workbook ({error}). Save it as CSV.") from None


def _rows(sheet: "CalamineSheet") -> Iterable[list[str]]:
    return (list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True))


def _unmerged(sheet: "CalamineSheet") -> list[list[str]]:
    """A merged number serves each of its cells that lies in a table, with something to its left and above it."""
    rows = list(_rows(sheet))
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        for line in range(max(top, 1), min(bottom + 1, len(rows))):
            for at in range(left, min(right + 1, len(rows[line]))):
                if isinstance(rows[top][left], StoredNumber) and any(rows[line][:left]) and rows[line - 1][at]:
                    rows[line][at] = rows[top][left]
    return rows


def _cell_text(value: object) -> str:
    if isinstance(value, bool):
        return StoredTruth(str(value).upper())
    if isinstance(value, float | int):  # a workbook holds every number as a double, and the level 6 is not "6.0"
        return StoredNumber(repr(value).removesuffix(".0"))
    return str(getattr(value, "value", value))  # a failed formula shows its error, such as #REF!, and is not empty
