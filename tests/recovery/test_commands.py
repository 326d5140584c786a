import io

import numpy as np
import pandas as pd
import pytest

import sqlgen
from tests.support import EXAMPLES, run

PENGUINS = EXAMPLES / "penguins/penguins.csv"
INPUTS = ("--input", "age=18:90", "--input", "region=north,south,O'Brien")
EXPRESSION = "1 / (1 + EXP(3 - 0.05 * age - CASE WHEN region = 'south' THEN 0.4 ELSE 0 END))"


def probes(*options):
    return pd.read_csv(io.StringIO(run("probe", *options, "--format", "csv").stdout))


def test_probes_are_scored_and_read_back(tmp_path):
    asked, scored, spec, plot = (tmp_path / name for name in ("probes.csv", "scored.csv", "copy.yaml", "fit.png"))
    run("probe", "--like", PENGUINS, "--format", "csv", "-o", asked)
    run("score", EXAMPLES / "gentoo_by_sex.yaml", asked, "-o", scored)
    result = run("recover", scored, "--target", "prediction", "-o", spec, "--plot", plot)
    assert (result.exit_code, result.stdout) == (0, "")
    assert "black box: exact." in result.stderr
    known = pd.read_csv(EXAMPLES / "penguins/gentoo_by_sex/scored.csv")
    original = sqlgen.score(sqlgen.load(EXAMPLES / "gentoo_by_sex.yaml"), known)["prediction"]
    np.testing.assert_allclose(sqlgen.score(sqlgen.load(spec), known)["prediction"], original, rtol=1e-9)
    assert plot.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("seed", range(12))
def test_few_unsaturated_answers_are_shared_between_the_fit_and_its_test(seed):
    model, asked = sqlgen.load(EXAMPLES / "gentoo_by_sex.yaml"), sqlgen.probe(PENGUINS, seed=seed).to_pandas()
    asked["score"] = sqlgen.score(model, asked)["prediction"].round(4)
    assert sqlgen.recover(asked, target="score").verdict == "exact up to rounding"


def test_an_approximate_fit_is_written_only_on_request(tmp_path):
    scored, spec = tmp_path / "scored.csv", tmp_path / "model.yaml"
    probes(*INPUTS).assign(score=lambda f: np.sin(f.age / 9)).to_csv(scored, index=False)
    assert run("recover", scored, "--target", "score", "-o", spec).exit_code == 1
    assert not spec.exists()
    assert "approximate" in run("recover", scored, "--target", "score", "--approximate").stdout


def test_the_decimal_mark_can_be_given(tmp_path):
    (tmp_path / "log.csv").write_text("x;score\n" + "".join(f"{i},125;{2 * i},250\n" for i in range(1, 60)))
    assert "x: 2.0\n" in run("recover", tmp_path / "log.csv", "--target", "score", "--decimal", ",").stdout
    assert probes("--like", tmp_path / "log.csv", "--decimal", ",").x.min() == 1.125


def test_probes_spread_pairs_of_levels_and_reach_the_ends():
    frame = probes("--input=a=1:5:1", "--input=b=p,q,r,s", "--input=c=true,false", "--input=x=-1:2.5", "--rows=100")
    assert list(frame.probe_id) == list(range(1, 101))
    assert list(frame.dtypes[["a", "c", "x"]]) == [np.int64, np.bool_, np.float64]
    assert (frame.x.min(), frame.x.max()) == (-1, 2.5)
    assert pd.crosstab(frame.a, frame.b).isin([4, 5, 6]).all(axis=None)


@pytest.mark.parametrize(("options", "correlation"), [((), 0), (("--correlated",), 0.84)])
def test_probes_follow_the_correlation_on_request(options, correlation):
    frame = probes("--like", PENGUINS, "--rows", 3000, *options)
    assert frame.flipper_length_mm.corr(frame.body_mass_g, method="spearman") == pytest.approx(correlation, abs=0.05)
    assert frame.notna().all(axis=None)


def test_probes_take_a_sequence_of_dates():
    days = probes("--input=day=2024-01-01:2024-01-15:7", *INPUTS).day
    assert set(days) == {"2024-01-01", "2024-01-08", "2024-01-15"}


def test_the_script_loads(engine):
    engine.execute(run("probe", *INPUTS, "--dialect", engine.dialect, "--table", "asked", "--replace").stdout)
    stored = engine.query("SELECT * FROM asked ORDER BY probe_id").to_pandas()
    pd.testing.assert_frame_equal(stored, probes(*INPUTS))


@pytest.mark.parametrize(
    "sql",
    [
        f"{EXPRESSION} -- churn",
        f"{EXPRESSION} as churn,",
        f"-- churn\nSELECT *, {EXPRESSION} AS churn FROM probes ORDER BY age;",
    ],
)
@pytest.mark.parametrize("on_server", [False, True])
def test_sql_is_a_black_box(sql, on_server, request):
    server = ("--url", request.getfixturevalue("postgres_url")) if on_server else ()
    spec = run("recover", "--sql", sql, *INPUTS, *server).stdout
    assert "link: logit\nintercept: -3.0\n" in spec
    assert "age: 0.05\n" in spec


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["probe"], "--like"),
        (["probe", *INPUTS, "--rows", 5], "from 14 to"),
        (["probe", *INPUTS, "--correlated"], "follows a sample"),
        (["probe", "--like", PENGUINS, "--exclude", "specie"], "Did you mean 'species'"),
        (["probe", "--input", "Probe_ID=0:1"], "numbers the probes"),
        (["recover"], "give one black box"),
        (["recover", "--sql", " ", *INPUTS], "give one black box"),
        (["recover", "--sql", "[age, age]", *INPUTS], "one plain number"),
        (["recover", PENGUINS], "--target"),
        (["recover", PENGUINS, "--target", "species"], "class labels"),
        (["recover", "--sql", "2 * height", *INPUTS], "height"),
        (["recover", "--sql", "SELECT 2 * age FROM probes", *INPUTS], "probe_id"),
        (["recover", "--sql", "age", *INPUTS, "--plot", "fit.txt"], ".png"),
    ],
)
def test_refusals(arguments, message):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
