import math
from decimal import Decimal

import mpmath
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sqlgen
from sqlgen.model import Link
from sqlgen.reference import apply_link, inverse_link
from tests.support import EXAMPLES

EXACT = {
    "identity": lambda x: x,
    "logit": lambda x: 1 / (1 + mpmath.exp(-x)),
    "probit": mpmath.ncdf,
    "cloglog": lambda x: -mpmath.expm1(-mpmath.exp(x)),
    "loglog": lambda x: mpmath.exp(-mpmath.exp(-x)),
    "cauchit": lambda x: 0.5 + mpmath.atan(x) / mpmath.pi,
    "log": mpmath.exp,
    "sqrt": lambda x: x**2,
    "inverse": lambda x: 1 / x,
    "inverse-squared": lambda x: 1 / mpmath.sqrt(x) if x > 0 else mpmath.nan,
    "power(0.4)": lambda x: x**2.5 if x > 0 else mpmath.nan,
}


@pytest.mark.parametrize("name", EXACT)
def test_links_against_forty_digits(name):
    etas = np.array([-600, -36, -6, -1.5, -1e-9, 0.3, 1, 8, 40, 600])
    with mpmath.workdps(40):
        exact = [float(EXACT[name](mpmath.mpf(eta))) for eta in etas]
    link = Link.parse(name)
    np.testing.assert_allclose(inverse_link(link, etas), exact, rtol=2e-13, atol=1e-300)
    np.testing.assert_allclose(apply_link(link, inverse_link(link, etas[5:7])), etas[5:7], rtol=1e-13)


@pytest.mark.parametrize("name", ["gentoo", "gentoo_by_sex"])
@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.astype({"sex": "category"}),
        lambda frame: frame.rename(columns={"sex": "SEX"}),
        lambda frame: frame.to_dict("list"),
        lambda frame: {column: frame[column].to_numpy() for column in frame},
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"sex": pl.Categorical}),
        pa.Table.from_pandas,
    ],
)
def test_every_kind_of_frame_matches_r(name, convert):
    penguins = pd.read_csv(EXAMPLES / "penguins" / name / "scored.csv")
    scores = sqlgen.score(sqlgen.load(EXAMPLES / f"{name}.yaml"), convert(penguins))
    np.testing.assert_allclose(scores["prediction"], penguins.expected, rtol=0, atol=1e-13)
    np.testing.assert_allclose(scores["linear_predictor"], penguins.expected_link, rtol=0, atol=1e-13)


def predict(spec, **columns):
    return sqlgen.score(sqlgen.load({"link": "identity", **spec}), columns)["prediction"]


def test_policies_are_separate():
    spec = {"coefficients": {"g": {"a": 1, "b": 2}}}
    for policy, expected in [({}, [np.nan] * 2), ({"missing": "b"}, [2, np.nan]), ({"unseen": "b"}, [np.nan, 2])]:
        np.testing.assert_array_equal(predict(spec | {"inputs": {"g": policy}}, g=[None, "new"]), expected)


def test_a_trained_missing_category_on_integer_levels():
    spec = {"coefficients": {"k": {"(missing)": 5, 4: 1}}, "inputs": {"k": {"type": "integer", "missing": "(missing)"}}}
    np.testing.assert_array_equal(predict(spec, k=[4.0, np.nan, 7.0]), [1, 5, np.nan])


def test_nan_is_missing_and_infinity_is_null():
    spec = {"coefficients": {"min(x, 3)": 1}, "inputs": {"x": {"missing": 2}}}
    np.testing.assert_array_equal(predict(spec, x=[np.nan, np.inf, -np.inf, 9]), [2, np.nan, np.nan, 3])


def test_decimals_integers_and_booleans_are_numbers():
    spec = {"coefficients": {"d": 1, "i^2": 1, "b": 10}}
    assert predict(spec, d=[Decimal("0.1")], i=np.array([4_000_000_000]), b=[True])[0] == 0.1 + 16e18 + 10


def test_classes():
    softmax = sqlgen.load({"link": "softmax", "classes": {"a": {"coefficients": {"x": 1}}, "b": {"intercept": 799}}})
    scores = sqlgen.score(softmax, {"x": [800, None]}, prefix="m_")
    assert scores["m_probability_a"][0] == pytest.approx(0.7310585786300049, rel=1e-15)
    assert scores["m_predicted_class"].tolist() == ["a", None]
    ordinal = sqlgen.load({"link": "logit", "classes": [1, 2, 3], "cutpoints": [0, 1], "coefficients": {"x": 1}})
    middle = sqlgen.score(ordinal, {"x": [-50, 50]})["probability_2"]
    np.testing.assert_allclose(middle, [math.exp(-50) - math.exp(-51), math.exp(-49) - math.exp(-50)], rtol=1e-14)


def test_two_factors_too_large_to_lay_out():
    levels = dict.fromkeys(range(3000), 0)
    spec = {"coefficients": {"a": levels, "b": levels, "a:b": {7: {2999: 1.5}}}}
    np.testing.assert_array_equal(predict(spec, a=[7, 7, -1], b=[2999, 0, 0]), [1.5, 0, np.nan])


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        ({"mass": [1], "g": ["a"]}, "no column 'body_mass'"),
        ({"body_mass": ["heavy"], "g": ["a"]}, "heavy"),
        ({"body_mass": [1, "x"], "g": ["a", "a"]}, "one type"),
        ({"body_mass": [1, 2], "g": ["a"]}, "differ in length"),
        ({"body_mass": [1], "g": [1.5]}, "must be of type text"),
        ([1, 2], "Pass a mapping"),
    ],
)
def test_bad_frames(frame, message):
    with pytest.raises(sqlgen.InputError, match=message):
        sqlgen.score(sqlgen.load({"link": "logit", "coefficients": {"body_mass": 1, "g": {"a": 1}}}), frame)


@pytest.mark.parametrize("count", [3, 80])
@pytest.mark.parametrize("right", [False, True])
def test_few_bands_and_many_match_pandas(count, right):
    x = np.r_[np.arange(-1, count + 1.5, 0.5), np.nan]
    spec = {"coefficients": {f"cut(x, {list(range(count + 1))}, right={right})": list(range(count))}}
    np.testing.assert_array_equal(predict(spec, x=x), pd.cut(x, range(count + 1), right=right, labels=False))


def test_reasons_do_not_depend_on_how_many_rows_there_are():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50_000, 3)), columns=list("abc"))
    model = sqlgen.load({"link": "identity", "coefficients": dict.fromkeys("abc", 1)})
    scores = sqlgen.score(model, frame, reasons=3)
    assert (scores.reason_1 == frame.abs().idxmax(axis=1)).all()
    assert (scores.reason_3 == frame.abs().idxmin(axis=1)).all()


def test_a_missing_level_of_an_earlier_number_is_checked():
    cases = {"by": "half", "cases": {0.5: 1, "(missing)": 2}, "inputs": {"half": {"missing": "(missing)"}}}
    assert sqlgen.check({"values": {"half": "exp(x) / 2", "chosen": cases}}, data={"x": [0.0, None]})
