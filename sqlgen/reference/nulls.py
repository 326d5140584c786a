"""Why each row is NULL: the first of the model's causes that holds there."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sqlgen.model import Keyed
from sqlgen.model.null_causes import Cause, null_causes
from sqlgen.model.uses import special_codes
from sqlgen.reference.design import factor_values
from sqlgen.reference.evaluation import Evaluation, is_null
from sqlgen.reference.rows import UNKNOWN, Mask, Rows


def null_reasons(evaluation: Evaluation, *, with_levels: bool = True) -> NDArray[Any]:
    """Text for each row in which an output is NULL, and None for the rest. An unseen level is quoted, if wanted."""
    calculation = evaluation.calculation
    reasons: dict[str, NDArray[Any]] = {}
    for name, causes in null_causes(calculation).items():
        reason = reasons[name] = np.full(evaluation.count, None, dtype=object)
        draws = evaluation.outputs.rows_each(calculation)
        open_rows = evaluation.unscored(name).reshape(evaluation.count, draws).any(axis=1)
        for cause in causes:
            if not open_rows.any():
                break
            holds = open_rows & _holds(cause, evaluation, name)
            if cause.input and cause.kind == "earlier":
                reason[holds] = reasons[calculation.results[cause.input.column].value][holds]
            elif cause.input and cause.kind == "unseen" and with_levels:
                levels = evaluation.rows[name].texts(cause.input.name).filter(pa.array(holds))
                reason[holds] = [f"{cause.text} '{level}'" for level in levels.to_pylist()]
            else:
                reason[holds] = cause.text
            open_rows &= ~holds
    first, *others = (reasons[name] for name in calculation.outputs or calculation.values)
    for reason in others:
        first = np.where(is_null(first), reason, first)
    return first


def _holds(cause: Cause, evaluation: Evaluation, name: str) -> Mask:
    rows = evaluation.rows[name]
    holds = evaluation.chooses(name, list(cause.keys)) if cause.keys else np.ones(rows.count, dtype=bool)
    if cause.factor:
        values = factor_values(cause.factor, rows)
        null = values == UNKNOWN if isinstance(cause.factor, Keyed) else np.isnan(values)
        holds &= null.any(axis=1) if null.ndim > 1 else null
    if cause.input and cause.kind == "invalid":
        codes = special_codes(evaluation.calculation.values[name].factors, cause.input.name)
        return holds & rows.is_invalid(cause.input.name, codes)
    return holds & _of_input(cause, rows, cause.input.name) if cause.input else holds


def _of_input(cause: Cause, rows: Rows, name: str) -> Mask:
    missing = rows.is_missing(name)
    if cause.kind == "unseen":
        return np.asarray((rows.levels(name) == UNKNOWN) & ~missing)
    return np.isnan(rows.numbers(name)) & ~missing if cause.kind == "infinite" else missing
