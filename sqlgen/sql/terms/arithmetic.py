"""Expressions in SQL. Every call is shared, so whatever a spec writes twice is computed once."""

import math

from sqlgen.model import Call, Column, Const, Expr, IsIn, IsMissing, call, expanded
from sqlgen.model.functions import COMPARISONS, FUNCTIONS
from sqlgen.sql.terms.readings import Reader, is_alike_as_real
from sqlgen.sql.tree.nodes import Named, Node, Noted, case, compare
from sqlgen.sql.tree.scope import Scope

TINY, HUGE = 1, 2  # as in Scope.extremes
_LARGEST_EXPONENT = 709.782712893384
_AS_LINKS = {"expit": "logit", "normal_cdf": "probit"}
_WORDS = {"+": "sum", "-": "difference", "*": "product", "/": "ratio", "^": "power"}
#: These pass on the size of their arguments.
_KEEP_SIZE = ("negative", "abs", "min", "max", "ifelse", "coalesce", "floor", "ceiling", "round", "*")


def expression(reader: Reader, node: Expr, *, as_shown: bool = False, screened: bool = False) -> Node:
    """`screened` turns NaN and infinity into NULL, for a function that would pass them off as numbers.

    `as_shown` reads a `real` column as the decimal that it shows, for a result that jumps.
    """
    value = _unguarded(reader, node, as_shown, screened)
    return bounded(reader.scope, value) if screened else value


def _unguarded(reader: Reader, node: Expr, as_shown: bool, screened: bool) -> Node:
    """Only the inputs are `screened`. An overflow further on carries through to the guard on the whole."""
    scope, dialect = reader.scope, reader.dialect
    match node:
        case Const(value):
            return dialect.double(value)
        case Column(name):
            number = reader.number(name, as_shown=as_shown, screened=screened)
            scope.unbounded.update(() if screened or reader.is_finite(name) else [number])
            return number
        case IsMissing(name):
            return case([(reader.is_missing(name), dialect.one)], dialect.nought)
        case IsIn():
            return _membership(reader, node)
    # A definition uses its argument many times, so an expanded call is no tree, and is too costly to hash.
    if (key := (id(node), as_shown, screened)) not in reader.written:
        reader.written[key] = node, _call(reader, node, as_shown or _jumps(node), screened)
    return reader.written[key][1]


def bounded(scope: Scope, value: Node) -> Node:
    """`value`, with a guard if it may be NaN or infinite."""
    if value not in scope.unbounded:
        return value
    guarded = scope.share(f"{value.hint if isinstance(value, Named) else 'value'}_finite", scope.finite(value))
    scope.extremes[guarded] = scope.extremes.get(value, 0)
    return guarded


def scaled_factor(reader: Reader, node: Expr, largest_coefficient: float) -> Node:
    """A term's factor. An exp() is NULL a little early, where its product with the coefficient would raise."""
    value = expression(reader, node)
    if not (isinstance(node, Call) and node.function == "exp" and largest_coefficient > 1):
        return value
    limit = reader.dialect.number(_LARGEST_EXPONENT - math.log(largest_coefficient))
    return case([(compare(expression(reader, node.arguments[0], screened=True), "<", limit), value)])


def _hint(scope: Scope, node: Call) -> str:
    """`log_age` for a function of one input, and otherwise the like of `premium_product`."""
    word = _WORDS.get(node.function, node.function if node.function[0].isalpha() else "test")
    parts = [part for argument in node.arguments for part in getattr(argument, "arguments", [argument])]
    match [part for part in parts if not isinstance(part, Const)]:
        case [Column(name)]:
            return f"{word}_{name}"
    return f"{scope.owner}_{word}"


def _jumps(node: Call) -> bool:
    """Whether a `real` could fall on the wrong side of a step. It cannot in `x > 65`, or in `floor(x)`."""
    row = FUNCTIONS[node.function]
    varying = [
        argument
        for argument in node.arguments
        if not (isinstance(argument, Const) and is_alike_as_real(argument.value))
    ]
    return row.steps and (bool(row.definition) or len(varying) > 1 or not all(isinstance(v, Column) for v in varying))


def _call(reader: Reader, node: Call, as_shown: bool, screened: bool) -> Node:
    scope, dialect, function = reader.scope, reader.dialect, node.function
    pattern = dialect.links[_AS_LINKS[function]].replace("{x}", "{a}") if function in _AS_LINKS else ""
    pattern, slots = pattern or dialect.functions.get(function, ""), dict(zip("abc", node.arguments, strict=False))
    keeps_nan, shown = FUNCTIONS[function].keeps_nan, {*slots, "one", "zero"} if as_shown else set()
    # A constant beside a double needs no type of its own.
    untyped = set(slots) if function in (*COMPARISONS, "+", "-", "*", "/", "min", "max", "coalesce") else set()
    match node:
        case Call("year" | "month", (Column(name),)):
            return reader.calendar(function, name)
        case Call("log", (Column(name),)) if reader.fixed.get(name) == 1:  # an offset, at an exposure of 1
            return dialect.zero
        case Call("log", (Const(value),)) if value > 0:
            pattern = "LN({a})"
        case Call("^", (Const(base), _)) if base > 0:
            pattern = dialect.functions["positive_power"]
        case Call("/", (_, Const(divisor))) if divisor:
            pattern, keeps_nan = "{a} / {b}", True
        case Call("ifelse", (Call(test, (left, right)) as condition, yes, no)) if test in COMPARISONS:
            pattern, slots = dialect.functions[test], {"a": left, "b": right, "one": yes, "zero": no}
            untyped, shown = {"b"}, shown | ({"a", "b"} if _jumps(condition) else set())
    if (rewritten := _rewritten(node, has_pattern=bool(pattern))) is not None:
        return _unguarded(reader, rewritten, as_shown, screened)
    untyped -= {"a"} if isinstance(slots.get("b"), Const) else set()
    values = {
        slot: dialect.number(argument.value)
        if isinstance(argument, Const) and slot in untyped
        else _unguarded(reader, argument, slot in shown, screened or not keeps_nan)
        for slot, argument in slots.items()
    }
    values = values if keeps_nan else {slot: bounded(scope, value) for slot, value in values.items()}
    hint = _hint(scope, node)
    sizes = [scope.extremes.get(value, 0) for value in values.values()]
    risk = _risk(node, sizes)
    result = scope.apply(pattern, hint, **values)
    if risk and dialect.overflows.raises:
        a, b = values["a"], dialect.node("-{b}", b=values["b"]) if function == "-" else values["b"]
        a, b = (b, a) if function == "*" and sizes[0] > sizes[1] else (a, b)
        limits = {"huge": dialect.number(1.797e308), "tiny": dialect.number(1e-305)}
        guard = getattr(dialect.overflows, risk) or dialect.overflows.product
        guarded = scope.apply(guard, hint, result=result, a=a, b=b, **limits)
        result = Noted(guarded, "Beyond the range of a double, this would raise an error.")
    result = scope.share(hint, result)
    scope.extremes[result] = _size(function, sizes)
    if (risk and not dialect.overflows.raises) or any(value in scope.unbounded for value in values.values()):
        scope.unbounded.add(result)
    return result


def _rewritten(node: Call, *, has_pattern: bool) -> Expr | None:
    match node:
        case Call("weekday", (days,)):  # 1970 began on a Thursday, and engines count days from different ends
            return call("+", call("%%", call("+", days, 3), 7), 1)
        case Call("^", (base, Const(2.0 | 3.0 as exponent))):  # far quicker than POWER
            return call("*", call("*", base, base) if exponent == 3 else base, base)
        case Call("round", (value, Const(digits))) if digits:  # whole powers of ten are exact
            there, back, power = *(("*", "/") if digits > 0 else ("/", "*")), 10 ** abs(int(digits))
            return call(back, call("round", call(there, value, power), 0), power)
    return None if has_pattern else expanded(node)


def _risk(node: Call, sizes: list[int]) -> str:
    """The operation's name, if ordinary inputs can take it past a double's range, as two exponentials' product can."""
    scales = [abs(argument.value) for argument in node.arguments if isinstance(argument, Const)]
    if node.function in ("+", "-"):
        return "sum" * (min(sizes) == HUGE)
    if node.function == "*" and sum(sizes) >= HUGE and all(scale > 1 for scale in scales):
        return "multiple" if scales else "extreme_product" if all(sizes) else "product"
    if node.function == "/":
        return "quotient" * bool(sizes[1] or (sizes[0] == HUGE and all(scale < 1 for scale in scales)))
    return ""


def _size(function: str, sizes: list[int]) -> int:
    if function in ("exp", "expm1", "^") or (function == "/" and sizes[1]):
        return HUGE
    if function == "min" and not all(sizes):  # a cap
        return TINY * any(sizes)
    if function in ("+", "-"):
        return HUGE if HUGE in sizes else min(sizes)
    return TINY if function in _AS_LINKS else max(sizes) * (function in (*_KEEP_SIZE, "/"))


def _membership(reader: Reader, test: IsIn) -> Node:
    source, one, zero = reader.inputs[test.name], reader.dialect.one, reader.dialect.nought
    key = reader.key(test.name, test.levels)

    def answer(level: object) -> str:
        return "NULL" if level is None else one if level in test.levels else zero

    branches = [(reader.is_level(key, test.levels), one)]
    if others := [level for level in source.levels if level not in test.levels]:
        branches.append((reader.is_level(key, others), zero))
    unseen = answer(source.unseen) if source.levels else zero
    if unseen != (missing := answer(source.missing)):
        branches.append((compare(key, "IS", "NULL"), missing))
    return case(branches, None if unseen == "NULL" else unseen)
