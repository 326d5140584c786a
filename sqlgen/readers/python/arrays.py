"""Rows that come as a bare array. Only the fit knows which column is which."""

from typing import Any

import numpy as np

from sqlgen.errors import InputError, listing
from sqlgen.model import INTERCEPT, Spec
from sqlgen.readers.core.source import Source


def with_named_columns(rows: Any, source: Any) -> Any:
    """`rows` under the names of the inputs of `source`, a fit or a spec. A frame with its own names stays as it is."""
    is_array, width = isinstance(rows, np.ndarray), rows.shape[1]
    is_numbered = list(getattr(rows, "columns", ())) == list(range(width))  # as pd.DataFrame(array) is
    if not (is_array or is_numbered) or not (names := _names(source, width)):
        return rows
    inputs = [name for name in names if name != INTERCEPT]
    if width == len(inputs):
        names = inputs
    if width != len(names):
        raise InputError(f"the data has {width} columns, but the fit has {len(names)}: {listing(names)}.")
    if INTERCEPT in names and (np.asarray(rows)[:, names.index(INTERCEPT)] != 1).any():
        raise InputError(f"the data's column {names.index(INTERCEPT) + 1} must be the fit's column of ones.")
    return dict(zip(names, np.asarray(rows).T, strict=True)) if is_array else rows.set_axis(names, axis=1)


def _names(source: Any, width: int) -> list[str]:
    """Empty if the source does not show the order of its columns."""
    if isinstance(source, Spec):
        numbered = [f"x{at}" for at in range(width)]
        return numbered if source.column_types.keys() == set(numbered) else []
    packages = Source(source).packages
    if "statsmodels" in packages:
        from sqlgen.readers.statsmodels import matrix_names
    elif "sklearn" in packages:
        from sqlgen.readers.sklearn import matrix_names
    else:
        return []
    return matrix_names(source)
