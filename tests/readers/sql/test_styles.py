"""Queries in the manner of the tools that write scoring SQL."""

import numpy as np
import pytest

from sqlgen.reference import score

#: Enterprise Miner's regression, carried over to SQL: effect coding, a fallback for incomplete rows, both classes.
MINER = """
SELECT id, P_BAD1, 1 - P_BAD1 AS P_BAD0, CASE WHEN _DM_BAD > 0 THEN 'M' ELSE '' END AS _WARN_
FROM (
  SELECT c.*, CASE
    WHEN _DM_BAD > 0 THEN 0.2 WHEN _LP0 < 0 THEN EXP(_LP0) / (1 + EXP(_LP0)) ELSE 1 / (1 + EXP(-_LP0)) END AS P_BAD1
  FROM (
    SELECT b.*, -1 + (0.02 * IMP_AGE) + (0.5) * _1_0 + (-0.2) * _1_1 AS _LP0
    FROM (
      SELECT a.*,
        CASE WHEN age IS NULL THEN 40 ELSE age END AS IMP_AGE,
        CASE WHEN g IS NULL THEN 1 ELSE 0 END AS _DM_BAD,
        CASE UPPER(TRIM(SUBSTR(g, 1, 8))) WHEN 'A' THEN 1 WHEN 'B' THEN 0 WHEN 'C' THEN -1 END AS _1_0,
        CASE UPPER(TRIM(SUBSTR(g, 1, 8))) WHEN 'A' THEN 0 WHEN 'B' THEN 1 WHEN 'C' THEN -1 END AS _1_1
      FROM loans a) b) c) d
"""
MODELER = """
SELECT T0.C0 AS C0, (CASE WHEN (T0.C1 >= 5.0000000000000000e-01) THEN 'T' ELSE 'F' END) AS "$L-y", T0.C1 AS "$LP-y"
FROM (
  SELECT T0."id" AS C0, (1.0e+00 / (1.0e+00 + {fn EXP(-((({fn LOG({fn CONVERT(T0."age", SQL_DOUBLE)})} * 5.0e-01)
    + ((CASE WHEN (T0."g" = 'b') THEN 1 ELSE 0 END) * -2.0e-01)) + -1.0e+00))})) AS C1
  FROM loans T0) T0
"""
TIDYPREDICT = """
1.0 - 1.0 / (1.0 + EXP(((-1.0 + (`age` * 0.02))
  + (CASE WHEN (`g` = 'b') THEN 1.0 WHEN NOT (`g` = 'b') THEN 0.0 END * -0.2))
  + ((`age` * CASE WHEN (`g` = 'c') THEN 1.0 WHEN NOT (`g` = 'c') THEN 0.0 END) * 0.01)))
"""
#: orbital's R package, in which each step of a recipe gives a column its old name.
ORBITAL = """
SELECT q01.*, 1.0 - ".pred_1" AS ".pred_0" FROM (
  SELECT q01.*, 1.0 / (1.0 + EXP(-(-1.0 + (age * 0.2) + (g_other * 0.3)))) AS ".pred_1" FROM (
    SELECT id, (age - 40.0) / 10.0 AS age, CAST(g = 'other' AS NUMERIC) AS g_other FROM (
      SELECT id, CASE WHEN ((age IS NULL)) THEN 40.0 WHEN NOT ((age IS NULL)) THEN age END AS age,
        CASE WHEN (g IN ('a', 'b')) THEN g WHEN NOT (g IN ('a', 'b')) THEN 'other' END AS g
      FROM loans) q01) q01) q01
"""
ML2SQL = """
SELECT 'loans' AS model_name, "age", "g"
, -1.0 AS intercept
, CASE WHEN "age" <= 25.5 THEN 0.4 WHEN "age" > 25.5 THEN -0.1 ELSE 0.0 END AS "age_score"
, CASE
  WHEN "age" <= 40.5 THEN CASE "g" WHEN 'a' THEN 0.3 WHEN 'b' THEN 0.2 ELSE 0.0 END
  WHEN "age" > 40.5 THEN CASE "g" WHEN 'a' THEN -0.3 WHEN 'c' THEN 0.6 ELSE 0.0 END
  ELSE 0.0 END AS "age_x_g_score"
, "age_score" + "age_x_g_score" + intercept AS score
, EXP(score) / (EXP(score) + 1) AS probability
FROM loans
"""
ROWS = {"age": [20.0, 50.0, None, 30.0], "g": ["b", "c", "a", None]}
LOGS = np.log([20, 50, np.nan, 30])


@pytest.mark.parametrize(
    ("sql", "dialect", "output", "log_odds"),
    [
        (MINER, "postgres", "P_BAD1", [-0.8, -0.3, 0.3, np.log(0.25)]),
        (MODELER, "postgres", "prediction", 0.5 * LOGS + [-1.2, -1, -1, -1]),
        (MODELER, "tsql", "prediction", 0.5 * LOGS + [-1.2, -1, -1, -1]),
        (TIDYPREDICT, "mysql", "prediction", [-0.8, 0.5, np.nan, np.nan]),
        (ORBITAL, "duckdb", ".pred_1", [-1.4, -0.5, -1, np.nan]),
        (ML2SQL, "duckdb", "prediction", [-0.4, -0.5, -1, -1.1]),
    ],
    ids=["miner", "modeler", "modeler on SQL Server", "tidypredict", "orbital", "ml2sql"],
)
def test_it_gives_the_worked_probabilities(sql, dialect, output, log_odds, read):
    scores = score(read(sql, dialect, data=ROWS), ROWS)
    np.testing.assert_allclose(scores[output], 1 / (1 + np.exp(-np.array(log_odds))))


def test_the_other_class_is_not_taken_for_the_prediction(read):
    assert read(MINER, "postgres", data=ROWS).outputs == ("P_BAD1", "P_BAD0")


def test_the_column_that_becomes_the_prediction_is_named(read, caplog):
    read(ML2SQL)
    assert "`prediction` repeats probability" in caplog.text
