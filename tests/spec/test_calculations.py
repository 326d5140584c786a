"""Calculations, special codes, valid ranges and tariffs in the spec and the scorer, against values worked by hand."""

import math
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import sqlgen
from sqlgen.model import Call, Outputs, as_calculation, expanded, parse_expression
from sqlgen.model.functions import FUNCTIONS
from sqlgen.reference import Rows, evaluate, factor_values
from sqlgen.reference.sensitivity import scales_of
from sqlgen.spec import parse_document, spec_of, spec_text
from tests.scoring import score_in
from tests.strategies import quick
from tests.support import run

NAN = math.nan
CARD = """
link: identity
intercept: 411
coefficients:
  cut(late): {"[-inf, 12.5)": 90, "[12.5, inf)": 101, -9: 82, (missing): 105}
  home: {own: 20, rent: 5}
inputs:
  late: {label: Late payments, valid: [0, 600]}
"""


def typed(text):
    return spec_of(parse_document(text))


def scores(text, outputs=None, **rows):
    return {name: values.tolist() for name, values in sqlgen.score(typed(text), rows, **outputs or {}).items()}


def test_a_special_code_comes_before_the_bands_and_the_valid_range():
    late = [0, 12.5, -9, None, -8, 601, math.inf]
    result = scores(CARD, {"why_null": True}, late=late, home=["own"] * 7)
    np.testing.assert_equal(result["prediction"], [521, 532, 513, 536, NAN, NAN, NAN])
    assert result["null_reason"] == [None] * 4 + ["late: outside the valid range [0, 600]"] * 3


def test_a_missing_bin_takes_only_missing_inputs():
    spec = 'link: identity\ncoefficients: {cut(log(x)): {"(-inf, inf)": 1, (missing): 2}}'
    np.testing.assert_equal(scores(spec, x=[1, None, -1, math.inf])["prediction"], [1, 2, NAN, NAN])


@pytest.mark.parametrize(("start", "expected"), [("", [1, 2, 3]), ("version: 1\n", [1, NAN, NAN])])
def test_the_levels_missing_and_unseen_take_those_rows(start, expected):
    spec = start + "link: identity\ncoefficients: {g: {a: 1, (missing): 2, (unseen): 3}}"
    np.testing.assert_equal(scores(spec, g=["a", None, "new"])["prediction"], expected)
    assert typed(spec_text(typed(spec)).replace("version: 1", "version: 2")) == typed(spec)


def test_a_tariff_is_saved_as_it_was_typed():
    model = typed("base_rate: 400\nrelativities: {zone: {a: 1, b: 1.15}, age: 0.997}")
    saved = yaml.safe_load(spec_text(model))
    assert (saved["base_rate"], saved["relativities"]) == (400, {"zone": {"a": 1, "b": 1.15}, "age": 0.997})
    assert sqlgen.score(model, {"zone": ["b"], "age": [2]})["prediction"] == pytest.approx([460 * 0.997**2], rel=1e-14)


def test_a_tariff_that_lands_on_an_edge_is_on_it():
    spec = """
    values:
      m: {base_rate: 400, relativities: {s: {a: 1, b: 1.15, c: 2}}}
      tier: {by: "cut(m, [0, 400, 460, 800, inf], right=false)", labels: [1, 2, 3, 4]}
      whole: floor(m / 2)
    outputs: [tier, whole]
    """
    assert scores(spec, s=["a", "b", "c"]) == {"tier": [2, 3, 4], "whole": [200, 230, 400]}
    assert typed(spec_text(typed(spec))) == typed(spec)
    assert sqlgen.check(typed(spec), data={"s": ["a", "b", "c"]}, expect={"tier": [2, 3, 4]}).passed


@pytest.mark.parametrize("rest", ["2: 7}, unseen: 9, missing: 2", "(unseen): 9, (missing): 7}"])
@pytest.mark.parametrize("by", ["k", "abs(k)"])
def test_a_choice_may_have_a_default(by, rest):
    assert scores(f"values: {{p: {{by: {by}, cases: {{1: 5, {rest}}}}}", k=[1, 3, None]) == {"p": [5, 9, 7]}


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_a_real_keeps_its_band_through_a_named_value(dialect, request):
    spec = typed("values: {capped: 'min(x, 1)', band: {by: 'cut(capped, [0, 0.6, 1])', labels: [1, 2]}}")
    rows = {"x": pa.array([0.6], pa.float32())}
    in_sql = score_in(request.getfixturevalue(f"{dialect}_engine"), spec, rows)
    assert sqlgen.score(spec, rows)["band"].tolist() == in_sql["band"].tolist() == [1]


def test_a_model_whose_case_is_not_taken_gives_no_reason_and_counts_no_stand_in():
    spec = """
    values:
      car: {link: log, coefficients: {body: {suv: 1, van: 0}}, inputs: {body: {unseen: van}}}
      p: {by: line, cases: {car: car, home: 100}}
    """
    options, rows = {"reasons": 1, "adverse": "up", "model_name": "car"}, {"line": ["car", "home"], "body": ["suv"] * 2}
    assert scores(spec, options, **rows)["reason_1"] == ["body", None]
    assert sqlgen.check(typed(spec), data=rows, **options).passed
    assert scores(spec, line=["home", "home"], body=["n/a", "n/a"]) == {"p": [100, 100]}


def test_at_fixes_one_of_two_inputs_on_a_column():
    model = "{link: identity, coefficients: {a: 1, b: 10}, inputs: {a: {column: x}, b: {column: x}}, at: {a: 1}}"
    assert scores(f"values: {{m: {model}}}", x=[5]) == {"m": [51]}


def test_a_band_that_is_not_valid_is_no_ones_best():
    spec = "link: identity\ncoefficients: {'cut(age, [0, 17, 30, inf])': [99, 1, 5]}\ninputs: {age: {valid: [18, 99]}}"
    assert scores(spec, {"reasons": 1, "adverse": "down"}, age=[50, 20])["reason_1"] == [None, "age"]


def test_null_follows_what_is_read():
    spec = """
    values:
      women: {link: identity, coefficients: {pregnancies: 2}}
      risk: {by: sex, cases: {F: women, M: psa / 2, X: 1}, missing: X}
    """
    rows = {
        "sex": ["F", "M", "F", "M", None, "?"],
        "pregnancies": [1, None, None, 0, 0, 0],
        "psa": [None, 3] + [None] * 4,
    }
    result = scores(spec, {"why_null": True}, **rows)
    np.testing.assert_equal(result["risk"], [2, 1.5, NAN, NAN, 1, NAN])
    assert result["null_reason"][2:] == ["pregnancies: missing", "psa: missing", None, "sex: unknown level '?'"]


def test_a_null_that_is_dealt_with_is_not_blamed():
    spec = "values: {a: log(x), b: 'coalesce(a, 0) + sqrt(z)'}"
    assert scores(spec, {"why_null": True}, x=[None], z=[-1])["null_reason"] == [
        "a, z: outside the domain of coalesce(a, 0) + sqrt(z)"
    ]


def test_models_read_earlier_values_and_keep_their_own_policies():
    spec = """
    values:
      first: {link: logit, coefficients: {g: {a: 0, b: 1}}, inputs: {g: {unseen: b}}}
      second: {link: identity, intercept: 1, coefficients: {linear_predictor(first): 2, first: 4}}
      strict: {link: identity, coefficients: {g: {a: 5, c: 7}}}
      kind: {link: softmax, classes: {u: {}, v: {coefficients: {second: 1}}}}
      chance: probability(kind, "v")
      flag: {by: kind, labels: {u: false, v: true}}
      rate: {link: log, offset: log(years), intercept: 0, at: {years: 3}}
    outputs: [second, strict, chance, flag, rate]
    """
    result, second = scores(spec, g=["a", "c", "b"]), 3 + 4 * special.expit(1)
    assert result["second"] == pytest.approx([3, second, second])
    np.testing.assert_equal(result["strict"], [5, 7, NAN])
    assert result["chance"] == pytest.approx(special.expit(result["second"]))
    assert (result["flag"], result["rate"]) == ([True] * 3, pytest.approx([3] * 3))


def test_a_calculation_may_be_a_value_of_another(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/count.yaml").write_text("link: log\ncoefficients: {x: 1}\noffset: log(e)")
    (tmp_path / "parts/hurdle.yaml").write_text(
        "values: {m: {model: count.yaml}, prediction: m * e + linear_predictor(m)}"
    )
    (tmp_path / "top.yaml").write_text("values: {h: {model: parts/hurdle.yaml, at: {e: 2}}, m: h + 1}")
    spec = sqlgen.load(tmp_path / "top.yaml")
    assert sqlgen.score(spec, {"x": [0]})["m"] == pytest.approx([5 + math.log(2)])
    assert typed(spec_text(spec)) == spec


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("values: {a: b + 1, b: a}", "values.a: reads 'b', which reads it in turn"),
        ("values: {a: b + 1, b: x}", "values.a: reads 'b', which comes later"),
        ("values: {age: 'max(age, 18)'}", "values.age: reads itself"),
        ("values: {a: x, A: x}", "more than letter case"),
        ("values: {risk: x, p: Risk}", "cannot tell from the value 'risk'"),
        ("values: {frequency: x, p: frequncy * 2}", "values.p: 'frequncy' is not a value"),
        ("values: {a: x, p: linear_predictor(a)}", "values.p: linear_predictor(a) names no output"),
        ("values: {premium: x}\noutputs: [premum]", "Did you mean 'premium'"),
        ("values: {m: {model: nowhere.yaml}}", "values.m: there is no file"),
        ("values: {m: {model: bad.yaml}}", "values.m: bad.yaml is already being read"),
        ("values: {m: {link: log, coefficients: {x: 1}, at: {z: 1}}}", "values.m: at.z: the model has no such input"),
        ("values: {g: {by: s, labels: {a: A}}, p: g * 2}", "values.p: reads 'g' as number, but elsewhere it is text"),
        ("values: {g: {by: 'cut(x, [0, 1, 2])', labels: [A]}}", "one entry for each band"),
        ("values: {p: 'round(x, n)'}", "values.p: round() takes a value and its digits"),
        ("values: {p: x}\ninputs: {z: {missing: 0}}", "inputs.z: no value reads it"),
        ("values: {v0: x, " + ", ".join(f"v{n + 1}: v{n}" for n in range(100)) + "}", "chain of more than 100"),
        ("values: {p: 'min(x, 1,500)'}", "Write a number with no comma"),
        ("values: {p: {by: s, cases: {a: max(x, 5)}}}", "put quotes around a formula that holds a comma"),
        ("values: {g: {by: s, labels: {a: A}}, p: {by: g, cases: {a: 1}}}", "values.p: g is never 'a'"),
        ("link: log\ncoefficients: {'cut(x, [0, 1, 5])': {1: 10, 2: 20}}", "no band has a label"),
        (CARD.replace("[12.5", "[13"), "leave a gap"),
        (CARD.replace("12.5)", "12.5]"), "overlap"),
        ("base_rate: 1\nrelativities: {g: {a: 0}}", "relativities.g: 0 must be above 0"),
        ("base_rate: 1\nlink: logit", "the link is log"),
        ("link: identity\ncoefficients: {year(d): 1}\ninputs: {d: {type: number}}", "whose `type` is date"),
    ],
)
def test_a_mistake_is_located(text, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.yaml").write_text(text)
    result = run("show", "bad.yaml")
    assert result.exit_code == 2 and result.stderr.startswith("Error: bad.yaml: ") and message in result.stderr


def test_files_nest_only_so_deep(tmp_path):
    for depth in range(12):
        (tmp_path / f"{depth}.yaml").write_text(f"values: {{m: {{model: {depth + 1}.yaml}}}}")
    with pytest.raises(sqlgen.InputError, match="more than 8 deep"):
        sqlgen.load(tmp_path / "0.yaml")


@quick(300)
@given(st.integers(-300_000, 300_000), st.integers(50, 250), st.integers(-2, 3))
def test_round_agrees_with_decimal_arithmetic(tenths, hundredths, digits):
    exact = (Decimal(tenths) / 10 * Decimal(hundredths) / 100).quantize(Decimal(1).scaleb(-digits), ROUND_HALF_UP)
    assert scores(f"values: {{p: 'round(a * b, {digits})'}}", a=[tenths / 10], b=[hundredths / 100])["p"] == [
        float(exact)
    ]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("round(1.15 * 801.3, 2)", 921.5),
        ("round(-2.5)", -3),
        ("round(2.4999999)", 2),
        ("round(1e13 + 0.25)", 1e13),
        ("round_even(2.5) + np.round(3.5)", 6),
        ("-7 %% 3 + -7 %/% 3", -1),
        ("normal_cdf(1)", 0.8413447460685429),
        ("expm1(1e-20)", 1e-20),
    ],
)
def test_functions(formula, expected):
    assert scores(f"values: {{p: '{formula}'}}", x=[0])["p"] == [pytest.approx(expected, rel=1e-15)]


@pytest.mark.parametrize("name", [name for name, row in FUNCTIONS.items() if row.definition])
def test_a_definition_gives_what_numpy_does(name):
    values = [-40, -2.5, -1.5, -0.3, -1e-9, 0, 1e-4, 0.01, 0.5, 0.97, 1, 2.5, 3.5, 125, 1e4, None]
    frame = {"a": values, "b": values[1::2] * 2, "c": values[::-1]}
    rows = Rows(typed("values: {p: a + b + c}").inputs, frame)
    arguments = "a, 1" if FUNCTIONS[name].takes_digits else ", ".join("abc"[: FUNCTIONS[name].arity])
    node = parse_expression(f"{name}({arguments})" if name[0].isalpha() else f"a {name} b")
    assert isinstance(node, Call)
    np.testing.assert_allclose(factor_values(expanded(node), rows), factor_values(node, rows), rtol=1e-13, atol=1e-300)


@pytest.mark.parametrize(
    "days", [[date(2024, 2, 29), date(1969, 12, 28)], [datetime(2024, 2, 29, 23), datetime(1969, 12, 28, 1)]]
)
def test_dates(days):
    spec = "values: {n: d, y: year(d), m: month(d), w: weekday(d), late: 'd >= date(\"2024-02-29\")'}\n"
    result = scores(spec + "outputs: [n, y, m, w, late]\ninputs: {d: {missing: 1970-01-02}}", d=[*days, None])
    assert result == {"n": [19782, -4, 1], "y": [2024, 1969, 1970], "m": [2, 12, 1], "w": [4, 7, 5], "late": [1, 0, 0]}


def test_a_day_is_saved_as_it_was_typed_and_may_be_an_edge():
    spec = """
    values:
      late: d >= date("2024-02-29")
      era: {by: 'cut(d, [-inf, date("2024-01-01"), inf], right=false)', labels: [old, new]}
    """
    assert 'late: d >= date("2024-02-29")' in spec_text(typed(spec))
    assert scores(spec + "inputs: {d: {type: date}}", d=[date(2023, 12, 31), date(2024, 1, 1)])["era"] == ["old", "new"]


def test_a_real_is_the_decimal_that_it_shows_and_a_double_is_itself():
    spec = "values: {band: {by: 'cut(x, [0, 0.6, 1])', labels: [1, 2]}, test: x > 0.6, level: {by: x, cases: {0.6: 1}}}"
    spec += "\noutputs: [band, test, level]"
    single = pa.array([0.6], pa.float32())
    assert scores(spec, x=single) == {"band": [1], "test": [0], "level": [1]}
    np.testing.assert_equal(scores(spec, x=single.cast(pa.float64())), {"band": [2], "test": [1], "level": [NAN]})


@pytest.mark.parametrize(
    ("levels", "column"), [("'True': 1, 'False': 2", [True, False]), ("'4.0': 1, '6.5': 2", [4, 6.5])]
)
def test_text_levels_match_the_values_that_they_plainly_spell(levels, column):
    spec = f"link: identity\ncoefficients: {{g: {{{levels}, other: 9}}}}\ninputs: {{g: {{unseen: other}}}}"
    assert scores(spec, g=column)["prediction"] == [1, 2]


def test_stand_ins_are_counted_and_a_column_that_matches_nothing_stops(tmp_path):
    spec = tmp_path / "m.yaml"
    spec.write_text("link: identity\ncoefficients: {g: {a: 0, b: 1}}\ninputs: {g: {unseen: a, missing: b}}")
    result = run("score", spec, "-", stdin="g,id\nb,1\nZ,2\nY,3\nZ,4\n,5\n")
    assert "g: 3 rows are at an unseen level, and counted as a. The commonest: 'Z' (2), 'Y' (1)." in result.stderr
    assert "g: 1 row is missing, and counted as b." in result.stderr
    result = run("score", spec, "-", stdin="g\nA\nB\n")
    assert (result.exit_code, result.stdout) == (2, "") and "no row of column 'g' matches any level" in result.stderr


def test_adverse_reasons_are_inputs_and_run_out():
    result = scores(
        CARD, {"reasons": 3, "adverse": "down"}, late=[None, -9, 20, 700], home=["own", "rent", "rent", "own"]
    )
    assert result["reason_1"] == [None, "Late payments", "home", None]
    assert (result["reason_2"], result["reason_3"]) == ([None, "home", "Late payments", None], [None] * 4)


def test_a_plain_number_asks_for_a_baseline_and_an_interaction_counts_for_both():
    spec = "link: logit\ncoefficients: {log(x): 1, z: 0.5, g: {a: 0, b: 0.1}, 'g:z': {b: 1}}"
    rows = {"x": [3, 3, 9, 3], "z": [1, 1, 1.5, 4], "g": ["a", "b", "a", "b"]}
    with pytest.raises(sqlgen.InputError, match="Give a typical one for x, z"):
        scores(spec, {"reasons": 2, "adverse": "up"}, **rows)
    result = scores(spec, {"reasons": 2, "adverse": "up", "baseline": pd.Series({"x": 3, "z": 1, "id": 7})}, **rows)
    assert (result["reason_1"], result["reason_2"]) == ([None, "g", "x", "z"], [None, None, "z", "g"])


def test_adverse_asks_which_score_is_meant_when_they_run_opposite_ways():
    spec = "values: {risk: {link: logit, coefficients: {g: {a: 0, b: 1}}}, points: 600 - 20 * logit(risk)}"
    with pytest.raises(sqlgen.InputError, match="could mean risk or points"):
        scores(spec, {"reasons": 1, "adverse": "down"}, g=["b"])
    assert scores(spec, {"reasons": 1, "adverse": "up", "model_name": "risk"}, g=["b"])["reason_1"] == ["g"]


@pytest.mark.parametrize(
    ("formula", "is_decided"), [("2 * x", True), ("exp(log(2 * x))", False), ("round(exp(log(x)) * 2)", True)]
)
def test_only_rounding_error_leaves_a_grade_undecided(formula, is_decided):
    spec = as_calculation(typed(f"values: {{p: '{formula}', g: {{by: 'cut(p, [0, 6, 9])', labels: [B, A]}}}}"))
    scales = scales_of(evaluate(spec, Rows(spec.inputs, {"x": [3, 3.1]}), Outputs()))
    assert np.isfinite(scales["g"]).tolist() == [is_decided, True]


@pytest.mark.parametrize(
    ("text", "version"),
    [("link: log\ncoefficients: {log(x): 1}", 1), ("link: log\ncoefficients: {round(x): 1}", 2), (CARD, 2)],
)
def test_a_spec_is_saved_in_the_oldest_version_that_holds_it(text, version):
    assert spec_text(typed(text)).startswith(f"version: {version}\n")


def test_the_policies_of_a_choice_among_bands_may_be_null_but_not_lists():
    text = "values:\n  y: {by: 'cut(x, [0, 1, 2])', cases: [1, 2]%s}"
    assert spec_of(parse_document(text % ", missing: null")) == spec_of(parse_document(text % ""))
    with pytest.raises(sqlgen.InputError, match="missing: expected text"):
        spec_of(parse_document(text % ", missing: [1]"))
