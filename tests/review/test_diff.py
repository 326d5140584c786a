"""What `diff` calls a change, and its impact figures against pandas."""

import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import sqlgen
from tests.strategies import models, quick
from tests.support import run


def spec(terms, link="log", intercept=0.0, **rest):
    return {"link": link, "intercept": intercept, "coefficients": terms, **rest}


def found(old, new):
    return [(change.kind, change.subject, change.detail) for change in sqlgen.diff(old, new).changes]


REGION = {"n": 0, "s": 0.2, "w": -0.1}
BANDS = "cut(age, [17, 25, 65, inf], right=false)"
ALIKE = {
    "reference": (spec({"r": REGION}), spec({"r": {"s": 0, "w": -0.3, "n": -0.2}}, intercept=0.2)),
    "reference of an interaction": (
        spec({"r": REGION, "x": 1, "r:x": {"s": 0.5}, "g": {"f": 0, "m": 1}, "r:g": {"w": {"m": 2}}}),
        spec(
            {"g": {"f": -1, "m": 0}, "r": {"n": 0, "s": 0.2, "w": 1.9}, "x:r": {"n": 1, "s": 1.5, "w": 1}}
            | {"g:r": {"f": {"w": -2}}},
            intercept=1,
        ),
    ),
    "spelling": (
        spec({"I(x^2)": 1, "log2(z)": 1, "pmax(x - 4, 0)": 2, "x:z": 3}),
        spec({"I(z*x)": 3, "max(0, -4 + x)": 2, "x * x": 1, "np.log(z)": 1 / math.log(2)}),
    ),
    "scaling": (spec({"scale(x, center=3, scale=2)": 1}), spec({"x": 0.5}, intercept=-1.5)),
    "offset": (spec({"x": 1}, offset="log(e)"), spec({"x": 1, "log(e)": 1})),
    "tariff": (spec({"r": {"n": 0, "s": math.log(2)}}), {"base_rate": 2, "relativities": {"r": {"n": 0.5, "s": 1}}}),
    "split band": (spec({BANDS: [1, 0, 2]}), spec({BANDS.replace("65", "40, 65"): [1, 0, 0, 2]})),
    "band as a test": (spec({"cut(x, [-inf, 3, inf])": [0, 1]}), spec({"x > 3": 1})),
    "whole numbers": (
        spec({"cut(k, [0, 5, 9])": [0, 1]}, inputs={"k": {"type": "integer"}}),
        spec({"cut(k, [1, 6, 10], right=false)": [0, 1]}, inputs={"k": {"type": "integer"}}),
    ),
    "name": (spec({"a": 1}, inputs={"a": {"column": "x", "range": [0, 9], "label": "A"}}), spec({"x": 1})),
    "line as a spline": (spec({"natural_spline(x, knots=[0, 1, 2])": [0, 1, 2]}), spec({"x": 1})),
    "base class": (
        {"link": "softmax", "classes": {"a": {}, "b": {"intercept": 1, "coefficients": {"x": 2}}}},
        {"link": "softmax", "classes": {"a": {"intercept": -1, "coefficients": {"x": -2}}, "b": {}}},
    ),
    "ordinal reference": (
        spec({"r": {"a": 0, "b": 1}}, "logit", classes=[1, 2, 3], cutpoints=[0, 1]),
        spec({"r": {"a": -1, "b": 0}}, "logit", classes=[1, 2, 3], cutpoints=[-1, 0]),
    ),
    "inlined value": ({"values": {"t": "a + b", "p": "2 * t"}}, {"values": {"p": "2 * b + a * 2"}}),
}


@pytest.mark.parametrize("case", ALIKE)
def test_a_respelling_is_no_change(case):
    old, new = ALIKE[case]
    assert found(old, new) == found(new, old) == []


@pytest.mark.parametrize("case", [case for case in ALIKE if "coefficients" in ALIKE[case][1]])
def test_and_hides_no_change(case):
    old, new = ALIKE[case]
    assert not sqlgen.diff(old, new | {"intercept": new["intercept"] + 1e-8}).alike


def test_coefficients_come_as_ratios_in_the_old_coding_largest_first():
    new = spec({"r": {"s": 0, "n": -0.2, "w": 0.1}, "x": 0.002}, intercept=0.2, inputs={"x": {"range": [0, 10]}})
    changes = sqlgen.diff(spec({"x": 0.001, "r": REGION}, inputs=new["inputs"]), new).changes
    assert [(c.subject, c.detail, c.scale) for c in changes] == [("r", "w", "relativity"), ("x", "", "relativity")]
    assert (changes[0].old, changes[0].new) == pytest.approx((math.exp(-0.1), math.exp(0.3)))


def test_an_edit_to_the_reference_level_is_one_change():
    assert found(spec({"r": REGION}), spec({"r": REGION | {"n": 0.05}})) == [("coefficient", "r", "n")]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (spec({"r": REGION}), spec({"r": REGION | {"e": 0}}), ("level", "r", "e added")),
        (spec({"r": REGION}), spec({"r": {"n": 0, "s": 0.2}}), ("level", "r", "w removed")),
        (spec({"x": 1}), spec({"x": 1, "log(x)": 2}), ("term", "log(x)", "added")),
        (spec({"x": 1}), spec({"x": 1, "z": 0}), ("policy", "z", "is now read")),
        (spec({BANDS: [1, 0, 2]}), spec({BANDS.replace("25", "26"): [1, 0, 2]}), ("edge", "age", "25 moved to 26")),
        (
            spec({BANDS: [1, 0, 2]}),
            spec({BANDS.replace("false", "true"): [1, 0, 2]}),
            ("coefficient", "age", "[25, 25]"),
        ),
        (spec({"a": 1, "b": 1}), spec({"a": 1, "b": 1, "a == 3 & b == 7": 5}), ("term", "a == 3 & b == 7", "added")),
        (spec({"x": 1}), spec({"x": 1, "x %% 1000 == 777": 1}), ("term", "x %% 1000 == 777", "added")),
        (spec({"log(x * z)": 1}), spec({"log(x)": 1, "log(z)": 1}), ("term", "log(x)", "added")),
        (
            spec({"x": 1}, "logit", classes=["a", "b"]),
            spec({"x": 1}, "logit", classes=["b", "a"]),
            ("response", "classes", "was a, b; now b, a"),
        ),
        (spec({"x": 1}), spec({"x": 1}, "logit"), ("response", "link", "was log; now logit")),
        (
            spec({"r": REGION}),
            spec({"r": REGION}, inputs={"r": {"unseen": "n"}}),
            ("policy", "r", "unseen: scores NULL before; counts as n now"),
        ),
        (
            {"values": {"p": "max(x, 250)"}},
            {"values": {"p": "max(x, 260)"}},
            ("value", "p", "was max(x, 250); now max(x, 260)"),
        ),
        (
            {"values": {"p": {"by": "c", "cases": {"web": 1.1, "shop": 1}}}},
            {"values": {"p": {"by": "c", "cases": {"shop": 1, "web": 1.2}}}},
            ("case", "c web", "was 1.1; now 1.2"),
        ),
    ],
)
def test_each_kind_of_change_is_named(old, new, expected):
    assert expected in found(old, new)


@quick(40)
@given(models(), st.integers(0, 999))
def test_any_model_is_like_itself_and_unlike_one_whose_rows_differ(model, seed):
    from sqlgen.reference import score
    from sqlgen.reference.edge_rows import edge_rows

    assert sqlgen.diff(model, model).alike
    values = model.predictors[-1].parameters
    values[seed % len(values)] += 0.25
    edited = replace(model, predictors=(*model.predictors[:-1], model.predictors[-1].with_parameters(values)))
    rows = edge_rows(model)
    before, after = (next(iter(score(each, rows).values())) for each in (model, edited))
    if not np.allclose(before, after, rtol=1e-9, atol=0, equal_nan=True):
        assert not sqlgen.diff(model, edited).alike


@pytest.fixture
def refit(tmp_path):
    def graded(terms):
        grade = {"by": "cut(price, [0, 1.2, inf])", "labels": ["low", "<b>high|"]}
        return {"values": {"price": spec(terms), "grade": grade}, "outputs": ["price", "grade"]}

    random = np.random.default_rng(0)
    frame = pd.DataFrame({"r": random.choice(list(REGION), 500), "x": random.random(500), "w": random.random(500)})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    for name, terms in (("old", {"r": REGION, "x": 0.1}), ("new", {"r": {"n": 0, "s": 0.05}, "x": 0.15})):
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(graded(terms), sort_keys=False))
    return frame, [tmp_path / "old.yaml", tmp_path / "new.yaml", "--data", tmp_path / "rows.csv", "--weight", "w"]


def test_the_impact_matches_pandas(refit):
    frame, arguments = refit
    result = run("diff", *arguments, "--format", "json")
    impact = json.loads(result.stdout)["impact"]
    frame["old"] = np.exp(frame.r.map(REGION) + 0.1 * frame.x)
    frame["new"] = np.exp(frame.r.map({"n": 0, "s": 0.05}) + 0.15 * frame.x)
    both = frame.dropna()
    change, south = both.new / both.old - 1, both[both.r == "s"]
    assert result.exit_code == 1
    assert impact["overall"]["change"] == pytest.approx((both.new @ both.w) / (both.old @ both.w) - 1)
    assert impact["null_causes"] == {"r: unknown level": len(frame) - len(both)}
    bands = {band["label"]: band["weight"] for band in impact["dislocation"]}
    assert bands["up 2% to 5%"] == pytest.approx(both.w[(change > 0.02) & (change <= 0.05)].sum())
    assert impact["segments"][0]["label"] == "r: s"
    assert impact["segments"][0]["new"] == pytest.approx(np.average(south.new, weights=south.w))
    assert [row["row"] - 1 for row in impact["largest_moves"]] == list((both.new - both.old).abs().nlargest(10).index)
    moved = {"output": "grade", "old": "<b>high|", "new": "low", "rows": ((both.old > 1.2) & (both.new <= 1.2)).sum()}
    assert moved in impact["reclassified"]


def test_an_exposure_that_the_offset_reads_counts_once():
    old, new = (spec({"r": {"n": 0, "s": value}}, offset="log(e)") for value in (0, math.log(2)))
    overall = sqlgen.diff(old, new, {"r": ["n", "s"], "e": [3, 1]}, weight="e").impact.overall
    assert (overall.old, overall.new) == pytest.approx((1, 1.25))


def test_markdown_shows_levels_as_typed_and_the_exit_code_says_alike(refit):
    _, arguments = refit
    assert r"| grade | \<b\>high\| | low |" in run("diff", *arguments, "--format", "markdown").stdout
    assert run("diff", arguments[0], arguments[0]).exit_code == 0


def test_rounding_in_a_row_whose_terms_cancel_is_no_change():
    old = spec({"x": 0.7, "g": {"a": 0, "b": 0.3}}, "logit", 0.1)
    new = spec({"g": {"a": -0.3, "b": 0}, "x": 0.7}, "logit", 0.4)
    rows = {"x": [-1 / 7, -4 / 7, 1.0], "g": ["a", "b", "a"]}
    assert sqlgen.diff(old, new, rows).alike
    assert sqlgen.diff(old, new | {"intercept": 0.4 + 5e-12}, rows).impact.changed_rows == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("coalesce(x, z, w, v, 1)", "coalesce(x, z, w, v, 2)"),
        ("x + z + w", "x + z + w + max(x - 500, 0) * max(z - 500, 0) * max(w - 500, 0)"),
    ],
    ids=["all NULL", "all large"],
)
def test_a_change_that_needs_several_odd_values_at_once_is_found(old, new):
    assert not sqlgen.diff({"values": {"score": old}}, {"values": {"score": new}}).alike
