"""A spec's `inputs`: what it states of each, completed by how the terms use it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlgen.errors import InputError
from sqlgen.model import MISSING, UNSEEN, ColumnType, Factor, Input, IsIn, Level, input_names, walk
from sqlgen.model.uses import dated_names
from sqlgen.spec import values

Declared = Mapping[str, Mapping[str, object]]

SPANS = ("range", "valid", "confirmed")
TYPES: dict[str, ColumnType] = {
    **dict.fromkeys(("number", "numeric", "float", "double"), "number"),
    **dict.fromkeys(("integer", "int"), "integer"),
    **dict.fromkeys(("boolean", "bool", "logical"), "boolean"),
    **dict.fromkeys(("text", "string"), "text"),
    "date": "date",
}
CATEGORICAL_TYPES = ("categorical", "category", "factor")  # the levels then give the type
POLICY_LEVELS = {"missing": MISSING, "unseen": UNSEEN}
_KEYS = ("column", "label", "type", "levels", *SPANS, "missing", "unseen")


def declared_inputs(section: object) -> dict[str, dict[str, object]]:
    entries = {} if values.is_null(section) else values.mapping(section, "inputs")
    return {
        str(name): {} if values.is_null(entry) else values.fields(entry, f"inputs.{name}", _KEYS)
        for name, entry in entries.items()
    }


def with_shared(declared: Declared, shared: Declared, names: Iterable[str]) -> Declared:
    """A value's own entries, with what its calculation states for those of `names` filling the gaps."""
    filled = {name: {**shared[name], **declared.get(name, {})} for name in names if name in shared}
    return {**declared, **filled}


def inputs_of(
    factors: Sequence[Factor], declared: Declared, levels: Mapping[str, Iterable[object]]
) -> dict[str, Input]:
    """Every input that the factors read or that is declared. `levels` are those with a coefficient or a case."""
    shown: dict[str, ColumnType] = dict.fromkeys(dated_names(factors), "date")
    shown |= {node.name: "text" for factor in factors for node in walk(factor) if isinstance(node, IsIn)}
    return {
        name: _input(name, declared.get(name, {}), list(levels.get(name, ())), shown.get(name))
        for name in dict.fromkeys([*input_names(*factors), *declared])
    }


def with_implied_policies(source: Input, entry: Mapping[str, object]) -> Input:
    """The levels (missing) and (unseen) take those rows, unless the spec says otherwise."""
    implied: dict[str, Any] = {k: v for k, v in POLICY_LEVELS.items() if v in source.levels and k not in entry}
    return replace(source, **implied) if implied else source


def _input(name: str, entry: Mapping[str, object], used_levels: Sequence[object], shown: ColumnType | None) -> Input:
    if not (entry or used_levels):
        return Input(name, shown or "number")
    place = f"inputs.{name}"
    raw_levels = values.sequence(entry["levels"], f"{place}.levels") if "levels" in entry else used_levels
    stated = values.text(entry["type"], f"{place}.type").lower() if "type" in entry else None
    if stated is not None and stated not in (*TYPES, *CATEGORICAL_TYPES):
        raise InputError(f"{place}.type: unknown type {stated!r}. Choose from number, integer, boolean, text, date.")
    if not raw_levels and re.search(r"\b\d{4}-\d\d-\d\d\b", str([entry.get(key) for key in ("missing", *SPANS)])):
        shown = shown or "date"
    kind = TYPES.get(stated or "") or shown or (values.implied_type(raw_levels) if raw_levels else "number")
    levels = tuple([values.level(level, kind, place) for level in raw_levels])
    if "levels" not in entry:
        levels = tuple(dict.fromkeys(levels))  # a duplicate is reported at its term
    settings: dict[str, Any] = {
        **{key: values.text(entry[key], f"{place}.{key}") for key in ("column", "label") if key in entry},
        **{key: _span(entry[key], kind, f"{place}.{key}") for key in SPANS if key in entry},
        **{key: _policy(entry[key], kind, levels, f"{place}.{key}") for key in ("missing", "unseen") if key in entry},
    }
    return Input(name, kind, levels=levels, **settings)


def _policy(value: object, kind: ColumnType, levels: Sequence[Level], place: str) -> Level | None:
    if not values.is_null(value):
        return values.level(value, kind, place)
    if value in levels:
        raise InputError(f"{place}: {value!r} is a level too. Quote it to mean the level, or remove the key.")
    return None


def _span(value: object, kind: ColumnType, place: str) -> tuple[float, float]:
    ends = [values.end(end, kind, place) for end in values.sequence(value, place)]
    if len(ends) != 2:
        raise InputError(f"{place}: expected [lowest, highest], but found {len(ends)} numbers.")
    return ends[0], ends[1]
