"""A table's rows as estimates: a list of levels, a grid of two inputs, or rows that each name their input."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby, product
from typing import NamedTuple

from sqlgen.errors import listing
from sqlgen.readers.coefficients import Estimate, table_estimates
from sqlgen.readers.coefficients.bands import is_range
from sqlgen.readers.coefficients.levels import is_policy_label, is_total, levels_by_label
from sqlgen.readers.core.contract import ask
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.rating import wording
from sqlgen.readers.rating.blocks import Block, NotUnderstood, Row
from sqlgen.readers.rating.keys import Key, keys_of, levels_of_key, range_columns, range_label
from sqlgen.readers.rating.naming import Namer
from sqlgen.readers.rating.values import Scale, scale_of, values_of
from sqlgen.readers.rating.wording import is_value_heading, looks_numeric, plain
from sqlgen.tabular import Grid
from sqlgen.tabular.sheets import StoredNumber

notes = logging.getLogger("sqlgen")


class Factor(NamedTuple):
    rows: list[Estimate]
    scale: Scale
    is_base: bool = False  # its values are base rates, one for each level

    @property
    def may_be_ratios(self) -> bool:
        """For a table that does not say. Fees are larger than these, and discounts smaller."""
        values = [row.value or 0 for row in self.rows]
        return min(values, default=0) > 0 and 0.8 <= max(values) <= (20 if 1 in values else 4)


def read_factor(block: Block, namer: Namer, options: ImportOptions) -> Factor:
    kept = [at for at, cell in enumerate(block.header) if cell not in options.drop]
    header = [block.header[at] for at in kept]
    rows = [row._replace(cells=[row.cells[at] for at in kept]) for row in block.rows]
    rows = _without_totals(rows, block, namer.sample) if len(header) > 1 else []
    if not rows:
        raise NotUnderstood("it has no rows of levels and numbers")
    lies_on_side = len(rows) < 3 and is_value_heading(rows[0].cells[0]) and not any(map(is_value_heading, header[1:]))
    if lies_on_side:
        header, *lines = map(list, zip(header, *(row.cells for row in rows), strict=True))
        rows = [Row(rows[0].line, line, False) for line in lines]
    block = replace(block, header=header, rows=rows)
    if block.has_variables:
        return _long_table(block, namer, options)
    width = 2 if range_columns(header)[:1] == [0] else 1
    if block.may_be_grid and len(header) > width + 1 and (grid := _grid(block, width, namer)):
        return grid
    values = [at for at, cell in enumerate(header) if at and is_value_heading(cell)] or range(width, len(header))
    return _listed(block, [at for at in values if not wording.DESCRIPTIVE.fullmatch(plain(header[at]))], namer, options)


def _without_totals(rows: Sequence[Row], block: Block, sample: Sample) -> list[Row]:
    """A total ends its table or, after a group of rows, has no level beside it. Any other such row is kept."""
    kept: list[Row] = []
    for row in reversed(rows):
        label, beside = row.cells[:2]
        if (kept and beside) or not is_total(label, sample) or (block.has_variables and sample.column(label)):
            kept.append(row)
        else:
            notes.info("%s, row %d: %r is read as a summary, not a level.", block.grid.source, row.line, label)
    return kept[::-1]


def _long_table(block: Block, namer: Namer, options: ImportOptions) -> Factor:
    """Rows that each name their input are read as a plain table of coefficients. From and To may give a level."""
    header, rows = list(block.header), [list(row.cells) for row in block.rows]
    own = next((at for at, cell in enumerate(header[:-1]) if cell and wording.LEVEL.fullmatch(plain(cell))), None)
    if own is not None:
        header[own] = "level"
    for at in range_columns(header)[:1]:
        for row in rows:
            row[at] = range_label(header[at : at + 2], *row[at : at + 2]) or ("" if own is None else row[own])
        header[at] = "level"
        header, *rows = ([cell for i, cell in enumerate(row) if i not in (at + 1, own)] for row in [header, *rows])
    _convert_changes(block, header, rows)
    grid = Grid(
        block.grid.source, [header, *rows], [block.line, *(row.line for row in block.rows)], block.grid.separator
    )
    column = options.column if options.column and plain(options.column) in map(plain, header) else None
    estimates = table_estimates(grid, replace(options, column=column))
    if estimates.scaling:
        raise NotUnderstood("its means and scales can be applied only where it is the one table")
    found: list[Estimate] = []
    for name, group in groupby(estimates.rows, lambda row: row.name):
        same = list(group)
        if namer.sample.columns and all(row.level for row in same) and (own_name := namer.column(name)):
            levels = levels_of_key(own_name, Key(name, [str(row.level) for row in same]), namer.sample)
            same = [row._replace(name=own_name, level=v) for row, own in zip(same, levels, strict=True) for v in own]
        found += same
    return Factor(found, "ratio" if estimates.are_ratios else scale_of([column] if column else header[1:]))


def _convert_changes(block: Block, header: list[str], rows: Sequence[list[str]]) -> None:
    """Rewrite a long table's loadings, discounts or percentages as relativities."""
    values = [at for at, cell in enumerate(header) if at and is_value_heading(cell)]
    for at in values if len(values) == 1 and "level" in header else ():
        levelled = [(row, cells) for row, cells in zip(block.rows, rows, strict=True) if cells[header.index("level")]]
        if levelled and (wording.CHANGE.fullmatch(plain(header[at])) or "%" in header[at]):
            numbers = values_of(block, [(row, cells[at]) for row, cells in levelled], header[at])
            header[at] = "Relativity"
            for (_, cells), number in zip(levelled, numbers, strict=True):
                cells[at] = StoredNumber(number)


def _listed(block: Block, candidates: Sequence[int], namer: Namer, options: ImportOptions) -> Factor:
    """A row for each level, or for each pair of levels."""
    if not candidates:
        raise NotUnderstood("no column is headed Relativity, Factor or the like")
    if not any(block.header) and (namer.sample.table is None or len(block.rows) < 2):
        raise NotUnderstood("it has no headings")
    keys = keys_of(block, candidates[0])
    names = [namer.input_of(key, block.titles if len(keys) == 1 else []) for key in keys]
    _require_own_rows(block, names[0], keys[0].labels, namer)
    for at, heading in enumerate(block.header):
        if at > candidates[0] and at not in candidates and not wording.DESCRIPTIVE.fullmatch(plain(heading)):
            ask(f"The column {heading!r} is not understood.", {"to ignore it": {"drop": [heading]}})
    value = _value_column(block, candidates, options)
    heading, numbers = block.header[value], _column(block, value)
    levels = zip(*(levels_of_key(name, key, namer.sample) for name, key in zip(names, keys, strict=True)), strict=True)
    rows = _estimates(names, levels, numbers)
    return Factor(rows, scale_of([heading, *block.titles]), bool(wording.BASE_RATE.fullmatch(plain(heading))))


def _value_column(block: Block, candidates: Sequence[int], options: ImportOptions) -> int:
    """A coefficient, or a discount that matches, says the same as the relativity beside it, so that is no choice."""
    chosen = [at for at in candidates if options.column and plain(block.header[at]) == plain(options.column)]
    ratios = [at for at in candidates if not wording.COEFFICIENT.fullmatch(plain(block.header[at]))]
    ratios = [at for at in ratios if not any(_restates(block, at, other) for other in ratios)]
    if len(likely := chosen or ratios or candidates) > 1:
        headings = [block.header[at] for at in likely]
        if options.column:
            raise NotUnderstood(f"it has the columns {listing(headings)}, but not {options.column!r}")
        ask(f"The columns {listing(headings)} each hold values.", {f"for {h}": {"column": h} for h in headings})
    return likely[0]


def _restates(block: Block, change: int, ratio: int) -> bool:
    if [bool(wording.CHANGE.fullmatch(plain(block.header[at]))) for at in (change, ratio)] != [True, False]:
        return False
    return all(map(math.isclose, _column(block, change), _column(block, ratio)))


def _column(block: Block, at: int) -> list[float]:
    return values_of(block, [(row, row.cells[at]) for row in block.rows], block.header[at])


def _grid(block: Block, width: int, namer: Namer) -> Factor | None:
    side, top = keys_of(block, width)[0], block.header[width:]
    if (names := namer.inputs_of_grid(side, top, block)) is None:
        return None
    _require_own_rows(block, names[0], side.labels, namer)
    numbers = values_of(block, [(row, cell) for row in block.rows for cell in row.cells[width:]], "")
    axes = (levels_of_key(name, key, namer.sample) for name, key in zip(names, (side, Key("", top)), strict=True))
    return Factor(_estimates(names, product(*axes), numbers), scale_of(block.titles))


def _require_own_rows(block: Block, name: str, labels: Sequence[str], namer: Namer) -> None:
    """What follows an empty row may be something else, such as a minimum premium."""
    known = namer.sample.levels(name)
    for row, label in zip(block.rows, labels, strict=True):
        is_apart = row.is_after_gap and not block.rows[0].is_after_gap
        if (is_apart or wording.states_rule(f"{label} 0")) and not any(
            (known and level in known) or is_range(level) or looks_numeric(level) or is_policy_label(level)
            for level in levels_by_label([label], known)[label]
        ):
            raise NotUnderstood(f"{label!r} in row {row.line} does not seem to be a level of {name!r}")


def _estimates(names: Sequence[str], cells: Iterable[Sequence[list[str]]], values: Sequence[float]) -> list[Estimate]:
    """A cell has a list of levels for each input, and its value serves them all."""
    return [
        Estimate(f"{':'.join(names)} {':'.join(labels)}", value, parts=tuple(zip(names, labels, strict=True)))
        for levels, value in zip(cells, values, strict=True)
        for labels in product(*levels)
    ]
