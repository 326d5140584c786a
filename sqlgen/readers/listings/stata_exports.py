"""Stata's estimates as esttab, parmest, regsave or putexcel export them: a table whose terms are in its notation."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sqlgen.errors import InputError, located
from sqlgen.readers.coefficients import Estimates, table_estimates
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.core.source import Source
from sqlgen.readers.listings import page
from sqlgen.readers.listings.stata import parts_of
from sqlgen.tabular import Grid

#: A row `_cons`, with a factor's name or with esttab's stars or quotes. Any other is a plain table.
SIGNATURE = re.compile(
    r"""(?ms)\A(?=.*\b_cons\b)(?:.*?(?:^|[\s,;"#])(?:\d+(?:bn|b|o)*\.[A-Za-z_]|c\.\w+ ?#|_cons\b[^\n]*(?:\d\*|=")))"""
)
_IN_BRACKETS = re.compile(r"[(\[].*[)\]]")


def read(source: Source, sample: Sample, options: ImportOptions) -> Estimates:
    if re.search(r"_cons {2}", source.text):
        lines = page.lines_of(source)
        grid = Grid(source.name, [line.cells for line in lines], [line.number for line in lines])
    else:
        grid = source.grid
    rows = [list(map(_undecorated, row)) for row in grid.rows]
    ends = [at for at, row in enumerate(rows) if "_cons" in map(str.strip, row)]
    if len(ends) != 1:
        raise InputError("it must have one row `_cons`, as a model with one equation does. Import Stata's own table.")
    below = " ".join(cell for row in rows[ends[0] + 1 :] for cell in row)
    # esttab puts a standard error under each estimate, and statistics of the fit below them all.
    is_esttab = any(_is_bracketed(row) for row in rows[ends[0] + 1 :][:1]) or re.search(r"\bN\b|Observations", below)
    kept = [at for at in range(ends[0] + 1) if _is_estimate(rows[at])] if is_esttab else range(len(rows))
    table = replace(grid, source="its table", rows=[rows[at] for at in kept], lines=[grid.lines[at] for at in kept])
    estimates = table_estimates(table, options)
    resolved = []
    for row in estimates.rows:
        with located(repr(row.name)):
            resolved.append(row._replace(parts=tuple(parts_of(row.name, sample))))
    are_ratios = True if "Exponentiated coefficients" in below else estimates.are_ratios
    return replace(estimates, source=source.name, rows=resolved, are_ratios=are_ratios, is_printed=True)


def _undecorated(cell: str) -> str:
    """esttab writes ="0.12**", so that Excel keeps it as text."""
    return re.sub(r'^="(.*)"$', r"\1", cell.strip()).rstrip("*") if re.search('[*"]', cell) else cell


def _is_bracketed(row: Sequence[str]) -> bool:
    return all(_IN_BRACKETS.fullmatch(cell.strip()) for cell in row if cell.strip())


def _is_estimate(row: Sequence[str]) -> bool:
    """Or the header, which has no first cell. An equation's name stands alone."""
    return not _is_bracketed(row) and (sum(bool(cell.strip()) for cell in row) > 1 or not row[0].strip())
