"""What cannot be a spec is refused by line, and only what was read is run."""

import pytest

from sqlgen.errors import CheckError, InputError
from sqlgen.readers.core.symbolic import axes

REFUSED = {
    "line 2: SUM.x. is an aggregate": "SELECT\n1 + SUM(x) AS s FROM t",
    "line 2: .* is a window.*column=": "SELECT x + 1 AS a,\nAVG(x) OVER () AS s FROM t",
    "line 3: GROUP BY": "SELECT g, 2 * g AS s\nFROM t\nGROUP BY g",
    "line 2: .*second real table, rates": "SELECT x * r.v AS s FROM t\nJOIN rates r ON r.k = t.k",
    "line 2: this joins real rows to real rows": "SELECT a.x + b.x AS s FROM t a\nJOIN t b ON a.parent = b.id",
    "line 1: this subquery reads the rows of a real table": "SELECT x + (SELECT y FROM t LIMIT 1) AS s FROM t",
    "line 2: a row can match several": "SELECT x + v AS s FROM t\nJOIN (VALUES ('a', 1), ('a', 2)) r (k, v) ON g = k",
    "line 2: UNION joins two": "SELECT x + 1 FROM t\nUNION ALL SELECT x FROM u",
    "line 2: a second statement": "SELECT x + 1 FROM t;\nDELETE FROM t",
    "line 1: this is not a SELECT": "UPDATE t SET s = 2 * x",
    "line 2: a spec cannot hold RANDOM": "SELECT x +\nRANDOM() AS s FROM t",
    "line 1: .*is not a table that sqlgen can follow": "SELECT 2 * x AS s FROM read_csv('rows.csv')",
    "line 2: nothing here gives the column y": "WITH a AS (SELECT x FROM t)\nSELECT x + y AS s FROM a",
    "line 2, at .*: this is not duckdb SQL": "SELECT x +\nCASE WHEN THEN FROM t",
    "a quote or a comment is not closed": "SELECT x + 'a",
    "line 2: of dbt's Jinja.*dbt compile": "SELECT x\n* {{ var('rate') }} AS s FROM {{ ref('t') }}",
    "holds no query": "-- nothing\n",
    "computes nothing": "SELECT id, 2 AS version FROM t",
    "both as text and as a number": "x + CASE WHEN x = 'a' THEN 1 ELSE 0 END",
    "line 1: text can be tested for equality": "CASE WHEN g < 'm' THEN 1 ELSE 0 END",
    "line 1: this is SAS code": "proc sql;\nselect 2 * x as s from t;\nquit;",
    "line 2: this is SAS code": "select 2 * x as z,\n1 / (1 + exp(-calculated z)) as p from t",
    "line 3: this is SAS code": "_LP0 = 0;\n_LP0 = _LP0 + 0.03 * AGE;\nif AGE = . then do;",
    "line 1: IS is read only before NULL": "CASE WHEN age IS MISSING THEN 1 ELSE 0 END",
    "line 1: integer_division can change": "SET integer_division = true;\nSELECT 7 / 2 * x AS s FROM t",
    "line 2: two columns are called s": "SELECT 2 * x AS s,\n3 * x AS s FROM t",
    "line 1: a spec can compare home with job only as numbers": "x + CASE WHEN home = job THEN 1 ELSE 0 END",
    "line 1: .*numbers from 1 up": "x + CASE WHEN RIGHT(g, -1) = 'a' THEN 1 ELSE 0 END",
    "line 1: the text 'a' is used as a number": "x + CASE WHEN g = CHR('a') THEN 1 ELSE 0 END",
    "nests deeper than the limit": "(" * 5000 + "x" + ")" * 5000,
    "longer than the limit": "x" + " " * 5_000_000,
}


@pytest.mark.parametrize("message", REFUSED)
def test_it_is_refused_with_its_line(message, read):
    with pytest.raises(InputError, match=rf"legacy\.sql: .*{message}"):
        read(REFUSED[message])


@pytest.mark.parametrize(
    ("message", "dialect", "sql"),
    [
        ("variables are not read", "tsql", "DECLARE @b FLOAT = 0.2;\nSELECT @b * x AS s FROM t"),
        ("a function here lacks an argument", "tsql", "x + DATEDIFF(year, closed)"),
        ("ANSI_NULLS", "tsql", "SET ANSI_NULLS OFF\nGO\nSELECT IIF(x = NULL, 1, 2) + y AS s FROM t"),
        ("'N' equals 'n' here only because", "tsql", "x + IIF(LEFT(g, 1) = 'n', 1, 0)"),
        ("SQL Server's REPLACE", "tsql", "x + IIF(REPLACE(g, 'n', '') = 'orth', 1, 0)"),
        ("MySQL's TRIM", "mysql", "x + IF(TRIM(LEADING 'os' FROM g) = 'uth', 1, 0)"),
        ("ClickHouse takes x for the later column", "clickhouse", "SELECT x + y AS s, 2 * z AS x FROM t"),
    ],
)
def test_what_a_translation_would_do_otherwise_is_refused(message, dialect, sql, read):
    with pytest.raises(InputError, match=f"line 1: {message}"):
        read(sql, dialect, levels={"g": ["North", "south"]})


def test_a_lookup_that_nothing_matches_is_refused(read):
    with pytest.raises(InputError, match="no value of 'g' would give a score"):
        read("x + CASE WHEN UPPER(g) = 'north' THEN y END", levels={"g": ["north"]})


def test_the_dialect_and_the_column_must_be_known(read):
    with pytest.raises(InputError, match="Name its own with dialect="):
        read("2 * x", None)
    with pytest.raises(InputError, match=r"no column 'scor'\. Did you mean 'score'"):
        read("SELECT 2 * x AS score FROM t", column="scor")


def test_nothing_but_the_score_is_run(read, tmp_path):
    """Any of these would fail the import if it ran, since the sandbox has no files."""
    own = tmp_path / "legacy.sql"
    sql = f"""
        DROP TABLE IF EXISTS scores;
        CREATE TABLE scores AS
        WITH unused AS (SELECT * FROM read_text('{own}'))
        SELECT (SELECT content FROM read_text('{own}')) AS note, 1 + 2 * x AS score
        FROM '{tmp_path / "rows.csv"}' WHERE x IN (SELECT size FROM read_text('{own}'))
    """
    assert read(sql, column="score").predictor.parameters == [1, 2]
    assert list(tmp_path.iterdir()) == [own]


def test_a_misreading_at_one_edge_fails_the_import(read, monkeypatch):
    monkeypatch.setattr(axes, "Bands", lambda x, edges, _, *rest, right=axes.Bands: right(x, edges, "right", *rest))
    with pytest.raises(CheckError, match=r"differs from the query on DuckDB.*'age': 25"):
        read("x + CASE WHEN age < 25 THEN 1 WHEN age >= 25 THEN 2 END")


def test_a_query_that_does_not_run_is_not_imported(read):
    with pytest.raises(CheckError, match="the query itself does not run"):
        read("1 + x * ERFC(y)", "sqlite")
