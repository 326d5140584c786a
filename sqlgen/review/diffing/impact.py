"""What a change of model does to real rows, gathered batch by batch in flat memory."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from sqlgen.errors import InputError
from sqlgen.model import (
    Bands,
    Calculation,
    Column,
    Keyed,
    axis_keys,
    input_names,
    key_label,
    level_text,
    short_label,
)
from sqlgen.reference import Evaluation, Floats, Rows, factor_values, is_null, null_reasons, scores_of
from sqlgen.reference.rows import Mask
from sqlgen.reference.sensitivity import TOLERANCE, scales_of

#: The dislocation table's edges, as relative changes, on each side of none.
_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
_UNCHANGED = 1e-11
_MOST_LISTED = 10
#: A segment with less of the weight than this moves by chance.
_SMALLEST_SEGMENT = 0.005
_MOST_INPUTS_SHOWN = 6


@dataclass(frozen=True)
class Moved:
    """Rows that both specs score, with their weighted mean scores."""

    label: str
    rows: int
    weight: float
    old: float | None
    new: float | None
    change: float | None  # relative


@dataclass(frozen=True)
class MovedRow:
    row: int  # counting from 1
    old: float
    new: float
    change: float | None
    inputs: dict[str, object]


@dataclass(frozen=True)
class Reclassified:
    output: str
    old: str
    new: str
    rows: int


@dataclass(frozen=True)
class Impact:
    output: str | None  # the score that the figures describe; None if the specs share only labels
    rows: int
    changed_rows: int  # in which any shared output differs
    overall: Moved
    dislocation: tuple[Moved, ...]
    segments: tuple[Moved, ...]  # those that move most, of the levels and bands of every input
    largest_moves: tuple[MovedRow, ...]
    reclassified: tuple[Reclassified, ...]
    newly_null: int
    newly_scored: int
    null_causes: dict[str, int]  # of the newly NULL


def _moved(label: str, sums: Floats) -> Moved:
    rows, weight, old, new = map(float, sums)
    before, after = (old / weight, new / weight) if weight else (None, None)
    return Moved(label, int(rows), weight, before, after, (new - old) / abs(old) if old else None)


@dataclass
class ImpactSums:
    score: tuple[str, str] | None  # its name on each side
    shared: Sequence[tuple[str, str]]
    is_exposure: Sequence[bool]  # on each side, whether the score is already multiplied by the weight
    rows: int = 0
    changed_rows: int = 0
    newly_scored: int = 0
    null_causes: Counter[str] = field(default_factory=Counter)
    reclassified: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    dislocation: Floats = field(default_factory=lambda: np.zeros((2 * len(_STEPS) + 3, 4)))
    segments: dict[tuple[int, str, Keyed], Floats] = field(default_factory=dict)
    labels: dict[tuple[int, str, Keyed], list[str]] = field(default_factory=dict)
    largest: list[MovedRow] = field(default_factory=list)

    @np.errstate(all="ignore")
    def add(self, sides: Sequence[Evaluation], table: pa.Table, weights: Floats) -> None:
        if not (weights >= 0).all():
            row = self.rows + 1 + int(np.argmin(weights >= 0))
            raise InputError(f"data row {row}: the weight is missing or negative. Give every row one, 0 or more.")
        old, new = map(scores_of, sides)
        was_null = np.any([is_null(old[before]) for before, _ in self.shared], axis=0)
        is_now_null = np.any([is_null(new[after]) for _, after in self.shared], axis=0)
        differing = {(a, b): _differs(old[a], new[b], partial(_scale, sides, a, b)) for a, b in self.shared}
        for (before, after), differs in differing.items():
            if old[before].dtype == object:
                pairs = Counter(zip(old[before][differs].tolist(), new[after][differs].tolist(), strict=True))
                self.reclassified.update({(after, level_text(a), level_text(b)): n for (a, b), n in pairs.items()})
        changed = np.any([was_null != is_now_null, *differing.values()], axis=0)
        self.changed_rows += int(changed.sum())
        self.newly_scored += int((was_null & ~is_now_null).sum())
        if (lost := is_now_null & ~was_null).any():
            self.null_causes.update(null_reasons(sides[1], with_levels=False)[lost].tolist())
        if self.score:
            was, now = old[self.score[0]], new[self.score[1]]
            change = np.where(differing[self.score], (now - was) / np.abs(was), 0.0)
            self._add_sums(sides, weights, was, now, change)
            self._add_largest(table, was, now, change)
        self.rows += len(weights)

    def _add_sums(self, sides: Sequence[Evaluation], weights: Floats, old: Floats, new: Floats, change: Floats) -> None:
        both = ~np.isnan(old) & ~np.isnan(new)
        totals = [each if is_in else weights * each for each, is_in in zip((old, new), self.is_exposure, strict=True)]
        amounts = [np.where(both, each, 0.0) for each in (np.ones(len(old)), weights, *totals)]

        def sums(keys: np.ndarray, size: int) -> Floats:
            return np.column_stack([np.bincount(keys, each, size) for each in amounts])

        steps = 1 + np.searchsorted(_STEPS, np.abs(change) * (1 - _UNCHANGED))
        self.dislocation += sums(len(_STEPS) + 1 + np.sign(change).astype(np.intp) * steps, len(self.dislocation))
        if not self.labels:
            self.labels = dict(_segments(sides))
        for key, labels in self.labels.items():
            side, value, factor = key
            keys = factor_values(factor, sides[side].rows[value]) + 1
            self.segments[key] = self.segments.get(key, 0.0) + sums(keys, len(labels) + 1)[1:]

    def _add_largest(self, table: pa.Table, old: Floats, new: Floats, change: Floats) -> None:
        rows = np.flatnonzero(change)
        if len(rows) > _MOST_LISTED:
            rows = rows[np.argpartition(-np.abs(new - old)[rows], _MOST_LISTED)[:_MOST_LISTED]]
        for row in rows.tolist():
            cells = {name: _cell(table[name][row]) for name in table.column_names[:_MOST_INPUTS_SHOWN]}
            self.largest.append(MovedRow(self.rows + row + 1, old.item(row), new.item(row), change.item(row), cells))
        self.largest = sorted(self.largest, key=lambda moved: (-abs(moved.new - moved.old), moved.row))[:_MOST_LISTED]

    def result(self) -> Impact:
        overall = _moved("all rows", self.dislocation.sum(axis=0))
        segments = [
            _moved(self.labels[key][cell], sums[cell])
            for key, sums in self.segments.items()
            for cell in np.flatnonzero((sums[:, 1] > 0) & (sums[:, 1] >= _SMALLEST_SEGMENT * overall.weight))
        ]
        moving = [each for each in segments if abs(each.change or 0) > _UNCHANGED]
        moving.sort(key=lambda each: -abs(each.change or 0))
        return Impact(
            self.score and self.score[1],
            self.rows,
            self.changed_rows,
            overall,
            tuple(map(_moved, _dislocation_labels(), self.dislocation)) if self.score else (),
            tuple(moving[:_MOST_LISTED]),
            tuple(self.largest),
            tuple(Reclassified(*key, rows) for key, rows in self.reclassified.most_common()),
            self.null_causes.total(),
            self.newly_scored,
            dict(self.null_causes.most_common()),
        )


def _cell(value: pa.Scalar) -> object:
    plain = value.as_py()
    return plain if isinstance(plain, str | int | float | None) else str(plain)


def _differs(old: np.ndarray, new: np.ndarray, scale: Callable[[], Floats]) -> Mask:
    """Among the rows that both score. The `scale` of their rounding errors is costly, and seldom needed."""
    if object in (old.dtype, new.dtype):
        return np.asarray((old != new) & ~is_null(old) & ~is_null(new))
    gaps, sizes = np.abs(new - old), np.abs(old)
    differs = gaps > _UNCHANGED * sizes
    # Where terms cancel, the sum is far smaller than its rounding error's scale.
    if (slight := differs & (gaps <= _UNCHANGED * np.nanmax(sizes, initial=1))).any():
        differs &= ~slight | (gaps > TOLERANCE * scale())
    return np.asarray(differs)


def _scale(sides: Sequence[Evaluation], before: str, after: str) -> Floats:
    return scales_of(sides[0])[before] + scales_of(sides[1])[after]


def _dislocation_labels() -> list[str]:
    spans = [f"{low:.0%} to {high:.0%}" for low, high in pairwise(_STEPS)]
    sizes = [f"by up to {_STEPS[0]:.0%}", *spans, f"by over {_STEPS[-1]:.0%}"]
    return [*(f"down {size}" for size in reversed(sizes)), "unchanged", *(f"up {size}" for size in sizes)]


def _segments(sides: Sequence[Evaluation]) -> Iterator[tuple[tuple[int, str, Keyed], list[str]]]:
    """One way to split each source column: by its levels, its bands, or else the fifths of the first rows."""
    done: set[str] = set()
    readings = [(side, name, value) for side in (1, 0) for name, value in sides[side].calculation.needed.items()]
    for wanted in (Keyed, Column):
        for side, name, value in readings:
            rows, calculation = sides[side].rows[name], sides[side].calculation
            numbers = [Column(source.name) for source in value.inputs.values() if source.type != "text"]
            for factor in (f for f in (value.factors if wanted is Keyed else numbers) if isinstance(f, wanted)):
                column = _source_column(calculation, [value.inputs[each].column for each in input_names(factor)])
                split = None if column is None or column in done else _split(factor, rows)
                if column and split:
                    done.add(column)
                    yield (side, name, split), _labels(split, column, rows)


def _source_column(calculation: Calculation, columns: list[str]) -> str | None:
    return columns[0] if len(columns) == 1 and columns[0] in calculation.column_types else None


def _split(factor: Keyed | Column, rows: Rows) -> Keyed | None:
    if not isinstance(factor, Column):
        return factor
    values = rows.numbers(factor.name)
    if np.isnan(values).all():
        return None
    edges = {float(f"{edge:.3g}") for edge in np.nanquantile(values, [0.2, 0.4, 0.6, 0.8])}
    return Bands(factor, (-np.inf, *sorted(edges), np.inf), "left")


def _labels(factor: Keyed, column: str, rows: Rows) -> list[str]:
    is_computed = isinstance(factor, Bands) and not isinstance(factor.argument, Column)
    name = short_label(factor) if is_computed else column
    return [f"{name}: {key_label(factor, key)}" for key in axis_keys(factor, rows.inputs)]
