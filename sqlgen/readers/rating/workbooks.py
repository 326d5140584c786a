"""A workbook's blocks, put together. Whatever is not understood is named, and never skipped."""

import logging
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sqlgen.errors import InputError, did_you_mean, listing, located, option
from sqlgen.readers.coefficients import Estimate, Estimates, build
from sqlgen.readers.coefficients.estimates import is_intercept
from sqlgen.readers.core.contract import Answer, Blank, Imported, ask
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.core.source import Source
from sqlgen.readers.rating import wording
from sqlgen.readers.rating.blocks import Block, NotUnderstood, Sheet, blocks_of
from sqlgen.readers.rating.factors import Factor, read_factor
from sqlgen.readers.rating.keys import range_columns
from sqlgen.readers.rating.naming import Namer
from sqlgen.readers.rating.wording import plain

notes = logging.getLogger("sqlgen")

_TELLING_ROWS = 2000


def recognises(source: Source) -> bool:
    """Anything more than one plain table of coefficients, or a sheet each of several."""
    if not source.is_file or source.is_json:
        return False
    sheets = [blocks_of(name, grid, _TELLING_ROWS) for name, grid in source.sheets.items()]
    tables = [table for sheet in sheets for table in sheet.tables if table.rows]
    factors = [
        table for table in tables if not table.has_variables and any(map(wording.is_value_heading, table.header[1:]))
    ]
    bases = [base for sheet in sheets for base in sheet.bases if wording.BASE_RATE.fullmatch(plain(base.header[0]))]
    has_levels = any(cell and wording.LEVEL.fullmatch(plain(cell)) for table in tables for cell in table.header[1:-1])
    is_side_by_side = len({table.column for table in tables if table.has_variables}) > 1
    has_intercept = any(is_intercept(row.cells[0]) for table in factors for row in table.rows)
    has_own_base = bases and tables and (factors or has_levels or len(sheets) > 1 or bases[0].line < tables[0].line)
    return bool(
        has_own_base
        or any(range_columns(table.header) for table in tables)
        or (factors and len(tables) > 1 and not has_intercept)
        or (has_levels and (len(sheets) > 1 or is_side_by_side))
    )


def read(source: Source, options: ImportOptions) -> Imported:
    sheets = {name: blocks_of(name, grid) for name, grid in source.sheets.items() if name not in options.drop}
    everything = [block for sheet in sheets.values() for block in sheet.blocks]
    known = {*source.sheets, *(name for block in everything for name in (block.address, *block.header))}
    for name in set(options.drop) - known:
        hint = did_you_mean(name, source.sheets)
        raise InputError(f"{option('drop', [name])}: {source.name} has no such sheet, block or column.{hint}")
    namer, factors = Namer(Sample(options), options.terms), {}
    for block, problem in _problems(sheets):
        _ask_to_leave_out(block, problem, options)
    tables = (table for name, sheet in sheets.items() if not _is_prose(name, sheet) for table in sheet.tables)
    # A grid's title may name an input by a word that only the other tables explain.
    for table in sorted((t for t in tables if t.address not in options.drop), key=lambda t: t.may_be_grid):
        try:
            factors[table] = read_factor(table, namer, options)
        except NotUnderstood as problem:
            _ask_to_leave_out(table, str(problem), options, problem.answers)
    if options.column and all(plain(options.column) != plain(cell) for block in everything for cell in block.header):
        raise InputError(f"{source.name}: no table has the column that {option('column', options.column)} names.")
    bases = [base for sheet in sheets.values() for base in sheet.bases if base.address not in options.drop]
    scales = {factor.scale for factor in factors.values()}
    has_rate = any(re.search("rate|premium", plain(base.header[0])) for base in bases)
    unsaid = {table: factor for table, factor in factors.items() if factor.scale is None}
    if "ratio" in scales or (has_rate and scales == {None} and all(f.may_be_ratios for f in unsaid.values())):
        for table, factor in unsaid.items():
            if not factor.may_be_ratios:
                _ask_to_leave_out(table, "its values do not look like relativities. If they are, head them so", options)
            factors[table] = factor._replace(scale="ratio")
    with located(source.name):
        estimates = _estimates(source.name, list(factors.values()), bases)
    terms = {name: term for name, term in options.terms.items() if name not in namer.answered}
    return build(estimates, replace(options, terms=terms, drop=(), column=None))


def _is_prose(name: str, sheet: Sheet) -> bool:
    """A name is not enough: Cover and Claims history are rating factors too."""
    if not wording.PROSE_SHEET.fullmatch(plain(name)):
        return False
    headings = (cell for table in sheet.tables if _has_numbers(table) for cell in table.header[1:])
    values = (cell for table in sheet.tables for row in table.rows for cell in row.cells[1:])
    has_fractions = any(wording.looks_numeric(cell) and not cell.isdecimal() for cell in values)
    return not (has_fractions or any(map(wording.is_value_heading, headings)))


def _has_numbers(table: Block) -> bool:
    return any(wording.looks_numeric(cell) for row in table.rows for cell in row.cells[1:])


def _problems(sheets: Mapping[str, Sheet]) -> Iterator[tuple[Block, str]]:
    """The blocks that are no table, base rate, title or remark."""
    for name, sheet in sheets.items():
        is_prose = _is_prose(name, sheet)
        titles = {caption for table in sheet.tables for caption in table.captions}
        loose = sheet.blocks if is_prose else sheet.texts
        rules = [
            block
            for block in loose
            if wording.states_rule(block.text)
            or (wording.has_amount(block.text) and not (is_prose or block.text in titles))
        ]
        yield from ((block, "it seems to state a rule that no table holds") for block in rules)
        if is_prose:
            notes.info("The sheet %r is read as notes.", name)
        elif not (sheet.tables or sheet.bases or rules):
            yield from ((replace(block, line=0), "it has no table of levels and numbers") for block in sheet.blocks[:1])
        else:
            # Of several rows that lie together, the first stands for all.
            lines = {(block.line, block.column) for block in sheet.others}
            firsts = (block for block in sheet.others if (block.line - 1, block.column) not in lines)
            yield from ((block, "it is neither a table of factors nor a base rate") for block in firsts)


def _ask_to_leave_out(
    block: Block, problem: str, options: ImportOptions, answers: Mapping[str, Answer] | None = None
) -> None:
    if block.address not in options.drop:
        what = f"The block at {block.address}, {block.text[:80]!r}," if block.line else f"The sheet {block.sheet!r}"
        ask(f"{what} is not understood: {problem}.", {**(answers or {}), "to leave it out": {"drop": [block.address]}})


def _estimates(source: str, factors: Sequence[Factor], bases: Sequence[Block]) -> Estimates:
    if not factors:
        raise InputError("no table of factors is left to read.")
    scales = {factor.scale for factor in factors}
    rows = [
        row._replace(value=math.exp(min(row.value or 0, 700))) if "ratio" in scales and factor.scale == "log" else row
        for factor in factors
        for row in factor.rows
    ]
    if {"ratio", "points"} <= scales:
        raise InputError(
            "some tables multiply and others add points. Import each kind alone, and join them in a calculation."
        )
    amounts = {wording.amount(base.header[1], base.grid): base for base in bases}
    if len(amounts) + sum(row.is_intercept for row in rows) + sum(factor.is_base for factor in factors) > 1:
        places = listing(f"{base.address}: {base.text}" for base in amounts.values())
        raise InputError(
            f"it has more than one base rate{f' ({places})' if places else ''}. "
            f"Leave out all but one with {option('drop')}, or choose a sheet with {option('sheet')}."
        )
    for amount, base in amounts.items():
        if amount is None:
            raise InputError(f"{base.address}: the base rate {base.header[1]!r} is not a plain number. Correct it.")
        is_rate = bool(wording.BASE_RATE.fullmatch(plain(base.header[0])))
        if is_rate and scales == {"log"}:  # coefficients add to the log of a rate
            ask(
                f"{base.address} gives a base rate, but the tables hold coefficients.",
                {"to give the intercept on their scale": {"drop": [base.address], "intercept": Blank("VALUE")}},
            )
        is_log = not is_rate and {"log", "ratio"} <= scales
        rows.insert(0, Estimate("(Intercept)", math.exp(min(amount, 700)) if is_log else amount))
    return Estimates(
        source,
        rows,
        link="identity" if "points" in scales else None,
        usual_link="log",
        lists_every_level=True,
        are_ratios=True if "ratio" in scales else False if "points" in scales else None,
        heading="coefficient" if "log" in scales else "",
        has_intercept=False if any(factor.is_base for factor in factors) else None,
    )
