"""interpret's Explainable Boosting Machines: a table of scores for each input, and for each pair."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from sqlgen.errors import InputError
from sqlgen.model import Bands, Link, Mean, Softmax, level_of, type_of_levels
from sqlgen.readers.core.assembly import Coded
from sqlgen.readers.core.features import Feature
from sqlgen.readers.core.levels import typed_levels
from sqlgen.readers.sklearn import read as read  # the machines are scikit-learn estimators
from sqlgen.readers.sklearn.columns import Slot, number
from sqlgen.readers.sklearn.encoders import Coding, coding_of
from sqlgen.readers.sklearn.fits import Fit, classes_of
from sqlgen.reference import Floats

_MISSING_BIN = 0  # and the last is for unseen levels, as it is in a Coding


def _boosted(machine: Any, slots: Sequence[Slot]) -> Fit:
    if machine.link_ not in ("identity", "log", "logit", "mlogit"):
        raise InputError(f"the link {machine.link_} is not supported. Refit with the default objective.")
    intercepts = np.ravel(machine.intercept_).tolist()
    predictors = [[(intercept, Feature.of(1.0))] for intercept in intercepts]
    for inputs, scores in zip(machine.term_features_, machine.term_scores_, strict=True):
        scores = scores if len(intercepts) > 1 else scores[..., None]
        bins = [machine.bins_[at][: len(inputs)][-1] for at in inputs]  # a pair has coarser ones
        codings = [
            _levels(slots[at], own) if isinstance(own, dict) else _bands(slots[at], own, np.moveaxis(scores, axis, 0))
            for axis, (at, own) in enumerate(zip(inputs, bins, strict=True))
        ]
        for predictor, table in zip(predictors, np.moveaxis(scores, -1, 0), strict=True):
            predictor.append((1.0, _looked_up(codings, table)))
    classes = classes_of(machine) if hasattr(machine, "classes_") else ()
    return Fit([*predictors], Softmax(classes) if len(classes) > 2 else Mean(Link(machine.link_), classes))


def _levels(slot: Slot, places: dict[str, int]) -> Coding:
    """The machine keeps each as text. Whole numbers stay so, since text also matches a column of integers."""
    kind = type_of_levels(typed_levels(list(places)))
    typed = {label: level_of(label, kind) for label in places}
    is_text = kind == "integer" or any(str(level) != label for label, level in typed.items())
    return coding_of(
        slot, {label if is_text else typed[label]: at for label, at in places.items()} | {None: _MISSING_BIN}, True
    )


def _bands(slot: Slot, cuts: Floats, scores: Floats) -> Coding:
    """Neighbouring bins with the same scores become one."""
    inner = scores[1:-1].reshape(len(cuts) + 1, -1)
    kept = np.flatnonzero((inner[1:] != inner[:-1]).any(axis=1))
    axis = Bands(number(slot).expression, (-math.inf, *cuts[kept], math.inf), "left", missing=True)
    return Coding(axis, dict(enumerate([1, *(kept + 2).tolist(), _MISSING_BIN])))


def _looked_up(codings: Sequence[Coding], table: Floats) -> Feature:
    *outer, (last, places) = codings
    summands = []
    for cell in product(*(coding.categories.items() for coding in outer)):
        row = table[tuple(place for _, place in cell)][list(places.values())].tolist()
        picks = (Coded(coding.axis, {key: 1.0}) for coding, (key, _) in zip(outer, cell, strict=True))
        summands.append((1.0, (*picks, Coded(last, dict(zip(places, row, strict=True))))))
    return Feature(tuple(summands))


READERS = {"predict": {"EBMModel": _boosted}}
