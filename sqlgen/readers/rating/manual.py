"""The rating manual that `sqlgen report` writes, back to its spec's document. docs/import/workbooks.md has the layout.

Each sheet has a title, then facts (a key, with its values beside it), then at most one table.
"""

import json
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from typing import Any

from sqlgen.errors import InputError, listing, located
from sqlgen.readers.core.contract import Imported, ask
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.source import Source
from sqlgen.readers.rating import wording
from sqlgen.spec import spec_of, values
from sqlgen.spec.coefficients import log_of
from sqlgen.spec.inputs import SPANS
from sqlgen.spec.writing import Document
from sqlgen.tabular import Grid
from sqlgen.tabular.sheets import StoredNumber, StoredTruth

notes = logging.getLogger("sqlgen")

FORMAT = "sqlgen rating manual, version 1"
#: The keys of a spec that stand as facts, each under `heading(key)`.
SETTINGS = (
    *"name description link family dispersion theta variance_power offset threshold".split(),
    *"base_rate intercept by missing unseen".split(),
)
LISTS = ("classes", "intercepts", "cutpoints", "outputs")
#: A text cell in double quotes is JSON, which can spell what a cell cannot hold, such as the empty string.
QUOTED = re.compile(r'".*"', re.DOTALL)
_SCALES = ("Relativity", "Coefficient")
_OPENERS = ("format", "holds", "step")  # a sheet's facts start with one of these
_MARKS = (*_OPENERS, "note", "class", "factor", "values", "type")

Table = list[tuple[int, list[Any]]]  # each row with its number, the header first


def heading(key: str) -> str:
    return key.replace("_", " ").capitalize()


def _key(cell: object) -> str:
    return str(cell).strip().lower().replace(" ", "_")


@dataclass
class Sheet:
    facts: dict[str, Any]
    table: Table

    @property
    def records(self) -> Iterator[dict[str, Any]]:
        """The table's rows by heading, without their empty cells."""
        keys = list(map(_key, self.table[0][1]))
        for _, row in self.table[1:]:
            yield {key: cell for key, cell in zip(keys, row, strict=True) if cell is not None}


def recognises(source: Source) -> bool:
    tops = (row for grid in source.sheets.values() for row in grid.rows[:9]) if source.is_workbook else ()
    return any(_key(row[0]) == "format" and _key("".join(row[1:2])).startswith("sqlgen_rating_manual") for row in tops)


def read(source: Source, options: ImportOptions) -> Imported:
    for name in set(options.drop) - source.sheets.keys():
        raise InputError(
            f"{source.name}: there is no sheet {name!r} to leave out. It has {listing(source.sheets, 40)}."
        )
    sheets = {name: _sheet(grid) for name, grid in source.sheets.items() if name not in options.drop}
    document: Document = {}
    # The front sheet lists the steps, and their own sheets say what the tables of factors belong to.
    for name in sorted(sheets, key=lambda name: ("format" not in sheets[name].facts, "holds" in sheets[name].facts)):
        sheet = sheets[name]
        with located(source.sheets[name].source):
            if sheet.facts:
                _add(sheet, document)
            elif wording.PROSE_SHEET.fullmatch(wording.plain(name)) and not _has_numbers(source.sheets[name]):
                notes.info("The sheet %r is read as notes.", name)
            else:
                ask(f"The sheet {name!r} is no part of the manual.", {"to leave it out": {"drop": [name]}})
    with located(source.name):
        for entry in [document, *document.get("values", {}).values()]:
            _settle_scale(entry)
        return Imported(spec_of(document, source.stem))


def _has_numbers(grid: Grid) -> bool:
    return any(isinstance(cell, StoredNumber) for row in grid.rows for cell in row)


def _sheet(grid: Grid) -> Sheet:
    rows: Table = []
    for line, row in zip(grid.lines, grid.rows, strict=True):
        # A sentence that stands alone, below an empty row or another such sentence, is a remark.
        if len(row[0].split()) > 2 and not any(row[1:]) and not (rows and rows[-1][0] == line - 1):
            continue
        rows.append((line, list(map(_value, row))))
    rows = list(dropwhile(lambda row: _key(row[1][0]) not in _OPENERS or not any(row[1][1:2]), rows))  # the title
    stated = list(takewhile(lambda row: _key(row[1][0]) in (*SETTINGS, *LISTS, *_MARKS), rows))
    facts = {_key(key): cells if _key(key) in LISTS else next(iter(cells), None) for _, (key, *cells) in stated}
    table = rows[len(stated) :]
    # Whatever stands beyond an empty column is the reader's own working.
    width = len(list(takewhile(lambda cell: cell is not None, table[0][1]))) if table else 0
    if width > 2 and "values" not in facts and table[0][1][width - 2] in _SCALES:
        width -= _key(table[0][1][width - 1]) in ("note", "notes", "comment", "comments")
    return Sheet(facts, [(line, row[:width]) for line, row in table if row[:width] != [None] * width or not width])


def _value(cell: str) -> object:
    if isinstance(cell, StoredNumber):
        return int(cell) if cell.lstrip("-").isdecimal() else float(cell)
    if isinstance(cell, StoredTruth):
        return cell == "TRUE"
    try:
        return json.loads(cell) if QUOTED.fullmatch(cell) else cell or None
    except ValueError:
        return cell


def _add(sheet: Sheet, document: Document) -> None:
    facts = sheet.facts
    if _key(facts.get("format", FORMAT)) != _key(FORMAT):
        raise InputError(f"this sqlgen reads {FORMAT!r}, not {facts['format']!r}. Upgrade sqlgen.")
    entry = _step(document, facts.get("step"))
    holds = _key(facts.get("holds", "settings"))
    if holds == "settings":
        _add_settings(sheet, entry)
    elif not sheet.table:
        raise InputError("its table is gone. Restore it, or delete the sheet.")
    elif holds in ("inputs", "levels"):
        for record in sheet.records:
            _add_input(record, _step(document, record.pop("in_step", None)))
    elif holds == "draws":
        entry["draws"] = {name: list(draws) for name, *draws in zip(*(row for _, row in sheet.table), strict=True)}
    else:
        _add_terms(sheet, _section(entry, facts))


def _step(document: Document, name: object) -> Document:
    if name is not None and str(name) not in document.get("values", {}):
        raise InputError(f"the front sheet has no step {name!r}. Add it there, or delete what belongs to it.")
    entry: Document = document if name is None else document["values"][str(name)]
    return entry


def _add_settings(sheet: Sheet, entry: Document) -> None:
    """The front sheet, or that of a model or choice in a calculation."""
    facts = sheet.facts
    # A cell cannot tell 1.0 from 1.
    typed: Callable[[Any], object] = float if facts.get("type") == "number" else lambda label: label
    entry |= {key: value for key, value in facts.items() if key in SETTINGS}
    entry |= {key: [cell for cell in facts[key] if cell is not None] for key in LISTS if key in facts}
    if "classes" in entry:
        entry["classes"] = list(map(typed, entry["classes"]))
    if entry.pop("intercepts", None) is not None:
        pairs = zip(entry.get("classes", ()), facts["intercepts"], strict=False)
        entry["classes"] = [{"class": label, "intercept": intercept} for label, intercept in pairs]
    if not sheet.table:
        return
    (line, header), rows = sheet.table[0], sheet.table[1:]
    if header[:2] == ["Calculate", "Formula"]:
        steps = [(at, [str(name), {} if text is None else {"formula": text}]) for at, (name, text, *_) in rows]
        entry["values"] = _nested(steps)
    elif "by" in facts and header[1:] in (["Value"], ["Label"]):
        cases = _nested([(at, [key, typed(_filled(case, at))]) for at, (key, case) in rows])
        entry["cases" if header[1] == "Value" else "labels"] = cases
    else:
        raise InputError(f"row {line}: {listing(header) or 'this'} is no part of the manual. Delete it.")


def _add_input(record: dict[str, Any], entry: Document) -> None:
    name = str(record.pop("input", ""))
    described = entry.setdefault("inputs", {}).setdefault(name, {})
    if "level" in record:
        described.setdefault("levels", []).append(record.pop("level"))
    if "fixed_at" in record:
        entry.setdefault("at", {})[name] = record.pop("fixed_at")
    for key in SPANS:
        if record.keys() & {f"{key}_from", f"{key}_to"}:
            described[key] = [record.pop(f"{key}_from", "-inf"), record.pop(f"{key}_to", "inf")]
    described |= record


def _section(entry: Document, facts: dict[str, Any]) -> Document:
    if "class" not in facts:
        return entry
    for section in entry.get("classes", ()):
        if isinstance(section, dict) and section["class"] == facts["class"]:
            return section
    raise InputError(f"the model has no class {facts['class']!r}. Add it to Classes, or delete this sheet.")


def _add_terms(sheet: Sheet, section: Document) -> None:
    """Terms wait under their table's heading, until it is known whether all the model's are relativities."""
    (line, header), rows = sheet.table[0], sheet.table[1:]
    scale = sheet.facts.get("values", header[-1] if header else None)
    if scale not in _SCALES:
        raise InputError(
            f"row {line}: the table's last column must be Relativity or Coefficient, not {scale!r}. "
            "Leave an empty column between the table and your own working."
        )
    if "values" in sheet.facts:
        cells = [(at, [row[0], top, cell]) for at, row in rows for top, cell in zip(header[1:], row[1:], strict=True)]
    else:
        cells = rows
    numbers = [(at, [*keys, values.number(_filled(cell, at), f"row {at}")]) for at, (*keys, cell) in cells]
    for at, (*_, number) in numbers if scale == "Relativity" else ():
        log_of(number, f"row {at}")
    nested = _nested(numbers)
    waiting = section.setdefault("terms", [])
    terms = {sheet.facts["factor"]: nested} if "factor" in sheet.facts else nested
    waiting += [(str(term), value, scale == "Relativity") for term, value in terms.items()]


def _settle_scale(entry: Document) -> None:
    sections = [section for section in entry.get("classes", ()) if isinstance(section, dict)]
    for section in [entry, *sections]:
        waiting = section.pop("terms", [])
        are_ratios = [is_ratio for _, _, is_ratio in waiting]
        if (any(are_ratios) or "base_rate" in section) and _key(entry.get("link")) != "log":
            raise InputError(f"relativities multiply, so the link is log and not {entry.get('link')}. Correct it.")
        is_tariff = "base_rate" in section and all(are_ratios)
        if "base_rate" in section and not is_tariff:
            section["intercept"] = _logged(values.number(section.pop("base_rate"), "Base rate"))
        for term, value, is_ratio in waiting:
            terms = section.setdefault("relativities" if is_tariff else "coefficients", {})
            while term in terms:  # two terms may be cut(x), each with its own bands
                term += " "
            terms[term] = _logged(value) if is_ratio and not is_tariff else value


def _logged(value: Any) -> object:
    if isinstance(value, dict):
        return {key: _logged(inner) for key, inner in value.items()}
    return log_of(value, "Base rate")


def _filled(cell: object, line: int) -> object:
    if cell is None:
        raise InputError(f"row {line}: a cell is empty. Fill it in, or delete the row.")
    return cell


def _nested(rows: Table) -> Document:
    """Each row's last cell, under the keys before it."""
    nested: Document = {}
    for line, (*keys, value) in rows:
        branch = nested
        for key in keys[:-1]:
            branch = branch.setdefault(_filled(key, line), {})
        if _filled(keys[-1] if keys else None, line) in branch:
            raise InputError(f"row {line}: {listing(keys)} is listed twice. Keep one.")
        branch[keys[-1]] = value
    return nested
