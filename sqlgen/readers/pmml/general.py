"""GeneralRegressionModel: parameters made of factors and covariates, their estimates, and a link."""

from collections import defaultdict
from dataclasses import replace
from xml.etree.ElementTree import Element

from sqlgen.errors import InputError, listing
from sqlgen.model import Family, Level, Link, Mean
from sqlgen.readers.core.symbolic.nodes import NULL, ONE, ZERO, Node
from sqlgen.readers.core.symbolic.operations import apply, constant
from sqlgen.readers.core.symbolic.spellings import as_number, number_of
from sqlgen.readers.pmml.document import array, attribute, choice, number, refuse, required_choice
from sqlgen.readers.pmml.equations import (
    PROBABILITY_LINKS,
    Equation,
    Outcome,
    Plain,
    Product,
    coefficient,
    cumulative,
    main_effect,
    softmax,
    total,
)
from sqlgen.readers.pmml.scope import Scope

_MODEL_TYPES = ("regression", "generalLinear", "generalizedLinear", "multinomialLogistic", "ordinalMultinomial")
_FAMILIES = {
    "normal": "gaussian",
    "binomial": "binomial",
    "poisson": "poisson",
    "gamma": "gamma",
    "igauss": "inverse-gaussian",
    "negbin": "negative-binomial",
    "tweedie": "tweedie",
}

ByClass = dict[Level | None, Equation]  # None holds the parameters that name no class


def read_general(model: Element, scope: Scope, outcome: Outcome) -> Plain:
    kind = required_choice(model, "modelType", _MODEL_TYPES)
    by_class = _Parameters(model, scope, outcome).by_class()
    offset = _setting(model, scope, "offset", 0.0)
    if kind == "ordinalMultinomial":
        return replace(_ordinal(model, outcome, by_class), offset=apply("negative", offset))
    if kind == "multinomialLogistic":
        shared = by_class.pop(None, []) + ([] if offset is ZERO else [Product(1.0, (offset,))])
        classes, reference = _classes(model, outcome, by_class)
        own = {label: by_class.get(label, []) + shared for label in classes if label != reference}
        return softmax({label: own.get(label, by_class.get(label, [Product(0.0)])) for label in classes})
    link = _link(model)
    if kind != "generalizedLinear" and (link.name != "identity" or offset is not ZERO):
        refuse(f'a link or offset with modelType="{kind}"', 'If it is meant, set modelType="generalizedLinear".')
    if _setting(model, scope, "trials", 1.0) is not ONE:
        refuse("trialsVariable or trialsValue", "Remove it to score one trial, and multiply in your query.")
    equation, events = _mean(model, outcome, by_class)
    return Plain([total(equation)], Mean(link, events), offset, _family(model))


def _setting(model: Element, scope: Scope, name: str, default: float) -> Node:
    variable = model.get(f"{name}Variable")
    return as_number(scope.value(variable)) if variable else constant(number(model, f"{name}Value", default))


def _link(model: Element) -> Link:
    if model.get("modelType") == "generalizedLinear":
        attribute(model, "linkFunction")
    if model.get("linkFunction") == "oddspower" and number(model, "linkParameter") == 0:
        return Link("logit")
    name = choice(model, "linkFunction", ("identity", "log", "power", *PROBABILITY_LINKS))
    return Link.of_power(number(model, "linkParameter")) if name == "power" else Link(name)


def _family(model: Element) -> Family | None:
    name, parameter = _FAMILIES.get(model.get("distribution", "")), number(model, "distParameter", 0.0)
    if name == "negative-binomial" and parameter > 0:
        return Family(name, theta=1 / parameter)
    if name == "tweedie" and parameter:
        return Family(name, variance_power=parameter)
    return Family(name) if name else None


def _classes(model: Element, outcome: Outcome, by_class: ByClass) -> tuple[list[Level], Level]:
    """Every class, and the one that the others are compared with."""
    stated = [outcome.label(text)] if (text := model.get("targetReferenceCategory")) is not None else []
    classes = list(dict.fromkeys([*outcome.classes, *(label for label in by_class if label is not None), *stated]))
    bare = [label for label in classes if label not in by_class]
    if stated and (set(bare) <= set(stated) or None in by_class):
        return classes, stated[0]
    if len(bare) == 1 or (not bare and len(classes) > 1):
        return classes, (bare or classes)[-1]
    raise InputError(
        f"the file does not show which is the reference among the classes {listing(classes)}. "
        "Name it in targetReferenceCategory, and give each other class its <PCell> elements."
    )


def _mean(model: Element, outcome: Outcome, by_class: ByClass) -> tuple[Equation, tuple[Level, ...]]:
    """The one equation, and for a classification its classes, the event last."""
    if choice(model, "functionName", ("regression", "classification")) == "regression":
        if len(by_class) > 1:
            raise InputError("a regression has one set of <PCell> elements, but this has one for each of some classes.")
        return next(iter(by_class.values()), []), ()
    classes, reference = _classes(model, outcome, by_class)
    if len(classes) != 2:
        refuse(f"a {model.get('modelType')} model of {len(classes)} classes", "Fit a multinomial model.")
    (event,) = (label for label in classes if label != reference)
    return by_class.get(event, []) + by_class.get(None, []), (reference, event)


def _ordinal(model: Element, outcome: Outcome, by_class: ByClass) -> Plain:
    link = Link(required_choice(model, "cumulativeLink", PROBABILITY_LINKS))
    slopes = by_class.pop(None, [])
    classes, last = _classes(model, outcome, by_class)
    classes = [*(label for label in classes if label != last), last]
    if any(product.values for equation in by_class.values() for product in equation):
        refuse("an ordinal model whose classes have different slopes", "Fit proportional odds.")
    cutpoints = [sum(product.coefficient for product in by_class[label]) for label in classes[:-1]]
    return cumulative(link, classes, cutpoints, slopes)


class _Parameters:
    def __init__(self, model: Element, scope: Scope, outcome: Outcome) -> None:
        self.model, self.scope, self.outcome = model, scope, outcome
        self.factors = {attribute(each, "name"): _contrasts(each) for each in model.iterfind("FactorList/Predictor")}
        self.labels = {attribute(each, "name"): each.get("label") for each in model.iterfind("ParameterList/Parameter")}
        self.cells: defaultdict[tuple[str, Level | None], list[Element]] = defaultdict(list)
        for cell in model.iterfind("PPMatrix/PPCell"):
            self.cells[attribute(cell, "parameterName"), self._class(cell)].append(cell)

    def by_class(self) -> ByClass:
        equations: ByClass = {}
        levels: defaultdict[tuple[Level | None, str], list[tuple[str, float]]] = defaultdict(list)
        constants: defaultdict[Level | None, list[str]] = defaultdict(list)
        for cell in self.model.iterfind("ParamMatrix/PCell"):
            name, label = attribute(cell, "parameterName"), self._class(cell)
            if name not in self.labels:
                raise InputError(f"a <PCell> names the parameter {name!r}, which <ParameterList> lacks.")
            beta, cells = coefficient(cell, "beta"), self.cells[name, label] or self.cells[name, None]
            equation = equations.setdefault(label, [])
            if len(cells) == 1 and self.factors.get(factor := attribute(cells[0], "predictorName"), {}) is None:
                levels[label, factor].append((attribute(cells[0], "value"), beta))
            else:
                equation.append(Product(beta, tuple(map(self._value, cells))))
            if beta and not cells:
                constants[label].append(self.labels[name] or name)
        for (label, factor), listed in levels.items():
            equations[label].append(main_effect(self.scope, factor, listed, NULL))
        # R's exporter writes no PPCell for a term that it cannot express, which would make the term a constant.
        if several := next((names for names in constants.values() if len(names) > 1), None):
            raise InputError(
                f"the parameters {listing(several)} have no <PPCell>, and only an intercept may lack one. "
                "The exporter lost those terms: import the fit itself, or export it another way."
            )
        return equations

    def _class(self, cell: Element) -> Level | None:
        return self.outcome.label(text) if (text := cell.get("targetCategory")) else None

    def _value(self, cell: Element) -> Node:
        name = attribute(cell, "predictorName")
        if name not in self.factors:
            return apply("^", as_number(self.scope.value(name)), number(cell, "value"))
        level, contrasts = attribute(cell, "value"), self.factors[name]
        if contrasts is None:
            return self.scope.recode(self.scope.value(name), {level: ONE}, ZERO, NULL)
        if level not in contrasts:
            raise InputError(f"the contrast matrix of {name!r} has no column for {level!r}. Export the model again.")
        return self.scope.recode(self.scope.value(name), contrasts[level], NULL, NULL)


def _contrasts(factor: Element) -> dict[str, dict[str, Node]] | None:
    """The matrix's columns. The categories, in order, name both its rows and its columns."""
    matrix = factor.find("Matrix")
    if matrix is None:
        return None
    levels = [attribute(each, "value") for each in factor.iterfind("Categories/Category")]
    choice(matrix, "kind", ("any",))
    rows = [[constant(number_of(cell)) for cell in array(row)] for row in matrix.iterfind("Array")]
    if len(rows) != len(levels) or len(set(map(len, rows))) != 1:
        refuse(f"a contrast <Matrix> for {factor.get('name')!r} without an <Array> for each of its <Categories>")
    columns = zip(*rows, strict=True)
    return {level: dict(zip(levels, column, strict=True)) for level, column in zip(levels, columns, strict=False)}
