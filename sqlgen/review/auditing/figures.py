"""The audit query's rows, read back by subject."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import pyarrow as pa

from sqlgen.model import MISSING, UNSEEN
from sqlgen.review.auditing.request import Key
from sqlgen.review.auditing.result import Group, InputAudit, Stored
from sqlgen.review.auditing.subjects import OUTSIDE, Subjects, number_shown

_Row = dict[str, Any]
_LEFTOVERS = (MISSING, UNSEEN, OUTSIDE)


class Figures:
    def __init__(self, subjects: Subjects, result: pa.Table) -> None:
        self.subjects, keys = subjects.all, list(subjects.all)
        self.inputs = subjects.request.calculation.inputs
        self._rows: dict[Key, list[_Row]] = {key: [] for key in keys}
        for row in result.rename_columns([name.lower() for name in result.column_names]).to_pylist():
            self._rows[keys[int(row["subject_number"])]].append(row)

    def overall(self) -> Group:
        return _group("All", self._rows["score", ""])

    def counts(self, key: Key) -> dict[str, int]:
        """Rows by label, for the labels that have any."""
        counts: dict[str, int] = {}
        for group in filter(lambda group: group.rows, self.groups(key)):
            counts[group.label] = counts.get(group.label, 0) + group.rows
        return counts

    def groups(self, key: Key) -> list[Group]:
        """One for each slot, in order. Of tenths, those that have rows, and then one for NULL."""
        slots: dict[int, list[_Row]] = {}
        for row in self._rows[key]:
            slots.setdefault(int(row["slot"]), []).append(row)
        if labels := self.subjects[key].labels:
            return [_group(label, slots.get(slot, [])) for slot, label in enumerate(labels)]
        tenths = []
        for _, (row,) in sorted(item for item in slots.items() if item[0]):
            ends = dict.fromkeys(number_shown(self.inputs.get(key[1]), row[end]) for end in ("low", "high"))
            tenths.append(_group(" to ".join(ends), [row], row["low"], row["high"]))
        return [*tenths, _group(MISSING, slots.get(0, []))]

    def edges(self) -> dict[Key, list[float]]:
        """Midway between tenths, so that no rounding error moves a common value from one to the next."""
        return {
            key: [(a.high + b.low) / 2 for a, b in pairwise(self.baseline(key)[:-1])]  # type: ignore[operator]
            for key in self._ranked()
        }

    def centres(self) -> dict[Key, float]:
        """A middling value of each subject that lies too far from 0, for its spread, to have had true tenths."""
        centres = {}
        for key in self._ranked():
            tenths = [row for row in self._rows[key] if row["slot"]]
            if any(0 < row["high"] - row["low"] < abs(row["low"]) / 200 for row in tenths):
                centres[key] = tenths[len(tenths) // 2]["low"]
        return centres

    def _ranked(self) -> list[Key]:
        return [key for key, subject in self.subjects.items() if not subject.labels]

    def baseline(self, key: Key) -> list[Group]:
        """A sample's groups, and an empty one beyond an end tenth that is one value, for rows that have left it."""
        *groups, missing = self.groups(key)

        def beyond(end: list[Group], side: int) -> list[Group]:
            values = [each.low for each in end if each.low is not None and each.low == each.high]
            places = (value + side * 1e-6 * (abs(value) + 1e-3) for value in values)  # past a `real`'s rounding
            return [Group("", low=place, high=place) for place in places]

        return [*beyond(groups[:1], -1), *groups, *beyond(groups[-1:], 1), missing]

    def psi(self, key: Key, sample: "Figures | None") -> float | None:
        if sample is None:
            return None
        drift: Key = ("score drift", "")
        own = drift if key == ("score", "") and drift in self.subjects else key
        ours, theirs = ([group.rows for group in side] for side in (self.groups(own), sample.baseline(key)))
        return _psi(ours, [0] * (len(ours) - len(theirs)) + theirs)  # a sample that is all NULL has no tenths

    def unseen(self, key: Key) -> dict[str, int]:
        """The commonest values that are no level, with their rows, in falling order."""
        named = [(row["unseen_value"], int(row["row_count"])) for row in self._rows.get(key, ())]
        return dict(sorted((pair for pair in named if pair[0] is not None), key=lambda pair: (-pair[1], pair[0])))

    def input(self, name: str, sample: "Figures | None") -> InputAudit:
        key: Key = ("group", name)
        counts = self.counts(("state", name))
        named = self.unseen(("state", name))
        groups = self.groups(key) if key in self.subjects else []
        return InputAudit(
            self.inputs[name].column,
            counts.get("missing", 0),
            counts.get("unseen", 0),
            list(named),
            list(named.values()),
            counts.get("outside range", 0),
            counts.get("invalid", 0),
            self.psi(key, sample),
            tuple(group for group in groups if group.rows or group.label not in _LEFTOVERS),
        )

    def stored(self, column: str) -> Stored:
        counts = self.counts(("stored", ""))
        gaps = [row["high"] for row in self._rows["stored", ""] if row["high"] is not None]
        differing = sum(counts.values()) - counts.get("agrees", 0)
        only_stored, only_scored = counts.get("only stored", 0), counts.get("only scored", 0)
        return Stored(column, differing, only_stored, only_scored, max(gaps, default=None))


def _group(label: str, rows: Sequence[_Row], low: float | None = None, high: float | None = None) -> Group:
    def mean(column: str) -> float | None:
        pairs = [(float(row[column]), float(row["compared_weight"])) for row in rows if row.get(column) is not None]
        total = sum(weight for _, weight in pairs)
        return sum(value * (weight / total) for value, weight in pairs) if total else None

    expected, actual = mean("expected"), mean("actual")
    ratio = actual / expected if expected and actual is not None else None
    count, weight = sum(int(row["row_count"]) for row in rows), sum(float(row["total_weight"] or 0) for row in rows)
    return Group(label, count, float(weight), expected, actual, ratio, low, high)


def _psi(ours: Sequence[int], theirs: Sequence[int]) -> float | None:
    """The population stability index. A group that is empty on one side counts there as half a row."""
    our_total, their_total = sum(ours), sum(theirs)
    if not our_total or not their_total:
        return None
    shares = [((a or 0.5) / our_total, (b or 0.5) / their_total) for a, b in zip(ours, theirs, strict=True) if a or b]
    return sum((a - b) * math.log(a / b) for a, b in shares)
