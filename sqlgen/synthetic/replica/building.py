"""`replicate`: make the rows, refit them, and say what the user should know."""

import logging
import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from sqlgen.errors import CheckError, InputError, listing, option
from sqlgen.model import Softmax, Spec, one_model
from sqlgen.synthetic.replica.coding import Coding, label_of
from sqlgen.synthetic.replica.outcomes import (
    MAX_ROWS,
    Outcomes,
    class_shares,
    counted_labels,
    has_classes,
    require_rows,
    straddled_means,
    weighted_labels,
)
from sqlgen.synthetic.replica.points import Points, Progress, Search, choose_points
from sqlgen.synthetic.replica.refit import UNTUNED, refit_error
from sqlgen.synthetic.replica.result import Replica, assemble
from sqlgen.synthetic.replica.trainers import Plan, plan_for
from sqlgen.tabular import progress

MAX_COEFFICIENTS = 4_000
MAX_CLASSES = 100
TOLERANCE = 1e-6
COUNTS_TOLERANCE = 1e-2

_SMALL = 100  # coefficients
_REDRAWS = 12
_NINE_DIGITS = 1e-9

notes = logging.getLogger("sqlgen")


class _Attempt(NamedTuple):
    error: float
    untuned_error: float  # the worst of that and the UNTUNED styles' errors
    points: Points
    outcomes: Outcomes


def replicate(
    model: Spec,
    *,
    model_name: str | None = None,
    trainer: str | None = None,
    route: str | None = None,
    encoded: bool = False,
    unweighted: bool = False,
    max_rows: int | None = None,
    tolerance: float | None = None,
) -> Replica:
    """Rows on which a refit gives the model's coefficients. Raises CheckError unless a refit here confirms that.

    `trainer` is "r", "statsmodels", "sklearn", "spark" or "bigquery-ml". The "native" `route` fits the model's own
    family; the "exact" one fits its linear predictor by least squares. `encoded` gives design columns in place of raw
    inputs. `unweighted` repeats rows, up to `max_rows` in all, in place of weighting them. `tolerance` is the largest
    relative error in a coefficient: by default 1e-6, or 0.01 where whole counts can only come near.
    In a calculation with several models, `model_name` says which.
    """
    model = one_model(model, model_name)
    plan = plan_for(model, trainer, route, unweighted=unweighted)
    coding = Coding.of(model, force_intercept=plan.force_intercept)
    _check_limits(coding, max_rows, tolerance)
    with progress("Choosing rows") as show_progress:
        error, untuned_error, points, outcomes = _best_attempt(plan, coding, max_rows, show_progress)
    allowed = tolerance or (COUNTS_TOLERANCE if outcomes.rounded else TOLERANCE)
    verdict = f"Refitted on {len(outcomes.y):,} rows, the largest relative error in a coefficient is {error:.1e}"
    if error > allowed:
        remedy = f"Raise {option('max_rows')}" if outcomes.rounded else "Widen the inputs' ranges"
        remedy += "" if plan.exact or isinstance(model.response, Softmax) else f", or use {option('route', 'exact')}"
        raise CheckError(f"{verdict}, above the tolerance of {allowed:g}, so nothing was written. {remedy}.")
    replica = assemble(plan, points, outcomes, error, encoded=encoded)
    notes.info(f"{verdict}.")
    if encoded and points.coding.has_intercept:
        notes.info("The columns leave out the intercept, which the trainer must add.")
    if untuned_error > allowed and trainer is None:
        notes.warning(
            f"With its default settings a trainer may be off by {untuned_error:.0e} on these rows. "
            f"{option('trainer')} adds code with the settings that an exact refit needs."
        )
    _explain(plan, coding, points, outcomes)
    return replica


def _check_limits(coding: Coding, max_rows: int | None, tolerance: float | None) -> None:
    if not 1 <= coding.coefficients.size <= MAX_COEFFICIENTS:
        raise InputError(
            f"a replica takes 1 to {MAX_COEFFICIENTS:,} coefficients, and this model has {coding.coefficients.size:,}. "
            "Score it with `sqlgen sql`, which needs no refit."
        )
    if coding.coefficients.shape[1] >= MAX_CLASSES:
        raise InputError(f"a replica takes at most {MAX_CLASSES} classes. Score this model with `sqlgen sql`.")
    if max_rows is not None and not 1 <= max_rows <= MAX_ROWS:
        raise InputError(f"{option('max_rows', max_rows)}: use a number from 1 to {MAX_ROWS:,}.")
    if tolerance is not None and not 0 < tolerance < math.inf:
        raise InputError(f"{option('tolerance', tolerance)}: use a number above 0, such as 1e-6.")


def _best_attempt(plan: Plan, coding: Coding, max_rows: int | None, show_progress: Progress) -> _Attempt:
    """Where a stopping rule lands is partly luck, so a small replica is redrawn until untuned trainers do well too."""
    small = coding.coefficients.size <= _SMALL
    attempts = [_attempt(plan, coding, max_rows, 0, show_progress, untuned=small)]
    for seed in range(1, _REDRAWS if small and not attempts[0].outcomes.rounded else 2):
        if attempts[-1].untuned_error < (_NINE_DIGITS if small else TOLERANCE):
            break
        with suppress(InputError):  # an unlucky draw takes nothing from the first
            attempts.append(_attempt(plan, coding, max_rows, seed, show_progress, untuned=small))
    return min(attempts, key=lambda attempt: (attempt.error > TOLERANCE, attempt.untuned_error))


def _attempt(
    plan: Plan, coding: Coding, max_rows: int | None, seed: int, show_progress: Progress, *, untuned: bool
) -> _Attempt:
    model = plan.fitted
    counted = has_classes(model) and not plan.weighted
    several = coding.coefficients.shape[1] > 1
    search = Search(
        seed, plan.exact, plan.iterative, fractions=counted and not several, pairwise=several and seed % 2 == 1
    )
    points = choose_points(plan.model, coding, search, show_progress)
    if counted:
        outcomes = counted_labels(class_shares(model, points.etas), max_rows)
    elif has_classes(model):
        # Points that cannot be steered are the same in every draw, so later draws vary the weights.
        outcomes = weighted_labels(class_shares(model, points.etas), size=2 ** max(seed - _REDRAWS // 2, 0))
    else:
        outcomes = straddled_means(model, points.etas, exact=plan.exact, weighted=plan.weighted)
    require_rows(len(outcomes.y), max_rows or MAX_ROWS)
    error = refit_error(model, points, outcomes, "tuned" if plan.trainer else "scaled")
    others = [refit_error(model, points, outcomes, style) for style in UNTUNED] if untuned else []
    return _Attempt(error, max([error, *others]), points, outcomes)


def _explain(plan: Plan, coding: Coding, points: Points, outcomes: Outcomes) -> None:
    model = plan.model
    if outcomes.rounded:
        notes.warning("Some rows cannot be steered to a simple fraction, so their counts of labels are approximate.")
    if plan.exact and plan.fitted != replace(model, stated_family=plan.fitted.family):
        notes.info("Exact route: y is the linear predictor less any offset. Fit it by least squares.")
    if dropped := coding.absent_from(points.coding):
        notes.warning(
            f"The coefficients are recoded: the other columns already span {listing(map(label_of, dropped))}. "
            "A refit gives other coefficients and the same predictions."
        )
    if coding.reference is not None:
        label = model.response.classes[coding.reference]
        verb = "recoded as differences from" if any(model.predictors[coding.reference].parameters) else "relative to"
        notes.info(f"The coefficients are {verb} those of class {label!r}.")
    if plan.trainer == "bigquery-ml":
        notes.warning(
            "A BigQuery ML model scores NULLs and unseen levels as if they were average, where this model gives NULL. "
            "Its trainer has not been run by sqlgen's tests, so read the script's last query."
        )
    if model.draws:
        notes.warning(
            "The posterior means are replicated. The refit scores with them, and not by averaging over draws."
        )
