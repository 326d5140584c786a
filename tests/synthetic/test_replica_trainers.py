"""The emitted training code is run, and its model must score raw rows as the original does."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from sqlgen.model import Family, Link, Mean
from sqlgen.model.functions import FUNCTIONS
from sqlgen.model.responses import LINKS
from sqlgen.reference import score
from sqlgen.spec import model_of
from sqlgen.synthetic.replica import replicate
from sqlgen.synthetic.replica.formulas import INVERSE_LINKS
from sqlgen.tabular import write_csv
from tests.synthetic.refits import run_r
from tests.synthetic.replica_cases import NAMES, case, real_rows

ROWS = real_rows()
RESPONSES = [
    *((Family("binomial"), link) for link in ("cloglog", "loglog", "cauchit", "log", "identity")),
    *((Family("poisson"), link) for link in ("sqrt", "identity")),
    *((Family("gamma"), link) for link in ("inverse", "power(0.25)", "power(-0.5)")),
    *((Family("gaussian"), link) for link in ("log", "inverse", "probit")),
    (Family("inverse-gaussian"), "inverse-squared"),
    (Family("negative-binomial", theta=2), "log"),
    (Family("tweedie", variance_power=1.3), "log"),
]
BASE = model_of({"link": "log", "intercept": 0.3, "coefficients": {"a": 0.004, "g": {"p": 0, "q": 0.1, "r": 0.05}}})
AWKWARD = 'it\'s "odd" \\ {{ x }} `#` é\n😀'
CASES = {
    **{name: (case(name), {}) for name in NAMES},
    **{f"{f.name}-{g}": (replace(BASE, response=Mean(Link.parse(g)), stated_family=f), {}) for f, g in RESPONSES},
    "unweighted": (case("gentoo_by_sex"), {"unweighted": True}),
    "exact": (case("probit_offset"), {"route": "exact"}),
    "linear_offset": (model_of({"link": "identity", "offset": "b", "coefficients": {"a": 2}}), {}),
    "two_classes": (model_of({"link": "softmax", "classes": {5: {"coefficients": {"c": 1}}, 3: {"intercept": 2}}}), {}),
    "awkward": (
        model_of(
            {
                "name": AWKWARD,
                "link": "logit",
                "coefficients": {"h": {"u": 1, "v": 0.5, AWKWARD: -1}, "c": 1},
                "inputs": {"h": {"missing": AWKWARD, "unseen": "u"}},
            }
        ),
        {},
    ),
}


def expected_scores(model):
    scores = score(model, ROWS)
    if "prediction" in scores:
        return {"prediction": scores["prediction"]}
    return {label: scores[f"probability_{label}"] for label in model.response.classes}


def assert_refitted(replica, refitted, tolerance=1e-7):
    np.testing.assert_allclose(refitted, list(replica.coefficients.values()), rtol=tolerance, atol=tolerance / 10)


def run_python(replica):
    names = {}
    exec(replica.script(), names)
    return names


def test_every_function_and_link_has_code():
    assert all(row.code or row.definition or hasattr(np, name) for name, row in FUNCTIONS.items())
    assert INVERSE_LINKS.keys() == LINKS.keys()


@pytest.mark.filterwarnings("ignore:.*does not respect the domain")
@pytest.mark.parametrize("trainer", ["statsmodels", "sklearn"])
@pytest.mark.parametrize("name", CASES)
def test_python_trainers(name, trainer):
    model, options = CASES[name]
    replica = replicate(model, trainer=trainer, **options)
    names = run_python(replica)
    assert_refitted(replica, names["refitted"])
    predicted = names["predict_rows"](ROWS.to_pandas())
    for output, wanted in expected_scores(model).items():
        np.testing.assert_allclose(
            predicted if output == "prediction" else predicted[output], wanted, rtol=1e-6, atol=1e-9
        )


@pytest.mark.parametrize("name", ["claims", "multinomial"])
def test_encoded_rows_get_code_too(name):
    replica = replicate(case(name), trainer="statsmodels", encoded=True)
    assert_refitted(replica, run_python(replica)["refitted"])


def test_rows_the_model_cannot_score_stay_unscored():
    predict = run_python(replicate(case("every_level"), trainer="statsmodels"))["predict_rows"]
    rows = pa.table({"g": ["p", "new", None, "q"], "a": [1.0, 1.0, 1.0, None]}).to_pandas()
    assert np.isnan(predict(rows)).tolist() == [False, True, True, True]


def test_values_outside_a_valid_range_stay_unscored():
    predict = run_python(replicate(case("scorecard"), trainer="statsmodels"))["predict_rows"]
    rows = ROWS[:5].to_pandas().assign(late=[121, -1, -9, None, 120], a=[9, 9, 9, 9, 4])
    assert np.isnan(predict(rows)).tolist() == [True, True, False, False, True]


def test_what_takes_the_place_of_null_need_not_be_valid():
    inputs = {"a": {"valid": [0, 9], "missing": -1}}
    model = model_of({"link": "identity", "coefficients": {"a": 2}, "inputs": inputs})
    predict = run_python(replicate(model, trainer="statsmodels"))["predict_rows"]
    np.testing.assert_allclose(predict(pa.table({"a": [None, -1.0, 3.0]}).to_pandas()), [-2, np.nan, 6])


def test_r(tmp_path):
    with (tmp_path / "real.csv").open("wb") as file:
        write_csv([ROWS], file)
    code = ["options(warn = 2)", "real <- read.csv('real.csv', check.names = FALSE, na.strings = '')"]
    replicas = {name: replicate(model, trainer="r", **options) for name, (model, options) in CASES.items()}
    for k, (name, replica) in enumerate(replicas.items()):
        (tmp_path / f"{k}.R").write_text(replica.script())
        code.append(
            f"message('{name}'); local({{ source('{k}.R', TRUE)\n"
            f"write(sprintf('%.17g', refitted), '{k}.coefficients')\n"
            f"write(sprintf('%.17g', predict_rows(real)), '{k}.predictions') }})"
        )
    run_r("\n".join(code), tmp_path)
    for k, (name, replica) in enumerate(replicas.items()):
        assert_refitted(
            replica, np.loadtxt(tmp_path / f"{k}.coefficients"), 1e-5 if "class" in name or "multi" in name else 1e-8
        )
        wanted = expected_scores(CASES[name][0])
        order = {"multinomial": ["middle", "low", "high"], "two_classes": [3]}.get(name, ["prediction"])
        found = np.loadtxt(tmp_path / f"{k}.predictions")
        np.testing.assert_allclose(found, np.concatenate([wanted[key] for key in order]), 1e-5, 1e-7, err_msg=name)


@pytest.mark.heavy
@pytest.mark.parametrize(
    "name",
    ["gentoo_by_sex", "claims", "policies", "curves", "multinomial", "exact", "awkward", "scorecard"],
)
def test_spark(name, spark_session):
    model, options = CASES[name]
    replica = replicate(model, trainer="spark", **options)
    names = run_python(replica)
    assert_refitted(replica, names["refitted"], 1e-5)
    scored = names["predict_rows"](spark_session.createDataFrame(ROWS)).collect()
    for output, wanted in expected_scores(model).items():
        found = [
            row.prediction if output == "prediction" else row.probability[names["classes"].index(output)]
            for row in scored
        ]
        np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-7)


@pytest.mark.heavy
def test_spark_refuses_a_value_outside_a_valid_range(spark_session):
    predict = run_python(replicate(case("scorecard"), trainer="spark"))["predict_rows"]
    rows = ROWS[:1].drop_columns("late").append_column("late", [[121.0]])
    with pytest.raises(Exception, match="Encountered null"):
        predict(spark_session.createDataFrame(rows)).collect()


def bigquery_parts(script):
    """The statements that load the rows, the query that gives the trainer its features, and the last query."""
    loading, training, comparison = re.fullmatch(
        r"(.*;\n)\nCREATE MODEL (.*?);\n\n(SELECT.*);\n", script, re.S
    ).groups()
    transform = re.search(r"TRANSFORM \((.*)\)\nOPTIONS", training, re.S)
    assert training.count("SELECT") == 1, "BigQuery ML allows no subquery in TRANSFORM"
    return (
        loading,
        f"SELECT {transform[1] if transform else '*'} FROM ({training.partition(') AS' + chr(10))[2]})",
        comparison,
    )


@pytest.mark.parametrize("name", ["linear", "gentoo_by_sex", "claims", "policies", "curves", "scorecard"])
def test_bigquery_exact_route(name, bigquery_engine):
    """Least squares stands in for CREATE MODEL and ML.PREDICT; the rest of the script is run."""
    replica = replicate(case(name), trainer="bigquery-ml")
    script = replica.script(table="replica")
    assert "optimize_strategy = 'NORMAL_EQUATION'" in script
    assert "data_split_method = 'NO_SPLIT'" in script
    loading, features, comparison = bigquery_parts(script)
    bigquery_engine.execute(loading)
    *columns, y = (column.to_numpy() for column in bigquery_engine.query(features).columns)
    design = np.column_stack([np.ones(len(y)), *columns])
    assert_refitted(replica, np.linalg.solve(design.T @ design, design.T @ y))

    rows = bigquery_engine.query("SELECT * FROM replica")
    for table, shift in (("right", 0), ("wrong", 0.5)):
        bigquery_engine.load(f"{table}_fit", rows.append_column("predicted_y", [rows["y"].to_numpy() + shift]))
        (result,) = bigquery_engine.query(re.sub(r"ML\.PREDICT\(.*\)", f"{table}_fit", comparison)).to_pylist()
        assert result["rows_compared"] == len(rows)
        assert result["largest_linear_predictor_error"] == pytest.approx(shift)
        assert (result["largest_prediction_error"] > 1e-9) == bool(shift)


@pytest.mark.parametrize("name", ["gentoo_by_sex", "multinomial"])
def test_bigquery_native_route(name, bigquery_engine):
    """Each point's shares of the labels, which a converged fit would predict, stand in for ML.PREDICT."""
    model = case(name)
    replica = replicate(model, trainer="bigquery-ml", route="native", max_rows=400, tolerance=5)
    script = replica.script(table="replica")
    assert "'LOGISTIC_REG'" in script
    assert "early_stop = FALSE" in script
    assert "sample_weight" not in script
    loading, features, comparison = bigquery_parts(script)
    bigquery_engine.execute(loading)
    assert len(bigquery_engine.query(features)) == len(replica.rows)
    point = ", ".join(model.inputs)
    predictions = f"""replica JOIN (
        SELECT {point}, ARRAY_AGG(STRUCT(y AS label, share AS prob)) AS predicted_y_probs
        FROM (SELECT {point}, y, COUNT(*) / SUM(COUNT(*)) OVER (PARTITION BY TO_JSON_STRING(({point}))) AS share
              FROM replica GROUP BY {point}, y)
        GROUP BY {point}) USING ({point})"""
    (result,) = bigquery_engine.query(re.sub(r"ML\.PREDICT\(.*\)", predictions, comparison)).to_pylist()
    assert result["rows_compared"] == len(replica.rows)
    assert result["largest_prediction_error"] < (0.05 if name == "multinomial" else 1e-11)
