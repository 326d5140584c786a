"""A fit's offset and exposure. statsmodels keeps their values, but not the columns that they came from."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from sqlgen.errors import InputError, listing, located, option
from sqlgen.model import Column, Expr, Input, call, input_names, parse_expression, text_of
from sqlgen.readers.formulas.offsets import total
from sqlgen.reference import Floats, Rows, factor_values


def fitted_offset(model: Any, training: pd.DataFrame, stated: str | None) -> Expr | None:
    """The offset plus the log of the exposure. `training` holds the fitted rows, where the fit kept them."""
    # The exposure is stored as its logarithm. remove_data() leaves a GLM its flag and drops the values.
    parts = {key: getattr(model, key, None) for key in ("offset", "exposure")}
    parts = {key: v for key, v in parts.items() if np.any(v) or (v is None and getattr(model, f"_has_{key}", False))}
    if not parts:
        return None
    if stated is not None:
        with located(option("offset")):
            return _checked(parse_expression(stated, training.columns), list(parts.values()), training)
    found = [_identified(key, values, training) for key, values in parts.items()]
    note = "The offset is %s, which has its value in every fitted row."
    logging.getLogger("sqlgen").info(note, " + ".join(map(text_of, found)))
    return total(found)


def _equal(ours: Floats, theirs: Floats) -> bool:
    return len(ours) == len(theirs) and np.allclose(ours, theirs, rtol=1e-12, atol=1e-12)


def _checked(offset: Expr, parts: list[Any], training: pd.DataFrame) -> Expr:
    names = input_names(offset)
    if all(part is not None for part in parts) and names and set(names) <= set(training.columns):
        values = factor_values(offset, Rows({name: Input(name) for name in names}, training))
        if not _equal(values, np.sum(parts, axis=0)):
            raise InputError(
                f"{text_of(offset)} is not what the model was fitted with. Give the whole offset, with an "
                "exposure as log(exposure)."
            )
    return offset


def _identified(key: str, values: Floats | None, training: pd.DataFrame) -> Expr:
    matches = [] if values is None or np.ptp(values) == 0 else list(_matches(values, training))
    # Given both years and log_years, an exposure was the first and an offset the second.
    usual = [match for match in matches if isinstance(match, Column) == (key == "offset")] or matches
    if len(usual) != 1:
        problem = f"could be {listing(map(text_of, usual))}" if usual else "has no column name"
        raise InputError(
            f"the fit's {key} {problem}. Give the whole offset, as in {option('offset', 'log(exposure)')}."
        )
    return usual[0]


def _matches(values: Floats, training: pd.DataFrame) -> Iterator[Expr]:
    for name, column in training.select_dtypes("number").items():
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        if _equal(numbers, values):
            yield Column(str(name))
        if (numbers > 0).all() and _equal(np.log(numbers), values):
            yield call("log", Column(str(name)))
