"""statsmodels results, against their own predict() on rows that neither the fit nor the import has seen."""

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
import statsmodels.formula
import statsmodels.formula.api as smf
from statsmodels.miscmodels.ordinal_model import OrderedModel

import sqlgen
from sqlgen.errors import CheckError, InputError
from sqlgen.model import Link, Outputs, text_of
from tests.readers.fits import assert_scores, standard_errors, through_spec

pytestmark = pytest.mark.filterwarnings("ignore")
families, links = sm.families, sm.families.links
MIDDLE, EDGES = 4.5, [17, 30, 50, 80]


def make(count, seed, width):
    random = np.random.default_rng(seed)

    def pick(values):
        return random.permutation(np.resize(values, count))

    frame = pd.DataFrame(
        {
            "x": random.uniform(5 - 4 * width, 5 + 4 * width, count),
            "z": random.normal(size=count),
            "age": pick(np.arange(18, 81)),
            "k": pick([4, 6, 8]),
            "dose": pick([0.5, 1.0, 2.0]),
            "flag": pick([True, False]),
            "years": random.uniform(0.2, 3, count),
            "g": pick(["x1", "y2", "z3"]),
            "h": pd.Categorical(pick(["north", "south", "east"]), ["south", "north", "east"]),
            "odd": pick(["NO", "007", "null", "O'Brien", "a\\b", "é", "{{ x }}", "9:30", "a]b"]),
            "holes": np.where(random.random(count) < 0.2, np.nan, random.random(count)),
            "gappy": pd.Series(np.resize(["a", "b", None], count)),
            "my col": random.normal(size=count),
            "day": pd.to_datetime(np.linspace(18_000, 18_000 + 900 * width, count).round(), unit="D"),
        }
    )
    eta = 0.2 * frame.x + 0.4 * frame.z + 0.5 * (frame.g == "y2") - 1
    bought = random.binomial(1, 1 / (1 + np.exp(-eta)))
    return frame.assign(
        y=eta + random.normal(size=count),
        positive=random.gamma(20, (3 + eta) / 20),
        claims=random.negative_binomial(2, 2 / (2 + frame.years * np.exp(eta))),
        bought=bought,
        answer=np.where(bought, "yes", "no"),
        grade=pd.cut(eta + random.logistic(size=count), [-np.inf, -1, 0, 1, np.inf], labels=list("DCBA")),
    )


D, NEW = make(400, 1, 1), make(63, 2, 1.2)  # x reaches beyond the fitted range


def ols(terms):
    return lambda: smf.ols(f"y ~ {terms}", D).fit()


def glm(formula, family, **keywords):
    return lambda: smf.glm(formula, D, family=family, **keywords).fit()


def discrete(model, formula, **keywords):
    return lambda: model(formula, D, **keywords).fit(disp=0)


def ordinal(distr, **keywords):
    return lambda: OrderedModel.from_formula("grade ~ x + g", D, distr=distr, **keywords).fit(method="bfgs", disp=0)


EITHER_ENGINE = {
    "plain": ols("x + z + g + h"),
    "no_intercept": ols("0 + g + h + x:z"),
    "crossed": ols("g * h * z"),
    "nested": ols("g:h + g:x"),
    "transforms": ols("np.log(x) + I(x**2) + np.sqrt(x) + np.exp(-z) + np.abs(z) + np.log1p(age) + I(age % 7)"),
    "hinges": ols("np.minimum(x, 4) + np.maximum(age - 50, 0) + np.where(z > 0, z, 0) + np.clip(years, 1, 2)"),
    "tests": ols("I(x > 3) + I((z < 1) & (age >= 40)):x + I(g == 'y2') + I(~flag)"),
    "scaled": ols("center(x) * g + standardize(np.log(age)) + I(center(z)**2) + standardize(years, ddof=1)"),
    "contrasts": ols("C(g, Sum) * C(h, Helmert) + C(k, Poly) + C(dose, Diff) + C(odd, Treatment('NO'))"),
    "typed_levels": ols("C(k) + flag * x + C(dose) + k:z"),
    "odd": ols("odd + Q('my col')"),
    "bs": ols("bs(age, df=6) + bs(x, knots=[3, 6], degree=1, lower_bound=0, upper_bound=10):g"),
    "bs_full": ols("0 + bs(age, df=5, degree=2, include_intercept=True)"),
    "cr": ols("cr(x, df=4, constraints='center') + cr(np.log(age), df=3, constraints='center'):flag"),
    "cc": ols("0 + cc(x, df=5)"),
    "calendar": ols("C(day.dt.month) + I(day.dt.year - 2020) + I(day.dt.dayofweek)"),
    "aliased": ols("x + I(2 * x)"),
    "logit": discrete(smf.logit, "bought ~ x + g"),
    "mnlogit": discrete(smf.mnlogit, "k ~ x + g"),
    "poisson_exposure": discrete(smf.poisson, "claims ~ x + g", exposure=D.years),
    "ordinal_logit": ordinal("logit"),
}
PATSY = {
    "intercept_only": ols("1"),
    "constants": ols("I(x - MIDDLE) + pd.cut(age, EDGES)"),
    "bands": ols("C(pd.cut(age, [18, 40, 99], right=False, labels=['b', 'a']), Sum) + pd.cut(z, [-np.inf, 0, np.inf])"),
    "methods": ols("holes.fillna(0.5) + holes.isna() + x.clip(upper=6) + g.isin(['x1', 'z3']) + I(flag.astype(int))"),
    "computed_levels": ols("C(np.minimum(k, 6)) + C(age // 20) + C(np.where(x > 5, 'hi', 'lo'))"),
    "dates": ols("I(day > pd.Timestamp('2020-06-01')) + I((day - pd.Timestamp('2020-01-01')).dt.days)"),
    "digitized": ols("C(np.digitize(age, [30, 50]))"),
    "filled_levels": ols("gappy.fillna('none')"),
    "custom_contrast": ols("C(g, [[1, 2], [0, -1], [3, 0.5]])"),
    "wls": lambda: smf.wls("y ~ x + g", D, weights=D.years).fit(),
    "robust_errors": lambda: smf.ols("y ~ x + g", D).fit(cov_type="HC3"),
    "quantile": lambda: smf.quantreg("y ~ x + g", D).fit(0.8),
    "regularised": lambda: smf.ols("y ~ x + z", D).fit_regularized(alpha=0.01),
    "probit": discrete(smf.probit, "bought ~ x + g", offset=D.z),
    "negative_binomial": discrete(smf.negativebinomial, "claims ~ x", exposure=D.years, offset=D.z),
    "glm_text_outcome": glm("answer ~ x", families.Binomial()),
    "glm_cloglog": glm("bought ~ x", families.Binomial(links.CLogLog())),
    "glm_loglog": glm("bought ~ x", families.Binomial(links.LogLog())),
    "glm_cauchy": glm("bought ~ x", families.Binomial(links.Cauchy())),
    "glm_gamma": glm("positive ~ x + g", families.Gamma()),
    "glm_inverse_gaussian": glm("positive ~ x", families.InverseGaussian()),
    "glm_tweedie": glm("claims ~ x", families.Tweedie(var_power=1.5), exposure=D.years),
    "glm_power": glm("positive ~ x", families.Tweedie(links.Power(0.25), 1.5)),
    "glm_negative_binomial": glm("claims ~ x", families.NegativeBinomial(alpha=0.5), offset=np.log(D.years)),
    "ordinal_probit": ordinal("probit", offset=D.z),
}
FORMULAIC = {
    "poly": ols("poly(x, 3) * flag + poly(z, degree=2, raw=True)"),
    "backticks": ols("I(`my col`**2) + scale(`my col`):g"),
    "extrapolation": ols("bs(x, df=5, extrapolation='extend') + bs(z, df=4, extrapolation='clip')"),
    "spanning_spline": ols("bs(age, df=5, include_intercept=True)"),
    "contr": ols("C(g, contr.sum) + C(h, contr.helmert) + C(k, contr.treatment(6))"),
}
CASES = [
    *(("patsy", name) for name in EITHER_ENGINE | PATSY),
    *(("formulaic", name) for name in FORMULAIC),
    *(pytest.param("formulaic", name, marks=pytest.mark.heavy) for name in EITHER_ENGINE),
]
OFFSETS = {
    **dict.fromkeys(("poisson_exposure", "glm_tweedie"), {"exposure": NEW.years}),  # noqa: RUF024
    **dict.fromkeys(("probit", "ordinal_probit"), {"offset": NEW.z.to_numpy()}),  # noqa: RUF024
    "negative_binomial": {"exposure": NEW.years, "offset": NEW.z},
    "glm_negative_binomial": {"offset": np.log(NEW.years)},
}


@pytest.mark.parametrize(("library", "name"), CASES)
def test_fit_scores_as_statsmodels_predicts(library, name, monkeypatch, duckdb_engine, postgres_engine):
    monkeypatch.setattr(statsmodels.formula.options, "formula_engine", library)
    result, offsets = (EITHER_ENGINE | PATSY | FORMULAIC)[name](), OFFSETS.get(name, {})
    model = through_spec(sqlgen.load(result))
    predicted = np.asarray(result.predict(NEW, **offsets)).reshape(len(NEW), -1)
    outputs = ["prediction"] if predicted.shape[1] == 1 else Outputs().names(model)[:-1]
    for engine in (None, duckdb_engine, postgres_engine):
        assert_scores(model, NEW[[*model.inputs] or ["x"]], dict(zip(outputs, predicted.T, strict=True)), engine)
    if len(outputs) == 1 and name != "regularised":
        linear = {} if isinstance(result.model, sm.OLS | sm.WLS | sm.QuantReg) else {"which": "linear"}
        errors = result.get_prediction(NEW, **linear).se
        np.testing.assert_allclose(standard_errors(model, NEW), errors, rtol=1e-9)


def test_arrays(duckdb_engine):
    result = sm.Logit(D.bought.to_numpy(), sm.add_constant(D[["x", "z"]].to_numpy(), prepend=False)).fit(disp=0)
    expected = {"prediction": result.predict(np.c_[NEW.x, NEW.z, np.ones(len(NEW))])}
    assert list(sqlgen.load(result).inputs) == ["x1", "x2"]
    assert_scores(sqlgen.load(result, names=["x", "z"]), NEW[["x", "z"]], expected, duckdb_engine)
    with pytest.raises(InputError, match="gives 1, but"):
        sqlgen.load(result, names=["x"])


@pytest.mark.parametrize("columns", ["x", ["x", "my col"]])
def test_frames_without_a_constant(columns):
    result = sm.OLS(D.y, D[columns]).fit()
    assert sqlgen.load(result).predictor.intercept is None
    assert_scores(sqlgen.load(result), NEW, {"prediction": result.predict(NEW[columns])})


def test_ordinal_and_multinomial_frames():
    for result in (OrderedModel(D.grade, D[["x"]]).fit(disp=0), sm.MNLogit(D.g, D[["x"]]).fit(disp=0)):
        model = sqlgen.load(result)
        assert model.response.classes in (tuple("DCBA"), ("x1", "y2", "z3"))
        assert_scores(model, NEW, dict(zip(Outputs().names(model), result.predict(NEW[["x"]]).T.values, strict=False)))


def test_a_matrix_from_patsy_keeps_its_formula():
    outcome, matrix = patsy.dmatrices("y ~ g + center(x)", D, return_type="dataframe")
    result = sm.OLS(outcome, matrix).fit()
    expected = result.predict(patsy.build_design_matrices([matrix.design_info], NEW)[0])
    assert_scores(sqlgen.load(result), NEW, {"prediction": expected})


def test_dummy_names_are_resolved_against_a_sample():
    def dummies(frame):
        return sm.add_constant(pd.get_dummies(frame[["x", "g"]], drop_first=True, dtype=float))

    result = sm.OLS(D.y, dummies(D)).fit()
    assert_scores(sqlgen.load(result, data=D), NEW, {"prediction": result.predict(dummies(NEW))})


def test_classes_and_families():
    def load(name):
        return sqlgen.load((EITHER_ENGINE | PATSY)[name]())

    assert load("logit").response.classes == (0, 1)
    assert load("glm_text_outcome").response.classes == ("yes", "no")  # statsmodels predicts the first level
    assert load("mnlogit").response.classes == (4, 6, 8)
    assert (load("glm_tweedie").response.link, load("glm_tweedie").family.variance_power) == (Link("log"), 1.5)
    assert load("glm_negative_binomial").family.theta == 2
    assert load("plain").family.dispersion == EITHER_ENGINE["plain"]().scale
    assert (load("plain").covariance.residual_df, load("logit").covariance.residual_df) == (393, None)


def test_a_large_covariance_is_kept_on_request():
    result = smf.ols("y ~ C(age):g", D).fit()
    assert sqlgen.load(result).covariance is None
    assert sqlgen.load(result, covariance=True).covariance is not None


def test_an_offset_is_found_among_the_fitted_rows():
    result = smf.poisson("claims ~ holes", D.assign(log_years=np.log(D.years)), exposure=D.years).fit(disp=0)
    assert text_of(sqlgen.load(result).offset) == "log(years)"


def test_an_offset_without_a_column_is_asked_for_and_checked():
    result = smf.poisson("claims ~ x", D, exposure=D.years / 12).fit(disp=0)
    with pytest.raises(InputError, match="exposure has no column name"):
        sqlgen.load(result)
    with pytest.raises(InputError, match="not what the model was fitted with"):
        sqlgen.load(result, offset="log(years)")
    expected = {"prediction": result.predict(NEW, exposure=NEW.years / 12)}
    assert_scores(sqlgen.load(result, offset="log(years / 12)"), NEW, expected)


@pytest.mark.parametrize("name", ["probit", "glm_negative_binomial", "negative_binomial", "glm_tweedie"])
def test_remove_data_does_not_lose_the_offset(name):
    result = PATSY[name]()
    offset = sqlgen.load(result).offset
    result.remove_data()
    try:
        assert sqlgen.load(result).offset == offset
    except InputError as error:
        assert "has no column name" in str(error)


def test_a_linear_fit_without_its_data():
    from_formula, from_arrays = ols("x + g")(), sm.OLS(D.y.to_numpy(), D.x.to_numpy()).fit()
    from_formula.remove_data()
    from_arrays.remove_data()
    assert_scores(sqlgen.load(from_formula), NEW, {"prediction": from_formula.predict(NEW)})
    with pytest.raises(InputError, match="remove_data"):
        sqlgen.load(from_arrays)


def test_a_variable_is_not_taken_for_the_column_that_hid_it():
    years = 2.0
    fit = sm.OLS(*patsy.dmatrices("y ~ I(x / years) + I(z * MIDDLE)", D, return_type="dataframe")).fit()
    with pytest.raises(InputError, match=f"years may be a column, or the variable of that name, which is {years}"):
        sqlgen.load(fit)
    assert_scores(sqlgen.load(fit, data=D), D, {"prediction": fit.fittedvalues})


def test_outside_the_knots_is_null_where_patsy_raises():
    assert np.isnan(sqlgen.score(sqlgen.load(ols("bs(x, df=4)")()), {"x": [100.0]})["prediction"]).all()


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (ols("I(x - x.mean())"), r"mean\(\) depends on the other rows"),
        (ols("I(x / np.max(x))"), r"max\(\) depends on the other rows"),
        (ols("pd.qcut(x, 3)"), r"qcut\(\) depends on the other rows"),
        (ols("pd.cut(x, 3)"), "depends on the training data"),
        (ols("I(x // 0.1)"), r"Write it with floor\(x / 0.1\)"),
        (ols("np.sinh(x)"), "unknown function 'sinh'"),
        (ols("g.str.len()"), r"g.str.len\(\) is not supported"),
        (ols("te(cr(x, df=3), cr(z, df=3))"), r"te\(\) is not supported"),
        (lambda: smf.ols("y ~ band", D.assign(band=pd.cut(D.x, 3))).fit(), r"astype\(str\)"),
        (glm("claims ~ 1", families.NegativeBinomial(links.NegativeBinomial(), 1)), "link NegativeBinomial"),
        (lambda: sm.ZeroInflatedPoisson(D.claims, D[["x"]]).fit(disp=0), "ZeroInflatedPoisson is not supported"),
        (lambda: smf.ols("y ~ x", D), r"Pass what .fit\(\) returns"),
    ],
)
def test_refuses_by_name(fit, message):
    with pytest.raises(InputError, match=message):
        sqlgen.load(fit())


def test_a_function_that_is_not_what_its_name_says_fails_the_check():
    def log(x):
        return np.log10(x)

    with pytest.raises(CheckError, match="differs from statsmodels"):
        sqlgen.load(smf.ols("y ~ log(x)", D).fit())
