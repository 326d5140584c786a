"""The estimator's own predictions, on rows of raw columns."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from sqlgen.errors import CheckError
from sqlgen.model import Input, Outputs, Spec
from sqlgen.readers.core.contract import Oracle
from sqlgen.readers.core.trial import trial_rows, with_values
from sqlgen.readers.sklearn.columns import Table

#: A very wide model is tried on only so many rows as keep the table under this many cells, or else on the fewest.
_MOST_CELLS = 2_000_000
_FEWEST_ROWS = 100


def oracle_of(estimator: Any, spec: Spec, outputs: Mapping[str, str], table: Table) -> Oracle:
    """`outputs` gives the spec's name for each usual output; none for a lone model."""
    names = outputs or {name: name for name in Outputs().names(spec) if name != "linear_predictor"}
    library = type(estimator).__module__.partition(".")[0].replace("sklearn", "scikit-learn")
    return table_oracle(library, spec, table, lambda frame: _outputs(estimator, frame, names))


def table_oracle(library: str, spec: Spec, table: Table, own: Callable[[Any], Mapping[str, ArrayLike]]) -> Oracle:
    """`own` predicts from a frame or array like the one that was fitted."""

    def predict(rows: pa.Table) -> Mapping[str, ArrayLike]:
        try:
            with warnings.catch_warnings(action="ignore"):  # of the unknown levels, which are there on purpose
                return own(_as_fitted(rows, table))
        except Exception as error:  # a pipeline's functions are the user's, and may raise anything
            raise CheckError(f"the import cannot be checked, since {library} refused the rows: {error}") from error

    rows = trial_rows(spec).slice(0, max(_FEWEST_ROWS, _MOST_CELLS // max(1, len(table.fitted))))
    if len(rows) and (unseen := _unseen_levels(table)):
        rows = pa.concat_tables([rows, with_values(rows.slice(len(rows) - 1), unseen)])
    rows = rows.cast(pa.schema(f.with_type(pa.float32()) if f.name in table.singles else f for f in rows.schema))
    try:
        return Oracle(library, predict, rows, predict(rows))
    except CheckError:  # a step may refuse a NULL that a later one would have imputed
        return Oracle(library, predict, rows.drop_null())


def _unseen_levels(table: Table) -> dict[str, list[Any]]:
    """A new level for each column whose every encoder lets it through."""
    return {
        column: [max(known) + ("~" if readings[0].type == "text" else 1)]  # type: ignore[operator]
        for column, readings in table.of_column.items()
        if readings and readings[0].type != "boolean" and all(source.unseen is not None for source in readings)
        for known in [[level for source in readings for level in source.data_levels]]
    }


def _as_fitted(rows: pa.Table, table: Table) -> Any:
    """The rows as the estimator takes them, with a constant in each column that the model ends up not reading."""
    tried = dict(zip(rows.column_names, rows.columns, strict=True))
    raw = {
        name: _values(tried[name], name, table) if name in tried else _filler(name, table, len(rows))
        for name in table.of_column
    }
    for name, (source, level) in table.dummies.items():
        values = raw[source.column]
        raw[name] = (values != values if level == source.missing else values == level).astype(float)
    columns = {name: raw[name] for name in table.fitted}
    if table.is_frame:
        import pandas as pd

        # Stating the type spares text columns a conversion, which would turn None into NaN.
        typed = {name: pd.Series(v, dtype=object) if v.dtype == object else v for name, v in columns.items()}
        return pd.DataFrame(typed).astype(table.frame_types)
    return np.column_stack(list(columns.values()))


def _values(column: pa.ChunkedArray, name: str, table: Table) -> Any:
    if pa.types.is_boolean(column.type) and not any(source.levels for source in table.of_column[name]):
        column = column.cast(pa.float64())  # an imputer refuses booleans
    if column.type == pa.float32():
        column = column.cast(pa.float64())  # or the estimator would sum in seven digits
    values = column.to_numpy()
    marker: Any = None if name in table.holds_none else np.nan
    if values.dtype != object and not (column.null_count and marker is None):
        return values
    values = values.astype(object)
    return np.where(column.is_null().to_numpy() | (values == table.null_levels.get(name)), marker, values)


def _filler(name: str, table: Table, count: int) -> Any:
    source = max(table.of_column[name] or [Input(name)], key=lambda reading: len(reading.levels))
    if table.types.get(name) == "text":
        return np.full(count, (*source.data_levels, "")[0], dtype=object)
    return np.full(count, source.data_levels[0] if source.levels else np.mean(table.ranges.get(name, 1.0)))


def _outputs(estimator: Any, rows: Any, names: Mapping[str, str]) -> dict[str, ArrayLike]:
    """`names` holds the scores first, then perhaps the class or a scorecard's points."""
    methods = {"predicted_class": "predict", "points": "score"}
    others = {names[usual]: getattr(estimator, method)(rows) for usual, method in methods.items() if usual in names}
    scored = [name for usual, name in names.items() if usual not in methods]
    if not hasattr(getattr(estimator, "estimator_", None), "classes_") and not hasattr(estimator, "classes_"):
        scores = estimator.predict(rows)
    else:
        scores = (
            estimator.predict_proba(rows) if hasattr(estimator, "predict_proba") else estimator.decision_function(rows)
        )
    return dict(zip(scored, np.reshape(scores, (len(rows), -1)).T[-len(scored) :], strict=True)) | others
