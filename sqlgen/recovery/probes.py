"""Rows to send through a black box: of full rank, with levels and their pairs spread evenly."""

import logging
import math
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, cast

import numpy as np
import pyarrow as pa

from sqlgen.errors import InputError, listing, option
from sqlgen.files import StrPath
from sqlgen.model import Input, level_of
from sqlgen.recovery.edges import Dtype
from sqlgen.recovery.identification import EXTRA_ROWS, MAX_CELLS
from sqlgen.recovery.observations import (
    coefficient_count,
    input_of,
    is_identifier,
    main_effects,
    plain_input,
    predictor_of,
    require_no_stray_text,
    typed_column,
    typed_table,
)
from sqlgen.reference import Floats, Rows, design_matrix
from sqlgen.reference.rows import ARROW_TYPES, Positions
from sqlgen.spec.values import number
from sqlgen.synthetic.combinations import combinations_of, sequence_of
from sqlgen.synthetic.copula import Copula, Marginal, is_numeric, marginal_of
from sqlgen.synthetic.samples import random_generator
from sqlgen.synthetic.selection import independent_columns
from sqlgen.tabular import find_columns, read_table
from sqlgen.tabular.conversion import likely_type
from sqlgen.tabular.frames import Frame, as_table, column_names

notes = logging.getLogger("sqlgen")

PROBE_ID = "probe_id"
FEWEST_BY_DEFAULT = 120
#: A range no wider than this is small enough to ask about each whole number in it.
MOST_WHOLE_VALUES = 1_000

_MOST_PAIRS_BY_DEFAULT = 400
_BALANCED_ROWS = 6_000
_BALANCED_PARTNERS = 8
_DRAWS = 20
_LONGEST_LIST = 200


def probe(
    like: Frame | StrPath | None = None,
    *,
    inputs: Mapping[str, Any] | None = None,
    rows: int | None = None,
    correlated: bool = False,
    exclude: Collection[str] = (),
    seed: int = 0,
) -> pa.Table:
    """Rows to score with a black box and hand to `recover`, numbered in a first column `probe_id`.

    The columns are those of the sample `like`, less `exclude`, and of `inputs`, which maps a name to a list of
    levels or to a (low, high) tuple. They vary independently unless `correlated` asks for the sample's copula.
    """
    space = Space.of(like, inputs, exclude, correlated)
    count = space.usual_rows if rows is None else rows
    space.require_room(count, "rows")
    rng = random_generator(seed)
    return numbered(space.completed(space.draw(count, rng), rng))


def numbered(table: pa.Table) -> pa.Table:
    return table.add_column(0, PROBE_ID, pa.array(np.arange(1, len(table) + 1)))


def columns_except(source: Frame | StrPath, exclude: Collection[str]) -> pa.Table:
    """A frame or file, without the columns in `exclude`."""
    frame = read_table(source) if isinstance(source, str | os.PathLike) else source
    names = [str(name) for name in column_names(frame)]
    excluded = find_columns([exclude] if isinstance(exclude, str) else exclude, names, option("exclude")).values()
    return as_table(frame, [name for position, name in enumerate(names) if position not in excluded])


@dataclass(frozen=True)
class Space:
    """The values that each input may take."""

    names: list[str]  # of all the columns, in order
    marginals: dict[str, Marginal]
    inputs: dict[str, Input]  # a numeric one has levels if its values may be codes
    coefficients: int
    copula: Copula | None
    #: Keys and dates, which the black box may expect. They change from row to row, so any effect shows as a misfit.
    carried: dict[str, pa.Array]
    sample: pa.Table  # its rows, in the columns that nothing else describes

    @classmethod
    def of(
        cls, like: Frame | StrPath | None, inputs: Mapping[str, Any] | None, exclude: Collection[str], correlated: bool
    ) -> "Space":
        if correlated and (like is None or inputs):
            raise InputError(
                f"{option('correlated', True)} follows a sample alone. Give {option('like')} and no {_inputs_option()}."
            )
        sample = pa.table({}) if like is None else columns_except(like, exclude)
        columns, described = _known_values(sample, inputs or {})
        carried = _identifiers(columns, described)
        marginals = {name: marginal_of(column)[0] for name, column in columns.items() if name not in carried}
        fixed = [name for name, marginal in marginals.items() if len(marginal.values) == 1]
        if len(fixed) == len(marginals):
            raise InputError(
                f"no input varies. Give a sample with {option('like')}, or describe the inputs with {_inputs_option()}."
            )
        if fixed:
            notes.warning(f"Only one value of {listing(fixed)} is known. Add more with {_inputs_option()}.")
        sources = {name: _input_of(name, marginal) for name, marginal in marginals.items()}
        copula = Copula.fit(pa.table({name: columns[name] for name in marginals})) if correlated else None
        sample = pa.table({name: columns[name] for name in marginals if name not in described})
        return cls(list(columns), marginals, sources, coefficient_count(sources), copula, carried, sample)

    @cached_property
    def numeric(self) -> dict[str, tuple[float, float]]:
        """The numeric inputs, with their ranges."""
        return {name: source.range for name, source in self.inputs.items() if source.range}

    @property
    def continuous(self) -> list[str]:
        return [name for name, marginal in self.marginals.items() if marginal.is_continuous]

    @property
    def texts(self) -> list[str]:
        return [name for name, marginal in self.marginals.items() if pa.types.is_string(marginal.values.type)]

    @property
    def combinations(self) -> float:
        """How many different rows there are."""
        return math.inf if self.continuous else math.prod(self._level_counts.values())

    def dtype_of(self, name: str) -> Dtype:
        return cast(Dtype, self.marginals[name].values.type.to_pandas_dtype())

    def holds(self, name: str, value: Any) -> bool:
        """Whether an ordinary probe may have this value."""
        if value is not None and self.marginals[name].is_continuous:
            return bool(self.numeric[name][0] <= value <= self.numeric[name][1])
        return value in self.marginals[name].values.to_pylist()

    @property
    def _level_counts(self) -> dict[str, int]:
        return {name: len(marginal.values) for name, marginal in self.marginals.items() if not marginal.is_continuous}

    @property
    def fewest_rows(self) -> int:
        """Each level twice, and some to hold out."""
        return max([self.coefficients + EXTRA_ROWS, *(2 * count for count in self._level_counts.values())])

    @property
    def usual_rows(self) -> int:
        """Two for each coefficient, and four for each cell in a table of two inputs, unless it is vast."""
        counts = [n for name, n in self._level_counts.items() if not is_numeric(self.marginals[name].values.type)]
        cells = [a * b for a, b in combinations(counts, 2) if a * b <= _MOST_PAIRS_BY_DEFAULT]
        return max(FEWEST_BY_DEFAULT, 2 * self.coefficients + 16, 4 * max(cells, default=0))

    def require_room(self, count: int, keyword: str) -> None:
        if not self.fewest_rows <= count <= MAX_CELLS // self.coefficients:
            raise InputError(
                f"{option(keyword, count)}: the {self.coefficients:,} coefficients of these inputs take from "
                f"{self.fewest_rows:,} to {MAX_CELLS // self.coefficients:,} rows. Try {self.usual_rows:,}."
            )

    def draw(self, count: int, rng: np.random.Generator) -> pa.Table:
        """Rows that identify every main effect, if there are enough of them. Correlated ones start with those."""
        designed = count if self.copula is None else min(count, max(2 * self.coefficients, self.fewest_rows))
        for _ in range(_DRAWS):
            table = self.independent(designed, rng)
            if designed < self.fewest_rows or self._has_full_rank(table[:_BALANCED_ROWS]):
                break
        if self.copula is None or count == designed:
            return table
        return pa.concat_tables([table, self.copula.draw(count - designed, rng, nulls=False)])

    def completed(self, rows: pa.Table, rng: np.random.Generator) -> pa.Table:
        """The rows as the black box gets them, with the carried columns."""
        for name, values in self.carried.items():
            rows = rows.append_column(name, values.take(np.resize(rng.permutation(len(values)), len(rows))))
        return rows.select(self.names)

    def independent(self, count: int, rng: np.random.Generator) -> pa.Table:
        sizes = self._level_counts
        if not count:
            return pa.table({name: marginal.values[:0] for name, marginal in self.marginals.items()})
        if self.combinations <= count:
            every = combinations_of({name: marginal.values for name, marginal in self.marginals.items()})
            return every.take(np.arange(count) % len(every))
        codes: dict[str, Positions] = {}
        for name in sorted(sizes, key=lambda name: -sizes[name]):
            codes[name] = _balanced(sizes[name], list(codes.values())[:_BALANCED_PARTNERS], count, rng)
        return pa.table(
            {
                name: marginal.values.take(codes[name]) if name in codes else _numbers(marginal, count, rng)
                for name, marginal in self.marginals.items()
            }
        )

    def sample_rows(self, count: int, rng: np.random.Generator) -> pa.Table:
        """Up to `count` of the sample's own rows, NULLs and all."""
        rows = self.sample.take(rng.permutation(len(self.sample))[:count]) if self.sample.num_columns else pa.table({})
        drawn = self.independent(len(rows), rng)
        return pa.table({name: (rows if name in rows.column_names else drawn)[name] for name in self.marginals})

    def _has_full_rank(self, table: pa.Table) -> bool:
        predictor = predictor_of(main_effects(self.inputs), self.inputs)
        design = design_matrix(predictor, Rows(self.inputs, typed_table(table)))
        return len(independent_columns(design)) == self.coefficients


def _inputs_option() -> str:
    return option("inputs", flag="--input")


def _input_of(name: str, marginal: Marginal) -> Input:
    column = typed_column(name, pa.chunked_array([marginal.values]))
    levels = () if marginal.is_continuous else tuple(column.to_pylist())
    return replace(input_of(name, column), levels=levels)


def _known_values(sample: pa.Table, inputs: Mapping[str, Any]) -> tuple[dict[str, pa.ChunkedArray], list[str]]:
    """For each input, a column of values to go by; and the inputs whose description takes the sample's place."""
    columns = {name: sample[name] for name in sample.column_names if name.casefold() != PROBE_ID}
    spellings = {name.casefold(): name for name in columns}
    described = {spellings.get(name.casefold(), name): _described(name, values) for name, values in inputs.items()}
    columns = {name: plain_input(name, column) for name, column in (columns | described).items()}
    if empty := [name for name, column in columns.items() if column.null_count == len(column)]:
        notes.warning(
            f"Left out {listing(empty)}: no values to go by. If it is an input, describe it with {_inputs_option()}."
        )
    return {name: column for name, column in columns.items() if name not in empty}, list(described)


def _identifiers(columns: Mapping[str, pa.ChunkedArray], described: Collection[str]) -> dict[str, pa.Array]:
    """The values of each column of keys or dates. A short sample may be a list of levels, and has no keys."""
    found = {}
    for name, column in columns.items():
        may_be_keys = name not in described and len(column) > _LONGEST_LIST
        if (may_be_keys or pa.types.is_temporal(column.type)) and is_identifier(typed_column(name, column)):
            require_no_stray_text(name, typed_column(name, column))
            found[name] = column.drop_null().unique()
    if found:
        notes.info(
            f"The probes carry {listing(found)}, but no coefficients are sought: the values are dates, or seldom "
            f"repeat. If it is an input, list its levels with {_inputs_option()}."
        )
    return found


def _described(name: str, given: Any) -> pa.ChunkedArray:
    """A column that has the values described. Levels come twice, since only numbers that repeat are taken for codes."""
    place = f"{_inputs_option()} {name}"
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    is_pair = isinstance(given, tuple) and len(items) == 2 and not any(isinstance(item, str | bool) for item in items)
    is_typed_range = len(items) == 1 and isinstance(items[0], str) and items[0].count(":") == 1
    if is_pair or is_typed_range:
        ends = items if is_pair else items[0].split(":")
        days = [level_of(str(end)[:10], "date") for end in ends if str(end).count("-") == 2]
        if len(days) == 2 and None not in days:
            return pa.chunked_array([pa.array(range(int(min(days)), int(max(days)) + 1), pa.date32())])  # type: ignore[arg-type,type-var]
        return pa.chunked_array([[number(end, place) for end in ends]])
    if len(items) == 1 and (steps := list(sequence_of(items[0], place))) != items:
        items = [int(step) for step in steps] if all(step.is_integer() for step in steps) else steps
    levels = as_table({name: items * 2})[name]
    if items and all(isinstance(item, str) for item in items):
        with suppress(pa.ArrowInvalid):
            return levels.cast(ARROW_TYPES[likely_type(levels.combine_chunks())])
    return levels


def _balanced(size: int, partners: list[Positions], count: int, rng: np.random.Generator) -> Positions:
    """For each row, the level that has been used least so far, by itself and with the levels that the row has."""
    codes = rng.permutation(np.arange(count) % size)
    if not partners:
        return np.concatenate([rng.permutation(size) for _ in range(0, count, size)])[:count]
    others = np.column_stack(partners) + np.cumsum([0, *(partner.max() + 1 for partner in partners[:-1])])
    together, used = np.zeros((others.max() + 1, size)), np.zeros(size)
    for row, cells in enumerate(others[:_BALANCED_ROWS]):
        codes[row] = level = np.argmin(together[cells].sum(axis=0) + used / 4 + rng.random(size) / 5)
        together[cells, level] += 1
        used[level] += 1
    return codes


def _numbers(marginal: Marginal, count: int, rng: np.random.Generator) -> pa.Array:
    """An eighth at the ends, where caps show; three eighths where the sample is; the rest even over its range."""
    low, high = float(marginal.values[0].as_py()), float(marginal.values[-1].as_py())
    corners, typical = count // 8, 3 * count // 8
    ends = np.where(rng.permutation(corners) % 2, low, high)
    inner = np.r_[
        marginal.quantiles(_strata(typical, rng)).to_numpy(),
        low + (high - low) * _strata(count - corners - typical, rng),
    ]
    if pa.types.is_integer(marginal.values.type) and high - low < len(inner):  # a rule may name any one of them
        inner = np.r_[np.arange(low, high + 1), rng.permutation(inner)][: len(inner)]
    return marginal.typed(np.r_[ends, np.clip(_shortened(inner[rng.permutation(len(inner))], high - low), low, high)])


def _strata(count: int, rng: np.random.Generator) -> Floats:
    return (np.arange(count) + rng.random(count)) / max(count, 1)


def _shortened(values: Floats, extent: float) -> Floats:
    """Six or seven digits, which survive a spreadsheet unchanged."""
    scale = 10.0 ** np.clip(6 - np.floor(np.log10(np.clip(np.abs(values), 1e-290, extent))), 0, None)
    return np.asarray(np.rint(values * scale) / scale)
