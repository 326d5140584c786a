"""The values that each input may take, and designs on them: of full rank, with levels and their pairs spread evenly."""

import logging
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, cast

import numpy as np
import pyarrow as pa

from sqlgen.errors import InputError, listing, option
from sqlgen.files import StrPath
from sqlgen.model import Input
from sqlgen.recovery.columns import input_of, typed_column, typed_table
from sqlgen.recovery.identification import EXTRA_ROWS, MAX_CELLS
from sqlgen.recovery.observations import coefficient_count, main_effects, predictor_of
from sqlgen.recovery.probes.descriptions import columns_except, identifiers, known_values
from sqlgen.recovery.search.edges import Dtype
from sqlgen.reference import Floats, Rows, design_matrix
from sqlgen.reference.rows import Positions
from sqlgen.synthetic.combinations import combinations_of
from sqlgen.synthetic.copula import Copula, Marginal, is_numeric, marginal_of
from sqlgen.synthetic.selection import independent_columns
from sqlgen.tabular.frames import Frame

notes = logging.getLogger("sqlgen")

_FEWEST_BY_DEFAULT = 120
_MOST_PAIRS_BY_DEFAULT = 400
_BALANCED_ROWS = 6_000
_BALANCED_PARTNERS = 8
_DRAWS = 20


@dataclass(frozen=True)
class Space:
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
                f"{option('correlated', True)} follows a sample alone. Give {option('like')} and no {option('inputs')}."
            )
        sample = pa.table({}) if like is None else columns_except(like, exclude)
        columns, described = known_values(sample, inputs or {})
        carried = identifiers(columns, described)
        marginals = {name: marginal_of(column)[0] for name, column in columns.items() if name not in carried}
        fixed = [name for name, marginal in marginals.items() if len(marginal.values) == 1]
        if len(fixed) == len(marginals):
            raise InputError(
                f"no input varies. Give a sample with {option('like')}, or describe the inputs with {option('inputs')}."
            )
        if fixed:
            notes.warning(f"Only one value of {listing(fixed)} is known. Add more with {option('inputs')}.")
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
        return max(_FEWEST_BY_DEFAULT, 2 * self.coefficients + 16, 4 * max(cells, default=0))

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


def _input_of(name: str, marginal: Marginal) -> Input:
    column = typed_column(name, pa.chunked_array([marginal.values]))
    levels = () if marginal.is_continuous else tuple(column.to_pylist())
    return replace(input_of(name, column), levels=levels)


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
