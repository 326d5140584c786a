"""One number for each output, which all the known rows add up to.

A refit then changes a line for each output, and not one for each row. A row adds its weight times the logarithm of
its output, bent to pass through 0: so large and small outputs count alike, and no row drowns the others.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sqlgen.batching import batches
from sqlgen.checking.known_rows.witnesses import Witnesses
from sqlgen.model import Level, Output, Outputs, Spec
from sqlgen.reference import Floats, Rows, evaluate, is_null, scores_of
from sqlgen.reference.sensitivity import NEGLIGIBLE, TOLERANCE, carried_scales, scales_of
from sqlgen.sql.dialect import Dialect

#: What a NULL adds. No score is likely to give just this.
NULL_TERM = 0.7390851332
#: A row is left out of a sum if rounding can move it this many times further than it moves an ordinary row.
_MOST_ROUNDING = 100
_BATCH_VALUES = 2**21


@dataclass(frozen=True)
class Checksum:
    """The parts of its SQL."""

    output: str
    unit: str  # below this size, an output counts in proportion; empty for labels
    labels: Sequence[str]  # each adds its place here, from 1
    left_out: Sequence[int]  # the weights of rows that rounding decides
    expected: str
    size: str  # against which a difference is judged


@dataclass(frozen=True)
class Expected:
    """What one output adds to its sum, before weighting: a row for each known row, and a column for each draw."""

    terms: Floats
    rounding: Floats  # how far each may be off, in tolerances; infinite where rounding decides the output
    unit: float = 0.0
    labels: Sequence[Level] = ()

    def share(self, rows: slice) -> "Expected":
        return replace(self, terms=self.terms[rows], rounding=self.rounding[rows])


def expected_outputs(
    spec: Spec, outputs: Outputs, witnesses: Witnesses, hidden: Mapping[str, Output]
) -> dict[str, Expected]:
    """For the output columns, and for the `hidden` values behind them."""
    columns, each = outputs.columns(spec), outputs.rows_each(spec)
    found: dict[str, list[tuple[NDArray[Any], Floats]]] = {name: [] for name in (*columns, *hidden)}
    step = max(1, _BATCH_VALUES // max(each, witnesses.base.num_columns))
    for rows in batches(witnesses.rows, step):
        evaluation = evaluate(spec, Rows(spec.inputs, witnesses.table_of(rows)), outputs)
        scales, carried = scales_of(evaluation), carried_scales(evaluation) if hidden else {}
        for name, values in scores_of(evaluation).items():
            found[name].append((values, scales[name]))
        for name, (value, part, _) in hidden.items():
            found[name].append((evaluation.parts[value][part], carried[value][part]))
    expected = {}
    for name, output in (columns | dict(hidden)).items():
        values, scale = (np.concatenate(side).reshape(-1, each) for side in zip(*found[name], strict=True))
        expected[name] = _expected(values, scale, witnesses.ordinary, output.part.startswith("probability_"))
    return expected


@np.errstate(all="ignore")
def _expected(values: NDArray[Any], scales: Floats, ordinary: int, is_relative: bool) -> Expected:
    """The `ordinary` rows come first. If the output `is_relative`, its smallest values matter as its largest do."""
    null, undecided = is_null(values), np.where(np.isinf(scales), np.inf, 1.0)
    if values.dtype == object:
        places = {label: place for place, label in enumerate(sorted(set(values[~null])), 1)}
        return Expected(np.vectorize(places.get, [float])(values, NULL_TERM), undecided, labels=list(places))
    scales = np.fmax(scales, np.abs(values))
    unit = _unit(scales[:ordinary][~null[:ordinary]], is_relative)
    terms = np.where(null, NULL_TERM, np.sign(values) * (np.log(unit + np.abs(values)) - math.log(unit)))
    rounding = np.fmax(scales / (unit + np.abs(values)), undecided)
    usual = rounding[:ordinary][np.isfinite(rounding[:ordinary])]
    most = _MOST_ROUNDING * (np.median(usual) if len(usual) else 1)
    return Expected(terms, np.where(rounding <= most, rounding, np.inf), unit)


def checksum(output: str, expected: Expected, weights: Sequence[int], by_draw: Floats, dialect: Dialect) -> Checksum:
    listed, counts = np.array(weights), np.isfinite(expected.rounding).all(axis=1)
    terms, errors = (np.outer(listed[counts], by_draw) * side[counts] for side in (expected.terms, expected.rounding))
    # One row may use up the tolerance. The others' errors are far smaller, and cancel; so do those of the sum itself.
    size = np.abs(errors).max(initial=1) + np.linalg.norm(errors) / 10 + np.abs(terms).sum() / 1000
    return Checksum(
        output,
        dialect.double(expected.unit) if expected.unit else "",
        list(map(dialect.literal, expected.labels)),
        listed[~counts].tolist(),
        dialect.double(math.fsum(terms.ravel())),
        dialect.double(float(f"{size:.0e}")),
    )


def _unit(scales: Floats, is_relative: bool) -> float:
    """A power of ten, so that a refit seldom changes it."""
    scales = scales[np.isfinite(scales) & (scales > NEGLIGIBLE / TOLERANCE)]
    typical = (scales.min() if is_relative else np.median(scales)) if len(scales) else 1.0
    return float(f"1e{round(math.log10(typical))}")
