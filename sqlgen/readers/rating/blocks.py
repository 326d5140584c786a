"""Finding the blocks of a sheet, wherever they lie: tables, base rates, and whatever is neither.

The sheet is read from the top. A header opens a table over its own columns, which takes the rows below that fit it.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlgen.readers.coefficients.headings import FOOTNOTE
from sqlgen.readers.core.contract import Answer
from sqlgen.readers.rating import wording
from sqlgen.readers.rating.wording import is_value_heading, looks_numeric, plain
from sqlgen.tabular import Grid
from sqlgen.tabular.sheets import StoredNumber

Cells = dict[int, str]  # a row's filled cells, by column


class NotUnderstood(Exception):
    """Says what is wrong with a block, and any answers but leaving it out. The caller names the block."""

    def __init__(self, problem: str, answers: Mapping[str, Answer] | None = None) -> None:
        super().__init__(problem)
        self.answers = answers


class Row(NamedTuple):
    line: int
    cells: list[str]
    is_after_gap: bool


@dataclass(eq=False)
class Block:
    sheet: str
    grid: Grid
    line: int  # 0 for the sheet as a whole
    column: int
    header: list[str]  # or, for anything but a table, its own cells
    captions: list[str] = field(default_factory=list)  # the titles above it, nearest first
    rows: list[Row] = field(default_factory=list)

    @property
    def address(self) -> str:
        """As a spreadsheet names its first cell: Region!B4."""
        letters, number = "", self.column + 1
        while number:
            number, letter = divmod(number - 1, 26)
            letters = chr(ord("A") + letter) + letters
        return f"{self.sheet}!{letters}{self.line}".removeprefix("!") if self.line else self.sheet

    @property
    def text(self) -> str:
        return " ".join(filter(None, self.header if any(self.header) else self.rows[0].cells))

    @property
    def titles(self) -> list[str]:
        return [*self.captions, self.sheet]

    @property
    def may_be_grid(self) -> bool:
        return len(self.header) > 2 and not any(map(is_value_heading, self.header[1:]))

    @property
    def columns(self) -> range:
        return range(self.column, self.column + len(self.header))

    @property
    def has_variables(self) -> bool:
        """It has a column that names each row's input, as a plain table of coefficients does."""
        is_numbered = plain(self.header[0]) in ("", "no", "id") and len(self.header) > 3
        return bool(wording.VARIABLE.fullmatch(plain(self.header[1 if is_numbered else 0])))


@dataclass
class Sheet:
    tables: list[Block] = field(default_factory=list)
    bases: list[Block] = field(default_factory=list)  # each a label and an amount
    texts: list[Block] = field(default_factory=list)  # titles and notes
    others: list[Block] = field(default_factory=list)

    @property
    def blocks(self) -> list[Block]:
        return [*self.tables, *self.bases, *self.texts, *self.others]


def blocks_of(name: str, grid: Grid, most_rows: int | None = None) -> Sheet:
    rows = [
        {at: cell if isinstance(cell, StoredNumber) else cell.strip() for at, cell in enumerate(row) if cell.strip()}
        for row in grid.rows[:most_rows]
    ]
    scan = _Scan(name, grid)
    for at, (line, cells) in enumerate(zip(grid.lines, rows, strict=False)):
        below, further = (rows[after] if after < len(rows) else {} for after in (at + 1, at + 2))
        _join_headings(cells, below)
        _lift_side_heading(cells, below, further)
        scan.read(line, cells, below)
    scan.sheet.tables = [table for table in scan.sheet.tables if table.rows or not scan.heads_base(table)]
    return scan.sheet


def _join_headings(cells: Cells, below: Cells) -> None:
    """`Age` merged over From and To, with `Factor` merged down over both rows, is one header in the lower row."""
    for at in [at for at in cells if at not in below and at - 1 not in cells and is_value_heading(cells[at])]:
        if wording.LOW.fullmatch(plain(below.get(at - 2, ""))) and wording.HIGH.fullmatch(plain(below.get(at - 1, ""))):
            below[at] = cells.pop(at)


def _lift_side_heading(cells: Cells, below: Cells, further: Cells) -> None:
    """A name that is merged down the side of a grid's labels belongs in its corner."""
    at = min(cells, default=0) - 2
    is_merged = at in below and at + 1 in further and at not in further and looks_numeric(below.get(at + 2, ""))
    if is_merged and len(cells) > 1 and not any(map(is_value_heading, cells.values())):
        cells[at + 1] = below.pop(at)


class _Scan:
    def __init__(self, name: str, grid: Grid) -> None:
        self.name, self.grid = name, grid
        self.sheet = Sheet()
        self.open: list[Block] = []
        self.titles: list[Block] = []

    def read(self, line: int, cells: Cells, below: Cells) -> None:
        """Cells are taken out of `cells` as they find a place."""
        for table in list(self.open):
            if any(column in cells for column in table.columns) and not self._extend(table, line, cells, below):
                self.open.remove(table)
        while cells:
            start = min(cells)
            run = [cells.pop(start)]
            while start + len(run) in cells:
                run.append(cells.pop(start + len(run)))
            block = Block(self.name, self.grid, line, start, run)
            if not self._take_base(block, cells, below):
                self._place(block, below)

    def heads_base(self, table: Block) -> bool:
        return any(base.column == table.column and base.line > table.line for base in self.sheet.bases)

    def _extend(self, table: Block, line: int, cells: Cells, below: Cells) -> bool:
        row = [cells.get(column, "") for column in table.columns]
        is_after_gap = line > (table.rows[-1].line if table.rows else table.line) + 1
        if wording.BASE_RATE.fullmatch(plain(row[0])) and not table.has_variables:
            return not _is_header(row)  # the table goes on below it
        is_wider = table.columns.stop in cells and all(other.column != table.columns.stop for other in self.open)
        if _is_header(row) or (is_after_gap and table.rows and is_wider) or _ends(table, row, is_after_gap, below):
            return False
        table.rows.append(Row(line, row, is_after_gap))
        for column in table.columns:
            cells.pop(column, None)
        return True

    def _take_base(self, block: Block, cells: Cells, below: Cells) -> bool:
        """`Base rate` with its amount in the same cell, beside it or under it."""
        label, *amounts = block.header
        if not amounts and (inline := re.fullmatch(r"(.+?) *(?:[:=]| is| of) *(\S*\d\S*)(?: per [a-z ]+)?", label)):
            label, *amounts = inline.groups()
        if not (wording.BASE_RATE.fullmatch(plain(label)) or plain(label) in ("base", "intercept", "constant")):
            return False
        if not amounts and looks_numeric(cells.get(beside := min(cells, default=0), "")):
            amounts = [cells.pop(beside)]
        elif not amounts and looks_numeric(below.get(block.column, "")) and block.column + 1 not in below:
            amounts = [below.pop(block.column)]
        if len(amounts := list(filter(looks_numeric, amounts))) == 1:
            self.sheet.bases.append(Block(self.name, self.grid, block.line, block.column, [label, *amounts]))
        return len(amounts) == 1

    def _place(self, block: Block, below: Cells) -> None:
        run = block.header
        if _is_about_the_document(block, below):
            self.sheet.texts.append(block)
        elif titles := [replace(block, header=[title]) for title in _titles_in(block, below)]:
            self.titles += titles
            self.sheet.texts += titles
        elif not any(looks_numeric(below.get(column, "")) for column in block.columns) and not _is_header(run):
            self.sheet.others.append(block)
        else:
            for table in _tables(block, below):
                self._open(table)

    def _open(self, table: Block) -> None:
        above = [title for title in self.titles if table.column - 1 <= title.column < table.columns.stop]
        self.titles = [title for title in self.titles if title not in above]
        table.captions = [title.header[0] for title in reversed(above[-4:])]
        self.open = [
            other for other in self.open if other.columns.stop <= table.column or table.columns.stop <= other.column
        ]
        self.open.append(table)
        self.sheet.tables.append(table)


def _is_header(row: list[str]) -> bool:
    return not any(map(looks_numeric, row)) and any(map(is_value_heading, filter(None, row[1:])))


def _ends(table: Block, row: list[str], is_after_gap: bool, below: Cells) -> bool:
    """Whether a row under a table belongs to something else. One that has lost its number does not."""
    if any(map(looks_numeric, row[1:])):
        starts_grid = len(row) > 2 and (wording.crossed(row[0]) or not row[0]) and table.may_be_grid
        return bool(is_after_gap and table.rows and starts_grid and not wording.LOW.fullmatch(plain(table.header[0])))
    if table.has_variables and table.column not in below and any(map(looks_numeric, below.values())):
        return False  # an input's name, above its levels
    is_title = _is_header([below.get(column, "") for column in table.columns]) and not any(row[1:])
    return is_after_gap or is_title or bool(FOOTNOTE.match(row[0]))


def _titles_in(block: Block, below: Cells) -> list[str]:
    """A cell alone; `Factor | Region` above a header; or the names of a grid's two inputs, above its top labels."""
    run = block.header
    if len(run) > 2 or any(map(looks_numeric, run)):
        return []
    if len(run) == 1:
        return [] if is_value_heading(run[0]) and _has_corner(block, below) else run
    if wording.VARIABLE.fullmatch(plain(run[0])) and _is_header(list(below.values())):
        return run[1:]
    is_over_grid = block.column not in below and {block.column + 1, block.column + 2} <= below.keys()
    return run if is_over_grid and not is_value_heading(run[1]) else []


def _is_about_the_document(block: Block, below: Cells) -> bool:
    """`Version | 3` is, but `State | 2024` above `Ohio | 1.1` is a header."""
    key, *values = block.header
    if len(values) != 1 or is_value_heading(values[0]) or not wording.ABOUT.fullmatch(plain(key)):
        return False
    label = plain(below.get(block.column, ""))
    is_fact = wording.ABOUT.fullmatch(label) or wording.BASE_RATE.fullmatch(label)
    return bool(is_fact) or not looks_numeric(below.get(block.column + 1, ""))


def _has_corner(block: Block, below: Cells) -> bool:
    """Whether labels stand to the left of a header that has left their heading empty."""
    return block.column - 1 in below and looks_numeric(below.get(block.column, ""))


def _tables(block: Block, below: Cells) -> Iterator[Block]:
    """The table under a header, or the several that stand side by side with no gap."""
    if len(block.header) == 2 and looks_numeric(block.header[1]) and not _has_corner(block, below):
        block.rows, block.header = [Row(block.line, block.header, False)], ["", ""]  # it has only a title
    elif _has_corner(block, below) and not wording.LOW.fullmatch(plain(block.header[0])):
        block.column, block.header = block.column - 1, ["", *block.header]
    start = 0
    is_value = [
        is_value_heading(cell) and looks_numeric(below.get(at, ""))
        for at, cell in zip(block.columns, block.header, strict=True)
    ]
    for at in range(2, len(is_value) - 1):
        starts_another = not is_value[at] and not wording.DESCRIPTIVE.fullmatch(plain(block.header[at]))
        if starts_another and any(is_value[start:at]) and any(is_value[at:]):
            yield Block(block.sheet, block.grid, block.line, block.column + start, block.header[start:at])
            start = at
    yield Block(block.sheet, block.grid, block.line, block.column + start, block.header[start:], rows=block.rows)
