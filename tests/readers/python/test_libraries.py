"""glum, lifelines, interpret and optbinning, scored in SQL and compared with their own predictions."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import sqlgen
from sqlgen.errors import InputError
from tests.readers.fits import assert_scores, through_spec
from tests.readers.python.rows import FRESH, NOVEL, TARGETS, TRAINING, rows
from tests.support import require

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore")]

AMOUNT, CHURN = TARGETS["amount"], TARGETS["churn"] == "yes"


def library(name):
    require(find_spec(name.partition(".")[0]), f"{name} is not installed (pip install '.[heavy]')")
    return import_module(name)


@pytest.fixture
def agrees(duckdb_engine, postgres_engine):
    def check(fit, frame, expected, **options):
        spec = through_spec(sqlgen.load(fit, **options))
        for engine in (None, duckdb_engine, postgres_engine):
            assert_scores(spec, frame[list(spec.column_types)], expected, engine)
        return spec

    return check


def categories(frame):
    return frame[["age", "region", "plan", "cyl", "flag"]].astype(dict.fromkeys(["region", "plan"], "category"))


@pytest.mark.parametrize(
    "options",
    [
        {"family": "poisson", "alpha": 0.01, "cat_missing_method": "convert"},
        {"family": "gamma", "drop_first": True, "cat_missing_method": "zero"},
        {"family": "tweedie (1.5)", "alpha_search": True, "n_alphas": 3, "l1_ratio": 1, "cat_missing_method": "zero"},
        {"family": "normal", "alpha": 0.1, "fit_intercept": False, "cat_missing_method": "convert"},
    ],
    ids=lambda options: options["family"],
)
def test_glum_on_categorical_columns(options, agrees):
    glm = library("glum").GeneralizedLinearRegressor(**options).fit(categories(TRAINING), AMOUNT)
    agrees(glm, FRESH, {"prediction": glm.predict(categories(FRESH))}, data=TRAINING)


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize(
    "formula",
    [
        "np.log(income) + C(cyl) * region + {`my col` > 0}",
        "bs(age, 4, extrapolation='extend'):region + C(plan, missing_method='convert') + poly(income, 2)",
    ],
)
def test_glum_formulas(formula, drop_first, agrees):
    glm = library("glum").GeneralizedLinearRegressor(
        family="binomial", alpha=0.01, formula=formula, drop_first=drop_first
    )
    glm.fit(TRAINING, CHURN)
    agrees(glm, FRESH, {"prediction": glm.predict(FRESH)})


def test_numbers_that_are_categories_only_by_their_type(agrees):
    training, fresh = (frame.astype({"cyl": "category"}) for frame in (SURVIVAL, FRESH))
    glm = library("glum").GeneralizedLinearRegressor(formula="age * cyl", alpha=0.1).fit(training, AMOUNT)
    agrees(glm, FRESH, {"prediction": glm.predict(fresh)})
    cox = library("lifelines").CoxPHFitter().fit(training[["age", "cyl", "time"]], "time", formula="age + cyl")
    agrees(cox, FRESH, {"prediction": cox.predict_partial_hazard(fresh)})


def test_glum_in_a_pipeline_and_on_an_array(agrees):
    glum = library("glum")
    columns = make_column_transformer((StandardScaler(), ["age"]), (OneHotEncoder(), ["region"]))
    pipeline = make_pipeline(columns, glum.GeneralizedLinearRegressorCV(family="poisson", cv=2, n_alphas=3))
    agrees(pipeline.fit(TRAINING, AMOUNT), FRESH, {"prediction": pipeline.predict(FRESH)})
    glm = glum.GeneralizedLinearRegressor(family="poisson")
    glm.fit(TRAINING[["age"]].to_numpy(), AMOUNT, offset=np.log(TRAINING.income))
    expected = glm.predict(FRESH[["age"]].to_numpy(), offset=np.log(FRESH.income))
    agrees(glm, FRESH, {"prediction": expected}, names=["age"], offset="log(income)")


@pytest.mark.parametrize("column", ["Exposure", "span"])
def test_glum_does_not_record_its_offset(column, caplog):
    glm, offset = library("glum").GeneralizedLinearRegressor(family="poisson"), np.log(TRAINING.income)
    pipeline = make_pipeline(StandardScaler(), glm)
    pipeline.fit(TRAINING[["age"]], AMOUNT, generalizedlinearregressor__offset=offset)
    own = pipeline.predict(TRAINING[["age"]], offset=offset.to_numpy())
    sample = TRAINING[["age", "visits"]].assign(own=own, **{column: TRAINING.income})
    for settled in ({"offset": f"log({column})"}, {"data": sample, "expect": "own"}):
        assert_scores(sqlgen.load(pipeline, **settled), sample, {"prediction": own})
    assert sqlgen.load(pipeline, data=sample, offset="none").offset is None
    assert "does not record" not in caplog.text
    if column == "Exposure":
        with pytest.raises(InputError, match="the sample has a column 'Exposure'"):
            sqlgen.load(pipeline, data=sample)
    assert sqlgen.load(pipeline).offset is None
    assert "the rate for one unit of exposure" in caplog.text


SURVIVAL = TRAINING.assign(time=np.ceil(np.random.default_rng(3).exponential(300 / AMOUNT)), event=TRAINING.visits > 0)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (["age", "flag"], {}),
        (["age", "region"], {"strata": "region"}),
        (["age", "cyl", "asked"], {"strata": ["cyl", "asked"]}),
        (["age", "region", "income", "cyl"], {"formula": "age * region + np.log(income) + C(cyl)"}),
    ],
)
def test_lifelines_cox(columns, options, agrees):
    fit = library("lifelines").CoxPHFitter().fit(SURVIVAL[[*columns, "time", "event"]], "time", "event", **options)
    agrees(fit, FRESH, {"prediction": fit.predict_partial_hazard(FRESH)}, data=TRAINING)
    survival = fit.predict_survival_function(FRESH, [30.5, 365])[FRESH.index].to_numpy()
    agrees(fit, FRESH, {"risk_30_5": 1 - survival[0], "risk_365": 1 - survival[1]}, times=[30.5, 365], data=TRAINING)


def test_lifelines_on_dummies_and_its_other_models(agrees):
    lifelines, dummies = library("lifelines"), pd.get_dummies(SURVIVAL[["age", "region", "time"]], drop_first=True)
    fit = lifelines.CoxPHFitter().fit(dummies, "time")
    agrees(fit, TRAINING, {"prediction": fit.predict_partial_hazard(dummies)}, data=TRAINING)
    with pytest.raises(InputError, match="WeibullAFTFitter is not supported"):
        sqlgen.load(lifelines.WeibullAFTFitter().fit(dummies, "time"))


BOOSTED = ["age", "debt", "visits", "region", "plan", "flag", "coded"]


@pytest.mark.parametrize("target", ["amount", "churn", "grade"])
def test_explainable_boosting(target, agrees):
    glassbox = library("interpret.glassbox")
    kind = glassbox.ExplainableBoostingRegressor if target == "amount" else glassbox.ExplainableBoostingClassifier
    pairs = 0 if target == "grade" else [(0, 1), (1, 4), (3, 4), (5, 2)]
    machine = kind(interactions=pairs, outer_bags=2, max_rounds=30, n_jobs=1, max_bins=64, max_interaction_bins=16)
    machine.fit(TRAINING[BOOSTED], TARGETS[target])
    frame = NOVEL.assign(age=NOVEL.age.mask(NOVEL.index % 9 == 0, machine.bins_[0][0][5]).mask(NOVEL.index % 11 == 0))[
        BOOSTED
    ]
    if target == "grade":
        expected = {f"probability_{at}": column for at, column in enumerate(machine.predict_proba(frame).T)}
    else:
        expected = {"prediction": machine.predict(frame) if target == "amount" else machine.predict_proba(frame)[:, 1]}
    agrees(machine, frame, expected, data=TRAINING)


def test_a_usual_boosting_machine_fits_in_a_bigquery_view():
    frame = rows(5, 5000)[[*BOOSTED, "income", "cyl"]]
    noise = np.random.default_rng(0).logistic(size=len(frame))
    target = np.sin(frame.age / 8) + np.log(frame.income) * (frame.region == "south") / 3 + frame.visits / 5 + noise > 1
    machine = library("interpret.glassbox").ExplainableBoostingClassifier(interactions=5, n_jobs=1).fit(frame, target)
    assert len(sqlgen.to_sql(sqlgen.load(machine), dialect="bigquery", table="d.t", form="view", name="d.v")) < 256_000


BINNED = ["age", "debt", "coded", "region", "plan", "cyl"]


def binning(**options):
    return library("optbinning").BinningProcess(BINNED, categorical_variables=["cyl"], special_codes=[-1.0], **options)


@pytest.mark.parametrize(
    ("card", "fitting"),
    [
        ({"scaling_method": "pdo_odds", "scaling_method_params": {"pdo": 20, "odds": 50, "scorecard_points": 600}}, {}),
        (
            {"scaling_method": "min_max", "scaling_method_params": {"min": 300, "max": 850}, "rounding": True},
            {"metric_special": "empirical", "metric_missing": "empirical"},
        ),
        ({"intercept_based": True, "reverse_scorecard": True}, {"metric_missing": 0.25}),
    ],
)
def test_optbinning_scorecard(card, fitting, agrees):
    fit = (
        library("optbinning").Scorecard(binning(), LogisticRegression(), **card).fit(TRAINING[BINNED], CHURN, **fitting)
    )
    edges = fit.binning_process_.get_binned_variable("age").splits
    frame = NOVEL.assign(age=[*edges, *np.nextafter(edges, 0), *NOVEL.age[2 * len(edges) :]])
    spec = agrees(fit, frame, {"prediction": fit.predict_proba(frame)[:, 1], "points": fit.score(frame)})
    assert spec.outputs == ("prediction", "points")


def test_a_scorecard_of_an_amount(agrees):
    fit = library("optbinning").Scorecard(binning(), LinearRegression()).fit(TRAINING[BINNED], AMOUNT)
    agrees(fit, NOVEL, {"prediction": fit.predict(NOVEL), "points": fit.score(NOVEL)})


def test_a_binning_process_in_a_pipeline(agrees):
    process = binning(
        selection_criteria={"iv": {"strategy": "highest", "top": 5}},
        binning_fit_params={"region": {"cat_cutoff": 0.1}},
        binning_transform_params={"debt": {"metric_missing": "empirical"}},
    )
    pipeline = make_pipeline(process, StandardScaler(), LogisticRegression()).fit(TRAINING[BINNED], CHURN)
    agrees(pipeline, NOVEL, {"prediction": pipeline.predict_proba(NOVEL[BINNED])[:, 1]})
