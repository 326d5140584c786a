"""What a coefficient table's columns mean: which hold the terms, their levels and the chosen model's values."""

import logging
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlgen.errors import InputError, did_you_mean, listing, option
from sqlgen.readers.coefficients import headings
from sqlgen.readers.coefficients.building import build
from sqlgen.readers.coefficients.digits import with_common_rounding
from sqlgen.readers.coefficients.estimates import Estimate, Estimates, half_step
from sqlgen.readers.coefficients.headings import BASE_RATE, find, word
from sqlgen.readers.coefficients.levels import REFERENCE_MARK, REFERENCE_WORD, levels_by_label
from sqlgen.readers.coefficients.long_form import NO_LEVEL, Columns, Table, long_form
from sqlgen.readers.coefficients.other_columns import ask_about_others, disagree, ratios_by_statistics, scaling_of
from sqlgen.readers.core.contract import Blank, Imported, ask
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.core.source import Source
from sqlgen.tabular import Grid

notes = logging.getLogger("sqlgen")

_ALIASED = ("na", "null", "aliased")
_REFERENCE = re.compile(rf"(?i)[-–—.]|(?:[01](?:[.,]0*)? *)?\(?{REFERENCE_WORD}\)?")


def read(source: Source, options: ImportOptions) -> Imported:
    grid = source.grid
    for name in options.drop:
        if not any(word(name) in map(word, row) for row in grid.rows[:50]):
            raise InputError(f"{grid.source}: {option('drop', name)} names no column of it.")
    estimates = table_estimates(grid, options)
    if (options.data is not None or options.levels) and not estimates.scaling:
        estimates = replace(estimates, rows=_with_sampled_levels(estimates.rows, Sample(options)))
    # pandas ends a printed series with its type, and R's interval has percent signs in its heading.
    is_printed = bool(re.search(r"(?m)\bdtype: \w+\s*$|^ .* [\d.]+ %\s*$", source.text[:2000] + source.text[-200:]))
    return build(replace(estimates, is_printed=is_printed), options)


def _with_sampled_levels(rows: Sequence[Estimate], sample: Sample) -> list[Estimate]:
    """A label is read as in a workbook: `North, East` is two levels, and `Yes` may be true."""
    labels: dict[str, list[str]] = {}
    for row in rows:
        if row.level is not None and sample.levels(row.name):
            labels.setdefault(row.name, []).append(row.level)
    levels = {name: levels_by_label(own, sample.levels(name)) for name, own in labels.items()}
    return [
        row if level == row.level else row._replace(level=level)
        for row in rows
        for level in (levels[row.name][row.level] if row.name in levels and row.level else [row.level])
    ]


def table_estimates(grid: Grid, options: ImportOptions) -> Estimates:
    if not grid.rows:
        raise InputError(f"{grid.source}: it is empty. It needs a row for each term, with its coefficient.")
    table = long_form(grid).without(options.drop)
    columns = _columns(table, options)
    heading = table.words[columns.value]
    are_ratios = True if headings.is_ratio(heading) else ratios_by_statistics(table, columns.value, options)
    rows = list(_estimates(table, columns, bool(are_ratios if options.odds_ratios is None else options.odds_ratios)))
    if columns.level is None and options.data is not None:
        rows = _as_one_factor(rows, table.header[columns.term].strip(), Sample(options))
    if any(row.outcome for row in rows) and not options.classes:
        raise InputError(
            f"{grid.source}: this is a multinomial model, and a table leaves out its reference class. "
            f"List every class, that one too, with {option('classes', ['A', 'B', 'C'])}."
        )
    scaling = scaling_of(table, columns, any(not (row.is_listed or row.is_intercept) for row in rows), options)
    ask_about_others(table, columns, options)
    titles = () if heading in headings.LOGS.split() else table.remarks  # `Odds ratios`, over a column `estimate`
    title = next((text for text in titles if headings.is_ratio(word(text))), None)
    return Estimates(
        grid.source,
        with_common_rounding(rows),
        usual_link=headings.usual_link(heading),
        are_ratios=are_ratios,
        heading=(title or table.header[columns.value]).strip(),
        scaling=scaling,
    )


def _as_one_factor(rows: list[Estimate], heading: str, sample: Sample) -> list[Estimate]:
    """Names under the heading of a column of the sample may be its levels, or bands that start with a number."""
    known = None if headings.is_heading(heading) else sample.levels(heading)
    if not (known and any(row.name in known or re.match(r"[<>(\[]? ?\d", row.name) for row in rows)):
        return rows
    return [row if row.is_intercept else row._replace(name=heading, level=row.name) for row in rows]


def _columns(table: Table, options: ImportOptions) -> Columns:
    words, term = table.words, _term_column(table)
    value = _value_column(table, term, options)
    level = next((at for at in find(words, f"{headings.LEVEL} value") if at not in (term, value)), None)
    if words[term] == "term" and "variable" in words:  # the term already has the level in it
        level = None
    return Columns(term, value, level, next(iter(find(words, headings.OUTCOME)), None))


def _term_column(table: Table) -> int:
    columns = range(len(table.header))
    textual = [at for at in columns if not table.is_numeric(at) and any(row[at].strip() for row in table.rows)]
    if not textual:
        raise InputError(f"{table.grid.source}: no column holds the terms' names. Add one called `term`.")
    named = [at for at in find(table.words, headings.TERM) if at in textual]
    return (named or textual)[0]


def _value_column(table: Table, term: int, options: ImportOptions) -> int:
    source, words = table.grid.source, table.words
    others = [at for at in range(len(words)) if at != term]
    if options.column is not None:
        chosen = [at for at in others if table.header[at].strip() == options.column]
        chosen = chosen or [at for at in others if words[at] == word(options.column)]
        if len(chosen) != 1:
            hint = did_you_mean(options.column, table.header)
            raise InputError(
                f"{source}: {option('column', options.column)} must name one of {listing(table.header)}.{hint}"
            )
        return chosen[0]
    excluded = set(find(words, f"{headings.DESCRIPTIVE} {headings.LEVEL} {headings.OUTCOME}"))
    others = [at for at in others if at not in excluded and (words[at] or at > term)]
    numeric = [at for at in others if table.is_numeric(at)]
    ratios = [at for at in numeric if headings.is_ratio(words[at])]
    # SPSS calls its coefficients B, but beside a column A that is a model's name.
    logs = [at for at in find(words, headings.COEFFICIENT) if at != term and "a" not in words]
    logs = logs or [
        at
        for at in numeric
        if re.search("coef|beta", words[at]) and not headings.is_harmless(words[at]) and at not in ratios
    ]
    if {"b", "beta"} <= set(words):  # and the standardised ones Beta
        logs = [at for at in logs if words[at] != "beta"]
    candidates = (ratios or logs if options.odds_ratios else logs or ratios) or numeric or others[:1]
    if options.odds_ratios is None and len(logs) == len(ratios) == 1 and disagree(table, term, *logs, *ratios):
        candidates = list(dict.fromkeys(logs + ratios))
    candidates = [at for at in candidates if not headings.says_standardised(table.header[at])] or candidates
    if len(candidates) != 1:
        names = [table.header[at].strip() for at in sorted(candidates)]
        problem = f"It is not clear which column holds the coefficients: {listing(names or table.header, 40)}."
        if not (names and all(names)):
            raise InputError(f"{source}: {problem} Give each column a heading, and choose with {option('column')}.")
        ask(problem, {"to choose one": {"column": Blank("NAME")}}, ({"column": name} for name in names))
    if set(numeric) - set(candidates):
        notes.info(
            "The coefficients are those in column %r. %s chooses another.",
            table.header[candidates[0]],
            option("column"),
        )
    return candidates[0]


def _estimates(table: Table, columns: Columns, are_ratios: bool) -> Iterator[Estimate]:
    term, column, level, outcome = columns
    names = table.names(term, level)
    counts = Counter(names)
    for at, (name, row) in enumerate(zip(names, table.rows, strict=True)):
        if table.is_caption(at, columns):
            continue
        label, cell = "" if level is None else row[level], row[column]
        is_plain = not label.strip() or (counts[name] == 1 and label.strip().lower() in NO_LEVEL)
        try:
            value = _value(table.grid, name, cell, are_ratios)
        except InputError as error:
            raise InputError(f"{table.grid.source}, line {table.lines[at]}: {error}") from None
        is_reference = value == float(are_ratios) and (not is_plain or cell.strip() in ("0", "1", "0.0", "1.0"))
        estimate = Estimate(
            name,
            value,
            None if is_plain else REFERENCE_MARK.sub("", label) if is_reference else label,
            None if outcome is None else row[outcome].strip(),
            0.0 if is_reference or value is None or not cell.strip()[-1].isdigit() else half_step(cell),
        )
        is_base = counts[name] == 1 and BASE_RATE.fullmatch(name) and (are_ratios or level is not None or " " in name)
        yield estimate._replace(level=None, parts=()) if is_base else estimate


def _value(grid: Grid, name: str, written: str, is_ratio: bool) -> float | None:
    if (value := grid.number(written)) is not None and math.isfinite(value):
        return value
    cell = written.strip()
    if cell.lower() in _ALIASED:
        return None
    if _REFERENCE.fullmatch(cell):
        return float(is_ratio)
    if not cell:
        raise InputError(f"{name[:200]!r} has no coefficient. Give it one, or NA if it is aliased.")
    raise InputError(f"the coefficient of {name[:200]!r} is {cell[:80]!r}. Write a plain number, such as -0.25.")
