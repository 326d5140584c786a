"""sqlgen's own SQL reads back to the same scores, in every dialect."""

import numpy as np
import pytest
from hypothesis import assume, given

import sqlgen
from sqlgen.errors import InputError
from sqlgen.model import Model
from sqlgen.reference import score
from sqlgen.reference.edge_rows import edge_rows, scored_rows, usual_rows
from sqlgen.sql.dialect import dialect_names
from tests.strategies import models, quick
from tests.support import ROOT

QUICK = ("duckdb", "postgres", "mysql", "spark")
DIALECTS = [pytest.param(name, marks=[pytest.mark.heavy] * (name not in QUICK)) for name in dialect_names()]


def assert_same_scores(spec, back):
    rows = edge_rows(spec)
    found = {name.lower(): values for name, values in score(back, rows).items()}
    for name, expected in score(spec, rows).items():
        if expected.dtype == object:
            assert [None if label != label else label for label in found[name.lower()]] == list(expected)
        else:
            usual = ~(np.abs(expected.astype(float)) > 1e6)  # in a huge sum, its order decides the last digits
            np.testing.assert_allclose(found[name.lower()][usual], expected[usual], 1e-6, 1e-6)


def reads_back(read, dialect, examples):
    @quick(examples)
    @given(models())
    def check(model):
        assume(len(scored_rows(model, usual_rows(model))))
        try:
            sql = sqlgen.to_sql(model, dialect=dialect, table="t")
        except InputError:  # a name that the dialect forbids
            assume(False)
        assert_same_scores(model, read(sql, dialect))

    check()


@pytest.mark.heavy
@pytest.mark.parametrize("dialect", dialect_names())
def test_any_model_reads_back(dialect, read):
    reads_back(read, dialect, 3 if dialect == "bigquery" else 8)


def test_a_few_models_read_back(read):
    reads_back(read, "postgres", 4)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_many_levels_and_bands_read_back_as_one_model(dialect, read):
    edges = ", ".join(str(edge * 1.1) for edge in range(41))
    coefficients = {
        "g": {f"L{n}": n / 7 for n in range(250)},
        "g:h": {f"L{n}": {"u": n / 9, "v": -n / 9} for n in range(60)},
        "h": {"u": 0, "v": 0.5},
        f"cut(x, [{edges}])": [n / 3 for n in range(40)],
        "log(y)": 0.3,
    }
    model = sqlgen.load(
        {"link": "probit", "intercept": -20, "coefficients": coefficients, "inputs": {"y": {"missing": 2}}}
    )
    back = read(sqlgen.to_sql(model, dialect=dialect, table="t"), dialect)
    assert isinstance(back, Model)
    assert back.response == model.response
    assert_same_scores(model, back)


@pytest.mark.parametrize("dialect", dialect_names())
def test_dates_read_back(dialect, read):
    coefficients = {"year(d)": 0.01, "month(d)": 0.1, "d": 0.001}
    model = sqlgen.load({"link": "identity", "coefficients": coefficients, "inputs": {"d": {"type": "date"}}})
    assert_same_scores(model, read(sqlgen.to_sql(model, dialect=dialect, table="t"), dialect))


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "sqlite"])
def test_a_calculation_reads_back(dialect, read):
    spec = sqlgen.load(ROOT / "examples" / "motor" / "premium.yaml")
    assert_same_scores(spec, read(sqlgen.to_sql(spec, dialect=dialect, table="t"), dialect))
