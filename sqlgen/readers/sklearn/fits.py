"""What an estimator comes to: linear predictors, or named values that are computed from several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sqlgen.errors import InputError
from sqlgen.model import Bands, Choice, Column, Family, Input, Level, Link, Mean, Response, Softmax, level_text
from sqlgen.model.notation import result_name
from sqlgen.readers.core.features import Feature, apply, combine
from sqlgen.readers.core.readings import Weighted, assemble
from sqlgen.readers.python.levels import plain
from sqlgen.readers.sklearn.columns import Slot, fitted_table, number

IDENTITY, LOGIT = Link("identity"), Link("logit")


@dataclass(frozen=True)
class AgainstRest:
    """A predictor for each class, fitted against all the others."""

    classes: tuple[Level, ...]
    link: Link


@dataclass(frozen=True)
class Fit:
    predictors: list[Weighted]
    response: Response | AgainstRest
    family: Family | None = None
    #: The library takes an offset, and does not record whether it was given one.
    may_hide_offset: bool = False

    def rescaled(self, slope: float, shift: float = 0.0) -> "Fit":
        constant = [(shift, Feature.of(1.0))] if shift else []
        return replace(self, predictors=[[*((slope * w, f) for w, f in each), *constant] for each in self.predictors])


#: For each output, by its usual name, the value of the calculation that gives it.
Named = dict[str, str]


def linear(
    estimator: Any, slots: Sequence[Slot], response: Response | AgainstRest, family: Family | None = None
) -> Fit:
    if not hasattr(estimator, "coef_"):
        raise InputError(f"this {type(estimator).__name__} has no coefficients. Fit it, with a linear kernel if any.")
    weights = estimator.coef_.toarray() if hasattr(estimator.coef_, "toarray") else estimator.coef_
    coefficients = np.atleast_2d(np.asarray(weights, dtype=float))
    if isinstance(response, Mean) and len(coefficients) > 1:
        raise InputError(f"this {type(estimator).__name__} has {len(coefficients)} targets. Fit one for each.")
    features = list(map(number, slots))
    if getattr(estimator, "fit_intercept", True):
        features.append(Feature.of(1.0))
        coefficients = np.column_stack([coefficients, np.ravel(estimator.intercept_)])
    return Fit([list(zip(row, features, strict=True)) for row in coefficients.tolist()], response, family)


def classes_of(estimator: Any) -> tuple[Level, ...]:
    return tuple(label for label in map(plain, estimator.classes_) if label is not None)


def named_model(name: str, predictors: Sequence[Weighted], response: Response, family: Family | None = None) -> str:
    table = fitted_table.get()
    return table.values.add(name, assemble(name, predictors, table, response, stated_family=family))


def named(name: str, feature: Feature) -> str:
    if feature.exact is None:
        return named_model(name, [[(1.0, feature)]], Mean(IDENTITY))
    table = fitted_table.get()
    return table.values.formula(name, feature.exact, table.inputs())


def value(name: str) -> Feature:
    return Feature.of(Column(name))


def likeliest(classes: tuple[Level, ...], scores: Sequence[str]) -> Named:
    """A softmax's class is that of its highest predictor."""
    return {"predicted_class": named_model("predicted_class", [[(1.0, value(s))] for s in scores], Softmax(classes))}


def shares(values: Sequence[Feature], total_name: str) -> list[Feature]:
    """Each as a part of their sum; equal parts if that is 0."""
    total = value(named(total_name, combine("+", values)))
    return [apply("ifelse", apply(">", total, 0.0), apply("/", each, total), 1 / len(values)) for each in values]


def class_outputs(classes: tuple[Level, ...], chances: Sequence[Feature]) -> Named:
    wanted = [f"probability_{level_text(label)}" for label in classes]
    return {name: named(name, chance) for name, chance in zip(wanted, chances, strict=True)}


def outputs_of(fit: Fit) -> Named:
    """A fit's usual outputs, as values of the calculation."""
    response = fit.response
    if isinstance(response, AgainstRest):
        prefix = "against_rest" if response.link.gives_probability else "decision"
        wanted = [f"{prefix}_{level_text(label)}" for label in response.classes]
        scores = [named_model(n, [each], Mean(response.link)) for n, each in zip(wanted, fit.predictors, strict=True)]
        if not response.link.gives_probability:
            return dict(zip(wanted, scores, strict=True)) | likeliest(response.classes, scores)
        chances = class_outputs(response.classes, shares(list(map(value, scores)), "total"))
        return chances | likeliest(response.classes, [result_name("linear_predictor", score) for score in scores])
    if not isinstance(response, Mean):
        name = named_model("predicted_class", fit.predictors, response)
        own = [value(result_name("probability", name, level_text(label))) for label in response.classes]
        return class_outputs(response.classes, own) | {"predicted_class": name}
    name = named_model("prediction", fit.predictors, response, fit.family)
    if response.threshold is None:
        return {"prediction": name}
    sides = Bands(Column(name), (-np.inf, response.threshold, np.inf), "right")
    label = Choice(sides, dict(enumerate(response.classes)), {name: Input(name)})
    return {"prediction": name, "predicted_class": fitted_table.get().values.add("predicted_class", label)}
