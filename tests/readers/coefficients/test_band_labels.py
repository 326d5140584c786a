"""The one parser of band labels."""

import math

import pytest

from sqlgen import InputError
from sqlgen.readers.coefficients.bands import bands_of


def meanings(labels, values=(), **settings):
    """What each label stands for, as a spec would write it."""
    bands, keys = bands_of("x", labels, values, **settings)
    return " ".join("|".join(map(bands.label, keys[label])) for label in labels).replace(", ", ",")


@pytest.mark.parametrize(
    "labels",
    [
        "Under £10,000; £10,000 - £19,999; £20,000+",
        "< $10k; $10k to < $20k; $20k and over",
        "up to 9 999 €; 10 000 – 19 999 €; 20 000 € or more",
        "<10.000; 10.000 - 19.999; 20.000+",
        "<10k; 10-20k; 20k+",
        "under 10 thousand miles; 10-20 thousand miles; 20 thousand miles or more",
        "Under £0.01 million; £0.01m to < £0.02mn; £0.00002bn+",
        "Less than 10,000 miles; 10,000 to 19,999 miles; 20,000+ miles",
        "01. low-<10000; 02. 10000-<20000; 03. 20000-high",
        "value < 10000; 10000 <= value < 20000; 20000 <= value",
        "≤ 9,999.99; 10,000.00 - 19,999.99; ≥ 20,000",
        "(-inf, 1e+04); [1e+04, 2e+04); [2e+04, ∞)",
    ],
)
@pytest.mark.parametrize("values", [[500, 45000], [500.25, 45000]])
def test_spellings(labels, values):
    assert meanings(labels.split("; "), values) == "[-inf,10000) [10000,20000) [20000,inf)"


@pytest.mark.parametrize(
    ("labels", "values", "expected"),
    [
        ("17-20; 21-24 years; Over 24", [30], "[17,21) [21,25) [25,inf)"),
        ("0; 1; 2-3; 4+", [2], "[0,1) [1,2) [2,4) [4,inf)"),
        ("0 - 1,000cc; 1,001 - 1,600cc; Over 1,600cc", [998.5], "[0,1000] (1000,1600] (1600,inf]"),
        ("0 - 10; 10 - 20; over 20", [1.5], "[0,10] (10,20] (20,inf]"),
        ("0 - 0.59; 0.60 - 0.79; 0.80+", [0.61], "[0,0.6) [0.6,0.8) [0.8,inf)"),
        ("<60%; 60% - <80%; 80%+", [0.61], "[-inf,0.6) [0.6,0.8) [0.8,inf)"),
        ("<60%; 60% - <80%; 80%+", [61], "[-inf,60) [60,80) [80,inf)"),
        ("Not over 1%; over 1%", [0.002, 0.017], "(-inf,0.01] (0.01,inf]"),
        ("<5m; 5m+", [2.5, 7], "[-inf,5) [5,inf)"),
        ("<1.125; 1.125+", [2], "[-inf,1.125) [1.125,inf)"),
        ("[0,5]; (5,9]", [], "[0,5] (5,9]"),
        ("0; over 0 to 2.5; over 2.5", [0.3], "0 (0,2.5] (2.5,inf]"),
        ("-9; 0-5; 6+; 999", [3], "-9 [0,6) [6,inf) 999"),
        ("[-inf,5); -9.0; [5,inf)", [], "[-inf,5) -9 [5,inf)"),
    ],
)
def test_meanings(labels, values, expected):
    assert meanings(labels.split("; "), values) == expected


def test_missing_and_all_other():
    labels = ["18-25", "30-39", "Unknown", "Else"]
    assert meanings(labels, missing=["Unknown"], other=["Else"]) == (
        "[18,26) [30,40) (missing) [-inf,18)|[26,30)|[40,inf)"
    )
    bands, keys = bands_of("x", ["[0,5)", "[5,9]", "Else"], other=["Else"])
    assert (bands.edges[3], keys["Else"]) == (math.nextafter(9, 10), [0, 3])


@pytest.mark.parametrize("labels", ["1; 2; 3", "north; 18-25", "6 months; 1-2 years", "A-1; A-2", "1-2-3; 4+"])
def test_other_labels_are_levels(labels):
    assert bands_of("x", labels.split("; ")) is None


def test_an_edge_that_two_bands_share_is_a_question():
    with pytest.raises(InputError, match=r"(?s)both hold 10.*x=left.*x=right"):
        bands_of("x", ["0-10", "10-20"])
    assert meanings(["0-10", "10-20"], closed="left") == "[0,10) [10,20]"
    assert meanings(["0-10", "10-20"], closed="right") == "[0,10] (10,20]"


@pytest.mark.parametrize(
    ("labels", "values", "message"),
    [
        ("18-26; 25-64", [20], "overlap"),
        ("18-25; 30+", [20], "leave a gap"),
        ("18-26; 27+", [26.5], "fractions"),
        ("25-18", [20], "rising"),
        ("<5m; 5m+", [2e6, 7e6], "the unit of bands such as '<5m'"),
        ("<10k; 10k+", [5, 20], "the unit of bands"),
        ("<100%; 100%+", [0.5, 1.2, 2.5], "the unit of bands"),
        ("[0,5); [5,9]; (9,12)", [9.5], "the same one of their ends"),
    ],
)
def test_refusals(labels, values, message):
    with pytest.raises(InputError, match=message):
        bands_of("x", labels.split("; "), values)
