"""What a term string means: syntax trees become factors."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import reduce
from typing import Any, Literal, NoReturn

from sqlgen.errors import InputError, did_you_mean
from sqlgen.model.expressions import Column, Const, Expr, IsIn, IsMissing, call
from sqlgen.model.factors import (
    Bands,
    BSpline,
    Categorical,
    Factor,
    NaturalSpline,
    Polynomial,
    input_names,
    number_text,
    walk,
)
from sqlgen.model.functions import FUNCTIONS, SPELLINGS
from sqlgen.model.levels import days_of, level_text
from sqlgen.model.notation import result_name
from sqlgen.model.syntax import MAX_DEPTH, ODD_NAME_REMEDY, Apply, Name, Syntax, parse_syntax

_UNCHANGED = ("I", "offset", "as.numeric", "as.double", "identity")
_IS_MISSING = ("is_missing", "is.na", "isnan", "isna", "isnull")
_CATEGORICAL = ("factor", "as.factor", "ordered", "as.ordered", "as.character", "relevel", "C")
# No formula subtracts outside I(), so hours-per-week is a name. x-1 and x - z are arithmetic.
_BARE_NAME = re.compile(r"(?!.*%(?:in|/)?%)[\w.$#%?@](?:[\w.$#%?@ ]|(?<=\w)-(?=[^\W\d]))*")
MAX_OPERATIONS = 10_000


def parse_term(
    text: str, names: Collection[str] = (), read: Callable[[Syntax], Factor] | None = None
) -> tuple[Factor, ...]:
    """The factors of a term. A bare name is a `Column`; the caller knows whether it has levels.

    `names` are known input names, which need no backticks however odd they are. Nor does a name like
    `my col`, `1st` or `marital-status`. `read` gives each factor's meaning, in place of `factor_of`.
    """
    if text in names:
        return (Column(text),)
    pieces = [piece.strip() for piece in text.split(":")]
    if all(piece in names or _BARE_NAME.fullmatch(piece) for piece in pieces):
        return tuple(map(Column, pieces))
    tree = parse_syntax(text)
    trees: list[Syntax] = []
    while isinstance(tree, Apply) and tree.function == ":":
        tree, last = tree.arguments
        trees.insert(0, last)
    factors = tuple(map(read or factor_of, [tree, *trees]))
    if not all(map(input_names, factors)):
        raise InputError(f"{text!r} has a factor that reads no input. Put a constant in the coefficient.")
    return factors


def parse_factor(text: str) -> Factor:
    return factor_of(parse_syntax(text))


def parse_expression(text: str, names: Collection[str] = ()) -> Expr:
    return Column(text) if text in names else expression_of(parse_syntax(text))


def as_fitted(tree: Syntax) -> Syntax:
    """A formula from R or Python, whose `round` is not a spreadsheet's."""
    if not isinstance(tree, Apply):
        return tree
    function = "round_even" if tree.function == "round" else tree.function
    return replace(tree, function=function, arguments=tuple(map(as_fitted, tree.arguments)))


def factor_of(tree: Syntax) -> Factor:
    if isinstance(tree, Apply) and tree.function in _CATEGORICAL:
        return _categorical(tree)
    if isinstance(tree, Apply) and tree.function in _EXPANSIONS:
        return _EXPANSIONS[tree.function](tree)
    return expression_of(tree)


def expression_of(tree: Syntax) -> Expr:
    if isinstance(tree, Name):
        return Column(tree.text)
    if isinstance(tree, str):
        raise InputError(f"the text {tree!r} is not a number. A column name goes in `backticks`.")
    if not isinstance(tree, Apply):
        return Const(tree)
    return _reference(tree) or _special_form(tree) or _function_call(tree)


def _reference(tree: Apply) -> Expr | None:
    """Spellings that name something: an odd column, a model's other output, a day."""
    match tree.function, tree.arguments:
        case "Q", (str(name),):
            return Column(name)
        case "linear_predictor" | "predicted_class", (Name(model),):
            return Column(result_name(tree.function, model))
        case "probability", (Name(model), str() | float() | bool() as label):
            spelled = number_text(label) if isinstance(label, float) else level_text(label)
            return Column(result_name(tree.function, model, spelled))
        case "date" | "as.Date", (str(text),):
            if (days := days_of(text)) is None or tree.keywords.get("format", "%Y-%m-%d") != "%Y-%m-%d":
                raise InputError(f'{text!r} is not a date of year, month and day. Write it as "2024-12-31".')
            return Const(days, is_date=True)
        case "linear_predictor" | "predicted_class" | "probability", _:
            raise InputError(
                f'{tree.function}() takes a model\'s name, as in linear_predictor(m) or probability(m, "a").'
            )
    return None


def _special_form(tree: Apply) -> Expr | None:
    """Spellings that are not rows of FUNCTIONS."""
    match tree.function, tree.arguments, list(tree.keywords):
        case function, (value,), [] if function in _UNCHANGED:
            return expression_of(value)
        case function, (value,), [] if function in _IS_MISSING:
            return IsMissing(_input_name(value, tree))
        case "%in%" | "isin", (value, Apply("c", options)), []:
            return _membership(value, options, tree)
        case "%in%" | "isin", (value, only), []:
            return _membership(value, (only,), tree)
        case ("==" | "!=", (value, str(level)), _) | ("==" | "!=", (str(level), value), _):
            test = _membership(value, (level,), tree)
            return test if tree.function == "==" else call("not", test)
        case ("log", (value, _), []) | ("log", (value,), ["base"]):
            base = tree.keywords.get("base", tree.arguments[-1])
            return call("/", call("log", expression_of(value)), call("log", expression_of(base)))
        case "square", (value,), []:
            return call("^", expression_of(value), 2)
        case "clip", (value, low, high), []:
            return _clipped(value, low, high)
        case "scale" | "center" | "standardize", _, _:
            return _scaled(tree)
        case function, _, [keyword, *_] if function in (*_UNCHANGED, *_IS_MISSING, "isin", "square", "clip"):
            raise InputError(f"{function}() takes no `{keyword}` here. Write the term without it.")
    return None


def _function_call(tree: Apply) -> Expr:
    name = SPELLINGS.get(tree.function.lower())
    if tree.function in (*_CATEGORICAL, *_EXPANSIONS, ":", "c"):
        raise InputError(f"`{tree.function}` has several values, so it cannot stand inside an expression.")
    if tree.function.lower() in ("if", "iif"):
        raise InputError(f"{tree.function}() is spelt ifelse(test, a, b).")
    if name is None:
        known = [spelling for spelling in SPELLINGS if spelling[0].isalpha()]
        raise InputError(
            f"unknown function {tree.function!r}.{did_you_mean(tree.function, [*known, *_EXPANSIONS])} "
            f"Compute it as a column first. {ODD_NAME_REMEDY}"
        )
    if FUNCTIONS[name].takes_digits:
        return _rounded(name, tree)
    arguments = [expression_of(argument) for argument in tree.arguments]
    match name, tree.arguments:
        case "min" | "max", (*_, float(thousands), float(rest)) if thousands in range(1, 1000) and rest in range(1000):
            if len(arguments) > 2:
                raise InputError(f"{name}() has two numbers in a row. Write a number with no comma, as in 1500.")
    if name in ("min", "max", "coalesce") and 2 < len(arguments) <= MAX_DEPTH // 4 and not tree.keywords:
        return reduce(lambda left, right: call(name, left, right), arguments)
    if tree.keywords or len(arguments) != FUNCTIONS[name].arity:
        hint = " A test is written with ==." if tree.keywords else ""
        raise InputError(f"{tree.function}() takes {FUNCTIONS[name].arity} unnamed argument(s) here.{hint}")
    return call(name, *arguments)


def _rounded(name: str, tree: Apply) -> Expr:
    named = [value for key, value in tree.keywords.items() if key in ("digits", "decimals")]
    given = [*tree.arguments[1:], *named] or [0.0]
    if not tree.arguments or len(given) > 1 or len(named) < len(tree.keywords) or given[0] not in range(-15, 16):
        raise InputError(f"{tree.function}() takes a value and its digits, a whole number from -15 to 15.")
    return call(name, expression_of(tree.arguments[0]), expression_of(given[0]))


def _input_name(tree: Syntax, parent: Apply) -> str:
    inner = factor_of(tree)
    if not isinstance(inner, Column | Categorical):
        raise InputError(f"`{parent.function}` takes the name of an input. Compute anything else as a column first.")
    return inner.name


def _membership(value: Syntax, options: tuple[Syntax, ...], parent: Apply) -> Expr:
    levels = tuple(option for option in options if isinstance(option, str))
    if levels and len(levels) == len(options):
        return IsIn(_input_name(value, parent), levels)
    if not 1 <= len(options) <= MAX_DEPTH // 2:
        raise InputError(f"%in% takes 1 to {MAX_DEPTH // 2} numbers. For more, give each level a coefficient.")
    tested = expression_of(value)
    if len(options) * sum(1 for _ in walk(tested)) > MAX_OPERATIONS:  # each option repeats it, so nesting multiplies
        raise InputError(f"%in% written out passes the limit of {MAX_OPERATIONS:,} operations. Test a column instead.")
    tests = [call("==", tested, expression_of(option)) for option in dict.fromkeys(map(_number, options))]
    return reduce(lambda left, right: call("+", left, right), tests)


def _number(tree: Syntax) -> float:
    if not isinstance(tree, float):
        raise InputError("%in% takes a list of numbers or a list of quoted levels.")
    return tree


def _clipped(value: Syntax, low: Syntax, high: Syntax) -> Expr:
    result = expression_of(value)
    for function, bound in (("max", low), ("min", high)):
        if bound not in (Name("None"), float("inf"), -float("inf")):
            result = call(function, result, expression_of(bound))
    return result


def _categorical(tree: Apply) -> Categorical:
    if not tree.arguments or "labels" in tree.keywords:
        raise InputError(f"{tree.function}() takes an input and no `labels`. Use the column's own values as levels.")
    return Categorical(_input_name(tree.arguments[0], tree))


def _refuse_without_state(tree: Apply, spelling: str) -> NoReturn:
    raise InputError(
        f"{tree.function}() depends on the training data, and that fitted state is not here. Import the fit itself "
        f"(`sqlgen import fit.rds`, or sqlgen.load(result) in Python), or write {spelling}."
    )


def _settings(tree: Apply, spelling: str, kinds: dict[str, type], **defaults: object) -> dict[str, Any]:
    """The literal arguments after the first, by name. They must be all of `kinds`, and nothing else."""
    given = dict(zip(kinds, tree.arguments[1:], strict=False)) | tree.keywords
    settings: dict[str, Any] = dict(defaults)
    for key, value in given.items():
        if isinstance(value, Apply) and value.function == "c":
            days = (_reference(item) if isinstance(item, Apply) else item for item in value.arguments)
            numbers = tuple(item.value if isinstance(item, Const) else item for item in days)
            settings[key] = numbers if all(isinstance(item, float) for item in numbers) else None
        else:
            settings[key] = {Name("T"): True, Name("F"): False}.get(value) if isinstance(value, Name) else value
    complete = settings.keys() == kinds.keys() and 1 <= len(tree.arguments) <= len(kinds) + 1
    if not complete or not all(isinstance(settings[key], kind) for key, kind in kinds.items()):
        _refuse_without_state(tree, spelling)
    return settings


def _scaled(tree: Apply) -> Expr:
    spelling = "scale(x, center=3.2, scale=0.98)"
    if tree.function != "scale":
        _refuse_without_state(tree, spelling)
    state = _settings(tree, spelling, {"center": float, "scale": float})
    return call("/", call("-", expression_of(tree.arguments[0]), state["center"]), state["scale"])


def _bands(tree: Apply) -> Bands:
    """R's cut(), which closes bands on the right unless told otherwise."""
    keywords = {key.replace(".", "_"): value for key, value in tree.keywords.items() if key != "dig.lab"}
    state = _settings(
        Apply(tree.function, tree.arguments, keywords),
        "cut(x, [0, 18, 65, inf], right=false)",
        {"breaks": tuple, "right": bool, "include_lowest": bool, "special": tuple, "missing": bool},
        right=True,
        include_lowest=False,
        special=(),
        missing=False,
    )
    argument = expression_of(tree.arguments[0])
    closed: Literal["left", "right"] = "right" if state["right"] else "left"
    return Bands(argument, state["breaks"], closed, state["include_lowest"], state["special"], state["missing"])


def _bspline(tree: Apply) -> BSpline:
    spelling = 'bspline(x, knots=[0, 20, 50, 100], degree=3, outside="extend")'
    state = _settings(tree, spelling, {"knots": tuple, "degree": float, "outside": str}, degree=3.0, outside="extend")
    if not state["degree"].is_integer():
        raise InputError(f"degree={state['degree']} must be a whole number.")
    return BSpline(expression_of(tree.arguments[0]), state["knots"], int(state["degree"]), state["outside"])


def _natural_spline(tree: Apply) -> NaturalSpline:
    state = _settings(tree, "natural_spline(x, knots=[0, 20, 50, 100])", {"knots": tuple})
    return NaturalSpline(expression_of(tree.arguments[0]), state["knots"])


def _polynomial(tree: Apply) -> Polynomial:
    state = _settings(tree, "poly(x, alpha=[...], norm2=[...]), or x and x^2", {"alpha": tuple, "norm2": tuple})
    return Polynomial(expression_of(tree.arguments[0]), state["alpha"], state["norm2"])


def _foreign_spline(tree: Apply) -> NoReturn:
    _refuse_without_state(tree, "bspline(x, knots=[...]) or natural_spline(x, knots=[...])")


_EXPANSIONS: dict[str, Callable[[Apply], Factor]] = {
    "cut": _bands,
    "bspline": _bspline,
    "natural_spline": _natural_spline,
    "poly": _polynomial,
    **dict.fromkeys(("bs", "ns", "cr", "cc", "rcs", "s", "te"), _foreign_spline),
}
