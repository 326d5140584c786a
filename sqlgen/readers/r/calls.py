"""What one of the exporter's calls means: an expression, bands, or the columns of a curve."""

import logging
from collections.abc import Sequence
from itertools import product
from typing import Any, cast

from sqlgen.errors import InputError
from sqlgen.model import Bands, BSpline, Expr, NaturalSpline, call
from sqlgen.model.syntax import Apply, Name, Syntax
from sqlgen.readers.core.assembly import Coded, DesignColumn
from sqlgen.readers.formulas.arithmetic import expression, scaled
from sqlgen.readers.formulas.columns import bspline_columns, interaction, polynomial_columns, power_columns

Json = Any
_MANY_KNOTS = 200


def syntax_of(node: Json) -> Syntax:
    """The exporter's tree, with R's own meaning spelled out where a spec's differs."""
    if isinstance(node, list):
        return Apply("c", tuple(map(syntax_of, node)))
    if node is None:
        raise InputError("NA cannot be used as a value. Compute this term as a column first, and refit.")
    if not isinstance(node, dict):
        return cast(Syntax, node)
    if "name" in node:
        return Name(node["name"])
    function, arguments = node["call"], tuple(map(syntax_of, node["arguments"]))
    settings = node["keywords"] or {}
    if function in ("cut", "poly", "bs", "ns", "rcs", "lsp", "interaction"):
        raise InputError(f"{function}() cannot stand inside an expression. Compute this term as a column, and refit.")
    if function == "scale":
        return scaled(arguments[0], settings["center"], settings["scale"])
    if len(arguments) == 1 and function in ("+", "as.character"):  # the latter only inside as.numeric()
        return arguments[0]
    if len(arguments) == 1 and function in ("-", "!"):
        return Apply("negative" if function == "-" else "not", arguments)
    tree = Apply(function, arguments, {key: syntax_of(value) for key, value in settings.items()})
    if function == "round" and (digits := [*arguments[1:], *tree.keywords.values(), 0.0][0]) in range(1, 16):
        return _rounded(arguments[0], 10.0 ** cast(float, digits))
    return Apply("coalesce", (tree, 0.0)) if function == "%in%" else tree  # NA %in% anything is FALSE


def _rounded(x: Syntax, power: float) -> Syntax:
    """R takes the nearer of the two candidates as doubles, so round(0.15, 1) is 0.1, though 0.15 * 10 is a tie."""
    scaled_up = Apply("*", (x, power))
    down, up = (Apply("/", (Apply(whole, (scaled_up,)), power)) for whole in ("floor", "ceiling"))
    below, above = Apply("-", (x, down)), Apply("-", (up, x))
    is_even = Apply("==", (Apply("%%", (Apply("floor", (scaled_up,)), 2.0)), 0.0))
    goes_down = Apply("ifelse", (Apply("==", (below, above)), is_even, Apply("<", (below, above))))
    return Apply("ifelse", (goes_down, down, up))


def as_list(value: Json) -> list[Any]:
    return value if isinstance(value, list) else [value]


def without_wrappers(node: Json, labels: Sequence[str | None]) -> tuple[Json, list[list[str | None]], bool]:
    """What a factor is made from, its values for each level, and whether factor() turns other values into NA."""
    values, is_restricted = [[label] for label in labels], False
    while node.get("call") in ("factor", "addNA", "I"):
        settings = node["keywords"] or {}
        is_restricted |= "levels" in settings
        if "labels" in settings:
            renamed: dict[str | None, list[str | None]] = {}
            for value, label in zip(as_list(settings["levels"]), as_list(settings["labels"]), strict=True):
                renamed.setdefault(label, []).append(value)
            values = [[value for label in level for value in renamed.get(label, [None])] for level in values]
        node = node["arguments"][0]
    return node, values, is_restricted


def bands_of(node: Json) -> tuple[Bands, list[str]]:
    """cut()'s bands, and the label of each."""
    settings = node["keywords"]
    argument, edges = expression(syntax_of(node["arguments"][0])), tuple(sorted(settings["breaks"]))
    include_end = bool(settings.get("include.lowest"))
    bands = Bands(argument, edges, "right" if settings.get("right", True) else "left", include_end)
    return bands, as_list(settings["labels"] or [str(band + 1) for band in range(bands.size)])


def _polynomial_columns(arguments: Sequence[Expr], settings: Json) -> list[DesignColumn]:
    """With several arguments, poly() has every product whose degrees sum to `degree` or less."""
    degree = int(settings.get("degree", 1))
    powers: list[list[DesignColumn]] = []
    for position, argument in enumerate(arguments):
        if settings.get("raw"):
            powers.append(power_columns(argument, degree))
        else:
            state = (settings["coefs"]["arguments"][position] if len(arguments) > 1 else settings["coefs"])["keywords"]
            powers.append(polynomial_columns(argument, as_list(state["alpha"]), state["norm2"]))
    columns = interaction([[[], *own] for own in powers])
    totals = map(sum, product(range(degree + 1), repeat=len(arguments)))
    return [column for column, total in zip(columns, totals, strict=True) if 0 < total <= degree]


def numeric_columns(variable: Json) -> list[DesignColumn]:
    node = variable["call"]
    function, settings = node.get("call"), node.get("keywords") or {}
    if basis := variable.get("basis"):
        if len(basis["knots"]) > _MANY_KNOTS:
            note = '%s has a knot at each of %s values, so its SQL is long. Fitted with bs = "cr", it would have few.'
            logging.getLogger("sqlgen").info(note, variable["name"], f"{len(basis['knots']):,}")
        return _curve_columns(expression(syntax_of(node)), basis, variable["heights"])
    if function == "cut":  # labels=FALSE numbers the bands
        bands, _ = bands_of(node)
        return [[Coded(bands, {band: band + 1 for band in range(bands.size)})]]
    if function not in ("poly", "bs", "ns", "rcs", "lsp"):
        return [[expression(syntax_of(node))]]
    arguments = [expression(syntax_of(argument)) for argument in node["arguments"]]
    if function == "poly":
        return _polynomial_columns(arguments, settings)
    if function == "lsp":
        hinges = ([call("max", call("-", arguments[0], knot), 0)] for knot in as_list(settings["parms"]))
        return [arguments, *hinges]
    if function == "rcs":
        return _curve_columns(arguments[0], {"knots": sorted(set(settings["parms"]))}, variable["heights"])
    knots = [*settings["Boundary.knots"], *as_list([] if settings.get("knots") is None else settings["knots"])]
    if (min(knots), max(knots)) != tuple(sorted(settings["Boundary.knots"])):
        raise InputError("a knot lies outside Boundary.knots. Move it inside, and refit.")
    if function == "bs":
        degree = int(settings.get("degree", 3))
        return bspline_columns(arguments[0], knots, degree, "extend", bool(settings.get("intercept")))
    return _curve_columns(arguments[0], {"knots": sorted(set(knots))}, variable["heights"])


def _curve_columns(argument: Expr, state: Json, heights: Json) -> list[DesignColumn]:
    """A B-spline's columns if `state` has a degree, and otherwise a natural spline's."""
    knots = tuple(state["knots"])
    is_natural = "degree" not in state
    basis = (
        NaturalSpline(argument, knots)
        if is_natural
        else BSpline(argument, knots, int(state["degree"]), state["outside"])
    )
    return [[Coded(basis, dict(enumerate(column)))] for column in heights]
