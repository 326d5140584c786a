"""Habits and limits that belong to one dialect."""

import numpy as np
import pyarrow as pa
import pytest

import sqlgen
from sqlgen.engines import open_sandbox
from sqlgen.errors import InputError
from sqlgen.spec import model_of
from sqlgen.sql.dialect import dialect_names, load_dialect
from tests.conformance.targets import linear
from tests.scoring import score_in
from tests.support import EXAMPLES, run

LEVELS = linear({"s": {"a": 1, "a\\b": 2, "é": 3}})


def predictions(engine, model):
    return engine.query(sqlgen.to_sql(model, engine.dialect, "t"))["prediction"].to_pylist()


def test_snowflake_finds_upper_case_columns_unless_a_name_is_quoted():
    model = linear({"age": 1, "x": 2, "my col": 3}, inputs={"x": {"column": '"lower"'}})
    sql = sqlgen.to_sql(model, "snowflake", 'db."Odd".t')
    assert all(name in sql for name in (" age::", '"lower"', '"my col"', 'DB."Odd".T'))
    with open_sandbox("snowflake") as engine:
        engine.load("t", pa.table({"age": [1], '"lower"': [10], "my col": [100]}))
        assert predictions(engine, model) == [321]


def test_sql_server_compares_text_exactly():
    sql = sqlgen.to_sql(LEVELS, "tsql", "t")
    assert "+ N'|') COLLATE Latin1_General_BIN2" in sql and "WHEN N'é|' THEN" in sql


def test_sql_server_refuses_deep_case_only_where_no_step_can_flatten_it():
    term = "x"
    for depth in range(11):
        term = f"ifelse(a{depth}, {term}, 0)"
    with pytest.raises(InputError, match=r"nests CASE 1\d deep, and SQL Server allows 10"):
        sqlgen.to_sql(linear({term: 1}), "tsql", form="function")
    assert sqlgen.to_sql(linear({"s": {"CASE " * 20: 1, "b": 2}}), "tsql", "t")


def test_redshift_refuses_a_function_of_33_arguments():
    with pytest.raises(InputError, match=r"takes 32\. Use form='view'"):
        sqlgen.to_sql(linear({f"x{n}": 1 for n in range(33)}), "redshift", form="function")


CASE_BLIND = {
    "duckdb": "CREATE TABLE t (s VARCHAR COLLATE NOCASE)",
    "postgres": "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);"
    "CREATE TABLE t (s text COLLATE blind)",
}


@pytest.mark.parametrize("filler", [0, 20, 300])
def test_a_column_that_ignores_case_still_matches_exactly(server_engine, filler):
    server_engine.execute(f"{CASE_BLIND[server_engine.dialect]}; INSERT INTO t VALUES ('a'), ('A'), ('B')")
    model = linear({"s": {"a": 1, "A": 5, "b": 2} | {f"P{n}": n for n in range(filler)}})
    assert sorted(predictions(server_engine, model), key=str) == [1, 5, None]


def test_a_function_with_variables_matches_exactly_too(server_engine):
    server_engine.execute(f"{CASE_BLIND[server_engine.dialect]}; INSERT INTO t VALUES ('a'), ('A'), ('B')")
    values = {
        "m": {"link": "probit", "coefficients": {"s": {"a": 0, "A": 50, "b": 2}}},
        "n": {"by": "s", "cases": {"a": 2, "A": 5, "b": 2}},
        "product": "m * n",
    }
    server_engine.execute(sqlgen.to_sql({"values": values}, server_engine.dialect, form="function", name="exactly"))
    assert sorted(server_engine.query("SELECT exactly(s) FROM t")[0].to_pylist(), key=str) == [1, 5, None]


def test_sqlite_ignores_nocase_and_never_reads_text_as_zero(sqlite_engine):
    sqlite_engine.execute(
        "CREATE TABLE t (s TEXT COLLATE NOCASE, x TEXT); INSERT INTO t VALUES ('a', '1.5'), ('A', ''), ('é', '3 kg')"
    )
    assert predictions(sqlite_engine, LEVELS) == [1, None, 3]
    assert predictions(sqlite_engine, linear({"x": 2})) == [3, None, None]


def test_a_sqlite_expression_reads_only_the_sources_columns(sqlite_engine):
    sqlite_engine.execute("CREATE TABLE t (`null` REAL); INSERT INTO t VALUES (0)")

    def query(name):
        spec = {"link": "logit", "coefficients": {name: 1}, "inputs": {name: {"missing": 9}}}
        return sqlite_engine.query(f"SELECT {sqlgen.to_sql(sqlgen.load(spec), 'sqlite', form='expression')} FROM t")

    assert query("null")[0].to_pylist() == [0.5]
    with pytest.raises(sqlgen.SqlgenError, match="no such column"):
        query("absent")


@pytest.mark.heavy
def test_mysql_never_reads_text_as_zero(mysql_engine):
    mysql_engine.execute("CREATE TABLE t (x VARCHAR(9)); INSERT INTO t VALUES ('1.5'), (''), ('NA'), ('1,5'), ('-2e0')")
    assert predictions(mysql_engine, linear({"x": 2})) == [3, None, None, None, -4]


@pytest.mark.heavy
def test_mysql_levels_survive_other_character_sets_and_modes(mysql_engine):
    mysql_engine.execute(
        r"CREATE TABLE t (s VARCHAR(9) CHARACTER SET latin1); INSERT INTO t VALUES ('a\\b'), ('é'), ('e'), ('A');"
        "SET sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'"
    )
    assert predictions(mysql_engine, LEVELS) == [2, 3, None, None]


@pytest.mark.heavy
def test_clickhouse_gives_null_for_an_unseen_level_in_a_plain_column(clickhouse_engine):
    clickhouse_engine.execute(
        "CREATE TABLE t ENGINE = Memory AS SELECT CAST(arrayJoin(['P1', 'new', '']) AS LowCardinality(String)) AS s"
    )
    model = model_of({"link": "identity", "coefficients": {"s": {f"P{n}": n for n in range(200)}}})
    assert predictions(clickhouse_engine, model) == [1, None, None]


@pytest.mark.parametrize("dialect", [name for name in dialect_names() if name != "clickhouse"])
def test_check_passes_and_says_what_ran(dialect):
    result = run("check", EXAMPLES / "claims.yaml", "--dialect", dialect)
    assert result.exit_code == 0, result.output
    assert (f"transpiled from {dialect}" in result.output) == (dialect not in ("duckdb", "sqlite", "bigquery"))


def test_the_list_says_which_dialects_are_only_parsed():
    lines = {line.split()[0]: line for line in run("dialects").stdout.splitlines()[1:]}
    assert list(lines) == dialect_names() and len(lines) == 12
    parsed = {name for name, line in lines.items() if "only parsed" in line}
    assert parsed == {"databricks", "redshift", "snowflake", "tsql"}
    assert f"run on {load_dialect('mysql').tested_on}" in lines["mysql"]


def test_sqlite_parses_many_classes_and_high_degrees(sqlite_engine):
    curve = f"poly(x, alpha={[0.5] * 20}, norm2={[1] * 22})"
    spec = {"link": "probit", "classes": list(range(9)), "cutpoints": list(range(-4, 4))}
    model = model_of(spec | {"coefficients": {curve: [0.01] * 20, "x": 2}})
    rows = {"x": [-1.0, 0.3, None, 1.5]}
    found, expected = score_in(sqlite_engine, model, rows), sqlgen.score(model, rows)
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values.astype(float), rtol=1e-10)


def test_an_expression_that_trino_would_never_finish_planning_is_refused():
    term = "x"
    for _ in range(14):
        term = f"log({term} + 1.5 * x + 2.5 * y + 3.5 * z + 4.5 * w + 5)"
    with pytest.raises(InputError, match="nest too deeply for Trino"):
        sqlgen.to_sql(linear({term: 1}), "trino", form="expression")
