"""Steps that turn levels into numbers."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sqlgen.errors import InputError
from sqlgen.model import Bands, Call, Categorical, Input, IsMissing, Keyed, Level, type_of_levels
from sqlgen.readers.core.features import Feature
from sqlgen.readers.core.readings import spare_level
from sqlgen.readers.python.levels import plain
from sqlgen.readers.sklearn.columns import Raw, Slot, as_shown, keyed

UNKNOWN = -1


class Coding(NamedTuple):
    axis: Keyed
    categories: dict[Level, int]  # for each key of the axis, its place in the encoder's categories, or UNKNOWN


def one_hot(encoder: Any, slots: Sequence[Slot]) -> list[Slot]:
    features: list[Slot] = []
    for at, (slot, rare) in enumerate(zip(slots, _infrequent(encoder), strict=True)):
        groups = _grouped(encoder.categories_[at], rare)
        coding = _coding(slot, encoder.categories_[at], encoder.handle_unknown != "error")
        members: list[dict[Level, float]] = [{} for _ in range(max(groups) + 1)]
        pools_unknown = encoder.handle_unknown != "ignore" and rare is not None
        for key, category in coding.categories.items():
            if category != UNKNOWN or pools_unknown:
                members[UNKNOWN if category == UNKNOWN else groups[category]][key] = 1.0
        if encoder.drop_idx_ is not None and encoder.drop_idx_[at] is not None:
            del members[groups[encoder.drop_idx_[at]]]
        features += [Feature.coded(coding.axis, weights) for weights in members]
    return features


def ordinal(encoder: Any, slots: Sequence[Slot]) -> list[Slot]:
    accepts_unknown = encoder.handle_unknown != "error"
    features: list[Slot] = []
    for slot, categories, rare in zip(slots, encoder.categories_, _infrequent(encoder), strict=True):
        known = [category for category in categories.tolist() if category == category]
        codes = [*_grouped(known, rare), *[encoder.encoded_missing_value] * (len(categories) - len(known))]
        unknown = encoder.unknown_value if accepts_unknown else math.nan
        features.append(valued(_coding(slot, categories, accepts_unknown), [*codes, unknown]))
    return features


def target(encoder: Any, slots: Sequence[Slot]) -> list[Slot]:
    means = np.atleast_1d(encoder.target_mean_)  # one for each class of a multiclass target
    encodings = iter(encoder.encodings_)
    codings = [_coding(slot, categories, True) for slot, categories in zip(slots, encoder.categories_, strict=True)]
    return [valued(coding, [*next(encodings), mean]) for coding in codings for mean in means]


def valued(coding: Coding, values: Sequence[float]) -> Feature:
    """`values` has one for each category, and a last one for UNKNOWN."""
    return Feature.coded(coding.axis, {key: float(values[at]) for key, at in coding.categories.items()})


def _infrequent(encoder: Any) -> list[Any]:
    return getattr(encoder, "infrequent_categories_", None) or [None] * len(encoder.categories_)


def _grouped(categories: Sequence[Any], infrequent: Any) -> list[int]:
    """Each category's code: the frequent ones in order, then one that the infrequent ones share."""
    if infrequent is None:
        return list(range(len(categories)))
    rare = set(map(plain, infrequent))
    is_rare = np.array([plain(category) in rare for category in categories])
    return list(np.where(is_rare, (~is_rare).sum(), np.cumsum(~is_rare) - 1).tolist())


def _coding(slot: Slot, categories: Any, accepts_unknown: bool) -> Coding:
    labels = as_shown(slot, categories) if categories.dtype == np.float32 else categories
    places = {plain(label): at for at, label in enumerate(labels)}
    if len(places) < len(categories):
        raise InputError("it has both None and NaN as categories, which SQL cannot tell apart. Use one, and refit.")
    if isinstance(slot, Raw) and None in places and categories[places[None]] is None:
        slot.table.holds_none.add(slot.name)
    return coding_of(slot, places, accepts_unknown)


def coding_of(slot: Slot, places: dict[Level | None, int], accepts_unknown: bool) -> Coding:
    """`places` numbers the categories, of which None is NULL."""
    if isinstance(slot, Raw):
        return _raw_coding(slot, places, accepts_unknown)
    if (part := keyed(slot)) is not None and isinstance(part.axis, Keyed):
        return Coding(part.axis, {key: places.get(plain(value), UNKNOWN) for key, value in part.weights.items()})
    return _computed_coding(slot, places, accepts_unknown)


def _raw_coding(slot: Raw, places: dict[Level | None, int], accepts_unknown: bool) -> Coding:
    fills = {marker: fill for marker, fill in slot.fills.items() if marker is not None or None not in places}
    null_fill = fills.pop(None, None)
    coding = {level: at for level, at in places.items() if level is not None}
    coding |= {marker: places.get(fill, UNKNOWN) for marker, fill in fills.items() if marker is not None}
    # A numeric column may have been imputed with a label, which only NULL reaches.
    kind = type_of_levels([level for level in coding if level != null_fill] or coding)
    if kind == "number":
        coding = {level if isinstance(level, str) else float(level): at for level, at in coding.items()}
    unseen = spare_level("other", coding) if accepts_unknown else None
    missing: Level | None = unseen  # to an encoder, a NaN that it was not trained on is just unknown
    if None in places:
        missing = slot.table.null_levels[slot.name] = spare_level("missing", coding)
        coding[missing] = places[None]
    elif null_fill is not None and null_fill in coding:
        missing = next(level for level in coding if level == null_fill)
    if unseen:
        coding[unseen] = UNKNOWN
    source = Input(slot.name, kind, levels=tuple(coding), missing=missing, unseen=unseen)
    return Coding(Categorical(slot.table.add(source)), coding)


def _computed_coding(feature: Feature, places: dict[Level | None, int], accepts_unknown: bool) -> Coding:
    """A comparison, such as a missing indicator, is 0 or 1, and a part of a date is whole, so bands can key them."""
    match feature.exact:
        case (IsMissing() | Call("<" | "<=" | ">" | ">=" | "==" | "!=")) as test:
            axis = Bands(test, (-math.inf, 0.5, math.inf), "left")
            return Coding(axis, {value: places.get(value, UNKNOWN) for value in (0, 1)})
        case Call("year" | "month" | "weekday") | Call("-", (Call("weekday"), _)) as part:
            known = sorted(int(level) for level in places if level is not None)
            run = range(known[0] - accepts_unknown, known[-1] + 1 + accepts_unknown)
            edges = (-math.inf, *run[1:], math.inf) if accepts_unknown else (*run, run.stop)
            if accepts_unknown or len(known) == len(run):
                return Coding(Bands(part, edges, "left"), {at: places.get(v, UNKNOWN) for at, v in enumerate(run)})
    raise InputError("it encodes a number that an earlier step computed. Encode the raw column, or bin it first.")
