"""One model's linear predictors to its outputs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sqlgen.model import Cumulative, Level, Mean, Model, Outputs, Softmax, level_text
from sqlgen.reference import confidence, posterior
from sqlgen.reference.design import linear_predictor
from sqlgen.reference.explanations import explanation_parts
from sqlgen.reference.links import inverse_link
from sqlgen.reference.rows import Floats, Mask, Rows, Scores


def model_parts(model: Model, rows: Rows, outputs: Outputs, fixed: Mapping[str, Level]) -> Scores:
    """By the names of `outputs.parts`. `fixed` holds the inputs that take one value in every row."""
    numbers, model = outputs.draw_numbers(model), outputs.thinned(model)
    etas = [linear_predictor(predictor, rows, model.offset) for predictor in model.predictors]
    response = model.response
    if isinstance(response, Mean):
        parts = _mean_parts(model, response, rows, outputs, etas[0])
        if response.threshold is not None:
            above = (parts["prediction"] > response.threshold).astype(np.intp)
            parts["predicted_class"] = labels_at(response.classes, above, np.isnan(parts["prediction"]))
    else:
        probabilities = _softmax(etas) if isinstance(response, Softmax) else _cumulative(response, etas[0])
        parts = dict(zip(probability_names(response), probabilities, strict=True))
        # A softmax ranks by its linear predictors, which tie less often than rounded probabilities.
        likeliest = np.argmax(etas if isinstance(response, Softmax) else probabilities, axis=0)
        parts["predicted_class"] = labels_at(response.classes, likeliest, np.isnan(probabilities[0]))
    if outputs.per_draw:
        parts["draw"] = np.tile(numbers, rows.count)
    if outputs.explains:
        parts |= explanation_parts(model, rows, outputs, np.isnan(etas[0]), fixed)
    return parts


def probability_names(response: Softmax | Cumulative) -> list[str]:
    return [f"probability_{level_text(label)}" for label in response.classes]


def _mean_parts(model: Model, response: Mean, rows: Rows, outputs: Outputs, eta: Floats) -> Scores:
    link = response.link
    if model.draws and not outputs.per_draw:
        mean, lower, upper = posterior.summary(model, link, rows, outputs.coverage)
        return {"linear_predictor": eta, "prediction": mean, "prediction_lower": lower, "prediction_upper": upper}
    eta = posterior.each_draw(model, rows) if outputs.per_draw else eta
    parts = {"linear_predictor": eta, "prediction": inverse_link(link, eta)}
    if outputs.interval and model.covariance:
        errors = confidence.standard_errors(model, model.covariance, rows, eta)
        ends = confidence.interval_ends(link, eta, confidence.margins(model, model.covariance, outputs, errors))
        lower, upper = (inverse_link(link, end) for end in ends)
        parts |= {"standard_error": errors, "prediction_lower": lower, "prediction_upper": upper}
    return parts


def labels_at(classes: Sequence[Level], positions: NDArray[np.intp], null: Mask) -> NDArray[Any]:
    return np.array([*classes, None], dtype=object)[np.where(null, -1, positions)]


def _softmax(etas: list[Floats]) -> Floats:
    weights = np.exp(np.array(etas) - np.max(etas, axis=0))
    return np.asarray(weights / weights.sum(axis=0))


def _cumulative(response: Cumulative, eta: Floats) -> Floats:
    """Each class is a difference of whichever tail is the smaller there, so small probabilities keep their digits."""
    margins = np.array(response.cutpoints)[:, None] - eta
    below = inverse_link(response.link, margins)
    above = inverse_link(response.link.mirror, -margins)
    middle = np.where(margins[:-1] > 0, above[:-1] - above[1:], below[1:] - below[:-1])
    return np.vstack([below[:1], middle, above[-1:]])
