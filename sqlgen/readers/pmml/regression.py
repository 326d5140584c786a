"""RegressionModel: a table of coefficients for each class, and a normalisation method."""

from xml.etree.ElementTree import Element

from sqlgen.errors import InputError
from sqlgen.model import Link, Mean
from sqlgen.readers.core.symbolic.nodes import ZERO
from sqlgen.readers.core.symbolic.operations import apply
from sqlgen.readers.core.symbolic.spellings import as_number
from sqlgen.readers.pmml.document import attribute, children, choice, number, refuse
from sqlgen.readers.pmml.equations import (
    PROBABILITY_LINKS,
    Equation,
    Outcome,
    Plain,
    Product,
    binary_classes,
    coefficient,
    cumulative,
    main_effect,
    softmax,
    total,
)
from sqlgen.readers.pmml.fields import Interval
from sqlgen.readers.pmml.results import Result, result_of, shares
from sqlgen.readers.pmml.scope import Scope

_REGRESSION_LINKS = {"none": "identity", "exp": "log", "softmax": "logit"} | {name: name for name in PROBABILITY_LINKS}


def read_regression(model: Element, scope: Scope, outcome: Outcome) -> Result:
    tables, method = model.findall("RegressionTable"), model.get("normalizationMethod", "none")
    if len(tables) > 1 and method in ("simplemax", "none") and not outcome.is_ordinal:
        return _as_shares(tables, method, scope, outcome)
    return result_of(_as_plain(model, tables, scope, outcome), scope, outcome)


def _as_shares(tables: list[Element], method: str, scope: Scope, outcome: Outcome) -> Result:
    """Probabilities that no one link gives. A chain of models often ends with these."""
    labels = [outcome.label(attribute(table, "targetCategory")) for table in tables]
    first, *others = (total(_equation(table, scope)) for table in tables)
    sums = [apply("+", first, *scope.guards), *others]
    if method == "none" and len(tables) == 2:
        sums[0] = Interval(0, 1).clip(sums[0])
    chances = shares(sums) if method == "simplemax" else [*sums[:-1], apply("-", 1, apply("+", *sums[:-1]))]
    by_class = list(zip(labels, chances, strict=True))
    return Result(chances=dict(by_class[::-1] if len(tables) == 2 else by_class))


def _as_plain(model: Element, tables: list[Element], scope: Scope, outcome: Outcome) -> Plain:
    # The specification's own logistic example calls itself a regression, and has a table for each class.
    if choice(model, "functionName", ("regression", "classification")) == "regression" and len(tables) == 1:
        method = choice(model, "normalizationMethod", tuple(_REGRESSION_LINKS))
        return Plain([total(_equation(tables[0], scope))], Mean(Link(_REGRESSION_LINKS[method])))
    by_class = {outcome.label(attribute(table, "targetCategory")): _equation(table, scope) for table in tables}
    if len(by_class) < max(len(tables), 2):
        raise InputError("it needs one <RegressionTable> for a regression, or one for each of two or more classes.")
    method = model.get("normalizationMethod", "none")
    if method == "softmax" and not (outcome.is_ordinal and len(tables) > 2):
        return softmax(by_class)
    if method not in PROBABILITY_LINKS or (len(tables) > 2 and not outcome.is_ordinal):
        refuse(
            f'normalizationMethod="{method}" with {len(tables)} {"ordered " * outcome.is_ordinal}classes',
            "Export a logistic, probit or multinomial fit.",
        )
    if len(tables) == 2:
        classes = binary_classes(by_class)
        return Plain([total(by_class[classes[-1]])], Mean(Link(method), classes))
    if len({tuple((each.tag, *sorted(each.items())) for each in table.iterfind(".//*")) for table in tables[:-1]}) > 1:
        refuse("an ordinal model whose classes have different slopes", "Fit proportional odds.")
    equations = list(by_class.values())
    return cumulative(Link(method), list(by_class), [each[0].coefficient for each in equations[:-1]], equations[0][1:])


def _equation(table: Element, scope: Scope) -> Equation:
    equation = [Product(number(table, "intercept", 0.0))]
    levels: dict[str, list[tuple[str, float]]] = {}
    for term in children(table):
        beta = coefficient(term, "coefficient")
        if term.tag == "NumericPredictor":
            value = as_number(scope.value(attribute(term, "name")))
            equation.append(Product(beta, (apply("^", value, number(term, "exponent", 1.0)),)))
        elif term.tag == "CategoricalPredictor":
            levels.setdefault(attribute(term, "name"), []).append((attribute(term, "value"), beta))
        elif term.tag == "PredictorTerm":
            equation.append(Product(beta, tuple(map(scope.evaluate, children(term)))))
        else:
            refuse(f"<{term.tag}> in a <RegressionTable>")
    # By the specification, a missing value matches no level, and so adds nothing.
    return equation + [main_effect(scope, name, listed, ZERO) for name, listed in levels.items()]
