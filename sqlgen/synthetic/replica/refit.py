"""Fitting a replica's rows with statsmodels, from a trainer's default start and with its default stopping rule."""

import warnings
from typing import Any, Literal

import numpy as np
from scipy.linalg import solve_triangular

from sqlgen.model import Mean, Model
from sqlgen.reference import Floats
from sqlgen.synthetic.replica.outcomes import Outcomes, variance_power
from sqlgen.synthetic.replica.points import Points
from sqlgen.synthetic.replica.window import has_units, is_linear
from sqlgen.synthetic.selection import weighted_triangle

#: A class's name in statsmodels, and its keyword arguments.
Constructor = tuple[str, dict[str, float]]

#: "scaled" is statsmodels on columns of like size, and "tuned" adds the tolerance that the training code sets.
#: "raw" and "patsy" take the columns as they are, in the spec's order or patsy's. "r" starts and stops as R's glm does.
Style = Literal["scaled", "tuned", "raw", "patsy", "r"]
UNTUNED: tuple[Style, ...] = ("raw", "patsy", "r")

#: Beyond this many columns, statsmodels' copies and SVDs of the design take gigabytes and minutes.
_MOST_FOR_STATSMODELS = 1_200

_MOST_ITERATIONS = 25
_LINKS = {"cloglog": "CLogLog", "loglog": "LogLog", "cauchit": "Cauchy", "inverse": "InversePower"}


def statsmodels_family(model: Model) -> tuple[Constructor, Constructor]:
    """The family and the link."""
    assert isinstance(model.response, Mean)
    family, link = model.family, model.response.link
    settings = {
        "negative-binomial": {"alpha": 1 / (family.theta or 1)},
        "tweedie": {"var_power": variance_power(model)},
    }
    return (
        (family.name.title().replace("-", ""), settings.get(family.name, {})),
        (_LINKS.get(link.name, link.name.title().replace("-", "")), {"power": link.power} if link.power else {}),
    )


def refit_error(model: Model, points: Points, outcomes: Outcomes, style: Style) -> float:
    """The largest error in a coefficient, relative to its size; infinite if the fit breaks down.

    A coefficient that hardly moves the linear predictor is compared with one that would move it by 1e-5. One that
    is 0, or that rests on rounded counts, is compared with one that would move it by 1.
    """
    order = points.coding.patsy_order if style == "patsy" else slice(None)
    design, wanted = points.coding.design(points.rows)[:, order], points.coding.coefficients[order]
    sizes = 2 ** np.round(np.log2(np.abs(design).max(axis=0)))  # dividing by a power of two is exact
    scales = np.ones_like(sizes) if style in ("raw", "patsy") else sizes
    design /= scales
    try:
        with warnings.catch_warnings(action="ignore"):  # the coefficients are the test
            fitted = _fit(model, design, points.offset, outcomes, style)
    except (ValueError, np.linalg.LinAlgError):
        return np.inf
    unit = min(np.abs(points.etas).max() or 1.0, 1.0) if has_units(model) else 1.0
    floor = np.where((wanted == 0) | outcomes.rounded, unit, unit / 1e5) / sizes[:, None]
    errors = np.abs(fitted.reshape(wanted.shape) / scales[:, None] - wanted) / np.maximum(np.abs(wanted), floor)
    return float(np.nan_to_num(errors.max(), nan=np.inf))


def _fit(model: Model, design: Floats, offset: Floats, outcomes: Outcomes, style: Style) -> Any:
    from statsmodels.discrete.discrete_model import MNLogit
    from statsmodels.regression.linear_model import OLS

    if isinstance(model.response, Mean) and design.shape[1] > _MOST_FOR_STATSMODELS:
        return _reweighted(_family(model), design, offset, outcomes)
    if is_linear(model):
        return OLS(outcomes.y - offset[outcomes.point], design[outcomes.point]).fit().params
    if isinstance(model.response, Mean):
        return _fit_glm(model, design, offset, outcomes, style)
    if outcomes.weight is None:
        return MNLogit(outcomes.y, design[outcomes.point]).fit(disp=False).params
    # MNLogit takes no weights, but it does take each point's shares of the classes.
    return MNLogit(outcomes.weight.reshape(len(design), -1), design).fit(disp=False).params


def _family(model: Model) -> Any:
    from statsmodels.genmod import families

    (name, settings), (link, link_settings) = statsmodels_family(model)
    return getattr(families, name)(getattr(families.links, link)(**link_settings), check_link=False, **settings)


def _reweighted(family: Any, design: Floats, offset: Floats, outcomes: Outcomes) -> Floats:
    """statsmodels' iteration, from its start, with one row for each point and a QR factorisation in place."""
    weight = np.ones(len(outcomes.y)) if outcomes.weight is None else outcomes.weight
    totals = np.bincount(outcomes.point, weight)
    y = np.bincount(outcomes.point, weight * outcomes.y) / totals
    eta = family.link(family.starting_mu(y))
    for _ in range(_MOST_ITERATIONS):
        mean, before = family.link.inverse(eta), eta
        working = eta - offset + (y - mean) * family.link.deriv(mean)
        triangle = weighted_triangle(design, working, np.sqrt(totals * family.weights(mean)))
        coefficients: Floats = solve_triangular(triangle[:-1, :-1], triangle[:-1, -1])
        del triangle  # or two of them are in memory at once
        eta = design @ coefficients + offset
        if np.abs(eta - before).max() <= 1e-9 * np.abs(eta).max():
            break
    return coefficients


def _fit_glm(model: Model, design: Floats, offset: Floats, outcomes: Outcomes, style: Style) -> Any:
    from statsmodels.genmod.generalized_linear_model import GLM

    family = _family(model)
    # Identical rows are counted, which leaves every iteration as it was.
    _, first, copies = np.unique(np.c_[outcomes.point, outcomes.y], axis=0, return_index=True, return_counts=True)
    point, y = outcomes.point[first], outcomes.y[first]
    weight = np.ones(len(y)) if outcomes.weight is None else outcomes.weight[first]
    problem = GLM(y, design[point], family, offset=offset[point], freq_weights=copies, var_weights=weight)
    if style != "r":
        return problem.fit(tol=1e-10 if style == "tuned" else 1e-8).params
    start = {"Binomial": (weight * y + 0.5) / (weight + 1), "Poisson": y + 0.1}.get(type(family).__name__, y)
    family.starting_mu = lambda _: start
    return problem.fit(maxiter=_MOST_ITERATIONS, scale=1.0, atol=1e-9, rtol=1e-8).params
