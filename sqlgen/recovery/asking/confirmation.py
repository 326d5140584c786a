"""Spending the rest of the budget on trying to prove a matching model wrong, the likeliest faults first."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
import pyarrow as pa

from sqlgen.errors import listing, option
from sqlgen.model import UNSEEN, Categorical, Input
from sqlgen.recovery.asking.challenges import Challenges, in_groups, numbers_in, sprinkled, with_values
from sqlgen.recovery.asking.questioning import extremes, unsaturated
from sqlgen.recovery.asking.revision import DepartureError, Revision
from sqlgen.recovery.columns import input_of
from sqlgen.recovery.findings import Finding
from sqlgen.recovery.identification import row_text
from sqlgen.recovery.observations import Undecided, names_in
from sqlgen.recovery.search.breaks import Break
from sqlgen.recovery.search.edges import Gap
from sqlgen.reference import Floats, Rows
from sqlgen.reference.rows import UNKNOWN

_REPEATS = 4
_MOST_CODES = 8
#: A batch takes half of what is left, so that a surprise in it can be followed up, until only this is left.
_LAST_BATCH = 200
#: Beyond this, exp() overflows, and a black box with no answer is not declining to give one.
_OVERFLOW = 700
_EVERYWHERE = (-math.inf, math.inf)


@dataclass(kw_only=True)
class Confirmation(Revision):
    challenges: Challenges
    limits: list[str] = field(default_factory=list)
    unasked: list[str] = field(default_factory=list)
    valid: dict[str, tuple[float, float]] = field(default_factory=dict)
    codes: dict[str, list[float]] = field(default_factory=dict)
    #: Text inputs whose unlisted levels the black box does not treat alike.
    uneven: list[str] = field(default_factory=list)

    def run(self) -> Finding:
        inquiry, space = self.inquiry, self.inquiry.space
        try:
            self.challenge([extremes(self.finding, inquiry)])
            self.challenge([unsaturated(self.finding, inquiry, min(space.usual_rows, inquiry.left // 2))])
            self.close_gaps()
            self._notable_numbers()
            self._one_at_a_time("NULL", {name: [[None] * _REPEATS] for name in space.inputs})
            self._new_levels()
            self._strange_numbers()
            self._ends_of_answers()
            closed = self._closed_sides()
            self._sample_rows()
            self._mixed_rows()
        except DepartureError as departure:
            return self._with_limits(self._departed(departure.rows, departure.answers))
        with suppress(Undecided):  # every answer matches already, and all together give the best coefficients
            if (final := inquiry.examine(self.finding)) and final.is_match:
                self.finding = final
        return self._with_limits(_with_sides(self.finding, closed))

    def _notable_numbers(self) -> None:
        """All inputs take their values in the same rows, so the longest list sets the cost."""
        space, rng = self.inquiry.space, self.inquiry.rng
        values = {name: self.challenges.notable_numbers(name) for name in space.continuous}
        longest = max(map(len, values.values()), default=0)
        count = min(2 * longest, self.inquiry.left // 3)
        if count < longest:
            self.unasked.append("every whole and round number in each range")
        rows = space.independent(count, rng)
        for name, notable in values.items():
            rows = with_values(rows, name, rng.permutation(np.resize(notable, count)))
        self.challenge(in_groups(rows))

    def _new_levels(self) -> None:
        """Levels that the SQL names, and then any other, if the black box treats all others alike."""
        levels = {name: self._levels_to_ask(name) for name in self.inquiry.space.texts}
        self._one_at_a_time("new levels", {name: [texts * _REPEATS] for name, texts in levels.items() if texts})

    def _levels_to_ask(self, name: str) -> list[str]:
        """One row is asked with each kind of new text, to see which are treated as any other."""
        inquiry, challenges = self.inquiry, self.challenges
        named, possible = challenges.named_levels(name), challenges.possible_levels(name)
        strangers = challenges.strangers(name)
        texts = [UNSEEN, *strangers, *named, *possible][: inquiry.left // 4]
        base = inquiry.ordinary_rows(1).take(np.zeros(len(texts), dtype=int))
        rows, answers = inquiry.dare([with_values(base, name, texts)])
        differ = set(rows[name].filter(~np.isclose(answers, answers[:1], 1e-12, 0, equal_nan=True)).to_pylist())
        levels = [*named, *(text for text in possible if text in differ)]
        unlike = [text for text in strangers if text in differ]
        if len(rows) and np.isfinite(answers[0]):  # a level with no answer must not be scored as a new one
            silent = {*map(str, inquiry.space.inputs[name].levels), *rows[name].filter(np.isnan(answers)).to_pylist()}
            unlike += sorted(silent - {*inquiry.answered[name].unique().to_pylist(), *unlike})
        if unlike:
            self.uneven.append(name)
            self.limits.append(
                f"The black box does not treat all other values of {name} alike ({listing(unlike, 2)}), "
                "so this model gives NULL for any that it does not list."
            )
        elif len(texts) <= len(strangers):
            self.unasked.append("new levels")
        elif len(rows):
            levels.append(UNSEEN)
        return levels

    def _strange_numbers(self) -> None:
        """Codes come first and apart. Their model gives NULL for other numbers, which is safe even if unexplained."""
        groups = {name: self.challenges.strange_numbers(name) for name in self.inquiry.space.numeric}
        for name in [name for name in groups if (Categorical(name),) in self.finding.effects]:
            self._one_at_a_time("new codes", {name: groups.pop(name)})
        count = sum(len(group) for each in groups.values() for group in each)
        repeats, rng = min(self.inquiry.left // 4 // max(count, 1), _REPEATS) - 1, self.inquiry.rng
        values = {
            name: [group + self.challenges.near(name, group * repeats, rng) for group in each]
            for name, each in groups.items()
        }
        self._one_at_a_time("values beyond the range", values, only_scored=True)

    def _one_at_a_time(
        self, subject: str, values: Mapping[str, Sequence[Sequence[object]]], *, only_scored: bool = False
    ) -> None:
        """Each group of values, in rows that are ordinary otherwise."""
        inquiry, groups, skipped = self.inquiry, [], dict[str, None]()
        room = 2 * inquiry.left // 3
        for name, group in ((name, group) for name, each in values.items() for group in each):
            rows = with_values(inquiry.ordinary_rows(len(group)), name, group)
            if only_scored:  # where the model gives NULL, as for log(0), it claims nothing
                rows = rows.filter(np.isfinite(self.finding.etas(rows)))
            if len(rows) > room:
                skipped[name] = None
            elif len(rows):
                groups.append(rows)
                room -= len(rows)
        if skipped:
            self.unasked.append(subject if len(skipped) == len(values) else f"{subject} for {listing(skipped, 4)}")
        self.challenge(groups)

    def _ends_of_answers(self) -> None:
        """A black box may give NULL beyond some value, as a CASE with no ELSE does. That becomes a `valid` range.

        The few values beyond it that do get an answer are special codes.
        """
        inquiry, first = self.inquiry, len(self.inquiry.rows)
        silent, answered = self._silent_rows(), inquiry.answered
        for name, sign in product(inquiry.space.numeric, (-1, 1)):
            x = sign * numbers_in(answered, name)
            known = np.unique(x[np.isfinite(x)])
            others = np.setdiff1d(sign * numbers_in(silent, name), known)
            others = others[others > known[max(len(known) - 1 - _MOST_CODES, len(known) // 2)]]
            for beyond in others[np.unique(np.searchsorted(known, others), return_index=True)[1]].tolist():
                row = int(np.nanargmax(np.where(x < beyond, x, np.nan)))
                if (end := self._last_answered(name, answered[row : row + 1], sign * beyond)) is not None:
                    floor, ceiling = self.valid.get(name, _EVERYWHERE)
                    self.valid[name] = (floor, end) if sign > 0 else (end, ceiling)
                    self.codes.setdefault(name, []).extend((sign * known[known > beyond]).tolist())
                    break
        self.catch_up(first)

    def _last_answered(self, name: str, witness: pa.Table, beyond: float) -> float | None:
        """On the way from the witness to `beyond`. None if that has an answer, as another input was to blame."""
        inside = float(numbers_in(witness, name)[0])
        if not np.isnan(self.inquiry.dare([with_values(witness, name, [beyond])])[1]).any():
            return None

        def side(_rows: pa.Table, answers: Floats) -> Floats:
            return np.asarray(np.isnan(answers) == (beyond > inside), dtype=float)

        (gap,) = self.inquiry.bisect([Gap(name, min(inside, beyond), max(inside, beyond), 0)], witness, side)
        return gap.low if beyond > inside else gap.high

    def _require_answers(self) -> None:
        """A black box that fails now and then is no matter. One that gives NULL for the same row twice has a rule."""
        rows = self._silent_rows()
        # An odd value of an input with no effect may still give NULL.
        for name in set(rows.column_names) - set(names_in(self.finding.effects)):
            is_usual = [self.inquiry.space.holds(name, value) for value in rows[name].to_pylist()]
            rows = rows.filter(pa.array(is_usual, pa.bool_()))
        rows, answers = self.inquiry.dare([rows[:_REPEATS]])
        if len(rows) and np.isnan(answers).all():
            raise DepartureError(rows, answers)

    def _closed_sides(self) -> dict[tuple[str, float], Break]:
        """Whole numbers cannot tell `< 30` from `<= 29`, so the black box is asked about 29.01 and 29.99."""
        finding, found = self.finding, {}
        for name in (name for name, source in finding.seen.inputs.items() if source.type == "integer"):
            gaps = [gap for gap in finding.gaps.values() if gap.name == name and gap.high == gap.low + 1]
            if not 0 < 2 * len(gaps) <= self.inquiry.left // 2:
                continue
            rows = self.inquiry.rows.take(finding.seen.positions[[gap.witness for gap in gaps]].repeat(2))
            fractions = pa.array([gap.low + part for gap in gaps for part in (0.01, 0.99)])
            rows, answers = self.inquiry.dare([rows.set_column(rows.column_names.index(name), name, fractions)])
            for gap, sides in zip(gaps, finding.sides(rows, answers).reshape(-1, 2), strict=False):
                if sides[0] == sides[1]:
                    found[name, gap.low] = Break(">", name, gap.low) if sides[0] else Break(">=", name, gap.high)
        return found

    def _sample_rows(self) -> None:
        rows, odd = self.inquiry.space.sample_rows(self.inquiry.left + 1, self.inquiry.rng), self.inquiry.odd_values()
        for name in rows.column_names:  # a NULL that the black box refuses would spoil its whole group
            rows = rows if None in odd.get(name, ()) else rows.filter(rows[name].is_valid())
        if self._in_batches(lambda done, count: rows[done : done + count]) < len(rows):
            self.unasked.append("all the sample's rows")

    def _mixed_rows(self) -> None:
        """Fresh rows with round numbers in half their cells and some odd values, for rules that need two things."""
        space, rng = self.inquiry.space, self.inquiry.rng
        notable = {name: self.challenges.notable_numbers(name).tolist() for name in space.continuous}
        odd, answered, mentioned = self.inquiry.odd_values(), self.inquiry.answered, {}
        for name in space.numeric:  # the SQL's own numbers would seldom meet among all the round ones
            if values := np.intersect1d(self.challenges.mentioned_numbers(name), numbers_in(answered, name)).tolist():
                mentioned[name] = values
        # A table of levels has no more to ask about than a few rows of each combination.
        most = 20 * space.combinations * (1 + sum(map(len, odd.values())))

        def batch(done: int, count: int) -> pa.Table:
            rows = sprinkled(space.independent(int(min(count, most - done)), rng), notable, 0.5, rng)
            rows = sprinkled(rows, mentioned, 0.3, rng) if mentioned else rows
            return sprinkled(rows, odd, min(0.15, 0.5 / max(len(odd), 1)), rng)

        self._in_batches(batch)

    def _in_batches(self, batch: Callable[[int, int], pa.Table]) -> int:
        done = 0
        while (left := self.inquiry.left) and len(rows := batch(done, left // 2 if left > _LAST_BATCH else left)):
            self.challenge(in_groups(rows))
            self._require_answers()
            done += len(rows)
        return done

    def _silent_rows(self) -> pa.Table:
        """Those that the model scores, and for which the black box has no answer."""
        rows = self.inquiry.rows.filter(np.isnan(self.inquiry.answers))
        scored = np.abs(self.finding.etas(rows)) < (math.inf if self.finding.link.name == "identity" else _OVERFLOW)
        for name, (low, high) in self.valid.items():
            x = numbers_in(rows, name)
            scored &= ~((x < low) | (x > high)) | np.isin(x, self.codes.get(name, ()))
        for source in self._closed_inputs():
            scored &= Rows({source.name: source}, rows).levels(source.name) != UNKNOWN
        return rows.filter(scored)

    def _closed_inputs(self) -> list[Input]:
        return [input_of(name, self.inquiry.answered[name]) for name in self.uneven]

    def _example(self, rows: pa.Table) -> str:
        """What is unusual in the first row, or else all of it."""
        unusual = [name for name in rows.column_names if not self.inquiry.space.holds(name, rows[name][0].as_py())]
        return row_text(rows, unusual or rows.column_names)

    def _departed(self, rows: pa.Table, answers: Floats) -> Finding:
        """The last model that matched. If it fails only beyond the ranges, it is made to give NULL there."""
        errors = self.finding.errors_on(rows, answers)
        wrong = self.finding.misses(rows, answers) & np.isfinite(errors)
        valid, is_beyond = dict(self.valid), np.zeros(len(rows), dtype=bool)
        for name, (low, high) in self.inquiry.space.numeric.items():
            x, (floor, ceiling) = numbers_in(rows, name), valid.get(name, _EVERYWHERE)
            below, above = wrong & (x < low), wrong & (x > high)
            floor = x[x > x[below].max()].min(initial=low) if below.any() else floor
            ceiling = x[x < x[above].min()].max(initial=high) if above.any() else ceiling
            valid[name], is_beyond = (float(floor), float(ceiling)), is_beyond | below | above
        if wrong.any() and (is_beyond == wrong).all():
            self.valid = {name: span for name, span in valid.items() if span != _EVERYWHERE}
        departure = (
            f"It matched the first {len(self.finding.seen):,} rows, but no rule was found that also explains later "
            f"ones, such as that with {self._example(rows.filter(wrong) if wrong.any() else rows)}."
        )
        further = errors[np.isfinite(errors)]
        return replace(self.finding, verdict="approximate", departure=departure, further_errors=further)

    def _with_limits(self, finding: Finding) -> Finding:
        limits = [*self.limits]
        if self.unscored:
            examples = " or ".join(map(self._example, self.unscored[:3]))
            limits.append(f"This model gives NULL for some rows that the black box scores, as with {examples}.")
        if self.unasked:
            limits.append(f"A larger {option('budget')} would ask about {'; '.join(dict.fromkeys(self.unasked))}.")
        return replace(
            finding,
            limits=limits,
            valid=self.valid,
            codes=self.codes,
            closed_inputs=self._closed_inputs(),
            fixed={name: value for name, value in finding.fixed.items() if name not in self.uneven},
            unanswered=len(self._silent_rows()),
        )


def _with_sides(finding: Finding, closed: Mapping[tuple[str, float], Break]) -> Finding:
    """An input takes the closed side that fractions showed, if all its steps have the same."""
    shown = {step: closed.get((step.name, gap.low)) for step, gap in finding.gaps.items()}
    for name in dict.fromkeys(step.name for step in shown):
        edges = {step: edge for step, edge in shown.items() if step.name == name and edge}
        if len(edges) == sum(step.name == name for step in shown) and len({e.function for e in edges.values()}) == 1:
            finding = replace(finding.with_edges(edges), fractional=[*finding.fractional, name])
    return finding
