"""Calculations, bands with codes, reasons, and why a row is NULL."""

import itertools
import math

import numpy as np
import pytest

import sqlgen
from tests.conformance.targets import linear
from tests.scoring import in_row_order

BANDS = {"[-inf, 12.5)": 90, "[12.5, 40)": 101, "[40, inf)": 77, -9: 82, "(missing)": 105}
PREMIUM = {
    "values": {
        "frequency": {
            "model": {"link": "log", "offset": "log(exposure)", "coefficients": {"x": 0.31, "g": {"a": -2, "b": -1}}},
            "at": {"exposure": 1},
        },
        "severity": {"link": "log", "intercept": 7.1, "coefficients": {"x": 0.27}},
        "card": {"link": "identity", "intercept": 411, "coefficients": {"cut(age)": BANDS}},
        "loading": {"by": "g", "cases": {"a": 1.1, "b": 1.25}},
        "technical": "frequency * severity * loading + 30",
        "premium": "round(max(technical, 250), 2)",
        "risk": {"by": "g", "cases": {"a": "1 - 0.9665^exp(x / 2)", "b": "expit(card / 1000)"}},
        "points": "round(600 - 20 / log(2) * logit(risk))",
        "grade": {"by": "cut(points, [-inf, 590, 700, inf], right=false)", "labels": ["C", "B", "A"]},
    },
    "outputs": ["grade", "technical", "premium", "points", "card"],
    "inputs": {"age": {"valid": [0, 110]}},
}


def load_grid(target, **values):
    target.load(dict(zip(values, zip(*itertools.product(*values.values()), strict=True), strict=True)))


def assert_outputs(target, spec, **outputs):
    result = in_row_order(target.engine.query(target.sql(spec, **outputs)))
    expected = target.expected(spec, **outputs)
    assert [name.lower() for name in result.column_names] == [*target.rows.column_names, *expected]
    for (name, values), column in zip(expected.items(), result.columns[target.rows.num_columns :], strict=True):
        target.assert_close(name, column, values)


def test_a_calculation_in_every_form(target):
    load_grid(target, x=[0.0, 1.5, -2.0, math.nan, None], g=["a", "b", "new", None], age=[-9.0, 12.5, 200.0, None])
    spec = sqlgen.load(PREMIUM)
    assert_outputs(target, spec, why_null=True)
    target.assert_select(spec, keep=["g"], prefix="new_")
    expected = target.expected(spec)
    # Where an expression cannot name a value, a long chain is repeated so often that it takes a minute to transpile.
    names = ["premium", "grade"] if target.engine.is_native or target.dialect.steps.let else ["technical"]
    columns = target.values(target.sql(spec, form="expression", select=name) for name in names)
    for name, column in zip(names, columns, strict=True):
        target.assert_close(name, column, expected[name])
    assert target.sql(spec).count("0.27") == 1


def test_a_value_may_share_its_name_with_a_column_that_is_not_read(target):
    target.load({"x": [1.0, 2.0], "rate": [7.0, 8.0]})
    target.assert_select(sqlgen.load({"values": {"rate": "x / 3", "cost": "rate * rate + 1"}}))


def test_no_value_aborts_the_query(target):
    target.load({"x": [0.5, 400.0, 709.5, -400.0, -690.0, 1e9]})
    models = {"a": {"link": "log", "coefficients": {"x": 1}}, "b": {"link": "log", "coefficients": {"x": 0.9999}}}
    formulas = {
        "times": "a * b + 1",
        "twice": "a + b",
        "over": "1e20 / a",
        "cents": "round(a + 1, 2)",
        "cap": "min(a * b, 5) + 1",
    }
    target.assert_select(sqlgen.load({"values": models | formulas, "outputs": list(formulas)}))


def test_round_is_a_spreadsheets(target):
    target.load({"x": [801.3, -801.3, 2.5 / 1.15, 0.001, -0.001, 1e18, None]})
    models = [linear({f"round(1.15 * x, {digits})": 1}) for digits in (2, 0, -1)]
    cents, units, tens = (c.to_pylist() for c in target.values(target.sql(m, form="expression") for m in models))
    assert (cents[:2], units[2:5], tens[:2]) == ([921.5, -921.5], [3, 0, 0], [920, -920])
    target.assert_expressions(dict(enumerate(models)))


@pytest.mark.parametrize("count", [3, 20, 110])
def test_special_codes_missing_bins_and_pairs_of_bands(target, count):
    edges = [-math.inf, *(np.arange(1, count) ** 3 / 4).tolist(), math.inf]
    labels = [*(f"({low}, {high}]" for low, high in itertools.pairwise(edges)), -9, "(missing)"]
    rng = np.random.default_rng(count)

    def values(keys):
        return dict(zip(keys, rng.normal(size=len(keys)).round(3).tolist(), strict=True))

    odd = [-9.0, -1e300, 1e300, math.nan, math.inf, -math.inf, None]
    load_grid(target, x=[*edges[1:-1:7], 0.26, 2.0, 3e4, *odd], y=[1.0, 5.0, None], g=["a", "b"])
    terms = {
        "cut(x)": values(labels),
        "cut(y):cut(x)": {key: values(labels) for key in ("[0, 2)", "[2, 9)", "(missing)")},
        "cut(x):g": {label: values(["a"]) | {"b": 0} for label in labels},
        "cut(sqrt(x))": values(labels),
    }
    target.assert_expressions({term: linear({term: cells}) for term, cells in terms.items()})
    assert_outputs(target, linear(terms), why_null=True)


def test_crowded_edges(target):
    rng = np.random.default_rng(1)
    edges = np.unique([*rng.lognormal(0, 4, 150), *(5 + rng.uniform(size=30) * 1e-9), 0]).tolist()
    target.load({"x": [*edges[::3], *np.nextafter(edges[1::4], 0).tolist(), -1.0, 1e200]})
    for side in ("true", "false"):
        model = linear({f"cut(x, {edges}, right={side}, include_lowest=true)": list(range(len(edges) - 1))})
        target.assert_select(model)
        target.assert_expressions({side: model})


def test_levels_that_share_a_value_share_a_branch(target):
    levels = {f"L{n}": [0.125, 0.375, 0.625][n % 3] for n in range(120)}
    target.load({"g": ["L0", "L1", "L119", "new", None]})
    for policies in ({}, {"unseen": "L1"}, {"missing": "L2"}, {"missing": "L0", "unseen": "L1"}):
        model = linear({"g": levels}, inputs={"g": policies})
        target.assert_select(model)
        assert [target.sql(model).count(value) for value in ("0.125", "0.375", "0.625")] == [1, 1, 1]


@pytest.mark.parametrize("numeric", [{}, {"x": 2.5, "g:x": {"b": 1}}])
def test_adverse_reasons(target, numeric):
    load_grid(target, age=[-9.0, 5.0, 20.0, 50.0, None], g=["a", "b", "c", "new"], x=[-3.0, 1.0, 4.0])
    model = linear({"cut(age)": BANDS, "g": {"a": 0, "b": 15, "c": 4}, **numeric}, inputs={"age": {"label": "Age"}})
    options = {"reasons": 4, "adverse": "down", "baseline": {"x": 1} if numeric else None}
    assert_outputs(target, model, **options)
    (column,) = target.values([target.sql(model, form="expression", select="reason_2", **options)])
    target.assert_close("reason_2", column, target.expected(model, **options)["reason_2"])
    assert_outputs(target, model, reasons=2, contributions=True)


def test_why_a_choice_by_bands_is_null(target):
    target.load({"x": [-1.0, 4.0, 9.0, -math.inf, None]})
    choice = {"by": "cut(x, [-inf, 0, 5])", "cases": ["sqrt(x)", "log(x)"]}
    assert_outputs(target, sqlgen.load({"values": {"picked": choice}}), why_null=True)


def test_why_a_row_is_null(target):
    target.load(
        {"region": ["north", "R999", None, "north", "north"], "k": [1, 1, 1, 7, 1], "x": [1.0, 1.0, 1.0, 1.0, -1.0]}
    )
    model = linear({"region": {"north": 1, "south": 2}, "k": {1: 0, 2: 3}, "log(x)": 1})
    (column,) = target.values([target.sql(model, form="expression", select="null_reason", why_null=True)])
    assert column.to_pylist() == [
        None,
        "region: unknown level 'R999'",
        "region: missing",
        "k: unknown level '7'",
        "x: outside the domain of log(x)",
    ]
    assert_outputs(target, model, why_null=True)
