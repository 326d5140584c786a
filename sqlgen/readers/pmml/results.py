"""What a model gives, and what a file then does to that: Targets and Output."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from xml.etree.ElementTree import Element

import numpy as np

from sqlgen.errors import listing
from sqlgen.model import Cumulative, Level, Link, Mean, Response, Softmax, level_text
from sqlgen.readers.core.symbolic import operations as ops
from sqlgen.readers.core.symbolic.links import mean_of
from sqlgen.readers.core.symbolic.nodes import NULL, ONE, ZERO, Node
from sqlgen.readers.pmml.document import attribute, choice, number, refuse
from sqlgen.readers.pmml.equations import Outcome, Plain
from sqlgen.readers.pmml.fields import Interval
from sqlgen.readers.pmml.functions import call_numeric, is_missing
from sqlgen.readers.pmml.scope import Scope
from sqlgen.reference import apply_link

_CASTS = {"round": "round", "ceiling": "ceil", "floor": "floor"}
_COMPUTED = ("transformedValue", "decision")

log = logging.getLogger("sqlgen")


@dataclass(frozen=True)
class Result:
    """A number, or each class's probability. Of two classes, the event is the last."""

    value: Node = NULL
    chances: Mapping[Level, Node] = field(default_factory=dict)
    plain: Plain | None = None
    #: More outputs, by name.
    extras: Mapping[str, Node] = field(default_factory=dict)

    @classmethod
    def of(cls, plain: Plain) -> "Result":
        response = plain.response
        if isinstance(response, Mean):
            mean = mean_of(response.link, plain.eta)
            chances = [ops.apply("-", 1, mean), mean]
            return cls(NULL if response.classes else mean, dict(zip(response.classes, chances, strict=False)), plain)
        if isinstance(response, Cumulative):
            below = [mean_of(response.link, ops.apply("-", cut, plain.eta)) for cut in response.cutpoints]
            chances = [ops.apply("-", high, low) for low, high in pairwise([ZERO, *below, ONE])]
        else:
            greatest = ops.extreme("max", plain.etas, skips_null=False)
            chances = shares([ops.apply("exp", ops.apply("-", eta, greatest)) for eta in plain.etas])
        return cls(NULL, dict(zip(response.classes, chances, strict=True)), plain)

    @property
    def number(self) -> Node:
        """The value, or the probability of the last class."""
        return [self.value, *self.chances.values()][-1]

    @property
    def greatest_chance(self) -> Node:
        return ops.extreme("max", list(self.chances.values()), skips_null=False)

    @property
    def predicted(self) -> Node:
        """The value, or the likeliest class."""
        if not self.chances:
            return self.value
        greatest = self.greatest_chance
        return ops.first_of([(ops.compare(">=", p, greatest), ops.constant(c)) for c, p in self.chances.items()], NULL)

    def outputs(self) -> dict[str, Node]:
        """Under the names that a lone model would give them."""
        if len(self.chances) > 2:
            chances = {f"probability_{level_text(label)}": chance for label, chance in self.chances.items()}
            return {**chances, "predicted_class": self.predicted}
        eta = {"linear_predictor": self.plain.eta} if self.plain and not self.extras else {}
        return {**eta, "prediction": self.number, **self.extras}


def shares(weights: list[Node]) -> list[Node]:
    whole = ops.apply("+", *weights)
    return [ops.apply("/", weight, whole) for weight in weights]


def result_of(plain: Plain, scope: Scope, outcome: Outcome) -> Result:
    """A target's default value, or its prior probabilities, are the result in a row that lacks a predictor."""
    fallbacks = _fallbacks(plain.response, outcome)
    if fallbacks and (incomplete := is_missing(ops.apply("+", *plain.etas, plain.offset))) is not ZERO:
        if not isinstance(plain.response, Mean | Softmax) or not all(map(math.isfinite, fallbacks)):
            refuse("this model's defaultValue or priorProbability", "Remove it, and an incomplete row will score NULL.")
        etas = [
            ops.choose(incomplete, ops.constant(usual), ops.apply("+", eta, plain.offset), NULL)
            for usual, eta in zip(fallbacks, plain.etas, strict=True)
        ]
        plain = replace(plain, etas=etas, offset=ZERO)
    return Result.of(plain.guarded(scope.guards))


def _fallbacks(response: Response, outcome: Outcome) -> list[float]:
    """The linear predictors that give the fallback."""
    if not response.classes:
        stated = [number(each, "defaultValue") for each in outcome.rules.iterfind("TargetValue[@defaultValue]")]
    else:
        listed = outcome.rules.iterfind("TargetValue[@priorProbability]")
        priors = {outcome.label(attribute(each, "value")): number(each, "priorProbability") for each in listed}
        stated = [priors.get(label, math.nan) for label in response.classes] if priors else []
    if isinstance(response, Mean):
        return [float(eta) for eta in apply_link(response.link, np.array(stated[-1:]))]
    return [math.log(prior) if prior > 0 else math.nan for prior in stated]


def rescaled(result: Result, target: Element) -> Result:
    """A regression's result is limited, then rescaled, then made whole."""
    factor, shift = number(target, "rescaleFactor", 1.0), number(target, "rescaleConstant", 0.0)
    value = Interval(number(target, "min", -math.inf), number(target, "max", math.inf)).clip(result.value)
    value = ops.apply("+", ops.apply("*", value, factor), shift)
    if "castInteger" in target.attrib:
        value = call_numeric(_CASTS[choice(target, "castInteger", tuple(_CASTS))], [value])
    return result if value is result.value else replace(result, value=value, plain=None)


def define_outputs(result: Result, model: Element, scope: Scope, outcome: Outcome) -> dict[str, Node]:
    """The model's OutputFields that can be computed, which later ones and later segments may read."""
    defined = {}
    for output in model.iterfind("Output/OutputField"):
        feature, name = output.get("feature", "predictedValue"), attribute(output, "name")
        if feature in _COMPUTED:
            defined[name] = scope.derive(output)
        elif feature == "predictedValue":
            defined[name] = result.predicted
        elif feature == "probability" and result.chances:
            label = output.get("value")
            defined[name] = result.greatest_chance if label is None else result.chances.get(outcome.label(label), NULL)
        else:
            continue
        scope.define(name, defined[name])
    return defined


def with_final_output(result: Result, model: Element, scope: Scope, outcome: Outcome) -> Result:
    """Outputs may be computed from the prediction. They are imported only if the last replaces it."""
    outputs = model.findall("Output/OutputField")
    computed = [attribute(each, "name") for each in outputs if each.get("feature") in _COMPUTED]
    predicted = [each for each in outputs if each.get("feature", "predictedValue") == "predictedValue"]
    # R's pmml package writes a Poisson glmnet fit as its linear predictor, with the mean as an output.
    is_replaced = model.get("algorithmName") == "glmnet" or any(e.get("isFinalResult") == "false" for e in predicted)
    if not computed:
        return result
    if result.chances or not is_replaced:
        log.warning("Only the prediction is imported, not the outputs %s.", listing(computed))
        return result
    log.info("`prediction` is the output %r.", computed[-1])
    value = define_outputs(result, model, scope, outcome)[computed[-1]]
    if result.plain and value is ops.apply("exp", result.plain.eta):
        return Result.of(replace(result.plain, response=Mean(Link("log"))))
    return replace(result, value=value, plain=None)
