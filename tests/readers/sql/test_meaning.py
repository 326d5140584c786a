"""Each dialect's meaning is kept, as its real engine shows, and what looks like a mistake is pointed out."""

from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sqlgen.errors import InputError
from sqlgen.reference import score
from tests.scoring import ROW, SOURCE, in_row_order, load_numbered
from tests.strategies import quick

ROWS = {
    "x": [-7.5, -2.5, -0.5, 0.0, 0.5, 1.5, 2.5, 24.0, 24.5, 25.0, 1e3, None, None],
    "y": [2.0, None, 3.0, -1.0, 0.0, 1.5, 7.0, 2.0, 0.25, -4.0, 5.0, 1.0, None],
    "n": [-7, 7, 0, 19, 20, -20, 3, None, 1, 2, 5, 4, 9],
    "g": ["a", "b", "c", None, "new", "a", "b", "c", "a", None, "b", "a", "c"],
}
#: Each means something else on some engine than on another.
HABITS = [
    "x + 7 / 2",
    "n / 2 + y",
    "n / 2.0 + y",
    "y + n % 3",
    "CAST(x AS INTEGER) + y",
    "ROUND(x) + y",
    "ROUND(CAST(x AS DECIMAL(20, 9)), 0) + y",
    "GREATEST(x, y, 1) + n",
    "LEAST(x, 2) + n",
    "LOG(ABS(x) + 1) + y",
    "y + CASE WHEN x < 0 THEN 1 WHEN x < 25 THEN 2 ELSE 3 END",
    "y + CASE WHEN x BETWEEN 0 AND 24 THEN 1 WHEN x BETWEEN 25 AND 99 THEN 2 END",
    "y + CASE WHEN g NOT IN ('a', NULL) THEN 1 WHEN g = NULL THEN 2 WHEN g <> 'b' THEN 3 ELSE 4 END",
    "CASE WHEN 1 = 0 AND y > 0 THEN 1 WHEN 1 = 1 THEN 2 * x ELSE n END",
    "n + CASE WHEN x < 1 THEN 2 END * CASE g WHEN 'a' THEN 1 ELSE 0 END * CASE g WHEN 'b' THEN 1 ELSE 0 END",
    "ROUND(CAST(EXP(x / 1000.0) AS DECIMAL(20, 9)), 5) + y",
    "CASE WHEN g = 'a' THEN 2 * x ELSE 0 END + n",
    "CASE WHEN x > 1 OR y > 1 THEN 1 WHEN NOT (x > 1 AND y > 1) THEN 2 ELSE 3 END + n",
    "CASE WHEN x / NULLIF(y, 0) < 1 THEN 10 ELSE 20 END + n",
    "y + CASE WHEN CAST(g AS CHAR(1)) = 'n' THEN 1 ELSE 0 END",
    "y + CASE WHEN g = 'A' THEN 1 ELSE 0 END + CASE WHEN g = 'a' THEN 2 ELSE 0 END",
    "y + CASE WHEN g LIKE 'N%' THEN 1 ELSE 0 END",
]
WORDS = {
    "sqlite": {"GREATEST": "MAX", "LEAST": "MIN"},
    "mysql": {"INTEGER": "SIGNED"},
    "bigquery": {
        "CHAR(1)": "STRING",
        "INTEGER": "INT64",
        "n % 3": "MOD(n, 3)",
        "DECIMAL(20, 9)": "NUMERIC",
        "g = NULL": "FALSE",
    },
    "clickhouse": {
        "CHAR(1)": "Nullable(String)",
        "INTEGER": "Nullable(Int64)",
        "DECIMAL(20, 9)": "Nullable(Decimal(20, 9))",
    },
}


def assert_means_the_same(read, engine, expression):
    spec = read(expression, engine.dialect, data=ROWS)
    theirs = in_row_order(engine.query(f"SELECT {ROW}, {expression} AS score FROM {SOURCE}"))["score"].to_pylist()
    np.testing.assert_allclose(
        score(spec, ROWS)["prediction"], np.array(theirs, float), 1e-12, 1e-12, err_msg=expression
    )


@pytest.mark.parametrize(
    "dialect",
    [
        "duckdb",
        "postgres",
        "sqlite",
        *(pytest.param(name, marks=pytest.mark.heavy) for name in ("mysql", "clickhouse", "bigquery")),
    ],
)
def test_the_spec_scores_as_the_real_engine_does(dialect, read, request):
    engine = request.getfixturevalue(f"{dialect}_engine")
    load_numbered(engine, ROWS)
    for expression in HABITS:
        for usual, own in WORDS.get(dialect, {}).items():
            expression = expression.replace(usual, own)
        assert_means_the_same(read, engine, expression)


def test_a_view_as_postgres_prints_it_keeps_its_meaning(read, postgres_engine):
    load_numbered(postgres_engine, ROWS)
    expression = """+1.5 + 2 * x + CASE WHEN y BETWEEN SYMMETRIC 3 AND 1 THEN -0.2 ELSE 0 END
        + CASE WHEN g::CHAR(1) = 'n' THEN 7 WHEN g NOT IN ('a', 'b') THEN 1 WHEN g IN ('a', 'z') THEN 2 ELSE 3 END"""
    postgres_engine.execute(f"CREATE TEMP VIEW printed AS SELECT {ROW}, {expression} AS score FROM {SOURCE}")
    (printed,) = postgres_engine.query("SELECT pg_get_viewdef('printed') AS sql")["sql"].to_pylist()
    theirs = in_row_order(postgres_engine.query("SELECT * FROM printed"))["score"].to_pylist()
    np.testing.assert_allclose(score(read(printed, "postgres", data=ROWS), ROWS)["prediction"], np.array(theirs, float))


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("postgres", "WITH a AS (SELECT 2 * x AS x FROM t) INSERT INTO b (s) SELECT 1 + x FROM a", [6, 8]),
        ("duckdb", "INSERT INTO b (eta, s) SELECT 2 * x AS z, 1 + z AS w FROM t", [6, 8]),
        (
            "postgres",
            "SELECT x + COALESCE(w, 0) + CASE g WHEN 'south' THEN 10 ELSE 0 END AS s "
            "FROM t LEFT JOIN (VALUES ('North', 1), ('West', 2)) AS v (g, w) USING (g)",
            [3.5, 13.5],
        ),
        ("postgres", "SET search_path TO a, b; SELECT x + (g::CHAR = 'N')::INT AS s FROM t", [3.5, 3.5]),
        ("tsql", "x + IIF(CONVERT(VARCHAR(2), g) = 'so', 1, 0)", [2.5, 4.5]),
        ("tsql", "x + ISNULL(n, 35.5) + ISNULL(n, 35.0) / 10", [5.5, 41.5]),
        ("tsql", "ROUND(x * 0.31, 1, 1)", [0.7, 1.0]),
        ("snowflake", "SELECT x + n AS s FROM (SELECT * EXCLUDE (n), COALESCE(n, 5) AS n FROM t)", [5.5, 8.5]),
        ("tsql", "POWER(2.0, x)", [5.7, 11.3]),
        ("mysql", "x + IF(g LIKE 'n%', 1, 0)", [3.5, 3.5]),
        ("tsql", "x + IIF(g = 'NORTH', 1, 0) + CASE g WHEN 'north' THEN 2 WHEN 'NORTH' THEN 4 ELSE 0 END", [5.5, 3.5]),
        ("mysql", "x + IF(n, 1, 0)", [3.5, 3.5]),
        ("sqlite", "MOD(x, 2) + x % 2", [0.5, 2.5]),
        ("postgres", "{fn LOG({fn EXP(x)})} + {fn CONVERT({fn IFNULL(n, 1)}, SQL_DOUBLE)} / 2", [4, 4]),
    ],
)
def test_what_a_translation_would_lose_is_kept(dialect, sql, expected, read):
    """The proof runs sqlglot's reading of the text, and so cannot show these. The values are worked out by rule."""
    rows = {"x": [2.5, 3.5], "g": ["North", "south"], "n": [3, None]}
    np.testing.assert_allclose(score(read(sql, dialect, data=rows), rows)["prediction"], expected)


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("duckdb", "x + MAP {'a': 1, 'b': 0}[g]"),
        ("duckdb", "x + MAP_FROM_ENTRIES([('a', 1), ('b', 0)])[g]"),
        ("duckdb", "x + LIST_TRANSFORM([g = 'a'], LAMBDA hit: hit::INT)[1]"),
        ("duckdb", "SELECT 1 * x AS s FROM (SELECT * REPLACE (x + (g = 'a')::INT AS x) FROM t)"),
        ("duckdb", "SELECT x + w AS s FROM (VALUES ('a', 1), ('b', 0)) v (k, w) JOIN t ON g = k"),
        ("postgres", "CREATE VIEW v (s) AS SELECT x + (g IN (SELECT k FROM (VALUES ('a'), ('c')) v (k)))::INT FROM t"),
        ("postgres", "x + (g = ANY ('{a,c}'::TEXT[]))::INT"),
        ("clickhouse", "x + multiIf(g = 'a', 1, g = 'b', 0, NULL)"),
        ("tsql", "x + CAST(IIF(g = 'a', 1.9, 0.9) AS INT)"),
    ],
)
def test_other_ways_to_look_a_level_up(dialect, sql, read):
    assert list(score(read(sql, dialect), {"x": [0.5, 0.5], "g": ["a", "b"]})["prediction"]) == [1.5, 0.5]


numbers = st.sampled_from(["0", "1", "2.5", "-0.5", "24", "25"])
columns = st.sampled_from(["x", "y"])


def conditions(values):
    simple = (
        st.builds(
            "{} {} {}".format, columns | values, st.sampled_from(["<", "<=", ">", ">=", "=", "<>"]), numbers | columns
        )
        | st.builds("{} BETWEEN {} AND {}".format, columns, numbers, numbers)
        | st.builds("{} IN ({}, {})".format, columns, numbers, numbers)
        | st.builds("{} IS {}NULL".format, st.just("g") | columns | values, st.sampled_from(["", "NOT "]))
        | st.sampled_from(
            ["g = 'a'", "g <> 'b'", "g IN ('b', 'c')", "COALESCE(g, 'c') = 'c'", "NULLIF(g, 'a') IS NULL"]
        )
    )
    return simple | st.builds("({} {} {})".format, simple, st.sampled_from(["AND", "OR", "AND NOT"]), simple)


def grown(values):
    arms = st.lists(st.builds("WHEN {} THEN {}".format, conditions(values), numbers | values), min_size=1, max_size=4)
    return (
        st.builds("CASE {} ELSE {} END".format, arms.map(" ".join), numbers | values | st.just("NULL"))
        | st.builds("({} {} {})".format, values, st.sampled_from("+-*"), values)
        | st.builds("{}({}, {})".format, st.sampled_from(["COALESCE", "GREATEST", "LEAST", "NULLIF"]), values, values)
    )


expressions = st.recursive(columns | numbers.map("{}::FLOAT8".format), grown, max_leaves=10)


def test_any_nest_of_cases_keeps_its_meaning(read, duckdb_engine):
    load_numbered(duckdb_engine, ROWS)

    @quick(25)
    @given(expressions, expressions)
    def check(first, second):
        assert_means_the_same(read, duckdb_engine, f"3 * n + 2 * COALESCE({first}, 7) + COALESCE({second}, 0)")

    check()


def test_mistakes_are_pointed_out_by_line(read, caplog):
    lines = [
        "SELECT 100 + CASE",
        "  WHEN age BETWEEN 18 AND 25 THEN 1",
        "  WHEN age BETWEEN 25 AND 34 THEN 2",
        "  WHEN age BETWEEN 35 AND 60 THEN 3",
        "  WHEN age = 40 THEN 9",
        "  ELSE 4 END",
        "  + 3 * CAST(months AS INTEGER) / 12",
        "  + GREATEST(debt, 0)",
        "  + CASE WHEN region = NULL THEN 5 ELSE 0 END AS points",
        "FROM applicants",
        "WHERE is_active",
    ]
    read("\n".join(lines), "postgres")
    remarks = [message.partition("legacy.sql: ")[2] for message in caplog.messages if "legacy.sql" in message]
    assert remarks == [
        "line 3: this branch overlaps the branch on line 2, which comes first and takes age = 25.",
        "line 4: there is a gap before this branch: 34 < age < 35 gets the ELSE.",
        "line 5: this branch can never apply, since earlier ones take all its rows.",
        "line 6: a NULL passes no test here, so it takes the ELSE.",
        "line 7: 3 * CAST(months AS INT) / 12 divides integers, which drops the remainder.",
        "line 8: GREATEST ignores a NULL, so the row still gets a value.",
        "line 9: a comparison with NULL is never true or false. IS NULL tests for it.",
        "line 11: a spec cannot hold this WHERE: it scores every row. Filter the rows yourself.",
    ]


def test_sound_sql_draws_no_remark(read, caplog):
    ladder = "CASE WHEN a IS NULL THEN 0 WHEN a = -1 THEN 4 WHEN a < 10 THEN 1 WHEN a < 20 THEN 2 ELSE 3 END"
    whole = "CASE WHEN n BETWEEN 1 AND 4 THEN 1 WHEN n BETWEEN 5 AND 9 THEN 2 END"
    spec = read(f"{ladder} + {whole} + x + CASE WHEN x < 1 THEN 1 WHEN x > 9 THEN 2 ELSE 0 END", types={"n": "integer"})
    assert "legacy.sql" not in caplog.text
    assert spec.predictor.terms[1].factors[0].edges == (1, 5, 10)


def test_a_type_that_changes_the_score_is_asked_for_or_seen_in_the_sample(read):
    sql, rows = "1 + 2 * (age / 10) + income / 1000.0", {"age": [25], "income": [500.5]}
    with pytest.raises(InputError, match=r"(?s)Line 1.*age / 10 drops its fraction.*'age': 'integer'.*'age': 'number'"):
        read(sql, "postgres")
    readings = ({"data": rows}, {"types": {"age": "integer"}}, {"data": rows, "types": {"age": "number"}})
    assert [score(read(sql, "postgres", **each), rows)["prediction"][0] for each in readings] == [
        5.5005,
        5.5005,
        6.5005,
    ]
    assert score(read(sql, "snowflake"), rows)["prediction"][0] == 6.5005


def test_dates_count_in_days(read):
    sql = """0.5 * (DATE '2025-01-01' - opened) + EXTRACT(MONTH FROM opened)
        + CASE WHEN opened < '2024-12-31' THEN 100 ELSE 0 END"""
    rows = {"opened": [date(2024, 12, 30), date(2024, 12, 31)]}
    assert list(score(read(sql, "postgres"), rows)["prediction"]) == [113, 12.5]


def test_edited_text_needs_its_spellings(read):
    sql = "x + CASE WHEN UPPER(TRIM(g)) = 'NORTH' THEN 1 WHEN g LIKE 's%' THEN 2 ELSE 3 END"
    with pytest.raises(InputError, match="text of 'g' is edited"):
        read(sql)
    rows = {"x": [0.0] * 5, "g": ["north ", "south", "East", None, "North"]}
    spec = read(sql, data={name: values[:4] for name, values in rows.items()})
    np.testing.assert_array_equal(score(spec, rows)["prediction"], [1, 2, 3, 3, np.nan])


@pytest.mark.parametrize("dialect", ["duckdb", "mysql"])
@pytest.mark.parametrize("arm", ["WHEN 'L{n}'", "WHEN UPPER(g) = 'L{n}'"])
def test_a_long_case_on_edited_text_takes_the_first_match(dialect, arm, read, caplog):
    arms = " ".join(f"{arm.format(n=n % 11)} THEN {n}" for n in range(12))
    rows = {"x": [0.5] * 5, "g": ["l0", "L3", "l10", "other", None]}
    spec = read(f"x + CASE {'UPPER(g)' * ('=' not in arm)} {arms} ELSE -1 END", dialect, data=rows)
    np.testing.assert_array_equal(score(spec, rows)["prediction"], [0.5, 3.5, 10.5, -0.5, -0.5])
    assert "can never apply" in caplog.text


def test_where_case_is_ignored_the_querys_own_spellings_are_one(read):
    spec = read("IF(g = 'North', 1, 0) + IF(g = 'north', 2, 0) * x", "mysql")
    assert list(score(spec, {"x": [1.0] * 2, "g": ["North", "north"]})["prediction"]) == [3, 3]


def test_where_case_is_ignored_the_samples_spellings_match(read, caplog):
    rows = {"x": [0.0] * 3, "g": ["north", "NORTH ", "south"]}
    spec = read("x + IF(g = 'North', 1, 0)", "mysql", data=rows)
    np.testing.assert_array_equal(score(spec, rows)["prediction"], [1, 1, 0])
    assert "ignores letter case" in caplog.text
