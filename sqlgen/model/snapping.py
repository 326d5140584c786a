"""A tariff's amounts are decimals, such as 400 or 460, that doubles miss by a hair. A band's edge must not tell."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlgen.model.expressions import Call, Const, Expr, call
from sqlgen.model.factors import Bands, Factor, input_names
from sqlgen.model.functions import COMPARISONS, FUNCTIONS
from sqlgen.model.levels import Level
from sqlgen.model.rewriting import substituted
from sqlgen.model.values import Choice, Formula, Value

_DIGITS = 9
_WHOLE = ("floor", "ceiling", "trunc")
_TESTS = (*COMPARISONS, "between")


def is_rounded(expression: Expr) -> bool:
    return isinstance(expression, Call) and FUNCTIONS[expression.function].steps


def snapped(value: Value, amounts: Collection[str]) -> Value:
    """Whatever a band, test or floor reads of these `amounts` is first rounded, to nine digits of the edge."""

    def rounded(argument: Expr, edges: Sequence[float]) -> Expr:
        argument = substituted(argument, snap)
        if is_rounded(argument) or not any(name in amounts for name in input_names(argument)):
            return argument
        size = max((abs(edge) for edge in edges if edge and math.isfinite(edge)), default=100)
        return call("round", argument, min(15, max(0, _DIGITS - 1 - math.floor(math.log10(size)))))

    def snap(node: Factor) -> Factor | None:
        if isinstance(node, Bands):
            return replace(node, argument=rounded(node.argument, (*node.edges, *node.specials)))
        if isinstance(node, Call) and node.function in (*_WHOLE, *_TESTS):
            edges = [argument.value for argument in node.arguments if isinstance(argument, Const)]
            return call(node.function, *(rounded(argument, edges) for argument in node.arguments))
        return None

    if isinstance(value, Formula) and amounts:
        return replace(value, expression=substituted(value.expression, snap))
    if isinstance(value, Choice) and amounts:
        cases = {key: case if isinstance(case, Level) else substituted(case, snap) for key, case in value.cases.items()}
        return replace(value, by=substituted(value.by, snap), cases=cases)
    return value
