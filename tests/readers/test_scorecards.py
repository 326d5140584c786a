"""Exported scorecards score as the libraries that made them do."""

import warnings
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

import sqlgen
from tests.scoring import score_in
from tests.support import require


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(5)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 80, 1500).astype(float),
            "late": random.choice([-9, -8, *range(24)], 1500).astype(float),
            "plan": pd.Series(random.choice(["basic", "plus one", "pro", "team", "it's"], 1500), dtype=object),
        }
    )
    odds = 1 - 0.04 * frame.age + 0.06 * frame.late.abs() + frame.plan.isin(["basic", "plus one"])
    frame["bad"] = (random.logistic(size=1500) < odds).astype(int)
    frame.loc[::9, "age"] = np.nan
    return frame


def predictions(model, frame):
    return list(sqlgen.score(model, frame)["prediction"])


@pytest.mark.heavy
@pytest.mark.parametrize("style", ["summary", "detailed"])
def test_optbinning_tables(loans, tmp_path, style, duckdb_engine):
    require(find_spec("optbinning"), "optbinning is not installed")
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    inputs = loans.drop(columns="bad")
    binning = BinningProcess(list(inputs), binning_fit_params={"late": {"special_codes": [-9, -8]}}, max_n_bins=3)
    scaling = {"scaling_method": "min_max", "scaling_method_params": {"min": 300, "max": 850}}
    card = Scorecard(binning, LogisticRegression(), **scaling)
    card.fit(inputs, loans.bad, metric_special="empirical", metric_missing="empirical")
    card.table(style).to_csv(tmp_path / "card.csv")
    with pytest.raises(sqlgen.InputError, match=r"(?s)'Special' of 'late'.*'late:Special': '-9,-8'"):
        sqlgen.load(tmp_path / "card.csv", data=inputs)
    for source in (tmp_path / "card.csv", card.table(style)):
        model = sqlgen.load(source, data=inputs, terms={"late:Special": "-9,-8"})
        assert list(score_in(duckdb_engine, model, inputs)["prediction"]) == pytest.approx(
            card.score(inputs), rel=1e-12
        )
    if style == "detailed":
        options = {"link": "logit", "intercept": card.estimator_.intercept_[0], "terms": {"late:Special": "-9,-8"}}
        model = sqlgen.load(tmp_path / "card.csv", data=inputs, **options)
        assert predictions(model, inputs) == pytest.approx(card.predict_proba(inputs)[:, 1], rel=1e-12)


@pytest.mark.heavy
def test_scorecardpy_cards(loans, tmp_path, duckdb_engine):
    require(find_spec("scorecardpy"), "scorecardpy is not installed")
    import scorecardpy
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings(action="ignore"):
        breaks = {"age": [30, 50], "late": [5, 12], "plan": ["basic%,%plus one", "pro%,%it's", "team"]}
        bins = scorecardpy.woebin(loans, "bad", breaks_list=breaks, no_cores=1)
        woe = scorecardpy.woebin_ply(loans, bins, no_cores=1).drop(columns="bad")
        card = scorecardpy.scorecard(bins, LogisticRegression().fit(woe, loans.bad), woe.columns)
        expected = list(scorecardpy.scorecard_ply(loans, card)["score"])
    pd.concat(card.values()).to_csv(tmp_path / "card.csv")
    for source in (tmp_path / "card.csv", pd.concat(card.values(), ignore_index=True)):
        assert list(score_in(duckdb_engine, sqlgen.load(source, data=loans), loans)["prediction"]) == expected


ROWS = {"age": [20, 40, None, 40], "plan": ["a b", "c", "d", "d"]}
CARDS = {
    "optbinning": """,Variable,Bin,Points
0,age,"(-inf, 30.50)",110
1,age,"[30.50, inf)",120
2,age,Special,7
3,age,Missing,130
0,plan,['a b' 'c'],1
1,plan,"<ArrowStringArray>
['d']
Length: 1, dtype: str",2
2,plan,Special,7
3,plan,Missing,7
""",
    "R's scorecard": """variable,bin,woe,points
basepoints,NA,NA,100
age,missing,0.1,30
age,"[-Inf,31)",0.2,10
age,"[31, Inf)",0.3,20
plan,"a b%,%c",0.1,1
plan,"d%,%missing",0.2,2
""",
    "typed": """Application scorecard, based on 2023
Characteristic;Attribute;Score
Base points;;100
Age;Under 31;10
;31+;20
;Unknown;30
Plan;a b, c;1
;All other;2
""",
    "names in two cases": "Characteristic,Attribute,Points\nBase points,,100\nAGE,<31,10\nage,31+,20\nage,Missing,30\n"
    "plan,,\n,a b,1\n,c,1\n,d,2\n",
    "base points above": """Base points,100

Characteristic,Attribute,Points
age,18-30,10
age,31+,20
age,Missing,30
plan,a b,1
plan,c,1
plan,d,2
""",
}


@pytest.mark.parametrize("text", CARDS.values(), ids=CARDS)
def test_layouts_of_points(tmp_path, text):
    (tmp_path / "card.csv").write_text(text)
    assert predictions(sqlgen.load(tmp_path / "card.csv", data=ROWS), ROWS) == [111, 121, 132, 122]


def test_a_card_with_intervals_needs_no_sample(tmp_path):
    (tmp_path / "card.csv").write_text(CARDS["optbinning"])
    assert predictions(sqlgen.load(tmp_path / "card.csv"), ROWS) == [111, 121, 132, 122]


def test_weights_of_evidence_are_multiplied_by_their_coefficient(tmp_path):
    text = "variable,bin,WoE,coefficient\nIntercept,,,-1\nplan,a b,0.5,-2\n,c,-0.25,\n,d,0,\n"
    (tmp_path / "card.csv").write_text(text)
    model = sqlgen.load(tmp_path / "card.csv", data=ROWS)
    assert predictions(model, ROWS) == pytest.approx(1 / (1 + np.exp([2, 0.5, 1, 1])))


@pytest.mark.parametrize(
    ("old", "new", "ages", "message", "answer", "points"),
    [
        ("", "", [-9, 20, 40, 50], "does not list its codes", {"terms": {"age:Special": "-9"}}, 7),
        ("", "", [999, 20, 40, 50], "does not list its codes", {"drop": ["Special"]}, 120),
        ("age,Special,7", "age,No file,9", [0], "'No file' of 'age'", {"terms": {"age:No file": "0"}}, 9),
        ("", "", [30.502], "either side of 30.50", {"rounded": True}, 120),
    ],
)
def test_what_optbinning_leaves_out_is_a_question(tmp_path, old, new, ages, message, answer, points):
    (tmp_path / "card.csv").write_text(CARDS["optbinning"].replace(old, new))
    rows = {"age": ages, "plan": ["c"] * len(ages)}
    with pytest.raises(sqlgen.InputError, match=message):
        sqlgen.load(tmp_path / "card.csv", data=rows)
    assert predictions(sqlgen.load(tmp_path / "card.csv", data=rows, **answer), rows)[0] == points + 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("'a b' 'c'", "'a b' ... 'c'", "cut short"),
        (",120", ",", "line 3: it has 'age' for Variable and '' for Points"),
        ("Points\n", "Points\n0,basepoints,,\n", "line 2: it has 'basepoints'"),
    ],
)
def test_refusals(tmp_path, old, new, message):
    (tmp_path / "card.csv").write_text(CARDS["optbinning"].replace(old, new))
    with pytest.raises(sqlgen.InputError, match=message):
        sqlgen.load(tmp_path / "card.csv", data=ROWS)


def test_a_level_with_no_bin_scores_null_and_not_zero_points(tmp_path):
    (tmp_path / "card.csv").write_text("variable,bin,points\nbasepoints,,100\nplan,a,1\nplan,b,2\n")
    rows = {"plan": ["a", "c"]}
    assert predictions(sqlgen.load(tmp_path / "card.csv", data=rows), rows) == pytest.approx([101, np.nan], nan_ok=True)


def test_the_missing_bins_of_sas_and_matlab(tmp_path):
    (path := tmp_path / "card.csv").write_text(
        'Variable,Bin,Points\nage,age< 30,10\nage,"30<= age, _MISSING_",25\n'
        'plan,basic,1\nplan,"pro, _UNKNOWN_",2\nplan,<missing>,NaN\n'
    )
    model = sqlgen.load(path, data={"age": [20, 40], "plan": ["basic", "pro"]})
    scores = sqlgen.score(model, {"age": [29, None, 30], "plan": ["basic", "pro", "new"]})
    assert list(scores["prediction"]) == [11, 27, 27]


def test_total_and_base_score_may_be_names_and_levels(tmp_path):
    (path := tmp_path / "card.csv").write_text(
        "variable,bin,points\nbasepoints,,100\ntotal,<5,1\ntotal,5+,2\nbase_score,<5,10\nbase_score,5+,20\n"
        "loss,Total,1000\nloss,All other,2000\nloss,Totals,\n"
    )
    rows = {"total": [1, 7], "base_score": [1, 7], "loss": ["Total", "Partial"]}
    assert predictions(sqlgen.load(path, data=rows), rows) == [1111, 2122]


@pytest.mark.parametrize("text", ["Starting score: 600\n{}", "{}Add 600 points to the sum\n"])
def test_base_points_in_a_remark_are_a_question(tmp_path, text):
    (path := tmp_path / "card.csv").write_text(text.format("variable,bin,points\nplan,a,1\nplan,b,2\nTotal,,3\n"))
    with pytest.raises(sqlgen.InputError, match="no row of base points, but says"):
        sqlgen.load(path)
    assert predictions(sqlgen.load(path, intercept=600), {"plan": ["a", "b"]}) == [601, 602]


def test_a_first_row_with_no_points_is_named(tmp_path):
    (path := tmp_path / "card.csv").write_text("Characteristic,Range,Points\nBase points,,\nplan,a,1\n")
    with pytest.raises(sqlgen.InputError, match="line 2: it has 'Base points'"):
        sqlgen.load(path)


def test_a_column_of_weights_is_a_question(tmp_path):
    (path := tmp_path / "card.csv").write_text("variable,bin,points,Weight\nplan,a,1,0.5\nplan,b,2,0.5\n")
    with pytest.raises(sqlgen.InputError, match="may change the points"):
        sqlgen.load(path)
    assert predictions(sqlgen.load(path, drop=["Weight"]), {"plan": ["b"]}) == [2]
