"""Values at which a black box is most likely to leave a model that fits its ordinary rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sqlgen.batching import batches
from sqlgen.model import UNSEEN
from sqlgen.recovery.asking.mentions import Mentions
from sqlgen.recovery.precision import roundest
from sqlgen.recovery.probes.space import Space
from sqlgen.recovery.search.edges import next_value
from sqlgen.reference import Floats

#: A range no wider than this is small enough to ask about each whole number in it.
_MOST_WHOLE_VALUES = 1_000
_MOST_ROUND = 200
_MOST_REPEATED = 200
_MOST_BETWEEN_CODES = 60
_RESPELT_LEVELS = 5
_GROUPS = 8
#: How far beyond each end of a range to ask, in widths of the range.
_REACHES = np.array([0.01, 0.1, 0.3, 1, 3, 10, 100, 1000])
#: What systems store in place of NULL.
_SENTINELS = (0, -1, -2, -7, -8, -9, -99, -999, -9999, 99, 999, 9999, 99999)


@dataclass(frozen=True)
class Challenges:
    space: Space
    mentions: Mentions

    def notable_numbers(self, name: str) -> Floats:
        """Within the range, those that a rule might name: the SQL's own, the sample's commonest, and round ones."""
        marginal, (low, high) = self.space.marginals[name], self.space.numeric[name]
        commonest = np.argsort(-marginal.counts, kind="stable")[:_MOST_REPEATED]
        repeated = marginal.values.to_numpy()[commonest[marginal.counts[commonest] > 1]]
        values = self._held(name, [*self.mentioned_numbers(name), *repeated, *_round_numbers(low, high), low, high])
        return np.asarray(values[(low <= values) & (values <= high)] if len(values) else [low, high])

    def strange_numbers(self, name: str) -> list[list[float]]:
        """Those that the probes never hold, in groups that a black box may refuse one by one."""
        low, high = self.space.numeric[name]
        width, marginal = (high - low) or abs(high) or 1.0, self.space.marginals[name]
        outward = [*(low - width * _REACHES), *(high + width * _REACHES), *(low / np.array([2, 10, 1000]))]
        slacks = [min(abs(x - low), abs(x - high)) / 4 for x in outward]
        rounded = [roundest(x - slack, x + slack)[0] for x, slack in zip(outward, slacks, strict=True) if slack]
        values = self._held(name, [*self.mentioned_numbers(name), *_SENTINELS, *rounded])
        groups = np.digitize(values, sorted([low - 10 * width, 0, low, high, high + 10 * width]))
        beyond = [values[(groups == group) & ((values < low) | (values > high))] for group in range(6)]
        if not marginal.is_continuous:
            notable = self.notable_numbers(name)
            beyond.append(notable[~np.isin(notable, marginal.values.to_numpy())][:_MOST_BETWEEN_CODES])
        return [group.tolist() for group in beyond if len(group)]

    def near(self, name: str, values: Sequence[float], rng: np.random.Generator) -> list[float]:
        """Others about as far beyond the range. Repeating a few values would let steps pass for a slope."""
        ends = np.clip(values, *self.space.numeric[name])
        return list(self._held(name, ends + (values - ends) * rng.uniform(0.5, 1, len(values))).tolist())

    def named_levels(self, name: str) -> list[str]:
        """Those that the SQL compares the input with, and that the probes lack."""
        return [text for text in self._new_texts(name, self.mentions.get(name, ())) if "%" not in text]

    def possible_levels(self, name: str) -> list[str]:
        """Text from elsewhere in the SQL, which may be a level of any input."""
        return [text for text in self._new_texts(name, self.mentions.get(None, ())) if "%" not in text]

    def strangers(self, name: str) -> list[str]:
        """Text that is no level, but that LOWER, TRIM, LIKE, LENGTH or an ordering would not treat as any other."""
        groups = (self.space.marginals[name].values.to_pylist(), self.named_levels(name), self.possible_levels(name))
        levels = [level for group in groups for level in group[:: math.ceil(len(group) / _RESPELT_LEVELS) or 1]]
        spellings = {level: (level.swapcase(), f" {level}", f"{level}x", level.replace("_", "x")) for level in levels}
        respelt = [text for level in levels for text in spellings[level] if text != level]
        texts = [x for x in self._mentioned(name) if isinstance(x, str)]
        patterns, empty = [text for text in texts if "%" in text], [] if "" in texts else [""]
        return self._new_texts(name, ["zz" + UNSEEN, *patterns, *respelt, *empty])

    def _mentioned(self, name: str) -> list[str | float]:
        return [*self.mentions.get(name, ()), *self.mentions.get(None, ())]

    def _new_texts(self, name: str, values: Iterable[str | float]) -> list[str]:
        known = {*self.space.marginals[name].values.to_pylist(), UNSEEN}
        return [value for value in dict.fromkeys(values) if isinstance(value, str) and value not in known]

    def mentioned_numbers(self, name: str) -> list[float]:
        """Each with its neighbours, so that even the narrowest band between two of them is asked about."""
        dtype = self.space.dtype_of(name)
        held = self._held(name, [x for x in self._mentioned(name) if isinstance(x, float)]).tolist()
        return [*held, *(next_value(x, side, dtype) for side in (math.inf, -math.inf) for x in held)]

    def _held(self, name: str, values: Sequence[float]) -> Floats:
        """The distinct values as the column would hold them, in the order given."""
        dtype, numbers = self.space.dtype_of(name), np.array(values, dtype=float)
        limits = np.iinfo(dtype) if issubclass(dtype, np.integer) else np.finfo(dtype)
        numbers = numbers[(max(float(limits.min), -(2.0**53)) < numbers) & (numbers < min(float(limits.max), 2.0**53))]
        return np.array(list(dict.fromkeys(numbers.astype(dtype).astype(float).tolist())), dtype=float)


def _round_numbers(low: float, high: float) -> list[float]:
    """Every whole number of a small range; and the multiples of the finest round unit that has few."""
    whole = range(math.ceil(low), math.floor(high) + 1) if high - low <= _MOST_WHOLE_VALUES else []
    if high - low >= _MOST_ROUND / 10 and whole:
        return list(whole)
    digits = -math.ceil(math.log10((high - low) / _MOST_ROUND)) if high > low else 0
    return [*whole, *sorted({round(x, digits) for x in np.linspace(low, high, 2 * _MOST_ROUND).tolist()})]


def with_values(rows: pa.Table, name: str, values: Sequence[object] | Floats) -> pa.Table:
    """The rows with other values of one input, in its own type."""
    column = pa.array(values).cast(rows[name].type, safe=False)
    return rows.set_column(rows.column_names.index(name), name, column)


def crossed(first: pa.Table, second: pa.Table, share: float, rng: np.random.Generator) -> pa.Table:
    """The rows of `first`, with that share of their cells taken from the same row of `second`."""
    both, rows = pa.concat_tables([first, second]), np.arange(len(first))
    return pa.table({n: both[n].take(rows + len(rows) * (rng.random(len(rows)) < share)) for n in first.column_names})


def sprinkled(
    rows: pa.Table, values: Mapping[str, Sequence[object]], share: float, rng: np.random.Generator
) -> pa.Table:
    """The rows with that share of some inputs' cells drawn from `values`."""
    others = rows
    for name, choices in values.items():
        others = with_values(others, name, [choices[at] for at in rng.integers(len(choices), size=len(rows))])
    return crossed(rows, others, share, rng)


def in_groups(rows: pa.Table) -> list[pa.Table]:
    """So that one row which the black box refuses does not take all the others with it."""
    return batches(rows, len(rows) // _GROUPS + 1)


def numbers_in(rows: pa.Table, name: str) -> Floats:
    return np.asarray(rows[name].cast(pa.float64(), safe=False).to_numpy())
