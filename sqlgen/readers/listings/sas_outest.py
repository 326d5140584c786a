"""SAS's OUTEST= data sets: a row for each model, and a column for each parameter, with its levels glued on."""

import re
from collections.abc import Iterator, Mapping

from sqlgen.errors import InputError, option
from sqlgen.model import Column, level_text
from sqlgen.readers.coefficients import Estimates
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.core.source import Source
from sqlgen.readers.listings import page
from sqlgen.readers.listings.page import Line, Part
from sqlgen.readers.listings.sas import with_codings

SIGNATURE = re.compile(r"(?i)\b_(?:LINK|MODEL)_\W+_TYPE_\b")
_MOST_CODES = 1000  # a number with more values is no class variable
_MODELS = ("PARMS", "RIDGE", "IPC")  # the other types of row hold covariances and standard errors


def read(source: Source, sample: Sample, options: ImportOptions) -> Estimates:
    header, *lines = _from_header(page.lines_of(source))
    names = [name.upper() if re.fullmatch("_.+_", name) else name for name in header.cells]
    names = [re.sub("(?i)^intercept", "Intercept", name) for name in names]  # VALIDVARNAME=UPCASE writes capitals
    records = []
    for line in lines:
        if not set(_MODELS).isdisjoint(line.cells):
            if len(line.cells) != len(names):
                raise InputError(f"line {line.number}: its cells are not under the headings. Export the data as CSV.")
            records.append(dict(zip(names, line.cells, strict=True)))
    about = [" ".join(record.get(key, "") for key in ("_MODEL_", "_DEPVAR_", "_NAME_")).strip() for record in records]
    record = page.chosen(records, about, options)
    outcome = record.get("_DEPVAR_", "").upper()
    if sum(name.startswith("Intercept") for name in names) > 1:
        raise InputError("OUTEST leaves out a class of an ordinal or multinomial model. Import the listing instead.")
    spellings = _spellings(sample)
    rows = [
        page.estimate_of(name, cell, _parts(name, spellings, "_LINK_" in record), is_exact=cell == "0")
        for name, cell in list(record.items())[names.index("_TYPE_") :]
        if cell not in ("", ".")
        and not re.fullmatch("_.+_|", name)
        and name.upper() != outcome  # REG gives its outcome -1
    ]
    link = page.link_named(record.get("_LINK_", "identity"))
    has_intercept = record.get("Intercept", ".") != "."
    estimates = Estimates(source.name, rows, link=link, offsets=(), are_ratios=False, has_intercept=has_intercept)
    return with_codings(estimates, {}, True, options)


def _from_header(lines: list[Line]) -> list[Line]:
    lines = [line if line.is_delimited else line._replace(cells=line.words) for line in lines]
    headers = [at for at, line in enumerate(lines) if "_TYPE_" in line.text.upper()]
    if len(headers) > 1 or any(line.cells[0] == "Obs" for line in lines[headers[0] + 1 :]):
        raise InputError("the data set is printed in several panels. Export it as CSV, and import that.")
    return lines[headers[0] :]


def _spellings(sample: Sample) -> dict[str, list[Part]]:
    """Each way in which a column, alone or with one of its levels, can start a parameter's name."""
    spellings: dict[str, list[Part]] = {}
    for name in dict.fromkeys([*sample.columns, *sample.stated]):
        if sample.kind(name) != "text":
            spellings.setdefault(name.casefold(), []).append(Column(name))
        known = sample.levels(name)
        is_class = known and (known.kind == "text" or len(known.values) <= _MOST_CODES)
        for label in (level_text(level).removesuffix(".0") for level in (known.values if known and is_class else ())):
            # In a name, SAS writes a number's minus as N and its point as D, and other symbols as _.
            glued = label.replace("-", "N").replace(".", "D") if page.is_number(label) else re.sub(r"\W", "_", label)
            for spelling in {label, glued}:
                spellings.setdefault((name + spelling).casefold(), []).append((name, label))
    return spellings


def _parts(name: str, spellings: Mapping[str, list[Part]], may_have_levels: bool) -> list[Part]:
    if name == "Intercept":
        return []
    if not (may_have_levels and spellings) or any(isinstance(p, Column) for p in spellings.get(name.casefold(), ())):
        return [Column(name)]
    readings = _readings(name.casefold(), spellings)
    first, second = next(readings, None), next(readings, None)
    if first is None or second is not None:
        raise InputError(
            f"{name!r} is not one clear column of the sample, or product of columns with their levels. Give a sample "
            f"with every level, list them with {option('levels')}, or import the ParameterEstimates table."
        )
    return first


def _readings(rest: str, spellings: Mapping[str, list[Part]], depth: int = 0) -> Iterator[list[Part]]:
    if not rest:
        yield []
    for cut in range(1, len(rest) + 1) if depth < 4 else ():
        for part in spellings.get(rest[:cut], ()):
            yield from ([part, *others] for others in _readings(rest[cut:], spellings, depth + 1))
