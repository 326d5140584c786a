"""Finding a coefficient table among a grid's titles and footnotes, and giving it a row for each term."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from sqlgen.errors import InputError, option
from sqlgen.numerals import marks_that_fit
from sqlgen.readers.coefficients.estimates import is_intercept
from sqlgen.readers.coefficients.headings import BASE_RATE, FOOTNOTE, find, is_heading, word
from sqlgen.tabular import Grid
from sqlgen.tabular.conversion import MISSING_WORDS
from sqlgen.tabular.layout import is_comment

notes = logging.getLogger("sqlgen")

NO_VALUE = frozenset(map(str.lower, [*MISSING_WORDS, "aliased"]))
NO_LEVEL = NO_VALUE | {"-", "–", "—", "numeric", "continuous", "linear", "per unit", "slope"}


class Columns(NamedTuple):
    """The positions of those that the model is read from."""

    term: int
    value: int
    level: int | None
    outcome: int | None


@dataclass
class Table:
    """A table in the long form, every row as wide as the header."""

    grid: Grid
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    #: What is written around it: titles, comments and footnotes.
    remarks: Sequence[str] = ()

    @cached_property
    def words(self) -> list[str]:
        return list(map(word, self.header))

    def numbers(self, choices: str) -> list[float | None] | None:
        found = find(self.words, choices)
        return [self.grid.number(row[found[0]]) for row in self.rows] if found else None

    def names(self, term: int, level: int | None) -> list[str]:
        """Each row's input. A table with levels may name it once, beside the first, or vary its letter case."""
        names: list[str] = []
        spellings: dict[str, str] = {}
        for row, line in zip(self.rows, self.lines, strict=False):
            if not row[term].strip() and not (level is not None and names):
                raise InputError(f"{self.grid.source}, line {line}: the term has no name. Give it one.")
            name = row[term].strip() or names[-1]
            if level is not None and row[level].strip():
                name = spellings.setdefault(unicodedata.normalize("NFC", name).casefold(), name)
            names.append(name)
        return names

    def without(self, names: Sequence[str]) -> "Table":
        kept = [at for at, heading in enumerate(self.words) if heading not in map(word, names)]
        if len(kept) == len(self.header):
            return self
        header, *rows = ([row[at] for at in kept] for row in [self.header, *self.rows])
        return replace(self, header=header, rows=rows)

    def is_caption(self, at: int, columns: Columns) -> bool:
        """An input's name on a row of its own, above its levels."""
        if columns.level is None or at + 1 == len(self.rows):
            return False
        return not self.rows[at + 1][columns.term].strip() and len(filled(self.rows[at])) == 1

    def is_numeric(self, column: int) -> bool:
        """Some rows from all over a long table show this as well as all do."""
        cells = filled([row[column] for row in self.rows])
        cells = cells[:: 1 + len(cells) // 1000]
        return 2 * sum(map(is_value, cells)) >= len(cells) > 0


def is_value(cell: str) -> bool:
    return bool(marks_that_fit(cell)) or cell.strip().lower() in NO_VALUE


def filled(row: Sequence[str]) -> list[str]:
    return [cell for cell in row if cell.strip()]


def long_form(grid: Grid) -> Table:
    kept = [at for at, row in enumerate(grid.rows) if not _is_remark(row) and "".join(row).strip("-+:=| ")]
    rows, lines = [grid.rows[at] for at in kept], [grid.lines[at] for at in kept]
    start = _first_data_row(rows)
    if start is None:
        raise InputError(
            f"{grid.source}: found no coefficients in it. A table has a row for each term, with its name and its "
            "coefficient, under a header such as term,estimate."
        )
    while start and _lacks_its_value(rows, start - 1):
        start -= 1
    has_header = start > 0 and _is_header(rows[start - 1], rows[start])
    header = rows[start - 1] if has_header else [""] * len(rows[start])
    for line, row in zip(lines, rows[: start - has_header], strict=False):
        _refuse_base_in_title(row, f"{grid.source}, line {line}")
    header_line = lines[start - has_header]
    body = [at for at in range(start, len(rows)) if rows[at] != header]  # stacked tables repeat their header
    rows, lines = [rows[at] for at in body], [lines[at] for at in body]
    # R's write.table gives the row names no heading. Unquoted decimal commas also add a cell, but after a term's.
    is_one_short = all(len(row) == len(header) + 1 and row[-1].strip() for row in rows)
    if is_one_short and header[0].strip() and (grid.separator != "," or word(header[0]) in ("x", "estimate")):
        header = ["", *header]
    while len(rows) > 1 and len(filled(rows[-1])) == 1 and FOOTNOTE.match(filled(rows[-1])[0]):
        notes.info("%s, line %d is read as a footnote: %s", grid.source, lines[len(rows) - 1], filled(rows.pop())[0])
    padded = [_padded(row, header, grid, line) for row, line in zip(rows, lines, strict=False)]
    inside = {*lines[: len(rows)], header_line}
    remarks = [" ".join(row) for row, at in zip(grid.rows, grid.lines, strict=True) if at not in inside]
    table = Table(grid, header, padded, lines, remarks)
    return _transposed(table) if _is_wide(table) else table


def _is_remark(row: Sequence[str]) -> bool:
    """With a number beside it, `# of claims` is a term."""
    return is_comment(row[0]) and not any(map(is_value, row[1:]))


def _refuse_base_in_title(row: Sequence[str], place: str) -> None:
    """Skipping `Base rate: 120` as a title would leave every score 120 times too small."""
    parts = filled([part.strip() for cell in row for part in re.split("[:=]", cell)])
    for part in parts if len(parts) > 1 else ():
        if (is_intercept(part) or BASE_RATE.fullmatch(part)) and re.search("[0-9]", "".join(parts)):
            raise InputError(f"{place}: {part!r} is above the table. Make it a row of it.")


def _first_data_row(rows: Sequence[Sequence[str]]) -> int | None:
    """The row under the usual headings or, failing those, the first with a number in it."""
    for at, row in enumerate(rows[:50]):
        cells = filled(row)
        if len(cells) > 1 and (word(cells[0]) in ("term", "variable") or sum(map(is_heading, cells)) > 1):
            return at + 1 if at + 1 < len(rows) else None
    for at, row in enumerate(rows):
        is_unnamed_series = [cell.strip() for cell in row] == ["", "0"]  # the header that pandas gives one
        if any(map(is_value, row)) and not is_unnamed_series and (len(filled(row)) > 1 or at):
            return at
    return None


def _lacks_its_value(rows: Sequence[Sequence[str]], at: int) -> bool:
    """Whether a name alone, above the first number, is a term and not a title: it has a header above, or is a word."""
    row, below, above = rows[at], rows[at + 1], rows[at - 1] if at else []
    if len(row) != len(below) or filled(row) != [row[0]] or is_heading(row[0]):
        return False
    return len(filled(above)) > 1 or (len(row) == 2 and len(row[0].split()) == 1 and is_value(below[1]))


def _is_header(row: Sequence[str], below: Sequence[str]) -> bool:
    """Otherwise it is a title, above a table that has no header."""
    return len(filled(row)) > 1 or not row[0].strip() or len(row) == len(below) or word(row[0]) in ("x", "estimate")


def _padded(row: list[str], header: list[str], grid: Grid, line: int) -> list[str]:
    if len(row) == len(header):
        return row
    if filled(row[len(header) :]):
        raise InputError(
            f"{grid.source}, line {line}: it has {len(row)} cells, but the header has {len(header)}. "
            f"Put double quotes around any name or number that holds {grid.separator!r}."
        )
    return (row + [""] * len(header))[: len(header)]


def _is_wide(table: Table) -> bool:
    """The terms are in the header if it has the intercept, or if no column could hold them."""
    cells = (cell for row in table.rows for cell in filled(row))
    return any(map(is_intercept, table.header)) or all(map(is_value, cells))


def _transposed(table: Table) -> Table:
    """Each row of a wide table is a model, and may start with a label."""
    columns = [column for column in zip(table.header, *table.rows, strict=True) if filled(column)]
    has_labels = not columns[0][0].strip() or not any(map(is_value, columns[0][1:]))
    labels = list(columns.pop(0)[1:]) if has_labels and len(columns) > 1 else []
    if len(table.rows) > 1 and all(map(is_value, labels)):
        raise InputError(
            f"{table.grid.source}: it has {len(table.rows):,} rows of numbers and no column of terms. "
            f"If each row is a posterior draw, give {option('draws', True)}. Otherwise keep one."
        )
    header = ["term", *(labels if len(table.rows) > 1 else ["value"])]
    return Table(table.grid, header, list(map(list, columns)), [table.lines[0]] * len(columns), table.remarks)
