"""Black boxes with a rule that ordinary probes miss. The model must have the rule, give NULL there, or not be exact."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import sqlgen
from sqlgen.recovery import examination
from tests.recovery.test_recovery import customers, eta_of, logistic, worst_error

SAMPLE = customers()
#: Rows that no probe is: new levels, NULLs, and values on and beyond the thresholds below.
ODD = customers(400, seed=5).assign(
    region=np.resize(["north", "south", "east", "mars", None], 400),
    age=pd.array(np.resize([None, 5, 17, 18, 64, 65, 66, 100, 101, 120, 40], 400), "Int64"),
    income=np.resize([None, -9, 0, 4e4, 499_999.5, 5e5, 1e6, 1_000_000.01, 3e7], 400).astype(float),
    doors=np.resize([1, 2, 3, 4, 5, 6, 40], 400),
)


def in_duckdb(sql, frame):
    return duckdb.connect().from_df(frame).select(f"CAST({sql} AS DOUBLE) AS answer").df()["answer"].to_numpy()


@pytest.mark.parametrize("described", [{}, {"age": (18, 90)}], ids=["whole numbers", "a range"])
def test_a_rule_for_one_age_is_found(described):
    def box(f):
        return special.expit(eta_of(f) + 0.5 * (f.age == 65))

    model = sqlgen.recover(box, like=SAMPLE, inputs=described)
    assert (model.verdict, model.queries) == ("exact", 5000)
    assert {term.text: term.coefficients for term in model.terms()}["age == 65"] == {(): 0.5}
    assert worst_error(model, box, SAMPLE.assign(age=np.resize([64, 65, 66], 300))) < 1e-12


def test_a_rule_for_one_value_in_the_sample_is_found():
    def box(f):
        return eta_of(f) + (f.income == SAMPLE.income[7])

    assert worst_error(sqlgen.recover(box, like=SAMPLE), box, SAMPLE) < 1e-9


@pytest.mark.parametrize(
    "sql",
    [
        "0.05 * COALESCE(age, 40) + CASE region WHEN 'south' THEN 0.4 WHEN 'east' THEN 2 ELSE 1 END",
        "1 / (1 + EXP(3 - 0.02 * age - CASE WHEN income > 1000000 THEN 2 ELSE 0 END - 1e-6 * LEAST(income, 500000)))",
        "0.1 * age + CASE doors WHEN 2 THEN 0.1 WHEN 3 THEN 0.5 WHEN 4 THEN -0.2 WHEN 5 THEN 0.3 ELSE 1 END",
        "1e-5 * income + CASE WHEN age < 18 THEN NULL WHEN age < 30 THEN 1 WHEN age <= 100 THEN 3.5 END",
        "0.1 * age + CASE WHEN income IS NULL THEN 7 WHEN income = -9 THEN 9 WHEN income <= 25000 THEN 1 ELSE 2 END",
        "0.1 * age + CASE WHEN income = -9 THEN 9 WHEN income > 25000 THEN 1 WHEN income >= 0 THEN 2 END",
        "0.1 * age + CASE WHEN region = 'east' AND plan = 'b' THEN 1 ELSE 0 END",
    ],
    ids=["ELSE and COALESCE", "far threshold and cap", "codes", "no ELSE", "special code", "code amid NULLs", "a pair"],
)
def test_sql_keeps_its_meaning_on_rows_unlike_the_sample(sql):
    model = sqlgen.recover(sql=sql, like=SAMPLE)
    assert model.verdict == "exact"
    np.testing.assert_allclose(sqlgen.score(model, ODD)["prediction"], in_duckdb(sql, ODD), rtol=1e-9, atol=1e-9)


def test_a_rule_that_needs_two_values_beyond_the_ranges_is_found():
    sql = "0.1 * age + CASE WHEN age < 16 AND income > 140000 THEN 1 ELSE 0 END"
    model = sqlgen.recover(sql=sql, like=SAMPLE)
    rows = {"age": [15, 15, 16], "income": [140_000, 140_001, 140_001]}
    assert list(sqlgen.score(model, rows)["prediction"]) == pytest.approx([1.5, 2.5, 1.6])


@pytest.mark.parametrize(
    ("rule", "level"),
    [
        ("WHEN LENGTH(region) = 0 THEN 5", ""),
        ("WHEN region = 'east' THEN NULL", "east"),
        ("WHEN UPPER(region) = 'EAST' THEN 5", "east"),
        ("WHEN LEFT(region, 1) = 'e' THEN 5", "east"),
        ("WHEN STARTS_WITH(region, 'ea') THEN 5", "east"),
        ("WHEN region LIKE 'e_st' THEN 5", "east"),
    ],
)
def test_a_level_with_its_own_rule_does_not_take_the_else(rule, level):
    sql = f"0.1 * age + CASE {rule} WHEN region = 'south' THEN 2 ELSE 1 END"
    model = sqlgen.recover(sql=sql, like=SAMPLE, budget=1000)
    scores = sqlgen.score(model, {"age": [10, 10], "region": ["south", level]})["prediction"]
    np.testing.assert_allclose(scores, [3, np.nan])


@pytest.mark.parametrize(
    ("rule", "like", "level"),
    [
        ("region LIKE 'e%' THEN 5", SAMPLE, "east"),
        ("region LIKE 'e%' THEN 5", SAMPLE.assign(region="north"), "east"),
        ("region = 'south' THEN NULL", SAMPLE, "south"),
    ],
)
def test_an_input_that_matters_only_at_other_levels_is_kept(rule, like, level):
    model = sqlgen.recover(sql=f"0.1 * age + CASE WHEN {rule} ELSE 1 END", like=like, budget=1000)
    scores = sqlgen.score(model, {"age": [10, 10], "region": ["north", level]})["prediction"]
    np.testing.assert_allclose(scores, [2, np.nan])


def test_the_spec_records_where_it_was_confirmed(tmp_path):
    sqlgen.save(sqlgen.recover(sql="0.05 * COALESCE(age, 40)", inputs={"age": (18, 90)}), tmp_path / "model.yaml")
    age = sqlgen.load(tmp_path / "model.yaml").inputs["age"]
    assert (age.range, age.missing) == ((18, 90), 40)
    assert age.confirmed[0] < -1000 and age.confirmed[1] > 10_000
    from_log = sqlgen.recover(SAMPLE.assign(score=logistic), target="score")
    assert from_log.inputs["income"].confirmed == (SAMPLE.income.min(), SAMPLE.income.max())


def test_other_spellings_of_a_level_do_not_take_the_else():
    model = sqlgen.recover(sql="0.1 * age + CASE LOWER(region) WHEN 'south' THEN 1 ELSE 0 END", like=SAMPLE)
    assert model.inputs["region"].unseen is None
    assert "'SOUTH'" in model.description


def test_a_departure_beyond_the_range_is_not_exact_and_scores_null():
    def box(f):
        return np.minimum(np.exp(0.01 * f.age + 0.1 * f.x), 30)

    options = {"inputs": {"age": (18, 90), "x": (0, 1)}, "budget": 1000}
    with pytest.raises(sqlgen.CheckError, match="no rule was found"):
        sqlgen.recover(box, **options)
    rows = pd.DataFrame({"age": [50, 400], "x": 0.5})
    scores = sqlgen.score(sqlgen.recover(box, approximate=True, **options), rows)["prediction"]
    np.testing.assert_allclose(scores, [box(rows)[0], np.nan])


def test_a_hole_between_two_bands_is_not_exact():
    sql = "0.1 * y + CASE WHEN x <= 17 THEN 1 WHEN x >= 18 THEN 2 END"
    assert sqlgen.recover(sql=sql, inputs={"x": (0, 40), "y": (0, 1)}, approximate=True).verdict == "approximate"


def test_a_black_box_that_fails_now_and_then_is_exact_where_it_answers():
    rng = np.random.default_rng(0)
    model = sqlgen.recover(lambda f: np.where(rng.random(len(f)) < 0.05, np.nan, logistic(f)), like=SAMPLE)
    assert model.verdict == "exact"
    assert "rows with no answer" in model.description
    assert [source.valid for source in model.inputs.values()] == [None] * 5


def test_rows_that_the_black_box_refuses_score_null():
    encoder = make_column_transformer((OneHotEncoder(), ["region"]), ("passthrough", ["age", "member"]))
    fit = make_pipeline(encoder, LogisticRegression(max_iter=1000)).fit(SAMPLE, eta_of(SAMPLE) > 0)
    model = sqlgen.recover(lambda f: fit.predict_proba(f)[:, 1], like=SAMPLE, budget=1500)
    assert (model.verdict, model.inputs["region"].unseen, model.inputs["age"].missing) == ("exact", None, None)


def test_a_small_budget_says_what_it_left_unasked():
    model = sqlgen.recover(logistic, like=SAMPLE, budget=120)
    assert "exact, as far as these rows show" in model.description
    assert all(subject in model.description for subject in ("NULL", "new levels", "beyond the range"))


def test_probes_have_every_value_of_a_small_range():
    assert set(sqlgen.probe(customers(3000))["age"].to_pylist()) == set(range(18, 91))


def test_the_rest_of_a_long_log_tests_the_model(monkeypatch):
    monkeypatch.setattr(examination, "WORKING_CELLS", 10_000)
    log = customers(20_000).assign(score=lambda f: eta_of(f) + (f.income > 150_000))
    model = sqlgen.recover(log, target="score")
    assert model.verdict == "exact"
    assert worst_error(model, lambda f: f.score, log) < 1e-9
    log.loc[4321, "score"] += 1e-6
    assert sqlgen.recover(log, target="score", approximate=True).verdict == "approximate"


@pytest.mark.parametrize("values", [[2007, 2008, 2009], (-30, -20), (1e5, 1e5 + 1), [5]])
def test_ranges_far_from_zero_or_of_one_value(values):
    model = sqlgen.recover(lambda f: f.x + 0.5 * (f.z - values[0]), inputs={"x": (0, 1), "z": values}, budget=800)
    assert model.verdict == "exact"
    assert model.predictor.parameters[1:] == pytest.approx([1, 0.5])


def test_a_column_with_one_level_is_asked_about_others():
    like = SAMPLE.assign(country="uk")
    model = sqlgen.recover(sql="0.1 * age + CASE country WHEN 'uk' THEN 0 ELSE 2 END", like=like, budget=1000)
    assert list(sqlgen.score(model, {"age": [10, 10], "country": ["uk", "fr"]})["prediction"]) == [1, 3]
    strict = sqlgen.recover(sql="0.1 * age + CASE country WHEN 'uk' THEN 0 END", like=like, budget=1000)
    assert "Every row has 'country=uk'" in strict.description
