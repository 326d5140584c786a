"""What a table's other columns say of its coefficients: that they are ratios, are standardised, or are in doubt."""

import logging
import math
import re
from collections.abc import Sequence

from sqlgen.errors import InputError, listing, option
from sqlgen.readers.coefficients import headings
from sqlgen.readers.coefficients.estimates import half_step, is_intercept
from sqlgen.readers.coefficients.headings import find
from sqlgen.readers.coefficients.long_form import NO_LEVEL, NO_VALUE, Columns, Table
from sqlgen.readers.coefficients.scale import ask_if_raw, shown_as_ratios
from sqlgen.readers.core.contract import ask
from sqlgen.readers.core.options import ImportOptions

notes = logging.getLogger("sqlgen")

_COMMENT = re.compile("note|comment|remark|descr|label")
_PER_SEVERAL = re.compile(r"(?i)\bper \W?(?!1\b(?![.,]\d))\d")


def ratios_by_statistics(table: Table, column: int, options: ImportOptions) -> bool | None:
    """What the table's own statistics show. Ratios under a heading that does not say so are not taken unasked."""
    statistics = (headings.STANDARD_ERROR, headings.STATISTIC, headings.LOWER, headings.UPPER)
    if not find(table.words, " ".join(statistics)):
        return None
    values = [table.grid.number(row[column]) for row in table.rows]
    shown = shown_as_ratios(values, *(table.numbers(choices) or [] for choices in statistics))
    evidence = f"The table's own statistics show that column {table.header[column]!r} holds"
    if shown and options.odds_ratios is None:
        ask(f"{evidence} ratios, not their logs.", {"to read them so": {"odds_ratios": True}})
    elif shown is not None and options.odds_ratios not in (None, shown):
        kind = "ratios" if shown else "coefficients, not ratios"
        raise InputError(
            f"{table.grid.source}: {evidence.lower()} {kind}. Leave out {option('odds_ratios', not shown)}."
        )
    return shown


def disagree(table: Table, term: int, logs: int, ratios: int) -> bool:
    """Whether the ratios are more than the coefficients over again, as those that an actuary has selected are."""
    for row in table.rows[:1000]:
        log, ratio = (table.grid.number(row[at]) for at in (logs, ratios))
        if log is None or ratio is None or not (ratio > 0 and math.isfinite(log + ratio)) or is_intercept(row[term]):
            continue
        if abs(log - math.log(ratio)) > 2 * (half_step(row[logs]) + half_step(row[ratios]) / ratio) + 1e-3:
            return True
    return False


def scaling_of(
    table: Table, columns: Columns, has_slopes: bool, options: ImportOptions
) -> Sequence[tuple[float, float]]:
    """Each row's mean and scale, if the coefficients are for standardised inputs."""
    centres, scales = (
        [at for at in find(table.words, choices) if at not in columns]
        for choices in (f"{headings.CENTRE} {headings.MEAN}", f"{headings.SCALE} {headings.DEVIATION}")
    )
    heading = table.header[columns.value]
    comments = [row[at] for at, word in enumerate(table.words) if _COMMENT.search(word) for row in table.rows]
    sign = next(filter(headings.says_standardised, (heading, *table.remarks, *comments)), None)
    if not (centres or sign or find(table.words, headings.SCALE)):  # alone, `sd` is the estimate's own
        scales = []
    is_applied = options.standardized
    if is_applied is None and centres and scales and (sign or find(table.words, f"{headings.CENTRE} {headings.SCALE}")):
        is_applied = True
    elif is_applied is None and (centres or scales):
        names = listing(table.header[at] for at in centres[:1] + scales[:1])
        evidence = f"Its columns include {names}, so the coefficients may be for standardised inputs."
        ask_if_raw(evidence, ("to standardise the inputs by those", {"standardized": True}))
    elif is_applied is None and sign and has_slopes:
        ask_if_raw(f"{sign[:80]!r} suggests that the coefficients are for standardised inputs.")
    elif is_applied is None and has_slopes and (unit := next(filter(_PER_SEVERAL.search, comments), None)):
        ask_if_raw(f"{unit[:80]!r} suggests that an input was divided before the fit.")
    if not (is_applied and (centres or scales)):
        return ()
    notes.info(
        "The inputs are standardised by %s, which the coefficients now include.",
        listing(table.header[at] for at in centres[:1] + scales[:1]),
    )
    rows = [at for at in range(len(table.rows)) if not table.is_caption(at, columns)]
    return [_mean_and_scale(table, at, columns.term, centres, scales) for at in rows]


def _mean_and_scale(table: Table, at: int, term: int, centres: list[int], scales: list[int]) -> tuple[float, float]:
    """A row with neither was not standardised."""
    cells = [table.rows[at][found[0]].strip() if found else "" for found in (centres, scales)]
    if is_intercept(table.rows[at][term]):
        return 0.0, 1.0
    mean, scale = (
        usual if not cell or cell.lower() in NO_LEVEL else table.grid.number(cell)
        for cell, usual in zip(cells, (0.0, 1.0), strict=True)
    )
    if mean is None or scale is None or not (math.isfinite(mean + scale) and scale > 0):
        raise InputError(
            f"{table.grid.source}, line {table.lines[at]}: {listing(cells)} must be a mean and a scale above 0."
        )
    return mean, scale


def ask_about_others(table: Table, columns: Columns, options: ImportOptions) -> None:
    """A column that is not understood may change what a coefficient multiplies, as one of weights of evidence does."""
    known = {*columns, *find(table.words, f"{headings.CENTRE} {headings.MEAN} {headings.SCALE} {headings.DEVIATION}")}
    unknown = []
    for at, heading in enumerate(table.words):
        if at in known or not heading or headings.is_harmless(heading) or headings.is_heading(heading):
            continue
        is_empty = all(row[at].strip().lower() in NO_VALUE for row in table.rows)
        if is_empty or headings.says_standardised(table.header[at]):
            continue
        if heading in ("sign", "direction") and any(row[columns.value].lstrip()[:1] == "-" for row in table.rows):
            continue
        has_models = options.column is not None or not headings.is_heading(table.words[columns.value])
        if not (has_models and table.is_numeric(at)) or headings.CHANGES_MEANING.fullmatch(heading):
            unknown.append(table.header[at].strip())
    if unknown:
        ask(
            f"It has columns that are not understood, and that could change the meaning: {listing(unknown)}. One "
            "that holds each row's level must be called `level`.",
            {"if they have no part in the score": {"drop": unknown}},
        )
