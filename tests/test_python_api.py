"""The calls that a newcomer makes in a notebook."""

import inspect
from contextvars import copy_context

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression, LogisticRegression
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


def test_a_check_on_4_byte_floats_is_not_failed_by_the_fits_own_rounding(fitted):
    singles = fitted[1].astype(np.float32)
    assert sqlgen.check(LinearRegression().fit(singles, singles.a**2), data=singles).passed


def test_a_fit_on_a_bare_array_takes_one(fitted):
    matrix = fitted[1].to_numpy()
    fit = LinearRegression().fit(matrix, matrix[:, 0] ** 2)
    assert len(sqlgen.check(fit, data=matrix).comparisons) == 2
    assert sqlgen.score(fit, matrix)["prediction"] == pytest.approx(fit.predict(matrix))


@pytest.mark.parametrize("prepend", [True, False])
def test_an_array_lines_up_with_a_statsmodels_fit(fitted, prepend):
    bare = fitted[1].to_numpy()
    matrix = sm.add_constant(bare, prepend=prepend)
    fit = sm.OLS(bare[:, 0] ** 2, matrix).fit()
    for rows in (matrix, bare):
        assert sqlgen.score(fit, rows)["prediction"] == pytest.approx(fit.fittedvalues)
    with pytest.raises(sqlgen.InputError, match="column of ones"):
        sqlgen.score(fit, matrix[:, ::-1])
    with pytest.raises(sqlgen.InputError, match="is a ndarray"):  # its inputs are x1 and x2, wherever they stood
        sqlgen.score(sqlgen.load(fit), matrix)


def test_an_array_must_have_the_columns_that_were_fitted(fitted):
    pipeline, frame = fitted
    matrix = frame.to_numpy()
    assert sqlgen.score(pipeline, matrix)["prediction"] == pytest.approx(pipeline.predict(frame))
    fit = LinearRegression().fit(matrix, matrix[:, 0] ** 2)
    assert sqlgen.check(sqlgen.load(fit), data=matrix, expect=fit.predict(matrix)).passed
    assert sqlgen.score(fit, frame.set_axis([0, 1], axis=1)).index.equals(frame.index)
    with pytest.raises(sqlgen.InputError, match="has 3 columns, but the fit has 2"):
        sqlgen.score(fit, np.c_[frame.index, matrix])


def test_a_check_says_when_the_fit_cannot_predict_from_the_rows(fitted, caplog):
    raw = fitted[1].assign(g=["p", "q"] * 15)
    fit = sm.OLS(raw.a**2, pd.get_dummies(raw, dtype=float)).fit()
    assert len(sqlgen.check(fit, data=raw).comparisons) == 1
    assert "give them as expect=" in caplog.text


def test_a_list_may_be_one_value_an_index_or_an_array(fitted):
    frame = fitted[1]
    fit = LogisticRegression().fit(frame.to_numpy(), (frame.a > 0) * 1)
    model = sqlgen.load(fit, names=frame.columns, classes=np.array([1, 0]))
    assert (list(model.inputs), model.response.classes) == (["a", "b"], (1, 0))
    assert sqlgen.to_sql(SPEC, "duckdb", "t", keep="id") == sqlgen.to_sql(SPEC, "duckdb", "t", keep=["id"])
    assert len(sqlgen.synth(SPEC, 1e2)) == 100


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rows: sqlgen.to_sql(SPEC, "duckdb", rows), "table takes one name or text, not a DataFrame"),
        (lambda rows: sqlgen.audit(SPEC, rows, actual=rows.x), "actual takes one name or text, not a Series"),
        (lambda rows: sqlgen.score_file(SPEC, rows), "data takes a file's path"),
        (lambda rows: sqlgen.save(SPEC, None), "path takes a file's path, not None"),
        (lambda rows: sqlgen.score(SPEC, rows, prefix=None), "prefix takes one name or text, not None"),
        (lambda rows: sqlgen.synth(SPEC, seed=None), "seed takes a whole number"),
        (lambda rows: sqlgen.synth(SPEC, "10"), "rows takes a whole number, not '10'"),
        (lambda rows: sqlgen.load(SPEC, threshold="0.5"), "threshold takes a number"),
        (lambda rows: sqlgen.load(SPEC, levels=["a"]), "levels takes a mapping"),
        (lambda rows: sqlgen.to_sql(SPEC, "duckdb", "t", replace="no"), "takes True or False"),
        (lambda rows: sqlgen.to_sql(SPEC, "duckdb", "t", times=[1]), r"Give that to sqlgen\.load"),
        (lambda rows: sqlgen.show(pd.Series({"x": 1.0})), r"(?s)link=.*Give that to sqlgen\.load"),
    ],
)
def test_a_value_of_the_wrong_kind_is_named(call, message):
    with pytest.raises(sqlgen.InputError, match=message):
        call(pd.DataFrame(ROWS))


def test_an_output_that_is_all_null_keeps_its_type():
    assert sqlgen.score(SPEC, pl.DataFrame(ROWS).head(1), why_null=True).schema["null_reason"] == pl.String


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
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
