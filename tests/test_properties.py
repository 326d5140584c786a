"""What holds for every model, name, level and row."""

import re

import numpy as np
import pytest
import sqlglot
from hypothesis import assume, given
from hypothesis import strategies as st
from sqlglot.tokens import TokenType

import sqlgen
from sqlgen.model import Outputs
from sqlgen.reference import Rows, design_matrix, evaluate, is_null, linear_predictor, scores_of
from sqlgen.reference.sensitivity import TOLERANCE, relative_errors, scales_of
from sqlgen.spec import model_of, parse_document, spec_of, spec_text
from sqlgen.sql.dialect import dialect_names, load_dialect
from tests.scoring import ROW, SOURCE, load_numbered, score_in
from tests.strategies import AWKWARD_NAMES, any_double, calculations, models, quick, rows_for, texts


def short_digits(reason):
    return re.sub(r"(\.\d{9})\d+", r"\1", reason) if isinstance(reason, str) else None


@pytest.mark.parametrize("specs", [models, calculations])
@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "sqlite"])
def test_sql_equals_the_reference(dialect, specs, request):
    engine = request.getfixturevalue(f"{dialect}_engine")
    scored = []

    @quick(80)
    @given(st.data())
    def agrees(data):
        spec, why_null = data.draw(specs()), data.draw(st.booleans())
        assume(spec.inputs)
        frame = data.draw(rows_for(spec))
        evaluation = evaluate(spec, Rows(spec.inputs, frame), Outputs(why_null=why_null))
        expected, scales = scores_of(evaluation), scales_of(evaluation)
        actual = score_in(engine, spec, frame, why_null=why_null)
        assert list(actual) == [*frame.column_names, *expected]
        for name, values in expected.items():
            got = actual[name]
            if name == "null_reason":  # an engine prints an unseen number with its own count of digits
                got, values = (np.array(list(map(short_digits, each.tolist())), dtype=object) for each in (got, values))
            if values.dtype == object:
                got = np.array([None if label != label else label for label in got.tolist()], dtype=object)
            assert relative_errors(got, values, scales[name]).max() <= TOLERANCE, (name, spec_text(spec))
        first = next(iter(expected))
        scored.extend(~is_null(expected[first]) & np.isfinite(scales[first]))

    agrees()
    assert 0.2 < np.mean(scored) < 0.95, "the rows must test both scores and NULLs"


def test_a_postgres_function_with_variables_equals_the_reference(postgres_engine, monkeypatch):
    monkeypatch.setattr("sqlgen.sql.functions._MOST_REPEATED", 0)

    @quick(60)
    @given(st.data())
    def agrees(data):
        spec = data.draw(st.one_of(models(), calculations()))
        assume(spec.inputs)
        frame, name = data.draw(rows_for(spec)), Outputs().main_name(spec)
        function = sqlgen.to_sql(spec, "postgres", form="function", name="drawn.score")
        postgres_engine.execute(f"DROP SCHEMA IF EXISTS drawn CASCADE; CREATE SCHEMA drawn; {function}")
        load_numbered(postgres_engine, frame)
        arguments = ", ".join(map(load_dialect("postgres").column, spec.column_types))
        got = postgres_engine.query(f"SELECT drawn.score({arguments}) FROM {SOURCE} ORDER BY {ROW}")[0].to_pylist()
        evaluation = evaluate(spec, Rows(spec.inputs, frame), Outputs())
        expected = scores_of(evaluation)[name]
        errors = relative_errors(np.array(got, dtype=expected.dtype), expected, scales_of(evaluation)[name])
        assert "plpgsql" in function and errors.max() <= TOLERANCE, spec_text(spec)

    agrees()


@quick(80)
@given(calculations(), st.booleans())
def test_a_saved_calculation_is_the_same_one(calculation, is_json):
    assert spec_of(parse_document(spec_text(calculation, is_json=is_json), is_json=is_json)) == calculation


@quick(150)
@given(models(coefficients=any_double), st.booleans())
def test_save_then_load_is_the_identity(model, is_json):
    text = spec_text(model, is_json=is_json)
    loaded = model_of(parse_document(text, is_json=is_json))
    assert loaded == model
    assert [value.hex() for predictor in loaded.predictors for value in predictor.parameters] == [
        value.hex() for predictor in model.predictors for value in predictor.parameters
    ]


@quick(50)
@given(st.data())
def test_the_design_matrix_gives_the_linear_predictor(data):
    model = data.draw(models())
    rows = Rows(model.inputs, data.draw(rows_for(model)))
    predictor = model.predictors[0]
    products = design_matrix(predictor, rows) * predictor.parameters
    sizes = np.nan_to_num(np.abs(products).sum(axis=1)) + 1
    assert relative_errors(products.sum(axis=1), linear_predictor(predictor, rows), sizes).max() <= TOLERANCE


def token_count(dialect, name, level, form):
    """How many tokens the statement has, apart from those that spell the level."""
    model = sqlgen.load(
        {
            "name": f"m{level}",
            "description": f"d{level}".replace("\n", " "),
            "link": "logit",
            "coefficients": {"g": {level: 0.5, "plain level": 0.0}},
            "inputs": {"g": {"column": name, "type": "text"}},
        }
    )
    facts = load_dialect(dialect)
    sql = sqlgen.to_sql(model, dialect, "source", form=form, name="v" if form == "view" else None)
    literal = facts.text(level)
    (parsed,) = sqlglot.parse(f"SELECT {literal}", read=facts.sqlglot)
    assert len(parsed.expressions) == 1
    repeats = sql.count("plain level")  # some dialects write an expression's sum several times
    tokens = sqlglot.tokenize(sql, read=facts.sqlglot)
    inside = [token.token_type for token in sqlglot.tokenize(literal, read=facts.sqlglot)]
    assert len(inside) < 16 and TokenType.SEMICOLON not in inside
    return len(tokens) - len(inside) * repeats


@quick(300)
@given(
    st.sampled_from(dialect_names()),
    st.sampled_from(AWKWARD_NAMES),
    texts.filter(lambda level: "plain" not in level),
    st.sampled_from(["select", "expression", "view"]),
)
def test_no_name_or_level_changes_a_statements_structure(dialect, name, level, form):
    try:
        awkward = token_count(dialect, name, level, form)
    except sqlgen.InputError as error:
        assert "column:" in str(error)
    else:
        assert awkward == token_count(dialect, "plain", "level", form)
