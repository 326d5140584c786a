"""Keeping a model in step with a black box's new answers.

When some rows contradict the model, variations on them are asked about until a larger model matches them all.
Each new step is then bisected.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from sqlgen.recovery.asking.challenges import crossed, in_groups, sprinkled
from sqlgen.recovery.asking.inquiry import Inquiry
from sqlgen.recovery.findings import Finding
from sqlgen.recovery.observations import Undecided
from sqlgen.recovery.search.edges import Gap
from sqlgen.reference import Floats

_VARIATIONS = (0, 60, 240, 960)


@dataclass
class DepartureError(Exception):
    """No model was found that explains these rows and the earlier ones together."""

    rows: pa.Table
    answers: Floats


@dataclass
class Revision:
    inquiry: Inquiry
    finding: Finding
    #: Rows that the black box scores in some way that was not found, and for which the model safely gives NULL.
    unscored: list[pa.Table] = field(default_factory=list)
    _bisected: list[Gap] = field(default_factory=list)

    def challenge(self, groups: Sequence[pa.Table]) -> None:
        first = len(self.inquiry.rows)
        self.inquiry.keep(*self.inquiry.dare(groups))
        self.catch_up(first)

    def catch_up(self, first: int) -> None:
        """Make the model explain the rows from `first` on."""
        rows, answers = self.inquiry.rows[first:], self.inquiry.answers[first:]
        missed = rows.filter(self.finding.misses(rows, answers))
        if not len(missed):
            return
        if self._grow(missed):
            self.close_gaps()
        elif np.isfinite(self.finding.etas(missed)).any():
            raise DepartureError(rows, answers)
        else:
            self.unscored.append(missed)
            self.inquiry.forget(first)

    def close_gaps(self) -> None:
        """An answer that fits neither side of a step shows another one, so this may take several rounds."""
        inquiry = self.inquiry
        while inquiry.left and (gaps := [gap for gap in self.finding.gaps.values() if self._can_narrow(gap)]):
            first = len(inquiry.rows)
            witnesses = inquiry.rows.take(self.finding.seen.positions[[gap.witness for gap in gaps]])
            closed = inquiry.bisect(gaps, witnesses, self.finding.sides)
            rows, answers = inquiry.rows[first:], inquiry.answers[first:]
            missed = rows.filter(np.logical_and(*self.finding.misses_in_gaps(rows, answers)))
            if not len(missed):
                self._bisected += closed
            # A bisection's rows share their other values, so a step in one input can pass for a narrow band in another.
            if len(rows) and not self._grow(pa.concat_tables([rows, *[missed] * (len(rows) // (len(missed) + 1))])):
                raise DepartureError(rows, answers)

    def _can_narrow(self, gap: Gap) -> bool:
        is_done = any(old.name == gap.name and gap.low <= old.low and old.high <= gap.high for old in self._bisected)
        return not is_done and gap.question(self.inquiry.space.dtype_of(gap.name)) is not None

    def _grow(self, missed: pa.Table) -> bool:
        for wanted in _VARIATIONS:
            if count := min(wanted, self.inquiry.left // 2):
                self.inquiry.keep(*self.inquiry.dare(in_groups(self._variations(missed, count))))
            elif wanted:
                break
            with suppress(Undecided):
                if (found := self.inquiry.examine(self.finding)) and found.is_match:
                    self.finding = found
                    return True
        return False

    def _variations(self, missed: pa.Table, count: int) -> pa.Table:
        """Most keep whatever set these rows apart. The rest fill the cells that NULL and new levels add to a pair."""
        space, rng, kept = self.inquiry.space, self.inquiry.rng, 2 * count // 3
        odd = {}
        for name, values in self.inquiry.odd_values().items():
            if keys := [value for value in values if value is None or isinstance(value, str)]:
                odd[name] = keys
        fresh = sprinkled(space.independent(count, rng), odd, 0.4, rng)
        similar = crossed(missed.take(rng.integers(len(missed), size=kept)), fresh[:kept], 0.4, rng)
        return pa.concat_tables([similar, fresh[kept:]])
