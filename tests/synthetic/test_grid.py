import io
from datetime import date

import pandas as pd
import pytest

import sqlgen
from tests.support import EXAMPLES, run
from tests.synthetic.test_synth import BANDED


def table(model, *options):
    return pd.read_csv(io.StringIO(run("grid", EXAMPLES / model, *options, "--format", "csv").stdout))


def test_the_penguin_tables_match_r(tmp_path):
    pd.read_csv(EXAMPLES / "penguins/penguins.csv").dropna().to_csv(tmp_path / "complete.csv")
    options = ("--at", "bill_length_mm=40,44,48", "--like", tmp_path / "complete.csv")
    assert table("gentoo.yaml", *options).prediction.tolist() == pytest.approx([0.1094, 0.1492, 0.2002], abs=5e-5)
    by_sex = table("gentoo_by_sex.yaml", "--at", "sex=female, male", *options)
    assert by_sex.prediction.tolist() == pytest.approx([0.9374, 0.9449, 0.9516, 1.020e-5, 1.169e-5, 1.338e-5], rel=5e-4)


def test_sequences_end_exactly_and_levels_are_filled_in():
    model = sqlgen.load(EXAMPLES / "gentoo_by_sex.yaml")
    rows = sqlgen.grid(model, {"Bill_Length_MM": "0:0.3:0.1", "body_mass_g": 4000})
    assert rows["bill_length_mm"].to_pylist() == [0, 0, 0.1, 0.1, 0.2, 0.2, 0.3, 0.3]
    assert rows["sex"].to_pylist() == ["female", "male"] * 4


@pytest.mark.parametrize(
    ("at", "message"),
    [
        (["bill_length_mm=40"], "--at body_mass_g=VALUE"),
        (["bill_lenght_mm=40"], "Did you mean 'bill_length_mm'"),
        (["sex=Male"], "Did you mean 'male'"),
        (["body_mass_g=4 000"], "not of type number"),
        (["body_mass_g"], "then = and the values"),
        (["body_mass_g=5:1:1"], "never reach"),
        (["body_mass_g=0:1e12:1"], "the limit is"),
        (["body_mass_g=0:9999:1", "bill_length_mm=0:9999:1"], "200,000,000 rows"),
    ],
)
def test_refusals(at, message):
    result = run("grid", EXAMPLES / "gentoo_by_sex.yaml", *(f"--at={entry}" for entry in at), "--format", "csv")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_the_values_may_be_a_row_of_a_frame():
    rows = sqlgen.grid(EXAMPLES / "gentoo.yaml", pd.Series({"bill_length_mm": 40, "body_mass_g": float("nan")}))
    assert rows.select([0, 1]).to_pylist() == [{"bill_length_mm": 40, "body_mass_g": None}]


def test_a_calculation_matches_r():
    known = pd.read_csv(EXAMPLES / "motor/policies.csv").dropna().iloc[0]
    premium = sqlgen.load(EXAMPLES / "motor/premium.yaml")
    rows = sqlgen.grid(premium, {name: known[name] for name in premium.inputs if name != "channel"}).to_pandas()
    assert rows.set_index("channel").premium[known.channel] == known.expected_premium


def test_special_codes_nulls_and_dates(caplog):
    rows = sqlgen.grid(BANDED, {"late": [5, -9, "(missing)", 61], "day": "2023-01-31:2023-02-01:1"})
    assert rows["day"].to_pylist()[:2] == [date(2023, 1, 31), date(2023, 2, 1)]
    assert rows["prediction"].to_pylist() == [0.01, 0.02, 2.01, 2.02, 3.01, 3.02, None, None]
    assert "late: outside the valid range" in caplog.text
    like = {"late": [10, 20, -9, None], "day": [date(2023, 1, 1), date(2023, 1, 5)] * 2}
    assert sqlgen.grid(BANDED, like=like).select([0, 1]).to_pylist() == [{"late": 15, "day": date(2023, 1, 3)}]


def test_an_input_that_is_only_banded_takes_each_band():
    rows = sqlgen.grid(EXAMPLES / "motor/frequency.yaml", {"exposure": 1, "region": "north", "fuel": "petrol"})
    assert rows["driver_age"].to_pylist() == [17, 25, 35, 50, 70, None]
    assert rows["prediction"].to_pylist() == pytest.approx([0.11 * r for r in (2.1, 1.3, 1, 0.85, 1.15, 1.4)])
    assert sqlgen.grid(BANDED, {"day": "2023-01-01"})["prediction"].to_pylist() == [0.01, 1.01, 2.01, 3.01]
