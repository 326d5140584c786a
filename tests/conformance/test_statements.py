"""Views, tables, functions, INSERT scripts and the pasted check."""

import math
import re

import numpy as np
import pyarrow as pa
import pytest

import sqlgen
from sqlgen.engines import EngineError
from sqlgen.errors import InputError
from sqlgen.spec import model_of
from sqlgen.sql.inserts import insert_script
from tests.conformance.test_levels import AWKWARD_LEVELS, numbered
from tests.heavy_engines import MySQLEngine
from tests.scoring import ROW, in_row_order

ROWS = {
    "x": [1.5, 1e9, 0.0, 2.0, None],
    "g": ["a", "$$", "a", "A", "a"],
    "k": [1, 2, 1, 1, 1],
    "b": [True, False] * 2 + [None],
}


def logistic(slope=0.25, levels=("a", "$$", "it's")):
    terms = {"log(x)": slope, "g": numbered(levels), "k": {1: 0, 2: -1}, "b": {True: 0.5, False: 0}}
    return model_of({"link": "logit", "intercept": -1.5, "coefficients": terms})


def skip_untranslatable(target):
    if target.dialect.name in ("postgres", "mysql") and not target.engine.is_native:
        pytest.skip("DuckDB has neither DO nor RENAME TABLE")


@pytest.mark.parametrize("form", ["view", "table"])
def test_views_and_tables_overwrite_only_when_asked(target, form):
    skip_untranslatable(target)
    target.load(ROWS)
    model = logistic(levels=["a", "$$", *map(str, range(110))])
    target.engine.execute(target.sql(logistic(slope=9), form=form, name="scored"))
    with pytest.raises(EngineError):
        target.engine.execute(target.sql(model, form=form, name="scored"))
    target.engine.execute(target.sql(model, form=form, name="scored", replace=True))
    target.assert_scored(target.engine.query("SELECT * FROM scored"), model, list(ROWS))


def body_of(function, dialect):
    """DuckDB cannot create another dialect's function, so its body is run, with columns for the parameters."""
    before, after = dialect.statements.function.split("{body}")
    body = function.partition(before.rpartition("}")[2])[2].rpartition(after + ";")[0]
    return re.sub(r"(?:\$|@input_)(\d)", lambda found: list(ROWS)[int(found[1]) - 1], body)


def test_functions(target):
    if not target.dialect.statements.function:
        with pytest.raises(InputError, match="form='view'"):
            target.sql(logistic(), form="function")
        return
    target.load(ROWS)
    statement = target.sql(logistic(), form="function", name="propensity", replace=True)
    if target.engine.is_native:
        target.engine.execute(target.sql(logistic(slope=9), form="function", name="propensity"))
        target.engine.execute(statement)
    (column,) = target.values(
        ["propensity(x, g, k, b)" if target.engine.is_native else body_of(statement, target.dialect)]
    )
    target.assert_close("function", column, sqlgen.score(logistic(), ROWS)["prediction"])


def test_a_function_of_several_classes(target):
    if not (target.dialect.statements.function and target.engine.is_native):
        pytest.skip("no engine here runs this dialect's functions")
    slopes = {"a": (0.4, -1.5), "b": (-0.7, 0.3), "c": (1.1, 2.0)}
    classes = {name: {"coefficients": {"x": x, "k": k, "x:k": x * k}} for name, (x, k) in slopes.items()}
    model, rows = model_of({"link": "softmax", "classes": classes}), {"x": [0.5, -3.0, None], "k": [2.0, 0.25, 1.0]}
    target.load(rows)
    target.engine.execute(target.sql(model, form="function", name="share_b", select="probability_b", replace=True))
    (column,) = target.values(["share_b(x, k)"])
    target.assert_close("function", column, sqlgen.score(model, rows)["probability_b"])


@pytest.mark.parametrize("name", ["linear_predictor", "prediction"])
def test_a_source_column_never_passes_as_an_output(target, name):
    target.load(ROWS | {name: [99.0] * 5})
    target.assert_select(logistic(), prefix="new_")
    if not target.engine.is_native:
        return  # what follows is the engine's own habit
    try:
        result = target.engine.query(target.sql(logistic()))
    except EngineError as error:
        assert name in str(error).lower()
    else:
        target.assert_scored(result, logistic(), list(ROWS))


def test_source_columns_with_names_like_the_outputs_are_returned(target):
    target.load(ROWS | {name: [99.0] * 5 for name in ("prediction_date", "old_prediction", "probability_a_b")})
    target.assert_select(logistic())
    target.assert_select(model_of({"link": "softmax", "classes": {"a b": None, "c": {"coefficients": {"x": 1}}}}))


def test_source_columns_with_names_like_the_helpers_are_returned(target):
    target.load(ROWS | {name: [99.0] * 5 for name in ("term_sum", "g_level", "x_number", "highest", "total_weight")})
    terms = {"x": 0.5, "g": {"a": 0.25, "A": 1}, "g:x": {"a": 0.125}}
    classes = {label: {"intercept": at, "coefficients": terms} for at, label in enumerate("abcdef")}
    target.assert_select(model_of({"link": "softmax", "classes": classes}))


def test_a_view_of_several_classes(target):
    target.load(ROWS)
    classes = {label: {"coefficients": {"k": at / 3, "g": {"a": at / 7, "A": 1}}} for at, label in enumerate("abcd")}
    model = model_of({"link": "softmax", "classes": classes})
    target.engine.execute(target.sql(model, form="view", name="classified"))
    target.assert_scored(target.engine.query("SELECT * FROM classified"), model, list(ROWS))
    if target.dialect.name == "sqlite":
        target.engine.execute(f"CREATE INDEX by_x ON {target.source} (x)")
        plan = target.engine.query("EXPLAIN QUERY PLAN SELECT * FROM classified WHERE x = 2")["detail"].to_pylist()
        assert "by_x" in str(plan) and "DISTINCT" not in str(plan)
    if isinstance(target.engine, MySQLEngine):
        target.engine.execute(f"CREATE INDEX by_x ON {target.source} (x)")
        plan = str(target.engine.query("EXPLAIN SELECT * FROM classified WHERE x = 2").to_pylist())
        assert "by_x" in plan and "DERIVED" not in plan and "Materialize" not in plan


def test_a_view_of_a_deeply_nested_model(target):
    target.load({"x": [0.25, 0.5, None]})
    terms = {"normal_quantile(x)": 0.5}
    model = model_of({"link": "probit", "cutpoints": [0, 1], "classes": list("abc"), "coefficients": terms})
    target.engine.execute(target.sql(model, form="view", name="graded"))
    target.assert_scored(target.engine.query("SELECT * FROM graded"), model, ["x"])


def test_the_pasted_check_passes_and_fails_on_an_altered_coefficient(target):
    terms = {"x": 0.4321, "g": numbered(["a", "A", "it's", "é"])}
    classes = {"no": None, "yes": {"coefficients": terms}}
    for model in (logistic(slope=0.4321), model_of({"link": "softmax", "classes": classes})):
        sql = sqlgen.emit_check(model, target.dialect.name)
        verdict, count, error = (column[0].as_py() for column in target.engine.query(sql).columns)
        assert (verdict, count > 10, error <= 1e-12) == ("PASS", True, True)
        assert target.engine.query(sql.replace("0.4321", "0.43210001"))[0].to_pylist() == ["FAIL"]


def test_the_pasted_check_takes_dates_and_calculations(target):
    values = {"m": {"link": "log", "coefficients": {"month(day)": 0.4321}}, "n": "round(m * x, 1)"}
    sql = sqlgen.emit_check({"values": values, "inputs": {"day": {"type": "date"}}}, target.dialect.name)
    assert [target.engine.query(q)[0][0].as_py() for q in (sql, sql.replace("0.4321", "0.4322"))] == ["PASS", "FAIL"]


def test_insert_scripts_load_every_bit(target):
    skip_untranslatable(target)
    rng = np.random.default_rng(5)
    count = 1100 if target.engine.is_native else 70  # two statements, where a real engine can object
    infinite = [math.inf, -math.inf] if target.dialect.literals.infinity else []
    special = [None, 0.0, 0.1, 100.0, 1e22, -1 / 3, 1e-200, 1.7976931348623157e308, *infinite]
    table = pa.table(
        {
            ROW: range(count),
            "x": [*special, *(rng.normal(size=count) * 10.0 ** rng.integers(-20, 20, count))][:count],
            "Whole Number": np.resize([None, 2**63 - 1, -(2**63) + 1, 0], count).tolist(),
            "order": np.resize([None, True, False], count).tolist(),
            "s": ([None, *AWKWARD_LEVELS] * count)[:count],
        }
    )
    options = {"dialect": target.dialect.name, "table": "loaded"}
    target.engine.execute("".join(insert_script([table[:1]], **options)))
    with pytest.raises(EngineError):
        target.engine.execute("".join(insert_script([table[:1]], **options)))
    target.engine.execute("".join(insert_script([table[:3], table[3:]], replace=True, **options)))
    loaded = in_row_order(target.engine.query("SELECT * FROM loaded"))
    for found, expected in zip(loaded.columns, table.columns[1:], strict=True):
        assert found.to_pylist() == expected.to_pylist()
