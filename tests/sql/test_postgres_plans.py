"""What Postgres's planner makes of the SQL."""

import pytest
from scipy.stats import norm

import sqlgen
from sqlgen.model.responses import LINKS

NAMED_LINKS = [link for link in LINKS if link != "power"]


def model_with(link, levels):
    factor = {f"L{number}": number / 1000 for number in range(levels)}
    return sqlgen.load({"name": "m", "link": link, "coefficients": {"x": 0.5, "max(x - 1, 0)": 0.1, "g": factor}})


@pytest.fixture
def plan_of(postgres_engine):
    postgres_engine.execute(
        "CREATE TABLE people AS SELECT id, id / 1e4 AS x, 'L' || id % 3 AS g FROM generate_series(1, 20000) AS id;"
        "CREATE INDEX people_id ON people (id); ANALYZE people"
    )

    def plan_of(definition, query):
        postgres_engine.execute(definition)
        return "\n".join(postgres_engine.query(f"EXPLAIN (VERBOSE) {query}")[0].to_pylist())

    return plan_of


@pytest.mark.parametrize("levels", [3, 300])
@pytest.mark.parametrize("link", NAMED_LINKS)
def test_a_filter_on_a_view_uses_the_index(plan_of, link, levels):
    view = sqlgen.to_sql(model_with(link, levels), "postgres", "people", form="view")
    plan = plan_of(view, "SELECT prediction FROM m_scored WHERE id = 5")
    assert "people_id" in plan and "Seq Scan" not in plan


@pytest.mark.parametrize("levels", [3, 30, 300])
@pytest.mark.parametrize("link", [link for link in NAMED_LINKS if link not in ("probit", "sqrt")])
def test_a_function_is_inlined(plan_of, link, levels):
    function = sqlgen.to_sql(model_with(link, levels), "postgres", form="function", name="scoring_function")
    plan = plan_of(function, "SELECT scoring_function(x, g) FROM people")
    assert "scoring_function" not in plan and "0.5" in plan


@pytest.mark.parametrize("name", ["found", "loop", "next", "term_sum"])
def test_a_function_with_variables_reads_a_parameter_of_any_name(postgres_engine, name):
    values = {
        "m": {"link": "probit", "coefficients": {name: 0.5, "g": {"$sqlgen$": 0.25, "$$": 0.5}}},
        "grade": {"by": "cut(m, [0, 0.8, 1])", "labels": ["1", "01"]},
        "price": {"by": "grade", "cases": {"1": "m", "01": "2 * m"}},
    }
    function = sqlgen.to_sql({"name": "priced", "values": values}, "postgres", form="function", replace=True)
    postgres_engine.execute(f"DROP FUNCTION IF EXISTS priced; {function}")
    prices = postgres_engine.query("SELECT priced(1, '$sqlgen$') AS low, priced(1, '$$') AS high")
    assert "plpgsql" in function
    assert prices.to_pylist() == [pytest.approx({"low": norm.cdf(0.75), "high": 2 * norm.cdf(1)}, rel=1e-13)]


@pytest.mark.parametrize("bands", [3, 8, 60])
def test_no_coefficient_is_converted_from_a_decimal_in_each_row(plan_of, bands):
    labels = [*(f"[{edge}, {edge + 1})" for edge in range(bands)), -9, "(missing)"]
    spec = {"link": "logit", "coefficients": {"cut(id)": {label: (at + 1) / 7 for at, label in enumerate(labels)}}}
    view = sqlgen.to_sql(spec, "postgres", "people", form="view")
    assert "numeric" not in plan_of(view, "SELECT prediction FROM model_scored")
