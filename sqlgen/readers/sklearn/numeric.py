"""Steps that turn numbers into numbers."""

import math
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from sqlgen.model import Bands, BSpline, Level, input_names
from sqlgen.model.factors import Outside
from sqlgen.readers.core.assembly import Coded
from sqlgen.readers.core.features import Feature, apply, clipped, combine
from sqlgen.readers.curves import coded_columns
from sqlgen.readers.python.levels import plain
from sqlgen.readers.sklearn.columns import Raw, Slot, as_shown, is_marked, keyed, note_ranges, number
from sqlgen.readers.sklearn.fits import named, value

_OUTSIDE: dict[str, Outside] = {
    "error": "null",
    "constant": "constant",
    "linear": "linear",
    "continue": "extend",
    "periodic": "periodic",
}


def standard_scaler(scaler: Any, slots: Sequence[Slot]) -> list[Slot]:
    if scaler.with_std:
        note_ranges(slots, scaler.mean_ - 2 * scaler.scale_, scaler.mean_ + 2 * scaler.scale_)
    return _standardized(slots, scaler.mean_ if scaler.with_mean else None, scaler.scale_ if scaler.with_std else None)


def robust_scaler(scaler: Any, slots: Sequence[Slot]) -> list[Slot]:
    if scaler.with_centering and scaler.with_scaling:
        note_ranges(slots, scaler.center_ - scaler.scale_, scaler.center_ + scaler.scale_)
    return _standardized(slots, scaler.center_, scaler.scale_)


def max_abs_scaler(scaler: Any, slots: Sequence[Slot]) -> list[Slot]:
    scaled = _standardized(slots, None, scaler.scale_)
    return _clipped(scaled, -1, 1) if getattr(scaler, "clip", False) else scaled


def min_max_scaler(scaler: Any, slots: Sequence[Slot]) -> list[Slot]:
    note_ranges(slots, scaler.data_min_, scaler.data_max_)
    state = zip(slots, scaler.scale_.tolist(), scaler.min_.tolist(), strict=True)
    scaled: list[Slot] = [apply("+", apply("*", number(slot), scale), shift) for slot, scale, shift in state]
    return _clipped(scaled, *scaler.feature_range) if scaler.clip else scaled


def _standardized(slots: Sequence[Slot], centers: Any, scales: Any) -> list[Slot]:
    centers = [0.0] * len(slots) if centers is None else centers.tolist()
    scales = [1.0] * len(slots) if scales is None else scales.tolist()
    state = zip(slots, centers, scales, strict=True)
    return [apply("/", apply("-", number(slot), center), scale) for slot, center, scale in state]


def _clipped(slots: Sequence[Slot], low: float, high: float) -> list[Slot]:
    return [clipped(number(slot), low, high) for slot in slots]


def simple_imputer(imputer: Any, slots: Sequence[Slot]) -> list[Slot]:
    marker = plain(imputer.missing_values)
    # A fill is cast to the type of the training data, which may be float32.
    fills = imputer.statistics_.tolist()
    if getattr(imputer, "_fill_dtype", None) == np.float32:
        fills = imputer.statistics_.astype(np.float32).tolist()
    for slot, fill in zip(slots, fills, strict=True):
        if isinstance(slot, Raw) and isinstance(fill, str) and imputer.strategy != "constant":
            slot.table.types.setdefault(slot.name, "text")
        if isinstance(slot, Raw) and imputer.missing_values is None:
            slot.table.holds_none.add(slot.name)
    # A column that was empty in training has no fill, and is dropped.
    kept = [
        _filled(slot, marker, fill) for slot, fill in zip(slots, map(plain, fills), strict=True) if fill is not None
    ]
    return kept + (missing_indicator(imputer.indicator_, slots) if imputer.add_indicator else [])


def _filled(slot: Slot, marker: Level | None, fill: Level) -> Slot:
    if isinstance(slot, Raw):
        return slot.filled(marker, fill)
    if (part := keyed(slot)) is not None:
        weights = {key: float(fill) if plain(weight) == marker else weight for key, weight in part.weights.items()}
        return Feature.coded(part.axis, weights)
    if marker is None:
        return apply("coalesce", _unsplined(slot), float(fill))
    return apply("ifelse", is_marked(slot, marker), float(fill), slot)


def _unsplined(feature: Feature) -> Feature:
    """A curve as a value of the calculation, which can be squared or imputed as a term cannot."""
    parts = (part for _, parts in feature.summands for part in parts)
    curves = [part.axis for part in parts if isinstance(part, Coded) and isinstance(part.axis, BSpline)]
    return value(named("_".join([*input_names(*curves), "curve"]), feature)) if curves else feature


def missing_indicator(indicator: Any, slots: Sequence[Slot]) -> list[Slot]:
    return [is_marked(slots[at], plain(indicator.missing_values)) for at in indicator.features_]


def binarizer(step: Any, slots: Sequence[Slot]) -> list[Slot]:
    return [apply(">", number(slot), float(step.threshold)) for slot in slots]


def bins(discretizer: Any, slots: Sequence[Slot]) -> list[Slot]:
    note_ranges(slots, *zip(*((edges[0], edges[-1]) for edges in discretizer.bin_edges_), strict=True))
    features: list[Slot] = []
    for slot, edges in zip(slots, discretizer.bin_edges_, strict=True):
        inner = np.minimum(edges[1:-1], as_shown(slot, edges[1:-1]))  # a value on an edge stays above it
        axis = Bands(number(slot).expression, (-math.inf, *inner, math.inf), "left")
        if discretizer.encode == "ordinal":
            features.append(Feature.coded(axis, {band: float(band) for band in range(axis.size)}))
        else:
            features += [Feature.coded(axis, {band: 1.0}) for band in range(axis.size)]
    return features


def polynomial(step: Any, slots: Sequence[Slot]) -> list[Slot]:
    powers, numbers = step.powers_, list(map(number, slots))  # the property is computed afresh each time
    if powers.max() > 1:
        numbers = list(map(_unsplined, numbers))
    products = ([numbers[at] for at in np.repeat(np.arange(len(slots)), row)] for row in powers)
    return [combine("*", factors or [Feature.of(1.0)]) for factors in products]


def splines(step: Any, slots: Sequence[Slot]) -> list[Slot]:
    knots = [spline.t[step.degree : len(spline.t) - step.degree].tolist() for spline in step.bsplines_]
    note_ranges(slots, [each[0] for each in knots], [each[-1] for each in knots])
    # Steps cannot be held constant: scikit-learn raises an error above the last knot.
    outside = "null" if (step.degree, step.extrapolation) == (0, "constant") else _OUTSIDE[step.extrapolation]
    features: list[Slot] = []
    for at, (slot, (low, *inner, high)) in enumerate(zip(slots, knots, strict=True)):
        argument, present = number(slot), Feature.of(1.0)
        if getattr(step, "handle_missing", "error") == "zeros":
            argument, present = apply("coalesce", argument, low), apply("not", is_marked(slot, None))
        if (step.degree, step.extrapolation) == (0, "periodic"):  # the last knot starts the next period
            argument = apply("ifelse", apply("==", argument, high), low, argument)
        distinct = (low, *(knot for knot in inner if low < knot < high), high)
        basis = BSpline(argument.expression, distinct, step.degree, outside)
        columns = coded_columns(basis, partial(_spline_columns, step, at))
        features += [apply("*", Feature.coded(*column), present) for column in columns]
    return features


def _spline_columns(step: Any, at: int, x: Any) -> Any:
    if step.degree > 1 or step.extrapolation != "linear":
        return step.bsplines_[at](x)[:, : None if step.include_bias else -1]
    # Here transform() departs from its own splines in every column but the first, and the fit was made on that.
    with warnings.catch_warnings(action="ignore"):  # of the missing column names
        every = step.transform(np.tile(x[:, None], len(step.bsplines_)))
    return np.hsplit(every.toarray() if hasattr(every, "toarray") else np.asarray(every), len(step.bsplines_))[at]


def power_transformer(step: Any, slots: Sequence[Slot]) -> list[Slot]:
    transform = box_cox if step.method == "box-cox" else _yeo_johnson
    powered = [transform(number(slot), power) for slot, power in zip(slots, step.lambdas_.tolist(), strict=True)]
    return standard_scaler(step._scaler, powered) if step.standardize else list(powered)


def box_cox(x: Feature, power: float) -> Feature:
    if abs(power) < np.spacing(1.0):
        return apply("log", x)
    # Through the logarithm, so that a value of 0 or less has no score.
    return apply("/", apply("-", apply("exp", apply("*", apply("log", x), power)), 1.0), power)


def log_of_inverse_box_cox(y: Feature, power: float) -> Feature:
    return y if abs(power) < np.spacing(1.0) else apply("/", apply("log1p", apply("*", y, power)), power)


def _yeo_johnson(x: Feature, power: float) -> Feature:
    above, below = box_cox(apply("+", x, 1.0), power), box_cox(apply("-", 1.0, x), 2 - power)
    return apply("ifelse", apply(">=", x, 0.0), above, apply("negative", below))


def projection(step: Any, slots: Sequence[Slot]) -> list[Slot]:
    """Principal components, which fold back into the coefficients of their inputs."""
    centered = [number(slot) for slot in _standardized(slots, getattr(step, "mean_", None), None)]
    components = step.components_.astype(float)
    if getattr(step, "whiten", False):
        components /= np.sqrt(step.explained_variance_)[:, None]
    rows = ([apply("*", x, weight) for x, weight in zip(centered, row, strict=True)] for row in components.tolist())
    return [combine("+", row) for row in rows]
