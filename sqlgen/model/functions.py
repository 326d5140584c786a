"""The functions that a term or formula may use, one row each.

`numpy` is the plain definition. It is handed the numpy module, so that writing SQL never imports it, and the
scorer turns whatever is not finite into NULL. A row is primitive, or has a `definition` in the spec's own syntax,
which any other back end may write out. The SQL for a primitive is under `[functions]` in the dialect files.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from sqlgen.model.normal_quantile import NORMAL_QUANTILE

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


class Function(NamedTuple):
    arity: int
    numpy: Callable[..., Any]
    aliases: tuple[str, ...] = ()
    #: A NaN or infinite argument cannot come out as an ordinary number, so SQL need not screen the inputs.
    keeps_nan: bool = False
    #: Any NULL argument makes the result NULL.
    strict: bool = True
    definition: str = ""  # in a, b and c
    #: The result jumps, so a `real` column is read as the decimal that it shows, and rounding error can decide it.
    steps: bool = False
    #: Every engine gives the same bits for the same arguments.
    exact: bool = False
    #: The second argument is a constant number of decimal places. The definition is for none.
    takes_digits: bool = False
    #: The argument is an input of type date.
    takes_date: bool = False
    #: In R and in Python, for training code. Without it a primitive is called by its name, as log(a) and np.log(a).
    #: The helpers are in templates/trainers. An unknown argument gives an unknown result, as it does in scoring.
    code: tuple[str, str] | None = None


def _test(sign: str, compare: Callable[..., Any]) -> Function:
    """A comparison as 1 or 0."""
    code = (f"(1 * ({{a}} {sign} {{b}}))", f"compare({{a}}, {sign!r}, {{b}})")
    return Function(2, lambda np, a, b: compare(a, b) * 1.0, steps=True, code=code)


def _special(name: str) -> Callable[..., Any]:
    """A function of scipy.special, which is slow to import."""
    return lambda np, a: getattr(import_module("scipy.special"), name)(a)


def _rounding(whole: Callable[..., Any], definition: str, *aliases: str) -> Function:
    def rounded(np: Any, a: Any, digits: Any) -> Any:
        up, down = np.rint(10.0 ** np.maximum(digits, 0)), np.rint(10.0 ** np.maximum(-digits, 0))
        return whole(np, a * up / down) / up * down + 0.0

    return Function(2, rounded, aliases=aliases, definition=definition, steps=True, takes_digits=True)


def _half_away(np: Any, a: Any) -> Any:
    """Within 1e-12 of a tie is a tie. The cap keeps that allowance from swallowing whole units of a huge number."""
    return np.sign(a) * np.floor(np.abs(a) + 0.5 + np.minimum(np.abs(a) * 1e-12, 0.01))


def _calendar(part: Callable[..., Any], r: str, python: str) -> Function:
    def of_days(np: Any, days: Any) -> Any:
        whole = np.floor(np.nan_to_num(days)).astype(np.int64)
        return part(whole, whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)) * 1.0

    code = (f'as.numeric(format(.Date({{a}}), "{r}"))', f'np.asarray(pd.to_datetime({{a}}, unit="D").{python}, float)')
    return Function(1, of_days, exact=True, takes_date=True, code=code)


FUNCTIONS = {
    "+": Function(2, lambda np, a, b: a + b, keeps_nan=True, exact=True, code=("({a} + {b})",) * 2),
    "-": Function(2, lambda np, a, b: a - b, keeps_nan=True, exact=True, code=("({a} - {b})",) * 2),
    "*": Function(2, lambda np, a, b: a * b, keeps_nan=True, exact=True, code=("({a} * {b})",) * 2),
    "/": Function(2, lambda np, a, b: np.divide(a, b), exact=True, code=("({a} / {b})",) * 2),
    "negative": Function(1, lambda np, a: -a, keeps_nan=True, exact=True, code=("(-{a})",) * 2),
    "^": Function(
        2, lambda np, a, b: np.power(a, b), aliases=("power", "pow"), code=("({a}^{b})", "np.power({a}, {b})")
    ),
    "<": _test("<", lambda a, b: a < b),
    "<=": _test("<=", lambda a, b: a <= b),
    ">": _test(">", lambda a, b: a > b),
    ">=": _test(">=", lambda a, b: a >= b),
    "==": _test("==", lambda a, b: a == b),
    "!=": _test("!=", lambda a, b: a != b),
    # Three-valued, as in R and SQL: NULL and false is false.
    "&": Function(
        2,
        lambda np, a, b: np.where((a == 0) | (b == 0), 0.0, np.abs(np.sign(a) * np.sign(b))),
        aliases=("logical_and",),
        steps=True,
        strict=False,
        code=("(1 * ({a} & {b}))", "both({a}, {b})"),
    ),
    "|": Function(
        2,
        lambda np, a, b: np.where((np.abs(a) > 0) | (np.abs(b) > 0), 1.0, np.abs(a + b)),
        aliases=("logical_or",),
        steps=True,
        strict=False,
        code=("(1 * ({a} | {b}))", "(1 - both(1 - truth({a}), 1 - truth({b})))"),
    ),
    "not": Function(
        1, lambda np, a: (a == 0) * 1.0, aliases=("logical_not",), steps=True, code=("(1 * !{a})", "(1 - truth({a}))")
    ),
    "log": Function(1, lambda np, a: np.log(a), aliases=("ln",), keeps_nan=True),
    "log2": Function(1, lambda np, a: np.log2(a), keeps_nan=True),
    "log10": Function(1, lambda np, a: np.log10(a), keeps_nan=True),
    "log1p": Function(1, lambda np, a: np.log1p(a), keeps_nan=True),
    "exp": Function(1, lambda np, a: np.exp(a)),
    "sqrt": Function(1, lambda np, a: np.sqrt(a), keeps_nan=True, exact=True),
    "abs": Function(1, lambda np, a: np.abs(a), aliases=("absolute", "fabs"), keeps_nan=True, exact=True),
    "floor": Function(1, lambda np, a: np.floor(a), keeps_nan=True, steps=True),
    "ceiling": Function(
        1,
        lambda np, a: np.ceil(a),
        aliases=("ceil",),
        keeps_nan=True,
        steps=True,
        code=("ceiling({a})", "np.ceil({a})"),
    ),
    "sin": Function(1, lambda np, a: np.sin(a)),
    "cos": Function(1, lambda np, a: np.cos(a)),
    "min": Function(
        2,
        lambda np, a, b: np.minimum(a, b),
        aliases=("pmin", "minimum", "least"),
        exact=True,
        code=("pmin({a}, {b})", "np.minimum({a}, {b})"),
    ),
    "max": Function(
        2,
        lambda np, a, b: np.maximum(a, b),
        aliases=("pmax", "maximum", "greatest"),
        exact=True,
        code=("pmax({a}, {b})", "np.maximum({a}, {b})"),
    ),
    "ifelse": Function(
        3,
        lambda np, a, b, c: np.where(np.isnan(a), np.nan, np.where(a != 0, b, c)),
        aliases=("where", "if_else"),
        exact=True,
        strict=False,
        code=("ifelse({a} != 0, {b}, {c})", "ifelse({a}, {b}, {c})"),
    ),
    "coalesce": Function(
        2,
        lambda np, a, b: np.where(np.isnan(a), b, a),
        strict=False,
        exact=True,
        code=("ifelse(is.finite({a}), {a}, {b})", "np.where(np.isfinite({a}), {a}, {b})"),
    ),
    "atan": Function(1, lambda np, a: np.arctan(a), aliases=("arctan",), code=("atan({a})", "np.arctan({a})")),
    "normal_cdf": Function(
        1, _special("ndtr"), aliases=("pnorm", "ndtr"), code=("pnorm({a})", "scipy.special.ndtr({a})")
    ),
    "normal_quantile": Function(
        1,
        _special("ndtri"),
        aliases=("qnorm", "ndtri"),
        definition=NORMAL_QUANTILE,
        code=("qnorm({a})", "scipy.special.ndtri({a})"),
    ),
    "year": _calendar(lambda days, months: 1970 + months // 12, "%Y", "year"),
    "month": _calendar(lambda days, months: 1 + months % 12, "%m", "month"),
    # 1 is Monday, and 1970 began on a Thursday.
    "weekday": _calendar(lambda days, months: 1 + (days + 3) % 7, "%u", "day_of_week + 1"),
    "round": _rounding(_half_away, "sign(a) * floor(abs(a) + 0.5 + min(abs(a) * 1e-12, 0.01))"),
    "round_even": _rounding(
        lambda np, a: np.rint(a), "floor(a) + (a - floor(a) > 0.5 | (a - floor(a) == 0.5 & floor(a) %% 2 == 1))", "rint"
    ),
    "trunc": Function(
        1, lambda np, a: np.trunc(a), aliases=("as.integer",), definition="sign(a) * floor(abs(a))", steps=True
    ),
    "sign": Function(1, lambda np, a: np.sign(a), definition="(a > 0) - (a < 0)", steps=True),
    "%/%": Function(
        2, lambda np, a, b: np.floor(a / b), aliases=("floor_divide",), definition="floor(a / b)", steps=True
    ),
    "%%": Function(
        2,
        lambda np, a, b: a - b * np.floor(a / b),
        aliases=("mod", "remainder"),
        definition="a - b * floor(a / b)",
        steps=True,
    ),
    "between": Function(
        3, lambda np, a, b, c: ((a >= b) & (a <= c)) * 1.0, definition="(a >= b) * (a <= c)", steps=True
    ),
    "logit": Function(1, lambda np, a: np.log(a / (1 - a)), aliases=("qlogis",), definition="log(a / (1 - a))"),
    "expit": Function(
        1,
        lambda np, a: 1 / (1 + np.exp(-a)),
        aliases=("plogis", "logistic", "sigmoid", "inv_logit"),
        definition="1 / (1 + exp(min(-a, 709)))",
    ),
    # Near 0, exp(a) - 1 cancels, and the series takes over.
    "expm1": Function(
        1,
        lambda np, a: np.expm1(a),
        definition="ifelse(abs(a) < 0.002, a * (1 + a / 2 * (1 + a / 3 * (1 + a / 4 * (1 + a / 5)))), exp(a) - 1)",
    ),
    "tan": Function(1, lambda np, a: np.tan(a), definition="sin(a) / cos(a)"),
    "tanh": Function(
        1, lambda np, a: np.tanh(a), definition="-sign(a) * expm1(-2 * abs(a)) / (2 + expm1(-2 * abs(a)))"
    ),
    "asinh": Function(
        1,
        lambda np, a: np.arcsinh(a),
        aliases=("arcsinh",),
        definition="sign(a) * log1p(abs(a) + a^2 / (1 + sqrt(a^2 + 1)))",
    ),
}
SPELLINGS = {spelling: name for name, row in FUNCTIONS.items() for spelling in (name, *row.aliases)}
