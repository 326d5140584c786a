"""The closest model when none is exact: least squares on the answers' own scale, where the tails count for little."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sqlgen.model import Link
from sqlgen.recovery.observations import Effect, Observations
from sqlgen.recovery.precision import Target
from sqlgen.recovery.regression import Fit
from sqlgen.recovery.search.additions import MAX_ADDED, best_addition, pruned, with_effect
from sqlgen.recovery.search.trials import COMMON_LINKS, possible_links
from sqlgen.reference import Floats, apply_link, inverse_link

_ITERATIONS = 20
_LINKS_PURSUED = 3
_EXTRA_EFFECTS = 2
_ROWS_A_COEFFICIENT = 10


class Approximation(NamedTuple):
    link: Link
    effects: Sequence[Effect]
    coefficients: Floats
    squares: float  # of the errors in the answers
    #: The last Gauss-Newton step: the problem made linear, and its solution.
    target: Target
    fit: Fit

    @property
    def cost(self) -> float:
        """The Bayesian information criterion, with a price on an unusual link."""
        count, oddity = len(self.target.values), 6 * (self.link.name not in COMMON_LINKS)
        return float(count * np.log(self.squares + 1e-300) + np.log(count) * len(self.fit.kept) + oddity)


def closest(searched: Observations, training: Observations, effects: Sequence[Effect]) -> Approximation:
    """Choose the link and effects on the rows `searched`; then fit them to `training`."""
    answers = searched.answers
    links = possible_links(answers, slack=np.ptp(answers) / 10)  # noise may cross a bound
    links = [link for link in links if link.name != "inverse" or answers.min() > 0]  # or a pole lies among the rows
    starts = [_fitted(searched, link, effects, apply_link(link, _inside(link, answers))) for link in links]
    starts = sorted((start for start in starts if np.isfinite(start.squares)), key=lambda start: start.cost)
    # A missing effect can hide the right link, so the common ones are pursued wherever they rank.
    pursued = [s for rank, s in enumerate(starts) if rank < _LINKS_PURSUED or s.link.name in COMMON_LINKS]
    best = _grown(searched, pursued[0], MAX_ADDED)
    for start in pursued[1:]:
        # A link that needs many more effects than another is only imitating it.
        allowed = min(len(best.effects) - len(effects) + _EXTRA_EFFECTS, MAX_ADDED)
        best = min(best, _grown(searched, start, allowed), key=lambda grown: grown.cost)
    rivals = [_fitted(searched, link, best.effects, apply_link(link, _inside(link, answers))) for link in links]
    best = min(best, *rivals, key=lambda rival: rival.cost)
    if len(training) > len(searched):
        best = _refitted(training, best, best.effects)
    return _refitted(training, best, pruned(best.effects, training.inputs, best.fit, 0.0)[0])


def _inside(link: Link, answers: Floats) -> Floats:
    """The answers, moved far enough inside the link's range to start from."""
    if link.name == "identity":
        return answers
    low = min(np.abs(answers).mean() / 10, 0.01 if link.gives_probability else np.inf)
    return np.clip(answers, low, 0.99 if link.gives_probability else np.inf)


def _grown(seen: Observations, current: Approximation, most: int) -> Approximation:
    # Where a few large answers carry the weight, a wide interaction gives each its own cell and seems to explain much.
    shares = current.target.weights**2 / np.sum(current.target.weights**2)
    widest = len(current.coefficients) + int(np.nan_to_num(1 / (shares @ shares))) // _ROWS_A_COEFFICIENT + MAX_ADDED
    for _ in range(most):
        design = seen.design(current.effects)
        addition = best_addition(seen, current.effects, design, current.target, current.fit, widest)
        if addition is None or not addition.is_significant:
            break
        longer = _refitted(seen, current, with_effect(current.effects, addition.effect))
        if not longer.squares < current.squares:
            break
        current = longer
    return current


def _refitted(seen: Observations, start: Approximation, effects: Sequence[Effect]) -> Approximation:
    return _fitted(seen, start.link, effects, seen.design(start.effects) @ start.coefficients)


def _fitted(seen: Observations, link: Link, effects: Sequence[Effect], eta: Floats) -> Approximation:
    """Gauss-Newton from the linear predictor `eta`, halving any step that makes matters worse."""
    design = seen.design(effects)

    def squares_at(coefficients: Floats) -> float:
        squares = np.sum((inverse_link(link, design @ coefficients) - seen.answers) ** 2)
        return float(squares) if np.isfinite(squares) else np.inf

    coefficients, squares = np.zeros(design.shape[1]), np.inf
    for _ in range(_ITERATIONS):
        target = _linearised(link, eta, seen.answers)
        fit = Fit.of(design, target)
        steps = (coefficients + (fit.coefficients - coefficients) / 2**halvings for halvings in range(8))
        if (better := next((step for step in steps if squares_at(step) < squares), None)) is None:
            break
        coefficients, before, squares = better, squares, squares_at(better)
        eta = design @ coefficients
        if link.name == "identity" or before - squares < 1e-4 * squares:
            break
    return Approximation(link, effects, coefficients, squares, target, fit)


def _linearised(link: Link, eta: Floats, answers: Floats) -> Target:
    if link.name == "identity":
        return Target(answers, np.ones(len(answers)))
    step = 1e-5 * (1.0 if link.gives_probability or link.name == "log" else np.abs(eta))
    slope = (inverse_link(link, eta + step) - inverse_link(link, eta - step)) / (2 * step)
    values = eta + (answers - inverse_link(link, eta)) / slope
    known = np.isfinite(values * slope) & (np.abs(slope) > 1e-100)
    return Target(np.where(known, values, 0.0), np.where(known, np.abs(slope), 0.0))
