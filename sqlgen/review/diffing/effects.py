"""How one linear predictor differs from another, whatever their reference levels and spellings.

Each term is multiplied out into products of atoms, each with a table over shared axes. The new tables less the old
are the difference. Whatever part of a table does not vary along an axis belongs to the table without that axis, and
is moved there, down to the intercept. So a new reference level cancels, and only what changes a score is left.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_letters
from typing import NamedTuple

import numpy as np

from sqlgen.errors import InputError
from sqlgen.model import Basis, Categorical, Expr, Keyed, Term, axis_keys
from sqlgen.reference.rows import Floats, Mask
from sqlgen.review.diffing.algebra import Monomial, label, multiplied_out
from sqlgen.review.diffing.axes import Axis, Sides, axis_key, shared_axis

_MOST_CELLS = 50_000_000
_ROUNDING = 1e-12

_Key = tuple[Monomial, tuple[str, ...]]


class Effect(NamedTuple):
    """One cell that changed. `new` is in the old model's coding."""

    term: str
    level: str
    old: float
    new: float
    monomial: Monomial


@dataclass
class _Table:
    old: Floats
    difference: Floats
    size: Floats  # of what was summed, which bounds the rounding
    sides: set[int] = field(default_factory=set)

    @property
    def is_changed(self) -> Mask:
        return np.asarray(np.abs(self.difference) > _ROUNDING * self.size)


class Difference:
    """The terms of each side come with a sign, so that one class of a softmax can be taken from another."""

    def __init__(self, terms: Sequence[Sequence[tuple[Term, float]]], inputs: Sides) -> None:
        self._inputs = inputs
        factors: dict[str, dict[tuple[int, Keyed | Basis], None]] = {}
        for side, signed in enumerate(terms):
            for factor in {axis: None for term, _ in signed for axis in term.axes}:
                factors.setdefault(axis_key(factor), {})[side, factor] = None
        self._keys = {factor: key for key, each in factors.items() for _, factor in each}
        self.axes: Mapping[str, Axis] = {key: shared_axis(list(each), inputs) for key, each in factors.items()}
        self._common = {key: np.flatnonzero(axis.scored[0] & axis.scored[1]) for key, axis in self.axes.items()}
        self._tables: dict[_Key, _Table] = {}
        for side, signed in enumerate(terms):
            for term, sign in signed:
                self._add(side, term, sign)
        self._settle()

    def effects(self) -> Iterator[Effect]:
        for key, table in self._tables.items():
            monomial, axes = key
            changed = np.argwhere(table.is_changed)
            if len(changed) and any(self.axes[axis].is_curve for axis in axes):  # a curve is told where it moves most
                changed = changed[[np.argmax(np.abs(table.difference[tuple(changed.T)]))]]
            name, labels = self._name(key), [self._labels(axis) for axis in axes] if len(changed) else []
            for cell in map(tuple, changed.tolist()):
                level = " : ".join(each[at] for each, at in zip(labels, cell, strict=True))
                old = table.old.item(cell)
                yield Effect(name, level, old, old + table.difference.item(cell), monomial)

    def one_sided_terms(self) -> Iterator[tuple[str, int]]:
        """Each that only one side has, and that matters, with that side."""
        for key, table in self._tables.items():
            if len(table.sides) == 1 and any(key) and table.is_changed.any():
                yield self._name(key), min(table.sides)

    def _labels(self, axis: str) -> list[str]:
        return [self.axes[axis].labels[at] for at in self._common[axis].tolist()]

    def _name(self, key: _Key) -> str:
        return ":".join([*(self.axes[axis].name for axis in key[1]), *label(key[0])])

    def _table(self, key: _Key) -> _Table:
        if key not in self._tables:
            shape = [len(self._common[axis]) for axis in key[1]]
            self._tables[key] = _Table(np.zeros(shape), np.zeros(shape), np.zeros(shape))
        return self._tables[key]

    def _add(self, side: int, term: Term, sign: float) -> None:
        keys = [self._keys[axis] for axis in term.axes]
        shape = [len(axis_keys(axis, self._inputs[side])) for axis in term.axes]
        if max(math.prod(shape), math.prod(len(self._common[key]) for key in keys)) > _MOST_CELLS:
            raise InputError(f"{term.label}: has more than {_MOST_CELLS:,} combinations, the limit for a comparison.")
        values = np.zeros(shape)
        cells = [
            [self._inputs[side][axis.name].positions[key] for key in own] if isinstance(axis, Categorical) else own
            for axis, own in zip(term.axes, zip(*term.coefficients, strict=True), strict=True)
        ]
        values[tuple(cells)] = np.fromiter(term.coefficients.values(), float) if cells else term.coefficients[()]
        for place, (axis, key) in enumerate(zip(term.axes, keys, strict=True)):
            reading = self.axes[key].readings[side, axis][self._common[key]]
            if isinstance(axis, Basis):
                values = np.moveaxis(np.tensordot(reading, values, (1, place)), 0, place)
            else:
                values = values.take(reading.astype(np.intp), place)
        order = sorted(set(keys))  # an axis that comes twice is one
        letters = "".join(ascii_letters[order.index(key)] for key in keys)
        values = np.einsum(f"{letters}->{ascii_letters[: len(order)]}", values)
        for monomial, weight in multiplied_out(f for f in term.factors if isinstance(f, Expr)).items():
            table, amounts = self._table((monomial, tuple(order))), sign * weight * values
            table.old += 0 if side else amounts
            table.difference += amounts if side else -amounts
            table.size += np.abs(amounts)
            table.sides.add(side)

    def _settle(self) -> None:
        for order in range(max((len(axes) for _, axes in self._tables), default=0), 0, -1):
            for (monomial, axes), table in list(self._tables.items()):
                for place in range(order if len(axes) == order and table.size.size else 0):
                    anchor = _anchor(table, place)
                    lower = self._table((monomial, axes[:place] + axes[place + 1 :]))
                    for own, below, sign in ((table.difference, lower.difference, -1), (table.size, lower.size, 1)):
                        shared = own.take([anchor], place)
                        below += shared.squeeze(place)
                        own += sign * shared


def _anchor(table: _Table, place: int) -> int:
    """The cell that the others are measured from: one that moved as most did, or not at all, or the old reference."""
    moves, olds = (np.moveaxis(each, place, 0).reshape(each.shape[place], -1) for each in (table.difference, table.old))
    rounded = np.round(moves / (table.size.max() or 1), 10)
    fingerprints = rounded @ np.cos(np.arange(rounded.shape[1]))
    _, groups, counts = np.unique(fingerprints, return_inverse=True, return_counts=True)
    return int(np.lexsort((olds.any(axis=1), rounded.any(axis=1), -counts[groups]))[0])
