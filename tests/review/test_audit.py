"""An audit's figures, against pandas on scores worked out here."""

import json
import sqlite3
from contextlib import closing, nullcontext
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import sqlgen
from sqlgen.engines import open_sandbox
from sqlgen.review.auditing import audit, emit_audit
from sqlgen.spec import spec_of
from sqlgen.sql.dialect import dialect_names
from tests.support import run

REGIONS = {"north": 0.0, "south": 0.2, "west": -0.3}
SPEC = {
    "name": "claims",
    "link": "log",
    "intercept": -2,
    "coefficients": {
        "region": REGIONS,
        "cut(age, [0, 30, 60, inf])": [0.4, 0, 0.1],
        "km": 0.02,
        "plan": {"a": 0, "b": 1},
    },
    "inputs": {"age": {"valid": [18, 100]}, "km": {"range": [0, 30], "missing": 10}, "plan": {"unseen": "a"}},
}
MODEL = sqlgen.load(SPEC)


def portfolio(count, seed, km=10.0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "region": rng.choice([*REGIONS, "R999", "North", None], count, p=[0.4, 0.3, 0.2, 0.05, 0.03, 0.02]),
            "age": rng.integers(15, 90, count).astype(float),
            "km": np.where(rng.random(count) < 0.04, np.nan, rng.exponential(km, count)),
            "plan": rng.choice(["a", "b", "c"], count),
            "years": rng.uniform(0.1, 1, count),
            "lost": np.where(rng.random(count) < 0.01, np.nan, rng.poisson(0.3, count)),
        }
    )
    rows["band"] = pd.cut(rows.age, [0, 30, 60, np.inf], labels=False)
    eta = -2 + rows.region.map(REGIONS) + rows.band.map({0: 0.4, 1: 0, 2: 0.1}) + 0.02 * rows.km.fillna(10)
    rows["prediction"] = np.exp(eta + (rows.plan == "b")).where(rows.age >= 18)
    return rows


ROWS, SAMPLE = portfolio(1500, 1), portfolio(1000, 2, km=5.0)
FULL = {"expect": "prediction", "actual": "lost", "weight": "years", "against": SAMPLE}


def assert_means(group, rows):
    compared = rows.dropna(subset=["prediction", "lost"])
    expected, actual = (np.average(compared[name], weights=compared.years) for name in ("prediction", "lost"))
    wanted = (len(rows), rows.years.sum(), expected, actual, actual / expected)
    assert (group.rows, group.weight, group.expected, group.actual, group.ratio) == pytest.approx(wanted, rel=1e-10)


def psi(ours, theirs):
    a, b = (side.astype(object).fillna("none").value_counts(normalize=True) for side in (ours, theirs))
    return ((a - b) * np.log(a / b)).sum()


def flat(found):
    """Its figures, whatever their source."""
    return pd.json_normalize(found.to_dict() | {"source": ""}).T[0].explode().apply(pd.Series).stack().dropna().tolist()


def test_nulls_are_counted_by_cause_and_by_input():
    found, known = audit(MODEL, ROWS), ROWS.region.isin(REGIONS)
    assert (found.rows, found.unscored, found.passed) == (1500, ROWS.prediction.isna().sum(), True)
    assert found.causes == {
        "region: unknown level": (~known & ROWS.region.notna()).sum(),
        "region: missing": ROWS.region.isna().sum(),
        "age: outside the valid range [18, 100]": (known & (ROWS.age < 18)).sum(),
    }
    assert found.causes == sqlgen.check(MODEL, data=ROWS).null_causes
    region, age, km, plan = (found.inputs[name] for name in ("region", "age", "km", "plan"))
    strangers = ROWS.region[~known].value_counts()
    assert (region.unseen_values, region.unseen_rows) == (list(strangers.index), list(strangers))
    assert (region.unseen, region.missing) == (strangers.sum(), ROWS.region.isna().sum())
    assert (plan.unseen, plan.unseen_values) == ((ROWS.plan == "c").sum(), ["c"])
    assert (km.missing, km.outside_range, age.invalid) == (
        ROWS.km.isna().sum(),
        (ROWS.km > 30).sum(),
        (ROWS.age < 18).sum(),
    )
    assert found.overall.expected == pytest.approx(ROWS.prediction.mean(), rel=1e-12)


def test_actual_against_expected_overall_by_tenth_and_by_level():
    found = audit(MODEL, ROWS, actual="lost", weight="years", by_level=True)
    assert_means(found.overall, ROWS)
    scored = ROWS.dropna(subset="prediction")
    assert sum(group.rows for group in found.scores) == len(scored) and len(found.scores) == 10
    for group in found.scores:
        assert_means(group, scored[scored.prediction.between(group.low - 1e-12, group.high + 1e-12)])
        assert group.weight == pytest.approx(scored.years.sum() / 10, rel=0.1)
    for group in found.inputs["region"].groups[:3]:
        assert_means(group, ROWS[ROWS.region == group.label])
    for band, group in enumerate(found.inputs["age"].groups):
        assert_means(group, ROWS[ROWS.band == band])
    *tenths, missing = found.inputs["km"].groups
    assert_means(missing, ROWS[ROWS.km.isna()])
    assert_means(tenths[3], ROWS[ROWS.km.between(tenths[3].low, tenths[3].high)])
    assert [group.label for group in found.inputs["plan"].groups] == ["a", "b", "(unseen)"]


def test_drift_is_measured_on_levels_bands_and_the_samples_tenths():
    found = audit(MODEL, ROWS, against=SAMPLE)
    regions = (rows.region.replace("North", "R999") for rows in (ROWS, SAMPLE))
    assert found.inputs["region"].psi == pytest.approx(psi(*regions))
    assert found.inputs["age"].psi == pytest.approx(psi(ROWS.band, SAMPLE.band))
    for name, measured in (("km", found.inputs["km"].psi), ("prediction", found.psi)):
        edges = [-np.inf, *SAMPLE[name].quantile(np.arange(1, 10) / 10), np.inf]
        assert measured == pytest.approx(psi(pd.cut(ROWS[name], edges), pd.cut(SAMPLE[name], edges)), rel=0.05)
    same = audit(MODEL, SAMPLE, against=SAMPLE)
    assert [same.psi, *(each.psi for each in same.inputs.values())] == [0] * 5


@pytest.mark.parametrize(
    ("then", "now"),
    [([1.0], [5.0]), ([0.0, 1.0], [0.0, 5.0]), (1e6 + np.arange(100.0), 1e6 + np.arange(50.0, 150.0))],
    ids=["constant", "flag", "narrow"],
)
def test_drift_shows_in_a_sample_with_little_spread(then, now):
    model = sqlgen.load({"link": "identity", "intercept": 0, "coefficients": {"x": 2}})
    sample, rows = ({"x": np.resize(values, 200)} for values in (then, now))
    moved, same = audit(model, rows, against=sample), audit(model, sample, against=sample)
    assert moved.psi > 1 and moved.inputs["x"].psi > 1
    assert same.psi == same.inputs["x"].psi == 0


def test_an_input_that_the_score_can_do_without_is_still_counted():
    coefficients = {"coalesce(a, 0)": 1, "b": 1, "g": {"x": 0, "y": 1}, "h": {"x": 0, "y": 1}}
    inputs = {"g": {"missing": "x"}, "h": {"unseen": "x"}}
    model = sqlgen.load({"link": "identity", "intercept": 0, "coefficients": coefficients, "inputs": inputs})
    rows = {"a": [None, None, 1.0], "b": [1.0, None, 1.0], "g": [None, "z", "x"], "h": ["z", None, "x"]}
    found = audit(model, rows)
    assert found.unscored == 1
    assert [(each.missing, each.unseen) for each in found.inputs.values()] == [(2, 0), (1, 0), (1, 1), (1, 1)]


def test_an_unseen_value_counts_where_it_is_scored_as_a_number():
    spec = {"link": "identity", "intercept": 0, "coefficients": {"n": 1}, "inputs": {"n": {"levels": [1, 2]}}}
    found = audit(sqlgen.load(spec), {"n": [1, 7]})
    assert (found.unscored, found.inputs["n"].unseen_values) == (0, ["7"])


def with_classes(*classes):
    return sqlgen.load({"link": "logit", "classes": list(classes), "intercept": 0, "coefficients": {"x": 1}})


@pytest.mark.parametrize("classes", [(1, 2), ("1", "2"), (-1, 1), (0, 1), ("no", "yes")])
def test_outcomes_are_read_as_the_models_classes(classes):
    no, yes = (name if name in ("no", "yes") else int(name) for name in classes)
    found = audit(with_classes(*classes), {"x": [0.0] * 4, "y": [no, no, no, yes]}, actual="y")
    assert found.passed and found.overall.actual == 0.25


def test_an_outcome_that_is_no_class_fails():
    found = audit(with_classes("no", "yes"), {"x": [0.0] * 3, "y": ["no", "Yes", None]}, actual="y")
    assert found.failures == ("y holds 'Yes', and the model's classes are 'no', 'yes'.",)


def test_weights_that_are_all_zero_fail():
    assert "has a weight" in audit(MODEL, ROWS.assign(years=0.0), weight="years").failures[0]


@pytest.mark.parametrize("engine", ["postgres", "duckdb", "sqlite"])
def test_outcomes_may_be_an_enum(engine, request):
    if engine == "postgres":
        import psycopg

        connection = psycopg.connect(request.getfixturevalue("postgres_url"))  # never committed
    else:
        connection = (duckdb if engine == "duckdb" else sqlite3).connect(":memory:")
    with closing(connection):
        if engine != "sqlite":
            connection.execute("CREATE TYPE answer AS ENUM ('no', 'yes')")
        connection.execute("CREATE TABLE answers (x REAL, y answer)")
        connection.execute("INSERT INTO answers VALUES (0, 'no'), (0, 'yes'), (0, NULL)")
        found = audit(with_classes("no", "yes"), table="answers", connection=connection, actual="y")
    assert found.passed and found.overall.actual == 0.5


def test_a_stored_score_must_agree():
    assert audit(MODEL, ROWS.astype({"prediction": "float32"}), expect="prediction")
    stale, (first, second, *_) = ROWS.copy(), ROWS.prediction.dropna().index
    stale.loc[[first, second, ROWS.prediction.isna().idxmax()], "prediction"] = [
        ROWS.prediction[first] + 0.01,
        np.nan,
        1,
    ]
    found = audit(MODEL, stale, expect="prediction")
    assert not found and (found.stored.differing, found.stored.only_stored, found.stored.only_scored) == (3, 1, 1)
    assert found.stored.largest_difference == pytest.approx(0.01)
    assert audit(MODEL, stale, expect="prediction", max_differing=0.002)
    assert audit(MODEL, ROWS.round({"prediction": 3}), expect="prediction", tolerance=0.0005)


def test_a_table_gives_what_a_file_does(database, tmp_path):
    ROWS.to_csv(path := tmp_path / "rows.csv", index=False)
    url = database(policies=pa.Table.from_pandas(ROWS))
    assert flat(audit(MODEL, table="policies", url=url, **FULL)) == pytest.approx(flat(audit(MODEL, path, **FULL)))
    with pytest.raises(sqlgen.InputError, match=r"no column 'yeras'\. Did you mean 'years'"):
        audit(MODEL, table="policies", url=url, weight="yeras")


@pytest.mark.parametrize(
    "name",
    [
        *(name for name in dialect_names() if name != "clickhouse"),
        *(
            pytest.param(f"{name}_engine", marks=pytest.mark.heavy)
            for name in ("clickhouse", "spark", "redshift", "mariadb")
        ),
    ],
)
def test_the_printed_query_runs_in_every_dialect(name, request):
    rows, options = ROWS[:200], {"expect": "prediction", "actual": "lost", "weight": "years"}
    with nullcontext(request.getfixturevalue(name)) if "_" in name else open_sandbox(name) as engine:
        engine.load("policies", pa.Table.from_pandas(rows))
        result = engine.query(emit_audit(MODEL, engine.dialect, "policies", **options)).to_pandas()
    result = result.rename(columns=str.lower).astype({"row_count": int}).set_index(["subject", "label"])
    assert result.row_count["unscored"].sum() == rows.prediction.isna().sum()
    assert result.row_count[["stored"]].to_dict() == {("stored", "agrees"): 200}
    assert set(result.unseen_value[[("region: state", "unseen")]]) == {"R999", "North"}
    west = audit(MODEL, rows, **options).inputs["region"].groups[2]
    assert result.actual[[("region: group", "west")]].item() == pytest.approx(west.actual)


def test_only_the_commonest_unseen_values_are_named():
    rows = ROWS.assign(region=["often"] * 5 + ["north"] * 5 + [f"id{n}" for n in range(1490)])
    region = audit(MODEL, rows).inputs["region"]
    assert (region.unseen, len(region.unseen_values), region.unseen_values[0]) == (1495, 20, "often")


def test_a_weight_that_the_offset_reads_is_not_applied_twice():
    model = sqlgen.load({"link": "log", "coefficients": {"x": 0}, "offset": "log(years)"})
    found = audit(model, {"x": [1, 1], "years": [1, 3], "claims": [0, 2]}, actual="claims", weight="years")
    assert (found.overall.expected, found.overall.actual) == pytest.approx((1, 0.5))
    assert [(group.label, group.rows) for group in found.scores] == [("1", 2)]


def test_classes_grades_and_outcomes_in_words(tmp_path):
    risk = {"link": "logit", "classes": ["no", "yes"], "coefficients": {"x": 1}}
    grade = {"by": "cut(risk, [0, 0.6, 1])", "labels": ["A", "B"]}
    spec = spec_of({"values": {"risk": risk, "grade": grade}, "outputs": ["risk", "grade"]}, "card")
    (path := tmp_path / "rows.csv").write_text(
        "x,bad,flag,kept\n0,no,false,A\n0,yes,true,B\n3,yes,true,B\n,no,false,\n"
    )
    found = audit(spec, path, expect="kept", against=path)
    assert [(group.label, group.rows) for group in found.scores] == [("A", 2), ("B", 1)]
    assert (found.stored.differing, found.causes, found.psi) == (1, {"x: missing": 1}, 0)
    for column in ("bad", "flag"):
        assert audit(spec, path, actual=column).overall.actual == pytest.approx(2 / 3)
    with pytest.raises(sqlgen.InputError, match="select='risk'"):
        audit(spec, path, select="grade", actual="bad")


def test_a_column_of_the_wrong_type_is_named():
    connection = duckdb.connect()
    connection.execute("CREATE TABLE t AS SELECT 'north' AS region, 'old' AS age, 1 AS km, 'a' AS plan")
    with pytest.raises(sqlgen.InputError, match="Column 'age' holds text"):
        audit(MODEL, table="t", connection=connection)
    connection.execute("CREATE OR REPLACE TABLE t AS SELECT * REPLACE (40 AS age, TRUE AS km) FROM t")
    found = audit(MODEL, table="t", connection=connection)
    assert found and "Column 'km' holds booleans" in str(found)


def test_rows_that_prove_nothing_fail():
    connection = sqlite3.connect(":memory:")
    ROWS[:0].to_sql("t", connection)
    assert audit(MODEL, table="t", connection=connection).failures == ("No row has a score.",)
    assert audit(MODEL, ROWS[:0]).failures == ("No row has a score.",)
    assert audit(MODEL, ROWS.assign(plan="A")).failures == ("plan: no row matches any level.",)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.json").write_text(json.dumps(SPEC))
    ROWS.to_csv("rows.csv", index=False)
    SAMPLE.to_parquet("sample.parquet")


@pytest.mark.parametrize(
    ("limit", "tight", "loose", "message"),
    [
        ("unscored", 0.1, 0.2, "Unscored: "),
        ("missing", 0.03, 0.1, "km is missing"),
        ("unseen", 0.2, 0.5, "plan is unseen"),
        ("outside", 0.01, 0.1, "km is outside its range"),
        ("bias", 0.001, 0.5, "times expected"),
        ("psi", 0.25, 1, "km has drifted"),
    ],
)
def test_limits_set_the_exit_code(files, limit, tight, loose, message):
    command = ["audit", "model.json", "--data", "rows.csv", "--actual", "lost", "--against", "sample.parquet"]
    failed, passed = (run(*command, f"--max-{limit}", value) for value in (tight, loose))
    assert (failed.exit_code, passed.exit_code) == (1, 0)
    assert message in failed.stdout and message not in passed.stdout


def test_json_and_markdown_hold_the_same_figures(files, monkeypatch):
    monkeypatch.setenv("SQLGEN_URL", "sqlite:///absent.db")  # a file's audit has no use for it
    found = json.loads(run("audit", "model.json", "--data", "rows.csv", "--format", "json").stdout)
    region = found["inputs"]["region"]
    assert (found["rows"], region["unseen_values"]) == (1500, ["R999", "North"])
    markdown = run("audit", "model.json", "--data", "rows.csv", "--format", "markdown").stdout
    assert f"| region | {region['missing']} | {region['unseen']} |" in markdown


def test_a_bad_cell_late_in_a_file_stops_the_audit(files, monkeypatch):
    monkeypatch.setattr("sqlgen.checking.user_rows._BATCH_ROWS", 1)
    with Path("long.csv").open("w") as file:
        file.write("region,age,km,plan\n" + "north,40,1,a\n" * 400_000 + "north,forty,1,a\n")
    result = run("audit", "model.json", "--data", "long.csv")
    assert result.exit_code == 2 and "data row 400001" in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "either --data, or --table"),
        ("--table t", "Add --url"),
        ("--data rows.csv --url sqlite://", "Leave one out"),
        ("--data rows.csv --max-unscored 5", "such as 0.01"),
        ("--data rows.csv --max-psi 0.2", "needs --against"),
        ("--data rows.csv --select predicton", "Did you mean"),
        ("--table t --url sqlite://", "no such table"),
        ("--table t --emit", "--dialect"),
        ("--table t --emit --dialect mysql --max-unscored 0", "Leave out --max-unscored"),
    ],
)
def test_bad_options(files, options, message):
    result = run("audit", "model.json", *options.split())
    assert result.exit_code == 2 and message in result.stderr


def test_the_output_never_replaces_the_database(files):
    with closing(sqlite3.connect("rows.db")) as connection:
        ROWS.to_sql("t", connection)
    command = ["audit", "model.json", "--table", "t", "--url", "sqlite:///rows.db"]
    assert "would overwrite" in run(*command, "-o", "rows.db").stderr
    assert run(*command).exit_code == 0


def test_an_exposure_still_weights_a_score_that_does_not_hold_it():
    frequency = {"link": "log", "coefficients": {"x": 0}, "offset": "log(years)"}
    values = {"frequency": frequency, "severity": "100 * x", "cost": "frequency * severity"}
    model, rows = sqlgen.load({"values": values, "outputs": list(values)}), {"x": [1, 2], "years": [0.25, 0.5]}
    means = [audit(model, rows, select=name, weight="Years").overall.expected for name in values]
    assert means == pytest.approx([1, 125 / 0.75, 125 / 0.75])


def test_each_input_keeps_its_own_unseen_values():
    levels, inputs = {"a": 0, "b": 1}, {"h": {"unseen": "a"}, "k": {"unseen": "a"}}
    model = sqlgen.load({"link": "identity", "coefficients": dict.fromkeys("ghk", levels), "inputs": inputs})
    found = audit(model, {"g": list("axxab"), "h": list("yyabz"), "k": list("aawab")})
    named = [dict(zip(each.unseen_values, each.unseen_rows, strict=True)) for each in found.inputs.values()]
    assert named == [{"x": 2}, {"y": 2, "z": 1}, {"w": 1}]
