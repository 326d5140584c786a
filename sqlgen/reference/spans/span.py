"""Where one column's values lie, and values of its type from there."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sqlgen.model import ColumnType, Level
from sqlgen.reference.rows import ARROW_TYPES, Floats, array_of

#: The whole numbers that each type holds on every engine. ClickHouse's dates run from 1900 to 2299.
WHOLE_LIMITS = {"integer": (-(2**53), 2**53), "date": (-25_567, 120_000)}


@dataclass(frozen=True)
class Span:
    """A column's values: its `levels` if it has any, otherwise the numbers from `low` to `high`."""

    type: ColumnType
    low: float = 0.0
    high: float = 1.0
    levels: tuple[Level, ...] = ()
    #: How far the numbers may be moved: the declared range, or else the functions' domain.
    limits: tuple[float, float] = (-math.inf, math.inf)
    #: Knots, band edges and thresholds, in the input's own units and in rising order.
    breaks: tuple[float, ...] = ()
    #: Beside these numbers, the bands' special codes, and None if they have a bin for NULL.
    extras: tuple[float | None, ...] = ()
    is_declared: bool = True  # and not made up from the model

    @property
    def is_whole(self) -> bool:
        return self.type in WHOLE_LIMITS

    @property
    def specials(self) -> list[float]:
        return [code for code in self.extras if code is not None]

    def column(self, numbers: Floats) -> pa.Array:
        """These numbers in the column's type, with NULL for NaN."""
        return array_of(np.ascontiguousarray(numbers), ARROW_TYPES[self.type])

    def quantiles(self, shares: Floats) -> pa.Array:
        """The values at these shares (0 to 1) of the way through the span; uniform shares give uniform values."""
        if self.levels:
            positions = np.minimum(shares * len(self.levels), len(self.levels) - 1).astype(np.intp)
            return pa.array(self.levels, ARROW_TYPES[self.type]).take(positions)
        if self.is_whole:
            low, high = math.ceil(self.low), math.floor(self.high)
            return self.column(np.minimum(low + np.floor(shares * (high - low + 1)), high))
        return self.column(np.clip(self.low * (1 - shares) + self.high * shares, self.low, self.high))

    def covering(self, shares: Floats) -> pa.Array:
        """As `quantiles`, but each stretch between breaks gets an equal share, however narrow it is."""
        edges = np.array([self.low, *(b for b in self.breaks if self.low < b < self.high), self.high])
        if self.levels or len(edges) == 2:
            return self.quantiles(shares)
        return self.quantiles(np.interp(shares, np.linspace(0, 1, len(edges)), (edges - self.low) / np.ptp(edges)))


def draw(spans: Mapping[str, Span], count: int, rng: np.random.Generator) -> pa.Table:
    """Independent rows that reach every level and stretch between breaks equally often (a Latin hypercube).

    A domain that binds several inputs, as in log(a - b), is not kept to: drop the rows that score NULL.
    """
    shares = ((rng.permutation(count) + rng.random(count)) / count for _ in spans)
    return pa.table({name: span.covering(share) for (name, span), share in zip(spans.items(), shares, strict=True)})
