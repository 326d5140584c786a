"""Asking a black box within a budget, and keeping its answers."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlgen.recovery.asking.black_boxes import BlackBox
from sqlgen.recovery.asking.challenges import with_values
from sqlgen.recovery.examination import examine
from sqlgen.recovery.findings import Finding
from sqlgen.recovery.probes.space import Space
from sqlgen.recovery.search.edges import Gap
from sqlgen.reference import Floats

#: For rows and their answers: 1 above the edge, 0 below it, and NaN where the answer does not say.
Side = Callable[[pa.Table, Floats], Floats]


@dataclass
class Inquiry:
    box: BlackBox
    space: Space
    budget: int
    rng: np.random.Generator
    show_progress: Callable[[float], None]
    spent: int = 0
    ordinary: int = 0  # how many of the first rows are plain probes
    #: The evidence so far. An answer is NaN where the black box gave none.
    rows: pa.Table = field(init=False)
    answers: Floats = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        self.rows = self.space.independent(0, self.rng)

    @property
    def left(self) -> int:
        return self.budget - self.spent

    @property
    def answered(self) -> pa.Table:
        return self.rows.filter(np.isfinite(self.answers))

    def ask(self, rows: pa.Table) -> tuple[pa.Table, Floats]:
        self.spent += len(rows)
        answers = self.box(self.space.completed(rows, self.rng))
        self.show_progress(self.spent / self.budget)
        return rows, answers

    def dare(self, groups: Sequence[pa.Table]) -> tuple[pa.Table, Floats]:
        """Ask about rows that the black box may refuse with an error. A group that it refuses is left out."""
        rows = pa.concat_tables(groups or [self.rows[:0]])[: self.left]
        if not len(rows):
            return rows, np.empty(0)
        try:
            with warnings.catch_warnings(action="ignore"):
                return self.ask(rows)
        except Exception:  # whatever the user's function raises; it has answered ordinary rows
            parts = [self.dare([group]) for group in groups] if len(groups) > 1 else [self.dare([])]
        return pa.concat_tables([rows for rows, _ in parts]), np.concatenate([answers for _, answers in parts])

    def ordinary_rows(self, count: int) -> pa.Table:
        """Plain probes with middling answers, in which any change shows."""
        answers = self.answers[: self.ordinary]
        telling = np.flatnonzero(np.isfinite(answers) & ~np.isin(answers, (0, 1)))
        distances = np.abs(answers[telling] - np.median(answers[telling]))
        middling = telling[np.argsort(distances)[: len(telling) // 2 + 1]]
        return self.rows.take(np.resize(self.rng.permutation(middling), count))

    def odd_values(self) -> dict[str, list[object]]:
        """By input: the NULL, new levels and far values that have been answered. NULL weighs as much as the rest."""
        answered, found = self.answered, {}
        for name, marginal in self.space.marginals.items():
            values = answered[name].drop_null().unique()
            if marginal.is_continuous:
                odd = [x for x in values.to_pylist() if not self.space.holds(name, x)]
            else:
                odd = values.filter(pc.invert(pc.is_in(values, marginal.values))).to_pylist()
            if answered[name].null_count:
                odd += [None] * (len(odd) or 1)
            if odd:
                found[name] = odd
        return found

    def keep(self, rows: pa.Table, answers: Floats) -> None:
        self.rows, self.answers = pa.concat_tables([self.rows, rows]).combine_chunks(), np.r_[self.answers, answers]

    def forget(self, since: int) -> None:
        self.rows, self.answers = self.rows[:since], self.answers[:since]

    def examine(self, start: Finding | None = None, *, approximately: bool = False) -> Finding | None:
        return examine(self.rows, self.answers, asked=self.space.inputs, start=start, approximately=approximately)

    def bisect(self, gaps: Sequence[Gap], witnesses: pa.Table, side: Side) -> list[Gap]:
        """Narrow all the gaps together, each on its own row of `witnesses`, until they close or stop narrowing."""
        gaps, going = list(gaps), list(range(len(gaps)))
        while going:
            questions = {at: gaps[at].question(self.space.dtype_of(gaps[at].name)) for at in going}
            values = [(at, value) for at, value in questions.items() if value is not None][: self.left]
            asked = [with_values(witnesses[at : at + 1], gaps[at].name, [value]) for at, value in values]
            rows, answers = self.dare([pa.concat_tables(asked).combine_chunks()] if asked else [])
            if not len(rows):
                break
            self.keep(rows, answers)
            told = [(at, x, s) for (at, x), s in zip(values, side(rows, answers), strict=True) if not np.isnan(s)]
            for at, value, is_above in told:
                gaps[at] = gaps[at].narrowed(value, bool(is_above))
            going = [at for at, _, _ in told]
        return gaps
