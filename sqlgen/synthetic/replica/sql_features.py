"""Design columns as SQL, for the trainers that take their features from a query.

Each column is written as scoring SQL writes a term, so it means what `sqlgen sql` means.
"""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from sqlgen.errors import InputError, option
from sqlgen.model import Column, Input, Keyed, Mean, Model, Predictor, Term, input_names
from sqlgen.reference import score
from sqlgen.reference.rows import ARROW_TYPES
from sqlgen.sql import to_sql
from sqlgen.sql.dialect import Dialect, load_dialect
from sqlgen.sql.inserts import loading_statements
from sqlgen.sql.scalars import bare_expression
from sqlgen.sql.scripts import in_parts
from sqlgen.sql.statements import header
from sqlgen.sql.templates import render
from sqlgen.sql.terms.lookups import sparse
from sqlgen.sql.terms.predictors import linear_predictor
from sqlgen.sql.terms.predictors import term as term_node
from sqlgen.sql.terms.readings import Reader
from sqlgen.sql.tree.scope import Scope
from sqlgen.synthetic.replica.coding import plain_names
from sqlgen.synthetic.replica.trainers import Recipe

_LOADING = "\0"  # marks where the rows go, which may be cut into parts


def spark_values(recipe: Recipe, rows: pa.Table | None, literal: Callable[..., str]) -> dict[str, Any]:
    model, spark = recipe.plan.model, load_dialect("spark")
    features = _features(recipe, spark)
    guards = [_term_sql(model, spark, Term((test,), {(): 1.0})) for test in recipe.invalid]
    if guards:  # one NULL feature makes Spark refuse the row
        first = next(iter(features))
        features[first] = f"CASE WHEN {' + '.join(guards)} = 0 THEN {features[first]} END"
    label = spark.column(recipe.label)
    positions = " ".join(f"WHEN {spark.literal(name)} THEN {k}" for k, name in enumerate(recipe.classes))
    offset = _term_sql(model, spark, Term((model.offset,), {(): 1.0})) if model.offset else None
    types = {ARROW_TYPES[kind]: name for kind, name in spark.types.items()}
    schema = [f"{spark.column(f.name)} {types[f.type]}" for f in (rows.schema if rows else [])]
    return {
        "schema": literal(", ".join(schema)),
        "features": [(f"feature_{name}", literal(sql)) for name, sql in features.items()],
        "offset": offset and literal(offset),
        "target": literal(f"CAST({f'CASE {label} {positions} END' if positions else label} AS DOUBLE)"),
        "weight": recipe.weight and literal(spark.column(recipe.weight)),
        "mean": literal(_mean(model, spark, "fitted_value")) if recipe.plan.exact else None,
    }


def bigquery_script(recipe: Recipe, rows: pa.Table | None, table: str | None, *, overwrite: bool, **values: Any) -> str:
    if table is None:
        example = option("table", "project.dataset.replica")
        raise InputError(f"{option('table')} is missing. Name the table for the rows, as in {example}.")
    model, bigquery = recipe.plan.model, load_dialect("bigquery")
    features = _features(recipe, bigquery)
    columns = list(map(bigquery.column, model.column_types))
    is_raw = list(features.values()) == columns
    fitted = f"predicted_{recipe.label}"
    (expected,) = plain_names(["expected"], model.column_types)
    loading: list[str] = []
    if rows is not None:
        checked = rows.append_column(expected, _expected(recipe, rows))
        loading = list(loading_statements([checked], dialect="bigquery", table=table, replace=overwrite))
    values |= {
        "title": header(model, bigquery)[0],
        "loading": loading and _LOADING,
        "table": bigquery.table(table),
        "model": bigquery.table(".".join(bigquery.path_parts(table)) + "_model"),
        "replace": overwrite,
        "columns": columns,
        "features": None if is_raw else [(bigquery.column(name), sql) for name, sql in features.items()],
        "label": recipe.label,
        "expected": expected,
        "mean": _mean(model, bigquery, fitted) if recipe.plan.exact else fitted,
    }
    opening, _, training = render("trainers/bigquery-ml.sql.jinja", **values).rpartition(_LOADING)
    if (size := len(training.encode())) > (limit := bigquery.limits.statement_bytes):
        raise InputError(
            f"the training code is {size:,} bytes, and BigQuery runs at most {limit:,}. "
            f"{option('encoded', True)} shortens it."
        )
    return "".join(in_parts([opening, *loading, training], bigquery))


def _expected(recipe: Recipe, rows: pa.Table) -> pa.Array:
    """The model's prediction for each row; with several classes, its probability for the row's own."""
    model = recipe.plan.model
    scores = score(model, rows)
    if not recipe.classes:
        return pa.array(scores["prediction"], from_pandas=True)
    by_class = dict(zip(model.response.classes, scores.values(), strict=False))
    return pa.array([by_class[label][row] for row, label in enumerate(rows[recipe.label].to_pylist())])


def _features(recipe: Recipe, dialect: Dialect) -> dict[str, str]:
    """Only a term's first column is NULL for an unknown level, so a large factor's SQL stays in proportion."""
    model, found, seen = recipe.plan.model, {}, set()
    numbers = {(Column(n),): s.column for n, s in model.inputs.items() if s.type == "number" and s.missing is None}
    for name, (factors, cell) in recipe.features.items():
        if factors in numbers:
            found[name] = dialect.column(numbers[factors])
        else:
            found[name] = _term_sql(model, dialect, Term(factors, {cell: 1.0}), checks_levels=factors not in seen)
        seen.add(factors)
    return found


def _term_sql(model: Model, dialect: Dialect, term: Term, *, checks_levels: bool = True) -> str:
    inputs = {name: model.inputs[name] for name in input_names(*term.factors)}
    scope = Scope(dialect, can_share=False)  # BigQuery ML's TRANSFORM takes no subquery
    reader, first = Reader(scope, inputs), term.factors[0]
    if checks_levels:
        node = linear_predictor(reader, Predictor(terms=(term,)))
    elif len(term.factors) == 1 and isinstance(first, Keyed):
        node = sparse(reader, [first], term.coefficients)
    else:
        node = term_node(reader, term, checked=term.factors)
    return bare_expression(scope, node)


def _mean(model: Model, dialect: Dialect, fitted: str) -> str:
    """The prediction, from the column that holds the fitted linear predictor."""
    assert isinstance(model.response, Mean)
    inputs = {name: model.inputs[name] for name in (input_names(model.offset) if model.offset else [])}
    predictor = Predictor(terms=(Term((Column(fitted),), {(): 1.0}),))
    inputs[fitted] = Input(fitted)
    last_step = Model(model.name, inputs, (predictor,), Mean(model.response.link), model.offset)
    return to_sql(last_step, dialect.name, form="expression").strip()
