"""One tariff, laid out in the ways that insurers keep it, always gives the premiums that its tables define."""

import csv
import math
from itertools import product, zip_longest

import openpyxl
import pytest

import sqlgen
from tests.support import run

BASE = [["Base rate", 400]]
AGE = [["Driver Age", "Relativity"], ["17-20", 2.0], ["21-24", 1.5], ["25-64", 1.0], ["65+", 1.2], ["Unknown", 1.7]]
VALUE = [["Vehicle Value (£)", "Factor"], ["Under £10,000", 0.9], ["£10,000 - £19,999", 1.0], ["£20,000+", 1.3]]
REGION = [["Region", "Relativity", "Exposure"], ["North", 1.0, 900], ["South", 1.15, 500], ["All other", 1.25, 20]]
SEX = [["Sex", "Relativity"], ["F", 1.0], ["M", 1.05]]
GRID = [["Driver Age \\ Sex", "F", "M"], ["17-24", 0.95, 1.1], ["25+", 1.0, 1.0]]
TABLES = {"Age": AGE, "Value": VALUE, "Region": REGION, "Sex": SEX, "Age x Sex": GRID}
SHEETS = {"Base": BASE} | TABLES

_AXES = [17, 20, 21, 24, 25, 64, 65, None], [9999.5, 10000, 19999.5, 20000], ["North", "South", "Wales"], "FM"
ROWS = dict(
    zip(("driver_age", "vehicle_value", "region", "sex"), map(list, zip(*product(*_AXES), strict=True)), strict=True)
)


def premium(age, value, region, sex):
    by_age = 1.7 if age is None else 2.0 if age <= 20 else 1.5 if age <= 24 else 1.0 if age <= 64 else 1.2
    by_value = 0.9 if value < 10000 else 1.0 if value < 20000 else 1.3
    by_sex = {"F": 1.0, "M": 1.05}[sex] * ({"F": 0.95, "M": 1.1}[sex] if age and age < 25 else 1)
    return 400 * by_age * by_value * {"North": 1.0, "South": 1.15}.get(region, 1.25) * by_sex


def stacked(*tables, gap=1):
    return [row for table in tables for row in [*table, *[[]] * gap]]


def beside(*tables, gap=1):
    widths = [max(map(len, table)) + gap for table in tables]
    lines = zip_longest(*tables, fillvalue=[])
    return [
        [c for row, width in zip(line, widths, strict=True) for c in (row + [None] * width)[:width]] for line in lines
    ]


def titled(title, table, *heading):
    return [[title], [*heading, *table[0][len(heading) :]], *table[1:]]


def indented(table):
    return [[], *([None, *row] for row in table)]


@pytest.fixture
def saved(tmp_path):
    def save(sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "tariff.xlsx")
        return tmp_path / "tariff.xlsx"

    return save


def assert_is_the_tariff(model):
    has_unknown = any(getattr(factor, "missing", False) for factor in model.factors)
    rows = [row for row in product(*_AXES) if has_unknown or row[0] is not None]
    scores = sqlgen.score(model, dict(zip(ROWS, map(list, zip(*rows, strict=True)), strict=True)))
    assert list(scores["prediction"]) == pytest.approx([premium(*row) for row in rows], rel=1e-12)


FROM_TO = [["From", "To", "Factor"], [17, 20, 2.0], [21, 24, 1.5], [25, 64, 1.0], [65, None, 1.2]]
LONG = [
    ["Rating factor", "Level", "From", "To", "Relativity"],
    *([["Driver Age", None, *FROM_TO[1]]] + [[None, None, *row] for row in FROM_TO[2:]]),
    *(
        [table[0][0].removesuffix(" (£)"), row[0], None, None, row[1]]
        for table in (VALUE, REGION, SEX)
        for row in table[1:]
    ),
]
LAYOUTS = {
    "a sheet for each factor": SHEETS,
    "away from the corner": {name: indented(table) for name, table in SHEETS.items()},
    "stacked": {"Rates": stacked([["Motor tariff, 2024 edition"]], BASE, *TABLES.values())},
    "stacked with no gaps": {"Rates": stacked(BASE, AGE, titled("Value", VALUE), REGION, SEX, gap=0), "Grid": GRID},
    "side by side": {"Rates": stacked(BASE, beside(*TABLES.values()))},
    "side by side with no gaps": {"Rates": stacked(BASE, beside(AGE, VALUE, REGION, SEX, gap=0), GRID)},
    "two stacks": {"Rates": beside(stacked(AGE, SEX, BASE), stacked(VALUE, GRID, REGION))},
    "an empty row after each": {name: stacked(*([row] for row in table)) for name, table in SHEETS.items()},
    "base rate above a table": TABLES | {"Age": [*BASE, *AGE]},
    "base rate in a title": TABLES | {"Age": [["Base premium: £400.00"], [], *AGE]},
    "base rate under its label": TABLES | {"Base": [["Base Rate (£)"], [400]]},
    "base rate among facts": TABLES | {"Base": [["Product", "Motor"], ["Version", 3], ["Base rate", None, 400]]},
    "base rate as a table": TABLES | {"Base": [["Item", "Value"], ["Base rate", 400]]},
    "base rates by region": TABLES
    | {"Region": [["Region", "Base rate"], ["North", 400], ["South", 460], ["All other", 500]]},
    "named by sheets": {"Base": BASE, "Grid": GRID}
    | {table[0][0]: [["Level", "Relativity"], *(row[:2] for row in table[1:])] for table in (AGE, VALUE, REGION, SEX)},
    "named by titles": SHEETS | {"Age": titled("Table 1: Age of driver relativities", AGE, "Band")},
    "no header": SHEETS | {"Sex": [["Sex"], *SEX[1:]]},
    "no heading for the levels": SHEETS | {"Sex": titled("Sex", SEX, None)},
    "on its side": SHEETS | {"Sex": [["Sex", "F", "M"], ["Relativity", 1.0, 1.05]]},
    "From and To": SHEETS | {"Age": titled("Driver age", FROM_TO)},
    "named From and To": SHEETS | {"Age": titled("Table 2", FROM_TO, "Driver Age From", "Driver Age To")},
    "a band's name beside From and To": SHEETS
    | {"Age": titled("Driver age", beside([["Band"], ["A"], ["B"], ["C"], ["D"]], FROM_TO, gap=0))},
    "From alone": SHEETS | {"Value": [["Vehicle value from", "Factor"], [0, 0.9], [10000, 1.0], [20000, 1.3]]},
    "To is left out": SHEETS
    | {
        "Value": titled(
            "Vehicle value",
            [["From", "To (exclusive)", "Factor"], [0, 1e4, 0.9], [1e4, 2e4, 1], [2e4, "and over", 1.3]],
        )
    },
    "loadings": SHEETS | {"Sex": [["Sex", "Loading"], ["F", "0%"], ["M", "+5%"]]},
    "percentages": SHEETS | {"Sex": [["Sex", "Relativity (%)"], ["F", 100], ["M", 105]]},
    "a loading beside its factor": SHEETS | {"Sex": [["Sex", "Loading", "Factor"], ["F", 0, 1], ["M", 0.05, 1.05]]},
    "loadings under their title": SHEETS | {"Sex": [["Loadings"], ["Sex", "Value"], ["F", 0], ["M", 0.05]]},
    "a long table of loadings": SHEETS
    | {"Sex": [["Rating factor", "Level", "Loading"], ["Sex (legal)", "F (base)", 0], [None, "M", 0.05]]},
    "marked levels": SHEETS | {"Region": [REGION[0], ["North (base)", 1], ["South*", 1.15], ["Other / Unknown", 1.25]]},
    "a heading with a word more": SHEETS | {"Sex": [["Driver sex", "Factor"], *SEX[1:]]},
    "a base rate in a sentence": SHEETS | {"Base": [["Base rate: £400.00 per annum"]]},
    "upper ends alone": SHEETS
    | {"Age": [["Driver age up to", "Factor"], [20, 2], [24, 1.5], [64, 1], [120, 1.2], ["Unknown", 1.7]]},
    "each band up to its end": SHEETS
    | {"Age": [AGE[0], ["Up to 20", 2], ["Up to 24", 1.5], ["Up to 64", 1], ["Over 64", 1.2]]},
    "a header merged over two rows": SHEETS
    | {
        "Age": [["Driver age", None, "Factor"], ["From", "To"], [17, 20, 2], [21, 24, 1.5], [25, 64, 1], [65, "+", 1.2]]
    },
    "a name merged down a grid's side": {k: v for k, v in SHEETS.items() if v is not GRID}
    | {"Grid": [[None, None, "Sex"], [None, None, "F", "M"], ["Driver age", *GRID[1]], [None, *GRID[2]]]},
    "a list of contents": {"Contents": [["Sheet", "Description"], ["Base", "The base rate"], ["Age", "By age"]]}
    | SHEETS,
    "one long table": {"Rates": stacked(BASE, LONG), "Grid": GRID},
    "a grid under its title": SHEETS | {"Age x Sex": titled("Sex by Age", GRID, None)},
    "a grid named by its sheet": SHEETS | {"Age x Sex": [[None, "F", "M"], *GRID[1:]]},
    "a grid with a heading above": {k: v for k, v in SHEETS.items() if v is not GRID}
    | {"Grid": [[None, "Driver age"], ["Sex", "17-24", "25+"], ["F", 0.95, 1], ["M", 1.1, 1]]},
    "a grid with two rows of headings": {k: v for k, v in SHEETS.items() if v is not GRID}
    | {"Grid": [["Driver age", "Sex"], [None, "F", "M"], *GRID[1:]]},
    "a title that says it is one": SHEETS | {"Age": [["Rating factor", "Driver age"], ["Band", "Factor"], *AGE[1:]]},
    "a grid for the young alone": SHEETS | {"Age x Sex": GRID[:2]},
    "a grid in a sheet with a name that notes may have": {k: v for k, v in SHEETS.items() if v is not GRID}
    | {"Cover": GRID},
    "a grid with From and To": SHEETS
    | {"Age x Sex": [["From", "To", "F", "M"], [17, 24, 0.95, 1.1], [25, None, 1, 1]]},
    "a list of pairs": SHEETS
    | {
        "Age x Sex": [
            ["Driver Age", "Sex", "Factor"],
            ["17-24", "F", 0.95],
            [None, "M", 1.1],
            ["25+", "F", 1],
            [None, "M", 1],
        ]
    },
    "a list of pairs with subtotals": SHEETS
    | {"Age x Sex": [["Driver Age", "Sex", "Factor"], ["17-24", "F", 0.95], ["Total", None, 1], ["17-24", "M", 1.1]]},
    "relativities from a log link": SHEETS | {"Sex": [["Sex", "Relativity (log link)"], *SEX[1:]]},
    "logs among relativities": SHEETS | {"Sex": [["Sex", "Relativity (log)"], ["F", 0], ["M", math.log(1.05)]]},
    "notes, totals and footnotes": {"Notes": [["Version", "Author"], [3, "Pricing"], [], ["Rates apply from June."]]}
    | SHEETS
    | {"Region": [*REGION, ["Total", 1.06, 1420], ["* North is the base level"]]},
}


@pytest.mark.parametrize("sheets", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(saved, sheets):
    assert_is_the_tariff(sqlgen.load(saved(sheets), data=ROWS))


@pytest.mark.parametrize("layout", ["stacked", "side by side", "two stacks"])
def test_blocks_in_a_csv_file(tmp_path, layout):
    with (tmp_path / "tariff.csv").open("w", newline="", encoding="utf_8") as file:
        csv.writer(file).writerows(LAYOUTS[layout]["Rates"])
    assert_is_the_tariff(sqlgen.load(tmp_path / "tariff.csv", data=ROWS))


def test_unknown_takes_nulls_and_the_spec_is_a_tariff(saved, tmp_path):
    (tmp_path / "rows.csv").write_text("id,driver_age\n1,30\n2,\n")
    result = run(
        "import", saved({"Base": BASE, "Age": AGE}), "--data", tmp_path / "rows.csv", "-o", tmp_path / "m.yaml"
    )
    assert result.exit_code == 0, result.stderr
    assert "base_rate: 400" in (tmp_path / "m.yaml").read_text()
    assert list(sqlgen.score(tmp_path / "m.yaml", {"driver_age": [30, None]})["prediction"]) == pytest.approx(
        [400, 680]
    )


NOT_UNDERSTOOD = {
    "Fees": ({"Fees": [["Policy fee", 25], ["Broker fee", 10]]}, "Fees!A1"),
    "a lookup": ({"Areas": [["Postcode", "Region"], ["AB1", "North"]]}, "Areas"),
    "prose": ({"Referrals": [["Refer drivers with convictions"]]}, "Referrals"),
    "a rule in the notes": ({"Notes": [["The minimum premium is £250."]]}, "Notes!A1"),
    "an amount in a remark": ({"Sex": stacked(SEX, [["Learners pay 20% more"]])}, "Sex!A5"),
    "a grid with one name": ({"Grid": [["Sex", "17-24", "25+"], ["F", 1, 2], ["M", 3, 4]]}, "inputs of its grid"),
    "a block below a table": ({"Sex": stacked(SEX, [["Excess", 250]])}, "'Excess' in row 5"),
    "a block beside a table": ({"Sex": beside(SEX, [["Excess", 250]])}, "Sex!D1"),
    "a rule beside the base rate": ({"Base": [*BASE, ["Minimum premium", 250]]}, "Base!A2"),
    "an unknown input": ({"Colour": [["Colour", "Relativity"], ["Red", 1.1]]}, "no column 'Colour'"),
    "a number alone": ({"Sex": stacked(SEX, [[None, None, None, 1.12]])}, "Sex!D5"),
    "money": ({"Sex": [["Sex", "Loading (£)"], ["F", 0], ["M", 0.5]]}, "amounts of money"),
    "fees under no heading": ({"Sex": [["Sex", "Rate"], ["F", 25], ["M", 10]]}, "do not look like relativities"),
    "an index": ({"Sex": [["Sex", "Relativity"], ["F", 100], ["M", 105]]}, "count from 100"),
    "a grid of discounts": ({"Age x Sex": [["Discounts"], GRID[0], ["17-24", 0.1, 0.9]]}, "could be amounts"),
    "thousands": ({"Value": [["Vehicle value (£000)", "Factor"], ["0-9", 1], ["10+", 2]]}, "in thousands"),
    "millions": ({"Value": [["Vehicle value (£m)", "Factor"], ["0-9", 1], ["10+", 2]]}, "in thousands or more"),
    "discounts both ways": ({"Sex": [["Sex", "Discount"], ["F", "-5%"], ["M", "+5%"]]}, "up or down"),
    "changes with no sign": ({"Sex": [["Sex", "Loading / discount"], ["F", "0%"], ["M", "5%"]]}, "up or down"),
    "changes around 100%": ({"Sex": [["Sex", "Adjustment"], ["F", "100%"], ["M", "105%"]]}, "or relativities"),
    "amounts": ({"Sex": [["Sex", "Loading"], ["F", 0], ["M", 25]]}, "could be amounts"),
}


@pytest.mark.parametrize(("extra", "named"), NOT_UNDERSTOOD.values(), ids=NOT_UNDERSTOOD)
def test_what_is_not_understood_stops_the_import(saved, extra, named):
    with pytest.raises(sqlgen.InputError, match=f"(?s){named}.*drop="):
        sqlgen.load(saved(SHEETS | extra), data=ROWS)


def test_each_question_has_an_answer(saved):
    sex = [["Gender", "Current factor", "Proposed factor", "Cap"], ["F", 1, 1, 2], ["M", 1.2, 1.05, 2]]
    sheets = {name: table for name, table in SHEETS.items() if name != "Sex"}
    path = saved(sheets | {"T4": beside(sex, [["Excess", 250]]), "Fees": [["Policy fee", 25]]})
    with pytest.raises(sqlgen.InputError, match=r"(?s)T4!F1.*terms=\{'Gender': 'sex'\}"):
        sqlgen.load(path, data=ROWS)
    answers = {"terms": {"Gender": "sex"}, "drop": ["Fees", "T4!F1"]}
    with pytest.raises(sqlgen.InputError, match=r"(?s)'Cap' is not understood.*column='Proposed factor'"):
        sqlgen.load(path, data=ROWS, **answers)
    answers["drop"].append("Cap")
    assert_is_the_tariff(sqlgen.load(path, data=ROWS, column="Proposed factor", **answers))


def test_a_grid_of_two_numbers_must_show_which_way_it_lies(saved):
    path = saved({"Base": BASE, "a x b": [[None, "0-4", "5+"], ["0-2", 1, 2], ["3+", 3, 4]]})
    rows = {"a": [0, 9], "b": [9, 0]}
    with pytest.raises(sqlgen.InputError, match="which input runs down the side"):
        sqlgen.load(path, data=rows, odds_ratios=True, link="log")
    model = sqlgen.load(path, data=rows, terms={"a x b!A1": "a:b"}, odds_ratios=True, link="log")
    assert list(sqlgen.score(model, rows)["prediction"]) == pytest.approx([800, 1200])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Sex": [*SEX[:2], ["M"]]}, "sheet 'Sex', row 3: 'M' has no value"),
        ({"Sex": [*SEX[:2], ["M", "Refer"]]}, "'M' has 'Refer' for a value"),
        ({"Sex": [*SEX[:2], ["M", "#REF!"]]}, "'M' has '#REF!' for a value"),
        ({"Age x Sex": [*GRID[:2], ["25+", 1]]}, "row 3: '25.' has no value"),
        ({"Sex": [["Base rate", 300], *SEX]}, "more than one base rate"),
        ({"Sex": [["Sex", "Base rate"], ["F", 300], ["M", 320]]}, "more than one base rate"),
        ({"Sex": [*SEX, ["Missing", 1], ["Not given", 2]]}, "could each stand for NULL"),
        ({"Age": [*AGE, ["None", 1]]}, "which values 'None' stands for"),
        ({"Again": SEX}, "duplicate"),
        ({"Sex": [["Sex", "Points"], ["F", 0], ["M", 5]]}, "others add points"),
    ],
)
def test_refusals(saved, change, message):
    with pytest.raises(sqlgen.InputError, match=message):
        sqlgen.load(saved(SHEETS | change), data=ROWS)


@pytest.mark.parametrize(
    ("table", "values", "expected"),
    [
        ([["x", "Factor"], ["a, b", 2], ["c and d", 3]], list("abcd"), [2, 2, 3, 3]),
        ([["x", "Factor"], ["Teacher", 2], ["Teacher, primary", 3]], ["Teacher"], [2]),
        ([["x", "Factor"], ["1, 2", 2], ["3 or 4", 3]], [1, 2, 3, 4], [2, 2, 3, 3]),
        ([["x", "Factor"], ["Yes", 2], ["No", 3]], [True, False], [2, 3]),
        ([["x", "Factor"], ["£250", 2], ["£1,000", 3]], [250, 1000], [2, 3]),
        ([["x", "Factor"], ["0 years", 2], ["1 year", 3], ["2 or more years", 4]], [0, 1, 7], [2, 3, 4]),
        ([["x", "Discount (%)"], ["a", 0], ["b", 30]], list("ab"), [1, 0.7]),
        ([["x", "Discount (%)"], ["a", 0], ["b", 0.3]], list("ab"), [1, 0.7]),
        ([["x", "Rate"], ["a", 1], ["b", 1.3]], list("ab"), [1, 1.3]),
        ([["x", "Discount / surcharge"], ["a", "-5%"], ["b", "10%"]], list("ab"), [0.95, 1.1]),
        ([["x", "Factor"], ["Average", 2], ["All other", 3], ["Total", 2.5]], ["Average", "Good"], [2, 3]),
        ([["x", "Factor"], [1, 2], ["1A", 3]], ["1", "1A"], [2, 3]),
        ([["x", "Factor"], ["0 or missing", 2], ["1+", 3]], [0, None, 4], [2, 2, 3]),
        ([["x", "Factor"], ["a", 1], ["N/A", 2], ["Missing", 3]], ["a", "N/A", None], [1, 2, 3]),
        ([["x", "Factor"], ["Partial", 2], ["Total", 3]], ["Partial", "Total"], [2, 3]),
        ([["x", "Factor"], ["0-9", 2], ["10+", 3], ["Average", 2.5]], [5, 10], [2, 3]),
    ],
)
def test_labels_and_values_as_they_are_typed(saved, table, values, expected):
    model = sqlgen.load(saved({"Base": BASE, "Table": table}), data={"x": values})
    assert list(sqlgen.score(model, {"x": values})["prediction"] / 400) == pytest.approx(expected)


def test_numbers_that_miss_the_sample_may_be_the_ends_of_bands(saved):
    path, rows = saved({"Base": BASE, "Table": [["x", "Factor"], [0, 1], [10, 2]]}), {"x": [3, 9, 10, 12]}
    with pytest.raises(sqlgen.InputError, match="the rows may be bands"):
        sqlgen.load(path, data=rows)
    model = sqlgen.load(path, data=rows, closed={"x": "left"})
    assert list(sqlgen.score(model, rows)["prediction"]) == pytest.approx([400, 400, 800, 800])


def test_a_merged_relativity_serves_each_of_its_levels(saved):
    path = saved({"Base": BASE, "Table": [["x", "Factor"], ["a", 2], ["b"], ["c", 1]]})
    book, rows = openpyxl.load_workbook(path), {"x": list("abc")}
    book["Table"].merge_cells("B2:B3")
    book["Base"].merge_cells("B1:C1")
    book.save(path)
    assert list(sqlgen.score(sqlgen.load(path, data=rows), rows)["prediction"]) == pytest.approx([800, 800, 400])


def test_a_tariff_with_no_base_rate_is_a_question(saved):
    with pytest.raises(sqlgen.InputError, match="base_rate="):
        sqlgen.load(saved(TABLES), data=ROWS)
    assert_is_the_tariff(sqlgen.load(saved(TABLES), data=ROWS, base_rate=400))


def test_a_level_with_no_row_has_no_premium(saved):
    rows = {"region": ["South", "Wales"]}
    model = sqlgen.load(saved({"Base": BASE, "Region": [REGION[0], REGION[2]]}), data=rows)
    assert list(sqlgen.score(model, rows)["prediction"]) == pytest.approx([460, float("nan")], nan_ok=True)


def test_a_level_called_average_needs_no_sample_to_show_it(saved):
    model = sqlgen.load(saved({"Base": BASE, "Table": [["x", "Factor"], ["Average", 2], ["All other", 3]]}))
    assert list(sqlgen.score(model, {"x": ["Average", "Good"]})["prediction"]) == pytest.approx([800, 1200])


def test_a_column_that_tells_pairs_apart_is_an_input_whatever_its_heading(saved):
    rows = {"region": ["N", "N"], "policy_type": ["a", "b"]}
    path = saved({"Base": BASE, "Table": [["Region", "Policy type", "Factor"], ["N", "a", 1], ["N", "b", 2]]})
    assert list(sqlgen.score(sqlgen.load(path, data=rows), rows)["prediction"]) == pytest.approx([400, 800])


def test_coefficients_with_a_level_at_one_may_be_ratios(saved):
    sheets = {name: [[name, "Coefficient (exp)"], ["a", 1], ["b", 1.3]] for name in "xy"}
    with pytest.raises(sqlgen.InputError, match="level at exactly 1"):
        sqlgen.load(saved({"Base": [["Intercept", 2]], **sheets}), link="log")
