"""The layouts of a coefficient table, and the ways that people save one."""

import json
import math

import openpyxl
import pandas as pd
import pytest

import sqlgen
from sqlgen import InputError

PLAIN = "term,estimate\n(Intercept),-1.5\nx,0.30000000000000004\nz,2e-05\n"
VALUES = [-1.5, 0.30000000000000004, 2e-05]
NAMES = ["(Intercept)", "x", "z"]
ROWS = PLAIN.partition("\n")[2]
SAME_MODEL = {
    "bom and crlf": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "utf-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "windows": ("Modèle définitif\n" + PLAIN).encode("cp1252"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "minus sign": PLAIN.replace("-", "−"),
    "title and notes": "Fitted on, 2024\n\n" + PLAIN + ",\nSource: the pricing team\n",
    "other words": "Feature, Coef.\n" + ROWS.replace(",", ", "),
    "unknown words": "Merkmal,Koeffizient\n" + ROWS,
    "no header": ROWS,
    "no header but a title": "My model\n" + ROWS,
    "empty columns around": "".join(f",{line},\n" for line in PLAIN.splitlines()),
    "row numbers": ",term,estimate\n" + "".join(f"{n},{line}\n" for n, line in enumerate(ROWS.splitlines())),
    "statistics first": "p.value,TERM,std.error,ESTIMATE\n"
    + "".join(f"0.1,{n},1,{v}\n" for n, v in zip(NAMES, VALUES, strict=True)),
    "markdown": "|term|estimate|\n|:--|--:|\n" + "".join(f"|{line.replace(',', '|')}|\n" for line in ROWS.splitlines()),
    "fenced": f"```csv\n{PLAIN}```\n",
    "typed as equations": ROWS.replace(",", " = "),
    "typed with colons": ROWS.replace(",", ": "),
    "header repeated": PLAIN.replace("z,", "term,estimate\nz,"),
    "spaces": PLAIN.replace(",", "   "),
    "wide": "const,x,z\n" + ",".join(map(str, VALUES)),
    "wide with a label": "Weights\nmodel,const,x,z\nfinal," + ",".join(map(str, VALUES)),
    "json rows": json.dumps([{"term": n, "estimate": v} for n, v in zip(NAMES, VALUES, strict=True)]),
    "json columns": json.dumps({"term": NAMES, "estimate": VALUES}),
    "json mapping": json.dumps(dict(zip(NAMES, VALUES, strict=True)), indent=1),
    "json nested": json.dumps({"intercept": VALUES[0], "coefficients": {"x": VALUES[1], "z": VALUES[2]}}),
}


@pytest.mark.parametrize("form", SAME_MODEL)
def test_every_form_gives_the_same_bits(imported, form):
    predictor = imported(SAME_MODEL[form], file="model.txt").predictor
    assert (predictor.parameter_names, predictor.parameters) == (NAMES, VALUES)


def test_tables_held_in_python():
    frame = pd.DataFrame({"term": NAMES, "estimate": VALUES})
    for source in (frame, frame.set_index("term"), dict(zip(NAMES, VALUES, strict=True))):
        assert sqlgen.load(source, link="log").predictor.parameters == VALUES


def test_a_wide_table_whose_names_are_also_headings(imported):
    assert imported("weight,value,name\n1,2,3\n", intercept=0).predictor.parameter_names == ["weight", "value", "name"]


def test_a_workbook_with_several_sheets_and_models(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("ten years")
    for row in (["Risk equations"], [], ["variable", "women", "men"], ["age", 0.5, 0.25], ["const", -3, -2]):
        sheet.append(row)
    book.save(path := tmp_path / "risk.xlsx")
    with pytest.raises(InputError, match="--sheet"):
        sqlgen.load(path, link="logit")
    with pytest.raises(InputError, match=r"'women', 'men'\.\s+--column NAME"):
        sqlgen.load(path, link="logit", sheet="ten years")
    assert sqlgen.load(path, link="logit", sheet="ten years", column="men").predictor.parameters == [-2, 0.25]


RATING = """Rating factor,Level,Relativity,Weight
Base rate,,200,
region,north,1,10
,NA,1.25,20
,007,0.8,30
doors,2,1.00 (ref),5
doors,4,2,5
power,,1.1,
region:doors,NA:4,3,1
region:power,007,2,1
"""


def test_a_rating_table(imported):
    model = imported(RATING, link=None)
    rows = {"region": ["north", "NA", "007", "new"], "doors": [2, 4, 2, 2], "power": [0, 0, 1, 0]}
    assert sqlgen.score(model, rows)["prediction"] == pytest.approx([200, 1500, 352, math.nan], nan_ok=True)
    assert model.column_types == {"region": "text", "doors": "integer", "power": "number"}


def test_a_rating_table_may_mark_its_reference_and_vary_a_name(imported):
    table = "Parameter,Level1,Estimate\nRegion,north (ref),0\nREGION,south,2\nregion,navy (base),3\n"
    assert imported(table).predictor.terms[0].coefficients == {("north",): 0, ("south",): 2, ("navy (base)",): 3}


def test_a_level_that_a_rating_table_lacks_is_the_reference_only_if_no_other_is(imported):
    rows = {"g": ["a", "b", "c"]}
    without = imported("variable,level,coef\nIntercept,,1\ng,b,2\ng,c,4\n", data=rows)
    listed = imported("variable,level,coef\nIntercept,,1\ng,b,0\ng,c,4\n", data=rows)
    assert sqlgen.score(without, rows)["prediction"].tolist() == [1, 3, 5]
    assert sqlgen.score(listed, rows)["prediction"] == pytest.approx([math.nan, 1, 5], nan_ok=True)


def test_bands_are_named_by_a_term(imported):
    bands = "cut(age, c(17, 26, Inf), right = FALSE, labels = c('17-25', '26+'))"
    model = imported("variable,level,coef\nage,17-25,2\nage,26+,1\n", terms={"age": bands})
    assert sqlgen.score(model, {"age": [25, 26]})["prediction"].tolist() == [2, 1]


def broom(columns, scale=math.exp):
    rows = [
        {"term": name, "estimate": scale(b), "std.error": se, "statistic": b / se}
        | {"conf.low": scale(b - 1.96 * se), "conf.high": scale(b + 1.96 * se)}
        for name, b, se in (("(Intercept)", 0.9, 0.4), ("x", 0.7, 0.3))
    ]
    return pd.DataFrame(rows)[["term", "estimate", *columns]].round(3).to_csv(index=False)


@pytest.mark.parametrize("columns", [["std.error", "statistic"], ["conf.low", "conf.high"]])
def test_statistics_give_away_odds_ratios(imported, columns):
    with pytest.raises(InputError, match=r"(?s)holds ratios.*--odds-ratios"):
        imported(broom(columns), link="logit")
    model = imported(broom(columns), link=None, odds_ratios=True)
    assert (str(model.response.link), model.predictor.parameters) == ("logit", pytest.approx([0.9, 0.7], abs=1e-3))
    assert imported(broom(columns, float), link="logit").predictor.parameters == [0.9, 0.7]


@pytest.mark.parametrize(
    ("heading", "value"), [("Adj. Odds Ratio", math.log(2)), ("Log odds ratio", 2), ("Odds ratio (log)", 2)]
)
def test_a_heading_gives_away_odds_ratios(imported, heading, value):
    assert imported(f"Term,{heading}\nx,2\n", link="logit", intercept=0).predictor.parameters == [value]


def test_a_multinomial_table_needs_its_reference_class(imported):
    text = "y.level,term,estimate\nb,(Intercept),0\nb,x,1\nc,(Intercept),1\nc,x,0\n"
    with pytest.raises(InputError, match=r"multinomial.*--classes"):
        imported(text, link=None)
    scores = sqlgen.score(imported(text, link=None, classes=["a", "b", "c"]), {"x": [2]})
    assert scores["probability_a"] == pytest.approx(1 / (1 + math.exp(2) + math.e))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "empty"),
        ("term,estimate\n", {}, "no coefficients"),
        (PLAIN, {"link": None}, "--link"),
        (PLAIN + "w,\n", {}, "line 5: 'w' has no coefficient"),
        (PLAIN + "w,1.2***\n", {}, r"line 5: the coefficient of 'w' is '1.2\*\*\*'"),
        (PLAIN + "w,Inf\n", {}, "line 5"),
        (PLAIN + "w,#N/A\n", {}, "line 5"),
        (PLAIN.replace("-1.5", "NA"), {}, "intercept is NA"),
        (PLAIN + "Total,-1.2\n", {}, "statistic of the fit"),
        (PLAIN + ",4\n", {}, "line 5: the term has no name"),
        (PLAIN + "x,4\n", {}, "duplicate"),
        ("term,estimate\nx,0,5\nz,1,5\n", {}, "line 2: it has 3 cells"),
        ("x,0,5\nz,1,5\n", {}, "which column"),
        ("x,0.5\nw,\nz,1.5\n", {}, "'w' has no coefficient"),
        ("w,\nx,0.5\nz,1.5\n", {}, "'w'"),
        ("Merkmal,Wert,se\nw,,\nconst,0.5,1\n", {}, "line 2: 'w' has no coefficient"),
        (PLAIN + '"round(w, 1)",1\n', {}, "round to decimals differently"),
        ("Odds ratios\nterm,estimate\nconst,0.2\nx,0.5\n", {"link": "logit"}, "their heading is 'Odds ratios'"),
        ("term,estimate,note\nconst,1,\nx,2,per 10 years\n", {}, "divided before the fit"),
        ("term;estimate\nx;1.234\n", {}, "could be 1.234 or 1234"),
        ("term,A,B\nx,1,2\n", {}, "--column"),
        ("x,z\n1,2\n3,4\n", {}, "--draws"),
        (PLAIN, {"link": "logit", "odds_ratios": True}, "above 0"),
        (broom(["std.error", "statistic"], float), {"link": "logit", "odds_ratios": True}, "not ratios"),
        ("term,OR\nx,2\n", {}, "identity link"),
        (PLAIN, {"column": "estimat"}, "Did you mean 'estimate'"),
        (PLAIN, {"sheet": "a"}, "--sheet does not apply"),
        (PLAIN, {"terms": {"xx": "a"}}, "--term xx"),
        ("variable,level,coef\nage,young,0\nage,26+,1\n", {"data": {"age": [20]}}, "cut.age"),
    ],
)
def test_refusals(imported, text, options, message):
    with pytest.raises(InputError, match=message):
        imported(text, **options)


def test_a_label_may_group_levels_or_spell_a_truth(imported):
    table = (
        'Factor,Level,Relativity\nBase rate,,400\nregion,"North, East",1.5\nregion,South (base),1\n'
        "region,All other,3\ngarage,Yes,0.5\ngarage,No,1\n"
    )
    rows = {"region": ["North", "East", "South", "West"], "garage": [False, True, False, False]}
    scores = sqlgen.score(imported(table, link=None, data=rows), rows)
    assert scores["prediction"] == pytest.approx([600, 300, 400, 1200])


@pytest.mark.parametrize(("levels", "expected"), [(["North", "East"], [2, 3]), (["North, East"], [3, 2])])
def test_with_no_sample_a_list_beside_all_others_is_a_question(imported, levels, expected):
    table = 'variable,level,coefficient\nIntercept,,1\nregion,"North, East",1\nregion,South,0\nregion,All other,2\n'
    with pytest.raises(InputError, match="one level of 'region', or a list"):
        imported(table)
    model = imported(table, levels={"region": [*levels, "South"]})
    assert list(sqlgen.score(model, {"region": ["North", "North, East"]})["prediction"]) == expected


def test_a_table_of_one_factor_is_headed_by_its_column(imported):
    rows = {"region": ["North", "South"]}
    model = imported("Region,Relativity\nNorth,1\nSouth,1.5\n", link=None, base_rate=100, data=rows)
    assert sqlgen.score(model, rows)["prediction"] == pytest.approx([100, 150])
    assert list(imported("label,estimate\nIntercept,1\nx,2\n", data="label,x\n0,1\n").inputs) == ["x"]


def test_a_name_may_start_as_a_comment_does(imported):
    model = imported("# fitted in May\nterm,estimate\nIntercept,1\n# of claims,2\n")
    assert sqlgen.score(model, {"# of claims": [3]})["prediction"].tolist() == [7]


def test_a_base_rate_that_is_a_column_of_the_sample_is_a_question(imported):
    table, rows = "term,estimate\nIntercept,1\nBaseline value,0.5\n", {"Baseline value": [10]}
    with pytest.raises(InputError, match="'Baseline value' could be the intercept"):
        imported(table, data=rows)
    model = imported(table, data=rows, terms={"Baseline value": "`Baseline value`"})
    assert sqlgen.score(model, rows)["prediction"].tolist() == [6]


def test_two_spellings_of_a_column_are_one_input(imported):
    rows = {"driver_age": [20, 30]}
    model = imported("variable,level,coef\ndriver_age,18-25,1\nDriver-Age,26+,2\n", data=rows)
    assert sqlgen.score(model, rows)["prediction"].tolist() == [1, 2]


def test_all_others_with_an_exception_takes_no_level(imported):
    model = imported("variable,level,coef\ng,a,0\ng,All other except b,2\n")
    assert math.isnan(sqlgen.score(model, {"g": ["b"]})["prediction"][0])
