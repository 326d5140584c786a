"""optbinning's binnings and Scorecard. The edges come from the object, since those that it prints are rounded."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sqlgen.errors import InputError
from sqlgen.model import Bands, Mean
from sqlgen.readers.core.contract import Imported
from sqlgen.readers.core.features import Feature
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.source import Source
from sqlgen.readers.python.levels import plain
from sqlgen.readers.sklearn import read_estimator
from sqlgen.readers.sklearn.columns import Slot, number
from sqlgen.readers.sklearn.encoders import coding_of, valued
from sqlgen.readers.sklearn.estimators import read_linear_fit
from sqlgen.readers.sklearn.fits import IDENTITY, Named, named_model, outputs_of

_BINNINGS = ("OptimalBinning", "ContinuousOptimalBinning", "MulticlassOptimalBinning")


def read(source: Source, options: ImportOptions) -> Imported:
    if not hasattr(source.value, "binning_process_"):
        raise InputError(f"this {type(source.value).__name__} is no fitted model. Pass a fitted Scorecard or pipeline.")
    return read_estimator(source.value, list(source.value.binning_process_.variable_names), options)


def _scorecard(card: Any, slots: Sequence[Slot]) -> Named:
    process, table = card.binning_process_, card.table("detailed")
    weights = _binned(process, slots, metric_special=card._metric_special, metric_missing=card._metric_missing)
    prediction = outputs_of(read_linear_fit(card.estimator_, weights))
    points = {name: rows.to_numpy(float) for name, rows in table.groupby("Variable")["Points"]}
    settings = {"metric": "indices", "metric_special": "empirical", "metric_missing": "empirical"}
    each = _binned(process, slots, points, **settings)
    total = [(float(card.intercept_), Feature.of(1.0)), *((1.0, number(feature)) for feature in each)]
    return prediction | {"points": named_model("points", [total], Mean(IDENTITY))}


def _binned(
    process: Any, slots: Sequence[Slot], points: Mapping[str, Any] | None = None, **settings: Any
) -> list[Slot]:
    """With `points` for each variable's bins, the features are those, and transform() must give the bins' indices."""

    def feature(at: int) -> Feature:
        name = process.variable_names[at]
        binning, own = process.get_binned_variable(name), (process.binning_transform_params or {}).get(name, {})
        if type(binning).__name__ not in _BINNINGS or own.get("metric") == "bins":
            raise InputError(f"{name}: a {type(binning).__name__}, or bins as text, is not supported. Refit with WoE.")

        def transform(x: Any) -> Any:
            values = binning.transform(x, **settings | own)
            return points[name][values.astype(int)] if points else values

        return (_banded if binning.dtype == "numerical" else _grouped)(binning, slots[at], transform)

    return list(map(feature, process.get_support(indices=True)))


def _special_codes(binning: Any) -> list[Any]:
    codes = binning.special_codes
    groups = codes.values() if isinstance(codes, dict) else [] if codes is None else [codes]
    return list(dict.fromkeys(plain(code) for group in groups for code in np.ravel(np.array(group, dtype=object))))


def _banded(binning: Any, slot: Slot, transform: Callable[[Any], Any]) -> Feature:
    specials = tuple(float(code) for code in _special_codes(binning) if isinstance(code, int | float))
    edges = np.unique(binning.splits).tolist()
    inside = [math.nextafter(x, math.inf) if x in specials else x for x in (-1e300, *edges)]
    axis = Bands(number(slot).expression, (-math.inf, *edges, math.inf), "left", specials=specials, missing=True)
    return Feature.coded(axis, dict(enumerate(transform(np.array([*inside, *specials, math.nan])).tolist())))


def _grouped(binning: Any, slot: Slot, transform: Callable[[Any], Any]) -> Feature:
    known = [plain(level) for group in binning.splits for level in group]
    is_text = any(isinstance(level, str) for level in known)
    codes = [code for code in _special_codes(binning) if isinstance(code, str) == is_text]
    levels = list(dict.fromkeys([*known, *codes, None]))
    values = transform(np.array([*levels, object()], dtype=object))  # the last is a level that it never saw
    return valued(coding_of(slot, {level: at for at, level in enumerate(levels)}, True), values)


READERS = {"predict": {"Scorecard": _scorecard}, "transform": {"BinningProcess": _binned}}
