"""`check --emit` must pass on the model's SQL, and fail if any one coefficient, level or edge in it is wrong."""

import re
from contextlib import suppress
from dataclasses import replace

import duckdb
import numpy as np
import pytest
from hypothesis import given

import sqlgen
from sqlgen.checking.emitting import KNOWN_ROWS
from sqlgen.checking.known_rows import KnownRows
from sqlgen.model import Outputs
from sqlgen.sql.dialect import load_dialect
from sqlgen.sql.query import select_sql
from tests.dbt_project.projects import GRADED, by_level, numbered, with_draws
from tests.strategies import models, quick
from tests.support import EXAMPLES

RANDOM = np.random.default_rng(3)


def numbers(count):
    return RANDOM.normal(0, 0.3, count).round(6).tolist()


def levels(names):
    return dict(zip(names, numbers(len(names)), strict=True))


TERMS = {
    "x": 0.3,
    "income": 2e-6,
    "g": levels(["a", "b", "(other)"]),
    "g:h": {"a": levels("uv"), "b": levels("v")},
    "g:flag": levels(["a", "b"]),
    "h:max(x - 9, 0)": levels("uv"),
    "cut(age, [0, 25, 25.5, 65, inf])": numbers(4),
    "cut(age, [0, 40, inf]):cut(2 * x, [-inf, 1, 19, inf])": [numbers(3), numbers(3)],
    "cut(age, [0, 30, inf]):age": [0.01, -0.02],
    "natural_spline(z, [0, 1, 1.1, 5])": numbers(4),
}
INPUTS = {"g": {"unseen": "(other)"}, "flag": {"type": "boolean"}, "x": {"range": [0, 10]}}
SPECS = {
    "logit": {"link": "logit", "intercept": -1.5, "coefficients": TERMS},
    "far from 0": {"link": "probit", "intercept": -80, "coefficients": TERMS | {"year": 0.04}},
    "softmax": {"link": "softmax", "classes": {"no": None, "yes": {"intercept": -9, "coefficients": TERMS}}},
    "ordinal": {"link": "probit", "classes": ["a", "b", "c"], "cutpoints": [30, 31], "coefficients": TERMS | {"w": 3}},
}


def verdicts(engine, script):
    return [engine.query(query)[0][0].as_py() for query in script.split(";\n") if query.strip()]


def mutants(model):
    """The model with each coefficient in turn wrong in its seventh digit."""
    for at, predictor in enumerate(model.predictors):
        for place, name in enumerate(predictor.parameter_names):
            values = predictor.parameters
            values[place] += 1e-6 * (abs(values[place]) or 1)
            predictors = (*model.predictors[:at], predictor.with_parameters(values), *model.predictors[at + 1 :])
            yield name, replace(model, predictors=predictors)


@pytest.mark.parametrize("name", SPECS)
def test_each_wrong_coefficient_fails(sqlite_engine, name):
    model, dialect = sqlgen.load(SPECS[name] | {"inputs": INPUTS}), load_dialect("sqlite")
    known = KnownRows(model, dialect, Outputs(), {})

    def verdict(scored):
        query = known.query("check.sql.jinja", scoring=select_sql(scored, dialect, KNOWN_ROWS), queries=1)
        return verdicts(sqlite_engine, query)

    assert verdict(model) == ["PASS"]
    assert [name for name, mutant in mutants(model) if verdict(mutant) != ["FAIL"]] == []


def test_a_grade_masks_no_wrong_number_behind_it(duckdb_engine):
    query = sqlgen.emit_check(GRADED, "duckdb")
    assert verdicts(duckdb_engine, query) == ["PASS"]
    for number in re.findall(r"\d+\.\d+", repr(GRADED)):
        mutant = in_scoring(query, f"{number}e0", f"{float(number) * 1.001}e0")
        assert verdicts(duckdb_engine, mutant) == ["FAIL"], number


@pytest.mark.parametrize("path", ["motor/premium.yaml", "scorecard/card.yaml", "framingham/risk.yaml"])
def test_the_check_of_each_example_calculation_passes(engine, path):
    assert verdicts(engine, sqlgen.emit_check(EXAMPLES / path, engine.dialect, why_null=True)) == ["PASS"]


def in_scoring(query, old, new):
    """The query with its model altered, and its rows as they were."""
    rows, start, rest = query.partition("FROM known_changes")
    rest = re.sub("--.*", "", rest)
    assert old in rest
    return rows + start + rest.replace(old, new)


@pytest.mark.parametrize(
    ("old", "new"), [("25.5", "25.5001"), ("25.5", "25.4999"), ("'v'", "'V'"), ("17.25", "17.251")]
)
def test_a_wrong_edge_or_level_fails(sqlite_engine, old, new):
    terms = {"cut(age, [0, 25.5, inf])": [0, 1], "cut(2 * x, [-inf, 17.25, inf])": [0, 1], "g:h": TERMS["g:h"]}
    query = sqlgen.emit_check(sqlgen.load({"link": "identity", "coefficients": terms}), "sqlite")
    assert verdicts(sqlite_engine, in_scoring(query, old, new)) == ["FAIL"]


@pytest.mark.parametrize("count", [2_500, pytest.param(60_000, marks=pytest.mark.heavy)])
def test_one_level_among_many_fails(duckdb_engine, count):
    values = {f"L{n}x": value for n, value in enumerate(RANDOM.normal(0, 1, count).tolist())}
    query = sqlgen.emit_check(sqlgen.load({"link": "logit", "coefficients": {"x": 0.25, "g": values}}), "duckdb")
    assert verdicts(duckdb_engine, query) == ["PASS"]
    for n in RANDOM.integers(count - 1, size=3):
        level, neighbour = f"L{n}x", f"L{n + 1}x"
        wrong = in_scoring(query, repr(values[level]), repr(values[level] + 1e-8))
        renamed = in_scoring(query, level, "other")
        swapped = in_scoring(in_scoring(renamed, neighbour, level), "other", neighbour)
        assert verdicts(duckdb_engine, wrong + renamed + swapped) == ["FAIL"] * 3


@pytest.mark.parametrize("per_draw", [False, True])
def test_one_wrong_draw_fails(duckdb_engine, per_draw):
    query = sqlgen.emit_check(with_draws(600), "duckdb", per_draw=per_draw)
    assert verdicts(duckdb_engine, query + in_scoring(query, "0.8125", "0.81251")) == ["PASS", "FAIL"]


def test_a_check_too_long_for_one_statement_is_several(duckdb_engine, monkeypatch):
    model, dialect = by_level(numbered(1500)), load_dialect("duckdb")
    size = len(sqlgen.to_sql(model, "duckdb", "t"))
    monkeypatch.setattr(dialect, "limits", replace(dialect.limits, statement_bytes=size + 20_000))
    script = sqlgen.emit_check(model, "duckdb")
    found = verdicts(duckdb_engine, script)
    assert len(found) > 1 and set(found) == {"PASS"} and max(map(len, script.split(";\n"))) <= size + 20_000
    assert "FAIL" in verdicts(duckdb_engine, script.replace("0.8125", "0.8126"))
    monkeypatch.setattr(dialect, "limits", replace(dialect.limits, statement_bytes=size + 1_000))
    with pytest.raises(sqlgen.InputError, match="no room"):
        sqlgen.emit_check(model, "duckdb")


def test_a_large_bigquery_check_comes_in_parts():
    parts = re.split(r"(?m)^(?=-- Part )", sqlgen.emit_check(by_level(numbered(25_000)), "bigquery"))[1:]
    assert len(parts) > 1 and max(len(part.encode()) for part in parts) <= 1_024_000


def test_the_check_of_any_model_passes(duckdb_engine):
    @quick(25)
    @given(models())
    def passes(model):
        with suppress(sqlgen.CheckError):  # no row has a score
            assert verdicts(duckdb_engine, sqlgen.emit_check(model, "duckdb")) == ["PASS"]

    passes()


def test_a_model_of_only_an_intercept_has_a_check():
    query = sqlgen.emit_check({"link": "log", "intercept": 1.25}, "duckdb")
    assert duckdb.sql(query).fetchall()[0][0] == "PASS"
    assert duckdb.sql(query.replace("1.25", "1.26", 1)).fetchall()[0][0] == "FAIL"
