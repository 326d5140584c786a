"""The columns that pass from step to step of a pipeline."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sqlgen.errors import InputError
from sqlgen.model import Categorical, Column, Input, IsIn, IsMissing, Keyed, Level
from sqlgen.readers.core.assembly import Coded
from sqlgen.readers.core.features import Feature, apply
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.readings import Readings
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.formulas.calculations import Values
from sqlgen.readers.sklearn.dummies import dummies_among


class Table(Readings):
    """The table that the estimator was fitted on, and what a sample shows of it."""

    def __init__(self, fitted: Sequence[str], is_frame: bool, options: ImportOptions) -> None:
        sample = Sample(options)
        self.fitted = fitted
        self.dummies = dummies_among(fitted, sample)
        super().__init__(self.dummies[name][0].column if name in self.dummies else name for name in fitted)
        self.is_frame = is_frame  # or else a bare array
        #: What is computed on the way, where the fit is more than one model.
        self.values = Values(self.of_column)
        #: scikit-learn tells None from NaN. These columns were trained with None as their NULL.
        self.holds_none: set[str] = set()
        #: For a column in which NULL was trained as a category, the level that stands for it.
        self.null_levels: dict[str, str] = {}
        #: The columns that were trained as 4-byte floats, where that decides a level or a band.
        self.singles: set[str] = set()
        #: The pandas types that some columns must have.
        self.frame_types: dict[str, str] = {}
        self.booleans = {name for name in self.of_column if sample.kind(name) == "boolean"}
        # Where the numbers lie is where the check matters.
        self.ranges = {name: span for name in self.of_column if (span := sample.with_range(Input(name), ()).range)}

    def slots(self) -> list["Slot"]:
        axes = {source.name: source for source, _ in self.dummies.values()}
        names = {name: Categorical(self.add(source)) for name, source in axes.items()}
        self.null_levels |= {name: str(source.missing) for name, source in axes.items() if source.missing}
        coded = {
            name: Feature.coded(names[source.name], {level: 1.0}) for name, (source, level) in self.dummies.items()
        }
        return [coded.get(name) or Raw(self, name) for name in self.fitted]


#: The table of the estimator that is being read.
fitted_table: ContextVar[Table] = ContextVar("fitted_table")


@dataclass(frozen=True)
class Raw:
    """A column of the table, at most imputed. Only a later step shows whether it holds numbers or levels."""

    table: Table
    name: str
    fills: Mapping[Level | None, Level] = field(default_factory=dict)  # None is NULL

    def filled(self, marker: Level | None, fill: Level) -> "Raw":
        earlier = {key: fill if value == marker else value for key, value in self.fills.items()}
        return replace(self, fills={marker: fill} | earlier)


Slot = Raw | Feature


def number(slot: Slot) -> Feature:
    if isinstance(slot, Feature):
        return slot
    if any(isinstance(fill, str) for fill in slot.fills.values()):
        raise InputError(f"column {slot.name!r} is imputed with text and then used as a number. Encode it first.")
    stand_in = float(slot.fills[None]) if None in slot.fills else None
    # A mean is neither true nor false.
    if slot.name in slot.table.booleans and stand_in is not None and stand_in not in (0, 1):
        value = apply("coalesce", number(Raw(slot.table, slot.name)), stand_in)
    else:
        value = Feature.of(Column(slot.table.add(Input(slot.name, missing=stand_in))))
    result = value
    for marker, fill in slot.fills.items():
        if marker is not None:
            result = apply("ifelse", apply("==", value, float(marker)), float(fill), result)
    return result


def is_marked(slot: Slot, marker: Level | None) -> Feature:
    """1 where the column holds `marker`, the value that an imputer takes for missing."""
    if isinstance(slot, Raw) and marker in slot.fills:
        return Feature.of(0.0)
    if isinstance(slot, Raw) and (marker is None or isinstance(marker, str)):
        return Feature.of(IsMissing(slot.name) if marker is None else IsIn(slot.name, (marker,)))
    if marker is None:
        return apply("coalesce", apply("*", Feature.of(number(slot).expression), 0.0), 1.0)
    return apply("==", number(slot), float(marker))


def keyed(feature: Feature) -> Coded | None:
    """The feature as a value for each level or band, if that is all that it is."""
    match feature.summands:
        case ((1.0, (Coded(axis) as part,)),) if isinstance(axis, Keyed):
            return part
    return None


def note_ranges(slots: Sequence[Slot], lows: Any, highs: Any) -> None:
    """Keep what a step learnt of where the raw columns lie, to three digits of each range's width."""
    for slot, low, high in zip(slots, map(float, lows), map(float, highs), strict=True):
        if isinstance(slot, Raw) and 0 < high - low < math.inf:
            digits = 2 - math.floor(math.log10(high - low))
            slot.table.ranges.setdefault(slot.name, (round(low, digits), round(high, digits)))


def as_shown(slot: Slot, learnt: Iterable[float]) -> list[float]:
    """A step that was fitted on 4-byte floats learnt 0.60000002, but SQL reads such a column as 0.6 in a test."""
    exact = list(map(float, learnt))
    if not isinstance(slot, Raw):
        if any(float(np.float32(value)) == value != float(f"{value:.12g}") for value in exact):  # no double by chance
            raise InputError(
                "it reads a column that an earlier step computed in float32, so SQL could put a value on the other "
                "side of an edge. Put this step first, or refit on X.astype(float)."
            )
        return exact
    short = (float(f"{value:.6g}") for value in exact)
    shown = [s if abs(s) < 2**24 and float(np.float32(s)) == v else v for s, v in zip(short, exact, strict=True)]
    if not np.array_equal(shown, exact, equal_nan=True):
        slot.table.singles.add(slot.name)
    return shown
