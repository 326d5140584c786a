"""A link and effects on trial: how well they fit, and what they could take in next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from sqlgen.model import Link
from sqlgen.recovery.observations import Effect, Observations
from sqlgen.recovery.precision import Target, is_within_rounding, linked, rounding_margin
from sqlgen.recovery.regression import FEWEST_SPARE_ROWS, Fit
from sqlgen.recovery.search.additions import MAX_ADDED, Addition, best_addition, pruned, with_effect
from sqlgen.recovery.search.breaks import Candidate, breaks_in, candidates, without_weak_breaks
from sqlgen.reference import Floats, inverse_link

COMMON_LINKS = ("identity", "logit", "log")
_RARER_LINKS = ("probit", "cloglog", "loglog", "cauchit", "sqrt", "inverse", "inverse-squared")
#: While several effects are missing, none may stand out. A search gives up after this many doubtful ones in a row.
PATIENCE = 3
_MOST_BREAKS = 500
#: With this many rows to spare, some real break explains this many times the residual variance.
_MANY_SPARE_ROWS, _BEYOND_NOISE = 1_500, 40
_PLENTY_OF_ROWS = 300  # for a step to stand out from the curves that are still missing


def possible_links(answers: Floats, slack: float = 0.0) -> list[Link]:
    """The named links whose means can be these answers, give or take `slack`; the commonest first."""
    is_positive = answers.min() >= -slack
    return [
        link
        for link in map(Link, COMMON_LINKS + _RARER_LINKS)
        if link.name in ("identity", "inverse")
        or (is_positive and (not link.gives_probability or answers.max() <= 1 + slack))
    ]


def least_variance(seen: Observations, link: Link, target: Target) -> float:
    """The variance of weighted residuals below which there is only floating-point error."""
    finest = linked(link, seen.answers, np.zeros(len(seen))).weights
    usable = (target.weights > 0) & (finest > 0)
    return float(np.median(target.weights[usable] / finest[usable]) ** 2 / 10) if usable.any() else 0.0


@dataclass(frozen=True)
class Trial:
    """A link and effects, fitted on the link's scale."""

    seen: Observations
    link: Link
    effects: Sequence[Effect]
    design: Floats
    doubtful: int = 0  # how many of the last effects added were not significant, or explained little
    is_tuned: bool = False  # the link's power was estimated

    @cached_property
    def target(self) -> Target:
        return linked(self.link, self.seen.answers, self.seen.rounding)

    @cached_property
    def fit(self) -> Fit:
        return Fit.of(self.design, self.target)

    @property
    def is_testable(self) -> bool:
        if self.seen.is_exhaustive and self.fit.count == len(self.seen) and not self.is_tuned:
            return True
        return self.fit.spare_rows >= FEWEST_SPARE_ROWS + self.is_tuned and bool(np.isfinite(self.fit.squares))

    @cached_property
    def is_settled(self) -> bool:
        if not is_within_rounding(self.fit.squares, self.fit.spare_rows):
            return False
        margins = rounding_margin(self.fit.variance_factors(self.design)) * self.target.weights
        return bool((np.abs(self.fit.residuals(self.design, self.target)) <= 1 + margins).all())

    @cached_property
    def pruned(self) -> "Trial":
        floor = least_variance(self.seen, self.link, self.target)
        return self.of(pruned(self.effects, self.seen.inputs, self.fit, floor)[0])

    @property
    def cost(self) -> float:
        """Chi-squared, with a price on each coefficient, on each answer left unused and on an unusual link."""
        fit = self.pruned.fit
        oddity = 12 if self.is_tuned else 4 * (self.link.name not in COMMON_LINKS)
        return round(3 * fit.squares + 8 * len(fit.kept) + (len(self.seen) - fit.count) + oddity, 1)

    @cached_property
    def misfit(self) -> float:
        """The logarithm of a typical error in an answer, by which fits on different links' scales can be compared."""
        if not self.is_testable:
            return np.inf
        usable = self.target.weights > 0
        eta, step = self.target.values[usable], 1e-6 * (np.abs(self.target.values[usable]) + 1e-9)
        slopes = np.abs(inverse_link(self.link, eta + step) - inverse_link(self.link, eta - step)) / (2 * step)
        scales = np.log(slopes / self.target.weights[usable])
        return float(np.nan_to_num(np.log(self.variance) / 2 + scales[np.isfinite(scales)].mean(), nan=np.inf))

    @cached_property
    def variance(self) -> float:
        return max(self.fit.squares / max(self.fit.spare_rows, 1), least_variance(self.seen, self.link, self.target))

    @cached_property
    def addition(self) -> Addition | None:
        return best_addition(self.seen, self.effects, self.design, self.target, self.fit)

    def breaks(self, *, bends: bool) -> list[Candidate]:
        residuals = self.fit.residuals(self.design, self.target)
        return candidates(self.seen, self.effects, self.target.weights, residuals, bends=bends)

    @property
    def steps_lead(self) -> bool:
        """Whether some step explains more than any curve or pair."""
        if not self.is_testable or self.is_settled:
            return False
        gain = max((found.gain for found in self.breaks(bends=False)), default=0)
        return gain > (self.addition.share * self.fit.squares if self.addition else 0)

    def of(self, effects: Sequence[Effect]) -> "Trial":
        return replace(self, effects=effects, design=self.seen.design(effects))

    def with_breaks(self, *, bends: bool) -> "Trial":
        """With many breaks at once, and a curve or pair if it is plainly needed; then without the weak breaks."""
        room = min(self.fit.spare_rows // 8 + 1, _MOST_BREAKS - len(breaks_in(self.effects)))
        best = self.breaks(bends=bends)[: max(room, 0)]
        new = [(part.factor,) for found in best for part in found.breaks]
        effects: Sequence[Effect] = list(dict.fromkeys([*self.effects, *new]))
        addition, gain = self.addition, best[0].gain if best else 0.0
        if addition and addition.is_significant and addition.share * self.fit.squares > gain / 2:
            effects = with_effect(effects, addition.effect)
        elif self.fit.spare_rows > _MANY_SPARE_ROWS and gain < _BEYOND_NOISE * self.variance:
            return self
        longer = self.of(effects)
        return self.of(without_weak_breaks(effects, self.seen.inputs, longer.fit, longer.variance))

    def extended(self) -> "Trial | None":
        addition = self.addition
        doubtful = 0 if addition and addition.is_significant and addition.share > 1.5 / MAX_ADDED else self.doubtful + 1
        if len(self.seen) > _PLENTY_OF_ROWS and self.steps_lead:
            doubtful = self.doubtful + 2
        # If the few effects still to come are to explain everything, the best of them explains a fair share.
        if addition is None or doubtful > PATIENCE or addition.share < 0.5 / MAX_ADDED:
            return None
        effects = with_effect(self.effects, addition.effect)
        design = self.seen.design(effects)
        link = _best_power(self.seen, design) if self.is_tuned else self.link
        return Trial(self.seen, link, effects, design, doubtful, self.is_tuned)


def each_link(seen: Observations, effects: Sequence[Effect], design: Floats) -> list[Trial]:
    trials = [Trial(seen, link, effects, design) for link in possible_links(seen.answers)]
    if seen.answers.min() > 0:
        trials.append(Trial(seen, _best_power(seen, design), effects, design, is_tuned=True))
    return trials


def _best_power(seen: Observations, design: Floats) -> Link:
    """Box and Cox's estimate: first unweighted, then with the weights that the first estimate implies."""
    link = _box_cox(seen.answers, design, np.ones(len(seen)))
    weights = linked(link, seen.answers, seen.rounding).weights
    return _box_cox(seen.answers, design, weights / weights.max()) if seen.rounding.any() and weights.any() else link


def _box_cox(answers: Floats, design: Floats, weights: Floats) -> Link:
    basis = design @ Fit.of(design, Target(answers, weights)).root * weights[:, None]
    logs = np.log(answers) - np.average(np.log(answers), weights=weights**2)

    def residuals(power: float) -> Floats:
        values = weights * (np.expm1(power * logs) / power if power else logs)
        return np.asarray(values - basis @ (basis.T @ values))

    def squares(power: float) -> float:
        return float(np.nan_to_num(np.sum(residuals(power) ** 2), nan=np.inf))

    power = min(np.arange(-3, 3.1, 0.25).tolist(), key=squares)
    for _ in range(8):  # Gauss-Newton
        slope = (residuals(power + 1e-6) - residuals(power - 1e-6)) / 2e-6
        step = np.clip(np.nan_to_num(slope @ residuals(power) / (slope @ slope)), -0.25, 0.25)
        power = min(power, power - float(step), key=squares)
    bound = squares(power) * (1 + 9 / max(len(answers) - basis.shape[1], 1))
    simpler = [float(Fraction(power).limit_denominator(4)), *(round(power, digits) for digits in range(1, 10))]
    power = next((p for p in simpler if abs(p - power) < 1e-11 or squares(p) <= bound), power)
    return Link.of_power(power if abs(power) > 1e-4 else 0.0)
