"""Scorecards as they are exported: points for each bin, or a weight of evidence with its variable's coefficient."""

import logging
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sqlgen.errors import InputError, did_you_mean, listing, located, option
from sqlgen.model import INTERCEPT
from sqlgen.numerals import NUMBER
from sqlgen.readers.coefficients import Estimate, Estimates, build, headings
from sqlgen.readers.coefficients.bands import interval_of
from sqlgen.readers.coefficients.estimates import is_intercept
from sqlgen.readers.coefficients.headings import find, word
from sqlgen.readers.coefficients.levels import is_policy_label, is_total, levels_by_label
from sqlgen.readers.coefficients.long_form import NO_VALUE, Table, long_form
from sqlgen.readers.core.contract import Blank, Imported, ask
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.core.source import Source
from sqlgen.readers.rating.wording import BASE_RATE, plain

notes = logging.getLogger("sqlgen")

_BIN = f"bin attribute bins binning {headings.LEVEL} value range"
_WOE = "woe weightofevidence"
_CHANGES_POINTS = "weight weights weighting multiplier segment"
_SPECIAL = "Special"
_BASE_POINTS = re.compile(r"(?i)^(?=.*\d).*\b(?:base(?!d)|start|initial|constant|intercept|offset|add\b)")
#: optbinning prints the levels of a bin as numpy or pandas does, perhaps with their type around them.
_ARRAY = re.compile(r"(?:<\w+>\s*)?\[(.*?)\](?:,?\s*(?:Length|Categories)\b.*)?", re.DOTALL)
_QUOTED = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""")

#: The two commonest values of the variables' Special bins, each with its count.
_Commonest = Sequence[tuple[float, int]]


class Bin(NamedTuple):
    label: str
    value: float
    rows: float | None  # how many it was fitted on


def recognises(source: Source) -> bool:
    if len(source.sheets) != 1:
        return False
    for row in source.grid.rows[:20]:
        if _is_header(row):
            words = list(map(word, row))
            return bool(find(words, headings.POINTS) or (find(words, _WOE) and find(words, headings.COEFFICIENT)))
        if re.search(r"(?i)\bbase(?!d)", " ".join(row)):
            break  # a number above the table makes it a rating workbook's block
    return False


def _is_header(row: Sequence[str]) -> bool:
    words = list(map(word, row))
    return bool(find(words, headings.TERM) and find(words, _BIN) and not find(words, "from min"))


def read(source: Source, options: ImportOptions) -> Imported:
    table, sample = long_form(source.grid), Sample(options)
    if not _is_header(table.header):
        raise InputError(f"{source.name}, line {table.lines[0]}: the first bin must be right under the headings.")
    has_points, columns = _value_columns(table, options)
    variables = _variables(table, columns, sample)
    specials = Counter(each.value for bins in variables.values() for each in bins if each.label == _SPECIAL)
    usual, rows = specials.most_common(2), []
    with located(source.name):
        for name, bins in variables.items():
            if is_intercept(name) or (len(bins) == 1 and BASE_RATE.fullmatch(plain(name))):
                rows += [Estimate(INTERCEPT, each.value) for each in bins]
            else:
                rows += _estimates(name, bins, usual, sample, options)
    _ask_about_the_rest(table, any(row.is_intercept for row in rows), options)
    estimates = Estimates(
        source.name,
        rows,
        link="identity" if has_points else options.link or "logit",
        are_ratios=False,
        lists_every_level=True,
        has_intercept=False if has_points and options.intercept is None else None,
    )
    codes = {f"{name}:{each.label}" for name, bins in variables.items() for each in bins}
    terms = {name: term for name, term in options.terms.items() if name not in codes}
    for name in set(options.drop) - codes - {_SPECIAL, *table.header}:
        raise InputError(
            f"{option('drop', [name])}: the scorecard has no such bin or column.{did_you_mean(name, codes)}"
        )
    return build(estimates, replace(options, terms=terms, drop=(), column=None))


def _ask_about_the_rest(table: Table, has_base: bool, options: ImportOptions) -> None:
    """Other columns and remarks are left out, so those that seem to bear on the score are questions."""
    found = (table.header[at] for at in find(table.words, _CHANGES_POINTS))
    if doubtful := [heading for heading in found if heading not in options.drop]:
        ask(
            f"It has columns that may change the points, or whom they apply to: {listing(doubtful)}.",
            {"if they have no part in the score": {"drop": doubtful}},
        )
    if not has_base and options.intercept is None and (remark := next(filter(_BASE_POINTS.search, table.remarks), "")):
        ask(
            f"It has no row of base points, but says {remark.strip()[:80]!r}.",
            {"to give them": {"intercept": Blank("VALUE")}, "if there are none": {"intercept": 0}},
        )


def _value_columns(table: Table, options: ImportOptions) -> tuple[bool, list[int]]:
    """Whether the values are points, and the columns whose product they are. A logit link asks for the log odds."""
    woe, coefficient = find(table.words, _WOE)[:1], find(table.words, headings.COEFFICIENT)[:1]
    points = find(table.words, word(options.column) if options.column else headings.POINTS)
    if options.column and not points:
        raise InputError(f"{option('column', options.column)} must name one of {listing(table.header)}.")
    if woe and coefficient and (not points or points[:1] in (woe, coefficient) or options.link == "logit"):
        return False, woe + coefficient
    if options.link not in (None, "identity"):
        raise InputError(f"{table.grid.source}: points add up, and have no {options.link} link. Leave the link out.")
    return True, points[:1]


def _variables(table: Table, columns: Sequence[int], sample: Sample) -> dict[str, list[Bin]]:
    """A variable's coefficient may stand beside its first bin only."""
    variable, label = find(table.words, headings.TERM)[0], find(table.words, _BIN)[0]
    names = table.names(variable, label)
    counts = table.numbers("count") or [None] * len(names)
    variables: dict[str, list[Bin]] = {}
    coefficients: dict[str, float | None] = {}
    for row, line, count, name, following in zip(
        table.rows, table.lines, counts, names, [*names[1:], ""], strict=False
    ):
        is_lone_total = name not in variables and is_total(name, sample) and not sample.column(name)
        if following != name and (is_lone_total or is_total(row[label], sample)):
            continue
        *woe, value = (table.grid.number(row[at]) for at in columns)
        if woe:
            if row[columns[-1]].strip():
                coefficients[name] = value
            weight, coefficient = 1 if is_intercept(name) else woe[0], coefficients.get(name)
            value = None if coefficient is None or weight is None else weight * coefficient
        if following == name and not (row[label] + row[columns[0]]).strip():
            continue  # a name on a row of its own, above its bins
        if row[label].strip() == "<missing>" and row[columns[0]].strip() == "NaN":
            continue  # MATLAB's row for a variable that has no missing bin
        if value is None or not math.isfinite(value):
            found = " and ".join(f"{row[at][:40]!r} for {table.header[at]}" for at in (variable, *columns))
            raise InputError(f"{table.grid.source}, line {line}: it has {found}. Give a name and plain numbers.")
        variables.setdefault(name, []).append(Bin(row[label].strip(), value, count))
    return variables


def _estimates(
    name: str, bins: Sequence[Bin], usual: _Commonest, sample: Sample, options: ImportOptions
) -> Iterator[Estimate]:
    if len(bins) == 1 and bins[0].label.lower() in ("", *NO_VALUE):  # points for each unit of a number
        yield Estimate(name, bins[0].value)
        return
    labels = [each.label for each in bins if each.label != _SPECIAL and not is_policy_label(each.label)]
    are_arrays = all(map(_ARRAY.fullmatch, labels))
    is_banded = not are_arrays and any(map(interval_of, labels))
    known = sample.levels(name)
    if is_banded and any(each.label == _SPECIAL for each in bins):
        _ask_about_edges(name, labels, sample, options)
    typed = levels_by_label((each.label for each in bins), known)
    for each in bins:
        if are_arrays and (array := _ARRAY.fullmatch(each.label)):
            levels = _array_levels(array[1], name)
        elif _is_special(each.label, is_banded) and not (known and each.label in known):
            levels = _codes(name, each, usual, sample, options)
        else:
            levels = each.label.split("%,%") if "%,%" in each.label else typed[each.label]
            levels = ["All other" if level == "_UNKNOWN_" else level for level in levels]  # SAS's word for a new level
        yield from (Estimate(name, each.value, level) for level in levels)


def _array_levels(array: str, name: str) -> list[str]:
    if re.search(r"(?:^|[\s,])\.\.\.(?:$|[\s,])", _QUOTED.sub("", array)):
        raise InputError(f"a bin of {name!r} is cut short with '...'. Import optbinning's Scorecard itself.")
    if quoted := _QUOTED.findall(array):
        return [re.sub(r"\\(.)", r"\1", single or double) for single, double in quoted]
    return re.split(r",\s*" if "," in array or not NUMBER.match(array.strip()) else r"\s+", array.strip())


def _is_special(label: str, is_banded: bool) -> bool:
    """optbinning calls its bin of special codes Special, or else by the name that its user gave."""
    is_named = is_banded and not (is_policy_label(label) or re.search(r"^[-+.\d(\[<>]|%,%", label))
    return label == _SPECIAL or is_named


def _codes(name: str, special: Bin, usual: _Commonest, sample: Sample, options: ImportOptions) -> list[str]:
    """optbinning prints a Special row whether or not there are codes, and never prints the codes."""
    key = f"{name}:{special.label}"
    if key in options.terms:
        return [code.strip() for code in options.terms[key].split(",")]
    if key in options.drop or special.label in options.drop or special.rows == 0:
        return []
    known = sample.levels(name)
    suspects = _likely_codes([float(value) for value in known.values]) if known and known.kind != "text" else []
    # An empty bin has a weight of 0, which gives it the same points in every variable.
    is_unusual = len(usual) > 1 and (special.value != usual[0][0] or usual[0][1] == usual[1][1])
    if special.rows or suspects or is_unusual or special.label != _SPECIAL:
        codes = ",".join(f"{code:.15g}" for code in suspects) or Blank("CODE,CODE")
        ask(
            f"The bin {special.label!r} of {name!r} seems to be in use, but the table does not list its codes.",
            {"to list them": {"terms": {key: codes}}, "if there are none": {"drop": [key]}},
        )
    else:
        notes.info(
            "%r is taken to have no special codes. If it has, give %s.",
            name,
            option("terms", {key: "-9,-8"}),
        )
    return []


def _likely_codes(values: Sequence[float]) -> list[float]:
    """Of a sample's sorted values: a few negative whole numbers among positive ones, or a lone 999."""
    negative = [value for value in values if value < 0]
    codes = negative if len(negative) <= min(4, len(values) // 3) and all(v.is_integer() for v in negative) else []
    is_nines = len(values) > 1 and re.fullmatch(r"9+[7-9]", f"{values[-1]:.15g}") and values[-1] > 2 * values[-2]
    return [*codes, values[-1]] if is_nines else codes


def _ask_about_edges(name: str, labels: Sequence[str], sample: Sample, options: ImportOptions) -> None:
    """optbinning prints its edges to two decimals, so a value that close to one may be in either bin."""
    known = sample.levels(name)
    edges = {edge for label in labels for edge in re.findall(r"-?\d+\.\d+", label)}
    if options.rounded or not known or known.kind != "number" or not all(edge[-3] == "." for edge in edges):
        return
    values = np.asarray(known.values)
    for edge in sorted(edges):
        distances = np.abs(values - float(edge))
        if (near := values[(distances > 0) & (distances < 0.005)]).size:
            ask(
                f"The edges of {name!r} are printed to two decimals, so the sample's {near[0]:.8g} may lie on either "
                f"side of {edge}. optbinning's Scorecard itself imports with every digit.",
                {"to take the edges as printed": {"rounded": True}},
            )
            return
