"""A black box's inputs and answers, and the design columns of the effects that might explain them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise, product

import numpy as np
import pyarrow as pa

from sqlgen.errors import InputError, option
from sqlgen.model import Categorical, Column, Factor, Input, IsMissing, Predictor, Term, input_names
from sqlgen.recovery.columns import typed_table
from sqlgen.recovery.precision import rounding_of
from sqlgen.reference import Floats, Rows, design_matrix
from sqlgen.reference.rows import Mask, Positions

#: A term without its coefficients.
Effect = tuple[Factor, ...]

MAX_COEFFICIENTS = 2_000
#: A fit takes no more rows than give its design this many cells. The rest of a long log only tests the result.
WORKING_CELLS = 16_000_000


class Undecided(InputError):
    """These rows cannot settle the question, but more rows might."""


@dataclass(frozen=True)
class Observations:
    """Distinct rows, in an order that is as good as random and does not depend on the order given."""

    inputs: Mapping[str, Input]  # a numeric one has levels if its values may be codes
    table: pa.Table
    answers: Floats
    rounding: Floats  # half a step of each answer
    positions: Positions  # of these rows in the table that was given
    is_exhaustive: bool = False  # every combination of the inputs is here, with one answer
    is_asked: bool = False  # sqlgen chose the rows, and can ask about more
    _columns: dict[Effect, Floats] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.answers)

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.inputs, self.table)

    @cached_property
    def distinct_numbers(self) -> dict[str, tuple[Floats, Positions]]:
        """For each numeric input with room for a break: its values in order, and which of them each row has."""
        found = {n: np.unique(self.rows.numbers(n), return_inverse=True) for n, s in self.inputs.items() if s.range}
        return {name: (values, codes) for name, (values, codes) in found.items() if len(values) > 2}

    @cached_property
    def is_ordinary(self) -> Mask:
        """Whether each row lies within every input's range."""
        inside = np.ones(len(self), dtype=bool)
        for name, source in self.inputs.items():
            if source.range and source.range != source.confirmed:
                inside &= self.rows.is_missing(name) | (np.clip(x := self.rows.numbers(name), *source.range) == x)
        return inside

    @property
    def is_one_line(self) -> bool:
        """Whether a value that was asked about once has been asked about fully, as there is nothing else to vary."""
        return self.is_asked and len(self.inputs) == 1

    @property
    def unrounded(self) -> "Observations":
        return replace(self, rounding=np.zeros(len(self)))

    def only(self, chosen: Mask) -> "Observations":
        table, answers, rounding = self.table.filter(chosen), self.answers[chosen], self.rounding[chosen]
        return replace(self, table=table, answers=answers, rounding=rounding, positions=self.positions[chosen])

    def design(self, effects: Sequence[Effect]) -> Floats:
        """The intercept's column, then each effect's. Stored by column, as a factorisation wants it."""
        return np.vstack([np.ones(len(self)), *(self.columns(effect).T for effect in effects)]).T

    def columns(self, effect: Effect) -> Floats:
        """A search meets each factor many times, and most pairs only once."""
        if len(effect) > 1:
            first, rest = self.columns(effect[:1]), self.columns(effect[1:])
            return (first[:, :, None] * rest[:, None, :]).reshape(len(self), -1)
        if (columns := self._columns.get(effect)) is None:
            alone = replace(predictor_of([effect], self.inputs), intercept=None)
            columns = self._columns[effect] = design_matrix(alone, self.rows)
        return columns


def names_in(effects: Sequence[Effect]) -> list[str]:
    """The inputs that the effects read."""
    return input_names(*(factor for effect in effects for factor in effect))


def width(effect: Effect, inputs: Mapping[str, Input]) -> int:
    return math.prod(len(inputs[factor.name].levels) - 1 for factor in effect if isinstance(factor, Categorical))


def column_numbers(effects: Sequence[Effect], inputs: Mapping[str, Input]) -> dict[Effect, Positions]:
    """Where each effect's columns are in the design."""
    edges = np.cumsum([1, *(width(effect, inputs) for effect in effects)])
    return {effect: np.arange(*ends) for effect, ends in zip(effects, pairwise(edges), strict=True)}


def columns_of(chosen: Sequence[Effect], effects: Sequence[Effect], inputs: Mapping[str, Input]) -> Positions:
    """The intercept's column and those of the `chosen`, in the design of `effects`."""
    numbers = column_numbers(effects, inputs)
    return np.concatenate([[0], *(numbers[effect] for effect in chosen)])


def predictor_of(effects: Sequence[Effect], inputs: Mapping[str, Input]) -> Predictor:
    """An intercept and the effects, all zero. The first level of each input is its reference."""
    axes = [[inputs[f.name].levels[1:] for f in effect if isinstance(f, Categorical)] for effect in effects]
    terms = [Term(effect, dict.fromkeys(product(*keys), 0.0)) for effect, keys in zip(effects, axes, strict=True)]
    return Predictor(0.0, tuple(terms))


def main_effects(inputs: Mapping[str, Input]) -> list[Effect]:
    effects: list[Effect] = []
    for name, source in inputs.items():
        is_text = source.type == "text"
        if len(source.levels) != 1:  # where the values present are all alike, only their absence can matter
            effects.append((Categorical(name) if is_text else Column(name),))
        if source.missing is not None and not is_text:
            effects.append((IsMissing(name),))
    return effects


def coefficient_count(inputs: Mapping[str, Input]) -> int:
    """Of the main effects and the intercept."""
    count = 1 + sum(width(effect, inputs) for effect in main_effects(inputs))
    if count > MAX_COEFFICIENTS:
        widest = max(inputs.values(), key=lambda source: len(source.levels))
        raise InputError(
            f"these inputs need {count:,} coefficients, and the limit is {MAX_COEFFICIENTS:,}. "
            f"Leave out columns that are not inputs with {option('exclude')}; {widest.name!r} needs the most."
        )
    return count


def observe(
    table: pa.Table, answers: Floats, chosen: Mask, inputs: Mapping[str, Input], *, is_asked: bool
) -> Observations:
    """The `chosen` rows, each of which has an answer."""
    table, answers = typed_table(table.filter(chosen)), answers[chosen]
    rows = Rows(inputs, table)
    keys = _row_keys(rows, by_level=False)
    order = np.lexsort((answers, keys))
    is_new_row = np.r_[True, np.diff(keys[order]) != 0]
    order = order[is_new_row | np.r_[True, np.diff(answers[order]) != 0]]
    combinations = math.prod(len(s.levels) + (s.missing is not None and s.type != "text") for s in inputs.values())
    is_exhaustive = bool(
        all(source.levels for source in inputs.values())
        and len(order) == is_new_row.sum()
        and len(np.unique(_row_keys(rows, by_level=True))) == combinations
    )
    answers, positions = answers[order], np.flatnonzero(chosen)[order]
    return Observations(inputs, table.take(order), answers, rounding_of(answers), positions, is_exhaustive, is_asked)


def _row_keys(rows: Rows, *, by_level: bool) -> Positions:
    """A 64-bit hash of each row."""
    keys = np.zeros(rows.count, dtype=np.uint64)
    for name, source in rows.inputs.items():
        values = rows.levels(name).astype(float) if by_level or not source.range else rows.numbers(name)
        for part in (values.view(np.uint64), rows.is_missing(name)):
            keys = (keys + part + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
            keys ^= keys >> np.uint64(31)
    return keys.view(np.intp)
