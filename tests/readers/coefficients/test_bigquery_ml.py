"""Exports of BigQuery ML's weights. The expected values follow its documented rules; no BigQuery ran."""

import json
import math

import pytest

import sqlgen
from sqlgen import InputError

CATEGORIES = [{"category": c, "weight": w} for c, w in (("1", "0.0"), ("NA", "2.0"), ("_null_filler", "4.0"))]
RECORDS = [
    {"processed_input": "x", "weight": "0.5", "category_weights": []},
    {"processed_input": "g", "weight": None, "category_weights": CATEGORIES},
    {"processed_input": "__INTERCEPT__", "weight": "1.0", "category_weights": []},
]


def as_csv(categories):
    quoted = categories.replace('"', '""')
    return f'processed_input,weight,category_weights\nx,0.5,[]\ng,,"{quoted}"\n__INTERCEPT__,1.0,[]\n'


FORMS = {
    "json": json.dumps(RECORDS, indent=2),
    "an object a line": "".join(json.dumps(record) + "\n" for record in RECORDS),
    "json in a cell": as_csv(json.dumps(CATEGORIES)),
    "wrapped json in a cell": as_csv(json.dumps({"category_weights": CATEGORIES}, indent=2)),
    "pandas": as_csv(str(CATEGORIES).replace("}, {", "}\n {")),
    "console": "processed_input\tweight\tcategory_weights.category\tcategory_weights.weight\n"
    "x\t0.5\t\t\ng\tnull\t1\t0.0\n\t\tNA\t2.0\n\t\t_null_filler\t4.0\n__INTERCEPT__\t1.0\t\t\n",
    "advanced": "processed_input,category,weight,standard_error,p_value\n"
    "x,,0.5,1,1\ng,1,0,0,NaN\ng,NA,2,1,1\ng,_null_filler,4,1,1\n__INTERCEPT__,,1,1,1\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_null_has_its_own_weight_and_a_new_category_adds_zero(imported, form):
    rows = {"x": [2, 2, 2, 2], "g": ["1", "NA", None, "new"]}
    assert sqlgen.score(imported(FORMS[form]), rows)["prediction"].tolist() == [2, 4, 6, 2]


def test_a_printed_frame(imported):
    text = "  processed_input  weight category_weights\n0  x  -0.5  []\n1  __INTERCEPT__  4.0  []\n"
    assert imported(text, file="weights.txt").predictor.parameters == [4, -0.5]


def test_several_classes(imported):
    model = imported("class_label,processed_input,weight\na,x,1\nb,x,2\nc,x,0\n", link=None, intercept=0)
    assert sqlgen.score(model, {"x": [1]})["probability_c"] == pytest.approx(1 / (1 + math.e + math.e**2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (as_csv(str(CATEGORIES)[:50] + "..."), "cut short"),
        ("processed_input,weight\nx,inf\n", "not a number"),
        (as_csv("[]"), "weight of 'g'"),
        ("trial_id,processed_input,weight\n1,x,1\n2,x,2\n", "2 trials"),
    ],
)
def test_refusals(imported, text, message):
    with pytest.raises(InputError, match=message):
        imported(text)


def test_one_trial_of_several(imported):
    text = "trial_id,processed_input,weight\n1,x,1\n1,__INTERCEPT__,0\n2,x,2\n2,__INTERCEPT__,5\n"
    assert imported(text, column="2").predictor.parameters == [5, 2]
    assert imported(text, data={"x": [1, 2], "p": [7, 9]}, expect="p").predictor.parameters == [5, 2]


def test_a_feature_may_be_called_const(imported):
    model = imported("processed_input,weight\nconst,2\n__INTERCEPT__,1\n")
    assert sqlgen.score(model, {"const": [3]})["prediction"].tolist() == [7]


def test_feature_info_scores_null_as_the_training_mean(imported, tmp_path):
    (tmp_path / "info.csv").write_text("input,min,max,mean,category_count\nx,1,9,4,\ng,,,,2\n")
    model = imported(FORMS["json"].replace("_null_filler", "b"), feature_info=tmp_path / "info.csv")
    assert sqlgen.score(model, {"x": [None, 2], "g": ["NA", None]})["prediction"].tolist() == [5, 2]
    assert model.inputs["x"].range == (1, 9)
    with pytest.raises(InputError, match="no mean for 'x'"):
        imported(FORMS["json"], feature_info=[{"input": "other", "mean": 1}])
