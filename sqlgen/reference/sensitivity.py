"""The size against which a difference in each output is judged.

Summing in another order moves a linear predictor by a few roundings of its terms, however small the sum itself
is. So its scale is the summed magnitude of the terms, and another output's is how far that carries through to it.
"""

from dataclasses import replace
from functools import reduce
from itertools import pairwise

import numpy as np

from sqlgen.model import (
    Basis,
    BSpline,
    Choice,
    Covariance,
    Cumulative,
    Expr,
    Factor,
    Keyed,
    Link,
    Mean,
    Model,
    Outputs,
    Scored,
    Softmax,
    Term,
)
from sqlgen.model.outputs import NULL_REASON
from sqlgen.model.values import read_inputs
from sqlgen.reference import confidence, posterior
from sqlgen.reference.baseline import baseline_of
from sqlgen.reference.bases import basis_values
from sqlgen.reference.design import factor_values, linear_predictor, term_values
from sqlgen.reference.evaluation import Evaluation
from sqlgen.reference.links import inverse_link
from sqlgen.reference.predictions import probability_names
from sqlgen.reference.rounding import ROUNDING, factor_scale
from sqlgen.reference.rows import Floats, Rows, Scores

#: SQL and the reference scorer agree within this share of the scale.
TOLERANCE = 1e-12
#: Anything smaller counts as 0.
NEGLIGIBLE = 1e-300
#: So does a standard error whose square would be.
_NEGLIGIBLE_ERROR = 1e-150


Scales = dict[str, Floats]


def scales_of(evaluation: Evaluation) -> Scales:
    """A scale for each output column, row by row.

    It is infinite where rounding alone decides the output: at a link's pole, between tied classes, at a computed
    edge. For a column of labels it is otherwise 1.
    """
    carried, scales = carried_scales(evaluation), {}
    for name, output in evaluation.outputs.columns(evaluation.calculation).items():
        if output == NULL_REASON:
            undecided = np.any([np.isinf(scale) for parts in carried.values() for scale in parts.values()], axis=0)
            scales[name] = np.where(undecided, np.inf, 1.0)
            continue
        values, scale = evaluation.parts[output.value][output.part], carried[output.value][output.part]
        own = 1.0 if values.dtype == object else np.abs(values)
        scales[name] = np.fmax(np.fmax(scale, own), NEGLIGIBLE / TOLERANCE)
    return scales


@np.errstate(all="ignore")
def carried_scales(evaluation: Evaluation) -> dict[str, Scales]:
    """By value, then by part. A scale of 0 means that every engine has the same bits."""
    calculation, scales = evaluation.calculation, dict[str, Scales]()
    for name, value in calculation.needed.items():
        rows = evaluation.rows[name]
        for source in read_inputs(value):
            if earlier := calculation.results.get(source.column):
                rows.scales[source.name] = scales[earlier.value][earlier.part]
        if isinstance(value, Scored):
            outputs = evaluation.outputs.for_value(calculation, name)
            scales[name] = _model_scales(outputs.thinned(value.model), rows, outputs, evaluation.parts[name])
            continue
        scale = _scale_or_0(value.factors[0], rows)
        for case, keys in value.branches.items() if isinstance(value, Choice) else ():
            if (own := factor_scale(case, rows)) is not None:
                scale = scale + np.where(evaluation.chooses(name, keys), own, 0.0)
        scales[name] = {"prediction": scale}
    return scales


def _scale_or_0(factor: Factor, rows: Rows) -> Floats:
    scale = factor_scale(factor, rows)
    return np.zeros(rows.count) if scale is None else scale


def _model_scales(model: Model, rows: Rows, outputs: Outputs, parts: Scores) -> Scales:
    size, response = _term_magnitudes(model, rows), model.response
    if isinstance(response, Mean):
        scales = _mean_scales(model, response, rows, outputs, parts, size)
    else:
        names = probability_names(response)
        probabilities = np.array([parts[name] for name in names])
        if isinstance(response, Softmax):
            each = list(probabilities * (1 + 2 * size))
        else:
            each = _cumulative_scales(response, linear_predictor(model.predictor, rows, model.offset), size)
        second, first = np.sort(probabilities, axis=0)[-2:]
        scales = dict(zip(names, each, strict=True))
        scales["predicted_class"] = _label_scale(first - second, np.max(each, axis=0))
    if outputs.contributions:
        start = abs(model.predictor.intercept or 0.0) + baseline_of(model, outputs.baseline).size
        scales |= dict.fromkeys(["baseline", *outputs.contribution_names(model)], size + start)
    undecided = np.zeros(rows.count, dtype=bool)
    for factor in model.factors:
        if (scale := factor_scale(factor, rows)) is not None:
            undecided |= np.isinf(scale)
    undecided = undecided.repeat(len(parts["draw"]) // max(1, rows.count)) if outputs.per_draw else undecided
    return {part: np.where(undecided, np.inf, np.nan_to_num(scales.get(part, 0.0), posinf=np.inf)) for part in parts}


def _mean_scales(model: Model, response: Mean, rows: Rows, outputs: Outputs, parts: Scores, size: Floats) -> Scales:
    link, eta, bounds = response.link, parts["linear_predictor"], ("prediction_lower", "prediction_upper")
    if model.draws:
        draws = posterior.draw_matrix(model)
        size = _largest_magnitudes(model, rows, draws).repeat(draws.shape[1] if outputs.per_draw else 1)
    scales = {"linear_predictor": size}
    if model.draws and not outputs.per_draw:
        summary = _posterior_scales(model, link, rows, outputs.coverage, size)
        scales |= zip(("prediction", *bounds), summary, strict=True)
    elif link.name == "identity" and _sums_exactly(model):
        scales = dict.fromkeys(("linear_predictor", "prediction"), np.zeros(rows.count))
    else:
        scales["prediction"] = _through_link(link, eta, size)
    if outputs.interval and model.covariance:
        each = _interval_scales(model, model.covariance, link, rows, outputs, eta, size)
        scales |= zip(("standard_error", *bounds), each, strict=True)
    if response.threshold is not None:
        lead = np.abs(parts["prediction"] - response.threshold)
        scales["predicted_class"] = _label_scale(lead, scales["prediction"])
    return scales


def _sums_exactly(model: Model) -> bool:
    """A table of whole or half points gives the same sum in any order, so a grade's very edge can be checked."""
    is_table = not model.draws and all(isinstance(factor, Keyed) for factor in model.factors)
    return is_table and all(abs(value) < 2**24 and (value * 256) % 1 == 0 for value in model.predictor.parameters)


def _largest_magnitudes(model: Model, rows: Rows, matrix: Floats) -> Floats:
    """A bound on the terms' summed magnitudes, with any column of `matrix` as the coefficients."""
    largest = model.predictor.with_parameters(np.abs(matrix).max(axis=1, initial=0.0))
    return _term_magnitudes(replace(model, predictors=(largest,), draws={}, covariance=None), rows)


def _posterior_scales(model: Model, link: Link, rows: Rows, level: float, size: Floats) -> Floats:
    """The mean's is the mean of the draws' scales; a bound's is the larger of those of the draws beside it."""
    result = np.empty((3, rows.count))
    for span, etas in posterior.linear_predictor_blocks(model, rows):
        scales = _through_link(link, etas, size[span, None])
        order = np.argsort(inverse_link(link, etas))
        for bound, (below, _) in enumerate(posterior.bound_places(etas.shape[1], level), 1):
            result[bound, span] = np.take_along_axis(scales, order[:, below : below + 2], axis=1).max(axis=1)
        result[0, span] = (scales / etas.shape[1]).sum(axis=1)
        result[:, span][:, np.isinf(scales).any(axis=1)] = np.inf
    return result


def _interval_scales(
    model: Model, covariance: Covariance, link: Link, rows: Rows, outputs: Outputs, eta: Floats, size: Floats
) -> list[Floats]:
    root = confidence.root_matrix(model, covariance)
    spread = np.fmax(_largest_magnitudes(model, rows, root), _NEGLIGIBLE_ERROR / TOLERANCE)
    errors = confidence.standard_errors(model, covariance, rows, eta)
    margin, margin_size = (confidence.margins(model, covariance, outputs, value) for value in (errors, errors + spread))
    # An end that is held at 0 is exact.
    ends = confidence.interval_ends(link, eta, margin)
    is_held = [(end == 0) & (margin - np.abs(eta) > TOLERANCE * (size + margin_size)) for end in ends]
    sizes = [np.where(held, 0.0, size + margin_size) for held in is_held]
    return [errors + spread, *(_through_link(link, *pair) for pair in zip(ends, sizes, strict=True))]


def _term_magnitudes(model: Model, rows: Rows) -> Floats:
    total = np.full(rows.count, sum(abs(predictor.intercept or 0.0) for predictor in model.predictors))
    for term in model.terms():
        total += _magnitude(term, rows)
    return total if model.offset is None else total + _size(model.offset, rows)


def _size(factor: Expr, rows: Rows) -> Floats:
    values, scale = np.abs(factor_values(factor, rows)), factor_scale(factor, rows)
    return np.asarray(values if scale is None else np.maximum(values, scale))


def _magnitude(term: Term, rows: Rows) -> Floats:
    bases = [axis for axis in term.axes if isinstance(axis, Basis)]
    scalars = [factor for factor in term.factors if isinstance(factor, Expr)]
    parts = [_size(factor, rows) for factor in scalars]
    if not bases:
        table = np.abs(term_values(Term(term.axes, term.coefficients), rows))
        return np.asarray(reduce(np.multiply, parts, table))
    # A curve is itself a sum, which may cancel.
    for basis in bases:
        x = factor_values(basis.argument, rows)
        # Neighbouring functions of a spline have one sign or alternate, so two sums stand for thousands of columns.
        signs = None if basis.size <= 20 else np.c_[np.ones(basis.size), (-1.0) ** np.arange(basis.size)]
        values = basis_values(basis, x, signs)
        parts.append(1 + np.abs(values).sum(axis=1))
        if (scale := factor_scale(basis, rows)) is not None:
            nudged = basis_values(basis, x + ROUNDING * scale, signs)
            parts.append(1 + np.nan_to_num(np.abs(nudged - values).sum(axis=1)) / ROUNDING)
        if isinstance(basis, BSpline) and basis.outside == "periodic":  # a far-off phase has lost digits
            parts.append(1 + np.abs(x) / (basis.knots[-1] - basis.knots[0]))
    return np.asarray(max(map(abs, term.coefficients.values())) * reduce(np.multiply, parts))


def _through_link(link: Link, eta: Floats, size: Floats) -> Floats:
    step = TOLERANCE * size
    mean, lower, upper = (inverse_link(link, eta + shift) for shift in (0, -step, step))
    scale = np.abs(mean) + np.maximum(np.abs(lower - mean), np.abs(upper - mean)) / TOLERANCE
    undecided = (step > 0) & ((np.isnan(lower) != np.isnan(upper)) | (np.isnan(lower) != np.isnan(mean)))
    return np.where(undecided, np.inf, scale)


def _cumulative_scales(response: Cumulative, eta: Floats, size: Floats) -> list[Floats]:
    tails = [
        (
            _through_link(response.link, cutpoint - eta, size + abs(cutpoint)),
            _through_link(response.link.mirror, eta - cutpoint, size + abs(cutpoint)),
        )
        for cutpoint in response.cutpoints
    ]
    middle = [np.minimum(low[0] + high[0], low[1] + high[1]) for low, high in pairwise(tails)]
    return [tails[0][0], *middle, tails[-1][1]]


def _label_scale(lead: Floats, scale: Floats) -> Floats:
    return np.where((lead <= 2 * TOLERANCE * scale) & (scale > 0), np.inf, 0.0)


@np.errstate(all="ignore")
def relative_errors(actual: Floats, expected: Floats, scale: Floats) -> Floats:
    """Each row's difference as a share of its scale; infinite where only one side is NULL, or labels differ."""
    if expected.dtype == object:
        errors = np.where(actual == expected, 0.0, np.inf)
    else:
        errors = np.abs(actual - expected) / scale
        errors[np.isnan(errors)] = np.inf
        errors[np.isnan(actual) & np.isnan(expected)] = 0.0
    return np.where(np.isinf(scale), 0.0, errors)
