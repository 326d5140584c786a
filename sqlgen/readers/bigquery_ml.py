"""The output of BigQuery ML's ML.WEIGHTS and ML.ADVANCED_WEIGHTS, however it was exported."""

import ast
import json
import logging
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from sqlgen.errors import InputError, listing, located, option
from sqlgen.model import Column, Input
from sqlgen.readers.coefficients.building import build
from sqlgen.readers.coefficients.digits import with_common_rounding
from sqlgen.readers.coefficients.estimates import Estimate, Estimates, half_step, is_intercept
from sqlgen.readers.core.contract import Blank, Imported, ask
from sqlgen.readers.core.finishing import with_each_input
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.source import Source
from sqlgen.tabular import Grid

notes = logging.getLogger("sqlgen")

_NULLS = ("", "NA", "NULL", "null", "None", "NaN", "nan")
# One {category, weight}. pandas prints an array of them with no commas between, which is neither JSON nor Python.
_STRUCT = re.compile(r"""\{(?:[^{}\[\]"']|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')*\}""")


def recognises(source: Source) -> bool:
    return len(source.sheets) == 1 and _header(source.grid) is not None


def _header(grid: Grid, wanted: tuple[str, ...] = ("processed_input", "weight")) -> int | None:
    words = ({cell.strip().lower() for cell in row} for row in grid.rows[:50])
    return next((at for at, row in enumerate(words) if row.issuperset(wanted)), None)


def read(source: Source, options: ImportOptions) -> Imported:
    grid = source.grid
    records = _of_one_trial(dict(_records(grid, _header(grid) or 0)), options)
    rows: list[Estimate] = []
    for line, record in records.items():
        with located(f"{grid.source}, line {line}"):
            rows += _estimates(record, grid)
    counts = Counter((row.name, row.outcome) for row in rows)
    rows = [
        row._replace(level=None) if counts[row.name, row.outcome] == 1 and row.level in _NULLS else row for row in rows
    ]
    imported = build(
        Estimates(
            grid.source,
            with_common_rounding(list(map(_resolved, rows))),
            are_ratios=False,
            lists_every_level=True,
            unseen_adds_zero=True,
        ),
        options,
    )
    notes.info("A TRANSFORM clause is not among the weights. If the model has one, score the columns that it makes.")
    info = _feature_info(grid if options.feature_info is None else Source(options.feature_info).grid, options)
    result = with_each_input(imported.result, lambda _, each: _with_info(each, info))
    if unfilled := [name for name, each in result.inputs.items() if each.missing is None]:
        if options.feature_info is not None:
            raise InputError(f"{option('feature_info')} has no mean for {listing(unfilled)}. Export it for this model.")
        notes.info(
            "BigQuery ML replaces a NULL number with its training mean, which the weights do not hold. Such rows "
            "score NULL unless you give the output of ML.FEATURE_INFO, with %s.",
            option("feature_info", "FILE"),
        )
    return replace(imported, result=result)


def _records(grid: Grid, start: int) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row by its line. Spaces are part of a category, and of nothing else."""
    header = [cell.strip().lower() for cell in grid.rows[start]]
    above: dict[str, str] = {}
    for line, cells in zip(grid.lines[start + 1 :], grid.rows[start + 1 :], strict=True):
        if cells[0].startswith("+-"):  # a rule in the table that `bq query` prints
            continue
        if len(cells) != len(header):
            raise InputError(
                f"{grid.source}, line {line}: it has {len(cells)} cells, but the header has {len(header)}. "
                "Export it again."
            )
        record = {k: cell if k.endswith("category") else cell.strip() for k, cell in zip(header, cells, strict=True)}
        if not record.get("processed_input", "input"):  # the console gives each further category a row of its own
            record |= {key: above[key] for key in ("processed_input", "class_label", "trial_id") if key in above}
        yield line, (above := record)


def _of_one_trial(records: dict[int, dict[str, str]], options: ImportOptions) -> dict[int, dict[str, str]]:
    trials = list(dict.fromkeys(record.get("trial_id", "") for record in records.values()))
    if options.column is not None and str(options.column) not in trials:
        raise InputError(f"{option('column', options.column)} must be a trial_id of the weights: {listing(trials)}.")
    if options.column is None and len(trials) > 1:
        ask(
            f"It holds the weights of {len(trials)} trials: {listing(trials)}. ML.TRIAL_INFO shows which is optimal.",
            {"for that trial_id": {"column": Blank("ID")}},
            ({"column": trial} for trial in trials),
        )
    chosen = trials[:1] if options.column is None else [str(options.column)]
    return {line: record for line, record in records.items() if record.get("trial_id", "") in chosen}


def _resolved(row: Estimate) -> Estimate:
    """A name is a column's, whatever it looks like: only __INTERCEPT__ is not."""
    if row.name.startswith("_TS_"):
        raise InputError(
            f"{row.name!r} is one of the features that BigQuery ML makes of a TIMESTAMP, which no table has. Train on "
            "columns that your query extracts from it, such as the hour or the day of the week."
        )
    if row.name == "__INTERCEPT__" or not is_intercept(row.name):
        return row
    return row._replace(parts=(Column(row.name) if row.level is None else (row.name, row.level),))


def _feature_info(grid: Grid, options: ImportOptions) -> dict[str, list[float | None]]:
    """The mean, least and greatest value of each input, from ML.FEATURE_INFO alone or joined to the weights."""
    if (start := _header(grid, ("mean",))) is None:
        if options.feature_info is None:
            return {}
        raise InputError(f"{grid.source}: it lacks the column `mean`. Export SELECT * FROM ML.FEATURE_INFO(MODEL m).")
    return {
        record.get("processed_input", record.get("input", "")).casefold(): [
            grid.number(record.get(key, "")) for key in ("mean", "min", "max")
        ]
        for _, record in _records(grid, start)
    }


def _with_info(source: Input, info: Mapping[str, Sequence[float | None]]) -> Input:
    mean, low, high = info.get(source.name.casefold(), [None] * 3)
    if source.levels or source.type != "number" or mean is None:
        return source
    return replace(source, missing=mean, range=None if low is None or high is None else (low, high))


def _estimates(record: Mapping[str, str], grid: Grid) -> Iterator[Estimate]:
    levels = [(record.get("category"), record["weight"])]
    if record["weight"] in _NULLS and "category_weights.weight" in record:
        levels = [(record.get("category_weights.category"), record["category_weights.weight"])]
    elif record["weight"] in _NULLS:
        levels = list(_category_weights(record.get("category_weights", ""))) or levels
    for level, text in levels:
        if (weight := grid.number(text)) is None or not math.isfinite(weight):
            raise InputError(f"the weight of {record['processed_input']!r} is {text!r}, not a number. Export it again.")
        yield Estimate(
            record["processed_input"], weight, level, record.get("class_label"), half_step(text) * bool(weight)
        )


def _category_weights(cell: str) -> Iterator[tuple[str | None, str]]:
    if not re.fullmatch(r'(?:\{\s*"category_weights":)?[\s\[\],}]*', _STRUCT.sub("", cell)):
        raise InputError("category_weights is cut short or cannot be read. Export the query's result as JSON.")
    for text in _STRUCT.findall(cell):
        entry = _struct(text)
        if not isinstance(entry, dict) or entry.keys() != {"category", "weight"}:
            raise InputError(f"{text[:80]!r} is not a category with its weight. Export the query's result as JSON.")
        yield "_null_filler" if entry["category"] is None else str(entry["category"]), str(entry["weight"])


def _struct(text: str) -> object:
    """As JSON, or else as Python prints it."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(text)
    return None
