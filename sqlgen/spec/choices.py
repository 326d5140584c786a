"""A value that is chosen `by` a level or a band."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from sqlgen.errors import InputError, located
from sqlgen.model import (
    UNSEEN,
    Bands,
    Categorical,
    Choice,
    Column,
    Expr,
    IsIn,
    Keyed,
    Level,
    input_names,
    walk,
)
from sqlgen.model.band_labels import Unlabelled, keys_of, labelled, typed_factor_of
from sqlgen.model.syntax import parse_syntax
from sqlgen.numerals import NUMBER
from sqlgen.spec import values
from sqlgen.spec.document import Plain
from sqlgen.spec.inputs import POLICY_LEVELS, Declared, declared_inputs, inputs_of, with_shared

_KEYS = ("by", "cases", "labels", "missing", "unseen", "inputs")

Case = Expr | Level


def choice_of(entry: object, shared: Declared, names: Collection[str], formula: Callable[[object], Expr]) -> Choice:
    fields = values.fields(entry, "a choice", _KEYS)
    if ("cases" in fields) == ("labels" in fields):
        raise InputError("a choice takes either `cases`, for numbers and formulas, or `labels`.")
    place = "cases" if "cases" in fields else "labels"
    with located("by"):
        by = _chooser(values.text(fields["by"], "by"), names)
    entries = _entries(by, fields[place], place)
    policies = {key: fields[key] for key in POLICY_LEVELS if key in fields}
    for key, spare in POLICY_LEVELS.items():
        if _is_own_case(policies.get(key), by, entries, place):
            entries[spare], policies[key] = policies[key], spare
        elif spare in entries:
            policies.setdefault(key, spare)
    kind = values.implied_type(entries.values()) if place == "labels" else "number"
    cases: dict[object, Case] = {}
    for label, raw in entries.items():
        with located(f"{place}.{label}"):
            if raw is None or raw == "":
                raise InputError("it is empty. A case that is left out gives NULL.")
            cases[label] = formula(raw) if place == "cases" else values.level(raw, kind, place)
    expressions = [case for case in cases.values() if not isinstance(case, Level)]
    declared = with_shared(declared_inputs(fields.get("inputs")), shared, input_names(by, *expressions))
    if isinstance(by, Bands):
        with located(place):
            return Choice(*_banded(by, cases, policies), inputs_of([by, *expressions], declared, {}))
    own = {**declared.get(by.name, {}), **policies}
    if real := [label for label in cases if label not in POLICY_LEVELS.values()]:
        is_compared = any(isinstance(node, IsIn) and node.name == by.name for e in expressions for node in walk(e))
        own = own if "levels" in own or is_compared else {"type": values.implied_type(real), **own}
    inputs = inputs_of([by, *expressions], {**declared, by.name: own}, {by.name: cases})
    keyed = {values.level(label, inputs[by.name].type, place): case for label, case in cases.items()}
    if len(keyed) < len(cases):
        raise InputError(f"{place}: a level of {by.name} is listed twice. Keep one.")
    return Choice(by, keyed, inputs)


def _chooser(text: str, names: Collection[str]) -> Keyed:
    factor = Column(text) if text in names else typed_factor_of(parse_syntax(text))
    if isinstance(factor, Column):
        return Categorical(factor.name)
    if not input_names(factor) or not isinstance(factor, Keyed | Expr):
        raise InputError(f"{text!r} must be a column, a value, a formula of them, or cut(...).")
    # The values of a formula are special codes, and its one band holds every other.
    return factor if isinstance(factor, Keyed) else Bands(factor, (-math.inf, math.inf), "left")


def _entries(by: Keyed, listed: object, place: str) -> dict[object, object]:
    """By level, or by a band's label."""
    if isinstance(listed, Mapping):
        if misplaced := [key for key in listed if key in ("else", "otherwise") and isinstance(key, Plain)]:
            raise InputError(f"{place}.{misplaced[0]}: write {UNSEEN} for every other level, or quote it if it is one.")
        return dict(listed)
    each = values.sequence(listed, place)
    if isinstance(by, Categorical):
        raise InputError(f"{place}: name each level of {by.name}, as in {{level: ...}}. Only bands take a list.")
    if isinstance(by, Unlabelled) or len(each) != by.size:
        raise InputError(
            f"{place}: a list needs the edges in cut(), and one entry for each band. This has {len(each)}."
        )
    return {by.label(key): raw for key, raw in enumerate(each)}


def _is_own_case(policy: object, by: Keyed, entries: Mapping[object, object], place: str) -> bool:
    """Whether `missing` or `unseen` gives a number or a label, and does not name a case."""
    if values.is_null(policy) or any(str(policy).lower() == str(label).lower() for label in entries):
        return False
    if place == "cases":
        return bool(NUMBER.fullmatch(str(policy)))
    if isinstance(by, Bands):
        return not str(policy).startswith(("[", "("))
    return any(str(policy) == str(label) for label in entries.values())


def _banded(by: Bands, cases: Mapping[object, Case], policies: Mapping[str, object]) -> tuple[Bands, dict[Level, Case]]:
    listed = {label: case for label, case in cases.items() if label != UNSEEN}
    by = labelled(by, listed)
    keyed: dict[Level, Case] = dict(zip(keys_of(by, listed), listed.values(), strict=True))
    if len(keyed) < len(listed):
        raise InputError("a band is listed twice. Keep one.")
    labels = {key: values.text(label, key) for key, label in policies.items() if not values.is_null(label)}
    named = {key: cases[name] if name in cases else keyed.get(keys_of(by, [name])[0]) for key, name in labels.items()}
    if (if_unseen := named.get("unseen")) is not None:
        keyed = dict.fromkeys(range(by.band_count), if_unseen) | keyed
    if (if_missing := named.get("missing")) is not None:
        by = replace(by, missing=True)
        keyed[by.size - 1] = if_missing
    return by, keyed
