"""An import's proof: rows that exercise the whole model, and the comparison with the source's own predictions.

A reader's mistake would fool the scorer and the SQL alike, so only the source can show it.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from sqlgen.errors import CheckError, InputError
from sqlgen.model import (
    Bands,
    BSpline,
    Column,
    IsMissing,
    Level,
    Model,
    NaturalSpline,
    Outputs,
    Spec,
    as_calculation,
    walk,
)
from sqlgen.readers.core.contract import TOLERANCE, Oracle
from sqlgen.readers.core.sample import Sample
from sqlgen.reference import Rows, evaluate, is_null, scores_of
from sqlgen.reference.edge_rows import covering_rows, scored_rows
from sqlgen.reference.sensitivity import relative_errors, scales_of
from sqlgen.reference.spans import is_scored
from sqlgen.tabular.frames import Frame

#: Libraries hold a probability away from 0 and 1, or take one as 1 minus the others.
_PROBABILITY_FLOOR = 1e-15
#: With more special values than this, columns share rows, so that the table grows only as fast as the model.
_MOST_SPECIAL_PAIRS = 20


def run_trial(spec: Spec, oracle: Oracle) -> None:
    rows = trial_rows(spec) if oracle.rows is None else oracle.rows
    expected = oracle.predict(rows) if oracle.predict and oracle.recorded is None else oracle.recorded
    require_agreement(spec, rows, expected or {}, oracle.name, oracle.tolerance)


def own_predictions(spec: Spec, oracle: Oracle, sample: Sample) -> dict[str, ArrayLike]:
    """The source's predictions for the sample. It would refuse a row that has no score, so each such gets NULL."""
    if oracle.predict is None or sample.table is None:
        return {}
    found = sample.rows_for(spec)
    table = pa.table({column: _in_doubles(found[sample.require(column)]) for column in spec.column_types})
    asked = is_scored(spec, Rows(spec.inputs, table))
    if not asked.any():
        raise InputError("the model gives no row of the data a score. Each has a NULL, or a level that is unknown.")
    places = pa.array(np.cumsum(asked) - 1, mask=~asked)
    answers = oracle.predict(table.filter(asked))
    return {output: pa.array(np.ravel(values)).take(places) for output, values in answers.items()}


def _in_doubles(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Given four-byte floats, a library may sum in seven digits."""
    is_fraction = pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
    return column.cast(pa.float64(), safe=False) if is_fraction else column


def trial_rows(spec: Spec) -> pa.Table:
    """Seeded raw rows that the spec can score, and that reach every level, band and knot.

    The first few lie beyond a spline's knots, or hold a NULL that the spec gives a meaning.
    """
    covering = covering_rows(spec)
    found = (item for model in as_calculation(spec).models.values() for item in _special_values(model))
    columns = set(covering.column_names)
    special = [(column, values) for column, values in found if column in columns]
    if not special or len(covering) < 2:
        return covering
    usual, count = covering.slice(0, 2), min(len(special), _MOST_SPECIAL_PAIRS)
    table = pa.concat_tables(with_values(usual, dict(special[start::count])) for start in range(count))
    return pa.concat_tables([scored_rows(spec, table), covering]).combine_chunks()


def with_values(table: pa.Table, values: Mapping[str, Sequence[Level | None]]) -> pa.Table:
    columns = zip(table.column_names, table.columns, strict=True)
    return pa.table({name: pa.array(values[name], old.type) if name in values else old for name, old in columns})


def _special_values(model: Model) -> Iterator[tuple[str, list[float | None]]]:
    nodes = dict.fromkeys(node for factor in model.factors for node in walk(factor))
    for source in model.inputs.values():
        if source.missing is not None or IsMissing(source.name) in nodes:
            yield source.column, [None, None]
    for node in nodes:
        match node:
            case Bands(Column(name), missing=True):
                yield model.inputs[name].column, [None, None]
            case BSpline(Column(name), knots) | NaturalSpline(Column(name), knots) if not model.inputs[name].levels:
                if model.inputs[name].type == "number":
                    margin = (knots[-1] - knots[0]) / 10
                    yield model.inputs[name].column, [knots[0] - margin, knots[-1] + margin]


def require_agreement(
    spec: Spec, frame: Frame, expected: Mapping[str, ArrayLike], source: str, tolerance: float = TOLERANCE
) -> None:
    """Raise CheckError unless the spec's outputs on `frame` are the `expected` ones, which `source` predicted.

    A number that is not finite stands for NULL, and the spec must give NULL in just those rows.
    """
    rows = Rows(spec.inputs, frame)
    evaluation = evaluate(spec, rows, Outputs())
    scores, scales = scores_of(evaluation), scales_of(evaluation)
    has_score = np.zeros(rows.count, dtype=bool)
    for output, values in expected.items():
        ours, theirs = scores[output], np.asarray(values, dtype=scores[output].dtype).ravel()
        if len(ours) != len(theirs):
            raise CheckError(f"{source} gave {len(theirs):,} values of {output} for {len(ours):,} rows.")
        if ours.dtype != object:
            theirs = np.where(np.isinf(theirs), np.nan, theirs)
        has_score |= ~is_null(ours)
        differs = relative_errors(ours, theirs, scales[output] + _PROBABILITY_FLOOR / tolerance) > tolerance
        if differs.any():
            row = int(differs.argmax())
            shown = {name: rows.table[name][row].as_py() for name in rows.table.column_names[:12]}
            raise CheckError(
                f"the imported model differs from {source} in {differs.sum():,} of {rows.count:,} rows. "
                f"At {shown}, {output} is {ours[row]} but should be {theirs[row]}."
            )
    if not (scored := has_score.sum()):
        raise CheckError(f"no trial row has a score, so the import cannot be checked against {source}.")
    logging.getLogger("sqlgen").info("The import agrees with %s on %s rows.", source, f"{scored:,}")
