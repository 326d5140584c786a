"""A formula's arithmetic as an expression."""

from dataclasses import replace
from decimal import Decimal
from functools import reduce

from sqlgen.errors import InputError
from sqlgen.model import Call, Const, Expr, walk
from sqlgen.model.functions import COMPARISONS
from sqlgen.model.parsing import as_fitted, expression_of
from sqlgen.model.syntax import MAX_DEPTH, Apply, Syntax

_TESTS = (*COMPARISONS, "&", "|", "not", "%in%", "isin", "is.na", "between")
#: Their results are whole numbers already.
_WHOLE = (*_TESTS, "year", "month", "weekday")


def expression(tree: Syntax) -> Expr:
    result = expression_of(as_fitted(_simplified(tree)))
    require_exact_steps(result)
    return result


def require_exact_steps(value: Expr) -> None:
    """R and numpy find that 0.1 goes 9 times into 1, since the double is a little more. SQL divides, and finds 10."""
    for node in walk(value):
        match node:
            case Call("%/%" | "%%", (_, Const(step))) if float(f"{step:.6g}") == step != Decimal(repr(step)):
                raise InputError(
                    f"whole division by {step}, or its remainder, differs in SQL at the multiples of {step}. "
                    f"Write it with floor(x / {step}), and refit."
                )


def _simplified(tree: Syntax) -> Syntax:
    if not isinstance(tree, Apply):
        return tree
    arguments = tuple(map(_simplified, tree.arguments))
    if tree.function == "as.integer" and isinstance(arguments[0], Apply) and arguments[0].function in _WHOLE:
        return arguments[0]
    if tree.function in ("findInterval", "digitize") and not tree.keywords:
        return _edges_reached(tree.function, arguments)
    return replace(tree, arguments=arguments)


def _edges_reached(function: str, arguments: tuple[Syntax, ...]) -> Syntax:
    match arguments:
        case value, float(edge):
            return Apply(">=", (value, edge))
        case value, Apply("c", edges) if 0 < len(edges) <= MAX_DEPTH // 4:
            return reduce(lambda left, right: Apply("+", (left, right)), [Apply(">=", (value, e)) for e in edges])
    raise InputError(f"{function}() takes a value and 1 to {MAX_DEPTH // 4} edges here. Refit with cut().")


def scaled(value: Syntax, center: float | None, scale: float | None) -> Syntax:
    centred = Apply("-" if center > 0 else "+", (value, abs(center))) if center else value
    return Apply("/", (centred, scale)) if scale else centred
