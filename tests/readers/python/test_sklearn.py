"""scikit-learn fits, scored in SQL and compared with the estimator's own predictions."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import boxcox, inv_boxcox
from sklearn import linear_model as lm
from sklearn import preprocessing as pre
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFE, SelectKBest, f_regression
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import SVC, SVR, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import sqlgen
from sqlgen.errors import CheckError, InputError
from sqlgen.model import Column, Model, Outputs
from tests.readers.fits import assert_scores, through_spec, with_dates
from tests.readers.python.rows import AWKWARD, FRESH, NOVEL, TARGETS, TRAINING
from tests.scoring import score_in

pytestmark = pytest.mark.filterwarnings("ignore")

NUMBERS = ["age", "income", "my col"]


def columns(*branches, **options):
    return ColumnTransformer([(f"b{at}", *branch) for at, branch in enumerate(branches)], **options)


def on(names, *steps, estimator=None):
    return make_pipeline(columns((make_pipeline(*steps), names)), estimator or lm.Ridge(solver="lsqr"))


def scaled(estimator):
    return on(NUMBERS, pre.StandardScaler(), estimator=estimator)


def mixed(estimator):
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), pre.StandardScaler())
    levels = make_pipeline(SimpleImputer(strategy="most_frequent"), pre.OneHotEncoder(handle_unknown="ignore"))
    return make_pipeline(columns((numbers, ["age", "debt"]), (levels, ["region", "plan"])), estimator)


def dense_one_hot(**options):
    return pre.OneHotEncoder(sparse_output=False, **options)


def normal_quantiles():
    return pre.QuantileTransformer(n_quantiles=30, output_distribution="normal")


def on_target(**options):
    return TransformedTargetRegressor(scaled(lm.Ridge()), **options)


def spline(**options):
    return on(["age", "income"], pre.SplineTransformer(**options))


#: name: (estimator, target, rows to score)
FITS = {
    "least squares": (on(NUMBERS, "passthrough", estimator=lm.LinearRegression()), "amount", FRESH),
    "no intercept": (scaled(lm.LinearRegression(fit_intercept=False)), "amount", FRESH),
    "lasso": (scaled(lm.Lasso(0.05)), "amount", FRESH),
    "elastic net by cross-validation": (scaled(lm.ElasticNetCV(cv=2, alphas=[0.1, 0.01])), "amount", FRESH),
    "huber": (scaled(lm.HuberRegressor()), "amount", FRESH),
    "bayesian ridge": (scaled(lm.BayesianRidge()), "amount", FRESH),
    "stochastic gradient": (scaled(lm.SGDRegressor(random_state=0)), "amount", FRESH),
    "linear kernel": (scaled(SVR(kernel="linear")), "amount", FRESH),
    "ransac": (scaled(lm.RANSACRegressor(random_state=0, max_trials=5)), "amount", FRESH),
    "poisson": (mixed(lm.PoissonRegressor(alpha=0.01)), "amount", NOVEL),
    "gamma": (mixed(lm.GammaRegressor(alpha=0.01)), "amount", NOVEL),
    "tweedie": (mixed(lm.TweedieRegressor(power=1.5)), "amount", NOVEL),
    "tweedie with identity link": (scaled(lm.TweedieRegressor(power=0)), "amount", FRESH),
    "logistic": (mixed(lm.LogisticRegression()), "churn", NOVEL),
    "multinomial": (mixed(lm.LogisticRegression()), "grade", NOVEL),
    "discriminant": (scaled(LinearDiscriminantAnalysis()), "grade", FRESH),
    "log loss": (scaled(lm.SGDClassifier(loss="log_loss", random_state=0)), "churn", FRESH),
    "support vectors": (scaled(LinearSVC()), "churn", FRESH),
    "ridge classifier": (scaled(lm.RidgeClassifier()), "churn", FRESH),
    "threshold": (FixedThresholdClassifier(scaled(lm.LogisticRegression()), threshold=0.3), "churn", FRESH),
    "search": (GridSearchCV(mixed(lm.Ridge()), {"ridge__alpha": [1, 9]}, cv=2), "amount", NOVEL),
    "elimination": (scaled(RFE(lm.Ridge(), n_features_to_select=2)), "amount", FRESH),
    "log target": (TransformedTargetRegressor(scaled(lm.Ridge()), func=np.log, inverse_func=np.exp), "amount", FRESH),
    "log10 target": (
        TransformedTargetRegressor(scaled(lm.Ridge()), func=np.log10, inverse_func=lambda y: 10**y),
        "amount",
        FRESH,
    ),
    "scaled target": (TransformedTargetRegressor(scaled(lm.Ridge()), transformer=pre.RobustScaler()), "amount", FRESH),
}
PREPROCESSING = {
    "large mean": on(["stamp", "age"], pre.StandardScaler()),
    "no centring": on(NUMBERS, pre.StandardScaler(with_mean=False)),
    "min-max": on(NUMBERS, pre.MinMaxScaler((-1, 3))),
    "clipped min-max": on(NUMBERS, pre.MinMaxScaler(clip=True)),
    "robust then max-abs": on(NUMBERS, pre.RobustScaler(), pre.MaxAbsScaler()),
    "yeo-johnson": on(NUMBERS, pre.PowerTransformer()),
    "box-cox": on(["income"], pre.PowerTransformer("box-cox")),
    "binarizer": on(["my col"], pre.Binarizer(threshold=0.2)),
    "log1p": on(["income", "visits"], pre.FunctionTransformer(np.log1p), pre.StandardScaler()),
    "lambda": on(NUMBERS, pre.FunctionTransformer(lambda x: np.sqrt(np.clip(x, 1, 50)) / 2 + np.where(x > 9, x, 0))),
    "pandas methods": on(["debt"], pre.FunctionTransformer(lambda x: x.fillna(0).clip(upper=6))),
    "imputed after scaling": on(["debt"], pre.StandardScaler(), SimpleImputer(add_indicator=True)),
    "separate indicator": on(["debt", "age"], make_union(SimpleImputer(), MissingIndicator())),
    "made dense": on(["region"], pre.OneHotEncoder(), pre.FunctionTransformer(lambda x: x.toarray())),
    "sentinel": on(["coded"], SimpleImputer(missing_values=-1, add_indicator=True)),
    "text sentinel": on(
        ["asked"], SimpleImputer(missing_values="?", strategy="most_frequent"), pre.OneHotEncoder(drop="first")
    ),
    "imputed label": on(["plan"], SimpleImputer(strategy="constant", fill_value="unknown"), pre.OneHotEncoder()),
    "encoded indicator": on(["plan"], SimpleImputer(strategy="most_frequent", add_indicator=True), pre.OneHotEncoder()),
    "typed levels": on(["cyl", "flag", "doors"], pre.OneHotEncoder(drop="if_binary")),
    "imputed numeric levels": on(["doors"], SimpleImputer(strategy="most_frequent"), pre.OneHotEncoder()),
    "awkward levels": on(["odd"], pre.OneHotEncoder(drop="first")),
    "nan and none as levels": on(["plan", "tier"], pre.OneHotEncoder()),
    "scaled dummies": on(["region"], dense_one_hot(), pre.StandardScaler()),
    "bins": on(NUMBERS, pre.KBinsDiscretizer(4)),
    "bins on their edges": on(["visits"], pre.StandardScaler(), pre.KBinsDiscretizer(3)),
    "ordinal bins": on(["age"], pre.KBinsDiscretizer(encode="ordinal", strategy="uniform")),
    "encoded ordinal bins": on(["age"], pre.KBinsDiscretizer(encode="ordinal"), pre.OneHotEncoder(drop="first")),
    "polynomial": on(NUMBERS, pre.PolynomialFeatures(2)),
    "centred cubic": on(["stamp", "age"], pre.StandardScaler(), pre.PolynomialFeatures(3, include_bias=False)),
    "interactions": make_pipeline(
        columns((dense_one_hot(drop="first"), ["region", "flag"]), (pre.StandardScaler(), ["age"])),
        pre.PolynomialFeatures(2),
        lm.Ridge(),
    ),
    **{f"spline, {way}": spline(extrapolation=way) for way in ("constant", "linear", "continue", "periodic")},
    "quantile spline": spline(degree=2, knots="quantile", include_bias=False),
    "linear spline, continued": spline(degree=1, extrapolation="linear"),
    **{f"steps, {way}": spline(degree=0, extrapolation=way) for way in ("linear", "continue", "periodic")},
    "linear spline": spline(degree=1, n_knots=4),
    "spline of zeros where missing": on(["debt"], pre.SplineTransformer(handle_missing="zeros")),
    "components": on(NUMBERS, pre.StandardScaler(), PCA(2, whiten=True)),
    "selection": make_pipeline(
        columns((dense_one_hot(), ["region", "odd"]), ("passthrough", NUMBERS)),
        SelectKBest(f_regression, k=2),
        lm.Ridge(),
    ),
    "union": on(["income"], make_union("passthrough", pre.FunctionTransformer(np.log), pre.KBinsDiscretizer(3))),
    "one column read three ways": make_pipeline(
        columns(
            ("passthrough", ["cyl"]), (pre.OneHotEncoder(handle_unknown="ignore"), ["cyl"]), (SimpleImputer(), [11])
        ),
        lm.Ridge(),
    ),
    "remainder, weights and selectors": make_pipeline(
        columns(
            (pre.OneHotEncoder(), make_column_selector("region")),
            ("drop", slice(3, 7)),
            ("drop", slice(8, 16)),
            remainder=pre.StandardScaler(),
            transformer_weights={"b0": 3},
        ),
        lm.Ridge(),
    ),
    "named outputs": make_pipeline(
        columns((SimpleImputer(), ["debt", "age"]), ("passthrough", ["region"])).set_output(transform="pandas"),
        columns((pre.OneHotEncoder(), ["b1__region"]), remainder="passthrough"),
        lm.Ridge(),
    ),
}
ON_NEW_LEVELS = {
    "unknown ignored": on(["region", "cyl", "odd"], pre.OneHotEncoder(drop="first", handle_unknown="ignore")),
    "infrequent": on(["region", "cyl"], pre.OneHotEncoder(min_frequency=30, handle_unknown="infrequent_if_exist")),
    "infrequent, unknown ignored": on(
        ["region"], pre.OneHotEncoder(max_categories=3, drop=["south"], handle_unknown="ignore")
    ),
    "ordinal": on(
        ["region", "plan"],
        pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, min_frequency=30),
        SimpleImputer(),
    ),
    "target encoding": on(["region", "plan"], pre.TargetEncoder(), pre.StandardScaler()),
}
FITS["steps within their knots"] = spline(degree=0), "amount", TRAINING[:80]
FITS |= {
    "calibrated once": (scaled(CalibratedClassifierCV(LinearSVC(), cv=2, ensemble=False)), "churn", FRESH),
    "calibrated folds": (CalibratedClassifierCV(mixed(LinearSVC()), cv=3), "churn", NOVEL),
    "isotonic": (scaled(CalibratedClassifierCV(lm.LogisticRegression(), method="isotonic", cv=2)), "churn", FRESH),
    "calibrated classes": (scaled(CalibratedClassifierCV(LinearSVC(), cv=2)), "grade", FRESH),
    "isotonic classes": (
        scaled(CalibratedClassifierCV(lm.LogisticRegression(), method="isotonic", cv=2)),
        "grade",
        FRESH,
    ),
    "one against the rest": (OneVsRestClassifier(mixed(lm.LogisticRegression())), "grade", NOVEL),
    "one against one other": (scaled(OneVsRestClassifier(lm.LogisticRegression())), "churn", FRESH),
    "log loss against the rest": (scaled(lm.SGDClassifier(loss="log_loss", alpha=0.1, random_state=0)), "grade", FRESH),
    "margins against the rest": (scaled(LinearSVC()), "grade", FRESH),
    "quantiles": (
        on(["age", "visits", "coded"], pre.QuantileTransformer(n_quantiles=50), pre.StandardScaler()),
        "amount",
        FRESH,
    ),
    "normal quantiles": (on(["income", "visits"], normal_quantiles()), "amount", FRESH),
    "classes of normal quantiles": (on(["age"], normal_quantiles(), estimator=lm.LogisticRegression()), "grade", FRESH),
    "margin of normal quantiles": (on(["age"], normal_quantiles(), estimator=LinearSVC()), "churn", FRESH),
    "squared quantiles": (
        on(["age", "income"], pre.QuantileTransformer(n_quantiles=9), pre.PolynomialFeatures()),
        "amount",
        FRESH,
    ),
    "imputed quantiles": (on(["debt"], pre.QuantileTransformer(n_quantiles=9), SimpleImputer()), "amount", FRESH),
    "scipy's box-cox": (
        on_target(func=lambda y: boxcox(y, 0.3), inverse_func=lambda y: inv_boxcox(y, 0.3)),
        "amount",
        FRESH,
    ),
    "log1p target": (on_target(func=np.log1p, inverse_func=np.expm1), "amount", FRESH),
    "box-cox target": (on_target(transformer=pre.PowerTransformer("box-cox")), "amount", FRESH),
    "yeo-johnson target": (
        on_target(transformer=make_pipeline(pre.StandardScaler(), pre.PowerTransformer())),
        "amount",
        TRAINING[:80],
    ),
    "quantile target": (on_target(transformer=normal_quantiles()), "amount", FRESH),
    "weekdays": (
        on(["day"], pre.FunctionTransformer(lambda x: x["day"].dt.dayofweek.to_frame()), dense_one_hot()),
        "amount",
        FRESH,
    ),
    "years": (on(["day"], pre.FunctionTransformer(lambda x: x.apply(lambda day: day.dt.year))), "amount", FRESH),
}
FITS |= {name: (pipeline, "amount", FRESH) for name, pipeline in PREPROCESSING.items()}
FITS |= {name: (pipeline, "amount", NOVEL) for name, pipeline in ON_NEW_LEVELS.items()}


def imported(estimator, target="amount", frame=TRAINING, **options):
    return sqlgen.load(estimator.fit(frame, TARGETS[target]), **options)


@pytest.fixture(scope="module", params=FITS)
def case(request):
    estimator, target, frame = FITS[request.param]
    model = imported(estimator, target)
    if target == "amount":
        return model, frame, {"prediction": estimator.predict(frame)}
    if target == "grade" and hasattr(estimator, "predict_proba"):
        expected = {f"probability_{at}": column for at, column in enumerate(estimator.predict_proba(frame).T)}
    elif target == "grade":
        expected = {f"decision_{at}": column for at, column in enumerate(estimator.decision_function(frame).T)}
    elif hasattr(estimator, "predict_proba"):
        expected = {"prediction": estimator.predict_proba(frame)[:, 1]}
    else:
        expected = {"prediction": estimator.decision_function(frame)}
    if target == "grade" or "predicted_class" in Outputs().names(model):
        expected["predicted_class"] = estimator.predict(frame)
    return model, frame, expected


def test_sql_gives_the_estimators_predictions(case, server_engine):
    model, frame, expected = case
    scores = score_in(server_engine, model, with_dates(frame))
    for output, values in expected.items():
        assert list(scores[output]) == pytest.approx(list(values), rel=1e-10, abs=1e-10)


def test_the_spec_reads_back(case):
    model, frame, expected = case
    scores = sqlgen.score(through_spec(model), frame)
    for output, values in expected.items():
        assert list(scores[output]) == pytest.approx(list(values), rel=1e-10, abs=1e-10)


def test_a_scaler_folds_into_the_coefficient_unless_that_loses_digits():
    model = imported(on(["stamp", "age"], pre.StandardScaler()))
    stamp, age = model.predictor.terms
    assert age.factors == (Column("age"),)
    assert stamp.label.startswith("(stamp - ")


def test_null_and_unknown_give_null_where_the_estimator_would_raise():
    branches = (pre.OneHotEncoder(drop="first"), ["region"]), (pre.SplineTransformer(extrapolation="error"), ["age"])
    model = imported(make_pipeline(columns(*branches), lm.LogisticRegression()), "churn")
    frame = {"region": ["north", "moon", None, "north", "north"], "age": [40, 40, 40, None, 500]}
    assert np.isnan(sqlgen.score(model, frame)["prediction"]).tolist() == [False, True, True, True, True]
    assert model.response.classes == ("no", "yes")


def test_an_imputer_becomes_the_inputs_policy():
    model = imported(mixed(lm.Ridge()))
    assert model.inputs["debt"].missing == TRAINING.debt.median()
    assert model.inputs["plan"].missing == TRAINING.plan.mode()[0]


def test_levels_keep_their_types():
    model = imported(on(["cyl", "flag", "odd"], pre.OneHotEncoder()))
    assert [source.type for source in model.inputs.values()] == ["integer", "boolean", "text"]
    assert set(model.inputs["odd"].levels) == set(AWKWARD)


def test_a_tweedie_fit_keeps_its_family_and_log_link():
    model = imported(scaled(lm.TweedieRegressor(power=1.5)))
    assert (model.response.link.name, model.family.name, model.family.variance_power) == ("log", "tweedie", 1.5)


def test_a_bare_array_takes_names_and_its_coefficients_arrive_bit_for_bit():
    array = np.random.default_rng(0).normal(size=(400, 2)).astype(np.float32)
    assert list(imported(lm.Ridge(), frame=array).inputs) == ["x0", "x1"]
    estimator = lm.Ridge().fit(array, TARGETS["amount"])
    estimator.coef_, estimator.intercept_ = np.array([0.30000000000000004, 3]), 1.0
    model = sqlgen.load(estimator, names=["wt", "wt_sq"])
    assert model.predictor.parameters == [1, 0.30000000000000004, 3]
    with pytest.raises(InputError, match="takes 2 columns"):
        sqlgen.load(estimator, names=["wt"])


@pytest.mark.parametrize(
    "step",
    [
        pre.KBinsDiscretizer(4),
        pre.OneHotEncoder(handle_unknown="ignore"),
        pre.QuantileTransformer(n_quantiles=20),
        pre.QuantileTransformer(n_quantiles=20, output_distribution="normal"),
    ],
    ids=str,
)
def test_a_fit_on_4_byte_floats_keeps_each_value_in_its_bin(step):
    decimals = pd.DataFrame({"dose": np.resize([0.1, 0.3, 0.5, 0.6, 0.7, 1.1, 100.1], 400)})
    singles = decimals.astype(np.float32)
    pipeline = make_pipeline(step, lm.Ridge()).fit(singles, np.sin(9 * decimals.dose))
    expected = pipeline.predict(singles.astype(float))
    for frame in (singles, decimals):
        assert sqlgen.score(pipeline, frame)["prediction"].to_numpy() == pytest.approx(expected, abs=1e-6)
    assert sqlgen.check(pipeline, data=singles).passed
    with pytest.raises(InputError, match="an earlier step computed"):
        imported(make_pipeline(pre.StandardScaler(), clone(step), lm.Ridge()), frame=singles)


def test_a_sample_says_where_to_check():
    frame = pd.DataFrame({"year": [2020.0, 2021.0] * 200})
    estimator = lm.PoissonRegressor().fit(frame - 2020, TARGETS["amount"])
    estimator.coef_, estimator.intercept_ = np.array([-0.5]), 1010.0
    assert sqlgen.load(estimator, data=frame).inputs["year"].range == (2020, 2021)


@pytest.mark.parametrize("step", ["passthrough", pre.StandardScaler(), SimpleImputer(), pre.Binarizer()], ids=str)
def test_a_boolean_column_runs_on_postgres(step, postgres_engine):
    pipeline = on(["flag", "age"], step)
    model = imported(pipeline, data=TRAINING)
    assert_scores(model, FRESH[["flag", "age"]], {"prediction": pipeline.predict(FRESH)}, postgres_engine)


def test_one_sigmoid_folds_into_a_plain_model():
    assert isinstance(imported(FITS["calibrated once"][0], "churn"), Model)


def test_an_output_gives_way_to_a_column_of_its_name():
    frame = TRAINING[["age"]].rename(columns={"age": "Prediction"})
    estimator = TransformedTargetRegressor(lm.Ridge(), func=np.log1p, inverse_func=np.expm1)
    assert_scores(imported(estimator, frame=frame), frame, {"prediction_2": estimator.predict(frame)})


@pytest.mark.parametrize("options", [{}, {"drop_first": True}, {"dummy_na": True}], ids=str)
def test_dummies_are_traced_to_the_samples_columns(options, postgres_engine):
    raw = ["age", "region", "plan", "odd", "cyl", "flag"]
    training, fresh = (pd.get_dummies(rows[raw], columns=raw[1:5], **options) for rows in (TRAINING, TRAINING[:80]))
    if "dummy_na" in options:  # it spells whole numbers as 4.0
        assert "cyl_4.0" in training
    estimator = lm.Ridge()
    model = imported(estimator, frame=training, data=TRAINING)
    assert set(model.inputs) == set(raw)
    assert_scores(model, TRAINING[raw][:80], {"prediction": estimator.predict(fresh)}, postgres_engine)
    assert np.isnan(sqlgen.score(model, TRAINING[:2].assign(region="moon"))["prediction"]).all()


def test_two_levels_without_a_dummy_are_a_question():
    training = pd.get_dummies(TRAINING[["region"]], drop_first=True)
    with pytest.raises(InputError, match="'isle', 'moon' of 'region' have no dummy"):
        imported(lm.Ridge(), frame=training, data=pd.concat([TRAINING, NOVEL]))


def test_1200_levels_and_1200_numbers(duckdb_engine):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(1200, 1200))).add_prefix("x").assign(code=[f"c{n}" for n in range(1200)])
    steps = columns((pre.OneHotEncoder(), ["code"]), remainder="passthrough")
    pipeline = make_pipeline(steps, lm.SGDRegressor(max_iter=1, eta0=1e-4)).fit(frame, frame.x0)
    scores = score_in(duckdb_engine, sqlgen.load(pipeline), frame[:5], keep=[])
    assert scores["prediction"] == pytest.approx(pipeline.predict(frame[:5]), abs=1e-10)


class Doubler(pre.StandardScaler):
    def transform(self, values):
        return 2 * super().transform(values)


@pytest.mark.parametrize(
    ("estimator", "target", "message"),
    [
        (scaled(DecisionTreeRegressor()), "amount", "DecisionTreeRegressor is not a linear model"),
        (scaled(SVR()), "amount", "linear kernel"),
        (scaled(CalibratedClassifierCV(DecisionTreeClassifier(), cv=2)), "churn", "orbital and tidypredict"),
        (scaled(SVC(kernel="linear")), "grade", "each pair of classes"),
        (scaled(lm.SGDClassifier(loss="modified_huber")), "churn", "not logistic"),
        (on(["debt"], KNNImputer()), "amount", "KNNImputer is not supported"),
        (on(NUMBERS, pre.Normalizer()), "amount", "Normalizer is not supported"),
        (on(NUMBERS, Doubler()), "amount", "Doubler is not supported"),
        (on(NUMBERS, pre.FunctionTransformer(lambda x: x % 0.1)), "amount", "multiples of 0.1"),
        (on(NUMBERS, pre.FunctionTransformer(np.sinh)), "amount", "it calls sinh"),
        (on(NUMBERS, pre.FunctionTransformer(lambda x: x - np.mean(x))), "amount", "it calls mean"),
        (on(["age"], pre.SplineTransformer(), pre.PolynomialFeatures(interaction_only=True)), "amount", "one spline"),
        (on_target(transformer=pre.KBinsDiscretizer(encode="ordinal")), "amount", "KBinsDiscretizer is not supported"),
        (GridSearchCV(scaled(lm.Ridge()), {}, cv=2, refit=False), "amount", "refit=True"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(estimator, target, message):
    with pytest.raises(InputError, match=message):
        imported(estimator, target)


def test_dates_are_not_taken_for_levels_of_nanoseconds():
    days = TRAINING[["day"]].astype("datetime64[ns]")
    with pytest.raises(InputError, match="is not text, a number or a boolean"):
        imported(make_pipeline(pre.OneHotEncoder(handle_unknown="ignore"), lm.Ridge()), frame=days)


def test_an_unfitted_or_many_target_estimator_is_refused():
    with pytest.raises(InputError, match="not fitted"):
        sqlgen.load(scaled(lm.Ridge()))
    with pytest.raises(InputError, match="2 targets"):
        sqlgen.load(lm.Ridge().fit(TRAINING[NUMBERS], TRAINING[["age", "visits"]]))


def test_a_difference_from_the_estimator_fails_the_import():
    estimator = lm.Ridge().fit(TRAINING[NUMBERS], TARGETS["amount"])
    honest = estimator.predict
    estimator.predict = lambda frame: honest(frame) * math.exp(1e-7)
    with pytest.raises(CheckError, match="differs from scikit-learn"):
        sqlgen.load(estimator)
