from decimal import Decimal

import numpy as np
import pandas as pd
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sqlgen
from sqlgen.checking import parts, running, user_rows
from tests.support import EXAMPLES, run

SPEC = EXAMPLES / "gentoo_by_sex.yaml"
SCORED = EXAMPLES / "penguins" / "gentoo_by_sex" / "scored.csv"
CLAIMS = sqlgen.load(EXAMPLES / "claims.yaml")


def test_the_penguins_pass_and_the_nulls_are_explained():
    result = run("check", SPEC, "--data", SCORED, "--expect", "expected", "--expect", "linear_predictor=expected_link")
    assert result.exit_code == 0
    assert result.stdout.startswith("PASS: DuckDB SQL, run on DuckDB")
    assert "11: sex: missing" in result.stdout
    assert result.stdout.count("333 scored rows agree") == 3


@pytest.mark.parametrize(
    ("old", "new"), [("0.033867698761", "0.033867798761"), ("female", "Female"), ("logit", "probit")]
)
def test_a_wrong_spec_fails_against_the_donor(tmp_path, old, new):
    (wrong := tmp_path / "wrong.yaml").write_text(SPEC.read_text().replace(old, new))
    result = run("check", wrong, "--data", SCORED, "--expect", "expected")
    assert result.exit_code == 1
    assert result.stdout.startswith("FAIL") and "rows differ" in result.stdout


def test_sql_that_loses_rows_fails(monkeypatch):
    sql = sqlgen.to_sql(CLAIMS, "duckdb", running.TABLE).replace(";", " LIMIT 5")
    monkeypatch.setattr(running, "to_sql", lambda *_, **__: sql)
    with pytest.raises(sqlgen.CheckError, match="returned 5 rows"):
        sqlgen.check(CLAIMS)


def test_rounded_predictions_need_a_tolerance():
    model, penguins = sqlgen.load(SPEC), pd.read_csv(SCORED).round({"expected": 4})
    assert not sqlgen.check(model, data=penguins, expect="expected")
    assert sqlgen.check(model, data=penguins, expect="expected", tolerance=5e-5)
    assert not sqlgen.check(model, data=penguins, expect="expected", tolerance=1e-5)


@pytest.mark.parametrize("rows", ["", "other,40,4000\n"])
def test_a_check_that_compared_no_scored_row_fails(tmp_path, rows):
    (data := tmp_path / "rows.csv").write_text("sex,bill_length_mm,body_mass_g\n" + rows)
    result = run("check", SPEC, "--data", data)
    assert result.exit_code == 1 and "nothing was compared" in result.stdout


def test_a_file_is_checked_batch_by_batch(monkeypatch, tmp_path):
    monkeypatch.setattr(user_rows, "_BATCH_BYTES", 1)
    x = np.arange(400_000.0)
    pd.DataFrame({"x": x, "donor": np.where(x == 399_990, 0, 2 * x)}).to_parquet(data := tmp_path / "rows.parquet")
    report = sqlgen.check(sqlgen.load({"link": "identity", "coefficients": {"x": 2}}), data=data, expect="donor")
    assert (report.rows, report.comparisons[1].failed_rows, report.comparisons[1].worst[0].row) == (400_000, 1, 399_991)


def test_a_boolean_column_needs_its_type(caplog, postgres_url):
    spec, rows = {"link": "logit", "coefficients": {"member": 1}}, {"member": [True, False]}
    typed = sqlgen.load(spec | {"inputs": {"member": {"type": "boolean"}}})
    assert sqlgen.check(typed, data=rows) and sqlgen.check(typed, data=rows, url=postgres_url)
    assert not caplog.text
    with pytest.raises(sqlgen.CheckError, match="type: boolean"):
        sqlgen.check(sqlgen.load(spec), "postgres", rows)
    with pytest.raises(sqlgen.CheckError, match="did not run"):
        sqlgen.check(sqlgen.load(spec), data=rows, url=postgres_url)
    assert "type: boolean" in caplog.text


@pytest.mark.parametrize("in_file", [False, True])
def test_columns_reach_the_engine_in_their_own_types(monkeypatch, tmp_path, in_file):
    rows = pa.table({"a": pa.array([0.5], pa.float32()), "b": [Decimal("1.25")], "c": pa.array([1], pa.int8())})
    pq.write_table(rows, path := tmp_path / "rows.parquet")
    types = "CONCAT(TYPEOF(a), TYPEOF(b), TYPEOF(c)) = 'FLOATDECIMAL(3,2)TINYINT'"
    sql = f"SELECT *, IF({types}, 2.75e0, 0) AS linear_predictor, 2.75e0 AS prediction FROM {running.TABLE}"
    monkeypatch.setattr(running, "to_sql", lambda *_, **__: sql)
    model = sqlgen.load({"link": "identity", "coefficients": dict.fromkeys("abc", 1)})
    assert sqlgen.check(model, data=path if in_file else rows)


POLICIES = {"link": "log", "coefficients": {"g": {"a": 0, "b": 1}}, "inputs": {"g": {"missing": "a", "unseen": "b"}}}


def test_rows_that_a_policy_scored_are_counted():
    report = sqlgen.check(sqlgen.load(POLICIES), data={"g": ["a", None, "x", "x", "y"]})
    assert "g: 1 row is missing" in repr(report) and "3 rows are at an unseen" in repr(report)
    assert "'x' (2), 'y' (1)" in repr(report)


def test_a_column_that_matches_no_level_stops_the_check():
    with pytest.raises(sqlgen.InputError, match="no row of column 'g' matches"):
        sqlgen.check(sqlgen.load(POLICIES), data={"g": ["A", "B", None]})


def test_expect_takes_what_a_fit_predicts():
    model, penguins = sqlgen.load(SPEC), pd.read_csv(SCORED)
    chance = penguins.pop("expected")
    for expect in (chance, chance.to_numpy(), list(chance), np.c_[1 - chance, chance], {"prediction": chance}):
        assert sqlgen.check(model, data=penguins, expect=expect)
    assert sqlgen.check(model, data=SCORED, expect=chance)
    assert not sqlgen.check(model, data=penguins, expect=chance[::-1])
    with pytest.raises(sqlgen.InputError, match="predict_proba"):
        sqlgen.check(model, data=penguins, expect=chance > 0.5)
    for wrong in (chance[:-1], [*chance, 0.5]):
        with pytest.raises(sqlgen.InputError, match="one for each"):
            sqlgen.check(model, data=penguins, expect=wrong)


def test_expect_takes_classes_and_their_probabilities():
    model = sqlgen.load({"link": "softmax", "classes": {"a": None, "b": {"coefficients": {"x": np.log(3).item()}}}})
    rows = {"x": [1.0, -1.0]}
    assert sqlgen.check(model, data=rows, expect=np.array([[0.25, 0.75], [0.75, 0.25]]))
    assert sqlgen.check(model, data=rows, expect=np.array(["b", "a"]))
    assert not sqlgen.check(model, data=rows, expect=np.array(["b", "b"]))


def test_a_transpiled_check_says_so():
    result = run("check", SPEC, "--dialect", "postgres")
    assert result.exit_code == 0
    assert "transpiled from postgres" in result.stdout and "not the warehouse's own engine" in result.stdout


def test_a_check_needs_only_a_role_that_reads(database, monkeypatch):
    result = run("check", SPEC, "--url", (url := database()), "--data", SCORED, "--expect", "expected")
    assert result.exit_code == 0 and "transpiled" not in result.stdout
    monkeypatch.setenv("SQLGEN_URL", url)
    generated = run("check", EXAMPLES / "claims.yaml")
    assert generated.stdout.splitlines()[0] == result.stdout.splitlines()[0]
    assert run("check", SPEC, "--emit").exit_code == 0


def test_a_check_runs_on_an_open_connection(postgres_url):
    with psycopg.connect(postgres_url) as connection:
        connection.read_only = True
        assert sqlgen.check(CLAIMS, connection=connection).engine.startswith("PostgreSQL")
        assert not connection.closed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--expect", "expected"], "--data"),
        (["--data", SCORED, "--expect", "expectd"], "Did you mean 'expected'"),
        (["--data", SCORED, "--tolerance", "0.1"], "--expect"),
        (["--data", SCORED, "--expect", "expected", "--tolerance", "nan"], "0 or more"),
        (["--data", SCORED, "--emit"], "Leave out --data"),
    ],
)
def test_bad_options(options, message):
    result = run("check", SPEC, *options)
    assert result.exit_code == 2 and message in result.stderr


def test_a_model_too_large_for_duckdb_runs_in_parts(monkeypatch):
    monkeypatch.setattr(parts, "_MOST_TERMS", 3)
    monkeypatch.setattr(parts, "_PART_TERMS", 2)
    report = sqlgen.check(CLAIMS, prefix="p_")
    assert report and "several queries" in str(report)
    monkeypatch.setattr(
        running, "to_sql", lambda *given, **named: sqlgen.to_sql(*given, **named).replace("0.012", "0.013")
    )
    assert not sqlgen.check(CLAIMS)


def test_what_cannot_run_in_parts_is_refused_past_a_limit(monkeypatch):
    monkeypatch.setattr(parts, "_MOST_TERMS", 2)
    monkeypatch.setattr(parts, "_MOST_WHOLE_TERMS", 3)
    assert sqlgen.check(CLAIMS)
    for options in ({"reasons": 1}, {"dialect": "sqlite"}):
        with pytest.raises(sqlgen.InputError, match="the limit is 3"):
            sqlgen.check(CLAIMS, **options)


def test_expect_may_be_a_list_with_gaps():
    model, rows = {"link": "logit", "coefficients": {"x": 1}}, {"x": [0, None]}
    assert sqlgen.check(model, data=rows, expect=[0.5, None])
    assert not sqlgen.check(model, data=rows, expect=[0.6, None])
