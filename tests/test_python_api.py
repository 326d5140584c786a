"""The calls that a newcomer makes in a notebook."""

import inspect
from contextvars import copy_context

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sqlgen
from sqlgen.errors import in_shell, spelled
from tests.support import EXAMPLES, run

SPEC = {"link": "identity", "intercept": 1, "coefficients": {"x": 2, "g": {"<b>": 0, "c": 0.5}}}
ROWS = {"x": [1.0, None], "g": ["c", "c"]}
FUNCTIONS = [name for name in sqlgen.__all__ if name.islower()]


@pytest.fixture(scope="module")
def fitted():
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(30, 2)), columns=["a", "b"], index=range(90, 60, -1))
    return make_pipeline(StandardScaler(), LinearRegression()).fit(frame, frame.a - frame.b**2), frame


def test_a_function_takes_whatever_load_takes(fitted):
    pipeline, frame = fitted
    assert sqlgen.to_sql(pipeline, "duckdb", "t") == sqlgen.to_sql(sqlgen.load(pipeline), "duckdb", "t")
    assert sqlgen.show(model=EXAMPLES / "gentoo.yaml").startswith("gentoo: binomial")
    scores = sqlgen.score(pipeline, frame)
    assert scores.index.equals(frame.index)
    assert scores["prediction"].to_numpy() == pytest.approx(pipeline.predict(frame), rel=1e-12)


def test_a_fit_is_checked_against_its_own_predictions(fitted):
    pipeline, frame = fitted
    report = sqlgen.check(pipeline, data=frame)
    assert report.passed and [each.scored_rows for each in report.comparisons] == [30, 30]
    assert sqlgen.check(sqlgen.load(pipeline), data=frame, expect=pipeline.predict(frame)).passed
    assert not sqlgen.check(pipeline, data=frame, expect=pipeline.predict(frame) + 1e-6).passed


def test_a_fit_on_a_bare_array_takes_one(fitted):
    matrix = fitted[1].to_numpy()
    fit = LinearRegression().fit(matrix, matrix[:, 0] ** 2)
    assert len(sqlgen.check(fit, data=matrix).comparisons) == 2
    assert sqlgen.score(fit, matrix)["prediction"] == pytest.approx(fit.predict(matrix))


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_score_returns_the_kind_of_frame_that_it_was_given(kind):
    scores = sqlgen.score(SPEC, kind(ROWS))
    assert type(scores) is type(kind(ROWS))
    np.testing.assert_equal(np.asarray(scores["prediction"]), [3.5, np.nan])


@pytest.mark.parametrize("name", FUNCTIONS)
def test_keywords_are_explicit_and_typed(name):
    function = getattr(sqlgen, name)
    parameters = inspect.signature(function).parameters.values()
    assert [each.name for each in parameters if each.kind == each.VAR_KEYWORD or each.annotation is each.empty] == []
    with pytest.raises(sqlgen.InputError, match=f"{name}.. has no keyword 'prefx'"):
        function(SPEC, prefx="a")


def test_a_misspelt_keyword_names_the_right_one():
    with pytest.raises(TypeError, match="Did you mean 'prefix'"):
        sqlgen.score(SPEC, ROWS, prefx="a")
    with pytest.raises(sqlgen.InputError, match="missing a required argument: 'frame'"):
        sqlgen.score(SPEC)


def test_an_error_spells_an_option_as_its_reader_would():
    with pytest.raises(sqlgen.InputError, match="Add reasons=4"):
        sqlgen.score(SPEC, ROWS, adverse="up")
    assert "Add --reasons 4" in run("score", EXAMPLES / "gentoo.yaml", "-", "--adverse", "up", stdin="").stderr


def test_options_are_spelled_for_python_or_the_shell():
    options = {"form": "view", "respell": False, "why_null": True, "terms": {"b.1": "my age"}}
    assert spelled(options) == "form='view', respell=False, why_null=True, terms={'b.1': 'my age'}"
    shell = copy_context()
    shell.run(in_shell.set, True)
    assert shell.run(spelled, options) == "--as view --no-respell --why-null --term 'b.1=my age'"


def test_a_model_shows_as_a_table_and_gives_a_frame():
    model = sqlgen.load(SPEC)
    assert "<td>&lt;b&gt;</td>" in model._repr_html_()
    assert model.to_frame().to_dict("list") == {
        "term": ["(Intercept)", "x", "g", "g"],
        "level": ["", "", "<b>", "c"],
        "estimate": [1, 2, 0, 0.5],
    }
    both = sqlgen.load({"values": {"a": SPEC, "b": SPEC, "total": "a + b"}})
    assert list(both.to_frame()["model"]) == ["a"] * 4 + ["b"] * 4
    assert "<td>a + b</td>" in both._repr_html_()
