"""A model's equations, the linear predictors that they add up to, and the outcome that they predict."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple
from xml.etree.ElementTree import Element

from sqlgen.errors import InputError, listing
from sqlgen.model import Cumulative, Family, Level, Link, Mean, Response, Softmax, level_of
from sqlgen.readers.core.symbolic.nodes import ZERO, Node
from sqlgen.readers.core.symbolic.operations import apply, constant
from sqlgen.readers.core.symbolic.spellings import as_number
from sqlgen.readers.pmml.document import attribute, number, refuse, type_of
from sqlgen.readers.pmml.scope import Scope

PROBABILITY_LINKS = ("logit", "probit", "cloglog", "loglog", "cauchit")


class Product(NamedTuple):
    coefficient: float
    values: tuple[Node, ...] = ()  # none for an intercept


Equation = list[Product]


@dataclass(frozen=True)
class Plain:
    """One generalised linear model, by its linear predictors."""

    etas: list[Node]
    response: Response
    offset: Node = ZERO
    family: Family | None = None

    @property
    def eta(self) -> Node:
        return apply("+", self.etas[0], self.offset)

    def guarded(self, guards: Sequence[Node]) -> "Plain":
        """With no score wherever a guard is NULL."""
        return replace(self, etas=[apply("+", self.etas[0], *guards), *self.etas[1:]])


class Outcome:
    """The field that the model predicts."""

    def __init__(self, model: Element, scope: Scope) -> None:
        names = [name for name, rules in scope.rules.items() if rules.get("usageType") in ("predicted", "target")]
        if len(names) > 1:
            refuse(f"a model of several targets ({listing(names)})", "Export one model for each.")
        name = names[0] if names else model.get("targetFieldName") or model.get("targetVariableName") or ""
        if not name and scope.outer and model.get("functionName") == "classification":
            name = Outcome(scope.outer.model, scope.outer).name
        self.name: str = name
        described = scope.described.get(name, Element("DataField"))
        self.rules = next(model.iterfind("Targets/Target"), Element("Target"))
        stating = (self.rules, scope.rules.get(name, described), described)
        self.is_ordinal = next((each.get("optype") for each in stating if each.get("optype")), "") == "ordinal"
        self.kind = type_of(described)
        listed = [each for each in described.iterfind("Value") if each.get("property", "valid") == "valid"]
        listed = listed or self.rules.findall("TargetValue[@value]")
        self.classes = [self.label(attribute(each, "value")) for each in listed]

    def label(self, text: str) -> Level:
        label = level_of(text, self.kind)
        if label is None:
            raise InputError(f"the class {text!r} is not of the target's type, {self.kind}. Export the model again.")
        return label


def coefficient(element: Element, name: str) -> float:
    """R writes NA for the coefficient of a column that others determine, and predicts as if it were 0."""
    if element.get(name) != "NA":
        return number(element, name)
    label = element.get("name") or element.get("parameterName")
    logging.getLogger("sqlgen").info("The coefficient of %s is NA (aliased), and counts as 0.", label)
    return 0.0


def main_effect(scope: Scope, name: str, levels: Iterable[tuple[str, float]], if_missing: Node) -> Product:
    """All of a factor's levels as one lookup, since a test of each would repeat the field's rules for every one."""
    sums: defaultdict[str, float] = defaultdict(float)
    for level, beta in levels:
        sums[level] += beta
    lookup = scope.recode(scope.value(name), {level: constant(beta) for level, beta in sums.items()}, ZERO, if_missing)
    return Product(float(any(sums.values())), (lookup,))


def total(equation: Equation) -> Node:
    products = (reduce(partial(apply, "*"), map(as_number, values), constant(beta)) for beta, values in equation)
    return apply("+", ZERO, *products)


def _negated(equation: Equation) -> Equation:
    return [Product(-product.coefficient, product.values) for product in equation]


def _is_zero(equation: Equation) -> bool:
    return not any(product.coefficient for product in equation)


def softmax(by_class: Mapping[Level, Equation]) -> Plain:
    """Two classes come to a logit of the first that has an equation of its own."""
    if len(by_class) != 2:
        return Plain(list(map(total, by_class.values())), Softmax(tuple(by_class)))
    other, event = binary_classes(by_class)
    difference = by_class[event] + ([] if _is_zero(by_class[other]) else _negated(by_class[other]))
    return Plain([total(difference)], Mean(Link("logit"), (other, event)))


def binary_classes(by_class: Mapping[Level, Equation]) -> tuple[Level, Level]:
    """The event last. The other's equation is a placeholder, and usually comes second."""
    event, other = sorted(by_class, key=lambda label: _is_zero(by_class[label]))
    return other, event


def cumulative(link: Link, classes: Sequence[Level], cutpoints: Sequence[float], slopes: Equation) -> Plain:
    """PMML adds the terms to each cutpoint, where sqlgen subtracts them."""
    return Plain([total(_negated(slopes))], Cumulative(link, tuple(classes), tuple(cutpoints)))
