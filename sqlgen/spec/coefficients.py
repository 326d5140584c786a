"""A spec's `coefficients` and `inputs`, which are read together because each completes the other.

A term's coefficients nest one mapping or list for each of its axes. Which bare names are those axes, and what
type their levels have, follows from the whole spec, so terms are first read as drafts.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from sqlgen.errors import InputError, listing, located
from sqlgen.model import (
    Bands,
    Basis,
    Categorical,
    Column,
    Expr,
    Factor,
    Input,
    Keyed,
    Term,
    level_of,
    parse_term,
)
from sqlgen.model.band_labels import Unlabelled, keys_of, labelled, typed_factor_of
from sqlgen.model.glm import require_few_terms
from sqlgen.spec import values
from sqlgen.spec.inputs import CATEGORICAL_TYPES, TYPES, Declared, inputs_of


@dataclass
class Draft:
    place: str
    factors: tuple[Factor, ...]
    value: object
    #: Each cell's coefficient, and for each axis, each cell's key as it was typed.
    numbers: list[float] = field(default_factory=list)
    keys: list[list[object]] = field(default_factory=list)

    @property
    def depth(self) -> int:
        depth, value = 0, self.value
        while isinstance(value, Mapping | list | tuple):
            depth += 1
            value = next(iter(value.values() if isinstance(value, Mapping) else value), None)
        return depth

    @property
    def axes(self) -> list[Keyed | Basis]:
        return [factor for factor in self.factors if isinstance(factor, Keyed | Basis)]


def draft_terms(section: object, place: str, declared: Collection[str]) -> list[Draft]:
    terms = {} if values.is_null(section) else values.mapping(section, place)
    require_few_terms(len(terms))
    drafts = []
    for key, value in terms.items():
        if str(key).lower() in ("(intercept)", "intercept", "__intercept__") and key not in declared:
            raise InputError(f"{place}.{key}: the intercept is not a term. Move it up a level, as `intercept:`.")
        at = f"{place}.{str(key)[:200]}"
        with located(at):
            drafts.append(Draft(at, parse_term(str(key), declared, typed_factor_of), value))
    return drafts


def settle_inputs(drafts: Sequence[Draft], declared: Declared, offset: Expr | None) -> dict[str, Input]:
    """Decide which names are categorical, read the drafts' cells, and describe every input."""
    _settle_axes(drafts, declared)
    _settle_bands(drafts)
    main_levels: dict[str, dict[object, None]] = {}
    other_levels: dict[str, dict[object, None]] = {}
    for draft in drafts:
        axes = draft.axes
        draft.keys = [[] for _ in axes]
        _read_cells(draft, draft.value, axes, draft.place)
        found = main_levels if len(draft.factors) == 1 else other_levels
        for axis, keys in zip(axes, draft.keys, strict=True):
            if isinstance(axis, Categorical):
                found.setdefault(axis.name, {}).update(dict.fromkeys(keys))
    factors = [factor for draft in drafts for factor in draft.factors] + ([offset] if offset else [])
    return inputs_of(factors, declared, other_levels | main_levels)


def finish_term(draft: Draft, inputs: Mapping[str, Input], *, is_tariff: bool) -> Term:
    types = [inputs[axis.name].type if isinstance(axis, Categorical) else "integer" for axis in draft.axes]
    levels = [
        [values.level(key, kind, draft.place) for key in keys] for keys, kind in zip(draft.keys, types, strict=True)
    ]
    cells = list(zip(*levels, strict=True)) or [()] * len(draft.numbers)
    numbers = [log_of(number, draft.place) for number in draft.numbers] if is_tariff else draft.numbers
    coefficients = dict(zip(cells, numbers, strict=True))
    if len(coefficients) < len(cells):
        ((repeated, _),) = Counter(cells).most_common(1)
        raise InputError(f"{draft.place}: the level {listing(repeated)} is a duplicate. Keep one.")
    return Term(draft.factors, coefficients)


def log_of(relativity: float, place: str) -> float:
    if relativity <= 0:
        raise InputError(f"{place}: {relativity:g} must be above 0, since it multiplies the rate. 1 changes nothing.")
    return math.log(relativity)


def _settle_bands(drafts: Sequence[Draft]) -> None:
    """Labels complete each `cut`. An interaction that names only bands of the main effect shares them all."""
    main: dict[Expr, Bands] = {}
    for draft in sorted(drafts, key=lambda draft: len(draft.factors)):
        branches = [draft.value]
        for axis in draft.axes if any(isinstance(factor, Bands) for factor in draft.factors) else ():
            if isinstance(axis, Bands):
                labels = {label: None for branch in branches if isinstance(branch, Mapping) for label in branch}
                with located(draft.place):
                    bands = _completed(axis, labels, main.get(axis.argument) if len(draft.factors) > 1 else None)
                draft.factors = tuple(bands if factor is axis else factor for factor in draft.factors)
                main |= {axis.argument: bands} if len(draft.factors) == 1 else {}
            nested = (branch for branch in branches if isinstance(branch, Mapping | list | tuple))
            branches = [inner for each in nested for inner in (each.values() if isinstance(each, Mapping) else each)]


def _completed(bands: Bands, labels: Collection[object], main: Bands | None) -> Bands:
    if main and isinstance(bands, Unlabelled):
        with suppress(InputError):
            keys_of(main, labels)
            return main
    completed = labelled(bands, labels)
    if completed.specials != bands.specials and min(keys_of(completed, labels)) >= completed.band_count:
        raise InputError('numbers name special codes, and no band has a label. Use a list, or labels such as "(0, 5]".')
    return completed


def _settle_axes(drafts: Sequence[Draft], declared: Declared) -> None:
    alone = {d.factors[0].name: d.depth for d in drafts if len(d.factors) == 1 and isinstance(d.factors[0], Column)}
    stated = {name: str(entry.get("type", "")).lower() for name, entry in declared.items()}
    certain = {name for name, depth in alone.items() if depth}
    certain |= {name for name, kind in stated.items() if TYPES.get(kind) == "text" or kind in CATEGORICAL_TYPES}
    listed = {name for name, entry in declared.items() if "levels" in entry}
    numeric = {name for name, kind in stated.items() if TYPES.get(kind) == "number"} | alone.keys()
    for draft in drafts:
        bare = [factor.name for factor in draft.factors if isinstance(factor, Column)]
        needed = draft.depth - len(draft.axes)
        if needed <= 0:
            continue
        readings = (
            [name for name in bare if name in certain],
            [name for name in bare if name in certain or name in listed],
            [name for name in bare if name in certain or name not in numeric],
            bare,
        )
        chosen = next((names for names in readings if len(names) == needed), None)
        if chosen is None:
            raise InputError(
                f"{draft.place}: the coefficients nest {draft.depth} deep, and it is not clear whose levels they "
                "are. Nest one mapping for each categorical input, and mark each as factor(name). "
                "Any other term takes one number."
            )
        draft.factors = tuple(
            Categorical(f.name) if isinstance(f, Column) and f.name in chosen else f for f in draft.factors
        )


def _read_cells(draft: Draft, value: object, axes: Sequence[Keyed | Basis], place: str) -> None:
    """Add to the draft the cells under `value`, which nests once for each of these `axes`, the draft's last."""
    if not axes:
        draft.numbers.append(values.number(value, place))
        return
    own_keys, (keys, branches) = draft.keys[-len(axes)], _branches(value, axes[0], place)
    if len(axes) == 1:  # where nearly all cells are, so they are taken together
        own_keys += keys
        draft.numbers += [values.number(inner, f"{place}.{label}") for label, inner in branches.items()]
        return
    for key, (label, inner) in zip(keys, branches.items(), strict=True):
        _read_cells(draft, inner, axes[1:], f"{place}.{label}")
        own_keys += [key] * (len(draft.numbers) - len(own_keys))


def _branches(value: object, axis: Keyed | Basis, place: str) -> tuple[Iterable[object], Mapping[object, object]]:
    """The keys along one axis, and the branch of each under its spelling."""
    if isinstance(axis, Categorical):
        branches = values.mapping(value, place)
        return branches.keys(), branches
    if not isinstance(value, Mapping):
        listed = values.sequence(value, place)
        if len(listed) != axis.size:
            raise InputError(f"{place}: takes {axis.size} coefficients, but has {len(listed)}.")
        return range(axis.size), dict(enumerate(listed, 1))
    with located(place):
        keys = keys_of(axis, value) if isinstance(axis, Bands) else [_function_number(axis, label) for label in value]
    return keys, value


def _function_number(basis: Basis, label: object) -> int:
    number = level_of(str(label), "integer")
    if number not in range(1, basis.size + 1):
        raise InputError(f"{label!r} is not one of the numbers 1 to {basis.size}.")
    return int(number or 0) - 1
