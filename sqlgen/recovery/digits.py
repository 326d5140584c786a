"""Restoring the digits that printing took from a model's coefficients, from rows that the unrounded model scored.

The design is known, so each coefficient's rounding error is the only unknown. In units of its own half step it lies
between -1 and 1, as a weighted residual does, so the printed value is one more row of the same least-squares fit.
That keeps the fit defined however few the rows are, and leaves alone a coefficient that no row reaches.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import lsq_linear

from sqlgen.model import Mean, Model
from sqlgen.recovery.observations import MAX_COEFFICIENTS, WORKING_CELLS
from sqlgen.recovery.precision import (
    Target,
    could_round_to,
    exact_tolerance,
    is_within_rounding,
    linked,
    rounding_margin,
    rounding_of,
)
from sqlgen.recovery.regression import FEWEST_SPARE_ROWS, Fit, with_full_rank
from sqlgen.reference import Floats, Rows, design_matrix, inverse_link, linear_predictor
from sqlgen.reference.rounding import rounding_reach
from sqlgen.tabular.frames import Frame

#: A held-out row confirms the digits only if the fit predicts it this many times better than the printed ones could.
_GAIN = 10


@dataclass(frozen=True)
class Restored:
    """A model that gives the predictions. Unless some rows confirm new digits, it is the printed one."""

    model: Model
    rounding: list[float]  # how far each parameter may still be off
    confirming_rows: int  # that had no part in the solution which predicted them
    max_error: float  # of `model`, against the predictions


@np.errstate(all="ignore")
def restore_digits(model: Model, rounding: Sequence[float], frame: Frame, predictions: Floats) -> Restored | None:
    """None if no coefficients within their `rounding` give the predictions, to the digits that those have.

    The model has one prediction. `rounding` is half a printed step for each of `model.predictor.parameters`, or 0
    for one that is exact. Rows with no prediction, from either side, are left out.
    """
    assert isinstance(model.response, Mean)
    link, steps = model.response.link, np.array(rounding, dtype=float)
    rows = Rows(model.inputs, frame)
    eta = linear_predictor(model.predictor, rows, model.offset)
    known = np.flatnonzero(np.isfinite(eta + predictions))
    if not len(known):
        return None
    rows, eta, answers = Rows(model.inputs, rows.table.take(known)), eta[known], predictions[known]
    allowance = rounding_of(answers) + exact_tolerance(link, answers)

    def if_matching(candidate: Model, doubts: Floats, confirming: int) -> Restored | None:
        found = linear_predictor(candidate.predictor, rows, model.offset)
        reach = rounding_reach(model.predictor.with_parameters(doubts), rows)
        if not could_round_to(link, found, reach, answers, allowance).all():
            return None
        return Restored(candidate, doubts.tolist(), confirming, np.abs(inverse_link(link, found) - answers).max())

    if not steps.any() or len(steps) > MAX_COEFFICIENTS:
        return if_matching(model, steps, 0)
    chosen = np.random.default_rng(0).permutation(len(answers))[: WORKING_CELLS // len(steps)]
    design = design_matrix(model.predictor, Rows(model.inputs, rows.table.take(chosen))) * steps
    wanted = linked(link, answers, rounding_of(answers))
    target = Target((wanted.values - eta)[chosen], wanted.weights[chosen])
    solving = with_full_rank(design * (target.weights > 0)[:, None], np.arange(len(chosen)) < 0.7 * len(chosen))
    as_printed = Fit.of_design(np.eye(len(steps)))
    first = as_printed.joined(Fit.of(design, target, solving))
    final = first.joined(Fit.of(design, target, ~solving))
    for fit in (first, final):
        errors, margin = _bounded(fit), rounding_margin(fit.variance_factors(design))
        if not could_round_to(link, eta[chosen] + design @ errors, margin, answers[chosen], allowance[chosen]).all():
            return None
    if not is_within_rounding(np.sum(((design @ errors - target.values) * target.weights) ** 2), len(chosen)):
        return None

    margin = rounding_margin(first.variance_factors(design))
    confirming = int(np.sum(~solving & (target.weights > 0) & (_GAIN * margin < np.abs(design).sum(axis=1))))
    if confirming < FEWEST_SPARE_ROWS:
        return if_matching(model, steps, 0)
    predictor = model.predictor.with_parameters(model.predictor.parameters + steps * errors)
    left = steps * np.minimum(rounding_margin(final.variance_factors(np.eye(len(steps)))), 1 + np.abs(errors))
    return if_matching(replace(model, predictors=(predictor,)), left, confirming)


def _bounded(fit: Fit) -> Floats:
    if np.abs(fit.coefficients).max() <= 1:
        return fit.coefficients
    return np.asarray(lsq_linear(fit.triangle[:-1, :-1], fit.triangle[:-1, -1], (-1, 1), method="bvls").x)
