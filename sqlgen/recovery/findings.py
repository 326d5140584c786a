"""What an investigation found, and how that stands up to further rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa

from sqlgen.model import Input, Level, Link, Predictor
from sqlgen.recovery.columns import typed_table
from sqlgen.recovery.observations import WORKING_CELLS, Effect, Observations, predictor_of
from sqlgen.recovery.precision import could_round_to, exact_tolerance, rounding_margin, rounding_of
from sqlgen.recovery.regression import Fit
from sqlgen.recovery.search.breaks import Break, replaced
from sqlgen.recovery.search.edges import Gap
from sqlgen.reference import Floats, Rows, design_matrix, inverse_link, linear_predictor
from sqlgen.reference.rows import Mask, Positions

Verdict = Literal["exact", "exact up to rounding", "approximate"]


@dataclass(frozen=True)
class Finding:
    seen: Observations
    link: Link
    effects: Sequence[Effect]
    coefficients: Floats
    fit: Fit
    verdict: Verdict
    held_out: Mask
    #: On every row, from the fit that the held-out rows had no part in.
    predictions: Floats
    gaps: Mapping[Break, Gap] = field(default_factory=dict)
    #: Why the rows cannot vouch for a model that matches them, or do not suffice to look for one.
    doubt: str = ""
    #: Where the black box leaves a model that matched all other rows.
    departure: str = ""
    rival_links: Sequence[Link] = ()  # others that fit as well
    searched: Positions = field(default_factory=lambda: np.empty(0, np.intp))  # the rows that chose the effects
    further_errors: Floats = field(default_factory=lambda: np.empty(0))  # on rows that are not among those `seen`
    valid: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    codes: Mapping[str, Sequence[float]] = field(default_factory=dict)  # answered, although outside the valid range
    #: Inputs of whole numbers whose bands were seen to hold for fractions too.
    fractional: Sequence[str] = ()
    #: Text inputs whose other levels must give NULL, even if those that were answered have no effect.
    closed_inputs: Sequence[Input] = ()
    #: What asking the black box could not settle, in sentences.
    limits: Sequence[str] = ()
    #: What was left out: rows with no answer, columns with their one value, and identifiers.
    unanswered: int = 0
    fixed: Mapping[str, Level | None] = field(default_factory=dict)
    identifiers: Sequence[str] = ()

    @property
    def is_match(self) -> bool:
        return self.verdict != "approximate"

    @cached_property
    def predictor(self) -> Predictor:
        return predictor_of(self.effects, self.seen.inputs).with_parameters(self.coefficients)

    @property
    def errors(self) -> Floats:
        """Rows far beyond a range must match too, but the size of their errors would say nothing of real rows."""
        counted = self.held_out & self.seen.is_ordinary
        errors = np.abs(self.predictions - self.seen.answers)[counted if counted.any() else self.held_out]
        errors = np.r_[errors, self.further_errors]
        return np.asarray(np.nan_to_num(errors, nan=np.inf, posinf=np.inf))

    @property
    def rms_error(self) -> float:
        return float(np.hypot.reduce(self.errors) / np.sqrt(len(self.errors)))

    def reaches(self, gap: Gap) -> bool:
        """Whether valid values lie on both sides. Otherwise its step only sets a special code apart."""
        low, high = self.valid.get(gap.name, (-np.inf, np.inf))
        return low <= gap.low and gap.high <= high

    def with_edges(self, edges: Mapping[Break, Break]) -> "Finding":
        gaps = {edges.get(step, step): gap for step, gap in self.gaps.items()}
        return replace(self, effects=replaced(self.effects, edges), gaps=gaps)

    def etas(self, table: pa.Table) -> Floats:
        return linear_predictor(self.predictor, self._rows(table))

    def errors_on(self, table: pa.Table, answers: Floats) -> Floats:
        """NaN where the model or the black box has no answer."""
        return np.asarray(np.abs(inverse_link(self.link, self.etas(table)) - answers))

    @np.errstate(all="ignore")
    def misses(self, table: pa.Table, answers: Floats) -> Mask:
        """The rows with an answer that the model does not give, as closely as its verdict promises."""
        missed = np.isfinite(answers)
        answers, eta = answers[missed], self.etas(table)[missed]
        together = np.r_[answers, self.seen.answers]
        allowance, margin = exact_tolerance(self.link, together)[: len(eta)], np.zeros(len(eta))
        if self.verdict != "exact":
            allowance += rounding_of(together)[: len(eta)]
            doubted = np.flatnonzero(np.abs(inverse_link(self.link, eta) - answers) > allowance)
            doubted = doubted[: WORKING_CELLS // len(self.coefficients)]
            design = design_matrix(self.predictor, self._rows(table.take(np.flatnonzero(missed)[doubted])))
            margin[doubted] = rounding_margin(self.fit.variance_factors(design))
        missed[missed] = ~could_round_to(self.link, eta, margin, answers, allowance)
        return missed

    def misses_in_gaps(self, table: pa.Table, answers: Floats) -> tuple[Mask, Mask]:
        """The misses if a value in a gap is below its step, and those if it is above."""
        below = self.with_edges({step: Break(">=", step.name, gap.high) for step, gap in self.gaps.items()})
        above = self.with_edges({step: Break(">", step.name, gap.low) for step, gap in self.gaps.items()})
        return below.misses(table, answers), above.misses(table, answers)

    def sides(self, table: pa.Table, answers: Floats) -> Floats:
        """For rows with one value in a gap: 1 if it is above the step, 0 if below, NaN if the answer does not say."""
        is_above, is_below = self.misses_in_gaps(table, answers)
        return np.where(is_above != is_below, is_above, np.nan)

    def _rows(self, table: pa.Table) -> Rows:
        return Rows(self.seen.inputs, typed_table(table.select(list(self.seen.inputs))))
