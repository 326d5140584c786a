"""Term strings, against values worked by hand or with the math module."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sqlgen
from sqlgen.model import parse_factor, parse_term, text_of
from tests.strategies import quick

ROW = {"x": [4.0], "z": [-2.0], "a b": [3.0], "Sepal.Length": [5.0], "1st": [7.0], "g": ["a"], "gap": [None]}
ROW |= {"hours-per-week": [40.0]}


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        *[(spelling, 16) for spelling in ("x^2", "I(x^2)", "I(x ** 2)", "np.square(x)", "np.power(x, 2)")],
        *[(spelling, math.log(4)) for spelling in ("log(x)", "np.log(x)", "ln(x)", "LOG(x)", "base::log(x)")],
        *[(spelling, 3) for spelling in ("a b", "`a b`", 'Q("a b")', "pmin(x, 3)", "np.clip(x, None, 3)")],
        *[(spelling, 2) for spelling in ("log2(x)", "log(x, 2)", "log(x, base = 2)", "sqrt(x)", "abs(z)")],
        ("-x^2", -16),
        ("2^-z", 4),
        ("x^z^2", 256),
        ("x - z - 1", 5),
        ("x / z / 2", -1),
        ("x − 1", 3),
        ("log1p(x)", math.log(5)),
        ("log10(x)", math.log10(4)),
        ("exp(z)", math.exp(-2)),
        ("floor(x / 3) + ceiling(z / 3)", 1),
        ("sin(x) + cos(z)", math.sin(4) + math.cos(-2)),
        ("pmax(x - 1, 0, z)", 3),
        ("scale(x, center=1, scale=2)", 1.5),
        ("(x > 4) + 2 * (x >= 4) + 4 * (x < 4) + 8 * (x <= 4) + 16 * (x == 4) + 32 * (x != 4)", 26),
        ("x > 1 & z > 1", 0),
        ("x > 1 | z > 1", 1),
        ("!x > 5", 1),
        ("x %in% c(3, 4)", 1),
        ('(g == "a") + 2 * (g != "a") + 4 * (g %in% c("b", "c"))', 1),
        ("ifelse(is.na(gap), x, gap)", 4),
        ("coalesce(gap, z)", -2),
        ("gap > 0 & z > 0", 0),
        ("x:z", -8),
        ("1st:a b", 21),
        ("Sepal.Length", 5),
        ("hours-per-week:z", -80),
        ("x-1", 3),
        ("I(x-z)", 6),
        *[(term, math.nan) for term in ("log(z)", "log(x - 4)", "sqrt(z)", "z^0.5", "1 / (x - 4)", "exp(x^6)")],
        *[(term, math.nan) for term in ("gap^0", "gap > 0", "pmin(gap, 1)", "pmin(log(z), 1)", "1 / (1 / (x - 4))")],
    ],
)
def test_value(term, expected):
    model = sqlgen.load({"link": "identity", "coefficients": {term: 1}})
    assert sqlgen.score(model, ROW)["prediction"][0] == pytest.approx(expected, rel=1e-15, nan_ok=True)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("lgo(x)", "Did you mean 'log'"),
        ("log(x", "ends too early"),
        ("x < z < 1", "unexpected '<'"),
        ("pmin(x, 1, na.rm=TRUE)", "unnamed"),
        ("__import__('os').system('true')", "cannot read"),
        ("np.isin(x, [1, 2], invert=True)", "takes no `invert`"),
        ('day > date("20240101")', "not a date"),
        ('day > as.Date("2024-02-01", format="%Y-%d-%m")', "not a date"),
        ("log(2)", "reads no input"),
        ("(" * 500 + "x" + ")" * 500, "limit"),
        ("x" + " + x" * 500, "limit"),
        ("(" * 20 + "x" + " %in% [1, 2, 3, 4])" * 20, "limit"),
        ("x %*% 2", "cannot read"),
        ("weight (kg)", "backticks, and in YAML then in quotes"),
        ("cut(x, c(3, 1))", "rising"),
        ("log(factor(x))", "inside an expression"),
        *[(term, "Import the fit") for term in ("poly(x, 3)", "ns(x, 3)", "bs(x)", "scale(x)", "cut(x, 4)")],
    ],
)
def test_refusal(term, message):
    with pytest.raises(sqlgen.InputError, match=message):
        parse_term(term)


PIECES = [
    *"x`a b` 1 2.5e3 1e999 Inf TRUE T None 'a' \"\" ( ) [ ] , = : + - * / ^ ! & < == %in% ` \\ . é".split(" "),
    *(f"{name}(" for name in "c I Q log pmin factor cut bspline natural_spline poly scale is.na clip ifelse".split()),
    *("knots=", "degree=", "right=", "alpha=", "[0, 1]", "x, ", ")"),
]


@quick(1000)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_refused_or_survives_printing(text):
    try:
        factors = parse_term(text)
    except sqlgen.InputError:
        return
    assert tuple(parse_factor(text_of(factor)) for factor in factors) == factors
