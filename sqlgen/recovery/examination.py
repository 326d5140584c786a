"""From raw inputs and answers to a finding: what is left out first, and which answers are not scores at all."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlgen.batching import batches
from sqlgen.errors import InputError, listing, option
from sqlgen.model import Input
from sqlgen.recovery.columns import (
    LABELS_REMEDY,
    input_of,
    is_constant,
    is_identifier,
    require_no_stray_text,
    typed_column,
)
from sqlgen.recovery.findings import Finding
from sqlgen.recovery.identification import require_few_cells
from sqlgen.recovery.observations import WORKING_CELLS, Undecided, coefficient_count, observe
from sqlgen.recovery.verdicts import investigate
from sqlgen.reference import Floats
from sqlgen.reference.rows import Mask, Positions

_MOST_LABELS = 10
_ROUNDS = 8
_MOST_MISSED = 2_000
_OUTLYING = 200  # times the mean squared error
_ROWS_A_LEVEL = 5


def examine(
    table: pa.Table,
    answers: Floats,
    *,
    asked: Mapping[str, Input] | None = None,
    start: Finding | None = None,
    approximately: bool = True,
) -> Finding | None:
    """`answers` is NaN where the black box gave none. The other keywords are those of `input_of` and `investigate`.

    The table may fill half the memory, so it is read a column or a slice at a time, and never copied.
    """
    answered = np.isfinite(answers)
    distinct = np.unique(answers[answered])
    _require_scores(distinct, int(answered.sum()))
    fixed, identifiers, thin, inputs = {}, list[str](), list[str](), {}
    for name in table.column_names:
        column = typed_column(name, table[name])
        column = column if answered.all() else column.filter(answered)
        if is_constant(column):
            fixed[name] = column[0].as_py()
        # Text that seldom repeats has too few rows for each level. That is no matter if the rest explains the answers.
        elif asked is None and pa.types.is_string(column.type) and (is_identifier(column) or _is_thin(column)):
            require_no_stray_text(name, column)
            (identifiers if is_identifier(column) else thin).append(name)
        else:
            inputs[name] = input_of(name, column, asked[name] if asked else None)
    if not inputs:
        if identifiers or thin:
            raise _too_thin(thin or identifiers)
        raise Undecided("no input varies beside the answers. Send the inputs with them.")
    finding = _investigated(table.select(list(inputs)), answers, inputs, asked is not None, start, approximately)
    if finding is None:
        return None
    if not finding.is_match and thin:
        raise _too_thin(thin)
    if not finding.is_match and len(distinct) <= _MOST_LABELS and (distinct == np.rint(distinct)).all():
        labels = listing(map(int, distinct))
        raise InputError(f"the answers {labels} look like class labels, not scores. {LABELS_REMEDY}")
    return replace(finding, unanswered=int(np.sum(~answered)), fixed=fixed, identifiers=[*identifiers, *thin])


def _investigated(
    table: pa.Table,
    answers: Floats,
    inputs: Mapping[str, Input],
    is_asked: bool,
    start: Finding | None,
    approximately: bool,
) -> Finding | None:
    """A long log is investigated on some of its rows. The others test the result, and join them if it misses."""
    count, answered = coefficient_count(inputs), np.isfinite(answers)
    require_few_cells(int(answered.sum()), count)
    room = WORKING_CELLS // count // 2 + 2 * count
    chosen = answered if answered.sum() <= room else _some_rows(table, answered, inputs, room)
    finding, rng = None, np.random.default_rng(0)
    for attempt in range(_ROUNDS):
        seen = observe(table, answers, chosen, inputs, is_asked=is_asked)
        found = investigate(seen, start, approximately=approximately)
        if found is None or (chosen == answered).all():
            return found
        others = np.where(chosen, np.nan, answers)
        parts = list(zip(batches(table, room), batches(others, room), strict=True))
        errors = np.concatenate([found.errors_on(*part) for part in parts])
        finding = replace(found, further_errors=errors[np.isfinite(others)])
        if found.is_match:
            start, missed = found, np.concatenate([found.misses(*part) for part in parts])
        else:  # a rare rule may have too few rows among those chosen, and then its others stand out
            squares = np.nan_to_num(errors) ** 2
            missed = (squares > _OUTLYING * squares.mean()) & (attempt == 0)
        if not missed.any():
            return finding
        chosen = chosen | (missed & (rng.random(len(table)) < _MOST_MISSED / missed.sum()))
    return finding and replace(finding, verdict="approximate")


def _some_rows(table: pa.Table, answered: Mask, inputs: Mapping[str, Input], count: int) -> Mask:
    """Rows at random, and a few for each level, however rare."""
    chosen = np.zeros(len(table), dtype=bool)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(answered))
    chosen[rows[:count]] = True
    for name, source in inputs.items():
        if source.levels or source.missing is not None:
            column = typed_column(name, table[name])
            column = column if source.levels else pc.is_null(column)
            chosen[_first_of_each(np.asarray(pc.index_in(column, column.unique()))[rows], rows)] = True
    return chosen


def _first_of_each(codes: Positions, rows: Positions) -> Positions:
    order = np.argsort(codes.astype(np.int16), kind="stable")
    return rows[order[np.arange(len(rows)) - np.searchsorted(codes[order], codes[order]) < _ROWS_A_LEVEL]]


def _is_thin(column: pa.ChunkedArray) -> bool:
    return len(column.unique()) > len(column) / 2


def _require_scores(distinct: Floats, count: int) -> None:
    if set(distinct) == {0, 1}:
        raise InputError(f"every answer is 0 or 1: these are class labels, not scores. {LABELS_REMEDY}")
    if len(distinct) < 2:
        raise Undecided(
            f"too few rows to tell: {count:,} have an answer, and no two answers differ. "
            f"Check {option('target')}, and send scores, not labels, for rows that the black box tells apart."
        )


def _too_thin(names: list[str]) -> Undecided:
    return Undecided(
        f"too few rows to tell: most levels of {listing(names)} occur only once. Send at least three rows for each, "
        f"as `sqlgen probe` writes them, or leave out with {option('exclude')} a column that is not an input."
    )
