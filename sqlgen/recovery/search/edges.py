"""Where a step lies. Rows only show a gap that holds it, and the edge is taken to be the gap's roundest number."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from sqlgen.model import Input
from sqlgen.recovery.observations import Observations, column_numbers
from sqlgen.recovery.precision import could_round_to, exact_tolerance, roundest, rounding_margin
from sqlgen.recovery.search.breaks import Break, breaks_in
from sqlgen.recovery.search.trials import Trial
from sqlgen.reference import Floats, factor_values
from sqlgen.reference.rows import Mask

#: The numpy type of a column.
Dtype = type[np.float64] | type[np.int64]

#: Stands for the next number after 0. The real one underflows, which Postgres takes for an error.
_NEAR_ZERO = 1e-30
_MOST_OPEN_GAPS = 8  # for one row, whose sides are tried in every combination
#: A side whose edge is rounder by this many digits is that edge's own, whatever its neighbours have.
_PLAINLY_ROUNDER = 3


class Gap(NamedTuple):
    """The answers show one side of a step up to `low`, and the other from `high` on."""

    name: str
    low: float
    high: float
    witness: int  # a row in which the step shows

    def is_open(self, source: Input) -> bool:
        """Whether it leaves room for a value. Neighbours in single precision leave none that matters."""
        least = 1 if source.type == "integer" else max(2e-7 * max(abs(self.low), abs(self.high)), _NEAR_ZERO * 1.01)
        return self.high - self.low > least

    def narrowed(self, value: float, is_above: bool) -> "Gap":
        return self._replace(high=value) if is_above else self._replace(low=value)

    def question(self, dtype: Dtype) -> float | None:
        """The value to ask about next, if the column's type has one between the ends.

        It is a round number near the middle. Once an end is much rounder than anything inside, the edge is probably
        that end, and the very next number proves it.
        """
        width = self.high - self.low
        value, roundness = roundest(self.low, self.high)
        middle = roundest(self.low + 0.3 * width, self.high - 0.3 * width)[0]
        options = [middle, self.low + width / 2, next_value(self.low, self.high, dtype)]
        if value in (self.low, self.high) and 10**roundness >= 8 * width:
            options.insert(0, next_value(value, self.high if value == self.low else self.low, dtype))
        return next((x for x in map(float, map(dtype, options)) if self.low < x < self.high and _is_askable(x)), None)


def _is_askable(value: float) -> bool:
    return not 0 < abs(value) < _NEAR_ZERO


def next_value(value: float, toward: float, dtype: Dtype) -> float:
    if issubclass(dtype, np.integer):
        return value + math.copysign(1, toward - value)
    return float(np.nextafter(dtype(value), dtype(toward))) if value else math.copysign(_NEAR_ZERO, toward)


def gaps_of(trial: Trial, seen: Observations, fitted: Mask) -> dict[Break, Gap]:
    """A gap for each step of a trial that explains the `fitted` rows, narrowed by any other row that falls in it."""
    steps = [part for part in breaks_in(trial.effects) if part.is_step]
    if not steps:
        return {}
    design = seen.design(trial.effects)
    eta, margin = design @ trial.fit.coefficients, rounding_margin(trial.fit.variance_factors(design))
    allowance = seen.rounding + exact_tolerance(trial.link, seen.answers)

    def matches(shift: Floats | float, rows: Sequence[int] | slice = slice(None)) -> Mask:
        return could_round_to(trial.link, eta[rows] + shift, margin[rows], seen.answers[rows], allowance[rows])

    sides = np.array([factor_values(step.factor, seen.rows) for step in steps])
    flips = np.array([_jump(step, trial, seen) for step in steps]) * (1 - 2 * sides)
    values = np.array([np.where(seen.rows.is_missing(s.name), np.nan, seen.rows.numbers(s.name)) for s in steps])
    gaps = [
        _nearest(step.name, x, side > 0, fitted & ~matches(flip), fitted)
        for step, x, side, flip in zip(steps, values, sides, flips, strict=True)
    ]
    ends = np.array([(gap.low, gap.high) for gap in gaps])
    pending = np.flatnonzero(~fitted & ((ends[:, :1] < values) & (values < ends[:, 1:])).any(axis=0)).tolist()
    # Two equal jumps can stand in for each other, so such a row waits for the other rows to decide.
    for must_decide in (False, True):
        for row in pending:
            inside = np.flatnonzero((ends[:, 0] < values[:, row]) & (values[:, row] < ends[:, 1]))
            if not 0 < len(inside) <= _MOST_OPEN_GAPS:
                continue
            choices = np.array(list(product((0, 1), repeat=len(inside))))
            choices = choices[matches(choices @ flips[inside, row], [row])]
            if must_decide and len(choices) and choices.any(axis=1).all():
                choices = choices[:1]
            for at, flipped in zip(inside, choices.T, strict=True):
                if len(set(flipped)) == 1:
                    ends[at, int(sides[at, row] != flipped[0])] = values[at, row]
    narrowed = (gap._replace(low=low, high=high) for gap, (low, high) in zip(gaps, ends.tolist(), strict=True))
    return dict(zip(steps, narrowed, strict=True))


def _jump(step: Break, trial: Trial, seen: Observations) -> Floats:
    """What the step adds to each row that is above it, in interactions too."""
    jump = np.zeros(len(seen))
    for effect, numbers in column_numbers(trial.effects, seen.inputs).items():
        if step.factor in effect:
            others = tuple(factor for factor in effect if factor != step.factor)
            coefficients = trial.fit.coefficients[numbers]
            jump += seen.columns(others) @ coefficients if others else coefficients
    return jump


def _nearest(name: str, x: Floats, is_above: Mask, telling: Mask, fitted: Mask) -> Gap:
    """Between the nearest rows that would not match on the other side. A jump within the rounding has none."""
    sides = np.isfinite(x) & [~is_above, is_above]
    below, above = (side & (telling if (side & telling).any() else fitted) for side in sides)
    witness = int(np.where(above, x, np.inf).argmin())
    return Gap(name, float(x[below].max(initial=-np.inf)), float(x[witness]), witness)


def edges_in(gaps: Mapping[Break, Gap], inputs: Mapping[str, Input]) -> dict[Break, Break]:
    """Each step at its gap's roundest number.

    An input's bands are closed on the side that gives the rounder edges. Whole numbers cannot show the side, so
    where that hardly decides, they follow the other inputs.
    """
    options = {step: list(_either_side(gap)) for step, gap in gaps.items()}
    leans = {step: closed_left[1] - closed_right[1] for step, (closed_left, closed_right) in options.items()}
    votes = dict.fromkeys((step.name for step in gaps), 0.0)
    for step, lean in leans.items():
        votes[step.name] += lean
    general = float(np.clip(sum(np.clip(list(votes.values()), -2, 2)) / 2, -1.5, 1.5))
    lows, highs = {(gap.name, gap.low) for gap in gaps.values()}, {(gap.name, gap.high) for gap in gaps.values()}
    edges = {}
    for step, gap in gaps.items():
        lean = votes[step.name] + general
        if inputs[step.name].type != "integer":
            lone_value = ((step.name, gap.high) in lows) - ((step.name, gap.low) in highs)
            lean = leans[step] if abs(leans[step]) > _PLAINLY_ROUNDER else lone_value or lean
        edges[step] = options[step][lean < 0][0]
    return edges


def _either_side(gap: Gap) -> Iterator[tuple[Break, float]]:
    for function, other_end in ((">=", gap.low), (">", gap.high)):
        place, roundness = roundest(gap.low, gap.high, but=other_end)
        yield Break(function, gap.name, place), roundness
