"""Carrying the `inputs` that someone set by hand in an earlier spec over to a refit."""

import logging
from dataclasses import replace
from typing import Any

from sqlgen.errors import InputError, listing, option
from sqlgen.model import Input, Spec, as_calculation
from sqlgen.model.values import read_inputs
from sqlgen.readers.core.finishing import with_each_input

notes = logging.getLogger("sqlgen")

_SETTINGS = ("column", "type", "missing", "unseen", "label", "valid", "range")
#: An import can set these too, and its value is the one that gives the source's own scores.
_FITTED = ("missing", "unseen", "valid")


def columns_of(old: Spec) -> dict[str, str]:
    """The column of each input that is named otherwise."""
    return {source.name: source.column for source in old.inputs.values() if source.column != source.name}


def with_inputs_of(spec: Spec, old: Spec, replacing: str | None = None) -> Spec:
    """`replacing` is the file that holds `old`, if it is to be overwritten and nobody has said what to keep of it."""
    earlier = as_calculation(old)
    by_value = {
        (value, source.name): source
        for value, held in earlier.values.items()
        for source in read_inputs(held)
        if source.column not in earlier.results
    }
    by_name = {name: source for (_, name), source in by_value.items()}
    carried: dict[str, None] = {}
    lost: dict[str, None] = {}

    def carry(value: str, source: Input) -> Input:
        before = by_value.get((value, source.name)) or by_name.get(source.name) or source
        for key in _SETTINGS:
            wanted, own = getattr(before, key), getattr(source, key)
            if wanted == own or not _is_set(before, key) or (key == "range" and own):
                continue
            changed = None if key in _FITTED and own is not None else _with(source, key, wanted)
            if changed and key != "range":
                carried[f"{source.name}.{key}"] = None
            elif key != "range":
                lost[f"{source.name}.{key}: {wanted}"] = None
            source = changed or source
        return source

    result = with_each_input(spec, carry)
    if lost and replacing:
        raise InputError(
            f"{replacing}: it has settings under `inputs` that do not fit the new model, or that the source sets "
            f"otherwise: {listing(lost)}. To carry over the rest, give {option('inputs_from', replacing)}; to keep "
            f"none, {option('inputs_from', 'none')}."
        )
    names = {source.name for value in as_calculation(spec).values.values() for source in read_inputs(value)}
    lost |= {
        f"{name}.{key}": None
        for name, source in by_name.items()
        for key in ("column", "missing", "label", "valid")
        if name not in names and _is_set(source, key)
    }
    if carried:
        notes.info("Carried over from the earlier spec's `inputs`: %s.", listing(carried))
    if lost:
        notes.warning("Not carried over, as the new model lacks them or sets them otherwise: %s.", listing(lost))
    return result


def _is_set(source: Input, key: str) -> bool:
    return getattr(source, key) not in (None, {"column": source.name, "type": "number", "label": ""}.get(key))


def _with(source: Input, key: str, value: object) -> Input | None:
    if key == "type" and (source.levels or source.type != "number" or value == "text"):
        return None
    changes: dict[str, Any] = {key: value, "range": None} if (key, value) == ("type", "boolean") else {key: value}
    try:
        return replace(source, **changes)
    except InputError:
        return None
