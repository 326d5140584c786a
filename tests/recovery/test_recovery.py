"""The black boxes here are written with scipy and statsmodels' links, so they share nothing with the scorer."""

from string import ascii_lowercase, ascii_uppercase

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import special, stats
from sklearn.ensemble import RandomForestRegressor

import sqlgen

INVERSE_LINKS = {
    "identity": lambda eta: eta,
    "logit": special.expit,
    "probit": stats.norm.cdf,
    "cloglog": stats.gumbel_l.cdf,
    "loglog": stats.gumbel_r.cdf,
    "cauchit": stats.cauchy.cdf,
    "log": np.exp,
    "sqrt": lambda eta: (eta + 9) ** 2,
    "inverse": lambda eta: 9 / (eta + 9),
    "inverse-squared": lambda eta: 3 / np.sqrt(eta + 9),
    "power(0.3)": lambda eta: (eta / 9 + 1) ** (1 / 0.3),
}
PLANTED = {
    "age^2": lambda f: f.age**2 / 4000,
    "log(income)": lambda f: 0.4 * np.log(f.income) - 4,
    "age:income": lambda f: f.age * f.income / 2e7,
    "region:age": lambda f: (f.region == "south") * f.age / 100,
    "region:plan": lambda f: (f.region == "west") * (f.plan == "b") * 0.7,
    "doors": lambda f: f.doors.map({2: 0, 3: 0.5, 4: -0.2, 5: 0.1}),
}


def customers(count=300, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "region": rng.choice(["north", "south", "west"], count),
            "plan": rng.choice(list("abcd"), count),
            "age": rng.integers(18, 91, count),
            "income": np.exp(rng.normal(10, 0.6, count)),
            "doors": rng.integers(2, 6, count),
            "member": rng.random(count) < 0.3,
            "unused": rng.normal(size=count),
        }
    )


def eta_of(f):
    levels = f.region.map({"north": 0, "south": 0.6, "west": -0.4}) + (f.plan == "c") * 0.3
    return (-1.5 + levels + 0.02 * f.age + 1e-5 * f.income - 0.5 * f.member).to_numpy(float)


def logistic(f):
    return special.expit(eta_of(f))


def from_probes(box, like=None, **options):
    probes = sqlgen.probe(customers() if like is None else like).to_pandas()
    return sqlgen.recover(probes.assign(score=box(probes)), target="score", **options)


def worst_error(model, box, frame=None):
    frame = customers()[:200] if frame is None else frame
    return np.abs(sqlgen.score(model, frame)["prediction"] - box(frame)).max()


@pytest.mark.parametrize("link", ["identity", "logit"])
def test_52_coefficients_take_120_queries(link):
    rng = np.random.default_rng(1)
    like = pd.DataFrame({"a": list(ascii_lowercase) * 9, "b": list(ascii_uppercase) * 9, "x": rng.random(234)})
    a, b = (
        dict(zip(letters, [0, *rng.normal(size=25)], strict=True)) for letters in (ascii_lowercase, ascii_uppercase)
    )
    asked = []

    def box(f):
        asked.append(len(f))
        return INVERSE_LINKS[link](-2 + f.a.map(a) + f.b.map(b) + 0.5 * f.x)

    for model in (sqlgen.recover(box, like=like, budget=120), from_probes(box, like)):
        assert (model.verdict, str(model.response.link), model.queries) == ("exact", link, 120)
        assert model.predictor.parameters == pytest.approx([-2, *a.values(), *b.values(), 0.5], abs=1e-11)
    assert sum(asked) == 240


@pytest.mark.parametrize("link", INVERSE_LINKS)
@pytest.mark.parametrize(("digits", "verdict", "error"), [(20, "exact", 1e-10), (4, "exact up to rounding", 1e-4)])
def test_every_link_is_found(link, digits, verdict, error):
    def box(f):
        return INVERSE_LINKS[link](eta_of(f) + np.sqrt(2) * 1e-3 * f.age)

    model = from_probes(lambda f: np.round(box(f), digits))
    assert (model.verdict, str(model.response.link)) == (verdict, link)
    assert list(model.inputs) == ["region", "plan", "age", "income", "member"]
    assert worst_error(model, box) < error


@pytest.mark.parametrize("planted", [*([term] for term in PLANTED), list(PLANTED)], ids=" + ".join)
@pytest.mark.parametrize(("digits", "error"), [(20, 1e-10), (4, 2e-4)])
def test_planted_terms_are_found_and_no_others(planted, digits, error):
    def box(f):
        return special.expit(eta_of(f) + sum(PLANTED[term](f) for term in planted))

    model = from_probes(lambda f: np.round(box(f), digits))
    assert {term.label for term in model.terms()} == {"region", "plan", "age", "income", "member", *planted}
    assert worst_error(model, box) < error


@pytest.mark.parametrize(
    "rounded",
    [
        lambda p: np.array([float(f"{value:.5g}") for value in p]),
        lambda p: np.rint(p * 2e4) / 2e4,
        lambda p: p.astype(np.float32),
    ],
    ids=["significant digits", "steps of five", "single precision"],
)
def test_other_kinds_of_rounding(rounded):
    model = from_probes(lambda f: rounded(logistic(f)))
    assert model.verdict == "exact up to rounding"
    assert worst_error(model, logistic) < 5e-5


def test_saturated_answers_are_made_up_for_by_asking_elsewhere():
    def box(f):
        return special.expit(40 * eta_of(f))

    model = sqlgen.recover(lambda f: np.round(box(f), 4), like=customers())
    assert model.verdict == "exact up to rounding"
    assert worst_error(model, box) < 1e-4


def test_saturation_does_not_hide_a_rule_for_one_pair_of_levels():
    def box(f):
        return special.expit(12 * eta_of(f) + 9 * (f.region == "south") * (f.plan == "c") + 2)

    model = sqlgen.recover(lambda f: np.round(box(f), 4), like=customers(), approximate=True)
    assert model.verdict == "approximate" or "region:plan" in [term.label for term in model.terms()]


def test_noisy_answers_give_the_right_model_and_no_claim_to_be_exact():
    rng = np.random.default_rng(0)
    log = customers(2000)
    log["score"] = logistic(log) + rng.normal(0, 0.002, len(log))
    with pytest.raises(sqlgen.CheckError, match="approximate=True"):
        sqlgen.recover(log, target="score")
    model = sqlgen.recover(log, target="score", approximate=True)
    assert (model.verdict, str(model.response.link)) == ("approximate", "logit")
    assert [term.label for term in model.terms()] == ["region", "plan", "age", "income", "member"]
    assert model.rms_error == pytest.approx(0.002, rel=0.15)
    assert "approximate" in model.description


def forest():
    sample = customers(1000)
    fitted = RandomForestRegressor(20, random_state=0).fit(sample[["age", "income"]], logistic(sample))
    return lambda f: fitted.predict(f[["age", "income"]])


@pytest.mark.parametrize(
    "box",
    [
        forest(),
        lambda f: logistic(f) + 1e-7 * np.sin(f.age),
        lambda f: np.minimum(logistic(f), 0.85),
        lambda f: eta_of(f) + 0.1 * f.member * (f.region == "west") * f.age,
        lambda f: np.round(logistic(f) + 2e-4 * np.sin(f.age), 4),
    ],
    ids=["forest", "ripple", "cap", "three-way", "ripple above the rounding"],
)
def test_other_functions_are_never_exact(box):
    assert sqlgen.recover(box, like=customers(), budget=120, approximate=True).verdict == "approximate"


def test_one_wrong_answer_in_a_long_log_is_noticed():
    log = customers(5000).assign(score=logistic)
    log.loc[4321, "score"] += 1e-6
    assert sqlgen.recover(log, target="score", approximate=True).verdict == "approximate"


def test_a_log_gives_one_model_whatever_its_order_repeats_and_identifiers():
    log = customers().assign(score=logistic)
    untidy = pd.concat([log, log[:50]]).sample(frac=1, random_state=0).assign(key=[f"k{i}" for i in range(350)], v=2)
    assert (
        sqlgen.recover(untidy, target="Score", exclude=["v"]).predictor == sqlgen.recover(log, target="score").predictor
    )


def test_what_the_black_box_does_with_null_is_recovered():
    def box(f):
        return logistic(f.fillna({"income": 20_000, "region": "west"}))

    log = customers().mask(np.random.default_rng(0).random((300, 7)) < [0.1, 0, 0, 0.1, 0, 0, 0])
    model = sqlgen.recover(log.assign(score=box), target="score")
    assert model.verdict == "exact"
    assert worst_error(model, box, log) < 1e-12


def test_a_table_of_categories_is_checked_on_every_combination():
    table = {("a", "x"): 0.1, ("a", "y"): 0.7, ("b", "x"): 0.4, ("b", "y"): 0.2}
    inputs = {"g": ["a", "b"], "h": ["x", "y"]}
    model = sqlgen.recover(lambda f: [table[row] for row in zip(f.g, f.h, strict=True)], inputs=inputs)
    assert model.verdict == "exact"
    assert sqlgen.grid(model)["prediction"].to_pylist() == pytest.approx(list(table.values()), abs=1e-14)


def test_the_budget_is_kept():
    asked = []
    box = forest()
    model = sqlgen.recover(lambda f: asked.append(len(f)) or box(f), like=customers(), budget=300, approximate=True)
    assert model.queries == sum(asked) == 300
    assert len(asked) > 1


@pytest.mark.parametrize(
    "convert", [lambda f: f.astype({"plan": "category"}), pl.from_pandas, pa.table, lambda f: f.to_dict("list")]
)
def test_the_black_box_gets_the_samples_kind_of_frame(convert):
    like = convert(customers())

    def box(frame):
        assert type(frame) is type(like)
        assert list(getattr(frame, "dtypes", [])) == list(getattr(like, "dtypes", []))
        return 2 * np.asarray(frame["age"])

    model = sqlgen.recover(box, like=like)
    assert model.predictor.parameters == [0, 2]


def test_the_result_serves_as_a_model(tmp_path):
    model = sqlgen.recover(logistic, like=customers())
    sqlgen.save(model, tmp_path / "model.yaml")
    assert sqlgen.load(tmp_path / "model.yaml") == model.model
    assert "0.02" in sqlgen.to_sql(model, dialect="duckdb", table="t")


def test_a_rule_worth_one_point_is_not_taken_for_rounding():
    def box(f):
        return 500 + 2 * f.age + 10 * (f.region == "west") + f.member * (f.plan == "b")

    model = from_probes(box)
    assert model.verdict == "exact"
    assert worst_error(model, box) < 1e-10


def test_rounding_is_seen_although_some_answers_are_too_large_to_show_it():
    model = from_probes(lambda f: np.round(np.exp(6 * eta_of(f)), 8))
    assert (model.verdict, str(model.response.link)) == ("exact up to rounding", "log")


def test_keys_and_dates_cost_no_probes_and_no_coefficients():
    log = customers(5000).assign(key=[f"k{i}" for i in range(5000)])
    log["day"] = pd.Timestamp("2015-01-01") + pd.to_timedelta(np.arange(5000) // 2, "D")
    assert sqlgen.probe(log).shape == (120, 10)
    for model in (sqlgen.recover(logistic, like=log), sqlgen.recover(log.assign(score=logistic), target="score")):
        assert (model.verdict, list(model.inputs)) == ("exact", ["region", "plan", "age", "income", "member"])
    dearer_on_sundays = from_probes(lambda f: eta_of(f) + (f.day.dt.day_of_week == 6), log, approximate=True)
    assert dearer_on_sundays.verdict == "approximate"


def with_rare_levels(log, count):
    log.loc[: count - 1, "plan"] = ["rare", *(f"rare {number}" for number in range(1, count))]
    return log.assign(score=logistic)


@pytest.mark.parametrize(
    ("log", "limit"),
    [
        (customers().assign(age=40), "Every row has 'age=40', so the rows do not identify"),
        (with_rare_levels(customers(), 1), "'plan=rare' rest on one row"),
        (customers().query("region != 'south' or plan != 'd'"), "1 of the 12 combinations of plan and region"),
    ],
)
def test_a_verdict_says_what_the_rows_do_not_show(log, limit):
    model = sqlgen.recover(log.assign(score=logistic), target="score")
    assert "exact, as far as these rows show" in model.description
    assert limit in model.description
    assert worst_error(model, logistic, log) < 1e-12


def with_an_empty_cell(log):
    log = log[(log.region != "south") | (log.plan != "d")]
    return log.assign(score=eta_of(log) + PLANTED["region:plan"](log))


@pytest.mark.parametrize(
    ("scored", "message"),
    [
        (lambda log: log.assign(score=logistic)[:18], "too few rows.*at least 32"),
        (lambda log: pd.concat([log.assign(score=logistic)[:18]] * 9), "18 distinct rows"),
        (lambda log: with_rare_levels(log, 30), "one row each.*plan='rare"),
        (with_an_empty_cell, "do not identify.*region:plan at south, d"),
        (lambda log: log.assign(score=logistic, months=12 * log.age), "'age', 'months': these columns move together"),
        (lambda log: log.assign(score=np.round(logistic(log), 4) * (log.plan != "b")), "not saturated.*plan at b"),
        (lambda log: log.assign(score=logistic(log) > 0.5), "class labels"),
        (lambda log: log.assign(score=np.rint(logistic(log))), "class labels"),
        (lambda log: log.assign(score=np.digitize(logistic(log), [0.3, 0.6])), "class labels"),
        (lambda log: log.assign(score=np.where(logistic(log) > 0.5, "yes", "no")), "class labels"),
        (lambda log: log.assign(score=logistic, income=[*map(str, log.income[1:]), "#REF!"]), "but also '#REF!'"),
        (lambda log: log.assign(score=[*map(str, logistic(log)[1:]), "error"]), "not scores: 'error'"),
        (lambda log: log.assign(score=logistic, band=pd.cut(log.age, 3)), "'band' holds values of type"),
        (lambda log: log.assign(score=logistic, key=np.uint64(2**63)), "'key' holds values of type"),
        (lambda log: log.assign(score=logistic, tags=[["a"]] * len(log)), "'tags' holds values of type"),
        (lambda log: log.assign(score=np.nan), "0 have an answer"),
        (lambda log: log.assign(scores=1.5), "Did you mean 'scores'"),
    ],
)
def test_rows_that_cannot_tell_are_refused(scored, message):
    with pytest.raises(sqlgen.InputError, match=message):
        sqlgen.recover(scored(customers()), target="score")


def test_columns_may_be_numbered():
    x = np.random.default_rng(0).random((50, 2))
    assert sqlgen.recover(pd.DataFrame(np.c_[x, x @ [2, 3]]), target=2).predictor.parameters == [0, 2, 3]


def test_two_columns_of_probabilities_are_refused():
    with pytest.raises(sqlgen.InputError, match="one column"):
        sqlgen.recover(lambda f: np.c_[1 - logistic(f), logistic(f)], like=customers())
