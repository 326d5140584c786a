"""A model's own outputs in SQL: its linear predictors, inverse links, class probabilities and classes."""

import math
from collections.abc import Sequence
from itertools import pairwise

from sqlgen.model import Cumulative, Keyed, Level, Link, Mean, Model, Predictor, Softmax, level_text, type_of_levels
from sqlgen.sql.terms.predictors import linear_predictor
from sqlgen.sql.terms.readings import Reader
from sqlgen.sql.tree.nodes import Node, Noted, case, compare, total, where_known
from sqlgen.sql.tree.scope import Scope

#: What a model gives, by the names of `Outputs.parts`.
Parts = dict[str, Node]

_PLAIN_LINKS = {"log": "EXP({x})", "logit": "1 / (1 + EXP(-{x}))"}


def response_parts(reader: Reader, model: Model) -> Parts:
    """A softmax has no one linear predictor. An ordinal model's is among the parts, though it is no output."""
    scope, response = reader.scope, model.response
    if isinstance(response, Softmax):
        labels = [f"_{level_text(label)}" for label in response.classes]
        etas = [finite_predictor(reader, model, *each) for each in zip(model.predictors, labels, strict=True)]
        return _softmax(scope, response, etas)
    eta = finite_predictor(reader, model, model.predictor)
    if isinstance(response, Cumulative):
        return {"linear_predictor": eta, **_cumulative(scope, response, eta)}
    plain = _PLAIN_LINKS.get(response.link.name) if is_moderate(model) else None
    return mean_parts(
        scope, response, eta, scope.apply(plain, x=eta) if plain else inverse_link(scope, response.link, eta)
    )


def is_moderate(model: Model) -> bool:
    """Whether the linear predictor stays so small that nothing computed from it needs a guard."""
    return all(_largest_sum(model, predictor) < 50 for predictor in model.predictors)


def _largest_sum(model: Model, predictor: Predictor) -> float:
    """How far from 0 the linear predictor can be. Only levels and bands set a bound."""
    if model.offset or not all(isinstance(factor, Keyed) for term in predictor.terms for factor in term.factors):
        return math.inf
    return abs(predictor.intercept or 0) + sum(max(map(abs, term.coefficients.values())) for term in predictor.terms)


def finite_predictor(reader: Reader, model: Model, predictor: Predictor, suffix: str = "") -> Node:
    """The one guard against NaN and infinity, on which every output relies."""
    scope = reader.scope
    summed = linear_predictor(reader, predictor, model.offset, reader.checks(model.factors, model.factors))
    if _largest_sum(model, predictor) < 1e308 or not reader.dialect.literals.infinity:
        return scope.step(f"linear_predictor{suffix}", summed, "summed")
    guarded = scope.finite(scope.step(f"term_sum{suffix}", summed, "summed", "tidy"))
    return scope.step(f"linear_predictor{suffix}", guarded, "finite")


def inverse_link(scope: Scope, link: Link, eta: Node) -> Node:
    if link.power is not None:
        return scope.apply(scope.dialect.functions["^"], a=eta, b=scope.dialect.double(1 / link.power))
    return scope.apply(scope.dialect.links[link.name], "distance", x=eta)


def mean_parts(scope: Scope, response: Mean, eta: Node, mean: Node) -> Parts:
    prediction = eta if mean is eta else scope.step("prediction", mean, "scored")
    parts = {"linear_predictor": eta, "prediction": prediction}
    if response.threshold is not None:
        threshold, (first, second) = scope.dialect.number(response.threshold), _labels(scope, response.classes)
        branches = [(compare(prediction, ">", threshold), second), (compare(prediction, "<=", threshold), first)]
        parts["predicted_class"] = _class(scope, response.classes, case(branches), "classified")
    return parts


def _labels(scope: Scope, classes: Sequence[Level]) -> list[str]:
    return list(map(scope.dialect.literal, classes))


def _class(scope: Scope, classes: Sequence[Level], label: Node, stage: str) -> Node:
    return scope.step("class", label, stage, kind=type_of_levels(classes))


def _probabilities(scope: Scope, classes: Sequence[Level], values: Sequence[Node]) -> Parts:
    names = (f"probability_{level_text(label)}" for label in classes)
    return {name: scope.step(name, value, "scored") for name, value in zip(names, values, strict=True)}


def _softmax(scope: Scope, response: Softmax, etas: Sequence[Node]) -> Parts:
    def exponential(eta: Node, less: Node) -> Node:
        return scope.apply(scope.dialect.functions["bounded_exp"], "gap", a=scope.apply("{a} - {b}", a=eta, b=less))

    top = scope.step(
        "highest", Noted(scope.greatest(etas), "Taking it off each keeps EXP in range."), "shifted", "shared"
    )
    if scope.relation is None or len(etas) <= scope.dialect.steps.paired_classes:
        ratios = ([exponential(other, eta) for other in etas if other is not eta] for eta in etas)
        probabilities = [scope.apply("1 / {x}", x=total(["1", *each], tall=False)) for each in ratios]
        is_scored = total(etas, tall=False)
    else:
        labels = map(level_text, response.classes)
        weights = [
            scope.step(f"weight_{label}", exponential(eta, top), "weighted")
            for label, eta in zip(labels, etas, strict=True)
        ]
        is_scored = scope.step("total_weight", total(weights, tall=False), "totalled")
        probabilities = [scope.apply("{a} / {b}", a=weight, b=is_scored) for weight in weights]
    # GREATEST may skip a NULL, but a sum does not.
    likeliest = where_known(is_scored, scope.label_at(top, etas, _labels(scope, response.classes)))
    return _probabilities(scope, response.classes, probabilities) | {
        "predicted_class": _class(scope, response.classes, likeliest, "scored")
    }


def _cumulative(scope: Scope, response: Cumulative, eta: Node) -> Parts:
    """Each class is a difference of the smaller tail, so that small probabilities keep their digits."""
    cuts = list(zip(map(scope.dialect.number, response.cutpoints), map(level_text, response.classes), strict=False))

    def tail(hint: str, link: Link, high: Node, low: Node) -> Node:
        return scope.step(hint, inverse_link(scope, link, scope.apply("{a} - {b}", a=high, b=low)), "tails", "shared")

    below = [tail(f"up_to_{label}", response.link, cut, eta) for cut, label in cuts]
    above = [tail(f"above_{label}", response.link.mirror, eta, cut) for cut, label in cuts]
    pattern = "CASE WHEN {eta} < {cut} THEN {a} - {b} ELSE {d} - {c} END"
    middle = [
        scope.apply(pattern, eta=eta, cut=cut, a=a, b=b, c=c, d=d)
        for (cut, _), (a, b), (c, d) in zip(cuts, pairwise(above), pairwise(below), strict=False)
    ]
    parts = _probabilities(scope, response.classes, [below[0], *middle, above[-1]])
    probabilities = list(parts.values())
    top = scope.share("highest", scope.greatest(probabilities))
    likeliest = scope.label_at(top, probabilities, _labels(scope, response.classes))
    return parts | {"predicted_class": _class(scope, response.classes, likeliest, "classified")}
